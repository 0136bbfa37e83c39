"""Images with one deliberate flaw each. A proof that passes one of them shows nothing."""

from collections.abc import Iterator
from dataclasses import dataclass

from . import contracts
from .calls import Kernel
from .emulator import Emulator
from .errors import Refuted, Undecided
from .image import Image
from .machine import Instruction, Machine
from .proof import Proof
from .solver import Solver
from .standards import KEM

TRANSFORMS = [
    contracts.KEM_NTT,
    contracts.KEM_INVERSE,
    contracts.DSA_NTT,
    contracts.DSA_INVERSE,
]


@dataclass(frozen=True)
class Twin:
    flaw: str
    image: Image

    def refute(self, kernel: Kernel, solver: Solver) -> str:
        """The proof must fail, and the flaw must be real: Unicorn must get a wrong result too."""
        emulator = Emulator(self.image)
        try:
            Proof(self.image, kernel, solver).run(emulator)
        except Refuted as refutation:
            if counterexample := emulator.counterexample(kernel):
                return f"{self.flaw}: {refutation}; in Unicorn, {counterexample}"
            raise Undecided(
                f"the twin {self.flaw} gives no wrong result in Unicorn"
            ) from refutation
        except Undecided as error:
            raise Undecided(f"in the twin {self.flaw}: {error}") from error
        raise Undecided(f"the twin {self.flaw} passes the proof")


def twins_of(kernel: Kernel, machine: Machine) -> Iterator[Twin]:
    """`machine` has run the kernel, and so knows which instructions and constants matter."""
    image, contract = machine.image, kernel.contract

    def without(instruction: Instruction) -> Twin:
        flaw = f"without the {instruction.mnemonic} at {image.describe(instruction.address)}"
        return Twin(
            flaw,
            image.patched(instruction.address, machine.NOP * (instruction.size // 2)),
        )

    # Without its first, ML-KEM's product is zero, which breaks no lemma and fails only at the end.
    yield without(machine.products[1 if contract.q == KEM.q else 0])
    if not any(contract is it for it in TRANSFORMS):
        return
    address = next(
        it for it in machine.memory.constants if "ZETAS" in image.describe(it)
    )
    word, place = (
        int.from_bytes(image.at(address, 4), "little"),
        image.describe(address),
    )

    def with_constant(change: str, new: int) -> Twin:
        return Twin(
            f"with {place} {change}",
            image.patched(address, (new % (1 << 32)).to_bytes(4, "little")),
        )

    yield with_constant("changed in one bit", word ^ (1 << 20))
    if not image.find("pqair_ml_kem_ntt"):
        return
    if contract is contracts.KEM_INVERSE:
        # Every lemma still holds, so only the comparison with the standard can see this one.
        yield with_constant("negated", -word)
    if contract is contracts.DSA_INVERSE:
        # Only a sum near the end of its range overflows without this reduction.
        yield without(next(it for it in machine.products if it.mnemonic == "mls"))
