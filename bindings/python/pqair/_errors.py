"""What goes wrong, and whose fault it is."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum


class Reason(Enum):
    """The cause of an `Error`. The manual says what to do about each."""

    LINK_LOST = 100
    TIMEOUT = 101
    UNKNOWN_BOND = 102
    NOT_PAIRABLE = 103
    BACKING_OFF = 104
    JUST_WORKS_REFUSED = 105
    SECRET_MISMATCH = 106
    WEAKER_THAN_BOND = 107
    NO_COMMON_KEM = 108
    NOT_AUTHENTIC = 109
    PEER_DECLINED = 110
    PROTOCOL = 111
    UNREACHABLE = 150
    NO_SERVICE = 151
    UNCONFIRMED = 152

    CLOSED = 200
    DECLINED = 201
    NO_BOND = 202
    INVALID_CODE = 203
    INVALID_ARGUMENT = 204
    BUSY = 250
    CALLBACK = 251

    DAMAGED_BOND = 300
    RANDOM = 301
    STORAGE = 350
    BLUETOOTH = 351


class Error(Exception):
    """Any failure of this package. Its class says whose fault it is."""

    def __init__(self, reason: Reason, text: str) -> None:
        super().__init__(reason, text)
        self.reason = reason

    def __str__(self) -> str:
        return str(self.args[1])


class PeerError(Error):
    """The fault of the peripheral, the radio link, or someone on it."""


class CallerError(Error):
    """The fault of the program, or the choice of its user."""


class PlatformError(Error):
    """The fault of this computer: its storage, Bluetooth stack or random generator."""


def error(reason: Reason, text: str) -> Error:
    return (PeerError, CallerError, PlatformError)[reason.value // 100 - 1](
        reason, text
    )


@contextmanager
def failing_as(reason: Reason, what: str) -> Iterator[None]:
    """Makes another's exception the cause of one of ours."""
    try:
        yield
    except Error:
        raise
    except Exception as cause:
        raise error(reason, f"{what}: {str(cause) or type(cause).__name__}") from cause
