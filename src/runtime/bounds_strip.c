/* Filling in a grid of bounds. The unit of work is a strip of blocks along the fastest axis, so that whole vectors of a
 * row are of use. */
#include <float.h>
#include <math.h>

#include "runtime/state.h"

enum {
    MAX_EXTENT = (1 << MAX_GRID_SHIFT) + MAX_TAPS - 1,
    CHUNK = 8,
    MOST_CELLS = 32,
    CHUNKS_PER_LOOKUP = 12, /* what a lookup costs, in chunks read or scanned */
    MAX_WIDTH = (MAX_EXTENT * MAX_BOUNDED_COMPONENTS + CHUNK - 1) / CHUNK * CHUNK,
};

typedef float Floats __attribute__((vector_size(CHUNK * sizeof(float)), aligned(sizeof(float))));
typedef int32_t Ints __attribute__((vector_size(CHUNK * sizeof(float))));

/* The samples under those positions of some blocks that are inside the image. */
typedef struct {
    const Image *image;
    const Shape *shape; /* of a sample */
    int components, support, edge;
    int first_block, blocks;
    int first_sample; /* along the fastest axis */
    const char *corner;
    int extents[3]; /* in samples, from the fastest axis on */
    int64_t strides[3];
    int width; /* scalars in a row, in whole chunks */
} Strip;

/* A strip's rows as floats, `width` apart. Differences read a little past the last. */
typedef struct {
    float values[(MAX_EXTENT * MAX_EXTENT + 1) * MAX_WIDTH];
} Cube;

/* For each scalar of a row, the range over all rows. NaN if the samples there are not all finite. */
typedef struct {
    float low[MAX_WIDTH], high[MAX_WIDTH];
} Columns;

static Strip locate_strip(const World *world, const BoundsGrid *grid, uint32_t block)
{
    const ProbeSite *probe = &world->module->probes.items[grid->site.probe];
    const ValueType *type = &world->module->images.items[probe->image].type;
    const Image *image = &world->images[probe->image].current;
    Strip strip = {image,
                   &type->shape,
                   (int)type->width,
                   probe->kernel->support,
                   1 << grid->shift,
                   .corner = image->view.data,
                   .extents = {1, 1, 1}};
    const int fitting = MIN(MAX_WIDTH / strip.components - (2 * strip.support - 1), MOST_CELLS) / strip.edge;
    for (uint32_t level = 0; level < type->dim; block /= grid->blocks[level++]) {
        const uint32_t axis = image->format.axes[level];
        const int64_t length = level ? 1 : fitting, start = block % grid->blocks[level] / length * length;
        const int64_t first = MAX(start * strip.edge - (strip.support - 1), 0);
        strip.extents[level] =
            (int)(MIN((start + length) * strip.edge + strip.support, image->view.sizes[axis]) - first);
        strip.strides[level] = image->view.strides[axis];
        strip.corner += first * strip.strides[level];
        if (level == 0) {
            strip.first_block = (int)start;
            strip.blocks = (int)MIN(length, grid->blocks[0] - start);
            strip.first_sample = (int)first;
        }
    }
    strip.width = (int)divide_up((uint64_t)strip.extents[0] * (uint64_t)strip.components, CHUNK) * CHUNK;
    return strip;
}

#define INLINE static inline __attribute__((always_inline))

/* Written out, because GCC converts small integers to floats one by one. */
#define WIDENED(v)                                                                                                     \
    ((Ints){(int)(v)[0], (int)(v)[1], (int)(v)[2], (int)(v)[3], (int)(v)[4], (int)(v)[5], (int)(v)[6], (int)(v)[7]})

#define CONVERT_ROW(T)                                                                                                 \
    for (int x = 0; x < width; x += CHUNK) {                                                                           \
        T chunk __attribute__((vector_size(CHUNK * sizeof(T))));                                                       \
        memcpy(&chunk, from + x * sizeof(T), sizeof chunk);                                                            \
        *(Floats *)(to + x) =                                                                                          \
            sizeof(T) < 4 ? __builtin_convertvector(WIDENED(chunk), Floats) : __builtin_convertvector(chunk, Floats);  \
    }                                                                                                                  \
    break

INLINE void convert_row(SampleType type, const char *from, int width, float *to)
{
    switch (type) {
    case SAMPLE_I8: CONVERT_ROW(int8_t);
    case SAMPLE_U8: CONVERT_ROW(uint8_t);
    case SAMPLE_I16: CONVERT_ROW(int16_t);
    case SAMPLE_U16: CONVERT_ROW(uint16_t);
    case SAMPLE_I32: CONVERT_ROW(int32_t);
    case SAMPLE_U32: CONVERT_ROW(uint32_t);
    case SAMPLE_I64: CONVERT_ROW(int64_t);
    case SAMPLE_U64: CONVERT_ROW(uint64_t);
    case SAMPLE_F32: CONVERT_ROW(float);
    case SAMPLE_F64: CONVERT_ROW(double);
    }
    for (int x = 0; type == SAMPLE_F64 && x < width; x++) /* only a true zero gets bounds with no margin */
        if (to[x] == 0 && load_real(from + x * sizeof(double), sizeof(double)) != 0)
            to[x] = FLT_TRUE_MIN;
}

/* For an image whose rows are not adjacent in memory. The scalars after the row's own stay as they are. */
INLINE void gather_row(const Strip *strip, const int64_t *places, const char *from, size_t size, char *to)
{
    for (int x = 0; x < strip->extents[0]; x++)
        for (int n = 0; n < strip->components; n++, to += size)
            memcpy(to, from + (x * strip->strides[0] + places[n]), size);
}

FOR_EACH_CPU static void gather_strip(Strip strip, Cube *cube)
{
    const SampleType type = strip.image->format.sample;
    int64_t places[MAX_BOUNDED_COMPONENTS] = {0};
    for (int n = 0; n < strip.components; n++)
        places[n] = component_place(strip.shape, strip.image->view.component_strides, (uint32_t)n);
    char row[MAX_WIDTH * sizeof(double)] = {0};
    float *to = cube->values;
    for (int z = 0; z < strip.extents[2]; z++)
        for (int y = 0; y < strip.extents[1]; y++, to += strip.width) {
            const char *from = strip.corner + z * strip.strides[2] + y * strip.strides[1];
            switch (sample_bytes(type)) {
            case 1: gather_row(&strip, places, from, 1, row); break;
            case 2: gather_row(&strip, places, from, 2, row); break;
            case 4: gather_row(&strip, places, from, 4, row); break;
            default: gather_row(&strip, places, from, 8, row); break;
            }
            convert_row(type, row, strip.width, to);
        }
    memset(to, 0, (size_t)strip.width * sizeof(float));
}

FOR_EACH_CPU static void read_strip(Strip strip, Cube *cube)
{
    if (!strip.image->format.has_rows) {
        gather_strip(strip, cube);
        return;
    }
    const SampleType type = strip.image->format.sample;
    const char *end = strip.image->view.data + strip.image->view.end;
    const int64_t padded_bytes = (int64_t)strip.width * sample_bytes(type);
    char padded[MAX_WIDTH * sizeof(double)];
    float *to = cube->values;
    for (int z = 0; z < strip.extents[2]; z++)
        for (int y = 0; y < strip.extents[1]; y++, to += strip.width) {
            const char *from = strip.corner + z * strip.strides[2] + y * strip.strides[1];
            if (end - from < padded_bytes)
                from = memcpy(memset(padded, 0, sizeof padded), from, (size_t)(end - from));
            convert_row(type, from, strip.width, to);
        }
    memset(to, 0, (size_t)strip.width * sizeof(float));
}

/* `to` may be `from`. */
FOR_EACH_CPU static void take_differences(const Cube *from, int step, int count, Cube *to)
{
    for (int i = 0; i < count; i += CHUNK)
        *(Floats *)(to->values + i) = *(const Floats *)(from->values + i + step) - *(const Floats *)(from->values + i);
}

INLINE void widen(Floats *low, Floats *high, const Floats *values)
{
    for (int i = 0; i < CHUNK; i++) {
        (*low)[i] = MIN((*low)[i], (*values)[i]);
        (*high)[i] = MAX((*high)[i], (*values)[i]);
    }
}

/* Of the values, or with a `step` of their differences. `rows` and `planes` say how many count. */
FOR_EACH_CPU static void scan_columns(const Strip *strip, const Cube *cube, int step, int rows, int planes,
                                      Columns *columns)
{
    const int width = strip->width, plane = width * strip->extents[1];
    const bool may_be_infinite = !step && strip->image->format.sample >= SAMPLE_F32;
    for (int x = 0; x < width; x += CHUNK) {
        Floats low = (Floats){0} + INFINITY, high = -low, poison = {0};
        for (int z = 0; z < planes; z++) {
            const float *at = cube->values + x + (size_t)z * plane;
            for (int y = 0; y < rows; y++, at += width) {
                const Floats own = *(const Floats *)at, value = step ? *(const Floats *)(at + step) - own : own;
                widen(&low, &high, &value);
                if (may_be_infinite)
                    poison += value * 0;
            }
        }
        *(Floats *)(columns->low + x) = low + poison;
        *(Floats *)(columns->high + x) = high + poison;
    }
}

#define SCAN_INTEGERS(T)                                                                                               \
    for (int x = 0; x < count; x += (int)(WIDE_BYTES / sizeof(T))) {                                                   \
        T least[WIDE_BYTES / sizeof(T)], most[WIDE_BYTES / sizeof(T)];                                                 \
        memcpy(least, strip.corner + x * sizeof(T), WIDE_BYTES);                                                       \
        memcpy(most, least, WIDE_BYTES);                                                                               \
        for (int z = 0; z < strip.extents[2]; z++)                                                                     \
            for (int y = 0; y < strip.extents[1]; y++) {                                                               \
                const T *row = (const T *)(strip.corner + z * strip.strides[2] + y * strip.strides[1]) + x;            \
                for (size_t i = 0; i < COUNT_OF(least); i++) {                                                         \
                    least[i] = MIN(least[i], row[i]);                                                                  \
                    most[i] = MAX(most[i], row[i]);                                                                    \
                }                                                                                                      \
            }                                                                                                          \
        memcpy(low + x * sizeof(T), least, WIDE_BYTES);                                                                \
        memcpy(high + x * sizeof(T), most, WIDE_BYTES);                                                                \
    }                                                                                                                  \
    break

/* Small integers are compared as they are, several times as many at once. False if the strip does not suit that. */
FOR_EACH_CPU static bool scan_small_samples(Strip strip, Columns *columns)
{
    enum { WIDE_BYTES = 32, MOST_BYTES = MAX_WIDTH * sizeof(int16_t) + WIDE_BYTES };
    const ImageView *view = &strip.image->view;
    const int count = strip.width;
    const int64_t last_row =
        MAX((strip.extents[1] - 1) * strip.strides[1], 0) + MAX((strip.extents[2] - 1) * strip.strides[2], 0);
    const bool is_aligned = ((uintptr_t)strip.corner | (uintptr_t)(strip.strides[1] | strip.strides[2])) %
                                sample_bytes(strip.image->format.sample) ==
                            0;
    if (!strip.image->format.has_rows || !is_aligned || view->data + view->end - strip.corner < last_row + MOST_BYTES)
        return false;
    char low[MOST_BYTES], high[MOST_BYTES];
    switch (strip.image->format.sample) {
    case SAMPLE_I8: SCAN_INTEGERS(int8_t);
    case SAMPLE_U8: SCAN_INTEGERS(uint8_t);
    case SAMPLE_I16: SCAN_INTEGERS(int16_t);
    case SAMPLE_U16: SCAN_INTEGERS(uint16_t);
    default: return false;
    }
    convert_row(strip.image->format.sample, low, count, columns->low);
    convert_row(strip.image->format.sample, high, count, columns->high);
    return true;
}

/* The last difference is taken during the scan, so a first derivative needs no cube of its own. */
static void scan_differences(const Strip *strip, const Cube *samples, const int orders[3], Columns *columns)
{
    const int steps[3] = {strip->components, strip->width, strip->width * strip->extents[1]};
    const Cube *current = samples;
    Cube differences;
    int pending = 0, count = steps[2] * strip->extents[2];
    for (int level = 0; level < 3; level++)
        for (int order = 0; order < orders[level]; order++) {
            if (pending) {
                count -= pending / CHUNK * CHUNK;
                take_differences(current, pending, count, &differences);
                memset(differences.values + count, 0, (size_t)strip->width * sizeof(float));
                current = &differences;
            }
            pending = steps[level];
        }
    scan_columns(strip, current, pending, strip->extents[1] - orders[1], strip->extents[2] - orders[2], columns);
}

typedef struct {
    double low, high;
} Range;

/* Over `count` samples from `first` on. NaN spreads to the low end. */
static Range range_of(const Strip *strip, const Columns *columns, uint32_t component, int first, int count)
{
    float low = INFINITY, high = -INFINITY, poison = 0;
    for (int x = first; x < first + count; x++) {
        const int column = x * strip->components + (int)component;
        low = MIN(low, columns->low[column]);
        high = MAX(high, columns->high[column]);
        poison += columns->low[column] * 0;
    }
    return (Range){low + poison, high};
}

/* Other threads may read meanwhile: each word is either blank or right. */
static void store_bound(uint32_t *word, float bound)
{
    uint32_t bits = 0;
    memcpy(&bits, &bound, sizeof bits);
    __atomic_store_n(word, ~bits, __ATOMIC_RELEASE);
}

static void store_bounds(uint32_t *words, Range samples, Range differences, Widening widening)
{
    const double largest = MAX(-samples.low, samples.high), middle = (differences.low + differences.high) / 2;
    const double reach =
        (differences.high - middle) * widening.gain + largest * widening.rounding + (largest > 0 ? FLT_MIN : 0);
    const bool is_safe = samples.low <= samples.high && largest < 0x1p100; /* from overflow too */
    store_bound(words, is_safe ? (float)(middle - reach) : NAN);
    store_bound(words + 1, is_safe ? (float)(middle + reach) : NAN);
}

/* `block` counts from 0. Returns the cost, in lookups. */
static int32_t bound_strip(const World *world, const BoundsGrid *grid, uint32_t block)
{
    const Strip strip = locate_strip(world, grid, block);
    const size_t first_record = 1 + block - block % grid->blocks[0] + (size_t)strip.first_block;
    Cube cube;
    Columns samples, differences;
    bool has_cube = !scan_small_samples(strip, &samples);
    if (has_cube) {
        read_strip(strip, &cube);
        scan_differences(&strip, &cube, (const int[3]){0}, &samples);
    }
    for (size_t n = 0; n < grid->site.count; n++) {
        const Partial partial = grid->site.partials[n];
        int orders[3] = {0};
        for (int level = 0; level < 3 && grid->blocks[level]; level++)
            orders[level] = partial.orders[strip.image->format.axes[level]];
        const bool is_value = !orders[0] && !orders[1] && !orders[2];
        if (!is_value && !has_cube)
            read_strip(strip, &cube);
        has_cube |= !is_value;
        if (!is_value)
            scan_differences(&strip, &cube, orders, &differences);
        for (int i = 0; i < strip.blocks; i++) {
            const int cell = (strip.first_block + i) * strip.edge - strip.first_sample,
                      first = MAX(cell - (strip.support - 1), 0);
            const int count = MIN(cell + strip.edge + strip.support, strip.extents[0]) - first;
            const Range values = range_of(&strip, &samples, partial.component, first, count);
            store_bounds(grid->words + 2 * ((first_record + (size_t)i) * grid->site.count + n), values,
                         is_value ? values
                                  : range_of(&strip, &differences, partial.component, first, count - orders[0]),
                         grid->widenings[n]);
        }
    }
    return (int32_t)(1 + grid->site.count) * strip.extents[2] * strip.extents[1] * strip.width /
           (CHUNK * CHUNKS_PER_LOOKUP);
}

void serve_bound_block(Context *context, uint32_t site, uint32_t mask)
{
    const World *world = worker_of(context)->world;
    const BoundsGrid *grid = &world->grids[site];
    int32_t *credit = &context->credits[grid->site.credit];
    each_bit (lane, mask) {
        const uint32_t number = (uint32_t)load_int(cell_at(context, 0, 4, lane), 4);
        if (!__atomic_load_n(grid->words + ((size_t)number + 1) * 2 * grid->site.count - 1, __ATOMIC_ACQUIRE))
            *credit = MAX(*credit, INT32_MIN / 2) - bound_strip(world, grid, number - 1);
    }
}
