#include "device.h"

#include <string.h>

static const pqair_pairing_config CENTRAL = {
    .decapsulators = {&pqair_ml_kem_768_decapsulator}, .io = PQAIR_IO_DISPLAY_YES_NO};
static const pqair_pairing_config PERIPHERAL = {
    .encapsulators = {&pqair_ml_kem_768_encapsulator}, .io = PQAIR_IO_DISPLAY_YES_NO};
/* Once it has an owner, a peripheral lets no stranger pair. A product clears its bond by a button. */
static const pqair_pairing_config BONDED_ONLY = {0};

static uint32_t scratch[PQAIR_ML_KEM_768_SCRATCH_WORDS];

static void forget(volatile uint8_t *bond) {
  for (size_t at = 0; at < PQAIR_BOND_LEN; at++) bond[at] = 0;
}

/* Stores the bond that `get` gives, and says whether that has worked. */
static bool keep(device *self, int (*get)(pqair_pairing *, pqair_buffer)) {
  uint8_t bond[PQAIR_BOND_LEN];
  bool is_kept = get(&self->pairing, (pqair_buffer)PQAIR_ARRAY(bond)) > 0 &&
                 self->platform->store(self, RECORD_BOND, (pqair_bytes)PQAIR_ARRAY(bond));
  forget(bond);
  return is_kept;
}

static void act_on(device *self, pqair_event event) {
  if (event.kind == PQAIR_EVENT_COMPARE) {
    self->platform->compare(self, event.number, event.digits);
  } else if (event.kind == PQAIR_EVENT_SHOW_PASSKEY) {
    /* A peer with only a keyboard asks for this. A product would show the number. */
    pqair_pairing_cancel(&self->pairing);
  } else if (event.kind == PQAIR_EVENT_STORE_BACKOFF) {
    uint8_t attempts[PQAIR_BACKOFF_LEN];
    pqair_backoff_to_bytes(&self->backoff, (pqair_buffer)PQAIR_ARRAY(attempts));
    self->platform->store(self, RECORD_BACKOFF, (pqair_bytes)PQAIR_ARRAY(attempts));
  } else if (event.kind == PQAIR_EVENT_STORE_BOND) {
    if (keep(self, pqair_ble_bond_to_store)) pqair_ble_bond_stored(&self->pairing);
    else pqair_pairing_cancel(&self->pairing);
  } else if (event.kind == PQAIR_EVENT_FAILED) {
    self->platform->disconnect(self, event.error);
  } else if (event.kind == PQAIR_EVENT_CONNECTED) {
    bool is_reconnection = pqair_ble_bond_used(&self->pairing) >= 0;
    /* A peripheral has stored its new bond already. */
    if (self->is_central && !is_reconnection && !keep(self, pqair_ble_new_bond)) pqair_pairing_cancel(&self->pairing);
    else self->platform->ready(self, is_reconnection);
  }
}

/* Follows every input. On a device, this runs in a task and not in the radio's interrupt. */
static void drive(device *self) {
  const platform *host = self->platform;
  pqair_pairing *pairing = &self->pairing;
  uint8_t bytes[PQAIR_MAX(PQAIR_BLE_MAX_FRAME_LEN, PQAIR_BLE_MAX_MESSAGE_LEN)];
  pqair_buffer out = PQAIR_ARRAY(bytes);
  uint64_t deadline = UINT64_MAX;
  for (bool goes_on = true; goes_on;) {
    pqair_pairing_tick(pairing, host->now_ms(), &deadline);
    goes_on = false;
    int sent;
    while (host->can_send(self) &&
           (sent = pqair_ble_poll_transmit(pairing, out, host->now_ms())) > 0) {
      host->send(self, (pqair_bytes){bytes, sent});
      goes_on = true;
    }
    pqair_event event;
    for (; pqair_pairing_poll_event(pairing, &event) > 0; goes_on = true) act_on(self, event);
    size_t len;
    if (pqair_ble_read(pairing, out, &len) > 0) {
      host->message(self, (pqair_bytes){bytes, len});
      goes_on = true;
    }
    goes_on |= pqair_pairing_compute(pairing, &host->random, (pqair_scratch)PQAIR_ARRAY(scratch)) > 0;
  }
  /* A forged message leaves its failure after the last poll. */
  for (pqair_event event; pqair_pairing_poll_event(pairing, &event) > 0;) act_on(self, event);
  host->set_timer(self, deadline);
}

void device_boot(device *self, const platform *host, bool is_central) {
  *self = (device){.platform = host, .is_central = is_central};
  pqair_backoff_init(&self->backoff, 0, host->now_ms());
  /* Damaged bytes, as these are unless they can be read, bring the longest wait. */
  uint8_t attempts[PQAIR_BACKOFF_LEN];
  memset(attempts, 1, sizeof attempts);
  if (host->load(self, RECORD_BACKOFF, (pqair_buffer)PQAIR_ARRAY(attempts))) {
    pqair_backoff_restore_bytes(&self->backoff, (pqair_bytes)PQAIR_ARRAY(attempts), host->now_ms());
  }
}

void device_on_subscribed(device *self, uint16_t att_mtu) {
  /* A damaged bond serves nobody, and still keeps strangers out. */
  uint8_t stored[PQAIR_BOND_LEN] = {0};
  bool has_bond = self->platform->load(self, RECORD_BOND, (pqair_buffer)PQAIR_ARRAY(stored));
  pqair_bytes bond = {stored, has_bond ? sizeof stored : 0};
  pqair_buffer buffer = PQAIR_ARRAY(self->buffer);
  const pqair_pairing_config *config = self->is_central ? &CENTRAL : bond.len ? &BONDED_ONLY : &PERIPHERAL;
  int status = self->is_central && bond.len
                   ? pqair_ble_init_reconnect(&self->pairing, bond, buffer)
                   : pqair_ble_init(&self->pairing, config, bond, &self->backoff, buffer);
  forget(stored);
  if (status == PQAIR_OK) status = pqair_ble_renew_bond(&self->pairing);
  if (status == PQAIR_OK) status = pqair_ble_start(&self->pairing, &(pqair_ble_link){.mtu = att_mtu});
  if (status == PQAIR_OK) drive(self);
  else self->platform->disconnect(self, status);
}

void device_on_value(device *self, pqair_bytes value) {
  pqair_ble_receive(&self->pairing, value, self->platform->now_ms());
  drive(self);
}

void device_on_sent(device *self) { drive(self); }

void device_on_timer(device *self) { drive(self); }

void device_on_answer(device *self, bool numbers_match) {
  pqair_pairing_confirm(&self->pairing, numbers_match);
  drive(self);
}

void device_on_disconnected(device *self) { pqair_pairing_wipe(&self->pairing); }

int device_send(device *self, pqair_bytes message) {
  int status = pqair_ble_send(&self->pairing, message);
  drive(self);
  return status;
}
