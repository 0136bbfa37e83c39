/* A lock for eight phones on NimBLE, which answers each message with the same in capitals. */
#include <ctype.h>
#include <pqair_nimble.h>
#include <stdio.h>

#include "board.h"

static uint8_t buffer[PQAIR_PAIRING_BUFFER_LEN(PQAIR_X25519_ML_KEM_768, false)];
static uint32_t scratch[PQAIR_X25519_ML_KEM_768_SCRATCH_WORDS];
static pqair_pairing_config pairing = {
    .encapsulators = {&pqair_x25519_ml_kem_768_encapsulator, &pqair_ml_kem_512_encapsulator}};

static void on_event(const pqair_event *event) {
  int digits = event->digits;
  unsigned number = event->number;
  if (event->kind == PQAIR_EVENT_SHOW_PASSKEY) {
    printf("passkey: %0*u\n", digits, number);
  } else if (event->kind == PQAIR_EVENT_ENTER_PASSKEY) {
    puts("type the passkey that the central shows");
  } else if (event->kind == PQAIR_EVENT_COMPARE) {
    printf("compare, and type y if the central shows the same: %0*u\n", digits, number);
  } else if (event->kind == PQAIR_EVENT_CONNECTED) {
    printf("%s: bond %u\n", event->reason ? "paired" : "reconnected", number);
  } else if (event->kind == PQAIR_EVENT_FAILED) {
    printf("failed: %s\n", pqair_error_text(event->error));
  }
}

static void on_message(int place, pqair_bytes message) {
  uint8_t reply[PQAIR_BLE_MAX_MESSAGE_LEN];
  for (size_t at = 0; at < message.len; at++) reply[at] = (uint8_t)toupper(message.data[at]);
  if (pqair_nimble_send((pqair_bytes){reply, message.len}) < 0) printf("bond %d got no reply\n", place);
}

static const pqair_nimble_config SERVICE = {
    .pairing = &pairing,
    .random = &BOARD_RANDOM,
    .storage = &BOARD_FLASH,
    .capacity = 8,
    .buffer = PQAIR_ARRAY(buffer),
    .scratch = PQAIR_ARRAY(scratch),
    .event = on_event,
    .message = on_message,
    .prepare = board_give_label_or_tag,
};

int main(int count, char **arguments) {
  pairing.io = board_start(count, arguments);
  int status = pqair_nimble_init(&SERVICE);
  if (status >= 0 && pqair_nimble_is_new() > 0) status = pqair_nimble_open_window(3600 * 1000);
  if (status < 0) fprintf(stderr, "%s\n", pqair_error_text(status));
  else board_run(pqair_nimble_advertise);
  return 1;
}
