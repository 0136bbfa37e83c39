"""Symbolic execution: what the instruction sets have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from .algebra import MASK, WORD, Algebra
from .errors import Refuted, Undecided
from .forms import Value, Variable
from .image import Image
from .memory import RAM, STACK, Memory, known

# No code lies here, so a jump to it ends a call.
RETURN = RAM.start
MAX_STEPS = 500_000

Action = Callable[[], None]


@dataclass(frozen=True)
class Call:
    entry: int
    arguments: list[int]


@dataclass(frozen=True)
class Instruction:
    address: int
    size: int
    mnemonic: str
    operands: str


class Machine(ABC):
    """Runs a function whose branches and addresses do not depend on its coefficients."""

    ARGUMENTS: ClassVar[list[str]]
    # A 16-bit instruction that does nothing.
    NOP: ClassVar[bytes]

    def __init__(self, image: Image, algebra: Algebra) -> None:
        self.image, self.algebra, self.memory = image, algebra, Memory(image, algebra)
        self.registers: dict[str, Value] = {}
        self.pc = RETURN
        # The instructions that multiply a coefficient, in the order in which they first ran.
        self.products: list[Instruction] = []
        # For each address, the next one and what happens there.
        self._actions: dict[int, tuple[int, Action]] = {}
        for name, action in self.built_ins().items():
            self._actions |= {
                place.start: (place.stop, action) for place in image.find(name)
            }

    @abstractmethod
    def decode(self, address: int) -> Instruction:
        """The instruction at an address."""

    @abstractmethod
    def translate(self, instruction: Instruction) -> Action:
        """What it does, once `pc` has moved past it."""

    @abstractmethod
    def built_ins(self) -> dict[str, Action]:
        """The compiler's own functions, which are taken to do what their names say."""

    @abstractmethod
    def reset(self) -> None:
        """Gives every register a value, and the one for the return address `RETURN`."""

    def call(self, call: Call) -> None:
        self.reset()
        self.registers |= zip(self.ARGUMENTS, call.arguments)
        self.registers["sp"], spilled = stack_arguments(call, len(self.ARGUMENTS))
        for address, word in spilled.items():
            self.memory.put(address, 4, word)
        self.pc, actions = call.entry, self._actions
        try:
            for _ in range(MAX_STEPS):
                address = self.pc
                if address == RETURN:
                    return
                if address in actions:
                    self.pc, action = actions[address]
                    action()
                else:
                    self._run_first(self.decode(address))
            raise Undecided("the kernel does not return")
        except (Refuted, Undecided) as error:
            raise type(error)(f"at {self.image.describe(address)}, {error}") from error

    def _run_first(self, instruction: Instruction) -> None:
        self.pc, action = (
            instruction.address + instruction.size,
            self.translate(instruction),
        )
        self._actions[instruction.address] = (self.pc, action)
        before = self.algebra.multiplications
        action()
        if self.algebra.multiplications > before:
            self.products.append(instruction)

    def any_words(self, registers: list[str]) -> dict[str, Value]:
        """What a caller leaves in them, on which no result may depend."""
        return {it: self.algebra.new(Variable(0, MASK, replaces=0)) for it in registers}

    def jump(self, target: Value) -> None:
        self.pc = known(target, "a jump") & ~1

    def copy_memory(self) -> None:
        self.memory.copy(
            *(known(self.registers[it], "a copy") for it in self.ARGUMENTS[:3])
        )

    def shift(self, kind: str, value: Value, bits: int) -> Value:
        """`kind` is Arm's name for it."""
        if kind == "lsl":
            return (
                value * (1 << bits) % WORD
                if isinstance(value, int)
                else value * (1 << bits)
            )
        if kind == "asr":
            bits = min(bits, 31)
            return self.algebra.signed(value, 32 - bits, bits)
        return self.algebra.unsigned(value, 32 - bits, bits) if bits < 32 else 0


def stack_arguments(call: Call, in_registers: int) -> tuple[int, dict[int, int]]:
    """The stack pointer at a call, and the words above it."""
    top = STACK.stop - 64
    return top, {
        top + 4 * at: word for at, word in enumerate(call.arguments[in_registers:])
    }


def unsupported(instruction: Instruction) -> Undecided:
    return Undecided(
        f"`{instruction.mnemonic} {instruction.operands}` has no semantics here"
    )
