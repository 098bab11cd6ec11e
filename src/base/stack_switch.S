/* void stack_switch(void *job, void (*work)(void *job), char *top, char **left_at)
 *
 * An ordinary call but for the stack pointer, so unlike swapcontext it needs no system call, and debuggers unwind
 * through it. `top` is aligned to 16 bytes, as `*left_at` will be. */

    .text
    .globl stack_switch
    .hidden stack_switch
    .type stack_switch, %function
    .balign 16
stack_switch:
    .cfi_startproc
#if defined(__x86_64__)
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    mov %rsp, (%rcx)
    mov %rdx, %rsp
    call *%rsi
    leave
    .cfi_def_cfa %rsp, 8
    ret
#elif defined(__aarch64__)
    stp x29, x30, [sp, #-16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x29, -16
    .cfi_offset x30, -8
    mov x29, sp
    .cfi_def_cfa_register x29
    str x29, [x3]
    mov sp, x2
    blr x1
    mov sp, x29
    ldp x29, x30, [sp], #16
    .cfi_def_cfa sp, 0
    .cfi_restore x29
    .cfi_restore x30
    ret
#else
#error "only x86-64 and aarch64 are supported"
#endif
    .cfi_endproc
    .size stack_switch, . - stack_switch

    .section .note.GNU-stack, "", %progbits
