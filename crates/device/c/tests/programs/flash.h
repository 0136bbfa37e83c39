/* A storage in RAM, whose power can fail at any byte. It ends the program at a call that real flash
 * would not take. Define FLASH_SLOTS and FLASH_SLOT_LEN first for another size. */
#pragma once
#include "check.h"

#ifndef FLASH_SLOTS
#define FLASH_SLOTS 8
#define FLASH_SLOT_LEN 256
#endif

static uint8_t flash[FLASH_SLOTS][FLASH_SLOT_LEN];
/* How many more bytes can be changed. From 0 on every call fails, and -1 is no limit. */
static long flash_power = -1;

static inline int flash_change(uint8_t *place, uint8_t value) {
  if (!flash_power) return 1;
  if (flash_power > 0) flash_power--;
  *place = value;
  return 0;
}

static inline int flash_read(void *context, uint16_t slot, size_t offset, pqair_buffer out) {
  IS(true, context == flash && slot < FLASH_SLOTS && offset + out.len <= FLASH_SLOT_LEN);
  if (out.len) memcpy(out.data, flash[slot] + offset, out.len);
  return !flash_power;
}

static inline int flash_erase(void *context, uint16_t slot) {
  IS(true, context == flash && slot < FLASH_SLOTS);
  for (size_t at = 0; at < FLASH_SLOT_LEN; at++) {
    if (flash_change(&flash[slot][at], 0xff)) return 1;
  }
  return 0;
}

static inline int flash_write(void *context, uint16_t slot, size_t offset, pqair_bytes bytes) {
  IS(true, context == flash && slot < FLASH_SLOTS && offset + bytes.len <= FLASH_SLOT_LEN);
  IS(0, (offset | bytes.len) % PQAIR_STORAGE_WRITE_LEN);
  for (size_t at = 0; at < bytes.len; at++) {
    IS(0xff, flash[slot][offset + at]);
    if (flash_change(&flash[slot][offset + at], bytes.data[at])) return 1;
  }
  return 0;
}

static const pqair_storage FLASH = {.read = flash_read, .erase = flash_erase, .write = flash_write, .context = flash,
                                    .slot_len = FLASH_SLOT_LEN, .slot_count = FLASH_SLOTS};
