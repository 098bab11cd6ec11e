/* The figures as docs/trace-figures.md describes them, alone or inside the report's page. */
#include <inttypes.h>
#include <string.h>

#include "trace/figures/json.h"
#include "trace/figures/timeline.h"
#include "trace/page/page.h"

enum {
    MOST_BYTES = 18000000, /* which leaves the page room under 20 MB */
    MOST_ROWS = 160000,
    MOST_SLICES = 20000,
    MOST_SUPERSTEPS = 4000,
    MOST_PASSES = 4000,
    MOST_LINES = 16000,
    MOST_HALVINGS = 8,
};

typedef struct {
    const Figures *figures;
    Text *out;
    uint32_t halvings; /* of every list's allowance */
    uint32_t rows;     /* allowed to a histogram */
    /* How many items go into one, or are shown. */
    size_t slice_group, superstep_group, strand_group, passes, lines, events;
} Writing;

static size_t group_for(size_t count, size_t allowed) { return count <= allowed ? 1 : (count + allowed - 1) / allowed; }

static size_t count_rows(const AccessCounts *counts)
{
    return tally_rows(&counts->loads_per_cell) + tally_rows(&counts->stores_per_cell) +
           2 * (size_t)(tally_rows(&counts->reuse[UNIT_ELEMENT].distances) +
                        tally_rows(&counts->reuse[UNIT_LINE].distances));
}

static void plan(Writing *writing)
{
    const Figures *figures = writing->figures;
    const Timeline *timeline = &figures->timeline;
    size_t rows = count_rows(&figures->total), slices = 0;
    list_each (function, figures->functions)
        rows += count_rows(&(*function)->counts);
    const uint32_t most_rows = MOST_ROWS >> writing->halvings;
    writing->rows = rows <= most_rows ? TALLY_BINS : most_rows / 6 / (figures->functions.count + 1) + 1;
    for (uint32_t i = 0; i < timeline->worker_count; i++)
        slices += timeline->workers[i].blocks.count;
    writing->slice_group = group_for(slices, MOST_SLICES >> writing->halvings);
    writing->superstep_group = group_for(timeline->supersteps.count, MOST_SUPERSTEPS >> writing->halvings);
    writing->strand_group = group_for(timeline->strands.count, MOST_SUPERSTEPS >> writing->halvings);
    writing->passes = MIN(timeline->passes.count, (size_t)MOST_PASSES >> writing->halvings);
    writing->lines = MIN(figures->lines.count, (size_t)MOST_LINES >> writing->halvings);
    writing->events = figures->window.events.count >> writing->halvings;
}

/* Rows of `[low, high, count]`, or with `misses` set, of `[high + 1, what is left of *misses]`. */
static void write_rows(const Writing *writing, const Tally *tally, uint64_t *misses)
{
    Text *out = writing->out;
    uint32_t left = tally_rows(tally), merged = 0, first = 0;
    const size_t group = group_for(left, writing->rows);
    uint64_t count = 0;
    for (uint32_t bin = 0; left; bin++) {
        if (!tally->bins[bin])
            continue;
        first = merged++ ? first : bin;
        count += tally->bins[bin];
        if (--left && merged < group)
            continue;
        const uint64_t high = left ? tally_high(bin) : tally->largest;
        json_open(out, NULL, '[');
        if (!misses)
            json_count(out, NULL, tally_low(first));
        json_count(out, NULL, high + (misses != NULL));
        json_count(out, NULL, misses ? *misses -= count : count);
        json_close(out, ']');
        count = merged = 0;
    }
}

static void write_tally(const Writing *writing, const char *key, const Tally *tally)
{
    json_open(writing->out, key, '[');
    write_rows(writing, tally, NULL);
    json_close(writing->out, ']');
}

static void write_reuse(const Writing *writing, const char *key, const Reuse *reuse)
{
    Text *out = writing->out;
    uint64_t misses = reuse->first + tally_from(&reuse->distances, 0);
    json_open(out, key, '{');
    json_count(out, "first", reuse->first);
    if (misses > reuse->first)
        json_count(out, "largest", reuse->distances.largest);
    else
        json_null(out, "largest");
    write_tally(writing, "distances", &reuse->distances);
    text_printf(out, "\"misses\":[[0,%" PRIu64 "],", misses);
    write_rows(writing, &reuse->distances, &misses);
    json_close(out, ']');
    json_close(out, '}');
}

static void write_counts(const Writing *writing, const AccessCounts *counts)
{
    Text *out = writing->out;
    json_count(out, "loads", counts->loads);
    json_count(out, "stores", counts->stores);
    json_count(out, "cells", counts->cells);
    write_tally(writing, "loads_per_cell", &counts->loads_per_cell);
    write_tally(writing, "stores_per_cell", &counts->stores_per_cell);
    json_open(out, "reuse", '{');
    write_reuse(writing, "element", &counts->reuse[UNIT_ELEMENT]);
    write_reuse(writing, "line", &counts->reuse[UNIT_LINE]);
    json_close(out, '}');
}

static void write_cells(Text *out, const char *key, const uint32_t *cells, size_t count)
{
    json_open(out, key, '[');
    for (size_t i = 0; i < count; i++)
        json_count(out, NULL, cells[i]);
    json_close(out, ']');
}

static void write_function(const Writing *writing, const TracedFunction *function)
{
    static const char *const kinds[] = {"image", "state", "func"};
    Text *out = writing->out;
    int64_t extent[MAX_AXES];
    for (uint32_t axis = 0; axis < MAX_AXES; axis++)
        extent[axis] = function->high[axis] - function->low[axis] + 1;
    json_open(out, NULL, '{');
    json_string(out, "name", function->name);
    json_string(out, "kind", kinds[function->kind]);
    json_integers(out, "min", function->low, function->axes);
    json_integers(out, "extent", extent, function->axes);
    json_count(out, "element_bytes", function->element_bytes);
    write_counts(writing, &function->counts);
    json_open(out, "grid", '{');
    json_integers(out, "bin", function->bin, function->axes);
    json_integers(out, "size", function->bin_counts, function->axes);
    write_cells(out, "loads", function->most_loads, function->bins);
    write_cells(out, "stores", function->most_stores, function->bins);
    json_close(out, '}');
    json_close(out, '}');
}

static void write_window(const Writing *writing)
{
    const Figures *figures = writing->figures;
    Text *out = writing->out;
    json_open(out, "window", '{');
    json_count(out, "first", figures->window.first);
    json_open(out, "events", '[');
    for (size_t i = 0, start = 0; i < writing->events; start = figures->window.events.items[i++].end) {
        const WindowEvent *event = &figures->window.events.items[i];
        json_open(out, NULL, '{');
        json_count(out, "function", figures->functions.items[event->function]->rank);
        text_append(out, figures->window.text.bytes + start, event->end - start);
        json_close(out, '}');
    }
    json_close(out, ']');
    json_close(out, '}');
}

static void write_superstep(const Writing *writing, size_t first)
{
    const Timeline *timeline = &writing->figures->timeline;
    Text *out = writing->out;
    const Stretch merged = stretches_merged(&timeline->supersteps, first, writing->superstep_group);
    Balance sum = {0};
    for (size_t i = first; i < MIN(first + writing->superstep_group, timeline->supersteps.count); i++) {
        sum.busiest += timeline->balances[i].busiest;
        sum.busy += timeline->balances[i].busy;
        sum.barrier += timeline->balances[i].barrier;
    }
    json_open(out, NULL, '{');
    json_count(out, "first", merged.first_step);
    json_count(out, "count", merged.last_step < merged.first_step ? 0 : merged.last_step - merged.first_step + 1);
    json_seconds(out, "start", merged.begin);
    json_seconds(out, "end", merged.end);
    const StrandCounts *counts = timeline_strands_after(timeline, merged.last_step);
    if (counts)
        text_printf(out, "\"active\":%" PRIu64 ",\"stable\":%" PRIu64 ",\"dead\":%" PRIu64 ",", counts->active,
                    counts->stable, counts->dead);
    else
        text_printf(out, "\"active\":null,\"stable\":null,\"dead\":null,");
    json_real(out, "imbalance", sum.busy > 0 ? sum.busiest * timeline->worker_count / sum.busy : 1);
    json_real(out, "barrier", sum.barrier * 1e-9);
    json_close(out, '}');
}

static void write_worker(const Writing *writing, const WorkerTimes *worker)
{
    const Timeline *timeline = &writing->figures->timeline;
    Text *out = writing->out;
    json_open(out, NULL, '{');
    json_seconds(out, "busy", worker->busy);
    json_seconds(out, "barrier", worker->barrier);
    json_count(out, "blocks", worker->block_count);
    json_count(out, "steps", worker->updates);
    json_open(out, "slices", '[');
    for (size_t i = 0; i < worker->blocks.count; i += writing->slice_group) {
        const Stretch slice = stretches_merged(&worker->blocks, i, writing->slice_group);
        const Stretch *superstep = timeline->supersteps.count
                                       ? &timeline->supersteps.items[timeline_superstep_at(timeline, slice.begin)]
                                       : NULL;
        json_open(out, NULL, '[');
        json_seconds(out, NULL, slice.begin);
        json_seconds(out, NULL, slice.end);
        json_seconds(out, NULL, slice.busy);
        json_count(out, NULL, slice.count);
        json_count(out, NULL, superstep && superstep->begin <= slice.begin ? superstep->first_step : 0);
        json_count(out, NULL, slice.updates);
        json_close(out, ']');
    }
    json_close(out, ']');
    json_close(out, '}');
}

static void write_timeline(const Writing *writing)
{
    const Timeline *timeline = &writing->figures->timeline;
    Text *out = writing->out;
    json_open(out, "timeline", '{');
    json_seconds(out, "seconds", timeline->end);
    json_open(out, "passes", '[');
    for (size_t i = 0; i < writing->passes; i++) {
        const NamedTime *pass = &timeline->passes.items[i];
        json_open(out, NULL, '{');
        json_string(out, "name", pass->name);
        json_seconds(out, "start", pass->begin);
        json_seconds(out, "end", pass->end);
        json_count(out, "depth", pass->depth);
        json_close(out, '}');
    }
    json_close(out, ']');
    json_open(out, "supersteps", '[');
    for (size_t i = 0; i < timeline->supersteps.count; i += writing->superstep_group)
        write_superstep(writing, i);
    json_close(out, ']');
    json_open(out, "strands", '[');
    for (size_t i = 0; i < timeline->strands.count; i++) {
        const StrandCounts *counts = &timeline->strands.items[i];
        if (i % writing->strand_group == 0 || i + 1 == timeline->strands.count)
            text_printf(out, "[%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 "],", counts->step, counts->active,
                        counts->stable, counts->dead);
    }
    json_close(out, ']');
    json_open(out, "workers", '[');
    for (uint32_t i = 0; i < timeline->worker_count; i++)
        write_worker(writing, &timeline->workers[i]);
    json_close(out, ']');
    json_close(out, '}');
}

static void write_parallelism(const Figures *figures, Text *out)
{
    const Timeline *timeline = &figures->timeline;
    json_open(out, "parallelism", '{');
    json_count(out, "workers", timeline->worker_count);
    json_count(out, "lanes", figures->lanes);
    json_count(out, "strands", figures->strands);
    json_seconds(out, "compile_seconds", timeline->compile);
    json_seconds(out, "run_seconds", timeline->run);
    json_seconds(out, "busy_seconds", timeline->busy);
    json_seconds(out, "barrier_seconds", timeline->barrier);
    json_seconds(out, "recording_seconds", timeline->recording);
    json_real(out, "imbalance", timeline->imbalance);
    json_count(out, "work", timeline->work);
    json_count(out, "span", timeline->span);
    json_real(out, "occupancy", figures_occupancy(figures));
    json_close(out, '}');
}

static void write_line(const Figures *figures, const LineFigures *line, Text *out)
{
    json_open(out, NULL, '{');
    json_count(out, "line", line->line);
    json_count(out, "executions", line->executions);
    json_count(out, "live", line->live);
    json_real(out, "occupancy", line_occupancy(figures, line));
    json_real(out, "cost", line->cost);
    json_count(out, "probes", line->probes);
    json_count(out, "repeated", line->repeated);
    if (line->moves)
        json_real(out, "step_voxels", line->voxels / (double)line->moves);
    else
        json_null(out, "step_voxels");
    json_close(out, '}');
}

/* Returns its pixels, or 0 after writing null. */
static size_t open_picture(Text *out, const char *key, const TracePicture *picture)
{
    if (!picture->cells) {
        json_null(out, key);
        return 0;
    }
    json_open(out, key, '{');
    json_integers(out, "size", (int64_t[]){picture->width, picture->height}, 2);
    return (size_t)picture->width * picture->height;
}

static void write_pictures(const Figures *figures, Text *out)
{
    size_t pixels = open_picture(out, "steps", &figures->steps);
    if (pixels) {
        uint32_t largest = 0;
        for (size_t i = 0; i < pixels; i++)
            largest = figures->steps.cells[i] > largest ? figures->steps.cells[i] : largest;
        text_printf(out, "\"bin\":[%" PRIu64 ",%" PRIu64 "],", figures->steps.bin[0], figures->steps.bin[1]);
        json_count(out, "largest", largest);
        write_cells(out, "values", figures->steps.cells, pixels);
        json_close(out, '}');
    }
    pixels = open_picture(out, "thumbnail", &figures->thumbnail);
    if (pixels) {
        json_string(out, "name", figures->thumbnail.name);
        json_base64(out, "rgba", (const uint8_t *)figures->thumbnail.cells, 4 * pixels);
        json_close(out, '}');
    }
}

/* The text must need no escapes. */
static void PRINTF_LIKE(3, 4) write_note(Text *out, const char *about, const char *format, ...)
{
    text_printf(out, "{\"about\":\"%s\",\"text\":\"", about);
    va_list values;
    va_start(values, format);
    text_vprintf(out, format, values);
    va_end(values);
    text_printf(out, "\"},");
}

static void write_notes(const Writing *writing)
{
    const Figures *figures = writing->figures;
    const Timeline *timeline = &figures->timeline;
    Text *out = writing->out;
    json_open(out, "notes", '[');
    list_each (note, figures->notes) {
        json_open(out, NULL, '{');
        json_string(out, "about", note->about);
        json_string(out, "text", note->text);
        json_close(out, '}');
    }
    if (writing->events < figures->events)
        write_note(out, "window",
                   "Playback, the log and dependencies show %zu of %" PRIu64 " events, from number %" PRIu64
                   " on; --from picks another stretch.",
                   writing->events, figures->events, figures->window.first);
    if (writing->rows < TALLY_BINS)
        write_note(out, "cells", "Histograms are merged to %u bins each.", writing->rows);
    if (writing->slice_group > 1 || writing->superstep_group > 1 || timeline->merging > 1)
        write_note(out, "timeline",
                   "The timeline is merged: a slice holds up to %" PRIu64 " blocks, and an entry up to %" PRIu64
                   " supersteps.",
                   writing->slice_group * timeline->merging, writing->superstep_group * timeline->merging);
    if (writing->strand_group > 1 || timeline->strand_stride > 1)
        write_note(out, "timeline", "The counts of strands are sampled, 1 in %" PRIu64 ".",
                   writing->strand_group * timeline->strand_stride);
    if (writing->passes < timeline->passes.count)
        write_note(out, "timeline", "Only the first %zu of %" PRIu64 " passes and phases are shown.", writing->passes,
                   timeline->passes.count + timeline->passes_left_out);
    if (writing->lines < figures->lines.count)
        write_note(out, "trace", "Only the first %zu lines that ran have figures.", writing->lines);
    json_close(out, ']');
}

static void write_settings(const char *settings, Text *out)
{
    json_open(out, "settings", '{');
    while (settings && *(settings += strspn(settings, " "))) {
        /* There may be several of `const=NAME=VALUE`, so the name is part of the key. */
        const size_t prefix = strncmp(settings, "const=", strlen("const=")) == 0 ? strlen("const=") : 0;
        const size_t length = strcspn(settings, " "), name = prefix + strcspn(settings + prefix, "= ");
        if (name < length)
            json_named_string(out, settings, name, settings + name + 1, length - name - 1);
        else
            json_named_string(out, settings, name, "on", 2);
        settings += length;
    }
    json_close(out, '}');
}

static void write_findings(const Figures *figures, Text *out)
{
    json_open(out, "findings", '[');
    list_each (finding, figures->findings) {
        json_open(out, NULL, '{');
        json_string(out, "kind", finding->kind);
        json_string(out, "text", finding->text);
        if (finding->line)
            json_count(out, "line", finding->line);
        else
            json_null(out, "line");
        if (finding->function)
            json_count(out, "function", finding->function->rank);
        else
            json_null(out, "function");
        json_close(out, '}');
    }
    json_close(out, ']');
}

static void write_run(const Figures *figures, uint32_t halvings, Text *out)
{
    Writing writing = {figures, out, halvings};
    plan(&writing);
    json_open(out, NULL, '{');
    json_string(out, "name", figures->name);
    json_string(out, "producer", figures->is_halide ? "halide" : "diderot");
    json_count(out, "bytes", figures->bytes);
    json_count(out, "events", figures->events);
    json_count(out, "accesses", figures->total.loads + figures->total.stores);
    json_bool(out, "complete", figures->is_complete);
    write_notes(&writing);
    write_settings(figures->settings, out);
    write_findings(figures, out);
    if (figures->program) {
        json_open(out, "source", '{');
        json_string(out, "name", figures->program);
        json_string(out, "text", figures->source);
        json_close(out, '}');
        write_parallelism(figures, out);
        write_timeline(&writing);
    } else {
        text_printf(out, "\"source\":null,\"parallelism\":null,\"timeline\":null,");
    }
    json_open(out, "lines", '[');
    for (size_t i = 0; i < writing.lines; i++)
        write_line(figures, &figures->lines.items[i], out);
    json_close(out, ']');
    json_open(out, "functions", '[');
    for (uint32_t i = 0; i < figures->functions.count; i++)
        write_function(&writing, figures->ordered[i]);
    json_close(out, ']');
    json_open(out, "total", '{');
    write_counts(&writing, &figures->total);
    json_close(out, '}');
    write_pictures(figures, out);
    write_window(&writing);
    json_close(out, '}');
}

void figures_write_json(const Figures *const *runs, size_t count, Text *out)
{
    const size_t start = out->length;
    for (uint32_t halvings = 0; halvings == 0 || (out->length - start > MOST_BYTES && halvings <= MOST_HALVINGS);
         halvings++) {
        out->length = start;
        text_printf(out, "{\"format\":\"diderot-trace-figures\",\"version\":1,\"runs\":[");
        for (size_t i = 0; i < count; i++)
            write_run(runs[i], halvings, out);
        json_close(out, ']');
        json_close(out, '}');
    }
    json_finish(out);
    text_append(out, "\n", 1);
}

void figures_write_page(const Figures *const *runs, size_t count, Text *out)
{
    text_append(out, trace_page_before, strlen(trace_page_before));
    figures_write_json(runs, count, out);
    text_append(out, trace_page_after, strlen(trace_page_after));
}
