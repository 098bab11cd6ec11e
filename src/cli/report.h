/* Messages on standard error, and exit statuses. */
#pragma once

#include <diderot/diderot.h>

typedef enum {
    EXIT_OK = 0,
    EXIT_ERROR = 1, /* in the program, its inputs or its run */
    EXIT_USAGE = 2, /* a wrong command line */
} ExitStatus;

#define REPORT_FORMAT __attribute__((format(printf, 1, 2)))

/* The name that messages start with; "diderot" unless this is called. The pointer is kept. */
void report_as(const char *command);

/* `COMMAND: error: message`. Returns EXIT_ERROR. */
ExitStatus report_error(const char *format, ...) REPORT_FORMAT;
/* The same, but returns EXIT_USAGE. */
ExitStatus report_misuse(const char *format, ...) REPORT_FORMAT;
void report_warning(const char *format, ...) REPORT_FORMAT;
/* `COMMAND: message` */
void report_news(const char *format, ...) REPORT_FORMAT;

/* Reports the library's message unless `status` is DIDEROT_OK, and returns the exit status that suits it. */
ExitStatus report_status(diderot_status status);
/* Shows a warning from the library, which may already start with a place in the source. */
void report_library_warning(const char *text, size_t length);
/* Text in the form of a diagnostic's, with no final newline. */
void report_located(diderot_severity severity, const char *text, size_t length);
void report_diagnostics(const diderot_diagnostics *diagnostics);

/* The message of the first error that was reported, perhaps cut short, or "". */
const char *report_first_error(void);

/* Fails, with a message, if not all that was written to standard output has arrived. */
ExitStatus report_flush(void);
