/* A check-in over MQTT against a gateway on this machine, and a request for the factory. */
#include <arpa/inet.h>
#include <sys/socket.h>
#include <time.h>

#define FLASH_SLOTS (1 + PQAIR_ENROLMENT_SLOTS)
#define FLASH_SLOT_LEN PQAIR_ENROLMENT_SLOT_LEN(4100)
#include "flash.h"

static pqair_enrolment enrolment;
static pqair_tls tls;
static pqair_mqtt mqtt;
static uint8_t buffer[PQAIR_TLS_BUFFER_LEN(1024, 4200)], incoming[4200], outgoing[4000], piece[700];
static uint8_t request[PQAIR_ML_DSA_44_SECRET_KEY_LEN + PQAIR_ML_DSA_44_PUBLIC_KEY_LEN];
static uint32_t scratch[PQAIR_ML_DSA_44_SIGNER_SCRATCH_WORDS];
static int stream = -1;

static void await(uint8_t kind) {
  for (pqair_event event;;) {
    OK(pqair_mqtt_poll_event(&mqtt, &event, 0));
    int len = OK(pqair_tls_poll_transmit(&tls, BUFFER(piece), 0));
    if (len) IS(len, send(stream, piece, len, MSG_NOSIGNAL));
    OK(event.error);
    if (event.kind == kind) return;
    if (event.kind || len || OK(pqair_tls_compute(&tls, &RANDOM, SCRATCH(scratch)))) continue;
    size_t limit = OK(pqair_tls_receive_limit(&tls));
    len = recv(stream, piece, limit < sizeof piece ? limit : sizeof piece, 0);
    IS(true, len > 0);
    IS(len, pqair_tls_receive(&tls, (pqair_bytes){piece, len}, 0));
  }
}

static void reconnect(const char *port) {
  static pqair_tls_config config;
  static const pqair_mqtt_config LOGIN = {.client_id = "meter"};
  pqair_credentials own;
  OK(pqair_enrolment_credentials(&enrolment, &own));
  pqair_mqtt_wipe(&mqtt);
  pqair_tls_wipe(&tls);
  config = (pqair_tls_config){
      .groups = {&pqair_tls_ml_kem_512}, .suites = {&pqair_tls_aes_128_gcm_sha256},
      .verifiers = {own.root_verifier}, .trust = &pqair_tls_trust_ca, .trusted = {own.root},
      .server_name = "localhost", .unix_time = own.unix_time, .chain = {own.certificate},
      .signer = &pqair_ml_dsa_44_signer, .secret_key = own.secret_key, .record_len = 1024};
  struct sockaddr_in address = {AF_INET, htons(atoi(port)), {htonl(INADDR_LOOPBACK)}, {0}};
  close(stream);
  stream = socket(AF_INET, SOCK_STREAM, 0);
  IS(0, connect(stream, (struct sockaddr *)&address, sizeof address));
  OK(pqair_tls_init(&tls, &config, BUFFER(buffer), (pqair_buffer){0}, 0));
  OK(pqair_mqtt_init(&mqtt, &tls, &LOGIN, BUFFER(incoming), BUFFER(outgoing)));
  await(PQAIR_EVENT_CONNECTED);
}

static int ask(void) {
  pqair_mqtt_message message;
  pqair_mqtt_delivery answer;
  pqair_buffer out = BUFFER(request), in_scratch = {(uint8_t *)scratch, sizeof scratch};
  IS(PQAIR_ERROR_NULL, pqair_enrolment_write(&enrolment, out, NULL, SCRATCH(scratch), &message));
  IS(PQAIR_ERROR_NULL, pqair_enrolment_write(&enrolment, out, &RANDOM, SCRATCH(scratch), NULL));
  IS(PQAIR_ERROR_OVERLAP, pqair_enrolment_write(&enrolment, in_scratch, &RANDOM, SCRATCH(scratch), &message));
  IS(PQAIR_ERROR_NULL, pqair_enrolment_request(&enrolment, NULL, &RANDOM, SCRATCH(scratch)));
  int short_one = pqair_enrolment_write(&enrolment, SHORT(request), &RANDOM, SCRATCH(scratch), &message);
  int broken = pqair_enrolment_write(&enrolment, out, &BROKEN_RANDOM, SCRATCH(scratch), &message);
  OK(pqair_enrolment_write(&enrolment, out, &RANDOM, SCRATCH(scratch), &message));
  IS(message.payload.len ? PQAIR_ERROR_BUFFER : 0, short_one);
  IS(message.payload.len ? PQAIR_ERROR_RANDOM : 0, broken);
  printf("%s\n", message.topic);
  OK(pqair_mqtt_publish(&mqtt, &message, 0));
  await(PQAIR_EVENT_MESSAGE);
  OK(pqair_mqtt_receive(&mqtt, &answer));
  IS(0, pqair_enrolment_status_in(&enrolment, TEXT("commands/2.04")));
  int status = OK(pqair_enrolment_status_in(&enrolment, answer.topic));
  IS(PQAIR_ERROR_MALFORMED, pqair_enrolment_answer(&enrolment, status, TEXT("?"), SCRATCH(scratch)));
  return OK(pqair_enrolment_answer(&enrolment, status, answer.payload, SCRATCH(scratch)));
}

static void check_in(const char *port) {
  for (int next = PQAIR_NEXT_RECONNECT; next != PQAIR_NEXT_DONE; next = ask()) {
    if (next == PQAIR_NEXT_RECONNECT) reconnect(port);
  }
}

static void write_request(void) {
  static uint8_t secret_key[32], public_key[65], seed[32] = {1}, out[PQAIR_REQUEST_LEN(13 + 7, 65, 64)];
  OK(pqair_signing_key_from_seed(&pqair_ecdsa_p256_key_generator, (pqair_bytes)PQAIR_ARRAY(seed),
                                 BUFFER(secret_key), BUFFER(public_key), SCRATCH(scratch)));
  pqair_certificate_request asked = {"", &pqair_ecdsa_p256_signer, PQAIR_ARRAY(secret_key), PQAIR_ARRAY(public_key)};
  pqair_bytes der;
  IS(PQAIR_ERROR_ARGUMENT, pqair_certificate_request_write(&asked, BUFFER(out), &RANDOM, SCRATCH(scratch), &der));
  asked.common_name = "meter-2";
  IS(PQAIR_ERROR_BUFFER, pqair_certificate_request_write(&asked, SHORT(out), &RANDOM, SCRATCH(scratch), &der));
  OK(pqair_certificate_request_write(&asked, BUFFER(out), &RANDOM, SCRATCH(scratch), &der));
  FILE *stream = fopen("meter-2.csr", "wb");
  IS(true, stream && fwrite(der.data, der.len, 1, stream) == 1 && !fclose(stream));
}

int main(int count, char **arguments) {
  IS(2, count);
  pqair_enrolment_config wrong, config = {
      .storage = &FLASH, .first_slot = 1, .mapped = flash[1],
      .key_generator = &pqair_ml_dsa_44_key_generator, .signer = &pqair_ml_dsa_44_signer,
      .verifiers = {NULL, &pqair_ml_dsa_44_verifier}, .certificate = file("certificate.der"),
      .secret_key = file("secret-key.bin"), .root = file("gateway.der"), .unix_time = 1700000000};
#define REFUSES(error, change) (wrong = config, wrong.change, IS(error, pqair_enrolment_init(&enrolment, &wrong)))
  REFUSES(PQAIR_ERROR_NULL, mapped = NULL);
  REFUSES(PQAIR_ERROR_NULL, storage = NULL);
  REFUSES(PQAIR_ERROR_CONFIG, signer = &pqair_ml_dsa_44_seed_signer);
  REFUSES(PQAIR_ERROR_CONFIG, decapsulator = &pqair_ml_kem_512_decapsulator);
  REFUSES(PQAIR_ERROR_CLOCK, unix_time = 0);
  REFUSES(PQAIR_ERROR_CREDENTIAL, certificate = NOTHING);
  REFUSES(PQAIR_ERROR_STORAGE_SIZE, first_slot = 2);
  IS(PQAIR_ERROR_STATE, pqair_enrolment_renew_early(&enrolment));

  OK(pqair_enrolment_init(&enrolment, &config));
  check_in(arguments[1]);
  IS(false, holds(flash, sizeof flash, config.secret_key.data + 32, 32));
  config.certificate = config.secret_key = NOTHING;
  OK(pqair_enrolment_init(&enrolment, &config));
  OK(pqair_enrolment_renew_early(&enrolment));
  check_in(arguments[1]);

  pqair_credentials own;
  OK(pqair_enrolment_credentials(&enrolment, &own));
  IS(true, own.unix_time + 600 > (uint64_t)time(NULL) && own.renewal_due > own.unix_time + 200 * 86400);
  IS(false, holds(request, sizeof request, own.secret_key.data + 32, 32) || pqair_enrolment_fall_back(&enrolment));
  OK(pqair_enrolment_wipe(&enrolment));
  write_request();
}
