/* pqair: post-quantum key establishment for small devices. docs/how-to/c.md has the first steps,
 * and docs/reference/c-interface.md the rules.
 *
 * Generated from crates/device/c/src with cbindgen, by `PQAIR_WRITE_HEADER=1 cargo test -p pqair-c`.
 *
 * - A function returns a negative error, or else 0, a length or a yes of 1.
 * - A state is static or zeroed memory until its `init`, and must not move until its `wipe`. What
 *   it keeps must stay in place for as long. Buffers that overlap give PQAIR_ERROR_OVERLAP, unless
 *   the function says otherwise or only reads them.
 * - A failed `init` leaves the state wiped. Any other error leaves it as it was, unless the
 *   function says otherwise.
 * - If an `init` or a first handshake fails, pqair_client_check, pqair_server_check or
 *   pqair_tls_check_key says whether your settings, sizes or key are at fault.
 * - Compile against the header of the library that you link. Structures may gain fields at their
 *   ends, so initialise them by name.
 * - One state takes one call at a time. Times are milliseconds on any clock that never goes back.
 */
#ifndef PQAIR_H
#define PQAIR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PQAIR_VERSION "0.1.0"

/* A state is aligned for the widest integer of its machine. */
#if UINTPTR_MAX <= UINT32_MAX
#define PQAIR_ALIGNED
#elif defined _MSC_VER
#define PQAIR_ALIGNED __declspec(align(16))
#else
#define PQAIR_ALIGNED __attribute__((aligned(16)))
#endif

/* Initialises a pqair_bytes, pqair_buffer or pqair_scratch with a whole array. */
#define PQAIR_ARRAY(array) {(array), sizeof(array) / sizeof *(array)}
/* Adding 0 lets the two be constants of different enums. */
#define PQAIR_MAX(a, b) ((a) + 0 > (b) + 0 ? (a) + 0 : (b) + 0)

/* The stack that a job's calls need on this core, with any algorithm. Add your callbacks' and your
 * interrupts'. They are not defined on a host. */
#if defined __ARM_ARCH_7EM__
#define PQAIR_BY_CORE(m4, m33, m0plus, rv32) (m4)
#elif defined __ARM_ARCH_8M_MAIN__
#define PQAIR_BY_CORE(m4, m33, m0plus, rv32) (m33)
#elif defined __ARM_ARCH_6M__ || defined __ARM_ARCH_8M_BASE__
#define PQAIR_BY_CORE(m4, m33, m0plus, rv32) (m0plus)
#elif defined __riscv && __riscv_xlen == 32
#define PQAIR_BY_CORE(m4, m33, m0plus, rv32) (rv32)
#endif
#ifdef PQAIR_BY_CORE
#define PQAIR_PAIRING_STACK_BYTES PQAIR_BY_CORE(4608, 4608, 4864, 4608)
#define PQAIR_EDHOC_STACK_BYTES PQAIR_BY_CORE(8960, 8960, 9472, 8704)
#define PQAIR_TLS_STACK_BYTES PQAIR_BY_CORE(5888, 5888, 5888, 5888)
/* Add this to the job's if it checks Falcon's signatures. */
#define PQAIR_FALCON_STACK_BYTES PQAIR_BY_CORE(3328, 3328, 3328, 3328)
#define PQAIR_VERIFY_STACK_BYTES PQAIR_BY_CORE(1792, 1792, 2048, 1792)
#endif

/* What each slot of a pqair_storage needs for a record with this much content. */
#define PQAIR_SLOT_LEN(content_len) (((content_len) + 12 + 31) / 32 * 32)
/* The slots of a pqair_bond_table with this many places. */
#define PQAIR_BOND_TABLE_SLOTS(capacity) (PQAIR_RECORD_SLOTS * (1 + (capacity)))

/* Initialisers for the 16 bytes of ble-pair's UUIDs, least significant first, as they are sent. The
 * central writes to the first characteristic, and the peripheral notifies on the second. */
#define PQAIR_BLE_UUID_BYTES(number) \
  0xf4, 0xb2, 0xa1, 0xe7, 0x0d, 0x5c, 0x1e, 0x9b, 0x72, 0x4c, 0x69, 0x61, (number), 0x00, 0x71, 0x70
#define PQAIR_BLE_SERVICE_UUID PQAIR_BLE_UUID_BYTES(0)
#define PQAIR_BLE_TO_PERIPHERAL_UUID PQAIR_BLE_UUID_BYTES(1)
#define PQAIR_BLE_TO_CENTRAL_UUID PQAIR_BLE_UUID_BYTES(2)

/* In the sizes below, `kem` is a prefix such as PQAIR_ML_KEM_512. */

/* The longest EDHOC message. `extra` is for a credential that either end sends. */
#define PQAIR_MESSAGE_LEN(kem, signature_len, extra) \
  (PQAIR_MAX(kem##_PUBLIC_KEY_LEN, kem##_CIPHERTEXT_LEN + (signature_len)) + (extra) + 80)
/* Any datagram that this end sends. A peer with larger blocks may send up to 1,152 bytes. */
#define PQAIR_DATAGRAM_LEN(block_size) ((block_size) + 192)
/* By KEM or PSK, `held` is for the peer's credential with any issuers that it sends, and for ours if
 * it is sent or with PSK. A pinned credential that the peer also sends counts twice. */
#define PQAIR_ROOM_LEN(held) ((held) + 160)
#define PQAIR_CLIENT_ROOM_LEN(kem, held) \
  PQAIR_MAX(kem##_SECRET_KEY_LEN + kem##_PUBLIC_KEY_LEN, PQAIR_ROOM_LEN(held))
/* For the longest message, and the longest payloads of a request and of a response. A path
 * and query of over 64 bytes count as part of the request. */
#define PQAIR_CLIENT_BUFFER_LEN(message_len, request_len, response_len)                        \
  (PQAIR_MAX(message_len, response_len) + ((request_len) < 1024 ? (request_len) : 1024) + \
   ((response_len) < 1024 ? (response_len) : 1024) + (request_len) + 384)
/* A certificate request. A KEM's key has 32 in place of the signature's length. */
#define PQAIR_REQUEST_LEN(subject_len, public_key_len, signature_len) \
  ((subject_len) + (public_key_len) + (signature_len) + PQAIR_REQUEST_OVERHEAD)
/* The least buffer of a client that checks in, for the longest certificate or root that it may get. */
#define PQAIR_ENROLMENT_BUFFER_LEN(request_len, certificate_len) \
  PQAIR_CLIENT_BUFFER_LEN(0, request_len, (certificate_len) + PQAIR_ANSWER_OVERHEAD)
/* For the longest of a certificate, a root, and a secret key together with its public key. */
#define PQAIR_ENROLMENT_SLOT_LEN(longest) PQAIR_SLOT_LEN((longest) + 2)
#define PQAIR_SERVER_MESSAGE_LEN(kem, message_len, block_size) \
  ((message_len) + PQAIR_MAX(kem##_PUBLIC_KEY_LEN + 64, PQAIR_DATAGRAM_LEN(block_size)))
/* `held` is the longer of the server's certificate, with any intermediate, and its key with a
 * signature and 22 bytes. The buffer must also hold the KEM's keys and ciphertext, and 512 bytes. */
#define PQAIR_TLS_BUFFER_LEN(record_len, held) ((record_len) + (held) + PQAIR_TLS_BUFFER_OVERHEAD)
/* For a server's tickets of this length. pqair's gateway gives 32 bytes. */
#define PQAIR_TLS_TICKET_LEN(ticket_len) ((ticket_len) + PQAIR_TLS_TICKET_OVERHEAD)
/* For the largest KEM that a pairing offers. `begins` is true for the end with decapsulators. */
#define PQAIR_PAIRING_BUFFER_LEN(kem, begins) \
  (((begins) ? kem##_SECRET_KEY_LEN : 0) + kem##_PUBLIC_KEY_LEN + kem##_CIPHERTEXT_LEN)

// success
#define PQAIR_OK (0)

// a pointer or a setting that is needed is null
#define PQAIR_ERROR_NULL (-1)

// a buffer is too short, or a key has the wrong length
#define PQAIR_ERROR_BUFFER (-2)

// the state is not initialised, or was moved, or is in use
#define PQAIR_ERROR_STATE (-3)

// the call is out of order
#define PQAIR_ERROR_ORDER (-4)

// the last request or message is still under way
#define PQAIR_ERROR_BUSY (-5)

// an argument is out of range
#define PQAIR_ERROR_ARGUMENT (-6)

// the algorithms, the method and the credentials do not fit together
#define PQAIR_ERROR_CONFIG (-7)

// a key of ours is invalid or not its credential's, or a bond or a printed secret is invalid
#define PQAIR_ERROR_KEY (-8)

// the random generator failed
#define PQAIR_ERROR_RANDOM (-9)

// the secure element failed
#define PQAIR_ERROR_HARDWARE (-10)

// the message could not be read
#define PQAIR_ERROR_UNREADABLE (-11)

// the peer sent something malformed
#define PQAIR_ERROR_MALFORMED (-12)

// authentication failed: the peer's key or our own is wrong, or a message was altered
#define PQAIR_ERROR_AUTHENTICATION (-13)

// the signature is invalid
#define PQAIR_ERROR_SIGNATURE (-14)

// a certificate or claims set in the settings is invalid
#define PQAIR_ERROR_CREDENTIAL (-15)

// the peer's credential is not trusted
#define PQAIR_ERROR_UNTRUSTED (-16)

// the peer's version or parameters are not supported
#define PQAIR_ERROR_INCOMPATIBLE (-17)

// the peer pairs only on a curve or with the debug key, which is not allowed
#define PQAIR_ERROR_POLICY (-18)

// the peer refused
#define PQAIR_ERROR_REFUSED (-19)

// the server answered without protection
#define PQAIR_ERROR_UNPROTECTED (-20)

// no answer came in time
#define PQAIR_ERROR_TIMEOUT (-21)

// the user or the program gave up
#define PQAIR_ERROR_CANCELLED (-22)

// too many attempts have failed; try again later
#define PQAIR_ERROR_BACKING_OFF (-23)

// that is not a passkey
#define PQAIR_ERROR_PASSKEY (-24)

// the operation failed
#define PQAIR_ERROR_OTHER (-25)

// the outcome is unknown: the request may have run
#define PQAIR_ERROR_OUTCOME_UNKNOWN (-26)

// two buffers overlap, and one of them is written
#define PQAIR_ERROR_OVERLAP (-27)

// a CA needs a unix_time in 2001 or later, or else no_clock
#define PQAIR_ERROR_CLOCK (-28)

// the server's certificate has expired since the handshake
#define PQAIR_ERROR_EXPIRED (-29)

// a certificate of the peer's chain is revoked
#define PQAIR_ERROR_REVOKED (-30)

// a revocation list cannot be read, or its CA has not signed it
#define PQAIR_ERROR_CRL (-31)

// the storage failed
#define PQAIR_ERROR_STORAGE (-32)

// the storage has too few slots, or they are too short
#define PQAIR_ERROR_STORAGE_SIZE (-33)

// a slot of the storage holds a record of another kind
#define PQAIR_ERROR_STORAGE_KIND (-34)

// a stored record is of a newer version
#define PQAIR_ERROR_STORAGE_VERSION (-35)

// the peer's certificate or claims set is malformed
#define PQAIR_ERROR_CERT_MALFORMED (-36)

// a certificate uses an algorithm that is not supported
#define PQAIR_ERROR_CERT_ALGORITHM (-37)

// a certificate is signed with an algorithm that has no verifier here
#define PQAIR_ERROR_CERT_NO_VERIFIER (-38)

// a certificate has a critical extension that is not supported
#define PQAIR_ERROR_CERT_EXTENSION (-39)

// a certificate is not valid yet
#define PQAIR_ERROR_CERT_NOT_YET_VALID (-40)

// a certificate has expired
#define PQAIR_ERROR_CERT_EXPIRED (-41)

// the peer's chain leads to no trusted CA
#define PQAIR_ERROR_CERT_UNKNOWN_CA (-42)

// a CA has the name of a certificate's issuer, but another key
#define PQAIR_ERROR_CERT_WRONG_ISSUER (-43)

// a certificate's signature is invalid
#define PQAIR_ERROR_CERT_SIGNATURE (-44)

// a certificate's issuer is no CA
#define PQAIR_ERROR_CERT_NOT_A_CA (-45)

// a certificate does not allow this use of its key
#define PQAIR_ERROR_CERT_KEY_USAGE (-46)

// a CA has more CAs below it than it allows
#define PQAIR_ERROR_CERT_PATH_LENGTH (-47)

// a certificate is not for the peer's role, as client or server
#define PQAIR_ERROR_CERT_PURPOSE (-48)

// the peer's certificate is not for that host name or address
#define PQAIR_ERROR_CERT_HOST (-49)

// a certificate has a classical key, below a post-quantum CA
#define PQAIR_ERROR_CERT_CLASSICAL (-50)

// the peer's chain is too long, or has too many possible issuers
#define PQAIR_ERROR_CERT_TOO_COMPLEX (-51)

// the peer named a credential that we do not hold
#define PQAIR_ERROR_UNKNOWN_CREDENTIAL (-52)

// the peer's key does not fit the cipher suite
#define PQAIR_ERROR_UNSUITABLE_KEY (-53)

// the peer's method of authentication is not accepted
#define PQAIR_ERROR_METHOD (-54)

// the two ends have no KEM or cipher suite in common
#define PQAIR_ERROR_NO_COMMON_ALGORITHM (-55)

// the peer sent critical authorisation data that is not understood
#define PQAIR_ERROR_CRITICAL_EAD (-56)

// the application declined the handshake
#define PQAIR_ERROR_DECLINED (-57)

// the server does not speak TLS
#define PQAIR_ERROR_NOT_TLS (-58)

// the peer sent a message out of turn
#define PQAIR_ERROR_OUT_OF_TURN (-59)

// a wrong passkey, or a party in the middle
#define PQAIR_ERROR_COMMITMENT (-60)

// the offer of a KEM was stripped on the way
#define PQAIR_ERROR_DOWNGRADE (-61)

// a protected message is not authentic
#define PQAIR_ERROR_FORGED (-62)

// only Just Works is possible, and the policy does not allow that
#define PQAIR_ERROR_JUST_WORKS (-63)

// out-of-band data is missing or already used
#define PQAIR_ERROR_OOB_MISSING (-64)

// the peer's numbers have no check digit; update it, or pair out of band
#define PQAIR_ERROR_NO_CHECK_DIGIT (-65)

// the peer asks to pair, and this device is not in pairing mode
#define PQAIR_ERROR_NOT_PAIRABLE (-66)

// the peer's bond is unknown
#define PQAIR_ERROR_UNKNOWN_BOND (-67)

// a weaker pairing cannot replace a bond
#define PQAIR_ERROR_WEAKER_THAN_BOND (-68)

// the user rejected the comparison
#define PQAIR_ERROR_USER_REFUSED (-69)

// that passkey has been tried; start again on the other device
#define PQAIR_ERROR_PASSKEY_REUSED (-70)

// the table of bonds is full; remove one first
#define PQAIR_ERROR_TABLE_FULL (-71)

// the gateway issues no certificates to this device
#define PQAIR_ERROR_NO_ISSUER (-72)

// the new certificate is not for our key and name, or has expired
#define PQAIR_ERROR_WRONG_CERTIFICATE (-73)

// the new root is not the successor of ours
#define PQAIR_ERROR_NOT_A_SUCCESSOR (-74)

// the connection still rests on an earlier credential
#define PQAIR_ERROR_STALE_CONNECTION (-75)

// Bytes of a public key.
#define PQAIR_ML_KEM_512_PUBLIC_KEY_LEN (800)

// Bytes of a secret key.
#define PQAIR_ML_KEM_512_SECRET_KEY_LEN (832)

// Bytes of a ciphertext.
#define PQAIR_ML_KEM_512_CIPHERTEXT_LEN (768)

// Words of scratch for either side.
#define PQAIR_ML_KEM_512_SCRATCH_WORDS (320)

// Bytes of a public key.
#define PQAIR_ML_KEM_768_PUBLIC_KEY_LEN (1184)

// Bytes of a secret key.
#define PQAIR_ML_KEM_768_SECRET_KEY_LEN (1216)

// Bytes of a ciphertext.
#define PQAIR_ML_KEM_768_CIPHERTEXT_LEN (1088)

// Words of scratch for either side.
#define PQAIR_ML_KEM_768_SCRATCH_WORDS (416)

// Bytes of a public key.
#define PQAIR_ML_KEM_1024_PUBLIC_KEY_LEN (1568)

// Bytes of a secret key.
#define PQAIR_ML_KEM_1024_SECRET_KEY_LEN (1600)

// Bytes of a ciphertext.
#define PQAIR_ML_KEM_1024_CIPHERTEXT_LEN (1568)

// Words of scratch for either side.
#define PQAIR_ML_KEM_1024_SCRATCH_WORDS (512)

// Bytes of a public key.
#define PQAIR_P256_ML_KEM_768_PUBLIC_KEY_LEN (1248)

// Bytes of a secret key.
#define PQAIR_P256_ML_KEM_768_SECRET_KEY_LEN (1248)

// Bytes of a ciphertext.
#define PQAIR_P256_ML_KEM_768_CIPHERTEXT_LEN (1152)

// Words of scratch for either side.
#define PQAIR_P256_ML_KEM_768_SCRATCH_WORDS (416)

// Bytes of a public key.
#define PQAIR_X25519_ML_KEM_768_PUBLIC_KEY_LEN (1216)

// Bytes of a secret key.
#define PQAIR_X25519_ML_KEM_768_SECRET_KEY_LEN (1248)

// Bytes of a ciphertext.
#define PQAIR_X25519_ML_KEM_768_CIPHERTEXT_LEN (1120)

// Words of scratch for either side.
#define PQAIR_X25519_ML_KEM_768_SCRATCH_WORDS (416)

// Bytes of a public key.
#define PQAIR_ML_DSA_44_PUBLIC_KEY_LEN (1312)

// Bytes of a secret key.
#define PQAIR_ML_DSA_44_SECRET_KEY_LEN (2560)

// Bytes of a signature.
#define PQAIR_ML_DSA_44_SIGNATURE_LEN (2420)

// Words of scratch for the signer.
#define PQAIR_ML_DSA_44_SIGNER_SCRATCH_WORDS (1536)

// Words of scratch for the verifier.
#define PQAIR_ML_DSA_44_VERIFIER_SCRATCH_WORDS (384)

// Words of scratch for the signer from a seed.
#define PQAIR_ML_DSA_44_SEED_SIGNER_SCRATCH_WORDS (2504)

// Bytes of a public key.
#define PQAIR_ML_DSA_65_PUBLIC_KEY_LEN (1952)

// Bytes of a secret key.
#define PQAIR_ML_DSA_65_SECRET_KEY_LEN (4032)

// Bytes of a signature.
#define PQAIR_ML_DSA_65_SIGNATURE_LEN (3309)

// Words of scratch for the signer.
#define PQAIR_ML_DSA_65_SIGNER_SCRATCH_WORDS (1280)

// Words of scratch for the verifier.
#define PQAIR_ML_DSA_65_VERIFIER_SCRATCH_WORDS (384)

// Words of scratch for the signer from a seed.
#define PQAIR_ML_DSA_65_SEED_SIGNER_SCRATCH_WORDS (2776)

// Bytes of a public key.
#define PQAIR_ML_DSA_87_PUBLIC_KEY_LEN (2592)

// Bytes of a secret key.
#define PQAIR_ML_DSA_87_SECRET_KEY_LEN (4896)

// Bytes of a signature.
#define PQAIR_ML_DSA_87_SIGNATURE_LEN (4627)

// Words of scratch for the signer.
#define PQAIR_ML_DSA_87_SIGNER_SCRATCH_WORDS (1536)

// Words of scratch for the verifier.
#define PQAIR_ML_DSA_87_VERIFIER_SCRATCH_WORDS (384)

// Words of scratch for the signer from a seed.
#define PQAIR_ML_DSA_87_SEED_SIGNER_SCRATCH_WORDS (3408)

// Each write to a `pqair_storage` begins at a multiple of this, and is a multiple of it long.
#define PQAIR_STORAGE_WRITE_LEN (32)

// The slots that one stored record takes.
#define PQAIR_RECORD_SLOTS (2)

// The other end, or someone between, sent something wrong or nothing. Try again later.
#define PQAIR_BLAME_PEER (1)

// The program or its user asked for something that cannot be done.
#define PQAIR_BLAME_CALLER (2)

// The generator, the clock, the storage or other hardware failed.
#define PQAIR_BLAME_SYSTEM (3)

// The most KEMs that a pairing offers.
#define PQAIR_MAX_KEMS (4)

// The most bonds that a peripheral is given.
#define PQAIR_MAX_BONDS (8)

// Bytes of a stored bond.
#define PQAIR_BOND_LEN (44)

// Bytes that each slot of a `pqair_bond_table` needs.
#define PQAIR_BOND_TABLE_SLOT_LEN (64)

// Bytes of the data that passes out of band.
#define PQAIR_OOB_LEN (32)

// Bytes of a stored backoff.
#define PQAIR_BACKOFF_LEN (44)

// The least buffer of `ble-pair`.
#define PQAIR_BLE_MIN_BUFFER_LEN (1056)

// The longest message of its channel.
#define PQAIR_BLE_MAX_MESSAGE_LEN (512)

// Its longest frame.
#define PQAIR_BLE_MAX_FRAME_LEN (512)

// The PSM on which its peripheral listens, if it has credit-based channels.
#define PQAIR_BLE_PSM (182)

// The peer has failed for a reason of its own.
#define PQAIR_BLE_REFUSED_LOCAL_FAILURE (0)

// A message was malformed or out of turn.
#define PQAIR_BLE_REFUSED_MALFORMED (1)

// The peer does not support our version.
#define PQAIR_BLE_REFUSED_VERSION (2)

// The two ends have no KEM in common.
#define PQAIR_BLE_REFUSED_NO_COMMON_KEM (3)

// Only Just Works is possible, and the peer's policy does not allow that.
#define PQAIR_BLE_REFUSED_JUST_WORKS (4)

// Out-of-band data is missing.
#define PQAIR_BLE_REFUSED_OOB_MISSING (5)

// We have failed to authenticate, as after a wrong passkey.
#define PQAIR_BLE_REFUSED_AUTHENTICATION (6)

// The peer's user has declined, or its program has cancelled.
#define PQAIR_BLE_REFUSED_DECLINED (7)

// Too many attempts have failed. Try again later.
#define PQAIR_BLE_REFUSED_BACKING_OFF (8)

// The peripheral does not have our bond. Pair again.
#define PQAIR_BLE_REFUSED_UNKNOWN_BOND (9)

// The pairing would be weaker than the bond that it is to replace.
#define PQAIR_BLE_REFUSED_WEAKER_THAN_BOND (10)

// The peer has waited too long.
#define PQAIR_BLE_REFUSED_TIMEOUT (11)

// The peripheral is not in pairing mode. Ask the user to put it there.
#define PQAIR_BLE_REFUSED_NOT_PAIRABLE (12)

// The longest PDU of Classic pairing.
#define PQAIR_BREDR_MAX_PDU_LEN (17)

// The fixed L2CAP channel on which its keys may travel. The Bluetooth SIG has not assigned it.
#define PQAIR_BREDR_ACL_CHANNEL (62)

// The longest frame there, without L2CAP's header.
#define PQAIR_BREDR_MAX_FRAME_LEN (1017)

// Bytes of its link key, and of its encryption key.
#define PQAIR_BREDR_KEY_LEN (16)

// The device can show a number.
#define PQAIR_IO_DISPLAY_ONLY (0)

// It can show a number, and take a yes or a no.
#define PQAIR_IO_DISPLAY_YES_NO (1)

// It can take a number.
#define PQAIR_IO_KEYBOARD_ONLY (2)

// It can do neither, so it pairs by Just Works.
#define PQAIR_IO_NONE (3)

// It can show and take a number.
#define PQAIR_IO_KEYBOARD_DISPLAY (4)

// The most entries in any other list of a TLS client.
#define PQAIR_TLS_MAX_LIST (4)

// The most CAs or keys that it trusts.
#define PQAIR_TLS_MAX_TRUSTED (2)

// The most data that a TLS record holds.
#define PQAIR_TLS_FULL_RECORD_LEN (16384)

// What its buffer needs beside a record's data and what it holds.
#define PQAIR_TLS_BUFFER_OVERHEAD (76)

// What a stored ticket has beside the server's bytes.
#define PQAIR_TLS_TICKET_OVERHEAD (107)

// The most items of authorisation data that an EDHOC end sends, and the most labels that it knows.
#define PQAIR_MAX_EAD (4)

// The most revocation lists of an end.
#define PQAIR_MAX_CRLS (4)

// The slots of the storage that an enrolment takes.
#define PQAIR_ENROLMENT_SLOTS (6)

// What a certificate request needs beside its subject, its public key and its signature.
#define PQAIR_REQUEST_OVERHEAD (80)

// What an answer needs beside the certificate in it.
#define PQAIR_ANSWER_OVERHEAD (48)

// The check-in is over, and the connection is the application's.
#define PQAIR_NEXT_DONE (0)

// Send the check-in's next request, on the same connection.
#define PQAIR_NEXT_REQUEST (1)

// The credentials have changed. Drop the connection, with any stored context, ticket or
// resumption key, and send the next request on a new one.
#define PQAIR_NEXT_RECONNECT (2)

// `x5t`: our certificate is named by its hash. The peer must hold it.
#define PQAIR_REFERENCE_THUMBPRINT (0)

// `kid`: our credential is named by its key identifier. The peer must hold it.
#define PQAIR_REFERENCE_KID (1)

// `x5chain` or `kccs`: our credential is sent.
#define PQAIR_REFERENCE_VALUE (2)

// The peer does not accept our method, credential or proof, or has failed itself. A client
// reads which with `pqair_client_refusal`.
#define PQAIR_EDHOC_REFUSED_UNSPECIFIED (1)

// The peer does not hold the credential that we named. If it trusts a CA, set `reference` to
// `PQAIR_REFERENCE_VALUE`.
#define PQAIR_EDHOC_REFUSED_UNKNOWN_CREDENTIAL (3)

// A method of CoAP.
#define PQAIR_COAP_GET (1)

// A method of CoAP.
#define PQAIR_COAP_POST (2)

// A method of CoAP.
#define PQAIR_COAP_PUT (3)

// A method of CoAP.
#define PQAIR_COAP_DELETE (4)

// 2.04. A status is its class times 32, plus its detail.
#define PQAIR_COAP_CHANGED (68)

// 2.02.
#define PQAIR_COAP_DELETED (66)

// 2.05.
#define PQAIR_COAP_CONTENT (69)

// 4.04.
#define PQAIR_COAP_NOT_FOUND (132)

// The handshake, the request or the channel has failed.
#define PQAIR_EVENT_FAILED (1)

// The handshake has succeeded.
#define PQAIR_EVENT_CONNECTED (2)

// A client's request has its response.
#define PQAIR_EVENT_RESPONSE (3)

// A request waits for the server's response.
#define PQAIR_EVENT_REQUEST (4)

// Show the number, for the user to type on the peer.
#define PQAIR_EVENT_SHOW_PASSKEY (5)

// Ask the user for the passkey, of as many `digits` as the event has, and call
// `pqair_pairing_enter_passkey`.
#define PQAIR_EVENT_ENTER_PASSKEY (6)

// Ask whether the peer shows the number too, and call `pqair_pairing_confirm`.
#define PQAIR_EVENT_COMPARE (7)

// Call `pqair_bond_table_store`, or store what `pqair_backoff_to_bytes` gives, before the next
// `pqair_pairing_compute`.
#define PQAIR_EVENT_STORE_BACKOFF (8)

// Call `pqair_bond_table_store`. Or store what `pqair_ble_bond_to_store` gives, and then call
// `pqair_ble_bond_stored`.
#define PQAIR_EVENT_STORE_BOND (32)

// Store what `pqair_tls_ticket` gives, in place of the last. It may be nothing.
#define PQAIR_EVENT_STORE_TICKET (9)

// There is data for `pqair_tls_read`. This comes again until it has all been read.
#define PQAIR_EVENT_READABLE (10)

// The server has said that it wrote all. A stream that ends without this was cut short.
#define PQAIR_EVENT_CLOSED (11)

// The broker has taken the publication, or the change of a subscription, that `number` names.
// For a subscription, `reason` is the QoS that it grants.
#define PQAIR_EVENT_ACCEPTED (12)

// It has refused that, for `reason`. The connection goes on.
#define PQAIR_EVENT_REFUSED (13)

// There is a message for `pqair_mqtt_receive`.
#define PQAIR_EVENT_MESSAGE (14)

// The gateway has sent a command unasked. `pqair_client_command` gives it.
#define PQAIR_EVENT_NOTIFICATION (20)

// Bytes of each of the slots that `pqair_client_save` uses.
#define PQAIR_CLIENT_SLOT_LEN (160)

// Bytes of a public key.
#define PQAIR_ML_KEM_512_FAST_PUBLIC_KEY_LEN (800)

// Bytes of a secret key, which keeps its matrix.
#define PQAIR_ML_KEM_512_FAST_SECRET_KEY_LEN (2880)

// Bytes of a ciphertext.
#define PQAIR_ML_KEM_512_FAST_CIPHERTEXT_LEN (768)

// Words of scratch for either side.
#define PQAIR_ML_KEM_512_FAST_SCRATCH_WORDS (320)

// Bytes of a public key.
#define PQAIR_ML_KEM_768_FAST_PUBLIC_KEY_LEN (1184)

// Bytes of a secret key, which keeps its matrix.
#define PQAIR_ML_KEM_768_FAST_SECRET_KEY_LEN (5824)

// Bytes of a ciphertext.
#define PQAIR_ML_KEM_768_FAST_CIPHERTEXT_LEN (1088)

// Words of scratch for either side.
#define PQAIR_ML_KEM_768_FAST_SCRATCH_WORDS (416)

// Bytes of a public key.
#define PQAIR_ML_KEM_1024_FAST_PUBLIC_KEY_LEN (1568)

// Bytes of a secret key, which keeps its matrix.
#define PQAIR_ML_KEM_1024_FAST_SECRET_KEY_LEN (9792)

// Bytes of a ciphertext.
#define PQAIR_ML_KEM_1024_FAST_CIPHERTEXT_LEN (1568)

// Words of scratch for either side.
#define PQAIR_ML_KEM_1024_FAST_SCRATCH_WORDS (512)

// Bytes of a public key.
#define PQAIR_P256_ML_KEM_768_FAST_PUBLIC_KEY_LEN (1248)

// Bytes of a secret key, which keeps its matrix.
#define PQAIR_P256_ML_KEM_768_FAST_SECRET_KEY_LEN (5856)

// Bytes of a ciphertext.
#define PQAIR_P256_ML_KEM_768_FAST_CIPHERTEXT_LEN (1152)

// Words of scratch for either side.
#define PQAIR_P256_ML_KEM_768_FAST_SCRATCH_WORDS (416)

// Bytes of a public key.
#define PQAIR_X25519_ML_KEM_768_FAST_PUBLIC_KEY_LEN (1216)

// Bytes of a secret key, which keeps its matrix.
#define PQAIR_X25519_ML_KEM_768_FAST_SECRET_KEY_LEN (5856)

// Bytes of a ciphertext.
#define PQAIR_X25519_ML_KEM_768_FAST_CIPHERTEXT_LEN (1120)

// Words of scratch for either side.
#define PQAIR_X25519_ML_KEM_768_FAST_SCRATCH_WORDS (416)

// Words of scratch for the fast signer.
#define PQAIR_ML_DSA_44_FAST_SIGNER_SCRATCH_WORDS (7680)

// Words of scratch for the fast verifier, and for the expanded one.
#define PQAIR_ML_DSA_44_FAST_VERIFIER_SCRATCH_WORDS (1280)

// Words of scratch for the fast signer.
#define PQAIR_ML_DSA_65_FAST_SIGNER_SCRATCH_WORDS (12800)

// Words of scratch for the fast verifier, and for the expanded one.
#define PQAIR_ML_DSA_65_FAST_VERIFIER_SCRATCH_WORDS (1792)

// Words of scratch for the fast signer.
#define PQAIR_ML_DSA_87_FAST_SIGNER_SCRATCH_WORDS (20992)

// Words of scratch for the fast verifier, and for the expanded one.
#define PQAIR_ML_DSA_87_FAST_VERIFIER_SCRATCH_WORDS (2304)

// Bytes of a public key.
#define PQAIR_FALCON_512_PUBLIC_KEY_LEN (897)

// Bytes of a padded signature.
#define PQAIR_FALCON_512_SIGNATURE_LEN (666)

// Bytes of a public key.
#define PQAIR_FALCON_1024_PUBLIC_KEY_LEN (1793)

// Bytes of a padded signature.
#define PQAIR_FALCON_1024_SIGNATURE_LEN (1280)

// Bytes of an expanded public key.
#define PQAIR_ML_KEM_512_EXPANDED_PUBLIC_KEY_LEN (2880)

// Bytes of an expanded public key.
#define PQAIR_ML_KEM_768_EXPANDED_PUBLIC_KEY_LEN (5824)

// Bytes of an expanded public key.
#define PQAIR_ML_KEM_1024_EXPANDED_PUBLIC_KEY_LEN (9792)

// Bytes of an expanded public key.
#define PQAIR_ML_DSA_44_EXPANDED_PUBLIC_KEY_LEN (21856)

// Bytes of an expanded secret key.
#define PQAIR_ML_DSA_44_EXPANDED_SECRET_KEY_LEN (27136)

// Words of scratch for the expanded signer.
#define PQAIR_ML_DSA_44_EXPANDED_SIGNER_SCRATCH_WORDS (1536)

// Bytes of an expanded public key.
#define PQAIR_ML_DSA_65_EXPANDED_PUBLIC_KEY_LEN (38880)

// Bytes of an expanded secret key.
#define PQAIR_ML_DSA_65_EXPANDED_SECRET_KEY_LEN (47040)

// Words of scratch for the expanded signer.
#define PQAIR_ML_DSA_65_EXPANDED_SIGNER_SCRATCH_WORDS (2048)

// Bytes of an expanded public key.
#define PQAIR_ML_DSA_87_EXPANDED_PUBLIC_KEY_LEN (68192)

// Bytes of an expanded secret key.
#define PQAIR_ML_DSA_87_EXPANDED_SECRET_KEY_LEN (78624)

// Words of scratch for the expanded signer.
#define PQAIR_ML_DSA_87_EXPANDED_SIGNER_SCRATCH_WORDS (2560)


// Slows down guessing, and refuses a passkey that has been typed before. Keep one for the whole
// device, for as long as any pairing has it.
typedef struct pqair_backoff pqair_backoff;

// A peripheral's bonds, each in a place of its own, and the window in which one more may pair. It
// renews a bond at each reconnection. Power may fail during any call.
typedef struct pqair_bond_table pqair_bond_table;

// One device's side of its exchanges with one server, a request at a time.
typedef struct pqair_client pqair_client;

// The side of a KEM that makes the key pair and opens the ciphertext.
typedef struct pqair_decapsulator pqair_decapsulator;

// The side of a KEM that answers a public key with a ciphertext.
typedef struct pqair_encapsulator pqair_encapsulator;

// A device's credentials in flash, and the check-ins that replace them.
typedef struct pqair_enrolment pqair_enrolment;

// Encapsulates to an expanded key, once `pqair_pin_encapsulator` has joined the two.
typedef struct pqair_expanded_encapsulator pqair_expanded_encapsulator;

// Checks signatures with an expanded key, once `pqair_pin_verifier` has joined the two.
typedef struct pqair_expanded_verifier pqair_expanded_verifier;

// Expands one kind of key of one algorithm.
typedef struct pqair_expander pqair_expander;

// Makes the key pair of a signature algorithm.
typedef struct pqair_key_generator pqair_key_generator;

// A way to authenticate, in one role.
typedef struct pqair_method pqair_method;

// A device's end of one MQTT connection.
typedef struct pqair_mqtt pqair_mqtt;

// What a client needs to be sent its commands unasked. It holds no secret.
typedef struct pqair_observation pqair_observation;

// One end of one pairing, of either kind. After any input, send all that is due, act on all
// events, and compute; repeat that for as long as there was something to compute.
typedef struct pqair_pairing pqair_pairing;

// A verifier or an encapsulator that knows one key's expansion. It holds no secret, and must stay
// as it is for as long as any settings name it.
typedef struct pqair_pin pqair_pin;

// A server. A context works until another handshake has succeeded, or the peer's chain expires.
// A call that writes a datagram returns its length, or 0. `PQAIR_DATAGRAM_LEN` sizes its `out`.
typedef struct pqair_server pqair_server;

// Signs.
typedef struct pqair_signer pqair_signer;

// A cipher suite. With other algorithms than its own, a handshake fails with `PQAIR_ERROR_CONFIG`.
typedef struct pqair_suite pqair_suite;

// A device's end of one TLS connection.
typedef struct pqair_tls pqair_tls;

// A key exchange of TLS. Its scratch is that of its KEM.
typedef struct pqair_tls_group pqair_tls_group;

// A cipher suite of TLS.
typedef struct pqair_tls_suite pqair_tls_suite;

// A way to decide who the server may be.
typedef struct pqair_tls_trust pqair_tls_trust;

// A way to decide who the peer may be.
typedef struct pqair_trust pqair_trust;

// Checks signatures.
typedef struct pqair_verifier pqair_verifier;

// Bytes to read. `data` may be null if `len` is 0.
typedef struct pqair_bytes {
  const uint8_t *data;
  size_t len;
} pqair_bytes;

// Bytes to write. `data` may be null if `len` is 0.
typedef struct pqair_buffer {
  uint8_t *data;
  size_t len;
} pqair_buffer;

// Working memory, which holds nothing between calls.
typedef struct pqair_scratch {
  uint32_t *data;
  size_t words;
} pqair_scratch;

// What an end offers, and agrees to. It is read only when a pairing is made.
typedef struct pqair_pairing_config {
  // For the end that begins, which in BLE is the central. The most wanted comes first.
  const struct pqair_decapsulator *decapsulators[PQAIR_MAX_KEMS];
  // For the other end. Give only one of the two lists.
  const struct pqair_encapsulator *encapsulators[PQAIR_MAX_KEMS];
  // One of `PQAIR_IO_`.
  uint8_t io;
  // Whether a device with input or output goes on when only Just Works is possible.
  bool allow_just_works;
} pqair_pairing_config;

// The connection that `ble-pair` runs on.
typedef struct pqair_ble_link {
  // The ATT MTU, or that of the peer's end of the channel.
  uint16_t mtu;
  // Whether it is a credit-based L2CAP channel, and not GATT.
  bool l2cap;
  // How many writes or notifications our stack can queue, Acks included. 0 stands for 8, or for
  // a central 64.
  uint8_t window;
} pqair_ble_link;

// Numbered slots that keep their bytes without power, such as pages of flash or files. Each
// callback returns 0, or anything else for a failure, and is never asked for what is out of bounds.
//
// After an erase, the library writes a slot once, from its start to its end. If power fails during
// an erase or a write, that slot may hold anything, but no other may change.
typedef struct pqair_storage {
  // Fills all of `out`. What was never written may read as anything.
  int (*read)(void *context, uint16_t slot, size_t offset, struct pqair_buffer out);
  // Destroys what the slot holds, for good.
  int (*erase)(void *context, uint16_t slot);
  // The offset and the length are multiples of `PQAIR_STORAGE_WRITE_LEN`.
  int (*write)(void *context, uint16_t slot, size_t offset, struct pqair_bytes bytes);
  // Null, or called after the last write to a slot. A loss of power must then not undo those.
  int (*flush)(void *context, uint16_t slot);
  void *context;
  // Bytes of each slot. `PQAIR_SLOT_LEN` gives what a record needs.
  size_t slot_len;
  uint16_t slot_count;
} pqair_storage;

// The connection that a Classic pairing runs on. Addresses are in HCI's order.
typedef struct pqair_bredr_link {
  uint8_t local[6];
  uint8_t peer[6];
  // Our place in the piconet, which has nothing to do with who begins.
  bool is_central;
} pqair_bredr_link;

// A secret that two ends share, and who they are.
typedef struct pqair_shared_key {
  struct pqair_bytes kid;
  // 16 or more random bytes, never a password.
  struct pqair_bytes secret;
  // Two different certificates or claims sets. To resume, those of the full handshake,
  // of which `peer_proved` gives the peer's.
  struct pqair_bytes client_credential;
  struct pqair_bytes server_credential;
  // To resume, that of the `pqair_resumption`. The key does not serve once `unix_time` is past
  // it. 0 sets no end but that of the peer's certificate.
  uint64_t not_after;
} pqair_shared_key;

// The operations of a key in a secure element. Each returns 0, or anything else for a failure.
// Those that the method does not use may be null.
typedef struct pqair_secure_element {
  // Begins a signature with an empty context, and drops any that was left unfinished.
  int (*sign_begin)(void *context);
  // Takes the next piece of the message.
  int (*sign_update)(void *context, struct pqair_bytes piece);
  // Fills all of `signature`.
  int (*sign_finish)(void *context, struct pqair_buffer signature);
  // Opens a ciphertext, and fills all of `secret`.
  int (*decapsulate)(void *context, struct pqair_bytes ciphertext, struct pqair_buffer secret);
  void *context;
} pqair_secure_element;

// The key with which the next handshake can resume, in the same suite. It is a secret.
typedef struct pqair_resumption {
  uint8_t kid[2];
  // 0 if no key could be derived.
  uint8_t secret_len;
  uint8_t secret[64];
  // When the peer's chain in the full handshake ends, in seconds since 1970. Store it too.
  uint64_t not_after;
} pqair_resumption;

// One end's settings. Leave unused fields zero. It can stand in flash.
//
// A `method` needs `suite`, `credential`, `secret_key`, `trust` and `trusted`. By KEM, it also needs
// `decapsulator` and `encapsulator`. By signature, it needs one of those, `signer` and `verifier`.
typedef struct pqair_edhoc_config {
  const struct pqair_suite *suite;
  // A client needs this, and so does the method by KEM.
  const struct pqair_decapsulator *decapsulator;
  // A server needs this, and so does the method by KEM.
  const struct pqair_encapsulator *encapsulator;
  // By signature or by KEM. Null if there is only a shared key.
  const struct pqair_method *method;
  // By PSK. A client tries it first, and falls back on `method`.
  const struct pqair_method *psk_method;
  const struct pqair_shared_key *shared_key;
  // Our certificate in DER, or our claims set.
  struct pqair_bytes credential;
  // Its key identifier, if it has one.
  struct pqair_bytes kid;
  // Its key, in the form that `signer` or `decapsulator` takes, as `pqair pki export --as raw`
  // writes it. PEM and PKCS #8 have the wrong length, and give `PQAIR_ERROR_BUFFER`.
  struct pqair_bytes secret_key;
  // In place of `secret_key` and `signer`. It signs with the algorithm of `verifier`.
  const struct pqair_secure_element *secure_element;
  const struct pqair_signer *signer;
  // For the peer's signature, and for its chain.
  const struct pqair_verifier *verifier;
  const struct pqair_trust *trust;
  struct pqair_bytes trusted;
  // The key identifier of a pinned peer, if it has one.
  struct pqair_bytes trusted_kid;
  // With a CA: the host name that the peer's certificate must have. A client must give this or
  // an address.
  const char * peer_name;
  // In its place, an IP address of 4 or 16 bytes.
  struct pqair_bytes peer_address;
  // Seconds since 1970 that have surely passed. What expired before is refused, and a context
  // ends when what was left of the peer's chain has run out. It is read at each `_compute`, so a
  // device with a clock keeps it current. A CA needs this or `no_clock`.
  uint64_t unix_time;
  // Where each handshake leaves the next key, or null. Copy it at `PQAIR_EVENT_CONNECTED`.
  // It needs `psk_method`, and `shared_key` must not point into it.
  struct pqair_resumption *next_key;
  // CoAP's first timeout. 0 stands for 2,000.
  uint32_t ack_timeout_ms;
  // A power of two from 16 to 1,024. 0 stands for 512.
  uint16_t block_size;
  // Up to 20. 0 stands for 4.
  uint8_t max_retransmit;
  // One of `PQAIR_REFERENCE_`. A peer that has only our CA needs `PQAIR_REFERENCE_VALUE`.
  uint8_t reference;
  // Null, or told the credential that the peer has proved, while `_compute` runs. Copy what you
  // need, and act on it at `PQAIR_EVENT_CONNECTED`. Any result but 0 refuses the peer. A client
  // that resumes is not told.
  int (*peer_proved)(void *context, struct pqair_bytes credential);
  void *context;
  // For `pqair_trust_ca_with_crls`: revocation lists in DER, of the CA or of those below it.
  struct pqair_bytes crls[PQAIR_MAX_CRLS];
  // Goes on without `unix_time`, so that a certificate of the CA never expires.
  bool no_clock;
  // For CAs that sign with another algorithm than that of `verifier`.
  const struct pqair_verifier *chain_verifiers[2];
  // 0, or that of `pqair_credentials`. A client then asks a gateway that has several certificates
  // for the one under its root. Anyone on the path can read it.
  uint32_t root_hint;
} pqair_edhoc_config;

// A cryptographically secure generator.
typedef struct pqair_random {
  // Fills all of `out` and returns 0, or returns anything else.
  int (*fill)(void *context, struct pqair_buffer out);
  void *context;
} pqair_random;

// What a check has found at fault.
typedef struct pqair_fault {
  // The field or the argument, such as `peer_name` or `room`. After an error it is never null.
  const char * name;
  // After `PQAIR_ERROR_BUFFER`, the bytes that it needs, or for scratch the words. For a key it is 0.
  size_t needed;
} pqair_fault;

// What a server keeps until it is wiped.
typedef struct pqair_server_buffers {
  // Of `PQAIR_SERVER_MESSAGE_LEN` bytes.
  struct pqair_buffer message;
  // For the longest request with its options, or the longest response.
  struct pqair_buffer body;
  // Of `PQAIR_DATAGRAM_LEN` bytes.
  struct pqair_buffer last_reply;
  // Of `PQAIR_ROOM_LEN` bytes by KEM or PSK, and otherwise empty.
  struct pqair_buffer room;
} pqair_server_buffers;

// Names a request through all its attempts.
typedef struct pqair_request_id {
  // From 1 to 16.
  uint8_t len;
  uint8_t bytes[16];
} pqair_request_id;

// What the application should know.
typedef struct pqair_event {
  // One of `PQAIR_EVENT_`.
  uint8_t kind;
  // How many digits `number` is shown with. Leading zeros count.
  uint8_t digits;
  // When a pairing has connected: whether a party in the middle would have been caught.
  bool authenticated;
  // When a pairing has connected: whether its key exchange was post-quantum.
  bool post_quantum;
  // When a Classic pairing has failed: the error code to detach with.
  uint8_t detach_reason;
  // With `PQAIR_ERROR_REFUSED`, the peer's code: one of `PQAIR_BLE_REFUSED_` or
  // `PQAIR_EDHOC_REFUSED_`, Bluetooth's error code in Classic pairing, or TLS's alert. In MQTT,
  // the broker's reason code.
  uint8_t reason;
  // Why it failed.
  int error;
  // The passkey, the number to compare, or an MQTT packet's identifier. After
  // `PQAIR_ERROR_BUFFER` in TLS or MQTT, the size that is needed.
  uint32_t number;
} pqair_event;

// A response, whose payload lies in the client's buffer until the next request.
typedef struct pqair_response {
  uint8_t status;
  struct pqair_bytes payload;
} pqair_response;

// One item of external authorisation data. That of messages 1 and 2 is not confidential.
typedef struct pqair_ead {
  // The number of the message that carries it: 1, 3 or 5 from a client, and 2 or 4 from a server.
  // 0 is no item.
  uint8_t message;
  // Whether a receiver that does not know the label must end the handshake.
  bool critical;
  // The registered number of its kind.
  uint32_t label;
  // Its content. With no bytes, it has none.
  struct pqair_bytes value;
} pqair_ead;

// What an end sends and takes as authorisation data. Leave unused fields zero. Give each step of a
// handshake the same, and count the items in `extra` and `held` when you size the buffers.
typedef struct pqair_authorisation {
  struct pqair_ead send[PQAIR_MAX_EAD];
  // A critical item with any other label fails the handshake with `PQAIR_ERROR_CRITICAL_EAD`.
  uint32_t known_labels[PQAIR_MAX_EAD];
  // Null, or told each of the peer's items. Copy what you need, and act on it only at
  // `PQAIR_EVENT_CONNECTED`. Any result but 0 fails the handshake with `PQAIR_ERROR_DECLINED`.
  int (*received)(void *context, const struct pqair_ead *item);
  void *context;
} pqair_authorisation;

// A command. Its topic and payload lie in the client's buffer until the next request or notification.
typedef struct pqair_command {
  // Digits of hex. By `memcmp`, a later command has a greater one.
  uint8_t id[16];
  // Below the device's own, such as `commands/door`, without a final zero.
  struct pqair_bytes topic;
  struct pqair_bytes payload;
} pqair_command;

// Its settings. Leave unused fields zero. It can stand in flash.
typedef struct pqair_enrolment_config {
  const struct pqair_storage *storage;
  // The first of its `PQAIR_ENROLMENT_SLOTS` slots. `PQAIR_ENROLMENT_SLOT_LEN` sizes each.
  uint16_t first_slot;
  // Where the processor can read that slot, and the others right after it.
  const uint8_t *mapped;
  // For new keys that sign. The signer is one that takes the whole key, and not its seed.
  const struct pqair_key_generator *key_generator;
  const struct pqair_signer *signer;
  // In their place, for new keys of a KEM.
  const struct pqair_decapsulator *decapsulator;
  // For the root, any CA between it and the device, and any successor that the device is to follow.
  const struct pqair_verifier *verifiers[3];
  // What the factory gave the device, in DER. It is stored if the storage holds no credential.
  struct pqair_bytes certificate;
  struct pqair_bytes secret_key;
  // The same for the root above the gateway's issuer, under which a new certificate is checked.
  // Without one, the gateway is believed.
  struct pqair_bytes root;
  // Seconds since 1970 that have surely passed, such as the firmware's build time.
  uint64_t unix_time;
} pqair_enrolment_config;

// What to connect with. The bytes lie in the storage, until the next `PQAIR_NEXT_RECONNECT` or
// `pqair_enrolment_fall_back`.
typedef struct pqair_credentials {
  struct pqair_bytes certificate;
  struct pqair_bytes secret_key;
  struct pqair_bytes root;
  // That of `verifiers` which has the root's algorithm, or null.
  const struct pqair_verifier *root_verifier;
  // For the field of this name in `pqair_edhoc_config`.
  uint32_t root_hint;
  // The date that the gateway last gave. Until then, one that is known to have passed.
  uint64_t unix_time;
  // The first check-in after this date renews the certificate.
  uint64_t renewal_due;
} pqair_credentials;

// A message to publish, or to leave as a will. Text is UTF-8.
typedef struct pqair_mqtt_message {
  const char * topic;
  struct pqair_bytes payload;
  // 0, or 1 to have it acknowledged.
  uint8_t qos;
  // Whether the broker keeps it for later subscribers.
  bool retain;
} pqair_mqtt_message;

// A key pair, and the common name under which the factory is to certify it.
typedef struct pqair_certificate_request {
  // In UTF-8, of 1 to 64 bytes.
  const char * common_name;
  const struct pqair_signer *signer;
  struct pqair_bytes secret_key;
  struct pqair_bytes public_key;
} pqair_certificate_request;

// Where bytes go, in pieces.
typedef struct pqair_writer {
  // Takes the next piece and returns 0. Any other result is a failure.
  int (*write)(void *context, struct pqair_bytes piece);
  void *context;
} pqair_writer;

// An MQTT client's settings. Leave unused fields zero.
typedef struct pqair_mqtt_config {
  // Names the session. If it is null, the broker chooses one.
  const char * client_id;
  const char * user;
  struct pqair_bytes password;
  // What the broker publishes if the connection ends without `pqair_mqtt_disconnect`.
  const struct pqair_mqtt_message *will;
  // The longest that the client is silent. 0 stands for 60.
  uint16_t keep_alive_secs;
  // Has the broker keep the subscriptions, and their messages, between connections.
  bool keep_session;
  // Speaks 3.1.1 and not 5. Such a broker acknowledges even a message that its rules drop.
  bool version_3_1_1;
} pqair_mqtt_config;

// A message from the broker. It lies in the client's buffer until the next `pqair_mqtt_poll_event`.
typedef struct pqair_mqtt_delivery {
  // UTF-8, with no zero at its end.
  struct pqair_bytes topic;
  struct pqair_bytes payload;
  // For `pqair_mqtt_acknowledge`. It is 0 at QoS 0.
  uint16_t id;
  // Whether the broker had kept it from before the subscription.
  bool retain;
} pqair_mqtt_delivery;

// A peer's address, which is only compared and given back.
typedef struct pqair_address {
  uint8_t ip[16];
  uint16_t port;
} pqair_address;

// A request, whose payload lies in the server's buffer until the next datagram or the response.
typedef struct pqair_request {
  uint8_t method;
  struct pqair_bytes payload;
} pqair_request;

// A value of the application's own, which is replaced whole or not at all.
typedef struct pqair_record {
  const struct pqair_storage *storage;
  // The first of its `PQAIR_RECORD_SLOTS` slots.
  uint16_t first_slot;
  // What it holds, from 0 to 127.
  uint8_t kind;
  // The newest version of its format. A record of a later one is refused.
  uint8_t version;
} pqair_record;

// A TLS client's settings. Leave unused fields zero. It can stand in flash.
//
// It needs one each of `groups`, `suites`, `verifiers` and `trusted`; `trust`; and `server_name` or
// `server_address`. A `chain` needs `signer` and `secret_key`, or `secure_element`.
typedef struct pqair_tls_config {
  // The first gets the key share. A server can ask for another, at the cost of a round trip.
  const struct pqair_tls_group *groups[PQAIR_TLS_MAX_LIST];
  const struct pqair_tls_suite *suites[2];
  // For the server's signature, and for its chain.
  const struct pqair_verifier *verifiers[PQAIR_TLS_MAX_LIST];
  const struct pqair_tls_trust *trust;
  // In DER.
  struct pqair_bytes trusted[PQAIR_TLS_MAX_TRUSTED];
  // The server's host name, which its certificate must have.
  const char * server_name;
  // In its place, an IP address of 4 or 16 bytes.
  struct pqair_bytes server_address;
  // Seconds since 1970 that have surely passed at `pqair_tls_init`. What expired before is
  // refused, and the connection ends when what was left of the server's chain has run out.
  uint64_t unix_time;
  // Our certificate in DER, and then any issuers that the server lacks.
  struct pqair_bytes chain[PQAIR_TLS_MAX_LIST];
  const struct pqair_signer *signer;
  // In the form that `signer` takes.
  struct pqair_bytes secret_key;
  // In place of those two. It signs with the algorithm of the first of `verifiers`.
  const struct pqair_secure_element *secure_element;
  // The application protocols to offer.
  const char * alpn[PQAIR_TLS_MAX_LIST];
  // For `pqair_tls_trust_ca_with_crls`: revocation lists in DER.
  struct pqair_bytes crls[PQAIR_MAX_CRLS];
  // How long the server may be silent in a handshake. 0 stands for 30,000.
  uint32_t patience_ms;
  // The most data that the server is asked to put in a record, from 512 up. 0 stands for 16,384.
  uint16_t record_len;
  // Goes on without `unix_time`, so that a certificate never expires.
  bool no_clock;
} pqair_tls_config;

// What a finished handshake agreed on.
typedef struct pqair_tls_agreement {
  // The last second in which the server's chain is valid, since 1970.
  uint64_t valid_until;
  // The application protocol that the server chose, or nothing.
  struct pqair_bytes alpn;
  // TLS's number for the key exchange.
  uint16_t group;
  // TLS's number for the cipher suite.
  uint16_t suite;
  // Whether a ticket stood in for the certificates.
  bool resumed;
  // Whether the server sent its key alone.
  bool raw_public_key;
} pqair_tls_agreement;

// A message, which is read once from its start.
typedef struct pqair_reader {
  // Points `piece` at the next bytes, which stay until the next call, and returns 0. An empty
  // piece ends the message. Any other result is a failure.
  int (*next)(void *context, struct pqair_bytes *piece);
  void *context;
} pqair_reader;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// ML-KEM-512.
extern const struct pqair_decapsulator pqair_ml_kem_512_decapsulator;

// ML-KEM-512.
extern const struct pqair_encapsulator pqair_ml_kem_512_encapsulator;

// ML-KEM-768.
extern const struct pqair_decapsulator pqair_ml_kem_768_decapsulator;

// ML-KEM-768.
extern const struct pqair_encapsulator pqair_ml_kem_768_encapsulator;

// ML-KEM-1024.
extern const struct pqair_decapsulator pqair_ml_kem_1024_decapsulator;

// ML-KEM-1024.
extern const struct pqair_encapsulator pqair_ml_kem_1024_encapsulator;

// P-256 with ML-KEM-768.
extern const struct pqair_decapsulator pqair_p256_ml_kem_768_decapsulator;

// P-256 with ML-KEM-768.
extern const struct pqair_encapsulator pqair_p256_ml_kem_768_encapsulator;

// X25519 with ML-KEM-768.
extern const struct pqair_decapsulator pqair_x25519_ml_kem_768_decapsulator;

// X25519 with ML-KEM-768.
extern const struct pqair_encapsulator pqair_x25519_ml_kem_768_encapsulator;

// ML-DSA-44, with a key in the encoding of FIPS 204.
extern const struct pqair_signer pqair_ml_dsa_44_signer;

// ML-DSA-44, whose key is its seed of 32 bytes.
extern const struct pqair_signer pqair_ml_dsa_44_seed_signer;

// ML-DSA-44.
extern const struct pqair_verifier pqair_ml_dsa_44_verifier;

// ML-DSA-65, with a key in the encoding of FIPS 204.
extern const struct pqair_signer pqair_ml_dsa_65_signer;

// ML-DSA-65, whose key is its seed of 32 bytes.
extern const struct pqair_signer pqair_ml_dsa_65_seed_signer;

// ML-DSA-65.
extern const struct pqair_verifier pqair_ml_dsa_65_verifier;

// ML-DSA-87, with a key in the encoding of FIPS 204.
extern const struct pqair_signer pqair_ml_dsa_87_signer;

// ML-DSA-87, whose key is its seed of 32 bytes.
extern const struct pqair_signer pqair_ml_dsa_87_seed_signer;

// ML-DSA-87.
extern const struct pqair_verifier pqair_ml_dsa_87_verifier;

// ML-DSA-44.
extern const struct pqair_key_generator pqair_ml_dsa_44_key_generator;

// ML-DSA-65.
extern const struct pqair_key_generator pqair_ml_dsa_65_key_generator;

// ML-DSA-87.
extern const struct pqair_key_generator pqair_ml_dsa_87_key_generator;

// ECDSA on P-256, for a fleet that has yet to leave it. It needs no scratch.
extern const struct pqair_verifier pqair_ecdsa_p256_verifier;

// The same, whose key is its scalar of 32 bytes.
extern const struct pqair_signer pqair_ecdsa_p256_signer;

// The same.
extern const struct pqair_key_generator pqair_ecdsa_p256_key_generator;

// Any KEM and signature, with AES-CCM and SHA-256, as -21.
extern const struct pqair_suite pqair_suite_paper;

// ML-KEM-512 and ML-DSA-44, with AES-CCM and SHAKE256, as -24.
extern const struct pqair_suite pqair_suite_draft_1;

// ML-KEM-512 and ML-DSA-44, with A256GCM and SHAKE256, as -23.
extern const struct pqair_suite pqair_suite_draft_2;

// ML-KEM-1024 and ML-DSA-87, with A256GCM and SHA-384, as -22.
extern const struct pqair_suite pqair_suite_draft_3;

// Both ends sign.
extern const struct pqair_method pqair_client_by_signature;

// Both ends have static KEM keys. This follows a draft.
extern const struct pqair_method pqair_client_by_kem;

// The ends share a key. This follows a draft.
extern const struct pqair_method pqair_client_by_psk;

// Both ends sign.
extern const struct pqair_method pqair_server_by_signature;

// Both ends have static KEM keys. This follows a draft.
extern const struct pqair_method pqair_server_by_kem;

// The ends share a key. This follows a draft.
extern const struct pqair_method pqair_server_by_psk;

// `trusted` is the peer's own credential. A certificate serves until `unix_time` is past its end.
extern const struct pqair_trust pqair_trust_pinned;

// `trusted` is a CA's certificate, or several end to end. The peer sends a chain to one of them.
extern const struct pqair_trust pqair_trust_ca;

// The same, and it heeds `crls`. Only a program that names this links the code for them.
extern const struct pqair_trust pqair_trust_ca_with_crls;

// ML-KEM-512, from a key of its decapsulator to one of its fast decapsulator.
extern const struct pqair_expander pqair_ml_kem_512_secret_key_expander;

// ML-KEM-512.
extern const struct pqair_expander pqair_ml_kem_512_public_key_expander;

// ML-KEM-512.
extern const struct pqair_expanded_encapsulator pqair_ml_kem_512_expanded_encapsulator;

// ML-KEM-768, from a key of its decapsulator to one of its fast decapsulator.
extern const struct pqair_expander pqair_ml_kem_768_secret_key_expander;

// ML-KEM-768.
extern const struct pqair_expander pqair_ml_kem_768_public_key_expander;

// ML-KEM-768.
extern const struct pqair_expanded_encapsulator pqair_ml_kem_768_expanded_encapsulator;

// ML-KEM-1024, from a key of its decapsulator to one of its fast decapsulator.
extern const struct pqair_expander pqair_ml_kem_1024_secret_key_expander;

// ML-KEM-1024.
extern const struct pqair_expander pqair_ml_kem_1024_public_key_expander;

// ML-KEM-1024.
extern const struct pqair_expanded_encapsulator pqair_ml_kem_1024_expanded_encapsulator;

// ML-DSA-44, from a key in the encoding of FIPS 204.
extern const struct pqair_expander pqair_ml_dsa_44_secret_key_expander;

// ML-DSA-44.
extern const struct pqair_expander pqair_ml_dsa_44_public_key_expander;

// ML-DSA-44, with an expanded secret key.
extern const struct pqair_signer pqair_ml_dsa_44_expanded_signer;

// ML-DSA-44.
extern const struct pqair_expanded_verifier pqair_ml_dsa_44_expanded_verifier;

// ML-DSA-65, from a key in the encoding of FIPS 204.
extern const struct pqair_expander pqair_ml_dsa_65_secret_key_expander;

// ML-DSA-65.
extern const struct pqair_expander pqair_ml_dsa_65_public_key_expander;

// ML-DSA-65, with an expanded secret key.
extern const struct pqair_signer pqair_ml_dsa_65_expanded_signer;

// ML-DSA-65.
extern const struct pqair_expanded_verifier pqair_ml_dsa_65_expanded_verifier;

// ML-DSA-87, from a key in the encoding of FIPS 204.
extern const struct pqair_expander pqair_ml_dsa_87_secret_key_expander;

// ML-DSA-87.
extern const struct pqair_expander pqair_ml_dsa_87_public_key_expander;

// ML-DSA-87, with an expanded secret key.
extern const struct pqair_signer pqair_ml_dsa_87_expanded_signer;

// ML-DSA-87.
extern const struct pqair_expanded_verifier pqair_ml_dsa_87_expanded_verifier;

// ML-KEM-512, in the fewest cycles. `PQAIR_ML_KEM_512_FAST` is its prefix.
extern const struct pqair_decapsulator pqair_ml_kem_512_fast_decapsulator;

// ML-KEM-512, in the fewest cycles.
extern const struct pqair_encapsulator pqair_ml_kem_512_fast_encapsulator;

// ML-KEM-768, in the fewest cycles. `PQAIR_ML_KEM_768_FAST` is its prefix.
extern const struct pqair_decapsulator pqair_ml_kem_768_fast_decapsulator;

// ML-KEM-768, in the fewest cycles.
extern const struct pqair_encapsulator pqair_ml_kem_768_fast_encapsulator;

// ML-KEM-1024, in the fewest cycles. `PQAIR_ML_KEM_1024_FAST` is its prefix.
extern const struct pqair_decapsulator pqair_ml_kem_1024_fast_decapsulator;

// ML-KEM-1024, in the fewest cycles.
extern const struct pqair_encapsulator pqair_ml_kem_1024_fast_encapsulator;

// P-256 with ML-KEM-768, in the fewest cycles. `PQAIR_P256_ML_KEM_768_FAST` is its prefix.
extern const struct pqair_decapsulator pqair_p256_ml_kem_768_fast_decapsulator;

// P-256 with ML-KEM-768, in the fewest cycles.
extern const struct pqair_encapsulator pqair_p256_ml_kem_768_fast_encapsulator;

// X25519 with ML-KEM-768, in the fewest cycles. `PQAIR_X25519_ML_KEM_768_FAST` is its prefix.
extern const struct pqair_decapsulator pqair_x25519_ml_kem_768_fast_decapsulator;

// X25519 with ML-KEM-768, in the fewest cycles.
extern const struct pqair_encapsulator pqair_x25519_ml_kem_768_fast_encapsulator;

// ML-DSA-44, in the fewest cycles, with a key in the encoding of FIPS 204.
extern const struct pqair_signer pqair_ml_dsa_44_fast_signer;

// ML-DSA-44, in the fewest cycles.
extern const struct pqair_verifier pqair_ml_dsa_44_fast_verifier;

// ML-DSA-65, in the fewest cycles, with a key in the encoding of FIPS 204.
extern const struct pqair_signer pqair_ml_dsa_65_fast_signer;

// ML-DSA-65, in the fewest cycles.
extern const struct pqair_verifier pqair_ml_dsa_65_fast_verifier;

// ML-DSA-87, in the fewest cycles, with a key in the encoding of FIPS 204.
extern const struct pqair_signer pqair_ml_dsa_87_fast_signer;

// ML-DSA-87, in the fewest cycles.
extern const struct pqair_verifier pqair_ml_dsa_87_fast_verifier;

// Falcon-512 of NIST's third round. It takes no scratch and no context, and `PQAIR_FALCON_STACK_BYTES`.
extern const struct pqair_verifier pqair_falcon_512_verifier;

// Falcon-1024 of NIST's third round. It takes no scratch and no context, and `PQAIR_FALCON_STACK_BYTES`.
extern const struct pqair_verifier pqair_falcon_1024_verifier;

// `MLKEM512`.
extern const struct pqair_tls_group pqair_tls_ml_kem_512;

// `MLKEM768`.
extern const struct pqair_tls_group pqair_tls_ml_kem_768;

// `MLKEM1024`.
extern const struct pqair_tls_group pqair_tls_ml_kem_1024;

// `X25519MLKEM768`, which most servers have.
extern const struct pqair_tls_group pqair_tls_x25519_ml_kem_768;

// `SecP256r1MLKEM768`.
extern const struct pqair_tls_group pqair_tls_p256_ml_kem_768;

// `TLS_AES_128_GCM_SHA256`, which every server has.
extern const struct pqair_tls_suite pqair_tls_aes_128_gcm_sha256;

// `TLS_AES_256_GCM_SHA384`.
extern const struct pqair_tls_suite pqair_tls_aes_256_gcm_sha384;

// Each of `trusted` is a CA's certificate. It needs `unix_time` or `no_clock`.
extern const struct pqair_tls_trust pqair_tls_trust_ca;

// The same, and it heeds `crls`. Only a program that names this links the code for them.
extern const struct pqair_tls_trust pqair_tls_trust_ca_with_crls;

// Each of `trusted` is a key that the server may have, as a `SubjectPublicKeyInfo` or in a
// certificate. The server is asked to send its key in place of its chain.
extern const struct pqair_tls_trust pqair_tls_trust_pinned;

// Makes the key pair that a seed of ML-DSA stands for, which has 32 bytes. A signer's scratch is
// enough. Returns the length of the secret key.
int pqair_signing_key_from_seed(const struct pqair_key_generator *generator,
                                struct pqair_bytes seed,
                                struct pqair_buffer secret_key,
                                struct pqair_buffer public_key,
                                struct pqair_scratch scratch);

// Makes the key pair that a seed stands for. The seed of ML-KEM has 64 bytes, with which a key
// file of `pqair pki` ends. Returns the length of the secret key.
int pqair_kem_key_from_seed(const struct pqair_decapsulator *kem,
                            struct pqair_bytes seed,
                            struct pqair_buffer secret_key,
                            struct pqair_buffer public_key,
                            struct pqair_scratch scratch);

// Makes a central or a peripheral that pairs, which keeps `backoff` and `buffer`.
// `PQAIR_PAIRING_BUFFER_LEN` sizes that. A peripheral also lets the holders of `bonds` reconnect,
// which are stored bonds end to end; with no KEMs in `config`, it lets nobody else in. A damaged
// bond serves nobody and keeps its place; `pqair_ble_check_bond` finds it.
int pqair_ble_init(struct pqair_pairing *pairing,
                   const struct pqair_pairing_config *config,
                   struct pqair_bytes bonds,
                   struct pqair_backoff *backoff,
                   struct pqair_buffer buffer);

// Returns `PQAIR_ERROR_KEY` if a stored bond is damaged.
int pqair_ble_check_bond(struct pqair_bytes bond);

// Makes a central that reconnects with a stored bond. It keeps `buffer`, of at least
// `PQAIR_BLE_MIN_BUFFER_LEN` bytes. Call `pqair_ble_renew_bond` next, for forward secrecy.
int pqair_ble_init_reconnect(struct pqair_pairing *pairing,
                             struct pqair_bytes bond,
                             struct pqair_buffer buffer);

// Before the start, makes the pairing depend on the 32 bytes that are printed on the peripheral.
// A failure cancels the pairing, which would otherwise go on without them.
int pqair_ble_use_printed_secret(struct pqair_pairing *pairing, struct pqair_bytes secret);

// Before the start, refuses a pairing that would be weaker than the stored bond that it replaces.
// Any pairing may replace a damaged one. A failure cancels the pairing.
int pqair_ble_replacing(struct pqair_pairing *pairing, struct pqair_bytes bond);

// Begins, once the central has subscribed or the channel is open.
int pqair_ble_start(struct pqair_pairing *pairing, const struct pqair_ble_link *link);

// Follows an exchange of the ATT MTU that comes after the start.
int pqair_ble_set_mtu(struct pqair_pairing *pairing, uint16_t att_mtu);

// Takes one whole value of the peer's, or the next bytes of the L2CAP channel, however they are
// cut. This does no slow work.
int pqair_ble_receive(struct pqair_pairing *pairing,
                      struct pqair_bytes frame,
                      uint64_t now_ms);

// Writes the next frame, of at most the length of `out`, and returns its length or 0. A central
// writes it without a response, and a peripheral notifies it. Call this only when the stack can
// take one. `out` needs 20 bytes, and `PQAIR_BLE_MAX_FRAME_LEN` are always enough.
int pqair_ble_poll_transmit(struct pqair_pairing *pairing,
                            struct pqair_buffer out,
                            uint64_t now_ms);

// After a new pairing has connected, writes the bond to store and returns `PQAIR_BOND_LEN`. It is
// a secret.
int pqair_ble_new_bond(struct pqair_pairing *pairing, struct pqair_buffer out);

// After a reconnection, returns the place among `bonds` of the one that the peer holds.
int pqair_ble_bond_used(struct pqair_pairing *pairing);

// Encrypts a message of at most `PQAIR_BLE_MAX_MESSAGE_LEN` bytes, to be sent in frames.
int pqair_ble_send(struct pqair_pairing *pairing, struct pqair_bytes message);

// Returns whether the peer has proved that it has all that was sent, and has connected too.
// `PQAIR_ERROR_INCOMPATIBLE` says that it gives no receipts, so that only its reply can tell.
int pqair_ble_is_delivered(struct pqair_pairing *pairing);

// Decrypts the peer's next message into `out`, of `PQAIR_BLE_MAX_MESSAGE_LEN` bytes, and returns
// whether there was one. Ask after each frame and each slow step, since the next is held back.
int pqair_ble_read(struct pqair_pairing *pairing, struct pqair_buffer out, size_t *len);

// Fills `out` with a key for the application. Both ends get the same for one `label`.
int pqair_ble_export_key(struct pqair_pairing *pairing,
                         struct pqair_bytes label,
                         struct pqair_buffer out);

// At start-up, takes up a table of at most `PQAIR_MAX_BONDS` places, with its window closed. It has
// `PQAIR_BOND_TABLE_SLOTS(capacity)` slots of `PQAIR_BOND_TABLE_SLOT_LEN` bytes. It keeps `storage`
// and `backoff`, which must have had its `init`, and restores that from the table.
int pqair_bond_table_init(struct pqair_bond_table *table,
                          const struct pqair_storage *storage,
                          uint16_t first_slot,
                          uint8_t capacity,
                          struct pqair_backoff *backoff,
                          uint64_t now_ms);

// Returns whether it has had no bond since the factory, or since a reset. A product that opens its
// window at start-up should do so only then.
int pqair_bond_table_is_new(struct pqair_bond_table *table);

// Lets one central pair, if it begins before `until_ms`.
int pqair_bond_table_open_window(struct pqair_bond_table *table, uint64_t until_ms);

// Lets nobody pair, not even a central that has begun.
int pqair_bond_table_close_window(struct pqair_bond_table *table);

// Returns whether a place has a bond. A damaged bond is none.
int pqair_bond_table_holds(struct pqair_bond_table *table, size_t place);

// Adds a bond that `pqair_ble_new_bond` once gave a peripheral, unless the table has it, and returns
// its place. Then erase the old copy, before any central connects.
int pqair_bond_table_insert(struct pqair_bond_table *table,
                            struct pqair_bytes bond);

// Erases the bond in a place. End its connection too.
int pqair_bond_table_remove(struct pqair_bond_table *table, size_t place);

// The factory reset, which erases every bond and closes the window. If power fails, either no bond
// is touched or the next `init` finishes it. End any connection too.
int pqair_bond_table_reset(struct pqair_bond_table *table);

// Acts on `PQAIR_EVENT_STORE_BOND` and on `PQAIR_EVENT_STORE_BACKOFF`, for a pairing that
// `pqair_ble_init_with_table` made. A new bond closes the window. If this fails, so does a pairing
// that has not connected.
int pqair_bond_table_store(struct pqair_bond_table *table,
                           struct pqair_pairing *pairing,
                           uint8_t event_kind);

// Gives the storage and the backoff back.
int pqair_bond_table_wipe(struct pqair_bond_table *table);

// Makes the peripheral's end of one connection, which keeps `buffer` and the table's backoff. The
// holders of the table's bonds may reconnect. Returns whether the window is open, so that a central
// may also pair, as `config` says.
int pqair_ble_init_with_table(struct pqair_pairing *pairing,
                              const struct pqair_pairing_config *config,
                              struct pqair_bond_table *table,
                              struct pqair_buffer buffer,
                              uint64_t now_ms);

// Before the start of a pairing that has no table, promises to act on `PQAIR_EVENT_STORE_BOND`. A
// reconnection with a peer that does so too then renews the bond. Without that, a stolen bond opens
// every recorded reconnection. A failure cancels the pairing.
int pqair_ble_renew_bond(struct pqair_pairing *pairing);

// After `PQAIR_EVENT_STORE_BOND`, writes the bond to store and returns `PQAIR_BOND_LEN`. In a
// reconnection it takes the place of the old one, of which no copy may remain.
int pqair_ble_bond_to_store(struct pqair_pairing *pairing, struct pqair_buffer out);

// Says that a loss of power can no longer undo the storing, and lets the handshake go on. If the
// storing has failed, cancel instead: the old bond and the new one both still serve.
int pqair_ble_bond_stored(struct pqair_pairing *pairing);

// Returns whether a reconnection has connected, and both ends have stored the next bond.
int pqair_ble_has_renewed(struct pqair_pairing *pairing);

// Once a peripheral has connected, returns the place of the peer's bond in its table, new or not.
int pqair_ble_bond_place(struct pqair_pairing *pairing);

// Makes an end that pairs, which keeps `buffer`. `PQAIR_PAIRING_BUFFER_LEN` sizes that.
int pqair_bredr_init(struct pqair_pairing *pairing,
                     const struct pqair_pairing_config *config,
                     struct pqair_buffer buffer);

// Makes an end that only authenticates, with the link key of an earlier pairing.
int pqair_bredr_init_with_link_key(struct pqair_pairing *pairing,
                                   bool begins,
                                   struct pqair_bytes link_key);

// Before the start, lets a peer that has no KEMs pair on P-256, as the standard does.
int pqair_bredr_allow_p256(struct pqair_pairing *pairing);

// Before the start, counts the pairing in `backoff`, which it keeps. Otherwise it counts in one of
// the library's own, which a reset clears.
int pqair_bredr_use_backoff(struct pqair_pairing *pairing,
                            struct pqair_backoff *backoff);

// Before the start, offers to send the key and the ciphertext on the fixed L2CAP channel
// `PQAIR_BREDR_ACL_CHANNEL`. With a peer that does not offer it too, they go by LMP.
int pqair_bredr_allow_acl(struct pqair_pairing *pairing);

// Takes one frame of that channel, without L2CAP's header. This does no slow work.
int pqair_bredr_receive_acl(struct pqair_pairing *pairing,
                            struct pqair_bytes frame,
                            uint64_t now_ms);

// Writes the next frame of that channel, and returns its length or 0. Call it whenever
// `pqair_bredr_poll_transmit` has nothing. A frame is as long as `out`, of 5 bytes or more, and
// `PQAIR_BREDR_MAX_FRAME_LEN` allow.
int pqair_bredr_poll_transmit_acl(struct pqair_pairing *pairing,
                                  struct pqair_buffer out,
                                  uint64_t now_ms);

// Begins. The end with decapsulators then has a PDU to send.
int pqair_bredr_start(struct pqair_pairing *pairing, const struct pqair_bredr_link *link);

// Takes one PDU of pairing or authentication. This does no slow work.
int pqair_bredr_receive(struct pqair_pairing *pairing,
                        struct pqair_bytes pdu,
                        uint64_t now_ms);

// Writes the next PDU into `out`, of `PQAIR_BREDR_MAX_PDU_LEN` bytes, and returns its length or 0.
int pqair_bredr_poll_transmit(struct pqair_pairing *pairing,
                              struct pqair_buffer out,
                              uint64_t now_ms);

// Once connected, writes the link key in HCI's order, and returns `PQAIR_BREDR_KEY_LEN`.
int pqair_bredr_link_key(struct pqair_pairing *pairing, struct pqair_buffer out);

// Once connected, writes this connection's AES-CCM key, and returns `PQAIR_BREDR_KEY_LEN`.
int pqair_bredr_encryption_key(struct pqair_pairing *pairing, struct pqair_buffer out);

// Checks what you would give `pqair_client_init` and `_compute`, and says in `fault` what is wrong.
// The sizes must be those of the macros, for what the settings hold; add your payloads and what
// the peer sends. A key that is not the credential's gives `PQAIR_ERROR_KEY`.
//
// Returns whether it could try the key, for which `verifier` or `encapsulator` must take our own
// public key. That is slow and wipes `buffer`, so call it before `init`, when the keys are new.
int pqair_client_check(const struct pqair_edhoc_config *config,
                       struct pqair_buffer room,
                       struct pqair_buffer buffer,
                       const struct pqair_random *random,
                       struct pqair_scratch scratch,
                       struct pqair_fault *fault);

// The same for a server. It wipes the buffer `message`.
int pqair_server_check(const struct pqair_edhoc_config *config,
                       const struct pqair_server_buffers *buffers,
                       const struct pqair_random *random,
                       struct pqair_scratch scratch,
                       struct pqair_fault *fault);

// Makes a client, which keeps `config` and both buffers. `PQAIR_CLIENT_ROOM_LEN` sizes `room`, and
// `PQAIR_CLIENT_BUFFER_LEN` sizes `buffer`. It refuses only sizes with which no handshake could begin,
// and does not try the key. `pqair_client_check` does more, and names what is at fault.
int pqair_client_init(struct pqair_client *client,
                      const struct pqair_edhoc_config *config,
                      struct pqair_buffer room,
                      struct pqair_buffer buffer,
                      const struct pqair_random *random);

// Starts a handshake without a request.
int pqair_client_connect(struct pqair_client *client);

// Starts a request, and before it a handshake if there is no context. `path` is ASCII, like
// `/sensors/1`. The path and the payload are copied, and the payload may be the last response's.
// If the server says that it has lost the context, the client renews it. It repeats only a GET, a
// FETCH, or a request of which nothing had left. Any other fails with `PQAIR_ERROR_OUTCOME_UNKNOWN`.
int pqair_client_request(struct pqair_client *client,
                         uint8_t method,
                         const char * path,
                         struct pqair_bytes payload);

// The same with the ID of an earlier attempt, or with one that you give to each new request. If the
// last request that a pqair gateway has run for this device had the same ID and content, it only
// repeats its answer. Other servers refuse the request with 4.02, if they keep to RFC 7252.
int pqair_client_request_with_id(struct pqair_client *client,
                                 uint8_t method,
                                 const char * path,
                                 struct pqair_bytes payload,
                                 const struct pqair_request_id *id);

// Writes the ID of the last request, and returns whether it has one: it is no GET or FETCH, and
// some of it has left.
int pqair_client_request_id(struct pqair_client *client, struct pqair_request_id *id);

// Does one slow step, and returns whether one was due.
int pqair_client_compute(struct pqair_client *client,
                         const struct pqair_random *random,
                         struct pqair_scratch scratch);

// Writes a datagram that is due and returns its length, or 0. `PQAIR_DATAGRAM_LEN` sizes `out`.
int pqair_client_poll_transmit(struct pqair_client *client,
                               struct pqair_buffer out,
                               uint64_t now_ms);

// Takes a datagram from the server's address. This does no slow work.
int pqair_client_receive(struct pqair_client *client,
                         struct pqair_bytes datagram,
                         uint64_t now_ms);

// Writes when to poll for a datagram again, or `UINT64_MAX`, and returns whether there is a time.
int pqair_client_deadline(struct pqair_client *client, uint64_t *at_ms);

// Writes the next event, and returns whether there was one.
int pqair_client_poll_event(struct pqair_client *client, struct pqair_event *event);

// Gives the response to the last request, after `PQAIR_EVENT_RESPONSE`.
int pqair_client_response(struct pqair_client *client, struct pqair_response *response);

// After `PQAIR_EDHOC_REFUSED_UNSPECIFIED`, gives the server's words, such as `unsupported method`,
// and returns whether there are any. They are UTF-8 with no final zero, and lie in the client's
// buffer until the next request. Anyone could have sent them, so escape them for a log.
int pqair_client_refusal(struct pqair_client *client, struct pqair_bytes *text);

// Returns whether the last request may have run, though it has no response: it is no GET or FETCH,
// and some of it has left. Ask this after any `PQAIR_EVENT_FAILED`, before you send it again.
int pqair_client_is_outcome_unknown(struct pqair_client *client);

// Gives up the present request or handshake, without an event.
int pqair_client_cancel(struct pqair_client *client);

// Wipes the keys, and gives the buffers back.
int pqair_client_wipe(struct pqair_client *client);

// In place of `pqair_client_compute`, does one slow step with authorisation data, and returns
// whether one was due.
int pqair_client_compute_with(struct pqair_client *client,
                              const struct pqair_random *random,
                              struct pqair_scratch scratch,
                              const struct pqair_authorisation *authorisation);

// Returns whether the last response says that commands wait.
int pqair_client_commands_wait(struct pqair_client *client);

// Starts the request for the oldest command. With an `observation`, each later one then brings
// `PQAIR_EVENT_NOTIFICATION`, if all datagrams go to `pqair_client_receive_observing`. A gateway that
// restarts forgets that, so call this again after a minute or so without one.
int pqair_client_fetch_command(struct pqair_client *client,
                               struct pqair_observation *observation);

// The same as `pqair_client_receive`, for a datagram that may be a notification. That is decrypted
// in place.
int pqair_client_receive_observing(struct pqair_client *client,
                                   struct pqair_observation *observation,
                                   struct pqair_buffer datagram,
                                   uint64_t now_ms);

// Gives the command in the response to `pqair_client_fetch_command`, or in a notification, and
// returns whether there is one. It comes again until it has been acknowledged.
int pqair_client_command(struct pqair_client *client, struct pqair_command *command);

// Starts the request that takes a command off the queue. It reads only the ID, and is safe to repeat.
int pqair_client_acknowledge(struct pqair_client *client,
                             const struct pqair_command *command);

// Takes up the context that was saved in `first_slot` and the one after it, and returns whether it
// has. Call it once after `pqair_client_init`. It writes the record once.
//
// A context is dropped if the server's chain had expired by `unix_time`, or if `credential` has
// changed. If the trust has changed, call `pqair_client_forget` instead. After an error the client
// works as a new one does.
int pqair_client_restore(struct pqair_client *client,
                         const struct pqair_storage *storage,
                         uint16_t first_slot,
                         uint64_t now_ms);

// Brings the saved context up to date. Call it whenever a request or a handshake has ended. It
// writes only for a new context, and once in 2,048 datagrams. Never copy the slots, or put old
// contents back.
int pqair_client_save(struct pqair_client *client,
                      const struct pqair_storage *storage,
                      uint16_t first_slot);

// Wipes the context, in the client and in the storage. The next request runs EDHOC.
int pqair_client_forget(struct pqair_client *client,
                        const struct pqair_storage *storage,
                        uint16_t first_slot);

// Finds the credentials in the storage, and keeps `config`. At the first start it stores those of
// the factory.
int pqair_enrolment_init(struct pqair_enrolment *enrolment,
                         const struct pqair_enrolment_config *config);

// Gives what to connect with, and the date.
int pqair_enrolment_credentials(struct pqair_enrolment *enrolment,
                                struct pqair_credentials *credentials);

// Starts the next request on a CoAP client, and with it a check-in if none is under way. This is
// slow: it may make a key, store it, and sign. A signer's scratch is enough.
// `PQAIR_ENROLMENT_BUFFER_LEN` is the least that the client's buffer needs.
int pqair_enrolment_request(struct pqair_enrolment *enrolment,
                            struct pqair_client *client,
                            const struct pqair_random *random,
                            struct pqair_scratch scratch);

// The same for MQTT: gives a message to publish, whose payload it writes in `out`. That must hold
// a key pair, and `PQAIR_REQUEST_LEN` bytes.
int pqair_enrolment_write(struct pqair_enrolment *enrolment,
                          struct pqair_buffer out,
                          const struct pqair_random *random,
                          struct pqair_scratch scratch,
                          struct pqair_mqtt_message *message);

// Returns the status in the topic of an MQTT message that answers the last request, and 0 for any
// other message.
int pqair_enrolment_status_in(struct pqair_enrolment *enrolment, struct pqair_bytes topic);

// Takes the answer to the last request, and returns one of `PQAIR_NEXT_`. This is slow: it may
// verify or decapsulate, and write to the storage. A status that is no success gives
// `PQAIR_ERROR_REFUSED`.
int pqair_enrolment_answer(struct pqair_enrolment *enrolment,
                           uint8_t status,
                           struct pqair_bytes payload,
                           struct pqair_scratch scratch);

// Call this after any failure, of the connection or of the check-in, and then reconnect. It returns
// whether the credentials that it has turned to are yet to be tried. If not, the check-in is over.
int pqair_enrolment_fall_back(struct pqair_enrolment *enrolment);

// Makes the next check-in renew, whether or not that is due.
int pqair_enrolment_renew_early(struct pqair_enrolment *enrolment);

// Wipes the state. The storage stays as it is.
int pqair_enrolment_wipe(struct pqair_enrolment *enrolment);

// For the factory: writes a certificate request (PKCS #10) in `out`, and points `der` at it.
// `PQAIR_REQUEST_LEN` sizes `out`, with a subject of 13 bytes more than the common name.
int pqair_certificate_request_write(const struct pqair_certificate_request *request,
                                    struct pqair_buffer out,
                                    const struct pqair_random *random,
                                    struct pqair_scratch scratch,
                                    struct pqair_bytes *der);

// What a code means, in English. Never null.
const char * pqair_error_text(int code);

// Returns whose fault an error is, as one of `PQAIR_BLAME_`, or 0 for what is no error.
int pqair_error_blame(int code);

// Hands the expansion of `key` to `out` in pieces, each a multiple of 32 bytes, so that it can go to
// flash without room for it in RAM. Returns its length. Nothing checks it again, so store it as
// safely as the code.
int pqair_expand_key(const struct pqair_expander *expander,
                     struct pqair_bytes key,
                     const struct pqair_writer *out);

// Points `out` at a verifier that takes ordinary keys, and is quick for the one of which `pin` keeps
// the expansion. Any other key goes to `other`, of the same algorithm, or is refused if that is null.
int pqair_pin_verifier(struct pqair_pin *pin,
                       const struct pqair_expanded_verifier *verifier,
                       struct pqair_bytes expanded_key,
                       const struct pqair_verifier *other,
                       const struct pqair_verifier **out);

// The same for an encapsulator.
int pqair_pin_encapsulator(struct pqair_pin *pin,
                           const struct pqair_expanded_encapsulator *encapsulator,
                           struct pqair_bytes expanded_key,
                           const struct pqair_encapsulator *other,
                           const struct pqair_encapsulator **out);

// Makes a client, which logs in once the handshake of `tls` is over. It keeps `tls` and both
// buffers, and copies `config`. `incoming` bounds a packet from the broker, and `outgoing` the
// packets that wait for TLS. Each takes its topic, its payload and up to 16 bytes, and a broker's
// first answer up to 64.
int pqair_mqtt_init(struct pqair_mqtt *mqtt,
                    struct pqair_tls *tls,
                    const struct pqair_mqtt_config *config,
                    struct pqair_buffer incoming,
                    struct pqair_buffer outgoing);

// In place of `pqair_tls_poll_event`: passes packets to TLS and from it, writes the next event of
// either, and returns whether there was one. `PQAIR_EVENT_CONNECTED` says that the broker has
// accepted the login, and its `number` whether it had kept the session.
int pqair_mqtt_poll_event(struct pqair_mqtt *mqtt,
                          struct pqair_event *event,
                          uint64_t now_ms);

// In place of `pqair_tls_deadline`: writes when to poll for an event again, or `UINT64_MAX`, and
// returns whether there is a time.
int pqair_mqtt_deadline(struct pqair_mqtt *mqtt, uint64_t *at_ms);

// Copies a message to be published. Returns the identifier that the broker's answer will name, or
// 0 at QoS 0. After `PQAIR_ERROR_BUSY`, poll and try again. After a lost connection, publish again
// whatever was not answered.
int pqair_mqtt_publish(struct pqair_mqtt *mqtt,
                       const struct pqair_mqtt_message *message,
                       uint64_t now_ms);

// Subscribes to the topics that match `filter`, at no more than `max_qos`. Returns the identifier
// that the broker's answer will name.
int pqair_mqtt_subscribe(struct pqair_mqtt *mqtt,
                         const char * filter,
                         uint8_t max_qos,
                         uint64_t now_ms);

// Ends a subscription. Returns the identifier that the broker's answer will name.
int pqair_mqtt_unsubscribe(struct pqair_mqtt *mqtt, const char * filter, uint64_t now_ms);

// Gives the broker's message, after `PQAIR_EVENT_MESSAGE`.
int pqair_mqtt_receive(struct pqair_mqtt *mqtt, struct pqair_mqtt_delivery *delivery);

// Tells the broker that a message has been dealt with. Do so in the order of their coming. An `id`
// of 0 needs nothing, and gets nothing.
int pqair_mqtt_acknowledge(struct pqair_mqtt *mqtt, uint16_t id, uint64_t now_ms);

// Ends the connection after what waits, so that the broker discards the will, and then closes TLS.
int pqair_mqtt_disconnect(struct pqair_mqtt *mqtt);

// Wipes what was not sent, and gives the buffers back. It leaves `tls` as it is.
int pqair_mqtt_wipe(struct pqair_mqtt *mqtt);

// Makes a backoff with this count of failures, which is 0 before `pqair_backoff_restore_bytes`.
int pqair_backoff_init(struct pqair_backoff *backoff, uint8_t failures, uint64_t now_ms);

// Returns how many attempts have failed since the last success.
int pqair_backoff_failures(struct pqair_backoff *backoff);

// Writes the bytes to store at `PQAIR_EVENT_STORE_BACKOFF`, and returns `PQAIR_BACKOFF_LEN`.
int pqair_backoff_to_bytes(struct pqair_backoff *backoff, struct pqair_buffer out);

// At start-up, takes up the stored bytes, and begins their wait anew. No bytes, or blank flash, are
// a new device's. Damaged ones give `PQAIR_ERROR_KEY` and the longest wait.
int pqair_backoff_restore_bytes(struct pqair_backoff *backoff,
                                struct pqair_bytes stored,
                                uint64_t now_ms);

// Does one slow step, and returns whether one was due.
int pqair_pairing_compute(struct pqair_pairing *pairing,
                          const struct pqair_random *random,
                          struct pqair_scratch scratch);

// Writes the next event, and returns whether there was one.
int pqair_pairing_poll_event(struct pqair_pairing *pairing, struct pqair_event *event);

// Acts on a timeout, if one has passed. Writes when to call this again, or `UINT64_MAX`, and
// returns whether there is a time. Any other call may move it.
int pqair_pairing_tick(struct pqair_pairing *pairing, uint64_t now_ms, uint64_t *next_ms);

// The user's answer to `PQAIR_EVENT_COMPARE`.
int pqair_pairing_confirm(struct pqair_pairing *pairing, bool numbers_match);

// The user's answer to `PQAIR_EVENT_ENTER_PASSKEY`, and how many digits were typed.
int pqair_pairing_enter_passkey(struct pqair_pairing *pairing,
                                uint32_t number,
                                uint8_t digits);

// Before the start, makes `PQAIR_OOB_LEN` fresh bytes to carry to the peer over a confidential
// channel, and returns that length. The pairing then goes only out of band. A failure cancels it.
int pqair_pairing_issue_oob(struct pqair_pairing *pairing,
                            const struct pqair_random *random,
                            struct pqair_buffer out);

// Before the start, takes the `PQAIR_OOB_LEN` bytes that the peer has issued, and wipes them so that
// they serve once. A failure cancels the pairing, which would otherwise go on without them.
int pqair_pairing_accept_oob(struct pqair_pairing *pairing,
                             struct pqair_buffer data);

// Gives up, which may leave a last message to send.
int pqair_pairing_cancel(struct pqair_pairing *pairing);

// Wipes the keys and the copies of bonds, and gives the buffer back.
int pqair_pairing_wipe(struct pqair_pairing *pairing);

// Makes a server, which keeps `config` and the memory that `buffers` points to. It does not try the
// key. `pqair_server_check` does, and names what is at fault.
int pqair_server_init(struct pqair_server *server,
                      const struct pqair_edhoc_config *config,
                      const struct pqair_server_buffers *buffers,
                      const struct pqair_random *random);

// Takes a datagram from `peer`, and may decrypt it in place. What it writes goes to `peer`, which
// it may change. This does no slow work.
int pqair_server_receive(struct pqair_server *server,
                         struct pqair_buffer datagram,
                         struct pqair_buffer out,
                         struct pqair_address *peer,
                         uint64_t now_ms);

// Does the slow step that is due, if one is. Call it after each datagram.
int pqair_server_compute(struct pqair_server *server,
                         const struct pqair_random *random,
                         struct pqair_scratch scratch,
                         struct pqair_buffer out,
                         struct pqair_address *to);

// The same, with authorisation data.
int pqair_server_compute_with(struct pqair_server *server,
                              const struct pqair_random *random,
                              struct pqair_scratch scratch,
                              const struct pqair_authorisation *authorisation,
                              struct pqair_buffer out,
                              struct pqair_address *to);

// Writes the next event, and returns whether there was one.
int pqair_server_poll_event(struct pqair_server *server, struct pqair_event *event);

// Gives the request that waits, after `PQAIR_EVENT_REQUEST`.
int pqair_server_request(struct pqair_server *server, struct pqair_request *request);

// Returns whether the request that waits is for `path`.
int pqair_server_path_is(struct pqair_server *server, const char * path);

// Answers the request that waits. `payload` may be the request's, or a part of it.
int pqair_server_respond(struct pqair_server *server,
                         uint8_t status,
                         struct pqair_bytes payload,
                         struct pqair_buffer out,
                         struct pqair_address *to);

// Wipes a handshake that has gone silent. Writes when to call this again, or `UINT64_MAX`, and
// returns whether there is a time. Any other call may move it.
int pqair_server_tick(struct pqair_server *server, uint64_t now_ms, uint64_t *next_ms);

// Wipes the keys, and gives the buffers back.
int pqair_server_wipe(struct pqair_server *server);

// Makes `content` the record. If this fails, or power does, the record is the old one or the new.
int pqair_record_save(const struct pqair_record *record, struct pqair_bytes content);

// Reads the record into `out`, and returns whether there is one. A damaged record is none.
int pqair_record_load(const struct pqair_record *record, struct pqair_buffer out, size_t *len);

// Erases the record's slots, whatever they hold.
int pqair_record_remove(const struct pqair_record *record);

// Makes a client for one connection, which keeps what `config` points to, and both buffers.
// `PQAIR_TLS_BUFFER_LEN` sizes `buffer`. To resume, `tickets` begins with the last ticket, or
// with anything else; `PQAIR_TLS_TICKET_LEN` sizes it. With no bytes there, nothing is resumed.
int pqair_tls_init(struct pqair_tls *tls,
                   const struct pqair_tls_config *config,
                   struct pqair_buffer buffer,
                   struct pqair_buffer tickets,
                   uint64_t now_ms);

// Does one slow step, and returns whether one was due. The first makes the key share, and can be
// done before the link is up. `scratch` must suit each algorithm of the settings.
int pqair_tls_compute(struct pqair_tls *tls,
                      const struct pqair_random *random,
                      struct pqair_scratch scratch);

// Moves as much of what is to be sent as fits to `out`, and returns its length. After a failure,
// that is the alert.
int pqair_tls_poll_transmit(struct pqair_tls *tls, struct pqair_buffer out, uint64_t now_ms);

// Returns how many bytes `pqair_tls_receive` is sure to take now. That is none while there is
// anything to compute or to read, and may be none while there is anything to send.
int pqair_tls_receive_limit(struct pqair_tls *tls);

// Takes what it can from the front of the server's bytes, and returns how much that was. Offer the
// rest again later. This does no slow work.
int pqair_tls_receive(struct pqair_tls *tls, struct pqair_bytes bytes, uint64_t now_ms);

// Writes when to poll for an event again, or `UINT64_MAX`, and returns whether there is a time.
int pqair_tls_deadline(struct pqair_tls *tls, uint64_t *at_ms);

// Writes the next event, and returns whether there was one. At `PQAIR_EVENT_CONNECTED` the server
// has yet to judge our certificate, so a refusal may follow.
int pqair_tls_poll_event(struct pqair_tls *tls, struct pqair_event *event, uint64_t now_ms);

// Encrypts as much of `data` as the buffer has space for, and returns how much that was. The rest
// can follow once that has been sent.
int pqair_tls_write(struct pqair_tls *tls, struct pqair_bytes data);

// Moves the server's data to `out`, and returns its length: 0 if there is none.
int pqair_tls_read(struct pqair_tls *tls, struct pqair_buffer out);

// Writes what the handshake agreed on, while the connection is open.
int pqair_tls_negotiated(struct pqair_tls *tls, struct pqair_tls_agreement *out);

// Before the first `pqair_tls_compute`, reads the ticket that was saved in `first_slot` and the slot
// after it, and returns whether there was one. After an error, a full handshake can go ahead.
int pqair_tls_load_ticket(struct pqair_tls *tls,
                          const struct pqair_storage *storage,
                          uint16_t first_slot);

// Makes those two slots hold the client's ticket, or none if that is spent. It writes nothing if
// they do already. Call it once when a connection is over, however it went. Each slot needs
// `PQAIR_SLOT_LEN` of the size of `tickets`.
int pqair_tls_save_ticket(struct pqair_tls *tls,
                          const struct pqair_storage *storage,
                          uint16_t first_slot);

// Gives the ticket's bytes, for a program that stores them itself. They lie in `tickets`, change
// at each `PQAIR_EVENT_STORE_TICKET`, and are a secret.
int pqair_tls_ticket(struct pqair_tls *tls, struct pqair_bytes *out);

// Changes the key that protects what is written. The client also does so by itself when it must.
int pqair_tls_update_keys(struct pqair_tls *tls);

// Tells the server that nothing more will be written. What it sends can still be read.
int pqair_tls_close(struct pqair_tls *tls);

// Wipes the keys, and gives the buffers back. A ticket that is not spent stays in `tickets`.
int pqair_tls_wipe(struct pqair_tls *tls);

// Tries our key against the first certificate of `chain`, and gives `PQAIR_ERROR_KEY` if they are no
// pair. In a handshake, only the server would notice, and refuse with alert 51.
//
// Returns whether it could try, for which one of `verifiers` must take our own public key. That is
// slow and wipes `buffer`, which must hold a signature, so call it before `pqair_tls_init`.
int pqair_tls_check_key(const struct pqair_tls_config *config,
                        struct pqair_buffer buffer,
                        const struct pqair_random *random,
                        struct pqair_scratch scratch);

// Returns `PQAIR_OK` only if `signature` is the key's signature of the message. `context` is that
// of FIPS 204, and may be empty. ECDSA's signature may be r and s, or their DER.
int pqair_verify(const struct pqair_verifier *verifier,
                 struct pqair_bytes public_key,
                 struct pqair_bytes context,
                 const struct pqair_reader *message,
                 struct pqair_bytes signature,
                 struct pqair_scratch scratch);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#define PQAIR_CLIENT_SIZE (sizeof(void *) == 4 ? 1184 : 1424)
struct pqair_client {
  PQAIR_ALIGNED uint64_t opaque[PQAIR_CLIENT_SIZE / 8];
};

#define PQAIR_OBSERVATION_SIZE (sizeof(void *) == 4 ? 112 : 152)
struct pqair_observation {
  PQAIR_ALIGNED uint64_t opaque[PQAIR_OBSERVATION_SIZE / 8];
};

#define PQAIR_SERVER_SIZE (sizeof(void *) == 4 ? 1592 : 1872)
struct pqair_server {
  PQAIR_ALIGNED uint64_t opaque[PQAIR_SERVER_SIZE / 8];
};

#define PQAIR_PAIRING_SIZE (sizeof(void *) == 4 ? 1416 : 1608)
struct pqair_pairing {
  PQAIR_ALIGNED uint64_t opaque[PQAIR_PAIRING_SIZE / 8];
};

#define PQAIR_BACKOFF_SIZE (sizeof(void *) == 4 ? 48 : 48)
struct pqair_backoff {
  PQAIR_ALIGNED uint64_t opaque[PQAIR_BACKOFF_SIZE / 8];
};

#define PQAIR_BOND_TABLE_SIZE (sizeof(void *) == 4 ? 48 : 48)
struct pqair_bond_table {
  PQAIR_ALIGNED uint64_t opaque[PQAIR_BOND_TABLE_SIZE / 8];
};

#define PQAIR_PIN_SIZE (sizeof(void *) == 4 ? 48 : 96)
struct pqair_pin {
  PQAIR_ALIGNED uint64_t opaque[PQAIR_PIN_SIZE / 8];
};

#define PQAIR_TLS_SIZE (sizeof(void *) == 4 ? 2000 : 3088)
struct pqair_tls {
  PQAIR_ALIGNED uint64_t opaque[PQAIR_TLS_SIZE / 8];
};

#define PQAIR_ENROLMENT_SIZE (sizeof(void *) == 4 ? 160 : 192)
struct pqair_enrolment {
  PQAIR_ALIGNED uint64_t opaque[PQAIR_ENROLMENT_SIZE / 8];
};

#define PQAIR_MQTT_SIZE (sizeof(void *) == 4 ? 216 : 320)
struct pqair_mqtt {
  PQAIR_ALIGNED uint64_t opaque[PQAIR_MQTT_SIZE / 8];
};

#endif
