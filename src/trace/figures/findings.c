/* What the figures say, in words. docs/trace-figures.md lists the thresholds. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "trace/figures/figures.h"

enum { MOST_OF_A_KIND = 3, FEWEST_SAMPLES = 32, CACHE_LINES = 4096, NOTICEABLE_NANOSECONDS = 5000000 };

/* `gravity` is roughly the share of the time that is lost; a wrong result is graver than any. */
static void PRINTF_LIKE(3, 4) find(Figures *figures, Finding finding, const char *format, ...)
{
    Text text = {0};
    va_list values;
    va_start(values, format);
    text_vprintf(&text, format, values);
    va_end(values);
    finding.text = figures_sentence(figures, &text);
    list_push(&figures->arena, figures->findings, finding);
}

/* Whole from 10 on, and otherwise to a tenth, unless that would make it 0. */
static double rounded(double value)
{
    const double scale = value >= 10 ? 1 : value >= 0.05 ? 10 : 1000;
    return round(scale * value) / scale;
}

static void find_occupancy(Figures *figures)
{
    const uint32_t before = figures->findings.count;
    list_each (line, figures->lines) {
        const double occupancy = line_occupancy(figures, line);
        if (line->executions >= FEWEST_SAMPLES && line->cost >= 0.1 && occupancy < 0.5)
            find(figures, (Finding){"occupancy", .line = line->line, .gravity = line->cost * (1 - occupancy)},
                 "Line %u runs with %g of %u lanes live, and is about %.0f%% of the cost. Strands that share a vector "
                 "reach it at different times. If each needs it once, at its end, move it to the stabilize method; "
                 "otherwise another tile, or fewer lanes, may help.",
                 line->line, rounded(occupancy * figures->lanes), figures->lanes, 100 * line->cost);
    }
    const double occupancy = figures_occupancy(figures);
    if (figures->findings.count == before && figures->timeline.vector_updates >= FEWEST_SAMPLES && occupancy < 0.5)
        find(figures, (Finding){"occupancy", .gravity = 1 - occupancy},
             "Steps run with %g of %u lanes live. Strands that share a vector stop at very different steps; another "
             "tile, or fewer lanes, may help.",
             rounded(occupancy * figures->lanes), figures->lanes);
}

static void find_in_probes(Figures *figures)
{
    uint32_t most_axes = 0;
    list_each (function, figures->functions)
        if ((*function)->kind == FUNCTION_IMAGE && (*function)->counts.loads && (*function)->axes > most_axes)
            most_axes = (*function)->axes;
    list_each (line, figures->lines) {
        if (line->probes < FEWEST_SAMPLES)
            continue;
        const TracedFunction *image = figures->functions.items[line->function];
        /* An image with fewer axes than the data is a table of colours or opacities. */
        if (line->moves >= FEWEST_SAMPLES && line->long_moves > line->moves / 2 && image->axes == most_axes)
            find(figures, (Finding){"undersampling", .line = line->line, .function = image, .gravity = 2 + line->cost},
                 "At line %u, steps through %s are %g voxels long, so features may be missed. Steps of a voxel or less "
                 "would see them.",
                 line->line, image->name, rounded(line->voxels / (double)line->moves));
        const double repeated = ratio_of((double)line->repeated, (double)line->probes);
        if (repeated >= 0.5)
            find(figures, (Finding){"repeated-probes", .line = line->line, .gravity = repeated * line->cost},
                 "At line %u, %.0f%% of the probes are where the same strand last probed. Keep the value in the "
                 "strand's state, or stabilize a strand that has stopped moving.",
                 line->line, 100 * repeated);
    }
}

static void find_in_function(Figures *figures, const TracedFunction *function)
{
    const AccessCounts *counts = &function->counts;
    const double times = ratio_of((double)(counts->stores - function->updates), (double)counts->cells);
    if (function->kind == FUNCTION_FUNC && times >= 1.5)
        find(figures, (Finding){"recomputation", .function = function, .gravity = 1 - 1 / times},
             "Each cell of %s is computed %g times. Storing it at an outer loop would keep the values for reuse.",
             function->name, rounded(times));

    const double misses = (double)tally_from(&counts->reuse[UNIT_LINE].distances, CACHE_LINES);
    const double again = ratio_of(misses * CACHE_LINE_BYTES, (double)counts->cells * function->element_bytes);
    const double share = ratio_of(misses, (double)counts->loads);
    if (function->kind != FUNCTION_STATE && misses >= 1000 && again >= 0.5 && share >= 0.005)
        find(figures, (Finding){"locality", .function = function, .gravity = fmin(10 * share, 0.9)},
             "%s has poor locality: a cache of %d KiB would lose and fetch again %g times the bytes in use. %s",
             function->name, CACHE_LINES * CACHE_LINE_BYTES >> 10, rounded(again),
             figures->is_halide ? "Computing it nearer its consumer, or in tiles, would help."
                                : "Let neighbouring strands probe neighbouring places, or try another tile or order.");
}

static const char *explain_imbalance(const Figures *figures)
{
    const Timeline *timeline = &figures->timeline;
    const double absent = (double)timeline->run * timeline->worker_count - (double)timeline->busy;
    if (ratio_of((double)timeline->work, (double)timeline->span) < (double)timeline->worker_count * figures->lanes)
        return "The longest strands hold up the rest, so more threads cannot help.";
    if (absent > 2 * (double)timeline->barrier)
        return "The others mostly took no part: the work ran on one thread, or other processes had their CPUs.";
    return "A few blocks of strands hold most of the work, or other processes had the CPUs.";
}

static void find_in_timeline(Figures *figures)
{
    const Timeline *timeline = &figures->timeline;
    if (!figures->is_complete) /* each worker has lost a different share of its blocks */
        return;
    const double waiting = ratio_of((double)timeline->barrier, (double)timeline->run * timeline->worker_count);
    if (timeline->run >= NOTICEABLE_NANOSECONDS && timeline->imbalance >= 1.3)
        find(figures, (Finding){"imbalance", .gravity = 1 - 1 / timeline->imbalance},
             "The busiest of %u workers works %g times as long as the mean. %s", timeline->worker_count,
             rounded(timeline->imbalance), explain_imbalance(figures));
    if (timeline->run >= NOTICEABLE_NANOSECONDS && timeline->superstep_count >= 10 && waiting >= 0.25)
        find(figures, (Finding){"barrier", .gravity = waiting},
             "Workers spend %.0f%% of the run waiting for each other, over %" PRIu64
             " supersteps of %g microseconds. Do more in each step, or use fewer threads.",
             100 * waiting, timeline->superstep_count,
             rounded(1e-3 * (double)timeline->run / (double)timeline->superstep_count));
    if (timeline->compile >= 4 * (uint64_t)NOTICEABLE_NANOSECONDS && timeline->compile > timeline->run)
        find(figures,
             (Finding){"compile-time",
                       .gravity = (double)timeline->compile / ((double)timeline->compile + (double)timeline->run)},
             "Compiling took %g ms, and the steps only %g ms. The code cache saves most of that on later runs, and so "
             "does compiling once for many inputs.",
             rounded(1e-6 * (double)timeline->compile), rounded(1e-6 * (double)timeline->run));
}

static int compare_findings(const void *left, const void *right)
{
    const Finding *a = left, *b = right;
    return a->gravity != b->gravity ? (a->gravity < b->gravity) - (a->gravity > b->gravity) : strcmp(a->text, b->text);
}

void figures_find(Figures *figures)
{
    find_occupancy(figures);
    find_in_probes(figures);
    list_each (function, figures->functions)
        find_in_function(figures, *function);
    find_in_timeline(figures);
    if (!figures->findings.count)
        return;
    Finding *all = figures->findings.items;
    qsort(all, figures->findings.count, sizeof *all, compare_findings);
    uint32_t kept = 0;
    list_each (finding, figures->findings) {
        uint32_t alike = 0;
        for (uint32_t i = 0; i < kept; i++)
            alike += strcmp(all[i].kind, finding->kind) == 0;
        if (alike < MOST_OF_A_KIND)
            all[kept++] = *finding;
    }
    figures->findings.count = kept;
}
