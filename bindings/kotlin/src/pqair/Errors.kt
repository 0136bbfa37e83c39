package pqair

import kotlinx.coroutines.currentCoroutineContext
import kotlinx.coroutines.ensureActive

/** The cause of a [PqairException]. The manual says what to do about each. */
public enum class Reason(internal val code: Int) {
    LINK_LOST(100),
    TIMEOUT(101),
    UNKNOWN_BOND(102),
    NOT_PAIRABLE(103),
    BACKING_OFF(104),
    JUST_WORKS_REFUSED(105),
    SECRET_MISMATCH(106),
    WEAKER_THAN_BOND(107),
    NO_COMMON_KEM(108),
    NOT_AUTHENTIC(109),
    PEER_DECLINED(110),
    PROTOCOL(111),
    UNREACHABLE(150),
    NO_SERVICE(151),
    UNCONFIRMED(152),

    CLOSED(200),
    DECLINED(201),
    NO_BOND(202),
    INVALID_CODE(203),
    INVALID_ARGUMENT(204),
    BUSY(250),
    CALLBACK(251),

    DAMAGED_BOND(300),
    RANDOM(301),
    STORAGE(350),
    BLUETOOTH(351),
    NO_NATIVE_LIBRARY(352),
}

/** Any failure of this package. Its class says whose fault it is. */
public sealed class PqairException(public val reason: Reason, message: String, cause: Throwable?) :
    Exception(message, cause)

/** The fault of the peripheral, the radio link, or someone on it. */
public class PeerException(reason: Reason, message: String, cause: Throwable? = null) :
    PqairException(reason, message, cause)

/** The fault of the app, or the choice of its user. */
public class CallerException(reason: Reason, message: String, cause: Throwable? = null) :
    PqairException(reason, message, cause)

/** The fault of this phone or computer: its storage, Bluetooth stack or random generator. */
public class PlatformException(reason: Reason, message: String, cause: Throwable? = null) :
    PqairException(reason, message, cause)

internal fun reasonOf(code: Int): Reason = Reason.entries.find { it.code == code } ?: Reason.PROTOCOL

internal fun failure(reason: Reason, message: String, cause: Throwable? = null): PqairException =
    when (reason.code / 100) {
        1 -> PeerException(reason, message, cause)
        2 -> CallerException(reason, message, cause)
        else -> PlatformException(reason, message, cause)
    }

/** Makes another's exception the cause of one of ours, unless this coroutine has been cancelled. */
internal suspend inline fun <T> failingAs(reason: Reason, what: String, work: () -> T): T = try {
    work()
} catch (cause: Exception) {
    currentCoroutineContext().ensureActive()
    throw cause as? PqairException ?: failure(reason, "$what: ${cause.message ?: cause}", cause)
}
