"""Has Z3 prove lemmas, or find a counterexample."""

import faulthandler
from collections.abc import Callable, Iterable
from itertools import chain

import z3  # type: ignore[import-untyped]

from .errors import Refuted, Undecided
from .forms import Atom, Claim, Variable
from .lemma import Lemma

# The most that Z3 may spend on one lemma, in its own units of work. Unlike a time, that gives the
# same answer on a busy machine.
EFFORT = 50_000_000
# A search among products does not always heed that limit, so this one ends the process.
SEARCH_SECONDS = 600.0


class Solver:
    """Z3, and the lemmas that it has proved."""

    def __init__(self, effort: int = EFFORT) -> None:
        self._reals, self._integers = (
            _Z3("Real", effort),
            _Z3("Int", effort),
        )
        self._proved: set[tuple[str, ...]] = set()

    @property
    def lemmas(self) -> int:
        return len(self._proved)

    def prove(
        self,
        atoms: list[Atom],
        claims: list[Claim],
        examples: Callable[[], Iterable[list[int]]],
    ) -> None:
        """Returns only if all the claims hold. Each of `examples` gives every atom a number."""
        lemma = Lemma(atoms, claims)
        relaxed = lemma.relaxed_denial()
        key = (relaxed, *lemma.residues)
        if key in self._proved:
            return
        self._reals.declare(len(lemma.atoms))
        self._integers.declare(len(lemma.atoms))
        # What holds over the reals holds over the integers, and takes no search to show. Nor does
        # a true congruence, which Z3's rewriter reduces to zero.
        residues = (
            self._integers.ask(f"(simplify {it} :som true)") for it in lemma.residues
        )
        if (
            any(it != "0" for it in residues)
            or self._reals.solve(relaxed, []) is not None
        ):
            faulthandler.dump_traceback_later(SEARCH_SECONDS, exit=True, file=2)
            try:
                self._search(lemma, examples())
            finally:
                faulthandler.cancel_dump_traceback_later()
        self._proved.add(key)

    def _search(self, lemma: Lemma, examples: Iterable[list[int]]) -> None:
        """Returns only if no integers deny the lemma. The examples often save a long search."""
        variables = [
            lemma.names[it]
            for it, atom in lemma.atoms.items()
            if isinstance(atom, Variable)
        ]
        denial = lemma.exact_denial()
        for example in chain(examples, [None]):
            pins = (
                f"(= {lemma.names[it]} {example[it]})" for it in lemma.atoms if example
            )
            pinned = f"(assert (and true {' '.join(pins)}))"
            numbers = self._integers.solve(denial + pinned, variables)
            if numbers is not None:
                raise Refuted(f"Z3 refutes a lemma for the values {', '.join(numbers)}")


class _Z3:
    """A context whose constants are all of one sort."""

    def __init__(self, sort: str, effort: int) -> None:
        self._context, self._sort, self._declared = z3.Context(), sort, 0
        self.ask(f"(set-option :rlimit {effort})")
        if sort == "Real":
            self.ask("(set-logic QF_LRA)")

    def declare(self, count: int) -> None:
        while self._declared < count:
            self.ask(f"(declare-const t{self._declared} {self._sort})")
            self._declared += 1

    def solve(self, assertions: str, names: list[str]) -> list[str] | None:
        """The values of `names` in a solution, or `None` if there is none."""
        answer = self.ask(f"(push){assertions}(check-sat)")
        try:
            if answer == "unsat":
                return None
            if answer != "sat":
                raise Undecided(
                    f'Z3 answers "{answer}" {self.ask("(get-info :reason-unknown)")}'
                )
            values = (self.ask(f"(eval {it} :completion true)") for it in names)
            return [it.strip("()").replace(" ", "") for it in values]
        finally:
            self.ask("(pop)")

    def ask(self, commands: str) -> str:
        try:
            answer: str = z3.Z3_eval_smtlib2_string(self._context.ref(), commands)
        except z3.Z3Exception as error:
            raise Undecided(f"Z3 fails: {error}") from error
        return answer.strip()
