/* Writes the files of one array beside their targets, and moves them into place once all are complete. Devices and
 * pipes are written directly. Messages leave it to the caller to name the file. */
#pragma once

#include <signal.h>
#include <stdio.h>

#include "base/error.h"
#include "base/replacement.h"
#include "image/layout.h"

typedef struct {
    FILE *file;
    Text target;
    Replacement replacement; /* has no target for a file that is written directly */
    Text alias;              /* see writer_open_interim */
    unsigned alias_number;
} PendingFile;

typedef struct {
    PendingFile files[6]; /* lengths and elements, each perhaps with two detached headers */
    uint32_t count;
    sigset_t held_signals;
} Writer;

/* Until writer_end, a closed pipe or a limit on file sizes is an error and not a signal. */
void writer_begin(Writer *writer);
/* The path `-` is standard output. */
diderot_status writer_open(Writer *writer, const char *path, FILE **file);
/* A header and its data file cannot be replaced at one stroke. So the data, which was opened last, gets a second name,
 * and an interim header that names `*alias` takes the place of `path` first. Whenever the process is killed, the header
 * then matches its data. `*file` is NULL if there is no header to replace, or the file system has no links. */
diderot_status writer_open_interim(Writer *writer, const char *path, FILE **file, const char **alias);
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
