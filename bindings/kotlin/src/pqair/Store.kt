package pqair

import java.io.File
import java.io.FileOutputStream
import java.io.IOException
import java.net.URLDecoder
import java.net.URLEncoder
import java.nio.channels.FileChannel
import java.nio.file.Files
import java.nio.file.NoSuchFileException
import java.nio.file.StandardCopyOption

internal const val BOND = "bond-"
internal const val BACKOFF = "backoff"

/** Small secret records, by name. The methods may block, and are called on several threads. */
public interface Store {
    /** The record, if there is one. */
    public fun load(name: String): ByteArray?

    /** Replaces the record durably, all at once, and keeps no copy of the old one. */
    public fun save(name: String, record: ByteArray)

    /** Removes the record, if there is one. */
    public fun delete(name: String)

    /** The name of each record. */
    public fun names(): List<String>
}

/** A file for each record, which only its owner can read. On Android, use [pqair.android.KeystoreStore]. */
public class FileStore(directory: File) : Store {
    private val directory = directory.absoluteFile

    override fun load(name: String): ByteArray? = try {
        val path = file(name).toPath()
        if (Files.size(path) > LONGER_THAN_ANY) DAMAGED.clone() else Files.readAllBytes(path)
    } catch (_: NoSuchFileException) {
        null
    }

    override fun save(name: String, record: ByteArray) {
        Files.createDirectories(directory.toPath())
        if (name.startsWith(BOND)) removeStaged(name)
        val staged = Files.createTempFile(directory.toPath(), stagedPrefix(name), "")
        FileOutputStream(staged.toFile()).use {
            it.write(record)
            it.fd.sync()
        }
        Files.move(staged, file(name).toPath(), StandardCopyOption.ATOMIC_MOVE)
        // Windows cannot open a directory.
        if (File.separatorChar == '/') FileChannel.open(directory.toPath()).use { it.force(true) }
    }

    override fun delete(name: String) {
        removeStaged(name)
        Files.deleteIfExists(file(name).toPath())
    }

    override fun names(): List<String> = files().filter { !it.startsWith(".") }.mapNotNull {
        runCatching { URLDecoder.decode(it, "UTF-8") }.getOrNull()
    }

    private fun files(): List<String> = directory.list()?.toList()
        ?: if (directory.exists()) throw IOException("cannot list $directory") else emptyList()

    private fun file(name: String) =
        File(directory, URLEncoder.encode(name, "UTF-8").replace("+", "%20").replace("*", "%2A"))

    private fun stagedPrefix(name: String) = ".${file(name).name}+"

    /** What a crash has left behind would keep a secret past its renewal. */
    private fun removeStaged(name: String) =
        files().filter { it.startsWith(stagedPrefix(name)) }.forEach { File(directory, it).delete() }
}

private const val LONGER_THAN_ANY = 256

/** Stands for a record that cannot be read. No bytes, or zeros, would pass for one that was never written. */
internal val DAMAGED = byteArrayOf(1)
