/* Telling volumes from flat images, and colouring the flat ones. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "image/affine.h"
#include "image/space.h"
#include "render/layer.h"
#include "render/survey.h"

void layer_position(const Layer *layer, const double index[3], double position[3])
{
    for (int i = 0; i < 3; i++)
        position[i] = layer->origin[i] + (index[0] * layer->steps[0][i]) + (index[1] * layer->steps[1][i]) +
                      (index[2] * layer->steps[2][i]);
}

diderot_status layer_mark_corners(Layer *layer)
{
    const int dim = layer->kind == LAYER_SHEET ? 2 : 3;
    const double margin = layer->kind == LAYER_SHEET ? 0.5 : 0;
    const diderot_status status = array_new(SAMPLE_F64, 2, (int64_t[]){1 << dim, 3}, &layer->landmarks);
    for (int corner = 0; !status && corner < 1 << dim; corner++) {
        double index[3] = {0};
        for (int axis = 0; axis < dim; axis++)
            index[axis] = corner >> axis & 1 ? (double)layer->values->shape[axis] - 1 + margin : -margin;
        layer_position(layer, index, (double *)layer->landmarks->data + (3 * corner));
    }
    return status;
}

static uint32_t count_spatial_axes(const Array *image)
{
    if (image->affine.dim)
        return image->affine.dim;
    if (image->tensor_rank > 0)
        return image->rank - (uint32_t)image->tensor_rank;
    return image->rank == 3 && image->shape[2] <= 4 ? 2 : image->rank < 3 ? image->rank : 3;
}

static void swap_axes(Array *array, uint32_t a, uint32_t b)
{
    const int64_t size = array->shape[a], stride = array->strides[a];
    array->shape[a] = array->shape[b];
    array->strides[a] = array->strides[b];
    array->shape[b] = size;
    array->strides[b] = stride;
}

/* Takes the samples without their affine, and without the axis that a slice has one sample on. */
static diderot_status place(Array *image, uint32_t dim, Layer *layer)
{
    const Affine affine = image->affine.dim ? image->affine : affine_identity(dim);
    Affine inverse;
    diderot_status status = affine_invert(&affine, &inverse);
    if (!status)
        status = array_share_samples(image, &layer->values);
    if (status)
        return status;
    Array *values = layer->values;
    if (image->role == ARRAY_GRID && dim == 2 && !image->affine.dim)
        swap_axes(values, 0, 1);
    uint32_t kept = 0;
    for (uint32_t axis = 0; axis < dim; axis++) {
        if (axis < 3)
            layer->origin[axis] = affine.rows[axis][MAX_DIM];
        if (image->shape[axis] == 1 && dim - (axis - kept) > 2)
            continue;
        if (kept == 3)
            return fail(DIDEROT_ERR_INPUT, "an image with %u axes cannot be drawn; pick one volume of it", dim);
        for (uint32_t i = 0; i < dim && i < 3; i++)
            layer->steps[kept][i] = affine.rows[i][axis];
        swap_axes(values, kept++, axis);
    }
    layer->kind = kept == 2 ? LAYER_SHEET : LAYER_VOLUME;
    return DIDEROT_OK;
}

static diderot_status take_norms(Layer *layer)
{
    const Array *from = layer->values;
    const int64_t *shape = from->shape;
    Array *norms = NULL;
    diderot_status status = memory_check(4.0 * (double)(shape[0] * shape[1] * shape[2]), "the volume of norms");
    if (!status)
        status = array_new(SAMPLE_F32, 3, (int64_t[]){shape[2], shape[1], shape[0]}, &norms);
    if (status)
        return status;
    float *to = (float *)norms->data;
    for (int64_t k = 0; k < shape[2]; k++)
        for (int64_t j = 0; j < shape[1]; j++)
            for (int64_t i = 0; i < shape[0]; i++)
                *to++ = (float)magnitude_at(
                    from, from->data + (i * from->strides[0]) + (j * from->strides[1]) + (k * from->strides[2]), 3);
    swap_axes(norms, 0, 2);
    array_release(layer->values);
    layer->values = norms;
    return DIDEROT_OK;
}

static diderot_status choose_sheet_scale(Layer *layer, bool is_grey)
{
    const Array *values = layer->values;
    const int64_t across = 1 + (values->shape[0] / 1024), down = 1 + (values->shape[1] / 1024);
    Survey survey;
    diderot_status status = survey_new((1 + (values->shape[0] / across)) * (1 + (values->shape[1] / down)), &survey);
    if (status)
        return status;
    for (int64_t j = 0; j < values->shape[1]; j += down)
        for (int64_t i = 0; i < values->shape[0]; i += across)
            survey_add(&survey,
                       magnitude_at(values, values->data + (i * values->strides[0]) + (j * values->strides[1]), 2));
    status = survey_sort(&survey);
    if (!status)
        survey_choose_scale(&survey, 0.001, is_grey ? MAP_GRAY : MAP_AURORA, &layer->style, &layer->scale);
    free(survey.values);
    return status;
}

static bool has_colours(const Array *image, const Array *values)
{
    const int64_t width = array_count_from(values, 2);
    const bool says_so = image->component_kind && strstr(image->component_kind, "RGB");
    const bool is_picture = !image->affine.dim && (image->role == ARRAY_GRID || image->tensor_axis_is_guess);
    return (width == 3 || width == 4) && values->shape[values->rank - 1] == width &&
           (says_so || is_picture || image->sample == SAMPLE_U8);
}

diderot_status layer_from_image(Array *image, const Style *style, size_t index, Layer *layer)
{
    *layer = (Layer){.space = array_space(image), .style = *style, .colour = colour_of_layer(index)};
    layer->style.colour = NULL;
    if (image->not_an_image)
        return fail(DIDEROT_ERR_INPUT, "%s", image->not_an_image);
    const uint32_t dim = count_spatial_axes(image);
    if (dim < 2 || dim > MAX_DIM)
        return fail(DIDEROT_ERR_INPUT, "an image needs 2 or 3 spatial axes to be drawn, but this has %u", dim);
    if (!array_sample_count(image))
        return fail(DIDEROT_ERR_INPUT, "the image has no samples");
    if (style->colour && !colour_named(style->colour, &layer->colour))
        return fail(DIDEROT_ERR_ARGUMENT,
                    "for an image, 'color' expects a colour such as orange or #ff8800, found '%s'", style->colour);
    diderot_status status = place(image, dim, layer);
    if (status)
        return status;
    const bool is_scalar = array_count_from(image, dim) == 1;
    layer_set_title(layer, is_scalar ? "" : "norm");
    if (layer->kind == LAYER_VOLUME) {
        layer->paint = style->colour ? PAINT_PLAIN : PAINT_SCALE;
        if (is_scalar)
            layer->values->rank = 3;
        status = is_scalar ? DIDEROT_OK : take_norms(layer);
        return status ? status : layer_choose_surfaces(layer);
    }
    /* The first row is at the top, as in a saved picture; but VTK's is at the bottom. */
    layer->has_y_down = layer->steps[1][1] > 0 && !(image->format && strstr(image->format, "VTK"));
    layer->paint = has_colours(image, layer->values) ? PAINT_RGB : PAINT_SCALE;
    if (layer->paint == PAINT_SCALE)
        status = choose_sheet_scale(layer, layer->space ||
                                               (image->format && !image->affine.dim && image->sample <= SAMPLE_U16));
    return status ? status : layer_mark_corners(layer);
}
