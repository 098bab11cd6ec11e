#include "base/guard.h"

#include <math.h>
#include <time.h>

#include "base/clock.h"
#include "base/host.h"

enum { GRACE_MILLISECONDS = 500, LONGEST_GAP_MILLISECONDS = 50 };
static const double tick_seconds = 0.05;

static _Thread_local struct {
    Guard *guard;
    Limits imposed;
    bool (*must_stop)(void *context);
    void *context;
} here;

Guard *guard_current(void) { return here.guard; }

Guard *guard_swap(Guard *guard)
{
    Guard *old = here.guard;
    here.guard = guard;
    return old;
}

void guard_impose(Limits limits) { here.imposed = limits; }

void guard_ask(bool (*must_stop)(void *context), void *context)
{
    here.must_stop = must_stop;
    here.context = context;
}

Limits limits_of_both(Limits a, Limits b)
{
    return (Limits){a.seconds > 0 && (b.seconds <= 0 || a.seconds < b.seconds) ? a.seconds : b.seconds,
                    a.bytes && (!b.bytes || a.bytes < b.bytes) ? a.bytes : b.bytes, a.forbids_files || b.forbids_files};
}

/* A few milliseconds behind clock_seconds(), and several times as quick. */
static double rough_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return (double)now.tv_sec + (1e-9 * (double)now.tv_nsec);
}

void guard_begin(Guard *guard)
{
    const Guard *outer = guard->outer = guard_swap(guard);
    guard->thread = pthread_self();
    guard->limits = limits_of_both(guard->limits, here.imposed);
    guard->deadline =
        guard->limits.seconds > 0 ? clock_seconds() + guard->limits.seconds - guard->spent_seconds : INFINITY;
    if (outer) {
        guard->deadline = fmin(guard->deadline, outer->deadline);
        guard->limits = limits_of_both(guard->limits, outer->limits);
    }
    if (outer && outer->budget)
        guard->budget = outer->budget;
    guard->budget = guard->budget || !guard->limits.bytes ? budget_retain(guard->budget) : budget_new();
}

static diderot_status fail_as(const Guard *guard, diderot_status verdict)
{
    if (verdict == DIDEROT_ERR_TIME)
        return fail(verdict, "out of time (time-limit=%g)", guard->limits.seconds);
    return fail(verdict, "the call was cancelled");
}

static void name_memory_limit(int64_t bytes)
{
    static const char *const units[] = {"", "K", "M", "G", "T"};
    size_t unit = 0;
    for (; unit + 1 < COUNT_OF(units) && bytes % 1024 == 0; unit++)
        bytes /= 1024;
    error_set("%s (memory-limit=%lld%s)", error_message(), (long long)bytes, units[unit]);
}

diderot_status guard_end(Guard *guard, diderot_status status)
{
    if (guard->loose_bytes)
        budget_give_back((size_t)guard->loose_bytes);
    budget_release(guard->budget);
    guard_swap(guard->outer);
    /* Arenas and readers can only say that they could not go on. */
    if (guard->verdict && (status == DIDEROT_ERR_MEMORY || status == DIDEROT_ERR_FILE || status == guard->verdict))
        return fail_as(guard, guard->verdict);
    if (status == DIDEROT_ERR_MEMORY && guard->has_refused_memory && guard->budget)
        name_memory_limit(guard->limits.bytes);
    return status;
}

diderot_status guard_stop(diderot_status verdict)
{
    Guard *guard = here.guard;
    if (!guard)
        return fail_as(&(Guard){0}, verdict);
    atomic_compare_exchange_strong(&guard->verdict, &(diderot_status){DIDEROT_OK}, verdict);
    return fail_as(guard, guard->verdict);
}

/* A long gap between two looks counts as a short one: the thread may have had no CPU, and be about to stop. */
static bool has_outlasted_grace(Guard *guard, double now)
{
    const int64_t look = (int64_t)(1000 * now), last = atomic_exchange(&guard->last_look, look);
    const int64_t gap = look - last < LONGEST_GAP_MILLISECONDS ? look - last : LONGEST_GAP_MILLISECONDS;
    return last && atomic_fetch_add(&guard->waited, gap) + gap >= GRACE_MILLISECONDS;
}

static void ask_host(bool *must_stop) { *must_stop = here.must_stop(here.context); }

/* Returns whether the host wants the call stopped. The first look only starts the clock. */
static bool tick(Guard *guard, double now)
{
    if (!pthread_equal(guard->thread, pthread_self()) || now < guard->next_tick)
        return false;
    const bool is_first = guard->next_tick == 0;
    guard->next_tick = now + tick_seconds;
    if (is_first)
        return false;
    ALLOW_FORKS; /* the host may need a lock that a forking thread holds, as Python does */
    Guard *current = guard_swap(NULL);
    if (guard->tick)
        guard->tick(guard->user);
    bool must_stop = false;
    if (!guard->outer && here.must_stop)
        CALL_BACK(ask_host, &must_stop);
    guard_swap(current);
    return must_stop;
}

static diderot_status judge(Guard *guard, double now)
{
    if (guard->verdict)
        return guard->verdict;
    const bool is_late = now + tick_seconds > guard->deadline && clock_seconds() > guard->deadline;
    diderot_status verdict = is_late ? DIDEROT_ERR_TIME : DIDEROT_OK;
    if (!verdict && (tick(guard, now) || (guard->cancel && *guard->cancel && has_outlasted_grace(guard, now))))
        verdict = DIDEROT_CANCELLED;
    if (!verdict && guard->outer)
        verdict = judge(guard->outer, now);
    if (verdict)
        atomic_compare_exchange_strong(&guard->verdict, &(diderot_status){DIDEROT_OK}, verdict);
    return guard->verdict;
}

diderot_status guard_check(void)
{
    Guard *guard = here.guard;
    const diderot_status verdict = guard ? judge(guard, rough_seconds()) : DIDEROT_OK;
    return verdict ? fail_as(guard, verdict) : DIDEROT_OK;
}

double guard_seconds_left(void)
{
    return here.guard && isfinite(here.guard->deadline) ? here.guard->deadline - clock_seconds() : INFINITY;
}

bool guard_can_stop(void)
{
    for (const Guard *guard = here.guard; guard; guard = guard->outer)
        if (guard->cancel || guard->limits.seconds > 0 || here.must_stop)
            return true;
    return false;
}

bool guard_forbids_files(void) { return here.guard && here.guard->limits.forbids_files; }

diderot_status guard_lock(ProcessLock *lock)
{
    diderot_status status = DIDEROT_OK;
    while (!status && !process_try_lock(lock))
        status = guard_check();
    return status;
}
