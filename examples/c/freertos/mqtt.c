/* A sensor under FreeRTOS, which publishes one reading by MQTT in TLS, with mutual ML-DSA-44. */
#include "system.h"

enum { RECORD_LEN = 2048, HELD_LEN = 4200 };

static const pqair_tls_config TLS = {
    .groups = {&pqair_tls_ml_kem_512},
    .suites = {&pqair_tls_aes_128_gcm_sha256},
    .verifiers = {&pqair_ml_dsa_44_verifier},
    .trust = &pqair_tls_trust_ca, .trusted = {PQAIR_ARRAY(TRUSTED)},
    .server_name = "localhost", .unix_time = BUILD_TIME,
    .chain = {PQAIR_ARRAY(CERTIFICATE)},
    .signer = &pqair_ml_dsa_44_signer, .secret_key = PQAIR_ARRAY(SECRET_KEY),
    .record_len = RECORD_LEN,
};
static const pqair_mqtt_config LOGIN = {.client_id = "sensor"};
static const pqair_mqtt_message MESSAGE = {.topic = "temperature", .payload = PQAIR_ARRAY(READING), .qos = 1};

static pqair_tls tls;
static pqair_mqtt mqtt;
static uint8_t buffer[PQAIR_TLS_BUFFER_LEN(RECORD_LEN, HELD_LEN)], incoming[64], outgoing[64], piece[64];
static uint32_t scratch[PQAIR_ML_DSA_44_SIGNER_SCRATCH_WORDS];
static StackType_t stack[PQAIR_TASK_STACK_WORDS(PQAIR_TLS_STACK_BYTES, 256)];

static int start(void *context) {
  (void)context;
  int status = pqair_tls_init(&tls, &TLS, (pqair_buffer)PQAIR_ARRAY(buffer), (pqair_buffer){0}, pqair_freertos_now_ms());
  if (status < 0) return status;
  return pqair_mqtt_init(&mqtt, &tls, &LOGIN, (pqair_buffer)PQAIR_ARRAY(incoming), (pqair_buffer)PQAIR_ARRAY(outgoing));
}

static int on_event(void *context, const pqair_event *event) {
  (void)context;
  if (event->kind == PQAIR_EVENT_CONNECTED) return pqair_mqtt_publish(&mqtt, &MESSAGE, pqair_freertos_now_ms());
  if (event->kind == PQAIR_EVENT_FAILED) return system_finish(event->error);
  if (event->kind == PQAIR_EVENT_REFUSED || event->kind == PQAIR_EVENT_CLOSED) return system_finish(PQAIR_ERROR_REFUSED);
  if (event->kind != PQAIR_EVENT_ACCEPTED) return PQAIR_OK;
  pqair_mqtt_disconnect(&mqtt);
  return system_finish(pqair_record_save(&LAST_READING, MESSAGE.payload));
}

static const pqair_task_config TASK = {
    .step = pqair_task_step_mqtt,
    .tls = &tls, .mqtt = &mqtt,
    .random = &RANDOM,
    .scratch = PQAIR_ARRAY(scratch),
    .packet = PQAIR_ARRAY(piece),
    .start = start, .event = on_event,
    /* The modem's interrupt wakes the task. */
    .send = modem_send, .receive = modem_receive,
    .priority = 2,
    .stack = stack, .stack_words = sizeof stack / sizeof *stack,
};

int main(void) {
  modem_start();
  return system_run(&TASK);
}
