package pqair

import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.asExecutor
import kotlinx.coroutines.suspendCancellableCoroutine
import java.io.Closeable
import java.util.UUID

/** The way to one peripheral. It outlives each connection, so it can be used again after one is lost. */
public interface Transport {
    /** The peripheral's lasting name, such as its address. Its bond is kept under it. */
    public val peer: String

    /** Makes a new connection. If it throws or is cancelled, it leaves none open. */
    public suspend fun open(): Link

    public companion object {
        public val SERVICE: UUID = UUID.fromString("70710000-6169-4c72-9b1e-5c0de7a1b2f4")
        public val TO_PERIPHERAL: UUID = UUID.fromString("70710001-6169-4c72-9b1e-5c0de7a1b2f4")
        public val TO_CENTRAL: UUID = UUID.fromString("70710002-6169-4c72-9b1e-5c0de7a1b2f4")
        public const val PSM: Int = 0x00b6
    }
}

/** One connection, subscribed to [Transport.TO_CENTRAL] or with an L2CAP channel open. */
public interface Link : AutoCloseable {
    /** Whether it is a stream of bytes, and not GATT. */
    public val isL2cap: Boolean

    /** The ATT MTU, or the longest SDU that the peripheral takes. */
    public val mtu: Int

    /** The next notification, or bytes of the stream. Throws once the link is gone. */
    public suspend fun read(): ByteArray

    /** Writes without response to [Transport.TO_PERIPHERAL], or to the stream. */
    public suspend fun write(bytes: ByteArray)
}

/** Runs a call on a socket. Only closing the socket can interrupt one, so cancelling does that. */
internal suspend fun <T> Closeable.blocking(call: () -> T): T = suspendCancellableCoroutine { waiter ->
    waiter.invokeOnCancellation { runCatching { close() } }
    Dispatchers.IO.asExecutor().execute { waiter.resumeWith(runCatching(call)) }
}

internal inline fun <R : AutoCloseable, T> R.closeOnFailure(work: (R) -> T): T = try {
    work(this)
} catch (cause: Throwable) {
    runCatching { close() }
    throw cause
}
