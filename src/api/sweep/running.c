/* Running cases: one at a time with all threads, or side by side with one each. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "api/internal.h"
#include "api/sweep/sweep.h"
#include "base/clock.h"
#include "base/host.h"
#include "base/mode.h"
#include "base/pool.h"
#include "image/file.h"

/* A case is small if all threads finish it this soon, or if it has too few strands to keep them busy. */
static const double SMALL_SECONDS = 0.5;
enum { STRANDS_PER_THREAD = 1024 };
static const double REPORT_SECONDS = 0.05;

/* One call of running_all. */
typedef struct {
    diderot_sweep *sweep;
    uint32_t threads;
    atomic_size_t next_turn, unbegun, finished, failed;
    diderot_sweep_callback *progress;
    void *context;
    pthread_t caller;
    double reported_at;
    _Atomic diderot_status status; /* the first failure that is not just a case's */
    Text message;
} Schedule;

/* A world serves case after case, and so keeps what it has derived from its images. */
typedef struct Runner {
    struct Runner *next;
    diderot_sweep *sweep;
    Schedule *schedule; /* or NULL */
    diderot_world *world;
    uint32_t threads;
    size_t last_case;
    Text prints, warning, files, error;
    bool has_printed_too_much;
} Runner;

static void report(Schedule *schedule, bool is_due)
{
    if (!schedule || !schedule->progress || !pthread_equal(pthread_self(), schedule->caller))
        return;
    const double now = clock_seconds();
    if (is_due || now - schedule->reported_at >= REPORT_SECONDS) {
        schedule->reported_at = now;
        const size_t failed = schedule->failed, finished = schedule->finished;
        CALL_BACK(schedule->progress, schedule->context, finished, failed);
    }
}

/* ---- Runners ---- */

static void on_print(void *context, const char *text, size_t length)
{
    Runner *runner = context;
    const size_t limit = (size_t)runner->world->options.limits.bytes;
    runner->has_printed_too_much |= limit && runner->prints.length + length > limit;
    if (runner->has_printed_too_much)
        diderot_world_cancel(runner->world);
    else
        text_append(&runner->prints, text, length);
}

static void on_warning(void *context, const char *text, size_t length)
{
    Text *warning = &((Runner *)context)->warning;
    text_printf(warning, "%s%.*s", warning->length ? "\n" : "", (int)length, text);
}

static void on_progress(void *context, const diderot_progress *progress)
{
    IN_OWN_MODE;
    (void)progress;
    Runner *runner = context;
    report(runner->schedule, false);
    if (runner->sweep->is_cancelled)
        diderot_world_cancel(runner->world);
}

static Runner *take_runner(diderot_sweep *sweep)
{
    pthread_mutex_lock(&sweep->lock);
    Runner *runner = sweep->idle;
    if (runner)
        sweep->idle = runner->next;
    pthread_mutex_unlock(&sweep->lock);
    if (!runner)
        runner = calloc(1, sizeof *runner);
    if (runner)
        runner->sweep = sweep;
    return runner;
}

static void return_runner(Runner *runner)
{
    if (!runner)
        return;
    diderot_sweep *sweep = runner->sweep;
    runner->schedule = NULL;
    pthread_mutex_lock(&sweep->lock);
    runner->next = sweep->idle;
    sweep->idle = runner;
    pthread_mutex_unlock(&sweep->lock);
}

void running_free(diderot_sweep *sweep)
{
    while (sweep->idle) {
        Runner *runner = sweep->idle;
        sweep->idle = runner->next;
        diderot_world_free(runner->world);
        free(runner);
    }
}

/* Only a new world gives an input its default back. */
static diderot_status prepare_world(Runner *runner, size_t number, uint32_t threads)
{
    const diderot_sweep *sweep = runner->sweep;
    bool is_fit = runner->world && runner->threads == threads;
    list_each (column, sweep->columns)
        is_fit &= !column->input || column_cell(column, number) || !column_cell(column, runner->last_case);
    runner->last_case = number;
    runner->threads = threads;
    if (is_fit)
        return DIDEROT_OK;
    diderot_world_free(runner->world);
    runner->world = NULL;
    const char **options = (const char **)calloc(sweep->options.count + 2, sizeof *options);
    if (!options)
        return fail_out_of_memory();
    char setting[32];
    snprintf(setting, sizeof setting, "threads=%u", threads);
    for (uint32_t i = 0; i < sweep->options.count; i++)
        options[i] = sweep->options.items[i];
    options[sweep->options.count] = setting;
    const diderot_status status = diderot_world_new(sweep->program, options, &runner->world);
    free((void *)options);
    diderot_world_on_print(runner->world, on_print, runner);
    diderot_world_on_warning(runner->world, on_warning, runner);
    diderot_world_on_progress(runner->world, on_progress, runner);
    return status;
}

/* ---- One case ---- */

static void list_file(Runner *runner, size_t number, const char *name, const char *part, const char *extension)
{
    text_printf(&runner->files, "%s%s%s-%0*zu.%s", runner->files.length ? " " : "", name, part, runner->sweep->digits,
                number, extension);
}

static diderot_status save_output(Runner *runner, size_t number, size_t index, Thumbnail *thumbnail)
{
    const diderot_sweep *sweep = runner->sweep;
    const diderot_variable *output = diderot_program_output(sweep->program, index);
    const char *extension = sweep->formats[index];
    const Path path = folder_path(sweep, "%s.%s", output->name, extension);
    char suffix[32];
    snprintf(suffix, sizeof suffix, "-%0*zu", sweep->digits, number);
    Array *array = NULL;
    diderot_status status = diderot_internal_final_output(runner->world, output->name, &array);
    if (!status)
        status = array_save_with_suffix(array, path.text, suffix);
    /* A format holds dynamic sequences in one file or in two. */
    static const char *const parts[] = {"", "-len", "-data"};
    for (size_t i = 0; !status && i < (output->is_dynamic ? COUNT_OF(parts) : 1); i++) {
        const Path written = folder_path(sweep, "%s%s%s.%s", output->name, parts[i], suffix, extension);
        if (!output->is_dynamic || access(written.text, F_OK) == 0)
            list_file(runner, number, output->name, parts[i], extension);
    }
    if (!status && output == sweep->shown)
        status = thumbnail_make(array, sheet_picture_side(sweep), thumbnail);
    array_release(array);
    return status;
}

static diderot_status compute(Runner *runner, size_t number, Thumbnail *thumbnail, double *seconds)
{
    diderot_sweep *sweep = runner->sweep;
    diderot_world *world = runner->world;
    diderot_status status = files_provide(sweep, number, world);
    list_each (column, sweep->columns)
        if (!status && column->input && !column->files && column_cell(column, number))
            status = diderot_world_set_text(world, column->name, column_cell(column, number));
    if (!status)
        status = diderot_world_start(world);
    const bool has_started = !status;
    if (!status)
        status = diderot_world_run(world, sweep->limit, NULL);
    if (!status && !diderot_world_stable_count(world))
        status = fail(DIDEROT_ERR_RUN, "no strand stabilized%s, so there is no output",
                      diderot_world_active_count(world) ? " within the step limit" : "");
    for (size_t i = 0; !status && i < diderot_program_output_count(sweep->program); i++)
        status = save_output(runner, number, i, thumbnail);
    *seconds = has_started ? diderot_world_stats(world)->run_seconds : 0;
    files_let_go(sweep, number);
    return status;
}

static void keep_reporting(void *schedule) { report(schedule, false); }

/* A case has the limits for all of its work: loading, starting, running and gathering its outputs. */
static diderot_status compute_within_limits(Runner *runner, size_t number, Thumbnail *thumbnail, double *seconds)
{
    Guard guard = {runner->world->options.limits, .cancel = &runner->sweep->is_cancelled, .tick = keep_reporting,
                   .user = runner->schedule};
    guard_begin(&guard);
    diderot_status status = compute(runner, number, thumbnail, seconds);
    if (runner->has_printed_too_much) {
        guard.has_refused_memory = true;
        status = fail(DIDEROT_ERR_MEMORY, "out of memory for what the program prints");
        diderot_world_free(runner->world); /* which may still be due to be cancelled */
        runner->world = NULL;
        runner->has_printed_too_much = false;
    }
    return guard_end(&guard, status);
}

static diderot_status record(Runner *runner, size_t number, diderot_case *about, const Thumbnail *thumbnail)
{
    const Path path = folder_path(runner->sweep, "print-%0*zu.txt", runner->sweep->digits, number);
    if (runner->prints.length) {
        const diderot_status status = folder_write(&path, &runner->prints);
        if (status)
            return status;
        list_file(runner, number, "print", "", "txt");
    }
    if (runner->prints.failed || runner->warning.failed || runner->files.failed || runner->error.failed)
        return fail_out_of_memory();
    about->error = text_string(&runner->error);
    about->warning = text_string(&runner->warning);
    about->files = text_string(&runner->files);
    return record_write(runner->sweep, number, about, thumbnail);
}

/* Fails only if the outcome cannot be recorded. */
static diderot_status run_case(Runner *runner, size_t number, uint32_t threads)
{
    if (!runner)
        return fail_out_of_memory();
    diderot_status status = runner->sweep->is_cancelled ? DIDEROT_CANCELLED : prepare_world(runner, number, threads);
    Thumbnail thumbnail = {0};
    diderot_case about = {.status = DIDEROT_CASE_OK};
    if (!status)
        status = compute_within_limits(runner, number, &thumbnail, &about.run_seconds);
    if (status) {
        about.status = DIDEROT_CASE_FAILED;
        text_printf(&runner->error, "%s", error_message());
    }
    status = status == DIDEROT_CANCELLED ? fail(DIDEROT_CANCELLED, "the sweep was cancelled")
                                         : record(runner, number, &about, &thumbnail);
    free(thumbnail.rgb);
    Text *texts[] = {&runner->prints, &runner->warning, &runner->files, &runner->error};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        text_free(texts[i]);
        *texts[i] = (Text){0};
    }
    return status;
}

diderot_status running_one(diderot_sweep *sweep, size_t number)
{
    const uint32_t threads = sweep->checker->options.threads;
    Runner *runner = take_runner(sweep);
    const diderot_status status = run_case(runner, number, threads ? threads : 1);
    return_runner(runner);
    return status;
}

/* ---- All cases ---- */

/* Returns the case that it ran, or NULL if it is time to stop. Side by side, the last cases take on the threads that
 * the others will leave. */
static const diderot_case *run_next(Schedule *schedule, Runner *runner, bool is_alone)
{
    const diderot_sweep *sweep = schedule->sweep;
    size_t turn = 0;
    do
        turn = schedule->next_turn++;
    while (turn < sweep->count && sweep->cases[sweep->order[turn]].about.status != DIDEROT_CASE_PENDING);
    if (turn >= sweep->count || schedule->status)
        return NULL;
    const size_t left = schedule->unbegun--;
    const uint32_t share = left < schedule->threads ? schedule->threads / (uint32_t)left : 1;
    const diderot_status status = run_case(runner, sweep->order[turn], is_alone ? schedule->threads : share);
    if (status) {
        if (atomic_compare_exchange_strong(&schedule->status, &(diderot_status){DIDEROT_OK}, status))
            text_printf(&schedule->message, "%s", error_message());
        return NULL;
    }
    const diderot_case *about = &sweep->cases[sweep->order[turn]].about;
    schedule->finished++;
    schedule->failed += about->status == DIDEROT_CASE_FAILED;
    report(schedule, false);
    return about;
}

static void run_side_by_side(void *data, uint32_t seat)
{
    (void)seat;
    Schedule *schedule = data;
    Runner *runner = take_runner(schedule->sweep);
    if (runner)
        runner->schedule = schedule;
    while (run_next(schedule, runner, false))
        continue;
    return_runner(runner);
}

static void report_while_waiting(void *data) { report(data, false); }

/* Stops after the first case that is small. */
static void run_large_cases(Schedule *schedule)
{
    Runner *runner = take_runner(schedule->sweep);
    if (runner)
        runner->schedule = schedule;
    for (const diderot_case *about = NULL; (about = run_next(schedule, runner, true)) != NULL;)
        if (about->status == DIDEROT_CASE_OK &&
            (about->run_seconds < SMALL_SECONDS ||
             diderot_world_stats(runner->world)->strands < (uint64_t)STRANDS_PER_THREAD * schedule->threads))
            break;
    return_runner(runner);
}

diderot_status running_all(diderot_sweep *sweep, diderot_sweep_callback *progress, void *context)
{
    const uint32_t threads = sweep->checker->options.threads;
    Schedule schedule = {.sweep = sweep,
                         .threads = threads ? threads : pool_default_threads(),
                         .progress = progress,
                         .context = context,
                         .caller = pthread_self()};
    for (size_t number = 0; number < sweep->count; number++) {
        schedule.unbegun += sweep->cases[number].about.status == DIDEROT_CASE_PENDING;
        schedule.failed += sweep->cases[number].about.status == DIDEROT_CASE_FAILED;
    }
    schedule.finished = sweep->count - schedule.unbegun;
    report(&schedule, true);
    run_large_cases(&schedule);
    if (schedule.unbegun && !schedule.status)
        pool_run(&(PoolJob){run_side_by_side, report_while_waiting, &schedule},
                 schedule.unbegun < schedule.threads ? (uint32_t)schedule.unbegun : schedule.threads);
    report(&schedule, true);
    if (schedule.status)
        error_set("%s", text_string(&schedule.message));
    text_free(&schedule.message);
    return schedule.status;
}
