/* The passes of a threshold, a word to a work-item. */
#include "geometry/device/words.h"

ScalarKernel find_cells_kernel(Arena *arena, KernelForm form)
{
    ScalarFunction *f = scalar_function_new(arena, "find_cells");
    kernel_when (f, has_work(f)) {
        const Word word = word_numbered(f, own_item(f));
        const Ref full = both(f, fold_corners(f, OP_AND, BITS, word, form.dim), inner_bits(f, word));
        const Ref cells = or_zero(f, has_cells(f, word, form.dim), full);
        store_int(f, PASSED, word.number, cells);
        store_int(f, FIRST_SELECTED, word.number, bit_count(f, cells));
    }
    return finished(f);
}

/* For each of the word's samples, whether the cell passes of which it is that corner. None does outside the grid. */
static Ref cells_around(ScalarFunction *f, Word word, unsigned corner)
{
    Ref exists = scalar_bool(f, true), rows = i32(f, 0);
    for (uint32_t axis = 1; axis < 3; axis++) {
        if (corner >> axis & 1) {
            exists = both(f, exists, is_positive(f, word.at[axis]));
            rows = add(f, rows, axis == 1 ? i32(f, 1) : size_of(f, 1));
        }
    }
    const Ref number = or_zero(f, exists, sub(f, word.number, mul(f, rows, int_value(f, ROW_WORDS))));
    Ref cells = read_int(f, PASSED, number);
    if (corner & 1) { /* the word before a row's first ends in no cell, and word 0 has none before it */
        const Ref before = read_int(f, PASSED, greater(f, plus(f, number, -1), i32(f, 0)));
        cells = either(f, shift_up(f, cells, 1),
                       or_zero(f, is_positive(f, number), shift_down(f, before, WORD_SAMPLES - 1)));
    }
    return or_zero(f, exists, cells);
}

/* Each face belongs to the sample at its first corner, and lies between that sample's cell and the one before. */
static Ref faces_across(ScalarFunction *f, Word word, uint32_t axis)
{
    return differing(f, cells_around(f, word, 0), cells_around(f, word, 1U << axis));
}

ScalarKernel find_surface_kernel(Arena *arena, KernelForm form)
{
    ScalarFunction *f = scalar_function_new(arena, "find_surface");
    kernel_when (f, has_work(f)) {
        const Word word = word_numbered(f, own_item(f));
        Ref any = i32(f, 0), all = i32(f, -1), faces = i32(f, 0);
        for (unsigned corner = 0; corner < 1U << form.dim; corner++) {
            any = either(f, any, cells_around(f, word, corner));
            all = both(f, all, cells_around(f, word, corner));
        }
        for (uint32_t axis = 0; axis < form.dim; axis++)
            faces = add(f, faces, bit_count(f, faces_across(f, word, axis)));
        store_int(f, BITS, word.number, differing(f, any, all));
        store_int(f, FIRST_POINTS, word.number, bit_count(f, differing(f, any, all)));
        store_int(f, FIRST_CELLS, word.number, faces);
    }
    return finished(f);
}

/* `numbers` has the point at each corner of a cell, where there is one. */
static void emit_face(ScalarFunction *f, uint32_t dim, uint32_t axis, Ref faces_forward, const Ref *numbers, Local out)
{
    const unsigned u = 1U << (axis + 1) % dim, v = 1U << (axis + 2) % dim;
    const unsigned quad[2][4] = {{0, u, u | v, v}, {0, v, u | v, u}}, line[2][4] = {{0, u}, {u, 0}};
    const unsigned *forward = dim == 3 ? quad[0] : line[axis], *backward = dim == 3 ? quad[1] : line[!axis];
    const uint32_t count = dim == 3 ? 4 : 2;
    const Ref start = times(f, wide(f, advance(f, out, i32(f, 1))), count);
    for (uint32_t i = 0; i < count; i++)
        store_int(f, RESULT, plus(f, start, i),
                  scalar_select(f, faces_forward, numbers[forward[i]], numbers[backward[i]]));
}

static void emit_faces(ScalarFunction *f, Word word, uint32_t dim)
{
    Ref faces[3] = {0}, points[4] = {0}, firsts[4] = {0}, owners = i32(f, 0);
    for (uint32_t axis = 0; axis < dim; axis++) {
        faces[axis] = faces_across(f, word, axis);
        owners = either(f, owners, faces[axis]);
    }
    for (unsigned row = 0; row < (1U << dim) / 2; row++) {
        points[row] = corner_bits(f, BITS, word, 2 * row);
        firsts[row] = read_int(f, FIRST_POINTS, word_at_corner(f, word, 2 * row));
    }
    const Local out = kernel_local(f, sub(f, read_int(f, FIRST_CELLS, word.number), int_value(f, FIRST_CELL)));
    each_bit (f, bit, owners) {
        Ref numbers[8] = {0};
        for (size_t row = 0; row < (1U << dim) / 2; row++) {
            numbers[2 * row] = add(f, firsts[row], bits_below(f, points[row], bit));
            numbers[(2 * row) + 1] = add(f, numbers[2 * row], or_zero(f, has_bit(f, points[row], bit), i32(f, 1)));
        }
        const Ref own_fails = negation(f, has_bit(f, cells_around(f, word, 0), bit));
        for (uint32_t axis = 0; axis < dim; axis++)
            kernel_when (f, has_bit(f, faces[axis], bit))
                emit_face(f, dim, axis, differing(f, own_fails, flag_value(f, IS_LEFT_HANDED)), numbers, out);
    }
}

ScalarKernel emit_surface_kernel(Arena *arena, KernelForm form)
{
    ScalarFunction *f = scalar_function_new(arena, "emit_surface");
    kernel_when (f, has_work(f)) {
        const Word word = word_numbered(f, own_item(f));
        const Ref points = read_int(f, BITS, word.number);
        kernel_when (f, is_nonzero(f, points)) {
            list_sites(f, word, points, 0, read_int(f, FIRST_POINTS, word.number));
            emit_faces(f, word, form.dim);
        }
    }
    return finished(f);
}

ScalarKernel list_cells_kernel(Arena *arena, KernelForm form)
{
    ScalarFunction *f = scalar_function_new(arena, "list_cells");
    kernel_when (f, has_work(f)) {
        const Word word = word_numbered(f, own_item(f));
        const Local next = kernel_local(f, sub(f, read_int(f, FIRST_SELECTED, word.number), int_value(f, FIRST_CELL)));
        each_bit (f, bit, read_int(f, PASSED, word.number)) {
            const Ref start = times(f, wide(f, advance(f, next, i32(f, 1))), form.dim);
            for (uint32_t axis = 0; axis < form.dim; axis++)
                store_int(f, RESULT, add(f, start, wide(f, int_value(f, IMAGE_AXES + axis))),
                          axis ? word.at[axis] : add(f, word.at[0], place_of(f, bit)));
        }
    }
    return finished(f);
}
