/* The words of one compilation, each stored once, so that a name leads straight to its meaning. */
#pragma once

#include "base/map.h"
#include "frontend/tree.h"

typedef struct {
    const char *text;
    bool is_reserved;                    /* a keyword or punctuation */
    bool is_suspect;                     /* it occurs in code that did not parse, which may have declared it */
    bool is_misspelt;                    /* it holds a character that is no letter, and that has been reported */
    struct Binding *binding;             /* the innermost declaration */
    Symbol *state;                       /* the state variable with this name */
    LIST(struct Signature *) signatures; /* of the builtin with this spelling */
} Name;

/* Starts zeroed, but for the arena. */
typedef struct {
    Arena *arena;
    Map numbers;
    LIST(Name *) all;
} Names;

Name *name_intern(Names *names, const char *text, size_t length);
Name *name_of(Names *names, const char *text);
bool name_is(const Name *name, const char *text);

/* Advice for a word from the other dialect, an older paper or another language; NULL for other words. */
const char *foreign_word_hint(const char *word, int dialect);
