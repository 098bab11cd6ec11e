#include "base/samples.h"

#include <math.h>
#include <stdio.h>

/* `digits` / 10^`decimals` */
static size_t decimal_text(char *out, bool is_negative, uint64_t digits, int decimals)
{
    char text[SAMPLE_TEXT_BYTES], *start = text + sizeof text;
    for (int place = 0; digits || place <= decimals; place++, digits /= 10) {
        if (place && place == decimals)
            *--start = '.';
        *--start = (char)('0' + (digits % 10));
    }
    if (is_negative)
        *--start = '-';
    const size_t length = (size_t)(text + sizeof text - start);
    memcpy(out, start, length);
    return length;
}

static size_t real_text(char *out, double value, bool is_single)
{
    const double size = fabs(value);
    double scale = 1;
    for (int decimals = 0; decimals <= 17 && size * scale < 0x1p51; decimals++) {
        const uint64_t digits = (uint64_t)llrint(size * scale);
        const double read = (double)digits / scale;
        if ((is_single ? (float)read : read) == size)
            return decimal_text(out, value < 0, digits, decimals);
        scale *= 10;
    }
    return (size_t)snprintf(out, SAMPLE_TEXT_BYTES, "%.*g", is_single ? 9 : 17, isnan(value) ? size : value);
}

size_t whole_text(char out[SAMPLE_TEXT_BYTES], int64_t value)
{
    return decimal_text(out, value < 0, value < 0 ? -(uint64_t)value : (uint64_t)value, 0);
}

size_t sample_text(char out[SAMPLE_TEXT_BYTES], SampleType sample, const void *at)
{
    const double value = sample_at(at, sample);
    if (sample != SAMPLE_I64 && sample != SAMPLE_U64)
        return real_text(out, value, sample == SAMPLE_F32);
    uint64_t bits = 0;
    memcpy(&bits, at, sizeof bits);
    return decimal_text(out, value < 0, value < 0 ? -bits : bits, 0);
}
