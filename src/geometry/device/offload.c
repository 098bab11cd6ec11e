#include "geometry/device/offload.h"

#include <inttypes.h>

/* With at most this many words, the index of every count fits an int32. */
enum { MOST_WORDS = 1 << 28, MOST_LAUNCHED = 1 << 22, GHOST_LAYERS = 3 };

static int64_t widest_sample(const Dataset *source)
{
    int64_t bytes = sample_bytes(source->sampler ? source->sampler->sample : source->values->sample);
    for (size_t i = 0; i < source->carried_count; i++)
        if (sample_bytes(source->carried[i].values->sample) > bytes)
            bytes = sample_bytes(source->carried[i].values->sample);
    return bytes;
}

void offload_open(Offload *job, const Grid *grid)
{
    const DeviceInfo *info = device_info(grid->source->device);
    const int64_t row_words = (grid->size[0] + WORD_SAMPLES - 1) / WORD_SAMPLES, layers = grid->size[grid->dim - 1];
    *job = (Offload){grid, info, .real = info->target.has_doubles ? SCALAR_F64 : SCALAR_F32, .layers = layers};
    if (grid->rows > MOST_WORDS / row_words) {
        job->status = fail(DIDEROT_ERR_INPUT,
                           "the grid has %" PRId64 " rows of %" PRId64 " samples, but a device takes at most %" PRId64
                           " such rows",
                           grid->rows, grid->size[0], MOST_WORDS / row_words);
        return;
    }
    job->words = grid->rows * row_words;
    job->layer_words = job->words / layers;
    job->layer_samples = grid->rows / layers * grid->size[0];
    job->room =
        (int64_t)(info->largest_buffer < info->memory_bytes / 8 ? info->largest_buffer : info->memory_bytes / 8);
    const int64_t fitting = job->room / (job->layer_samples * widest_sample(grid->source));
    job->depth = fitting >= layers ? layers : fitting > GHOST_LAYERS ? fitting - GHOST_LAYERS : 1;
    for (int axis = 0; axis < 3; axis++)
        job->values[SIZE_X + axis].i64 = grid->size[axis];
    job->values[ROW_WORDS].i64 = row_words;
    job->values[WORLD_DIM].i64 = grid->world_dim;
    job->status = device_queue_new(grid->source->device, &job->queue);
}

diderot_status offload_close(Offload *job)
{
    for (int role = SUBJECT + 1; role < BUFFER_COUNT; role++)
        device_release(job->queue, &job->buffers[role]);
    device_release(job->queue, &job->own.buffer);
    device_release(job->queue, &job->other.buffer);
    device_queue_free(job->queue);
    return job->status;
}

void offload_reserve(Offload *job, BufferRole role, int64_t bytes, const char *what)
{
    if ((size_t)bytes > job->buffers[role].size)
        device_release(job->queue, &job->buffers[role]);
    if (!job->status)
        job->status = device_reserve(job->queue, &job->buffers[role], (size_t)bytes, 0, what);
}

/* In pieces, since a driver may end a launch that takes long. */
void offload_launch(Offload *job, KernelRecipe *recipe, KernelForm form, int64_t first, int64_t end)
{
    const Dataset *source = job->grid->source;
    DeviceKernel *kernel = NULL;
    if (!job->status)
        job->status = source->kernels->get(source->kernels, source->device, recipe, form, &kernel);
    for (; first < end && !job->status; first += MOST_LAUNCHED) {
        const int64_t count = MIN(end - first, MOST_LAUNCHED);
        job->values[FIRST_ITEM].i64 = first;
        job->values[END_ITEM].i64 = first + count;
        job->status = device_launch(job->queue, kernel, (size_t)count, job->buffers, job->values);
    }
}

void offload_set_reals(Offload *job, uint32_t first, const double *reals, size_t count)
{
    for (size_t i = 0; i < count; i++)
        job->values[first + i] =
            job->real == SCALAR_F64 ? (KernelValue){.f64 = reals[i]} : (KernelValue){.f32 = (float)reals[i]};
}

static int64_t row_bytes(const Array *array) { return array_count_from(array, 1) * sample_bytes(array->sample); }

void offload_fetch_rows(Offload *job, BufferRole role, const Array *array, int64_t first, int64_t count)
{
    if (!job->status)
        job->status = device_read(job->queue, job->buffers[role], 0, array->data + (first * row_bytes(array)),
                                  (size_t)(count * row_bytes(array)));
}

int32_t offload_fetch_int(Offload *job, BufferRole role, int64_t index)
{
    int32_t value = 0;
    if (!job->status)
        job->status = device_read(job->queue, job->buffers[role], (size_t)index * sizeof value, &value, sizeof value);
    return value;
}

/* ---- Bits and counts ---- */

void offload_reserve_bits(Offload *job, DeviceBuffer *bits)
{
    if (!job->status)
        job->status =
            device_reserve(job->queue, bits, (size_t)(job->words + 1) * sizeof(int32_t), 0, "a bit for each sample");
}

static int64_t upper_count(int64_t count) { return (count / SCAN_RADIX) + 1; }

void offload_reserve_counts(Offload *job, BufferRole role, int64_t count)
{
    int64_t all = count + 1;
    for (; count >= SCAN_RADIX; count = upper_count(count))
        all += upper_count(count) + 1;
    offload_reserve(job, role, all * (int64_t)sizeof(int32_t), "the counts of the whole grid");
}

static void launch_on_level(Offload *job, int64_t start, int64_t count, bool spreads)
{
    job->values[LEVEL_START].i64 = start;
    job->values[LEVEL_COUNT].i64 = count;
    job->values[HAS_UPPER_LEVEL].i64 = count >= SCAN_RADIX;
    job->values[SPREADS].i64 = spreads;
    offload_launch(job, scan_kernel, (KernelForm){0}, 0, upper_count(count));
}

static void scan_level(Offload *job, int64_t start, int64_t count)
{
    if (count >= SCAN_RADIX) {
        launch_on_level(job, start, count, false);
        scan_level(job, start + count + 1, upper_count(count));
    }
    launch_on_level(job, start, count, true);
}

int64_t offload_scan(Offload *job, BufferRole role, int64_t count)
{
    job->buffers[SUBJECT] = job->buffers[role];
    scan_level(job, 0, count);
    job->buffers[SUBJECT] = (DeviceBuffer){0};
    const int32_t total = offload_fetch_int(job, role, count);
    if (total == INT32_MAX)
        job->status =
            fail(DIDEROT_ERR_MEMORY, "the result has more points or cells than a device can number: %d", total - 1);
    return total;
}

/* ---- Results ---- */

/* The most that a point takes in any one buffer. */
static int64_t point_bytes(const Dataset *source)
{
    int64_t scalars = 3;
    for (size_t i = 0; i < source->carried_count; i++)
        if (array_count_from(source->carried[i].values, source->dim) > scalars)
            scalars = array_count_from(source->carried[i].values, source->dim);
    return scalars * (int64_t)sizeof(double);
}

static void measure_stretch(Offload *job, Numbering numbering, Stretch *stretch, int64_t depth)
{
    stretch->end_layer = MIN(stretch->first_layer + depth, job->layers);
    const int64_t end = stretch->end_layer * job->layer_words;
    if (numbering.streams)
        stretch->point_count = offload_fetch_int(job, FIRST_POINTS, end * numbering.streams) - stretch->first_point;
    stretch->cell_count = offload_fetch_int(job, numbering.cells, end) - stretch->first_cell;
}

bool offload_next_stretch(Offload *job, Numbering numbering, Stretch *stretch)
{
    const int64_t each = point_bytes(job->grid->source);
    do {
        if (job->status || stretch->end_layer == job->layers)
            return false;
        *stretch = (Stretch){.first_layer = stretch->end_layer,
                             .first_point = stretch->first_point + stretch->point_count,
                             .first_cell = stretch->first_cell + stretch->cell_count};
        for (int64_t depth = MIN(job->depth, job->layers - stretch->first_layer); depth; depth /= 2) {
            measure_stretch(job, numbering, stretch, depth);
            if (stretch->point_count <= job->room / each && stretch->cell_count <= job->room / numbering.cell_bytes)
                break;
        }
    } while (!stretch->point_count && !stretch->cell_count);
    job->values[FIRST_POINT].i64 = stretch->first_point;
    job->values[FIRST_CELL].i64 = stretch->first_cell;
    offload_reserve(job, SITES, stretch->point_count * (int64_t)sizeof(GridEdge), "a slab's points");
    offload_reserve(job, SHARES, stretch->point_count * scalar_bytes(job->real), "a slab's points");
    offload_reserve(job, RESULT, stretch->cell_count * numbering.cell_bytes, "a slab's cells");
    return !job->status;
}

void offload_launch_on_words(Offload *job, KernelRecipe *recipe, KernelForm form, const Stretch *stretch)
{
    offload_launch(job, recipe, form, stretch->first_layer * job->layer_words, stretch->end_layer * job->layer_words);
}

static void carry(Offload *job, const Stretch *stretch, bool interpolates, const Array *from, const Array *to)
{
    static const SampleType ints[] = {[1] = SAMPLE_I8, [2] = SAMPLE_I16, [4] = SAMPLE_I32, [8] = SAMPLE_I64};
    const KernelForm form = interpolates ? (KernelForm){.sample = from->sample, .result = to->sample, .real = job->real}
                                         : (KernelForm){.sample = ints[sample_bytes(from->sample)]};
    const int64_t width = array_count_from(to, 1);
    offload_reserve(job, RESULT, stretch->point_count * row_bytes(to), "a slab's carried values");
    for (int64_t component = 0; component < width && !job->status; component++) {
        offload_show(job, from, component, stretch->first_layer, stretch->end_layer + 1);
        job->values[COMPONENT].i64 = component;
        job->values[COMPONENT_COUNT].i64 = width;
        offload_launch(job, carry_kernel, form, 0, stretch->point_count);
    }
    offload_fetch_rows(job, RESULT, to, stretch->first_point, stretch->point_count);
}

void offload_place(Offload *job, const Stretch *stretch, bool interpolates, const Mesh *mesh)
{
    const Dataset *source = job->grid->source;
    offload_reserve(job, RESULT, stretch->point_count * row_bytes(mesh->points), "a slab's points");
    for (uint32_t column = 0; column < 4; column++)
        offload_set_reals(job, TO_WORLD + (3 * column), job->grid->to_world[column], 3);
    offload_launch(job, place_kernel, (KernelForm){.result = source->real, .real = job->real}, 0, stretch->point_count);
    offload_fetch_rows(job, RESULT, mesh->points, stretch->first_point, stretch->point_count);
    for (size_t i = 0; i < source->carried_count; i++)
        carry(job, stretch, interpolates, source->carried[i].values, mesh->data[DIDEROT_PER_POINT].items[i].values);
}
