#include "base/pool.h"

#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/cpus.h"
#include "base/forks.h"
#include "base/guard.h"
#include "base/mode.h"
#include "base/size_limits.h"

enum {
    MAX_JOBS = 16, /* further callers work alone */
    SPIN_ROUNDS = 128,
    PAUSES_PER_ROUND = 32,
    WAITING_NANOSECONDS = 20 * 1000 * 1000,
};

/* A table's state counts the threads at work and the seats still free. */
enum { ONE_WORKING = 1, WORKING = 0x7FF, ONE_SEAT = 0x800, SEATS = 0x3FF800, CALLER_SLEEPS = 0x400000 };

/* Tables are static, so a thread may look at one whose job has just ended. */
typedef struct {
    alignas(CACHE_LINE) atomic_uint state;
    atomic_bool is_taken;
    const PoolJob *job;
    Guard *guard; /* the caller's */
} Table;

static struct {
    Table tables[MAX_JOBS];
    alignas(CACHE_LINE) atomic_uint announcements;
    atomic_uint sleepers;
    atomic_uint threads;
    pthread_mutex_t growing;
} pool = {.growing = PTHREAD_MUTEX_INITIALIZER};

static void sleep_while(atomic_uint *word, unsigned value, const struct timespec *limit)
{
    syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, limit, NULL, 0);
}

static void wake(atomic_uint *word, uint32_t threads)
{
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, threads, NULL, NULL, 0);
}

static void relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}

/* Whether the word changed within a tenth of a millisecond or so. Yields, in case its writer needs this CPU. */
static bool spin_while(atomic_uint *word, unsigned value)
{
    for (int round = 0; round < SPIN_ROUNDS; round++) {
        for (int pause = 0; pause < PAUSES_PER_ROUND; pause++) {
            if (atomic_load(word) != value)
                return true;
            relax();
        }
        sched_yield();
    }
    return false;
}

static bool join(Table *table)
{
    unsigned state = atomic_load(&table->state);
    do {
        if (!(state & SEATS))
            return false;
    } while (!atomic_compare_exchange_weak(&table->state, &state, state - ONE_SEAT + ONE_WORKING));
    guard_swap(table->guard);
    table->job->work(table->job->data, (state & SEATS) / ONE_SEAT);
    guard_swap(NULL);
    if (atomic_fetch_sub(&table->state, ONE_WORKING) == (CALLER_SLEEPS | ONE_WORKING))
        wake(&table->state, 1);
    return true;
}

static void *serve(void *unused)
{
    mode_take_own();
    pthread_setname_np(pthread_self(), "diderot");
    for (;;) {
        const unsigned seen = atomic_load(&pool.announcements);
        for (int n = 0; n < MAX_JOBS; n++)
            while (join(&pool.tables[n]))
                continue;
        if (spin_while(&pool.announcements, seen))
            continue;
        atomic_fetch_add(&pool.sleepers, 1);
        sleep_while(&pool.announcements, seen, NULL);
        atomic_fetch_sub(&pool.sleepers, 1);
    }
    return unused;
}

/* The child has none of the threads, and none of the other callers. */
static void in_child(void)
{
    for (int n = 0; n < MAX_JOBS; n++) {
        atomic_store(&pool.tables[n].state, 0);
        atomic_store(&pool.tables[n].is_taken, false);
    }
    atomic_store(&pool.sleepers, 0);
    atomic_store(&pool.threads, 0);
}

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(NULL, NULL, in_child); }

/* If the system refuses a thread, jobs get by with fewer. */
static void grow(uint32_t threads)
{
    DELAY_FORKS;
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0)
        return;
    pthread_attr_setstacksize(&attributes, OWN_STACK_BYTES);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    sigset_t all, host;
    sigfillset(&all);
    /* A fault that is blocked kills the process, past the handlers of a host whose extern function made it. */
    for (const int *fault = (const int[]){SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, 0}; *fault; fault++)
        sigdelset(&all, *fault);
    pthread_mutex_lock(&pool.growing);
    pthread_sigmask(SIG_SETMASK, &all, &host);
    pthread_t thread;
    while (atomic_load(&pool.threads) < threads && pthread_create(&thread, &attributes, serve, NULL) == 0)
        cpus_place(thread, atomic_fetch_add(&pool.threads, 1) + 1);
    pthread_sigmask(SIG_SETMASK, &host, NULL);
    pthread_mutex_unlock(&pool.growing);
    pthread_attr_destroy(&attributes);
}

void pool_prepare(uint32_t threads)
{
    if (atomic_load(&pool.threads) + 1 < threads)
        grow((threads < POOL_MAX_THREADS ? threads : POOL_MAX_THREADS) - 1);
}

static Table *open_table(const PoolJob *job, uint32_t seats)
{
    for (Table *table = pool.tables; table < pool.tables + MAX_JOBS; table++) {
        if (atomic_exchange(&table->is_taken, true))
            continue;
        table->job = job;
        table->guard = guard_current();
        atomic_store(&table->state, seats * ONE_SEAT);
        atomic_fetch_add(&pool.announcements, 1);
        if (atomic_load(&pool.sleepers))
            wake(&pool.announcements, seats);
        if (atomic_load(&pool.threads) < seats)
            grow(seats);
        return table;
    }
    return NULL;
}

static void close_table(Table *table)
{
    unsigned state = atomic_fetch_and(&table->state, WORKING) & WORKING;
    while (state && spin_while(&table->state, state))
        state = atomic_load(&table->state);
    while (state && (state = atomic_fetch_or(&table->state, CALLER_SLEEPS) & WORKING)) {
        sleep_while(&table->state, state | CALLER_SLEEPS, &(struct timespec){.tv_nsec = WAITING_NANOSECONDS});
        if (table->job->waiting)
            table->job->waiting(table->job->data);
        guard_check(); /* only this thread may ask the host; the others see the answer */
    }
    atomic_store(&table->is_taken, false);
}

void pool_run(const PoolJob *job, uint32_t threads)
{
    Table *table = threads > 1 ? open_table(job, (threads < POOL_MAX_THREADS ? threads : POOL_MAX_THREADS) - 1) : NULL;
    job->work(job->data, 0);
    if (table)
        close_table(table);
}
