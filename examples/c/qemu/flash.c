#include "flash.h"

#include <string.h>

/* The word after the slots counts the steps until power fails. Zero is never. */
#define STEPS_LEFT (*(volatile uint32_t *)(FLASH_START + PQAIR_ENROLMENT_SLOTS * FLASH_SLOT_LEN))

static void step(const char *where) {
  if (!STEPS_LEFT || --STEPS_LEFT) return;
  board_print("power fails ");
  board_print(where);
  board_exit(true);
}

static int flash_read(void *context, uint16_t slot, size_t offset, pqair_buffer out) {
  (void)context;
  memcpy(out.data, FLASH_START + slot * FLASH_SLOT_LEN + offset, out.len);
  return 0;
}

static int flash_erase(void *context, uint16_t slot) {
  (void)context;
  uint8_t *page = FLASH_START + slot * FLASH_SLOT_LEN;
  step("before an erase\n");
  memset(page + 64, 0xff, FLASH_SLOT_LEN - 64);
  step("in an erase\n");
  memset(page, 0xff, 64);
  return 0;
}

static int flash_write(void *context, uint16_t slot, size_t offset, pqair_bytes bytes) {
  (void)context;
  if (offset == 4 * PQAIR_STORAGE_WRITE_LEN) step("in a write\n");
  /* A write can only clear bits. */
  uint8_t *place = FLASH_START + slot * FLASH_SLOT_LEN + offset;
  for (size_t at = 0; at < bytes.len; at++) place[at] &= bytes.data[at];
  return 0;
}

const pqair_storage FLASH = {.read = flash_read, .erase = flash_erase, .write = flash_write,
                             .slot_len = FLASH_SLOT_LEN, .slot_count = PQAIR_ENROLMENT_SLOTS};
