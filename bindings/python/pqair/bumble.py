"""A transport on Bumble, which drives a USB dongle, a serial port or a virtual controller."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from weakref import WeakKeyDictionary

from bumble import core, hci, l2cap
from bumble.device import Advertisement, Connection, Device, Peer
from bumble.transport import open_transport

from ._errors import Reason, error, failing_as
from ._transport import PSM, SERVICE, TO_CENTRAL, TO_PERIPHERAL, Inbox, Link

_GOODBYE_SECONDS = 2

# A controller makes one connection at a time, and Bumble one channel.
_connecting: WeakKeyDictionary[Device, asyncio.Lock] = WeakKeyDictionary()


@asynccontextmanager
async def open_device(controller: str) -> AsyncIterator[Device]:
    """Powers on a controller, named as Bumble does: `usb:0`, or `tcp-client:127.0.0.1:9102`."""
    with failing_as(Reason.BLUETOOTH, f"cannot open the controller {controller}"):
        port = await open_transport(controller)
    async with port:
        address = hci.Address.generate_static_address()
        device = Device.with_hci("pqair", address, port.source, port.sink)
        with failing_as(Reason.BLUETOOTH, f"the controller {controller} did not start"):
            async with asyncio.timeout(30):
                await device.power_on()
        yield device


async def scan(device: Device, timeout: float = 10) -> str:
    """The address of the first peripheral that advertises the service."""
    found: asyncio.Future[str] = asyncio.get_running_loop().create_future()
    kinds = core.AdvertisingData.Type

    def hear(heard: Advertisement) -> None:
        services = [
            *(heard.data.get(kinds.COMPLETE_LIST_OF_128_BIT_SERVICE_CLASS_UUIDS) or []),
            *(
                heard.data.get(kinds.INCOMPLETE_LIST_OF_128_BIT_SERVICE_CLASS_UUIDS)
                or []
            ),
        ]
        if core.UUID(SERVICE) in services and not found.done():
            found.set_result(str(heard.address))

    device.on(device.EVENT_ADVERTISEMENT, hear)
    try:
        with failing_as(Reason.BLUETOOTH, "cannot scan"):
            await device.start_scanning()
        return await asyncio.wait_for(found, timeout)
    except TimeoutError:
        raise error(Reason.UNREACHABLE, "no peripheral advertises ble-pair") from None
    finally:
        device.remove_listener(device.EVENT_ADVERTISEMENT, hear)
        with suppress(Exception):
            await device.stop_scanning()


class BumbleTransport:
    """The peripheral at `address`: `C0:50:51:41:49:52`, with `/P` after a public one.

    It uses an L2CAP channel if the peripheral has one, and otherwise GATT with up to `mtu`.
    """

    def __init__(
        self,
        device: Device,
        address: str,
        *,
        l2cap: bool = True,
        mtu: int = 517,
        timeout: float = 10,
    ) -> None:
        with failing_as(Reason.INVALID_ARGUMENT, f"{address!r} is no address"):
            self._address = hci.Address(address.strip().upper())
        if not 23 <= mtu <= 517:
            raise error(Reason.INVALID_ARGUMENT, f"an MTU is 23 to 517, not {mtu}")
        self.peer = self._address.to_string(with_type_qualifier=False)
        self._device, self._l2cap, self._mtu = device, l2cap, mtu
        self._timeout = timeout

    async def open(self) -> Link:
        turn = _connecting.setdefault(self._device, asyncio.Lock())
        try:
            async with turn, asyncio.timeout(self._timeout):
                link = _Link(await self._connect())
                try:
                    await link.set_up(self._l2cap, self._mtu)
                except BaseException:
                    await link.close()
                    raise
                return link
        except TimeoutError:
            text = f"{self.peer} did not answer in {self._timeout} s"
            raise error(Reason.UNREACHABLE, text) from None

    async def _connect(self) -> Connection:
        attempt = asyncio.create_task(self._device.connect(self._address, timeout=None))
        try:
            return await asyncio.shield(attempt)
        except asyncio.CancelledError:
            # Bumble would leave the controller connecting, or connected to nobody's use.
            with suppress(Exception):
                async with asyncio.timeout(_GOODBYE_SECONDS):
                    cancel = hci.HCI_LE_Create_Connection_Cancel_Command()
                    await self._device.send_command(cancel)
                    await (await attempt).disconnect()
            attempt.cancel()
            raise


class _Link:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._inbox = Inbox()
        self._channel: l2cap.LeCreditBasedChannel | None = None
        self._gone: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self.is_l2cap, self.mtu = False, 23
        connection.on(connection.EVENT_DISCONNECTION, self._on_disconnection)
        if connection.device.lookup_connection(connection.handle) is not connection:
            self._on_disconnection()

    def _on_disconnection(self, *_: object) -> None:
        self._inbox.end()
        if not self._gone.done():
            self._gone.set_result(None)

    async def set_up(self, tries_l2cap: bool, mtu: int) -> None:
        requests = self._connection.device.l2cap_channel_manager.le_coc_requests
        earlier = set(requests)
        # At a disconnection Bumble cancels some requests, and leaves others waiting.
        work = asyncio.create_task(self._open_bearer(tries_l2cap, mtu))
        try:
            await asyncio.wait([work, self._gone], return_when=asyncio.FIRST_COMPLETED)
        finally:
            work.cancel()
            # It keeps an unanswered request for ever, and would refuse each later one.
            for identifier in set(requests) - earlier:
                del requests[identifier]
        if work.done() and not work.cancelled() and not work.exception():
            return
        if self._gone.done() or work.cancelled():
            raise error(Reason.LINK_LOST, "the peripheral disconnected")
        work.result()

    async def _open_bearer(self, tries_l2cap: bool, mtu: int) -> None:
        if tries_l2cap:
            spec = l2cap.LeCreditBasedChannelSpec(psm=PSM)
            with suppress(l2cap.L2capError):
                self._channel = await self._connection.create_l2cap_channel(spec)
        if self._channel:
            self._channel.sink = self._inbox.put
            self._channel.on(self._channel.EVENT_CLOSE, self._inbox.end)
            self.is_l2cap, self.mtu = True, self._channel.peer_mtu
            return
        peer = Peer(self._connection)
        self.mtu = await peer.request_mtu(mtu)
        services = await peer.discover_service(SERVICE)
        found = await services[0].discover_characteristics() if services else []
        by_uuid = {it.uuid: it for it in found}
        try:
            self._to_peripheral = by_uuid[core.UUID(TO_PERIPHERAL)]
            to_central = by_uuid[core.UUID(TO_CENTRAL)]
        except KeyError:
            text = "the peripheral has no ble-pair service"
            raise error(Reason.NO_SERVICE, text) from None
        await to_central.subscribe(self._inbox.put)

    async def read(self) -> bytes:
        return await self._inbox.get()

    async def write(self, data: bytes) -> None:
        if self._gone.done():
            # `read` reports it, after what came before.
            return
        if self._channel:
            self._channel.write(data)
        else:
            await self._to_peripheral.write_value(data, with_response=False)

    async def close(self) -> None:
        for step in (self._connection.drain, self._connection.disconnect):
            if not self._gone.done():
                with suppress(Exception):
                    await asyncio.wait_for(step(), _GOODBYE_SECONDS)
