"""Exact integers that depend on a kernel's inputs."""

from __future__ import annotations

from dataclasses import dataclass

# An atom is known by its number, and refers only to lower numbers. This one stands for 1.
ONE = 0


class Form:
    """A sum of atoms, each times an integer. A sum that needs no atom is a plain `int`."""

    __slots__ = ("terms",)

    def __init__(self, terms: dict[int, int]) -> None:
        self.terms = terms

    def __add__(self, other: Value) -> Value:
        return self._plus(other, 1)

    def __sub__(self, other: Value) -> Value:
        return self._plus(other, -1)

    def __rsub__(self, other: int) -> Value:
        return self * -1 + other

    def __mul__(self, factor: int) -> Value:
        return (
            Form({atom: n * factor for atom, n in self.terms.items()}) if factor else 0
        )

    __radd__ = __add__
    __rmul__ = __mul__

    def _plus(self, other: Value, sign: int) -> Value:
        if not other:
            return self
        terms = self.terms.copy()
        for atom, n in terms_of(other).items():
            if total := terms.get(atom, 0) + sign * n:
                terms[atom] = total
            else:
                del terms[atom]
        return value_of(terms)


Value = int | Form


def terms_of(value: Value) -> dict[int, int]:
    if isinstance(value, Form):
        return value.terms
    return {ONE: value} if value else {}


def value_of(terms: dict[int, int]) -> Value:
    if len(terms) > 1 or (terms and ONE not in terms):
        return Form(terms)
    return terms.get(ONE, 0)


@dataclass(slots=True)
class Variable:
    """Any integer in a range. If it `replaces` a value, lemmas know only that range."""

    low: int
    high: int
    replaces: Value | None = None


@dataclass(slots=True)
class Quotient:
    """`dividend / 2^bits`, rounded down."""

    dividend: Form
    bits: int


@dataclass(slots=True)
class Product:
    """`left * right`, and the range that follows from theirs."""

    left: Form
    right: Form
    low: int
    high: int


Atom = Variable | Quotient | Product


@dataclass(slots=True)
class Within:
    """The claim that `low <= value <= high`."""

    value: Value
    low: int
    high: int


@dataclass(slots=True)
class Multiple:
    """The claim that `modulus` divides `value`."""

    value: Value
    modulus: int


Claim = Within | Multiple


def evaluate(value: Value, numbers: list[int]) -> int:
    return sum(n * numbers[atom] for atom, n in terms_of(value).items())


def evaluate_atoms(atoms: list[Atom], inputs: dict[int, int]) -> list[int]:
    """The number that each atom is for these inputs."""
    numbers = [1]
    for index, atom in enumerate(atoms[1:], 1):
        if isinstance(atom, Quotient):
            numbers.append(evaluate(atom.dividend, numbers) >> atom.bits)
        elif isinstance(atom, Product):
            numbers.append(evaluate(atom.left, numbers) * evaluate(atom.right, numbers))
        else:
            numbers.append(
                inputs[index]
                if atom.replaces is None
                else evaluate(atom.replaces, numbers)
            )
    return numbers
