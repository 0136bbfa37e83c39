"""The transforms as FIPS 203 (section 4.3) and FIPS 204 (section 7.5) define them: as the
remainders of a polynomial. No butterfly and no table of the kernels is used here."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

# Row i holds the factor of each input in output i.
Matrix = NDArray[np.int64]


@dataclass(frozen=True)
class Ring:
    q: int
    zeta: int
    layers: int

    def root(self, index: int, layers: int) -> int:
        """After `layers` layers, block `index` is the remainder modulo X^n minus this."""
        reversed_index = int(f"{index:0{layers}b}"[::-1], 2)
        return pow(
            self.zeta, (2 * reversed_index + 1) << (self.layers - layers), self.q
        )

    def _remainders(self, blocks: range, start: int, sign: int) -> Matrix:
        """Takes a polynomial that has had `start` layers to these blocks of its transform."""
        width = 256 >> self.layers
        powers = [
            [pow(root, n, self.q) for n in range(1 << (self.layers - start))]
            for root in (
                pow(self.root(block, self.layers), sign, self.q) for block in blocks
            )
        ]
        return np.kron(powers, np.eye(width)).astype(np.int64)

    @cached_property
    def forward(self) -> Matrix:
        return self._remainders(range(1 << self.layers), 0, 1)

    @cached_property
    def inverse(self) -> Matrix:
        powers = self._remainders(range(1 << self.layers), 0, -1)
        return powers.T * pow(2, -self.layers, self.q) % self.q

    def last_layers(self, half: int) -> Matrix:
        """All but the first two layers, on one half of the polynomial."""
        matrix, count = np.zeros((128, 128), np.int64), 1 << (self.layers - 2)
        for at in range(2):
            first, quarter = (2 * half + at) * count, slice(64 * at, 64 * at + 64)
            matrix[quarter, quarter] = self._remainders(
                range(first, first + count), 2, 1
            )
        return matrix


KEM = Ring(q=3329, zeta=17, layers=7)
DSA = Ring(q=8_380_417, zeta=1753, layers=8)
