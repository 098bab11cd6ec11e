#include "runtime/bins.h"

#include <math.h>

enum { LEAST_POINTS = 2048, POINTS_PER_BIN = 128, TRIALS = 32, NEAR = 3 };
enum { POINTS_PER_LINE = 8, LEAST_SORTED = 1 << 16, MOST_SORTED = 1 << 21 };
enum { MOST_FETCHED = 64 }; /* cache lines for each pack; beyond that, most would not be used */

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
    const uint32_t top = (b->dim - 1) % MAX_DIM;
    const double wanted = (double)MIN(b->grain / POINTS_PER_BIN, MOST_BINS / 2);
    const double slowest = sizes[axes[top]], next = top ? sizes[axes[top - 1]] : 1;
    const double aspect = b->dim == 2 ? 16 : 2;
    b->strips = (uint32_t)fmax(1, fmin(fmin(next, wanted), sqrt(wanted * next / slowest / aspect)));
    b->slabs = (uint32_t)fmax(1, fmin(slowest, wanted / b->strips));
    b->slab_scale = (float)(b->slabs / slowest);
    b->strip_scale = (float)(b->strips / next);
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
        sweep->fetch = begin_fetch(b, next, (sweep->ends[sweep->bin] - place) / MAX(lanes, 1));
}

/* Runs the block that starts at `first` in the order. Meanwhile it fetches its values' places and the next records. */
static void run_block(const Binning *b, Caller *caller, Sweep *sweep, uint32_t first, uint32_t count)
{
    const size_t bytes = record_bytes(b, caller);
    const size_t value_bytes = (size_t)b->result->type.width * b->result->type.scalar_bytes;
    const char *values = b->values, *next = (const char *)caller->scratch + (first + count) * bytes;
    const uint32_t lanes = caller->lanes;
    for (uint32_t pack = 0; pack < count; pack += lanes) {
        if (sweep->ends[sweep->bin] <= first + pack)
            enter_bin(b, sweep, first + pack, lanes);
        fetch_more(&sweep->fetch, b->dim);
        for (size_t at = pack * bytes; at < (pack + lanes) * bytes; at += CACHE_LINE)
            __builtin_prefetch(next + at);
        for (const uint64_t *id = caller->ids + pack, *last = caller->ids + MIN(count, pack + lanes); id < last; id++)
            __builtin_prefetch(values + *id * value_bytes, 1);
        caller_run_pack(caller, pack, count);
    }
}

static void probe_in_bins(Caller *caller, size_t begin, size_t end, const void *data)
{
    const Binning *b = data;
    World *world = caller->worker->world;
    const uint32_t total = (uint32_t)(end - begin);
    Sweep sweep = {0};
    if (!records_sort(b, caller, begin, total, sweep.ends)) {
        report_out_of_memory(world);
        return;
    }
    for (uint32_t first = 0; first < total && !is_cancelled(world); first += caller->capacity) {
        const uint32_t count = MIN(total - first, caller->capacity);
        records_unpack(b, caller, begin, first, count);
        run_block(b, caller, &sweep, first, count);
        caller_scatter(caller, b->result, count, b->values);
        if (!worker_burn(caller->worker, FUEL_PER_CALL))
            return;
    }
}

/* More than a few points for each cache line of the image would gain nothing, and would themselves leave the cache. */
static size_t choose_grain(const Image *image, size_t count, size_t threads)
{
    const size_t lines = (size_t)array_sample_count(image->array) * sample_bytes(image->array->sample) / CACHE_LINE;
    const size_t most = MIN(MAX(POINTS_PER_LINE * lines, LEAST_SORTED), MOST_SORTED);
    return divide_up(count, threads * divide_up(count, threads * most));
}

void bin_if_scattered(const World *world, const Callee *field, const Operand *points, Array *values, Binning *binning,
                      CallJob *job)
{
    const Module *module = field->module;
    if (!module->probes.count)
        return;
    const ProbeSite *probe = &module->probes.items[module->probes.count - 1]; /* the callee's come last */
    const Image *image = &world->images[probe->image].current;
    const uint32_t dim = module->images.items[probe->image].type.dim;
    const size_t grain = choose_grain(image, job->count, world->options.threads);
    if (dim != points->parameter->type.width || grain < LEAST_POINTS)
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
