"""Lends a Bumble controller to a program that has no Bluetooth, such as Kotlin on a desktop.

    python -m pqair.bridge tcp-client:127.0.0.1:9102 9103

It listens on 127.0.0.1, and passes frames on unread, so it sees no key. Each TCP connection is one
link. Every packet has its length (2 bytes, big-endian) in front. The client first sends a bearer
(0 GATT, 1 L2CAP if there is one), an MTU (2) and the address as text. The answer is the bearer and
the MTU that it got, or 2, a `Reason` (2) and a message. Frames follow.
"""

import argparse
import asyncio
import struct
import sys
from contextlib import suppress

from bumble.device import Device

from ._errors import Error, Reason, failing_as
from ._transport import Link
from .bumble import BumbleTransport, open_device

_HEADER = struct.Struct(">BH")
_REFUSED = 2


async def _read(reader: asyncio.StreamReader) -> bytes:
    return await reader.readexactly(int.from_bytes(await reader.readexactly(2)))


async def _write(writer: asyncio.StreamWriter, packet: bytes) -> None:
    writer.write(len(packet).to_bytes(2) + packet)
    await writer.drain()


async def _open(device: Device, request: bytes) -> Link:
    with failing_as(Reason.INVALID_ARGUMENT, "the request is malformed"):
        l2cap, mtu = _HEADER.unpack_from(request)
        address = request[_HEADER.size :][:64].decode()
    with failing_as(Reason.BLUETOOTH, "cannot connect"):
        return await BumbleTransport(device, address, l2cap=bool(l2cap), mtu=mtu).open()


async def _carry(
    link: Link, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    async def outward() -> None:
        while True:
            await link.write(await _read(reader))

    async def inward() -> None:
        while True:
            await _write(writer, await link.read())

    await _write(writer, _HEADER.pack(link.is_l2cap, link.mtu))
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(outward())
        tasks.create_task(inward())


async def serve(device: Device, port: int) -> asyncio.Server:
    """Starts the bridge. Port 0 picks a free one."""

    async def on_client(
        reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        # However either side ends, the other is closed.
        with suppress(Exception):
            try:
                link = await _open(device, await _read(reader))
            except Error as failure:
                refusal = _HEADER.pack(_REFUSED, failure.reason.value)
                await _write(writer, refusal + str(failure).encode())
            else:
                try:
                    await _carry(link, reader, writer)
                finally:
                    await link.close()
        writer.close()

    return await asyncio.start_server(on_client, "127.0.0.1", port)


async def _main(controller: str, port: int) -> None:
    async with open_device(controller) as device:
        server = await serve(device, port)
        print(f"127.0.0.1:{server.sockets[0].getsockname()[1]}", flush=True)
        await server.serve_forever()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m pqair.bridge")
    parser.add_argument("controller", help="as Bumble names it, such as usb:0")
    parser.add_argument("port", type=int, help="on 127.0.0.1; 0 picks a free one")
    arguments = parser.parse_args()
    try:
        asyncio.run(_main(arguments.controller, arguments.port))
    except (Error, OSError, OverflowError) as failure:
        sys.exit(str(failure))
    except KeyboardInterrupt:
        pass
