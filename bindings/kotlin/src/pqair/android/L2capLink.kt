package pqair.android

import android.bluetooth.BluetoothDevice
import android.bluetooth.BluetoothSocket
import pqair.Link
import pqair.Transport
import pqair.blocking
import pqair.closeOnFailure
import java.io.EOFException
import java.io.IOException

/** A credit-based channel. [gatt] holds the connection under it, and ends that when it is closed. */
internal class L2capLink private constructor(private val socket: BluetoothSocket, private val gatt: GattLink) : Link {
    private val buffer = ByteArray(2048)
    override val isL2cap get() = true
    override val mtu = socket.maxTransmitPacketSize

    override suspend fun read() = socket.blocking {
        val length = socket.inputStream.read(buffer)
        if (length < 0) throw EOFException("the peripheral closed the channel") else buffer.copyOf(length)
    }

    override suspend fun write(bytes: ByteArray) = socket.blocking { socket.outputStream.write(bytes) }

    override fun close() = gatt.use { socket.close() }

    companion object {
        /** Gives null if the peripheral refuses the channel. It is "insecure" in that it needs no Bluetooth bond. */
        suspend fun open(device: BluetoothDevice, gatt: GattLink): L2capLink? = try {
            device.createInsecureL2capChannel(Transport.PSM).closeOnFailure { socket ->
                socket.blocking { socket.connect() }
                L2capLink(socket, gatt)
            }
        } catch (_: IOException) {
            null
        }
    }
}
