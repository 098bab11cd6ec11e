/* Comparing and splitting strings. */
#pragma once

#include <stdbool.h>
#include <string.h>
#include <strings.h>

static inline bool equals(const char *a, const char *b) { return strcmp(a, b) == 0; }

/* In any case. `extension` starts with its dot. */
static inline bool has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, extension) == 0;
}

static inline bool is_named_like_program(const char *path)
{
    return has_extension(path, ".diderot") || has_extension(path, ".ddro");
}

/* Cuts a word from the front of `*line`. "" at its end. */
static inline char *next_word(char **line)
{
    char *word = *line + strspn(*line, " \t");
    *line = word + strcspn(word, " \t");
    if (**line)
        *(*line)++ = '\0';
    return word;
}
