/* A sensor that shakes hands with `pqair gateway` by ML-KEM-512 alone, and sends one reading. */
#include "exchange.h"

static const uint8_t CERTIFICATE[] = {
#include "certificate.der.inc"
};
static const uint8_t SECRET_KEY[] = {
#include "secret-key.bin.inc"
};
static const uint8_t GATEWAY[] = {
#include "gateway.der.inc"
};
static const uint8_t READING[] = {'2', '1', '.', '5', ' ', 'd', 'e', 'g'};

enum { MESSAGE_LEN = PQAIR_MESSAGE_LEN(PQAIR_ML_KEM_512, 0, 0) };

static const pqair_edhoc_config CONFIG = {
    .suite = &pqair_suite_paper,
    .decapsulator = &pqair_ml_kem_512_decapsulator,
    .encapsulator = &pqair_ml_kem_512_encapsulator,
    .method = &pqair_client_by_kem,
    .credential = PQAIR_ARRAY(CERTIFICATE),
    .secret_key = PQAIR_ARRAY(SECRET_KEY),
    .reference = PQAIR_REFERENCE_THUMBPRINT,
    .trust = &pqair_trust_pinned,
    .trusted = PQAIR_ARRAY(GATEWAY),
    .block_size = BLOCK_SIZE,
};

static pqair_client client;
static uint8_t room[PQAIR_CLIENT_ROOM_LEN(PQAIR_ML_KEM_512, sizeof GATEWAY)];
static uint8_t buffer[PQAIR_CLIENT_BUFFER_LEN(MESSAGE_LEN, sizeof READING, 0)];
static uint32_t scratch[PQAIR_ML_KEM_512_SCRATCH_WORDS];

/* Returns the status of the gateway's response, or an error. */
static int report(void) {
  int status;
#if CHECK
  pqair_fault fault;
  status = pqair_client_check(&CONFIG, (pqair_buffer)PQAIR_ARRAY(room), (pqair_buffer)PQAIR_ARRAY(buffer),
                              &RANDOM, (pqair_scratch)PQAIR_ARRAY(scratch), &fault);
  if (status < 0) {
    board_print(fault.name);
    if (fault.needed) board_print_figure(" needs ", fault.needed);
    else board_print(" is at fault\n");
    return status;
  }
#endif
  TRY(pqair_client_init(&client, &CONFIG, (pqair_buffer)PQAIR_ARRAY(room),
                        (pqair_buffer)PQAIR_ARRAY(buffer), &RANDOM));
  TRY(pqair_client_request(&client, PQAIR_COAP_POST, "/temperature",
                           (pqair_bytes)PQAIR_ARRAY(READING)));
  pqair_response response;
  return exchange(&client, (pqair_scratch)PQAIR_ARRAY(scratch), &response);
}

int main(void) {
  udp_start();
  return conclude(&client, report());
}
