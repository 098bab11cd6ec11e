#include "base/cpus.h"

#include <hwloc.h>
#include <limits.h>
#include <math.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/cgroups.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/pool.h"

/* Reads up to two numbers from the start of a file. One that is missing, or is a word such as "max", reads as 0. */
static void read_numbers(const char *folder, const char *file, long long numbers[2])
{
    char path[PATH_MAX + 64];
    char line[64] = "";
    snprintf(path, sizeof path, "%s/%s", folder, file);
    FILE *stream = fopen(path, "re");
    if (stream) {
        if (!fgets(line, sizeof line, stream))
            line[0] = 0;
        fclose(stream);
    }
    char *rest = NULL;
    numbers[0] = strtoll(line, &rest, 10);
    numbers[1] = strtoll(rest, NULL, 10);
}

static double cpus_of_group(const char *folder, bool is_version_2)
{
    long long quota[2], period[2];
    read_numbers(folder, is_version_2 ? "cpu.max" : "cpu.cfs_quota_us", quota);
    period[0] = quota[1];
    if (!is_version_2 && quota[0] > 0)
        read_numbers(folder, "cpu.cfs_period_us", period);
    return quota[0] > 0 && period[0] > 0 ? ceil((double)quota[0] / fmax((double)period[0], 1)) : INFINITY;
}

/* Reading the quota takes longer than a small program runs, and it seldom changes, so an answer serves for a second. */
static uint32_t recent_quota(void)
{
    static _Thread_local uint32_t quota;
    static _Thread_local double expires;
    const double now = clock_seconds();
    if (!quota || now >= expires) {
        quota = (uint32_t)fmin(POOL_MAX_THREADS, cgroups_least("cpu", cpus_of_group));
        expires = now + 1;
    }
    return quota;
}

static uint32_t sharers = 1;

void pool_share_cpus(uint32_t processes) { sharers = processes; }

/* Asks the kernel, since loading a topology would take longer than a small program runs. */
uint32_t pool_default_threads(void)
{
    cpu_set_t allowed[8];
    const int count = sched_getaffinity(0, sizeof allowed, allowed) == 0 ? CPU_COUNT_S(sizeof allowed, allowed) : 1;
    const uint32_t quota = recent_quota();
    const uint32_t share = ((uint32_t)count < quota ? (uint32_t)count : quota) / sharers;
    return share ? share : 1;
}

/* The kernel lists the nodes as "0", "0-3" or "0,2". hwloc's variables may describe another machine. */
static bool may_have_several_nodes(void)
{
    if (secure_getenv("HWLOC_SYNTHETIC") || secure_getenv("HWLOC_XMLFILE"))
        return true;
    char list[16] = "";
    FILE *stream = fopen("/sys/devices/system/node/online", "re");
    if (!stream)
        return false;
    const bool has_several = fgets(list, sizeof list, stream) && strpbrk(list, "-,");
    fclose(stream);
    return has_several;
}

/* NULL if it cannot be found, or is not needed. hwloc and its plugins crash if memory runs out. */
static hwloc_topology_t machine(void)
{
    enum { LOADING_BYTES = 64 << 20 };
    static hwloc_topology_t topology;
    static bool tried;
    if (tried)
        return topology;
    tried = true;
    if (!may_have_several_nodes() || !memory_has_addresses(LOADING_BYTES) || hwloc_topology_init(&topology) != 0)
        return topology = NULL;
    /* The x86 component would move the host's thread from CPU to CPU to question each. */
    hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    hwloc_topology_set_all_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
    if (hwloc_topology_load(topology) != 0) {
        hwloc_topology_destroy(topology);
        topology = NULL;
    }
    return topology;
}

/* Threads fill the caller's NUMA node and then the following ones. */
static bool choose_node(hwloc_topology_t topology, hwloc_const_cpuset_t allowed, uint32_t number, hwloc_cpuset_t chosen)
{
    const int nodes = hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_NUMANODE);
    const int cpus = hwloc_bitmap_weight(allowed), here = sched_getcpu();
    if (cpus <= 0 || here < 0)
        return false;
    int home = 0;
    while (home < nodes && !hwloc_bitmap_isset(hwloc_get_obj_by_type(topology, HWLOC_OBJ_NUMANODE, home)->cpuset, here))
        home++;
    int before = (int)number % cpus;
    for (int n = 0; n < nodes; n++) {
        hwloc_obj_t node = hwloc_get_obj_by_type(topology, HWLOC_OBJ_NUMANODE, (home + n) % nodes);
        if (hwloc_bitmap_and(chosen, node->cpuset, allowed) != 0)
            return false;
        before -= hwloc_bitmap_weight(chosen);
        if (before < 0)
            return true;
    }
    return false;
}

/* Binds to a whole node, never to a core, so that the kernel can still spread several processes. */
void cpus_place(pthread_t thread, uint32_t number)
{
    hwloc_topology_t topology = machine();
    if (!topology || hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_NUMANODE) < 2)
        return;
    hwloc_cpuset_t allowed = hwloc_bitmap_alloc(), chosen = hwloc_bitmap_alloc();
    if (allowed && chosen && hwloc_get_cpubind(topology, allowed, HWLOC_CPUBIND_THREAD) == 0 &&
        choose_node(topology, allowed, number, chosen))
        hwloc_set_thread_cpubind(topology, thread, chosen, 0);
    hwloc_bitmap_free(allowed);
    hwloc_bitmap_free(chosen);
}
