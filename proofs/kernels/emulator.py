"""Concrete runs in Unicorn, which shares no code with the semantics here."""

import operator
import random
from importlib import import_module

import numpy as np
from unicorn import arm_const, riscv_const

from .calls import Kernel
from .contracts import Array, Contract, Times
from .errors import Undecided
from .forms import Value
from .image import Image
from .machine import MAX_STEPS, RETURN, stack_arguments
from .memory import RAM

# Its classes have no annotations.
unicorn = import_module("unicorn")

PAGE = 0x1000

# The numbers in each of a contract's arrays.
Sample = list[list[int]]


def samples(contract: Contract) -> list[Sample]:
    """Inputs at random, at either end of their range at random, and all at the upper end."""
    seeded = random.Random(1)
    return [
        [[pick(it.low, it.high) for _ in range(it.count)] for it in contract.takes]
        for pick in (seeded.randint, lambda *ends: seeded.choice(ends), max)
    ]


class Emulator:
    def __init__(self, image: Image) -> None:
        self._is_thumb = image.is_thumb
        if image.is_thumb:
            self._cpu = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
            self._arguments = [arm_const.UC_ARM_REG_R0 + at for at in range(4)]
            self._sp, self._link, self._pc = (
                arm_const.UC_ARM_REG_SP,
                arm_const.UC_ARM_REG_LR,
                arm_const.UC_ARM_REG_PC,
            )
        else:
            self._cpu = unicorn.Uc(unicorn.UC_ARCH_RISCV, unicorn.UC_MODE_RISCV32)
            self._arguments = [riscv_const.UC_RISCV_REG_A0 + at for at in range(8)]
            self._sp, self._link, self._pc = (
                riscv_const.UC_RISCV_REG_SP,
                riscv_const.UC_RISCV_REG_RA,
                riscv_const.UC_RISCV_REG_PC,
            )
        self._cpu.mem_map(image.start & -PAGE, (len(image.flash) + 2 * PAGE) & -PAGE)
        self._cpu.mem_write(image.start, image.flash)
        self._cpu.mem_map(RAM.start, len(RAM))

    def run(self, kernel: Kernel, sample: Sample) -> list[int]:
        cpu, contract = self._cpu, kernel.contract
        for place, array, numbers in zip(kernel.places, contract.takes, sample):
            cpu.mem_write(place, _pack(array, numbers))
        for call in kernel.calls:
            top, spilled = stack_arguments(call, len(self._arguments))
            for address, word in spilled.items():
                cpu.mem_write(address, word.to_bytes(4, "little"))
            registers = [(self._sp, top), (self._link, RETURN | self._is_thumb)]
            for register, word in [*registers, *zip(self._arguments, call.arguments)]:
                cpu.reg_write(register, word)
            try:
                cpu.emu_start(call.entry | self._is_thumb, RETURN, count=MAX_STEPS)
            except unicorn.UcError as error:
                raise Undecided(f"Unicorn stops: {error}") from error
            if cpu.reg_read(self._pc) != RETURN:
                raise Undecided("in Unicorn, the kernel does not return")
        return _unpack(
            contract.gives, bytes(cpu.mem_read(kernel.places[0], contract.gives.size))
        )

    def counterexample(self, kernel: Kernel) -> str | None:
        """A result that breaks the contract, if one of the samples gives one."""
        contract = kernel.contract
        for number, sample in enumerate(samples(contract)):
            for at, (result, right) in enumerate(
                zip(self.run(kernel, sample), _expected(contract, sample))
            ):
                change = result - (sample[0][at] if contract.accumulates else 0)
                found = f"sample {number} gives {result} at place {at}"
                if (result - right) % contract.q:
                    return f"{found}, which should be {right % contract.q} modulo q"
                if not contract.gives.low <= change <= contract.gives.high:
                    return f"{found}, which is out of range"
        return None


def _expected(contract: Contract, sample: Sample) -> list[int]:
    if isinstance(contract.result, np.ndarray):
        return [int(it) for it in contract.result @ (np.array(sample[0]) % contract.q)]
    times: Times = operator.mul
    arrays: list[list[Value]] = [[*it] for it in sample]
    results = (contract.result(times, arrays, at) for at in range(contract.gives.count))
    return [it for it in results if isinstance(it, int)]


def _pack(array: Array, numbers: list[int]) -> bytes:
    whole = sum(
        it % (1 << array.bits) << at * array.bits for at, it in enumerate(numbers)
    )
    return whole.to_bytes(array.size, "little")


def _unpack(array: Array, data: bytes) -> list[int]:
    whole, span = int.from_bytes(data, "little"), 1 << array.bits
    bias = span // 2 if array.low < 0 else 0
    return [
        ((whole >> at * array.bits) + bias) % span - bias for at in range(array.count)
    ]
