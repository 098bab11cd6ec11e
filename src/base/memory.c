#include "base/memory.h"

#include <errno.h>
#include <limits.h>
#include <malloc.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/cgroups.h"
#include "base/guard.h"
#include "base/pool.h"

enum { HUGE_PAGE = 2 << 20, UNCHECKED_BYTES = 64 << 20, SLACK_BYTES = 96 << 10 };

/* The number after `key` at the start of a line, or `otherwise`. */
static double read_entry(const char *folder, const char *file, const char *key, double otherwise)
{
    char path[PATH_MAX + 64], line[256];
    snprintf(path, sizeof path, "%s/%s", folder, file);
    FILE *stream = fopen(path, "re");
    if (!stream)
        return otherwise;
    bool is_found = false;
    while (!is_found && fgets(line, sizeof line, stream))
        is_found = strncmp(line, key, strlen(key)) == 0;
    fclose(stream);
    if (!is_found)
        return otherwise;
    char *end = NULL;
    const unsigned long long number = strtoull(line + strlen(key), &end, 10);
    return end > line + strlen(key) ? (double)number : otherwise;
}

/* Cached files give way, so they do not count. */
static double room_in_group(const char *folder, bool is_version_2)
{
    const double limit = read_entry(folder, is_version_2 ? "memory.max" : "memory.limit_in_bytes", "", INFINITY);
    if (!isfinite(limit))
        return limit;
    return limit - read_entry(folder, is_version_2 ? "memory.current" : "memory.usage_in_bytes", "", 0) +
           read_entry(folder, "memory.stat", is_version_2 ? "active_file " : "total_active_file ", 0) +
           read_entry(folder, "memory.stat", is_version_2 ? "inactive_file " : "total_inactive_file ", 0);
}

static double room_left(void)
{
    const double kilobytes =
        read_entry("/proc", "meminfo", "MemAvailable:", INFINITY) + read_entry("/proc", "meminfo", "SwapFree:", 0);
    double room = fmin(1024 * kilobytes, cgroups_least("memory", room_in_group));
    struct rlimit space;
    if (getrlimit(RLIMIT_AS, &space) == 0 && space.rlim_cur != RLIM_INFINITY)
        room = fmin(room, (double)space.rlim_cur - (1024 * read_entry("/proc/self", "status", "VmSize:", 0)));
    return fmax(0, fmin(room, (double)(PTRDIFF_MAX / 2)));
}

static diderot_status fail_for_room(const char *what, double bytes, double room, const char *state)
{
    return fail(DIDEROT_ERR_MEMORY, "%s needs %.0f MB of memory, but only %.0f MB are %s", what, ceil(bytes / 1e6),
                floor(room / 1e6), state);
}

diderot_status memory_check(double bytes, const char *what)
{
    if (guard_check())
        return DIDEROT_ERR_MEMORY;
    if (!budget_has_room(bytes))
        return fail_for_room(what, bytes, budget_room(), "left");
    if (bytes <= UNCHECKED_BYTES)
        return DIDEROT_OK;
    const double room = room_left();
    return bytes <= room ? DIDEROT_OK : fail_for_room(what, bytes, room, "free");
}

/* Pages that are not touched cost nothing. */
bool memory_has_addresses(size_t bytes)
{
    void *trial = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return trial != MAP_FAILED && munmap(trial, bytes) == 0;
}

diderot_status memory_check_slack(void)
{
    void *volatile trial = malloc(SLACK_BYTES); /* or the compiler would assume that it succeeds */
    const bool has_room = trial != NULL;
    free(trial);
    return has_room ? DIDEROT_OK : fail_out_of_memory();
}

diderot_status memory_or_file(diderot_status status)
{
    return status == DIDEROT_ERR_FILE && errno == ENOMEM ? fail_out_of_memory() : status;
}

void *memory_new(int64_t count, size_t element_bytes, const char *what)
{
    if (memory_check((double)count * (double)element_bytes, what))
        return NULL;
    size_t bytes = (size_t)count * element_bytes;
    /* A huge page is cleared sooner than that many small ones are faulted in, but a budget would pay for all of it. */
    if (bytes % HUGE_PAGE >= HUGE_PAGE / 4 && isinf(budget_room()))
        bytes += HUGE_PAGE - (bytes % HUGE_PAGE);
    const bool is_large = bytes >= HUGE_PAGE;
    void *data = NULL;
    if (posix_memalign(&data, is_large ? HUGE_PAGE : CACHE_LINE, bytes ? bytes : 1) != 0 ||
        !budget_take(malloc_usable_size(data))) {
        free(data);
        error_set("out of memory for %s, which needs %zu bytes", what, bytes);
        return NULL;
    }
    if (is_large)
        (void)madvise(data, bytes, MADV_HUGEPAGE);
    return data;
}

void memory_free(void *memory)
{
    budget_give_back(malloc_usable_size(memory));
    free(memory);
}
