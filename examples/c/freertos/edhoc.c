/* A sensor under FreeRTOS, which shakes hands by ML-KEM-512 alone and sends one reading. */
#include "system.h"

enum { BLOCK_SIZE = 512, MESSAGE_LEN = PQAIR_MESSAGE_LEN(PQAIR_ML_KEM_512, 0, 0) };

static const pqair_edhoc_config EDHOC = {
    .suite = &pqair_suite_paper,
    .decapsulator = &pqair_ml_kem_512_decapsulator,
    .encapsulator = &pqair_ml_kem_512_encapsulator,
    .method = &pqair_client_by_kem,
    .credential = PQAIR_ARRAY(CERTIFICATE),
    .secret_key = PQAIR_ARRAY(SECRET_KEY),
    .trust = &pqair_trust_pinned,
    .trusted = PQAIR_ARRAY(TRUSTED),
    .block_size = BLOCK_SIZE,
};

static pqair_client client;
static uint8_t room[PQAIR_CLIENT_ROOM_LEN(PQAIR_ML_KEM_512, sizeof TRUSTED)];
static uint8_t buffer[PQAIR_CLIENT_BUFFER_LEN(MESSAGE_LEN, sizeof READING, 0)];
static uint8_t datagram[PQAIR_DATAGRAM_LEN(BLOCK_SIZE)];
static uint32_t scratch[PQAIR_ML_KEM_512_SCRATCH_WORDS];
static StackType_t stack[PQAIR_TASK_STACK_WORDS(PQAIR_EDHOC_STACK_BYTES, 256)];

static int start(void *context) {
  (void)context;
  udp_start();
  int status = pqair_client_init(&client, &EDHOC, (pqair_buffer)PQAIR_ARRAY(room), (pqair_buffer)PQAIR_ARRAY(buffer), &RANDOM);
  if (status < 0) return status;
  return pqair_client_request(&client, PQAIR_COAP_POST, "/temperature", (pqair_bytes)PQAIR_ARRAY(READING));
}

static int on_event(void *context, const pqair_event *event) {
  (void)context;
  pqair_response response;
  if (event->kind == PQAIR_EVENT_FAILED) return system_finish(event->error);
  if (event->kind == PQAIR_EVENT_CONNECTED) board_print("connected\n");
  if (event->kind != PQAIR_EVENT_RESPONSE) return PQAIR_OK;
  if (pqair_client_response(&client, &response) || response.status != PQAIR_COAP_CHANGED) return PQAIR_ERROR_REFUSED;
  return system_finish(pqair_record_save(&LAST_READING, (pqair_bytes)PQAIR_ARRAY(READING)));
}

static const pqair_task_config TASK = {
    .step = pqair_task_step_client,
    .client = &client,
    .random = &RANDOM,
    .scratch = PQAIR_ARRAY(scratch),
    .packet = PQAIR_ARRAY(datagram),
    .start = start, .event = on_event,
    .send = udp_send, .receive = udp_receive, .poll_ms = 2,
    .priority = 2,
    .stack = stack, .stack_words = sizeof stack / sizeof *stack,
};

int main(void) { return system_run(&TASK); }
