/* A `ble-pair` peripheral for one phone, on any GATT stack. `loopback.c` stands for its board. */
#include "device.h"

static const pqair_pairing_config CONFIG = {
    .encapsulators = {&pqair_ml_kem_768_encapsulator}, .io = PQAIR_IO_DISPLAY_YES_NO};
static pqair_pairing pairing;
static pqair_backoff backoff;
static pqair_bond_table table;
static uint8_t buffer[PQAIR_PAIRING_BUFFER_LEN(PQAIR_ML_KEM_768, false)];
static uint8_t bytes[PQAIR_MAX(PQAIR_BLE_MAX_FRAME_LEN, PQAIR_BLE_MAX_MESSAGE_LEN)];
static uint32_t scratch[PQAIR_ML_KEM_768_SCRATCH_WORDS];
static const pqair_buffer BUFFER = PQAIR_ARRAY(buffer), OUT = PQAIR_ARRAY(bytes);

static void act_on(pqair_event event) {
  if (event.kind == PQAIR_EVENT_COMPARE || event.kind == PQAIR_EVENT_SHOW_PASSKEY) board_show(event);
  else if (event.kind == PQAIR_EVENT_CONNECTED) board_on_connected(pqair_ble_bond_used(&pairing) >= 0);
  else if (event.kind == PQAIR_EVENT_FAILED) board_disconnect(event.error);
  else if (event.kind == PQAIR_EVENT_STORE_BOND || event.kind == PQAIR_EVENT_STORE_BACKOFF)
    pqair_bond_table_store(&table, &pairing, event.kind);
}

void device_run(void) {
  uint64_t deadline = UINT64_MAX;
  for (pqair_event event;;) {
    size_t len;
    pqair_pairing_tick(&pairing, board_now_ms(), &deadline);
    int sent = board_can_notify() ? pqair_ble_poll_transmit(&pairing, OUT, board_now_ms()) : 0;
    if (sent > 0) board_notify((pqair_bytes){bytes, sent});
    else if (pqair_ble_read(&pairing, OUT, &len) > 0) board_on_message((pqair_bytes){bytes, len});
    else if (pqair_pairing_poll_event(&pairing, &event) > 0) act_on(event);
    else if (pqair_pairing_compute(&pairing, &BOARD_RANDOM, (pqair_scratch)PQAIR_ARRAY(scratch)) <= 0) break;
  }
  board_set_timer(deadline);
}

/* Only a device that has never had an owner lets a phone pair, for an hour. */
int device_boot(pqair_bytes old_bond) {
  pqair_backoff_init(&backoff, 0, board_now_ms());
  int status = pqair_bond_table_init(&table, &BOARD_FLASH, 0, 1, &backoff, board_now_ms());
  if (status >= 0 && old_bond.len) status = pqair_bond_table_insert(&table, old_bond);
  if (status < 0 || pqair_bond_table_is_new(&table) <= 0) return status;
  return pqair_bond_table_open_window(&table, board_now_ms() + 3600 * 1000);
}

void device_on_subscribed(uint16_t att_mtu) {
  int status = pqair_ble_init_with_table(&pairing, &CONFIG, &table, BUFFER, board_now_ms());
  if (status >= 0) status = pqair_ble_start(&pairing, &(pqair_ble_link){.mtu = att_mtu});
  if (status < 0) board_disconnect(status);
}

void device_on_write(pqair_bytes value) { pqair_ble_receive(&pairing, value, board_now_ms()); }

void device_on_answer(bool numbers_match) { pqair_pairing_confirm(&pairing, numbers_match); }

void device_on_disconnected(void) { pqair_pairing_wipe(&pairing); }

int device_send(pqair_bytes message) { return pqair_ble_send(&pairing, message); }
