/* The rest of the firmware, on QEMU's mps2-an386: interrupts, flash, and a control loop that must run
 * at each tick and uses all of the FPU's registers. */
#include "system.h"

#include <string.h>

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define VTOR REGISTER(0xe000ed08)
#define NVIC_ENABLE REGISTER(0xe000e100)
#define NVIC_PRIORITY REGISTER(0xe000e400)
#define UART_CONTROL REGISTER(0x40004008)
#define UART_CLEAR REGISTER(0x4000400c)
/* Counts the core's cycles, whatever becomes of the kernel's interrupts. */
#define CYCLES REGISTER(0x40028018)

enum { UART_RX_INTERRUPT = 8, CYCLES_A_TICK = configCPU_CLOCK_HZ / configTICK_RATE_HZ, PAGE_LEN = 256 };

void vPortSVCHandler(void), xPortPendSVHandler(void), xPortSysTickHandler(void);
extern uint32_t stack_end[];

static pqair_task task;
static pqair_flash flash;
const pqair_record LAST_READING = {.storage = &flash.storage};

static TaskHandle_t reporter;
static int outcome = 1;
static volatile uint32_t ticks, ticks_in_task, missed, corrupted, longest_gap;

/* The board has no flash that a program can write, so this RAM stands for two pages. */
static uint8_t pages[2 * PAGE_LEN];

static int erase(uintptr_t page) { return !memset((void *)page, 0xff, PAGE_LEN); }

static int program(uintptr_t address, const uint8_t *bytes, size_t len) { return !memcpy((void *)address, bytes, len); }

static _Noreturn void leave(bool has_passed) {
  register int operation __asm__("r0") = 0x18;
  register int reason __asm__("r1") = has_passed ? 0x20026 : 0x20023;
  for (;;) __asm__ volatile("bkpt 0xab" : : "r"(operation), "r"(reason));
}

void system_fault(void) {
  board_print("fault\n");
  leave(false);
}

void vApplicationStackOverflowHook(TaskHandle_t handle, char *name) {
  (void)handle, (void)name;
  system_fault();
}

void vApplicationTickHook(void) { ticks_in_task += xTaskGetCurrentTaskHandle() == task.handle; }

static void on_modem(void) {
  UART_CLEAR = ~0u;
  pqair_task_wake_from_isr(&task);
}

/* Sleeps until the next tick with `before` in the FPU, and says whether that was in time. A call
 * may change the first 16 registers, and the others come back in `after`. */
__attribute__((naked)) static BaseType_t delay_with_fpu(TickType_t *last, const float before[32], float after[16]) {
  (void)last, (void)before, (void)after;
  __asm__("push {r4, lr}; vpush {s16-s31}; vldm r1, {s0-s31}; mov r4, r2\n"
          "movs r1, #1; bl xTaskDelayUntil\n"
          "vstm r4, {s16-s31}; vpop {s16-s31}; pop {r4, pc}");
}

static void control(void *unused) {
  (void)unused;
  static float state[32], kept[16];
  vTaskDelay(1);
  TickType_t last = xTaskGetTickCount();
  for (uint32_t woke_at = CYCLES;; ticks++) {
    for (size_t at = 0; at < 32; at++) state[at] = state[at] * 0.5f + (float)(ticks + at);
    bool is_in_time = delay_with_fpu(&last, state, kept) && xTaskGetTickCount() == last;
    uint32_t gap = CYCLES - woke_at;
    woke_at += gap;
    if (gap > longest_gap) longest_gap = gap;
    missed += !is_in_time || gap > CYCLES_A_TICK * 3 / 2;
    corrupted += memcmp(kept, state + 16, sizeof kept) != 0;
  }
}

/* Its priority is below that of pqair's task, so it runs once that has nothing more to do. */
static void report(void *unused) {
  (void)unused;
  static uint8_t stored[sizeof READING];
  size_t len = 0;
  ulTaskNotifyTake(pdTRUE, portMAX_DELAY);
  pqair_task_lock(&task);
  size_t free_words = uxTaskGetStackHighWaterMark(task.handle);
  pqair_record_load(&LAST_READING, (pqair_buffer)PQAIR_ARRAY(stored), &len);
  bool is_delivered = !outcome && len == sizeof READING && !memcmp(stored, READING, len);
  if (is_delivered) board_print("the gateway has the reading\n");
  else board_print_figure("failed with error -", -outcome);
  board_print_figure("ticks ", ticks);
  board_print_figure("ticks that interrupted pqair ", ticks_in_task);
  board_print_figure("missed ticks ", missed);
  board_print_figure("longest gap in microseconds ", longest_gap / (configCPU_CLOCK_HZ / 1000000));
  board_print_figure("corrupted registers ", corrupted);
  board_print_figure("stack used ", (task.config->stack_words - free_words) * sizeof(StackType_t));
  board_print_figure("stack in the header ", task.config->client ? PQAIR_EDHOC_STACK_BYTES : PQAIR_TLS_STACK_BYTES);
  leave(is_delivered);
}

int system_finish(int status) {
  if (outcome > 0) outcome = status;
  xTaskNotifyGive(reporter);
  return PQAIR_OK;
}

int system_run(const pqair_task_config *config) {
  static void (*const VECTORS[32])(void) __attribute__((aligned(256))) = {
      (void (*)(void))stack_end, [2 ... 6] = system_fault, [11] = vPortSVCHandler,
      [14] = xPortPendSVHandler, [15] = xPortSysTickHandler, [16] = on_modem};
  static const pqair_flash_config FLASH = {pages, PAGE_LEN, 2, erase, program};
  static StaticTask_t tasks[2];
  static StackType_t stacks[2][256];
  VTOR = (uintptr_t)VECTORS;
  if (pqair_flash_init(&flash, &FLASH) || pqair_task_start(&task, config)) return 1;
  xTaskCreateStatic(control, "control", 256, NULL, 3, stacks[0], &tasks[0]);
  reporter = xTaskCreateStatic(report, "report", 256, NULL, 1, stacks[1], &tasks[1]);
  NVIC_PRIORITY = 0x80;
  NVIC_ENABLE = 1;
  UART_CONTROL |= UART_RX_INTERRUPT;
  vTaskStartScheduler();
  return 1;
}
