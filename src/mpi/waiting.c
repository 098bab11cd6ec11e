/* Waiting for other ranks, and ending the job when one of them has failed. */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "mpi/process.h"

static const double eager_seconds = 500e-6, longest_nap = 2e-3;

typedef struct {
    uint64_t calls; /* that the rank had completed */
    int status;     /* 0 for no failure */
    uint32_t rank;
    char host[MPI_MAX_PROCESSOR_NAME];
    char message[2048];
} RankFailure;

static void nap(double seconds)
{
    nanosleep(&(struct timespec){.tv_nsec = (long)(1e9 * (seconds < longest_nap ? seconds : longest_nap))}, NULL);
}

/* MPI's own waits spin, which starves a rank that shares the CPU. Naps add at most a twentieth to a wait. */
void await_requests(MPI_Request *requests, int count, double began, bool is_bulky)
{
    for (int is_done = 0; MPI_Testall(count, requests, &is_done, MPI_STATUSES_IGNORE), !is_done;) {
        const double waited = MPI_Wtime() - began;
        if (waited > eager_seconds)
            heed_failures();
        if (waited > eager_seconds && !is_bulky)
            nap(waited / 20);
        else
            sched_yield();
    }
}

void complete_call(MPI_Request *requests, int count, double began, bool is_bulky)
{
    await_requests(requests, count, began, is_bulky);
    process.traffic.calls++;
    process.traffic.seconds += MPI_Wtime() - began;
}

/* A rank that is ahead may have met an error that rank 0 is about to meet too, after the prints that precede it. */
void heed_failures(void)
{
    static RankFailure earliest, heard;
    for (int has_mail = process.ranks.rank == 0; has_mail;) {
        MPI_Iprobe(MPI_ANY_SOURCE, TAG_FAILURE, process.aside, &has_mail, MPI_STATUS_IGNORE);
        if (has_mail)
            MPI_Recv(&heard, sizeof heard, MPI_BYTE, MPI_ANY_SOURCE, TAG_FAILURE, process.aside, MPI_STATUS_IGNORE);
        if (has_mail && (!earliest.status || heard.calls < earliest.calls))
            earliest = heard;
    }
    if (earliest.status && earliest.calls <= process.traffic.calls) {
        process.complain(earliest.rank, earliest.host, earliest.message);
        end_job(earliest.status, NULL);
    }
}

void end_job(int status, const char *message)
{
    if (process.ranks.rank == 0) {
        fflush(NULL); /* mpirun passes all of it on before it ends the others, which it does not after MPI_Abort */
        _Exit(status);
    }
    static RankFailure own;
    own = (RankFailure){process.traffic.calls, status, process.ranks.rank};
    MPI_Get_processor_name(own.host, &(int){0});
    snprintf(own.message, sizeof own.message, "%s", message);
    MPI_Send(&own, sizeof own, MPI_BYTE, 0, TAG_FAILURE, process.aside);
    for (;;) { /* what this rank has sent may still need it to poll */
        MPI_Iprobe(0, TAG_FAILURE, process.aside, &(int){0}, MPI_STATUS_IGNORE);
        nap(longest_nap);
    }
}
