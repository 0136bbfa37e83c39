/* One end of `ble-pair`, behind the few calls and callbacks that any GATT stack has. */
#pragma once
#include <pqair.h>

typedef struct device device;

/* What a device keeps across restarts. */
typedef enum { RECORD_BOND, RECORD_BACKOFF } record;

/* What the platform provides. */
typedef struct {
  /* Whether the stack can queue one more value. */
  bool (*can_send)(device *);
  /* A peripheral notifies it, and a central writes it without a response. */
  void (*send)(device *, pqair_bytes value);
  void (*disconnect)(device *, int error);
  /* Call device_on_timer then. UINT64_MAX stops the timer. */
  void (*set_timer)(device *, uint64_t at_ms);
  uint64_t (*now_ms)(void);
  /* Storage that only this device can read. `load` fills as much of `out` as it can, and returns
   * false only if the record was never stored. `store` says whether it has worked. */
  bool (*load)(device *, record, pqair_buffer out);
  bool (*store)(device *, record, pqair_bytes);
  /* Show the number, and call device_on_answer. */
  void (*compare)(device *, uint32_t number, int digits);
  void (*ready)(device *, bool is_reconnection);
  void (*message)(device *, pqair_bytes message);
  pqair_random random;
} platform;

struct device {
  const platform *platform;
  bool is_central;
  pqair_backoff backoff;
  pqair_pairing pairing;
  uint8_t buffer[PQAIR_PAIRING_BUFFER_LEN(PQAIR_ML_KEM_768, true)];
};

/* What the platform calls, all from one thread. */
void device_boot(device *, const platform *, bool is_central);
void device_on_subscribed(device *, uint16_t att_mtu);
void device_on_value(device *, pqair_bytes value);
void device_on_sent(device *);
void device_on_timer(device *);
void device_on_answer(device *, bool numbers_match);
void device_on_disconnected(device *);

/* pqair_ble_is_delivered then says when the peer has proved that it has the message. */
int device_send(device *, pqair_bytes message);
