#include "base/budget.h"

#include <math.h>
#include <stdlib.h>

#include "base/guard.h"

struct Budget {
    atomic_size_t references;
    _Atomic int64_t used;
};

Budget *budget_new(void)
{
    Budget *budget = malloc(sizeof *budget);
    if (budget)
        *budget = (Budget){.references = 1};
    return budget;
}

Budget *budget_retain(Budget *budget)
{
    if (budget)
        atomic_fetch_add(&budget->references, 1);
    return budget;
}

void budget_release(Budget *budget)
{
    if (budget && atomic_fetch_sub(&budget->references, 1) == 1)
        free(budget);
}

/* NULL unless it limits memory. */
static Guard *counting_guard(void)
{
    Guard *guard = guard_current();
    return guard && guard->limits.bytes ? guard : NULL;
}

static bool take(Guard *guard, size_t bytes)
{
    const int64_t limit = guard->limits.bytes;
    if (guard->budget && bytes <= (size_t)limit) {
        int64_t used = atomic_load(&guard->budget->used);
        while (used <= limit - (int64_t)bytes)
            if (atomic_compare_exchange_weak(&guard->budget->used, &used, used + (int64_t)bytes))
                return true;
    }
    atomic_store(&guard->has_refused_memory, true);
    return false;
}

bool charge_set(Charge *charge, size_t bytes)
{
    if (bytes <= charge->bytes) {
        if (charge->budget)
            atomic_fetch_sub(&charge->budget->used, (int64_t)(charge->bytes - bytes));
        charge->bytes = bytes;
        return true;
    }
    Guard *guard = counting_guard();
    if (!guard)
        return true;
    const bool moves = guard->budget != charge->budget; /* what grows is the present call's concern */
    if (!take(guard, moves ? bytes : bytes - charge->bytes))
        return false;
    if (moves) {
        charge_drop(charge);
        charge->budget = budget_retain(guard->budget);
    }
    charge->bytes = bytes;
    return true;
}

void charge_drop(Charge *charge)
{
    charge_set(charge, 0);
    budget_release(charge->budget);
    charge->budget = NULL;
}

/* The outermost of the guards that share a budget answers for what is loose. */
static Guard *owner_of_budget(Guard *guard)
{
    while (guard->outer && guard->outer->budget == guard->budget)
        guard = guard->outer;
    return guard;
}

bool budget_take(size_t bytes)
{
    Guard *guard = counting_guard();
    if (guard && !take(guard, bytes))
        return false;
    if (guard)
        atomic_fetch_add(&owner_of_budget(guard)->loose_bytes, (int64_t)bytes);
    return true;
}

void budget_give_back(size_t bytes)
{
    Guard *guard = counting_guard();
    if (!guard || !guard->budget)
        return;
    _Atomic int64_t *loose = &owner_of_budget(guard)->loose_bytes;
    int64_t held = atomic_load(loose), given = 0;
    do
        given = bytes < (size_t)held ? (int64_t)bytes : held;
    while (!atomic_compare_exchange_weak(loose, &held, held - given));
    atomic_fetch_sub(&guard->budget->used, given);
}

double budget_room(void)
{
    const Guard *guard = counting_guard();
    if (!guard)
        return INFINITY;
    return guard->budget ? fmax(0, (double)(guard->limits.bytes - atomic_load(&guard->budget->used))) : 0;
}

bool budget_has_room(double bytes)
{
    if (!(bytes > budget_room()))
        return true;
    atomic_store(&guard_current()->has_refused_memory, true);
    return false;
}
