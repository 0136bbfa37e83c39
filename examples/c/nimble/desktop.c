/* Linux in place of a board: a controller on a TCP port, a terminal for a display and buttons, and a
 * file for flash. */
#include <errno.h>
#include <fcntl.h>
#include <pqair_nimble.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "board.h"
#include "host/ble_hs.h"
#include "nimble/nimble_port.h"
#include "services/gap/ble_svc_gap.h"
#include "services/gatt/ble_svc_gatt.h"

/* NimBLE's Linux port has no header for these. */
void ble_hci_sock_ack_handler(void *unused);
void ble_hci_sock_init(void);
void ble_hci_sock_set_device(int port);
void ble_store_ram_init(void);

enum { SLOTS = PQAIR_BOND_TABLE_SLOTS(8), SLOT_LEN = PQAIR_BOND_TABLE_SLOT_LEN };

static int flash = -1;
static uint8_t label[32], tag[32];
static bool has_label;
static _Atomic bool has_tag;
static int (*start_advertising)(uint8_t);

static _Noreturn void quit(const char *what, const char *why) {
  fprintf(stderr, "%s: %s\n", what, why);
  exit(2);
}

static int fill(void *unused, pqair_buffer out) {
  (void)unused;
  return getentropy(out.data, out.len);
}

static int read_slot(void *unused, uint16_t slot, size_t offset, pqair_buffer out) {
  (void)unused;
  return pread(flash, out.data, out.len, slot * SLOT_LEN + offset) != (ssize_t)out.len;
}

static int write_slot(void *unused, uint16_t slot, size_t offset, pqair_bytes bytes) {
  (void)unused;
  return pwrite(flash, bytes.data, bytes.len, slot * SLOT_LEN + offset) != (ssize_t)bytes.len;
}

static int flush_slot(void *unused, uint16_t slot) {
  (void)unused, (void)slot;
  return fdatasync(flash);
}

static int erase_slot(void *unused, uint16_t slot) {
  uint8_t blank[SLOT_LEN];
  memset(blank, 0xff, sizeof blank);
  return write_slot(unused, slot, 0, (pqair_bytes)PQAIR_ARRAY(blank)) || flush_slot(unused, slot);
}

const pqair_random BOARD_RANDOM = {.fill = fill};
const pqair_storage BOARD_FLASH = {.read = read_slot, .erase = erase_slot, .write = write_slot, .flush = flush_slot,
                                   .slot_len = SLOT_LEN, .slot_count = SLOTS};

/* With no directory, all is forgotten when the program ends. */
static void open_flash(const char *directory) {
  if (directory && ((mkdir(directory, 0700) && errno != EEXIST) || chdir(directory))) quit(directory, strerror(errno));
  FILE *unnamed = directory ? NULL : tmpfile();
  flash = directory ? open("flash", O_RDWR | O_CREAT, 0600) : unnamed ? fileno(unnamed) : -1;
  if (flash < 0 || ftruncate(flash, SLOTS * SLOT_LEN)) quit("flash", strerror(errno));
}

/* A product gets its secret once, at the factory. Here the first start stands for that. */
static void keep_first_label(void) {
  int file = open("secret", O_RDWR | O_CREAT, 0600);
  ssize_t len = file < 0 ? -1 : read(file, label, sizeof label);
  if (len == 0) len = write(file, label, sizeof label);
  if (len < 0 || fdatasync(file) || close(file)) quit("secret", strerror(errno));
  if (len != sizeof label) quit("secret", "the file is too short");
}

uint8_t board_start(int count, char **arguments) {
  static const struct {
    const char *name;
    uint8_t io;
  } METHODS[] = {{"just-works", PQAIR_IO_NONE},      {"numeric", PQAIR_IO_DISPLAY_YES_NO}, {"passkey", PQAIR_IO_DISPLAY_ONLY},
                 {"keyboard", PQAIR_IO_KEYBOARD_ONLY}, {"printed", PQAIR_IO_NONE},           {"oob", PQAIR_IO_DISPLAY_YES_NO}};
  size_t method = 0, methods = sizeof METHODS / sizeof *METHODS;
  unsigned short port;
  while (count > 2 && method < methods && strcmp(arguments[2], METHODS[method].name)) method++;
  /* NimBLE's socket knows no other host. */
  if (count < 3 || count > 4 || method == methods || sscanf(arguments[1], "127.0.0.1:%hu", &port) != 1) {
    quit("usage", "nimble-peripheral 127.0.0.1:PORT just-works|numeric|passkey|keyboard|printed|oob [DIRECTORY]");
  }
  setvbuf(stdout, NULL, _IOLBF, 0);
  open_flash(arguments[3]);
  has_label = !strcmp(arguments[2], "printed");
  if (has_label) {
    if (getentropy(label, sizeof label)) quit("label", strerror(errno));
    if (arguments[3]) keep_first_label();
    printf("label: PQAIR1:");
    for (size_t at = 0; at < sizeof label; at++) printf("%02X", label[at]);
    puts("");
  }
  ble_hci_sock_set_device(port);
  ble_hci_sock_init();
  nimble_port_init();
  ble_svc_gap_init();
  ble_svc_gatt_init();
  ble_store_ram_init();
  return METHODS[method].io;
}

int board_give_label_or_tag(pqair_pairing *pairing) {
  if (has_label) return pqair_ble_use_printed_secret(pairing, (pqair_bytes)PQAIR_ARRAY(label));
  if (!has_tag) return PQAIR_OK;
  has_tag = false;
  return pqair_pairing_accept_oob(pairing, (pqair_buffer)PQAIR_ARRAY(tag));
}

static bool read_tag(const char *digits) {
  size_t len = 0;
  while (len < sizeof tag && sscanf(digits + 2 * len, "%2hhx", &tag[len]) == 1) len++;
  return has_tag = len == sizeof tag;
}

static void act_on(const char *line) {
  size_t place, digits = strspn(line, "0123456789");
  int status = PQAIR_OK;
  if (!strcmp(line, "pair")) {
    if ((status = pqair_nimble_open_window(60000)) >= 0) puts("pairing mode: one central may pair");
  } else if (!strcmp(line, "reset")) {
    if ((status = pqair_nimble_reset()) >= 0) puts("reset: every bond is erased");
  } else if (sscanf(line, "forget %zu", &place) == 1) {
    if ((status = pqair_nimble_remove(place)) >= 0) printf("forgotten: bond %zu\n", place);
  } else if (!strcmp(line, "y") || !strcmp(line, "n")) {
    status = pqair_nimble_confirm(*line == 'y');
  } else if (digits && digits < 10 && !line[digits]) {
    status = pqair_nimble_enter_passkey((uint32_t)strtoul(line, NULL, 10), (uint8_t)digits);
  } else if (!strncmp(line, "oob ", 4) && strlen(line) == 4 + 2 * sizeof tag && read_tag(line + 4)) {
    puts("oob: the next central may use it");
  } else {
    puts("type pair, forget PLACE, reset, y, n, a passkey, or oob HEX");
  }
  if (status < 0) printf("refused: %s\n", pqair_error_text(status));
}

static void *read_lines(void *unused) {
  for (char line[128]; fgets(line, sizeof line, stdin); act_on(line)) line[strcspn(line, "\r\n")] = 0;
  return unused;
}

static void *run_socket(void *unused) {
  ble_hci_sock_ack_handler(unused);
  return unused;
}

static void on_sync(void) {
  /* C0:50:51:41:49:52, least significant byte first. */
  static const uint8_t ADDRESS[] = {0x52, 0x49, 0x41, 0x51, 0x50, 0xc0};
  int status = ble_hs_id_set_rnd(ADDRESS);
  if (!status) status = start_advertising(BLE_OWN_ADDR_RANDOM);
  if (status) printf("cannot advertise: NimBLE's error %d\n", status);
  else puts("advertising");
}

/* The port advertises again straight after this, before the host takes its next event. */
static int on_gap(struct ble_gap_event *event, void *unused) {
  (void)unused;
  if (event->type == BLE_GAP_EVENT_DISCONNECT) puts("advertising");
  return 0;
}

void board_run(int (*advertise)(uint8_t)) {
  static struct ble_gap_event_listener listener;
  pthread_t thread;
  start_advertising = advertise;
  ble_hs_cfg.sync_cb = on_sync;
  ble_gap_event_listener_register(&listener, on_gap, NULL);
  if (pthread_create(&thread, NULL, run_socket, NULL) || pthread_create(&thread, NULL, read_lines, NULL)) return;
  nimble_port_run();
}
