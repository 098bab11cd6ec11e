/* A field's slabs, for operators. Positions are made from indices, so no sample depends on where its slab starts. */
#include <stdlib.h>

#include "api/operators.h"
#include "base/memory.h"
#include "image/affine.h"

/* Until fields are in the library. */
#pragma weak diderot_field_probe
#pragma weak diderot_field_dim
#pragma weak diderot_field_rank
#pragma weak diderot_field_image

enum { BATCH = 1 << 18 };

/* Of the samples from `first` on, counted with axis 0 fastest. */
static void store_positions(const Sampler *sampler, int64_t first, int64_t count, double *positions)
{
    const uint32_t dim = sampler->dim;
    while (count > 0) {
        const int64_t x = first % sampler->shape[0];
        const int64_t run = count < sampler->shape[0] - x ? count : sampler->shape[0] - x;
        for (uint32_t row = 0; row < dim; row++) {
            const double *entries = sampler->affine.rows[row], step = entries[0];
            double start = entries[MAX_DIM];
            int64_t rest = first;
            for (uint32_t axis = 1; axis < dim; axis++) {
                rest /= sampler->shape[axis - 1];
                start += entries[axis] * (double)(rest % sampler->shape[axis]);
            }
            for (int64_t i = 0; i < run; i++)
                positions[(i * dim) + row] = start + (step * (double)(x + i));
        }
        positions += run * dim;
        first += run;
        count -= run;
    }
}

static diderot_status fill(const Sampler *sampler, int64_t first, int64_t count, void *out)
{
    const FieldSampler *source = sampler->context;
    int64_t layer = 1;
    for (uint32_t axis = 0; axis + 1 < sampler->dim; axis++)
        layer *= sampler->shape[axis];
    const int64_t total = layer * count;
    double *positions = memory_new(total < BATCH ? total : BATCH, sampler->dim * sizeof(double), "sampling a field");
    diderot_status status = positions ? DIDEROT_OK : DIDEROT_ERR_MEMORY;
    for (int64_t done = 0; done < total && !status; done += BATCH) {
        const int64_t shape[] = {total - done < BATCH ? total - done : BATCH, sampler->dim};
        store_positions(sampler, (first * layer) + done, shape[0], positions);
        Array *points = NULL, *values = NULL;
        status = array_wrap(SAMPLE_F64, 2, shape, NULL, positions, NULL, NULL, &points);
        if (!status)
            status = diderot_field_probe(source->field, points, source->options, &values);
        if (!status)
            array_copy_as(values, sampler->sample, (char *)out + (done * sample_bytes(sampler->sample)));
        array_release(values);
        array_release(points);
    }
    free(positions);
    return status;
}

diderot_status field_sampler(diderot_field *field, const Array *like, const char *const *options, FieldSampler *made)
{
    OperatorOptions chosen;
    const diderot_status status = operator_options(options, &chosen);
    if (status)
        return status;
    const uint32_t dim = (uint32_t)diderot_field_dim(field);
    const Array *grid = like ? like : diderot_field_image(field);
    if (diderot_field_rank(field))
        return fail(DIDEROT_ERR_INPUT, "the field's values must be reals, not tensors; take a norm or a component");
    if (!grid)
        return fail(DIDEROT_ERR_INPUT, "the field is made of no image, so it needs a grid to be sampled on");
    if (grid->rank < dim || (grid->affine.dim && grid->affine.dim != dim))
        return fail(DIDEROT_ERR_INPUT, "the grid must have the field's %u spatial axes", dim);
    *made = (FieldSampler){
        .sampler = {.dim = dim,
                    .affine = grid->affine.dim ? grid->affine : affine_identity(dim),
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
