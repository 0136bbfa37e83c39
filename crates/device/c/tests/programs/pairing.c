/* Both roles of Classic pairing and of `ble-pair`, with a passkey, and each again with its stored key. */
#include "check.h"

static pqair_pairing ends[2];
static pqair_backoff backoffs[2];
static uint8_t first_buffer[PQAIR_PAIRING_BUFFER_LEN(PQAIR_X25519_ML_KEM_768, true)];
static uint8_t second_buffer[PQAIR_PAIRING_BUFFER_LEN(PQAIR_X25519_ML_KEM_768, false)];
static uint8_t frame[PQAIR_MAX(PQAIR_BLE_MAX_FRAME_LEN, PQAIR_BLE_MAX_MESSAGE_LEN)];
static uint32_t scratch[PQAIR_X25519_ML_KEM_768_SCRATCH_WORDS];

static const pqair_buffer BUFFERS[2] = {PQAIR_ARRAY(first_buffer), PQAIR_ARRAY(second_buffer)};
static const pqair_pairing_config CONFIGS[2] = {
    {.decapsulators = {&pqair_ml_kem_512_decapsulator, &pqair_x25519_ml_kem_768_decapsulator},
     .io = PQAIR_IO_KEYBOARD_ONLY},
    {.encapsulators = {&pqair_x25519_ml_kem_768_encapsulator}, .io = PQAIR_IO_DISPLAY_ONLY}};

typedef struct {
  int (*poll_transmit)(pqair_pairing *, pqair_buffer, uint64_t);
  int (*receive)(pqair_pairing *, pqair_bytes, uint64_t);
} kind;
static const kind CLASSIC = {pqair_bredr_poll_transmit, pqair_bredr_receive};
static const kind BLE = {pqair_ble_poll_transmit, pqair_ble_receive};

static void assert_every_call_gives(int error, pqair_pairing *it) {
  pqair_event event;
  uint64_t at;
  size_t len;
  IS(error, pqair_pairing_compute(it, &RANDOM, SCRATCH(scratch)));
  IS(error, pqair_pairing_poll_event(it, &event));
  IS(error, pqair_pairing_tick(it, 0, &at));
  IS(error, pqair_pairing_confirm(it, true));
  IS(error, pqair_pairing_enter_passkey(it, 1, 6));
  IS(error, pqair_pairing_cancel(it));
  IS(error, pqair_pairing_wipe(it));
  IS(error, pqair_bredr_allow_p256(it));
  IS(error, pqair_bredr_use_backoff(it, &backoffs[0]));
  IS(error, pqair_bredr_start(it, &(pqair_bredr_link){0}));
  IS(error, pqair_bredr_receive(it, TEXT("x"), 0));
  IS(error, pqair_bredr_poll_transmit(it, BUFFER(frame), 0));
  IS(error, pqair_bredr_link_key(it, BUFFER(frame)));
  IS(error, pqair_bredr_encryption_key(it, BUFFER(frame)));
  IS(error, pqair_ble_use_printed_secret(it, TEXT("x")));
  IS(error, pqair_ble_replacing(it, TEXT("x")));
  IS(error, pqair_ble_start(it, &(pqair_ble_link){0}));
  IS(error, pqair_ble_set_mtu(it, 247));
  IS(error, pqair_ble_receive(it, TEXT("x"), 0));
  IS(error, pqair_ble_poll_transmit(it, BUFFER(frame), 0));
  IS(error, pqair_ble_new_bond(it, BUFFER(frame)));
  IS(error, pqair_ble_bond_used(it));
  IS(error, pqair_ble_send(it, TEXT("x")));
  IS(error, pqair_ble_is_delivered(it));
  IS(error, pqair_ble_read(it, BUFFER(frame), &len));
  IS(error, pqair_ble_export_key(it, TEXT("x"), BUFFER(frame)));
}

/* Runs both ends until they are quiet, and returns how many have connected. */
static int run(const kind *kind) {
  pqair_event event, shown = {0};
  int connected = 0;
  bool is_asking = false;
  for (int at = 0, quiet = 0; quiet < 2; at = !at, quiet++) {
    pqair_pairing *it = &ends[at];
    IS(PQAIR_ERROR_ORDER, pqair_pairing_confirm(it, true));
    IS(PQAIR_ERROR_NULL, pqair_pairing_tick(it, 0, NULL));
    IS(PQAIR_ERROR_NULL, pqair_pairing_poll_event(it, NULL));
    IS(PQAIR_ERROR_NULL, kind->receive(it, NULL_BYTES, 0));
    IS(PQAIR_ERROR_NULL, kind->poll_transmit(it, NULL_BUFFER, 0));
    IS(PQAIR_ERROR_BUFFER, kind->poll_transmit(it, SHORT(frame), 0));
    for (int len; (len = OK(kind->poll_transmit(it, BUFFER(frame), 0))); quiet = -1) {
      OK(kind->receive(&ends[!at], (pqair_bytes){frame, len}, 0));
    }
    while (OK(pqair_pairing_poll_event(it, &event))) {
      OK(event.error);
      if (event.kind == PQAIR_EVENT_SHOW_PASSKEY) shown = event;
      if (event.kind == PQAIR_EVENT_ENTER_PASSKEY) IS(7, event.digits);
      is_asking |= event.kind == PQAIR_EVENT_ENTER_PASSKEY;
      connected += event.kind == PQAIR_EVENT_CONNECTED;
    }
    if (is_asking && shown.kind) {
      IS(PQAIR_ERROR_PASSKEY, pqair_pairing_enter_passkey(&ends[0], UINT32_MAX, 6));
      OK(pqair_pairing_enter_passkey(&ends[0], shown.number, shown.digits));
      is_asking = false, quiet = -1;
    }
    if (pqair_pairing_compute(it, NULL, SCRATCH(scratch)) == PQAIR_ERROR_NULL) {
      IS(PQAIR_ERROR_NULL, pqair_pairing_compute(it, &RANDOM, (pqair_scratch){NULL, 9}));
      IS(true, pqair_pairing_compute(it, &RANDOM, SCRATCH(scratch)));
      quiet = -1;
    }
  }
  return connected;
}

static void start_classic(int at) {
  pqair_bredr_link link = {.local = {at}, .peer = {!at}, .is_central = !at};
  IS(PQAIR_ERROR_ORDER, pqair_bredr_link_key(&ends[at], BUFFER(frame)));
  IS(PQAIR_ERROR_CONFIG, pqair_ble_send(&ends[at], TEXT("x")));
  IS(PQAIR_ERROR_NULL, pqair_bredr_start(&ends[at], NULL));
  IS(PQAIR_ERROR_ORDER, pqair_bredr_receive(&ends[at], TEXT("\x06\x3d"), 0));
  OK(pqair_bredr_start(&ends[at], &link));
  IS(PQAIR_ERROR_ORDER, pqair_bredr_start(&ends[at], &link));
}

static void classic(void) {
  uint8_t keys[2][PQAIR_BREDR_KEY_LEN];
  for (int at = 0; at < 2; at++) {
    pqair_buffer cut = {BUFFERS[at].data, BUFFERS[at].len - 1};
    IS(PQAIR_ERROR_NULL, pqair_bredr_init(NULL, &CONFIGS[at], BUFFERS[at]));
    IS(PQAIR_ERROR_NULL, pqair_bredr_init(&ends[at], NULL, BUFFERS[at]));
    IS(PQAIR_ERROR_NULL, pqair_bredr_init(&ends[at], &CONFIGS[at], NULL_BUFFER));
    IS(PQAIR_ERROR_BUFFER, pqair_bredr_init(&ends[at], &CONFIGS[at], cut));
    assert_every_call_gives(PQAIR_ERROR_STATE, &ends[at]);
    OK(pqair_bredr_init(&ends[at], &CONFIGS[at], BUFFERS[at]));
    start_classic(at);
  }
  pqair_pairing moved = ends[0];
  assert_every_call_gives(PQAIR_ERROR_STATE, &moved);
  IS(2, run(&CLASSIC));
  for (int at = 0; at < 2; at++) {
    IS(PQAIR_ERROR_BUFFER, pqair_bredr_link_key(&ends[at], SHORT(frame)));
    IS(PQAIR_BREDR_KEY_LEN, pqair_bredr_link_key(&ends[at], BUFFER(keys[at])));
    OK(pqair_pairing_wipe(&ends[at]));
    IS(false, holds(&ends[at], sizeof *ends, keys[at], sizeof *keys));
    IS(PQAIR_ERROR_BUFFER, pqair_bredr_init_with_link_key(&ends[at], !at, TEXT("short")));
    OK(pqair_bredr_init_with_link_key(&ends[at], !at, (pqair_bytes)PQAIR_ARRAY(keys[at])));
    start_classic(at);
  }
  IS(2, run(&CLASSIC));
  for (int at = 0; at < 2; at++) {
    IS(PQAIR_BREDR_KEY_LEN, pqair_bredr_encryption_key(&ends[at], BUFFER(keys[at])));
    OK(pqair_pairing_wipe(&ends[at]));
  }
  IS(true, !memcmp(keys[0], keys[1], sizeof *keys) && !is_zero(keys, sizeof keys));
}

static void connect_and_talk(bool l2cap) {
  uint8_t keys[2][32];
  size_t len;
  for (int at = 0; at < 2; at++) {
    IS(PQAIR_ERROR_ORDER, pqair_ble_receive(&ends[at], TEXT("x"), 0));
    IS(PQAIR_ERROR_ORDER, pqair_ble_set_mtu(&ends[at], 247));
    IS(PQAIR_ERROR_ORDER, pqair_ble_send(&ends[at], TEXT("early")));
    IS(PQAIR_ERROR_ORDER, pqair_ble_is_delivered(&ends[at]));
    IS(PQAIR_ERROR_ORDER, pqair_ble_new_bond(&ends[at], BUFFER(frame)));
    IS(PQAIR_ERROR_ORDER, pqair_ble_export_key(&ends[at], TEXT("app"), BUFFER(keys[at])));
    IS(PQAIR_ERROR_NULL, pqair_ble_start(&ends[at], NULL));
    OK(pqair_ble_start(&ends[at], &(pqair_ble_link){.mtu = 65, .l2cap = l2cap}));
  }
  IS(2, run(&BLE));
  IS(PQAIR_ERROR_OVERLAP, pqair_ble_export_key(&ends[0], (pqair_bytes){keys[0], 3}, BUFFER(keys[0])));
  IS(PQAIR_ERROR_OVERLAP, pqair_ble_send(&ends[0], (pqair_bytes){first_buffer, 3}));
  for (int at = 0; at < 2; at++) OK(pqair_ble_export_key(&ends[at], TEXT("app"), BUFFER(keys[at])));
  IS(0, memcmp(keys[0], keys[1], sizeof *keys));
  static const uint8_t overlong[PQAIR_BLE_MAX_MESSAGE_LEN + 1];
  IS(PQAIR_ERROR_ARGUMENT, pqair_ble_send(&ends[0], (pqair_bytes)PQAIR_ARRAY(overlong)));
  IS(true, pqair_ble_is_delivered(&ends[0]));
  OK(pqair_ble_send(&ends[0], TEXT("unlock")));
  len = OK(pqair_ble_poll_transmit(&ends[0], BUFFER(frame), 0));
  if (l2cap) {
    for (size_t at = 0; at < len; at++) OK(pqair_ble_receive(&ends[1], (pqair_bytes){frame + at, 1}, 0));
  } else {
    /* Anyone who has seen the frame can make this Ack. */
    unsigned end = (frame[0] << 8 | frame[1]) + len - 2;
    OK(pqair_ble_receive(&ends[0], (pqair_bytes){(uint8_t[]){0x80, end >> 8, end & 0xff, 8}, 4}, 0));
    IS(PQAIR_ERROR_BUSY, pqair_ble_send(&ends[0], TEXT("next")));
    OK(pqair_ble_receive(&ends[1], (pqair_bytes){frame, len}, 0));
  }
  IS(false, pqair_ble_is_delivered(&ends[0]));
  IS(0, run(&BLE));
  IS(true, pqair_ble_is_delivered(&ends[0]));
  IS(PQAIR_ERROR_BUFFER, pqair_ble_read(&ends[1], SHORT(frame), &len));
  IS(PQAIR_ERROR_NULL, pqair_ble_read(&ends[1], BUFFER(frame), NULL));
  IS(true, pqair_ble_read(&ends[1], BUFFER(frame), &len));
  IS(true, len == 6 && !memcmp(frame, "unlock", len));
}

static void low_energy(void) {
  uint8_t bonds[2][PQAIR_BOND_LEN];
  for (int at = 0; at < 2; at++) {
    IS(PQAIR_ERROR_NULL, pqair_backoff_init(NULL, 0, 0));
    IS(PQAIR_ERROR_STATE, pqair_backoff_failures(&backoffs[at]));
    IS(PQAIR_ERROR_STATE, pqair_ble_init(&ends[at], &CONFIGS[at], NOTHING, &backoffs[at], BUFFERS[at]));
    OK(pqair_backoff_init(&backoffs[at], 0, 0));
    IS(PQAIR_ERROR_NULL, pqair_ble_init(&ends[at], &CONFIGS[at], NOTHING, NULL, BUFFERS[at]));
    IS(PQAIR_ERROR_KEY, pqair_ble_init(&ends[at], &CONFIGS[at], TEXT("no bond"), &backoffs[at], BUFFERS[at]));
    IS(PQAIR_ERROR_BUFFER, pqair_ble_init(&ends[at], &CONFIGS[at], NOTHING, &backoffs[at], SHORT(frame)));
    OK(pqair_ble_init(&ends[at], &CONFIGS[at], NOTHING, &backoffs[at], BUFFERS[at]));
  }
  connect_and_talk(false);
  for (int at = 0; at < 2; at++) {
    IS(PQAIR_BOND_LEN, pqair_ble_new_bond(&ends[at], BUFFER(bonds[at])));
    OK(pqair_pairing_wipe(&ends[at]));
  }
  OK(pqair_ble_init_reconnect(&ends[0], (pqair_bytes)PQAIR_ARRAY(bonds[0]), BUFFERS[0]));
  /* The bond lies between a damaged one and one that was cut short. */
  uint8_t stored[3 * PQAIR_BOND_LEN - 1];
  for (size_t at = 0; at < sizeof stored; at++) stored[at] = bonds[1][at % PQAIR_BOND_LEN] ^ (at == 9);
  IS(PQAIR_ERROR_KEY, pqair_ble_check_bond((pqair_bytes){stored, PQAIR_BOND_LEN}));
  OK(pqair_ble_check_bond((pqair_bytes){stored + PQAIR_BOND_LEN, PQAIR_BOND_LEN}));
  OK(pqair_ble_init(&ends[1], &(pqair_pairing_config){0}, (pqair_bytes)PQAIR_ARRAY(stored), NULL, BUFFERS[1]));
  connect_and_talk(true);
  IS(1, pqair_ble_bond_used(&ends[1]));
  for (int at = 0; at < 2; at++) {
    OK(pqair_pairing_wipe(&ends[at]));
    IS(false, holds(&ends[at], sizeof *ends, bonds[at] + PQAIR_BOND_LEN / 2, 16));
  }
}

/* Begins a Classic pairing at `now_ms`. Returns the first end's error, or 0 once it asks for a passkey. */
static int attempt(pqair_backoff *own, uint64_t now_ms, uint8_t stored[PQAIR_BACKOFF_LEN]) {
  pqair_event event;
  OK(pqair_backoff_init(&backoffs[1], 0, 0));
  for (int at = 0; at < 2; at++) {
    pqair_backoff *backoff = at ? &backoffs[1] : own;
    OK(pqair_bredr_init(&ends[at], &CONFIGS[at], BUFFERS[at]));
    IS(PQAIR_ERROR_NULL, pqair_bredr_use_backoff(&ends[at], NULL));
    if (backoff) OK(pqair_bredr_use_backoff(&ends[at], backoff));
    start_classic(at);
  }
  for (int turn = 0, len; turn < 1000; turn++) {
    while ((len = OK(pqair_bredr_poll_transmit(&ends[turn % 2], BUFFER(frame), now_ms)))) {
      OK(pqair_bredr_receive(&ends[!(turn % 2)], (pqair_bytes){frame, len}, now_ms));
    }
    while (OK(pqair_pairing_poll_event(&ends[0], &event))) {
      if (event.kind != PQAIR_EVENT_STORE_BACKOFF) return event.error;
      if (own) OK(pqair_backoff_to_bytes(own, (pqair_buffer){stored, PQAIR_BACKOFF_LEN}));
    }
    OK(pqair_pairing_compute(&ends[turn % 2], &RANDOM, SCRATCH(scratch)));
  }
  return PQAIR_ERROR_TIMEOUT;
}

static int reset(pqair_bytes stored) {
  for (int at = 0; at < 2; at++) OK(pqair_pairing_wipe(&ends[at]));
  OK(pqair_backoff_init(&backoffs[0], 0, 0));
  return pqair_backoff_restore_bytes(&backoffs[0], stored, 0);
}

static void after_failures_and_resets(void) {
  uint8_t bytes[PQAIR_BACKOFF_LEN];
  pqair_bytes stored = PQAIR_ARRAY(bytes);
  pqair_event event;
  /* A program that gives no backoff has the library's. */
  IS(0, attempt(NULL, 100000, bytes));
  IS(PQAIR_ERROR_BACKING_OFF, attempt(NULL, 101000, bytes));

  OK(reset(NOTHING));
  IS(0, attempt(&backoffs[0], 0, bytes));
  IS(PQAIR_ERROR_PASSKEY, pqair_pairing_enter_passkey(&ends[0], 1234560, 7));
  OK(pqair_pairing_enter_passkey(&ends[0], 1234565, 7));
  IS(true, pqair_pairing_poll_event(&ends[0], &event) && event.kind == PQAIR_EVENT_STORE_BACKOFF);
  IS(PQAIR_ERROR_BUFFER, pqair_backoff_to_bytes(&backoffs[0], SHORT(frame)));
  IS(PQAIR_BACKOFF_LEN, pqair_backoff_to_bytes(&backoffs[0], BUFFER(bytes)));

  OK(reset(stored));
  IS(PQAIR_ERROR_BACKING_OFF, attempt(&backoffs[0], 1000, bytes));
  IS(0, attempt(&backoffs[0], 3000, bytes));
  OK(pqair_pairing_enter_passkey(&ends[0], 1234565, 7));
  IS(true, pqair_pairing_poll_event(&ends[0], &event));
  IS(PQAIR_ERROR_PASSKEY_REUSED, event.error);

  bytes[1] = 0;
  IS(PQAIR_ERROR_KEY, reset(stored));
  IS(PQAIR_ERROR_BACKING_OFF, attempt(&backoffs[0], 1000000, bytes));
}

/* Offers the channel at one end or at both, and returns how many frames it has carried. */
static int keys_by_acl(int offers) {
  int frames = 0, connected = 0, len;
  pqair_pairing_config configs[2] = {CONFIGS[0], CONFIGS[1]};
  for (int at = 0; at < 2; at++) {
    configs[at].io = PQAIR_IO_NONE;
    OK(pqair_bredr_init(&ends[at], &configs[at], BUFFERS[at]));
    if (at < offers) OK(pqair_bredr_allow_acl(&ends[at]));
    IS(PQAIR_ERROR_ORDER, pqair_bredr_receive_acl(&ends[at], TEXT("early"), 0));
    start_classic(at);
    IS(PQAIR_ERROR_ORDER, pqair_bredr_allow_acl(&ends[at]));
  }
  for (int turn = 0, at = 0; turn < 1000; turn++, at = !at) {
    while ((len = OK(pqair_bredr_poll_transmit(&ends[at], BUFFER(frame), 0)))) {
      OK(pqair_bredr_receive(&ends[!at], (pqair_bytes){frame, len}, 0));
    }
    IS(PQAIR_ERROR_BUFFER, pqair_bredr_poll_transmit_acl(&ends[at], SHORT(frame), 0));
    for (; (len = OK(pqair_bredr_poll_transmit_acl(&ends[at], BUFFER(frame), 0))); frames++) {
      OK(pqair_bredr_receive_acl(&ends[!at], (pqair_bytes){frame, len}, 0));
    }
    for (pqair_event event; OK(pqair_pairing_poll_event(&ends[at], &event));) connected += event.kind == PQAIR_EVENT_CONNECTED;
    OK(pqair_pairing_compute(&ends[at], &RANDOM, SCRATCH(scratch)));
  }
  IS(2, connected);
  return frames;
}

static void with_a_broken_generator(void) {
  pqair_event event;
  OK(pqair_bredr_init(&ends[0], &CONFIGS[0], BUFFERS[0]));
  OK(pqair_bredr_init(&ends[1], &CONFIGS[1], BUFFERS[1]));
  for (int at = 0; at < 2; at++) start_classic(at);
  for (int turn = 0, len; turn < 8; turn++) {
    while ((len = OK(pqair_bredr_poll_transmit(&ends[turn % 2], BUFFER(frame), 0)))) {
      OK(pqair_bredr_receive(&ends[!(turn % 2)], (pqair_bytes){frame, len}, 0));
    }
  }
  IS(true, pqair_pairing_poll_event(&ends[0], &event) && event.kind == PQAIR_EVENT_STORE_BACKOFF);
  IS(PQAIR_ERROR_BUFFER, pqair_pairing_compute(&ends[0], &RANDOM, (pqair_scratch){scratch, 1}));
  IS(true, pqair_pairing_compute(&ends[0], &BROKEN_RANDOM, SCRATCH(scratch)));
  IS(true, pqair_pairing_poll_event(&ends[0], &event));
  IS(PQAIR_ERROR_RANDOM, event.error);
}

static void with_a_blank_printed_secret(void) {
  uint8_t erased[32];
  memset(erased, 0xff, sizeof erased);
  OK(pqair_ble_init(&ends[1], &CONFIGS[1], NOTHING, &backoffs[1], BUFFERS[1]));
  IS(PQAIR_ERROR_KEY, pqair_ble_use_printed_secret(&ends[1], (pqair_bytes)PQAIR_ARRAY(erased)));
  IS(PQAIR_ERROR_ORDER, pqair_ble_start(&ends[1], &(pqair_ble_link){.mtu = 65}));
}

int main(void) {
  assert_every_call_gives(PQAIR_ERROR_NULL, NULL);
  classic();
  /* The key and the ciphertext take three frames of 508 bytes each. */
  IS(true, keys_by_acl(1) == 0 && keys_by_acl(2) == 6);
  low_energy();
  with_a_broken_generator();
  with_a_blank_printed_secret();
  after_failures_and_resets();
  puts("passed");
}
