package tests

import android.app.Activity
import android.app.AlertDialog
import android.bluetooth.BluetoothManager
import android.bluetooth.le.ScanResult
import android.os.Build
import android.os.Looper
import example.Lock
import kotlinx.coroutines.async
import kotlinx.coroutines.delay
import org.junit.After
import org.junit.Assert.assertEquals
import org.junit.Assert.assertFalse
import org.junit.Assert.assertTrue
import org.junit.Test
import org.junit.runner.RunWith
import org.robolectric.Robolectric
import org.robolectric.RobolectricTestRunner
import org.robolectric.RuntimeEnvironment
import org.robolectric.Shadows.shadowOf
import org.robolectric.annotation.Config
import org.robolectric.annotation.ConscryptMode
import org.robolectric.shadows.ShadowAlertDialog
import org.robolectric.util.ReflectionHelpers
import pqair.Central
import pqair.PeerException
import pqair.PlatformException
import pqair.Reason
import pqair.Transport
import pqair.android.AndroidTransport
import pqair.android.KeystoreStore
import java.io.File
import java.security.Security
import kotlin.random.Random

/** Android's transport and store, on Android 14's classes, against the `trouble` peripheral. */
@RunWith(RobolectricTestRunner::class)
@ConscryptMode(ConscryptMode.Mode.OFF)
@Config(sdk = [34], shadows = [DeviceShadow::class, GattShadow::class, SocketShadow::class])
class AndroidTest {
    private val app = RuntimeEnvironment.getApplication()
    private val adapter = app.getSystemService(BluetoothManager::class.java)!!.adapter
    private val transport = AndroidTransport(app, adapter.getRemoteDevice(ADDRESS))
    private val keystore = Keystore().also(Security::addProvider)
    private val store = KeystoreStore(app)
    private val central = Central(store)

    @After
    fun everyClientWasClosedAndNoOperationsOverlapped() {
        Security.removeProvider(keystore.name)
        ReflectionHelpers.setStaticField(Build.VERSION::class.java, "SDK_INT", 34)
        assertEquals(listOf(0, 0), listOf(Stack.current.openClients.get(), Stack.current.overlaps.get()))
    }

    private fun rig() = Rig("trouble", "printed")

    /** Pairs, loses the connection, and reconnects over the same transport. */
    private fun Stack.carries() = apply {
        test {
            val connection = rig.pair(central, transport)
            repeat(5) { connection.echo(Random(it).nextBytes(512)) }
            rig.command("cut")
            fails<PeerException>(Reason.LINK_LOST) { connection.receive() }
            central.reconnect(transport).tryOut()
        }
    }

    @Test
    fun anMtuOf23() = assertEquals(20, Stack(rig(), mtu = 23).carries().longestWrite.get())

    @Test
    fun anMtuOf517() = assertEquals(512, Stack(rig(), mtu = 517).carries().longestWrite.get())

    @Test
    fun aBusyStack() = assertTrue(Stack(rig(), mtu = 100, isBusy = true).carries().refusals.get() > 10)

    @Test
    fun theCallsBeforeAndroid13() {
        ReflectionHelpers.setStaticField(Build.VERSION::class.java, "SDK_INT", 28)
        assertEquals(97, Stack(rig(), mtu = 100, isBusy = true, hasL2cap = true).carries().longestWrite.get())
    }

    @Test
    fun aStreamThatSplitsAndJoinsFrames() {
        val stack = Stack(rig(), hasL2cap = true).carries()
        assertTrue(stack.joins.get() > 0 && stack.longestWrite.get() == 0)
    }

    @Test
    fun status133IsTriedAgainAndThenReported() = test {
        val stack = Stack(rig(), failures = 3).carries()
        stack.failures = 5
        val failure = fails<PeerException>(Reason.UNREACHABLE) { central.reconnect(transport) }
        assertTrue("133" in failure.message.orEmpty())
        assertEquals(1, stack.failures)
    }

    @Test
    fun aMissingServiceOrPermissionIsNamed() = test {
        val rig = Stack(rig(), hasService = false).rig
        fails<PeerException>(Reason.NO_SERVICE) { rig.pair(central, transport) }
        assertEquals(0, Stack.current.openClients.get())
        Stack(rig, hasPermission = false)
        val failure = fails<PlatformException>(Reason.BLUETOOTH) { rig.pair(central, transport) }
        assertTrue("BLUETOOTH_CONNECT" in failure.message.orEmpty())
    }

    @Test
    fun theStoreIsSealedAndLosesOnlyADamagedBond() = test {
        val rig = Stack(rig()).rig
        rig.pair(central, transport).tryOut()
        val file = File(app.noBackupFilesDir, "pqair").listFiles().orEmpty().single()
        val secret = checkNotNull(store.load("bond-$ADDRESS")).copyOfRange(4, 36)
        assertFalse(secret.toHexString() in file.readBytes().toHexString())

        val other = object : Transport by transport {
            override val peer = "other"
        }
        for (damaged in listOf(file.readBytes(), file.readBytes().copyOf(20), ByteArray(0), ByteArray(100_000))) {
            file.resolveSibling("bond-other").writeBytes(damaged)
            fails<PlatformException>(Reason.DAMAGED_BOND) { central.reconnect(other) }
        }
        central.reconnect(transport).tryOut()

        keystore.stored.clear()
        fails<PlatformException>(Reason.DAMAGED_BOND) { central.reconnect(transport) }
        rig.command("tell pair")
        rig.pair(central, transport).tryOut()
        central.reconnect(transport).tryOut()
    }

    @Test
    fun theExampleScansPairsByItsDialogAndThenReconnects() = test {
        val rig = Stack(Rig("trouble", "numeric")).rig
        val lock = Lock(Robolectric.buildActivity(Activity::class.java).setup().get())
        shadowOf(adapter).setState(android.bluetooth.BluetoothAdapter.STATE_ON)
        val scanner = shadowOf(adapter.bluetoothLeScanner)
        for (pairs in listOf(true, false)) {
            val reply = async { lock.request("open") }
            until { scanner.scanCallbacks.firstOrNull() }
                .onScanResult(1, ScanResult(adapter.getRemoteDevice(ADDRESS), 0, 0, 0, 0, 0, 0, 0, null, 0))
            if (pairs) {
                val dialog = until { ShadowAlertDialog.getLatestAlertDialog() }
                assertEquals("Does the lock show ${rig.command("word compare")}?", shadowOf(dialog).message.toString())
                rig.command("say y")
                dialog.getButton(AlertDialog.BUTTON_POSITIVE).performClick()
                shadowOf(Looper.getMainLooper()).idle()
            }
            assertEquals("OPEN", reply.await())
            until { Stack.current.openClients.get().takeIf { it == 0 } }
        }
    }

    @Test
    fun theExampleReplacesAnUnknownBondOnlyIfItsUserAgrees() = test {
        val rig = Stack(Rig("trouble", "numeric")).rig
        rig.pair(central, transport).tryOut()
        rig.command("unbox")
        val old = store.load("bond-$ADDRESS")
        val lock = Lock(Robolectric.buildActivity(Activity::class.java).setup().get())
        shadowOf(adapter).setState(android.bluetooth.BluetoothAdapter.STATE_ON)
        val scanner = shadowOf(adapter.bluetoothLeScanner)

        suspend fun press(button: Int) {
            until { ShadowAlertDialog.getLatestAlertDialog()?.takeIf { it.isShowing } }.getButton(button).performClick()
            shadowOf(Looper.getMainLooper()).idle()
        }
        for (agrees in listOf(false, true)) {
            val reply = async { runCatching { lock.request("open") } }
            until { scanner.scanCallbacks.firstOrNull() }
                .onScanResult(1, ScanResult(adapter.getRemoteDevice(ADDRESS), 0, 0, 0, 0, 0, 0, 0, null, 0))
            if (agrees) {
                repeat(2) { press(AlertDialog.BUTTON_POSITIVE) }
                rig.command("word compare")
                rig.command("say y")
                assertEquals("OPEN", reply.await().getOrThrow())
            } else {
                press(AlertDialog.BUTTON_NEGATIVE)
                fails<PeerException>(Reason.UNKNOWN_BOND) { reply.await().getOrThrow() }
            }
            assertEquals(agrees, !old.contentEquals(store.load("bond-$ADDRESS")))
            until { Stack.current.openClients.get().takeIf { it == 0 } }
        }
    }

    private suspend fun <T : Any> until(found: () -> T?): T {
        while (true) {
            found()?.let { return it }
            delay(10)
        }
    }
}
