/* A growing string on the heap, and conversions of numbers that ignore the host's locale. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

/* Starts zeroed. After an allocation fails, `failed` stays set and appending does nothing. */
typedef struct {
    char *bytes;
    size_t length, capacity;
    bool failed;
} Text;

void text_append(Text *text, const char *bytes, size_t length);
void text_printf(Text *text, const char *format, ...) PRINTF_LIKE(2, 3);
void text_vprintf(Text *text, const char *format, va_list values) PRINTF_LIKE(2, 0);
/* Never NULL, and valid until the next change. */
const char *text_string(const Text *text);
void text_free(Text *text);

/* strtod in the C locale. */
double text_to_real(const char *text, const char **end);
/* Reads true, t, yes, y, on or 1, or false, f, no, n, off or 0, in any case. Returns false for anything else. */
bool text_to_bool(const char *text, bool *value);
