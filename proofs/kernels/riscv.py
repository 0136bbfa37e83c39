"""The instructions of RV32IMC that the kernels use (the unprivileged specification)."""

import operator
import re
from collections.abc import Callable
from typing import ClassVar

import capstone  # type: ignore[import-untyped]

from .errors import Undecided
from .forms import Value
from .machine import RETURN, Action, Instruction, Machine, unsupported
from .memory import known

DECODER = capstone.Cs(
    capstone.CS_ARCH_RISCV, capstone.CS_MODE_RISCV32 | capstone.CS_MODE_RISCVC
)
REGISTERS = ["zero", "ra", "sp", "gp", "tp"] + [
    f"{letter}{number}"
    for letter, count in [("t", 7), ("s", 12), ("a", 8)]
    for number in range(count)
]
SIZES = {"b": 1, "h": 2, "w": 4}
COMPARISONS = {
    "eq": operator.eq,
    "ne": operator.ne,
    "lt": operator.lt,
    "ge": operator.ge,
}

# Compressed instructions and aliases, by their name and number of operands.
EXPANSIONS = {
    ("nop", 0): "add zero zero zero",
    ("li", 2): "add {0} zero {1}",
    ("mv", 2): "add {0} zero {1}",
    ("neg", 2): "sub {0} zero {1}",
    ("not", 2): "xor {0} {1} -1",
    ("seqz", 2): "sltu {0} {1} 1",
    ("snez", 2): "sltu {0} zero {1}",
    ("beqz", 2): "beq {0} zero {1}",
    ("bnez", 2): "bne {0} zero {1}",
    ("j", 1): "jal zero {0}",
    ("jal", 1): "jal ra {0}",
    ("jr", 1): "jalr zero {0} 0",
    ("jalr", 1): "jalr ra {0} 0",
    ("ret", 0): "jalr zero ra 0",
}
# With a constant or the stack pointer as an operand, these do what another does.
SYNONYMS = {
    f"{name}i": name for name in ["add", "and", "or", "xor", "sll", "srl", "sra"]
} | {
    "addi16sp": "add",
    "addi4spn": "add",
    "sltiu": "sltu",
    "lwsp": "lw",
    "swsp": "sw",
}


class RiscV(Machine):
    ARGUMENTS: ClassVar = [f"a{number}" for number in range(8)]
    NOP = bytes.fromhex("0100")

    def reset(self) -> None:
        self.registers.update(self.any_words(REGISTERS), zero=0, ra=RETURN)

    def built_ins(self) -> dict[str, Action]:
        def memcpy() -> None:
            self.copy_memory()
            self.jump(self.registers["ra"])

        return {"memcpy": memcpy}

    def decode(self, address: int) -> Instruction:
        for decoded in DECODER.disasm_lite(self.image.at(address, 4), address, 1):
            return Instruction(*decoded)
        raise Undecided("there is no instruction")

    def translate(self, instruction: Instruction) -> Action:
        name, operands = (
            instruction.mnemonic.removeprefix("c."),
            re.findall(r"[-\w]+", instruction.operands),
        )
        if expansion := EXPANSIONS.get((name, len(operands))):
            name, *operands = expansion.format(*operands).split()
        name = SYNONYMS.get(name, name)
        if not operands:
            raise unsupported(instruction)
        values, here = [self._reader(it) for it in operands], instruction.address

        if operation := self._operations().get(name):
            left, right = values[-2:]
            return self._writer(operands[0], lambda: operation(left(), right()))
        if name in ("lui", "auipc"):
            constant = (int(operands[1], 0) << 12) + (here if name == "auipc" else 0)
            return self._writer(operands[0], lambda: constant)
        if access := re.fullmatch(r"([ls])([bhw])(u?)", name):
            size, (value, offset, base) = SIZES[access[2]], values

            def address() -> int:
                return known(base() + offset(), "an address")

            if access[1] == "s":
                return lambda: self.memory.store(address(), size, value())
            if size == 4:
                return self._writer(operands[0], lambda: self.memory.load(address(), 4))
            extend = self.algebra.unsigned if access[3] else self.algebra.signed
            return self._writer(
                operands[0], lambda: extend(self.memory.load(address(), size), 8 * size)
            )
        if branch := re.fullmatch(r"b(eq|ne|lt|ge)(u?)", name):
            # Flipping the top bits orders signed words as unsigned ones.
            holds, flip = COMPARISONS[branch[1]], 0 if branch[2] else 1 << 31

            def take_branch() -> None:
                if holds(
                    known(values[0](), "a branch") ^ flip,
                    known(values[1](), "a branch") ^ flip,
                ):
                    self.jump(here + values[2]())

            return take_branch
        if name in ("jal", "jalr"):
            link = self._writer(operands[0], lambda: here + instruction.size)

            def take_jump() -> None:
                self.jump(values[1]() + (here if name == "jal" else values[2]()))
                link()

            return take_jump
        raise unsupported(instruction)

    def _operations(self) -> dict[str, Callable[[Value, Value], Value]]:
        algebra = self.algebra
        floor, product, signed, unsigned = (
            algebra.floor,
            algebra.product,
            algebra.signed,
            algebra.unsigned,
        )
        return {
            "add": operator.add,
            "sub": operator.sub,
            "and": algebra.both,
            "or": algebra.either,
            "xor": lambda a, b: known(a, "an XOR") ^ known(b, "an XOR"),
            "sll": lambda a, b: self.shift("lsl", a, known(b, "a shift") % 32),
            "srl": lambda a, b: self.shift("lsr", a, known(b, "a shift") % 32),
            "sra": lambda a, b: self.shift("asr", a, known(b, "a shift") % 32),
            "sltu": lambda a, b: floor(unsigned(a) - unsigned(b), 32) * -1,
            "mul": algebra.low_product,
            "mulh": lambda a, b: floor(product(signed(a), signed(b)), 32),
            "mulhu": lambda a, b: floor(product(unsigned(a), unsigned(b)), 32),
        }

    def _reader(self, operand: str) -> Callable[[], Value]:
        if operand in REGISTERS:
            return lambda: self.registers[operand]
        if not re.match(r"-?\d", operand):
            raise Undecided(f"`{operand}` is no register of RV32I")
        constant = int(operand, 0)
        return lambda: constant

    def _writer(self, register: str, result: Callable[[], Value]) -> Action:
        if register == "zero":
            return lambda: None
        return lambda: self.registers.__setitem__(register, result())
