/* What both sensors need from the rest of their firmware. */
#pragma once
#include <pqair_freertos.h>

#include "board.h"
#include "modem.h"

/* What `pqair pki export` wrote. The last is the gateway's certificate, or its CA's. */
static const uint8_t CERTIFICATE[] = {
#include "certificate.der.inc"
};
static const uint8_t SECRET_KEY[] = {
#include "secret-key.bin.inc"
};
static const uint8_t TRUSTED[] = {
#include "gateway.der.inc"
};
static const uint8_t READING[] = {'2', '1', '.', '5', ' ', 'd', 'e', 'g'};
static const pqair_random RANDOM = {.fill = board_random};

/* The last reading that was delivered, in the flash. */
extern const pqair_record LAST_READING;

/* Starts pqair's task, a control loop of a higher priority, and the scheduler. */
int system_run(const pqair_task_config *config);
/* Ends QEMU, once the task has sent all that is due, and prints how the tasks have fared. */
int system_finish(int status);
