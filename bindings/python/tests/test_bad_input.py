"""Programs that misbehave, users who slip, and files that are damaged."""

import asyncio
import shutil
import time

import pqair
import pytest
from pqair import CallerError, Central, PeerError, PlatformError, Prompts
from pqair.bumble import BumbleTransport
from rig import ADDRESS, Rig
from support import echo, fails, pair, prompts, transport, use


def giving(answer):
    async def prompt(*_):
        return answer

    return prompt


async def test_cancelling_at_each_frame_leaves_nothing_open(tmp_path):
    central = Central(tmp_path)
    async with Rig("trouble", "printed") as rig:
        packets = 0
        while not central.peers():
            packets += 1
            rig.cut, cut = lambda: task.cancel(), rig.cut  # noqa: B023
            rig.cut_at(packets)
            task = asyncio.create_task(pair(central, rig))
            await asyncio.wait([task])
            rig.cut = cut
            if not task.cancelled():
                await task.result().close()
            assert not rig.device.connections
        assert packets > 5
        await rig.unbox()
        await use(pair(central, rig))


async def test_closing_twice_and_calls_after_it(tmp_path):
    central = Central(tmp_path)
    async with Rig("trouble", "printed") as rig:
        connection = await pair(central, rig)
        with fails(CallerError, "BUSY"):
            await central.reconnect(transport(rig))
        with fails(CallerError, "BUSY"):
            central.forget(ADDRESS)
        with fails(CallerError, "INVALID_ARGUMENT"):
            await connection.send(bytes(513))
        with fails(CallerError, "INVALID_ARGUMENT"):
            connection.export_key(b"a", 8161)
        for wrong in ["text", 5]:
            with pytest.raises(TypeError):
                await connection.send(wrong)
        key = connection.export_key(b"a")
        assert (
            connection.export_key(b"a", 8160)[:32] == key != connection.export_key(b"")
        )
        waiting = asyncio.create_task(connection.receive())
        await asyncio.gather(connection.close(), connection.close())
        await connection.close()
        for call in [waiting, connection.send(b"a"), connection.receive()]:
            with fails(CallerError, "CLOSED"):
                await call
        with fails(CallerError, "CLOSED"):
            connection.export_key(b"a")
        assert connection._session.export_key(b"a", 32) is None
        async with await central.reconnect(transport(rig)) as connection:
            assert connection.export_key(b"a") != key


async def test_other_threads_may_call(tmp_path):
    async with Rig("trouble", "printed") as rig:
        connection = await pair(Central(tmp_path), rig)

        async def elsewhere(name):
            for _ in range(10):
                await connection.send(name)
                connection.export_key(name)
            return [await connection.receive() for _ in range(10)]

        names = [b"a", b"b", b"c"]
        replies = await asyncio.gather(
            *(asyncio.to_thread(asyncio.run, elsewhere(name)) for name in names)
        )
        assert sorted(it for own in replies for it in own) == sorted(
            [b"A", b"B", b"C"] * 10
        )
        await asyncio.to_thread(asyncio.run, connection.close())
        assert not rig.device.connections


async def test_unread_messages_hold_the_peripheral_back_and_outlast_the_link(tmp_path):
    async with Rig("trouble", "printed") as rig:
        connection = await pair(Central(tmp_path), rig)
        sends = [asyncio.create_task(connection.send(b"%d" % n)) for n in range(300)]
        await sends[256]
        assert len(connection._unread) == 256 and not sends[-1].done()
        sends[280].cancel()
        assert [int(await connection.receive()) for _ in sends] == list(range(300))
        await connection.send(b"last")
        await connection.send(b"lost")
        await connection.send(b"lost")
        rig.cut()
        assert await connection.receive() == b"LAST"
        with fails(PeerError, "LINK_LOST"):
            while True:
                await connection.receive()


@pytest.mark.parametrize("fault", [ValueError("no camera"), asyncio.CancelledError()])
async def test_a_prompt_that_raises_ends_the_pairing(fault, tmp_path):
    async def raising(_):
        raise fault

    central = Central(tmp_path)
    async with Rig("trouble", "passkey") as rig:
        with fails(CallerError, "CALLBACK") as caught:
            await central.pair(transport(rig), Prompts(enter_passkey=raising))
        assert caught.value.__cause__ is fault
        assert rig.heard_abort()
        assert not central.peers() and not rig.device.connections


@pytest.mark.parametrize(("answer", "reason"), [(False, "DECLINED"), ("n", "CALLBACK")])
async def test_only_true_confirms_a_number(answer, reason, tmp_path):
    async with Rig("trouble", "numeric") as rig:
        with fails(CallerError, reason):
            await Central(tmp_path).pair(
                transport(rig), Prompts(compare=giving(answer))
            )


async def test_a_slip_is_asked_again_and_a_failure_is_waited_out(tmp_path):
    central, asked, answers = Central(tmp_path), [], []
    async with Rig("trouble", "passkey") as rig:

        async def stuck(_):
            await rig.word("passkey")
            with fails(CallerError, "BUSY"):
                other = BumbleTransport(rig.device, "C0:00:00:00:00:01")
                await central.pair(other, prompts(rig))
            rig.cut()
            try:
                await asyncio.Event().wait()
            finally:
                asked.append("cancelled")

        async def clumsy(again):
            asked.append(again)
            if not again:
                key = await rig.word("passkey")
                slip = key[:6] + str((int(key[6]) + 1) % 10)
                answers.extend(["", "abc", slip, f" {key[:3]}\u00a0{key[3:]}\r\n"])
            return answers.pop(0)

        with fails(PeerError, "LINK_LOST"):
            await central.pair(transport(rig), Prompts(enter_passkey=stuck))
        await use(central.pair(transport(rig), Prompts(enter_passkey=clumsy)))
        assert asked == ["cancelled", False, True, True, True]


async def test_a_damaged_record_of_failures_brings_a_wait_that_ends(tmp_path):
    record = tmp_path / "backoff"
    record.write_bytes(b"damaged")
    async with Rig("trouble", "passkey") as rig:
        for _ in range(2):
            with fails(PeerError, "BACKING_OFF") as caught:
                await pair(Central(tmp_path), rig)
            assert "try again in" in str(caught.value)
        earlier = int(time.time() - 1100) * 1000
        record.write_bytes(record.read_bytes()[:-8] + earlier.to_bytes(8))
        await use(pair(Central(tmp_path), rig))


async def test_a_code_is_read_as_a_scanner_gives_it(tmp_path):
    central = Central(tmp_path)
    async with Rig("trouble", "printed") as rig:

        def scanning(text):
            return central.pair(transport(rig), Prompts(scan_code=giving(text)))

        for text in ["", "https://example.com", rig.label[:-1], "é" * 71]:
            with fails(CallerError, "INVALID_CODE"):
                await scanning(text)
        with fails(PeerError, "SECRET_MISMATCH"):
            await scanning(None)
        with fails(PeerError, "NOT_AUTHENTIC") as caught:
            await scanning("PQAIR1:" + "12" * 32)
        assert "1212" not in repr(caught.value)
        await use(scanning(f"\ufeff {rig.label.lower()}\r\n"))


async def test_a_damaged_store_loses_only_the_damaged_bond(tmp_path):
    central = Central(tmp_path)
    async with Rig("trouble", "printed") as rig:
        await use(pair(central, rig))
        (good,) = tmp_path.iterdir()
        other = BumbleTransport(rig.device, "C0:00:00:00:00:01")
        bond = good.read_bytes()
        for damaged in [b"", bond[:-1], bond * 9000, bond[:9] + bytes(35)]:
            pqair.FileStore(tmp_path).save(f"bond-{other.peer}", damaged)
            with fails(PlatformError, "DAMAGED_BOND"):
                await central.reconnect(other)
        await use(central.reconnect(transport(rig)))
        good.write_bytes(b"damaged")
        await rig.tell("pair")
        await use(pair(central, rig))
        await use(central.reconnect(transport(rig)))


async def test_a_store_that_cannot_write_breaks_no_bond(tmp_path):
    class Full(pqair.FileStore):
        def save(self, name, record):
            raise OSError("no space left")

    async with Rig("trouble", "printed") as rig:
        with fails(PlatformError, "STORAGE") as caught:
            await pair(Central(Full(tmp_path)), rig)
        assert isinstance(caught.value.__cause__, OSError)
        # The peripheral has not paired, so its window is still open.
        await use(pair(Central(tmp_path), rig))
        with fails(PlatformError, "STORAGE"):
            await Central(Full(tmp_path)).reconnect(transport(rig))
        await use(Central(tmp_path).reconnect(transport(rig)))


def test_any_name_stays_in_the_stores_directory(tmp_path):
    store = pqair.FileStore(tmp_path / "store")
    names = ["bond-../../x", "bond-a/b", "bond-[*]é %41\0"]
    for name in names:
        store.save(name, name.encode())
    assert sorted(store.names()) == sorted(names)
    assert all(store.load(name) == name.encode() for name in names)
    shutil.rmtree(tmp_path / "store")
    assert not store.names() and not list(tmp_path.iterdir())


async def test_wrong_arguments_and_an_absent_peripheral(tmp_path):
    central = Central(tmp_path)
    async with Rig("trouble", "printed") as rig:
        with fails(CallerError, "INVALID_ARGUMENT"):
            BumbleTransport(rig.device, "lock")
        with fails(CallerError, "INVALID_ARGUMENT") as caught:
            await central.pair(transport(rig), kems=["p256"])
        assert "ml-kem-512" in str(caught.value)
        with fails(PeerError, "UNREACHABLE"):
            absent = BumbleTransport(rig.device, "C0:00:00:00:00:01", timeout=0.1)
            await central.pair(absent)
        async with await pair(central, rig) as connection:
            await echo(connection)
