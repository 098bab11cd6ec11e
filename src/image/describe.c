#include "image/describe.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "image/affine.h"
#include "image/reader.h"
#include "image/space.h"

diderot_status describe_image(SampleType sample, uint32_t dim, const int64_t *sizes, int64_t width, const char *kind,
                              Array **array)
{
    if (width < 1)
        return fail(DIDEROT_ERR_FILE, "expected 1 or more components, but found %" PRId64, width);
    int64_t in_file[ARRAY_MAX_AXES] = {width};
    bool has_components = width > 1;
    for (uint32_t axis = 0; axis < dim; axis++) {
        if (sizes[axis] < 1)
            return fail(DIDEROT_ERR_FILE, "expected 1 or more samples along axis %u, but found %" PRId64, axis,
                        sizes[axis]);
        in_file[has_components + axis] = sizes[axis];
    }
    diderot_status status = array_describe_file(sample, has_components + dim, in_file, has_components, array);
    if (status != DIDEROT_OK)
        return status == DIDEROT_ERR_ARGUMENT ? DIDEROT_ERR_FILE : status;
    (*array)->component_kind = has_components ? kind : NULL;
    return DIDEROT_OK;
}

diderot_status describe_placement(Array *array, const Affine *affine, AnatomicalSpace space)
{
    array->affine = *affine;
    array->space = affine->dim > 1 ? space_word(space, affine->dim) : NULL;
    Affine inverse;
    return affine_invert(affine, &inverse) == DIDEROT_OK ? DIDEROT_OK : DIDEROT_ERR_FILE;
}

diderot_status describe_warning(Array *array, const char *format, ...)
{
    Text warning = {0};
    va_list values;
    va_start(values, format);
    text_vprintf(&warning, format, values);
    va_end(values);
    free(array->warning);
    array->warning = warning.bytes;
    return warning.failed ? fail_out_of_memory() : DIDEROT_OK;
}

static bool scan_reals(const char *text, uint32_t count, double *values)
{
    for (uint32_t n = 0; n < count; n++) {
        char *end = NULL;
        values[n] = strtod(text, &end);
        if (end == text || (*end && !isspace((unsigned char)*end)))
            return false;
        text = end;
    }
    return text[strspn(text, " \t\r\n")] == '\0';
}

static diderot_status fail_numbers(const char *name, char *text, uint32_t count, const char *kind)
{
    return fail(DIDEROT_ERR_FILE, "bad `%s`: expected %u %snumber%s, but found `%s`", name, count, kind,
                count == 1 ? "" : "s", excerpt(text));
}

diderot_status parse_reals(const char *name, char *text, uint32_t count, double *values)
{
    return scan_reals(text, count, values) ? DIDEROT_OK : fail_numbers(name, text, count, "");
}

diderot_status parse_whole_numbers(const char *name, char *text, uint32_t count, int64_t *values)
{
    double reals[ARRAY_MAX_AXES] = {0};
    bool is_good = scan_reals(text, count, reals);
    for (uint32_t n = 0; is_good && n < count; n++) {
        is_good = fabs(reals[n]) < 0x1p53 && reals[n] == floor(reals[n]);
        values[n] = is_good ? (int64_t)reals[n] : 0;
    }
    return is_good ? DIDEROT_OK : fail_numbers(name, text, count, "whole ");
}
