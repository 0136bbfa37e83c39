package tests

import kotlinx.coroutines.CoroutineScope
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.awaitCancellation
import kotlinx.coroutines.runBlocking
import kotlinx.coroutines.withContext
import kotlinx.coroutines.withTimeout
import org.junit.Assert.assertArrayEquals
import org.junit.Assert.assertEquals
import pqair.BridgeTransport
import pqair.Central
import pqair.Connection
import pqair.PqairException
import pqair.Prompts
import pqair.Reason
import pqair.Transport
import kotlin.time.Duration.Companion.minutes

const val ADDRESS = "C0:50:51:41:49:52"

/** An example peripheral on the virtual radio. One `rig.py` serves test after test, and ends with this JVM. */
class Rig(peripheral: String, private val method: String) {
    val port = ask("begin $peripheral $method").toInt()

    fun transport(l2cap: Boolean = true, mtu: Int = 517) = BridgeTransport(port, ADDRESS, l2cap, mtu)

    suspend fun command(line: String) = withContext(Dispatchers.IO) { ask(line) }

    /** A user who reads the peripheral's display, and presses its keys. */
    private val prompts = Prompts(
        compare = { number -> (number == command("word compare")).also { command("say y") } },
        enterPasskey = { command("word passkey") },
        showPasskey = { passkey ->
            command("word type the passkey")
            command("say $passkey")
            awaitCancellation()
        },
        scanCode = { if (method == "printed") command("label") else null },
        shareSecret = if (method == "oob") ({ secret -> command("tell oob ${secret.toHexString()}") }) else null,
    )

    suspend fun pair(central: Central, transport: Transport = transport()) =
        central.pair(transport, prompts, allowJustWorks = method == "just-works")

    companion object {
        private val process =
            ProcessBuilder(System.getenv("PQAIR_PYTHON"), "rig.py").redirectError(java.io.File("rig.log")).start()
        private val answers = process.inputStream.bufferedReader()

        @Synchronized
        fun ask(line: String): String {
            process.outputStream.apply { write("$line\n".encodeToByteArray()) }.flush()
            return checkNotNull(answers.readLine()) { java.io.File("rig.log").readText() }
        }
    }
}

fun test(body: suspend CoroutineScope.() -> Unit) = runBlocking { withTimeout(10.minutes, body) }

fun capitals(bytes: ByteArray) = bytes.map { if (it in 97..122) (it - 32).toByte() else it }.toByteArray()

suspend fun Connection.echo(message: ByteArray = "hello".encodeToByteArray()) {
    send(message)
    assertArrayEquals(capitals(message), receive())
}

/** Exchanges a message, and returns once the connection has ended. */
suspend fun Connection.tryOut() = apply {
    use { echo() }
    runCatching { receive() }
}

inline fun <reified T : PqairException> fails(reason: Reason, call: () -> Unit): T {
    val failure = runCatching(call).exceptionOrNull()
    if (failure !is T) throw AssertionError("expected $reason", failure)
    assertEquals(failure.message, reason, failure.reason)
    return failure
}
