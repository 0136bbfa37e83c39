package pqair

import java.nio.ByteBuffer
import java.nio.file.Files
import java.nio.file.StandardCopyOption
import kotlin.time.TimeSource

internal enum class Kind(val code: Int) {
    WAIT(0),
    OPEN(1),
    TRANSMIT(2),
    STORE_BOND(3),
    STORE_BACKOFF(4),
    SHARE_SECRET(5),
    SHOW_PASSKEY(6),
    ENTER_PASSKEY(7),
    COMPARE(8),
    READY(9),
    MESSAGE(10),
    SENT(11),
    FAILED(12),
}

internal class Step(packed: ByteArray) {
    val kind = Kind.entries.first { it.code == packed[0].toInt() }
    val number = ByteBuffer.wrap(packed).getInt(1)
    val bytes = packed.copyOfRange(5, packed.size).also { packed.fill(0) }
    val text get() = bytes.decodeToString()
}

/** Owns a session in Rust. Its lock keeps each call apart from every other, and from [close]. */
internal class Session(private var handle: Long) : AutoCloseable {
    private val made = TimeSource.Monotonic.markNow()
    val elapsed get() = made.elapsedNow().inWholeMilliseconds

    /** Gives null once it is closed. */
    fun <T> call(function: Native.(handle: Long) -> T): T? = synchronized(this) {
        if (handle == 0L) null else Native.function(handle)
    }

    fun poll(hasRoom: Boolean) = Step(checkNotNull(call { poll(it, elapsed, hasRoom) }))

    override fun close() = synchronized(this) {
        call { free(it) }
        handle = 0
    }
}

/** `bindings/native/src/jni.rs` has the other side. */
internal object Native {
    private val loaded by lazy {
        try {
            // An app has it from pqair-android. On a desktop, pqair-jvm holds it as a resource.
            runCatching { System.loadLibrary(NAME) }.getOrElse { loadResource(it) }
        } catch (cause: Throwable) {
            val text = "cannot load the native library for $platform; depend on pqair-android or pqair-jvm"
            throw failure(Reason.NO_NATIVE_LIBRARY, text, cause)
        }
    }

    fun load() = loaded

    private val platform: String
        get() {
            val system = System.getProperty("os.name").orEmpty().lowercase().replace("mac os", "macos")
            return system.substringBefore(' ') + "-" + System.getProperty("os.arch")?.replace("amd64", "x86_64")
        }

    private fun loadResource(otherwise: Throwable) {
        val file = System.mapLibraryName(NAME)
        val library = Native::class.java.getResourceAsStream("/pqair/$platform/$file") ?: throw otherwise
        // Only we can write in this directory, so nobody can swap the file before it is loaded.
        val directory = Files.createTempDirectory("pqair").toFile().apply { deleteOnExit() }
        val copy = directory.resolve(file).apply { deleteOnExit() }
        library.use { Files.copy(it, copy.toPath(), StandardCopyOption.REPLACE_EXISTING) }
        System.load(copy.path)
    }

    private const val NAME = "pqair_native"

    external fun pair(
        abilities: Int,
        code: ByteArray?,
        kems: ByteArray,
        bond: ByteArray?,
        backoff: ByteArray?,
        unixTime: Long,
    ): Long

    external fun reconnect(bond: ByteArray?): Long

    external fun poll(handle: Long, elapsed: Long, hasRoom: Boolean): ByteArray

    external fun start(handle: Long, isL2cap: Boolean, mtu: Int)

    external fun receive(handle: Long, bytes: ByteArray, elapsed: Long)

    external fun linkLost(handle: Long)

    external fun cancel(handle: Long)

    external fun confirm(handle: Long, numbersMatch: Boolean)

    external fun enterPasskey(handle: Long, typed: ByteArray?)

    external fun send(handle: Long, message: ByteArray): Boolean

    external fun exportKey(handle: Long, label: ByteArray, length: Int): ByteArray?

    external fun free(handle: Long)
}
