/* Each job of the library with its deepest algorithms, for the emulator to measure. An entry point
 * returns 0, or the line that failed. The frames here are small, and count with the library's.
 */
#include <pqair.h>

#define CHECK(condition) \
  if (!(condition)) return __LINE__
#define OK(call) CHECK((call) >= 0)
#define BUFFER(array) ((pqair_buffer)PQAIR_ARRAY(array))
#define SCRATCH ((pqair_scratch)PQAIR_ARRAY(scratch))
#define TEXT(text) ((pqair_bytes){(const uint8_t *)(text), sizeof(text) - 1})
#define NOTHING ((pqair_bytes){0})

/* Any generator will do for a measurement. */
static int fill(void *context, pqair_buffer out) {
  static uint32_t state;
  (void)context;
  while (out.len--) *out.data++ = (state = state * 1664525 + 1013904223) >> 24;
  return 0;
}

static const pqair_random RANDOM = {fill, NULL};
static const struct {
  const pqair_decapsulator *decapsulator;
  const pqair_encapsulator *encapsulator;
} KEMS[] = {{&pqair_ml_kem_512_decapsulator, &pqair_ml_kem_512_encapsulator},
            {&pqair_ml_kem_1024_decapsulator, &pqair_ml_kem_1024_encapsulator},
            {&pqair_x25519_ml_kem_768_decapsulator, &pqair_x25519_ml_kem_768_encapsulator},
            {&pqair_p256_ml_kem_768_decapsulator, &pqair_p256_ml_kem_768_encapsulator},
            {&pqair_ml_kem_1024_fast_decapsulator, &pqair_ml_kem_1024_fast_encapsulator}};

static uint32_t scratch[PQAIR_ML_DSA_87_SEED_SIGNER_SCRATCH_WORDS];
static uint8_t rooms[5][32768], up[2048], down[2048], kept[2][PQAIR_BOND_LEN];
static pqair_event event;
static pqair_pairing ends[2];
static pqair_bond_table table;
static uint8_t flash[PQAIR_BOND_TABLE_SLOTS(1)][PQAIR_BOND_TABLE_SLOT_LEN];

static int read_slot(void *context, uint16_t slot, size_t offset, pqair_buffer out) {
  while (out.len--) *out.data++ = ((volatile uint8_t *)flash[slot])[offset++];
  return context != NULL;
}

static int write_slot(void *context, uint16_t slot, size_t offset, pqair_bytes bytes) {
  while (bytes.len--) ((volatile uint8_t *)flash[slot])[offset++] = *bytes.data++;
  return context != NULL;
}

static int erase_slot(void *context, uint16_t slot) { return write_slot(context, slot, 0, TEXT("erased")); }

static const pqair_storage FLASH = {read_slot, erase_slot, write_slot, NULL, NULL, sizeof *flash, PQAIR_BOND_TABLE_SLOTS(1)};

/* Returns how many ends have connected. */
static int run_pairing(bool is_classic) {
  int connected = 0;
  for (int at = 0, quiet = 0; quiet < 2; at = !at, quiet++) {
    pqair_pairing *it = &ends[at];
    int len;
    while ((len = (is_classic ? pqair_bredr_poll_transmit : pqair_ble_poll_transmit)(it, BUFFER(up), 0)) > 0) {
      (is_classic ? pqair_bredr_receive : pqair_ble_receive)(&ends[!at], (pqair_bytes){up, len}, 0);
      quiet = -1;
    }
    while (pqair_pairing_poll_event(it, &event) > 0) {
      if (event.kind == PQAIR_EVENT_COMPARE) pqair_pairing_confirm(it, true), quiet = -1;
      if (event.kind == PQAIR_EVENT_STORE_BOND) at ? pqair_bond_table_store(&table, it, event.kind) : pqair_ble_bond_stored(it), quiet = -1;
      connected += event.kind == PQAIR_EVENT_CONNECTED;
    }
    if (pqair_pairing_compute(it, &RANDOM, SCRATCH) > 0) quiet = -1;
  }
  return connected;
}

/* Pairs, and then reconnects. */
int pairing(int kem, bool is_classic) {
  static pqair_pairing_config configs[2] = {{.io = PQAIR_IO_DISPLAY_YES_NO}, {.io = PQAIR_IO_DISPLAY_YES_NO}};
  static pqair_backoff backoffs[2];
  configs[0].decapsulators[0] = KEMS[kem].decapsulator;
  configs[1].encapsulators[0] = KEMS[kem].encapsulator;
  for (int again = 0; again < 2; again++) {
    for (int at = 0; at < 2; at++) {
      pqair_pairing *it = &ends[at];
      pqair_bytes key = {kept[at], again * (is_classic ? PQAIR_BREDR_KEY_LEN : PQAIR_BOND_LEN)};
      OK(pqair_backoff_init(&backoffs[at], 0, 0));
      if (is_classic) {
        OK(again ? pqair_bredr_init_with_link_key(it, !at, key) : pqair_bredr_init(it, &configs[at], BUFFER(rooms[at])));
        OK(pqair_bredr_start(it, &(pqair_bredr_link){.local = {at}, .peer = {!at}, .is_central = !at}));
      } else {
        OK(again && !at ? pqair_ble_init_reconnect(it, key, BUFFER(rooms[at]))
                        : pqair_ble_init(it, &configs[at], key, &backoffs[at], BUFFER(rooms[at])));
        if (again && at) {
          OK(pqair_bond_table_init(&table, &FLASH, 0, 1, &backoffs[at], 0));
          OK(pqair_bond_table_reset(&table));
          OK(pqair_bond_table_insert(&table, key));
          OK(pqair_ble_init_with_table(it, &configs[at], &table, BUFFER(rooms[at]), 0));
        }
        if (again) OK(pqair_ble_renew_bond(it));
        OK(pqair_ble_start(it, &(pqair_ble_link){.mtu = 247}));
      }
    }
    CHECK(run_pairing(is_classic) == 2);
    if (!is_classic) {
      size_t len;
      OK(pqair_ble_export_key(&ends[0], TEXT("app"), (pqair_buffer){down, 32}));
      OK(pqair_ble_send(&ends[0], TEXT("unlock")));
      run_pairing(false);
      CHECK(pqair_ble_read(&ends[1], BUFFER(down), &len) > 0 && len == 6);
    }
    for (int at = 0; at < 2; at++) {
      if (!again) OK((is_classic ? pqair_bredr_link_key : pqair_ble_new_bond)(&ends[at], BUFFER(kept[at])));
      OK(pqair_pairing_wipe(&ends[at]));
    }
  }
  return 0;
}

typedef struct {
  pqair_bytes ca, crl, client, client_key, server, server_key;
} files;

static pqair_client client;
static pqair_server server;

static bool pass_down(int len) {
  return len == 0 || (len > 0 && pqair_client_receive(&client, (pqair_bytes){down, len}, 0) >= 0);
}

/* Shakes hands under a CA with a revocation list, makes a request, and does both again by resuming. */
int edhoc(const files *given, int suite, bool signs, uint32_t unix_time) {
  static const pqair_suite *const SUITES[] = {&pqair_suite_paper, &pqair_suite_draft_1, &pqair_suite_draft_2, &pqair_suite_draft_3};
  static const pqair_server_buffers BUFFERS = {PQAIR_ARRAY(rooms[2]), {rooms[3], 64}, {rooms[3] + 64, 2048}, PQAIR_ARRAY(rooms[4])};
  static pqair_edhoc_config configs[2];
  static pqair_resumption next_keys[2], stored;
  static pqair_shared_key key;
  static pqair_address peer;
  bool is_large = suite == 3;
  for (int at = 0; at < 2; at++) {
    pqair_edhoc_config *it = &configs[at];
    it->suite = SUITES[suite];
    it->decapsulator = KEMS[is_large].decapsulator, it->encapsulator = KEMS[is_large].encapsulator;
    it->signer = is_large ? &pqair_ml_dsa_87_seed_signer : &pqair_ml_dsa_44_seed_signer;
    it->verifier = is_large ? &pqair_ml_dsa_87_verifier : &pqair_ml_dsa_44_verifier;
    it->trust = &pqair_trust_ca_with_crls, it->trusted = given->ca, it->crls[0] = given->crl;
    it->unix_time = unix_time, it->reference = PQAIR_REFERENCE_VALUE, it->block_size = 1024;
    it->credential = at ? given->server : given->client;
    it->secret_key = at ? given->server_key : given->client_key;
    it->psk_method = at ? &pqair_server_by_psk : &pqair_client_by_psk;
    it->next_key = &next_keys[at], it->shared_key = NULL;
  }
  configs[0].method = signs ? &pqair_client_by_signature : &pqair_client_by_kem;
  configs[1].method = signs ? &pqair_server_by_signature : &pqair_server_by_kem;
  configs[0].peer_name = "localhost";
  for (int again = 0; again < 2; again++) {
    OK(pqair_client_init(&client, &configs[0], BUFFER(rooms[0]), BUFFER(rooms[1]), &RANDOM));
    OK(pqair_server_init(&server, &configs[1], &BUFFERS, &RANDOM));
    OK(pqair_client_request(&client, PQAIR_COAP_POST, "/a", TEXT("ping")));
    do {
      OK(pqair_client_compute(&client, &RANDOM, SCRATCH));
      int len = pqair_client_poll_transmit(&client, BUFFER(up), 0);
      OK(len);
      if (len) CHECK(pass_down(pqair_server_receive(&server, (pqair_buffer){up, len}, BUFFER(down), &peer, 0)));
      CHECK(pass_down(pqair_server_compute(&server, &RANDOM, SCRATCH, BUFFER(down), &peer)));
      while (pqair_server_poll_event(&server, &event) > 0) {
        if (event.kind != PQAIR_EVENT_REQUEST) continue;
        CHECK(pass_down(pqair_server_respond(&server, PQAIR_COAP_CONTENT, TEXT("pong"), BUFFER(down), &peer)));
      }
      OK(pqair_client_poll_event(&client, &event));
      CHECK(event.kind != PQAIR_EVENT_FAILED);
    } while (event.kind != PQAIR_EVENT_RESPONSE);
    OK(pqair_client_wipe(&client));
    OK(pqair_server_wipe(&server));
    stored = next_keys[0];
    key.kid = (pqair_bytes)PQAIR_ARRAY(stored.kid), key.secret = (pqair_bytes){stored.secret, stored.secret_len};
    key.client_credential = given->client, key.server_credential = given->server, key.not_after = stored.not_after;
    configs[0].shared_key = configs[1].shared_key = &key;
  }
  return 0;
}

/* The emulator takes this over. It sends the bytes, or else waits for up to so many. */
__attribute__((noipa)) size_t modem(uint8_t *bytes, size_t len, bool sends) {
  return (void)bytes, (void)len, (void)sends, 0;
}

/* Shakes hands with certificates both ways and a revocation list, and publishes by MQTT. */
int tls(const files *given, int group, bool is_large, uint32_t unix_time) {
  static const pqair_tls_group *const GROUPS[] = {&pqair_tls_ml_kem_512, &pqair_tls_ml_kem_1024, &pqair_tls_x25519_ml_kem_768, &pqair_tls_p256_ml_kem_768};
  static const pqair_mqtt_config LOGIN = {.client_id = "stack"};
  static const pqair_mqtt_message MESSAGE = {.topic = "a", .qos = 1};
  static pqair_tls_config config = {.trust = &pqair_tls_trust_ca_with_crls, .server_name = "localhost", .record_len = 2048};
  static pqair_tls tls;
  static pqair_mqtt mqtt;
  config.groups[0] = GROUPS[group];
  config.suites[0] = is_large ? &pqair_tls_aes_256_gcm_sha384 : &pqair_tls_aes_128_gcm_sha256;
  config.signer = is_large ? &pqair_ml_dsa_87_seed_signer : &pqair_ml_dsa_44_seed_signer;
  config.verifiers[0] = is_large ? &pqair_ml_dsa_87_verifier : &pqair_ml_dsa_44_verifier;
  config.trusted[0] = given->ca, config.crls[0] = given->crl, config.unix_time = unix_time;
  config.chain[0] = given->client, config.secret_key = given->client_key;
  OK(pqair_tls_init(&tls, &config, BUFFER(rooms[0]), (pqair_buffer){rooms[3], PQAIR_TLS_TICKET_LEN(32)}, 0));
  OK(pqair_mqtt_init(&mqtt, &tls, &LOGIN, BUFFER(rooms[1]), BUFFER(rooms[2])));
  /* After a few turns without progress, only the server can go on. */
  for (int quiet = 0;; quiet++) {
    int len = quiet > 2 ? pqair_tls_receive_limit(&tls) : 0;
    if (len > 0) {
      CHECK(len = modem(down, len < 1024 ? len : 1024, false));
      OK(pqair_tls_receive(&tls, (pqair_bytes){down, len}, 0));
      quiet = 0;
    }
    if (pqair_tls_compute(&tls, &RANDOM, SCRATCH) > 0) quiet = 0;
    while ((len = pqair_tls_poll_transmit(&tls, BUFFER(up), 0)) > 0) modem(up, len, true);
    OK(pqair_mqtt_poll_event(&mqtt, &event, 0));
    CHECK(event.kind != PQAIR_EVENT_FAILED && quiet < 9);
    if (event.kind == PQAIR_EVENT_ACCEPTED) break;
    if (event.kind != PQAIR_EVENT_CONNECTED) continue;
    OK(pqair_mqtt_publish(&mqtt, &MESSAGE, 0));
    quiet = 0;
  }
  OK(pqair_mqtt_wipe(&mqtt));
  OK(pqair_tls_wipe(&tls));
  return 0;
}

static int next_piece(void *rest, pqair_bytes *piece) {
  *piece = *(pqair_bytes *)rest;
  ((pqair_bytes *)rest)->len = 0;
  return 0;
}

/* `signed_by` is a public key, and then its signature of "update". */
int verify(const pqair_bytes signed_by[2], int verifier) {
  static const pqair_verifier *const VERIFIERS[] = {&pqair_ml_dsa_87_verifier, &pqair_ml_dsa_87_fast_verifier, &pqair_falcon_1024_verifier};
  pqair_reader reader = {next_piece, &TEXT("update")};
  OK(pqair_verify(VERIFIERS[verifier], signed_by[0], NOTHING, &reader, signed_by[1], SCRATCH));
  return 0;
}

const uint32_t PROMISED[] = {PQAIR_PAIRING_STACK_BYTES, PQAIR_EDHOC_STACK_BYTES, PQAIR_TLS_STACK_BYTES,
                             PQAIR_VERIFY_STACK_BYTES, PQAIR_VERIFY_STACK_BYTES + PQAIR_FALCON_STACK_BYTES};
