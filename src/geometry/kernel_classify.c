/* Samples to bits, 64 at a time. They are compared in their own type, so nothing is rounded. */
#include <float.h>
#include <math.h>

#include "geometry/grid.h"
#include "geometry/range.h"
#include "geometry/samples.h"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

/* Each flag is 0 or 0xFF. */
ALWAYS_INLINE uint64_t pack_flags(const uint8_t flags[64])
{
    uint64_t bits = 0;
#if defined(__AVX2__)
    for (int at = 0; at < 64; at += 32)
        bits |= (uint64_t)(uint32_t)_mm256_movemask_epi8(_mm256_loadu_si256((const __m256i *)(flags + at))) << at;
#else
    for (int at = 0; at < 64; at += 8) {
        uint64_t eight;
        memcpy(&eight, flags + at, sizeof eight);
        bits |= ((eight & 0x8040201008040201U) * 0x0101010101010101U) >> 56 << at;
    }
#endif
    return bits;
}

#define TEST_INTEGERS(type)                                                                                            \
    for (int i = 0; i < 64; i++) {                                                                                     \
        type value;                                                                                                    \
        memcpy(&value, block + (i * sizeof value), sizeof value);                                                      \
        flags[i] = (type)(value - (type)range.least) <= (type)range.span ? 0xFF : 0;                                   \
    }

#define TEST_REALS(type, integer)                                                                                      \
    {                                                                                                                  \
        integer nans = 0;                                                                                              \
        for (int i = 0; i < 64; i++) {                                                                                 \
            type value;                                                                                                \
            memcpy(&value, block + (i * sizeof value), sizeof value);                                                  \
            flags[i] = ((value >= (type)range.low) & (value <= (type)range.high)) ? 0xFF : 0;                          \
            nans |= value != value ? -1 : 0;                                                                           \
        }                                                                                                              \
        *has_nan |= nans != 0;                                                                                         \
    }

/* `sample` is a real or an unsigned type. */
ALWAYS_INLINE uint64_t test_block(const char *block, SampleType sample, Range range, bool *has_nan)
{
    uint8_t flags[64];
    switch (sample) {
    case SAMPLE_U8: TEST_INTEGERS(uint8_t) break;
    case SAMPLE_U16: TEST_INTEGERS(uint16_t) break;
    case SAMPLE_U32: TEST_INTEGERS(uint32_t) break;
    case SAMPLE_U64: TEST_INTEGERS(uint64_t) break;
    case SAMPLE_F32: TEST_REALS(float, int32_t) break;
    default: TEST_REALS(double, int64_t) break;
    }
    return pack_flags(flags);
}

ALWAYS_INLINE bool classify_as(SampleType sample, int64_t bytes, const Grid *grid, const GridArray *values, Range range,
                               int64_t begin, int64_t end, uint64_t *bits)
{
    const int64_t size = grid->size[0], height = grid->size[1], stride = values->strides[0];
    bool has_nan = false;
    char gathered[64 * sizeof(double)] = {0};
    for (int64_t row = begin, y = begin % height, z = begin / height; row < end; row++) {
        const char *samples = grid_sample(values, 0, y, z);
        int64_t x = 0;
        if (stride == bytes && size >= 64) {
            for (; x + 64 <= size; x += 64)
                *bits++ = test_block(samples + (x * bytes), sample, range, &has_nan);
            if (x < size) /* the last block overlaps the one before */
                *bits++ = test_block(samples + ((size - 64) * bytes), sample, range, &has_nan) >> (x + 64 - size);
            x = size;
        }
        for (; x < size; x += 64) {
            for (int64_t i = 0; i < 64 && x + i < size; i++)
                memcpy(gathered + (i * bytes), samples + ((x + i) * stride), (size_t)bytes);
            *bits++ = test_block(gathered, sample, range, &has_nan) & first_bits(size - x, 0);
        }
        if (++y == height) {
            y = 0;
            z++;
        }
    }
    return has_nan;
}

bool KERNEL(classify_rows)(const Grid *grid, const GridArray *values, const Band *band, int64_t begin, int64_t end)
{
    const SampleType sample = values->array->sample;
    const Range range = range_of(band->low, band->high, sample);
    uint64_t *bits = band->bits + (begin * grid->row_words);
    if (range.is_empty) {
        memset(bits, 0, (size_t)((end - begin) * grid->row_words) * sizeof *bits);
        return false;
    }
    switch (sample) {
    case SAMPLE_I8:
    case SAMPLE_U8: return classify_as(SAMPLE_U8, 1, grid, values, range, begin, end, bits);
    case SAMPLE_I16:
    case SAMPLE_U16: return classify_as(SAMPLE_U16, 2, grid, values, range, begin, end, bits);
    case SAMPLE_I32:
    case SAMPLE_U32: return classify_as(SAMPLE_U32, 4, grid, values, range, begin, end, bits);
    case SAMPLE_I64:
    case SAMPLE_U64: return classify_as(SAMPLE_U64, 8, grid, values, range, begin, end, bits);
    case SAMPLE_F32: return classify_as(SAMPLE_F32, 4, grid, values, range, begin, end, bits);
    default: return classify_as(SAMPLE_F64, 8, grid, values, range, begin, end, bits);
    }
}
