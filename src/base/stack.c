#include "base/stack.h"

#include <ffi.h>
#include <pthread.h>
#include <sys/mman.h>

#if __has_include(<sanitizer/common_interface_defs.h>)
#include <sanitizer/common_interface_defs.h>
#pragma weak __sanitizer_start_switch_fiber
#pragma weak __sanitizer_finish_switch_fiber
#define HAS_SANITIZER_INTERFACE
#endif

enum {
    GUARD_BYTES = 1 << 20,
    RED_ZONE_BYTES = 256, /* below the stack pointer, which the ABI may let a function use */
};

/* Calls `work` with the stack pointer at `top`, after storing the old one in `*left_at` (stack_switch.S). */
void stack_switch(void *job, void (*work)(void *job), char *top, char **left_at);

typedef struct {
    const void *bottom;
    size_t size;
} Extent;

/* One call on another stack. */
typedef struct {
    ffi_cif interface;
    StackCall *call;
    void *values[MAX_STACK_ARGUMENTS];
    ffi_arg result;
    Extent left; /* for AddressSanitizer, which must be told of each switch */
    char *left_at;
} Excursion;

static _Thread_local Excursion *from_host; /* while this thread is on a stack of our own */

/* ---- The host's stack ---- */

static _Thread_local Extent thread; /* of no size if memory ran out while looking for it */

static Extent find_thread_stack(void)
{
    void *bottom = NULL;
    size_t size = 0;
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &bottom, &size);
        pthread_attr_destroy(&attributes);
    }
    return (Extent){bottom, size};
}

/* Nothing is known of a coroutine's stack, which lies outside its thread's. */
bool stack_is_short(void)
{
    if (from_host)
        return false;
    if (!thread.size)
        thread = find_thread_stack();
    const uintptr_t room = (uintptr_t)__builtin_frame_address(0) - (uintptr_t)thread.bottom;
    return room < STACK_ROOM || room > thread.size;
}

bool stack_is_own(void) { return from_host != NULL; }

/* ---- Our own. A thread keeps one between calls, and needs more only if its callbacks call the library. ---- */

static pthread_key_t spare_key;
static bool has_spare_key;

static void unmap_stack(void *mapping) { munmap(mapping, GUARD_BYTES + OWN_STACK_BYTES); }
static void make_spare_key(void) { has_spare_key = pthread_key_create(&spare_key, unmap_stack) == 0; }

static char *take_stack(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_spare_key);
    char *mapping = has_spare_key ? pthread_getspecific(spare_key) : NULL;
    if (mapping) {
        pthread_setspecific(spare_key, NULL);
        return mapping;
    }
    mapping = mmap(NULL, GUARD_BYTES + OWN_STACK_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (mapping == MAP_FAILED)
        return NULL;
    if (mprotect(mapping + GUARD_BYTES, OWN_STACK_BYTES, PROT_READ | PROT_WRITE) == 0)
        return mapping;
    unmap_stack(mapping);
    return NULL;
}

static void return_stack(char *mapping)
{
    if (!thread.size || !has_spare_key || pthread_getspecific(spare_key) ||
        pthread_setspecific(spare_key, mapping) != 0)
        unmap_stack(mapping);
}

/* ---- Switching ---- */

// NOLINTBEGIN(readability-non-const-parameter)
static void announce_switch(void **kept, Extent to)
{
#ifdef HAS_SANITIZER_INTERFACE
    if (__sanitizer_start_switch_fiber)
        __sanitizer_start_switch_fiber(kept, to.bottom, to.size);
#endif
    (void)kept, (void)to;
}

static void confirm_switch(void *kept, Extent *from)
{
#ifdef HAS_SANITIZER_INTERFACE
    if (__sanitizer_finish_switch_fiber)
        __sanitizer_finish_switch_fiber(kept, &from->bottom, &from->size);
#endif
    (void)kept, (void)from;
}
// NOLINTEND(readability-non-const-parameter)

static void arrive(void *job)
{
    Excursion *excursion = job;
    confirm_switch(NULL, &excursion->left);
    ffi_call(&excursion->interface, excursion->call->function, &excursion->result, excursion->values);
    announce_switch(NULL, excursion->left);
}

static void make_excursion(Excursion *excursion, ffi_type *result, Extent to, char *top)
{
    ffi_type *types[MAX_STACK_ARGUMENTS];
    unsigned count = 0;
    for (; count < MAX_STACK_ARGUMENTS && excursion->call->arguments[count].kind; count++) {
        StackArgument *argument = &excursion->call->arguments[count];
        types[count] = argument->kind == ARGUMENT_REAL ? &ffi_type_double : &ffi_type_pointer;
        excursion->values[count] = argument->kind == ARGUMENT_REAL ? (void *)&argument->real : &argument->word;
    }
    ffi_prep_cif(&excursion->interface, FFI_DEFAULT_ABI, count, result, types);
    void *kept = NULL;
    announce_switch(&kept, to);
    stack_switch(excursion, arrive, top, &excursion->left_at);
    confirm_switch(kept, &to);
    excursion->interface.arg_types = NULL;
}

bool stack_call_on_own(StackCall *call, diderot_status *status)
{
    char *mapping = take_stack();
    if (!mapping)
        return false;
    char *bottom = mapping + GUARD_BYTES;
    Excursion excursion = {.call = call};
    from_host = &excursion;
    make_excursion(&excursion, status ? &ffi_type_sint : &ffi_type_void, (Extent){bottom, OWN_STACK_BYTES},
                   bottom + OWN_STACK_BYTES);
    from_host = NULL;
    return_stack(mapping);
    if (status)
        *status = (diderot_status)excursion.result;
    return true;
}

void stack_call_on_host(StackCall *call)
{
    Excursion *entry = from_host;
    from_host = NULL;
    make_excursion(&(Excursion){.call = call}, &ffi_type_void, entry->left, entry->left_at - RED_ZONE_BYTES);
    from_host = entry;
}
