#include "cli/job.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 5 };

static struct {
    long rank, count; /* by the environment */
    FILE *errors;     /* the real stream */
    const diderot_internal_mpi *mpi;
    const Ranks *ranks;
} job;

bool job_is_shared(void) { return job.count > 1; }
bool job_is_first(void) { return job.rank == 0; }
const Ranks *job_ranks(void) { return job.ranks; }

static void read_environment(void)
{
    /* Open MPI's, and those of MPICH and its kin, whose jobs are at least refused. */
    static const char *const names[][2] = {{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"}, {"PMI_RANK", "PMI_SIZE"}};
    const char *choice = getenv("DIDEROT_RANKS");
    if (choice && strcmp(choice, "off") == 0)
        return;
    for (size_t n = 0; n < sizeof names / sizeof names[0] && !job.count; n++) {
        const char *rank = getenv(names[n][0]), *count = getenv(names[n][1]);
        job.count = rank && count ? strtol(count, NULL, 10) : 0;
        job.rank = rank && job.count > 1 ? strtol(rank, NULL, 10) : 0;
    }
}

/* The descriptors stay, for what MPI itself has to say. */
void job_begin(void)
{
    read_environment();
    job.errors = stderr;
    FILE *nowhere = job_is_first() ? NULL : fopen("/dev/null", "we");
    if (nowhere)
        stdout = stderr = nowhere;
}

static void complain(uint32_t rank, const char *host, const char *message)
{
    char own_host[HOST_NAME_MAX + 1] = "";
    if (!host)
        gethostname(own_host, HOST_NAME_MAX);
    stderr = job.errors;
    report_error("rank %u on %s: %s", rank, host ? host : own_host, message);
}

static ExitStatus load_module(void)
{
    /* From the library's folder: as installed, and as built. */
    static const char *const folders[] = {"diderot-jit", "../mpi"};
    Dl_info library;
    const char *slash = dladdr(diderot_version(), &library) ? strrchr(library.dli_fname, '/') : NULL;
    for (size_t n = 0; slash && n < sizeof folders / sizeof folders[0]; n++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%.*s/%s/diderot-mpi.so", (int)(slash - library.dli_fname), library.dli_fname,
                 folders[n]);
        if (access(path, F_OK) != 0)
            continue;
        void *module = dlopen(path, RTLD_NOW | RTLD_GLOBAL); /* MPI's own plug-ins look for its symbols */
        job.mpi = module ? dlsym(module, "diderot_mpi") : NULL;
        return job.mpi ? EXIT_OK : report_error("cannot load MPI: %s", dlerror());
    }
    return report_error("started as %ld ranks, but this build has no MPI; build with Open MPI installed and "
                        "-Dmpi=enabled, or run it without mpirun",
                        job.count);
}

ExitStatus job_join(void)
{
    if (!job_is_shared())
        return EXIT_OK;
    if (load_module())
        return EXIT_ERROR;
    const Ranks *ranks = job.mpi->join(complain);
    if (ranks->count != job.count)
        return report_error("started as %ld ranks, but Open MPI finds %u; use its own mpirun", job.count, ranks->count);
    job.ranks = ranks;
    diderot_internal_share_cpus(ranks->sharers);
    return EXIT_OK;
}

ExitStatus job_refuse(const char *what)
{
    if (!job_is_shared())
        return EXIT_OK;
    return report_misuse("%s does not work on several ranks; run it without mpirun, or set DIDEROT_RANKS=off to make "
                         "each process work alone",
                         what);
}

ExitStatus job_leave(ExitStatus status)
{
    if (job.ranks) {
        job.mpi->leave((int)status, report_first_error());
    } else if (status && !job_is_first()) {
        /* Rank 0 has most likely failed alike, and the launcher ends this process once it has said so. */
        sleep(PATIENCE_SECONDS);
        complain((uint32_t)job.rank, NULL, report_first_error());
    }
    return status;
}
