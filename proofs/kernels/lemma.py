"""Claims in SMT-LIB, with the definitions of the atoms that they name."""

from .forms import ONE, Atom, Claim, Multiple, Product, Quotient, Value, terms_of


class Lemma:
    """Atoms are numbered afresh, so each turn of a loop gives the same text."""

    def __init__(self, atoms: list[Atom], claims: list[Claim]) -> None:
        self.atoms = {index: atoms[index] for index in _needed(atoms, claims)}
        self.names = {ONE: "1"} | {
            index: f"t{at}" for at, index in enumerate(self.atoms)
        }
        # Each must be zero.
        self.residues: list[str] = []
        ranges = []
        for claim in claims:
            if isinstance(claim, Multiple):
                self.residues.append(
                    f"(mod {self._polynomial(claim.value)} {claim.modulus})"
                )
            else:
                ranges.append(
                    f"(< {claim.low - 1} {self._sum(claim.value)} {claim.high + 1})"
                )
        self._ranges = " ".join(ranges)

    def relaxed_denial(self) -> str:
        """That a range is left, over the reals, where a product is any number within its bounds.

        A quotient's constant stands for its remainder, which saves Z3 from solving for it.
        """
        bounds, bindings = [], []
        for index, atom in self.atoms.items():
            name = self.names[index]
            if isinstance(atom, Quotient):
                divisor, dividend = 1 << atom.bits, self._sum(atom.dividend)
                bounds.append(f"(<= 0 {name} {divisor - 1})")
                bindings.append(f"(let (({name} (/ (- {dividend} {name}) {divisor})))")
            else:
                bounds.append(f"(<= {atom.low} {name} {atom.high})")
        denial = (
            f"{''.join(bindings)}(not (and true {self._ranges})){')' * len(bindings)}"
        )
        return f"(assert (and {' '.join(bounds)} {denial}))"

    def exact_denial(self) -> str:
        """That any claim is false, over the integers."""
        facts = []
        for index, atom in self.atoms.items():
            name = self.names[index]
            if isinstance(atom, Quotient):
                facts.append(
                    f"(= {name} (div {self._sum(atom.dividend)} {1 << atom.bits}))"
                )
            elif isinstance(atom, Product):
                facts.append(f"(= {name} {self._written_out(index)})")
            else:
                facts.append(f"(<= {atom.low} {name} {atom.high})")
        claims = " ".join([self._ranges, *(f"(= 0 {it})" for it in self.residues)])
        return f"(assert (and {' '.join(facts)} (not (and true {claims}))))"

    def _sum(self, value: Value) -> str:
        names = self.names
        return f"(+ 0 {' '.join([f'(* {n} {names[atom]})' for atom, n in terms_of(value).items()])})"

    def _polynomial(self, value: Value) -> str:
        """The same with products written out."""
        terms = (
            f"(* {n} {self._written_out(atom)})" for atom, n in terms_of(value).items()
        )
        return f"(+ 0 {' '.join(terms)})"

    def _written_out(self, index: int) -> str:
        if isinstance(atom := self.atoms.get(index), Product):
            return f"(* {self._polynomial(atom.left)} {self._polynomial(atom.right)})"
        return self.names[index]


def _needed(atoms: list[Atom], claims: list[Claim]) -> list[int]:
    """The atoms that the claims name, and those that define them."""
    found = {ONE}
    waiting = [claim.value for claim in claims]
    while waiting:
        for index in terms_of(waiting.pop()).keys() - found:
            found.add(index)
            atom = atoms[index]
            if isinstance(atom, Quotient):
                waiting.append(atom.dividend)
            elif isinstance(atom, Product):
                waiting += [atom.left, atom.right]
    return sorted(found)[1:]
