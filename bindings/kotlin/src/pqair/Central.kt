package pqair

import kotlinx.coroutines.CompletableDeferred
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.cancelChildren
import kotlinx.coroutines.coroutineScope
import kotlinx.coroutines.withContext
import java.util.concurrent.ConcurrentHashMap

/** This phone's end of ble-pair. Keep one for each [store]. Any thread may use it, the main one too. */
public class Central(private val store: Store) {
    private val claims = ConcurrentHashMap<String, Claim>()

    /**
     * Connects, pairs, and stores the bond. It replaces an old one unless it is weaker.
     *
     * @param allowJustWorks accepts a pairing that stops a listener, but not a party in the middle.
     * @param kems names those to offer, most wanted first. By default they are ML-KEM and its hybrids.
     */
    public suspend fun pair(
        transport: Transport,
        prompts: Prompts = Prompts(),
        allowJustWorks: Boolean = false,
        kems: List<String> = emptyList(),
    ): Connection {
        val code = failingAs(Reason.CALLBACK, "scanCode failed") { prompts.scanCode?.invoke() }?.encodeToByteArray()
        val abilities = prompts.abilities or if (allowJustWorks) JUST_WORKS else 0
        val names = kems.joinToString(",").encodeToByteArray()
        // Two attempts with digits at once would each overwrite the other's count.
        val counts = abilities and DIGITS != 0 && code == null && prompts.shareSecret == null
        return (if (counts) claim(BACKOFF, "another pairing is asking the user") else null).use {
            connect(transport, prompts) { bond ->
                val backoff = load(BACKOFF)
                Native.pair(abilities, code, names, bond, backoff, System.currentTimeMillis())
            }
        }
    }

    /** Connects with the stored bond, which needs no user, and renews it. */
    public suspend fun reconnect(transport: Transport): Connection =
        connect(transport, Prompts()) { bond -> Native.reconnect(bond) }

    /** The peripherals that have a bond in the store. */
    public suspend fun peers(): List<String> = stored("cannot list the bonds") { names() }
        .filter { it.startsWith(BOND) }
        .map { it.removePrefix(BOND) }
        .sorted()

    /** Deletes a bond, if there is one. Close its connection first. */
    public suspend fun forget(peer: String): Unit = claimPeer(peer).use {
        stored("cannot delete the bond") { delete(BOND + peer) }
    }

    private suspend fun connect(
        transport: Transport,
        prompts: Prompts,
        begin: suspend (bond: ByteArray?) -> Long,
    ): Connection {
        val claim = claimPeer(transport.peer)
        try {
            withContext(Dispatchers.IO) { Native.load() }
            val bond = load(BOND + transport.peer)
            return coroutineScope {
                Connection(Session(begin(bond)), transport, store, prompts, this, claim::close).also {
                    claim.connection = it
                    it.establish()
                    coroutineContext.cancelChildren()
                }
            }
        } catch (cause: Throwable) {
            // A connection gives up its claim once it has ended.
            (claim.connection ?: claim).close()
            throw cause
        }
    }

    private suspend fun load(name: String) = stored("cannot read $name") { load(name) }

    private suspend fun <T> stored(what: String, call: Store.() -> T): T =
        failingAs(Reason.STORAGE, what) { withContext(Dispatchers.IO) { store.call() } }

    private suspend fun claimPeer(peer: String) = claim(BOND + peer, "a connection to $peer is still open")

    private suspend fun claim(record: String, otherwise: String): Claim {
        val claim = Claim(record)
        while (true) {
            val earlier = claims.putIfAbsent(record, claim) ?: return claim
            if (earlier.connection?.isEnding != true) throw failure(Reason.BUSY, otherwise)
            earlier.released.await()
        }
    }

    /** The sole right to write one record. */
    private inner class Claim(private val record: String) : AutoCloseable {
        val released = CompletableDeferred<Unit>()

        @Volatile var connection: Connection? = null

        override fun close() {
            claims.remove(record, this)
            released.complete(Unit)
        }
    }
}
