#include "image/summary.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "image/affine.h"
#include "image/components.h"
#include "image/contents.h"
#include "image/space.h"

static void begin_line(Text *out, const char *name) { text_printf(out, "%s:%*s", name, 11 - (int)strlen(name), ""); }

static void append_sizes(Text *out, const Array *array, uint32_t from, uint32_t to, const char *between)
{
    for (uint32_t axis = from; axis < to; axis++)
        text_printf(out, "%s%" PRId64, axis > from ? between : "", array->shape[axis]);
}

static void append_tensor(Text *out, const Array *array, uint32_t outer)
{
    const char *kind = array->component_kind;
    bool is_matrix = kind && strstr(kind, "D-") && strstr(kind, "matrix");
    text_printf(out, "[");
    if (is_matrix)
        text_printf(out, "%c,%c", kind[0], kind[0]);
    else if (array_count_from(array, outer) != 1)
        append_sizes(out, array, outer, array->rank, ",");
    text_printf(out, "]");
}

/* The types that a program can give it, from the most natural on. */
static void append_types(Text *out, const Array *array, uint32_t outer)
{
    int64_t width = array_count_from(array, outer);
    begin_line(out, "type");
    if (outer == 1 && !array->has_space) {
        text_printf(out, width == 1 ? "real" : "tensor");
        if (width != 1)
            append_tensor(out, array, outer);
        text_printf(out, "[], or ");
    }
    if (array->not_an_image || outer < 1 || outer > MAX_DIM) {
        text_printf(out, "no image: %s\n",
                    array->not_an_image ? array->not_an_image : "an image has 1 to 4 spatial axes");
        return;
    }
    text_printf(out, "image(%u)", outer);
    append_tensor(out, array, outer);
    int64_t last = array->shape[outer - 1];
    bool is_free = array->tensor_rank == TENSOR_RANK_UNKNOWN || (array->has_loose_axes && outer == 4 && width == 1);
    if (components_packed_side(array))
        text_printf(out, ", or as stored image(%u)[%" PRId64 "]", outer, width);
    else if (outer > 1 && ((is_free && last <= 9) || (array->has_loose_axes && last == 1))) {
        text_printf(out, ", or image(%u)", outer - 1);
        append_tensor(out, array, last == 1 ? outer : outer - 1);
    }
    text_printf(out, "\n");
}

static void append_values(Text *out, const Array *array)
{
    /* In the order of memory, whatever that is. */
    Layout layout = layout_of(array);
    if (array->rank > 1 && imaxabs(layout.strides[0]) < imaxabs(layout.strides[1]))
        layout_reverse(&layout, array->rank - (array->tensor_rank > 0 ? (uint32_t)array->tensor_rank : 0));
    double chunk[2048], least = INFINITY, most = -INFINITY, sum = 0;
    int64_t count = layout_count(&layout), finite = 0;
    for (int64_t first = 0; first < count; first += COUNT_OF(chunk)) {
        int64_t length = count - first < (int64_t)COUNT_OF(chunk) ? count - first : (int64_t)COUNT_OF(chunk);
        layout_copy(&layout, first, length, SAMPLE_F64, chunk);
        for (const double *value = chunk; value < chunk + length; value++) {
            if (!isfinite(*value))
                continue;
            least = *value < least ? *value : least;
            most = *value > most ? *value : most;
            sum += *value;
            finite++;
        }
    }
    begin_line(out, "values");
    if (finite > 0)
        text_printf(out, "%.7g to %.7g, mean %.7g%s", least, most, sum / (double)finite, finite < count ? "; " : "");
    if (finite < count)
        text_printf(out, "%" PRId64 " not finite", count - finite);
    text_printf(out, count ? "\n" : "none\n");
}

static void append_column(Text *out, const Affine *affine, uint32_t column)
{
    for (uint32_t row = 0; row < affine->dim; row++)
        text_printf(out, "%s%.7g", row ? ", " : "(", affine->rows[row][column] + 0.0);
    text_printf(out, ")");
}

static const char *anatomical_direction(const Array *array, uint32_t axis)
{
    static const char *const names[][2] = {{"right", "left"}, {"anterior", "posterior"}, {"superior", "inferior"}};
    Affine ras = affine_in_space(&array->affine, array_space(array), SPACE_RAS);
    uint32_t best = 0;
    for (uint32_t row = 1; row < ras.dim; row++)
        best = fabs(ras.rows[row][axis]) > fabs(ras.rows[best][axis]) ? row : best;
    return best < 3 ? names[best][ras.rows[best][axis] < 0] : "time";
}

/* The box around all samples. */
static void append_bounds(Text *out, const Array *array, const Affine *affine)
{
    Affine box = {.dim = affine->dim};
    for (uint32_t row = 0; row < affine->dim; row++) {
        box.rows[row][0] = box.rows[row][1] = affine->rows[row][MAX_DIM];
        for (uint32_t axis = 0; axis < affine->dim; axis++) {
            double reach = affine->rows[row][axis] * (double)(array->shape[axis] - 1);
            box.rows[row][reach > 0] += reach;
        }
    }
    begin_line(out, "bounds");
    append_column(out, &box, 0);
    text_printf(out, " to ");
    append_column(out, &box, 1);
    text_printf(out, "\n");
}

static void append_placement(Text *out, const Array *array)
{
    const Affine *affine = &array->affine;
    AnatomicalSpace space = array_space(array);
    begin_line(out, "space");
    if (affine->dim == 0) {
        text_printf(out, "none; positions are indices\n");
        return;
    }
    if (space)
        text_printf(out, "%s (%s)\n", space_abbreviation(space), space_word(space, 3));
    else
        text_printf(out, "%s\n", array->space ? array->space : "not anatomical");
    begin_line(out, "origin");
    append_column(out, affine, MAX_DIM);
    for (uint32_t axis = 0; axis < affine->dim; axis++) {
        text_printf(out, "\naxis %u:     ", axis);
        append_column(out, affine, axis);
        text_printf(out, ", spacing %.7g", affine_axis_length(affine, axis));
        if (space)
            text_printf(out, ", towards %s", anatomical_direction(array, axis));
    }
    text_printf(out, "\n");
    append_bounds(out, array, affine);
}

diderot_status array_summarize(const Array *array, Text *out)
{
    uint32_t outer = contents_of(array, ARRAY_MAX_AXES).outer_rank;
    if (array->format)
        text_printf(out, "format:     %s\n", array->format);
    append_types(out, array, outer);
    begin_line(out, "sizes");
    append_sizes(out, array, 0, outer, " × ");
    text_printf(out, "\nsamples:    %s", array->is_bool ? "bool" : sample_name(array->sample));
    if (array->component_kind)
        text_printf(out, ", %s of %" PRId64, array->component_kind, array_count_from(array, outer));
    text_printf(out, ", %" PRId64 " bytes in all\n", array_sample_count(array) * sample_bytes(array->sample));
    append_values(out, array);
    append_placement(out, array);
    if (array->has_frame)
        text_printf(out, "warning:    its measurement frame is ignored%s\n",
                    array_space(array) ? "; --space=RAS or --space=LPS applies it" : "");
    if (array->warning)
        text_printf(out, "warning:    %s\n", array->warning);
    return out->failed ? fail_out_of_memory() : DIDEROT_OK;
}
