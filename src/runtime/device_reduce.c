/* Reductions over strands on a device. It computes the terms and folds them into a few partial results, exactly, which
 * the host then joins. Variances and products of reals need doubles and an order, so the host takes their terms. */
#include <math.h>

#include "runtime/device_state.h"
#include "runtime/reduce.h"

enum { TERMS_PER_PARTIAL = 256, MOST_PARTIALS = 1024 };
_Static_assert((int)FOLD_DIGITS == (int)SUM_DIGITS, "the device fills an ExactSum");

/* A float lies in the upper half of its term. */
static const char *value_of(const int64_t *term, Reduction reduction, uint32_t size)
{
    return (const char *)term + (reduction.type == VALUE_REAL ? 8 - size : 0);
}

static int64_t term_of(const Subtotal *total, Reduction reduction, uint32_t size)
{
    int64_t term = 0;
    if (reduction.type != VALUE_REAL)
        return total->integer;
    memcpy((char *)&term + 8 - size, size == 4 ? (const void *)&(float){(float)total->real} : &total->real, size);
    return term;
}

static void add_digits(ExactSum *sum, const int64_t *words, size_t stride)
{
    for (size_t n = 0; n < SUM_DIGITS; n++)
        sum->digits[n] += words[n * stride];
    const int64_t seen = words[SUM_DIGITS * stride];
    sum->not_finite += seen & SAW_NAN ? NAN : 0;
    sum->not_finite += seen & SAW_INFINITY ? INFINITY : 0;
    sum->not_finite -= seen & SAW_MINUS_INFINITY ? INFINITY : 0;
}

static diderot_status fold(DeviceWorld *d, const ReducePass *pass, uint32_t n, Subtotal *total)
{
    const Module *module = d->world->module;
    const Reduction reduction = pass->reductions.items[n];
    const uint32_t size = term_bytes(module, reduction);
    const bool is_real = reduction.type == VALUE_REAL;
    const bool is_exact = is_real && reduction.kind != REDUCE_MIN && reduction.kind != REDUCE_MAX;
    const size_t count = MIN(divide_up((uint64_t)d->run.rows, TERMS_PER_PARTIAL), MOST_PARTIALS);
    const size_t bytes = count * (is_exact ? SUM_DIGITS + 1 : 1) * sizeof(int64_t);
    const KernelValue values[TOOL_VALUES] = {
        [TOOL_ITEMS] = {(int64_t)count},
        [FOLD_ROWS] = {d->run.rows},
        [FOLD_ROW_WORDS] = {row_words(module)},
        [FOLD_FIRST_TERM] = {(int64_t)n * d->run.rows},
        [FOLD_SET] = {pass->set},
        [FOLD_KIND] = {is_exact ? REDUCE_SUM : reduction.kind},
        [FOLD_REAL_BYTES] = {is_real ? size : 0},
        [FOLD_IDENTITY] = {term_of(total, reduction, size)},
    };
    int64_t *partials = NULL;
    diderot_status status = device_reserve(d->queue, &d->partials, bytes, 0, "a reduction");
    if (status == DIDEROT_OK)
        status = launch_tool(d, KERNEL_FOLD, d->buffers[BUFFER_RESULTS], d->partials, d->buffers[BUFFER_ROWS], values);
    status = status ? status : download(d, d->partials, 0, bytes, (void **)&partials);
    for (size_t k = 0; k < count && status == DIDEROT_OK; k++) {
        if (is_exact)
            add_digits(&total->sum, partials + k, count);
        else
            subtotal_add(total, reduction, value_of(&partials[k], reduction, size), size);
    }
    free(partials);
    return status;
}

/* `*result` comes in as the mean. */
static diderot_status look_again(DeviceWorld *d, const ReducePass *pass, uint32_t n, double members, double *result)
{
    const Module *module = d->world->module;
    const Reduction reduction = pass->reductions.items[n];
    const size_t count = (size_t)d->run.rows;
    int32_t *rows = NULL;
    int64_t *terms = NULL;
    diderot_status status = download(d, d->buffers[BUFFER_ROWS], 0, bytes_of_rows(module, count), (void **)&rows);
    status = status ? status : download(d, d->buffers[BUFFER_RESULTS], 8 * count * n, 8 * count, (void **)&terms);
    ExactSum squares = {0};
    double product = 1;
    for (size_t row = 0; row < count && status == DIDEROT_OK; row++) {
        if (!status_is_in(row_word(module, rows, row, WORD_STATUS), pass->set))
            continue;
        const double term = load_real(value_of(&terms[row], reduction, module->real_bytes), module->real_bytes);
        exact_add(&squares, (term - *result) * (term - *result));
        product *= term;
    }
    *result = reduction.kind == REDUCE_PRODUCT ? product : exact_value(&squares) / members;
    free(rows);
    free(terms);
    return status;
}

static diderot_status return_result(Worker *global, const ReducePass *pass, uint32_t n)
{
    const World *world = global->world;
    const Reduction reduction = pass->reductions.items[n];
    const double members = (double)set_size(world, pass->set);
    Subtotal total = subtotal_new(world->module, reduction.kind);
    diderot_status status = fold(world->device, pass, n, &total);
    if (reduction.kind != REDUCE_MIN && reduction.kind != REDUCE_MAX)
        total.real = exact_value(&total.sum) / (reduction.kind == REDUCE_SUM ? 1 : members);
    if (status == DIDEROT_OK && needs_terms(reduction))
        status = look_again(world->device, pass, n, members, &total.real);
    subtotal_store(&total, reduction, term_bytes(world->module, reduction), cell_at(&global->context, n, 0, 0));
    return status;
}

void serve_reduce_on_device(Context *context, uint32_t site, uint32_t mask)
{
    (void)mask;
    Worker *global = worker_of(context);
    DeviceWorld *d = global->world->device;
    const ReducePass *pass = &global->world->module->passes.items[site];
    if (global->failed)
        return;
    store_reduce_arguments(global, pass);
    *device_value(d, VALUE_STRANDS) = d->run.rows;
    const size_t bytes = 8 * (size_t)d->run.rows * pass->reductions.count;
    diderot_status status = send_globals(d);
    status = status ? status : device_reserve(d->queue, &d->buffers[BUFFER_RESULTS], bytes, 0, "a reduction");
    status = status ? status : launch_all(d, KERNEL_COUNT + site, 0, d->run.rows);
    for (uint32_t n = 0; n < pass->reductions.count && status == DIDEROT_OK; n++)
        status = return_result(global, pass, n);
    finish_device_service(global, status);
}
