"""Doing the steps that a native session asks for."""

import asyncio
from collections import deque
from collections.abc import Callable, Coroutine
from contextlib import suppress
from enum import Enum, IntEnum
from typing import Any, Self, TypeVar

from ._errors import Error, Reason, error, failing_as
from ._native import Session
from ._prompts import Prompts
from ._store import BACKOFF, BOND, Store
from ._transport import Link, Transport

MAX_MESSAGE_LEN = 512
_MAX_KEY_LEN = 8160
# Beyond this many unread messages, the peripheral is made to wait.
_MAX_UNREAD = 256
_WRITE_SECONDS = 30
_GOODBYE_SECONDS = 2

T = TypeVar("T")


class Method(Enum):
    """How the two ends were introduced. Only Just Works authenticates nothing."""

    JUST_WORKS = 0
    NUMERIC_COMPARISON = 1
    PASSKEY = 2
    OUT_OF_BAND = 3
    PRINTED_SECRET = 4


class Kind(IntEnum):
    WAIT = 0
    OPEN = 1
    TRANSMIT = 2
    STORE_BOND = 3
    STORE_BACKOFF = 4
    SHARE_SECRET = 5
    SHOW_PASSKEY = 6
    ENTER_PASSKEY = 7
    COMPARE = 8
    READY = 9
    MESSAGE = 10
    SENT = 11
    FAILED = 12


class Connection:
    """A protected channel to one peripheral, from `Central.pair` or `Central.reconnect`.

    Any thread's event loop may use it, while the loop that made it runs.
    """

    peer: str
    """The transport's name for the peripheral."""
    method: Method
    """How the bond came about."""
    kem: str
    """The KEM that made the bond, such as `x25519-ml-kem-768`."""

    def __init__(
        self,
        session: Session,
        transport: Transport,
        store: Store,
        prompts: Prompts,
        on_end: Callable[[], None],
    ) -> None:
        self.peer = transport.peer
        self._session, self._transport = session, transport
        self._store, self._prompts, self._on_end = store, prompts, on_end
        self._loop = asyncio.get_running_loop()
        self._link: Link | None = None
        self._wake = asyncio.Event()
        self._news = asyncio.Event()
        self._is_ready = False
        self._unread: deque[bytes] = deque()
        self._queued = 0
        self._settled = 0
        self._unproved: set[int] = set()
        self._helpers: set[asyncio.Task[None]] = set()
        self._prompt: asyncio.Task[None] | None = None
        self._saving: asyncio.Future[None] | None = None
        self._link_fault: Exception | None = None
        self._failure: Error | None = None
        self._has_ended = False
        self._task = asyncio.create_task(self._run())
        self._task.add_done_callback(self._ended)

    async def send(self, message: bytes | bytearray | memoryview) -> None:
        """Sends up to 512 bytes, and returns once the peripheral has proved that it has them.

        If this raises or is cancelled, the message may still have arrived.
        """
        data = bytes(memoryview(message))
        if len(data) > MAX_MESSAGE_LEN:
            text = f"a message holds at most {MAX_MESSAGE_LEN} bytes, not {len(data)}"
            raise error(Reason.INVALID_ARGUMENT, text)
        await self._on_own_loop(self._send(data))

    async def receive(self) -> bytes:
        """The next message. Those that arrived before a failure come before its error."""
        # The message is taken here, so that cancelling cannot lose it between two threads.
        while True:
            with suppress(IndexError):
                message = self._unread.popleft()
                with suppress(RuntimeError):
                    self._loop.call_soon_threadsafe(self._wake.set)
                return message
            await self._on_own_loop(self._until(lambda: bool(self._unread)))

    def export_key(self, label: bytes, length: int = 32) -> bytes:
        """A key for the program's own use, which the peripheral gets for the same label."""
        if not 0 < length <= _MAX_KEY_LEN:
            text = f"a key has 1 to {_MAX_KEY_LEN} bytes, not {length}"
            raise error(Reason.INVALID_ARGUMENT, text)
        key = self._session.export_key(label, length)
        if key is None:
            raise self._failure or error(Reason.CLOSED, "the connection has ended")
        return key

    async def close(self) -> None:
        """Disconnects and wipes the keys. It may be called again."""
        if not self._has_ended:
            with suppress(Error):
                await self._on_own_loop(self._close())

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _established(self) -> Self:
        try:
            await self._until(lambda: self._is_ready)
        except BaseException:
            await self._close()
            raise
        return self

    async def _on_own_loop(self, work: Coroutine[Any, Any, T]) -> T:
        if asyncio.get_running_loop() is self._loop:
            return await work
        if not self._loop.is_running():
            work.close()
            raise error(Reason.CLOSED, "the connection's event loop has stopped")
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        return await asyncio.wrap_future(future)

    async def _until(self, has_happened: Callable[[], bool]) -> None:
        while not has_happened():
            if self._has_ended and self._failure:
                raise self._failure.with_traceback(None)
            self._news.clear()
            await self._news.wait()

    async def _send(self, data: bytes) -> None:
        if not self._session.send(data):
            await self._until(lambda: False)
        turn = self._queued
        self._queued += 1
        self._wake.set()
        await self._until(lambda: self._settled > turn)
        if turn in self._unproved:
            self._unproved.remove(turn)
            text = "the peripheral gives no receipts and has not replied, so the message may not have arrived"
            raise error(Reason.UNCONFIRMED, text)

    async def _close(self) -> None:
        self._fail(error(Reason.CLOSED, "the connection was closed"))
        await asyncio.wait([self._task])

    def _fail(self, failure: Error) -> None:
        """Ends the connection from outside its task. Only the first failure counts."""
        if self._failure is None:
            self._failure = failure
            self._task.cancel()

    async def _run(self) -> None:
        try:
            while True:
                self._wake.clear()
                has_room = len(self._unread) < _MAX_UNREAD
                await self._do(*self._session.poll(has_room))
        except Error as failure:
            self._failure = self._failure or failure
        finally:
            self._failure = self._failure or error(Reason.CLOSED, "it was cancelled")
            await self._leave()

    async def _do(self, kind: int, number: int, data: bytes) -> None:
        match kind:
            case Kind.WAIT:
                with suppress(TimeoutError):
                    async with asyncio.timeout(number / 1000 or None):
                        await self._wake.wait()
            case Kind.OPEN:
                with failing_as(Reason.BLUETOOTH, "cannot connect"):
                    self._link = link = await self._transport.open()
                    self._session.start(link.is_l2cap, link.mtu)
                self._help(self._read(link))
            case Kind.TRANSMIT if self._link:
                try:
                    async with asyncio.timeout(_WRITE_SECONDS):
                        await self._link.write(data)
                except Exception as fault:  # noqa: BLE001 (it becomes the error's cause)
                    self._lose_link(fault)
            case Kind.STORE_BOND:
                await self._save(BOND + self.peer, data)
            case Kind.STORE_BACKOFF:
                await self._save(BACKOFF, data)
            case Kind.SHARE_SECRET if self._prompts.share_secret:
                with failing_as(Reason.CALLBACK, "share_secret failed"):
                    await self._prompts.share_secret(data)
            case Kind.SHOW_PASSKEY | Kind.ENTER_PASSKEY | Kind.COMPARE:
                self._prompt = self._help(self._ask(Kind(kind), number, data.decode()))
            case Kind.READY:
                self.method, self.kem = Method(number), data.decode()
                self._is_ready = True
                if self._prompt:
                    self._prompt.cancel()
                self._news.set()
            case Kind.MESSAGE:
                self._unread.append(data)
                self._news.set()
            case Kind.SENT:
                if not number:
                    self._unproved.add(self._settled)
                self._settled += 1
                self._news.set()
            case Kind.FAILED:
                raise error(Reason(number), data.decode()) from self._link_fault

    def _help(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._helpers.add(task)
        task.add_done_callback(self._helpers.discard)
        return task

    async def _read(self, link: Link) -> None:
        try:
            while True:
                self._session.receive(bytes(await link.read()))
                self._wake.set()
        except Exception as fault:  # noqa: BLE001 (it becomes the error's cause)
            self._lose_link(fault)

    def _lose_link(self, fault: Exception) -> None:
        self._link_fault = self._link_fault or fault
        self._session.link_lost()
        self._wake.set()

    async def _save(self, name: str, record: bytes) -> None:
        with failing_as(Reason.STORAGE, f"cannot store {name}"):
            self._saving = self._loop.run_in_executor(
                None, self._store.save, name, record
            )
            await asyncio.shield(self._saving)

    async def _ask(self, kind: Kind, again: int, digits: str) -> None:
        prompts, name = self._prompts, kind.name.lower()
        try:
            if kind == Kind.COMPARE and prompts.compare:
                answer = await prompts.compare(digits)
                # The text "no" would count as a yes.
                if not isinstance(answer, bool):
                    raise TypeError("it must return True or False")
                self._session.confirm(answer)
            elif kind == Kind.ENTER_PASSKEY and prompts.enter_passkey:
                typed = await prompts.enter_passkey(bool(again))
                self._session.enter_passkey(None if typed is None else typed.encode())
            elif kind == Kind.SHOW_PASSKEY and prompts.show_passkey:
                await prompts.show_passkey(digits)
            else:
                raise LookupError("this peripheral needs it, and it was not given")
            self._wake.set()
        except (Exception, asyncio.CancelledError) as cause:  # noqa: BLE001
            if not self._is_ready:
                failure = error(Reason.CALLBACK, f"{name} failed: {cause!r}")
                failure.__cause__ = cause
                self._fail(failure)

    async def _leave(self) -> None:
        self._session.cancel()
        for helper in self._helpers:
            helper.cancel()
        if self._link:
            with suppress(Exception):
                async with asyncio.timeout(_GOODBYE_SECONDS):
                    while (step := self._session.poll(False))[0] != Kind.FAILED:
                        if step[0] == Kind.TRANSMIT:
                            await self._link.write(step[2])
            with suppress(Exception):
                await self._link.close()
        # A late write could put an old bond over the next connection's.
        if self._saving:
            with suppress(Exception):
                await self._saving

    def _ended(self, task: asyncio.Task[None]) -> None:
        """Runs even if the task was cancelled before it began."""
        self._session.cancel()
        self._failure = self._failure or error(Reason.CLOSED, "it was cancelled")
        if not task.cancelled() and task.exception():
            self._failure.__cause__ = task.exception()
        self._has_ended = True
        self._on_end()
        self._news.set()
