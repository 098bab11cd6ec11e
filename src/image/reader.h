/* A file being read. Its size is always known, so a header's claims can be checked before memory is spent on them.
 * Messages leave it to the caller to name the file. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "base/text.h"

typedef struct {
    const char *path;
    FILE *file;
    int64_t size;
    Text piped;       /* all that a pipe held, which `file` then reads */
    bool maps;        /* the user asked for raw samples to be mapped into memory */
    const char *part; /* the name of the array that the user asked for, or NULL */

    Text line; /* the last one read, without its ending */
    int64_t line_number;
} Reader;

/* The path `-` is standard input. Close the reader even if this fails. */
diderot_status reader_open(Reader *reader, const char *path);
/* For a file that the user did not name, such as a header's data file: it may be no pipe, and `-` is just a name. */
diderot_status reader_open_regular(Reader *reader, const char *path);
void reader_close(Reader *reader);

int64_t reader_position(const Reader *reader);
int64_t reader_remaining(const Reader *reader);
diderot_status reader_seek(Reader *reader, int64_t position);
diderot_status reader_read(Reader *reader, void *out, size_t bytes);

/* Reads up to LF, CRLF or CR. Returns false at the end of the file, and on a failure, which reader_status reports. */
bool reader_next_line(Reader *reader);
diderot_status reader_status(const Reader *reader);
/* Puts the number of the current line before the message, if `status` is a failure. */
diderot_status reader_at_line(const Reader *reader, diderot_status status);

/* Cuts blanks from both ends, in place. */
char *trim_blanks(char *text);
/* Other than tabs. In a header they are damage, which could turn a known word into one that is ignored. */
bool has_control_characters(const char *text);
/* Makes a piece of a file fit for a message, in place: short, and with no control characters. */
const char *excerpt(char *text);
