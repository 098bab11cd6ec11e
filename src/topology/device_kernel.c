#include "topology/device_kernel.h"

#include <assert.h>

#include "scalar/kernels/shorthand.h"
#include "topology/classify.h"

enum { WORD_SLOTS = 32, MOST_WORDS = (LINK_MAX_SLOTS + WORD_SLOTS - 1) / WORD_SLOTS };

static_assert(CLASSIFIER_VALUES - LINK_SHAPE == GRID_MAX_DIM, "a value for each axis");

/* A SlotSet. Words that the link has no use for are constants, and fold away. */
typedef struct {
    Ref words[MOST_WORDS];
} Set;

static Ref zero_unless(ScalarFunction *f, Ref condition, Ref a)
{
    return scalar_select(f, condition, a, like(f, a, 0));
}
static uint32_t word_count(const Link *link) { return (link->slots + WORD_SLOTS - 1) / WORD_SLOTS; }

/* ---- Comparing ---- */

/* For each axis, and for each half of the slots: whether the point has a neighbour that way, and how far off it is. */
typedef struct {
    Ref exists[2][GRID_MAX_DIM], strides[2][GRID_MAX_DIM];
} Surroundings;

static Surroundings look_around(ScalarFunction *f, uint32_t dim)
{
    Surroundings around = {0};
    const Ref is_reversed = kernel_value(f, SCALAR_BOOL, IS_REVERSED);
    Ref left = add(f, int_value(f, PIECE_START), kernel_item(f)), stride = i64(f, 1);
    for (uint32_t axis = 0; axis < dim; axis++) {
        const bool is_last = axis + 1 == dim; /* and only that can be too long for an int32 */
        const Ref size = kernel_value(f, is_last ? SCALAR_I64 : SCALAR_I32, LINK_SHAPE + axis);
        const Ref beyond = is_last ? 0 : quotient(f, left, size);
        const Ref index = is_last ? add(f, wide(f, left), kernel_value(f, SCALAR_I64, PIECE_LAYER))
                                  : sub(f, left, mul(f, beyond, size));
        const Ref exists[] = {is_positive(f, index), below(f, plus(f, index, 1), size)};
        const Ref strides[] = {scalar_unary(f, OP_NEG, stride), stride};
        for (int half = 0; half < 2; half++) {
            around.exists[half][axis] = scalar_select(f, is_reversed, exists[!half], exists[half]);
            around.strides[half][axis] = scalar_select(f, is_reversed, strides[!half], strides[half]);
        }
        left = beyond;
        stride = mul(f, stride, wide(f, size));
    }
    return around;
}

static Ref read_key(ScalarFunction *f, SampleType sample, Ref offset)
{
    const Ref own = add(f, wide(f, kernel_item(f)), kernel_value(f, SCALAR_I64, KEY_MARGIN));
    return kernel_read(f, sample == SAMPLE_I64 ? SCALAR_I64 : SCALAR_I32, KEYS, sample,
                       times(f, add(f, own, offset), sample_bytes(sample)));
}

/* Stores `up`, and returns the higher neighbours. Every read is at one offset for all work-items, so it coalesces. */
static Set compare(ScalarFunction *f, const Link *link, SampleType sample)
{
    const Surroundings around = look_around(f, link->dim);
    const Ref centre = read_key(f, sample, i64(f, 0));
    Ref best = centre, up = i32(f, NO_SLOT);
    Set higher = {{i32(f, 0), i32(f, 0), i32(f, 0), i32(f, 0)}};
    for (uint32_t slot = 0; slot < link->slots; slot++) {
        const bool half = slot >= link->slots / 2;
        Ref exists = scalar_bool(f, true), offset = i64(f, 0);
        for (uint32_t axis = 0; axis < link->dim; axis++) {
            if (link->axes[slot] >> axis & 1) {
                exists = both(f, exists, around.exists[half][axis]);
                offset = add(f, offset, around.strides[half][axis]);
            }
        }
        const Ref neighbour = read_key(f, sample, offset);
        const Ref is_higher = both(f, exists, (half ? at_most : below)(f, centre, neighbour));
        const Ref is_best = both(f, is_higher, at_most(f, best, neighbour));
        best = scalar_select(f, is_best, neighbour, best);
        up = scalar_select(f, is_best, i32(f, slot), up);
        Ref *word = &higher.words[slot / WORD_SLOTS];
        *word = either(f, *word, zero_unless(f, is_higher, i32(f, 1U << slot % WORD_SLOTS)));
    }
    kernel_store(f, UP, SAMPLE_U8, kernel_item(f), up);
    return higher;
}

/* ---- Counting parts ---- */

static Ref has_any(ScalarFunction *f, const Link *link, Set set)
{
    Ref bits = i32(f, 0);
    for (uint32_t word = 0; word < word_count(link); word++)
        bits = either(f, bits, set.words[word]);
    return negation(f, is(f, bits, 0));
}

static Set without(ScalarFunction *f, const Link *link, Set set, Set subset)
{
    for (uint32_t word = 0; word < word_count(link); word++)
        set.words[word] = differing(f, set.words[word], subset.words[word]);
    return set;
}

static Set first_of(ScalarFunction *f, const Link *link, Set set)
{
    Ref is_open = scalar_bool(f, true);
    for (uint32_t word = 0; word < word_count(link); word++) {
        const Ref bits = set.words[word];
        set.words[word] = zero_unless(f, is_open, both(f, bits, scalar_unary(f, OP_NEG, bits)));
        is_open = both(f, is_open, is(f, bits, 0));
    }
    return set;
}

static Set carry_set(ScalarFunction *f, const Link *link, Ref loop, Set set)
{
    for (uint32_t word = 0; word < word_count(link); word++)
        set.words[word] = scalar_carry(f, loop, set.words[word]);
    return set;
}

/* Ends the loop, and returns the set as it leaves it. */
static Set end_set_loop(ScalarFunction *f, const Link *link, Ref loop, Set carried, Set next, Ref again)
{
    for (uint32_t word = 0; word < word_count(link); word++)
        scalar_set_next(f, carried.words[word], next.words[word]);
    scalar_end_loop(f, loop, again);
    for (uint32_t word = 0; word < word_count(link); word++)
        carried.words[word] = scalar_final(f, carried.words[word]);
    return carried;
}

/* The part that holds the first slot. Each round passes over all slots, with no branch and no table. */
static Set flood(ScalarFunction *f, const Link *link, Set set)
{
    const Set first = first_of(f, link, set);
    const Ref loop = scalar_loop(f, scalar_bool(f, true));
    const Set before = carry_set(f, link, loop, first);
    Set part = before;
    for (uint32_t slot = 0; slot < link->slots; slot++) {
        const Ref at_sign = shift_up(f, part.words[slot / WORD_SLOTS], WORD_SLOTS - 1 - (slot % WORD_SLOTS));
        const Ref is_in = scalar_binary(f, OP_SAR, at_sign, i32(f, WORD_SLOTS - 1));
        for (uint32_t word = 0; word < word_count(link); word++) {
            const Ref adjacent = masked(f, is_in, (uint32_t)(link->adjacent[slot] >> WORD_SLOTS * word));
            part.words[word] = either(f, part.words[word], both(f, adjacent, set.words[word]));
        }
    }
    const Ref has_grown = has_any(f, link, without(f, link, part, before));
    return end_set_loop(f, link, loop, before, part, both(f, has_grown, has_any(f, link, without(f, link, set, part))));
}

static Ref count_parts(ScalarFunction *f, const Link *link, Set higher)
{
    if (link->table)
        return kernel_read(f, SCALAR_I32, PART_COUNTS, SAMPLE_U8, higher.words[0]);
    const Local count = kernel_local(f, i32(f, 0));
    const Ref loop = scalar_loop(f, has_any(f, link, higher));
    const Set set = carry_set(f, link, loop, higher), left = without(f, link, set, flood(f, link, set));
    kernel_put(f, count, plus(f, kernel_get(f, count), 1));
    end_set_loop(f, link, loop, set, left, has_any(f, link, left));
    return kernel_get(f, count);
}

ScalarKernel classify_points_kernel(Arena *arena, KernelForm form)
{
    Link *link = arena_new(arena, Link);
    link_init(link, &(Grid){form.dim, {2, 2, 2, 2, 2, 2}});
    ScalarFunction *f = scalar_function_new(arena, "classify_points");
    kernel_when (f, below(f, kernel_item(f), int_value(f, PIECE_POINTS)))
        kernel_store(f, PARTS, SAMPLE_U8, kernel_item(f), count_parts(f, link, compare(f, link, form.sample)));
    return (ScalarKernel){f, {CLASSIFIER_BUFFERS, CLASSIFIER_VALUES}};
}
