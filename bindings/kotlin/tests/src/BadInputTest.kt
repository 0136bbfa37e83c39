package tests

import kotlinx.coroutines.CancellationException
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.async
import kotlinx.coroutines.awaitAll
import kotlinx.coroutines.awaitCancellation
import kotlinx.coroutines.cancel
import kotlinx.coroutines.delay
import kotlinx.coroutines.launch
import org.junit.Assert.assertArrayEquals
import org.junit.Assert.assertEquals
import org.junit.Assert.assertSame
import org.junit.Assert.assertTrue
import org.junit.Rule
import org.junit.Test
import org.junit.rules.TemporaryFolder
import pqair.CallerException
import pqair.Central
import pqair.FileStore
import pqair.Link
import pqair.PeerException
import pqair.PlatformException
import pqair.Prompts
import pqair.Reason
import pqair.Store
import pqair.Transport
import java.io.IOException
import java.util.concurrent.atomic.AtomicInteger
import kotlin.concurrent.thread

/** Apps that misbehave, and users who slip. */
class BadInputTest {
    @get:Rule val folder = TemporaryFolder()
    private val store by lazy { FileStore(folder.root) }
    private val central by lazy { Central(store) }

    @Test
    fun cancellingAtEachFrameLeavesNothingOpen() = test {
        val rig = Rig("trouble", "printed")
        val open = AtomicInteger()
        var frames = 0
        while (central.peers().isEmpty()) {
            var left = ++frames
            launch {
                val inner = rig.transport(mtu = 185, l2cap = false)
                val transport = object : Transport by inner {
                    override suspend fun open() = inner.open().let { link ->
                        open.incrementAndGet()
                        object : Link by link {
                            override suspend fun write(bytes: ByteArray) {
                                link.write(bytes)
                                if (--left != 0) return
                                this@launch.cancel()
                                awaitCancellation()
                            }

                            override fun close() = link.close().also { open.decrementAndGet() }
                        }
                    }
                }
                rig.pair(central, transport).close()
            }.join()
            // It waits for the connection that is ending.
            if (central.peers().isEmpty()) central.forget(ADDRESS)
        }
        central.forget(ADDRESS)
        assertEquals(0, open.get())
        assertTrue(frames > 1)
        rig.command("unbox")
        rig.pair(central).tryOut()
    }

    @Test
    fun closingFromManyThreadsWhileOthersCall() = test {
        val rig = Rig("trouble", "printed")
        val connection = rig.pair(central)
        fails<CallerException>(Reason.BUSY) { central.reconnect(rig.transport()) }
        fails<CallerException>(Reason.INVALID_ARGUMENT) { connection.send(ByteArray(513)) }
        fails<CallerException>(Reason.INVALID_ARGUMENT) { connection.exportKey(ByteArray(0), -1) }
        assertArrayEquals(connection.exportKey(ByteArray(1)), connection.exportKey(ByteArray(1), 8160).copyOf(32))
        val replies = (0..<30).map { number ->
            async(Dispatchers.IO) {
                connection.send(byteArrayOf(number.toByte()))
                connection.receive().single().toInt()
            }
        }
        assertEquals((0..<30).toList(), replies.awaitAll().sorted())
        val callers = listOf<suspend () -> Any>(
            { connection.exportKey(ByteArray(1)) },
            { connection.send(ByteArray(1)) },
            { connection.receive() },
        ).map { call -> async(Dispatchers.IO) { fails<CallerException>(Reason.CLOSED) { while (true) call() } } }
        List(4) { thread { connection.close() } }.forEach { it.join() }
        callers.awaitAll()
        central.reconnect(rig.transport()).tryOut()
    }

    @Test
    fun aPromptThatThrowsEndsThePairing() = test {
        for (fault in listOf(IllegalStateException("no screen"), CancellationException("dismissed"), Error("worse"))) {
            val rig = Rig("trouble", "passkey")
            val failure = fails<CallerException>(Reason.CALLBACK) {
                Central(FileStore(folder.newFolder())).pair(rig.transport(), Prompts(enterPasskey = { throw fault }))
            }
            assertSame(fault, failure.cause)
            while (rig.command("heard_abort") != "True") delay(10)
        }
    }

    @Test
    fun aSlipIsAskedAgainAndAFailureIsWaitedOut() = test {
        val rig = Rig("trouble", "passkey")
        val caller = Thread.currentThread()
        val stuck = Prompts(enterPasskey = {
            assertSame(caller, Thread.currentThread())
            rig.command("word passkey")
            rig.command("cut")
            awaitCancellation()
        })
        fails<PeerException>(Reason.LINK_LOST) { central.pair(rig.transport(), stuck) }
        val clumsy = Prompts(enterPasskey = { again -> if (again) " ${rig.command("word passkey")}\n" else "12345" })
        central.pair(rig.transport(), clumsy).tryOut()
    }

    @Test
    fun aStoreThatCannotWriteBreaksNoBond() = test {
        val rig = Rig("trouble", "printed")
        val full = Central(
            object : Store by store {
                override fun save(name: String, record: ByteArray) = throw IOException("no space left")
            },
        )
        fails<CallerException>(Reason.INVALID_CODE) { full.pair(rig.transport(), Prompts(scanCode = { "hello" })) }
        fails<PlatformException>(Reason.STORAGE) { rig.pair(full) }
        rig.pair(central).tryOut()
        assertTrue(fails<PlatformException>(Reason.STORAGE) { full.reconnect(rig.transport()) }.cause is IOException)
        central.reconnect(rig.transport()).tryOut()
    }

    @Test
    fun anyNameStaysInTheStoresDirectory() {
        val names = setOf("bond-../../x", "bond-a/b", "bond-[*]é %41+\u0000")
        names.forEach { store.save(it, it.encodeToByteArray()) }
        assertEquals(names, store.names().toSet())
        assertEquals(names, names.map { store.load(it)?.decodeToString() }.toSet())
    }

    /** The first run has Android's own library for x86-64, on this system's C library. */
    @Test
    fun theExamplePairsAndThenReconnects() {
        val rig = Rig("trouble", "passkey")
        val android = System.getenv("PQAIR_ANDROID_LIBRARIES")
        for (libraries in listOf(android, folder.newFolder().path)) {
            val command = listOf("java", "-XX:TieredStopAtLevel=1", "-Djava.library.path=$libraries") +
                listOf("-cp", System.getProperty("java.class.path"), "example.DesktopKt") +
                listOf("${rig.port}", ADDRESS, folder.root.path, "hello")
            val builder = ProcessBuilder(command).redirectErrorStream(true)
            val example = builder.apply { environment()["LD_LIBRARY_PATH"] = libraries }.start()
            try {
                val lines = example.inputStream.bufferedReader()
                if (libraries == android) {
                    assertEquals("Passkey:", lines.readLine())
                    val mapped = java.io.File("/proc/${example.pid()}/maps").readText()
                    assertTrue("$android/libpqair_native.so" in mapped)
                    example.outputStream.use { it.write(Rig.ask("word passkey").encodeToByteArray()) }
                }
                assertEquals("x25519-ml-kem-768 PASSKEY HELLO\n", lines.readText())
                assertEquals(0, example.waitFor())
            } finally {
                example.destroy()
            }
            Rig.ask("restart")
        }
    }
}
