/* Loads from images with any strides. Only the loads differ from those of packed rows, so the results are the same. */
#include <stddef.h>

#include "llvm-backend/loads.h"

static const Shape *tensor_shape(const Loads *p)
{
    return &p->e->specialization->module->images.items[p->image].type.shape;
}

uint32_t row_strides(const Loads *p, bool of_copies, Value *strides)
{
    Emitter *e = p->e;
    const Shape *shape = tensor_shape(p);
    int64_t packed = p->sample_size;
    for (uint32_t n = shape->rank + 1; n-- > 0;) {
        const bool is_spatial = n == 0;
        const size_t field = is_spatial ? offsetof(ImageView, strides) + p->format->axes[0] * sizeof(int64_t)
                                        : offsetof(ImageView, component_strides) + (n - 1) * sizeof(int64_t);
        strides[is_spatial ? shape->rank : n - 1] =
            of_copies ? int64(e, packed) : load_fixed(e, e->i64, image_view(e, p->image), (int64_t)field);
        packed *= is_spatial ? 1 : shape->sizes[n - 1];
    }
    return shape->rank + 1;
}

static Value place_at(const Loads *p, Value places, Value number)
{
    return LLVMBuildGEP2(p->e->builder, p->e->i64, places, &number, 1, "");
}

/* A run that is longer than the row repeats its last scalar. */
Value place_scalars(const Loads *p, const Value *strides)
{
    Emitter *e = p->e;
    const Shape *shape = tensor_shape(p);
    const uint32_t length = p->convolution->row_length, count = length > p->run ? length : p->run;
    Value places = stack_space(e, e->i64, count);
    for (uint32_t n = 0; n < count; n++) {
        uint32_t rest = n < length ? n : length - 1;
        Value place = LLVMBuildMul(e->builder, strides[shape->rank], int64(e, rest / shape_size(shape)), "");
        for (uint32_t axis = shape->rank; axis-- > 0; rest /= shape->sizes[axis])
            place = LLVMBuildAdd(e->builder, place,
                                 LLVMBuildMul(e->builder, strides[axis], int64(e, rest % shape->sizes[axis]), ""), "");
        LLVMBuildStore(e->builder, place, place_at(p, places, int64(e, n)));
    }
    return places;
}

static Value load_scalar(const Loads *p, Value row, Value number)
{
    Emitter *e = p->e;
    Value place = LLVMBuildLoad2(e->builder, e->i64, place_at(p, p->places, number), "");
    return load_at(e, sample_type(p), offset_by(e, row, place), 0);
}

Value gather_run(const Loads *p, Value row, Value start)
{
    Value scalars[MAX_LANES] = {0};
    for (uint32_t i = 0; i < p->run; i++)
        scalars[i] = load_scalar(p, row, LLVMBuildAdd(p->e->builder, start, int64(p->e, i), ""));
    return concatenate(p->e, scalars, p->run);
}

void gather_footprints(const Loads *p)
{
    Emitter *e = p->e;
    const Convolution *c = p->convolution;
    Value footprints[MAX_LANES] = {0};
    for (uint32_t lane = 0; lane < e->lanes; lane++)
        footprints[lane] = offset_by(e, p->base, lane_offset(e, p->offsets, lane));
    list_each (result, e->schedule.parts[p->ref]) {
        const uint32_t number = (uint32_t)e->nodes[*result].immediate;
        Value scalars[MAX_LANES] = {0};
        for (uint32_t lane = 0; lane < e->lanes; lane++) {
            Value row = footprints[lane];
            for (uint32_t level = 1, rest = number / c->row_length; level < c->dim; level++, rest /= c->taps)
                row = step_by(p, row, level, rest % c->taps);
            scalars[lane] = load_scalar(p, row, int64(e, number % c->row_length));
        }
        e->values[*result] = samples_to_reals(p, concatenate(e, scalars, e->lanes));
    }
}
