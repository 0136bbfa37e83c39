"""Pairs with the first peripheral in range, or reconnects, and exchanges a message.

Usage: python example.py CONTROLLER BOND_DIRECTORY MESSAGE
"""

import asyncio
import sys

import pqair
from pqair import Reason
from pqair.bumble import BumbleTransport, open_device, scan


async def ask(question: str) -> bool:
    answer = await asyncio.to_thread(input, f"{question} [y/n]\n")
    return answer.strip().lower() in ("y", "yes")


async def enter_passkey(again: bool) -> str:
    return await asyncio.to_thread(input, "Try again:\n" if again else "Passkey:\n")


async def show_passkey(passkey: str) -> None:
    print(f"Type {passkey} on the peripheral", flush=True)


async def main(controller: str, bonds: str, message: str) -> None:
    central = pqair.Central(bonds)
    prompts = pqair.Prompts(
        compare=lambda number: ask(f"Does it show {number}?"),
        enter_passkey=enter_passkey,
        show_passkey=show_passkey,
    )
    async with open_device(controller) as device:
        transport = BumbleTransport(device, await scan(device))
        try:
            connection = await central.reconnect(transport)
        except pqair.Error as error:
            # Anyone can claim not to know the bond, so the user decides.
            if error.reason in (Reason.UNKNOWN_BOND, Reason.DAMAGED_BOND):
                if not await ask("The bond was not accepted. Pair again?"):
                    raise
            elif error.reason != Reason.NO_BOND:
                raise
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
