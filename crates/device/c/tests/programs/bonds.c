/* A lock with a table of bonds and its phones, and pairing out of band. */
#define FLASH_SLOTS PQAIR_BOND_TABLE_SLOTS(2)
#define FLASH_SLOT_LEN PQAIR_BOND_TABLE_SLOT_LEN
#include "flash.h"

static pqair_pairing ends[2], *const phone = &ends[0], *const lock = &ends[1];
static pqair_backoff backoffs[2];
static pqair_bond_table table;
static uint8_t buffers[2][PQAIR_PAIRING_BUFFER_LEN(PQAIR_ML_KEM_512_FAST, true)], frame[PQAIR_BLE_MAX_FRAME_LEN];
static uint32_t scratch[PQAIR_ML_KEM_512_FAST_SCRATCH_WORDS];
static const pqair_pairing_config PHONE = {.decapsulators = {&pqair_ml_kem_512_fast_decapsulator}, .io = PQAIR_IO_DISPLAY_YES_NO};
static const pqair_pairing_config LOCK = {.encapsulators = {&pqair_ml_kem_512_fast_encapsulator}, .io = PQAIR_IO_DISPLAY_YES_NO};

typedef uint8_t bond[PQAIR_BOND_LEN];
static int comparisons;
static pqair_event last[2];

/* Runs both ends until they are quiet. Returns the place of the phone's bond, or the lock's error. */
static int run(bond stored) {
  memset(last, 0, sizeof last);
  for (int at = 0; at < 2; at++) OK(pqair_ble_start(&ends[at], &(pqair_ble_link){.mtu = 185}));
  for (int at = 0, quiet = 0, len; quiet < 2; at = !at, quiet++) {
    pqair_pairing *it = &ends[at];
    for (; (len = OK(pqair_ble_poll_transmit(it, BUFFER(frame), 0))); quiet = -1) {
      OK(pqair_ble_receive(&ends[!at], (pqair_bytes){frame, len}, 0));
    }
    for (pqair_event event; OK(pqair_pairing_poll_event(it, &event)); last[at] = event, quiet = -1) {
      if (event.kind == PQAIR_EVENT_COMPARE) comparisons += !pqair_pairing_confirm(it, true);
      if (it == lock && (event.kind == PQAIR_EVENT_STORE_BOND || event.kind == PQAIR_EVENT_STORE_BACKOFF)) {
        IS(PQAIR_ERROR_ARGUMENT, pqair_bond_table_store(&table, it, PQAIR_EVENT_COMPARE));
        pqair_bond_table_store(&table, it, event.kind);
      } else if (event.kind == PQAIR_EVENT_STORE_BOND) {
        IS(PQAIR_ERROR_BUFFER, pqair_ble_bond_to_store(it, SHORT(frame)));
        IS(PQAIR_BOND_LEN, pqair_ble_bond_to_store(it, (pqair_buffer){stored, PQAIR_BOND_LEN}));
        OK(pqair_ble_bond_stored(it));
        IS(PQAIR_ERROR_ORDER, pqair_ble_bond_stored(it));
      }
    }
    if (OK(pqair_pairing_compute(it, &RANDOM, SCRATCH(scratch)))) quiet = -1;
  }
  pqair_ble_new_bond(phone, (pqair_buffer){stored, PQAIR_BOND_LEN});
  return last[1].error ? last[1].error : pqair_ble_bond_place(lock);
}

static int accept(void) { return pqair_ble_init_with_table(lock, &LOCK, &table, BUFFER(buffers[1]), 0); }

static void prepare_to_pair(void) {
  OK(pqair_ble_init(phone, &PHONE, NOTHING, &backoffs[0], BUFFER(buffers[0])));
  OK(accept());
}

static int pair(bond stored) { return prepare_to_pair(), run(stored); }

static int reconnect(bond stored) {
  OK(pqair_ble_init_reconnect(phone, (pqair_bytes){stored, PQAIR_BOND_LEN}, BUFFER(buffers[0])));
  OK(pqair_ble_renew_bond(phone));
  return OK(accept()), run(stored);
}

static int restart(uint8_t capacity) {
  flash_power = -1;
  for (int at = 0; at < 2; at++) pqair_pairing_wipe(&ends[at]);
  for (int at = 0; at < 2; at++) OK(pqair_backoff_init(&backoffs[at], 0, 0));
  return pqair_bond_table_init(&table, &FLASH, 0, capacity, &backoffs[1], 0);
}

static void phones(void) {
  bond owner, guest, old;
  IS(PQAIR_ERROR_STATE, pqair_bond_table_reset(&table));
  IS(PQAIR_ERROR_ARGUMENT, restart(PQAIR_MAX_BONDS + 1));
  IS(PQAIR_ERROR_STORAGE_SIZE, restart(3));
  IS(PQAIR_ERROR_NULL, pqair_bond_table_init(&table, NULL, 0, 2, &backoffs[1], 0));
  IS(PQAIR_ERROR_STATE, accept());
  OK(restart(2));
  IS(true, pqair_bond_table_is_new(&table) && !accept());
  IS(PQAIR_ERROR_NOT_PAIRABLE, pair(owner));
  IS(true, last[0].error == PQAIR_ERROR_REFUSED && last[0].reason == 12);
  for (int place = 0; place < 2; place++) {
    OK(pqair_bond_table_open_window(&table, UINT64_MAX));
    IS(true, accept());
    IS(place, pair(place ? guest : owner));
  }
  IS(PQAIR_ERROR_TABLE_FULL, pqair_bond_table_open_window(&table, 1));

  memcpy(old, guest, sizeof old);
  IS(1, reconnect(guest));
  IS(true, pqair_ble_has_renewed(phone) && pqair_ble_bond_used(lock) == 1);
  OK(restart(2));
  IS(false, holds(flash, sizeof flash, old + 4, 32) || holds(ends, sizeof ends, old + 4, 32));
  IS(PQAIR_ERROR_UNKNOWN_BOND, reconnect(old));
  for (int cut = 1, status = -1; status < 0; cut += 13) {
    flash_power = cut;
    status = reconnect(guest);
    IS(true, status == 1 || status == PQAIR_ERROR_STORAGE);
    OK(restart(2));
    IS(1, reconnect(guest));
  }

  IS(PQAIR_ERROR_ARGUMENT, pqair_bond_table_remove(&table, 2));
  OK(pqair_bond_table_remove(&table, 1));
  IS(true, pqair_bond_table_holds(&table, 0) && !pqair_bond_table_holds(&table, 1));
  IS(PQAIR_ERROR_UNKNOWN_BOND, reconnect(guest));
  IS(0, reconnect(owner));

  /* An attempt that cannot be counted in the flash goes no further. */
  OK(pqair_bond_table_open_window(&table, 1));
  prepare_to_pair();
  flash_power = 0, comparisons = 0;
  IS(true, run(guest) == PQAIR_ERROR_CANCELLED && !comparisons);
  OK(restart(2));
  OK(pqair_bond_table_reset(&table));
  IS(PQAIR_ERROR_UNKNOWN_BOND, reconnect(owner));
}

static void out_of_band(void) {
  uint8_t data[PQAIR_OOB_LEN];
  bond stored, own;
  OK(pqair_bond_table_open_window(&table, 1));
  prepare_to_pair();
  IS(PQAIR_ERROR_RANDOM, pqair_pairing_issue_oob(lock, &BROKEN_RANDOM, BUFFER(data)));
  IS(PQAIR_ERROR_BUFFER, pqair_pairing_accept_oob(phone, SHORT(data)));
  for (int at = 0; at < 2; at++) IS(PQAIR_ERROR_ORDER, pqair_ble_start(&ends[at], &(pqair_ble_link){.mtu = 185}));
  for (int is_right = 0; is_right < 2; is_right++) {
    prepare_to_pair();
    IS(PQAIR_OOB_LEN, pqair_pairing_issue_oob(lock, &RANDOM, BUFFER(data)));
    data[7] ^= !is_right;
    OK(pqair_pairing_accept_oob(phone, BUFFER(data)));
    IS(true, is_zero(data, sizeof data));
    IS(is_right ? 0 : PQAIR_ERROR_REFUSED, run(stored));
  }
  IS(true, !comparisons && last[0].authenticated);

  /* The same bond, as firmware without a table has stored it. */
  OK(pqair_ble_new_bond(lock, BUFFER(own)));
  OK(pqair_bond_table_reset(&table));
  IS(PQAIR_ERROR_KEY, pqair_bond_table_insert(&table, (pqair_bytes)PQAIR_ARRAY(stored)));
  IS(0, pqair_bond_table_insert(&table, (pqair_bytes)PQAIR_ARRAY(own)));
  IS(0, reconnect(stored));
}

int main(void) {
  phones();
  out_of_band();
  OK(pqair_bond_table_wipe(&table));
  puts("passed");
}
