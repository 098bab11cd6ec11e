#include "base/text.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/budget.h"
#include "base/mode.h"

enum { UNCHECKED_BYTES = 1 << 20 }; /* so that there is always room for a message */

static bool reserve(Text *text, size_t more)
{
    if (text->failed || text->length + more < text->capacity)
        return !text->failed;
    const size_t capacity = 2 * (text->length + more) + 64;
    const bool fits = capacity <= UNCHECKED_BYTES || budget_has_room((double)capacity);
    char *bytes = fits ? realloc(text->bytes, capacity) : NULL;
    text->failed = !bytes;
    if (bytes) {
        text->bytes = bytes;
        text->capacity = capacity;
    }
    return !text->failed;
}

void text_append(Text *text, const char *bytes, size_t length)
{
    if (!length || !reserve(text, length))
        return;
    memcpy(text->bytes + text->length, bytes, length);
    text->length += length;
    text->bytes[text->length] = 0;
}

void text_vprintf(Text *text, const char *format, va_list values)
{
    locale_t host = uselocale(mode_c_locale());
    va_list again;
    va_copy(again, values);
    const int length = vsnprintf(NULL, 0, format, again);
    va_end(again);
    if (length > 0 && reserve(text, (size_t)length))
        text->length += (size_t)vsnprintf(text->bytes + text->length, (size_t)length + 1, format, values);
    uselocale(host);
}

void text_printf(Text *text, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    text_vprintf(text, format, values);
    va_end(values);
}

const char *text_string(const Text *text) { return text->length ? text->bytes : ""; }

void text_free(Text *text)
{
    free(text->bytes);
    *text = (Text){0};
}

double text_to_real(const char *text, const char **end)
{
    locale_t host = uselocale(mode_c_locale());
    char *stop = NULL;
    const double value = strtod(text, &stop);
    uselocale(host);
    if (end)
        *end = stop;
    return value;
}

bool text_to_bool(const char *text, bool *value)
{
    static const char *const words[] = {"false", "true", "f", "t", "no", "yes", "n", "y", "off", "on", "0", "1"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcasecmp(text, words[i]) == 0) { /* No word has an i, the one letter whose case depends on the locale. */
            *value = i % 2;
            return true;
        }
    }
    return false;
}
