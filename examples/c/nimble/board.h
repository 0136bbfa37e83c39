/* All that the lock needs from its board. */
#pragma once
#include <pqair.h>

extern const pqair_random BOARD_RANDOM;
extern const pqair_storage BOARD_FLASH;

/* Sets up NimBLE, and returns what the board can show and take, as one of PQAIR_IO_. */
uint8_t board_start(int count, char **arguments);
/* Runs NimBLE's host, and calls `advertise` whenever that has synchronised. Buttons call the port. */
void board_run(int (*advertise)(uint8_t own_address_type));
/* Gives the pairing the printed secret, or what a phone has written to the NFC tag. */
int board_give_label_or_tag(pqair_pairing *pairing);
