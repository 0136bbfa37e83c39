package example

import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.runBlocking
import kotlinx.coroutines.withContext
import pqair.BridgeTransport
import pqair.Central
import pqair.FileStore
import pqair.PqairException
import pqair.Prompts
import pqair.Reason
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
        val connection = try {
            central.reconnect(transport)
        } catch (failure: PqairException) {
            // Anyone can claim not to know the bond, so the user decides.
            val isLost = failure.reason in setOf(Reason.UNKNOWN_BOND, Reason.DAMAGED_BOND)
            val pairs = if (isLost) ask("Pair again? [y/n]") == "y" else failure.reason == Reason.NO_BOND
            if (pairs) central.pair(transport, prompts) else throw failure
        }
        connection.use {
            it.send(message.encodeToByteArray())
            println("${it.kem} ${it.method} ${it.receive().decodeToString()}")
        }
    } catch (failure: PqairException) {
        System.err.println("${failure.reason}: ${failure.message}")
        exitProcess(1)
    }
}
