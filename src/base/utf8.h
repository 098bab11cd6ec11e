/* Reading UTF-8. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { UTF8_INVALID = 0x110000, UTF8_BYTE_ORDER_MARK = 0xFEFF };

typedef struct {
    uint32_t code, bytes;
} Character;

/* The first character of `length` > 0 bytes. A byte that starts no valid character is one UTF8_INVALID. */
static inline Character utf8_decode(const char *text, size_t length)
{
    const Character invalid = {UTF8_INVALID, 1};
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] < 0x80)
        return (Character){bytes[0], 1};
    const uint32_t count = 2U + (bytes[0] >= 0xE0) + (bytes[0] >= 0xF0);
    if (bytes[0] < 0xC2 || bytes[0] > 0xF4 || count > length)
        return invalid;
    uint32_t code = bytes[0] & (0x7FU >> count);
    for (uint32_t i = 1; i < count; i++) {
        if ((bytes[i] & 0xC0U) != 0x80)
            return invalid;
        code = code << 6U | (bytes[i] & 0x3FU);
    }
    const int overlong = (count == 3 && code < 0x800) || (count == 4 && code < 0x10000);
    const int surrogate = code >= 0xD800 && code < 0xE000;
    return overlong || surrogate || code >= UTF8_INVALID ? invalid : (Character){code, count};
}

/* The bytes of the byte order mark that some editors put before a text: 3 or 0. */
static inline uint32_t utf8_mark_bytes(const char *text, size_t length)
{
    return length && utf8_decode(text, length).code == UTF8_BYTE_ORDER_MARK ? 3 : 0;
}
