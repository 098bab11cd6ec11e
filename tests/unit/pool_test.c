/* The thread pool: every piece of a job is done once, with many callers at a time and after a fork. */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/pool.h"
#include "check.h"

enum { PIECES = 500, THREADS = 5, CALLERS = 20, JOBS_PER_CALLER = 50 };

typedef struct {
    atomic_int next;
    int done[PIECES];
    int visits[THREADS];
} Counting;

static void count(void *data, uint32_t seat)
{
    Counting *counting = data;
    CHECK(seat < THREADS);
    counting->visits[seat]++;
    for (int piece; (piece = atomic_fetch_add(&counting->next, 1)) < PIECES;)
        counting->done[piece]++;
}

static void *call_repeatedly(void *unused)
{
    for (int job = 0; job < JOBS_PER_CALLER; job++) {
        Counting counting = {0};
        pool_run(&(PoolJob){.work = count, .data = &counting}, THREADS);
        for (int piece = 0; piece < PIECES; piece++)
            CHECK(counting.done[piece] == 1);
        CHECK(counting.visits[0] == 1);
        for (int seat = 1; seat < THREADS; seat++)
            CHECK(counting.visits[seat] <= 1);
    }
    return unused;
}

typedef struct {
    atomic_int arrived;
    atomic_bool has_waited;
} Meeting;

/* Ends only if every seat is taken, and the caller is then told that it waits. */
static void meet(void *data, uint32_t seat)
{
    Meeting *meeting = data;
    sigset_t blocked;
    CHECK(pthread_sigmask(SIG_BLOCK, NULL, &blocked) == 0);
    CHECK(sigismember(&blocked, SIGINT) == (seat > 0));
    atomic_fetch_add(&meeting->arrived, 1);
    while (atomic_load(&meeting->arrived) < THREADS || (seat > 0 && !atomic_load(&meeting->has_waited)))
        usleep(500);
}

static void note_waiting(void *data) { atomic_store(&((Meeting *)data)->has_waited, true); }

static void check_all_threads_come(void)
{
    Meeting meeting = {0};
    alarm(60);
    pool_run(&(PoolJob){meet, note_waiting, &meeting}, THREADS);
    CHECK(atomic_load(&meeting.arrived) == THREADS);
}

static void check_fork(void)
{
    const pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        check_all_threads_come();
        _Exit(0);
    }
    int status = 0;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    check_all_threads_come();
}

static void check_many_callers(void)
{
    pthread_t callers[CALLERS];
    for (int n = 0; n < CALLERS; n++)
        CHECK(pthread_create(&callers[n], NULL, call_repeatedly, NULL) == 0);
    for (int n = 0; n < CALLERS; n++)
        CHECK(pthread_join(callers[n], NULL) == 0);
}

static void check_affinity_limits_threads(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
    CHECK(pool_default_threads() == 1);
}

int main(void)
{
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, NULL);
    check_all_threads_come();
    check_fork();
    check_many_callers();
    check_affinity_limits_threads();
    return 0;
}
