/* A host may fork while its other threads are in the library. The child must not inherit a lock that nobody will open,
 * or data that is half changed. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

/* Each returns false, and does nothing, if the thread is in that state already. */
bool forks_delay(void);
bool forks_allow(void);

static inline void forks_end_delay(const bool *has_changed)
{
    if (*has_changed)
        forks_allow();
}

static inline void forks_end_allowance(const bool *has_changed)
{
    if (*has_changed)
        forks_delay();
}

/* A statement that makes `fork` wait for the end of its block. It goes before taking a mutex that threads share, and
 * before calling a library that has locks of its own. The block may not call the host or an OpenCL driver, nor wait for
 * a thread that has yet to begin such a block. */
#define DELAY_FORKS __attribute__((cleanup(forks_end_delay), unused)) const bool delays_forks = forks_delay()
/* Makes an exception for an inner block, which must hold no mutex. */
#define ALLOW_FORKS __attribute__((cleanup(forks_end_allowance), unused)) const bool allows_forks = forks_allow()

/* A lock for blocks that cannot keep those rules. It is open when it is 0, and in the child of a fork, so what it
 * guards must be sound at every moment. */
typedef atomic_int ProcessLock;

/* Waits for a fiftieth of a second at most, and returns whether it has the lock. */
bool process_try_lock(ProcessLock *lock);
void process_lock(ProcessLock *lock);
void process_unlock(ProcessLock *lock);
