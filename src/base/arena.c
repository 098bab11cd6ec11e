#include "base/arena.h"

#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/guard.h"

enum { BLOCK_BYTES = 64 * 1024, ALIGNMENT = alignof(max_align_t) };

struct ArenaBlock {
    struct ArenaBlock *next;
    max_align_t data[];
};

static char *add_block(Arena *arena, size_t bytes)
{
    const bool may_grow = !guard_check() && charge_set(&arena->charge, arena->bytes + bytes);
    struct ArenaBlock *block = may_grow ? calloc(1, sizeof *block + bytes) : NULL;
    if (!block)
        longjmp(*arena->out_of_memory, 1);
    block->next = arena->blocks;
    arena->blocks = block;
    arena->bytes += bytes;
    return (char *)block->data;
}

void *arena_alloc(Arena *arena, size_t count, size_t size)
{
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX / 2)
        longjmp(*arena->out_of_memory, 1);
    bytes = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (bytes > BLOCK_BYTES / 4)
        return add_block(arena, bytes);
    if (!arena->next || bytes > (size_t)(arena->end - arena->next)) {
        arena->next = add_block(arena, BLOCK_BYTES);
        arena->end = arena->next + BLOCK_BYTES;
    }
    void *memory = arena->next;
    arena->next += bytes;
    return memory;
}

void *arena_copy(Arena *arena, const void *items, size_t count, size_t size)
{
    void *copy = arena_alloc(arena, count, size);
    if (count)
        memcpy(copy, items, count * size);
    return copy;
}

char *arena_string(Arena *arena, const char *text, size_t length)
{
    char *copy = arena_alloc(arena, length + 1, 1);
    if (length)
        memcpy(copy, text, length);
    return copy;
}

char *arena_vprintf(Arena *arena, const char *format, va_list values)
{
    va_list again;
    va_copy(again, values);
    const int length = vsnprintf(NULL, 0, format, again);
    va_end(again);
    const size_t bytes = length < 0 ? 1 : (size_t)length + 1;
    char *text = arena_alloc(arena, bytes, 1);
    (void)vsnprintf(text, bytes, format, values);
    return text;
}

char *arena_printf(Arena *arena, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    char *text = arena_vprintf(arena, format, values);
    va_end(values);
    return text;
}

void *arena_reserve(Arena *arena, void *items, uint32_t count, uint32_t *capacity, size_t size)
{
    if (count < *capacity)
        return items;
    if (count > UINT32_MAX / 2)
        longjmp(*arena->out_of_memory, 1);
    const uint32_t larger = count ? 2 * count : 4;
    void *moved = arena_alloc(arena, larger, size);
    if (count)
        memcpy(moved, items, count * size);
    *capacity = larger;
    return moved;
}

void arena_free(Arena *arena)
{
    while (arena->blocks) {
        struct ArenaBlock *next = arena->blocks->next;
        free(arena->blocks);
        arena->blocks = next;
    }
    charge_drop(&arena->charge);
    *arena = (Arena){0};
}
