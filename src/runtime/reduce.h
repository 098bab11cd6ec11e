/* What reductions on the host and on a device share. */
#pragma once

#include "runtime/exact_sum.h"
#include "runtime/worker.h"

/* What has been seen of one reduction. */
typedef struct {
    alignas(CACHE_LINE) int64_t integer;
    double real;
    ExactSum sum;
} Subtotal;

/* Whether its terms need a second look, after their sum. */
static inline bool needs_terms(Reduction reduction)
{
    return reduction.kind == REDUCE_VARIANCE || (reduction.kind == REDUCE_PRODUCT && reduction.type == VALUE_REAL);
}

static inline uint32_t term_bytes(const Module *module, Reduction reduction)
{
    return reduction.type == VALUE_REAL ? module->real_bytes : reduction.type == VALUE_INT ? module->int_bytes : 4;
}

Subtotal subtotal_new(const Module *module, ReduceKind kind);
void subtotal_add(Subtotal *total, Reduction reduction, const char *value, uint32_t size);
/* Stores `integer` or `real`, in the reduction's type. */
void subtotal_store(const Subtotal *total, Reduction reduction, uint32_t size, char *cell);

uint64_t set_size(const World *world, StrandSet set);
/* From the cells of the call to the globals, where the pass reads them. */
void store_reduce_arguments(Worker *global, const ReducePass *pass);
