#include "cli/checkpoints.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "api/internal.h"
#include "cli/interrupt.h"
#include "cli/job.h"

static const double usual_seconds = 600, least_seconds = 0.001, most_seconds = 1e8;

/* ---- Flags ---- */

static bool spells(const char *word, const char *flag)
{
    return strcspn(word, "=") == strlen(flag) && strncmp(word, flag, strlen(flag)) == 0;
}

bool is_checkpoint_flag(const char *word) { return spells(word, "--checkpoint") || spells(word, "--checkpoint-every"); }

ExitStatus checkpoints_read_flag(CheckpointPlan *plan, const char *word)
{
    const char *value = strchr(word, '=') ? strchr(word, '=') + 1 : "";
    if (spells(word, "--checkpoint")) {
        signal(SIGUSR1, SIG_IGN); /* until there is a run to save */
        plan->path = value;
        return *value ? EXIT_OK : report_misuse("option 'checkpoint' needs a value: --checkpoint=FILE");
    }
    char *end = NULL;
    plan->seconds = strtod(value, &end);
    if (*end || !(plan->seconds >= least_seconds && plan->seconds <= most_seconds))
        return report_misuse("option 'checkpoint-every': expected seconds, from %g on, found '%s'", least_seconds,
                             value);
    return EXIT_OK;
}

/* ---- Starting ---- */

static bool on_any_rank(bool is_so)
{
    int64_t count = is_so;
    if (job_ranks())
        job_ranks()->sum(&count, 1);
    return count;
}

ExitStatus checkpoints_prepare(Checkpoints *checkpoints, diderot_world *world)
{
    CheckpointPlan *plan = &checkpoints->plan;
    checkpoints->world = world;
    if (!plan->path)
        return plan->seconds ? report_misuse("option 'checkpoint-every' needs --checkpoint=FILE") : EXIT_OK;
    plan->seconds = plan->seconds ? plan->seconds : usual_seconds;
    struct stat about;
    const bool exists = job_is_first() && stat(plan->path, &about) == 0;
    if (strcmp(plan->path, "-") == 0 || (exists && !S_ISREG(about.st_mode)))
        return report_misuse("a checkpoint must be a plain file, which %s is not", plan->path);
    checkpoints->resumes = on_any_rank(exists);
    const diderot_status status = diderot_internal_check_checkpoints(world);
    return report_status(status || !job_is_first() ? status : diderot_internal_check_writable(plan->path));
}

static ino_t file_at(const char *path)
{
    struct stat about;
    return path && stat(path, &about) == 0 ? about.st_ino : 0;
}

static uint64_t steps_of(const Checkpoints *checkpoints) { return diderot_world_stats(checkpoints->world)->steps; }

#define PLACE_FORMAT "%s at step %" PRIu64 ", with %" PRIu64 " of %" PRIu64 " strands still to finish"
#define PLACE_VALUES(checkpoints)                                                                                      \
    (checkpoints)->plan.path, (checkpoints)->furthest, diderot_world_active_count((checkpoints)->world),               \
        diderot_world_stats((checkpoints)->world)->strands

ExitStatus checkpoints_start(Checkpoints *checkpoints, uint64_t limit)
{
    diderot_world *world = checkpoints->world;
    const char *path = checkpoints->plan.path;
    diderot_status status = checkpoints->resumes ? diderot_world_resume(world, path) : diderot_world_start(world);
    if (!status && path)
        status = diderot_internal_expect_checkpoints(world, &checkpoints->furthest, &checkpoints->printed);
    if (status || !checkpoints->resumes)
        return report_status(status);
    if (limit && checkpoints->furthest > limit)
        return report_error("cannot resume from %s: it has reached step %" PRIu64 ", but the limit is %" PRIu64, path,
                            checkpoints->furthest, limit);
    checkpoints->file = file_at(path);
    report_news("resuming from " PLACE_FORMAT, PLACE_VALUES(checkpoints));
    return EXIT_OK;
}

FILE *checkpoints_reopen_prints(const Checkpoints *checkpoints, const char *path)
{
    FILE *file = fopen(path, "ae");
    struct stat about;
    if (!file || fstat(fileno(file), &about) != 0 || !S_ISREG(about.st_mode))
        return file;
    if ((uint64_t)about.st_size < checkpoints->printed)
        report_warning("%s lacks some of what the run printed before its checkpoint", path);
    else if (ftruncate(fileno(file), (off_t)checkpoints->printed) != 0)
        report_warning("%s may repeat what was printed after the checkpoint: %s", path, strerror(errno));
    return file;
}

/* ---- Running ---- */

/* The disk may have room again by the next time, and the run may even end before it is needed. */
static diderot_status save_in_passing(Checkpoints *checkpoints)
{
    interrupt_stop_waiting(); /* the ranks' timers then start together */
    const diderot_status status = diderot_world_checkpoint(checkpoints->world, checkpoints->plan.path);
    if (!status)
        checkpoints->file = file_at(checkpoints->plan.path);
    if (interrupt_is_pending()) /* the checkpoint has met its request to pause, but not that to end */
        diderot_world_cancel(checkpoints->world);
    if (status != DIDEROT_ERR_FILE && status != DIDEROT_ERR_STATE && (status != DIDEROT_ERR_MEMORY || job_ranks()))
        return status;
    report_warning("no checkpoint was written, but the run goes on: %s", diderot_error_message());
    return DIDEROT_OK;
}

diderot_status checkpoints_run(Checkpoints *checkpoints, uint64_t last_step, const int *print_error)
{
    diderot_world *world = checkpoints->world;
    const char *path = checkpoints->plan.path;
    while (!last_step || steps_of(checkpoints) < last_step) {
        if (path)
            interrupt_pause_after(checkpoints->plan.seconds);
        diderot_status status = diderot_world_run(world, last_step ? last_step - steps_of(checkpoints) : 0, NULL);
        if (status != DIDEROT_CANCELLED || !path || *print_error)
            return status;
        if (!diderot_world_active_count(world)) /* only the last prints may be left */
            continue;
        /* A snapshot comes first, or a run that resumes would miss it. The next run then pauses at once. */
        if (last_step && steps_of(checkpoints) == last_step) {
            diderot_world_cancel(world);
            break;
        }
        if (on_any_rank(interrupt_is_pending()))
            return status;
        status = save_in_passing(checkpoints);
        if (status)
            return status;
    }
    return DIDEROT_OK;
}

ExitStatus checkpoints_stop(Checkpoints *checkpoints, bool is_cut_short)
{
    diderot_world *world = checkpoints->world;
    if (!checkpoints->plan.path && interrupt_is_pending())
        return report_error("interrupted, so the output was not saved");
    if (!checkpoints->plan.path)
        return is_cut_short ? report_error("another rank was interrupted, so the output was not saved") : EXIT_OK;
    const bool is_interrupted = on_any_rank(interrupt_is_pending());
    if (!is_interrupted && !diderot_world_active_count(world))
        return EXIT_OK;
    diderot_status status = diderot_world_checkpoint(world, checkpoints->plan.path);
    if (!status)
        status = diderot_internal_expect_checkpoints(world, &checkpoints->furthest, &checkpoints->printed);
    if (status)
        return report_error("%sno checkpoint was written: %s", is_interrupted ? "interrupted, and " : "",
                            diderot_error_message());
    if (is_interrupted)
        return report_error("interrupted; the same command resumes from " PLACE_FORMAT, PLACE_VALUES(checkpoints));
    report_news("a higher limit resumes from " PLACE_FORMAT, PLACE_VALUES(checkpoints));
    return EXIT_OK;
}

/* On several ranks only rank 0 knows of the failure, and the others may have left. */
void checkpoints_rescue(const Checkpoints *checkpoints)
{
    const char *path = checkpoints->plan.path;
    if (path && !job_ranks() && diderot_world_checkpoint(checkpoints->world, path) == DIDEROT_OK)
        report_news("the finished run is kept in %s, from which the command saves its outputs when it is run again",
                    path);
}

void checkpoints_finish(const Checkpoints *checkpoints)
{
    const char *path = checkpoints->plan.path;
    /* A job that ends by a signal may be started again, and should not then begin anew. */
    if (!checkpoints->file || !job_is_first() || diderot_world_active_count(checkpoints->world) ||
        interrupt_is_pending())
        return;
    /* An output of the same name has taken its place. */
    if (file_at(path) == checkpoints->file && unlink(path) != 0)
        report_warning("cannot remove %s: %s", path, strerror(errno));
}
