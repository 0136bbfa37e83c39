"""The package against each example peripheral."""

import itertools
import random

import pqair
import pytest
from pqair import Central, Method, Reason
from rig import ADDRESS, PERIPHERALS, Rig
from support import echo, fails, pair, transport, use

pytestmark = pytest.mark.parametrize("peripheral", PERIPHERALS)

METHODS = {
    "just-works": Method.JUST_WORKS,
    "numeric": Method.NUMERIC_COMPARISON,
    "passkey": Method.PASSKEY,
    "keyboard": Method.PASSKEY,
    "oob": Method.OUT_OF_BAND,
    "printed": Method.PRINTED_SECRET,
}


@pytest.mark.parametrize("bearer", ["l2cap", "gatt"])
@pytest.mark.parametrize("method", METHODS)
async def test_pairs_and_reconnects_after_both_ends_restart(
    peripheral, method, bearer, tmp_path
):
    async with Rig(peripheral, method) as rig:
        paired = await use(pair(Central(tmp_path), rig, bearer))
        (bond,) = tmp_path.glob("bond-*")
        first = bond.read_bytes()
        await rig.restart()
        central = Central(tmp_path)
        assert central.peers() == [ADDRESS]
        again = await use(central.reconnect(transport(rig, bearer)))
        assert paired.method == again.method == METHODS[method]
        assert paired.kem == again.kem == "x25519-ml-kem-768"
        assert bond.read_bytes() != first
        assert bond.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("bearer", ["l2cap", "gatt", "gatt-23"])
async def test_exchanges_100_kb(peripheral, bearer, tmp_path):
    data = random.Random(1).randbytes(100_000)
    async with (
        Rig(peripheral, "just-works") as rig,
        await pair(Central(tmp_path), rig, bearer) as connection,
    ):
        assert connection._link.is_l2cap == (bearer == "l2cap")
        await echo(connection, b"")
        pieces = [data[at : at + 512] for at in range(0, len(data), 512)]
        for piece in pieces:
            await connection.send(piece)
        assert b"".join([await connection.receive() for _ in pieces]) == data.upper()


async def survives(connecting):
    try:
        await use(connecting)
    except pqair.PeerError as error:
        assert error.reason == Reason.LINK_LOST
        return False
    return True


@pytest.mark.parametrize("bearer", ["l2cap", "gatt"])
async def test_recovers_from_a_cut_at_each_packet(peripheral, bearer, tmp_path):
    central, outcomes = Central(tmp_path), set()
    async with Rig(peripheral, "printed") as rig:
        for packet in itertools.count(1):
            central.forget(ADDRESS)
            await rig.unbox()
            rig.cut_at(packet)
            survived = await survives(pair(central, rig, bearer))
            if not rig.disarm():
                assert survived
                break
            # Nobody presses the button: a peripheral that we lack the bond of has not paired.
            try:
                await use(central.reconnect(transport(rig, bearer)))
                outcomes.add(None)
            except pqair.Error as error:
                assert error.reason in (Reason.NO_BOND, Reason.UNKNOWN_BOND)
                outcomes.add(error.reason)
                await use(pair(central, rig, bearer))
        assert outcomes == {Reason.NO_BOND, Reason.UNKNOWN_BOND, None}
        print(f"{packet - 1} cuts of a pairing")

        for packet in itertools.count(1):
            rig.cut_at(packet)
            await survives(central.reconnect(transport(rig, bearer)))
            if not rig.disarm():
                break
            await use(central.reconnect(transport(rig, bearer)))
        assert packet > 8
        print(f"{packet - 1} cuts of a reconnection")


async def test_a_cut_while_pairing_anew_leaves_a_bond_that_serves(peripheral, tmp_path):
    central = Central(tmp_path)
    async with Rig(peripheral, "printed") as rig:
        for packet in itertools.count(1):
            await rig.unbox()
            await use(pair(central, rig))
            await rig.tell("pair")
            rig.cut_at(packet)
            await survives(pair(central, rig))
            was_cut = rig.disarm()
            await use(central.reconnect(transport(rig)))
            if not was_cut:
                break
        assert packet > 8


async def test_refusals_name_their_cause(peripheral, tmp_path):
    central = Central(tmp_path / "ours")
    async with Rig(peripheral, "just-works") as rig:
        with fails(pqair.CallerError, "NO_BOND"):
            await central.reconnect(transport(rig))
        with fails(pqair.PeerError, "JUST_WORKS_REFUSED"):
            await central.pair(transport(rig))
        with fails(pqair.PeerError, "NO_COMMON_KEM"):
            await central.pair(
                transport(rig), allow_just_works=True, kems=["ML-KEM-1024"]
            )
        await use(pair(central, rig))
        with fails(pqair.PeerError, "NOT_PAIRABLE"):
            await pair(Central(tmp_path / "other"), rig)
        await rig.unbox()
        with fails(pqair.PeerError, "UNKNOWN_BOND"):
            await central.reconnect(transport(rig))
        assert central.peers() == [ADDRESS]


async def test_a_removed_bond_closes_its_connection(peripheral, tmp_path):
    central = Central(tmp_path)
    async with Rig(peripheral, "printed") as rig:
        connection = await pair(central, rig)
        rig.say("forget 0")
        with fails(pqair.PeerError, "LINK_LOST"):
            await connection.receive()
        with fails(pqair.PeerError, "UNKNOWN_BOND"):
            await central.reconnect(transport(rig))


async def test_a_peripherals_user_declines(peripheral, tmp_path):
    async with Rig(peripheral, "numeric") as rig:

        async def compare(_):
            await rig.word("compare")
            rig.say("n")
            return True

        with fails(pqair.PeerError, "PEER_DECLINED"):
            await Central(tmp_path).pair(transport(rig), pqair.Prompts(compare=compare))


async def test_a_peripheral_keeps_its_label(peripheral):
    async with Rig(peripheral, "printed") as rig:
        label = rig.label
        await rig.unbox()
        await rig.restart()
        assert rig.label == label
