package tests

import android.bluetooth.BluetoothDevice
import android.bluetooth.BluetoothGatt
import android.bluetooth.BluetoothGattCallback
import android.bluetooth.BluetoothGattCharacteristic
import android.bluetooth.BluetoothGattDescriptor
import android.bluetooth.BluetoothGattService
import android.bluetooth.BluetoothProfile.STATE_CONNECTED
import android.bluetooth.BluetoothProfile.STATE_DISCONNECTED
import android.bluetooth.BluetoothSocket
import android.bluetooth.BluetoothStatusCodes
import android.content.Context
import android.os.Build
import kotlinx.coroutines.runBlocking
import org.robolectric.annotation.Implementation
import org.robolectric.annotation.Implements
import org.robolectric.shadow.api.Shadow
import org.robolectric.shadows.ShadowBluetoothDevice
import pqair.Link
import pqair.Transport
import java.io.IOException
import java.io.InputStream
import java.io.OutputStream
import java.util.UUID
import java.util.concurrent.Executors
import java.util.concurrent.atomic.AtomicBoolean
import java.util.concurrent.atomic.AtomicInteger
import kotlin.concurrent.thread
import kotlin.random.Random

/** What lies below Android's API. It passes frames to and from the rig's peripheral. */
class Stack(
    val rig: Rig,
    val mtu: Int = 517,
    val hasL2cap: Boolean = false,
    val isBusy: Boolean = false,
    val hasService: Boolean = true,
    val hasPermission: Boolean = true,
    /** How many connections are yet to fail with status 133. */
    var failures: Int = 0,
) {
    val random = Random(1)
    val openClients = AtomicInteger()
    val refusals = AtomicInteger()
    val overlaps = AtomicInteger()
    val longestWrite = AtomicInteger()
    val joins = AtomicInteger()

    init {
        current = this
    }

    companion object {
        lateinit var current: Stack
    }
}

@Implements(BluetoothDevice::class)
class DeviceShadow : ShadowBluetoothDevice() {
    @Implementation
    public override fun connectGatt(context: Context?, auto: Boolean, callback: BluetoothGattCallback, transport: Int) =
        Shadow.newInstanceOf(BluetoothGatt::class.java).also {
            if (!Stack.current.hasPermission) throw SecurityException("Need android.permission.BLUETOOTH_CONNECT")
            Shadow.extract<GattShadow>(it).begin(it, callback)
        }!!

    @Implementation
    public override fun createInsecureL2capChannel(psm: Int): BluetoothSocket {
        check(psm == Transport.PSM)
        return Shadow.newInstanceOf(BluetoothSocket::class.java)
    }
}

/** Takes one operation at a time, and calls back on a thread of its own. */
@Suppress("DEPRECATION")
@Implements(BluetoothGatt::class)
class GattShadow {
    private val stack = Stack.current
    private val binder = Executors.newSingleThreadExecutor { Thread(it).apply { isDaemon = true } }
    private val isWorking = AtomicBoolean()
    private val toCentral = BluetoothGattCharacteristic(Transport.TO_CENTRAL, 0x10, 0)
    private lateinit var gatt: BluetoothGatt
    private lateinit var callback: BluetoothGattCallback
    private var service: BluetoothGattService? = null
    private var mtu = 23
    private var notifies = false

    @Volatile private var link: Link? = null

    fun begin(gatt: BluetoothGatt, callback: BluetoothGattCallback) {
        this.gatt = gatt
        this.callback = callback
        stack.openClients.incrementAndGet()
        val (status, state) = if (stack.failures-- > 0) 133 to STATE_DISCONNECTED else 0 to STATE_CONNECTED
        binder.execute { callback.onConnectionStateChange(gatt, status, state) }
    }

    private fun start(work: () -> Unit, report: () -> Unit): Boolean {
        if (stack.isBusy && stack.random.nextInt(3) == 0) return false.also { stack.refusals.incrementAndGet() }
        if (isWorking.getAndSet(true)) return false.also { stack.overlaps.incrementAndGet() }
        binder.execute {
            runCatching(work)
            isWorking.set(false)
            report()
        }
        return true
    }

    @Implementation
    fun requestMtu(wanted: Int) = start({ mtu = minOf(wanted, stack.mtu) }) { callback.onMtuChanged(gatt, mtu, 0) }

    @Implementation
    fun discoverServices() = start({
        toCentral.addDescriptor(BluetoothGattDescriptor(UUID.fromString("00002902-0000-1000-8000-00805f9b34fb"), 0))
        service = BluetoothGattService(Transport.SERVICE, 0).apply {
            addCharacteristic(BluetoothGattCharacteristic(Transport.TO_PERIPHERAL, 0x0c, 0))
            addCharacteristic(toCentral)
        }
    }) { callback.onServicesDiscovered(gatt, 0) }

    @Implementation
    fun getService(uuid: UUID) = service?.takeIf { stack.hasService && it.uuid == uuid }

    @Implementation
    fun setCharacteristicNotification(which: BluetoothGattCharacteristic, on: Boolean) =
        true.also { notifies = on && which == toCentral }

    @Implementation
    fun writeDescriptor(descriptor: BluetoothGattDescriptor) = writeDescriptor(descriptor, descriptor.value) == 0

    @Implementation
    fun writeDescriptor(descriptor: BluetoothGattDescriptor, value: ByteArray) = status(
        start({
            check(notifies && value.contentEquals(BluetoothGattDescriptor.ENABLE_NOTIFICATION_VALUE))
            val link = runBlocking { stack.rig.transport(l2cap = false, mtu = mtu).open() }.also { link = it }
            thread(isDaemon = true) {
                runCatching { while (true) runBlocking { link.read() }.let { binder.execute { notify(it) } } }
                binder.execute { callback.onConnectionStateChange(gatt, 8, STATE_DISCONNECTED) }
            }
        }) { callback.onDescriptorWrite(gatt, descriptor, 0) },
    )

    private fun notify(value: ByteArray) {
        if (Build.VERSION.SDK_INT >= 33) {
            callback.onCharacteristicChanged(gatt, toCentral, value)
        } else {
            callback.onCharacteristicChanged(gatt, toCentral.apply { setValue(value) })
        }
        value.fill(0)
    }

    @Implementation
    fun writeCharacteristic(to: BluetoothGattCharacteristic) = writeCharacteristic(to, to.value, to.writeType) == 0

    @Implementation
    fun writeCharacteristic(to: BluetoothGattCharacteristic, value: ByteArray, type: Int): Int {
        check(to.uuid == Transport.TO_PERIPHERAL && type == BluetoothGattCharacteristic.WRITE_TYPE_NO_RESPONSE)
        stack.longestWrite.accumulateAndGet(value.size, ::maxOf)
        val result = if (stack.isBusy && stack.random.nextInt(9) == 0) BluetoothGatt.GATT_CONNECTION_CONGESTED else 0
        return status(
            start({
                runBlocking { link?.write(value) }
            }) { callback.onCharacteristicWrite(gatt, to, result) },
        )
    }

    private fun status(wasTaken: Boolean) = if (wasTaken) 0 else BluetoothStatusCodes.ERROR_GATT_WRITE_REQUEST_BUSY

    @Implementation
    fun disconnect() {
        link?.close()
    }

    @Implementation
    fun close() {
        stack.openClients.decrementAndGet()
    }
}

/** A stream that keeps no boundaries: it splits what is written, and splits and joins what is read. */
@Implements(BluetoothSocket::class)
class SocketShadow {
    private val stack = Stack.current
    private var link: Link? = null
    private val arrived = java.util.concurrent.LinkedBlockingQueue<ByteArray>()
    private val unread = ArrayDeque<Byte>()

    @Implementation
    fun connect() {
        if (!stack.hasL2cap) throw IOException("read failed, socket might closed or timeout, read ret: -1")
        val link = runBlocking { stack.rig.transport().open() }.also { link = it }
        check(link.isL2cap)
        thread(isDaemon = true) {
            runCatching { while (true) arrived.put(runBlocking { link.read() }) }
            arrived.put(ByteArray(0))
        }
    }

    @Implementation
    fun getMaxTransmitPacketSize() = checkNotNull(link).mtu

    @Implementation
    fun getOutputStream(): OutputStream = object : OutputStream() {
        override fun write(byte: Int) = write(byteArrayOf(byte.toByte()))

        override fun write(bytes: ByteArray) = runBlocking {
            val at = stack.random.nextInt(1, bytes.size)
            listOf(bytes.copyOf(at), bytes.copyOfRange(at, bytes.size)).forEach { checkNotNull(link).write(it) }
        }
    }

    @Implementation
    fun getInputStream(): InputStream = object : InputStream() {
        override fun read() = throw UnsupportedOperationException()

        override fun read(out: ByteArray): Int {
            if (unread.isEmpty()) unread += arrived.take().orClosed().asList()
            // Lets the frames that follow catch up.
            Thread.sleep(1)
            while (arrived.peek()?.isNotEmpty() == true) {
                unread += arrived.take().asList()
                stack.joins.incrementAndGet()
            }
            val length = minOf(unread.size, stack.random.nextInt(1, if (stack.random.nextBoolean()) 4 else 700))
            return length.also { repeat(it) { at -> out[at] = unread.removeFirst() } }
        }

        private fun ByteArray.orClosed() = if (isEmpty()) throw IOException("bt socket closed") else this
    }

    @Implementation
    fun close() {
        link?.close()
    }
}
