// One connection of a ble-pair central, for an app that brings its own Bluetooth and storage.
//
// Make a session, and poll it until a step is PQAIR_STEP_FAILED. Finish each step before the next
// poll, except for the three prompts, whose answers may come at any time. If a step cannot be done,
// cancel. Poll again after any other call.
//
// Any thread may make any call but pqair_central_free. A null session is ignored. Each `elapsed_ms`
// is the time since the session was made, on a monotonic clock.

#ifndef PQAIR_CENTRAL_H
#define PQAIR_CENTRAL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PQAIR_CENTRAL_SERVICE "70710000-6169-4c72-9b1e-5c0de7a1b2f4"
#define PQAIR_CENTRAL_TO_PERIPHERAL "70710001-6169-4c72-9b1e-5c0de7a1b2f4"
#define PQAIR_CENTRAL_TO_CENTRAL "70710002-6169-4c72-9b1e-5c0de7a1b2f4"
#define PQAIR_CENTRAL_PSM 0x00b6

// What the app can do for a pairing. These bits decide the method.
#define PQAIR_CAN_COMPARE 1u
#define PQAIR_CAN_ENTER_PASSKEY 2u
#define PQAIR_CAN_SHOW_PASSKEY 4u
#define PQAIR_CAN_SHARE_SECRET 8u
// It accepts a pairing that authenticates nothing.
#define PQAIR_CAN_JUST_WORKS 16u

typedef enum pqair_step_kind {
  // Poll again after `number` milliseconds, unless that is 0.
  PQAIR_STEP_WAIT = 0,
  // Connect, subscribe or open the channel, and call pqair_central_start.
  PQAIR_STEP_OPEN = 1,
  // Write the bytes to the link: without response, or to the channel.
  PQAIR_STEP_TRANSMIT = 2,
  // Store the bytes durably in place of this peripheral's bond, and keep no copy of the old one.
  PQAIR_STEP_STORE_BOND = 3,
  // Store the bytes durably in place of the record of failed pairings.
  PQAIR_STEP_STORE_BACKOFF = 4,
  // Carry the bytes to the peripheral over a confidential channel.
  PQAIR_STEP_SHARE_SECRET = 5,
  // Show these digits, for the user to type on the peripheral.
  PQAIR_STEP_SHOW_PASSKEY = 6,
  // Ask for the peripheral's passkey. `number` is 1 if the last answer was mistyped.
  PQAIR_STEP_ENTER_PASSKEY = 7,
  // Ask whether the peripheral shows these digits too.
  PQAIR_STEP_COMPARE = 8,
  // The channel is open. The bytes name the KEM, and `number` is the method: 0 Just Works,
  // 1 Numeric Comparison, 2 Passkey, 3 out of band, 4 a printed secret.
  PQAIR_STEP_READY = 9,
  // The bytes are a message from the peripheral.
  PQAIR_STEP_MESSAGE = 10,
  // The oldest message has gone. `number` is 1 if it is proved to have arrived.
  PQAIR_STEP_SENT = 11,
  // All has ended: disconnect, and free the session. `number` is a pqair_reason, and the bytes
  // explain it.
  PQAIR_STEP_FAILED = 12,
} pqair_step_kind;

// The hundreds say whose fault it is: 1 the peer's, 2 the caller's, 3 the system's.
typedef enum pqair_reason {
  PQAIR_REASON_LINK_LOST = 100,
  PQAIR_REASON_TIMEOUT = 101,
  PQAIR_REASON_UNKNOWN_BOND = 102,
  PQAIR_REASON_NOT_PAIRABLE = 103,
  PQAIR_REASON_BACKING_OFF = 104,
  PQAIR_REASON_JUST_WORKS_REFUSED = 105,
  PQAIR_REASON_SECRET_MISMATCH = 106,
  PQAIR_REASON_WEAKER_THAN_BOND = 107,
  PQAIR_REASON_NO_COMMON_KEM = 108,
  PQAIR_REASON_NOT_AUTHENTIC = 109,
  PQAIR_REASON_PEER_DECLINED = 110,
  PQAIR_REASON_PROTOCOL = 111,
  PQAIR_REASON_CLOSED = 200,
  PQAIR_REASON_DECLINED = 201,
  PQAIR_REASON_NO_BOND = 202,
  PQAIR_REASON_INVALID_CODE = 203,
  PQAIR_REASON_INVALID_ARGUMENT = 204,
  PQAIR_REASON_DAMAGED_BOND = 300,
  PQAIR_REASON_RANDOM = 301,
} pqair_reason;

typedef struct pqair_central pqair_central;

// Bytes that are read during the call. A null `data` means that there are none. Text is UTF-8.
typedef struct pqair_central_bytes {
  const uint8_t *data;
  size_t len;
} pqair_central_bytes;

typedef struct pqair_central_options {
  uint32_t abilities;
  // The text of the peripheral's QR code, to pair by its printed secret.
  pqair_central_bytes code;
  // The KEMs to offer, with commas between. With none, ML-KEM and its hybrids.
  pqair_central_bytes kems;
  // What is stored of this peripheral's bond, and of failed pairings.
  pqair_central_bytes bond, backoff;
  // The time since 1970.
  uint64_t unix_ms;
} pqair_central_options;

// Each poll overwrites all of it. It may hold a secret.
typedef struct pqair_central_step {
  pqair_step_kind kind;
  uint32_t number;
  size_t len;
  uint8_t bytes[512];
} pqair_central_step;

// Neither gives null. Arguments that are refused come out as the first step.
pqair_central *pqair_central_pair(pqair_central_options options);
pqair_central *pqair_central_reconnect(pqair_central_bytes bond);

// Without `has_room` for a message, the peripheral is made to hold it back. False means a null.
bool pqair_central_poll(pqair_central *, uint64_t elapsed_ms, bool has_room, pqair_central_step *);

// `mtu` is the ATT MTU, which is the longest write plus 3, or the longest write to the channel.
void pqair_central_start(pqair_central *, bool is_l2cap, uint16_t mtu);
// Takes one notification, or whatever a read of the channel gave.
void pqair_central_receive(pqair_central *, pqair_central_bytes bytes, uint64_t elapsed_ms);
void pqair_central_link_lost(pqair_central *);
// Gives up. The polls that follow tell a peripheral that is still pairing.
void pqair_central_cancel(pqair_central *);

void pqair_central_confirm(pqair_central *, bool numbers_match);
// No bytes decline.
void pqair_central_enter_passkey(pqair_central *, pqair_central_bytes typed);

// Queues a message. False means that the channel is not open, or that it is over 512 bytes.
bool pqair_central_send(pqair_central *, pqair_central_bytes message);
// Gives up to 8,160 bytes of a key that the peripheral gets for the same label.
bool pqair_central_export_key(pqair_central *, pqair_central_bytes label, uint8_t *key, size_t len);

// Wipes the keys and sets the pointer to null, so it may be called again. No other call on the
// session may be under way.
void pqair_central_free(pqair_central **);

#ifdef __cplusplus
}
#endif

#endif
