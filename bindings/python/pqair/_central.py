"""Pairing, reconnecting, and the bonds between the two."""

import asyncio
import os
import threading
from collections.abc import Callable, Sequence

from ._connection import Connection
from ._errors import Reason, error, failing_as
from ._native import Session
from ._prompts import JUST_WORKS, Prompts, abilities
from ._store import BACKOFF, BOND, FileStore, Store
from ._transport import Transport

_NO_PROMPTS = Prompts()


class Central:
    """This computer's end of ble-pair. Keep one for each store; any thread may use it."""

    def __init__(self, store: Store | str | os.PathLike[str]) -> None:
        """`store` keeps the bonds. A path names the directory of a `FileStore`."""
        self._store = (
            FileStore(store) if isinstance(store, str | os.PathLike) else store
        )
        self._in_use: set[str] = set()
        self._lock = threading.Lock()

    async def pair(
        self,
        transport: Transport,
        prompts: Prompts = _NO_PROMPTS,
        *,
        allow_just_works: bool = False,
        kems: Sequence[str] = (),
    ) -> Connection:
        """Connects, pairs, and stores the bond. It replaces an old one unless it is weaker.

        `allow_just_works` accepts a pairing that stops a listener, but not a party in the middle.
        `kems` names those to offer, most wanted first. By default they are ML-KEM and its hybrids.
        """
        code = None
        if prompts.scan_code:
            with failing_as(Reason.CALLBACK, "scan_code failed"):
                text = await prompts.scan_code()
                code = None if text is None else text.encode()
        bits = abilities(prompts) | JUST_WORKS * bool(allow_just_works)
        names = (kems if isinstance(kems, str) else ",".join(kems)).encode()
        bond = BOND + transport.peer

        def begin() -> Session:
            backoff = self._store.load(BACKOFF) or b""
            return Session.pair(bits, code, names, self._store.load(bond), backoff)

        # Two attempts with digits at once would each overwrite the other's count.
        asks = prompts.compare or prompts.enter_passkey or prompts.show_passkey
        counts = bool(asks) and code is None and not prompts.share_secret
        if counts:
            self._claim(BACKOFF, "another pairing is asking the user")
        try:
            return await self._connect(transport, prompts, begin)
        finally:
            if counts:
                self._in_use.discard(BACKOFF)

    async def reconnect(self, transport: Transport) -> Connection:
        """Connects with the stored bond, which needs no user, and renews it."""
        bond = BOND + transport.peer
        return await self._connect(
            transport, _NO_PROMPTS, lambda: Session.reconnect(self._store.load(bond))
        )

    def peers(self) -> list[str]:
        """The peripherals that have a bond in the store."""
        with failing_as(Reason.STORAGE, "cannot list the bonds"):
            names = self._store.names()
        return sorted(it.removeprefix(BOND) for it in names if it.startswith(BOND))

    def forget(self, peer: str) -> None:
        """Deletes a bond, if there is one. Close its connection first."""
        self._claim_peer(peer)
        try:
            with failing_as(Reason.STORAGE, "cannot delete the bond"):
                self._store.delete(BOND + peer)
        finally:
            self._in_use.discard(BOND + peer)

    async def _connect(
        self, transport: Transport, prompts: Prompts, begin: Callable[[], Session]
    ) -> Connection:
        peer = transport.peer

        def release() -> None:
            self._in_use.discard(BOND + peer)

        self._claim_peer(peer)
        try:
            with failing_as(Reason.STORAGE, "cannot read the store"):
                session = await asyncio.to_thread(begin)
        except BaseException:
            release()
            raise
        connection = Connection(session, transport, self._store, prompts, release)
        return await connection._established()

    def _claim_peer(self, peer: str) -> None:
        self._claim(BOND + peer, f"a connection to {peer} is still open")

    def _claim(self, record: str, otherwise: str) -> None:
        with self._lock:
            if record in self._in_use:
                raise error(Reason.BUSY, otherwise)
            self._in_use.add(record)
