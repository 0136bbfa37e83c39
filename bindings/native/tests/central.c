// Drives pqair_central.h as an iOS app would, with `python -m pqair.bridge` for CoreBluetooth.
// It takes the bridge's port, and reads the passkey from standard input.

#include <arpa/inet.h>
#include <assert.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "pqair_central.h"

#define TEXT(text) ((pqair_central_bytes){(const uint8_t *)(text), strlen(text)})

static pqair_central_step bond;

static uint64_t milliseconds(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

static void put(int link, const void *bytes, size_t len) {
  uint16_t prefix = htons((uint16_t)len);
  assert(write(link, &prefix, 2) == 2 && write(link, bytes, len) == (ssize_t)len);
}

static size_t get(int link, uint8_t bytes[static 0xffff]) {
  uint16_t prefix;
  assert(recv(link, &prefix, 2, MSG_WAITALL) == 2);
  assert(recv(link, bytes, ntohs(prefix), MSG_WAITALL) == ntohs(prefix));
  return ntohs(prefix);
}

static int open_link(pqair_central *central, uint16_t port) {
  static const char request[] = "\1\2\5" "C0:50:51:41:49:52";
  static uint8_t answer[0xffff];
  struct sockaddr_in bridge = {.sin_family = AF_INET, .sin_port = htons(port)};
  bridge.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  int link = socket(AF_INET, SOCK_STREAM, 0);
  setsockopt(link, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
  assert(connect(link, (struct sockaddr *)&bridge, sizeof bridge) == 0);
  put(link, request, sizeof request - 1);
  assert(get(link, answer) == 3);
  pqair_central_start(central, answer[0], (uint16_t)(answer[1] << 8 | answer[2]));
  return link;
}

// Runs a session to its end, and gives the reason.
static uint32_t run(pqair_central *central, uint16_t port) {
  static uint8_t bytes[0xffff];
  uint64_t made = milliseconds(CLOCK_MONOTONIC);
  struct pollfd link = {.fd = -1, .events = POLLIN};
  pqair_central_step step;
  bool was_sent = false;
  assert(!pqair_central_send(central, TEXT("too early")));
  while (pqair_central_poll(central, milliseconds(CLOCK_MONOTONIC) - made, true, &step)) {
    switch (step.kind) {
    case PQAIR_STEP_WAIT:
      if (poll(&link, 1, step.number ? (int)step.number : -1) > 0) {
        pqair_central_bytes frame = {bytes, get(link.fd, bytes)};
        pqair_central_receive(central, frame, milliseconds(CLOCK_MONOTONIC) - made);
      }
      break;
    case PQAIR_STEP_OPEN:
      link.fd = open_link(central, port);
      break;
    case PQAIR_STEP_TRANSMIT:
      put(link.fd, step.bytes, step.len);
      break;
    case PQAIR_STEP_STORE_BOND:
      assert(memcmp(bond.bytes, step.bytes, step.len) != 0);
      bond = step;
      break;
    case PQAIR_STEP_ENTER_PASSKEY:
      assert(fgets((char *)bytes, 32, stdin));
      pqair_central_enter_passkey(central, TEXT((char *)bytes));
      break;
    case PQAIR_STEP_READY:
      assert(step.number == 2 && strcmp((char *)step.bytes, "ml-kem-512") == 0);
      assert(pqair_central_export_key(central, TEXT("label"), bytes, 32));
      assert(!pqair_central_send(central, (pqair_central_bytes){bytes, 513}));
      assert(pqair_central_send(central, TEXT("hello")));
      break;
    case PQAIR_STEP_SENT:
      was_sent = step.number == 1;
      break;
    case PQAIR_STEP_MESSAGE:
      assert(was_sent && step.len == 5 && memcmp(step.bytes, "HELLO", 5) == 0);
      pqair_central_cancel(central);
      break;
    case PQAIR_STEP_FAILED:
      assert(!pqair_central_export_key(central, TEXT("label"), bytes, 32));
      pqair_central_free(&central);
      pqair_central_free(&central);
      break;
    default:
      assert(step.kind == PQAIR_STEP_STORE_BACKOFF);
    }
  }
  // The bridge closes its end once it has disconnected.
  shutdown(link.fd, SHUT_WR);
  while (read(link.fd, bytes, sizeof bytes) > 0) {
  }
  close(link.fd);
  return step.number;
}

int main(int count, char **arguments) {
  assert(count == 2);
  uint16_t port = (uint16_t)atoi(arguments[1]);
  pqair_central_options options = {.abilities = PQAIR_CAN_ENTER_PASSKEY,
                                   .kems = TEXT("ml-kem-512"),
                                   .unix_ms = milliseconds(CLOCK_REALTIME)};
  assert(run(pqair_central_reconnect((pqair_central_bytes){0}), port) == PQAIR_REASON_NO_BOND);
  assert(run(pqair_central_reconnect(TEXT("damaged")), port) == PQAIR_REASON_DAMAGED_BOND);
  assert(run(pqair_central_pair(options), port) == PQAIR_REASON_CLOSED);
  pqair_central_bytes stored = {bond.bytes, bond.len};
  assert(run(pqair_central_reconnect(stored), port) == PQAIR_REASON_CLOSED);
  puts("paired and reconnected");
}
