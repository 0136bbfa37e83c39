/* The loop around a CoAP client, for the sensors that speak EDHOC. */
#pragma once
#include "board.h"

#define TRY(call) \
  if ((status = (call)) < 0) return status

enum { BLOCK_SIZE = 512 };

static const pqair_random RANDOM = {.fill = board_random};
static uint8_t datagram[PQAIR_DATAGRAM_LEN(BLOCK_SIZE)];

/* Runs the client until its request has a response. Returns that one's status, or an error. */
static int exchange(pqair_client *client, pqair_scratch scratch, pqair_response *response) {
  int status;
  /* A real device would sleep until a datagram comes, or until pqair_client_deadline. */
  for (;;) {
    TRY(pqair_client_compute(client, &RANDOM, scratch));
    TRY(pqair_client_poll_transmit(client, (pqair_buffer)PQAIR_ARRAY(datagram), board_now_ms()));
    if (status) udp_send(datagram, status);

    pqair_event event;
    TRY(pqair_client_poll_event(client, &event));
    switch (event.kind) {
      case PQAIR_EVENT_FAILED:
        return event.error;
      case PQAIR_EVENT_CONNECTED:
        board_print("connected\n");
        break;
      case PQAIR_EVENT_RESPONSE:
        TRY(pqair_client_response(client, response));
        return response->status;
    }

    size_t len = udp_receive(datagram, sizeof datagram);
    if (len) TRY(pqair_client_receive(client, (pqair_bytes){datagram, len}, board_now_ms()));
  }
}

/* Says what became of the reading, and returns whether it was lost. */
static int conclude(pqair_client *client, int status) {
  pqair_client_wipe(client);
  /* pqair_error_text would say it in words, for another kilobyte of flash. */
  if (status < 0) board_print_figure("failed with error -", -status);
  else if (status != PQAIR_COAP_CHANGED) board_print_figure("declined with status ", status);
  else board_print("the gateway has the reading\n");
  return status != PQAIR_COAP_CHANGED;
}
