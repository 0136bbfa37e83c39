/* What a client and a server do unless told otherwise: the first argument names the case. Both have
 * ML-DSA-44 certificates of one CA, which end an hour after TODAY.
 */
#include "check.h"

enum { BLOCK = 1024, HELD = 9000, PAYLOAD = 300, HOUR = 3600, TODAY = 1767225600 };
enum { MESSAGE = PQAIR_MESSAGE_LEN(PQAIR_ML_KEM_512, PQAIR_ML_DSA_44_SIGNATURE_LEN, 5200) };
enum { UNAUTHORIZED = 4 << 5 | 1, HEADER_LEN = 8 };

static pqair_client client;
static pqair_server server;
static pqair_edhoc_config asking, answering;
static uint8_t room[PQAIR_CLIENT_ROOM_LEN(PQAIR_ML_KEM_512, HELD)], server_room[PQAIR_ROOM_LEN(HELD)];
static uint8_t buffer[PQAIR_CLIENT_BUFFER_LEN(MESSAGE, PAYLOAD, PAYLOAD)];
static uint8_t message[PQAIR_SERVER_MESSAGE_LEN(PQAIR_ML_KEM_512, MESSAGE, BLOCK)], body[PAYLOAD + 64];
static uint8_t up[PQAIR_DATAGRAM_LEN(BLOCK)], down[sizeof up], last_reply[sizeof up];
static uint32_t scratch[PQAIR_MAX(PQAIR_ML_DSA_44_SEED_SIGNER_SCRATCH_WORDS, PQAIR_ML_DSA_44_FAST_SIGNER_SCRATCH_WORDS)];
static pqair_server_buffers buffers = {PQAIR_ARRAY(message), PQAIR_ARRAY(body), PQAIR_ARRAY(last_reply), PQAIR_ARRAY(server_room)};
static pqair_resumption next_keys[2];

static uint64_t now;
/* What the server has seen, and the bytes that the client has sent. */
static int delivered, handshakes, server_error, sent;
/* If not 0, the status that takes the place of each answer to a request or to message 3. */
static uint8_t forged;

/* The client's and the server's, if they have any. */
static const pqair_authorisation *authorisations;

static int compute_client(void) {
  if (authorisations) return pqair_client_compute_with(&client, &RANDOM, SCRATCH(scratch), &authorisations[0]);
  return pqair_client_compute(&client, &RANDOM, SCRATCH(scratch));
}

static int compute_server(pqair_address *peer) {
  if (authorisations) return pqair_server_compute_with(&server, &RANDOM, SCRATCH(scratch), &authorisations[1], BUFFER(down), peer);
  return pqair_server_compute(&server, &RANDOM, SCRATCH(scratch), BUFFER(down), peer);
}

static void pass_down(int len, bool is_forgeable) {
  if (!OK(len)) return;
  if (forged && is_forgeable) down[1] = forged, len = HEADER_LEN;
  OK(pqair_client_receive(&client, (pqair_bytes){down, len}, now));
}

/* The server echoes each request from where it lies. */
static void serve(size_t len) {
  pqair_address peer = {0};
  pqair_request request;
  pqair_event event;
  int answer = pqair_server_receive(&server, (pqair_buffer){up, len}, BUFFER(down), &peer, now);
  /* Only an OSCORE option can begin an answer with 0x90. */
  bool is_forgeable = answer > HEADER_LEN && down[HEADER_LEN] == 0x90;
  if (!answer) answer = compute_server(&peer);
  while (OK(pqair_server_poll_event(&server, &event))) {
    if (event.kind == PQAIR_EVENT_FAILED) server_error = event.error;
    if (event.kind == PQAIR_EVENT_CONNECTED) handshakes++, is_forgeable = forged == PQAIR_COAP_CHANGED;
    if (event.kind != PQAIR_EVENT_REQUEST) continue;
    OK(pqair_server_request(&server, &request));
    IS(PQAIR_ERROR_OVERLAP, pqair_server_respond(&server, PQAIR_COAP_CONTENT, (pqair_bytes){down, 4}, BUFFER(down), &peer));
    IS(PQAIR_ERROR_OVERLAP, pqair_server_respond(&server, PQAIR_COAP_CONTENT, NOTHING, BUFFER(last_reply), &peer));
    answer = pqair_server_respond(&server, PQAIR_COAP_CONTENT, request.payload, BUFFER(down), &peer);
    delivered++, is_forgeable = true;
  }
  pass_down(answer, is_forgeable);
}

/* Runs until the client rests, and returns the kind of its last event, or its error. */
static int finish(void) {
  pqair_event event;
  int last = 0;
  for (uint64_t at; OK(compute_client()) || OK(pqair_client_deadline(&client, &at));) {
    size_t len = OK(pqair_client_poll_transmit(&client, BUFFER(up), now));
    if (len) sent += len, serve(len);
    IS(true, sent < 1000000);
  }
  while (OK(pqair_client_poll_event(&client, &event))) last = event.error ? event.error : event.kind;
  return last;
}

static int ask(uint8_t method, pqair_bytes payload) {
  OK(pqair_client_request(&client, method, "/a/long/enough/path", payload));
  return finish();
}

static int init_client(void) { return pqair_client_init(&client, &asking, BUFFER(room), BUFFER(buffer), &RANDOM); }
static int init_server(void) { return pqair_server_init(&server, &answering, &buffers, &RANDOM); }

/* Starts both ends afresh, and sends a request. */
static int meet(void) {
  OK(init_client()), OK(init_server());
  delivered = handshakes = server_error = sent = 0;
  return ask(PQAIR_COAP_POST, TEXT("ping"));
}

static void once(void) {
  forged = UNAUTHORIZED;
  IS(PQAIR_ERROR_OUTCOME_UNKNOWN, meet());
  IS(true, pqair_client_is_outcome_unknown(&client) && delivered == 1 && handshakes == 2);
  IS(true, !strncmp(pqair_error_text(PQAIR_ERROR_OUTCOME_UNKNOWN), "the outcome is unknown", 22));
  forged = 0;
  IS(PQAIR_EVENT_RESPONSE, ask(PQAIR_COAP_POST, TEXT("ping")));
  IS(true, !pqair_client_is_outcome_unknown(&client) && handshakes == 2);
  OK(init_server());
  IS(PQAIR_EVENT_RESPONSE, ask(PQAIR_COAP_GET, NOTHING));

  forged = PQAIR_COAP_CHANGED;
  OK(pqair_client_connect(&client));
  IS(PQAIR_ERROR_UNPROTECTED, finish());
}

static void overlap(void) {
  uint8_t payload[PAYLOAD];
  pqair_response response;
  pqair_address peer = {0};
  for (size_t at = 0; at < sizeof payload; at++) payload[at] = at * 7;
  IS(PQAIR_EVENT_RESPONSE, meet());
  IS(PQAIR_EVENT_RESPONSE, ask(PQAIR_COAP_POST, (pqair_bytes)PQAIR_ARRAY(payload)));
  /* Each request is the last response, less its first byte. */
  for (size_t skipped = 0; skipped < 3; skipped++) {
    OK(pqair_client_response(&client, &response));
    IS(true, response.payload.len == PAYLOAD - skipped && !memcmp(response.payload.data, payload + skipped, PAYLOAD - skipped));
    IS(PQAIR_EVENT_RESPONSE, ask(PQAIR_COAP_POST, (pqair_bytes){response.payload.data + 1, response.payload.len - 1}));
  }

  const int OVERLAP = PQAIR_ERROR_OVERLAP;
  pqair_buffer in_scratch = {(uint8_t *)scratch + sizeof scratch - sizeof up, sizeof up};
  strcpy((char *)buffer, "/path");
  IS(OVERLAP, pqair_client_request(&client, PQAIR_COAP_GET, (char *)buffer, NOTHING));
  IS(OVERLAP, pqair_client_request(&client, PQAIR_COAP_POST, "/", (pqair_bytes){room, 4}));
  IS(OVERLAP, pqair_client_poll_transmit(&client, BUFFER(buffer), now));
  IS(OVERLAP, pqair_client_receive(&client, (pqair_bytes){buffer + sizeof buffer - 1, 1}, now));
  IS(OVERLAP, pqair_server_receive(&server, BUFFER(up), BUFFER(up), &peer, now));
  IS(OVERLAP, pqair_server_receive(&server, BUFFER(body), BUFFER(down), &peer, now));
  IS(OVERLAP, pqair_server_compute(&server, &RANDOM, SCRATCH(scratch), in_scratch, &peer));
  IS(OVERLAP, pqair_kem_key_from_seed(&pqair_ml_kem_512_decapsulator, (pqair_bytes){up, 64}, BUFFER(up), BUFFER(down), SCRATCH(scratch)));
  IS(PQAIR_EVENT_RESPONSE, ask(PQAIR_COAP_POST, TEXT("unharmed")));

  IS(OVERLAP, pqair_client_init(&client, &asking, BUFFER(buffer), BUFFER(buffer), &RANDOM));
  OK(pqair_client_init(&client, &asking, BUFFER(room), in_scratch, &RANDOM));
  IS(OVERLAP, pqair_client_compute(&client, &RANDOM, SCRATCH(scratch)));
  asking.shared_key = &(pqair_shared_key){.kid = PQAIR_ARRAY(next_keys[0].kid), .secret = {next_keys[0].secret, 32}};
  IS(OVERLAP, init_client());
  buffers.last_reply = BUFFER(message);
  IS(OVERLAP, init_server());
}

/* Gives both ends the key that their last handshake left. */
static void resume(bool keeps_the_end) {
  static pqair_resumption stored;
  static pqair_shared_key key;
  stored = next_keys[0];
  IS(true, stored.not_after == TODAY + HOUR);
  key = (pqair_shared_key){PQAIR_ARRAY(stored.kid), {stored.secret, stored.secret_len}, asking.credential,
                           answering.credential, keeps_the_end ? TODAY + 10 : 0};
  asking.shared_key = answering.shared_key = &key;
}

static bool has_resumed(void) { return sent < 1400; }

static void dates(void) {
  const uint64_t UNSET[] = {0, 12, 946684800};
  for (size_t at = 0; at < 3; at++) {
    asking.unix_time = answering.unix_time = UNSET[at];
    IS(PQAIR_ERROR_CLOCK, init_client()), IS(PQAIR_ERROR_CLOCK, init_server());
  }
  asking.unix_time = answering.unix_time = 0;
  asking.no_clock = answering.no_clock = true;
  IS(PQAIR_EVENT_RESPONSE, meet());

  /* Each end in turn has the date, and lets the other's hour run out. */
  pqair_edhoc_config *ends[] = {&asking, &answering};
  const int LATE[] = {PQAIR_ERROR_EXPIRED, PQAIR_ERROR_OUTCOME_UNKNOWN}, REFUSED[] = {PQAIR_ERROR_CERT_EXPIRED, PQAIR_ERROR_REFUSED};
  for (size_t end = 0; end < 2; end++) {
    ends[end]->unix_time = TODAY;
    IS(PQAIR_EVENT_RESPONSE, meet());
    now += (HOUR - 1) * 1000;
    IS(PQAIR_EVENT_RESPONSE, ask(PQAIR_COAP_POST, TEXT("in time")));
    now += 2000, ends[end]->unix_time = TODAY + HOUR + 1;
    IS(LATE[end], ask(PQAIR_COAP_POST, TEXT("late")));
    IS(2, delivered);
    resume(false);
    IS(REFUSED[end], meet());

    /* In the last second of a key, its context would have no time left. */
    ends[end]->unix_time = TODAY + 9;
    asking.shared_key = answering.shared_key = NULL;
    IS(PQAIR_EVENT_RESPONSE, meet());
    resume(true);
    IS(true, meet() == PQAIR_EVENT_RESPONSE && has_resumed() && next_keys[end].not_after == TODAY + 10);
    ends[end]->unix_time += 2;
    IS(true, meet() == PQAIR_EVENT_RESPONSE && !has_resumed());
    ends[end]->unix_time = 0, asking.shared_key = answering.shared_key = NULL;
  }

  asking.trust = &pqair_trust_pinned, asking.trusted = answering.credential, asking.no_clock = false;
  IS(PQAIR_EVENT_RESPONSE, meet());
  asking.unix_time = TODAY + HOUR + 1;
  IS(PQAIR_ERROR_CERT_EXPIRED, meet());
}

static void lists(void) {
  pqair_bytes empty = file("empty.crl"), both = file("both.crl");
  asking.crls[0] = empty;
  IS(PQAIR_ERROR_CONFIG, init_client());
  asking.trust = &pqair_trust_pinned;
  IS(PQAIR_ERROR_CONFIG, init_client());
  asking.trust = answering.trust = &pqair_trust_ca_with_crls;
  IS(PQAIR_ERROR_NULL, init_server());
  answering.crls[0] = (pqair_bytes){empty.data, empty.len - 1};
  IS(PQAIR_ERROR_CRL, init_server());
  answering.crls[0] = empty;
  IS(PQAIR_EVENT_RESPONSE, meet());

  /* A resumption does not get around a list. */
  resume(false);
  IS(true, meet() == PQAIR_EVENT_RESPONSE && has_resumed());
  asking.crls[3] = both;
  IS(PQAIR_ERROR_REVOKED, meet());
  asking.crls[3] = file("forged.crl"), asking.shared_key = NULL;
  IS(PQAIR_ERROR_CRL, meet());
  asking.crls[3] = NOTHING, asking.shared_key = answering.shared_key, answering.crls[1] = both;
  IS(PQAIR_ERROR_REFUSED, meet());
  IS(true, server_error == PQAIR_ERROR_REVOKED && !delivered);
}

static pqair_bytes joined(const char *first, const char *second) {
  pqair_bytes run = file(first), rest = file(second);
  memcpy((uint8_t *)run.data + run.len, rest.data, rest.len);
  return (pqair_bytes){run.data, run.len + rest.len};
}

static void anchors(void) {
  asking.trusted = joined("stranger.der", "ca.der"), answering.trusted = joined("ca.der", "namesake.der");
  IS(PQAIR_EVENT_RESPONSE, meet());
  asking.trusted = joined("namesake.der", "ca.der");
  IS(PQAIR_EVENT_RESPONSE, meet());

  /* The cause is the one under the CA that has issued the chain, wherever that stands. */
  asking.peer_name = "other";
  IS(PQAIR_ERROR_CERT_HOST, meet());
  asking.trusted = joined("ca.der", "stranger.der");
  IS(PQAIR_ERROR_CERT_HOST, meet());
  asking.peer_name = "localhost", asking.trusted = file("stranger.der");
  IS(PQAIR_ERROR_CERT_UNKNOWN_CA, meet());
  asking.trusted = joined("namesake.der", "stranger.der");
  IS(PQAIR_ERROR_CERT_WRONG_ISSUER, meet());
  asking.trusted.len--;
  IS(PQAIR_ERROR_CREDENTIAL, init_client());

  /* This root signs with ML-DSA-65, and the server with ML-DSA-44. */
  asking.trusted = joined("ca.der", "stranger.der"), answering.credential = file("foreign.der");
  IS(PQAIR_ERROR_CERT_NO_VERIFIER, meet());
  asking.chain_verifiers[1] = &pqair_ml_dsa_65_verifier;
  IS(PQAIR_EVENT_RESPONSE, meet());
}

/* Appends a piece, and fails when the buffer is full. */
static int append(void *context, pqair_bytes piece) {
  pqair_buffer *rest = context;
  if (piece.len > rest->len) return 1;
  memcpy(rest->data, piece.data, piece.len);
  *rest = (pqair_buffer){rest->data + piece.len, rest->len - piece.len};
  return 0;
}

static int expand(const pqair_expander *expander, pqair_bytes key, pqair_buffer out) {
  return pqair_expand_key(expander, key, &(pqair_writer){append, &out});
}

static void builds(void) {
  static uint8_t secret[PQAIR_ML_DSA_44_SECRET_KEY_LEN], public[PQAIR_ML_DSA_44_PUBLIC_KEY_LEN];
  static uint8_t signing[PQAIR_ML_DSA_44_EXPANDED_SECRET_KEY_LEN], checking[PQAIR_ML_DSA_44_EXPANDED_PUBLIC_KEY_LEN];
  static uint8_t sealing[PQAIR_ML_KEM_512_EXPANDED_PUBLIC_KEY_LEN];
  static pqair_pin pins[2];
  OK(pqair_signing_key_from_seed(&pqair_ml_dsa_44_key_generator, answering.secret_key, BUFFER(secret), BUFFER(public), SCRATCH(scratch)));
  asking.decapsulator = &pqair_ml_kem_512_fast_decapsulator, answering.encapsulator = &pqair_ml_kem_512_fast_encapsulator;
  answering.signer = &pqair_ml_dsa_44_fast_signer, answering.secret_key = (pqair_bytes)PQAIR_ARRAY(secret);
  asking.verifier = &pqair_ml_dsa_44_fast_verifier;
  IS(PQAIR_EVENT_RESPONSE, meet());

  IS(PQAIR_ERROR_STORAGE, expand(&pqair_ml_dsa_44_secret_key_expander, answering.secret_key, BUFFER(checking)));
  IS(PQAIR_ERROR_BUFFER, expand(&pqair_ml_dsa_65_secret_key_expander, answering.secret_key, BUFFER(signing)));
  IS(sizeof signing, expand(&pqair_ml_dsa_44_secret_key_expander, answering.secret_key, BUFFER(signing)));
  IS(sizeof checking, expand(&pqair_ml_dsa_44_public_key_expander, (pqair_bytes)PQAIR_ARRAY(public), BUFFER(checking)));
  answering.signer = &pqair_ml_dsa_44_expanded_signer, answering.secret_key = (pqair_bytes)PQAIR_ARRAY(signing);
  const pqair_expanded_verifier *quick = &pqair_ml_dsa_44_expanded_verifier;
  pqair_bytes key = PQAIR_ARRAY(checking);
  IS(PQAIR_ERROR_BUFFER, pqair_pin_verifier(&pins[0], quick, (pqair_bytes)PQAIR_ARRAY(public), NULL, &asking.verifier));
  IS(PQAIR_ERROR_CONFIG, pqair_pin_verifier(&pins[0], quick, key, &pqair_ml_dsa_65_verifier, &asking.verifier));
  OK(pqair_pin_verifier(&pins[0], quick, key, &pqair_ml_dsa_44_verifier, &asking.verifier));
  IS(PQAIR_EVENT_RESPONSE, meet());
  /* With no other verifier, the server's key serves and the CA's does not. */
  OK(pqair_pin_verifier(&pins[0], quick, key, NULL, &asking.verifier));
  IS(true, meet() < 0);
  asking.trust = &pqair_trust_pinned, asking.trusted = answering.credential;
  IS(PQAIR_EVENT_RESPONSE, meet());

  /* The client's key is ephemeral, so it is never the pinned one. */
  memset(public, 0, sizeof public);
  IS(sizeof sealing, expand(&pqair_ml_kem_512_public_key_expander, (pqair_bytes){public, PQAIR_ML_KEM_512_PUBLIC_KEY_LEN}, BUFFER(sealing)));
  for (int has_other = 0; has_other < 2; has_other++) {
    OK(pqair_pin_encapsulator(&pins[1], &pqair_ml_kem_512_expanded_encapsulator, (pqair_bytes)PQAIR_ARRAY(sealing),
                              has_other ? &pqair_ml_kem_512_encapsulator : NULL, &answering.encapsulator));
    IS(has_other ? PQAIR_EVENT_RESPONSE : PQAIR_ERROR_REFUSED, meet());
  }

  asking.trust = &pqair_trust_ca, asking.verifier = &pqair_ml_dsa_44_verifier;
  asking.trusted = file("falcon.der"), answering.credential = file("under-falcon.der");
  IS(PQAIR_ERROR_CERT_NO_VERIFIER, meet());
  asking.chain_verifiers[0] = &pqair_falcon_512_verifier;
  IS(PQAIR_EVENT_RESPONSE, meet());
}

static char heard[100];

/* Declines everything if it has a context. */
static int hear(void *context, const pqair_ead *item) {
  sprintf(strchr(heard, 0), "%d:%s%u=%.*s ", item->message, item->critical ? "!" : "", (unsigned)item->label, (int)item->value.len, item->value.data);
  return context != NULL;
}

static void vouchers(void) {
  pqair_authorisation both[2] = {
      {.send = {{3, true, 7, TEXT("token")}, {1, false, 9, NOTHING}, {3, false, 8, TEXT("more")}}, .known_labels = {5}, .received = hear},
      {.send = {{2, true, 5, TEXT("voucher")}}, .known_labels = {0, 7}, .received = hear}};
  authorisations = both;
  IS(PQAIR_EVENT_RESPONSE, meet());
  IS(0, strcmp(heard, "1:9= 2:!5=voucher 3:!7=token 3:8=more "));
  IS(true, next_keys[0].secret_len && !memcmp(next_keys[0].secret, next_keys[1].secret, next_keys[0].secret_len));

  both[0].known_labels[0] = 6;
  IS(PQAIR_ERROR_CRITICAL_EAD, meet());
  both[0].known_labels[0] = 5, both[1].context = both;
  IS(true, meet() == PQAIR_ERROR_REFUSED && server_error == PQAIR_ERROR_DECLINED && !delivered);

  OK(pqair_client_connect(&client));
  IS(PQAIR_ERROR_NULL, pqair_client_compute_with(&client, &RANDOM, SCRATCH(scratch), NULL));
  both[0].received = NULL;
  IS(PQAIR_ERROR_ARGUMENT, compute_client());
}

int main(int count, char **arguments) {
  asking = answering = (pqair_edhoc_config){
      .suite = &pqair_suite_paper,
      .decapsulator = &pqair_ml_kem_512_decapsulator,
      .encapsulator = &pqair_ml_kem_512_encapsulator,
      .signer = &pqair_ml_dsa_44_seed_signer,
      .verifier = &pqair_ml_dsa_44_verifier,
      .trust = &pqair_trust_ca,
      .trusted = file("ca.der"),
      .unix_time = TODAY,
      .reference = PQAIR_REFERENCE_VALUE,
      .block_size = BLOCK,
  };
  asking.method = &pqair_client_by_signature, answering.method = &pqair_server_by_signature;
  asking.psk_method = &pqair_client_by_psk, answering.psk_method = &pqair_server_by_psk;
  asking.credential = file("client.der"), answering.credential = file("server.der");
  asking.secret_key = file("client.seed"), answering.secret_key = file("server.seed");
  asking.next_key = &next_keys[0], answering.next_key = &next_keys[1];
  asking.peer_name = "localhost";

  const char *NAMES[] = {"once", "overlap", "dates", "lists", "anchors", "builds", "vouchers"};
  void (*const CASES[])(void) = {once, overlap, dates, lists, anchors, builds, vouchers};
  for (size_t at = 0; at < sizeof NAMES / sizeof *NAMES; at++) {
    if (count > 1 && !strcmp(arguments[1], NAMES[at])) CASES[at](), puts("passed");
  }
}
