/* An application's own record. */
#include "flash.h"

static const pqair_record RECORD = {.storage = &FLASH, .first_slot = 2, .kind = 7, .version = 1};
static uint8_t out[FLASH_SLOT_LEN];
static size_t len;

static bool is(const char *text) {
  return OK(pqair_record_load(&RECORD, BUFFER(out), &len)) && len == strlen(text) && !memcmp(out, text, len);
}

static int refuse(void *context, uint16_t slot) { return context && slot; }

int main(void) {
  pqair_storage other = FLASH;
  IS(PQAIR_ERROR_NULL, pqair_record_save(NULL, TEXT("x")));
  IS(PQAIR_ERROR_NULL, pqair_record_save(&(pqair_record){0}, TEXT("x")));
  IS(PQAIR_ERROR_NULL, pqair_record_save(&RECORD, NULL_BYTES));
  IS(PQAIR_ERROR_ARGUMENT, pqair_record_save(&(pqair_record){&FLASH, 2, 128, 1}, TEXT("x")));
  IS(PQAIR_ERROR_STORAGE_SIZE, pqair_record_save(&(pqair_record){&FLASH, FLASH_SLOTS - 1, 7, 1}, TEXT("x")));
  other.flush = refuse;
  IS(PQAIR_ERROR_STORAGE, pqair_record_save(&(pqair_record){&other, 4, 7, 1}, TEXT("x")));
  other.erase = NULL;
  IS(PQAIR_ERROR_NULL, pqair_record_remove(&(pqair_record){&other, 4, 7, 1}));
  IS(false, pqair_record_load(&RECORD, BUFFER(out), &len));

  for (int cut = 0, status = -1; status; cut++) {
    OK(pqair_record_save(&RECORD, TEXT("old")));
    flash_power = cut;
    status = pqair_record_save(&RECORD, TEXT("newer"));
    flash_power = -1;
    IS(true, is("newer") || (status == PQAIR_ERROR_STORAGE && is("old")));
  }
  IS(PQAIR_ERROR_STORAGE_SIZE, pqair_record_save(&RECORD, (pqair_bytes)PQAIR_ARRAY(out)));
  IS(PQAIR_ERROR_BUFFER, pqair_record_load(&RECORD, SHORT(out), &len));
  IS(PQAIR_ERROR_NULL, pqair_record_load(&RECORD, BUFFER(out), NULL));
  IS(PQAIR_ERROR_STORAGE_KIND, pqair_record_load(&(pqair_record){&FLASH, 2, 8, 1}, BUFFER(out), &len));
  IS(PQAIR_ERROR_STORAGE_VERSION, pqair_record_load(&(pqair_record){&FLASH, 2, 7, 0}, BUFFER(out), &len));
  IS(true, is("newer"));

  /* A damaged length leads no callback past the slot's end. */
  flash[2][5] = flash[3][5] = 0x7f;
  IS(false, pqair_record_load(&RECORD, BUFFER(out), &len));
  OK(pqair_record_remove(&RECORD));
  IS(false, holds(flash, sizeof flash, "newer", 5));

  IS(PQAIR_BLAME_SYSTEM, pqair_error_blame(PQAIR_ERROR_STORAGE));
  IS(PQAIR_BLAME_CALLER, pqair_error_blame(PQAIR_ERROR_STORAGE_SIZE));
  IS(PQAIR_BLAME_PEER, pqair_error_blame(PQAIR_ERROR_CERT_EXPIRED));
  IS(0, pqair_error_blame(PQAIR_OK) | pqair_error_blame(1) | pqair_error_blame(INT32_MIN));
  puts("passed");
}
