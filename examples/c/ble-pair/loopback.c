/* Stands for the peripheral's board, its GATT stack, its user and a phone. Each run is one connection.
 * Flash and the phone's bond are files in the present directory, so a second run reconnects.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "device.h"

enum { ATT_MTU = 247, SLOT_LEN = PQAIR_BOND_TABLE_SLOT_LEN };

static const pqair_pairing_config PHONE = {
    .decapsulators = {&pqair_ml_kem_768_decapsulator}, .io = PQAIR_IO_DISPLAY_YES_NO};
static pqair_pairing phone;
static pqair_backoff backoff;
static uint8_t buffer[PQAIR_PAIRING_BUFFER_LEN(PQAIR_ML_KEM_768, true)], bond[PQAIR_BOND_LEN];
static uint8_t bytes[PQAIR_MAX(PQAIR_BLE_MAX_FRAME_LEN, PQAIR_BLE_MAX_MESSAGE_LEN)];
static uint32_t scratch[PQAIR_ML_KEM_768_SCRATCH_WORDS], shown[2];
static int displays;
static bool has_bond, has_message;

static void stop(const char *who, const char *why) {
  printf("%s: %s\n", who, why);
  exit(1);
}

/* Fills `out` as blank flash where the file ends, and says whether there is a file. */
static bool load(const char *name, size_t at, pqair_buffer out) {
  memset(out.data, 0xff, out.len);
  int file = open(name, O_RDONLY);
  if (file < 0 && errno == ENOENT) return false;
  if (file < 0 || pread(file, out.data, out.len, at) < 0 || close(file)) stop(name, strerror(errno));
  return true;
}

static void store(const char *name, size_t at, pqair_bytes in) {
  int file = open(name, O_WRONLY | O_CREAT, 0600);
  if (file < 0 || pwrite(file, in.data, in.len, at) != (ssize_t)in.len || fsync(file) || close(file))
    stop(name, strerror(errno));
}

/* The table keeps its own record in the first slots, and the bond in the next. */
static const char *file_of(uint16_t slot) { return slot < PQAIR_RECORD_SLOTS ? "peripheral.table" : "peripheral.bond"; }

static int read_slot(void *context, uint16_t slot, size_t at, pqair_buffer out) {
  (void)context;
  load(file_of(slot), slot % PQAIR_RECORD_SLOTS * SLOT_LEN + at, out);
  return 0;
}

static int write_slot(void *context, uint16_t slot, size_t at, pqair_bytes in) {
  (void)context;
  store(file_of(slot), slot % PQAIR_RECORD_SLOTS * SLOT_LEN + at, in);
  return 0;
}

static int erase_slot(void *context, uint16_t slot) {
  uint8_t blank[SLOT_LEN];
  memset(blank, 0xff, sizeof blank);
  return write_slot(context, slot, 0, (pqair_bytes)PQAIR_ARRAY(blank));
}

static int fill(void *context, pqair_buffer out) {
  (void)context;
  return getentropy(out.data, out.len);
}

const pqair_random BOARD_RANDOM = {.fill = fill};
const pqair_storage BOARD_FLASH = {.read = read_slot, .erase = erase_slot, .write = write_slot,
                                   .slot_len = SLOT_LEN, .slot_count = PQAIR_BOND_TABLE_SLOTS(1)};

uint64_t board_now_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000ull + now.tv_nsec / 1000000;
}

/* Nothing is lost here, so no timer needs to fire. */
void board_set_timer(uint64_t at_ms) { (void)at_ms; }

bool board_can_notify(void) { return true; }

void board_notify(pqair_bytes value) { pqair_ble_receive(&phone, value, board_now_ms()); }

void board_disconnect(int error) { stop("peripheral", pqair_error_text(error)); }

static void show(const char *who, pqair_event event) {
  printf("%s: shows %0*u\n", who, event.digits, (unsigned)event.number);
  shown[displays++ % 2] = event.number;
}

void board_show(pqair_event event) { show("peripheral", event); }

void board_on_connected(bool is_reconnection) {
  printf("peripheral: %s\n", is_reconnection ? "reconnected" : "paired");
}

void board_on_message(pqair_bytes text) { printf("peripheral: read %.*s\n", (int)text.len, text.data); }

static void phone_acts_on(pqair_event event) {
  if (event.kind == PQAIR_EVENT_FAILED) stop("central", pqair_error_text(event.error));
  if (event.kind == PQAIR_EVENT_COMPARE) show("central", event);
  if (event.kind == PQAIR_EVENT_STORE_BOND && pqair_ble_bond_to_store(&phone, (pqair_buffer)PQAIR_ARRAY(bond)) > 0) {
    store("central.bond", 0, (pqair_bytes)PQAIR_ARRAY(bond));
    pqair_ble_bond_stored(&phone);
  }
  if (event.kind != PQAIR_EVENT_CONNECTED) return;
  if (!has_bond && pqair_ble_new_bond(&phone, (pqair_buffer)PQAIR_ARRAY(bond)) > 0)
    store("central.bond", 0, (pqair_bytes)PQAIR_ARRAY(bond));
  printf("central: %s\n", has_bond ? "reconnected" : "paired");
}

/* Lets the two ends take turns until neither has anything to do. */
static void run(void) {
  for (pqair_event event;;) {
    size_t len;
    device_run();
    int sent = pqair_ble_poll_transmit(&phone, (pqair_buffer)PQAIR_ARRAY(bytes), board_now_ms());
    if (sent > 0) device_on_write((pqair_bytes){bytes, sent});
    else if (pqair_ble_read(&phone, (pqair_buffer)PQAIR_ARRAY(bytes), &len) > 0)
      has_message = printf("central: read %.*s\n", (int)len, bytes) > 0;
    else if (pqair_pairing_poll_event(&phone, &event) > 0) phone_acts_on(event);
    else if (pqair_pairing_compute(&phone, &BOARD_RANDOM, (pqair_scratch)PQAIR_ARRAY(scratch)) <= 0) return;
  }
}

/* Firmware without a table kept its bond as bare bytes. They go once the table has them. */
static void boot(void) {
  struct stat file;
  if (!stat("peripheral.bond", &file) && file.st_size == PQAIR_BOND_LEN) rename("peripheral.bond", "peripheral.old");
  bool has_old = load("peripheral.old", 0, (pqair_buffer)PQAIR_ARRAY(bond));
  int status = device_boot((pqair_bytes){bond, has_old ? sizeof bond : 0});
  if (status < 0) stop("peripheral", pqair_error_text(status));
  unlink("peripheral.old");
}

int main(void) {
  boot();

  pqair_backoff_init(&backoff, 0, board_now_ms());
  has_bond = load("central.bond", 0, (pqair_buffer)PQAIR_ARRAY(bond));
  pqair_buffer own = PQAIR_ARRAY(buffer);
  int status = has_bond ? pqair_ble_init_reconnect(&phone, (pqair_bytes)PQAIR_ARRAY(bond), own)
                        : pqair_ble_init(&phone, &PHONE, (pqair_bytes){0}, &backoff, own);
  if (status >= 0) status = pqair_ble_renew_bond(&phone);
  if (status >= 0) status = pqair_ble_start(&phone, &(pqair_ble_link){.mtu = ATT_MTU});
  if (status < 0) stop("central", pqair_error_text(status));

  device_on_subscribed(ATT_MTU);
  run();
  if (displays == 2) {
    device_on_answer(shown[0] == shown[1]);
    pqair_pairing_confirm(&phone, shown[0] == shown[1]);
    run();
  }
  device_send((pqair_bytes){(const uint8_t *)"21.5 deg", 8});
  run();
  device_on_disconnected();
  pqair_pairing_wipe(&phone);
  return !has_message;
}
