/* The job that this process is one rank of, when mpirun has started several. Only rank 0 is heard. */
#pragma once

#include "api/internal.h"
#include "cli/report.h"

/* Whether there are other ranks. It looks only at the environment. */
bool job_is_shared(void);
/* Whether this process is rank 0, or alone. */
bool job_is_first(void);
/* NULL unless a job has been joined. */
const Ranks *job_ranks(void);

/* Call first, and call job_leave last, whatever comes between. */
void job_begin(void);
/* For a command that divides its work: loads MPI and meets the other ranks, if there are any. */
ExitStatus job_join(void);
/* For anything that does not: fails if there are other ranks. The message starts with `what`. */
ExitStatus job_refuse(const char *what);
/* Returns the process's exit status. If any rank has failed, that ends the job with the first error that is heard. */
ExitStatus job_leave(ExitStatus status);
