/* A client and a server by the method in the first argument, and then resumed. The client's key is
 * in a secure element, which is whoever is on the standard input and output.
 */
#include <time.h>

#include "check.h"

enum { BLOCK = 256, HELD = 9000, MESSAGE = PQAIR_MESSAGE_LEN(PQAIR_ML_KEM_512, PQAIR_ML_DSA_44_SIGNATURE_LEN, 4200) };

static pqair_client client;
static pqair_server server;
static uint8_t room[PQAIR_CLIENT_ROOM_LEN(PQAIR_ML_KEM_512, HELD)], server_room[PQAIR_ROOM_LEN(HELD)];
static uint8_t buffer[PQAIR_CLIENT_BUFFER_LEN(MESSAGE, 8, 8)];
static uint8_t message[PQAIR_SERVER_MESSAGE_LEN(PQAIR_ML_KEM_512, MESSAGE, BLOCK)], body[64];
static uint8_t up[PQAIR_DATAGRAM_LEN(BLOCK)], down[sizeof up], last_reply[sizeof up];
static uint32_t scratch[PQAIR_MAX(PQAIR_ML_DSA_44_SEED_SIGNER_SCRATCH_WORDS, PQAIR_ML_KEM_512_SCRATCH_WORDS)];
static pqair_resumption next_keys[2];
static bool element_fails;

/* A line of a command and its data in hex, and an answer in bytes. */
static int ask(const char *command, pqair_bytes data, pqair_buffer answer) {
  /* A callback may not call back. */
  IS(PQAIR_ERROR_STATE, pqair_client_cancel(&client));
  IS(PQAIR_ERROR_STATE, pqair_client_init(&client, NULL, BUFFER(room), BUFFER(buffer), &RANDOM));
  if (element_fails) return 1;
  printf("%s ", command);
  for (size_t at = 0; at < data.len; at++) printf("%02x", data.data[at]);
  puts("");
  fflush(stdout);
  return answer.len && fread(answer.data, answer.len, 1, stdin) != 1;
}

static int sign_begin(void *context) { return (void)context, ask("begin", NOTHING, (pqair_buffer){0}); }
static int sign_update(void *context, pqair_bytes piece) { return (void)context, ask("update", piece, (pqair_buffer){0}); }
static int sign_finish(void *context, pqair_buffer out) { return (void)context, ask("finish", NOTHING, out); }
static int decapsulate(void *context, pqair_bytes text, pqair_buffer out) { return (void)context, ask("open", text, out); }
static const pqair_secure_element ELEMENT = {sign_begin, sign_update, sign_finish, decapsulate, NULL};

typedef struct {
  uint8_t credential[HELD];
  size_t len;
  bool is_refused;
} known_peer;

static int note_peer(void *context, pqair_bytes credential) {
  known_peer *peer = context;
  memcpy(peer->credential, credential.data, peer->len = credential.len);
  return peer->is_refused;
}

static void assert_every_call_gives(int error, pqair_client *client, pqair_server *server) {
  pqair_event event;
  pqair_address address = {0};
  uint64_t at;
  IS(error, pqair_client_connect(client));
  IS(error, pqair_client_request(client, PQAIR_COAP_GET, "/", NOTHING));
  IS(error, pqair_client_compute(client, &RANDOM, SCRATCH(scratch)));
  IS(error, pqair_client_poll_transmit(client, BUFFER(up), 0));
  IS(error, pqair_client_receive(client, TEXT("x"), 0));
  IS(error, pqair_client_deadline(client, &at));
  IS(error, pqair_client_poll_event(client, &event));
  IS(error, pqair_client_response(client, &(pqair_response){0}));
  IS(error, pqair_client_cancel(client));
  IS(error, pqair_client_wipe(client));
  IS(error, pqair_server_receive(server, BUFFER(up), BUFFER(down), &address, 0));
  IS(error, pqair_server_compute(server, &RANDOM, SCRATCH(scratch), BUFFER(down), &address));
  IS(error, pqair_server_poll_event(server, &event));
  IS(error, pqair_server_request(server, &(pqair_request){0}));
  IS(error, pqair_server_path_is(server, "/"));
  IS(error, pqair_server_respond(server, PQAIR_COAP_CONTENT, NOTHING, BUFFER(down), &address));
  IS(error, pqair_server_tick(server, 0, &at));
  IS(error, pqair_server_wipe(server));
}

static void pass_down(int len) {
  if (OK(len)) OK(pqair_client_receive(&client, (pqair_bytes){down, len}, 0));
}

static void serve(pqair_buffer datagram) {
  pqair_address peer = {.port = 7};
  pqair_request request;
  pqair_event event;
  IS(PQAIR_ERROR_ORDER, pqair_server_request(&server, &request));
  IS(PQAIR_ERROR_ORDER, pqair_server_respond(&server, PQAIR_COAP_CONTENT, NOTHING, BUFFER(down), &peer));
  IS(PQAIR_ERROR_NULL, pqair_server_receive(&server, NULL_BUFFER, BUFFER(down), &peer, 0));
  IS(PQAIR_ERROR_NULL, pqair_server_receive(&server, datagram, BUFFER(down), NULL, 0));
  IS(PQAIR_ERROR_BUFFER, pqair_server_receive(&server, datagram, SHORT(down), &peer, 0));
  pass_down(pqair_server_receive(&server, datagram, BUFFER(down), &peer, 0));
  if (pqair_server_compute(&server, NULL, SCRATCH(scratch), BUFFER(down), &peer) == PQAIR_ERROR_NULL) {
    IS(PQAIR_ERROR_BUFFER, pqair_server_compute(&server, &RANDOM, (pqair_scratch){scratch, 1}, BUFFER(down), &peer));
    pass_down(pqair_server_compute(&server, &RANDOM, SCRATCH(scratch), BUFFER(down), &peer));
  }
  while (OK(pqair_server_poll_event(&server, &event))) {
    if (event.kind != PQAIR_EVENT_REQUEST) continue;
    OK(pqair_server_request(&server, &request));
    IS(true, request.payload.len == 4 && !memcmp(request.payload.data, "ping", 4));
    IS(true, pqair_server_path_is(&server, "/a/b"));
    IS(PQAIR_ERROR_ARGUMENT, pqair_server_respond(&server, PQAIR_COAP_GET, NOTHING, BUFFER(down), &peer));
    IS(PQAIR_ERROR_BUFFER, pqair_server_respond(&server, PQAIR_COAP_CONTENT, (pqair_bytes){up, sizeof body + 1}, BUFFER(down), &peer));
    pass_down(pqair_server_respond(&server, PQAIR_COAP_CONTENT, TEXT("pong"), BUFFER(down), &peer));
  }
  IS(7, peer.port);
}

/* Returns the bytes that the client sent for one request, or why it failed. */
static int request(void) {
  pqair_response response;
  pqair_event event = {0};
  int sent = 0;
  IS(PQAIR_ERROR_NULL, pqair_client_request(&client, PQAIR_COAP_POST, NULL, NOTHING));
  IS(PQAIR_ERROR_ARGUMENT, pqair_client_request(&client, PQAIR_COAP_CONTENT, "/", NOTHING));
  OK(pqair_client_request(&client, PQAIR_COAP_POST, "/a/b", TEXT("ping")));
  for (int turns = 0; event.kind != PQAIR_EVENT_RESPONSE; turns++) {
    IS(true, turns < 1000);
    IS(PQAIR_ERROR_NULL, pqair_client_receive(&client, NULL_BYTES, 0));
    IS(PQAIR_ERROR_NULL, pqair_client_deadline(&client, NULL));
    IS(PQAIR_ERROR_BUFFER, pqair_client_poll_transmit(&client, SHORT(up), 0));
    if (!turns) IS(PQAIR_ERROR_ORDER, pqair_client_response(&client, &response));
    if (pqair_client_compute(&client, NULL, SCRATCH(scratch)) == PQAIR_ERROR_NULL) {
      IS(PQAIR_ERROR_BUSY, pqair_client_connect(&client));
      IS(PQAIR_ERROR_BUFFER, pqair_client_compute(&client, &RANDOM, (pqair_scratch){scratch, 1}));
      IS(true, pqair_client_compute(&client, &RANDOM, SCRATCH(scratch)));
    }
    size_t len = OK(pqair_client_poll_transmit(&client, BUFFER(up), 0));
    if (len) serve((pqair_buffer){up, len});
    sent += len;
    IS(PQAIR_ERROR_NULL, pqair_client_poll_event(&client, NULL));
    OK(pqair_client_poll_event(&client, &event));
    if (event.kind == PQAIR_EVENT_FAILED) return event.error;
  }
  OK(pqair_client_response(&client, &response));
  IS(true, response.status == PQAIR_COAP_CONTENT && !memcmp(response.payload.data, "pong", 4));
  return sent;
}

static int session(const pqair_edhoc_config *asking, const pqair_edhoc_config *answering) {
  pqair_server_buffers buffers = {BUFFER(message), BUFFER(body), SHORT(last_reply), BUFFER(server_room)};
  IS(PQAIR_ERROR_BUFFER, pqair_server_init(&server, answering, &buffers, &RANDOM));
  buffers.last_reply = BUFFER(last_reply);
  IS(PQAIR_ERROR_NULL, pqair_server_init(&server, answering, NULL, &RANDOM));
  IS(PQAIR_ERROR_CONFIG, pqair_server_init(&server, asking, &buffers, &RANDOM));
  IS(PQAIR_ERROR_RANDOM, pqair_server_init(&server, answering, &buffers, &BROKEN_RANDOM));
  IS(PQAIR_ERROR_NULL, pqair_client_init(&client, NULL, BUFFER(room), BUFFER(buffer), &RANDOM));
  IS(PQAIR_ERROR_NULL, pqair_client_init(&client, &(pqair_edhoc_config){0}, BUFFER(room), BUFFER(buffer), &RANDOM));
  IS(PQAIR_ERROR_NULL, pqair_client_init(&client, asking, NULL_BUFFER, BUFFER(buffer), &RANDOM));
  IS(PQAIR_ERROR_BUFFER, pqair_client_init(&client, asking, SHORT(room), BUFFER(buffer), &RANDOM));
  IS(PQAIR_ERROR_RANDOM, pqair_client_init(&client, asking, BUFFER(room), BUFFER(buffer), &BROKEN_RANDOM));
  assert_every_call_gives(PQAIR_ERROR_STATE, &client, &server);

  /* A failed init in the middle of a handshake takes the ephemeral key with it. */
  OK(pqair_client_init(&client, asking, BUFFER(room), BUFFER(buffer), &RANDOM));
  OK(pqair_client_connect(&client));
  IS(true, pqair_client_compute(&client, &RANDOM, SCRATCH(scratch)) && !is_zero(room, sizeof room));
  IS(PQAIR_ERROR_NULL, pqair_client_init(&client, NULL, BUFFER(room), BUFFER(buffer), &RANDOM));
  IS(true, is_zero(room, sizeof room));

  OK(pqair_server_init(&server, answering, &buffers, &RANDOM));
  OK(pqair_client_init(&client, asking, BUFFER(room), BUFFER(buffer), &RANDOM));
  int first = request();
  if (first > 0) IS(true, OK(request()) < 64);
  OK(pqair_client_wipe(&client));
  OK(pqair_server_wipe(&server));
  IS(true, is_zero(&client, sizeof client) && is_zero(&server, sizeof server));
  IS(true, is_zero(room, sizeof room));
  return first;
}

int main(int count, char **arguments) {
  bool signs = count > 1 && !strcmp(arguments[1], "signature");
  pqair_edhoc_config asking = {
      .suite = &pqair_suite_paper,
      .decapsulator = &pqair_ml_kem_512_decapsulator,
      .encapsulator = &pqair_ml_kem_512_encapsulator,
      .verifier = &pqair_ml_dsa_44_verifier,
      .trust = &pqair_trust_ca,
      .trusted = file("ca.der"),
      .unix_time = time(NULL),
      .reference = PQAIR_REFERENCE_VALUE,
      .block_size = BLOCK,
  };
  pqair_edhoc_config answering = asking;
  asking.method = signs ? &pqair_client_by_signature : &pqair_client_by_kem;
  asking.credential = file("client.der"), asking.secure_element = &ELEMENT;
  asking.peer_name = "localhost", asking.next_key = &next_keys[0];
  answering.method = signs ? &pqair_server_by_signature : &pqair_server_by_kem;
  answering.credential = file("server.der"), answering.secret_key = file("server.secret");
  answering.signer = &pqair_ml_dsa_44_seed_signer, answering.next_key = &next_keys[1];
  asking.psk_method = &pqair_client_by_psk, answering.psk_method = &pqair_server_by_psk;
  static known_peer its_server, its_client;
  asking.peer_proved = answering.peer_proved = note_peer;
  asking.context = &its_server, answering.context = &its_client;
  assert_every_call_gives(PQAIR_ERROR_NULL, NULL, NULL);
  pqair_edhoc_config nameless = asking;
  nameless.reference = PQAIR_REFERENCE_KID;
  IS(PQAIR_ERROR_CONFIG, pqair_client_init(&client, &nameless, BUFFER(room), BUFFER(buffer), &RANDOM));

  element_fails = true;
  IS(PQAIR_ERROR_HARDWARE, session(&asking, &answering));
  element_fails = false, asking.peer_name = "another.example";
  IS(PQAIR_ERROR_CERT_HOST, session(&asking, &answering));
  asking.peer_name = NULL, asking.peer_address = TEXT("\x7f\0\0\1");
  its_server.is_refused = true;
  IS(PQAIR_ERROR_UNTRUSTED, session(&asking, &answering));
  its_server.is_refused = false;
  IS(true, OK(session(&asking, &answering)) > 5000);
  IS(true, its_client.len == asking.credential.len && !memcmp(its_client.credential, asking.credential.data, its_client.len));

  pqair_resumption stored = next_keys[0];
  IS(true, stored.secret_len >= 16 && !memcmp(&stored, &next_keys[1], offsetof(pqair_resumption, not_after)));
  pqair_shared_key key = {PQAIR_ARRAY(stored.kid), {stored.secret, stored.secret_len},
                          asking.credential, NOTHING, stored.not_after};
  asking.shared_key = answering.shared_key = &key;
  IS(PQAIR_ERROR_NULL, pqair_client_init(&client, &asking, BUFFER(room), BUFFER(buffer), &RANDOM));
  key.server_credential = (pqair_bytes){its_server.credential, its_server.len};
  IS(true, OK(session(&asking, &answering)) < 1400);
  puts("passed");
}
