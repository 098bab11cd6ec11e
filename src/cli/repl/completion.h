/* What Tab can make of the text before the cursor. */
#pragma once

#include "cli/repl/session.h"

typedef struct {
    const char *text;  /* that replaces the word */
    const char *label; /* in a list of choices */
} Choice;

typedef struct {
    Arena *arena;
    const char *word;     /* the end of the line that is being completed */
    LIST(Choice) choices; /* sorted by label, with no two alike */
    bool are_symbols;     /* so their texts do not start with the word */
} Completion;

Completion complete(Session *s, const char *line);
