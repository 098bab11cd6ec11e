/* Large allocations. A kernel that overcommits grants more than it has, and kills the process that fills it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* Fails with DIDEROT_ERR_MEMORY unless `bytes` more fit in the machine and under the process's cgroup and address-space
 * limits, and in the guard's budget. Memory counts as used once it is touched, so check the sum of several allocations
 * before making any. A double, so that callers' products cannot overflow. The message is "`what` needs 310 MB of
 * memory, but ...". It also fails when guard_check() does. */
diderot_status memory_check(double bytes, const char *what);

/* `count` elements after that check, aligned to a cache line, not initialized, and on huge pages if they are many.
 * On failure, returns NULL and leaves the message for DIDEROT_ERR_MEMORY. */
void *memory_new(int64_t count, size_t element_bytes, const char *what);
/* free() will do too, but the memory then counts against the budget until the call ends. */
void memory_free(void *memory);

/* Whether the kernel would now grant that much, under all its limits. */
bool memory_has_addresses(size_t bytes);
/* Before calling a library that crashes when its small allocations fail: fails unless there is room for those. */
diderot_status memory_check_slack(void);

/* Libraries report a failed allocation as they do a damaged file. If errno was cleared before the work that gave
 * `status`, this tells the two apart. */
diderot_status memory_or_file(diderot_status status);
