#include "geometry/statistics.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "base/pool.h"
#include "geometry/samples.h"
#include "image/layout.h"

enum { BLOCK = 1024, GRAIN = 256 * BLOCK, SLAB_SAMPLES = 1 << 22, MOST_BINS = 1 << 24 };

/* ---- Reading blocks of doubles ---- */

typedef struct Pass Pass;
struct Pass {
    /* Called with parts of at most GRAIN samples, numbered in each layout from 0. */
    void (*visit)(const Pass *pass, int64_t part, uint32_t seat, const double *block, int64_t count);
    diderot_status (*perform)(Pass *pass, uint32_t threads); /* visits `layout` */
    Layout layout;
    void *data;
};

static void read_block(const Layout *layout, int64_t first, int64_t count, double *block)
{
    char samples[BLOCK * sizeof(double)];
    layout_copy(layout, first, count, layout->sample, samples);
    switch (layout->sample) {
#define CONVERT(name, type)                                                                                            \
    case name:                                                                                                         \
        for (int64_t i = 0; i < count; i++)                                                                            \
            block[i] = sample_at(samples + (i * sizeof(type)), name);                                                  \
        break;
        EACH_SAMPLE_TYPE(CONVERT)
#undef CONVERT
    }
}

static void visit_part(void *data, int64_t begin, int64_t end, uint32_t seat)
{
    const Pass *pass = data;
    double block[BLOCK];
    for (int64_t first = begin; first < end; first += BLOCK) {
        const int64_t count = end - first < BLOCK ? end - first : BLOCK;
        read_block(&pass->layout, first, count, block);
        pass->visit(pass, begin / GRAIN, seat, block, count);
    }
}

static Layout in_memory_order(const Array *array)
{
    Layout layout = layout_of(array);
    for (uint32_t axis = 0; axis < array->rank; axis++) {
        uint32_t place = axis;
        for (; place && imaxabs(layout.strides[place - 1]) < imaxabs(array->strides[axis]); place--) {
            layout.shape[place] = layout.shape[place - 1];
            layout.strides[place] = layout.strides[place - 1];
        }
        layout.shape[place] = array->shape[axis];
        layout.strides[place] = array->strides[axis];
    }
    return layout;
}

static diderot_status run_pass(const Values *values, Pass *pass)
{
    const Sampler *sampler = values->sampler;
    if (!sampler) {
        pass->layout = in_memory_order(values->array);
        return pass->perform(pass, values->threads);
    }
    int64_t layer = 1;
    for (uint32_t axis = 0; axis + 1 < sampler->dim; axis++)
        layer *= sampler->shape[axis];
    const int64_t layers = sampler->shape[sampler->dim - 1], step = (SLAB_SAMPLES / (layer + 1)) + 1;
    char *slab = memory_new(step * layer, sample_bytes(sampler->sample), "a slab of the field");
    diderot_status status = slab ? DIDEROT_OK : DIDEROT_ERR_MEMORY;
    for (int64_t first = 0; first < layers && !status; first += step) {
        const int64_t count = layers - first < step ? layers - first : step;
        pass->layout = (Layout){sampler->sample, 1, {count * layer}, {sample_bytes(sampler->sample)}, slab};
        status = sampler->fill(sampler, first, count, slab);
        if (!status)
            status = pass->perform(pass, values->threads);
    }
    memory_free(slab);
    return status;
}

/* ---- Statistics ---- */

typedef struct {
    int64_t count, seen;
    double min, max, mean;
    double squares; /* of the distances from the mean, which keeps its digits where a sum of plain squares would not */
} Moments;

static const Moments no_moments = {.min = INFINITY, .max = -INFINITY};

static void merge_moments(Moments *into, const Moments *more)
{
    into->seen += more->seen;
    if (!more->count)
        return;
    const double share = (double)more->count / (double)(into->count + more->count), gap = more->mean - into->mean;
    into->squares += more->squares + (gap * (gap * share * (double)into->count));
    into->mean += gap * share;
    into->count += more->count;
    into->min = fmin(into->min, more->min);
    into->max = fmax(into->max, more->max);
}

typedef struct {
    Moments total, *parts;
} Summing;

static void add_moments(const Pass *pass, int64_t part, uint32_t seat, const double *block, int64_t count)
{
    (void)seat;
    Moments own = no_moments;
    double finite[BLOCK], sum = 0;
    own.seen = count;
    for (int64_t i = 0; i < count; i++)
        if (isfinite(block[i])) {
            finite[own.count++] = block[i];
            own.min = block[i] < own.min ? block[i] : own.min;
            own.max = block[i] > own.max ? block[i] : own.max;
            sum += (block[i] - finite[0]) / BLOCK;
        }
    own.mean = own.count ? finite[0] + (sum / (double)own.count * BLOCK) : 0;
    for (int64_t i = 0; i < own.count; i++)
        own.squares += (finite[i] - own.mean) * (finite[i] - own.mean);
    merge_moments(&((Summing *)pass->data)->parts[part], &own);
}

static diderot_status sum_layout(Pass *pass, uint32_t threads)
{
    Summing *sums = pass->data;
    const int64_t count = layout_count(&pass->layout), parts = (count / GRAIN) + 1;
    sums->parts = memory_new(parts, sizeof(Moments), "the statistics");
    if (!sums->parts)
        return DIDEROT_ERR_MEMORY;
    for (int64_t part = 0; part < parts; part++)
        sums->parts[part] = no_moments;
    parallel_for(count, GRAIN, threads, visit_part, pass);
    for (int64_t part = 0; part < parts; part++)
        merge_moments(&sums->total, &sums->parts[part]);
    memory_free(sums->parts);
    return DIDEROT_OK;
}

diderot_status values_summary(const Values *values, diderot_summary *summary)
{
    Summing sums = {no_moments};
    const diderot_status status = run_pass(values, &(Pass){add_moments, sum_layout, .data = &sums});
    const Moments all = sums.total;
    *summary = all.count ? (diderot_summary){all.count, all.seen - all.count,           all.min, all.max,
                                             all.mean,  all.squares / (double)all.count}
                         : (diderot_summary){0, all.seen, NAN, NAN, NAN, NAN};
    return status;
}

/* ---- Histograms ---- */

typedef struct {
    int64_t bins, row; /* each seat has a row of `counts` */
    const double *edges;
    int64_t *counts;
} Counting;

static void count_block(const Pass *pass, int64_t part, uint32_t seat, const double *block, int64_t count)
{
    (void)part;
    const Counting job = *(const Counting *)pass->data;
    const double low = job.edges[0], high = job.edges[job.bins], scale = (double)job.bins / (high - low);
    int64_t *counts = job.counts + (seat * job.row);
    for (int64_t i = 0; i < count; i++) {
        const double x = block[i];
        if (!(x >= low && x <= high))
            continue;
        /* The edges that the caller gets decide, however the guess rounds. */
        const double guess = (x - low) * scale;
        int64_t bin = guess < (double)job.bins ? (int64_t)guess : job.bins - 1;
        while (x < job.edges[bin])
            bin--;
        while (bin + 1 < job.bins && x >= job.edges[bin + 1])
            bin++;
        counts[bin]++;
    }
}

static diderot_status count_layout(Pass *pass, uint32_t threads)
{
    parallel_for(layout_count(&pass->layout), GRAIN, threads, visit_part, pass);
    return DIDEROT_OK;
}

static diderot_status make_edges(const Values *values, int64_t bins, const double *range, Array **edges)
{
    if (bins < 1 || bins > MOST_BINS)
        return fail(DIDEROT_ERR_ARGUMENT, "a histogram has from 1 to %d bins, found %" PRId64, MOST_BINS, bins);
    diderot_summary spread = {1, .min = range ? range[0] : 0, .max = range ? range[1] : 0};
    diderot_status status = range ? DIDEROT_OK : values_summary(values, &spread);
    if (status)
        return status;
    double low = spread.count ? spread.min : 0, high = spread.count ? spread.max : 1;
    if (low == high) {
        const double margin = fmax(0.5, fabs(low) * 0x1p-20);
        low -= margin;
        high += margin;
    }
    if (!(low < high && isfinite(high - low)))
        return fail(DIDEROT_ERR_ARGUMENT, "the range of a histogram must rise, by a finite amount");
    status = array_new(SAMPLE_F64, 1, &(int64_t){bins + 1}, edges);
    for (int64_t i = 0; !status && i <= bins; i++)
        set_real(*edges, i, i == bins ? high : low + ((double)i * ((high - low) / (double)bins)));
    return status;
}

diderot_status values_histogram(const Values *values, int64_t bins, const double *range, Array **counts, Array **edges)
{
    diderot_status status = make_edges(values, bins, range, edges);
    if (!status)
        status = array_new(SAMPLE_I64, 1, &bins, counts);
    if (status)
        return status;
    Counting job = {bins, bins + (CACHE_LINE / (int64_t)sizeof(int64_t)), (const double *)(*edges)->data};
    job.counts = memory_new(job.row * values->threads, sizeof(int64_t), "the histogram");
    if (!job.counts)
        return DIDEROT_ERR_MEMORY;
    memset(job.counts, 0, (size_t)job.row * values->threads * sizeof(int64_t));
    status = run_pass(values, &(Pass){count_block, count_layout, .data = &job});
    for (int64_t i = job.row; i < job.row * values->threads; i++)
        job.counts[i % job.row] += job.counts[i];
    memcpy((*counts)->data, job.counts, (size_t)bins * sizeof(int64_t));
    memory_free(job.counts);
    return status;
}
