#include "image/view.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "image/affine.h"
#include "image/components.h"
#include "image/layout.h"

static diderot_status name_file(const Array *array, diderot_status status)
{
    if (status != DIDEROT_OK && array->name)
        error_set("%s: %s", array->name, error_message());
    return status;
}

static const char *plural(int64_t count) { return count == 1 ? "" : "s"; }

static void append_sizes(Text *text, const int64_t *shape, uint32_t rank)
{
    for (uint32_t axis = 0; axis < rank; axis++)
        text_printf(text, "%s%" PRId64, axis ? "×" : "", shape[axis]);
}

/* Appends what was found to `message`, and fails with it. */
static diderot_status fail_shape(const Array *array, Text *message)
{
    uint32_t outer = array->rank - (array->tensor_rank > 0 ? (uint32_t)array->tensor_rank : 0);
    int64_t width = array_count_from(array, outer);
    text_printf(message, ", but found %u ax%cs", outer, outer == 1 ? 'i' : 'e');
    if (outer > 0) {
        text_printf(message, " (");
        append_sizes(message, array->shape, outer);
        text_printf(message, ")");
    }
    if (array->tensor_rank != TENSOR_RANK_UNKNOWN)
        text_printf(message, " and %" PRId64 " component%s", width, plural(width));
    diderot_status status = message->failed ? fail_out_of_memory() : fail(DIDEROT_ERR_INPUT, "%s", message->bytes);
    text_free(message);
    return status;
}

/* ---- Images ---- */

static diderot_status fail_image_shape(const Array *array, const ValueType *type)
{
    Text message = {0};
    text_printf(&message, "expected %s, with %u spatial ax%cs and %u component%s", type->text, type->dim,
                type->dim == 1 ? 'i' : 'e', type->width, plural(type->width));
    diderot_status status = fail_shape(array, &message);
    if (array->format && strcmp(array->format, "NRRD") == 0 && array->tensor_rank == 0 &&
        array->rank == type->dim + 1 && array->shape[0] == type->width)
        error_set("%s; if axis 0 holds the components, say so in the `kinds` field", error_message());
    return status;
}

static bool needs_unpacking(const Array *array, const ValueType *type)
{
    uint32_t side = components_packed_side(array);
    return side && type->shape.rank == 2 && type->shape.sizes[0] == side && type->shape.sizes[1] == side;
}

static bool has_axes_for(const Array *array, const ValueType *type)
{
    if (array->rank < type->dim || array->tensor_rank == TENSOR_RANK_UNKNOWN)
        return array->rank >= type->dim && array_count_from(array, type->dim) == type->width;
    uint32_t outer = array->rank - (uint32_t)array->tensor_rank;
    int64_t stored = needs_unpacking(array, type) ? array_count_from(array, outer) : type->width;
    if (outer < type->dim || array_count_from(array, type->dim) != stored)
        return false;
    /* Many programs put the components of a vector on NIfTI's axis of time. */
    bool takes_time = outer == 4 && array->tensor_rank == 0 && array->shape[3] == stored;
    return outer == type->dim || (array->has_loose_axes && (takes_time || array_count_from(array, outer) == stored));
}

/* Gives the array's samples with the spatial axes first. */
static diderot_status find_axes(const Array *array, const ValueType *type, Layout *layout)
{
    if (array->not_an_image)
        return fail(DIDEROT_ERR_INPUT, "%s", array->not_an_image);
    if (array->ragged.offsets)
        return fail(DIDEROT_ERR_INPUT, "expected %s, but found dynamic sequences", type->text);
    *layout = layout_of(array);
    if (array->tensor_axis_is_guess && array->affine.dim == 0 && array->rank == type->dim && type->width == 1) {
        layout_reverse(layout, array->rank - 1);
        layout_reverse(layout, array->rank);
    } else if (!has_axes_for(array, type)) {
        return fail_image_shape(array, type);
    }
    for (uint32_t axis = 0; axis < type->dim; axis++)
        if (layout->shape[axis] < 1 || layout->shape[axis] > INT32_MAX)
            return fail(DIDEROT_ERR_INPUT, "an image has 1 to %d samples along an axis, but axis %u has %" PRId64,
                        INT32_MAX, axis, layout->shape[axis]);
    return DIDEROT_OK;
}

static diderot_status find_transform(const Array *array, uint32_t dim, uint32_t real_bytes, Image *image)
{
    /* A host's series in time may hold vectors, as a NIfTI file's may. */
    bool is_loose = array->has_loose_axes || (array->tensor_rank == TENSOR_RANK_UNKNOWN && dim == 3);
    if (array->affine.dim != 0 && array->affine.dim != dim && !(is_loose && array->affine.dim > dim))
        return fail(DIDEROT_ERR_INPUT, "expected an affine for %u dimensions, but found one for %u", dim,
                    array->affine.dim);
    Affine affine = affine_resized(&array->affine, dim), inverse = affine;
    diderot_status status = array->affine.dim ? affine_invert(&affine, &inverse) : DIDEROT_OK;
    if (status != DIDEROT_OK)
        return status;
    memcpy(image->to_index, inverse.rows, sizeof image->to_index);
    image->format.is_diagonal = true;
    for (uint32_t row = 0; row < dim; row++) {
        for (uint32_t column = 0; column <= MAX_DIM; column++) {
            double value = inverse.rows[row][column];
            if (column != row && column != MAX_DIM && value != 0)
                image->format.is_diagonal = false;
            if (real_bytes == sizeof(double))
                image->view.transform.f64[row][column] = value;
            else if (isfinite((float)value))
                image->view.transform.f32[row][column] = (float)value;
            else
                return fail(DIDEROT_ERR_INPUT, "the orientation is out of range for 32-bit reals");
        }
    }
    return DIDEROT_OK;
}

static int64_t component_offset(const Layout *layout, uint32_t dim, int64_t component)
{
    return layout_component(layout, dim, component).data - layout->data;
}

/* The array may split the components into axes in another way than the type. False if no strides describe them. */
static bool find_component_strides(const Layout *layout, const ValueType *type, int64_t *strides)
{
    const Shape *shape = &type->shape;
    int64_t inner = 1;
    for (uint32_t axis = shape->rank; axis-- > 0; inner *= shape->sizes[axis])
        strides[axis] = shape->sizes[axis] > 1 ? component_offset(layout, type->dim, inner) : 0;
    for (uint32_t component = 0; component < type->width; component++)
        if (component_place(shape, strides, component) != component_offset(layout, type->dim, component))
            return false;
    return true;
}

/* A device aligns the first sample when it takes the image, and needs the others aligned with it. */
static bool can_probe_in_place(const Layout *layout, const ValueType *type)
{
    for (uint32_t axis = 0; axis < layout->rank; axis++)
        if (layout->strides[axis] % sample_bytes(layout->sample) != 0)
            return false;
    return find_component_strides(layout, type, (int64_t[MAX_RANK]){0});
}

static diderot_status copy_samples(const Array *array, uint32_t dim, Layout *layout, Array **copy)
{
    diderot_status status = array_new_alike(array, layout->sample, layout->shape, dim, copy);
    if (status != DIDEROT_OK)
        return status;
    layout_reverse(layout, dim);
    layout_copy(layout, 0, layout_count(layout), layout->sample, (*copy)->data);
    *layout = layout_of(*copy);
    return DIDEROT_OK;
}

static void sort_axes_by_stride(const Layout *layout, uint32_t dim, uint8_t *axes)
{
    for (uint32_t axis = 0; axis < dim; axis++) {
        uint32_t place = axis;
        for (; place > 0 && imaxabs(layout->strides[axes[place - 1]]) > imaxabs(layout->strides[axis]); place--)
            axes[place] = axes[place - 1];
        axes[place] = (uint8_t)axis;
    }
}

static void describe_samples(const Layout *layout, const ValueType *type, Image *image)
{
    int64_t sample_size = (int64_t)type->width * sample_bytes(layout->sample);
    int64_t lowest = 0;
    ImageView *view = &image->view;
    view->data = layout->data;
    view->end = sample_bytes(layout->sample);
    find_component_strides(layout, type, view->component_strides);
    for (uint32_t axis = 0; axis < type->dim; axis++) {
        view->sizes[axis] = (int32_t)layout->shape[axis];
        view->strides[axis] = layout->strides[axis];
    }
    for (uint32_t axis = 0; axis < layout->rank; axis++) {
        int64_t reach = (layout->shape[axis] - 1) * layout->strides[axis];
        *(reach < 0 ? &lowest : &view->end) += reach;
    }
    ImageFormat *format = &image->format;
    format->sample = (uint8_t)layout->sample;
    sort_axes_by_stride(layout, type->dim, format->axes);
    image->has_adjacent_components = layout_is_packed_from(layout, type->dim);
    format->has_rows = image->has_adjacent_components && layout->strides[format->axes[0]] == sample_size;
    format->is_huge = view->end > INT32_MAX || lowest <= INT32_MIN;
}

diderot_status array_check_image(const Array *array, const ValueType *type, uint32_t real_bytes)
{
    Layout layout;
    diderot_status status = find_axes(array, type, &layout);
    if (status == DIDEROT_OK)
        status = find_transform(array, type->dim, real_bytes, &(Image){0});
    return name_file(array, status);
}

diderot_status array_as_image(Array *array, const ValueType *type, uint32_t real_bytes, Image *image)
{
    memset(image, 0, sizeof *image);
    Layout layout;
    diderot_status status = find_axes(array, type, &layout);
    if (status == DIDEROT_OK)
        status = find_transform(array, type->dim, real_bytes, image);
    if (status == DIDEROT_OK && needs_unpacking(array, type)) {
        status = array_unpack_matrices(array, &image->array);
        if (status == DIDEROT_OK)
            layout = layout_of(image->array);
    } else if (status == DIDEROT_OK && !can_probe_in_place(&layout, type)) {
        status = copy_samples(array, type->dim, &layout, &image->array);
    }
    if (status != DIDEROT_OK)
        return name_file(array, status);
    if (!image->array)
        image->array = array_retain(array);
    describe_samples(&layout, type, image);
    return DIDEROT_OK;
}

/* ---- Sequences ---- */

/* Gives the array's samples with the elements along axis 0. */
static Layout element_layout(const Array *array, const ValueType *type)
{
    Layout layout = layout_of(array);
    /* A file has the components first, whether or not a kind says so. */
    bool is_in_file_order = array->role == ARRAY_IMAGE && array->tensor_rank == 0;
    /* Scalars may also be typed on one line. */
    bool is_one_line = array->tensor_axis_is_guess && type->width == 1 && array->shape[0] == 1;
    if (array->rank == 2 && (is_in_file_order || is_one_line))
        layout_reverse(&layout, 2);
    return layout;
}

static diderot_status check_elements(const Array *array, const ValueType *type, const Layout *layout)
{
    if (type->kind == VALUE_STRING)
        return fail(DIDEROT_ERR_INPUT, "expected %s, but an array holds only numbers", type->text);
    if (array->has_space)
        return fail(DIDEROT_ERR_INPUT, "expected %s, but found an image: the header gives a space", type->text);
    int64_t width = 1;
    for (uint32_t axis = 1; axis < layout->rank; axis++)
        width *= layout->shape[axis];
    if (layout->rank == 0 || width != type->width ||
        (array->name && array->tensor_rank != TENSOR_RANK_UNKNOWN && layout->rank > 2)) {
        Text message = {0};
        text_printf(&message, "expected %s, with 1 axis of elements and %u component%s", type->text, type->width,
                    plural(type->width));
        return fail_shape(array, &message);
    }
    if (layout->shape[0] > INT32_MAX)
        return fail(DIDEROT_ERR_INPUT, "a sequence has at most %d elements, but found %" PRId64, INT32_MAX,
                    layout->shape[0]);
    return DIDEROT_OK;
}

diderot_status array_count_elements(const Array *array, const ValueType *type, int32_t *count)
{
    Layout layout = element_layout(array, type);
    diderot_status status = check_elements(array, type, &layout);
    if (status == DIDEROT_OK)
        *count = (int32_t)layout.shape[0];
    return name_file(array, status);
}

static void copy_bools(const Layout *layout, int32_t *out)
{
    double chunk[256];
    int64_t count = layout_count(layout);
    for (int64_t first = 0; first < count; first += COUNT_OF(chunk)) {
        int64_t length = count - first < (int64_t)COUNT_OF(chunk) ? count - first : (int64_t)COUNT_OF(chunk);
        layout_copy(layout, first, length, SAMPLE_F64, chunk);
        for (int64_t n = 0; n < length; n++)
            out[first + n] = chunk[n] != 0;
    }
}

void array_copy_elements(const Array *array, const ValueType *type, void *out)
{
    Layout layout = element_layout(array, type);
    if (type->kind == VALUE_BOOL)
        copy_bools(&layout, out);
    else
        layout_copy(&layout, 0, layout_count(&layout), value_sample(type), out);
}
