"""The Thumb instructions that make one word from their operands, and read no flag."""

from collections.abc import Callable
from functools import partial

from .algebra import Algebra
from .forms import Value
from .memory import known

# The number of operands that it reads, and its result.
Operation = tuple[int, Callable[..., Value]]


def operations(algebra: Algebra) -> dict[str, Operation]:
    floor, product, signed, unsigned = (
        algebra.floor,
        algebra.product,
        algebra.signed,
        algebra.unsigned,
    )
    halves, low_product = algebra.halves, algebra.low_product

    def half(which: str, word: Value) -> Value:
        return signed(word, 16, 16 if which == "t" else 0)

    def by_halves(which: str, a: Value, b: Value, addend: Value = 0) -> Value:
        """Each letter of `which` takes the bottom, the top or the whole of a word."""
        if which[0] == "w":
            return floor(product(signed(a), half(which[1], b)), 16) + addend
        return product(half(which[0], a), half(which[1], b)) + addend

    def top_word(rounding: int, a: Value, b: Value) -> Value:
        return floor(product(signed(a), signed(b)) + rounding, 32)

    def insert(word: Value, bits: Value, start: int, width: int) -> Value:
        return word + (unsigned(bits, width) - unsigned(word, width, start)) * (
            1 << start
        )

    table: dict[str, Operation] = {
        "mov": (1, lambda a: a),
        "movw": (1, lambda a: a),
        "movt": (2, halves),
        "mvn": (1, lambda a: -1 - a),
        "and": (2, algebra.both),
        "bic": (2, lambda a, b: algebra.both(a, -1 - b)),
        "orr": (2, algebra.either),
        "eor": (2, lambda a, b: known(a, "an XOR") ^ known(b, "an XOR")),
        "uxtb": (1, lambda a: unsigned(a, 8)),
        "uxth": (1, lambda a: unsigned(a, 16)),
        "sxth": (1, lambda a: signed(a, 16)),
        "ubfx": (3, lambda a, start, width: unsigned(a, width, start)),
        "bfi": (4, insert),
        "bfc": (3, lambda a, start, width: insert(a, 0, start, width)),
        "pkhbt": (2, lambda a, b: halves(a, floor(b, 16))),
        "pkhtb": (2, lambda a, b: halves(b, floor(a, 16))),
        "uadd16": (2, lambda a, b: halves(a + b, floor(a, 16) + floor(b, 16))),
        "usub16": (2, lambda a, b: halves(a - b, floor(a, 16) - floor(b, 16))),
        "mul": (2, low_product),
        "mla": (3, lambda a, b, c: c + low_product(a, b)),
        "mls": (3, lambda a, b, c: c - low_product(a, b)),
        "smmul": (2, partial(top_word, 0)),
        "smmulr": (2, partial(top_word, 1 << 31)),
        "smuad": (2, lambda a, b: by_halves("bb", a, b) + by_halves("tt", a, b)),
        "smusd": (2, lambda a, b: by_halves("bb", a, b) - by_halves("tt", a, b)),
        "smuadx": (2, lambda a, b: by_halves("bt", a, b) + by_halves("tb", a, b)),
    }
    for which in ("bb", "bt", "tb", "tt", "wb", "wt"):
        table[f"smul{which}"] = (2, partial(by_halves, which))
        table[f"smla{which}"] = (3, partial(by_halves, which))
    return table
