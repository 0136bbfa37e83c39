"""The user's part in a pairing."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Prompts:
    """What the program can ask of its user. Those that are given decide the method.

    A prompt that is still open when the pairing ends is cancelled. One that raises ends the
    pairing, with `Reason.CALLBACK`.
    """

    compare: Callable[[str], Awaitable[bool]] | None = None
    """Says whether the peripheral shows these seven digits too."""

    enter_passkey: Callable[[bool], Awaitable[str | None]] | None = None
    """Gives the digits that the peripheral shows, or None to decline. Its argument is true if
    the last answer was mistyped."""

    show_passkey: Callable[[str], Awaitable[None]] | None = None
    """Shows digits for the user to type on the peripheral."""

    scan_code: Callable[[], Awaitable[str | None]] | None = None
    """Before connecting, gives the text of the peripheral's QR code, or None to pair without."""

    share_secret: Callable[[bytes], Awaitable[None]] | None = None
    """Before connecting, carries 32 bytes to the peripheral over a confidential channel."""


JUST_WORKS = 16


def abilities(prompts: Prompts) -> int:
    """The bits of `Abilities` in Rust."""
    given = (
        prompts.compare,
        prompts.enter_passkey,
        prompts.show_passkey,
        prompts.share_secret,
    )
    return sum(1 << bit for bit, prompt in enumerate(given) if prompt is not None)
