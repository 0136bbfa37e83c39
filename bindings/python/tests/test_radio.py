"""The tutorial's radio, as its own program: the rig has other controllers."""

import asyncio
import os
import sys
from asyncio.subprocess import PIPE
from contextlib import asynccontextmanager

import pqair
import virtual_radio
from bumble import hci
from pqair.bumble import BumbleTransport, open_device
from rig import ADDRESS
from support import fails, use

ABSENT = "C0:00:00:00:00:01"


@asynccontextmanager
async def running(*command):
    """Gives the words of the program's first line."""
    program = await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE)
    try:
        yield (await program.stdout.readline()).decode().split()
    finally:
        program.kill()
        await program.communicate()


@asynccontextmanager
async def controller_near_a_lock():
    async with (
        running(sys.executable, virtual_radio.__file__, "0", "0") as (lock, phone),
        running(os.environ["PQAIR_TROUBLE"], lock, "just-works"),
    ):
        yield f"tcp-client:{phone}"


def pair(directory, device):
    lock = BumbleTransport(device, ADDRESS, timeout=60)
    return use(pqair.Central(directory).pair(lock, allow_just_works=True))


async def test_connects_after_an_attempt_that_timed_out(tmp_path):
    async with controller_near_a_lock() as name, open_device(name) as device:
        with fails(pqair.PeerError, "UNREACHABLE"):
            await BumbleTransport(device, ABSENT, timeout=0.1).open()
        await pair(tmp_path, device)


async def test_connects_after_a_host_that_left_a_link_and_an_attempt(tmp_path):
    async with controller_near_a_lock() as name:
        async with open_device(name) as device:
            await BumbleTransport(device, ADDRESS, timeout=60).open()
            attempt = asyncio.create_task(device.connect(hci.Address(ABSENT)))
            while not device.is_le_connecting:
                await asyncio.sleep(0.01)
            attempt.cancel()
        async with open_device(name) as device:
            await pair(tmp_path, device)


async def test_a_host_that_leaves_late_does_not_silence_the_next(tmp_path):
    async with controller_near_a_lock() as name:
        _, earlier = await asyncio.open_connection(*name.split(":")[1:])
        async with open_device(name) as device:
            earlier.close()
            await earlier.wait_closed()
            await pair(tmp_path, device)
