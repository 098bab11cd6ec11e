#include "image/lines.h"

#include <string.h>

#include "base/instructions.h"

/* So that `width`, the number of lines, can be a constant. Row `n` of a buffer holds sample `n` of each line. */
#define INLINED static inline __attribute__((always_inline))

enum { PREFETCH_ROWS = 16 };

int64_t border_index(int64_t index, int64_t size, Border border)
{
    if (index >= 0 && index < size)
        return index;
    const int64_t period = border == BORDER_WRAP ? size : 2 * size, place = ((index % period) + period) % period;
    switch (border) {
    case BORDER_ZERO: return -1;
    case BORDER_WRAP: return place;
    case BORDER_MIRROR: return place < size ? place : period - 1 - place;
    default: return index < 0 ? 0 : size - 1;
    }
}

static bool lie_side_by_side(const char *const *lines, int count, SampleType sample)
{
    for (int line = 1; line < count; line++)
        if (lines[line] != lines[line - 1] + sample_bytes(sample))
            return false;
    return true;
}

#define LOAD_ROWS(Sample)                                                                                              \
    for (int64_t n = 0; n < size; n++) {                                                                               \
        typedef Sample __attribute__((aligned(1))) Loose;                                                              \
        double *restrict row = rows + n * width;                                                                       \
        if (are_adjacent) {                                                                                            \
            const Loose *restrict samples = (const Loose *)(b->from[0] + n * b->from_stride);                          \
            if (n + PREFETCH_ROWS < size)                                                                              \
                __builtin_prefetch(b->from[0] + (n + PREFETCH_ROWS) * b->from_stride);                                 \
            for (int line = 0; line < width; line++)                                                                   \
                row[line] = (double)samples[line];                                                                     \
        } else {                                                                                                       \
            for (int line = 0; line < width; line++)                                                                   \
                row[line] = (double)*(const Loose *)(b->from[line] + n * b->from_stride);                              \
        }                                                                                                              \
    }                                                                                                                  \
    break

INLINED void load_rows(const Bundle *b, int width, int64_t size, double *rows)
{
    const bool are_adjacent = lie_side_by_side(b->from, width, b->from_sample);
    switch (b->from_sample) {
    case SAMPLE_I8: LOAD_ROWS(int8_t);
    case SAMPLE_U8: LOAD_ROWS(uint8_t);
    case SAMPLE_I16: LOAD_ROWS(int16_t);
    case SAMPLE_U16: LOAD_ROWS(uint16_t);
    case SAMPLE_I32: LOAD_ROWS(int32_t);
    case SAMPLE_U32: LOAD_ROWS(uint32_t);
    case SAMPLE_I64: LOAD_ROWS(int64_t);
    case SAMPLE_U64: LOAD_ROWS(uint64_t);
    case SAMPLE_F32: LOAD_ROWS(float);
    case SAMPLE_F64: LOAD_ROWS(double);
    }
}

#define STORE_ROWS(Real)                                                                                               \
    for (int64_t n = 0; n < size; n++) {                                                                               \
        typedef Real Stored;                                                                                           \
        const double *restrict row = rows + n * width;                                                                 \
        Stored *restrict samples = (Stored *)(b->to[0] + n * stride);                                                  \
        if (are_adjacent)                                                                                              \
            for (int line = 0; line < width; line++)                                                                   \
                samples[line] = (Stored)row[line];                                                                     \
        else                                                                                                           \
            for (int line = 0; line < width; line++)                                                                   \
                *(Stored *)(b->to[line] + n * stride) = (Stored)row[line];                                             \
    }

INLINED void store_rows(const Bundle *b, int width, int64_t size, const double *rows)
{
    const bool are_adjacent = lie_side_by_side((const char *const *)b->to, width, b->to_sample);
    const int64_t stride = b->to_stride;
    if (b->to_sample == SAMPLE_F32)
        STORE_ROWS(float)
    else
        STORE_ROWS(double)
}

static void copy_beyond(const LineFilter *filter, int width, int64_t index, double *rows)
{
    const int64_t source = border_index(index, filter->size, filter->border);
    if (source < 0)
        memset(rows + (index * width), 0, width * sizeof *rows);
    else
        memcpy(rows + (index * width), rows + (source * width), width * sizeof *rows);
}

/* Each result takes the place of the first row that it reads. */
INLINED void smooth(const LineFilter *filter, int width, int64_t count, double *rows)
{
    for (int64_t n = 0; n < count; n++) {
        const double *middle = rows + ((n + filter->radius) * width);
        double sums[BUNDLE_LINES] = {0};
#pragma GCC unroll 16
        for (int line = 0; line < width; line++)
            sums[line] = filter->gaussian[0] * middle[line];
        for (int64_t away = 1; away <= filter->radius; away++) {
#pragma GCC unroll 16
            for (int line = 0; line < width; line++)
                sums[line] += filter->gaussian[away] * (middle[line - (away * width)] + middle[line + (away * width)]);
        }
#pragma GCC unroll 16
        for (int line = 0; line < width; line++)
            rows[(n * width) + line] = sums[line];
    }
}

/* There are two spare rows at each end. */
INLINED void solve(const BandRow *factors, int64_t width, int64_t count, double *rows)
{
    memset(rows - (2 * width), 0, 2 * width * sizeof *rows);
    memset(rows + (count * width), 0, 2 * width * sizeof *rows);
    for (int64_t n = 0; n < count; n++) {
        const BandRow f = factors[n];
        double *row = rows + (n * width);
        for (int line = 0; line < width; line++)
            row[line] = row[line] - (f.lower[1] * row[line - (2 * width)]) - (f.lower[0] * row[line - width]);
    }
    for (int64_t n = count; n--;) {
        const BandRow f = factors[n];
        double *row = rows + (n * width);
        for (int line = 0; line < width; line++)
            row[line] = (row[line] - (f.upper[1] * row[line + (2 * width)]) - (f.upper[0] * row[line + width])) *
                        f.inverse_diagonal;
    }
}

INLINED void filter_lines(const LineFilter *filter, const Bundle *bundle, int width, double *buffer)
{
    const int64_t beyond = filter->margin + filter->radius, count = filter->size + (2 * filter->margin);
    double *rows = buffer + ((int64_t)2 * width), *inside = rows + (beyond * width);
    load_rows(bundle, width, filter->size, inside);
    for (int64_t n = 0; n < beyond; n++) {
        copy_beyond(filter, width, -1 - n, inside);
        copy_beyond(filter, width, filter->size + n, inside);
    }
    if (filter->radius)
        smooth(filter, width, count, rows);
    if (filter->factors)
        solve(filter->factors, width, count, rows);
    store_rows(bundle, width, filter->size, rows + (filter->margin * width));
}

FOR_EACH_CPU static void filter_whole_bundle(const LineFilter *filter, const Bundle *bundle, double *buffer)
{
    filter_lines(filter, bundle, BUNDLE_LINES, buffer);
}

void filter_bundle(const LineFilter *filter, const Bundle *bundle, double *buffer)
{
    if (bundle->count == BUNDLE_LINES)
        filter_whole_bundle(filter, bundle, buffer);
    else
        filter_lines(filter, bundle, bundle->count, buffer);
}
