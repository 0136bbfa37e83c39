package pqair

import kotlinx.coroutines.CoroutineScope
import kotlinx.coroutines.CoroutineStart
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.NonCancellable
import kotlinx.coroutines.SupervisorJob
import kotlinx.coroutines.cancel
import kotlinx.coroutines.channels.Channel
import kotlinx.coroutines.flow.MutableStateFlow
import kotlinx.coroutines.flow.first
import kotlinx.coroutines.flow.update
import kotlinx.coroutines.isActive
import kotlinx.coroutines.launch
import kotlinx.coroutines.withContext
import kotlinx.coroutines.withTimeout
import kotlinx.coroutines.withTimeoutOrNull
import java.util.concurrent.ConcurrentHashMap
import java.util.concurrent.ConcurrentLinkedQueue
import java.util.concurrent.atomic.AtomicReference
import kotlin.time.Duration.Companion.seconds

/** How the two ends were introduced. Only Just Works authenticates nothing. */
public enum class Method { JUST_WORKS, NUMERIC_COMPARISON, PASSKEY, OUT_OF_BAND, PRINTED_SECRET }

/** A protected channel to one peripheral, from [Central.pair] or [Central.reconnect]. Any thread may use it. */
public class Connection internal constructor(
    private val session: Session,
    private val transport: Transport,
    private val store: Store,
    private val prompts: Prompts,
    private val caller: CoroutineScope,
    onEnd: () -> Unit,
) : AutoCloseable {
    /** The transport's name for the peripheral. */
    public val peer: String = transport.peer

    /** How the bond came about. */
    public val method: Method get() = Method.entries[checkNotNull(ready).number]

    /** The KEM that made the bond, such as `x25519-ml-kem-768`. */
    public val kem: String get() = checkNotNull(ready).text

    private val scope = CoroutineScope(SupervisorJob() + Dispatchers.Default)
    private val wake = Channel<Unit>(Channel.CONFLATED)

    /** Counts the changes that a caller may be waiting for. */
    private val news = MutableStateFlow(0L)
    private val unread = ConcurrentLinkedQueue<ByteArray>()
    private val unproved = ConcurrentHashMap.newKeySet<Long>()
    private val firstFailure = AtomicReference<PqairException?>()
    private val linkFault = AtomicReference<Throwable?>()
    private var link: Link? = null
    private var queued = 0L

    @Volatile private var settled = 0L

    @Volatile private var ready: Step? = null

    @Volatile private var hasEnded = false

    internal val isEnding get() = firstFailure.get() != null

    private val driver = scope.launch(start = CoroutineStart.LAZY) { drive() }

    init {
        // This runs even if the driver is cancelled before it begins.
        driver.invokeOnCompletion {
            session.close()
            scope.cancel()
            onEnd()
            hasEnded = true
            announce()
        }
    }

    /**
     * Sends up to 512 bytes, and returns once the peripheral has proved that it has them.
     *
     * If this throws or is cancelled, the message may still have arrived.
     */
    public suspend fun send(message: ByteArray) {
        if (message.size > MAX_MESSAGE_LENGTH) {
            val text = "a message holds at most $MAX_MESSAGE_LENGTH bytes, not ${message.size}"
            throw failure(Reason.INVALID_ARGUMENT, text)
        }
        val turn = session.call { if (!isEnding && send(it, message)) queued++ else null }
        wake.trySend(Unit)
        await { turn?.takeIf { settled > it } }
        if (unproved.remove(turn)) {
            val text = "the peripheral gives no receipts and has not replied, so the message may not have arrived"
            throw failure(Reason.UNCONFIRMED, text)
        }
    }

    /** The next message. Those that arrived before a failure come before its exception. Cancelling loses none. */
    public suspend fun receive(): ByteArray = await { unread.poll() }.also { wake.trySend(Unit) }

    /** A key for the app's own use, which the peripheral gets for the same [label]. */
    public fun exportKey(label: ByteArray, length: Int = 32): ByteArray {
        if (length !in 1..MAX_KEY_LENGTH) {
            throw failure(Reason.INVALID_ARGUMENT, "a key has 1 to $MAX_KEY_LENGTH bytes, not $length")
        }
        return session.call { if (isEnding) null else exportKey(it, label, length) } ?: throw whyEnded()
    }

    /** Disconnects and wipes the keys, in the background. It may be called again. */
    override fun close(): Unit = fail(failure(Reason.CLOSED, "the connection was closed"))

    internal suspend fun establish() {
        driver.start()
        await { ready }
    }

    private suspend inline fun <T : Any> await(result: () -> T?): T {
        while (true) {
            val seen = news.value
            val wasLast = hasEnded
            result()?.let { return it }
            if (wasLast) throw whyEnded()
            news.first { it != seen }
        }
    }

    private fun announce() = news.update { it + 1 }

    private fun whyEnded() = firstFailure.get() ?: failure(Reason.CLOSED, "the connection has ended")

    /** Only the first failure counts. */
    private fun fail(failure: PqairException) {
        if (firstFailure.compareAndSet(null, failure)) driver.cancel()
    }

    private suspend fun CoroutineScope.drive() {
        try {
            while (isActive) perform(session.poll(hasRoom = unread.size < MAX_UNREAD))
        } catch (cause: Throwable) {
            // An exception that left this coroutine would end an Android app.
            fail(cause as? PqairException ?: failure(Reason.CALLBACK, "the transport or store failed: $cause", cause))
        } finally {
            withContext(NonCancellable) { leave() }
        }
    }

    private suspend fun perform(step: Step) {
        when (step.kind) {
            Kind.WAIT -> if (step.number == 0) {
                wake.receive()
            } else {
                withTimeoutOrNull(step.number.toUInt().toLong()) { wake.receive() }
            }

            Kind.OPEN -> open(failingAs(Reason.BLUETOOTH, "cannot connect") { transport.open() })

            Kind.TRANSMIT -> runCatching { withTimeout(WRITE_TIME) { link?.write(step.bytes) } }.onFailure(::loseLink)

            Kind.STORE_BOND -> save(BOND + peer, step.bytes)

            Kind.STORE_BACKOFF -> save(BACKOFF, step.bytes)

            Kind.SHARE_SECRET -> ask(step).join()

            Kind.SHOW_PASSKEY, Kind.ENTER_PASSKEY, Kind.COMPARE -> ask(step)

            Kind.READY -> announcing { ready = step }

            Kind.MESSAGE -> announcing { unread.add(step.bytes) }

            Kind.SENT -> announcing {
                if (step.number == 0) unproved.add(settled)
                settled++
            }

            Kind.FAILED -> throw failure(reasonOf(step.number), step.text, linkFault.get())
        }
    }

    private inline fun announcing(change: () -> Unit) {
        change()
        announce()
    }

    private fun open(link: Link) {
        this.link = link
        session.call { start(it, link.isL2cap, link.mtu) }
        scope.launch {
            runCatching {
                while (isActive) {
                    val bytes = link.read()
                    session.call { receive(it, bytes, session.elapsed) }
                    wake.trySend(Unit)
                }
            }.onFailure(::loseLink)
        }
    }

    private fun loseLink(cause: Throwable) {
        linkFault.compareAndSet(null, cause)
        session.call { linkLost(it) }
        wake.trySend(Unit)
    }

    /** A write that outlived the connection could put an old bond over the next connection's. */
    private suspend fun save(name: String, record: ByteArray) = failingAs(Reason.STORAGE, "cannot store $name") {
        withContext(NonCancellable + Dispatchers.IO) { store.save(name, record) }
    }

    private fun ask(step: Step) = caller.launch {
        try {
            when (step.kind) {
                Kind.COMPARE -> given(prompts.compare)(step.text).let { yes -> session.call { confirm(it, yes) } }

                Kind.ENTER_PASSKEY -> given(prompts.enterPasskey)(step.number != 0).let { typed ->
                    session.call { enterPasskey(it, typed?.encodeToByteArray()) }
                }

                Kind.SHOW_PASSKEY -> given(prompts.showPasskey)(step.text)

                else -> given(prompts.shareSecret)(step.bytes)
            }
            wake.trySend(Unit)
        } catch (cause: Throwable) {
            if (isActive) fail(failure(Reason.CALLBACK, "the prompt ${step.kind} failed: $cause", cause))
        }
    }.apply {
        // The caller has gone. Without this, a secret that was never shared would count as shared.
        invokeOnCompletion { if (it != null && ready == null) close() }
    }

    private fun <T : Any> given(prompt: T?) = checkNotNull(prompt) { "this peripheral needs it, and it was not given" }

    private suspend fun leave() {
        session.call { cancel(it) }
        val link = link ?: return
        runCatching {
            withTimeout(GOODBYE_TIME) {
                val steps = generateSequence { session.poll(false) }.takeWhile { it.kind != Kind.FAILED }
                steps.filter { it.kind == Kind.TRANSMIT }.forEach { link.write(it.bytes) }
            }
        }
        runCatching { link.close() }
    }

    public companion object {
        public const val MAX_MESSAGE_LENGTH: Int = 512
        private const val MAX_KEY_LENGTH = 8160

        /** Beyond this many unread messages, the peripheral is made to wait. */
        private const val MAX_UNREAD = 256
        private val WRITE_TIME = 30.seconds
        private val GOODBYE_TIME = 2.seconds
    }
}
