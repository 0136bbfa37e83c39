/* What a peripheral and its board ask of each other. Any GATT stack has these few calls. */
#pragma once
#include <pqair.h>

/* The board provides these. Only this device may be able to read the flash. */
extern const pqair_random BOARD_RANDOM;
extern const pqair_storage BOARD_FLASH;
uint64_t board_now_ms(void);
/* Calls device_run then. UINT64_MAX stops the timer. */
void board_set_timer(uint64_t at_ms);
/* Whether the stack can queue one more notification. If not, it calls device_run once it can. */
bool board_can_notify(void);
void board_notify(pqair_bytes value);
void board_disconnect(int error);
/* Shows the event's number. After PQAIR_EVENT_COMPARE, a button calls device_on_answer. */
void board_show(pqair_event event);
void board_on_connected(bool is_reconnection);
void board_on_message(pqair_bytes message);

/* The board calls these, all from one task, and never from the radio's interrupt. */
int device_boot(pqair_bytes old_bond); /* Empty, unless firmware without a table has stored one. */
void device_on_subscribed(uint16_t att_mtu);
void device_on_write(pqair_bytes value);
void device_on_answer(bool numbers_match);
void device_on_disconnected(void);
int device_send(pqair_bytes message);
/* Does all that is due. Call it after each of the calls above. */
void device_run(void);
