"""Bluetooth controllers that hear each other, for trying things without a radio. Needs bumble.

Each argument is a TCP port on 127.0.0.1, where 0 picks a free one, or a path at which to link a
pseudo-terminal. Each gives one controller. When all are ready, one line says where they are.
"""

import asyncio
import socket
import sys

from bumble import hci, ll
from bumble.controller import Controller
from bumble.core import PhysicalTransport
from bumble.link import LocalLink
from bumble.transport.common import StreamPacketSource, Transport
from bumble.transport.pty import open_pty_transport

LONGEST_PACKET = 251
FIRST, CONTINUATION = 2, 1


class FragmentingController(Controller):
    """bumble's controller hands over whole L2CAP frames, which overflow a small host's buffer."""

    def on_link_acl_data(
        self, sender_address: hci.Address, transport: PhysicalTransport, data: bytes
    ) -> None:
        connection = self.le_connections.get(sender_address)
        if connection is None:
            return
        for start in range(0, len(data), LONGEST_PACKET):
            piece = data[start : start + LONGEST_PACKET]
            boundary = CONTINUATION if start else FIRST
            self.send_hci_packet(
                hci.HCI_AclDataPacket(connection.handle, boundary, 0, len(piece), piece)
            )


class RadioController(FragmentingController):
    """bumble's controller acknowledges a cancellation or a reset, and does neither."""

    def on_hci_le_create_connection_cancel_command(
        self, command: hci.HCI_LE_Create_Connection_Cancel_Command
    ) -> hci.HCI_StatusReturnParameters:
        if attempt := self.pending_le_connection:
            self.pending_le_connection = None
            failure = hci.HCI_LE_Connection_Complete_Event(
                status=hci.HCI_ErrorCode.UNKNOWN_CONNECTION_IDENTIFIER_ERROR,
                connection_handle=0,
                role=hci.Role.CENTRAL,
                peer_address_type=attempt.peer_address_type,
                peer_address=attempt.peer_address,
                connection_interval=0,
                peripheral_latency=0,
                supervision_timeout=0,
                central_clock_accuracy=0,
            )
            # It must follow the command's own answer.
            asyncio.get_running_loop().call_soon(self.send_hci_packet, failure)
        return super().on_hci_le_create_connection_cancel_command(command)

    def on_hci_reset_command(
        self, command: hci.HCI_Reset_Command
    ) -> hci.HCI_StatusReturnParameters:
        """Ends what a host that was killed has left behind."""
        self.pending_le_connection = None
        self.le_scan_enable = False
        self.le_legacy_advertiser.stop()
        farewell = ll.TerminateInd(hci.HCI_ErrorCode.CONNECTION_TIMEOUT_ERROR)
        for connection in self.le_connections.values():
            connection.send_ll_control_pdu(farewell)
        self.le_connections.clear()
        return super().on_hci_reset_command(command)


class Port:
    """Serves the host that came last. In bumble's own, one that leaves late silences the next."""

    def __init__(self) -> None:
        self.source = StreamPacketSource()
        self.host: asyncio.BaseTransport | None = None

    def on_packet(self, packet: bytes) -> None:
        if isinstance(self.host, asyncio.WriteTransport) and not self.host.is_closing():
            self.host.write(packet)


class HostConnection(asyncio.Protocol):
    def __init__(self, port: Port) -> None:
        self.port = port

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.port.host = self.transport = transport
        self.port.source.parser.reset()

    def data_received(self, data: bytes) -> None:
        if self.port.host is self.transport:
            self.port.source.data_received(data)


async def listen(place: str) -> tuple[Transport, str]:
    if not place.isdigit():
        return await open_pty_transport(place), place
    listener = socket.create_server(("127.0.0.1", int(place)))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    port = Port()
    loop = asyncio.get_running_loop()
    await loop.create_server(lambda: HostConnection(port), sock=listener)
    return Transport(port.source, port), f"127.0.0.1:{listener.getsockname()[1]}"


async def main(places: list[str]) -> None:
    link = LocalLink()  # type: ignore[no-untyped-call]
    listening = [await listen(place) for place in places]
    for transport, name in listening:
        RadioController(name, transport.source, transport.sink, link)
    print(*(name for _, name in listening), flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    try:
        asyncio.run(main(sys.argv[1:] or ["9101", "9102"]))
    except KeyboardInterrupt:
        pass
