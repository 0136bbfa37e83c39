/* Joins a central and a peripheral through a stand-in for a GATT stack. Each run is one connection.
 * Records are files in the present directory, so a second run reconnects.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "device.h"

enum { ATT_MTU = 247 };

typedef struct {
  device device;
  const char *name, *files[2];
  uint8_t value[ATT_MTU - 3];
  size_t value_len;
  uint32_t shown;
  bool is_asking, is_ready, has_message;
} end;

static end ends[2] = {{.name = "central", .files = {"central.bond", "central.backoff"}},
                      {.name = "peripheral", .files = {"peripheral.bond", "peripheral.backoff"}}};

static end *end_of(device *self) { return &ends[!self->is_central]; }

static bool can_send(device *self) { return !end_of(self)->value_len; }

static void send_value(device *self, pqair_bytes value) {
  memcpy(end_of(self)->value, value.data, end_of(self)->value_len = value.len);
}

static void disconnect(device *self, int error) {
  printf("%s: %s\n", end_of(self)->name, pqair_error_text(error));
  exit(1);
}

/* Nothing is lost here, so no timer needs to fire. */
static void set_timer(device *self, uint64_t at_ms) { (void)self, (void)at_ms; }

static uint64_t now_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000ull + now.tv_nsec / 1000000;
}

static bool load(device *self, record which, pqair_buffer out) {
  FILE *file = fopen(end_of(self)->files[which], "rb");
  if (!file) return errno != ENOENT;
  if (fread(out.data, out.len, 1, file) != 1) printf("%s is cut short\n", end_of(self)->files[which]);
  fclose(file);
  return true;
}

/* The new file takes the old one's place only when it is whole. */
static bool store(device *self, record which, pqair_bytes bytes) {
  const char *name = end_of(self)->files[which];
  FILE *file = fopen("partial", "wb");
  bool is_written = file && fwrite(bytes.data, bytes.len, 1, file) == 1 && !fflush(file) && !fsync(fileno(file));
  if (file && !fclose(file) && is_written && !rename("partial", name)) return true;
  perror(name);
  return false;
}

static void compare(device *self, uint32_t number, int digits) {
  printf("%s: shows %0*u\n", end_of(self)->name, digits, (unsigned)number);
  end_of(self)->shown = number;
  end_of(self)->is_asking = true;
}

static void ready(device *self, bool is_reconnection) {
  printf("%s: %s\n", end_of(self)->name, is_reconnection ? "reconnected" : "paired");
  end_of(self)->is_ready = true;
}

static void message(device *self, pqair_bytes text) {
  printf("%s: read %.*s\n", end_of(self)->name, (int)text.len, text.data);
  end_of(self)->has_message = true;
}

static int fill(void *context, pqair_buffer out) {
  (void)context;
  return getentropy(out.data, out.len);
}

static const platform PLATFORM = {
    .can_send = can_send, .send = send_value, .disconnect = disconnect,
    .set_timer = set_timer, .now_ms = now_ms,
    .load = load, .store = store,
    .compare = compare, .ready = ready, .message = message,
    .random = {.fill = fill},
};

/* Carries values both ways until there are none. */
static void carry(void) {
  for (int from = 0; ends[0].value_len || ends[1].value_len; from = !from) {
    if (!ends[from].value_len) continue;
    device_on_value(&ends[!from].device, (pqair_bytes){ends[from].value, ends[from].value_len});
    ends[from].value_len = 0;
    device_on_sent(&ends[from].device);
  }
}

int main(void) {
  umask(077);
  for (int at = 0; at < 2; at++) device_boot(&ends[at].device, &PLATFORM, at == 0);
  for (int at = 0; at < 2; at++) device_on_subscribed(&ends[at].device, ATT_MTU);
  carry();
  if (ends[0].is_asking && ends[1].is_asking) {
    for (int at = 0; at < 2; at++) device_on_answer(&ends[at].device, ends[0].shown == ends[1].shown);
    carry();
  }
  if (ends[1].is_ready) device_send(&ends[1].device, (pqair_bytes){(const uint8_t *)"21.5 deg", 8});
  carry();
  bool is_delivered = pqair_ble_is_delivered(&ends[1].device.pairing) > 0;
  for (int at = 0; at < 2; at++) device_on_disconnected(&ends[at].device);
  return !(ends[0].has_message && is_delivered);
}
