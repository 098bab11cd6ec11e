/* Sending samples to a device, and turning them into bits there. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "geometry/device/offload.h"
#include "geometry/range.h"
#include "image/layout.h"

/* The samples that the host gathers, or has a field compute, at a time. */
enum { PIECE_SAMPLES = 1 << 22 };

static void reserve_window(Offload *job, Window *window, int64_t bytes)
{
    if ((size_t)bytes > window->buffer.size)
        device_release(job->queue, &window->buffer);
    if (!job->status)
        job->status = device_reserve(job->queue, &window->buffer, (size_t)bytes, 0,
                                     job->depth > 1 ? "a slab of samples" : "the thinnest slab of samples");
}

static void look_through(Offload *job, const Window *window)
{
    job->buffers[SUBJECT] = window->buffer;
    job->values[WINDOW].i64 = window->first_layer * job->layer_samples;
}

static diderot_status send_gathered(const Offload *job, const Layout *layout, int64_t first, int64_t count,
                                    DeviceBuffer buffer)
{
    const size_t bytes = sample_bytes(layout->sample);
    if (layout_is_packed_from(layout, 0))
        return device_write(job->queue, buffer, 0, layout->data + (first * bytes), count * bytes);
    char *piece = memory_new(MIN(count, PIECE_SAMPLES), bytes, "gathering samples");
    diderot_status status = piece ? DIDEROT_OK : DIDEROT_ERR_MEMORY;
    for (int64_t done = 0; done < count && !status; done += PIECE_SAMPLES) {
        const int64_t taken = MIN(count - done, PIECE_SAMPLES);
        layout_copy(layout, first + done, taken, layout->sample, piece);
        status = device_write(job->queue, buffer, done * bytes, piece, taken * bytes);
    }
    memory_free(piece);
    return status;
}

void offload_show(Offload *job, const Array *array, int64_t component, int64_t first_layer, int64_t end_layer)
{
    const Grid *grid = job->grid;
    Window *window = array == grid->source->values ? &job->own : &job->other;
    first_layer = first_layer > 0 ? first_layer : 0;
    end_layer = MIN(end_layer, job->layers);
    if (window->array != array || window->component != component || first_layer < window->first_layer ||
        end_layer > window->end_layer) {
        *window = (Window){window->buffer, array, component, first_layer, end_layer};
        Layout layout = {array->sample, grid->dim,
                         .data = array->data + component_offset(array, grid->source->dim, component)};
        for (uint32_t axis = 0; axis < grid->dim; axis++) {
            layout.shape[grid->dim - 1 - axis] = grid->size[axis];
            layout.strides[grid->dim - 1 - axis] = array->strides[grid->axes[axis]];
        }
        const int64_t count = (end_layer - first_layer) * job->layer_samples;
        reserve_window(job, window, count * sample_bytes(array->sample));
        if (!job->status)
            job->status = send_gathered(job, &layout, first_layer * job->layer_samples, count, window->buffer);
    }
    look_through(job, window);
}

/* ---- Bits ---- */

/* As the kernel makes it of a real sample. */
static int64_t key_of_real(double value, SampleType sample)
{
    const double size = fabs(value);
    const float narrow = (float)size;
    int64_t bits = 0;
    int32_t narrow_bits = 0;
    memcpy(&bits, &size, sizeof bits);
    memcpy(&narrow_bits, &narrow, sizeof narrow_bits);
    const int64_t key = sample == SAMPLE_F32 ? narrow_bits : bits;
    return value < 0 ? -key : key;
}

static void set_range(Offload *job, const DeviceBand *band, SampleType sample)
{
    Range range = range_of(band->low, band->high, sample);
    if (sample_is_real(sample)) {
        range.least = (uint64_t)key_of_real(range.low, sample);
        range.span = (uint64_t)key_of_real(range.high, sample) - range.least;
        range.is_empty = range.high < range.low;
    }
    job->values[LEAST_KEY].i64 = (int64_t)range.least;
    job->values[KEY_SPAN].i64 = (int64_t)range.span;
    job->values[IS_EMPTY].i64 = range.is_empty;
}

/* `slab` has room for these layers. A slice is one layer to its sampler, and comes whole. */
static void show_field(Offload *job, int64_t first_layer, int64_t end_layer, char *slab)
{
    const Sampler *sampler = job->grid->source->sampler;
    const int64_t count = end_layer - first_layer, bytes = count * job->layer_samples * sample_bytes(sampler->sample);
    job->own.first_layer = first_layer;
    reserve_window(job, &job->own, bytes);
    if (!job->status)
        job->status = sampler->fill(sampler, first_layer, MIN(count, sampler->shape[sampler->dim - 1]), slab);
    if (!job->status)
        job->status = device_write(job->queue, job->own.buffer, 0, slab, (size_t)bytes);
    look_through(job, &job->own);
}

static void classify_slabs(Offload *job, const DeviceBand *bands, size_t count, SampleType sample)
{
    const Dataset *source = job->grid->source;
    const int64_t layer_bytes = job->layer_words * (int64_t)sizeof(int32_t);
    int64_t depth = job->depth;
    char *slab = NULL;
    if (source->sampler) {
        const bool is_slice = source->sampler->shape[source->dim - 1] == 1;
        depth = is_slice ? job->layers : MIN(depth, (PIECE_SAMPLES / job->layer_samples) + 1);
        slab = memory_new(depth * job->layer_samples, sample_bytes(sample), "a slab of the field");
        job->status = slab ? DIDEROT_OK : DIDEROT_ERR_MEMORY;
    }
    for (int64_t first = 0; first < job->layers && !job->status; first += depth) {
        const int64_t end = MIN(first + depth, job->layers);
        if (slab)
            show_field(job, first, end, slab);
        else
            offload_show(job, source->values, 0, first, end);
        for (size_t i = 0; i < count; i++) {
            set_range(job, &bands[i], sample);
            job->buffers[BITS] = bands[i].bits;
            offload_launch(job, classify_kernel, (KernelForm){.sample = sample}, first * layer_bytes,
                           end * layer_bytes);
        }
    }
    job->buffers[BITS] = (DeviceBuffer){0};
    memory_free(slab);
}

void offload_classify(Offload *job, DeviceBand *bands, size_t count, bool marks_gaps)
{
    const Dataset *source = job->grid->source;
    const SampleType sample = source->sampler ? source->sampler->sample : source->values->sample;
    marks_gaps &= sample_is_real(sample);
    job->values[MARKS_GAPS].i64 = marks_gaps;
    for (size_t i = 0; i < count; i++)
        offload_reserve_bits(job, &bands[i].bits);
    if (marks_gaps)
        offload_reserve_bits(job, &job->buffers[GAPS]);
    if (marks_gaps && !job->status)
        job->status = device_clear(job->queue, job->buffers[GAPS], job->buffers[GAPS].size);
    if (!job->status)
        classify_slabs(job, bands, count, sample);
    job->values[HAS_GAPS].i64 = marks_gaps && offload_fetch_int(job, GAPS, job->words);
}
