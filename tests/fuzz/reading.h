/* What the fuzzers of files share. `--reader=NAME` picks a row of `fuzzed_readers`, so that each reader has a corpus
 * and a share of the time. With `--sound-seeds=N`, it is a finding if one of the first N inputs is refused. */
#pragma once

#include <diderot/diderot.h>
#include <limits.h>

#include "fuzz.h"

enum { MOST_FILES = 4 };

typedef struct {
    const char *name;
    /* Reads the files and uses what they hold. Returns whether they were accepted. `choice` varies with the input. */
    bool (*read)(const char *path, size_t choice);
    /* An input is cut at each NEXT_FILE of reading.c, and its parts get these names in a private folder. */
    const char *files[MOST_FILES];
    const char *start; /* of the inputs that are worth trying, or NULL */
    const char *path;  /* what to read, if not the first file */
    /* Puts checksums right, so that damage gets past them; or NULL. */
    void (*mend)(uint8_t *bytes, size_t size);
} FuzzedReader;

/* Ends with a row of zeros. */
extern const FuzzedReader fuzzed_readers[];

typedef struct {
    char text[PATH_MAX];
} PrivatePath;

PrivatePath private_path(const char *name);

/* Whether a call that reads succeeded. If not, it must have blamed the file, in text that is safe to print. */
bool was_accepted(diderot_status status);
