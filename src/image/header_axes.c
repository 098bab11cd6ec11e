/* What a NRRD header says of the roles and the orientation of its axes. */
#include <math.h>

#include "image/affine.h"
#include "image/header.h"

static bool is_spatial(int kind)
{
    return kind == nrrdKindUnknown || kind == nrrdKindDomain || kind == nrrdKindSpace || kind == nrrdKindTime;
}

static bool is_placed(const NrrdAxisInfo *axis)
{
    return !isnan(axis->spacing) || !isnan(axis->min) || !isnan(axis->spaceDirection[0]);
}

/* The kind of axis 0 if it holds components, and otherwise nrrdKindUnknown. */
static int component_kind(const Nrrd *nrrd, int guessed_kind)
{
    const NrrdAxisInfo *first = &nrrd->axis[0];
    if (nrrd->dim == 1)
        return nrrdKindUnknown;
    if (first->kind != nrrdKindUnknown)
        return is_spatial(first->kind) ? nrrdKindUnknown : first->kind;
    if (is_placed(first))
        return nrrdKindUnknown;
    bool lies_outside_space = nrrd->spaceDim == nrrd->dim - 1 && is_placed(&nrrd->axis[1]);
    return guessed_kind == nrrdKindUnknown && lies_outside_space ? nrrdKindList : guessed_kind;
}

static Affine affine_from_space(const Nrrd *nrrd, const NrrdAxisInfo *axes, uint32_t dim)
{
    Affine affine = affine_identity(dim);
    for (uint32_t row = 0; row < dim; row++) {
        for (uint32_t axis = 0; axis < dim; axis++)
            if (!isnan(axes[axis].spaceDirection[0]))
                affine.rows[row][axis] = axes[axis].spaceDirection[row];
        if (!isnan(nrrd->spaceOrigin[0]))
            affine.rows[row][MAX_DIM] = nrrd->spaceOrigin[row];
    }
    return affine;
}

static Affine affine_from_axes(const NrrdAxisInfo *axes, uint32_t dim)
{
    bool has_bounds = true;
    bool has_spacing = false;
    for (uint32_t axis = 0; axis < dim; axis++) {
        has_bounds &= !isnan(axes[axis].min) && !isnan(axes[axis].max);
        has_spacing |= !isnan(axes[axis].spacing);
    }
    Affine affine = affine_identity(has_bounds || has_spacing ? dim : 0);
    for (uint32_t index = 0; index < affine.dim; index++) {
        const NrrdAxisInfo *axis = &axes[index];
        if (has_bounds) {
            bool on_nodes = axis->center == nrrdCenterNode;
            double spacing = (axis->max - axis->min) / (double)(axis->size - on_nodes);
            affine.rows[index][index] = spacing;
            affine.rows[index][MAX_DIM] = on_nodes ? axis->min : axis->min + spacing / 2;
        } else if (!isnan(axis->spacing)) {
            affine.rows[index][index] = axis->spacing;
        }
    }
    return affine;
}

/* Such a file may still hold a sequence, so it loads. */
static void explain_why_no_image(const Nrrd *nrrd, uint32_t dim, Text *why)
{
    for (uint32_t axis = 1; axis < nrrd->dim; axis++) {
        if (!is_spatial(nrrd->axis[axis].kind)) {
            text_printf(why, "expected an image, whose components can only be on axis 0, but axis %u has the kind `%s`",
                        axis, airEnumStr(nrrdKind, nrrd->axis[axis].kind));
            return;
        }
    }
    if (nrrd->spaceDim != 0 && nrrd->spaceDim != dim)
        text_printf(why, "expected as many spatial axes as the space has dimensions, %u, but found %u", nrrd->spaceDim,
                    dim);
}

/* The file lists the frame's columns. Tensor files often state the identity, which changes nothing. */
static void take_frame(const Nrrd *nrrd, Array *array)
{
    for (unsigned row = 0; row < 3; row++) {
        for (unsigned column = 0; column < 3; column++) {
            double entry = nrrd->measurementFrame[column][row];
            bool is_given = row < nrrd->spaceDim && column < nrrd->spaceDim && !isnan(entry);
            array->frame.rows[row][column] = is_given ? entry : row == column;
            array->has_frame |= is_given && entry != (row == column);
        }
    }
}

static diderot_status orient(const Nrrd *nrrd, Array *array)
{
    const NrrdAxisInfo *axes = &nrrd->axis[array->tensor_rank];
    uint32_t dim = nrrd->dim - (uint32_t)array->tensor_rank;
    array->has_space = nrrd->spaceDim != 0;
    if (nrrd->space != nrrdSpaceUnknown)
        array->space = airEnumStr(nrrdSpace, nrrd->space);
    take_frame(nrrd, array);
    if (dim == 1 && axes[0].kind == nrrdKindList)
        array->role = ARRAY_COLLECTION;

    Text why = {0};
    explain_why_no_image(nrrd, dim, &why);
    array->not_an_image = why.bytes;
    if (why.failed)
        return fail_out_of_memory();
    if (array->not_an_image || dim > MAX_DIM)
        return DIDEROT_OK;
    array->affine = array->has_space ? affine_from_space(nrrd, axes, dim) : affine_from_axes(axes, dim);
    Affine inverse;
    return array->has_space && affine_invert(&array->affine, &inverse) != DIDEROT_OK ? DIDEROT_ERR_FILE : DIDEROT_OK;
}

diderot_status header_describe_array(const Nrrd *nrrd, int guessed_kind, Array **array)
{
    SampleType sample = SAMPLE_U8;
    int64_t count = 0;
    diderot_status status = header_check(nrrd, &sample, &count);
    if (status != DIDEROT_OK)
        return status;
    int64_t sizes[NRRD_DIM_MAX];
    for (uint32_t axis = 0; axis < nrrd->dim; axis++)
        sizes[axis] = (int64_t)nrrd->axis[axis].size;
    int kind = component_kind(nrrd, guessed_kind);
    Array *made = NULL;
    status = array_describe_file(sample, nrrd->dim, sizes, kind != nrrdKindUnknown, &made);
    if (status == DIDEROT_OK)
        status = orient(nrrd, made);
    if (status != DIDEROT_OK) {
        array_release(made);
        return status;
    }
    if (kind != nrrdKindUnknown) {
        made->component_kind = airEnumStr(nrrdKind, kind);
        made->tensor_axis_is_guess = nrrd->axis[0].kind == nrrdKindUnknown && kind == guessed_kind;
    }
    *array = made;
    return DIDEROT_OK;
}

diderot_status header_new_array(const Nrrd *nrrd, int guessed_kind, Array **array)
{
    Array *made = NULL;
    diderot_status status = header_describe_array(nrrd, guessed_kind, &made);
    if (status == DIDEROT_OK)
        status = array_allocate(made);
    if (status == DIDEROT_OK)
        *array = made;
    else
        array_release(made);
    return status;
}
