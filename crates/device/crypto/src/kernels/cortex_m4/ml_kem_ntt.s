@ ML-KEM's transforms, on the macros of ml_kem.s. portable/ml_kem.rs states what each does.
@
@ A transform has two passes of two layers and one of three. In a pass of two, the sum of two
@ products is reduced once, which takes five constants for a block where three would do.

poly    .req r0
zetas   .req r1
@ r2-r9 hold coefficients.
zeta    .req r10
tmp     .req r11
modulus .req r12
half    .req lr

@ (a, b) = (a + b * zeta, a - b * zeta)
.macro kem_forward a, b, by=zeta
    kem_times tmp, \b, tmp, \by
    usub16 \b, \a, tmp
    uadd16 \a, \a, tmp
.endm

@ (a, b) = (a + b, (b - a) * zeta)
.macro kem_backward a, b, by=zeta
    usub16 tmp, \b, \a
    uadd16 \a, \a, \b
    kem_times \b, tmp, \b, \by
.endm

@ The constants of a pass of two layers are in r6-r10, and r1 is spare.

@ out = a * first + b * second. Overwrites `spare`, which may be `a`.
.macro kem_dot out, spare, a, first, b, second
    smulwb \out, \first, \a
    smulwt \spare, \first, \a
    smlawb \out, \second, \b, \out
    smlawt \spare, \second, \b, \spare
    smlabb \out, \out, modulus, half
    smlabb \spare, \spare, modulus, half
    pkhtb \out, \spare, \out, asr #16
.endm

@ Each of these works on r2-r5.
.macro kem_forward_2
    kem_times tmp, r4, tmp, r6
    usub16 r4, r2, tmp
    uadd16 r2, r2, tmp
    kem_dot tmp, r1, r3, r7, r5, r8
    kem_dot r1, r3, r3, r9, r5, r10
    usub16 r3, r2, tmp
    uadd16 r2, r2, tmp
    usub16 r5, r4, r1
    uadd16 r4, r4, r1
.endm

@ The first result is the sum of all four, times r1 if it is `scaled`. The second ends in
@ r1, and the last in tmp.
.macro kem_backward_2 scaled=0
    uadd16 tmp, r4, r5
    usub16 r5, r4, r5
    uadd16 r4, r2, r3
    usub16 r3, r2, r3
    uadd16 r2, r4, tmp
    usub16 r4, r4, tmp
    .if \scaled
    kem_times r2, r2, tmp, r1
    .endif
    kem_times r4, r4, tmp, r6
    kem_dot tmp, r1, r3, r9, r5, r10
    kem_dot r1, r3, r3, r7, r5, r8
.endm

.macro kem_backward_and_scale_2
    kem_backward_2 1
.endm

@ Runs `body` on a column, and steps to the next. The `last` of a turn compares with the word at sp.
.macro kem_column body, stride, last
    .if \last
    ldr.w tmp, [sp]
    .endif
    .ifc \body, kem_backward_and_scale_2
    ldr.w r1, [sp, #8]
    .endif
    ldr.w r2, [poly]
    ldr.w r3, [poly, #\stride]
    ldr.w r4, [poly, #2 * \stride]
    ldr.w r5, [poly, #3 * \stride]
    .if \last
    cmp.w poly, tmp
    .endif
    \body
    str.w r4, [poly, #2 * \stride]
    .ifc \body, kem_forward_2
    str.w r3, [poly, #\stride]
    str.w r5, [poly, #3 * \stride]
    .else
    str.w r1, [poly, #\stride]
    str.w tmp, [poly, #3 * \stride]
    .endif
    str r2, [poly], #4
.endm

@ Runs `body` on a block of four times `stride` bytes, and leaves `poly` a quarter of the way in.
@ The address of the constants is at sp + 4. No body changes the condition flags.
.macro kem_block body, stride
    ldr r1, [sp, #4]
    add tmp, poly, #\stride - 4
    ldm r1!, {r6-r10}
    strd tmp, r1, [sp]
    .p2align 2
1:  .ifnc \body, kem_forward_2
    kem_column \body, \stride, 0
    .endif
    kem_column \body, \stride, 1
    bne 1b
.endm

@ The same on each quarter of the polynomial, whose end is at sp + 12.
.macro kem_quarters body
2:  kem_block \body, 32
    ldr tmp, [sp, #12]
    adds poly, #128 - 32
    cmp poly, tmp
    bne 2b
    sub poly, poly, #512
.endm

@ (poly, zetas)
pqair_function pqair_ml_kem_ntt
    add r3, poly, #512
    adds zetas, #4 * 25
    push {r0-r11, lr}
    kem_constants
    kem_block kem_forward_2, 128
    subs poly, #128
    kem_quarters kem_forward_2
    ldr zetas, [sp, #4]
    @ A load straight after another is a cycle quicker, so constants go where results have left.
    .p2align 2
1:  ldr.w r2, [poly]
    ldr.w r3, [poly, #4]
    ldr.w r4, [poly, #8]
    ldr.w r5, [poly, #12]
    ldr.w r6, [poly, #16]
    ldr.w r7, [poly, #20]
    ldr.w r8, [poly, #24]
    ldr.w r9, [poly, #28]
    ldr zeta, [zetas], #16
    kem_forward r2, r6
    kem_forward r3, r7
    kem_forward r4, r8
    kem_forward r5, r9
    ldr zeta, [zetas, #4 - 16]
    kem_forward r2, r4
    kem_forward r3, r5
    ldr zeta, [zetas, #256 - 16]
    kem_forward r2, r3
    ldr zeta, [zetas, #260 - 16]
    str.w r3, [poly, #4]
    str r2, [poly], #32
    kem_forward r4, r5
    ldr zeta, [zetas, #8 - 16]
    ldr r2, [zetas, #264 - 16]
    ldr r3, [zetas, #268 - 16]
    ldr.w tmp, [sp, #12]
    cmp.w poly, tmp
    kem_forward r6, r8
    kem_forward r7, r9
    kem_forward r6, r7, r2
    kem_forward r8, r9, r3
    str r4, [poly, #8 - 32]
    str r5, [poly, #12 - 32]
    str r6, [poly, #16 - 32]
    str r7, [poly, #20 - 32]
    str r8, [poly, #24 - 32]
    str r9, [poly, #28 - 32]
    bne 1b
    add sp, #16
    pop {r4-r11, pc}
pqair_end pqair_ml_kem_ntt

@ (poly, zetas, scale). A sum doubles with each layer, and a halfword holds 19 H. The comments give
@ bounds in H. The inverse of a zeta is the negative of its mirror image, so the first pass reads the
@ forward transform's constants backwards.
pqair_function pqair_ml_kem_inverse_ntt
    add r3, poly, #512
    movw r12, #:lower16:1290167         @ 1 as a fraction of q
    movt r12, #:upper16:1290167
    push {r0-r11, lr}
    str r12, [sp]
    kem_constants
    add zetas, zetas, #4 * (2 * 25 + 15 * 4)
    .p2align 2
1:  ldr.w r3, [poly, #4]
    ldr.w r4, [poly, #8]
    ldr.w r5, [poly, #12]
    ldr.w r6, [zetas, #268]
    ldr.w r7, [zetas, #264]
    ldr.w r8, [zetas, #8]
    ldr.w r9, [sp]
    ldr.w tmp, [sp, #12]
    ldr r2, [poly], #32
    cmp.w poly, tmp
    kem_backward r2, r3, r6
    kem_backward r4, r5, r7
    kem_backward r2, r4, r8
    kem_backward r3, r5, r8
    kem_times r2, r2, tmp, r9           @ from 16
    ldr r6, [poly, #16 - 32]
    ldr r7, [poly, #20 - 32]
    ldr r8, [poly, #24 - 32]
    ldr r9, [poly, #28 - 32]
    ldr.w zeta, [zetas, #260]
    kem_backward r6, r7
    ldr.w zeta, [zetas, #256]
    kem_backward r8, r9
    ldr.w zeta, [zetas, #4]
    kem_backward r6, r8
    kem_backward r7, r9
    ldr.w zeta, [sp]
    kem_times r6, r6, tmp
    ldr zeta, [zetas], #-16
    kem_backward r2, r6
    kem_backward r3, r7
    kem_backward r4, r8
    kem_backward r5, r9                 @ 2, 4, 2, 2, 1, 1, 1, 1
    .irp word, 2, 3, 4, 5, 6, 7, 8, 9
    str r\word, [poly, #4 * (\word - 2) - 32]
    .endr
    bne 1b
    sub poly, poly, #512
    kem_quarters kem_backward_and_scale_2       @ 1
    kem_block kem_backward_2, 128               @ 4
    add sp, #16
    pop {r4-r11, pc}
pqair_end pqair_ml_kem_inverse_ntt

.unreq poly
.unreq zetas
.unreq zeta
.unreq tmp
.unreq modulus
.unreq half
