"""An example peripheral on Bumble's virtual radio, with a link that can be cut at any packet.

The Python tests import it. The Kotlin tests run it, and give one command to a line.
"""

import asyncio
import itertools
import os
import sys
import tempfile
from collections import deque
from contextlib import AsyncExitStack

from bumble import hci
from bumble.device import Device
from bumble.link import LocalLink
from bumble.transport.common import AsyncPipeSink
from pqair import bridge
from virtual_radio import RadioController, listen

ADDRESS = "C0:50:51:41:49:52"
PERIPHERALS = ["trouble", "nimble"]


class Controller(RadioController):
    def __init__(self, rig, source=None, sink=None):
        super().__init__("controller", source, sink, rig.radio)
        self.rig = rig
        self.handles = itertools.cycle(range(1, 0xF00))

    def on_link_acl_data(self, sender_address, transport, data):
        self.rig.latest.append(data)
        self.rig.packets_left -= 1
        if self.rig.packets_left == 0:
            self.rig.cut()
        super().on_link_acl_data(sender_address, transport, data)

    def allocate_connection_handle(self):
        """Bumble's reuses one at once, so that a late packet would reach the next connection."""
        return next(self.handles)

    def on_hci_command_packet(self, command):
        super().on_hci_command_packet(command)
        # Hundreds of connections would each wait for the next advertisement.
        if self.pending_le_connection:
            for controller in self.link.controllers:
                controller.le_legacy_advertiser.send_advertising_data()


class Rig:
    def __init__(self, peripheral, method):
        self.program, self.method = os.environ[f"PQAIR_{peripheral.upper()}"], method
        self.radio = LocalLink()
        self.packets_left = -1
        self.latest = deque(maxlen=8)
        self.label = None
        self.process = None
        self.stack = AsyncExitStack()

    async def __aenter__(self):
        self.flash = self.stack.enter_context(tempfile.TemporaryDirectory())
        self.stack.push_async_callback(self.stop)
        try:
            await self.start()
            controller = Controller(self)
            address = hci.Address("F0:F1:F2:F3:F4:F5")
            self.device = Device.with_hci(
                "central", address, controller, AsyncPipeSink(controller)
            )
            await self.device.power_on()
        except BaseException:
            await self.stack.aclose()
            raise
        return self

    async def __aexit__(self, *_):
        await self.stack.aclose()

    async def tcp_controller(self):
        transport, place = await listen("0")
        self.stack.push_async_callback(transport.close)
        return Controller(self, transport.source, transport.sink), place

    async def bridge_port(self):
        server = await bridge.serve(self.device, 0)
        self.stack.callback(server.close)
        return server.sockets[0].getsockname()[1]

    async def start(self):
        self.controller, place = await self.tcp_controller()
        pipe = asyncio.subprocess.PIPE
        self.process = await asyncio.create_subprocess_exec(
            self.program, place, self.method, self.flash, stdin=pipe, stdout=pipe
        )
        await self.word("advertising")

    async def stop(self):
        if self.process:
            if self.process.returncode is None:
                self.process.kill()
            await self.process.communicate()
            self.process = None
            self.cut()
            self.controller.le_legacy_advertiser.stop()
            self.radio.remove_controller(self.controller)

    async def restart(self):
        await self.stop()
        await self.start()

    def cut(self):
        """Both ends see a supervision timeout."""
        for controller in self.radio.controllers:
            for connection in list(controller.le_connections.values()):
                reason = hci.HCI_ErrorCode.CONNECTION_TIMEOUT_ERROR
                controller.on_le_disconnected(connection, reason)

    def cut_at(self, packet):
        """Loses this packet, counted from 1 in both directions, and the link with it."""
        self.packets_left = int(packet)

    def disarm(self):
        """Says whether the cut has happened."""
        left, self.packets_left = self.packets_left, -1
        return left <= 0

    def heard_abort(self):
        """Whether an end has just said that its user gave up."""
        return any(packet.endswith(b"\x82\x07") for packet in self.latest)

    def say(self, line):
        self.process.stdin.write(f"{line}\n".encode())

    async def word(self, start):
        """The last word of the peripheral's next line that begins so."""
        while line := (await self.process.stdout.readline()).decode():
            if line.startswith("label"):
                self.label = line.split()[-1]
            if line.startswith(start):
                return line.split()[-1]
        raise EOFError(f"the peripheral ended before it said {start!r}")

    async def tell(self, line):
        """Gives a command, and waits until it is done."""
        self.say(line)
        await self.word(line.split()[0].replace("pair", "pairing mode"))

    async def unbox(self):
        """A factory reset, and a press of the button."""
        await self.tell("reset")
        await self.tell("pair")


async def main():
    commands = asyncio.StreamReader()
    protocol = asyncio.StreamReaderProtocol(commands)
    await asyncio.get_running_loop().connect_read_pipe(lambda: protocol, sys.stdin)
    async with AsyncExitStack() as stack:
        while line := (await commands.readline()).decode().strip():
            name, _, argument = line.partition(" ")
            if name == "begin":
                await stack.aclose()
                rig = await stack.enter_async_context(Rig(*argument.split()))
                answer = await rig.bridge_port()
            elif callable(answer := getattr(rig, name)):
                answer = answer(argument) if argument else answer()
                if asyncio.iscoroutine(answer):
                    answer = await asyncio.wait_for(answer, 120)
            print(answer, flush=True)


if __name__ == "__main__":
    asyncio.run(main())
