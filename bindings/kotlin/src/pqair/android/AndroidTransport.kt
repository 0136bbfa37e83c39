package pqair.android

import android.bluetooth.BluetoothDevice
import android.bluetooth.BluetoothManager
import android.bluetooth.le.ScanCallback
import android.bluetooth.le.ScanFilter
import android.bluetooth.le.ScanResult
import android.bluetooth.le.ScanSettings
import android.content.Context
import android.os.Build
import android.os.ParcelUuid
import kotlinx.coroutines.CompletableDeferred
import kotlinx.coroutines.delay
import kotlinx.coroutines.withTimeoutOrNull
import pqair.Link
import pqair.PqairException
import pqair.Reason
import pqair.Transport
import pqair.closeOnFailure
import pqair.failingAs
import pqair.failure
import kotlin.time.Duration
import kotlin.time.Duration.Companion.milliseconds
import kotlin.time.Duration.Companion.seconds

/**
 * A peripheral, over Android's Bluetooth. The app must hold `BLUETOOTH_CONNECT`.
 *
 * From Android 10 it uses an L2CAP channel if [l2cap] allows and the peripheral has one, and otherwise GATT.
 * A connection that fails or is lost while it is set up, as with status 133, is made anew, up to [attempts] times
 * within [timeout].
 */
public class AndroidTransport(
    context: Context,
    private val device: BluetoothDevice,
    private val l2cap: Boolean = true,
    private val attempts: Int = 4,
    private val timeout: Duration = 30.seconds,
) : Transport {
    private val app = context.applicationContext

    override val peer: String = device.address

    override suspend fun open(): Link {
        // A timeout can strike between the link's making and its return.
        var made: Link? = null
        return AutoCloseable { made?.close() }.closeOnFailure {
            withTimeoutOrNull(timeout) { openPatiently().also { made = it } }
                ?: throw failure(Reason.UNREACHABLE, "$peer did not answer in $timeout")
        }
    }

    private suspend fun openPatiently(): Link {
        var attempt = 1
        while (true) {
            try {
                return openOnce()
            } catch (fault: PqairException) {
                if (fault.reason != Reason.LINK_LOST) throw fault
                if (attempt >=
                    attempts
                ) {
                    throw failure(Reason.UNREACHABLE, "cannot reach $peer: ${fault.message}", fault)
                }
            }
            delay(RETRY_PAUSE * attempt++)
        }
    }

    private suspend fun openOnce(): Link = GattLink().closeOnFailure { gatt ->
        gatt.connect(app, device)
        val hasChannels = l2cap && Build.VERSION.SDK_INT >= Build.VERSION_CODES.Q
        (if (hasChannels) L2capLink.open(device, gatt) else null) ?: gatt.apply { subscribe() }
    }
}

private val RETRY_PAUSE = 250.milliseconds

/** The first peripheral that advertises the service. The app must hold `BLUETOOTH_SCAN`. */
public suspend fun scan(context: Context, timeout: Duration = 10.seconds): BluetoothDevice =
    failingAs(Reason.BLUETOOTH, "cannot scan") {
        val scanner = context.getSystemService(BluetoothManager::class.java)?.adapter?.bluetoothLeScanner
            ?: throw failure(Reason.BLUETOOTH, "Bluetooth is off")
        val found = CompletableDeferred<BluetoothDevice>()
        val callback = object : ScanCallback() {
            override fun onScanResult(callbackType: Int, result: ScanResult) {
                found.complete(result.device)
            }

            override fun onScanFailed(errorCode: Int) {
                found.completeExceptionally(failure(Reason.BLUETOOTH, "the scan failed with code $errorCode"))
            }
        }
        val filter = ScanFilter.Builder().setServiceUuid(ParcelUuid(Transport.SERVICE)).build()
        val settings = ScanSettings.Builder().setScanMode(ScanSettings.SCAN_MODE_LOW_LATENCY).build()
        scanner.startScan(listOf(filter), settings, callback)
        try {
            withTimeoutOrNull(timeout) { found.await() }
                ?: throw failure(Reason.UNREACHABLE, "no peripheral advertises ble-pair")
        } finally {
            // It throws if Bluetooth has been turned off meanwhile.
            runCatching { scanner.stopScan(callback) }
        }
    }
