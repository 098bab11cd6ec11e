/* A trace as a stream of bytes, which may come from a pipe or through gzip. Failures leave by figures_fail. */
#pragma once

#include "trace/figures/figures.h"

typedef struct {
    Figures *figures;
    struct gzFile_s *file;
    char *buffer;
    size_t capacity, start, end; /* the bytes from `start` to `end` are unread */
    uint64_t offset;             /* of `start`, in the trace */
} TraceInput;

void input_open(TraceInput *input, const char *path);
void input_close(TraceInput *input);
size_t input_refill(TraceInput *input, size_t bytes);

/* Makes `bytes` available at input_next, and returns that number, or less at the end of the file. */
static inline size_t input_fill(TraceInput *input, size_t bytes)
{
    return input->end - input->start >= bytes ? bytes : input_refill(input, bytes);
}

/* As aligned as `offset` is, up to 8. Valid until the next input_fill. */
static inline const void *input_next(const TraceInput *input) { return input->buffer + input->start; }

static inline void input_skip(TraceInput *input, size_t bytes)
{
    input->start += bytes;
    input->offset += bytes;
}

/* "FILE: the trace is damaged at byte N: ..." */
_Noreturn void input_damaged(const TraceInput *input, const char *format, ...) PRINTF_LIKE(2, 3);

/* Each reads to the end, and sets `is_complete` if the trace has one. */
void read_diderot_trace(TraceInput *input);
void read_halide_trace(TraceInput *input);
