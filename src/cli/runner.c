#include "cli/runner.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "api/internal.h"
#include "cli/follow.h"
#include "cli/interrupt.h"
#include "cli/job.h"
#include "cli/progress.h"
#include "cli/saving.h"

typedef struct {
    const Arguments *arguments;
    diderot_world *world;
    Checkpoints checkpoints;
    uint64_t steps;
    double share_at_snapshot; /* how much of the run was done at the last one */
    bool is_cut_short;
    ProgressBar bar;
    FILE *prints;
    bool prints_to_terminal;
    int print_error; /* an errno, or 0 */
} Run;

/* ---- What the world says while it runs ---- */

static void on_print(void *context, const char *text, size_t length)
{
    Run *run = context;
    if (run->prints_to_terminal && length) {
        progress_clear(&run->bar);
        run->bar.is_held = text[length - 1] != '\n';
    }
    if (!run->print_error && (fwrite(text, 1, length, run->prints) != length || fflush(run->prints) != 0)) {
        run->print_error = errno;
        diderot_world_cancel(run->world);
    }
}

static void on_warning(void *context, const char *text, size_t length)
{
    Run *run = context;
    progress_clear(&run->bar);
    report_library_warning(text, length);
}

/* With snapshots the world sees only one period at a time, so the bar goes by steps, or else by stable strands. */
static void on_progress(void *context, const diderot_progress *progress)
{
    Run *run = context;
    if (run->arguments->snapshot_period)
        progress_show(&run->bar, run->share_at_snapshot, run->steps);
    else
        progress_show(&run->bar, progress->fraction, progress->steps);
}

/* Text keeps out of the way of an output that goes to standard output. */
static FILE *text_stream(const Run *run) { return saving_uses_stdout(run->arguments) ? stderr : stdout; }

static ExitStatus open_prints(Run *run)
{
    const char *path = job_is_first() ? run->arguments->print_path : NULL;
    if (!path || strcmp(path, "-") == 0)
        run->prints = text_stream(run);
    else
        run->prints = run->checkpoints.resumes ? checkpoints_reopen_prints(&run->checkpoints, path) : fopen(path, "we");
    if (!run->prints)
        return report_error("cannot write %s: %s", path, strerror(errno));
    run->prints_to_terminal = isatty(fileno(run->prints));
    return EXIT_OK;
}

static ExitStatus report_print_error(int error)
{
    return report_error("cannot write what the program prints: %s", strerror(error));
}

/* ---- Stages ---- */

static ExitStatus start(Run *run)
{
    diderot_world_on_print(run->world, on_print, run);
    diderot_world_on_warning(run->world, on_warning, run);
    diderot_world_on_progress(run->world, on_progress, run);
    if (run->arguments->launcher->is_step_major)
        diderot_internal_print_by_step(run->world);
    if (job_ranks())
        diderot_internal_divide(run->world, job_ranks());
    diderot_internal_hold_trace(run->world);
    const char *followed = run->arguments->launcher->followed;
    ExitStatus status =
        followed
            ? report_status(follow_and_show(run->world, followed, run->arguments->limit, text_stream(run), NULL, NULL))
            : EXIT_OK;
    if (!status)
        status = checkpoints_start(&run->checkpoints, run->arguments->limit);
    run->steps = diderot_world_stats(run->world)->steps;
    if (!status && run->arguments->launcher->like)
        status = report_status(diderot_internal_check_like(run->world, run->arguments->launcher->like));
    if (!status && run->arguments->verbose) {
        const diderot_stats *stats = diderot_world_stats(run->world);
        report_news("compiled in %.3f s, read files in %.3f s", stats->compile_seconds, stats->load_seconds);
        report_news("strands: %" PRIu64 ", threads: %" PRIu64 ", lanes: %" PRIu64, stats->strands, stats->threads,
                    stats->lanes);
    }
    return status;
}

/* To the end if `last_step` is 0. An interruption is no failure yet. */
static ExitStatus run_until(Run *run, uint64_t last_step)
{
    const diderot_status status = checkpoints_run(&run->checkpoints, last_step, &run->print_error);
    run->steps = diderot_world_stats(run->world)->steps;
    if (!status && !run->print_error)
        return EXIT_OK;
    progress_clear(&run->bar);
    if (run->print_error)
        return report_print_error(run->print_error);
    run->is_cut_short = status == DIDEROT_CANCELLED;
    return run->is_cut_short ? EXIT_OK : report_status(status);
}

static double share_done(const Run *run)
{
    const double stable = (double)diderot_world_stable_count(run->world);
    const double active = (double)diderot_world_active_count(run->world);
    if (run->arguments->limit)
        return (double)run->steps / (double)run->arguments->limit;
    return active > 0 ? stable / (stable + active) : 1;
}

static ExitStatus run_with_snapshots(Run *run)
{
    const uint64_t period = run->arguments->snapshot_period;
    const uint64_t limit = run->arguments->limit ? run->arguments->limit : UINT64_MAX;
    ExitStatus status = run->checkpoints.resumes ? EXIT_OK : save_snapshots(run->arguments, run->world, 0);
    while (!status && !run->is_cut_short && diderot_world_active_count(run->world) && run->steps < limit) {
        /* In a checkpoint, some independent strands may be ahead of the others. */
        const uint64_t passed = run->checkpoints.furthest > run->steps ? run->checkpoints.furthest - 1 : run->steps;
        const uint64_t last = passed - (passed % period);
        status = run_until(run, limit - last < period ? limit : last + period);
        const double began = diderot_internal_seconds();
        if (!status && !run->is_cut_short)
            status = save_snapshots(run->arguments, run->world, run->steps);
        diderot_internal_spend(run->world, diderot_internal_seconds() - began);
        run->share_at_snapshot = share_done(run);
        progress_show(&run->bar, run->share_at_snapshot, run->steps);
    }
    return status;
}

static ExitStatus report_none_stable(const Run *run)
{
    const uint64_t active = diderot_world_active_count(run->world);
    if (active)
        return report_error("no strand stabilized within the step limit, so there is no output; "
                            "-s %" PRIu64 " would save the active ones",
                            run->steps);
    const bool any = diderot_world_stats(run->world)->strands;
    return report_error("%s, so there is no output", any ? "every strand died" : "the program created no strand");
}

static ExitStatus finish(const Run *run)
{
    const double seconds = diderot_world_stats(run->world)->run_seconds;
    if (run->arguments->verbose)
        report_news("ran in %.3f s; steps: %" PRIu64 ", stable strands: %" PRIu64 ", active strands: %" PRIu64, seconds,
                    run->steps, diderot_world_stable_count(run->world), diderot_world_active_count(run->world));
    else if (run->arguments->timing)
        fprintf(text_stream(run), "usr=%f\n", seconds);
    if (!diderot_world_stable_count(run->world) && diderot_world_active_count(run->world) && run->checkpoints.plan.path)
        return report_status(diderot_internal_save_stats(run->world));
    if (!diderot_world_stable_count(run->world))
        return report_none_stable(run);
    const ExitStatus status = save_outputs(run->arguments, run->world);
    if (status)
        checkpoints_rescue(&run->checkpoints);
    return status ? status : report_status(diderot_internal_save_stats(run->world));
}

/* A signal that comes while files are being saved waits until they are complete. */
static ExitStatus run_and_save(Run *run)
{
    interrupt_catch(run->world);
    progress_begin(&run->bar);
    ExitStatus status =
        run->arguments->snapshot_period ? run_with_snapshots(run) : run_until(run, run->arguments->limit);
    progress_clear(&run->bar);
    if (!status)
        status = checkpoints_stop(&run->checkpoints, run->is_cut_short);
    if (!status)
        status = finish(run);
    if (!status && run->checkpoints.file && job_is_first())
        status = saving_sync(run->arguments);
    if (!status)
        checkpoints_finish(&run->checkpoints);
    interrupt_release();
    return status;
}

static ExitStatus run_with(const Arguments *arguments)
{
    Run run = {.arguments = arguments, .checkpoints.plan = arguments->launcher->checkpoints};
    ExitStatus status = arguments_check_required(arguments);
    if (!status && job_is_first())
        status = saving_check(arguments);
    if (!status)
        status = arguments_make_world(arguments, &run.world);
    if (!status)
        status = checkpoints_prepare(&run.checkpoints, run.world);
    if (!status && !run.checkpoints.resumes)
        status = open_prints(&run);
    if (!status)
        status = start(&run);
    if (!status && run.checkpoints.resumes)
        status = open_prints(&run);
    if (!status)
        status = run_and_save(&run);
    if (run.world && report_status(diderot_internal_finish_trace(run.world)) && !status)
        status = EXIT_ERROR;
    diderot_world_free(run.world);
    if (run.prints && run.prints != text_stream(&run) && fclose(run.prints) != 0 && !status)
        status = report_print_error(errno);
    return status;
}

ExitStatus run_program(const Launcher *launcher, const char *const *words)
{
    Arguments arguments;
    ExitStatus status = arguments_parse(launcher, words, &arguments);
    if (!status && !arguments.showed_help)
        status = run_with(&arguments);
    arguments_free(&arguments);
    if (!status)
        status = report_flush();
    if (job_is_first()) /* the end of another rank would cut short what this one has to say */
        interrupt_deliver();
    return status;
}
