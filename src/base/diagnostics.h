/* Errors and warnings about a source text. */
#pragma once

#include "base/size_limits.h"
#include "base/text.h"

/* Byte offsets into the source. Lines and columns are computed when needed. */
typedef struct {
    uint32_t begin, end;
} Span;

typedef struct {
    const char *name, *text;
    uint32_t length;
} Source;

/* Both count from 1; a column counts characters. */
typedef struct {
    uint32_t line, column;
} Place;

typedef enum { SEVERITY_ERROR, SEVERITY_WARNING, SEVERITY_NOTE } Severity;

typedef struct {
    Severity severity;
    Span span;
    const char *message;
} Diagnostic;

typedef struct {
    Arena *arena;
    Source source;
    LIST(Diagnostic) list;
    uint32_t error_count, warning_count;
    uint32_t note_count; /* on the last of those */
    bool muted;          /* it was dropped, so its notes are too */
} Diagnostics;

void diag_error(Diagnostics *diagnostics, Span at, const char *format, ...) PRINTF_LIKE(3, 4);
void diag_verror(Diagnostics *diagnostics, Span at, const char *format, va_list values) PRINTF_LIKE(3, 0);
void diag_warning(Diagnostics *diagnostics, Span at, const char *format, ...) PRINTF_LIKE(3, 4);
/* Adds to the error or warning before it. With the span {0}, a note takes that one's place and shows no line. */
void diag_note(Diagnostics *diagnostics, Span at, const char *format, ...) PRINTF_LIKE(3, 4);
/* Into the order of the source, each with its notes. */
void diag_sort(Diagnostics *diagnostics);

Place source_place(const Source *source, uint32_t offset);
/* Appends `FILE:LINE:COLUMN: error: message`, the source line and a caret line. */
void diag_format(const Source *source, const Diagnostic *diagnostic, Text *out);
