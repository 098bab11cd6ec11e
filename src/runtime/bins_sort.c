/* A counting sort of points by bin. It would cost more than the probes, so rows of three coordinates, the usual kind of
 * points, move as vectors. */
#include "base/memory.h"
#include "runtime/bins.h"

#define INLINED static inline __attribute__((always_inline))

enum { GROUP = 8 }; /* of points whose bins are found together */

typedef float Floats __attribute__((vector_size(4 * GROUP), aligned(4), may_alias));
typedef int32_t Ints __attribute__((vector_size(4 * GROUP), aligned(4), may_alias));
typedef float Quad __attribute__((vector_size(16), aligned(1), may_alias));
typedef double WideQuad __attribute__((vector_size(32), aligned(1), may_alias));

/* ---- Points as vectors ---- */

static bool records_are_quads(const Binning *b, const Caller *caller)
{
    return b->dim == 3 && caller->scalar_bytes == 4;
}

/* If so, a vector that starts at any point but the last ends within the array. */
static bool points_are_rows(const Binning *b)
{
    const int64_t size = sample_bytes(b->points->sample), *offsets = b->points->offsets;
    return b->dim == 3 && offsets[1] == size && offsets[2] == 2 * size && b->points->stride >= 3 * size;
}

INLINED Quad load_row(const char *from, bool is_double)
{
    return is_double ? __builtin_convertvector(*(const WideQuad *)from, Quad) : *(const Quad *)from;
}

INLINED void transpose(Quad rows[4])
{
    const Quad low = __builtin_shufflevector(rows[0], rows[1], 0, 4, 1, 5);
    const Quad high = __builtin_shufflevector(rows[0], rows[1], 2, 6, 3, 7);
    const Quad next_low = __builtin_shufflevector(rows[2], rows[3], 0, 4, 1, 5);
    const Quad next_high = __builtin_shufflevector(rows[2], rows[3], 2, 6, 3, 7);
    rows[0] = __builtin_shufflevector(low, next_low, 0, 1, 4, 5);
    rows[1] = __builtin_shufflevector(low, next_low, 2, 3, 6, 7);
    rows[2] = __builtin_shufflevector(high, next_high, 0, 1, 4, 5);
    rows[3] = __builtin_shufflevector(high, next_high, 2, 3, 6, 7);
}

/* Moves the coordinates of four rows to three columns, and returns the fourth. */
INLINED Quad rows_to_columns(const char *from, int64_t stride, bool is_double, float *columns, size_t length)
{
    Quad rows[4] = {load_row(from, is_double), load_row(from + stride, is_double),
                    load_row(from + 2 * stride, is_double), load_row(from + 3 * stride, is_double)};
    transpose(rows);
    *(Quad *)columns = rows[0];
    *(Quad *)(columns + length) = rows[1];
    *(Quad *)(columns + 2 * length) = rows[2];
    return rows[3];
}

/* ---- Finding bins ---- */

/* floor(x), kept from 0 to `count - 1`. NaN gives 0. */
#define PLACE_AMONG(x, count)                                                                                          \
    __builtin_convertvector((Floats)(((Ints)(x) & ((x) > 0) & ((x) < (float)(count))) |                                \
                                     ((Ints)((Floats){0} + (float)((count) - 1)) & ((x) >= (float)(count)))),          \
                            Ints)

INLINED void find_bins_in(const Binning *b, uint32_t dim, const float *columns, uint32_t count, int32_t *bins)
{
    const int32_t strips = (int32_t)b->strips;
    for (uint32_t first = 0; first < count; first += GROUP) {
        Floats index[MAX_DIM] = {0};
        Ints is_clear = ~(Ints){0};
#pragma GCC unroll 3
        for (uint32_t level = 0; level < dim; level++) {
            index[level] = (Floats){0} + b->transform[level][MAX_DIM];
#pragma GCC unroll 3
            for (size_t axis = 0; axis < dim; axis++)
                index[level] += b->transform[level][axis] * *(const Floats *)(columns + axis * MAX_BLOCK_CALLS + first);
            is_clear &= (index[level] >= b->lowest[level]) & (index[level] < b->highest[level]);
        }
        const Floats slab = index[dim ? dim - 1 : 0] * b->slab_scale,
                     strip = index[dim > 1 ? dim - 2 : 0] * b->strip_scale;
        *(Ints *)(bins + first) = PLACE_AMONG(slab, b->slabs) * (strips + 1) +
                                  ((PLACE_AMONG(strip, strips) & is_clear) | (strips & ~is_clear));
    }
}

/* Stores the bins of one block of points in `keys`, and counts them in `sizes`. */
FOR_EACH_CPU static void find_bins(const Binning *binning, size_t begin, uint32_t count, uint16_t *keys,
                                   uint32_t *sizes)
{
    const Binning b = *binning;
    const int64_t stride = b.points->stride;
    const char *from = b.points->data + (int64_t)begin * stride;
    float columns[MAX_DIM * MAX_BLOCK_CALLS];
    int32_t bins[MAX_BLOCK_CALLS];
    for (size_t axis = 0; axis < b.dim; axis++)
        memset(columns + axis * MAX_BLOCK_CALLS + (size_t)(count - 1) / GROUP * GROUP, 0, sizeof(Floats));
    const uint32_t in_rows = points_are_rows(&b) ? (count - 1) / 4 * 4 : 0;
    for (uint32_t n = 0; b.points->sample == SAMPLE_F64 && n < in_rows; n += 4)
        rows_to_columns(from + n * stride, stride, true, columns + n, MAX_BLOCK_CALLS);
    for (uint32_t n = 0; b.points->sample == SAMPLE_F32 && n < in_rows; n += 4)
        rows_to_columns(from + n * stride, stride, false, columns + n, MAX_BLOCK_CALLS);
    for (uint32_t axis = 0; axis < b.dim; axis++)
        operand_gather(b.points, axis, begin + in_rows, count - in_rows, sizeof(float),
                       columns + (size_t)axis * MAX_BLOCK_CALLS + in_rows);
    if (b.dim == 3)
        find_bins_in(&b, 3, columns, count, bins);
    else
        find_bins_in(&b, b.dim, columns, count, bins);
#pragma GCC unroll 4
    for (uint32_t n = 0; n < count; n++) {
        keys[n] = (uint16_t)bins[n];
        sizes[bins[n]]++;
    }
}

/* ---- Placing records ---- */

typedef struct {
    const char *points;
    int64_t stride;
    const uint16_t *keys;
    uint32_t *places; /* by bin: where its next record goes */
    char *records;
} Placement;

INLINED void place_rows_of(Placement p, uint32_t count, bool is_double)
{
    for (uint32_t n = 0; n < count; n++, p.points += p.stride) {
        char *record = p.records + (size_t)p.places[p.keys[n]]++ * sizeof(Quad);
        __builtin_prefetch(record + CACHE_LINE, 1);
        FourInts bits = (FourInts)load_row(p.points, is_double);
        bits[3] = n;
        *(FourInts *)record = bits;
    }
}

FOR_EACH_CPU static void place_rows(const Placement *p, uint32_t count, bool is_double)
{
    if (is_double)
        place_rows_of(*p, count, true);
    else
        place_rows_of(*p, count, false);
}

#define PLACE_RECORDS(From, To)                                                                                        \
    for (uint32_t n = first; n < count; n++) {                                                                         \
        typedef To Scalar;                                                                                             \
        Scalar *record = (Scalar *)p.records + (size_t)p.places[p.keys[n]]++ * (dim + 1);                              \
        __builtin_prefetch((char *)record + CACHE_LINE, 1);                                                            \
        for (uint32_t axis = 0; axis < dim; axis++) {                                                                  \
            From value;                                                                                                \
            memcpy(&value, p.points + n * p.stride + offsets[axis], sizeof value);                                     \
            record[axis] = (Scalar)value;                                                                              \
        }                                                                                                              \
        memcpy(record + dim, &n, sizeof n);                                                                            \
    }

static void place_records(const Binning *b, Placement p, bool is_wide, uint32_t first, uint32_t count)
{
    const uint32_t dim = b->dim;
    const int64_t *offsets = b->points->offsets;
    if (b->points->sample == SAMPLE_F32 && is_wide)
        PLACE_RECORDS(float, double)
    else if (b->points->sample == SAMPLE_F32)
        PLACE_RECORDS(float, float)
    else if (is_wide)
        PLACE_RECORDS(double, double)
    else
        PLACE_RECORDS(double, float)
}

bool records_sort(const Binning *binning, Caller *caller, size_t begin, uint32_t count, uint32_t *ends)
{
    const Operand *points = binning->points;
    const size_t bytes = record_bytes(binning, caller);
    if (!caller->scratch)
        caller->scratch = memory_new((int64_t)binning->grain, bytes + sizeof(uint16_t), "sorting points");
    if (!caller->scratch)
        return false;
    uint16_t *keys = (uint16_t *)((char *)caller->scratch + binning->grain * bytes);
    const uint32_t bins = binning->slabs * (binning->strips + 1);
    memset(ends, 0, bins * sizeof *ends);
    for (uint32_t first = 0; first < count; first += MAX_BLOCK_CALLS)
        find_bins(binning, begin + first, MIN(count - first, MAX_BLOCK_CALLS), keys + first, ends);
    for (uint32_t bin = 0, place = 0; bin < bins; bin++) {
        const uint32_t size = ends[bin];
        ends[bin] = place;
        place += size;
    }
    const Placement placement = {points->data + (int64_t)begin * points->stride, points->stride, keys, ends,
                                 caller->scratch};
    const uint32_t in_rows = records_are_quads(binning, caller) && points_are_rows(binning) ? count - 1 : 0;
    place_rows(&placement, in_rows, points->sample == SAMPLE_F64);
    place_records(binning, placement, caller->scalar_bytes == 8, in_rows, count);
    return true;
}

/* ---- Reading them back ---- */

FOR_EACH_CPU static void unpack_quads(Caller *caller, const char *records, size_t begin, uint32_t count)
{
    float *columns = (float *)caller->columns;
    const size_t length = caller->capacity;
    for (uint32_t n = 0; n < count; n += 4) {
        const Quad offsets = rows_to_columns(records + n * sizeof(Quad), sizeof(Quad), false, columns + n, length);
        *(FourIds *)(caller->ids + n) = begin + __builtin_convertvector((FourInts)offsets, FourIds);
    }
}

void records_unpack(const Binning *binning, Caller *caller, size_t begin, uint32_t first, uint32_t count)
{
    const size_t bytes = record_bytes(binning, caller);
    const char *records = (const char *)caller->scratch + first * bytes;
    if (records_are_quads(binning, caller) && count % 4 == 0) {
        unpack_quads(caller, records, begin, count);
        return;
    }
    int64_t offsets[MAX_DIM];
    for (uint32_t axis = 0; axis < MAX_DIM; axis++)
        offsets[axis] = (int64_t)axis * caller->scalar_bytes;
    const SampleType sample = caller->scalar_bytes == 8 ? SAMPLE_F64 : SAMPLE_F32;
    caller_gather(caller, &(Operand){binning->points->parameter, sample, records, (int64_t)bytes, offsets}, 0, count);
    for (uint32_t n = 0; n < count; n++)
        caller->ids[n] = begin + (uint32_t)load_int(records + (n + 1) * bytes - caller->scalar_bytes, 4);
}
