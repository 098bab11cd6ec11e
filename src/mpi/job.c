/* Joining and leaving an MPI job. */
#include <sched.h>

#include "mpi/process.h"

Process process;

/* Counts the ranks of this machine on each CPU, and takes the most crowded of this rank's. */
static uint32_t count_sharers(void)
{
    enum { SETS = 8, CPUS = SETS * CPU_SETSIZE };
    static int users[CPUS];
    cpu_set_t allowed[SETS];
    if (sched_getaffinity(0, sizeof allowed, allowed) != 0)
        CPU_ZERO_S(sizeof allowed, allowed);
    for (int cpu = 0; cpu < CPUS; cpu++)
        users[cpu] = CPU_ISSET_S(cpu, sizeof allowed, allowed) != 0;
    MPI_Comm machine = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Allreduce(MPI_IN_PLACE, users, CPUS, MPI_INT, MPI_SUM, machine);
    MPI_Comm_free(&machine);
    int most = 1;
    for (int cpu = 0; cpu < CPUS; cpu++)
        if (CPU_ISSET_S(cpu, sizeof allowed, allowed) && users[cpu] > most)
            most = users[cpu];
    return (uint32_t)most;
}

static const Ranks *join(diderot_internal_complaint *complain)
{
    int rank = 0, count = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &(int){0});
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &count);
    MPI_Comm_dup(MPI_COMM_WORLD, &process.aside);
    process.ranks = (Ranks){(uint32_t)rank, (uint32_t)count, count_sharers()};
    process.complain = complain;
    fill_in_calls(&process.ranks);
    return &process.ranks;
}

static void leave(int status, const char *message)
{
    if (status)
        end_job(status, message);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Ibarrier(process.aside, &request);
    complete_call(&request, 1, MPI_Wtime(), false);
    MPI_Finalize();
}

// NOLINTNEXTLINE(misc-use-internal-linkage): the command finds it with dlsym
DIDEROT_API const diderot_internal_mpi diderot_mpi = {join, leave};
