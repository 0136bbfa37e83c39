"""The example, bleak's transport, and the C interface that iOS has."""

import asyncio
import os
import sys
from asyncio.subprocess import PIPE

import pqair
from bleak.backends.characteristic import BleakGATTCharacteristic
from bleak.backends.client import BaseBleakClient
from bleak.backends.service import BleakGATTService, BleakGATTServiceCollection
from pqair.bleak import BleakTransport
from rig import ADDRESS, Rig
from support import fails, prompts, transport, use


async def run(rig, *command, pairs):
    program = await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE)
    try:
        typed = await rig.word("passkey") + "\n" if pairs else ""
        printed, _ = await program.communicate(typed.encode())
    finally:
        if program.returncode is None:
            program.kill()
    assert program.returncode == 0
    return printed.decode().splitlines()[-1]


async def test_the_example_pairs_and_then_reconnects(tmp_path):
    async with Rig("trouble", "passkey") as rig:
        for pairs in [True, False]:
            _, place = await rig.tcp_controller()
            command = ["example.py", f"tcp-client:{place}", tmp_path, "hello"]
            line = await run(rig, sys.executable, *command, pairs=pairs)
            assert line == "x25519-ml-kem-768 PASSKEY b'HELLO'"
            await rig.restart()


async def test_the_c_interface_pairs_and_reconnects_through_the_bridge():
    async with Rig("trouble", "passkey") as rig:
        _, place = await rig.tcp_controller()
        command = ["-m", "pqair.bridge", f"tcp-client:{place}", "0"]
        bridge = await asyncio.create_subprocess_exec(
            sys.executable, *command, stdout=PIPE
        )
        try:
            port = (await bridge.stdout.readline()).decode().strip().split(":")[1]
            line = await run(rig, os.environ["PQAIR_C_CENTRAL"], port, pairs=True)
            assert line == "paired and reconnected"
        finally:
            bridge.kill()
            await bridge.wait()


class Backend(BaseBleakClient):
    """Stands where bleak has the operating system, and reaches the peripheral through Bumble."""

    def __init__(self, address, *, rig, **options):
        super().__init__(address, **options)
        self.rig, self.link = rig, None

    mtu_size = 23
    is_connected = property(lambda self: self.link is not None)
    pair = unpair = stop_notify = None
    read_gatt_char = read_gatt_descriptor = write_gatt_descriptor = None

    async def connect(self, pair, **_):
        self.link = await transport(self.rig, "gatt").open()
        self.services = BleakGATTServiceCollection()
        service = BleakGATTService(None, 1, pqair.SERVICE)
        self.services.add_service(service)
        longest = self.link.mtu - 3
        for handle, uuid in [(2, pqair.TO_PERIPHERAL), (4, pqair.TO_CENTRAL)]:
            self.services.add_characteristic(
                BleakGATTCharacteristic(
                    None, handle, uuid, [], lambda: longest, service
                )
            )

    async def disconnect(self):
        await self.link.close()

    async def write_gatt_char(self, characteristic, data, response):
        assert characteristic.uuid == pqair.TO_PERIPHERAL and not response
        await self.link.write(data)

    async def start_notify(self, characteristic, callback, **_):
        assert characteristic.uuid == pqair.TO_CENTRAL

        async def notify():
            try:
                while True:
                    callback(bytearray(await self.link.read()))
            except pqair.PeerError:
                self._disconnected_callback()

        self.notifier = asyncio.create_task(notify())


async def test_bleak_pairs_notices_a_lost_link_and_reconnects(tmp_path):
    central = pqair.Central(tmp_path)
    async with Rig("trouble", "numeric") as rig:
        bleak = BleakTransport(ADDRESS.lower(), backend=Backend, rig=rig)
        connection = await central.pair(bleak, prompts(rig))
        assert connection._link.mtu > 23
        rig.cut()
        with fails(pqair.PeerError, "LINK_LOST"):
            await connection.receive()
        await use(central.reconnect(bleak))
        assert central.peers() == [ADDRESS]


async def test_the_example_replaces_an_unknown_bond_only_if_its_user_agrees(tmp_path):
    async with Rig("trouble", "passkey") as rig:
        await use(pqair.Central(tmp_path).pair(transport(rig), prompts(rig)))
        (bond,) = tmp_path.glob("bond-*")
        old = bond.read_bytes()
        await rig.unbox()
        for agrees in [False, True]:
            _, place = await rig.tcp_controller()
            command = ["example.py", f"tcp-client:{place}", tmp_path, "hello"]
            program = await asyncio.create_subprocess_exec(
                sys.executable, *command, stdin=PIPE, stdout=PIPE
            )
            assert b"Pair again?" in await program.stdout.readline()
            program.stdin.write(b"y\n" if agrees else b"n\n")
            typed = await rig.word("passkey") + "\n" if agrees else ""
            await program.communicate(typed.encode())
            assert (program.returncode == 0) == (bond.read_bytes() != old) == agrees
