package example

import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.runBlocking
import kotlinx.coroutines.withContext
import pqair.BridgeTransport
import pqair.Central
import pqair.FileStore
import pqair.PqairException
import pqair.Prompts
import java.io.File
import kotlin.system.exitProcess

private suspend fun ask(question: String) = withContext(Dispatchers.IO) {
    println(question)
    readlnOrNull()?.trim()
}

/** Pairs or reconnects, and exchanges a message. Arguments: BRIDGE_PORT ADDRESS BOND_DIRECTORY MESSAGE */
fun main(arguments: Array<String>) = runBlocking {
    val (port, address, bonds, message) = arguments
    val central = Central(FileStore(File(bonds)))
    val transport = BridgeTransport(port.toInt(), address)
    val prompts = Prompts(
        compare = { number -> ask("Does it show $number? [y/n]") == "y" },
        enterPasskey = { again -> ask(if (again) "Try again:" else "Passkey:") },
        showPasskey = { passkey -> println("Type $passkey on the peripheral") },
    )
    try {
        val isBonded = transport.peer in central.peers()
        val connection = if (isBonded) central.reconnect(transport) else central.pair(transport, prompts)
        connection.use {
            it.send(message.encodeToByteArray())
            println("${it.kem} ${it.method} ${it.receive().decodeToString()}")
        }
    } catch (failure: PqairException) {
        System.err.println("${failure.reason}: ${failure.message}")
        exitProcess(1)
    }
}
