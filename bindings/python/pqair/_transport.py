"""What a Bluetooth stack must provide."""

import asyncio
from typing import Protocol

from ._errors import Reason, error

SERVICE = "70710000-6169-4c72-9b1e-5c0de7a1b2f4"
TO_PERIPHERAL = "70710001-6169-4c72-9b1e-5c0de7a1b2f4"
TO_CENTRAL = "70710002-6169-4c72-9b1e-5c0de7a1b2f4"
PSM = 0x00B6


class Link(Protocol):
    """One connection, subscribed to `TO_CENTRAL` or with an L2CAP channel open."""

    @property
    def is_l2cap(self) -> bool:
        """Whether it is a stream of bytes, and not GATT."""

    @property
    def mtu(self) -> int:
        """The ATT MTU, or the longest SDU that the peripheral takes."""

    async def read(self) -> bytes:
        """The next notification, or bytes of the stream. Raises once the link is gone."""

    async def write(self, data: bytes) -> None:
        """Writes without response to `TO_PERIPHERAL`, or to the stream."""

    async def close(self) -> None:
        """Disconnects, if it is still connected."""


class Transport(Protocol):
    """The way to one peripheral."""

    @property
    def peer(self) -> str:
        """The peripheral's lasting name, such as its address. Its bond is kept under it."""

    async def open(self) -> Link:
        """Makes a new connection."""


class Inbox:
    """Turns a stack's callbacks into `Link.read`."""

    # Several times the window that a central states. The protocol resends what is dropped.
    _LIMIT = 1024

    def __init__(self) -> None:
        self._queue: asyncio.Queue[bytes | None] = asyncio.Queue()

    def put(self, data: bytes | bytearray) -> None:
        if self._queue.qsize() < self._LIMIT:
            self._queue.put_nowait(bytes(data))

    def end(self, *_: object) -> None:
        self._queue.put_nowait(None)

    async def get(self) -> bytes:
        data = await self._queue.get()
        if data is None:
            self.end()
            raise error(Reason.LINK_LOST, "the peripheral disconnected")
        return data
