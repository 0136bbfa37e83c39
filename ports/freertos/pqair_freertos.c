#include "pqair_freertos.h"

#define TRY(call) \
  if ((status = (call)) < 0) return status

uint64_t pqair_freertos_now_ms(void) {
  TimeOut_t now;
  vTaskSetTimeOutState(&now);
  uint64_t wraps = (UBaseType_t)now.xOverflowCount;
  return (wraps * ((uint64_t)portMAX_DELAY + 1) + now.xTimeOnEntering) * 1000 / configTICK_RATE_HZ;
}

static int deliver(const pqair_task_config *config, const pqair_event *event) {
  return event->kind ? config->event(config->context, event) : PQAIR_OK;
}

int pqair_task_step_client(const pqair_task_config *config, uint64_t *wake_at_ms) {
  pqair_client *client = config->client;
  pqair_event event;
  int status;
  TRY(pqair_client_poll_transmit(client, config->packet, pqair_freertos_now_ms()));
  if (status) return config->send(config->packet.data, (size_t)status), true;
  TRY(pqair_client_poll_event(client, &event));
  TRY(deliver(config, &event));
  TRY(pqair_client_compute(client, config->random, config->scratch));
  if (status || event.kind) return true;
  size_t len = config->receive(config->packet.data, config->packet.len);
  if (len) TRY(pqair_client_receive(client, (pqair_bytes){config->packet.data, len}, pqair_freertos_now_ms()));
  TRY(pqair_client_deadline(client, wake_at_ms));
  return len > 0;
}

int pqair_task_step_mqtt(const pqair_task_config *config, uint64_t *wake_at_ms) {
  pqair_tls *tls = config->tls;
  pqair_event event;
  int status;
  TRY(pqair_tls_poll_transmit(tls, config->packet, pqair_freertos_now_ms()));
  if (status) return config->send(config->packet.data, (size_t)status), true;
  TRY(pqair_mqtt_poll_event(config->mqtt, &event, pqair_freertos_now_ms()));
  TRY(deliver(config, &event));
  /* Polling for an event also hands MQTT's packets to TLS. */
  TRY(pqair_tls_poll_transmit(tls, config->packet, pqair_freertos_now_ms()));
  if (status) return config->send(config->packet.data, (size_t)status), true;
  TRY(pqair_tls_compute(tls, config->random, config->scratch));
  if (status || event.kind) return true;
  TRY(pqair_tls_receive_limit(tls));
  size_t len = config->receive(config->packet.data, (size_t)status < config->packet.len ? (size_t)status : config->packet.len);
  if (len) TRY(pqair_tls_receive(tls, (pqair_bytes){config->packet.data, len}, pqair_freertos_now_ms()));
  TRY(pqair_mqtt_deadline(config->mqtt, wake_at_ms));
  return len > 0;
}

/* Rounded up, so that the deadline has passed by then. */
static TickType_t ticks_until(uint64_t wake_at_ms, uint32_t poll_ms) {
  if (wake_at_ms == UINT64_MAX && !poll_ms) return portMAX_DELAY;
  uint64_t now = pqair_freertos_now_ms(), wait_ms = wake_at_ms > now ? wake_at_ms - now : 0;
  uint64_t longest_ms = poll_ms ? poll_ms : UINT32_MAX;
  uint64_t ticks = ((wait_ms < longest_ms ? wait_ms : longest_ms) * configTICK_RATE_HZ + 999) / 1000;
  return ticks < portMAX_DELAY ? (TickType_t)ticks : portMAX_DELAY - 1;
}

static void run(void *argument) {
  pqair_task *task = argument;
  const pqair_task_config *config = task->config;
  for (bool has_started = false;; has_started = true) {
    uint64_t wake_at_ms = UINT64_MAX;
    pqair_task_lock(task);
    int status = has_started ? config->step(config, &wake_at_ms) : config->start(config->context);
    if (status < 0) deliver(config, &(pqair_event){.kind = PQAIR_EVENT_FAILED, .error = status});
    xSemaphoreGiveRecursive(task->lock);
    /* After an error only a wake-up brings another try, so that a wiped state does not spin. */
    if (status < 0) ulTaskNotifyTake(pdTRUE, portMAX_DELAY);
    else if (has_started && !status) ulTaskNotifyTake(pdTRUE, ticks_until(wake_at_ms, config->poll_ms));
  }
}

int pqair_task_start(pqair_task *task, const pqair_task_config *config) {
  if (!task || !config || !config->step || !config->start || !config->event || !config->send || !config->receive ||
      !config->stack) {
    return PQAIR_ERROR_NULL;
  }
  if (task->config) return PQAIR_ERROR_STATE;
  if (config->priority >= configMAX_PRIORITIES) return PQAIR_ERROR_ARGUMENT;
  if (config->stack_words < PQAIR_TASK_STACK_WORDS(0, 0)) return PQAIR_ERROR_BUFFER;
  task->config = config;
  task->lock = xSemaphoreCreateRecursiveMutexStatic(&task->lock_memory);
  /* A task of a higher priority would otherwise run, and wait to be woken, before `handle` is set. */
  vTaskSuspendAll();
  task->handle = xTaskCreateStatic(run, "pqair", config->stack_words, task, config->priority, config->stack, &task->task_memory);
  xTaskResumeAll();
  return PQAIR_OK;
}

void pqair_task_wake(pqair_task *task) {
  if (task->handle) xTaskNotifyGive(task->handle);
}

void pqair_task_wake_from_isr(pqair_task *task) {
  BaseType_t has_woken = pdFALSE;
  if (task->handle) vTaskNotifyGiveFromISR(task->handle, &has_woken);
  portYIELD_FROM_ISR(has_woken);
}

static void take(SemaphoreHandle_t lock) {
  /* Without INCLUDE_vTaskSuspend, even the longest wait ends. */
  while (!xSemaphoreTakeRecursive(lock, portMAX_DELAY)) {}
}

void pqair_task_lock(pqair_task *task) { take(task->lock); }

void pqair_task_unlock(pqair_task *task) {
  xSemaphoreGiveRecursive(task->lock);
  pqair_task_wake(task);
}

/* Takes the flash, of which many chips cannot read any page while another is being changed. */
static const volatile uint8_t *take_page(pqair_flash *flash, uint16_t slot) {
  take(flash->lock);
  return flash->config->start + slot * flash->config->page_len;
}

static int give_back(pqair_flash *flash, int result) {
  xSemaphoreGiveRecursive(flash->lock);
  return result;
}

static int read_slot(void *context, uint16_t slot, size_t offset, pqair_buffer out) {
  const volatile uint8_t *page = take_page(context, slot);
  for (size_t at = 0; at < out.len; at++) out.data[at] = page[offset + at];
  return give_back(context, 0);
}

static int erase_slot(void *context, uint16_t slot) {
  pqair_flash *flash = context;
  return give_back(flash, flash->config->erase((uintptr_t)take_page(flash, slot)));
}

static int write_slot(void *context, uint16_t slot, size_t offset, pqair_bytes bytes) {
  pqair_flash *flash = context;
  return give_back(flash, flash->config->program((uintptr_t)take_page(flash, slot) + offset, bytes.data, bytes.len));
}

int pqair_flash_init(pqair_flash *flash, const pqair_flash_config *config) {
  if (!flash || !config || !config->erase || !config->program) return PQAIR_ERROR_NULL;
  if (flash->config) return PQAIR_ERROR_STATE;
  flash->config = config;
  flash->lock = xSemaphoreCreateRecursiveMutexStatic(&flash->lock_memory);
  flash->storage = (pqair_storage){.read = read_slot, .erase = erase_slot, .write = write_slot, .context = flash,
                                   .slot_len = config->page_len, .slot_count = config->page_count};
  return PQAIR_OK;
}
