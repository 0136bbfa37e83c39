/* A sensor for a whole life. At each start it checks in with the gateway, and then sends a reading.
 * So it enrols with the factory's credential, renews, and follows its root from ECDSA to ML-DSA-44.
 *
 * Its keys are ML-KEM-512's, or with SIGNS ML-DSA-44's. HANDSHAKE_ONLY leaves the check-in out, to
 * show what that costs. */
#include "exchange.h"
#include "flash.h"

static const uint8_t CERTIFICATE[] = {
#include "certificate.der.inc"
};
static const uint8_t SECRET_KEY[] = {
#include "secret-key.bin.inc"
};
static const uint8_t ROOT[] = {
#include "gateway.der.inc"
};
static const uint8_t READING[] = {'2', '1', '.', '5', ' ', 'd', 'e', 'g'};

/* The most that a certificate has beside its key and its signature, and the longest subject. */
enum { FIELDS_LEN = 320, SUBJECT_LEN = 80 };
enum { ROOT_LEN = PQAIR_ML_DSA_44_PUBLIC_KEY_LEN + PQAIR_ML_DSA_44_SIGNATURE_LEN + FIELDS_LEN };
#ifdef SIGNS
enum {
  MESSAGE_LEN = PQAIR_MESSAGE_LEN(PQAIR_ML_KEM_512, PQAIR_ML_DSA_44_SIGNATURE_LEN, ROOT_LEN),
  REQUEST_LEN =
      PQAIR_REQUEST_LEN(SUBJECT_LEN, PQAIR_ML_DSA_44_PUBLIC_KEY_LEN, PQAIR_ML_DSA_44_SIGNATURE_LEN),
  HELD_LEN = 0,
  SCRATCH_WORDS = PQAIR_ML_DSA_44_SIGNER_SCRATCH_WORDS,
};
#define METHOD .method = &pqair_client_by_signature, .signer = &pqair_ml_dsa_44_signer
#define NEW_KEYS .key_generator = &pqair_ml_dsa_44_key_generator, .signer = &pqair_ml_dsa_44_signer
#else
enum {
  LEAF_LEN = PQAIR_ML_KEM_512_PUBLIC_KEY_LEN + PQAIR_ML_DSA_44_SIGNATURE_LEN + FIELDS_LEN,
  MESSAGE_LEN = PQAIR_MESSAGE_LEN(PQAIR_ML_KEM_512, 0, LEAF_LEN),
  REQUEST_LEN = PQAIR_REQUEST_LEN(SUBJECT_LEN, PQAIR_ML_KEM_512_PUBLIC_KEY_LEN, 32),
  HELD_LEN = 2 * LEAF_LEN,
  SCRATCH_WORDS = PQAIR_MAX(PQAIR_ML_KEM_512_SCRATCH_WORDS, PQAIR_ML_DSA_44_VERIFIER_SCRATCH_WORDS),
};
#define METHOD .method = &pqair_client_by_kem, .encapsulator = &pqair_ml_kem_512_encapsulator
#define NEW_KEYS .decapsulator = &pqair_ml_kem_512_decapsulator
#endif

static pqair_edhoc_config config = {
    METHOD,
    .suite = &pqair_suite_paper,
    .decapsulator = &pqair_ml_kem_512_decapsulator,
    .verifier = &pqair_ml_dsa_44_verifier,
    .chain_verifiers = {&pqair_ecdsa_p256_verifier},
    .reference = PQAIR_REFERENCE_VALUE,
    .trust = &pqair_trust_ca,
    .peer_name = "localhost",
    .block_size = BLOCK_SIZE,
};

enum { HANDSHAKE_BUFFER_LEN = PQAIR_CLIENT_BUFFER_LEN(MESSAGE_LEN, sizeof READING, 0) };
#ifdef HANDSHAKE_ONLY
static uint8_t buffer[HANDSHAKE_BUFFER_LEN];
#else
static uint8_t
    buffer[PQAIR_MAX(HANDSHAKE_BUFFER_LEN, PQAIR_ENROLMENT_BUFFER_LEN(REQUEST_LEN, ROOT_LEN))];
#endif
static uint8_t room[PQAIR_CLIENT_ROOM_LEN(PQAIR_ML_KEM_512, HELD_LEN)];
static uint32_t scratch[SCRATCH_WORDS];
static const pqair_scratch SCRATCH = PQAIR_ARRAY(scratch);
static pqair_client client;

/* Forgets the last context, so that the next request brings a handshake with these. */
static int use(const pqair_credentials *own) {
  config.credential = own->certificate;
  config.secret_key = own->secret_key;
  config.trusted = own->root;
  config.root_hint = own->root_hint;
  config.unix_time = own->unix_time;
  return pqair_client_init(&client, &config, (pqair_buffer)PQAIR_ARRAY(room),
                           (pqair_buffer)PQAIR_ARRAY(buffer), &RANDOM);
}

#define FACTORY                                                                   \
  .certificate = PQAIR_ARRAY(CERTIFICATE), .secret_key = PQAIR_ARRAY(SECRET_KEY), \
  .root = PQAIR_ARRAY(ROOT), .unix_time = BUILD_TIME

#ifdef HANDSHAKE_ONLY
static int check_in(void) { return use(&(pqair_credentials){FACTORY}); }
#else
static const pqair_enrolment_config ENROLMENT = {
    FACTORY,
    NEW_KEYS,
    .verifiers = {&pqair_ecdsa_p256_verifier, &pqair_ml_dsa_44_verifier},
    .storage = &FLASH,
    .mapped = FLASH_START,
};
static pqair_enrolment enrolment;

static int reconnect(void) {
  int status;
  pqair_credentials own;
  TRY(pqair_enrolment_credentials(&enrolment, &own));
  return use(&own);
}

/* One request and its answer. Returns one of PQAIR_NEXT_, or an error. */
static int ask(void) {
  int status;
  pqair_response response;
  TRY(pqair_enrolment_request(&enrolment, &client, &RANDOM, SCRATCH));
  TRY(exchange(&client, SCRATCH, &response));
  return pqair_enrolment_answer(&enrolment, response.status, response.payload, SCRATCH);
}

/* Leaves the client with the best credentials that there are, even if the check-in fails. */
static int check_in(void) {
  int status;
  TRY(pqair_enrolment_init(&enrolment, &ENROLMENT));
  TRY(reconnect());
  for (bool goes_on = true; goes_on;) {
    int next = ask();
    if (next < 0) board_print_figure("the check-in met error -", -next);
    goes_on = next < 0 ? pqair_enrolment_fall_back(&enrolment) > 0 : next != PQAIR_NEXT_DONE;
    if (next < 0 || next == PQAIR_NEXT_RECONNECT) TRY(reconnect());
  }
  pqair_credentials own;
  TRY(pqair_enrolment_credentials(&enrolment, &own));
  config.unix_time = own.unix_time;
  board_print_figure("date ", own.unix_time);
  return PQAIR_OK;
}
#endif

static int report(void) {
  int status;
  pqair_response response;
  TRY(check_in());
  TRY(pqair_client_request(&client, PQAIR_COAP_POST, "/temperature",
                           (pqair_bytes)PQAIR_ARRAY(READING)));
  return exchange(&client, SCRATCH, &response);
}

int main(void) {
  udp_start();
  return conclude(&client, report());
}
