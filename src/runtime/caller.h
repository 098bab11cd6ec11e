/* Running a callee on blocks of calls, on many threads. */
#pragma once

#include "runtime/calls.h"
#include "runtime/state.h"

enum { MAX_BLOCK_CALLS = CALL_PACKS * MAX_LANES };

typedef uint64_t FourIds __attribute__((vector_size(32), aligned(8), may_alias));

/* One thread's means to make calls. */
typedef struct {
    Worker *worker;
    Entry *entry;
    uint32_t lanes, capacity; /* the calls in a pack, and in a block */
    uint32_t scalar_bytes;
    char *columns;
    void *scratch;                     /* a task's own, which is freed at the end */
    uint64_t ids[MAX_BLOCK_CALLS + 3]; /* so that a FourIds may start at any of them */
} Caller;

static inline uint32_t block_capacity(const Callee *callee) { return CALL_PACKS * callee->code->lanes; }

static inline void *caller_column(const Caller *caller, uint32_t column)
{
    return caller->columns + (size_t)column * caller->capacity * caller->scalar_bytes;
}

/* Makes one pack's calls, from `first` on, in a block of `count`. */
static inline void caller_run_pack(Caller *caller, uint32_t first, uint32_t count)
{
    Worker *worker = caller->worker;
    worker->ids = caller->ids + first;
    caller->entry(&worker->context, caller->columns + (size_t)first * caller->scalar_bytes,
                  low_bits(MIN(count - first, caller->lanes)));
    if (worker->failed)
        worker_report(worker, 0);
}

/* Makes the first `count` calls of the block, whose `ids` order prints and failures. Returns false to stop the task. */
bool caller_run(Caller *caller, uint32_t count);

typedef struct {
    size_t count, grain; /* of the items that tasks take */
    void (*task)(Caller *caller, size_t begin, size_t end, const void *data);
    const void *data;
    const char *noun; /* for an id, in messages; NULL if there is just one call */
} CallJob;

diderot_status run_calls(World *world, const Callee *callee, const CallJob *job);

/* ---- Between arrays and columns ---- */

/* The values of one parameter. Scalar `s` of call `n` is at `data + n * stride + offsets[s]`. */
typedef struct {
    const Variable *parameter;
    SampleType sample; /* a real, or else SAMPLE_I64 */
    const char *data;
    int64_t stride;
    int64_t *offsets;
    Array *copy; /* which holds the data, if the host's array did not suit */
} Operand;

/* Converts one scalar of `count` calls, from `first` on, to numbers of `bytes` each. */
void operand_gather(const Operand *operand, uint32_t scalar, size_t first, uint32_t count, uint32_t bytes,
                    void *column);

static inline void caller_gather(const Caller *caller, const Operand *operand, size_t first, uint32_t count)
{
    const Variable *parameter = operand->parameter;
    for (uint32_t s = 0; s < parameter->type.width; s++)
        operand_gather(operand, s, first, count, caller->scalar_bytes, caller_column(caller, parameter->offset + s));
}

/* Stores each result of the block at its id, in an array from array_new_output(). */
void caller_scatter(const Caller *caller, const Variable *result, uint32_t count, char *values);
