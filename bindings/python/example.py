"""Pairs with the first peripheral in range, or reconnects, and exchanges a message.

Usage: python example.py CONTROLLER BOND_DIRECTORY MESSAGE
"""

import asyncio
import sys

import pqair
from pqair.bumble import BumbleTransport, open_device, scan


async def compare(number: str) -> bool:
    answer = await asyncio.to_thread(input, f"Does it show {number}? [y/n]\n")
    return answer.strip().lower() in ("y", "yes")


async def enter_passkey(again: bool) -> str:
    return await asyncio.to_thread(input, "Try again:\n" if again else "Passkey:\n")


async def show_passkey(passkey: str) -> None:
    print(f"Type {passkey} on the peripheral", flush=True)


async def main(controller: str, bonds: str, message: str) -> None:
    central = pqair.Central(bonds)
    prompts = pqair.Prompts(
        compare=compare, enter_passkey=enter_passkey, show_passkey=show_passkey
    )
    async with open_device(controller) as device:
        transport = BumbleTransport(device, await scan(device))
        if transport.peer in central.peers():
            connection = await central.reconnect(transport)
        else:
            connection = await central.pair(transport, prompts)
        async with connection:
            await connection.send(message.encode())
            print(connection.kem, connection.method.name, await connection.receive())


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    try:
        asyncio.run(main(*sys.argv[1:]))
    except pqair.Error as error:
        sys.exit(f"{error.reason.name}: {error}")
