/* Items of one type in memory that grows. */
#pragma once

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/budget.h"

/* Starts zeroed. Sizes are in bytes. */
typedef struct {
    void *items;
    size_t size, capacity;
    Charge charge;
} Buffer;

/* Makes room for `more` bytes after the items. These three fail only when memory runs out, and then change nothing. */
static inline bool buffer_reserve(Buffer *buffer, size_t more)
{
    if (buffer->items && more <= buffer->capacity - buffer->size)
        return true;
    const size_t capacity = 2 * buffer->size + more + more / 4 + 256;
    void *items = charge_set(&buffer->charge, capacity) ? realloc(buffer->items, capacity) : NULL;
    if (!items)
        return false;
    buffer->items = items;
    buffer->capacity = capacity;
    return true;
}

/* The new bytes, not initialized, or NULL. */
static inline void *buffer_extend(Buffer *buffer, size_t more)
{
    if (!buffer_reserve(buffer, more))
        return NULL;
    buffer->size += more;
    return (char *)buffer->items + buffer->size - more;
}

static inline bool buffer_append(Buffer *buffer, const void *bytes, size_t size)
{
    void *end = buffer_extend(buffer, size);
    if (end && size)
        memcpy(end, bytes, size);
    return end != NULL;
}

static inline void buffer_free(Buffer *buffer)
{
    free(buffer->items);
    charge_drop(&buffer->charge);
    *buffer = (Buffer){0};
}
