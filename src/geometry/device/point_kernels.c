/* All that takes reals: where the points are, their normals, and what is carried onto them. */
#include <math.h>

#include "geometry/device/words.h"

typedef struct {
    Ref at[3], step;
} Site;

typedef struct {
    Ref rows[3];
} Vector;

static Site own_site(ScalarFunction *f)
{
    const Ref start = times(f, wide(f, own_item(f)), 4);
    Site site = {.step = read_int(f, SITES, plus(f, start, 3))};
    for (int axis = 0; axis < 3; axis++)
        site.at[axis] = read_int(f, SITES, plus(f, start, axis));
    return site;
}

static Ref step_along(ScalarFunction *f, Site site, uint32_t axis)
{
    return masked(f, shift_down(f, site.step, axis), 1);
}

/* The index along an axis of end 0 or 1. */
static Ref end_at(ScalarFunction *f, Site site, int end, uint32_t axis)
{
    return end ? add(f, site.at[axis], step_along(f, site, axis)) : site.at[axis];
}

static Ref end_number(ScalarFunction *f, Site site, int end)
{
    const Ref row = add(f, end_at(f, site, end, 1), mul(f, end_at(f, site, end, 2), size_of(f, 1)));
    return sample_number(f, row, end_at(f, site, end, 0));
}

static Ref real_like(ScalarFunction *f, Ref other, double value)
{
    return scalar_number(f, scalar_type(f, other), value);
}
static Ref scaled(ScalarFunction *f, Ref a, double factor) { return mul(f, a, real_like(f, a, factor)); }
static Ref share_offset(ScalarFunction *f, ScalarType real) { return item_at(f, own_item(f), scalar_bytes(real)); }

/* NaN gives 0. */
static Ref clamp_to(ScalarFunction *f, Ref a, Ref most)
{
    return scalar_select(f, is_positive(f, a), lesser(f, a, most), real_like(f, a, 0));
}

static void store_vector(ScalarFunction *f, SampleType result, Vector vector)
{
    const Ref dim = int_value(f, WORLD_DIM), start = mul(f, wide(f, own_item(f)), wide(f, dim));
    for (int row = 0; row < 3; row++)
        kernel_when (f, row < 2 ? scalar_bool(f, true) : is(f, dim, 3))
            kernel_store(f, RESULT, result, times(f, plus(f, start, row), sample_bytes(result)), vector.rows[row]);
}

/* The matrix is nine values from `first` on, a column at a time. */
static Vector mapped(ScalarFunction *f, Vector vector, uint32_t first)
{
    Vector sums = {0};
    for (uint32_t axis = 0; axis < 3; axis++) {
        for (uint32_t row = 0; row < 3; row++) {
            const Ref entry = kernel_value(f, scalar_type(f, vector.rows[0]), first + (3 * axis) + row);
            const Ref term = mul(f, vector.rows[axis], entry);
            sums.rows[row] = axis ? add(f, sums.rows[row], term) : term;
        }
    }
    return sums;
}

/* ---- Planes ---- */

static Ref plane_value(ScalarFunction *f, uint32_t number) { return kernel_value(f, SCALAR_F64, number); }

static Ref row_depth(ScalarFunction *f, const Ref at[3])
{
    Ref depth = plane_value(f, PLANE_OFFSET);
    for (uint32_t axis = 2; axis > 0; axis--)
        depth = add(f, mul(f, plane_value(f, PLANE_SLOPES + axis), scalar_convert(f, SCALAR_F64, at[axis])), depth);
    return depth;
}

ScalarKernel plane_bits_kernel(Arena *arena, KernelForm form)
{
    (void)form;
    ScalarFunction *f = scalar_function_new(arena, "plane_bits");
    kernel_when (f, has_work(f)) {
        const Word word = word_numbered(f, own_item(f));
        const Ref slope = plane_value(f, PLANE_SLOPES), size = scalar_convert(f, SCALAR_F64, size_of(f, 0));
        const Ref rise = sub(f, plane_value(f, PLANE_LEAST), row_depth(f, word.at)), x = quotient(f, rise, slope);
        const Ref zero = real_like(f, x, 0), if_level = scalar_select(f, at_most(f, rise, zero), size, zero);
        const Ref if_falling = add(f, scalar_unary(f, OP_FLOOR, x), real_like(f, x, 1));
        const Ref place = scalar_select(f, is_positive(f, slope), scalar_unary(f, OP_CEIL, x),
                                        scalar_select(f, is_negative(f, slope), if_falling, if_level));
        const Ref before = leading_bits(f, word, narrow(f, clamp_to(f, place, size)));
        const Ref flip = or_zero(f, is_positive(f, slope), leading_bits(f, word, size_of(f, 0)));
        store_int(f, BITS, word.number, differing(f, before, flip));
    }
    return finished(f);
}

ScalarKernel plane_shares_kernel(Arena *arena, KernelForm form)
{
    (void)form;
    ScalarFunction *f = scalar_function_new(arena, "plane_shares");
    kernel_when (f, has_work(f)) {
        const Site site = own_site(f);
        Ref slope = plane_value(f, PLANE_SLOPES);
        const Ref depth = add(f, mul(f, slope, scalar_convert(f, SCALAR_F64, site.at[0])), row_depth(f, site.at));
        for (uint32_t axis = 1; axis < 3; axis++)
            slope = scalar_select(f, is(f, site.step, 1 << axis), plane_value(f, PLANE_SLOPES + axis), slope);
        const Ref share = quotient(f, scalar_unary(f, OP_NEG, depth), slope);
        store(f, SHARES, share_offset(f, SCALAR_F64), clamp_to(f, share, real_like(f, share, 1)));
    }
    return finished(f);
}

/* ---- Crossings and normals ---- */

static Ref is_infinite(ScalarFunction *f, Ref a)
{
    return equal(f, scalar_unary(f, OP_ABS, a), real_like(f, a, INFINITY));
}

static Ref crossing_share(ScalarFunction *f, Ref from, Ref to, Ref level)
{
    const Ref plain = quotient(f, sub(f, level, from), sub(f, to, from)), one = real_like(f, from, 1);
    const Local share = kernel_local(f, plain);
    kernel_when (f, negation(f, both(f, is_positive(f, plain), at_most(f, plain, one)))) {
        const Ref half = scaled(f, from, 0.5);
        const Ref halved = quotient(f, sub(f, scaled(f, level, 0.5), half), sub(f, scaled(f, to, 0.5), half));
        const Ref from_finite = scalar_select(f, is_infinite(f, to), real_like(f, one, 0), clamp_to(f, halved, one));
        const Ref from_infinite = scalar_select(f, is_infinite(f, to), real_like(f, one, 0.5), one);
        kernel_put(f, share, scalar_select(f, is_infinite(f, from), from_infinite, from_finite));
    }
    return kernel_get(f, share);
}

/* A sample, and twice its gradient in index space. */
typedef struct {
    Ref value;
    Vector central;
    Vector careful; /* one-sided on the grid's faces, and beside samples that are not finite */
} End;

static End read_end(ScalarFunction *f, KernelForm form, Site site, int which)
{
    const Ref number = end_number(f, site, which);
    End end = {read_sample(f, form.real, form.sample, number)};
    Ref stride = i64(f, 1);
    for (uint32_t axis = 0; axis < 3; stride = mul(f, stride, wide(f, size_of(f, axis++)))) {
        const Ref at = end_at(f, site, which, axis);
        Ref has_before = is_positive(f, at), has_after = below(f, plus(f, at, 1), size_of(f, axis));
        const Ref before = read_sample(f, form.real, form.sample, sub(f, number, or_zero(f, has_before, stride)));
        const Ref after = read_sample(f, form.real, form.sample, add(f, number, or_zero(f, has_after, stride)));
        if (form.sample >= SAMPLE_F32) {
            has_before = both(f, has_before, is_finite(f, before));
            has_after = both(f, has_after, is_finite(f, after));
        }
        const Ref central = end.central.rows[axis] = sub(f, after, before);
        const Ref backward = scaled(f, sub(f, end.value, before), 2), forward = scaled(f, sub(f, after, end.value), 2);
        end.careful.rows[axis] = scalar_select(f, has_before, scalar_select(f, has_after, central, backward),
                                               scalar_select(f, has_after, forward, real_like(f, central, 0)));
    }
    return end;
}

static Ref square_of(ScalarFunction *f, Vector v)
{
    return add(f, add(f, mul(f, v.rows[0], v.rows[0]), mul(f, v.rows[1], v.rows[1])), mul(f, v.rows[2], v.rows[2]));
}

/* `otherwise`, if it has no direction. */
static Vector normalized(ScalarFunction *f, Vector v, Vector otherwise)
{
    Ref largest = real_like(f, v.rows[0], 0), is_sound = scalar_bool(f, true);
    for (int row = 0; row < 3; row++) {
        largest = greater(f, largest, scalar_unary(f, OP_ABS, v.rows[row]));
        is_sound = both(f, is_sound, is_finite(f, v.rows[row]));
    }
    for (int row = 0; row < 3; row++)
        v.rows[row] = quotient(f, v.rows[row], largest);
    const Ref length = scalar_unary(f, OP_SQRT, square_of(f, v));
    for (int row = 0; row < 3; row++)
        v.rows[row] = scalar_select(f, both(f, is_sound, is_positive(f, largest)), quotient(f, v.rows[row], length),
                                    otherwise.rows[row]);
    return v;
}

static Vector normal_with_care(ScalarFunction *f, Site site, const End ends[2], Ref t)
{
    const ScalarType real = scalar_type(f, t);
    const Ref zero = real_like(f, t, 0), one = real_like(f, t, 1), weights[] = {sub(f, one, t), t};
    const Ref rise = scalar_select(f, below(f, ends[0].value, ends[1].value), one, real_like(f, t, -1));
    Vector downhill = {{zero, zero, zero}}, along_edge = downhill;
    for (int end = 0; end < 2; end++) {
        for (uint32_t axis = 0; axis < 3; axis++) {
            const Ref slope = mul(f, weights[end], ends[end].careful.rows[axis]);
            const Ref step = mul(f, rise, scalar_convert(f, real, step_along(f, site, axis)));
            for (uint32_t row = 0; row < 3; row++) {
                const Ref entry = kernel_value(f, real, TO_NORMAL + (3 * axis) + row);
                downhill.rows[row] = add(f, downhill.rows[row], mul(f, slope, entry));
                along_edge.rows[row] = add(f, along_edge.rows[row], mul(f, step, entry));
            }
        }
    }
    return normalized(f, downhill, normalized(f, along_edge, (Vector){{one, zero, zero}}));
}

static void store_normal(ScalarFunction *f, KernelForm form, Site site, Ref t)
{
    const End ends[] = {read_end(f, form, site, 0), read_end(f, form, site, 1)};
    Ref on_face = scalar_bool(f, false);
    for (uint32_t axis = 0; axis < 3; axis++) {
        const Ref last = plus(f, size_of(f, axis), -1);
        const Ref touches = either(f, is(f, site.at[axis], 0), equal(f, end_at(f, site, 1, axis), last));
        on_face = either(f, on_face, both(f, touches, is_positive(f, last)));
    }
    Vector slope;
    for (int axis = 0; axis < 3; axis++) {
        const Ref from = scalar_select(f, on_face, ends[0].careful.rows[axis], ends[0].central.rows[axis]);
        const Ref to = scalar_select(f, on_face, ends[1].careful.rows[axis], ends[1].central.rows[axis]);
        slope.rows[axis] = add(f, from, mul(f, t, sub(f, to, from)));
    }
    Vector normal = mapped(f, slope, TO_NORMAL);
    const Ref square = square_of(f, normal), scale = quotient(f, real_like(f, t, 1), scalar_unary(f, OP_SQRT, square));
    for (int row = 0; row < 3; row++)
        normal.rows[row] = mul(f, normal.rows[row], scale);
    const bool is_double = form.real == SCALAR_F64;
    const Ref is_plain = both(f, below(f, real_like(f, t, is_double ? 1e-290 : 1e-30), square),
                              below(f, square, real_like(f, t, is_double ? 1e290 : 1e30)));
    kernel_when (f, is_plain)
        store_vector(f, form.result, normal);
    kernel_when (f, negation(f, is_plain))
        store_vector(f, form.result, normal_with_care(f, site, ends, t));
}

ScalarKernel measure_kernel(Arena *arena, KernelForm form)
{
    ScalarFunction *f = scalar_function_new(arena, "measure");
    kernel_when (f, has_work(f)) {
        const Site site = own_site(f);
        const Ref from = read_sample(f, form.real, form.sample, end_number(f, site, 0));
        const Ref to = read_sample(f, form.real, form.sample, end_number(f, site, 1));
        const Ref t = crossing_share(f, from, to, kernel_value(f, form.real, LEVEL));
        store(f, SHARES, share_offset(f, form.real), t);
        kernel_when (f, flag_value(f, WANTS_NORMALS))
            store_normal(f, form, site, t);
    }
    return finished(f);
}

/* ---- Positions and carried values ---- */

ScalarKernel place_kernel(Arena *arena, KernelForm form)
{
    ScalarFunction *f = scalar_function_new(arena, "place");
    kernel_when (f, has_work(f)) {
        const Site site = own_site(f);
        const Ref t = read_as(f, form.real, SHARES, share_offset(f, form.real));
        Vector index;
        for (uint32_t axis = 0; axis < 3; axis++)
            index.rows[axis] = add(f, scalar_convert(f, form.real, site.at[axis]),
                                   mul(f, scalar_convert(f, form.real, step_along(f, site, axis)), t));
        Vector position = mapped(f, index, TO_WORLD);
        for (uint32_t row = 0; row < 3; row++)
            position.rows[row] = add(f, position.rows[row], kernel_value(f, form.real, TO_WORLD + 9 + row));
        store_vector(f, form.result, position);
    }
    return finished(f);
}

/* Exact at both ends, whatever the other end holds. */
static Ref interpolate(ScalarFunction *f, KernelForm form, Site site)
{
    const Ref t = read_as(f, form.real, SHARES, share_offset(f, form.real)), one = real_like(f, t, 1);
    const Ref from = read_sample(f, form.real, form.sample, end_number(f, site, 0));
    const Ref to = read_sample(f, form.real, form.sample, end_number(f, site, 1));
    const Ref between = add(f, mul(f, sub(f, one, t), from), mul(f, t, to));
    return scalar_select(f, equal(f, t, real_like(f, t, 0)), from, scalar_select(f, equal(f, t, one), to, between));
}

ScalarKernel carry_kernel(Arena *arena, KernelForm form)
{
    ScalarFunction *f = scalar_function_new(arena, "carry");
    kernel_when (f, has_work(f)) {
        const Site site = own_site(f);
        const SampleType result = form.real ? form.result : form.sample;
        const Ref start = mul(f, wide(f, own_item(f)), kernel_value(f, SCALAR_I64, COMPONENT_COUNT));
        const Ref at = times(f, add(f, start, kernel_value(f, SCALAR_I64, COMPONENT)), sample_bytes(result));
        kernel_store(f, RESULT, result, at,
                     form.real ? interpolate(f, form, site)
                               : read_sample(f, SCALAR_I64, form.sample, end_number(f, site, 0)));
    }
    return finished(f);
}
