/* The slow path of a probe: copying the samples under a kernel, wherever it lies. */
#include <math.h>

#include "runtime/state.h"

enum { ZERO_SAMPLE = -1 };

/* The index that each tap reads along one axis, or ZERO_SAMPLE. */
typedef struct {
    int64_t indices[MAX_TAPS];
    int64_t stride;
    bool is_inside;
} Taps;

typedef struct {
    int taps;
    size_t sample_bytes;
    int rows;            /* of a plane: 1 in one dimension */
    Taps along[MAX_DIM]; /* in the order of `ImageFormat.axes` */
} Footprint;

/* floor(x), moved by whole periods or clamped so that it fits an integer. NaN is far below the image. */
static int64_t cell_of(double x, int64_t size, Border border)
{
    const double far = 0x1p40;
    if (!(fabs(x) < far)) {
        const bool repeats = (border == BORDER_WRAP || border == BORDER_MIRROR) && isfinite(x);
        x = repeats ? fmod(x, 2 * (double)size) : x > 0 ? far : -far;
    }
    const int64_t truncated = (int64_t)x;
    return truncated - (x < (double)truncated);
}

static int64_t modulo(int64_t index, int64_t period)
{
    const int64_t remainder = index % period;
    return remainder < 0 ? remainder + period : remainder;
}

static int64_t index_beyond(int64_t index, int64_t size, Border border)
{
    switch (border) {
    case BORDER_ZERO: return ZERO_SAMPLE;
    case BORDER_WRAP: return modulo(index, size);
    case BORDER_MIRROR: index = modulo(index, 2 * size); return index < size ? index : 2 * size - 1 - index;
    default: return index < 0 ? 0 : size - 1;
    }
}

static void find_taps(const ProbeSite *probe, double x, int64_t size, Taps *taps)
{
    const int count = 2 * probe->kernel->support;
    int64_t first = cell_of(x, size, probe->border) - (probe->kernel->support - 1);
    if (probe->border == BORDER_WRAP)
        first = modulo(first, size);
    taps->is_inside = first >= 0 && first + count <= size;
    for (int tap = 0; tap < count; tap++) {
        const int64_t index = first + tap;
        taps->indices[tap] = index >= 0 && index < size ? index : index_beyond(index, size, probe->border);
    }
}

static bool weighs_outside(const Kernel *kernel, double x, int64_t size)
{
    if (!(x > -MAX_TAPS && x < (double)size + MAX_TAPS))
        return true;
    const double cell = floor(x);
    for (int tap = 0; tap < 2 * kernel->support; tap++) {
        const int64_t index = (int64_t)cell - (kernel->support - 1) + tap;
        if ((index < 0 || index >= size) && kernel_tap_weight(kernel, 0, tap, x - cell) != 0)
            return true;
    }
    return false;
}

static void note_clamping(Worker *worker, uint32_t site, uint32_t lane, uint32_t axis, double x, int32_t size)
{
    const World *world = worker->world;
    const ProbeSite *probe = &world->module->probes.items[site];
    if (site >= worker->clamped_site || worker->failed >> lane & 1 || !weighs_outside(probe->kernel, x, size))
        return;
    if (world->options.check)
        worker_fail(worker, lane, probe->span,
                    "this probe reaches outside its image: its index on axis %u is %g, but %s needs %d to %d", axis, x,
                    probe->kernel->name, probe->kernel->support - 1, size - probe->kernel->support);
    else
        worker->clamped_site = site;
}

/* Rows are short, and a call of memcpy would cost more than the copy. */
static inline void copy_few(char *restrict to, const char *restrict from, size_t bytes)
{
    if (bytes > 32) {
        memcpy(to, from, bytes);
    } else if (bytes >= 16) {
        memcpy(to, from, 16);
        memcpy(to + bytes - 16, from + bytes - 16, 16);
    } else if (bytes >= 8) {
        memcpy(to, from, 8);
        memcpy(to + bytes - 8, from + bytes - 8, 8);
    } else if (bytes >= 4) {
        memcpy(to, from, 4);
        memcpy(to + bytes - 4, from + bytes - 4, 4);
    } else if (bytes >= 2) {
        memcpy(to, from, 2);
        memcpy(to + bytes - 2, from + bytes - 2, 2);
    } else if (bytes) {
        to[0] = from[0];
    }
}

/* So that a copy has a constant size where it has a common one. */
#define INLINED static inline __attribute__((always_inline))

/* Copies `count` pieces of each row in the first two levels. `from` is their sample (0, 0), or NULL for zeros. Returns
 * the end of what it wrote. */
INLINED char *copy_pieces(const Footprint *footprint, const char *from, int count, size_t bytes, char *to)
{
    const Taps *along = &footprint->along[0], *across = &footprint->along[1];
    for (int row = 0, rows = footprint->rows; row < rows; row++) {
        const bool has_row = from && across->indices[row] != ZERO_SAMPLE;
        const int64_t offset = across->indices[row] * across->stride;
        for (int tap = 0; tap < count; tap++, to += bytes) {
            if (has_row && along->indices[tap] != ZERO_SAMPLE)
                copy_few(to, from + (offset + along->indices[tap] * along->stride), bytes);
            else
                memset(to, 0, bytes);
        }
    }
    return to;
}

static char *copy_plane(const Footprint *footprint, const char *from, char *to)
{
    const size_t bytes = footprint->sample_bytes;
    const int taps = footprint->taps;
    if (footprint->along[0].is_inside && footprint->along[0].stride == (int64_t)bytes) {
        switch (bytes * taps) {
        case 4: return copy_pieces(footprint, from, 1, 4, to);
        case 8: return copy_pieces(footprint, from, 1, 8, to);
        case 16: return copy_pieces(footprint, from, 1, 16, to);
        default: return copy_pieces(footprint, from, 1, bytes * taps, to);
        }
    }
    switch (bytes) {
    case 1: return copy_pieces(footprint, from, taps, 1, to);
    case 2: return copy_pieces(footprint, from, taps, 2, to);
    case 4: return copy_pieces(footprint, from, taps, 4, to);
    default: return copy_pieces(footprint, from, taps, bytes, to);
    }
}

/* The same for all axes up to `level`. */
static char *copy_block(const Footprint *footprint, uint32_t level, const char *from, char *to)
{
    if (level <= 1)
        return copy_plane(footprint, from, to);
    const Taps *taps = &footprint->along[level % MAX_DIM];
    for (int tap = 0; tap < footprint->taps; tap++) {
        const int64_t index = taps->indices[tap];
        to = copy_block(footprint, level - 1, from && index != ZERO_SAMPLE ? from + index * taps->stride : NULL, to);
    }
    return to;
}

/* Most lanes of a vector at the border are themselves within the image, or within some copy of a wrapped one. */
static inline const char *corner_if_whole(const Context *context, const ImageView *view, const ProbeSite *probe,
                                          uint32_t dim, uint32_t real_bytes, uint32_t lane)
{
    const char *corner = view->data;
    for (uint32_t axis = 0; axis < dim; axis++) {
        const double x = load_real(cell_at(context, axis, real_bytes, lane), real_bytes);
        if (!(fabs(x) < 0x1p30))
            return NULL;
        int32_t first = (int32_t)x - (x < (int32_t)x) - (probe->kernel->support - 1);
        if (probe->border == BORDER_WRAP) {
            first %= view->sizes[axis];
            first += first < 0 ? view->sizes[axis] : 0;
        }
        if (first < 0 || first > view->sizes[axis] - 2 * probe->kernel->support)
            return NULL;
        corner += first * view->strides[axis];
    }
    return corner;
}

INLINED char *copy_rows(const Footprint *footprint, int planes, const char *from, size_t bytes, char *to)
{
    const int64_t stride = footprint->along[1].stride, plane_stride = footprint->along[2].stride;
    for (int plane = 0, taps = footprint->taps; plane < planes; plane++) {
        for (int row = 0; row < taps; row += 2, to += 2 * bytes) {
            copy_few(to, from + plane * plane_stride + row * stride, bytes);
            copy_few(to + bytes, from + plane * plane_stride + (row + 1) * stride, bytes);
        }
    }
    return to;
}

static char *copy_whole(const Footprint *footprint, uint32_t level, const char *from, char *to)
{
    if (level > 2) {
        for (int tap = 0; tap < footprint->taps; tap++)
            to = copy_whole(footprint, level - 1, from + tap * footprint->along[level].stride, to);
        return to;
    }
    const int planes = level == 2 ? footprint->taps : 1;
    const size_t bytes = footprint->sample_bytes * (size_t)footprint->taps;
    switch (bytes) {
    case 4: return copy_rows(footprint, planes, from, 4, to);
    case 8: return copy_rows(footprint, planes, from, 8, to);
    case 16: return copy_rows(footprint, planes, from, 16, to);
    default: return copy_rows(footprint, planes, from, bytes, to);
    }
}

/* For an image whose components are not adjacent: the axes below `levels`, scalar by scalar. */
static char *copy_scattered(const Footprint *footprint, const Image *image, const ValueType *type, uint32_t levels,
                            const char *from, char *to)
{
    const size_t size = sample_bytes(image->format.sample);
    for (uint32_t n = 0; levels == 0 && n < type->width; n++, to += size) {
        if (from)
            copy_few(to, from + component_place(&type->shape, image->view.component_strides, n), size);
        else
            memset(to, 0, size);
    }
    for (int tap = 0; levels > 0 && tap < footprint->taps; tap++) {
        const Taps *taps = &footprint->along[levels - 1];
        const char *part = from && taps->indices[tap] != ZERO_SAMPLE ? from + taps->indices[tap] * taps->stride : NULL;
        to = copy_scattered(footprint, image, type, levels - 1, part, to);
    }
    return to;
}

void serve_footprint(Context *context, uint32_t site, uint32_t mask)
{
    Worker *worker = worker_of(context);
    const Module *module = worker->world->module;
    const ProbeSite *probe = &module->probes.items[site];
    const ValueType *type = &module->images.items[probe->image].type;
    const Image *image = &worker->world->images[probe->image].current;
    Footprint footprint = {2 * probe->kernel->support, (size_t)type->width * sample_bytes(image->format.sample)};
    footprint.rows = type->dim > 1 ? footprint.taps : 1;
    size_t block_bytes = footprint.sample_bytes;
    for (uint32_t level = 0; level < type->dim; level++) {
        footprint.along[level].stride = image->view.strides[image->format.axes[level]];
        block_bytes *= (size_t)footprint.taps;
    }

    const bool has_rows = image->format.has_rows && type->dim > 1;
    each_bit (lane, mask) {
        char *block = context->footprints + lane * block_bytes;
        const char *corner =
            has_rows ? corner_if_whole(context, &image->view, probe, type->dim, module->real_bytes, lane) : NULL;
        if (corner) {
            copy_whole(&footprint, type->dim - 1, corner, block);
            continue;
        }
        for (uint32_t level = 0; level < type->dim; level++) {
            const uint32_t axis = image->format.axes[level];
            const double x = load_real(cell_at(context, axis, module->real_bytes, lane), module->real_bytes);
            find_taps(probe, x, image->view.sizes[axis], &footprint.along[level]);
            if (probe->border == BORDER_NONE && !footprint.along[level].is_inside)
                note_clamping(worker, site, lane, axis, x, image->view.sizes[axis]);
        }
        if (image->has_adjacent_components)
            copy_block(&footprint, type->dim - 1, image->view.data, block);
        else
            copy_scattered(&footprint, image, type, type->dim, image->view.data, block);
    }
}
