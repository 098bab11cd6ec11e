#include "scalar/probe.h"

size_t view_offset(const Node *node)
{
    const size_t row = view_row(node->immediate), entry = row * (MAX_DIM + 1) + view_column(node->immediate);
    size_t offset = offsetof(ImageView, transform) + entry * scalar_bytes(node->type);
    if (node->op == OP_IMAGE_SIZE)
        offset = offsetof(ImageView, sizes) + row * sizeof(int32_t);
    if (node->op == OP_IMAGE_STRIDE) /* as an int32, its low half */
        offset = row == MAX_DIM ? offsetof(ImageView, end) : offsetof(ImageView, strides) + row * sizeof(int64_t);
    return offset;
}

static Ref transform_entry(ScalarFunction *f, ScalarType type, uint32_t image, uint32_t row, uint32_t column)
{
    return scalar_build(f, OP_IMAGE_TRANSFORM, type, view_place(image, row, column), NULL, 0);
}

Ref probe_transform_add(ScalarFunction *f, uint32_t image, uint32_t row, uint32_t column, Ref factor, Ref sum)
{
    const ScalarType type = scalar_type(f, factor);
    const Ref entry = transform_entry(f, type, image, row, column);
    return scalar_build(f, OP_TRANSFORM_ADD, type, 0, (Ref[]){entry, factor, sum ? sum : scalar_number(f, type, -0.0)},
                        3);
}

Ref probe_image_size(ScalarFunction *f, uint32_t image, uint32_t axis)
{
    return scalar_build(f, OP_IMAGE_SIZE, SCALAR_I32, view_place(image, axis, 0), NULL, 0);
}

void probe_index_position(ScalarFunction *f, uint32_t image, uint32_t dim, const Ref *world, Ref *index)
{
    const ScalarType type = scalar_type(f, world[0]);
    for (uint32_t row = 0; row < dim; row++) {
        Ref product = 0;
        for (uint32_t column = 0; column < dim; column++)
            product = probe_transform_add(f, image, row, column, world[column], product);
        /* Unfused, so that a point on the boundary is on the same side of it on every CPU. */
        const Ref shift = transform_entry(f, type, image, row, MAX_DIM);
        index[row] = scalar_build(f, OP_ADD, type, KEEP_UNFUSED, (Ref[]){product, shift}, 2);
    }
}

Ref probe_inside(ScalarFunction *f, uint32_t image, uint32_t dim, const Kernel *kernel, const Ref *world)
{
    Ref index[MAX_DIM] = {0};
    probe_index_position(f, image, dim, world, index);
    return probe_index_inside(f, image, dim, kernel, index);
}

Ref probe_index_inside(ScalarFunction *f, uint32_t image, uint32_t dim, const Kernel *kernel, const Ref *index)
{
    const ScalarType type = scalar_type(f, index[0]);
    Ref inside = scalar_bool(f, true), least = index[0];
    for (uint32_t axis = 0; axis < dim; axis++) { /* NaN fails here, so the minimum may drop it */
        const Ref size = probe_image_size(f, image, axis);
        const Ref end = scalar_binary(f, OP_SUB, size, scalar_int(f, SCALAR_I32, kernel->support));
        inside = scalar_binary(f, OP_AND, inside, scalar_binary(f, OP_LT, index[axis], scalar_convert(f, type, end)));
        least = axis ? scalar_binary(f, OP_MIN, least, index[axis]) : least;
    }
    return scalar_binary(f, OP_AND, inside,
                         scalar_binary(f, OP_LT, scalar_number(f, type, kernel->support - 1), least));
}

static Ref horner(ScalarFunction *f, const double coefficients[MAX_DEGREE + 1], Ref x)
{
    const ScalarType type = scalar_type(f, x);
    int power = MAX_DEGREE;
    while (power > 0 && coefficients[power] == 0)
        power--;
    Ref value = scalar_number(f, type, coefficients[power]);
    while (power-- > 0)
        value = scalar_muladd(f, value, x, scalar_number(f, type, coefficients[power] ? coefficients[power] : -0.0));
    return value;
}

/* About the middle of a cell, two mirrored taps have the same even and odd parts, up to sign. */
static Ref weight_by_symmetry(ScalarFunction *f, const Kernel *kernel, int order, int tap, Ref fraction)
{
    const ScalarType type = scalar_type(f, fraction);
    const bool is_mirrored = tap >= kernel->support;
    double c[MAX_DEGREE + 1], parts[2][MAX_DEGREE + 1] = {0};
    kernel_tap_polynomial(kernel, order, is_mirrored ? 2 * kernel->support - 1 - tap : tap, c);
    for (int done = 0; done <= MAX_DEGREE; done++) {
        for (int power = MAX_DEGREE - 1; power >= done; power--)
            c[power] += c[power + 1] / 2;
        parts[done % 2][done / 2] = c[done];
    }
    const Ref offset = scalar_binary(f, OP_SUB, fraction, scalar_number(f, type, 0.5));
    const Ref square = scalar_binary(f, OP_MUL, offset, offset);
    const Ref even = horner(f, parts[0], square), odd = horner(f, parts[1], square);
    const Ref weight = scalar_muladd(f, is_mirrored ? scalar_unary(f, OP_NEG, offset) : offset, odd, even);
    return is_mirrored && order % 2 ? scalar_unary(f, OP_NEG, weight) : weight;
}

Ref probe_weight(ScalarFunction *f, const Kernel *kernel, int order, int tap, Ref fraction)
{
    const ScalarType type = scalar_type(f, fraction);
    if (kernel->nearest) {
        const Ref lower = scalar_binary(f, OP_LT, fraction, scalar_number(f, type, 0.5));
        const Ref first = scalar_number(f, type, order == 0 && tap == 0);
        return scalar_select(f, lower, first, scalar_number(f, type, order == 0 && tap == 1));
    }
    if (kernel->support == MAX_SUPPORT) /* for lower degrees it saves nothing */
        return weight_by_symmetry(f, kernel, order, tap, fraction);
    double coefficients[MAX_DEGREE + 1];
    kernel_tap_polynomial(kernel, order, tap, coefficients);
    return horner(f, coefficients, fraction);
}
