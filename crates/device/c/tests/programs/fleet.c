/* A device that resets, asks again and takes commands. The arguments are the ports of two gateways
 * with one store, of which the second has commands. */
#include <arpa/inet.h>
#include <sys/time.h>
#include <time.h>

#include "flash.h"

enum { SLOT = 2, MESSAGE = PQAIR_MESSAGE_LEN(PQAIR_ML_KEM_512, PQAIR_ML_DSA_44_SIGNATURE_LEN, 4200) };

static pqair_client client;
static pqair_observation observation, *observing;
static pqair_edhoc_config config;
static uint8_t room[PQAIR_CLIENT_ROOM_LEN(PQAIR_ML_KEM_512, 0)], buffer[PQAIR_CLIENT_BUFFER_LEN(MESSAGE, 64, 64)];
static uint32_t scratch[PQAIR_MAX(PQAIR_ML_DSA_44_SEED_SIGNER_SCRATCH_WORDS, PQAIR_ML_KEM_512_SCRATCH_WORDS)];
static int udp, traffic;

static void reach(const char *port) {
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(atoi(port)), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  udp = OK(socket(AF_INET, SOCK_DGRAM, 0));
  OK(setsockopt(udp, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = 120}, sizeof(struct timeval)));
  OK(connect(udp, (struct sockaddr *)&address, sizeof address));
}

static int reset(void) {
  OK(pqair_client_init(&client, &config, BUFFER(room), BUFFER(buffer), &RANDOM));
  return pqair_client_restore(&client, &FLASH, SLOT, 0);
}

/* Runs the client until an event of this kind, and gives the status. Its clock stands still. */
static int await(int kind) {
  uint8_t datagram[1200];
  pqair_response response;
  pqair_event event;
  for (traffic = 0;;) {
    int len = OK(pqair_client_poll_transmit(&client, BUFFER(datagram), 0));
    if (len) {
      traffic += OK(send(udp, datagram, len, 0));
    } else if (OK(pqair_client_poll_event(&client, &event))) {
      IS(0, event.error);
      if (event.kind == kind) break;
    } else if (!OK(pqair_client_compute(&client, &RANDOM, SCRATCH(scratch)))) {
      traffic += len = OK(recv(udp, datagram, sizeof datagram, 0));
      OK(observing ? pqair_client_receive_observing(&client, observing, (pqair_buffer){datagram, len}, 0)
                   : pqair_client_receive(&client, (pqair_bytes){datagram, len}, 0));
    }
  }
  OK(pqair_client_save(&client, &FLASH, SLOT));
  OK(pqair_client_response(&client, &response));
  return response.status;
}

static void take(const char *payload) {
  pqair_command command;
  IS(true, pqair_client_command(&client, &command));
  IS(true, command.topic.len == 13 && !memcmp(command.topic.data, "commands/door", 13));
  IS(true, command.payload.len == strlen(payload) && !memcmp(command.payload.data, payload, strlen(payload)));
  IS(PQAIR_ERROR_ARGUMENT, pqair_client_acknowledge(&client, &(pqair_command){0}));
  OK(pqair_client_acknowledge(&client, &command));
  IS(PQAIR_COAP_DELETED, await(PQAIR_EVENT_RESPONSE));
}

int main(int count, char **ports) {
  pqair_request_id id = {0};
  IS(3, count);
  config = (pqair_edhoc_config){
      .suite = &pqair_suite_paper, .method = &pqair_client_by_signature,
      .decapsulator = &pqair_ml_kem_512_decapsulator, .signer = &pqair_ml_dsa_44_signer,
      .verifier = &pqair_ml_dsa_44_verifier, .trust = &pqair_trust_ca, .trusted = file("gateway.der"),
      .credential = file("certificate.der"), .secret_key = file("secret-key.bin"),
      .peer_name = "localhost", .unix_time = time(NULL), .reference = PQAIR_REFERENCE_VALUE};
  reach(ports[1]);
  IS(false, reset());
  IS(PQAIR_ERROR_NULL, pqair_client_save(&client, NULL, SLOT));
  IS(PQAIR_ERROR_ARGUMENT, pqair_client_request_with_id(&client, PQAIR_COAP_POST, "/door", NOTHING, &id));
  IS(false, pqair_client_request_id(&client, &id));
  OK(pqair_client_request(&client, PQAIR_COAP_POST, "/door", TEXT("once")));
  IS(PQAIR_COAP_CHANGED, await(PQAIR_EVENT_RESPONSE));
  IS(true, pqair_client_request_id(&client, &id));

  /* The gateway would refuse a sequence number that came twice. */
  for (long power = 0, is_whole = false; !is_whole; power++) {
    flash_power = power;
    is_whole = reset() == true;
    flash_power = -1;
    IS(true, reset());
    OK(pqair_client_request_with_id(&client, PQAIR_COAP_POST, "/door", TEXT("once"), &id));
    IS(PQAIR_COAP_CHANGED, await(PQAIR_EVENT_RESPONSE));
    IS(true, traffic <= 200);
  }

  reach(ports[2]);
  OK(pqair_client_request(&client, PQAIR_COAP_GET, "/echo", NOTHING));
  IS(PQAIR_COAP_CONTENT, await(PQAIR_EVENT_RESPONSE));
  IS(true, traffic <= 400 && pqair_client_commands_wait(&client) == true);
  OK(pqair_client_fetch_command(&client, NULL));
  await(PQAIR_EVENT_RESPONSE);
  take("1");
  IS(PQAIR_ERROR_STATE, pqair_client_receive_observing(&client, &observation, BUFFER(id.bytes), 0));
  OK(pqair_client_fetch_command(&client, observing = &observation));
  await(PQAIR_EVENT_RESPONSE);
  take("2");
  await(PQAIR_EVENT_NOTIFICATION);
  take("3");
  IS(false, pqair_client_commands_wait(&client));

  OK(pqair_client_forget(&client, &FLASH, SLOT));
  IS(false, reset());
  puts("passed");
}
