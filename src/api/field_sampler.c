/* A field's slabs, for operators. */
#include "api/fields.h"
#include "api/operators.h"
#include "image/affine.h"
#include "image/layout.h"
#include "image/space.h"

/* Each piece of a slab is computed and then copied, so this bounds the memory beside the caller's. */
enum { PIECE_SAMPLES = 1 << 21 };

static diderot_status fill(const Sampler *sampler, int64_t first, int64_t count, void *out)
{
    const FieldSampler *source = sampler->context;
    const uint32_t last = sampler->dim - 1;
    int64_t shape[MAX_DIM], layer = 1;
    for (uint32_t axis = 0; axis < last; axis++)
        layer *= shape[axis] = sampler->shape[axis];
    diderot_status status = DIDEROT_OK;
    for (int64_t done = 0; layer && done < count && !status; done += shape[last]) {
        shape[last] = (PIECE_SAMPLES / layer) + 1 < count - done ? (PIECE_SAMPLES / layer) + 1 : count - done;
        Array *piece = NULL;
        status = field_resample_layers(source->field, shape, &sampler->affine, first + done, source->options, &piece);
        if (!status) {
            Layout layout = layout_of(piece);
            layout_reverse(&layout, sampler->dim);
            layout_copy(&layout, 0, layer * shape[last], sampler->sample,
                        (char *)out + (done * layer * sample_bytes(sampler->sample)));
        }
        array_release(piece);
    }
    return status;
}

diderot_status field_grid(diderot_field *field, const Array *like, const char *const *options, FieldSampler *made)
{
    OperatorOptions chosen;
    const diderot_status status = field_options(field, options, &chosen);
    if (status)
        return status;
    const uint32_t dim = field->type.dim;
    const Array *grid = like ? like : field->image;
    if (!grid)
        return fail(DIDEROT_ERR_INPUT, "the field is made of no image, so it needs a grid to be sampled on");
    if (grid->rank < dim || (grid->affine.dim && grid->affine.dim != dim))
        return fail(DIDEROT_ERR_INPUT, "the grid must have the field's %u spatial axes", dim);
    *made = (FieldSampler){
        .sampler = {.dim = dim,
                    .affine = grid->affine.dim ? affine_in_space(&grid->affine, array_space(grid), chosen.space)
                                               : affine_identity(dim),
                    .sample = chosen.real,
                    .fill = fill,
                    .context = made},
        .field = field,
        .options = options,
    };
    for (uint32_t axis = 0; axis < dim; axis++)
        made->sampler.shape[axis] = grid->shape[axis];
    return DIDEROT_OK;
}

diderot_status field_sampler(diderot_field *field, const Array *like, const char *const *options, FieldSampler *made)
{
    if (field->type.shape.rank)
        return fail(DIDEROT_ERR_INPUT, "the field's values must be reals, not tensors; take a norm or a component");
    return field_grid(field, like, options, made);
}
