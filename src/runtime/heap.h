/* The memory of a world's dynamic sequences: one range of addresses, compacted while no strand runs.
 *
 * A sequence is a view of part of a block. A block knows the part that any view covers, so a sequence that ends where
 * that part ends can grow in place unseen. An atomic exchange picks the one thread that may. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/module.h"

typedef struct {
    char *base; /* NULL until the first allocation */
    size_t capacity, top;
    size_t live; /* after the last collection */
    size_t threshold;
    Charge charge; /* for the pages that have been touched */
    uint64_t collections;
    atomic_bool is_crowded; /* it is time to collect */
    pthread_mutex_t lock;
} Heap;

/* Where one thread allocates. Starts zeroed. */
typedef struct {
    size_t next, end;
    size_t brief_begin, brief_next, brief_end; /* for sequences that last until heap_drop_brief */
} HeapCursor;

typedef enum { SIDE_FRONT, SIDE_BACK } Side;

void heap_init(Heap *heap);
void heap_free(Heap *heap);
/* Forgets every sequence. No cursor may be used again. */
void heap_clear(Heap *heap);

/* Makes `*sequence` longer on one side by `more` elements, at least 1, of `size` bytes each, and returns the place
 * for them. Returns NULL when memory runs out. */
char *heap_extend(Heap *heap, HeapCursor *cursor, Sequence *sequence, Side side, int32_t more, uint32_t size);

/* Room for `bytes` of a brief sequence, whose tag is 0. Returns its offset, or -1. */
int64_t heap_allocate_brief(Heap *heap, HeapCursor *cursor, size_t bytes);
static inline void heap_drop_brief(HeapCursor *cursor) { cursor->brief_next = cursor->brief_begin; }

/* To collect: close every cursor, then call heap_collect. Its `trace` must pass the offset and tag of every live
 * sequence, each once, to heap_trace. */
typedef struct Collection Collection;
void heap_close(Heap *heap, HeapCursor *cursor);
void heap_collect(Heap *heap, void (*trace)(Collection *collection, void *data), void *data);
void heap_trace(Collection *collection, void *offset, int32_t tag);
