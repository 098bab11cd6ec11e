/* What the fuzzers of programs share. An input is a program as it stands, so `diderot check` takes a finding too.
 *
 * Words anywhere in it choose options, as in `// --double -Cn=3 --lanes=4`, and a line `//NAME:TEXT` sets an input. */
#pragma once

#include <diderot/diderot.h>

#include "api/internal.h"

enum { MAX_OPTIONS = 24 };

typedef struct {
    char *source;
    char constant[256];
    const char *options[MAX_OPTIONS + 1];
    diderot_program *program; /* NULL if it was refused */
} Attempt;

/* Compiles, and checks what the diagnostics promise. */
void attempt_begin(Attempt *attempt, const uint8_t *data, size_t size);
void attempt_end(Attempt *attempt);

/* A world whose inputs are set as the source says, where they take that. */
diderot_world *attempt_world(const Attempt *attempt);

/* Makes the listing and drops it. */
void list_stage(diderot_world *world, diderot_internal_stage stage);

/* A failure must be one that the user can be blamed for. Returns whether the call succeeded. */
bool succeeded(diderot_status status);
