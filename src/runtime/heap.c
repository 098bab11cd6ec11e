#include "runtime/heap.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "runtime/pack.h"

enum { WORD = 4, CHUNK_BYTES = 32 << 10, LEAST_THRESHOLD = 4 << 20 };

/* Blocks tile the heap. Positions in a block count words from its start; a sequence's tag is its own position. */
typedef struct {
    _Atomic uint32_t edges[2]; /* by Side: of the part that views cover */
    uint32_t words;
    uint32_t new_place; /* while collecting: 0 for garbage, or else 1 + the new offset in headers */
} Block;

enum { HEADER_WORDS = sizeof(Block) / WORD };
static const uint64_t max_block_words = UINT32_MAX - 2 * HEADER_WORDS;
static const uint64_t max_capacity = (uint64_t)UINT32_MAX * sizeof(Block) & ~(uint64_t)0xFFFFF;

static Block *block_at(const Heap *heap, size_t offset) { return (Block *)(heap->base + offset); }
static size_t offset_of_block(int64_t offset, int32_t tag) { return (size_t)offset - (size_t)(uint32_t)tag * WORD; }

void heap_init(Heap *heap) { *heap = (Heap){.threshold = LEAST_THRESHOLD, .lock = PTHREAD_MUTEX_INITIALIZER}; }

void heap_free(Heap *heap)
{
    if (heap->base)
        munmap(heap->base, heap->capacity);
    charge_drop(&heap->charge);
}

/* Gives pages back to the system. It keeps those below `ample` for the next allocations, unless they are paid for. */
static void shrink(Heap *heap, size_t live, size_t ample)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    const size_t keep = divide_up(heap->charge.budget ? live : ample, page) * page;
    if (keep < heap->top)
        madvise(heap->base + keep, heap->top - keep, MADV_DONTNEED);
    charge_set(&heap->charge, MIN(live, heap->charge.bytes));
}

void heap_clear(Heap *heap)
{
    shrink(heap, 0, 2 * (size_t)LEAST_THRESHOLD);
    heap->top = heap->live = 0;
    heap->threshold = LEAST_THRESHOLD;
    atomic_store(&heap->is_crowded, false);
}

/* Only addresses are taken. Stopping short of the machine's memory makes a runaway program an error, not a kill. */
static void reserve_addresses(Heap *heap)
{
    size_t bytes = MIN((size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE) / 2, max_capacity);
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0)
        bytes = MIN(bytes, limit.rlim_cur / 4);
    for (; !heap->base && bytes >= 2 * (size_t)LEAST_THRESHOLD; bytes /= 2) {
        void *base = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (base != MAP_FAILED) {
            heap->base = base;
            heap->capacity = bytes;
        }
    }
}

static int64_t take_chunk(Heap *heap, size_t bytes)
{
    int64_t offset = -1;
    pthread_mutex_lock(&heap->lock);
    if (!heap->base)
        reserve_addresses(heap);
    if (bytes <= heap->capacity - heap->top && charge_set(&heap->charge, heap->top + bytes)) {
        offset = (int64_t)heap->top;
        heap->top += bytes;
        /* Under a limit, garbage may take half of what is left. */
        if (heap->top > heap->threshold || (double)(heap->top - heap->live) > budget_room())
            atomic_store(&heap->is_crowded, true);
    }
    pthread_mutex_unlock(&heap->lock);
    return offset;
}

static void fill_rest(Heap *heap, const HeapCursor *cursor)
{
    if (cursor->next < cursor->end)
        *block_at(heap, cursor->next) = (Block){.words = (uint32_t)((cursor->end - cursor->next) / WORD)};
}

/* A block of at least `words`, header included. Returns its offset, or -1. */
static int64_t allocate(Heap *heap, HeapCursor *cursor, uint64_t words)
{
    if (words > max_block_words)
        return -1;
    const size_t bytes = divide_up(words, HEADER_WORDS) * sizeof(Block);
    int64_t offset = (int64_t)cursor->next;
    if (bytes <= cursor->end - cursor->next) {
        cursor->next += bytes;
    } else if (bytes > CHUNK_BYTES / 4) {
        offset = take_chunk(heap, bytes);
    } else {
        offset = take_chunk(heap, CHUNK_BYTES);
        if (offset < 0)
            return -1;
        fill_rest(heap, cursor);
        cursor->next = (size_t)offset + bytes;
        cursor->end = (size_t)offset + CHUNK_BYTES;
    }
    if (offset >= 0)
        *block_at(heap, (size_t)offset) = (Block){.words = (uint32_t)(bytes / WORD)};
    return offset;
}

int64_t heap_allocate_brief(Heap *heap, HeapCursor *cursor, size_t bytes)
{
    if (bytes > cursor->brief_end - cursor->brief_next) {
        const size_t size = MAX(MAX(2 * (cursor->brief_end - cursor->brief_begin), bytes), CHUNK_BYTES);
        const int64_t block = allocate(heap, cursor, HEADER_WORDS + size / WORD);
        if (block < 0)
            return -1;
        cursor->brief_begin = cursor->brief_next = (size_t)block + sizeof(Block);
        cursor->brief_end = cursor->brief_begin + size;
    }
    cursor->brief_next += bytes;
    return (int64_t)(cursor->brief_next - bytes);
}

static uint64_t room_beside(const Heap *heap, Sequence sequence, uint64_t words, Side side)
{
    if (!sequence.tag)
        return 0;
    const uint32_t position = (uint32_t)sequence.tag;
    if (side == SIDE_FRONT)
        return position - HEADER_WORDS;
    return block_at(heap, offset_of_block(sequence.offset, sequence.tag))->words - position - words;
}

static bool claim(Heap *heap, Sequence sequence, uint64_t words, Side side, uint64_t more)
{
    if (!sequence.tag || room_beside(heap, sequence, words, side) < more)
        return false;
    Block *block = block_at(heap, offset_of_block(sequence.offset, sequence.tag));
    uint32_t edge = (uint32_t)sequence.tag + (side == SIDE_FRONT ? 0 : (uint32_t)words);
    const uint32_t moved = (uint32_t)(side == SIDE_FRONT ? edge - more : edge + more);
    /* The load spares a sequence that all threads share from being written by each. */
    return atomic_load_explicit(&block->edges[side], memory_order_relaxed) == edge &&
           atomic_compare_exchange_strong_explicit(&block->edges[side], &edge, moved, memory_order_relaxed,
                                                   memory_order_relaxed);
}

/* Copies to a block of its own, with `more` claimed. The other side keeps its room, or growing at both ends in turn
 * would copy every time. */
static bool relocate(Heap *heap, HeapCursor *cursor, Sequence *sequence, uint64_t words, Side side, uint64_t more)
{
    const Side other = side == SIDE_FRONT ? SIDE_BACK : SIDE_FRONT;
    uint64_t room[2];
    room[side] = more + words + MIN(3 * more, 32);
    room[other] = MIN(room_beside(heap, *sequence, words, other), words);
    const int64_t offset = allocate(heap, cursor, HEADER_WORDS + room[SIDE_FRONT] + words + room[SIDE_BACK]);
    if (offset < 0)
        return false;
    const uint32_t position = (uint32_t)(HEADER_WORDS + room[SIDE_FRONT]);
    Block *block = block_at(heap, (size_t)offset);
    atomic_init(&block->edges[SIDE_FRONT], (uint32_t)(position - (side == SIDE_FRONT ? more : 0)));
    atomic_init(&block->edges[SIDE_BACK], (uint32_t)(position + words + (side == SIDE_BACK ? more : 0)));
    memcpy((char *)block + (size_t)position * WORD, heap->base + sequence->offset, words * WORD);
    sequence->offset = offset + (int64_t)position * WORD;
    sequence->tag = (int32_t)position;
    return true;
}

char *heap_extend(Heap *heap, HeapCursor *cursor, Sequence *sequence, Side side, int32_t more, uint32_t size)
{
    if (more > INT32_MAX - sequence->length)
        return NULL;
    const uint64_t words = (uint64_t)sequence->length * (size / WORD), more_words = (uint64_t)more * (size / WORD);
    if (!claim(heap, *sequence, words, side, more_words) && !relocate(heap, cursor, sequence, words, side, more_words))
        return NULL;
    sequence->length += more;
    if (side == SIDE_BACK)
        return heap->base + sequence->offset + words * WORD;
    sequence->offset -= (int64_t)more_words * WORD;
    sequence->tag = (int32_t)((uint32_t)sequence->tag - more_words);
    return heap->base + sequence->offset;
}

/* ---- Collecting: mark, plan the new places, update the sequences, slide the blocks down ---- */

struct Collection {
    Heap *heap;
    bool is_marking;
    size_t traced;
};

void heap_close(Heap *heap, HeapCursor *cursor)
{
    fill_rest(heap, cursor);
    *cursor = (HeapCursor){0};
}

void heap_trace(Collection *collection, void *offset, int32_t tag)
{
    collection->traced++;
    if (!tag)
        return;
    Block *block = block_at(collection->heap, offset_of_block(load_int(offset, 8), tag));
    if (collection->is_marking) {
        block->new_place = 1;
        return;
    }
    const size_t moved = (block->new_place - 1) * sizeof(Block) + (size_t)(uint32_t)tag * WORD;
    memcpy(offset, &moved, 8);
}

/* Returns the bytes that are live. */
static size_t plan(const Heap *heap)
{
    size_t live = 0;
    for (size_t at = 0; at < heap->top; at += (size_t)block_at(heap, at)->words * WORD) {
        Block *block = block_at(heap, at);
        if (block->new_place) {
            block->new_place = (uint32_t)(live / sizeof(Block) + 1);
            live += (size_t)block->words * WORD;
        }
    }
    return live;
}

static void slide(const Heap *heap)
{
    for (size_t at = 0, to = 0; at < heap->top;) {
        Block *block = block_at(heap, at);
        const size_t bytes = (size_t)block->words * WORD;
        if (block->new_place) {
            block->new_place = 0;
            memmove(heap->base + to, block, bytes);
            to += bytes;
        }
        at += bytes;
    }
}

void heap_collect(Heap *heap, void (*trace)(Collection *collection, void *data), void *data)
{
    Collection collection = {.heap = heap, .is_marking = true};
    trace(&collection, data);
    const size_t live = plan(heap);
    collection.is_marking = false;
    trace(&collection, data);
    slide(heap);
    /* The next collection waits for as much allocation as this one's work, which keeps the cost amortized. */
    const size_t allowance = LEAST_THRESHOLD + live + collection.traced * sizeof(Sequence);
    heap->threshold = live + MIN(allowance, (heap->capacity - live) / 2);
    shrink(heap, live, 2 * heap->threshold);
    heap->top = heap->live = live;
    heap->collections++;
    atomic_store(&heap->is_crowded, false);
}
