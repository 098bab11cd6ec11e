/* Memory that is freed all at once, and lists that grow in it. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include "base/budget.h"

#define PRINTF_LIKE(format_at, values_at) __attribute__((format(printf, format_at, values_at)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* Starts zeroed. Allocation never returns NULL: it jumps to `out_of_memory`, which the owner sets first. It
 * also does so when the thread's guard says stop, which is how a compilation is broken off. */
typedef struct {
    struct ArenaBlock *blocks;
    char *next, *end;
    size_t bytes;
    Charge charge;
    jmp_buf *out_of_memory;
} Arena;

/* Zeroed memory for `count` items, aligned for any type. */
void *arena_alloc(Arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
void *arena_copy(Arena *arena, const void *items, size_t count, size_t size);
char *arena_string(Arena *arena, const char *text, size_t length);
char *arena_printf(Arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
char *arena_vprintf(Arena *arena, const char *format, va_list values) PRINTF_LIKE(2, 0);
void arena_free(Arena *arena);

#define arena_new(arena, T) ((T *)arena_alloc(arena, 1, sizeof(T)))
#define arena_array(arena, T, count) ((T *)arena_alloc(arena, count, sizeof(T)))

/* A list starts zeroed. Pushing may move its items, so `item` must not itself push to the list. */
#define LIST(T)                                                                                                        \
    struct {                                                                                                           \
        T *items;                                                                                                      \
        uint32_t count, capacity;                                                                                      \
    }

void *arena_reserve(Arena *arena, void *items, uint32_t count, uint32_t *capacity, size_t size)
    __attribute__((returns_nonnull));

#define list_push(arena, list, ...)                                                                                    \
    do {                                                                                                               \
        (list).items = (__typeof__((list).items))arena_reserve(arena, (void *)(list).items, (list).count,              \
                                                               &(list).capacity, sizeof(__typeof__(*(list).items)));   \
        (list).items[(list).count] = (__VA_ARGS__);                                                                    \
        (list).count++;                                                                                                \
    } while (0)

/* `item` points at each element in turn. */
#define list_each(item, list)                                                                                          \
    for (__typeof__(*(list).items) *item = (list).items; (item) && (item) < (list).items + (list).count; (item)++)
