#include "base/forks.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Forks are its writers, and go first, or busy threads could keep one waiting for ever. */
static pthread_rwlock_t gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static _Thread_local bool is_delaying;

bool forks_delay(void)
{
    if (is_delaying)
        return false;
    is_delaying = true;
    pthread_rwlock_rdlock(&gate);
    return true;
}

bool forks_allow(void)
{
    if (!is_delaying)
        return false;
    pthread_rwlock_unlock(&gate);
    is_delaying = false;
    return true;
}

/* A signal handler may fork on a thread that delays forks, to report a crash. That one cannot wait. */
static void before_fork(void)
{
    if (!is_delaying)
        pthread_rwlock_wrlock(&gate);
}

static void in_parent(void)
{
    if (!is_delaying)
        pthread_rwlock_unlock(&gate);
}

/* Made anew, since it counts waiting threads that the child lacks. */
static void in_child(void)
{
    gate = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
    if (is_delaying)
        pthread_rwlock_rdlock(&gate);
}

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(before_fork, in_parent, in_child); }

/* The lock holds the id of the process that has taken it. */
bool process_try_lock(ProcessLock *lock)
{
    enum { WAIT_NANOSECONDS = 20 * 1000 * 1000 };
    const int own = getpid();
    if (atomic_exchange(lock, own) != own)
        return true;
    syscall(SYS_futex, lock, FUTEX_WAIT_PRIVATE, own, &(struct timespec){.tv_nsec = WAIT_NANOSECONDS}, NULL, 0);
    return atomic_exchange(lock, own) != own;
}

void process_lock(ProcessLock *lock)
{
    while (!process_try_lock(lock))
        continue;
}

void process_unlock(ProcessLock *lock)
{
    atomic_store(lock, 0);
    syscall(SYS_futex, lock, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
}
