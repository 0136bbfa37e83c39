package tests

import org.junit.Assert.assertArrayEquals
import org.junit.Assert.assertEquals
import org.junit.Assert.assertFalse
import org.junit.Assert.assertTrue
import org.junit.Rule
import org.junit.Test
import org.junit.rules.TemporaryFolder
import org.junit.runner.RunWith
import org.junit.runners.Parameterized
import pqair.Central
import pqair.FileStore
import pqair.Method
import pqair.PeerException
import pqair.PqairException
import pqair.Reason
import kotlin.random.Random

/** The package against each example peripheral. */
@RunWith(Parameterized::class)
class PeripheralTest(private val peripheral: String, private val l2cap: Boolean) {
    @get:Rule val folder = TemporaryFolder()

    @Test
    fun pairsByEachMethodAndReconnectsAfterBothEndsRestart() = test {
        for ((name, method) in METHODS) {
            val rig = Rig(peripheral, name)
            val store = FileStore(folder.newFolder())
            val paired = rig.pair(Central(store), rig.transport(l2cap)).tryOut()
            val first = store.load("bond-$ADDRESS")
            rig.command("restart")
            val central = Central(store)
            assertEquals(listOf(ADDRESS), central.peers())
            val again = central.reconnect(rig.transport(l2cap)).tryOut()
            assertEquals(listOf(method, method, "x25519-ml-kem-768"), listOf(paired.method, again.method, again.kem))
            assertFalse(first.contentEquals(store.load("bond-$ADDRESS")))
        }
    }

    @Test
    fun exchanges100Kilobytes() = test {
        val rig = Rig(peripheral, "just-works")
        val pieces = Random(1).nextBytes(100_000).asList().chunked(512) { it.toByteArray() }
        rig.pair(Central(FileStore(folder.root)), rig.transport(l2cap)).use { connection ->
            pieces.forEach { connection.send(it) }
            pieces.forEach { assertArrayEquals(capitals(it), connection.receive()) }
        }
    }

    @Test
    fun recoversFromACutAtEachPacket() = test {
        val rig = Rig(peripheral, "printed")
        val transport = rig.transport(l2cap)
        val central = Central(FileStore(folder.root))
        val outcomes = mutableSetOf<Reason?>()

        suspend fun isCutAt(packet: Int, work: suspend () -> Unit): Boolean {
            rig.command("cut_at $packet")
            val failure = runCatching { work() }.exceptionOrNull()
            val wasCut = rig.command("disarm") == "True"
            failure?.let { if (!wasCut || (it as? PeerException)?.reason != Reason.LINK_LOST) throw it }
            return wasCut
        }

        var pairings = 0
        while (isCutAt(pairings + 1) { rig.pair(central, transport).tryOut() }) {
            pairings++
            // Nobody presses the button: a peripheral that we lack the bond of has not paired.
            try {
                central.reconnect(transport).tryOut()
                outcomes.add(null)
            } catch (failure: PqairException) {
                outcomes.add(failure.reason)
                rig.pair(central, transport).tryOut()
            }
            central.forget(ADDRESS)
            rig.command("unbox")
        }
        assertEquals(setOf(Reason.NO_BOND, Reason.UNKNOWN_BOND, null), outcomes)

        var reconnections = 0
        while (isCutAt(reconnections + 1) { central.reconnect(transport).tryOut() }) {
            reconnections++
            central.reconnect(transport).tryOut()
        }
        assertTrue(reconnections > 7)
        println("$peripheral, L2CAP $l2cap: $pairings cuts of a pairing, and $reconnections of a reconnection")
    }

    companion object {
        val METHODS = mapOf(
            "just-works" to Method.JUST_WORKS,
            "numeric" to Method.NUMERIC_COMPARISON,
            "passkey" to Method.PASSKEY,
            "keyboard" to Method.PASSKEY,
            "oob" to Method.OUT_OF_BAND,
            "printed" to Method.PRINTED_SECRET,
        )

        @JvmStatic
        @Parameterized.Parameters(name = "{0}, L2CAP {1}")
        fun cases() = listOf("trouble", "nimble").flatMap { listOf(arrayOf<Any>(it, true), arrayOf<Any>(it, false)) }
    }
}
