"""The proof that one kernel keeps its contract."""

from collections.abc import Iterator

import numpy as np

from .algebra import Algebra
from .calls import Kernel
from .contracts import Array
from .emulator import Emulator, samples
from .errors import Refuted, Undecided
from .forms import (
    Multiple,
    Value,
    Variable,
    Within,
    evaluate,
    evaluate_atoms,
    terms_of,
    value_of,
)
from .image import Image
from .riscv import RiscV
from .solver import Solver
from .standards import Matrix
from .thumb import Thumb


class Proof:
    def __init__(self, image: Image, kernel: Kernel, solver: Solver) -> None:
        self.kernel, self.contract, self.solver = kernel, kernel.contract, solver
        self.algebra = Algebra(packs=self.contract.gives.bits % 8 != 0)
        self.machine = (Thumb if image.is_thumb else RiscV)(image, self.algebra)
        # For each input variable: its array, its place there, and its first bit and width, if it
        # is only a part of a packed number.
        self._sources: dict[int, tuple[int, int, tuple[int, int] | None]] = {}
        self._inputs = [self._place(*it) for it in enumerate(self.contract.takes)]
        # For each variable of a transform, the factor of each input in it, modulo q.
        self._rows: dict[int, Matrix] = {}
        memory, first = self.machine.memory, kernel.places[0]
        memory.output = range(first, first + self.contract.gives.size)
        if isinstance(self.contract.result, np.ndarray):
            self._rows = dict(
                zip(self._sources, np.eye(len(self._sources), dtype=np.int64))
            )
            memory.after_output = self._hand_on
        else:
            memory.after_output = lambda address, size: self._settle()

    def run(self, emulator: Emulator) -> int:
        """Returns the bound that was proved on the results, or on their change."""
        contract, algebra = self.contract, self.algebra
        for call in self.kernel.calls:
            self.machine.call(call)
        results, bound = [], 0
        for at in range(contract.gives.count):
            results.append(result := self._result(at))
            change = result - self._inputs[0][at] if contract.accumulates else result
            bound = max(bound, *map(abs, algebra.bounds(change)))
            algebra.claims.append(
                Within(change, contract.gives.low, contract.gives.high)
            )
            if not isinstance(contract.result, np.ndarray):
                expected = contract.result(algebra.product, self._inputs, at)
                algebra.claims.append(Multiple(result - expected, contract.q))
            elif (
                wrong := np.flatnonzero(self._row(result) != contract.result[at])
            ).size:
                raise Refuted(f"input {wrong[0]} has the wrong factor in result {at}")
            self._settle()
        for sample, numbers in zip(samples(contract), self._examples()):
            if [evaluate(it, numbers) for it in results] != emulator.run(
                self.kernel, sample
            ):
                raise Undecided("the semantics here and Unicorn give different results")
        return bound

    def _place(self, index: int, array: Array) -> list[Value]:
        """Fills an array with variables. A packed number has one for its part of each byte."""
        memory, start = self.machine.memory, self.kernel.places[index]
        numbers: list[Value] = [0] * array.count
        packed: list[Value] = [0] * array.size
        for at in range(array.count):
            if array.low < 0:
                numbers[at] = self._input(
                    Variable(array.low, array.high), index, at, None
                )
                memory.put(start + at * array.bits // 8, array.bits // 8, numbers[at])
                continue
            done = 0
            while done < array.bits:
                byte, shift = divmod(at * array.bits + done, 8)
                width = min(8 - shift, array.bits - done)
                part = self._input(
                    Variable(0, (1 << width) - 1), index, at, (done, width)
                )
                numbers[at] += part * (1 << done)
                packed[byte] += part * (1 << shift)
                memory.put(start + byte, 1, packed[byte])
                done += width
        return numbers

    def _input(
        self, variable: Variable, index: int, at: int, part: tuple[int, int] | None
    ) -> Value:
        self._sources[len(self.algebra.atoms)] = (index, at, part)
        return self.algebra.new(variable)

    def _result(self, at: int) -> Value:
        gives = self.contract.gives
        byte, shift = divmod(at * gives.bits, 8)
        word = self.machine.memory.load(
            self.kernel.places[0] + byte, -(-(shift + gives.bits) // 8)
        )
        extend = self.algebra.signed if gives.low < 0 else self.algebra.unsigned
        return extend(word, gives.bits, shift)

    def _hand_on(self, address: int, size: int) -> None:
        """Replaces each coefficient that a transform has stored by a variable in its proved range.

        That keeps a lemma as small as the butterflies between a load and a store.
        """
        algebra, q, width = self.algebra, self.contract.q, self.contract.gives.bits // 8
        offset = address - self.kernel.places[0]
        if offset % width or size % width:
            raise Undecided("a part of a coefficient is stored")
        for at in range(offset // width, (offset + size) // width):
            value = self._result(at)
            # Ranges in steps of q / 64 let the butterflies of a block share a lemma.
            step = q // 64
            bound = -(-max(map(abs, algebra.bounds(value))) // step) * step
            self._rows[len(algebra.atoms)] = self._row(value)
            variable = algebra.new(Variable(-bound, bound, replaces=value))
            self.machine.memory.put(self.kernel.places[0] + at * width, width, variable)
        self._settle()

    def _row(self, value: Value) -> Matrix:
        """The factor of each input in `value`, with the claim that makes it so."""
        q = self.contract.q
        terms = terms_of(value).items()
        factors = {atom: n % q for atom, n in terms if atom in self._rows and n % q}
        self.algebra.claims.append(Multiple(value - value_of(factors), q))
        row = np.zeros(self.contract.gives.count, np.int64)
        for variable, factor in factors.items():
            row += factor * self._rows[variable]
        return row % q

    def _settle(self) -> None:
        claims, self.algebra.claims = self.algebra.claims, []
        if claims:
            self.solver.prove(self.algebra.atoms, claims, self._examples)

    def _examples(self) -> Iterator[list[int]]:
        for sample in samples(self.contract):
            inputs = {}
            for atom, (index, at, part) in self._sources.items():
                number = sample[index][at]
                inputs[atom] = (number >> part[0]) % (1 << part[1]) if part else number
            yield evaluate_atoms(self.algebra.atoms, inputs)
