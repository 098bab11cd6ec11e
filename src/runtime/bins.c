#include "runtime/bins.h"

#include <math.h>

#include "base/memory.h"

enum {
    LEAST_POINTS = 2048,
    POINTS_PER_BIN = 32,
    BINS_WANTED = 1024,
    MOST_BINS = 2 * BINS_WANTED,
    MOST_SORTED = 1 << 21,
    TRIALS = 32,
    NEAR = 3,
    GROUP = 8
};
enum { MOST_FETCHED = 64 }; /* cache lines for each pack; beyond that, most would not be used */

typedef float Floats __attribute__((vector_size(4 * GROUP)));
typedef int32_t Ints __attribute__((vector_size(4 * GROUP)));

static inline float coordinate(const Operand *points, size_t n, uint32_t axis)
{
    const char *from = points->data + (int64_t)n * points->stride + points->offsets[axis];
    return (float)load_real(from, points->sample == SAMPLE_F32 ? 4 : 8);
}

/* Whether most points lie far from the one before, across the rows of the image. */
static bool are_scattered(const Binning *b, size_t count)
{
    uint32_t jumps = 0;
    for (size_t trial = 0; trial < TRIALS; trial++) {
        const size_t n = (count - TRIALS) / TRIALS * trial + trial;
        bool is_far = false;
        for (uint32_t level = b->dim > 1; level < b->dim; level++) {
            float moved = 0;
            for (uint32_t axis = 0; axis < b->dim; axis++)
                moved +=
                    b->transform[level][axis] * (coordinate(b->points, n + 1, axis) - coordinate(b->points, n, axis));
            is_far |= fabsf(moved) > NEAR;
        }
        jumps += is_far;
    }
    return jumps > TRIALS / 2;
}

/* A bin is thin along the slowest axis, since planes that are a power of two apart compete for a cache's sets. */
static void choose_bins(Binning *b)
{
    const int32_t *sizes = b->image->view.sizes;
    const uint8_t *axes = b->image->format.axes;
    const double wanted = (double)MIN(b->grain / POINTS_PER_BIN, BINS_WANTED);
    const double slowest = sizes[axes[b->dim - 1]], next = b->dim > 1 ? sizes[axes[b->dim - 2]] : 1;
    const double aspect = b->dim == 2 ? 16 : 2;
    b->strips = (uint32_t)fmax(1, fmin(fmin(next, wanted), sqrt(wanted * next / slowest / aspect)));
    b->slabs = (uint32_t)fmax(1, fmin(slowest, wanted / b->strips));
    b->slab_scale = (float)(b->slabs / slowest);
    b->strip_scale = (float)(b->strips / next);
}

/* ---- Sorting ---- */

/* NaN gives 0. */
#define PLACE_AMONG(x, count)                                                                                          \
    __builtin_convertvector((Floats)((((Ints)(x) & ((x) < (float)(count))) |                                           \
                                      ((Ints)((Floats){0} + (float)((count) - 1)) & ((x) >= (float)(count)))) &        \
                                     ((x) > 0)),                                                                       \
                            Ints)

static inline __attribute__((always_inline)) void find_keys_in(const Binning *b, uint32_t dim, const float *columns,
                                                               size_t capacity, uint32_t count, uint16_t *keys)
{
    for (uint32_t first = 0; first < count; first += GROUP) {
        Floats index[MAX_DIM];
        Ints is_clear = ~(Ints){0};
        for (uint32_t level = 0; level < dim; level++) {
            index[level] = (Floats){0} + b->transform[level][MAX_DIM];
            for (uint32_t axis = 0; axis < dim; axis++)
                index[level] += b->transform[level][axis] * *(const Floats *)(columns + axis * capacity + first);
            is_clear &= (index[level] >= b->lowest[level]) & (index[level] < b->highest[level]);
        }
        const Floats slab = index[dim - 1] * b->slab_scale, strip = index[dim > 1 ? dim - 2 : 0] * b->strip_scale;
        const int32_t strips = (int32_t)b->strips;
        const Ints key = PLACE_AMONG(slab, b->slabs) * (strips + 1) +
                         ((PLACE_AMONG(strip, strips) & is_clear) | (strips & ~is_clear));
        typedef uint16_t Keys __attribute__((vector_size(2 * GROUP), aligned(2), may_alias));
        *(Keys *)(keys + first) = __builtin_convertvector(key, Keys);
    }
}

/* `keys` has room for a whole group at the end. */
FOR_EACH_CPU static void find_keys(const Binning *binning, size_t begin, uint32_t count, uint16_t *keys)
{
    const Binning b = *binning;
    alignas(Floats) float columns[MAX_DIM * MAX_BLOCK_CALLS];
    for (uint32_t axis = 0; axis < b.dim; axis++) {
        float *column = columns + (size_t)axis * MAX_BLOCK_CALLS;
        memset(column + (size_t)(count - 1) / GROUP * GROUP, 0, sizeof(Floats));
        operand_gather(b.points, axis, begin, count, sizeof(float), column);
    }
    if (b.dim == 3)
        find_keys_in(&b, 3, columns, MAX_BLOCK_CALLS, count, keys);
    else
        find_keys_in(&b, b.dim, columns, MAX_BLOCK_CALLS, count, keys);
}

/* A record is a position, and then its offset from the first point, each in the size of the caller's scalars. */
static size_t record_bytes(const Binning *b, const Caller *caller)
{
    return (size_t)(b->dim + 1) * caller->scalar_bytes;
}

#define PLACE_RECORDS(From, To, dim)                                                                                   \
    for (uint32_t n = 0; n < count; n++, from += points.stride) {                                                      \
        typedef To Scalar;                                                                                             \
        Scalar *record = (Scalar *)records + (size_t)places[keys[n]]++ * ((dim) + 1);                                  \
        __builtin_prefetch((char *)record + CACHE_LINE, 1);                                                            \
        _Pragma("GCC unroll 3") for (uint32_t axis = 0; axis < (dim); axis++)                                          \
        {                                                                                                              \
            From value;                                                                                                \
            memcpy(&value, from + offsets[axis], sizeof value);                                                        \
            record[axis] = (Scalar)value;                                                                              \
        }                                                                                                              \
        memcpy(record + (dim), &n, sizeof n);                                                                          \
    }

static inline __attribute__((always_inline)) void place_records(const Binning *b, uint32_t dim, bool is_wide,
                                                                size_t begin, uint32_t count, const uint16_t *keys,
                                                                uint32_t *places, char *records)
{
    const Operand points = *b->points;
    const char *from = points.data + (int64_t)begin * points.stride;
    int64_t offsets[MAX_DIM];
    memcpy(offsets, points.offsets, dim * sizeof *offsets);
    if (points.sample == SAMPLE_F32 && is_wide)
        PLACE_RECORDS(float, double, dim)
    else if (points.sample == SAMPLE_F32)
        PLACE_RECORDS(float, float, dim)
    else if (is_wide)
        PLACE_RECORDS(double, double, dim)
    else
        PLACE_RECORDS(double, float, dim)
}

/* A counting sort into the caller's scratch memory. Leaves the end of each bin in `ends`. */
static void sort_points(const Binning *b, const Caller *caller, size_t begin, uint32_t count, uint32_t *ends)
{
    uint16_t *keys = (uint16_t *)((char *)caller->scratch + b->grain * record_bytes(b, caller));
    const uint32_t bins = b->slabs * (b->strips + 1);
    memset(ends, 0, bins * sizeof *ends);
    for (uint32_t first = 0; first < count; first += MAX_BLOCK_CALLS) {
        const uint32_t length = MIN(count - first, MAX_BLOCK_CALLS);
        find_keys(b, begin + first, length, keys + first);
        for (uint32_t n = 0; n < length; n++)
            ends[keys[first + n]]++;
    }
    for (uint32_t bin = 0, place = 0; bin < bins; bin++) {
        const uint32_t size = ends[bin];
        ends[bin] = place;
        place += size;
    }
    if (b->dim == 3)
        place_records(b, 3, caller->scalar_bytes == 8, begin, count, keys, ends, caller->scratch);
    else
        place_records(b, b->dim, caller->scalar_bytes == 8, begin, count, keys, ends, caller->scratch);
}

/* ---- Fetching the samples of one bin while the bin before it is probed ---- */

typedef struct {
    const char *corner;
    int64_t strides[MAX_DIM], sizes[MAX_DIM], index[MAX_DIM]; /* level 0 counts cache lines */
    int64_t lines_left, lines_per_pack;
} Fetch;

static Fetch begin_fetch(const Binning *b, uint32_t bin, uint32_t packs)
{
    const ImageView *view = &b->image->view;
    const uint32_t slab = bin / (b->strips + 1), strip = bin % (b->strips + 1);
    Fetch fetch = {view->data, .lines_left = 1};
    for (uint32_t level = 0; level < b->dim; level++) {
        const uint32_t axis = b->image->format.axes[level], cut = level == b->dim - 1 ? slab : strip;
        const float scale = level == b->dim - 1 ? b->slab_scale : b->strip_scale;
        int64_t first = 0, last = view->sizes[axis] - 1;
        if (level + 2 >= b->dim) {
            first = MIN(last, MAX(first, (int64_t)((float)cut / scale) - (b->support - 1)));
            last = MAX(first, MIN(last, (int64_t)ceilf((float)(cut + 1) / scale) - 1 + b->support));
        }
        const int64_t stride = view->strides[axis];
        fetch.corner += (stride < 0 ? last : first) * stride;
        fetch.strides[level] = level ? llabs(stride) : CACHE_LINE;
        fetch.sizes[level] = 1 + (level ? last - first : (last - first) * llabs(stride) / CACHE_LINE);
        fetch.lines_left *= fetch.sizes[level];
    }
    fetch.lines_per_pack = (int64_t)divide_up(fetch.lines_left, MAX(packs, 1));
    if (fetch.lines_per_pack > MOST_FETCHED)
        fetch.lines_left = 0;
    return fetch;
}

static inline void fetch_more(Fetch *fetch, uint32_t dim)
{
    for (int64_t wanted = MIN(fetch->lines_per_pack, fetch->lines_left); wanted > 0;) {
        const int64_t run = MIN(wanted, fetch->sizes[0] - fetch->index[0]);
        const char *line = fetch->corner + fetch->index[0] * CACHE_LINE;
        for (int64_t n = 0; n < run; n++)
            __builtin_prefetch(line + n * CACHE_LINE, 0, 2);
        wanted -= run;
        fetch->lines_left -= run;
        fetch->index[0] += run;
        for (uint32_t level = 0; fetch->lines_left && level + 1 < dim && fetch->index[level] == fetch->sizes[level];
             level++) {
            fetch->corner += fetch->strides[level + 1] - (level ? fetch->sizes[level] * fetch->strides[level] : 0);
            fetch->index[level] = 0;
            fetch->index[level + 1]++;
        }
    }
}

/* ---- Probing ---- */

typedef struct {
    uint32_t ends[MOST_BINS];
    uint32_t bin; /* that is being probed */
    Fetch fetch;
} Sweep;

/* `place` has reached the end of the sweep's bin. */
static void enter_bin(const Binning *b, Sweep *sweep, uint32_t place, uint32_t lanes)
{
    while (sweep->ends[sweep->bin] <= place)
        sweep->bin++;
    const uint32_t strip = sweep->bin % (b->strips + 1), next = sweep->bin + 1 + (strip + 1 == b->strips);
    if (strip < b->strips && next < b->slabs * (b->strips + 1) && sweep->ends[next] > sweep->ends[next - 1])
        sweep->fetch = begin_fetch(b, next, (sweep->ends[sweep->bin] - place) / lanes);
}

static void probe_in_bins(Caller *caller, size_t begin, size_t end, const void *data)
{
    const Binning *b = data;
    World *world = caller->worker->world;
    const size_t bytes = record_bytes(b, caller),
                 value_bytes = (size_t)b->result->type.width * b->result->type.scalar_bytes;
    if (!caller->scratch)
        caller->scratch = memory_new((int64_t)b->grain + GROUP, bytes + sizeof(uint16_t), "sorting points");
    if (!caller->scratch) {
        report_out_of_memory(world);
        return;
    }
    const uint32_t total = (uint32_t)(end - begin);
    Sweep sweep = {0};
    sort_points(b, caller, begin, total, sweep.ends);
    int64_t offsets[MAX_DIM];
    for (uint32_t axis = 0; axis < b->dim; axis++)
        offsets[axis] = (int64_t)axis * caller->scalar_bytes;
    const Operand sorted = {b->points->parameter, caller->scalar_bytes == 8 ? SAMPLE_F64 : SAMPLE_F32, caller->scratch,
                            (int64_t)bytes, offsets};
    for (uint32_t first = 0; first < total && !is_cancelled(world); first += caller->capacity) {
        const uint32_t count = MIN(total - first, caller->capacity);
        const char *records = sorted.data + first * bytes;
        caller_gather(caller, &sorted, first, count);
        for (uint32_t pack = 0; pack < count; pack += caller->lanes) {
            if (sweep.ends[sweep.bin] <= first + pack)
                enter_bin(b, &sweep, first + pack, caller->lanes);
            fetch_more(&sweep.fetch, b->dim);
            for (uint32_t n = pack, last = MIN(count, pack + caller->lanes); n < last; n++) {
                const char *record = records + n * bytes;
                caller->ids[n] = begin + (uint32_t)load_int(record + bytes - caller->scalar_bytes, 4);
                __builtin_prefetch(b->values + caller->ids[n] * value_bytes, 1);
                __builtin_prefetch(record + caller->capacity * bytes);
            }
            caller_run_pack(caller, pack, count);
        }
        caller_scatter(caller, b->result, count, b->values);
    }
}

void bin_if_scattered(const World *world, const Callee *field, const Operand *points, Array *values, Binning *binning,
                      CallJob *job)
{
    const Module *module = field->module;
    const size_t threads = world->options.threads;
    const size_t grain = divide_up(job->count, threads * divide_up(job->count, threads * MOST_SORTED));
    if (grain < LEAST_POINTS || !module->probes.count)
        return;
    const ProbeSite *probe = &module->probes.items[module->probes.count - 1]; /* the callee's come last */
    const Image *image = &world->images[probe->image].current;
    const uint32_t dim = module->images.items[probe->image].type.dim;
    if (dim != points->parameter->type.width)
        return;
    *binning = (Binning){points, &field->callable->result, values->data, grain, image, dim, probe->kernel->support};
    for (uint32_t level = 0; level < dim; level++) {
        const uint32_t axis = image->format.axes[level];
        for (uint32_t column = 0; column <= MAX_DIM; column++)
            binning->transform[level][column] = (float)image->to_index[axis][column];
        binning->lowest[level] = (float)(binning->support - 1);
        binning->highest[level] = (float)(image->view.sizes[axis] - binning->support);
    }
    choose_bins(binning);
    if (are_scattered(binning, job->count))
        *job = (CallJob){job->count, grain, probe_in_bins, binning, job->noun};
}
