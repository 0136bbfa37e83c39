package pqair.android

import android.content.Context
import android.security.keystore.KeyGenParameterSpec
import android.security.keystore.KeyProperties
import pqair.DAMAGED
import pqair.FileStore
import pqair.Store
import java.io.File
import java.security.KeyStore
import javax.crypto.AEADBadTagException
import javax.crypto.Cipher
import javax.crypto.KeyGenerator
import javax.crypto.SecretKey
import javax.crypto.spec.GCMParameterSpec

/**
 * Files that are sealed with AES-256-GCM, under a key that never leaves Android's Keystore.
 *
 * They lie outside backups, since neither the key nor an old bond would serve after a restore.
 */
public class KeystoreStore(context: Context) : Store {
    private val app = context.applicationContext
    private val files by lazy { FileStore(File(app.noBackupFilesDir, "pqair")) }

    override fun load(name: String): ByteArray? {
        val sealed = files.load(name) ?: return null
        val key = existingKey()
        if (key == null || sealed.size < IV_LENGTH + TAG_LENGTH) return DAMAGED.clone()
        val cipher = Cipher.getInstance(CIPHER)
        cipher.init(Cipher.DECRYPT_MODE, key, GCMParameterSpec(TAG_LENGTH * 8, sealed, 0, IV_LENGTH))
        cipher.updateAAD(name.encodeToByteArray())
        return try {
            cipher.doFinal(sealed, IV_LENGTH, sealed.size - IV_LENGTH)
        } catch (_: AEADBadTagException) {
            DAMAGED.clone()
        }
    }

    override fun save(name: String, record: ByteArray) {
        val cipher = Cipher.getInstance(CIPHER)
        // The Keystore insists on choosing the IV.
        cipher.init(Cipher.ENCRYPT_MODE, synchronized(keyMaking) { existingKey() ?: newKey() })
        // With the name, one peripheral's bond cannot be passed off as another's.
        cipher.updateAAD(name.encodeToByteArray())
        files.save(name, cipher.iv + cipher.doFinal(record))
    }

    override fun delete(name: String): Unit = files.delete(name)

    override fun names(): List<String> = files.names()

    private fun existingKey() = KeyStore.getInstance(KEYSTORE).apply { load(null) }.getKey(ALIAS, null) as SecretKey?

    private fun newKey(): SecretKey {
        val spec = KeyGenParameterSpec.Builder(ALIAS, KeyProperties.PURPOSE_ENCRYPT or KeyProperties.PURPOSE_DECRYPT)
            .setBlockModes(KeyProperties.BLOCK_MODE_GCM)
            .setEncryptionPaddings(KeyProperties.ENCRYPTION_PADDING_NONE)
            .setKeySize(256)
            .build()
        return KeyGenerator.getInstance(KeyProperties.KEY_ALGORITHM_AES, KEYSTORE).apply { init(spec) }.generateKey()
    }
}

private const val KEYSTORE = "AndroidKeyStore"
private const val ALIAS = "pqair-bonds"
private const val CIPHER = "AES/GCM/NoPadding"
private const val IV_LENGTH = 12
private const val TAG_LENGTH = 16
private val keyMaking = Any()
