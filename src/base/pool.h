/* The process's one pool of threads. It starts them as they are needed, serves any number of callers at once, and
 * works on in the child of a fork. */
#pragma once

#include <stdint.h>

enum { POOL_MAX_THREADS = 1024, CACHE_LINE = 64 };

/* A job is shared, not divided: threads join it as they come free, and some may never come. So each call of `work`
 * must take pieces from a common counter until none is left. */
typedef struct {
    void (*work)(void *data, uint32_t seat); /* the caller has seat 0; no two threads have the same */
    void (*waiting)(void *data);             /* NULL, or called now and then by a caller that waits for the others */
    void *data;
} PoolJob;

/* The CPUs that the calling thread may use, by its affinity and its cgroup's quota. */
uint32_t pool_default_threads(void);
/* From now on, that is only this process's share of CPUs that so many use. */
void pool_share_cpus(uint32_t processes);

/* Runs the job on the calling thread and on up to `threads - 1` others, and returns when all have left it. */
void pool_run(const PoolJob *job, uint32_t threads);
/* Starts the threads that such a run will need, so that it does not wait for them. */
void pool_prepare(uint32_t threads);
