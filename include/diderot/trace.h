/** Reports on execution traces: those that the option `trace=FILE` records, and Halide's binary ones.
 *
 *  The rules of diderot.h on failure and ownership hold here too. Any number of threads may share a trace. */
#ifndef DIDEROT_TRACE_H
#define DIDEROT_TRACE_H

#include <diderot/diderot.h>

#ifdef __cplusplus
extern "C" {
#endif

/** The figures of one trace. */
typedef struct diderot_trace diderot_trace;

typedef enum diderot_trace_format {
    DIDEROT_TRACE_SUMMARY = 0,  /**< A screenful of plain text, with the findings. */
    DIDEROT_TRACE_HTML = 1,     /**< One page that works offline, under 20 MB. */
    DIDEROT_TRACE_JSON = 2,     /**< All that the page shows. */
    DIDEROT_TRACE_PERFETTO = 3, /**< The timeline, as JSON trace events. A Halide trace has none. */
} diderot_trace_format;

/** Analyzes a trace in one pass. It may be gzipped or a pipe, and "-" is standard input. A trace that was cut short is
 *  read up to its last whole record, and every report says so; a damaged one gives DIDEROT_ERR_FILE.
 *
 *  `settings` is NULL or a NULL-terminated list of:
 *  - "from=EVENT": the report plays back the events from that number on;
 *  - "memory=BYTES", with an optional K, M or G: cells are sampled if they need more than about this, from 512K to 2G;
 *    512M by default. */
DIDEROT_API diderot_status diderot_trace_load(const char *path, const char *const *settings, diderot_trace **trace);

/** Passes a report on `trace`, compared with `other` unless that is NULL, to `receive`, in one call. The text ends with
 *  a zero byte that `length` does not count, and lasts until `receive` returns. */
DIDEROT_API diderot_status diderot_trace_report(const diderot_trace *trace, const diderot_trace *other,
                                                diderot_trace_format format, diderot_text_callback *receive,
                                                void *context);

/** Writes that report to a file, which is replaced only when complete, or to standard output if `path` is "-". */
DIDEROT_API diderot_status diderot_trace_save(const diderot_trace *trace, const diderot_trace *other,
                                              diderot_trace_format format, const char *path);

DIDEROT_API void diderot_trace_free(diderot_trace *trace);

#ifdef __cplusplus
}
#endif

#endif
