@ ML-KEM's arithmetic and sampling. portable/ml_kem.rs states what each function does.
@
@ A word holds two coefficients. Constants are fractions of q (see `ring::times`), so a product
@ takes two instructions and comes out exactly reduced, to at most H = 1664. That is Plantard's
@ multiplication, as Huang et al. brought it to the Cortex-M4 (ePrint 2022/956).

poly    .req r0
zetas   .req r1
@ r2-r9 hold coefficients.
zeta    .req r10
tmp     .req r11
modulus .req r12
half    .req lr

.macro kem_constants
    movw modulus, #3329
    mov half, #0x8000
.endm

@ out = in * by, in both halves. Overwrites `in` and `spare`.
.macro kem_times out, in, spare, by=zeta
    smulwb \spare, \by, \in
    smulwt \in, \by, \in
    smlabb \spare, \spare, modulus, half
    smlabb \in, \in, modulus, half
    pkhtb \out, \in, \spare, asr #16
.endm

@ (poly, factor)
pqair_function pqair_ml_kem_scale
    push {r4, r5, lr}
    kem_constants
    movs r4, #64
1:  ldm poly, {r2, r3}
    kem_times r2, r2, r5, r1
    kem_times r3, r3, r5, r1
    stm poly!, {r2, r3}
    subs r4, #1
    bne 1b
    pop {r4, r5, pc}
pqair_end pqair_ml_kem_scale

@ sum += a * b modulo X^2 - zeta (with smuad) or X^2 + zeta (with smusd). r4 holds `REDUCER`.
.macro kem_multiply_pair dot, sum, a, b
    smulwt tmp, zeta, \b
    smlabb tmp, tmp, modulus, half
    pkhbt tmp, \b, tmp
    \dot tmp, \a, tmp
    smuadx \a, \a, \b
    mul tmp, tmp, r4
    mul \a, \a, r4
    smlatb tmp, tmp, modulus, half
    smlatb \a, \a, modulus, half
    pkhtb \a, \a, tmp, asr #16
    uadd16 \sum, \sum, \a
.endm

@ From two coefficients of twelve bits to two halfwords.
.macro kem_spread pair
    pkhbt \pair, \pair, \pair, lsl #4
    bic \pair, \pair, #0xf000f000
.endm

@ (sum, a, b, gammas, count)
pqair_function pqair_ml_kem_multiply_add
    push {r4-r11, lr}
    ldr r9, [sp, #36]
    cmp r9, #0
    beq 2f
    kem_constants
    movw r4, #:lower16:0x6ba8f301
    movt r4, #:upper16:0x6ba8f301
    .p2align 2
1:  ldr.w zeta, [r3], #4
    ldr.w r5, [r0]
    ldr.w r6, [r1], #4
    ldr.w r7, [r2]
    ldr.w r8, [r0, #4]
    kem_spread r7
    kem_multiply_pair smuad, r5, r6, r7
    ldr.w r7, [r2, #2]
    ldr.w r6, [r1], #4
    add.w r2, r2, #6
    lsr.w r7, r7, #8
    kem_spread r7
    kem_multiply_pair smusd, r8, r6, r7
    str r8, [r0, #4]
    str r5, [r0], #8
    subs r9, #1
    bne 1b
2:  pop {r4-r11, pc}
pqair_end pqair_ml_kem_multiply_add

@ (poly, out, bits, reciprocal). r4 gathers a word of output, of which r5 bits are filled.
pqair_function pqair_ml_kem_compress
    push {r4-r11, lr}
    add r12, r1, r2, lsl #5
    rsb r8, r2, #26                     @ the bits of a quotient that are dropped
    movs r6, #1
    lsl r9, r6, r8
    lsr r9, r9, #1                      @ which rounds them
    lsl r10, r6, r2
    sub r11, r10, #1
    lsls r2, #1
    movs r4, #0
    movs r5, #0
    .p2align 2
1:  ldr r7, [poly], #4
    smlawb r6, r3, r7, r9
    smlawt r7, r3, r7, r9
    lsr.w r6, r6, r8
    lsr.w r7, r7, r8
    and.w r6, r6, r11
    and.w r7, r7, r11
    mla r6, r7, r10, r6
    lsl.w r7, r6, r5
    rsb lr, r5, #32
    orrs r4, r7
    add r5, r2
    cmp r5, #32
    blo 1b
    str r4, [r1], #4
    lsr.w r4, r6, lr
    subs r5, #32
    cmp r1, r12
    bne 1b
    pop {r4-r11, pc}
pqair_end pqair_ml_kem_compress

@ (poly, bytes, bits, sign). r4 holds r5 bits of input. Each result is the top half of a product.
pqair_function pqair_ml_kem_add_decompressed
    push {r4-r10, lr}
    add r12, poly, #512
    asr r8, r3, #31
    add r8, r8, #0x8000                 @ rounds a negative product as it does a positive one
    rsb r6, r2, #16
    movw r7, #3329
    muls r3, r7
    lsls r3, r6
    movs r6, #1
    lsls r6, r2
    sub r9, r6, #1
    lsl r10, r2, #1
    movs r4, #0
    movs r5, #0
1:  ldr lr, [r1], #4
    lsl r6, lr, r5
    orrs r6, r4
    sub r7, r10, r5
    lsr r4, lr, r7
    adds r5, #32
2:  lsr r7, r6, r2
    and r6, r6, r9
    and r7, r7, r9
    mla r6, r6, r3, r8
    mla r7, r7, r3, r8
    pkhtb r7, r7, r6, asr #16
    ldr r6, [poly]
    uadd16 r6, r6, r7
    stm poly!, {r6}
    sub r5, r5, r10
    cmp r5, r10
    bhs 3f
    cmp poly, r12
    bne 1b
    pop {r4-r10, pc}
3:  mov r6, r4
    lsr r4, r4, r10
    b 2b
pqair_end pqair_ml_kem_add_decompressed

@ Appends r2 at r1 if it is below q, which is in r3. Only public values come here.
.macro kem_accept
    cmp r2, r3
    it lo
    strhlo r2, [r1], #2
.endm

.macro kem_candidate word, bit
    ubfx r2, \word, #\bit, #12
    kem_accept
.endm

@ A candidate whose last bits are the first of the next word.
.macro kem_split_candidate word, bit, next
    lsr r2, \word, #\bit
    bfi r2, \next, #32 - \bit, #\bit - 20
    kem_accept
.endm

@ (buffer, kept). Twelve bytes read give at most sixteen written, and the block starts far enough
@ into the buffer that writing never overtakes reading.
pqair_function pqair_ml_kem_sample_uniform
    push {r4-r7, lr}
    add r1, r0, r1, lsl #1
    add r7, r0, #64
    add r12, r0, #64 + 168
    movw r3, #3329
1:  ldm r7!, {r4-r6}
    kem_candidate r4, 0
    kem_candidate r4, 12
    kem_split_candidate r4, 24, r5
    kem_candidate r5, 4
    kem_candidate r5, 16
    kem_split_candidate r5, 28, r6
    kem_candidate r6, 8
    kem_candidate r6, 20
    cmp r7, r12
    bne 1b
    subs r0, r1, r0
    lsrs r0, #1
    pop {r4-r7, pc}
pqair_end pqair_ml_kem_sample_uniform

@ (poly, bytes). One word gives eight coefficients.
pqair_function pqair_ml_kem_add_noise_2
    push {r4-r7, lr}
    add r12, poly, #512
    mov lr, #0x00020002
    .p2align 2
1:  ldr r2, [r1], #4
    ldr r4, [poly]
    ldr r5, [poly, #4]
    ldr r6, [poly, #8]
    ldr r7, [poly, #12]
    @ Inverting the bits that count as negative makes a nibble's weight its value plus 2.
    eor r2, r2, #0xcccccccc
    and r3, r2, #0xaaaaaaaa
    sub r2, r2, r3, lsr #1
    and r3, r2, #0xcccccccc
    and r2, r2, #0x33333333
    add r2, r2, r3, lsr #2
    .set kem_byte, 0
    .irp pair, r4, r5, r6, r7
    ubfx r3, r2, #8 * kem_byte, #8
    orr r3, r3, r3, lsl #12
    and r3, r3, #0x000f000f
    uadd16 \pair, \pair, r3
    usub16 \pair, \pair, lr
    .set kem_byte, kem_byte + 1
    .endr
    stm poly!, {r4-r7}
    cmp poly, r12
    bne 1b
    pop {r4-r7, pc}
pqair_end pqair_ml_kem_add_noise_2

@ Adds the four coefficients that the low 24 bits of `bits` give.
.macro kem_add_noise_3 bits, first, second
    and r3, \bits, r8
    and r2, r8, \bits, lsr #1
    add r3, r2
    and r2, r8, \bits, lsr #2
    add r3, r2                          @ eight counts of three bits each
    and r2, r9, r3, lsr #3
    and r3, r3, r9
    add r3, r3, r10
    subs r3, r2                         @ four values plus 3, six bits apart
    ubfx r2, r3, #0, #12
    lsrs r3, #12
    orr r2, r2, r2, lsl #10
    orr r3, r3, r3, lsl #10
    and r2, r2, #0x00070007
    and r3, r3, #0x00070007
    uadd16 \first, \first, r2
    uadd16 \second, \second, r3
    usub16 \first, \first, r11
    usub16 \second, \second, r11
.endm

@ (poly, bytes). Six bytes give eight coefficients.
pqair_function pqair_ml_kem_add_noise_3
    push {r0, r4-r11, lr}
    movw r8, #:lower16:0x249249
    movt r8, #:upper16:0x249249
    movw r9, #:lower16:0x1c71c7
    movt r9, #:upper16:0x1c71c7
    and r10, r9, r9, lsr #1
    mov r11, #0x00030003
    add r2, poly, #512
    str r2, [sp]
    .p2align 2
1:  ldr lr, [r1, #2]
    ldr r12, [r1], #6
    ldr r4, [poly]
    ldr r5, [poly, #4]
    ldr r6, [poly, #8]
    ldr r7, [poly, #12]
    lsr lr, lr, #8
    kem_add_noise_3 r12, r4, r5
    kem_add_noise_3 lr, r6, r7
    ldr r2, [sp]
    stm poly!, {r4-r7}
    cmp poly, r2
    bne 1b
    pop {r0, r4-r11, pc}
pqair_end pqair_ml_kem_add_noise_3

.unreq poly
.unreq zetas
.unreq zeta
.unreq tmp
.unreq modulus
.unreq half
