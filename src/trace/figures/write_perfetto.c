/* The timeline in the JSON that Perfetto and chrome://tracing read. Each run is a process. Slices on a thread must
 * nest, so compiler passes, supersteps and every worker have a thread each. */
#include <inttypes.h>
#include <stdio.h>

#include "trace/figures/json.h"
#include "trace/figures/timeline.h"

enum { THREAD_PHASES = 1, THREAD_SUPERSTEPS, THREAD_WORKERS };

typedef struct {
    Text *out;
    size_t process;
} Export;

static void write_microseconds(Text *out, const char *key, uint64_t nanoseconds)
{
    text_printf(out, "\"%s\":%" PRIu64 ".%03" PRIu64 ",", key, nanoseconds / 1000, nanoseconds % 1000);
}

static void open_event(const Export *export, const char *phase, const char *category, const char *name, uint32_t thread,
                       uint64_t time)
{
    text_append(export->out, "\n", 1);
    json_open(export->out, NULL, '{');
    json_string(export->out, "name", name);
    json_string(export->out, "cat", category);
    json_string(export->out, "ph", phase);
    json_count(export->out, "pid", export->process);
    /* Viewers take thread ids to be unique in the whole trace. */
    json_count(export->out, "tid", export->process * 10000 + thread);
    write_microseconds(export->out, "ts", time);
}

static void close_event(Text *out)
{
    json_close(out, '}');
    json_close(out, '}');
}

static void write_name(const Export *export, const char *what, uint32_t thread, const char *name)
{
    open_event(export, "M", "__metadata", what, thread, 0);
    json_open(export->out, "args", '{');
    json_string(export->out, "name", name);
    close_event(export->out);
}

/* Leaves `args` open. */
static void open_slice(const Export *export, const char *category, const char *name, uint32_t thread, uint64_t begin,
                       uint64_t end)
{
    open_event(export, "X", category, name, thread, begin);
    write_microseconds(export->out, "dur", end - begin);
    json_open(export->out, "args", '{');
}

static void write_worker(const Export *export, const Timeline *timeline, uint32_t index)
{
    const WorkerTimes *worker = &timeline->workers[index];
    char name[32];
    snprintf(name, sizeof name, "worker %u", index);
    write_name(export, "thread_name", THREAD_WORKERS + index, name);
    for (size_t i = 0; i < worker->blocks.count; i++) {
        const Stretch *block = &worker->blocks.items[i];
        open_slice(export, "block", block->updates ? "strands" : "engine", THREAD_WORKERS + index, block->begin,
                   block->end);
        json_count(export->out, "steps", block->updates);
        json_count(export->out, "blocks", block->count);
        close_event(export->out);
    }
    /* Merged waits would overlap merged blocks. */
    for (size_t i = 0; timeline->merging == 1 && i < worker->waits.count; i++) {
        const Stretch *wait = &worker->waits.items[i];
        open_slice(export, "barrier", "wait", THREAD_WORKERS + index, wait->begin, wait->end);
        close_event(export->out);
    }
}

static void write_supersteps(const Export *export, const Timeline *timeline)
{
    Text *out = export->out;
    write_name(export, "thread_name", THREAD_SUPERSTEPS, "supersteps");
    for (size_t i = 0; i < timeline->supersteps.count; i++) {
        const Stretch *superstep = &timeline->supersteps.items[i];
        open_slice(export, "superstep", "superstep", THREAD_SUPERSTEPS, superstep->begin, superstep->end);
        json_count(out, "first_step", superstep->first_step);
        json_count(out, "last_step", superstep->last_step);
        json_count(out, "work", superstep->updates);
        json_count(out, "span", superstep->span);
        close_event(out);
        const StrandCounts *counts = timeline_strands_after(timeline, superstep->last_step);
        if (!counts)
            continue;
        open_event(export, "C", "strands", "strands", THREAD_SUPERSTEPS, superstep->end);
        json_open(out, "args", '{');
        json_count(out, "active", counts->active);
        json_count(out, "stable", counts->stable);
        json_count(out, "dead", counts->dead);
        close_event(out);
    }
}

void figures_write_perfetto(const Figures *const *runs, size_t count, Text *out)
{
    json_open(out, NULL, '{');
    json_open(out, "traceEvents", '[');
    for (size_t run = 0; run < count; run++) {
        const Export export = {out, run + 1};
        const Timeline *timeline = &runs[run]->timeline;
        write_name(&export, "process_name", THREAD_PHASES, runs[run]->name);
        write_name(&export, "thread_name", THREAD_PHASES, "compiler and phases");
        list_each (pass, timeline->passes) {
            open_slice(&export, "pass", pass->name, THREAD_PHASES, pass->begin, pass->end);
            close_event(out);
        }
        write_supersteps(&export, timeline);
        for (uint32_t worker = 0; worker < timeline->worker_count; worker++)
            write_worker(&export, timeline, worker);
    }
    json_close(out, ']');
    json_close(out, '}');
    json_finish(out);
    text_append(out, "\n", 1);
}
