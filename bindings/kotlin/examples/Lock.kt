package example

import android.app.Activity
import android.app.AlertDialog
import android.text.InputType
import android.view.View
import android.widget.EditText
import kotlinx.coroutines.CompletableDeferred
import pqair.Central
import pqair.PqairException
import pqair.Prompts
import pqair.Reason
import pqair.android.AndroidTransport
import pqair.android.KeystoreStore
import pqair.android.scan

/** An app's way to its lock. Call it from a coroutine on the main thread, once the app holds its permissions. */
class Lock(private val activity: Activity) {
    private val central = Central(KeystoreStore(activity))
    private val prompts = Prompts(
        compare = { number -> ask("Does the lock show $number?") },
        enterPasskey = { again ->
            val field = EditText(activity).apply { inputType = InputType.TYPE_CLASS_NUMBER }
            val question = if (again) "That was mistyped. Try again." else "Type the number on the lock."
            if (ask(question, field)) field.text.toString() else null
        },
        showPasskey = { passkey -> ask("Type $passkey on the lock.") },
    )

    /** Pairs the first time, and reconnects after that. Throws a `PqairException`. */
    suspend fun request(message: String): String {
        val transport = AndroidTransport(activity, scan(activity))
        val connection = try {
            central.reconnect(transport)
        } catch (failure: PqairException) {
            // Anyone can claim not to know the bond, so the user decides.
            val isLost = failure.reason in setOf(Reason.UNKNOWN_BOND, Reason.DAMAGED_BOND)
            val pairs = if (isLost) ask("Pair with the lock again?") else failure.reason == Reason.NO_BOND
            if (pairs) central.pair(transport, prompts) else throw failure
        }
        return connection.use {
            it.send(message.encodeToByteArray())
            it.receive().decodeToString()
        }
    }

    private suspend fun ask(question: String, field: View? = null): Boolean {
        val answer = CompletableDeferred<Boolean>()
        val dialog = AlertDialog.Builder(activity).setMessage(question).setView(field)
            .setPositiveButton(android.R.string.ok) { _, _ -> answer.complete(true) }
            .setNegativeButton(android.R.string.cancel, null)
            .setOnDismissListener { answer.complete(false) }
            .show()
        try {
            return answer.await()
        } finally {
            dialog.dismiss()
        }
    }
}
