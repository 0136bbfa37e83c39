@ What the compiler calls to copy, clear and compare, in a tenth of the flash of its own library,
@ which must serve cores without unaligned access. A program's own definitions win over these.

.macro memory_entry name
    .weak \name
    .type \name, %function
    .thumb_func
\name:
.endm

@ (to, from, len). The first two entries take aligned addresses.
    .pushsection .text.__aeabi_memcpy, "ax", %progbits
    .p2align 2
memory_entry __aeabi_memcpy8
memory_entry __aeabi_memcpy4
    push {r4, r5}
    b 2f
1:  ldm r1!, {r3-r5, r12}
    stm r0!, {r3-r5, r12}
2:  subs r2, #16
    bhs 1b
    adds r2, #16
    pop {r4, r5}
    .size __aeabi_memcpy4, . - __aeabi_memcpy4
memory_entry __aeabi_memcpy
    b 4f
3:  ldr r3, [r1], #4
    str r3, [r0], #4
4:  subs r2, #4
    bhs 3b
    adds r2, #4
    beq 6f
5:  ldrb r3, [r1], #1
    strb r3, [r0], #1
    subs r2, #1
    bne 5b
6:  bx lr
pqair_end __aeabi_memcpy

@ (to, len)
    .pushsection .text.__aeabi_memclr, "ax", %progbits
    .p2align 2
memory_entry __aeabi_memclr8
memory_entry __aeabi_memclr4
memory_entry __aeabi_memclr
    movs r2, #0
    b 2f
1:  .irp offset, 0, 4, 8, 12, 16, 20, 24, 28
    str r2, [r0, #\offset]
    .endr
    adds r0, #32
2:  subs r1, #32
    bhs 1b
    adds r1, #32
    b 4f
3:  str r2, [r0], #4
4:  subs r1, #4
    bhs 3b
    adds r1, #4
    beq 6f
5:  subs r1, #1
    strb r2, [r0, r1]
    bne 5b
6:  bx lr
pqair_end __aeabi_memclr

@ (a, b, len): the difference of the first bytes that differ.
    .pushsection .text.memcmp, "ax", %progbits
    .p2align 2
memory_entry memcmp
    mov r12, r0
    movs r0, #0
    cbz r2, 2f
1:  ldrb r0, [r12], #1
    ldrb r3, [r1], #1
    subs r0, r3
    bne 2f
    subs r2, #1
    bne 1b
2:  bx lr
pqair_end memcmp
