/* TLS and MQTT against two gateways on this machine: one with a broker, and one that echoes. */
#include <arpa/inet.h>
#include <sys/socket.h>
#include <time.h>

#include "flash.h"

static pqair_tls tls;
static pqair_mqtt mqtt;
static uint8_t buffer[PQAIR_TLS_BUFFER_LEN(1024, 4200)], tickets[PQAIR_TLS_TICKET_LEN(32)];
static uint8_t incoming[3100], outgoing[3100], piece[700];
static uint32_t scratch[PQAIR_ML_DSA_44_SIGNER_SCRATCH_WORDS];
static int stream = -1;
static uint64_t now;
/* How many bytes the next save can change before the power fails. */
static long power = -1;

static void dial(const char *port, const pqair_tls_config *config, pqair_buffer space) {
  struct sockaddr_in address = {AF_INET, htons(atoi(port)), {htonl(INADDR_LOOPBACK)}, {0}};
  close(stream);
  stream = socket(AF_INET, SOCK_STREAM, 0);
  IS(0, connect(stream, (struct sockaddr *)&address, sizeof address));
  /* As after a reset, only the flash is left. */
  pqair_tls_wipe(&tls);
  memset(tickets, 0, sizeof tickets);
  OK(pqair_tls_init(&tls, config, space, BUFFER(tickets), now));
  IS(PQAIR_ERROR_NULL, pqair_tls_load_ticket(&tls, NULL, 0));
  IS(PQAIR_ERROR_STORAGE_SIZE, pqair_tls_load_ticket(&tls, &FLASH, FLASH_SLOTS));
  OK(pqair_tls_load_ticket(&tls, &FLASH, 0));
}

static void make_mistakes(void) {
  IS(PQAIR_ERROR_NULL, pqair_tls_compute(NULL, &RANDOM, SCRATCH(scratch)));
  IS(PQAIR_ERROR_NULL, pqair_tls_compute(&tls, NULL, SCRATCH(scratch)));
  IS(PQAIR_ERROR_BUFFER, pqair_tls_compute(&tls, &RANDOM, (pqair_scratch){scratch, 1}));
  IS(PQAIR_ERROR_NULL, pqair_tls_receive(&tls, NULL_BYTES, now));
  IS(PQAIR_ERROR_NULL, pqair_tls_poll_transmit(&tls, NULL_BUFFER, now));
  IS(PQAIR_ERROR_NULL, pqair_tls_poll_event(&tls, NULL, now));
  IS(PQAIR_ERROR_OVERLAP, pqair_tls_poll_transmit(&tls, BUFFER(buffer), now));
  IS(PQAIR_ERROR_OVERLAP, pqair_tls_write(&tls, (pqair_bytes){buffer + 9, 9}));
  IS(PQAIR_ERROR_OVERLAP, pqair_tls_read(&tls, BUFFER(tickets)));
  pqair_tls moved = tls;
  IS(PQAIR_ERROR_STATE, pqair_tls_close(&moved));
}

/* Runs until an event other than a ticket, which must be of this kind. */
static pqair_event await(bool has_mqtt, uint8_t kind) {
  for (pqair_event event;;) {
    make_mistakes();
    OK(has_mqtt ? pqair_mqtt_poll_event(&mqtt, &event, now) : pqair_tls_poll_event(&tls, &event, now));
    int len = OK(pqair_tls_poll_transmit(&tls, BUFFER(piece), now));
    if (len) IS(len, send(stream, piece, len, MSG_NOSIGNAL));
    if (event.kind == PQAIR_EVENT_STORE_TICKET) {
      pqair_bytes ticket;
      OK(pqair_tls_ticket(&tls, &ticket));
      IS(true, ticket.len == 0 || ticket.len == sizeof tickets);
    } else if (event.kind) {
      if (event.kind != kind) OK(event.error);
      IS(kind, event.kind);
      return event;
    } else if (!len && !OK(pqair_tls_compute(&tls, &RANDOM, SCRATCH(scratch)))) {
      size_t limit = OK(pqair_tls_receive_limit(&tls));
      len = recv(stream, piece, limit < sizeof piece ? limit : sizeof piece, 0);
      IS(true, len > 0);
      IS(len, pqair_tls_receive(&tls, (pqair_bytes){piece, len}, now));
    }
  }
}

static pqair_tls_agreement echo(const char *port, const pqair_tls_config *config) {
  pqair_tls_agreement agreed;
  dial(port, config, BUFFER(buffer));
  IS(PQAIR_ERROR_ORDER, pqair_tls_write(&tls, TEXT("too early")));
  IS(PQAIR_ERROR_ORDER, pqair_tls_negotiated(&tls, &agreed));
  await(false, PQAIR_EVENT_CONNECTED);
  OK(pqair_tls_negotiated(&tls, &agreed));
  OK(pqair_tls_update_keys(&tls));
  IS(5, pqair_tls_write(&tls, TEXT("hello")));
  await(false, PQAIR_EVENT_READABLE);
  IS(5, pqair_tls_read(&tls, BUFFER(incoming)));
  IS(0, memcmp(incoming, "hello", 5));
  OK(pqair_tls_close(&tls));
  await(false, PQAIR_EVENT_CLOSED);
  flash_power = power;
  int saved = pqair_tls_save_ticket(&tls, &FLASH, 0);
  IS(power < 0 ? 0 : PQAIR_ERROR_STORAGE, saved);
  flash_power = power = -1;
  OK(pqair_tls_wipe(&tls));
  IS(true, is_zero(buffer, sizeof buffer));
  return agreed;
}

static pqair_event refusal(const char *port, const pqair_tls_config *config, pqair_buffer space) {
  memset(flash, 0, sizeof flash);
  dial(port, config, space);
  return await(false, PQAIR_EVENT_FAILED);
}

static void publish_and_receive(const char *port, const pqair_tls_config *config) {
  static uint8_t payload[3000] = "long enough for three records";
  pqair_mqtt_config login = {.client_id = "c", .user = "user", .password = TEXT("a password")};
  pqair_mqtt_message message = {.topic = "t\xc3\xbcr", .payload = PQAIR_ARRAY(payload), .qos = 1};
  pqair_mqtt_delivery delivery;
  dial(port, config, BUFFER(buffer));
  IS(PQAIR_ERROR_OVERLAP, pqair_mqtt_init(&mqtt, &tls, &login, BUFFER(buffer), BUFFER(outgoing)));
  IS(PQAIR_ERROR_BUFFER, pqair_mqtt_init(&mqtt, &tls, &login, BUFFER(incoming), SHORT(outgoing)));
  OK(pqair_mqtt_init(&mqtt, &tls, &login, BUFFER(incoming), BUFFER(outgoing)));
  IS(PQAIR_ERROR_ORDER, pqair_mqtt_publish(&mqtt, &message, now));
  await(true, PQAIR_EVENT_CONNECTED);
  IS(true, is_zero(outgoing, sizeof outgoing));

  uint64_t deadline;
  IS(true, pqair_mqtt_deadline(&mqtt, &deadline));
  IS(true, deadline == now + 60000);
  /* A ping is now due. */
  now = deadline;
  IS(0, pqair_mqtt_poll_event(&mqtt, &(pqair_event){0}, now));
  IS(PQAIR_ERROR_ARGUMENT, pqair_mqtt_subscribe(&mqtt, "#/#", 1, now));
  IS(PQAIR_ERROR_ARGUMENT, pqair_mqtt_subscribe(&mqtt, "\xff", 1, now));
  int id = OK(pqair_mqtt_subscribe(&mqtt, "#", 1, now));
  IS(id, await(true, PQAIR_EVENT_ACCEPTED).number);
  IS(PQAIR_ERROR_ORDER, pqair_mqtt_receive(&mqtt, &delivery));
  id = OK(pqair_mqtt_publish(&mqtt, &message, now));
  IS(PQAIR_ERROR_BUSY, pqair_mqtt_publish(&mqtt, &message, now));

  /* Mosquitto delivers a message before it acknowledges it. */
  await(true, PQAIR_EVENT_MESSAGE);
  OK(pqair_mqtt_receive(&mqtt, &delivery));
  IS(true, delivery.topic.len == 4 && !memcmp(delivery.topic.data, message.topic, 4));
  IS(true, delivery.payload.len == sizeof payload && !memcmp(delivery.payload.data, payload, sizeof payload));
  OK(pqair_mqtt_acknowledge(&mqtt, delivery.id, now));
  IS(id, await(true, PQAIR_EVENT_ACCEPTED).number);
  id = OK(pqair_mqtt_unsubscribe(&mqtt, "#", now));
  IS(id, await(true, PQAIR_EVENT_ACCEPTED).number);
  OK(pqair_mqtt_disconnect(&mqtt));
  await(true, PQAIR_EVENT_CLOSED);
  IS(PQAIR_ERROR_ORDER, pqair_mqtt_publish(&mqtt, &message, now));
  OK(pqair_mqtt_wipe(&mqtt));
}

int main(int count, char **ports) {
  IS(3, count);
  const pqair_tls_config good = {
      .groups = {&pqair_tls_ml_kem_512, &pqair_tls_x25519_ml_kem_768},
      .suites = {&pqair_tls_aes_128_gcm_sha256, &pqair_tls_aes_256_gcm_sha384},
      .verifiers = {&pqair_ml_dsa_44_verifier},
      .trust = &pqair_tls_trust_ca,
      .trusted = {file("ca.der")},
      .server_name = "localhost",
      .unix_time = time(NULL),
      .chain = {file("client.der")},
      .signer = &pqair_ml_dsa_44_signer,
      .secret_key = file("client.secret"),
      .record_len = 1024,
  };
  pqair_tls_config other;
#define WITH(change) (other = good, other.change, &other)
#define REFUSES(error, change) \
  IS(error, pqair_tls_init(&tls, WITH(change), BUFFER(buffer), BUFFER(tickets), now))
  REFUSES(PQAIR_ERROR_CLOCK, unix_time = 0);
  REFUSES(PQAIR_ERROR_NULL, server_name = NULL);
  REFUSES(PQAIR_ERROR_NULL, signer = NULL);
  REFUSES(PQAIR_ERROR_NULL, verifiers[0] = NULL);
  REFUSES(PQAIR_ERROR_NULL, trust = &pqair_tls_trust_ca_with_crls);
  REFUSES(PQAIR_ERROR_CONFIG, crls[0] = file("revoked.crl"));
  REFUSES(PQAIR_ERROR_CONFIG, signer = &pqair_ml_dsa_65_signer);
  REFUSES(PQAIR_ERROR_CREDENTIAL, trusted[1] = TEXT("no certificate"));
  REFUSES(PQAIR_ERROR_ARGUMENT, record_len = 100);
  IS(PQAIR_ERROR_STATE, pqair_tls_close(&tls));

  IS(false, echo(ports[2], &good).resumed);
  power = FLASH_SLOT_LEN + 50;
  IS(true, echo(ports[2], &good).resumed);
  /* That left the used ticket in the flash. */
  IS(false, echo(ports[2], &good).resumed);
  IS(true, echo(ports[2], &good).resumed);
  WITH(trusted[0] = file("server.der"))->trust = &pqair_tls_trust_pinned;
  IS(true, echo(ports[2], &other).raw_public_key);
  other.trusted[0] = file("client.der");
  IS(PQAIR_ERROR_UNTRUSTED, refusal(ports[2], &other, BUFFER(buffer)).error);
  WITH(crls[0] = file("revoked.crl"))->trust = &pqair_tls_trust_ca_with_crls;
  IS(PQAIR_ERROR_REVOKED, refusal(ports[2], &other, BUFFER(buffer)).error);
  IS(PQAIR_ERROR_CERT_HOST, refusal(ports[2], WITH(server_name = "other"), BUFFER(buffer)).error);
  pqair_event event = refusal(ports[2], WITH(record_len = 0), BUFFER(buffer));
  IS(true, event.error == PQAIR_ERROR_BUFFER && event.number > sizeof buffer);

  dial(ports[2], &good, BUFFER(buffer));
  OK(pqair_tls_compute(&tls, &BROKEN_RANDOM, SCRATCH(scratch)));
  IS(PQAIR_ERROR_RANDOM, await(false, PQAIR_EVENT_FAILED).error);

  publish_and_receive(ports[1], &good);
  puts("passed");
}
