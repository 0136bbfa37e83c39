package tests

import android.security.keystore.KeyGenParameterSpec
import java.io.InputStream
import java.io.OutputStream
import java.security.Key
import java.security.KeyStoreSpi
import java.security.Provider
import java.security.SecureRandom
import java.security.cert.Certificate
import java.security.spec.AlgorithmParameterSpec
import java.util.Collections
import javax.crypto.KeyGenerator
import javax.crypto.KeyGeneratorSpi
import javax.crypto.SecretKey

/** Robolectric has no Keystore. This one keeps its keys in memory. */
class Keystore : Provider("AndroidKeyStore", "1", "") {
    val stored = mutableMapOf<String, SecretKey>()

    init {
        offer("KeyStore", name) { Keys() }
        offer("KeyGenerator", "AES") { Generator() }
    }

    private fun offer(type: String, algorithm: String, make: () -> Any) = putService(
        object : Service(this, type, algorithm, "", null, null) {
            override fun newInstance(parameter: Any?) = make()
        },
    )

    private inner class Generator : KeyGeneratorSpi() {
        private lateinit var spec: KeyGenParameterSpec

        override fun engineInit(given: AlgorithmParameterSpec, random: SecureRandom?) {
            spec = given as KeyGenParameterSpec
            check(spec.blockModes.single() == "GCM" && spec.encryptionPaddings.single() == "NoPadding")
        }

        override fun engineGenerateKey(): SecretKey = KeyGenerator.getInstance("AES", "SunJCE")
            .apply { init(spec.keySize) }
            .generateKey()
            .also { stored[spec.keystoreAlias] = it }

        override fun engineInit(random: SecureRandom?) = unused()

        override fun engineInit(size: Int, random: SecureRandom?) = unused()
    }

    private inner class Keys : KeyStoreSpi() {
        override fun engineLoad(stream: InputStream?, password: CharArray?) = Unit

        override fun engineGetKey(alias: String, password: CharArray?) = stored[alias]

        override fun engineAliases() = Collections.enumeration(stored.keys)

        override fun engineContainsAlias(alias: String) = alias in stored

        override fun engineIsKeyEntry(alias: String) = alias in stored

        override fun engineSize() = stored.size

        override fun engineDeleteEntry(alias: String) = unused()

        override fun engineGetCertificate(alias: String) = unused()

        override fun engineGetCertificateAlias(certificate: Certificate) = unused()

        override fun engineGetCertificateChain(alias: String) = unused()

        override fun engineGetCreationDate(alias: String) = unused()

        override fun engineIsCertificateEntry(alias: String) = unused()

        override fun engineSetCertificateEntry(alias: String, certificate: Certificate) = unused()

        override fun engineSetKeyEntry(alias: String, key: ByteArray, chain: Array<Certificate>) = unused()

        override fun engineSetKeyEntry(alias: String, key: Key, word: CharArray, chain: Array<Certificate>) = unused()

        override fun engineStore(stream: OutputStream, password: CharArray) = unused()
    }
}

private fun unused(): Nothing = throw UnsupportedOperationException()
