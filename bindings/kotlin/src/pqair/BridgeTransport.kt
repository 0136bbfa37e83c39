package pqair

import java.io.DataInputStream
import java.net.InetSocketAddress
import java.net.Socket
import java.nio.ByteBuffer

/**
 * The peripheral at [address], through the controller that `python -m pqair.bridge` lends on [port] of 127.0.0.1.
 *
 * It uses an L2CAP channel if [l2cap] allows and the peripheral has one, and otherwise GATT with up to [mtu].
 */
public class BridgeTransport(
    private val port: Int,
    private val address: String,
    private val l2cap: Boolean = true,
    private val mtu: Int = 517,
) : Transport {
    override val peer: String = address.trim().uppercase().removeSuffix("/P")

    override suspend fun open(): Link = Socket().closeOnFailure { socket ->
        socket.blocking { socket.connect(InetSocketAddress("127.0.0.1", port)) }
        socket.tcpNoDelay = true
        BridgeLink(socket).apply {
            write(byteArrayOf(if (l2cap) 1 else 0) + twoBytes(this@BridgeTransport.mtu) + address.encodeToByteArray())
            val answer = read()
            val number = ByteBuffer.wrap(answer).getChar(1).code
            if (answer[0].toInt() == REFUSED) throw failure(reasonOf(number), answer.decodeToString(3))
            isL2cap = answer[0].toInt() == 1
            mtu = number
        }
    }
}

private const val REFUSED = 2

private fun twoBytes(number: Int) = byteArrayOf((number shr 8).toByte(), number.toByte())

private class BridgeLink(private val socket: Socket) : Link {
    private val input = DataInputStream(socket.getInputStream().buffered())
    override var isL2cap = false
    override var mtu = 0

    override suspend fun read() = socket.blocking { ByteArray(input.readUnsignedShort()).also(input::readFully) }

    override suspend fun write(bytes: ByteArray) = socket.blocking {
        socket.getOutputStream().write(twoBytes(bytes.size) + bytes)
    }

    override fun close() = socket.close()
}
