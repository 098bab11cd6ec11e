/* What bounds one public call: its limits, and requests to cancel it. docs/limits.md says what users may expect.
 *
 * A guard belongs to the thread that began it, and to the pool's threads while they work for that one, so no function
 * needs it as an argument. Long work asks guard_check() now and then, and fails as it would for want of memory;
 * guard_end() then gives the true status and message. A guard inside another is bound by both. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/budget.h"
#include "base/error.h"
#include "base/forks.h"

/* All zeros limit nothing. */
typedef struct {
    double seconds;
    int64_t bytes;
    bool forbids_files;
} Limits;

/* The tighter of each. */
Limits limits_of_both(Limits a, Limits b);

typedef struct Guard {
    /* Set these before guard_begin. All but the first may stay zero. */
    Limits limits;
    double spent_seconds;      /* of the time limit, by earlier calls */
    Budget *budget;            /* that earlier calls have drawn on */
    const atomic_bool *cancel; /* once it is set, the work has a moment to stop by itself before it is broken off */
    void (*tick)(void *user);  /* called by guard_check() about 20 times a second, on the thread that began */
    void *user;

    struct Guard *outer;
    pthread_t thread;
    double deadline, next_tick;
    _Atomic diderot_status verdict;
    _Atomic int64_t last_look, waited; /* milliseconds, since `cancel` was set */
    _Atomic int64_t loose_bytes;
    atomic_bool has_refused_memory;
} Guard;

void guard_begin(Guard *guard);
/* Returns the status for the host. */
diderot_status guard_end(Guard *guard, diderot_status status);

/* DIDEROT_OK; or from some moment on DIDEROT_ERR_TIME or DIDEROT_CANCELLED, with the message set. Takes nanoseconds. */
diderot_status guard_check(void);
/* Makes that the answer of guard_check() now, and returns it. */
diderot_status guard_stop(diderot_status verdict);
/* INFINITY without a limit. */
double guard_seconds_left(void);
/* Whether guard_check() can ever fail. */
bool guard_can_stop(void);
/* Takes the lock, unless guard_check() fails first. */
diderot_status guard_lock(ProcessLock *lock);

bool guard_forbids_files(void);
#define fail_forbidden_file(path) fail(DIDEROT_ERR_FILE, "%s: not read, because of files=off", path)

/* NULL for none. */
Guard *guard_current(void);
/* Gives the thread another guard, and returns the one to put back. The host's callbacks run under NULL. */
Guard *guard_swap(Guard *guard);

/* This thread's guards will also have these limits, until they are replaced. */
void guard_impose(Limits limits);
/* This thread's guards will ask `must_stop` as often as they tick, and be cancelled at once if it says so. NULL ends
 * that. */
void guard_ask(bool (*must_stop)(void *context), void *context);
