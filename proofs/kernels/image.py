"""A linked program: its flash, and the addresses of its functions and tables."""

from __future__ import annotations

import re
import struct
from dataclasses import dataclass, replace
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from .errors import Undecided


@dataclass(frozen=True)
class Image:
    is_thumb: bool
    start: int
    flash: bytes
    # The range of addresses of each function or table, by its path in Rust.
    symbols: list[tuple[str, range]]

    @staticmethod
    def read(path: Path) -> Image:
        try:
            with path.open("rb") as file:
                return _parse(ELFFile(file))
        except (OSError, ELFError) as error:
            raise Undecided(f"cannot read {path}: {error}") from error

    def find(self, name: str) -> list[range]:
        """Each symbol whose path ends with `name`."""
        return [place for path, place in self.symbols if path.endswith(f"::{name}")]

    def symbol(self, name: str) -> range:
        places = self.find(name)
        if len(places) != 1:
            raise Undecided(f"the image has {len(places)} symbols named {name}")
        return places[0]

    def describe(self, address: int) -> str:
        for path, place in self.symbols:
            if address in place:
                return f"{path.rpartition(':')[2]}+{address - place.start:#x}"
        return f"{address:#x}"

    def at(self, address: int, size: int) -> bytes:
        """Up to `size` bytes, and none outside the flash."""
        offset = address - self.start
        return self.flash[offset : offset + size] if offset >= 0 else b""

    def patched(self, address: int, data: bytes) -> Image:
        offset = address - self.start
        return replace(
            self, flash=self.flash[:offset] + data + self.flash[offset + len(data) :]
        )


def _parse(elf: ELFFile) -> Image:
    writable = 2
    segments = [
        it for it in elf.iter_segments("PT_LOAD") if not it["p_flags"] & writable
    ]
    start = min(it["p_vaddr"] for it in segments)
    flash = bytearray()
    for segment in segments:
        flash = flash.ljust(segment["p_vaddr"] - start, b"\0") + segment.data()
    # The table is near the end. The library takes seconds over all the sections and symbols.
    sections = (elf.get_section(at) for at in reversed(range(elf.num_sections())))
    table = next((it for it in sections if it.name == ".symtab"), None)
    if table is None:
        raise ELFError("it has no symbols")
    names, symbols = elf.get_section(table["sh_link"]).data(), []
    is_thumb, function = elf["e_machine"] == "EM_ARM", 2
    for name, address, size, kind in struct.iter_unpack("<IIIB3x", table.data()):
        if size:
            address &= ~1 if kind & 15 == function else ~0
            path = _demangle(names[name : names.index(0, name)].decode())
            symbols.append((path, range(address, address + size)))
    return Image(is_thumb, start, bytes(flash), symbols)


def _demangle(name: str) -> str:
    """A path that begins with `::`, and has no hash."""
    mangled = re.fullmatch(r"_ZN(.*)17h[0-9a-f]{16}E.*", name)
    if not mangled:
        return f"::{name}"
    path, rest = "", mangled[1]
    while digits := re.match(r"\d+", rest):
        end = digits.end() + int(digits[0])
        path, rest = f"{path}::{rest[digits.end() : end]}", rest[end:]
    return path
