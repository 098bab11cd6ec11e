/* Where a probe's samples lie on a device. A probe that may leave its image applies the border control to each tap,
 * with no branch; one under a test of `inside` reads whole rows. */
#include "scalar/kernels/row_sums.h"
#include "scalar/kernels/strand.h"

typedef struct {
    Ref indices[MAX_TAPS], counts[MAX_TAPS];
} Taps;

/* Leaves room to add taps to an int32. NaN is far below the image. */
static Ref near_cell(ScalarFunction *f, Ref x)
{
    const Ref far = scalar_number(f, scalar_type(f, x), 0x1p31 - 256), low = scalar_unary(f, OP_NEG, far);
    return narrow(f, scalar_unary(f, OP_FLOOR, lesser(f, greater(f, low, x), far)));
}

static Taps clamped_taps(ScalarFunction *f, const ProbeSite *site, Ref x, Ref size)
{
    Taps taps = {0};
    const Ref cell = near_cell(f, x);
    for (int tap = 0; tap < 2 * site->kernel->support; tap++) {
        const Ref index = plus(f, cell, tap + 1 - site->kernel->support);
        taps.indices[tap] = lesser(f, greater(f, index, i32(f, 0)), plus(f, size, -1));
        taps.counts[tap] = site->border == BORDER_ZERO ? equal(f, index, taps.indices[tap]) : scalar_bool(f, true);
    }
    return taps;
}

static Taps repeating_taps(ScalarFunction *f, const ProbeSite *site, Ref x, Ref size)
{
    const ScalarType real = scalar_type(f, x);
    const Ref branch = scalar_if_rarely(f, below(f, scalar_number(f, real, 0x1p30), scalar_unary(f, OP_ABS, x)));
    const Ref period = mul(f, scalar_convert(f, real, size), scalar_number(f, real, 2));
    const Ref nearer = scalar_binary(f, OP_FMOD, x, period);
    scalar_end_if(f, branch);
    const Ref first = plus(f, near_cell(f, scalar_merge(f, branch, nearer, x)), 1 - site->kernel->support);
    const Ref copies = quotient(f, first, size), beyond = sub(f, first, mul(f, copies, size));
    Ref index = scalar_select(f, is_negative(f, beyond), add(f, beyond, size), beyond);
    Ref is_odd = differing(f, is(f, masked(f, copies, 1), 1), is_negative(f, beyond));
    Taps taps = {0};
    for (int tap = 0; tap < 2 * site->kernel->support; tap++) {
        const Ref mirrored = sub(f, plus(f, size, -1), index), next = plus(f, index, 1), wraps = equal(f, next, size);
        taps.indices[tap] = site->border == BORDER_MIRROR ? scalar_select(f, is_odd, mirrored, index) : index;
        taps.counts[tap] = scalar_bool(f, true);
        index = scalar_select(f, wraps, i32(f, 0), next);
        is_odd = differing(f, is_odd, wraps);
    }
    return taps;
}

/* Whether a sample outside the image has weight. A kernel's taps vanish only where a position is a sample's own. */
static Ref weighs_outside(ScalarFunction *f, const Kernel *kernel, Ref x, Ref size)
{
    const ScalarType real = scalar_type(f, x);
    const Ref cell = near_cell(f, x), fraction = sub(f, x, scalar_unary(f, OP_FLOOR, x));
    Ref low = i32(f, 1 - kernel->support), high = i32(f, kernel->support);
    if (kernel->nearest) {
        low = high = narrow(f, at_most(f, scalar_number(f, real, 0.5), fraction));
    } else {
        int first = 0, last = 2 * kernel->support - 1;
        while (first < last && kernel_tap_weight(kernel, 0, first, 0) == 0)
            first++;
        while (first < last && kernel_tap_weight(kernel, 0, last, 0) == 0)
            last--;
        const Ref is_on_sample = equal(f, fraction, scalar_number(f, real, 0));
        low = scalar_select(f, is_on_sample, i32(f, first + 1 - kernel->support), low);
        high = scalar_select(f, is_on_sample, i32(f, last + 1 - kernel->support), high);
    }
    return either(f, is_negative(f, add(f, cell, low)), at_most(f, size, add(f, cell, high)));
}

static Ref size_of(Strand *s, const ProbeSite *site, uint32_t axis)
{
    return view_field(s, SCALAR_I32, site->image, offsetof(ImageView, sizes) + axis * sizeof(int32_t));
}

static void note_clamping(Strand *s, const Convolution *c, const Ref *position)
{
    ScalarFunction *f = s->f;
    const ProbeSite *site = &s->module->probes.items[c->site];
    Ref clamps = scalar_bool(f, false);
    for (uint32_t axis = 0; axis < c->dim; axis++)
        clamps = either(f, clamps, weighs_outside(f, site->kernel, position[axis], size_of(s, site, axis)));
    if (s->options->checks) {
        kernel_when (f, clamps)
            log_failure(s, SERVICE_FOOTPRINT, c->site, position, c->dim);
        return;
    }
    const Ref lowest = kernel_get(f, s->clamped_site);
    kernel_put(f, s->clamped_site, scalar_select(f, clamps, lesser(f, lowest, i32(f, c->site)), lowest));
}

/* In place, the taps count from the footprint's first sample, and otherwise from the image's. */
static Taps find_taps(Strand *s, const ProbeSite *site, uint32_t axis, Ref x, bool is_in_place)
{
    ScalarFunction *f = s->f;
    if (!is_in_place) {
        const bool repeats = site->border == BORDER_WRAP || site->border == BORDER_MIRROR;
        return (repeats ? repeating_taps : clamped_taps)(f, site, x, size_of(s, site, axis));
    }
    Taps taps;
    for (int tap = 0; tap < MAX_TAPS; tap++) {
        taps.indices[tap] = i32(f, tap);
        taps.counts[tap] = scalar_bool(f, true);
    }
    return taps;
}

static Ref component_offset(Strand *s, uint32_t image, uint32_t component)
{
    ScalarFunction *f = s->f;
    const ImageFormat *format = &s->options->formats[image];
    if (format->has_rows)
        return i64(f, (int64_t)component * sample_bytes(format->sample));
    const Shape *shape = &s->module->images.items[image].type.shape;
    Ref offset = i64(f, 0);
    for (uint32_t axis = shape->rank; axis-- > 0; component /= shape->sizes[axis]) {
        const Ref stride =
            view_field(s, SCALAR_I64, image, offsetof(ImageView, component_strides) + axis * sizeof(int64_t));
        offset = add(f, offset, times(f, stride, component % shape->sizes[axis]));
    }
    return offset;
}

static Convolution by_level(Arena *arena, const Convolution *c, const ImageFormat *format)
{
    Convolution ordered = *c;
    ordered.sums.items = arena_array(arena, Partial, c->sums.count);
    for (uint32_t level = 0; level < c->dim; level++) {
        ordered.weights[level] = c->weights[format->axes[level]];
        for (uint32_t n = 0; n < c->sums.count; n++)
            ordered.sums.items[n].orders[level] = c->sums.items[n].orders[format->axes[level]];
    }
    return ordered;
}

Ref copy_convolve(Strand *s, const Node *node)
{
    ScalarFunction *f = s->f;
    const Convolution *c = &s->rewriter.schedule.f->convolutions.items[node->immediate];
    const ProbeSite *site = &s->module->probes.items[c->site];
    const ImageFormat *format = &s->options->formats[site->image];
    const Ref *args = rewritten_operands(&s->rewriter, node);
    const bool is_in_place = scalar_equals(f, args[CONVOLVE_UNSAFE], false);
    const ScalarType type = scalar_type(f, args[CONVOLVE_OFFSET]);
    if (!is_in_place && site->border == BORDER_NONE)
        note_clamping(s, c, args + CONVOLVE_POSITION);

    Refs operands = {arena_copy(f->arena, args, node->count, sizeof(Ref)), node->count, node->count};
    operands.items[ROW_SUMS_ORIGIN] = view_field(s, SCALAR_I64, site->image, offsetof(ImageView, data));
    const Ref zero = kernel_value(f, SCALAR_I64, VALUE_ZERO);
    list_push(f->arena, operands, zero);
    operands.items[CONVOLVE_OFFSET] = is_in_place ? args[CONVOLVE_OFFSET] : scalar_int(f, type, 0);
    const uint32_t components = c->row_length / c->taps;
    for (uint32_t level = 0; level < c->dim; level++) {
        const uint32_t axis = format->axes[level];
        const Taps taps = find_taps(s, site, axis, args[CONVOLVE_POSITION + axis], is_in_place);
        const Ref stride =
            level == 0 && format->has_rows
                ? scalar_int(f, type, (int64_t)components * sample_bytes(format->sample))
                : view_field(s, type, site->image, offsetof(ImageView, strides) + axis * sizeof(int64_t));
        for (uint32_t tap = 0; tap < c->taps; tap++) {
            const Ref offset = mul(f, scalar_convert(f, type, taps.indices[tap]), stride);
            for (uint32_t n = 0; n < (level ? 1 : components); n++) {
                const Ref own = add(f, wide(f, offset), component_offset(s, site->image, n));
                list_push(f->arena, operands, own);
                list_push(f->arena, operands, taps.counts[tap]);
            }
        }
    }
    const Convolution ordered = by_level(f->arena, c, format);
    list_push(f->arena, f->convolutions, ordered);
    const uint64_t place = access_place(BUFFER_IMAGES + site->image, format->sample);
    return scalar_build(f, OP_ROW_SUMS, SCALAR_VOID, row_sums_immediate(f->convolutions.count - 1, place),
                        operands.items, operands.count);
}
