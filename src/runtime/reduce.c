/* Reductions over sets of strands. No result depends on how the strands are split between threads or ranks. */
#include "runtime/reduce.h"

#include <math.h>

#include "runtime/state.h"

enum { LEAST_PACKS = 32 };

typedef struct {
    const ReducePass *pass;
    Subtotal *partials; /* by worker, then by reduction */
    double *terms;      /* by reduction, then by row; only for those that need a second look */
} Reducing;

Subtotal subtotal_new(const Module *module, ReduceKind kind)
{
    const int64_t largest = module->int_bytes == 4 ? INT32_MAX : INT64_MAX;
    switch (kind) {
    case REDUCE_ALL:
    case REDUCE_PRODUCT: return (Subtotal){.integer = 1};
    case REDUCE_MIN: return (Subtotal){largest, INFINITY};
    case REDUCE_MAX: return (Subtotal){-largest - 1, -INFINITY};
    default: return (Subtotal){0};
    }
}

static int64_t combine_integers(ReduceKind kind, int64_t a, int64_t b)
{
    switch (kind) {
    case REDUCE_ALL: return a && b;
    case REDUCE_EXISTS: return a || b;
    case REDUCE_PRODUCT: return (int64_t)((uint64_t)a * (uint64_t)b);
    case REDUCE_MIN: return MIN(a, b);
    case REDUCE_MAX: return MAX(a, b);
    default: return (int64_t)((uint64_t)a + (uint64_t)b);
    }
}

/* Puts -0 below 0, or the result would depend on which came first. */
static double more_extreme(ReduceKind kind, double best, double term)
{
    if (term == best)
        return (signbit(term) != 0) == (kind == REDUCE_MIN) ? term : best;
    return (kind == REDUCE_MIN ? term < best : term > best) ? term : best;
}

void subtotal_add(Subtotal *total, Reduction reduction, const char *value, uint32_t size)
{
    if (reduction.type != VALUE_REAL)
        total->integer = combine_integers(reduction.kind, total->integer, load_int(value, size));
    else if (reduction.kind == REDUCE_MIN || reduction.kind == REDUCE_MAX)
        total->real = more_extreme(reduction.kind, total->real, load_real(value, size));
    else
        exact_add(&total->sum, load_real(value, size));
}

void subtotal_store(const Subtotal *total, Reduction reduction, uint32_t size, char *cell)
{
    if (reduction.type != VALUE_REAL)
        copy_scalar(cell, size == 4 ? (const void *)&(int32_t){(int32_t)total->integer} : &total->integer, size);
    else
        copy_scalar(cell, size == 4 ? (const void *)&(float){(float)total->real} : &total->real, size);
}

uint64_t set_size(const World *world, StrandSet set)
{
    return (set != SET_STABLE ? world->active : 0) + (set != SET_ACTIVE ? world->stable : 0);
}

void store_reduce_arguments(Worker *global, const ReducePass *pass)
{
    for (uint32_t n = 0; n < pass->argument_count; n++)
        memcpy(global->world->globals + pass->arguments_offset + 8 * (size_t)n, cell_at(&global->context, n, 0, 0), 8);
}

/* `terms` is NULL, or has a place for each lane. */
static void add_lanes(Subtotal *partial, Reduction reduction, const char *cell, uint32_t size, uint32_t mask,
                      double *terms)
{
    each_bit (lane, mask) {
        const char *value = cell + (size_t)lane * size;
        subtotal_add(partial, reduction, value, size);
        if (terms)
            terms[lane] = load_real(value, size);
    }
}

static void reduce_packs(Worker *worker, size_t begin, size_t end, void *data)
{
    World *world = worker->world;
    const Reducing *reducing = data;
    const ReducePass *pass = reducing->pass;
    Subtotal *partials = reducing->partials + (worker - world->workers) * pass->reductions.count;
    for (size_t pack = begin; pack < end; pack++) {
        const uint32_t mask = store_members(&world->store, pack, pass->set);
        if (!mask)
            continue;
        const size_t row = worker->first_row = pack * world->code->lanes;
        worker_call(worker, pass->entry, store_pack(world, pack), mask, world->store.rows.ids + row);
        if (worker->failed)
            worker_report(worker, world->steps);
        for (uint32_t n = 0; n < pass->reductions.count; n++) {
            const Reduction reduction = pass->reductions.items[n];
            double *terms = needs_terms(reduction) ? reducing->terms + n * world->store.count + row : NULL;
            add_lanes(&partials[n], reduction, cell_at(&worker->context, n, 0, 0), term_bytes(world->module, reduction),
                      mask, terms);
        }
    }
}

static diderot_status multiply(World *world, const double *terms, const Buffer *rows, double *product)
{
    if (world->ranks)
        return division_product(world, terms, rows, product);
    *product = 1;
    for (size_t n = 0; n < rows->size / sizeof(uint32_t); n++)
        *product *= terms[((const uint32_t *)rows->items)[n]];
    return DIDEROT_OK;
}

static double sum_of_squares(World *world, const double *terms, const Buffer *rows, double mean)
{
    ExactSum squares = {0};
    for (size_t n = 0; n < rows->size / sizeof(uint32_t); n++) {
        const double deviation = terms[((const uint32_t *)rows->items)[n]] - mean;
        exact_add(&squares, deviation * deviation);
    }
    if (world->ranks)
        division_sum_exactly(world, &squares);
    return exact_value(&squares);
}

/* Leaves the result in `total->real`. */
static diderot_status finish_real(World *world, const Reducing *reducing, uint32_t n, Subtotal *total)
{
    const StrandSet set = reducing->pass->set;
    const ReduceKind kind = reducing->pass->reductions.items[n].kind;
    if (kind == REDUCE_MIN || kind == REDUCE_MAX)
        return DIDEROT_OK;
    total->real = exact_value(&total->sum);
    if (kind == REDUCE_SUM)
        return DIDEROT_OK;
    total->real /= (double)set_size(world, set);
    if (kind == REDUCE_MEAN)
        return DIDEROT_OK;
    const double *terms = reducing->terms + n * world->store.count;
    Buffer rows = {0};
    diderot_status status = (kind == REDUCE_PRODUCT ? store_list_by_id : store_list)(world, set, &rows);
    if (status == DIDEROT_OK && kind == REDUCE_PRODUCT)
        status = multiply(world, terms, &rows, &total->real);
    else if (status == DIDEROT_OK)
        total->real = sum_of_squares(world, terms, &rows, total->real) / (double)set_size(world, set);
    buffer_free(&rows);
    return status;
}

static void return_result(Worker *global, const Reducing *reducing, uint32_t n)
{
    World *world = global->world;
    const Reduction reduction = reducing->pass->reductions.items[n];
    Subtotal *total = &reducing->partials[n];
    for (size_t worker = 1; worker < world->options.threads; worker++) {
        const Subtotal *partial = total + worker * reducing->pass->reductions.count;
        total->integer = combine_integers(reduction.kind, total->integer, partial->integer);
        total->real = more_extreme(reduction.kind, total->real, partial->real);
        exact_merge(&total->sum, &partial->sum);
    }
    diderot_status status = world->ranks ? division_total(world, reduction, total) : DIDEROT_OK;
    if (status == DIDEROT_OK && reduction.type == VALUE_REAL)
        status = finish_real(world, reducing, n, total);
    if (status == DIDEROT_OK)
        subtotal_store(total, reduction, term_bytes(world->module, reduction), cell_at(&global->context, n, 0, 0));
    else
        worker_out_of_memory(global, 0);
}

static void reduce(Worker *global, Reducing *reducing)
{
    World *world = global->world;
    const ReducePass *pass = reducing->pass;
    const uint32_t count = pass->reductions.count;
    for (size_t n = 0; n < (size_t)world->options.threads * count; n++)
        reducing->partials[n] = subtotal_new(world->module, pass->reductions.items[n % count].kind);
    store_reduce_arguments(global, pass);
    workers_for(world, store_pack_count(world), LEAST_PACKS, reduce_packs, reducing);
    finish_global_pass(global);
    for (uint32_t n = 0; n < count && !global->failed; n++)
        return_result(global, reducing, n);
}

void serve_reduce(Context *context, uint32_t site, uint32_t mask)
{
    (void)mask;
    Worker *global = worker_of(context);
    const World *world = global->world;
    if (global->failed)
        return;
    const ReducePass *pass = &world->module->passes.items[site];
    size_t terms = 0;
    for (uint32_t n = 0; n < pass->reductions.count; n++)
        terms = needs_terms(pass->reductions.items[n]) ? (n + 1) * world->store.count : terms;
    Reducing reducing = {pass, allocate_aligned(sizeof(Subtotal) * world->options.threads * pass->reductions.count),
                         budget_has_room((double)terms * sizeof(double)) ? malloc((terms + 1) * sizeof(double)) : NULL};
    if (reducing.partials && reducing.terms)
        reduce(global, &reducing);
    else
        worker_out_of_memory(global, 0);
    free(reducing.partials);
    free(reducing.terms);
}
