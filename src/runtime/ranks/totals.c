/* Reductions over the strands of all ranks. No result depends on which rank has which strand. */
#include <math.h>

#include "base/ranks.h"
#include "runtime/state.h"

void division_sum_exactly(World *world, ExactSum *sum)
{
    enum { NANS = SUM_DIGITS, ABOVE_ALL, BELOW_ALL, COUNTS };
    int64_t counts[COUNTS] = {
        [NANS] = isnan(sum->not_finite) != 0, [ABOVE_ALL] = sum->not_finite > 0, [BELOW_ALL] = sum->not_finite < 0};
    exact_make_room(sum);
    memcpy(counts, sum->digits, sizeof sum->digits);
    world->ranks->sum(counts, COUNTS);
    memcpy(sum->digits, counts, sizeof sum->digits);
    sum->not_finite =
        (counts[NANS] ? NAN : 0) + (counts[ABOVE_ALL] ? INFINITY : 0) - (counts[BELOW_ALL] ? INFINITY : 0);
}

diderot_status division_total(World *world, Reduction reduction, Subtotal *total)
{
    if (reduction.type == VALUE_REAL && reduction.kind != REDUCE_MIN && reduction.kind != REDUCE_MAX) {
        division_sum_exactly(world, &total->sum);
        return DIDEROT_OK;
    }
    const Ranks *ranks = world->ranks;
    const uint32_t size = reduction.type == VALUE_REAL ? sizeof total->real : sizeof total->integer;
    char *values = calloc(ranks->count, size);
    if (!values)
        return fail_out_of_memory();
    ranks->all_gather(reduction.type == VALUE_REAL ? (void *)&total->real : &total->integer, size, values);
    for (uint32_t rank = 0; rank < ranks->count; rank++)
        if (rank != ranks->rank)
            subtotal_add(total, reduction, values + (size_t)rank * size, size);
    free(values);
    return DIDEROT_OK;
}

static void multiply(void *product, const char *term, size_t size)
{
    *(double *)product *= load_real(term, (uint32_t)size);
}

diderot_status division_product(World *world, const double *terms, const Buffer *rows, double *product)
{
    const size_t count = rows->size / sizeof(uint32_t);
    Piece *pieces = calloc(count + 1, sizeof(Piece));
    double *ordered = calloc(count + 1, sizeof(double));
    for (size_t n = 0; pieces && ordered && n < count; n++) {
        const uint32_t row = ((const uint32_t *)rows->items)[n];
        pieces[n] = (Piece){.major = world->store.rows.ids[row], .size = sizeof(double)};
        ordered[n] = terms[row];
    }
    union {
        double real;
        uint64_t bits;
    } result = {1};
    const diderot_status status =
        pieces && ordered ? ranks_merge(world->ranks, pieces, count, (char *)ordered, multiply, &result.real)
                          : fail_out_of_memory();
    if (status == DIDEROT_OK)
        result.bits = ranks_broadcast(world->ranks, result.bits);
    *product = result.real;
    free(pieces);
    free(ordered);
    return status;
}
