package pqair.android

import android.bluetooth.BluetoothDevice
import android.bluetooth.BluetoothGatt
import android.bluetooth.BluetoothGatt.GATT_CONNECTION_CONGESTED
import android.bluetooth.BluetoothGatt.GATT_SUCCESS
import android.bluetooth.BluetoothGattCallback
import android.bluetooth.BluetoothGattCharacteristic
import android.bluetooth.BluetoothGattCharacteristic.WRITE_TYPE_NO_RESPONSE
import android.bluetooth.BluetoothGattDescriptor
import android.bluetooth.BluetoothGattDescriptor.ENABLE_NOTIFICATION_VALUE
import android.bluetooth.BluetoothProfile
import android.bluetooth.BluetoothStatusCodes
import android.content.Context
import android.os.Build
import kotlinx.coroutines.channels.Channel
import kotlinx.coroutines.delay
import kotlinx.coroutines.sync.Mutex
import kotlinx.coroutines.sync.withLock
import kotlinx.coroutines.withTimeoutOrNull
import pqair.Link
import pqair.Reason
import pqair.Transport
import pqair.failure
import java.util.UUID
import kotlin.time.Duration.Companion.milliseconds
import kotlin.time.Duration.Companion.seconds

/** One `BluetoothGatt`. Android takes one operation at a time, so each waits here for the last one's callback. */
internal class GattLink : Link {
    private enum class Operation { CONNECT, DISCOVER, REQUEST_MTU, SUBSCRIBE, WRITE }

    private val turn = Mutex()
    private val results = Channel<Pair<Operation, Int>>(Channel.UNLIMITED)

    /** Several times the window that a central states. The protocol resends what is dropped. */
    private val notifications = Channel<ByteArray>(1024)
    private lateinit var toPeripheral: BluetoothGattCharacteristic

    @Volatile private var gatt: BluetoothGatt? = null

    @Volatile override var mtu = 23
        private set

    override val isL2cap get() = false

    private val callback = object : BluetoothGattCallback() {
        override fun onConnectionStateChange(gatt: BluetoothGatt, status: Int, state: Int) {
            if (status != GATT_SUCCESS || state == BluetoothProfile.STATE_DISCONNECTED) {
                end("the connection ended with status $status")
            } else if (state == BluetoothProfile.STATE_CONNECTED) {
                finish(Operation.CONNECT, status)
            }
        }

        override fun onServicesDiscovered(gatt: BluetoothGatt, status: Int) = finish(Operation.DISCOVER, status)

        override fun onMtuChanged(gatt: BluetoothGatt, agreed: Int, status: Int) {
            if (status == GATT_SUCCESS) mtu = agreed
            finish(Operation.REQUEST_MTU, status)
        }

        override fun onDescriptorWrite(gatt: BluetoothGatt, descriptor: BluetoothGattDescriptor, status: Int) =
            finish(Operation.SUBSCRIBE, status)

        override fun onCharacteristicWrite(gatt: BluetoothGatt, written: BluetoothGattCharacteristic, status: Int) =
            finish(Operation.WRITE, status)

        override fun onCharacteristicChanged(gatt: BluetoothGatt, from: BluetoothGattCharacteristic, value: ByteArray) {
            if (from.uuid == Transport.TO_CENTRAL) notifications.trySend(value.clone())
        }

        /** Before Android 13. The next notification overwrites the value, so it is copied at once. */
        @Suppress("DEPRECATION", "OVERRIDE_DEPRECATION")
        override fun onCharacteristicChanged(gatt: BluetoothGatt, from: BluetoothGattCharacteristic) {
            from.value?.let { onCharacteristicChanged(gatt, from, it) }
        }
    }

    suspend fun connect(context: Context, device: BluetoothDevice) {
        gatt = device.connectGatt(context, false, callback, BluetoothDevice.TRANSPORT_LE)
            ?: throw failure(Reason.BLUETOOTH, "Bluetooth is off")
        resultOf(Operation.CONNECT)
    }

    suspend fun subscribe() {
        // A stack that refuses, or never answers, still works at 23.
        withTimeoutOrNull(MTU_TIME) { perform(Operation.REQUEST_MTU) { requestMtu(LARGEST_MTU) } }
        require(Operation.DISCOVER) { discoverServices() }
        val service = gatt?.getService(Transport.SERVICE)
        val toCentral = service?.getCharacteristic(Transport.TO_CENTRAL)
        val configuration = toCentral?.getDescriptor(CLIENT_CONFIGURATION)
        toPeripheral = service?.getCharacteristic(Transport.TO_PERIPHERAL)?.takeIf { configuration != null }
            ?: throw failure(Reason.NO_SERVICE, "the peripheral has no ble-pair service")
        require(Operation.SUBSCRIBE) {
            setCharacteristicNotification(toCentral, true) && enable(checkNotNull(configuration))
        }
    }

    override suspend fun read() = notifications.receive()

    override suspend fun write(bytes: ByteArray) = require(Operation.WRITE) { writeCommand(bytes) }

    override fun close() {
        end("the connection was closed")
        // Android has only a few clients to give, and one that is not closed is never given back.
        gatt?.run {
            try {
                disconnect()
            } finally {
                close()
            }
        }
        gatt = null
    }

    @Suppress("DEPRECATION")
    private fun BluetoothGatt.enable(descriptor: BluetoothGattDescriptor) = if (takesValues) {
        wasTaken(writeDescriptor(descriptor, ENABLE_NOTIFICATION_VALUE))
    } else {
        descriptor.setValue(ENABLE_NOTIFICATION_VALUE) && writeDescriptor(descriptor)
    }

    @Suppress("DEPRECATION")
    private fun BluetoothGatt.writeCommand(bytes: ByteArray) = if (takesValues) {
        wasTaken(writeCharacteristic(toPeripheral, bytes, WRITE_TYPE_NO_RESPONSE))
    } else {
        toPeripheral.writeType = WRITE_TYPE_NO_RESPONSE
        toPeripheral.setValue(bytes) && writeCharacteristic(toPeripheral)
    }

    private fun wasTaken(status: Int) = when (status) {
        BluetoothStatusCodes.SUCCESS -> true
        BluetoothStatusCodes.ERROR_GATT_WRITE_REQUEST_BUSY -> false
        else -> throw failure(Reason.LINK_LOST, "Android refused a write with status $status")
    }

    private suspend fun require(operation: Operation, start: BluetoothGatt.() -> Boolean) {
        val status = perform(operation, start)
        // A congested stack has queued the write all the same.
        if (status == GATT_CONNECTION_CONGESTED && operation == Operation.WRITE) return delay(BUSY_PAUSE)
        if (status != GATT_SUCCESS) throw failure(Reason.LINK_LOST, "$operation failed with status $status")
    }

    /** [start] says whether the stack took the operation. A busy one is asked again until the caller gives up. */
    private suspend fun perform(operation: Operation, start: BluetoothGatt.() -> Boolean): Int = turn.withLock {
        while (true) {
            // What is left over answers an operation that was cancelled, or none of ours.
            do {
                val stale = results.tryReceive()
                stale.exceptionOrNull()?.let { throw it }
            } while (stale.isSuccess)
            if (gatt?.start() == true) break
            delay(BUSY_PAUSE)
        }
        resultOf(operation)
    }

    private suspend fun resultOf(operation: Operation): Int {
        while (true) {
            val (finished, status) = results.receive()
            if (finished == operation) return status
        }
    }

    private fun finish(operation: Operation, status: Int) {
        results.trySend(operation to status)
    }

    private fun end(why: String) {
        val fault = failure(Reason.LINK_LOST, why)
        results.close(fault)
        notifications.close(fault)
    }
}

private val takesValues get() = Build.VERSION.SDK_INT >= Build.VERSION_CODES.TIRAMISU
private const val LARGEST_MTU = 517
private val CLIENT_CONFIGURATION = UUID.fromString("00002902-0000-1000-8000-00805f9b34fb")
private val BUSY_PAUSE = 5.milliseconds
private val MTU_TIME = 5.seconds
