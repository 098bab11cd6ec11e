#include "base/cgroups.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/words.h"

/* Version 2 has one tree for all controllers, whose name is "". */
static double least_above(const char *tree, const char *group, GroupAllowance *allowance)
{
    char folder[PATH_MAX];
    const int root = snprintf(folder, sizeof folder, "/sys/fs/cgroup%s%s", *tree ? "/" : "", tree);
    snprintf(folder + root, sizeof folder - (size_t)root, "%s", equals(group, "/") ? "" : group);
    double least = INFINITY;
    for (;;) {
        least = fmin(least, allowance(folder, !*tree));
        char *last = strrchr(folder + root, '/');
        if (!last)
            return least;
        *last = 0;
    }
}

static bool lists(char *controllers, const char *wanted)
{
    for (const char *name; (name = strsep(&controllers, ","));)
        if (equals(name, wanted))
            return true;
    return false;
}

double cgroups_least(const char *controller, GroupAllowance *allowance)
{
    double least = INFINITY;
    FILE *stream = fopen("/proc/self/cgroup", "re");
    if (!stream)
        return least;
    char line[PATH_MAX / 2];
    while (fgets(line, sizeof line, stream)) { /* NUMBER:CONTROLLERS:GROUP */
        char *rest = line, *group = strsep(&rest, "\n");
        strsep(&group, ":");
        char *controllers = strsep(&group, ":");
        if (group && !*controllers)
            least = fmin(least, least_above("", group, allowance));
        else if (group && lists(controllers, controller))
            least = fmin(least, least_above(controller, group, allowance));
    }
    fclose(stream);
    return least;
}
