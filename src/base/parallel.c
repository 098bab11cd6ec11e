#include "base/parallel.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/guard.h"
#include "base/memory.h"
#include "base/pool.h"

uint32_t parallel_threads(uint32_t wanted) { return wanted ? wanted : pool_default_threads(); }

static int64_t count_ranges(int64_t count, int64_t grain) { return count > 0 ? ((count - 1) / grain) + 1 : 0; }

/* ---- For ---- */

typedef struct {
    int64_t count, grain, ranges;
    RangeWork *work;
    void *data;
    bool gives_up;
    _Atomic int64_t next;
} Loop;

static void take_ranges(void *data, uint32_t seat)
{
    Loop *loop = data;
    for (int64_t range; (range = atomic_fetch_add_explicit(&loop->next, 1, memory_order_relaxed)) < loop->ranges;) {
        if (loop->gives_up && guard_check())
            return;
        const int64_t begin = range * loop->grain;
        loop->work(loop->data, begin, range + 1 < loop->ranges ? begin + loop->grain : loop->count, seat);
    }
}

static void run_loop(Loop *loop, uint32_t threads)
{
    pool_run(&(PoolJob){.work = take_ranges, .data = loop}, loop->ranges < threads ? (uint32_t)loop->ranges : threads);
}

void parallel_for(int64_t count, int64_t grain, uint32_t threads, RangeWork *work, void *data)
{
    run_loop(&(Loop){count, grain, count_ranges(count, grain), work, data}, threads);
}

diderot_status parallel_for_long(int64_t count, int64_t grain, uint32_t threads, RangeWork *work, void *data)
{
    run_loop(&(Loop){count, grain, count_ranges(count, grain), work, data, .gives_up = true}, threads);
    return guard_check();
}

/* ---- Scan ---- */

enum { SCAN_BLOCKS = 256, LEAST_SCAN_GRAIN = 1 << 16 };

typedef struct {
    int64_t *counts;
    int64_t grain;
    int64_t sums[SCAN_BLOCKS];
} Scan;

static int64_t scan_from(int64_t sum, int64_t *counts, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        const int64_t own = counts[i];
        counts[i] = sum;
        sum += own;
    }
    return sum;
}

static void sum_block(void *data, int64_t begin, int64_t end, uint32_t seat)
{
    (void)seat;
    Scan *scan = data;
    int64_t sum = 0;
    for (int64_t i = begin; i < end; i++)
        sum += scan->counts[i];
    scan->sums[begin / scan->grain] = sum;
}

static void scan_block(void *data, int64_t begin, int64_t end, uint32_t seat)
{
    (void)seat;
    Scan *scan = data;
    scan_from(scan->sums[begin / scan->grain], scan->counts + begin, end - begin);
}

int64_t parallel_scan(int64_t *counts, int64_t count, uint32_t threads)
{
    if (threads <= 2 || count <= LEAST_SCAN_GRAIN) /* sharing reads everything twice */
        return scan_from(0, counts, count);
    Scan scan = {counts, (count / SCAN_BLOCKS) + LEAST_SCAN_GRAIN};
    parallel_for(count, scan.grain, threads, sum_block, &scan);
    const int64_t total = scan_from(0, scan.sums, SCAN_BLOCKS);
    parallel_for(count, scan.grain, threads, scan_block, &scan);
    return total;
}

/* ---- Count, scan, emit ---- */

typedef struct {
    const Expansion *expansion;
    int64_t grain;
    int64_t *firsts;
} Expanding;

static void count_range(void *data, int64_t begin, int64_t end, uint32_t seat)
{
    (void)seat;
    const Expanding *job = data;
    job->firsts[begin / job->grain] = job->expansion->count(job->expansion->data, begin, end);
}

static void emit_range(void *data, int64_t begin, int64_t end, uint32_t seat)
{
    (void)seat;
    const Expanding *job = data;
    const int64_t *first = &job->firsts[begin / job->grain];
    if (first[1] > first[0])
        job->expansion->emit(job->expansion->data, begin, end, *first);
}

diderot_status parallel_expand(int64_t count, int64_t grain, uint32_t threads, const Expansion *expansion)
{
    const int64_t ranges = count_ranges(count, grain);
    Expanding job = {expansion, grain, calloc((size_t)ranges + 1, sizeof(int64_t))};
    if (!job.firsts)
        return fail_out_of_memory();
    parallel_for(count, grain, threads, count_range, &job);
    const diderot_status status = expansion->allocate(expansion->data, parallel_scan(job.firsts, ranges + 1, threads));
    if (!status)
        parallel_for(count, grain, threads, emit_range, &job);
    free(job.firsts);
    return status;
}

/* ---- Sort ---- */

enum { MOST_DIGIT_BITS = 11, MOST_BUCKETS = 1 << MOST_DIGIT_BITS, LEAST_SORT_GRAIN = 1 << 15 };

typedef struct {
    uint64_t varying;             /* the bits in which its keys differ from the very first */
    int64_t places[MOST_BUCKETS]; /* counts, and then where the next key of each bucket goes */
} SortBlock;

typedef struct {
    uint64_t *keys, *next_keys;
    char *values, *next_values;
    size_t value_bytes;
    int64_t grain;
    SortBlock *blocks;
    unsigned shift;
    uint64_t mask;
} Sort;

static void find_varying(void *data, int64_t begin, int64_t end, uint32_t seat)
{
    (void)seat;
    const Sort *sort = data;
    uint64_t varying = 0;
    for (int64_t i = begin; i < end; i++)
        varying |= sort->keys[i] ^ sort->keys[0];
    sort->blocks[begin / sort->grain].varying = varying;
}

static void count_digits(void *data, int64_t begin, int64_t end, uint32_t seat)
{
    (void)seat;
    const Sort sort = *(const Sort *)data;
    int64_t *counts = sort.blocks[begin / sort.grain].places;
    memset(counts, 0, (sort.mask + 1) * sizeof *counts);
    for (int64_t i = begin; i < end; i++)
        counts[(sort.keys[i] >> sort.shift) & sort.mask]++;
}

static inline void scatter_with(Sort sort, int64_t begin, int64_t end, int64_t value_bytes)
{
    int64_t *places = sort.blocks[begin / sort.grain].places;
    for (int64_t i = begin; i < end; i++) {
        const uint64_t key = sort.keys[i];
        const int64_t place = places[(key >> sort.shift) & sort.mask]++;
        /* There are too many streams of stores for the processor to look ahead in. */
        __builtin_prefetch(sort.next_keys + place + 8);
        sort.next_keys[place] = key;
        if (value_bytes) {
            __builtin_prefetch(sort.next_values + (place * value_bytes) + 32);
            memcpy(sort.next_values + (place * value_bytes), sort.values + (i * value_bytes), (size_t)value_bytes);
        }
    }
}

static void scatter(void *data, int64_t begin, int64_t end, uint32_t seat)
{
    (void)seat;
    const Sort *sort = data;
    switch (sort->value_bytes) {
    case 4: scatter_with(*sort, begin, end, 4); break;
    case 8: scatter_with(*sort, begin, end, 8); break;
    default: scatter_with(*sort, begin, end, 0); break;
    }
}

static void sort_by_digit(Sort *sort, int64_t count, uint32_t threads)
{
    parallel_for(count, sort->grain, threads, count_digits, sort);
    const int64_t block_count = count_ranges(count, sort->grain);
    int64_t place = 0;
    for (uint64_t bucket = 0; bucket <= sort->mask; bucket++)
        for (int64_t block = 0; block < block_count; block++)
            place = scan_from(place, &sort->blocks[block].places[bucket], 1);
    parallel_for(count, sort->grain, threads, scatter, sort);
    const Sort before = *sort;
    sort->keys = before.next_keys;
    sort->next_keys = before.keys;
    sort->values = before.next_values;
    sort->next_values = before.values;
}

static void copy_back(void *data, int64_t begin, int64_t end, uint32_t seat)
{
    (void)seat;
    const Sort *sort = data;
    const size_t count = (size_t)(end - begin), offset = (size_t)begin * sort->value_bytes;
    memcpy(sort->next_keys + begin, sort->keys + begin, count * sizeof *sort->keys);
    if (sort->value_bytes)
        memcpy(sort->next_values + offset, sort->values + offset, count * sort->value_bytes);
}

static void sort_by_all_digits(Sort *sort, int64_t count, uint32_t threads)
{
    const uint64_t *home = sort->keys;
    parallel_for(count, sort->grain, threads, find_varying, sort);
    uint64_t varying = 0;
    for (int64_t block = 0; block < count_ranges(count, sort->grain); block++)
        varying |= sort->blocks[block].varying;
    while (varying) {
        const int left = __builtin_popcountll(varying), passes = ((left - 1) / MOST_DIGIT_BITS) + 1;
        sort->shift = (unsigned)__builtin_ctzll(varying);
        sort->mask = ((uint64_t)1 << (((left - 1) / passes) + 1)) - 1;
        varying &= ~(sort->mask << sort->shift);
        sort_by_digit(sort, count, threads);
    }
    if (sort->keys != home)
        parallel_for(count, sort->grain, threads, copy_back, sort);
}

// NOLINTNEXTLINE(readability-non-const-parameter): the keys are written through `sort`
diderot_status parallel_sort(uint64_t *keys, void *values, size_t value_bytes, int64_t count, uint32_t threads)
{
    if (count < 2)
        return DIDEROT_OK;
    const int64_t share = count_ranges(count, threads);
    Sort sort = {.keys = keys, .values = values, .value_bytes = value_bytes};
    sort.grain = share > LEAST_SORT_GRAIN ? share : LEAST_SORT_GRAIN;
    uint64_t *spare = memory_new(count, sizeof *keys + value_bytes, "sorting");
    if (!spare)
        return DIDEROT_ERR_MEMORY;
    sort.next_keys = spare;
    sort.next_values = (char *)(spare + count);
    sort.blocks = memory_new(count_ranges(count, sort.grain), sizeof(SortBlock), "sorting");
    const diderot_status status = sort.blocks ? DIDEROT_OK : DIDEROT_ERR_MEMORY;
    if (!status)
        sort_by_all_digits(&sort, count, threads);
    memory_free(sort.blocks);
    memory_free(spare);
    return status;
}
