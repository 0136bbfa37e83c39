/* Flash for mps2-an386: the start of its PSRAM, which QEMU can keep in a file. */
#pragma once
#include "board.h"

#define FLASH_START ((uint8_t *)0x21000000)
enum { FLASH_SLOT_LEN = 4096 };

extern const pqair_storage FLASH;
