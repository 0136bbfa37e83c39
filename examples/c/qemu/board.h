/* All that the sensor needs from its board. */
#pragma once
#include <pqair.h>

uint64_t board_now_ms(void);
int board_random(void *context, pqair_buffer out);
_Noreturn void board_exit(bool failed);
void board_print(const char *text);
void board_print_figure(const char *name, size_t value);

void udp_start(void);
void udp_send(const uint8_t *datagram, size_t len);
/* The length of a datagram from the gateway, or 0 if none has come. */
size_t udp_receive(uint8_t *out, size_t capacity);
