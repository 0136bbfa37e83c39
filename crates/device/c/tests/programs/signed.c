/* Checks the file `update` against `key` and `signature`, by the algorithm in its argument. */
#include "check.h"

static int next(void *stream, pqair_bytes *piece) {
  static uint8_t bytes[1000];
  *piece = (pqair_bytes){bytes, fread(bytes, 1, sizeof bytes, stream)};
  return ferror(stream);
}

int main(int count, char **arguments) {
  static const struct {
    const char *name;
    const pqair_verifier *verifier;
  } ALL[] = {
      {"ml-dsa-44", &pqair_ml_dsa_44_verifier},
      {"ml-dsa-65", &pqair_ml_dsa_65_verifier},
      {"ml-dsa-87", &pqair_ml_dsa_87_verifier},
      {"falcon-512", &pqair_falcon_512_verifier},
      {"falcon-1024", &pqair_falcon_1024_verifier},
      {"ecdsa-p256", &pqair_ecdsa_p256_verifier},
  };
  static uint32_t words[1 << 14];
  IS(2, count);
  size_t at = 0;
  while (strcmp(ALL[at].name, arguments[1])) IS(true, ++at < sizeof ALL / sizeof *ALL);
  pqair_reader update = {next, fopen("update", "rb")};
  IS(true, update.context != NULL);
  int verdict = pqair_verify(ALL[at].verifier, file("key"), NOTHING, &update, file("signature"), SCRATCH(words));
  if (verdict != PQAIR_OK) IS(PQAIR_ERROR_SIGNATURE, verdict);
  puts(verdict == PQAIR_OK ? "genuine" : "forged");
}
