/* Start-up for QEMU's boards. Semihosting lends them the host's clock and random generator. */
#include "board.h"

#define CPACR (*(volatile uint32_t *)0xe000ed88)
#define PAINT 0x5aa5c33cu

enum { SYS_OPEN = 1, SYS_CLOSE = 2, SYS_WRITE0 = 4, SYS_READ = 6, SYS_CLOCK = 0x10, SYS_EXIT = 0x18 };
enum { EXIT_PASSED = 0x20026, EXIT_FAILED = 0x20023 };

extern uint32_t data_start[], data_end[], data_image[], bss_end[], stack_end[];
int main(void);

static int semihost(int operation, const void *argument) {
#ifdef __riscv
  register int a0 __asm__("a0") = operation;
  register const void *a1 __asm__("a1") = argument;
  /* These three must be uncompressed, and in one page. */
  __asm__ volatile(".balign 16; .option push; .option norvc\n"
                   "slli zero, zero, 31; ebreak; srai zero, zero, 7; .option pop"
                   : "+r"(a0) : "r"(a1) : "memory");
  return a0;
#else
  register int r0 __asm__("r0") = operation;
  register const void *r1 __asm__("r1") = argument;
  __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
  return r0;
#endif
}

uint64_t board_now_ms(void) { return (uint32_t)semihost(SYS_CLOCK, NULL) * 10ull; }

void board_print(const char *text) { semihost(SYS_WRITE0, text); }

void board_exit(bool failed) {
  for (;;) semihost(SYS_EXIT, (void *)(failed ? EXIT_FAILED : EXIT_PASSED));
}

int board_random(void *context, pqair_buffer out) {
  static const char SOURCE[] = "/dev/urandom";
  (void)context;
  int file = semihost(SYS_OPEN, (uintptr_t[]){(uintptr_t)SOURCE, 1, sizeof SOURCE - 1});
  if (file < 0) return -1;
  int unread = semihost(SYS_READ, (uintptr_t[]){file, (uintptr_t)out.data, out.len});
  semihost(SYS_CLOSE, &file);
  return unread;
}

void board_print_figure(const char *name, size_t value) {
  char digits[12], *at = digits + sizeof digits;
  *--at = 0;
  *--at = '\n';
  do *--at = '0' + value % 10;
  while (value /= 10);
  board_print(name);
  board_print(at);
}

__attribute__((aligned(4), used)) static void fault(void) {
  board_print("fault\n");
  board_exit(true);
}

void reset(void) {
#ifdef __ARM_FP
  /* Code for the hard ABI may use the FPU's registers anywhere. */
  CPACR |= 0xf << 20;
  __asm__ volatile("dsb; isb");
#endif
  volatile uint32_t *word = data_start, *stack;
#ifdef __riscv
  __asm__ volatile("mv %0, sp" : "=r"(stack));
#else
  __asm__ volatile("mov %0, sp" : "=r"(stack));
#endif
  for (const uint32_t *from = data_image; word < data_end;) *word++ = *from++;
  while (word < bss_end) *word++ = 0;
  while (word < stack) *word++ = PAINT;

  int failed = main();

  for (word = bss_end; *word == PAINT;) word++;
  board_print_figure("statics ", (uintptr_t)bss_end - (uintptr_t)data_start);
  board_print_figure("stack ", (uintptr_t)stack_end - (uintptr_t)word);
  board_exit(failed);
}

#ifdef __riscv
__attribute__((section(".vectors"), naked)) void start(void) {
  __asm__("la sp, stack_end; la t0, fault; csrw mtvec, t0; j reset");
}
#else
__attribute__((section(".vectors"), used)) static void (*const VECTORS[])(void) = {
    reset, fault, fault};
#endif
