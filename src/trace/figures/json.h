/* Writing JSON. Every value is followed by a comma, and closing a list or an object takes the last one back. `key` is
 * NULL inside a list. */
#pragma once

#include "base/text.h"

/* `bracket` is one of `[{` and of `]}`. */
void json_open(Text *out, const char *key, char bracket);
void json_close(Text *out, char bracket);
/* Takes back the comma after the outermost value. */
void json_finish(Text *out);

void json_null(Text *out, const char *key);
void json_bool(Text *out, const char *key, bool value);
void json_count(Text *out, const char *key, uint64_t value);
void json_integer(Text *out, int64_t value);
void json_integers(Text *out, const char *key, const int64_t *values, size_t count);
/* To nine digits; null unless finite. */
void json_real(Text *out, const char *key, double value);
/* Exact, in seconds. */
void json_seconds(Text *out, const char *key, uint64_t nanoseconds);
/* Safe inside an HTML script element too. Bytes that are not UTF-8 become U+FFFD, and NULL becomes null. */
void json_string(Text *out, const char *key, const char *text);
/* A member whose name is the user's text. */
void json_named_string(Text *out, const char *name, size_t name_bytes, const char *text, size_t text_bytes);
void json_base64(Text *out, const char *key, const uint8_t *bytes, size_t count);
