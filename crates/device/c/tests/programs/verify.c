/* ML-DSA-65 on a message in pieces. */
#include "check.h"

typedef struct {
  pqair_bytes rest;
  size_t piece_len;
  bool fails;
} flash;

static int next(void *context, pqair_bytes *piece) {
  flash *self = context;
  *piece = (pqair_bytes){self->rest.data, self->rest.len < self->piece_len ? self->rest.len : self->piece_len};
  self->rest = (pqair_bytes){self->rest.data + piece->len, self->rest.len - piece->len};
  return self->fails && !self->rest.len;
}

int main(void) {
  const pqair_verifier *verifier = &pqair_ml_dsa_65_verifier;
  pqair_bytes key = file("key"), update = file("update"), signature = file("signature");
  pqair_bytes cut_update = {update.data, update.len - 1}, context = TEXT("update");
  uint32_t words[PQAIR_ML_DSA_65_VERIFIER_SCRATCH_WORDS];
  pqair_scratch scratch = SCRATCH(words), short_scratch = {words, scratch.words - 1};
#define READER(...) &(pqair_reader){next, &(flash){__VA_ARGS__}}

  for (size_t len = 1; len < 100000; len *= 7) {
    IS(PQAIR_OK, pqair_verify(verifier, key, context, READER(update, len, false), signature, scratch));
  }
  IS(PQAIR_ERROR_SIGNATURE, pqair_verify(verifier, key, context, READER(cut_update, 64, false), signature, scratch));
  IS(PQAIR_ERROR_SIGNATURE, pqair_verify(verifier, key, NOTHING, READER(update, 64, false), signature, scratch));
  IS(PQAIR_ERROR_SIGNATURE, pqair_verify(verifier, key, context, READER(update, 64, false), NOTHING, scratch));
  IS(PQAIR_ERROR_UNREADABLE, pqair_verify(verifier, key, context, READER(update, 64, true), signature, scratch));
  IS(PQAIR_ERROR_BUFFER, pqair_verify(verifier, key, context, READER(update, 64, false), signature, short_scratch));
  IS(PQAIR_ERROR_NULL, pqair_verify(NULL, key, context, READER(update, 64, false), signature, scratch));
  IS(PQAIR_ERROR_NULL, pqair_verify(verifier, NULL_BYTES, context, READER(update, 64, false), signature, scratch));
  IS(PQAIR_ERROR_NULL, pqair_verify(verifier, key, context, NULL, signature, scratch));
  IS(PQAIR_ERROR_NULL, pqair_verify(verifier, key, context, &(pqair_reader){0}, signature, scratch));
  pqair_bytes in_scratch = {(const uint8_t *)words, 64};
  IS(PQAIR_ERROR_OVERLAP, pqair_verify(verifier, key, in_scratch, READER(update, 64, false), signature, scratch));
  IS(PQAIR_ERROR_OVERLAP, pqair_verify(verifier, key, context, READER(in_scratch, 64, false), signature, scratch));

  IS(0, strcmp(pqair_error_text(-128), pqair_error_text(PQAIR_ERROR_OTHER)));
  IS(0, strcmp(pqair_error_text(PQAIR_ERROR_OTHER), "the operation failed"));
  IS(true, strstr(pqair_error_text(PQAIR_ERROR_CRL), "revocation list") != NULL);
  for (int code = PQAIR_OK - 1; pqair_error_blame(code); code--) {
    IS(true, strcmp(pqair_error_text(code), pqair_error_text(code + 1)) != 0);
  }
  puts("passed");
}
