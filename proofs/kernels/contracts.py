"""What each kernel must do. `kernels/portable` of `pqair-crypto` states the same in words."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .forms import Value
from .standards import DSA, KEM, Matrix

Times = Callable[[Value, Value], Value]
Formula = Callable[[Times, list[list[Value]], int], Value]


@dataclass(frozen=True)
class Array:
    """Numbers in a range, packed in `bits` bits each."""

    count: int
    bits: int
    low: int
    high: int

    @property
    def size(self) -> int:
        return self.count * self.bits // 8


@dataclass(frozen=True)
class Contract:
    """The first array is overwritten with the result."""

    name: str
    q: int
    takes: list[Array]
    gives: Array
    # The result modulo q: a matrix to multiply the first array by, or a formula for each place.
    result: Matrix | Formula
    # Whether the range that it gives is that of the change in the first array.
    accumulates: bool = False


def _signed(bits: int, bound: float, count: int = 256) -> Array:
    return Array(count, bits, -int(bound), int(bound))


def _packed(count: int, bits: int) -> Array:
    return Array(count, bits, 0, (1 << bits) - 1)


H, Q = KEM.q // 2, DSA.q
ANY_HALFWORDS = Array(256, 16, -(1 << 15), (1 << 15) - 1)
# What a product leaves in its result, and the inverse transform takes out.
KEM_FACTOR, DSA_FACTOR = pow(-(1 << 32), -1, KEM.q), pow(1 << 32, -1, Q)
KEM_UNDO, DSA_UNDO = pow(KEM_FACTOR, -1, KEM.q), pow(DSA_FACTOR, -1, Q)


def _base_case(times: Times, arrays: list[list[Value]], at: int) -> Value:
    """FIPS 203, algorithm 12, added to a sum."""
    total, a, b = arrays
    even, odd = at & ~1, at | 1
    if at == even:
        product = times(a[even], b[even]) + times(a[odd], b[odd]) * KEM.root(
            at // 2, KEM.layers
        )
    else:
        product = times(a[even], b[odd]) + times(a[odd], b[even])
    return total[at] + product * KEM_FACTOR


KEM_NTT = Contract(
    "ML-KEM ntt", KEM.q, [_signed(16, 12 * H)], _signed(16, 19.1 * H), KEM.forward
)
KEM_INVERSE = Contract(
    "ML-KEM inverse_ntt",
    KEM.q,
    [_signed(16, 4 * H)],
    _signed(16, 4 * H),
    KEM.inverse * KEM_UNDO % KEM.q,
)
KEM_SCALE = Contract(
    "ML-KEM scale",
    KEM.q,
    [ANY_HALFWORDS],
    _signed(16, H),
    np.eye(256, dtype=np.int64) * KEM_FACTOR,
)
KEM_MULTIPLY_ADD = Contract(
    "ML-KEM multiply_add",
    KEM.q,
    [_signed(16, 18 * H), ANY_HALFWORDS, _packed(256, 12)],
    _signed(16, H),
    _base_case,
    accumulates=True,
)


def kem_encode(factor: int) -> Contract:
    return Contract(
        f"ML-KEM encode, times {factor}",
        KEM.q,
        [_packed(256, 12), ANY_HALFWORDS],
        Array(256, 12, 0, KEM.q - 1),
        lambda _, arrays, at: arrays[1][at] * factor,
    )


# Each range that one kernel gives is here the very range that the next takes.
TRANSFORMED, PRODUCT, TWO_LAYERS = 6 * Q, 0.6 * Q, 2.25 * Q
# A row of ML-DSA-87's verification sums seven products with z, and one with t1.
SUM = 8 * Q

DSA_NTT = Contract(
    "ML-DSA ntt", Q, [_signed(32, Q)], _signed(32, TRANSFORMED), DSA.forward
)
DSA_INVERSE = Contract(
    "ML-DSA inverse_ntt",
    Q,
    [_signed(32, SUM)],
    _signed(32, 0.75 * Q),
    DSA.inverse * DSA_UNDO % Q,
)
FACTORS = _signed(32, TRANSFORMED)
DSA_MULTIPLY_IN_PLACE = Contract(
    "ML-DSA multiply, in place",
    Q,
    [FACTORS, FACTORS],
    _signed(32, PRODUCT),
    lambda times, arrays, at: times(arrays[0][at], arrays[1][at]) * DSA_FACTOR,
)
DSA_MULTIPLY = Contract(
    "ML-DSA multiply",
    Q,
    [_signed(32, (1 << 31) - 1), FACTORS, FACTORS],
    _signed(32, PRODUCT),
    lambda times, arrays, at: times(arrays[1][at], arrays[2][at]) * DSA_FACTOR,
)
DSA_MULTIPLY_ADD = Contract(
    "ML-DSA multiply_add",
    Q,
    [_signed(32, SUM), FACTORS, FACTORS],
    _signed(32, PRODUCT),
    lambda times, arrays, at: (
        arrays[0][at] + times(arrays[1][at], arrays[2][at]) * DSA_FACTOR
    ),
    accumulates=True,
)


def dsa_finish_ntt(half: int) -> Contract:
    takes, gives = _signed(32, TWO_LAYERS, 128), _signed(32, TRANSFORMED, 128)
    return Contract(
        f"ML-DSA finish_ntt, half {half}", Q, [takes], gives, DSA.last_layers(half)
    )


# The encodings that verification reads, by their bits: z for either γ1, and -t1 * 2^d.
DECODINGS: dict[int, Callable[[Value], Value]] = {
    18: lambda packed: (1 << 17) - packed,
    20: lambda packed: (1 << 19) - packed,
    10: lambda packed: packed * -(1 << 13),
}


def dsa_first_layers(half: int, bits: int) -> Contract:
    """The polynomial's lower coefficients are in the first array, and the rest still encoded."""

    def remainder(_: Times, arrays: list[list[Value]], at: int) -> Value:
        root, lower, upper = DSA.root(2 * half + at // 64, 2), arrays[0], arrays[1]
        column = [*lower[at % 64 :: 64], *map(DECODINGS[bits], upper[at % 64 :: 64])]
        return sum(it * pow(root, n, Q) for n, it in enumerate(column))

    name, takes = (
        f"ML-DSA first_layers, half {half}, {bits} bits",
        [_signed(32, Q, 128), _packed(128, bits)],
    )
    return Contract(name, Q, takes, _signed(32, TWO_LAYERS, 128), remainder)
