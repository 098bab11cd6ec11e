/* This process's place in an MPI job, which the files of the module share. */
#pragma once

#include <mpi.h>

#include "api/internal.h"

enum { TAG_PARCEL, TAG_NEWS, TAG_FAILURE };

typedef struct {
    Ranks ranks;
    MPI_Comm aside; /* for what may arrive in the middle of any collective call */
    RankTraffic traffic;
    diderot_internal_complaint *complain;
} Process;

extern Process process;

void fill_in_calls(Ranks *ranks);

/* Waits for requests of a collective call that began at `began`. With `is_bulky` it never sleeps, as large messages
 * move only while both ends poll. */
void await_requests(MPI_Request *requests, int count, double began, bool is_bulky);
/* The same for its last ones, and counts the call. */
void complete_call(MPI_Request *requests, int count, double began, bool is_bulky);
/* On rank 0: ends the job if a rank has failed and so will not make the next collective call. */
void heed_failures(void);
/* Ends the job. Rank 0 has shown its own message already; that of another rank goes to it. */
_Noreturn void end_job(int status, const char *message);
