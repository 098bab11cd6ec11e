#include "trace/figures/json.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/utf8.h"

static void write_key(Text *out, const char *key)
{
    if (!key)
        return;
    text_append(out, "\"", 1);
    text_append(out, key, strlen(key));
    text_append(out, "\":", 2);
}

void json_open(Text *out, const char *key, char bracket)
{
    write_key(out, key);
    text_append(out, &bracket, 1);
}

void json_finish(Text *out)
{
    if (out->length && out->bytes[out->length - 1] == ',')
        out->bytes[--out->length] = 0;
}

void json_close(Text *out, char bracket)
{
    json_finish(out);
    text_append(out, (char[]){bracket, ','}, 2);
}

void json_null(Text *out, const char *key)
{
    write_key(out, key);
    text_append(out, "null,", 5);
}

void json_bool(Text *out, const char *key, bool value)
{
    write_key(out, key);
    text_printf(out, "%s,", value ? "true" : "false");
}

/* There are millions of these, and printf takes ten times as long. */
static void write_digits(Text *out, uint64_t magnitude, bool is_negative)
{
    char digits[24];
    char *first = digits + sizeof digits;
    *--first = ',';
    do
        *--first = (char)('0' + magnitude % 10);
    while (magnitude /= 10);
    if (is_negative)
        *--first = '-';
    text_append(out, first, (size_t)(digits + sizeof digits - first));
}

void json_count(Text *out, const char *key, uint64_t value)
{
    write_key(out, key);
    write_digits(out, value, false);
}

void json_integer(Text *out, int64_t value)
{
    write_digits(out, value < 0 ? -(uint64_t)value : (uint64_t)value, value < 0);
}

void json_integers(Text *out, const char *key, const int64_t *values, size_t count)
{
    json_open(out, key, '[');
    for (size_t i = 0; i < count; i++)
        json_integer(out, values[i]);
    json_close(out, ']');
}

void json_real(Text *out, const char *key, double value)
{
    if (!isfinite(value)) {
        json_null(out, key);
        return;
    }
    write_key(out, key);
    text_printf(out, "%.9g,", value);
}

void json_seconds(Text *out, const char *key, uint64_t nanoseconds)
{
    write_key(out, key);
    text_printf(out, "%" PRIu64 ".%09" PRIu64 ",", nanoseconds / 1000000000, nanoseconds % 1000000000);
}

static void write_quoted(Text *out, const char *text, size_t length)
{
    text_append(out, "\"", 1);
    for (size_t at = 0; at < length;) {
        const Character next = utf8_decode(text + at, length - at);
        if (next.code == UTF8_INVALID)
            text_append(out, "\\ufffd", 6);
        else if (next.code == '"' || next.code == '\\')
            text_append(out, (char[]){'\\', text[at]}, 2);
        else if (next.code == '\n')
            text_append(out, "\\n", 2);
        else if (next.code < ' ' || next.code == '<' || next.code == '>' || next.code == '&' || next.code == 0x2028 ||
                 next.code == 0x2029)
            text_printf(out, "\\u%04x", next.code);
        else
            text_append(out, text + at, next.bytes);
        at += next.bytes;
    }
    text_append(out, "\"", 1);
}

void json_string(Text *out, const char *key, const char *text)
{
    if (!text) {
        json_null(out, key);
        return;
    }
    write_key(out, key);
    write_quoted(out, text, strlen(text));
    text_append(out, ",", 1);
}

void json_named_string(Text *out, const char *name, size_t name_bytes, const char *text, size_t text_bytes)
{
    write_quoted(out, name, name_bytes);
    text_append(out, ":", 1);
    write_quoted(out, text, text_bytes);
    text_append(out, ",", 1);
}

void json_base64(Text *out, const char *key, const uint8_t *bytes, size_t count)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    write_key(out, key);
    text_append(out, "\"", 1);
    for (size_t at = 0; at < count; at += 3) {
        uint32_t group = 0;
        for (size_t i = 0; i < 3; i++)
            group = group << 8 | (at + i < count ? bytes[at + i] : 0U);
        for (size_t i = 0; i < 4; i++)
            text_append(out, at + i <= count ? &digits[group >> (18 - 6 * i) & 63] : "=", 1);
    }
    text_append(out, "\",", 2);
}
