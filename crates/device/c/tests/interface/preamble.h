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

#define PQAIR_VERSION "@VERSION@"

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
