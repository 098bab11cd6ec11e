/* Writes the files of one array beside their targets, and moves them into place once all are complete. Devices and
 * pipes are written directly. Messages leave it to the caller to name the file. */
#pragma once

#include <signal.h>
#include <stdio.h>

#include "base/error.h"
#include "base/text.h"
#include "image/layout.h"

typedef struct {
    FILE *file;
    Text target, temporary; /* the second is empty for a file that is written directly */
} PendingFile;

typedef struct {
    PendingFile files[4]; /* lengths and elements, each perhaps with a detached header */
    uint32_t count;
    sigset_t old_signals;
} Writer;

/* Until writer_end, a closed pipe is an error and not a signal. */
void writer_begin(Writer *writer);
/* The path `-` is standard output. */
diderot_status writer_open(Writer *writer, const char *path, FILE **file);
/* Commits the files if `status` is DIDEROT_OK, and otherwise removes them and returns it. */
diderot_status writer_end(Writer *writer, diderot_status status);

/* Failures wait for writer_flush. */
void writer_write(FILE *file, const void *bytes, size_t count);
/* All samples of `layout` in C order, converted to `sample`, in the host's byte order. */
void writer_write_samples(FILE *file, const Layout *layout, SampleType sample);
void writer_printf(FILE *file, const char *format, ...) PRINTF_LIKE(2, 3);
diderot_status writer_flush(FILE *file);

/* All of the above for a single file, in the C locale. These two do name the file in their messages. */
typedef diderot_status FileFiller(FILE *file, void *context);
diderot_status writer_save(const char *path, FileFiller *fill, void *context);
diderot_status writer_save_bytes(const char *path, const void *bytes, size_t count);

/* Fails if writer_open would, as far as can be told without writing. */
diderot_status writer_check(const char *path);
