/* pqair under FreeRTOS: a task for slow work, its timers, and flash that several tasks share.
 * docs/reference/ports.md is the manual.
 *
 * It needs configSUPPORT_STATIC_ALLOCATION and configUSE_RECURSIVE_MUTEXES, and no heap. Functions
 * return what those of pqair.h do. It has run only on QEMU.
 */
#ifndef PQAIR_FREERTOS_H
#define PQAIR_FREERTOS_H

#include <pqair.h>

#include "FreeRTOS.h"
#include "semphr.h"
#include "task.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The words of a task's stack, for a constant such as PQAIR_EDHOC_STACK_BYTES and what your deepest
 * callback needs. The rest is for the port's frames, and for a context with the FPU's registers. */
#define PQAIR_TASK_STACK_WORDS(job_bytes, callback_bytes) (((job_bytes) + (callback_bytes) + 384) / sizeof(StackType_t))

/* Milliseconds since the scheduler started, which do not wrap with the tick count. Not for interrupts. */
uint64_t pqair_freertos_now_ms(void);

typedef struct pqair_task_config pqair_task_config;

/* Does what is due for one state. Returns whether more may be due at once, or an error. It may bring
 * `wake_at_ms` forward from UINT64_MAX. */
typedef int pqair_task_step(const pqair_task_config *config, uint64_t *wake_at_ms);
/* For `client`, over datagrams. */
pqair_task_step pqair_task_step_client;
/* For `mqtt` in `tls`, over a stream. */
pqair_task_step pqair_task_step_mqtt;

/* Every callback runs in the task, which holds its lock meanwhile. */
struct pqair_task_config {
  pqair_task_step *step;
  pqair_client *client;
  pqair_tls *tls;
  pqair_mqtt *mqtt;
  const pqair_random *random;
  pqair_scratch scratch;
  /* For one datagram, or for a piece of the stream of any length. */
  pqair_buffer packet;
  /* Makes the state, so that this too takes the task's stack. */
  int (*start)(void *context);
  /* Is told of each event. An error of any call, or of this one, comes as PQAIR_EVENT_FAILED. */
  int (*event)(void *context, const pqair_event *event);
  /* The link. `send` may block. `receive` must not, and returns how many bytes it has written. */
  void (*send)(const uint8_t *bytes, size_t len);
  size_t (*receive)(uint8_t *out, size_t capacity);
  /* How often to ask `receive`, or 0 if its driver calls pqair_task_wake or _wake_from_isr. */
  uint32_t poll_ms;
  void *context;
  /* Below that of each task that must not wait for a slow step. */
  UBaseType_t priority;
  StackType_t *stack;
  size_t stack_words;
};

/* Static memory for one task. Only `handle` is for you to read. */
typedef struct {
  TaskHandle_t handle;
  const pqair_task_config *config;
  SemaphoreHandle_t lock;
  StaticTask_t task_memory;
  StaticSemaphore_t lock_memory;
} pqair_task;

/* Creates the task, which keeps `config`. It sleeps until its state's deadline, or until it is woken. */
int pqair_task_start(pqair_task *task, const pqair_task_config *config);
void pqair_task_wake(pqair_task *task);
void pqair_task_wake_from_isr(pqair_task *task);

/* Another task may call the state's quick functions, such as pqair_client_request, between these two.
 * Locking waits for a slow step to end, and lends it the caller's priority, so a task with deadlines
 * of its own must not do it. Unlocking wakes the task. */
void pqair_task_lock(pqair_task *task);
void pqair_task_unlock(pqair_task *task);

/* Pages of flash that can be read as memory. Each page is one slot. */
typedef struct {
  const volatile uint8_t *start;
  size_t page_len;
  uint16_t page_count;
  /* The chip's driver. Each may block, and returns 0 when it is done. */
  int (*erase)(uintptr_t page);
  int (*program)(uintptr_t address, const uint8_t *bytes, size_t len);
} pqair_flash_config;

/* Static memory for one driver. Give the library `storage`. */
typedef struct {
  pqair_storage storage;
  const pqair_flash_config *config;
  SemaphoreHandle_t lock;
  StaticSemaphore_t lock_memory;
} pqair_flash;

/* Makes a storage that any task may use, each for slots of its own. It keeps `config`. */
int pqair_flash_init(pqair_flash *flash, const pqair_flash_config *config);

#ifdef __cplusplus
}
#endif
#endif
