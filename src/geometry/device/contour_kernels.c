/* The two passes of flying edges, a word to a work-item. */
#include "geometry/cases.h"
#include "geometry/device/words.h"

typedef struct {
    ScalarFunction *f;
    uint32_t dim;
    const GridCases *cases; /* for its steps and streams, which the order of the axes does not change */
    Word word;
} Pass;

static Pass begin_pass(Arena *arena, const char *name, KernelForm form)
{
    GridCases *cases = arena_new(arena, GridCases);
    grid_cases(form.dim, form.uses_simplices, (uint32_t[]){0, 1, 2}, false, cases);
    ScalarFunction *f = scalar_function_new(arena, name);
    return (Pass){f, form.dim, cases, word_numbered(f, own_item(f))};
}

static Ref crossed_edges(const Pass *p, unsigned step)
{
    ScalarFunction *f = p->f;
    Ref edges = differing(f, corner_bits(f, BITS, p->word, 0), corner_bits(f, BITS, p->word, step));
    for (uint32_t axis = 0; axis < p->dim; axis++)
        if (step >> axis & 1)
            edges = axis ? or_zero(f, has_next(f, p->word, axis), edges) : both(f, edges, inner_bits(f, p->word));
    return edges;
}

static Ref crossed_cells(const Pass *p)
{
    ScalarFunction *f = p->f;
    const Ref any = fold_corners(f, OP_OR, BITS, p->word, p->dim), all = fold_corners(f, OP_AND, BITS, p->word, p->dim);
    return or_zero(f, has_cells(f, p->word, p->dim), both(f, differing(f, any, all), inner_bits(f, p->word)));
}

/* The cells with no corner that is NaN. */
static Ref whole_cells(const Pass *p)
{
    ScalarFunction *f = p->f;
    const Local cells = kernel_local(f, i32(f, -1));
    kernel_when (f, flag_value(f, HAS_GAPS))
        kernel_put(f, cells, negation(f, fold_corners(f, OP_OR, GAPS, p->word, p->dim)));
    return kernel_get(f, cells);
}

static Ref case_at(const Pass *p, Ref bit)
{
    ScalarFunction *f = p->f;
    Ref corners = i32(f, 0);
    for (unsigned corner = 0; corner < 1U << p->dim; corner++)
        corners =
            either(f, corners, or_zero(f, has_bit(f, corner_bits(f, BITS, p->word, corner), bit), i32(f, 1 << corner)));
    return corners;
}

static Ref read_case(ScalarFunction *f, Ref offset, size_t member)
{
    return kernel_read(f, SCALAR_I32, CASES, SAMPLE_U8, plus(f, offset, (int64_t)member));
}

/* Where FIRST_POINTS has the word's edges of one direction, in the row of that corner. */
static Ref stream_at(const Pass *p, unsigned corner, uint32_t step_index)
{
    ScalarFunction *f = p->f;
    const Ref row = add(f, p->word.row, rows_to(f, p->word, corner));
    return add(f, mul(f, plus(f, times(f, row, p->cases->step_count), step_index), int_value(f, ROW_WORDS)),
               p->word.in_row);
}

ScalarKernel count_crossings_kernel(Arena *arena, KernelForm form)
{
    const Pass p = begin_pass(arena, "count_crossings", form);
    ScalarFunction *f = p.f;
    kernel_when (f, has_work(f)) {
        for (uint32_t index = 0; index < p.cases->step_count; index++)
            store_int(f, FIRST_POINTS, stream_at(&p, 0, index), bit_count(f, crossed_edges(&p, p.cases->steps[index])));
        const Local count = kernel_local(f, i32(f, 0));
        const Ref crossed = crossed_cells(&p), whole = whole_cells(&p);
        each_bit (f, bit, both(f, crossed, whole))
            advance(f, count, read_case(f, case_at(&p, bit), offsetof(GridCases, cell_counts)));
        store_int(f, FIRST_CELLS, p.word.number, kernel_get(f, count));
    }
    return finished(f);
}

static void emit_cells(const Pass *p, Ref crossed)
{
    ScalarFunction *f = p->f;
    const GridCases *cases = p->cases;
    Local next[MOST_STREAMS] = {0};
    for (uint32_t s = 0; s < cases->stream_count; s++)
        next[s] = kernel_local(
            f, read_int(f, FIRST_POINTS, stream_at(p, cases->streams[s].corner, cases->streams[s].step_index)));
    const Ref first = sub(f, read_int(f, FIRST_CELLS, p->word.number), int_value(f, FIRST_CELL));
    const Local out = kernel_local(f, times(f, wide(f, first), p->dim));
    const Ref whole = whole_cells(p);
    each_bit (f, bit, crossed) {
        const Ref corners = case_at(p, bit), entry = times(f, corners, sizeof(GridCase));
        Ref numbers[MOST_STREAMS] = {0};
        for (uint32_t s = 0; s < cases->stream_count; s++)
            numbers[s] = advance(f, next[s], read_case(f, entry, offsetof(GridCase, advances) + s));
        const Ref count = or_zero(f, has_bit(f, whole, bit), read_case(f, corners, offsetof(GridCases, cell_counts)));
        kernel_for (f, i, entry, add(f, entry, times(f, count, p->dim))) {
            const Ref stream = read_case(f, i, offsetof(GridCase, streams));
            Ref number = numbers[0];
            for (uint32_t s = 1; s < cases->stream_count; s++)
                number = scalar_select(f, is(f, stream, s), numbers[s], number);
            store_int(f, RESULT, advance(f, out, i64(f, 1)),
                      add(f, number, read_case(f, i, offsetof(GridCase, skips))));
        }
    }
}

ScalarKernel emit_crossings_kernel(Arena *arena, KernelForm form)
{
    const Pass p = begin_pass(arena, "emit_crossings", form);
    ScalarFunction *f = p.f;
    kernel_when (f, has_work(f)) {
        const Ref crossed = crossed_cells(&p);
        for (uint32_t index = 0; index < p.cases->step_count; index++) {
            const Ref edges = crossed_edges(&p, p.cases->steps[index]);
            kernel_when (f, is_nonzero(f, edges))
                list_sites(f, p.word, edges, p.cases->steps[index], read_int(f, FIRST_POINTS, stream_at(&p, 0, index)));
        }
        kernel_when (f, is_nonzero(f, crossed))
            emit_cells(&p, crossed);
    }
    return finished(f);
}
