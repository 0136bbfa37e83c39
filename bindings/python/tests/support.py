import asyncio
from contextlib import contextmanager

import pqair
import pytest
from pqair.bumble import BumbleTransport
from rig import ADDRESS

BEARERS = {
    "l2cap": {},
    "gatt": {"l2cap": False},
    "gatt-23": {"l2cap": False, "mtu": 23},
}


def transport(rig, bearer="l2cap"):
    return BumbleTransport(rig.device, ADDRESS, timeout=120, **BEARERS[bearer])


def prompts(rig):
    """A user who reads the peripheral's display, and presses its keys."""

    async def compare(number):
        shown = await rig.word("compare")
        rig.say("y")
        return number == shown

    async def enter_passkey(_):
        return await rig.word("passkey")

    async def show_passkey(passkey):
        await rig.word("type the passkey")
        rig.say(passkey)
        await asyncio.Event().wait()

    async def scan_code():
        return rig.label

    async def share_secret(secret):
        await rig.tell(f"oob {secret.hex()}")

    return pqair.Prompts(
        compare=compare,
        enter_passkey=enter_passkey,
        show_passkey=show_passkey,
        scan_code=scan_code,
        share_secret=share_secret if rig.method == "oob" else None,
    )


async def pair(central, rig, bearer="l2cap"):
    just_works = rig.method == "just-works"
    return await central.pair(
        transport(rig, bearer), prompts(rig), allow_just_works=just_works
    )


async def echo(connection, message=b"hello"):
    await connection.send(message)
    assert await connection.receive() == message.upper()


async def use(connecting):
    async with await connecting as connection:
        await echo(connection)
    return connection


@contextmanager
def fails(kind, reason):
    with pytest.raises(kind) as caught:
        yield caught
    assert caught.value.reason == pqair.Reason[reason], caught.value
