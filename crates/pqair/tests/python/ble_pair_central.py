"""A ble-pair central on bumble and kyber-py, following docs/specs/ble-pair.md and nothing else.

Arguments: the controller's HOST:PORT, the method, the KEM codes in hex, the MTU, and `receipts` or
`no-receipts`. It pairs and exchanges records, and then reconnects three times, of which the second
ends before its Check. With receipts it also renews its bond each time. It prints `number N`
for the user to compare, reads a passkey or a label from standard input, and ends with `done` and
what it counted.
"""

import asyncio
import hashlib
import hmac
import os
import struct
import sys

from bumble.core import UUID
from bumble.device import Device, Peer
from bumble.hci import Address
from bumble.transport import open_transport
from cryptography.hazmat.primitives.asymmetric import x25519
from cryptography.hazmat.primitives.ciphers.aead import AESCCM
from kyber_py.ml_kem import ML_KEM_512, ML_KEM_768  # type: ignore[import-untyped]

SERVICE, TO_P, TO_C = (
    UUID(f"7071000{n}-6169-4c72-9b1e-5c0de7a1b2f4") for n in range(3)
)
ACK, RESEND, ABORT = 0x80, 0x81, 0x82
OFFER, RECONNECT, KEY, CIPHERTEXT, COMMITMENT, NONCE, CHECK, RECORD = range(1, 9)
LABEL = b"pqair ble-pair 1"
WINDOW = 32
MARK = b"RCPTNEXT"
ML_KEM, X_WING = 0x10, 0x22


def mac(key: bytes, *pieces: bytes) -> bytes:
    return hmac.digest(key, b"".join(pieces), "sha256")


def sha256(*pieces: bytes) -> bytes:
    return hashlib.sha256(b"".join(pieces)).digest()


def message(kind: int, body: bytes) -> bytes:
    return struct.pack(">BH", kind, len(body)) + body


def with_check_digit(value: int, plus: int) -> str:
    digits = f"{value:06}"
    total = sum(int(digit) * weight for digit, weight in zip(digits, (1, 3) * 3))
    return f"{digits}{(total + plus) % 10}"


class KeyPair:
    def __init__(self, code: int) -> None:
        self.kem = ML_KEM_512 if code == ML_KEM else ML_KEM_768
        self.public, self.secret = self.kem.keygen()
        self.curve = x25519.X25519PrivateKey.generate() if code == X_WING else None
        if self.curve:
            self.public += self.curve.public_key().public_bytes_raw()

    def open(self, ciphertext: bytes) -> bytes:
        if not self.curve:
            return bytes(self.kem.decaps(self.secret, ciphertext))
        first = self.kem.decaps(self.secret, ciphertext[:-32])
        second = self.curve.exchange(
            x25519.X25519PublicKey.from_public_bytes(ciphertext[-32:])
        )
        pieces = first + second + ciphertext[-32:] + self.public[-32:] + b"\\.//^\\"
        return hashlib.sha3_256(pieces).digest()


class Streams:
    """The page's "Frames". Nothing here is long enough for an offset to wrap."""

    def __init__(self, peer: Peer, mtu: int, has_receipts: bool) -> None:
        self.peer, self.room = peer, min(mtu - 3, 512) - 2
        self.frames: asyncio.Queue[bytes] = asyncio.Queue()
        self.sent, self.next, self.acknowledged, self.window = b"", 0, 0, 8
        self.received, self.parsed, self.unacknowledged_frames = b"", 0, 0
        self.in_handshake, self.gap_reported = True, False
        self.resends, self.reports = 0, 0
        self.frame_ends: list[int] = []
        self.has_receipts = has_receipts
        self.own_receipt = b""
        self.peer_receipts: list[bytes] = []

    async def subscribe(self) -> None:
        (service,) = await self.peer.discover_service(SERVICE)
        await service.discover_characteristics()
        (self.to_p,) = service.get_characteristics_by_uuid(TO_P)
        (to_c,) = service.get_characteristics_by_uuid(TO_C)
        await to_c.subscribe(self.frames.put_nowait)

    async def write(self, frame: bytes) -> None:
        await self.to_p.write_value(frame, with_response=False)

    async def report(self, kind: int) -> None:
        self.unacknowledged_frames = 0
        self.reports = min(self.reports + 1, 2)
        is_between = kind == ACK and self.parsed == len(self.received)
        receipt = self.own_receipt if is_between else b""
        await self.write(
            struct.pack(">BHB", kind, len(self.received), WINDOW) + receipt
        )

    def acknowledge(self, offset: int) -> None:
        if offset > self.acknowledged:
            self.reports = 0
        self.acknowledged = offset
        self.frame_ends = [end for end in self.frame_ends if end > offset]

    def has_room(self) -> bool:
        reserved = self.reports if self.in_handshake and self.window >= 4 else 2
        return len(self.frame_ends) < max(self.window - reserved, 1)

    async def step(self) -> None:
        """Sends what the window allows, and then handles one frame."""
        while self.next < len(self.sent) and self.has_room():
            data = self.sent[self.next : self.next + self.room]
            await self.write(struct.pack(">H", self.next) + data)
            self.next += len(data)
            self.frame_ends.append(self.next)
        try:
            frame = await asyncio.wait_for(self.frames.get(), 1)
        except TimeoutError:
            if self.acknowledged < self.next:
                await self.write(struct.pack(">H", self.next))
            return
        assert len(frame) <= self.room + 2 and frame[0] != ABORT, frame.hex()
        if frame[0] < ACK:
            await self.on_data(int.from_bytes(frame[:2], "big"), frame[2:])
            return
        kind, offset, self.window = struct.unpack(">BHB", frame[:4])
        if frame[4:]:
            self.peer_receipts.append(frame[4:])
        if self.acknowledged <= offset <= len(self.sent):
            self.acknowledge(offset)
            self.next = max(self.next, offset)
            if kind == RESEND:
                self.next, self.frame_ends = offset, []
                self.resends += 1

    async def on_data(self, offset: int, data: bytes) -> None:
        if offset > len(self.received):
            if not (self.gap_reported and data):
                await self.report(RESEND)
            self.gap_reported = True
        elif new := data[len(self.received) - offset :]:
            self.received += new
            self.gap_reported = False
            if self.in_handshake:
                self.acknowledge(self.next)
            self.unacknowledged_frames += 1
            if self.unacknowledged_frames >= (WINDOW - 2) // 2:
                await self.report(ACK)
        else:
            await self.report(ACK)

    def send(self, kind: int, body: bytes) -> None:
        self.sent += message(kind, body)

    async def take(self, count: int) -> bytes:
        while len(self.received) < self.parsed + count:
            await self.step()
        self.parsed += count
        return self.received[self.parsed - count : self.parsed]

    async def expect(self, kind: int) -> bytes:
        found, length = struct.unpack(">BH", await self.take(3))
        assert found == kind, (found, kind)
        return await self.take(length)

    async def expect_receipt(self, receipt: bytes) -> None:
        while self.has_receipts and receipt not in self.peer_receipts:
            await self.step()


async def ask() -> str:
    return (await asyncio.to_thread(sys.stdin.readline)).strip()


async def exchange_nonces(streams: Streams, mark: bytes = b"") -> tuple[bytes, bytes]:
    own = mark + os.urandom(16 - len(mark))
    streams.send(NONCE, own)
    peers = await streams.expect(NONCE)
    assert peers.startswith(mark)
    return own, peers


async def pair(streams: Streams, method: str, kems: bytes, printed: bytes) -> bytes:
    offer = bytes([1, WINDOW, 4, 2 if printed else 0, streams.has_receipts]) + kems
    keys = KeyPair(kems[0])
    streams.send(OFFER, offer)
    streams.send(KEY, keys.public)
    answer = await streams.expect(OFFER)
    streams.window = answer[1]
    code = next(code for code in kems if code in answer[5:])
    if code != kems[0]:
        keys = KeyPair(code)
        streams.send(KEY, keys.public)
    ciphertext = await streams.expect(CIPHERTEXT)
    offers = message(OFFER, offer) + message(OFFER, answer)
    t = sha256(LABEL, offers, bytes([code]), keys.public, ciphertext)
    k = mac(t, keys.open(ciphertext), printed)
    if printed:
        return await check(streams, k, await exchange_nonces(streams), 0)

    value = 0
    if method == "passkey":
        typed = await ask()
        value = int(typed[:6])
        assert typed == with_check_digit(value, 0)
    for i in range(20 if method == "passkey" else 1):
        z = bytes([0x80 + (value >> i & 1) if method == "passkey" else 0])
        nc = os.urandom(16)
        if method == "passkey":
            streams.send(COMMITMENT, mac(nc, b"commit", b"C", t, z)[:16])
        commitment = await streams.expect(COMMITMENT)
        streams.send(NONCE, nc)
        np = await streams.expect(NONCE)
        assert commitment == mac(np, b"commit", b"P", t, z)[:16]
    if method == "numeric":
        number = int.from_bytes(sha256(b"compare", t, nc, np)[-4:], "big") % 10**6
        print("number", with_check_digit(number, 5), flush=True)
    return await check(streams, k, (nc, np), value)


async def request_reconnection(
    streams: Streams, bond_secret: bytes
) -> tuple[bytes, tuple[bytes, bytes]]:
    """Returns K and the nonces."""
    salt = os.urandom(8)
    request = bytes([1, WINDOW]) + salt + mac(bond_secret, b"hint", salt)[:8]
    streams.send(RECONNECT, request)
    k = mac(sha256(LABEL, message(RECONNECT, request)), bond_secret)
    return k, await exchange_nonces(streams, MARK if streams.has_receipts else b"")


def check_of(k: bytes, role: bytes, nonces: tuple[bytes, bytes], r: int) -> bytes:
    return mac(k, b"check", role, *nonces, r.to_bytes(16, "big"))


async def check(
    streams: Streams, k: bytes, nonces: tuple[bytes, bytes], r: int
) -> bytes:
    """Exchanges the Checks, and returns M."""
    assert await streams.expect(CHECK) == check_of(k, b"P", nonces, r)[:16]
    own = check_of(k, b"C", nonces, r)
    streams.send(CHECK, own[:16])
    streams.in_handshake = False
    await streams.expect_receipt(own[16:28])
    return mac(k, b"master", *nonces)


async def exchange_records(streams: Streams, m: bytes) -> None:
    """The peripheral answers each message with the same in capitals."""
    sealer, opener = AESCCM(mac(m, b"central\x01")), AESCCM(mac(m, b"peripheral\x01"))
    for count, text in enumerate([b"hello", b"", os.urandom(256).hex().encode()]):
        nonce, header = (
            count.to_bytes(13, "big"),
            struct.pack(">BH", RECORD, len(text) + 16),
        )
        streams.send(RECORD, sealer.encrypt(nonce, text, header))
        assert (
            opener.decrypt(nonce, await streams.expect(RECORD), header) == text.upper()
        )
        opened = (count + 1).to_bytes(8, "big")
        await streams.expect_receipt(mac(m, b"receipt", b"P", opened)[:12])
        if streams.has_receipts:
            streams.own_receipt = mac(m, b"receipt", b"C", opened)[:12]
        await streams.report(ACK)


async def connect(device: Device, mtu: int, has_receipts: bool) -> Streams:
    peer = Peer(await device.connect(Address("C0:50:51:41:49:52")))
    assert mtu == 23 or await peer.request_mtu(mtu) == mtu
    streams = Streams(peer, mtu, has_receipts)
    await streams.subscribe()
    return streams


async def main(
    controller: str, method: str, kems: bytes, mtu: int, has_receipts: bool
) -> None:
    printed = (
        bytes.fromhex((await ask()).removeprefix("PQAIR1:"))
        if method == "printed"
        else b""
    )
    async with await open_transport(f"tcp-client:{controller}") as transport:
        device = Device.with_hci("central", Address("F0:F1:F2:F3:F4:F5"), *transport)
        await device.power_on()
        first = await connect(device, mtu, has_receipts)
        m = await pair(first, method, kems, printed)
        await exchange_records(first, m)
        await first.peer.connection.disconnect()
        bond, connections = mac(m, b"bond\x01"), [first]
        for is_cut in (False, True, False):
            again = await connect(device, mtu, has_receipts)
            k, nonces = await request_reconnection(again, bond)
            if is_cut:
                assert await again.expect(CHECK) == check_of(k, b"P", nonces, 0)[:16]
            else:
                await exchange_records(again, await check(again, k, nonces, 0))
            bond = mac(bond, b"next") if has_receipts else bond
            await again.peer.connection.disconnect()
            connections.append(again)
        receipts = len({it for each in connections for it in each.peer_receipts})
        resends = sum(each.resends for each in connections)
        print(f"done receipts={receipts},resends={resends}", flush=True)


if __name__ == "__main__":
    arguments = (
        sys.argv[1],
        sys.argv[2],
        bytes.fromhex(sys.argv[3]),
        int(sys.argv[4]),
        sys.argv[5] == "receipts",
    )
    asyncio.run(asyncio.wait_for(main(*arguments), 120))
