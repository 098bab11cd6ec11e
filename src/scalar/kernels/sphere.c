/* Neighbour queries: a walk through the heap of boxes that needs no stack. As on the host, the distance to a box is
 * rounded just as that to a point is, so it is never greater than for a point inside. */
#include "scalar/kernels/strand.h"

enum { FIRST_ROOM = 32 };

typedef struct {
    Strand *s;
    const Ref *centre;
    Ref limit;        /* the squared radius */
    Ref offset, room; /* for the results */
    Local count;
} Query;

static Ref coordinate(const Query *q, uint32_t buffer, Ref item, uint32_t reals, uint32_t n)
{
    ScalarFunction *f = q->s->f;
    const int64_t size = scalar_bytes(q->s->real);
    return read_as(f, q->s->real, buffer, plus(f, item_at(f, item, reals * size), n * size));
}

static Ref is_near_box(const Query *q, Ref node)
{
    ScalarFunction *f = q->s->f;
    const Ref zero = scalar_number(f, q->s->real, 0);
    Ref sum = scalar_number(f, q->s->real, -0.0);
    for (uint32_t axis = 0; axis < q->s->module->sphere_dim; axis++) {
        const Ref before = sub(f, coordinate(q, BUFFER_BOXES, node, 6, axis), q->centre[axis]);
        const Ref after = sub(f, q->centre[axis], coordinate(q, BUFFER_BOXES, node, 6, 3 + axis));
        const Ref gap = greater(f, greater(f, before, after), zero);
        sum = add(f, sum, mul(f, gap, gap));
    }
    return below(f, sum, q->limit);
}

static void search_leaf(const Query *q, Ref leaf)
{
    ScalarFunction *f = q->s->f;
    const Ref first = times(f, leaf, LEAF_POINTS);
    kernel_for (f, point, first, lesser(f, plus(f, first, LEAF_POINTS), int_value(f, VALUE_PUBLISHED))) {
        Ref sum = scalar_number(f, q->s->real, -0.0);
        for (uint32_t axis = 0; axis < q->s->module->sphere_dim; axis++) {
            const Ref gap = sub(f, coordinate(q, BUFFER_POINTS, point, 3, axis), q->centre[axis]);
            sum = add(f, sum, mul(f, gap, gap));
        }
        kernel_when (f, both(f, below(f, sum, q->limit), negation(f, equal(f, point, q->s->place)))) {
            const Ref count = kernel_get(f, q->count);
            kernel_when (f, below(f, count, q->room))
                store(f, BUFFER_POOL, add(f, q->offset, item_at(f, count, WORD_BYTES)), point);
            kernel_put(f, q->count, plus(f, count, 1));
        }
    }
}

/* After a subtree comes the node with the next number, less its trailing zeros. That is 1 at the end. */
static Ref node_after(ScalarFunction *f, Ref node)
{
    enum { FLOAT_FRACTION_BITS = 23, FLOAT_BIAS = 127 };
    const Ref next = plus(f, node, 1), lowest_bit = both(f, next, scalar_unary(f, OP_NEG, next));
    const Ref bits = word_of(f, scalar_convert(f, SCALAR_F32, lowest_bit), 0);
    return scalar_binary(f, OP_SHR, next, plus(f, shift_down(f, bits, FLOAT_FRACTION_BITS), -FLOAT_BIAS));
}

static void search(const Query *q, Ref can_find)
{
    ScalarFunction *f = q->s->f;
    const Ref leaves = int_value(f, VALUE_LEAVES), loop = scalar_loop(f, can_find);
    const Ref node = scalar_carry(f, loop, i32(f, 1)), is_near = is_near_box(q, node),
              is_inner = below(f, node, leaves);
    kernel_when (f, both(f, is_near, negation(f, is_inner)))
        search_leaf(q, sub(f, node, leaves));
    const Ref next = scalar_select(f, both(f, is_near, is_inner), times(f, node, 2), node_after(f, node));
    scalar_set_next(f, node, next);
    scalar_end_loop(f, loop, negation(f, is(f, next, 1)));
}

static Ref row_of(ScalarFunction *f, Ref point)
{
    return read_as(f, SCALAR_I32, BUFFER_ORDER, plus(f, item_at(f, point, sizeof(SortItem)), offsetof(SortItem, row)));
}

/* Moves the result at `last` down past those with a later row, in strides of `gap`. */
static void insert_result(ScalarFunction *f, Ref offset, Ref last, Ref gap)
{
    const Ref point = load_as(f, SCALAR_I32, BUFFER_POOL, add(f, offset, item_at(f, last, WORD_BYTES)));
    const Ref row = row_of(f, point), loop = scalar_loop(f, at_most(f, gap, last));
    const Ref place = scalar_carry(f, loop, last), before = sub(f, place, gap);
    const Ref lower = add(f, offset, item_at(f, before, WORD_BYTES));
    const Ref other = load_as(f, SCALAR_I32, BUFFER_POOL, lower), is_later = below(f, row, row_of(f, other));
    kernel_when (f, is_later) {
        store(f, BUFFER_POOL, add(f, offset, item_at(f, place, WORD_BYTES)), other);
        store(f, BUFFER_POOL, lower, point);
    }
    scalar_set_next(f, place, before);
    scalar_end_loop(f, loop, both(f, is_later, at_most(f, gap, before)));
}

/* Rows are in order of id. Shell's sort needs neither a stack nor a second buffer. */
static void sort_results(Strand *s, Ref offset, Ref count)
{
    ScalarFunction *f = s->f;
    const Ref loop = scalar_loop(f, both(f, below(f, i32(f, 1), count), is_sound(s)));
    const Ref wider = scalar_carry(f, loop, count);
    const Ref gap = either(f, quotient(f, wider, i32(f, 3)), i32(f, 1)); /* odd, so that the strides mix */
    kernel_for (f, last, gap, count)
        insert_result(f, offset, last, gap);
    scalar_set_next(f, wider, gap);
    scalar_end_loop(f, loop, below(f, i32(f, 1), gap));
}

/* A search that finds more than it has room for has counted them, and runs once more. */
SequenceRefs find_neighbours(Strand *s, const Ref *arguments)
{
    ScalarFunction *f = s->f;
    const Ref radius = arguments[s->module->sphere_dim];
    Ref can_find = both(f, is_positive(f, radius), is_positive(f, int_value(f, VALUE_PUBLISHED)));
    for (uint32_t axis = 0; axis < s->module->sphere_dim; axis++)
        can_find = both(f, can_find, is_finite(f, arguments[axis]));
    Query q = {s, arguments, mul(f, radius, radius), .count = kernel_local(f, i32(f, 0))};
    const Local offset = kernel_local(f, i64(f, 0));

    const Ref loop = scalar_loop(f, both(f, can_find, is_sound(s)));
    q.room = scalar_carry(f, loop, i32(f, FIRST_ROOM));
    q.offset = pool_allocate(s, wide(f, quotient(f, plus(f, q.room, UNIT_WORDS - 1), i32(f, UNIT_WORDS))));
    kernel_put(f, offset, q.offset);
    kernel_put(f, q.count, i32(f, 0));
    search(&q, is_sound(s));
    const Ref count = kernel_get(f, q.count);
    scalar_set_next(f, q.room, count);
    scalar_end_loop(f, loop, below(f, q.room, count));
    sort_results(s, kernel_get(f, offset), kernel_get(f, q.count));
    burn_fuel(s, kernel_get(f, q.count));
    return (SequenceRefs){kernel_get(f, offset), kernel_get(f, q.count), i32(f, 0)};
}
