#include "image/components.h"

#include <string.h>

#include "image/layout.h"

enum { MOST_COMPONENTS = 10, BATCH = 256 };

typedef struct {
    uint32_t order; /* 1 for a vector, 2 for a matrix, and 0 for anything else */
    uint32_t side;
    bool is_symmetric, is_masked;
} Tensor;

static uint32_t spatial_rank(const Array *array)
{
    return array->tensor_rank == TENSOR_RANK_UNKNOWN ? array->affine.dim : array->rank - (uint32_t)array->tensor_rank;
}

static uint32_t stored_width(const Tensor *tensor)
{
    uint32_t side = tensor->side;
    return tensor->is_masked + (tensor->order == 1 ? side : tensor->is_symmetric ? side * (side + 1) / 2 : side * side);
}

/* NRRD's kinds spell out what they are: `3D-masked-symmetric-matrix`, `covariant-vector`. */
static Tensor tensor_of(const Array *array)
{
    const char *kind = array->component_kind;
    uint32_t outer = spatial_rank(array);
    int64_t width = array_count_from(array, outer);
    Tensor tensor = {.side = array->affine.dim == 2 ? 2 : 3};
    if (kind && strstr(kind, "matrix"))
        tensor = (Tensor){2, kind[0] == '2' ? 2 : 3, strstr(kind, "symmetric") != NULL, strstr(kind, "masked") != NULL};
    else if (kind)
        tensor.order =
            strstr(kind, "vector") || strstr(kind, "normal") || strstr(kind, "gradient") || strcmp(kind, "point") == 0;
    else if (array->rank > outer && array->shape[outer] == tensor.side)
        tensor.order = array->rank - outer <= 2 ? array->rank - outer : 0;
    return tensor.order && stored_width(&tensor) == width ? tensor : (Tensor){0};
}

bool components_turn_with_space(const Array *array)
{
    /* ITK calls colours vectors, but no direction is stored without a sign. */
    return tensor_of(array).order && (sample_is_real(array->sample) || sample_is_signed_int(array->sample));
}

uint32_t components_matrix_side(const Array *array)
{
    Tensor tensor = tensor_of(array);
    return tensor.order == 2 ? tensor.side : 0;
}

uint32_t components_packed_side(const Array *array)
{
    Tensor tensor = tensor_of(array);
    return tensor.is_symmetric || tensor.is_masked ? tensor.side : 0;
}

/* Where entry (row, column) of a matrix is stored. */
static uint32_t place_of(const Tensor *tensor, uint32_t row, uint32_t column)
{
    if (!tensor->is_symmetric)
        return tensor->is_masked + row * tensor->side + column;
    uint32_t low = row < column ? row : column;
    return tensor->is_masked + low * tensor->side - low * (low + 1) / 2 + (row + column - low);
}

/* ---- Converting each sample ---- */

typedef struct {
    Tensor tensor;
    const Frame *turn;
} Conversion;

typedef void Convert(const Conversion *how, const double *from, double *to);

/* A zero entry of the turn adds nothing, so that a NaN stays in its own component when axes only flip. */
static double weigh(double weight, double value) { return weight == 0 ? 0 : weight * value; }

static void turn_vector(const Conversion *how, const double *from, double *to)
{
    for (uint32_t row = 0; row < how->tensor.side; row++) {
        to[row] = 0;
        for (uint32_t k = 0; k < how->tensor.side; k++)
            to[row] += weigh(how->turn->rows[row][k], from[k]);
    }
}

static void turn_matrix(const Conversion *how, const double *from, double *to)
{
    const Tensor *tensor = &how->tensor;
    double half[3][3] = {0};
    for (uint32_t row = 0; row < tensor->side; row++)
        for (uint32_t column = 0; column < tensor->side; column++)
            for (uint32_t k = 0; k < tensor->side; k++)
                half[row][column] += weigh(how->turn->rows[row][k], from[place_of(tensor, k, column)]);
    to[0] = from[0]; /* the mask, if there is one */
    for (uint32_t row = 0; row < tensor->side; row++) {
        double turned[3] = {0};
        turn_vector(how, half[row], turned);
        for (uint32_t column = tensor->is_symmetric ? row : 0; column < tensor->side; column++)
            to[place_of(tensor, row, column)] = turned[column];
    }
}

static void unpack_matrix(const Conversion *how, const double *from, double *to)
{
    const Tensor *tensor = &how->tensor;
    bool is_kept = !tensor->is_masked || from[0] >= 0.5;
    for (uint32_t row = 0; row < tensor->side; row++)
        for (uint32_t column = 0; column < tensor->side; column++)
            *to++ = is_kept ? from[place_of(tensor, row, column)] : 0;
}

/* `to` is packed in file order, as array_new_alike makes it. */
static void convert_samples(const Array *from, Convert *convert, const Conversion *how, Array *to)
{
    uint32_t outer = spatial_rank(from);
    Layout layout = layout_of(from);
    layout_reverse(&layout, outer);
    int64_t width = array_count_from(from, outer), new_width = array_count_from(to, outer);
    int64_t count = layout_count(&layout) / width;
    for (int64_t first = 0; first < count; first += BATCH) {
        double before[BATCH * MOST_COMPONENTS], after[BATCH * MOST_COMPONENTS];
        int64_t length = count - first < BATCH ? count - first : BATCH;
        layout_copy(&layout, first * width, length * width, SAMPLE_F64, before);
        for (int64_t n = 0; n < length; n++)
            convert(how, before + n * width, after + n * new_width);
        Layout done = {SAMPLE_F64, 1, {length * new_width}, {sizeof(double)}, (const char *)after};
        layout_copy(&done, 0, length * new_width, to->sample, to->data + first * new_width * sample_bytes(to->sample));
    }
}

static SampleType real_for(SampleType sample)
{
    return sample_bytes(sample) <= 2 || sample == SAMPLE_F32 ? SAMPLE_F32 : SAMPLE_F64;
}

diderot_status array_turn_components(const Array *array, const Frame *turn, Array **turned)
{
    Conversion how = {tensor_of(array), turn};
    diderot_status status = array_new_alike(array, real_for(array->sample), array->shape, spatial_rank(array), turned);
    if (status == DIDEROT_OK)
        convert_samples(array, how.tensor.order == 1 ? turn_vector : turn_matrix, &how, *turned);
    return status;
}

diderot_status array_unpack_matrices(const Array *array, Array **unpacked)
{
    Conversion how = {tensor_of(array)};
    int64_t shape[ARRAY_MAX_AXES];
    memcpy(shape, array->shape, sizeof shape);
    shape[array->rank - 1] = (int64_t)how.tensor.side * how.tensor.side;
    diderot_status status = array_new_alike(array, array->sample, shape, spatial_rank(array), unpacked);
    if (status != DIDEROT_OK)
        return status;
    (*unpacked)->component_kind = how.tensor.side == 2 ? "2D-matrix" : "3D-matrix";
    convert_samples(array, unpack_matrix, &how, *unpacked);
    return DIDEROT_OK;
}

diderot_status array_gather_components(Array **array, const uint32_t *order)
{
    enum { STEP = 4096 }; /* samples, which stay in the cache from one component to the next */
    Array *old = *array;
    uint32_t outer = spatial_rank(old);
    diderot_status status = array_new_alike(old, old->sample, old->shape, outer, array);
    if (status != DIDEROT_OK)
        return status;
    Layout layout = layout_of(old);
    layout_reverse(&layout, outer);
    int64_t width = array_count_from(old, outer), count = layout_count(&layout) / width,
            size = sample_bytes(old->sample);
    for (int64_t first = 0; first < count; first += STEP) {
        for (int64_t n = 0; n < width; n++) {
            Layout plane = layout_component(&layout, outer, order ? order[n] : n);
            layout_scatter(&plane, first, count - first < STEP ? count - first : STEP, old->sample,
                           (*array)->data + (first * width + n) * size, width * size);
        }
    }
    array_release(old);
    return DIDEROT_OK;
}

#define RESCALE_FROM(T)                                                                                                \
    for (int64_t n = 0; n < count; n++) {                                                                              \
        T sample;                                                                                                      \
        memcpy(&sample, from + n * sizeof sample, sizeof sample);                                                      \
        to[n] = (float)(slope * sample + shift);                                                                       \
    }                                                                                                                  \
    break

static void rescale_to_floats(SampleType type, const char *from, int64_t count, double slope, double shift, float *to)
{
    switch (type) {
    case SAMPLE_I8: RESCALE_FROM(int8_t);
    case SAMPLE_U8: RESCALE_FROM(uint8_t);
    case SAMPLE_I16: RESCALE_FROM(int16_t);
    case SAMPLE_U16: RESCALE_FROM(uint16_t);
    default: RESCALE_FROM(float);
    }
}

diderot_status array_rescale(Array **array, double slope, double shift)
{
    Array *old = *array;
    diderot_status status = array_new_alike(old, real_for(old->sample), old->shape, spatial_rank(old), array);
    if (status != DIDEROT_OK)
        return status;
    Array *made = *array;
    int64_t count = array_sample_count(old), size = sample_bytes(old->sample);
    for (uint32_t axis = 0; axis < old->rank; axis++)
        made->strides[axis] = old->strides[axis] / size * sample_bytes(made->sample);
    if (made->sample == SAMPLE_F32)
        rescale_to_floats(old->sample, old->data, count, slope, shift, (float *)made->data);
    for (int64_t n = 0; made->sample == SAMPLE_F64 && n < count; n++)
        ((double *)made->data)[n] = slope * sample_load(old->sample, old->data + n * size) + shift;
    array_release(old);
    return DIDEROT_OK;
}
