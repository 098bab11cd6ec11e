/* What the command and the MPI module need to run on several ranks. Include internal.h, not this. */
#pragma once

#include <diderot/diderot.h>

#include "base/rank_table.h"

/* Shows the error of a rank. `host` is NULL for this machine. */
typedef void diderot_internal_complaint(uint32_t rank, const char *host, const char *message);

/* What the module exports, as `diderot_mpi`. */
typedef struct {
    const Ranks *(*join)(diderot_internal_complaint *complain);
    /* Waits for the other ranks. If `status` is not 0, or any of theirs is not, it ends the job instead. Rank 0 shows
     * its own errors as they arise, and complains of another's `message` only if it has none. */
    void (*leave)(int status, const char *message);
} diderot_internal_mpi;

/* Makes the default number of threads this process's share of CPUs that so many use. */
DIDEROT_API void diderot_internal_share_cpus(uint32_t processes);

/* Before the world starts, on each rank; not with a trace or on a device. Starting, running and fetching outputs are
 * then collective. Only rank 0 gets outputs, which are NULL on the others, and the prints of strands. */
DIDEROT_API void diderot_internal_divide(diderot_world *world, const Ranks *ranks);
