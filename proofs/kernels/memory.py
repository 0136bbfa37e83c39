"""Memory whose bytes are parts of symbolic values."""

from collections.abc import Callable

from .algebra import Algebra
from .errors import Undecided
from .forms import Value
from .image import Image

RAM = range(0x2000_0000, 0x2001_0000)
STACK = range(RAM.stop - 0x1000, RAM.stop)


def known(value: Value, role: str) -> int:
    """A word that must be the same for every input, so that one run covers them all."""
    if not isinstance(value, int):
        raise Undecided(f"{role} depends on a coefficient")
    return value & 0xFFFF_FFFF


class Memory:
    """A kernel may read the flash and what has been written. It may write its stack and `output`."""

    def __init__(self, image: Image, algebra: Algebra) -> None:
        self.image, self.algebra = image, algebra
        self.output = range(0)
        self.after_output: Callable[[int, int], None] = lambda address, size: None
        # The words of flash that were read, in order.
        self.constants: list[int] = []
        # For each address, a value and which of its bytes lies there.
        self._bytes: dict[int, tuple[Value, int]] = {}

    def load(self, address: int, size: int) -> Value:
        """A value whose low `size` bytes are those in memory."""
        if address not in self._bytes:
            data = self.image.at(address, size)
            if len(data) != size:
                raise Undecided(f"{address:#x} is read, and holds nothing")
            self.constants.append(address)
            return int.from_bytes(data, "little")
        value, first = self._bytes[address]
        for count in range(1, size):
            other, index = self._bytes.get(address + count, (None, 0))
            if other is not value or index != first + count:
                low = self.algebra.unsigned(value, 8 * count, 8 * first)
                return low + self.load(address + count, size - count) * (1 << 8 * count)
        return self.algebra.floor(value, 8 * first)

    def put(self, address: int, size: int, value: Value) -> None:
        for index in range(size):
            self._bytes[address + index] = (value, index)

    def store(self, address: int, size: int, value: Value) -> None:
        place = STACK if address in STACK else self.output
        if address not in place or address + size > place.stop:
            raise Undecided(
                f"{address:#x} is written, and lies outside the result and the stack"
            )
        self.put(address, size, value)
        if place is self.output:
            self.after_output(address, size)

    def copy(self, to: int, source: int, size: int) -> None:
        for offset in range(size):
            self.store(to + offset, 1, self.load(source + offset, 1))
