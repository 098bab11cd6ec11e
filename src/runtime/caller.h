/* Running a callee on blocks of calls, on many threads. */
#pragma once

#include "runtime/calls.h"
#include "runtime/state.h"

enum { MAX_BLOCK_CALLS = CALL_PACKS * MAX_LANES };

/* One thread's means to make calls. */
typedef struct {
    Worker *worker;
    uint32_t capacity; /* calls in a block */
    uint32_t scalar_bytes;
    char *columns;
    void *scratch; /* a task's own, which is freed at the end */
    uint64_t ids[MAX_BLOCK_CALLS];
} Caller;

static inline uint32_t block_capacity(const Callee *callee) { return CALL_PACKS * callee->code->lanes; }

static inline void *caller_column(const Caller *caller, uint32_t column)
{
    return caller->columns + (size_t)column * caller->capacity * caller->scalar_bytes;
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

/* Stores each result of the block at its id, in an array from array_new_output(). */
void caller_scatter(const Caller *caller, const Variable *result, uint32_t count, char *values);
