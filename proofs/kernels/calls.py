"""How the kernels of an image are called."""

from dataclasses import dataclass

from . import contracts
from .contracts import KEM_FACTOR, KEM_UNDO, Contract
from .image import Image
from .machine import Call
from .memory import RAM
from .standards import KEM
from .thumb import constant_arguments

# Where a contract's arrays lie.
FIRST, SECOND, THIRD = PLACES = tuple(RAM.start + 0x1000 * at for at in (1, 2, 3))
# Groups of four coefficients in a polynomial.
QUADS = 64


@dataclass(frozen=True)
class Kernel:
    contract: Contract
    calls: list[Call]
    # How far the second array is off alignment. Keys are bytes, and may lie anywhere.
    offset: int = 0

    @property
    def name(self) -> str:
        return self.contract.name + (", unaligned" if self.offset else "")

    @property
    def places(self) -> tuple[int, ...]:
        return FIRST, SECOND + self.offset, THIRD


def kernels_of(image: Image, is_portable: bool) -> list[Kernel]:
    if is_portable:
        return _in_rust(image, "kernels", offsets=[0])
    if image.find("pqair_ml_kem_ntt"):
        return _in_assembly(image) + _shared(image)
    return _in_rust(image, "scalar", offsets=[0, 1]) + _shared(image)


def _fraction(value: int) -> int:
    """`ring::fraction`: the form in which `scale` and `encode` take their factor."""
    return ((value << 32) + KEM.q // 2) // KEM.q


def _in_rust(image: Image, module: str, offsets: list[int]) -> list[Kernel]:
    """A slice is passed as its address and its length."""

    def call(name: str, *arguments: int) -> list[Call]:
        return [Call(image.symbol(f"{module}::{name}").start, list(arguments))]

    gammas = image.symbol("ring::GAMMAS").start
    kernels = [
        Kernel(contracts.KEM_NTT, call("ml_kem::ntt", FIRST)),
        Kernel(contracts.KEM_INVERSE, call("ml_kem::inverse_ntt", FIRST)),
        Kernel(
            contracts.KEM_SCALE, call("ml_kem::scale", FIRST, _fraction(KEM_FACTOR))
        ),
        Kernel(contracts.DSA_NTT, call("ml_dsa::ntt", FIRST)),
        *(
            Kernel(contracts.dsa_finish_ntt(it), call("ml_dsa::finish_ntt", FIRST, it))
            for it in (0, 1)
        ),
        Kernel(contracts.DSA_INVERSE, call("ml_dsa::inverse_ntt", FIRST)),
        Kernel(contracts.DSA_MULTIPLY, call("ml_dsa::multiply", FIRST, SECOND, THIRD)),
        Kernel(
            contracts.DSA_MULTIPLY_IN_PLACE, call("ml_dsa::multiply", FIRST, 0, SECOND)
        ),
    ]
    for offset in offsets:
        slices = [FIRST, QUADS, SECOND + offset, QUADS, THIRD, QUADS]
        kernels += [
            Kernel(
                contracts.KEM_MULTIPLY_ADD,
                call("ml_kem::multiply_add", *slices, gammas, QUADS),
                offset,
            ),
            Kernel(
                contracts.DSA_MULTIPLY_ADD,
                call("ml_dsa::multiply_add", *slices),
                offset,
            ),
        ]
    return kernels


def _in_assembly(image: Image) -> list[Kernel]:
    """Their wrappers are inlined, so a table or a scale is read from a caller's code."""

    def call(name: str, *arguments: int) -> list[Call]:
        return [Call(image.symbol(f"pqair_{name}").start, list(arguments))]

    def as_called(caller: str, name: str, *registers: str) -> list[Call]:
        return call(
            name,
            FIRST,
            *constant_arguments(image, caller, f"pqair_{name}", list(registers)),
        )

    gammas = image.symbol("cortex_m4::ml_kem::ZETAS").stop - 4 * QUADS
    zetas = image.symbol("cortex_m4::ml_dsa::ZETAS")

    def finish(half: int) -> list[Call]:
        tables = zetas[:: len(zetas) // 4][2 * half :]
        return [
            it
            for at in (0, 1)
            for it in call("ml_dsa_finish_ntt", FIRST + 256 * at, tables[at])
        ]

    return [
        Kernel(contracts.KEM_NTT, as_called("pke::decrypt", "ml_kem_ntt", "r1")),
        Kernel(
            contracts.KEM_INVERSE,
            as_called("pke::decrypt", "ml_kem_inverse_ntt", "r1", "r2"),
        ),
        Kernel(contracts.KEM_SCALE, as_called("pke::generate", "ml_kem_scale", "r1")),
        Kernel(
            contracts.DSA_NTT,
            [Call(image.symbol("cortex_m4::ml_dsa::ntt").start, [FIRST])],
        ),
        *(Kernel(contracts.dsa_finish_ntt(half), finish(half)) for half in (0, 1)),
        Kernel(
            contracts.DSA_INVERSE,
            as_called("SecretKey::times", "ml_dsa_inverse_ntt", "r1", "r2"),
        ),
        Kernel(contracts.DSA_MULTIPLY, call("ml_dsa_multiply", FIRST, SECOND, THIRD)),
        Kernel(
            contracts.DSA_MULTIPLY_IN_PLACE,
            call("ml_dsa_multiply", FIRST, FIRST, SECOND),
        ),
        Kernel(
            contracts.KEM_MULTIPLY_ADD,
            call("ml_kem_multiply_add", *PLACES, gammas, QUADS),
        ),
        Kernel(contracts.DSA_MULTIPLY_ADD, call("ml_dsa_multiply_add", *PLACES, QUADS)),
    ]


def _shared(image: Image) -> list[Kernel]:
    """The reduction and the butterflies that lie outside `kernels`."""
    encode = image.symbol("ml_kem::encoding::encode").start
    first_layers = image.symbol("halves::first_layers").start
    kernels = [
        Kernel(
            contracts.kem_encode(factor),
            [Call(encode, [SECOND, _fraction(factor), FIRST])],
        )
        for factor in (1, KEM_UNDO)
    ]
    # An `Option<Ranges>` is 0 for narrow, 1 for wide and 2 for none.
    for ranges, bits in enumerate(contracts.DECODINGS):
        for half in (0, 1):
            call = Call(first_layers, [ranges, SECOND, 128 * bits // 8, half, FIRST])
            kernels.append(Kernel(contracts.dsa_first_layers(half, bits), [call]))
    return kernels
