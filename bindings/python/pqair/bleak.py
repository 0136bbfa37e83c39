"""A transport on bleak, which uses the Bluetooth stack of Linux, macOS or Windows, over GATT."""

from contextlib import suppress
from typing import Any

from bleak import BleakClient, BleakScanner
from bleak.backends.characteristic import BleakGATTCharacteristic
from bleak.backends.device import BLEDevice
from bleak.exc import BleakDeviceNotFoundError

from ._errors import Reason, error, failing_as
from ._transport import SERVICE, TO_CENTRAL, TO_PERIPHERAL, Inbox, Link

_ATT_HEADER_LEN = 3


async def scan(timeout: float = 10, **options: Any) -> BLEDevice:
    """The first peripheral that advertises the service. `options` go to `BleakScanner`."""
    with failing_as(Reason.BLUETOOTH, "cannot scan"):
        device = await BleakScanner.find_device_by_filter(
            lambda _, heard: SERVICE in heard.service_uuids, timeout, **options
        )
    if device is None:
        raise error(Reason.UNREACHABLE, "no peripheral advertises ble-pair")
    return device


class BleakTransport:
    """A peripheral, from a scan or by its address. `options` go to `BleakClient`."""

    def __init__(self, device: BLEDevice | str, **options: Any) -> None:
        self.peer = (device if isinstance(device, str) else device.address).upper()
        self._device, self._options = device, options

    async def open(self) -> Link:
        inbox = Inbox()
        client = BleakClient(self._device, inbox.end, [SERVICE], **self._options)
        try:
            await client.connect()
            to_peripheral = client.services.get_characteristic(TO_PERIPHERAL)
            to_central = client.services.get_characteristic(TO_CENTRAL)
            if not to_peripheral or not to_central:
                raise error(Reason.NO_SERVICE, "the peripheral has no ble-pair service")
            await client.start_notify(to_central, lambda _, data: inbox.put(data))
            return _Link(client, to_peripheral, inbox)
        except BaseException as cause:
            with suppress(Exception):
                await client.disconnect()
            if isinstance(cause, BleakDeviceNotFoundError | TimeoutError):
                text = f"{self.peer} did not answer"
                raise error(Reason.UNREACHABLE, text) from cause
            raise


class _Link:
    is_l2cap = False

    def __init__(
        self, client: BleakClient, to_peripheral: BleakGATTCharacteristic, inbox: Inbox
    ) -> None:
        self._client, self._to_peripheral, self._inbox = client, to_peripheral, inbox
        # The system has raised the MTU by itself. On Linux, `mtu_size` would not show it.
        self.mtu = to_peripheral.max_write_without_response_size + _ATT_HEADER_LEN

    async def read(self) -> bytes:
        return await self._inbox.get()

    async def write(self, data: bytes) -> None:
        await self._client.write_gatt_char(self._to_peripheral, data, response=False)

    async def close(self) -> None:
        await self._client.disconnect()
