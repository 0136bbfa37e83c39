/* A lock with a table of bonds and a phone, in one process. They pair, and then reconnect twice. */
#include <pqair.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define BUFFER(array) ((pqair_buffer)PQAIR_ARRAY(array))

static uint8_t flash[PQAIR_BOND_TABLE_SLOTS(4)][PQAIR_BOND_TABLE_SLOT_LEN];
static int get(void *_, uint16_t slot, size_t at, pqair_buffer out) { return (void)_, !memcpy(out.data, flash[slot] + at, out.len); }
static int put(void *_, uint16_t slot, size_t at, pqair_bytes in) { return (void)_, !memcpy(flash[slot] + at, in.data, in.len); }
static int erase(void *_, uint16_t slot) { return (void)_, !memset(flash[slot], 0xff, sizeof *flash); }
static int fill(void *_, pqair_buffer out) { return (void)_, getentropy(out.data, out.len); }

static const pqair_storage FLASH = {.read = get, .erase = erase, .write = put, .slot_len = sizeof *flash, .slot_count = PQAIR_BOND_TABLE_SLOTS(4)};
static const pqair_random RANDOM = {.fill = fill};
static const pqair_pairing_config PHONE = {.decapsulators = {&pqair_ml_kem_768_decapsulator}, .io = PQAIR_IO_NONE};
static const pqair_pairing_config LOCK = {.encapsulators = {&pqair_ml_kem_768_encapsulator}, .io = PQAIR_IO_NONE};

static pqair_pairing phone, lock;
static pqair_backoff backoff;
static pqair_bond_table table;
static uint8_t buffers[2][PQAIR_PAIRING_BUFFER_LEN(PQAIR_ML_KEM_768, true)], frame[PQAIR_BLE_MAX_FRAME_LEN], bond[PQAIR_BOND_LEN];
static uint32_t scratch[PQAIR_ML_KEM_768_SCRATCH_WORDS];

/* Does one thing that is due at one end, and says whether there was any. Nothing is lost, so no time need pass. */
static bool step(pqair_pairing *own, pqair_pairing *peer) {
  pqair_event event;
  int len = pqair_ble_poll_transmit(own, BUFFER(frame), 0);
  if (len > 0) return !pqair_ble_receive(peer, (pqair_bytes){frame, (size_t)len}, 0);
  if (pqair_pairing_poll_event(own, &event) <= 0) return pqair_pairing_compute(own, &RANDOM, (pqair_scratch)PQAIR_ARRAY(scratch)) > 0;
  if (event.kind == PQAIR_EVENT_FAILED) puts(pqair_error_text(event.error));
  if (event.kind == PQAIR_EVENT_STORE_BOND && own == &lock) pqair_bond_table_store(&table, own, event.kind);
  if (event.kind == PQAIR_EVENT_STORE_BOND && own == &phone && pqair_ble_bond_to_store(own, BUFFER(bond)) > 0) pqair_ble_bond_stored(own);
  if (event.kind == PQAIR_EVENT_CONNECTED && own == &phone) {
    pqair_ble_new_bond(own, BUFFER(bond));
    pqair_ble_send(own, (pqair_bytes){(const uint8_t *)"unlock", 6});
  }
  return true;
}

int main(void) {
  pqair_backoff_init(&backoff, 0, 0);
  if (pqair_bond_table_init(&table, &FLASH, 0, 4, &backoff, 0) || pqair_bond_table_open_window(&table, 60000)) return 1;
  for (int round = 0; round < 3; round++) {
    if (round) pqair_ble_init_reconnect(&phone, (pqair_bytes)PQAIR_ARRAY(bond), BUFFER(buffers[0]));
    else pqair_ble_init(&phone, &PHONE, (pqair_bytes){0}, &backoff, BUFFER(buffers[0]));
    pqair_ble_renew_bond(&phone);
    pqair_ble_init_with_table(&lock, &LOCK, &table, BUFFER(buffers[1]), 0);
    if (pqair_ble_start(&phone, &(pqair_ble_link){.mtu = 247}) || pqair_ble_start(&lock, &(pqair_ble_link){.mtu = 247})) return 1;
    while (step(&phone, &lock) || step(&lock, &phone)) {}
    size_t len;
    if (pqair_ble_read(&lock, BUFFER(frame), &len) <= 0) return 1;
    printf("%s bond %d says %.*s\n", pqair_ble_has_renewed(&lock) ? "renewed" : "new", pqair_ble_bond_place(&lock), (int)len, frame);
  }
  return pqair_pairing_wipe(&phone) || pqair_pairing_wipe(&lock);
}
