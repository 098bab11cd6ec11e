/* The control groups that bound this process. */
#pragma once

#include <stdbool.h>

/* What the group in `folder` allows, or INFINITY. */
typedef double GroupAllowance(const char *folder, bool is_version_2);

/* The least allowance of the process's groups for `controller`, such as "cpu", and of their ancestors. */
double cgroups_least(const char *controller, GroupAllowance *allowance);
