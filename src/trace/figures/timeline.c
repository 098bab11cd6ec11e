#include "trace/figures/timeline.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_STRETCHES = 1 << 19, MOST_PASSES = 1 << 16, MOST_STRAND_COUNTS = 1 << 16 };

void timeline_begin(Figures *figures, uint32_t workers)
{
    Timeline *timeline = &figures->timeline;
    timeline->workers = arena_array(&figures->arena, WorkerTimes, workers);
    timeline->worker_count = workers;
    timeline->merging = timeline->strand_stride = 1;
}

static void absorb(Stretch *into, const Stretch *next)
{
    into->end = next->end > into->end ? next->end : into->end;
    into->busy += next->busy;
    into->count += next->count;
    into->updates += next->updates;
    into->span += next->span;
    into->last_step = next->last_step;
}

Stretch stretches_merged(const Stretches *list, size_t first, size_t count)
{
    Stretch merged = list->items[first];
    for (size_t i = first + 1; i < first + count && i < list->count; i++)
        absorb(&merged, &list->items[i]);
    return merged;
}

static size_t merge_pairs(Figures *figures, Stretches *list)
{
    const size_t count = (list->count + 1) / 2;
    for (size_t i = 0; i < count; i++)
        list->items[i] = stretches_merged(list, 2 * i, 2);
    list->items = figures_resize(figures, list->items, count, sizeof *list->items);
    return list->count = list->capacity = count;
}

void timeline_add(Figures *figures, Stretches *list, Stretch stretch)
{
    Timeline *timeline = &figures->timeline;
    if (timeline->stretch_count == MOST_STRETCHES) {
        timeline->merging *= 2;
        timeline->stretch_count = merge_pairs(figures, &timeline->supersteps);
        for (WorkerTimes *worker = timeline->workers; worker < timeline->workers + timeline->worker_count; worker++)
            timeline->stretch_count += merge_pairs(figures, &worker->blocks) + merge_pairs(figures, &worker->waits);
    }
    stretch.count = 1;
    if (list->count && list->items[list->count - 1].count < timeline->merging) {
        absorb(&list->items[list->count - 1], &stretch);
        return;
    }
    if (list->count == list->capacity) {
        list->items = figures_resize(figures, list->items, 2 * list->capacity + 16, sizeof stretch);
        list->capacity = 2 * list->capacity + 16;
    }
    list->items[list->count++] = stretch;
    timeline->stretch_count++;
}

bool timeline_takes_passes(const Timeline *timeline) { return timeline->passes.count < MOST_PASSES; }

void timeline_add_pass(Figures *figures, NamedTime pass)
{
    if (timeline_takes_passes(&figures->timeline))
        list_push(&figures->arena, figures->timeline.passes, pass);
    else
        figures->timeline.passes_left_out++;
}

/* The last item is always the latest record. Of those before it, every `strand_stride`th stays. */
void timeline_add_strands(Figures *figures, StrandCounts counts)
{
    Timeline *timeline = &figures->timeline;
    if (timeline->strands.count && (timeline->strand_records - 1) % timeline->strand_stride)
        timeline->strands.count--;
    if (timeline->strands.count == MOST_STRAND_COUNTS) {
        timeline->strands.count /= 2;
        timeline->strand_stride *= 2;
        for (size_t i = 0; i < timeline->strands.count; i++)
            timeline->strands.items[i] = timeline->strands.items[2 * i];
    }
    timeline->strand_records++;
    list_push(&figures->arena, timeline->strands, counts);
}

size_t timeline_superstep_at(const Timeline *timeline, uint64_t time)
{
    size_t low = 0, high = timeline->supersteps.count;
    while (high - low > 1) {
        const size_t middle = (low + high) / 2;
        if (timeline->supersteps.items[middle].begin <= time)
            low = middle;
        else
            high = middle;
    }
    return low;
}

const StrandCounts *timeline_strands_after(const Timeline *timeline, uint64_t step)
{
    size_t low = 0, high = timeline->strands.count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (timeline->strands.items[middle].step <= step)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &timeline->strands.items[low - 1] : NULL;
}

/* The busy time of `list` that lies in a superstep. `next` moves along the list as the supersteps do. */
static double busy_within(const Stretches *list, size_t *next, const Stretch *superstep)
{
    double busy = 0;
    for (; *next < list->count && list->items[*next].begin < superstep->end; ++*next) {
        const Stretch *item = &list->items[*next];
        const double overlap =
            fmin((double)item->end, (double)superstep->end) - fmax((double)item->begin, (double)superstep->begin);
        busy += (double)item->busy * ratio_of(fmax(overlap, 0), (double)(item->end - item->begin));
        if (item->end > superstep->end)
            break;
    }
    return busy;
}

static int compare_passes(const void *left, const void *right)
{
    const NamedTime *a = left, *b = right;
    if (a->begin != b->begin)
        return a->begin < b->begin ? -1 : 1;
    return (a->depth > b->depth) - (a->depth < b->depth);
}

void timeline_end(Figures *figures)
{
    Timeline *timeline = &figures->timeline;
    if (timeline->passes.count)
        qsort(timeline->passes.items, timeline->passes.count, sizeof(NamedTime), compare_passes);
    timeline->balances = arena_array(&figures->arena, Balance, timeline->supersteps.count + 1);
    for (uint32_t i = 0; i < timeline->worker_count; i++) {
        const WorkerTimes *worker = &timeline->workers[i];
        size_t block = 0, wait = 0;
        for (size_t step = 0; step < timeline->supersteps.count; step++) {
            Balance *balance = &timeline->balances[step];
            const double busy = busy_within(&worker->blocks, &block, &timeline->supersteps.items[step]);
            balance->busy += busy;
            balance->busiest = fmax(balance->busiest, busy);
            balance->barrier += busy_within(&worker->waits, &wait, &timeline->supersteps.items[step]);
        }
    }
    double busiest = 0, busy = 0;
    for (size_t step = 0; step < timeline->supersteps.count; step++) {
        busiest += timeline->balances[step].busiest;
        busy += timeline->balances[step].busy;
    }
    timeline->imbalance = busy > 0 ? busiest * timeline->worker_count / busy : 1;
    if (timeline->merging > 1)
        figures_note(figures, "timeline", "Supersteps were merged as they were read, so imbalance may be understated.");
}

void timeline_free(Timeline *timeline)
{
    free(timeline->supersteps.items);
    for (uint32_t i = 0; i < timeline->worker_count; i++) {
        free(timeline->workers[i].blocks.items);
        free(timeline->workers[i].waits.items);
    }
}
