"""The Thumb instructions that the kernels use (the Armv7-M Architecture Reference Manual, A7.7)."""

import operator
import re
from collections.abc import Callable
from typing import ClassVar

import capstone  # type: ignore[import-untyped]

from .algebra import MASK, WORD, Algebra
from .errors import Undecided
from .forms import Value
from .image import Image
from .machine import RETURN, Action, Instruction, Machine, unsupported
from .memory import known
from .thumb_arithmetic import operations

DECODER = capstone.Cs(
    capstone.CS_ARCH_ARM, capstone.CS_MODE_THUMB | capstone.CS_MODE_MCLASS
)
REGISTERS = [*(f"r{number}" for number in range(9)), "sb", "sl", "fp", "ip", "sp", "lr"]
# Each is followed by its opposite.
CONDITIONS = ["eq", "ne", "hs", "lo", "mi", "pl", "hi", "ls", "ge", "lt", "gt", "le"]
SHIFTS = ("lsl", "lsr", "asr")

Reader = Callable[[], Value]


class Thumb(Machine):
    ARGUMENTS: ClassVar = REGISTERS[:4]
    NOP = bytes.fromhex("00bf")

    def __init__(self, image: Image, algebra: Algebra) -> None:
        super().__init__(image, algebra)
        self._operations = operations(algebra)
        # The flags are worked out when they are read: N and Z from the last result, and C and V
        # from the last addition's three operands. A shift or a mask leaves those two unknown.
        self._result: Value | None = None
        self._addition: tuple[Value, Value, Value] | None = None
        # The instructions that an IT has made conditional, whose mnemonics end with the condition.
        self._conditional: dict[int, Instruction] = {}

    def reset(self) -> None:
        self.registers.update(self.any_words(REGISTERS), lr=RETURN | 1)
        self._result = self._addition = None

    def built_ins(self) -> dict[str, Action]:
        registers, algebra = self.registers, self.algebra

        def memcpy() -> None:
            self.copy_memory()
            self.jump(registers["lr"])

        def multiply() -> None:
            left, right = (
                algebra.signed(self._pair(*it), 64)
                for it in (("r0", "r1"), ("r2", "r3"))
            )
            self._set_pair("r0", "r1", algebra.product(left, right))
            self.jump(registers["lr"])

        return {
            "__aeabi_memcpy": memcpy,
            "__aeabi_memcpy4": memcpy,
            "__aeabi_lmul": multiply,
        }

    def decode(self, address: int) -> Instruction:
        if address in self._conditional:
            return self._conditional[address]
        decoded = [
            Instruction(*it)
            for it in DECODER.disasm_lite(self.image.at(address, 18), address, 5)
        ]
        if not decoded:
            raise Undecided("there is no instruction")
        if re.fullmatch("it[te]*", decoded[0].mnemonic):
            self._conditional |= {
                it.address: it for it in decoded[1 : len(decoded[0].mnemonic)]
            }
        return decoded[0]

    def translate(self, instruction: Instruction) -> Action:
        name = instruction.mnemonic.removesuffix(".w")
        if instruction.address in self._conditional or (
            name[0] == "b" and name[1:] in CONDITIONS
        ):
            condition, action = name[-2:], self._unconditional(name[:-2], instruction)
            if condition not in CONDITIONS:
                raise unsupported(instruction)
            return lambda: action() if self._holds(condition) else None
        return self._unconditional(name, instruction)

    def _unconditional(self, name: str, instruction: Instruction) -> Action:
        if re.fullmatch("nop|it[te]*", name):
            return lambda: None
        if re.fullmatch("push|pop|ldm|stm|stmdb", name):
            return self._transfer_many(name, instruction.operands)
        if re.fullmatch("ldr(b|h|sh|d)?|str(b|h|d)?", name):
            return self._transfer(name, instruction)
        operands = re.split(r", (?!lsl |lsr |asr )", instruction.operands)
        if re.fullmatch("b|bl|bx|cbn?z", name):
            return self._branch(name, operands)
        if re.fullmatch("[su]m(ull|lal)", name):
            return self._long_product(name, operands)
        if re.fullmatch("(add|adc|sub|rsb)s?|addw|subw|cmp|cmn", name):
            return self._sum(name, operands)
        return self._compute(name, operands, instruction)

    def _reader(self, operand: str) -> Reader:
        if operand in REGISTERS:
            return lambda: self.registers[operand]
        if re.fullmatch(r"#-?\w+", operand):
            constant = int(operand[1:], 0)
            return lambda: constant
        if shifted := re.fullmatch(r"(\w+), (lsl|lsr|asr) #(\w+)", operand):
            value, kind, bits = self._reader(shifted[1]), shifted[2], int(shifted[3], 0)
            return lambda: self.shift(kind, value(), bits)
        raise Undecided(f"the operand `{operand}` has no semantics here")

    def _compute(
        self, name: str, operands: list[str], instruction: Instruction
    ) -> Action:
        sets_flags = name not in self._operations and name.endswith("s")
        name = name[:-1] if sets_flags else name
        operation: Callable[..., Value]
        if name in SHIFTS:
            count, operation = (
                2,
                lambda a, b: self.shift(name, a, known(b, "a shift") % 256),
            )
        elif name in self._operations:
            count, operation = self._operations[name]
        else:
            raise unsupported(instruction)
        # The result's register is also the first operand where there are too few without it.
        if len(operands) - count not in (0, 1) or operands[0] not in REGISTERS:
            raise unsupported(instruction)
        sources, registers = (
            [self._reader(it) for it in operands[-count:]],
            self.registers,
        )

        def action() -> None:
            registers[operands[0]] = result = operation(*[it() for it in sources])
            if sets_flags:
                self._result = result
                # A 16-bit instruction that does not shift keeps C and V.
                if name in SHIFTS or instruction.size == 4:
                    self._addition = None

        return action

    def _sum(self, name: str, operands: list[str]) -> Action:
        """All are the manual's AddWithCarry, where the complement of x is -1 - x."""
        kind, compares = name[:3], name in ("cmp", "cmn")
        first, second = (self._reader(it) for it in operands[-2:])
        if operands[0] not in REGISTERS:
            raise Undecided(f"a sum in `{operands[0]}` has no semantics here")
        if kind == "rsb":
            first, second = second, first
        subtracts = kind in ("sub", "rsb", "cmp")
        combine = operator.sub if subtracts else operator.add
        sets_flags = compares or name.endswith("s")

        def action() -> None:
            a, b = first(), second()
            carry = self._carry() if kind == "adc" else 0
            result = combine(a, b) + carry if kind == "adc" else combine(a, b)
            if sets_flags:
                self._result, self._addition = (
                    result,
                    (a, -1 - b, 1) if subtracts else (a, b, carry),
                )
            if not compares:
                self.registers[operands[0]] = result

        return action

    def _last_sum(self, extend: Callable[[Value], Value]) -> Value:
        if self._addition is None:
            raise Undecided("a flag is read that no sum has set")
        a, b, carry = self._addition
        return extend(a) + extend(b) + carry

    def _carry(self) -> Value:
        return self.algebra.floor(self._last_sum(self.algebra.unsigned), 32)

    def _holds(self, condition: str) -> bool:
        if self._result is None:
            raise Undecided("a flag is read that nothing has set")
        result, index = known(self._result, "a condition"), CONDITIONS.index(condition)
        test = CONDITIONS[index & ~1]
        if test in ("eq", "mi"):
            holds = result == 0 if test == "eq" else result >> 31 == 1
        elif test in ("hs", "hi"):
            holds = known(self._carry(), "a condition") == 1 and (
                test == "hs" or result != 0
            )
        else:
            overflows = (
                known(
                    self.algebra.floor(
                        self._last_sum(self.algebra.signed) + (1 << 31), 32
                    ),
                    "a condition",
                )
                != 0
            )
            holds = (result >> 31 == 1) == overflows and (test == "ge" or result != 0)
        return holds != bool(index & 1)

    def _branch(self, name: str, operands: list[str]) -> Action:
        first, target = self._reader(operands[0]), self._reader(operands[-1])

        def action() -> None:
            if name == "bl":
                self.registers["lr"] = self.pc | 1
            if name[0] == "b" or (known(first(), "a branch") == 0) == (name == "cbz"):
                self.jump(target())

        return action

    def _pair(self, low: str, high: str) -> Value:
        return self.algebra.unsigned(self.registers[low]) + self.registers[high] * WORD

    def _set_pair(self, low: str, high: str, value: Value) -> None:
        self.registers[low], self.registers[high] = value, self.algebra.floor(value, 32)

    def _long_product(self, name: str, operands: list[str]) -> Action:
        low, high, left, right = operands
        extend = self.algebra.signed if name[0] == "s" else self.algebra.unsigned

        def action() -> None:
            product = self.algebra.product(
                extend(self.registers[left]), extend(self.registers[right])
            )
            self._set_pair(
                low, high, product + self._pair(low, high) if "lal" in name else product
            )

        return action

    def _transfer(self, name: str, instruction: Instruction) -> Action:
        parts = re.fullmatch(
            r"(.+), \[(\w+)(?:, (.+))?\](!?)(?:, (.+))?", instruction.operands
        )
        if not parts:
            raise unsupported(instruction)
        listed, base, before, writes_back, after = parts.groups()
        size = {"b": 1, "h": 2}.get(name[-1], 4)
        extend = self.algebra.signed if name == "ldrsh" else self.algebra.unsigned
        start = self._reader(
            f"#{(instruction.address + 4) & ~3}" if base == "pc" else base
        )
        offset, step = self._reader(before or "#0"), self._reader(after or "#0")
        names, loads = listed.split(", "), name[0] == "l"

        def action() -> None:
            address = known(start() + offset(), "an address")
            moved = address + step()
            if loads and size < 4:
                self.registers[listed] = extend(
                    self.memory.load(address, size), 8 * size
                )
            else:
                self._move(loads, names, address, size)
            if writes_back or after:
                self.registers[base] = moved

        return action

    def _transfer_many(self, name: str, operands: str) -> Action:
        base, *names = re.findall(
            r"\w+!?", f"sp!, {operands}" if name[0] == "p" else operands
        )
        writes_back, base = base.endswith("!"), base.removesuffix("!")
        step = 4 * len(names) * (-1 if name in ("push", "stmdb") else 1)

        def action() -> None:
            start = known(self.registers[base], "an address")
            self._move(name in ("pop", "ldm"), names, min(start, start + step), 4)
            if writes_back:
                self.registers[base] = (start + step) & MASK

        return action

    def _move(self, loads: bool, names: list[str], address: int, size: int) -> None:
        for register in names:
            if not loads:
                self.memory.store(address, size, self.registers[register])
            elif register == "pc":
                self.jump(self.memory.load(address, size))
            else:
                self.registers[register] = self.memory.load(address, size)
            address += size


def constant_arguments(
    image: Image, caller: str, callee: str, registers: list[str]
) -> list[int]:
    """The constants that MOVW and MOVT put in `registers` just before `caller` calls `callee`."""
    place, target = image.symbol(caller), f"#{image.symbol(callee).start:#x}"
    constants: dict[str, int] = {}
    for _, _, name, operands in DECODER.disasm_lite(
        image.at(place.start, len(place)), place.start
    ):
        register, _, rest = operands.partition(", #")
        if (
            name in ("bl", "b.w")
            and operands == target
            and constants.keys() >= set(registers)
        ):
            return [constants[it] for it in registers]
        if name == "movw":
            constants[register] = int(rest, 0)
        elif name == "movt" and register in constants:
            constants[register] += int(rest, 0) << 16
        elif name[0] == "b":
            constants.clear()
        else:
            constants.pop(operands.partition(",")[0], None)
    raise Undecided(
        f"{caller} does not call {callee} with constants in {', '.join(registers)}"
    )
