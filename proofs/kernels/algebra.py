"""Shifts, masks and products of forms. What is guessed on the way becomes a claim for Z3."""

from math import gcd

from . import estimate
from .errors import Undecided
from .forms import (
    Atom,
    Claim,
    Form,
    Product,
    Quotient,
    Value,
    Variable,
    Within,
    terms_of,
    value_of,
)

WORD = 1 << 32
MASK = WORD - 1

Terms = frozenset[tuple[int, int]]
Key = tuple[Terms, int]


class Algebra:
    """The atoms of one proof. A register or a cell of memory holds its value modulo its size."""

    def __init__(self, packs: bool = False) -> None:
        # Whether results are packed side by side. It takes more guesses to get them apart again.
        self._packs = packs
        self.atoms: list[Atom] = [Variable(1, 1)]
        self.claims: list[Claim] = []
        self.multiplications = 0
        self._quotients: dict[Key, Value] = {}
        self._flat: dict[Key, Value] = {}
        self._products: dict[frozenset[Terms], Form] = {}

    def new(self, atom: Atom) -> Form:
        self.atoms.append(atom)
        return Form({len(self.atoms) - 1: 1})

    def bounds(self, value: Value) -> tuple[int, int]:
        low, high = estimate.bounds(self.atoms, value)
        self.claims.append(Within(value, low, high))
        return low, high

    def floor(self, value: Value, bits: int) -> Value:
        """`value >> bits`. Whole multiples go first, so that values which are equal modulo 2^bits
        share an atom, and cancel: Montgomery's reduction rests on that."""
        if isinstance(value, int):
            return value >> bits
        if not bits:
            return value
        multiples, rest = _divide(value, bits)
        if rest is None:
            return multiples
        key = _key(rest)
        share = self._quotients.get(key)
        if share is None:
            guess = estimate.quotient(self.atoms, value, bits)
            if guess is None and self._packs:
                guess = self._in_two_steps(value, bits)
            if guess is None:
                # Two shifts in a row are one, and must be seen to be.
                offset, flat = self._flattened(rest)
                if flat not in self._flat:
                    share = self._quotients[key] = self.new(rest)
                    self._flat[flat] = share - offset
                    return multiples + share
                guess = multiples + offset + self._flat[flat]
            self.claims.append(Within(value - guess * (1 << bits), 0, (1 << bits) - 1))
            share = self._quotients[key] = guess - multiples
        return multiples + share

    def _in_two_steps(self, value: Form, bits: int) -> Value | None:
        """`value >> bits` by way of a shorter shift that needs no atom of its own."""
        for step in sorted(
            {_trailing_zeros(n) for n in value.terms.values()}, reverse=True
        ):
            if (
                0 < step < bits
                and estimate.quotient(self.atoms, value, step) is not None
            ):
                return self.floor(self.floor(value, step), bits - step)
        return None

    def _flattened(self, quotient: Quotient) -> tuple[Value, Key]:
        """The same as a sum of two parts, of which the second is no quotient of a quotient."""
        dividend, last = quotient.dividend, max(quotient.dividend.terms)
        if (
            isinstance(inner := self.atoms[last], Quotient)
            and dividend.terms[last] == 1
        ):
            others = (dividend - Form({last: 1})) * (1 << inner.bits)
            multiples, rest = _divide(
                others + inner.dividend, quotient.bits + inner.bits
            )
            if rest:
                offset, flat = self._flattened(rest)
                return multiples + offset, flat
        return 0, _key(quotient)

    def unsigned(self, value: Value, width: int = 32, start: int = 0) -> Value:
        """The number in `width` bits of `value`, from bit `start` on."""
        if isinstance(value, int):
            return (value >> start) % (1 << width)
        if width == 1:
            # A bit is the carry that adding it makes. Written so, it adds up to a rounding.
            return self.floor(value + (1 << start), start + 1) - self.floor(
                value, start + 1
            )
        shifted = self.floor(value, start)
        return shifted - self.floor(shifted, width) * (1 << width)

    def signed(self, value: Value, width: int = 32, start: int = 0) -> Value:
        """The same bits in two's complement."""
        if width == 1:
            return self.unsigned(value, 1, start) * -1
        shifted = self.floor(value, start)
        return shifted - self.floor(shifted + (1 << (width - 1)), width) * (1 << width)

    def product(self, left: Value, right: Value) -> Value:
        self.multiplications += isinstance(left, Form) or isinstance(right, Form)
        if isinstance(left, int):
            return right * left
        if isinstance(right, int):
            return left * right
        (first, left), (second, right) = _factor(left), _factor(right)
        key = frozenset(frozenset(it.terms.items()) for it in (left, right))
        if key not in self._products:
            lefts, rights = self.bounds(left), self.bounds(right)
            corners = [a * b for a in lefts for b in rights]
            self._products[key] = self.new(
                Product(left, right, min(corners), max(corners))
            )
        return self._products[key] * (first * second)

    def low_product(self, left: Value, right: Value) -> Value:
        """The product modulo 2^32."""
        if isinstance(left, int) or isinstance(right, int):
            return self.product(left, right)
        # The compiler may multiply by a constant first, and (c a) b must be seen to be c (a b).
        (first, a), (second, b) = _factor(left), _factor(right)
        return self.product(self.signed(a), self.signed(b)) * (first * second)

    def both(self, left: Value, right: Value) -> Value:
        """The bitwise AND of two words, of which one must be known."""
        value, mask = (right, left) if isinstance(left, int) else (left, right)
        if not isinstance(mask, int):
            raise Undecided("a mask depends on a coefficient")
        if isinstance(value, int):
            return value & mask
        mask &= MASK
        result: Value = 0
        while mask:
            start = _trailing_zeros(mask)
            width = _trailing_zeros((mask >> start) + 1)
            result += self.unsigned(value, width, start) * (1 << start)
            mask &= -1 << (start + width)
        return result

    def either(self, left: Value, right: Value) -> Value:
        """The bitwise OR of two words, of which one must lie wholly below the other."""
        if isinstance(left, int) and isinstance(right, int):
            return left | right
        lower, upper = sorted((left, right), key=_trailing_zeros)
        bits = min(_trailing_zeros(upper), 32)
        self.claims.append(Within(self.unsigned(lower), 0, (1 << bits) - 1))
        return lower + upper

    def halves(self, low: Value, high: Value) -> Value:
        """A word made of the low 16 bits of each."""
        return self.unsigned(low, 16) + high * (1 << 16)


def _divide(value: Value, bits: int) -> tuple[Value, Quotient | None]:
    """`value >> bits` as a sum of two parts, with the least factors left in the second."""
    whole, part, half = {}, {}, 1 << (bits - 1)
    for atom, n in terms_of(value).items():
        if times := (n + half) >> bits:
            whole[atom] = times
            n -= times << bits
        if n:
            part[atom] = n
    rest = value_of(part)
    if isinstance(rest, int):
        return value_of(whole) + (rest >> bits), None
    if zeros := _trailing_zeros(rest):
        rest = Form({atom: n >> zeros for atom, n in part.items()})
    return value_of(whole), Quotient(rest, bits - zeros)


def _key(quotient: Quotient) -> Key:
    return frozenset(quotient.dividend.terms.items()), quotient.bits


def _factor(form: Form) -> tuple[int, Form]:
    """A constant and a form whose product is `form`."""
    constant = gcd(*form.terms.values()) * (
        1 if form.terms[max(form.terms)] > 0 else -1
    )
    return constant, Form({atom: n // constant for atom, n in form.terms.items()})


def _trailing_zeros(value: Value) -> int:
    """How many low bits of `value` are zero whatever its atoms are."""
    divisor = gcd(*terms_of(value).values()) or WORD
    return (divisor & -divisor).bit_length() - 1
