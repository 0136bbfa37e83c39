/* Each mistake in settings, sizes and keys is named, and is the caller's. A refusal has its reason. */
#include <time.h>

#include "check.h"

static pqair_client client;
static pqair_server server;
static uint8_t room[9000], buffer[9000], message[9000], body[64], server_room[9000];
static uint8_t up[PQAIR_DATAGRAM_LEN(512)], down[sizeof up], last_reply[sizeof up];
static uint32_t scratch[PQAIR_MAX(PQAIR_ML_DSA_44_SIGNER_SCRATCH_WORDS, PQAIR_ML_KEM_768_SCRATCH_WORDS)];
static pqair_server_buffers buffers = {PQAIR_ARRAY(message), PQAIR_ARRAY(body), PQAIR_ARRAY(last_reply), PQAIR_ARRAY(server_room)};
static pqair_edhoc_config other;
static pqair_fault fault;

#define WITH(config, change) (other = config, other.change, &other)
#define CLIENT(config) pqair_client_check(config, BUFFER(room), BUFFER(buffer), &RANDOM, SCRATCH(scratch), &fault)
#define SERVER(config) pqair_server_check(config, &buffers, &RANDOM, SCRATCH(scratch), &fault)
#define NAMES(error, field, call) (IS(error, call), IS(0, strcmp(fault.name, field)), IS(PQAIR_BLAME_CALLER, pqair_error_blame(error)))
/* `init` refuses it with the same error. */
#define REFUSES(error, config, field, value) \
  (NAMES(error, #field, CLIENT(WITH(config, field = value))), \
   IS(error, pqair_client_init(&client, &other, BUFFER(room), BUFFER(buffer), &RANDOM)))

/* Runs a handshake, and returns the client's first event. */
static pqair_event shake(const pqair_edhoc_config *asking, const pqair_edhoc_config *answering) {
  pqair_event event = {0};
  pqair_address peer = {0};
  OK(pqair_client_init(&client, asking, BUFFER(room), BUFFER(buffer), &RANDOM));
  OK(pqair_server_init(&server, answering, &buffers, &RANDOM));
  OK(pqair_client_connect(&client));
  for (int turns = 0; !event.kind; turns++) {
    IS(true, turns < 1000);
    OK(pqair_client_compute(&client, &RANDOM, SCRATCH(scratch)));
    size_t len = OK(pqair_client_poll_transmit(&client, BUFFER(up), 0));
    if (len) len = OK(pqair_server_receive(&server, (pqair_buffer){up, len}, BUFFER(down), &peer, 0));
    if (!len) len = OK(pqair_server_compute(&server, &RANDOM, SCRATCH(scratch), BUFFER(down), &peer));
    if (len) OK(pqair_client_receive(&client, (pqair_bytes){down, len}, 0));
    OK(pqair_client_poll_event(&client, &event));
  }
  return event;
}

static void check_tls(const pqair_edhoc_config *signing) {
  static pqair_tls tls;
  pqair_tls_config config = {
      .groups = {&pqair_tls_ml_kem_512},
      .suites = {&pqair_tls_aes_128_gcm_sha256},
      .verifiers = {signing->verifier},
      .trust = &pqair_tls_trust_pinned,
      .trusted = {signing->trusted},
      .server_name = "localhost",
      .chain = {signing->credential},
      .signer = signing->signer,
      .secret_key = signing->secret_key,
  };
  IS(true, pqair_tls_check_key(&config, BUFFER(buffer), &RANDOM, SCRATCH(scratch)));
  IS(PQAIR_ERROR_BUFFER, pqair_tls_check_key(&config, SHORT(buffer), &RANDOM, SCRATCH(scratch)));
  config.secret_key = file("signing/server.key.raw");
  IS(PQAIR_ERROR_KEY, pqair_tls_check_key(&config, BUFFER(buffer), &RANDOM, SCRATCH(scratch)));
  config.chain[0] = file("signing/client.pem");
  IS(PQAIR_ERROR_CREDENTIAL, pqair_tls_init(&tls, &config, BUFFER(buffer), (pqair_buffer){0}, 0));
}

int main(void) {
  const pqair_edhoc_config kem = {
      .suite = &pqair_suite_paper,
      .decapsulator = &pqair_ml_kem_512_decapsulator,
      .encapsulator = &pqair_ml_kem_512_encapsulator,
      .method = &pqair_client_by_kem,
      .credential = file("kem/client.pem.raw"),
      .secret_key = file("kem/client.key.raw"),
      .trust = &pqair_trust_pinned,
      .trusted = file("kem/server.pem.raw"),
  };
  const pqair_edhoc_config signing = {
      .suite = &pqair_suite_paper,
      .decapsulator = &pqair_ml_kem_512_decapsulator,
      .method = &pqair_client_by_signature,
      .credential = file("signing/client.pem.raw"),
      .secret_key = file("signing/client.key.raw"),
      .signer = &pqair_ml_dsa_44_signer,
      .verifier = &pqair_ml_dsa_44_verifier,
      .trust = &pqair_trust_ca,
      .trusted = file("signing/ca.pem.raw"),
      .peer_name = "localhost",
      .unix_time = time(NULL),
      .reference = PQAIR_REFERENCE_VALUE,
  };
  pqair_edhoc_config answering = kem;
  answering.method = &pqair_server_by_kem, answering.secret_key = file("kem/server.key.raw");
  answering.credential = kem.trusted, answering.trusted = kem.credential;

  IS(true, CLIENT(&kem) == 1 && CLIENT(&signing) == 1 && SERVER(&answering) == 1 && !fault.name);
  IS(false, CLIENT(WITH(signing, verifier = &pqair_ecdsa_p256_verifier)));
  NAMES(PQAIR_ERROR_KEY, "secret_key", CLIENT(WITH(kem, secret_key = answering.secret_key)));
  NAMES(PQAIR_ERROR_KEY, "secret_key", CLIENT(WITH(signing, secret_key = file("signing/server.key.raw"))));
  NAMES(PQAIR_ERROR_KEY, "secret_key", SERVER(WITH(answering, secret_key = kem.secret_key)));
  NAMES(PQAIR_ERROR_NULL, "config", CLIENT(NULL));
  NAMES(PQAIR_ERROR_CONFIG, "method", SERVER(&kem));
  NAMES(PQAIR_ERROR_CONFIG, "kid", CLIENT(WITH(kem, reference = PQAIR_REFERENCE_KID)));
  NAMES(PQAIR_ERROR_NULL, "crls", CLIENT(WITH(signing, trust = &pqair_trust_ca_with_crls)));
  REFUSES(PQAIR_ERROR_BUFFER, kem, secret_key, file("kem/client.key"));
  REFUSES(PQAIR_ERROR_NULL, kem, suite, NULL);
  REFUSES(PQAIR_ERROR_NULL, kem, decapsulator, NULL);
  REFUSES(PQAIR_ERROR_NULL, kem, encapsulator, NULL);
  REFUSES(PQAIR_ERROR_NULL, kem, method, NULL);
  REFUSES(PQAIR_ERROR_NULL, kem, trust, NULL);
  REFUSES(PQAIR_ERROR_NULL, kem, trusted, NULL_BYTES);
  REFUSES(PQAIR_ERROR_NULL, kem, secure_element, &(pqair_secure_element){0});
  REFUSES(PQAIR_ERROR_NULL, signing, peer_name, NULL);
  REFUSES(PQAIR_ERROR_NULL, signing, verifier, NULL);
  REFUSES(PQAIR_ERROR_NULL, signing, signer, NULL);
  REFUSES(PQAIR_ERROR_CLOCK, signing, unix_time, 0);
  REFUSES(PQAIR_ERROR_ARGUMENT, signing, peer_address, TEXT("abc"));
  REFUSES(PQAIR_ERROR_ARGUMENT, kem, block_size, 500);
  REFUSES(PQAIR_ERROR_ARGUMENT, kem, max_retransmit, 21);
  REFUSES(PQAIR_ERROR_ARGUMENT, kem, reference, 9);
  REFUSES(PQAIR_ERROR_CONFIG, kem, psk_method, &pqair_server_by_psk);
  REFUSES(PQAIR_ERROR_CONFIG, kem, encapsulator, &pqair_ml_kem_768_encapsulator);
  REFUSES(PQAIR_ERROR_CONFIG, kem, credential, signing.credential);
  REFUSES(PQAIR_ERROR_CREDENTIAL, kem, credential, file("kem/client.pem"));
  REFUSES(PQAIR_ERROR_CREDENTIAL, kem, trusted, file("kem/server.pem"));

  NAMES(PQAIR_ERROR_BUFFER, "room", pqair_client_check(&kem, (pqair_buffer){room, 1700}, BUFFER(buffer), &RANDOM, SCRATCH(scratch), &fault));
  IS(PQAIR_CLIENT_ROOM_LEN(PQAIR_ML_KEM_512, kem.trusted.len), fault.needed);
  NAMES(PQAIR_ERROR_BUFFER, "buffer", pqair_client_check(&signing, BUFFER(room), (pqair_buffer){buffer, 4000}, &RANDOM, SCRATCH(scratch), &fault));
  size_t longest = PQAIR_MESSAGE_LEN(PQAIR_ML_KEM_512, PQAIR_ML_DSA_44_SIGNATURE_LEN, signing.credential.len);
  IS(PQAIR_CLIENT_BUFFER_LEN(longest, 0, 0), fault.needed);
  NAMES(PQAIR_ERROR_BUFFER, "scratch", pqair_client_check(&kem, BUFFER(room), BUFFER(buffer), &RANDOM, (pqair_scratch){scratch, 1}, &fault));
  IS(PQAIR_ML_KEM_512_SCRATCH_WORDS, fault.needed);
  NAMES(PQAIR_ERROR_OVERLAP, "buffer", pqair_client_check(&kem, BUFFER(room), BUFFER(room), &RANDOM, SCRATCH(scratch), &fault));
  buffers.room.len = 1700;
  NAMES(PQAIR_ERROR_BUFFER, "room", SERVER(&answering));
  buffers.room.len = fault.needed;
  check_tls(&signing);

  pqair_bytes words;
  IS(PQAIR_EVENT_CONNECTED, shake(&kem, &answering).kind);
  IS(false, pqair_client_refusal(&client, &words));
  pqair_event event = shake(&kem, WITH(answering, trusted = kem.trusted));
  IS(true, event.error == PQAIR_ERROR_REFUSED && event.reason == PQAIR_EDHOC_REFUSED_UNKNOWN_CREDENTIAL);
  IS(PQAIR_EDHOC_REFUSED_UNSPECIFIED, shake(&signing, &answering).reason);
  IS(true, pqair_client_refusal(&client, &words));
  IS(true, words.len == 18 && !memcmp(words.data, "unsupported method", 18));
  IS(PQAIR_ERROR_AUTHENTICATION, shake(WITH(kem, secret_key = answering.secret_key), &answering).error);
  IS(true, OK(pqair_server_poll_event(&server, &event)) && event.reason == PQAIR_EDHOC_REFUSED_UNSPECIFIED);
  puts("passed");
}
