/* The machine code that diderotc copies into the objects that it writes. It is data here, and depends on no address.
 *
 * stub_new_world ends with a word that holds the distance from there to a table of pointers:
 *
 *     void *library = dlopen(path, RTLD_NOW);
 *     void *(*make)(const char *) = library ? dlsym(library, entry) : NULL;
 *     if (make)
 *         return make(description);
 *     warnx(format, dlerror());
 *     return NULL;
 *
 * stub_forward ends with three words: a DropinCall, a variable's number, and what to return for a NULL world. */

/* The table, as library.c fills it. */
#define DLOPEN 0
#define DLSYM 8
#define DLERROR 16
#define WARNX 24
#define PATH 32
#define ENTRY 40
#define FORMAT 48
#define DESCRIPTION 56

/* A DropinHead. */
#define VARIABLE 0
#define CALLS 8

#define RTLD_NOW 2

    .section .rodata
    .globl stub_new_world, stub_new_world_end, stub_forward, stub_forward_end
    .balign 4

#if defined(__x86_64__)

stub_new_world:
    push %rbx
    lea .Ltable(%rip), %rbx
    movslq (%rbx), %rax
    add %rax, %rbx
    mov PATH(%rbx), %rdi
    mov $RTLD_NOW, %esi
    call *DLOPEN(%rbx)
    test %rax, %rax
    jz 1f
    mov %rax, %rdi
    mov ENTRY(%rbx), %rsi
    call *DLSYM(%rbx)
    test %rax, %rax
    jz 1f
    mov DESCRIPTION(%rbx), %rdi
    pop %rbx
    jmp *%rax
1:  call *DLERROR(%rbx)
    mov %rax, %rsi
    mov FORMAT(%rbx), %rdi
    xor %eax, %eax
    call *WARNX(%rbx)
    xor %eax, %eax
    pop %rbx
    ret
    .balign 4
.Ltable:
    .long 0
stub_new_world_end:

stub_forward:
    test %rdi, %rdi
    jz 1f
    mov .Lvariable(%rip), %eax
    mov %eax, VARIABLE(%rdi)
    mov .Lcall(%rip), %eax
    mov CALLS(%rdi), %r11
    jmp *(%r11, %rax, 8)
1:  mov .Lwithout_world(%rip), %eax
    ret

#elif defined(__aarch64__)

stub_new_world:
    stp x19, x30, [sp, #-16]!
    adr x19, .Ltable
    ldrsw x0, [x19]
    add x19, x19, x0
    ldr x0, [x19, #PATH]
    mov w1, #RTLD_NOW
    ldr x16, [x19, #DLOPEN]
    blr x16
    cbz x0, 1f
    ldr x1, [x19, #ENTRY]
    ldr x16, [x19, #DLSYM]
    blr x16
    cbz x0, 1f
    mov x16, x0
    ldr x0, [x19, #DESCRIPTION]
    ldp x19, x30, [sp], #16
    br x16
1:  ldr x16, [x19, #DLERROR]
    blr x16
    mov x1, x0
    ldr x0, [x19, #FORMAT]
    ldr x16, [x19, #WARNX]
    blr x16
    mov x0, #0
    ldp x19, x30, [sp], #16
    ret
.Ltable:
    .long 0
stub_new_world_end:

stub_forward:
    cbz x0, 1f
    ldr w16, .Lvariable
    str w16, [x0, #VARIABLE]
    ldr w16, .Lcall
    ldr x17, [x0, #CALLS]
    ldr x16, [x17, x16, lsl #3]
    br x16
1:  ldr w0, .Lwithout_world
    ret

#else
#error "diderotc writes objects for x86-64 and aarch64 only"
#endif

    .balign 4
.Lcall:
    .long 0
.Lvariable:
    .long 0
.Lwithout_world:
    .long 0
stub_forward_end:

    .section .note.GNU-stack, "", %progbits
