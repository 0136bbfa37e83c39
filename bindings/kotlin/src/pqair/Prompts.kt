package pqair

/**
 * What the app can ask of its user. Those that are given decide the method.
 *
 * They run in the context that called [Central.pair], so on the main thread if that did. One that is still open
 * when the pairing ends is cancelled. One that throws ends the pairing, with [Reason.CALLBACK].
 */
public class Prompts(
    /** Says whether the peripheral shows these seven digits too. */
    public val compare: (suspend (number: String) -> Boolean)? = null,
    /** Gives the digits that the peripheral shows, or null to decline. It is asked `again` after a slip. */
    public val enterPasskey: (suspend (again: Boolean) -> String?)? = null,
    /** Shows digits for the user to type on the peripheral. */
    public val showPasskey: (suspend (passkey: String) -> Unit)? = null,
    /** Before connecting, gives the text of the peripheral's QR code, or null to pair without. */
    public val scanCode: (suspend () -> String?)? = null,
    /** Before connecting, carries 32 bytes to the peripheral over a confidential channel, such as NFC. */
    public val shareSecret: (suspend (secret: ByteArray) -> Unit)? = null,
) {
    /** The bits of `Abilities` in Rust. */
    internal val abilities = listOf(compare, enterPasskey, showPasskey, shareSecret)
        .withIndex()
        .sumOf { (bit, prompt) -> if (prompt == null) 0 else 1 shl bit }
}

internal const val DIGITS = 7
internal const val JUST_WORKS = 16
