"""Guesses at ranges and quotients, by affine arithmetic. Z3 checks each, so none is trusted.

A quotient is its dividend, less a remainder, over a power of two. With every quotient written so,
a value is a sum of independent parts, whose ranges add up.
"""

from .forms import ONE, Atom, Form, Quotient, Value, terms_of, value_of

# Binary places of the fractions: more than a chain of quotients between two stores drops.
PLACES = 384
UNIT = 1 << PLACES
HALF = UNIT >> 1


def bounds(atoms: list[Atom], value: Value) -> tuple[int, int]:
    rest = {atom: n << PLACES for atom, n in terms_of(value).items()}
    low = high = 0
    while rest:
        index = max(rest)
        least, most = _expand(atoms[index], rest.pop(index), rest)
        low, high = low + least, high + most
    return -(-low >> PLACES), high >> PLACES


def quotient(atoms: list[Atom], dividend: Form, bits: int) -> Value | None:
    """`dividend >> bits` in the atoms that exist, if it can be written in them.

    That is so where a sum does not wrap, and where rounding makes a product exact.
    """
    plain = _quotient(atoms, dividend, bits, rounds=False)
    return _quotient(atoms, dividend, bits, rounds=True) if plain is None else plain


def _quotient(
    atoms: list[Atom], dividend: Form, bits: int, rounds: bool
) -> Value | None:
    """It has each atom whose factor is whole or, if it `rounds`, the nearest whole factors."""
    rest = {atom: n << (PLACES - bits) for atom, n in dividend.terms.items()}
    whole = {}
    low = high = 0
    while rest:
        index = max(rest)
        share = rest.pop(index)
        if (
            index != ONE
            and (rounds or not share % UNIT)
            and (nearest := (share + HALF) >> PLACES)
        ):
            whole[index] = nearest
            share -= nearest << PLACES
        if share:
            least, most = _expand(atoms[index], share, rest)
            low, high = low + least, high + most
            if high - low >= 2 * UNIT:
                return None
    least, most = -(-low >> (PLACES - bits)) >> bits, high >> PLACES
    return value_of(whole) + least if least == most else None


def _expand(atom: Atom, share: int, rest: dict[int, int]) -> tuple[int, int]:
    """The range of an atom's own part. A quotient moves its dividend's part into `rest`."""
    if isinstance(atom, Quotient):
        step = share >> atom.bits
        for inner, n in atom.dividend.terms.items():
            rest[inner] = rest.get(inner, 0) + step * n
        first, last = 0, step - share
    else:
        first, last = share * atom.low, share * atom.high
    return (first, last) if first < last else (last, first)
