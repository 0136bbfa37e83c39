"""Where bonds are kept."""

import os
import tempfile
from pathlib import Path
from typing import Protocol
from urllib.parse import quote, unquote

BOND = "bond-"
BACKOFF = "backoff"


class Store(Protocol):
    """Small secret records, by name. The methods may block, and are called on other threads."""

    def load(self, name: str) -> bytes | None:
        """The record, if there is one."""

    def save(self, name: str, record: bytes) -> None:
        """Replaces the record durably, all at once, and keeps no copy of the old one."""

    def delete(self, name: str) -> None:
        """Removes the record, if there is one."""

    def names(self) -> list[str]:
        """The name of each record."""


class FileStore:
    """A file for each record, which only its owner can read."""

    _LONGER_THAN_ANY = 256

    def __init__(self, directory: str | os.PathLike[str]) -> None:
        self._directory = Path(directory).expanduser().absolute()

    def _path(self, name: str) -> Path:
        return self._directory / quote(name, safe="")

    def load(self, name: str) -> bytes | None:
        try:
            with self._path(name).open("rb") as file:
                return file.read(self._LONGER_THAN_ANY)
        except FileNotFoundError:
            return None

    def save(self, name: str, record: bytes) -> None:
        self._directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        if name.startswith(BOND):
            self._remove_staged(name)
        prefix = self._staged_prefix(name)
        descriptor, staged = tempfile.mkstemp(prefix=prefix, dir=self._directory)
        with open(descriptor, "wb") as file:
            file.write(record)
            file.flush()
            os.fsync(descriptor)
        os.replace(staged, self._path(name))
        if os.name == "posix":
            descriptor = os.open(self._directory, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    def delete(self, name: str) -> None:
        self._remove_staged(name)
        self._path(name).unlink(missing_ok=True)

    def names(self) -> list[str]:
        return [unquote(path.name) for path in self._directory.glob("[!.]*")]

    def _staged_prefix(self, name: str) -> str:
        return f".{self._path(name).name}+"

    def _remove_staged(self, name: str) -> None:
        """What a crash has left behind would keep a secret past its renewal."""
        for path in self._directory.glob(f"{self._staged_prefix(name)}*"):
            path.unlink(missing_ok=True)
