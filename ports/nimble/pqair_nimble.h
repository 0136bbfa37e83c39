/* The `ble-pair` service for Apache NimBLE. docs/reference/ports.md is the manual.
 *
 * It serves one central at a time, over GATT and, if BLE_L2CAP_COC_MAX_NUM is not 0, over an L2CAP
 * channel. Its slow steps and your callbacks run in the host's task, whose stack must have
 * PQAIR_PAIRING_STACK_BYTES to spare. Any task, and any callback, may call the functions here. They
 * return what those of pqair.h do. It has never run on a real radio.
 */
#ifndef PQAIR_NIMBLE_H
#define PQAIR_NIMBLE_H

#include <pqair.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
  /* With encapsulators. */
  const pqair_pairing_config *pairing;
  const pqair_random *random;
  /* For the table of bonds, as in pqair_bond_table_init. */
  const pqair_storage *storage;
  uint16_t first_slot;
  uint8_t capacity;
  /* PQAIR_PAIRING_BUFFER_LEN(kem, false) bytes, and the KEM's scratch. */
  pqair_buffer buffer;
  pqair_scratch scratch;
  /* Is told of PQAIR_EVENT_SHOW_PASSKEY, _ENTER_PASSKEY, _COMPARE and _FAILED, and of these:
   *   _CONNECTED  `number` is the place of the central's bond, and `reason` is 1 if that is new.
   *   _ACCEPTED   The last message is no longer under way, so the next can be sent.
   *   _CLOSED     The connection has ended. */
  void (*event)(const pqair_event *event);
  /* Takes a message from the holder of the bond in `place`. A reply can always be sent from here. */
  void (*message)(int place, pqair_bytes message);
  /* Null, or gives a connection that may pair its printed secret or its out-of-band data. An error
   * ends the connection. */
  int (*prepare)(pqair_pairing *pairing);
} pqair_nimble_config;

/* Registers the service, and opens the table with its window closed. Call it once, after
 * nimble_port_init and before the host's task starts. It keeps `config`. */
int pqair_nimble_init(const pqair_nimble_config *config);

/* Once the host has synchronised, advertises the service now and after each connection, and ends a
 * connection that says nothing for 30 s. Firmware that advertises by itself need not call this.
 * Returns NimBLE's result. */
int pqair_nimble_advertise(uint8_t own_address_type);

/* Gives PQAIR_ERROR_BUSY until PQAIR_EVENT_ACCEPTED for the last message. */
int pqair_nimble_send(pqair_bytes message);
/* The user's answers to PQAIR_EVENT_COMPARE and PQAIR_EVENT_ENTER_PASSKEY. */
int pqair_nimble_confirm(bool numbers_match);
int pqair_nimble_enter_passkey(uint32_t number, uint8_t digits);

/* As for a pqair_bond_table. A removal or a reset also ends the connection that it concerns. */
int pqair_nimble_is_new(void);
int pqair_nimble_open_window(uint32_t duration_ms);
int pqair_nimble_close_window(void);
int pqair_nimble_holds(size_t place);
int pqair_nimble_insert(pqair_bytes bond);
int pqair_nimble_remove(size_t place);
int pqair_nimble_reset(void);

#ifdef __cplusplus
}
#endif
#endif
