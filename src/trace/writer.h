/* Writes a trace file from many threads. A failure is kept until the file is closed, so that a run need not stop. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "trace/records.h"

typedef struct TraceFile TraceFile;

/* One thread's records that are not yet in the file. Set the first two, and zero the rest. */
typedef struct {
    TraceFile *file;
    uint32_t thread;
    char *bytes;
    size_t used, capacity;
} TraceStream;

/* Fails if `path` holds anything but a trace, such as the program or its data, which opening it would destroy. */
diderot_status trace_file_check_replaceable(const char *path);
/* Creates or empties the file, and writes its header. */
diderot_status trace_file_open(const char *path, TraceFile **file);
/* Makes the file end here, for the reason that an errno gives. */
void trace_file_give_up(TraceFile *file, int error);
/* The first failure since it was opened. */
diderot_status trace_file_status(TraceFile *file);
/* Returns the same. Close its streams first. */
diderot_status trace_file_close(TraceFile *file);

/* Appends a record: the struct at `record`, whose head is filled in here, and then `tail_bytes` of `tail`. */
void trace_put(TraceStream *stream, TraceKind kind, const void *record, size_t bytes, const void *tail,
               size_t tail_bytes);
/* Writes what the stream holds as a chunk. */
void trace_stream_flush(TraceStream *stream);
/* Flushes it, and frees its memory. */
void trace_stream_close(TraceStream *stream);
