/* Our own traces: the chunks, and all records but the accesses. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "trace/figures/reading.h"
#include "trace/figures/timeline.h"

enum {
    NAME_BYTES = 200,
    SETTINGS_BYTES = 4096,
    SOURCE_BYTES = 512 << 10,
    MOST_ITERATORS = 64,
    MOST_LINES = 1 << 18,
    MOST_PARENTS = 1 << 24,
    MOST_FOOTPRINT = 1 << 14,
    MOST_PIXELS = 1 << 17,
};

const void *reading_record(const Reading *reading, size_t fixed, uint64_t count, size_t size)
{
    const uint32_t bytes = reading->record->bytes;
    if (fixed > bytes || (count && count > (bytes - fixed) / size))
        input_damaged(reading->input, "a record of kind %u claims more than its %u bytes hold", reading->record->kind,
                      bytes);
    return reading->record;
}

#define record_as(reading, T) ((const T *)reading_record(reading, sizeof(T), 0, 1))

void reading_check_index(const Reading *reading, uint64_t index, uint64_t count, const char *what)
{
    if (index >= count)
        input_damaged(reading->input, "%s is %" PRIu64 ", but must be below %" PRIu64, what, index, count);
}

/* The text at `*offset` in the record. Moves past it. */
static const char *next_text(const Reading *reading, size_t *offset)
{
    const char *text = (const char *)reading->record + *offset;
    const char *end = memchr(text, 0, reading->record->bytes - *offset);
    if (!end)
        input_damaged(reading->input, "a text has no end");
    *offset += (size_t)(end - text) + 1;
    return text;
}

static const char *text_after(const Reading *reading, size_t offset) { return next_text(reading, &offset); }

static uint64_t duration(const Reading *reading, uint64_t begin, uint64_t end)
{
    if (begin > end || end >> 56)
        input_damaged(reading->input, "a record has impossible times");
    if (end > reading->figures->timeline.end)
        reading->figures->timeline.end = end;
    return end - begin;
}

static uint32_t line_index(Reading *reading, uint32_t line)
{
    Figures *figures = reading->figures;
    if (!map_get(&reading->lines, line + (uint64_t)1)) {
        reading_check_index(reading, figures->lines.count, MOST_LINES, "the number of lines");
        list_push(&figures->arena, figures->lines, (LineFigures){.line = line});
        map_put(&figures->arena, &reading->lines, line + (uint64_t)1, figures->lines.count);
    }
    return map_get(&reading->lines, line + (uint64_t)1) - 1;
}

static void read_program(Reading *reading)
{
    Figures *figures = reading->figures;
    const TraceProgram *program = record_as(reading, TraceProgram);
    if (figures->program)
        input_damaged(reading->input, "there is a second program");
    if (!program->threads || program->threads > MAX_WORKERS || !program->lanes || program->lanes > MOST_LANES)
        input_damaged(reading->input, "the run claims %u threads and %u lanes", program->threads, program->lanes);
    size_t offset = sizeof *program;
    figures->program = figures_text(figures, next_text(reading, &offset), SETTINGS_BYTES);
    const char *source = next_text(reading, &offset);
    figures->source = figures_text(figures, source, SOURCE_BYTES);
    if (strlen(source) > SOURCE_BYTES)
        figures_note(figures, "trace", "Only the first %d KiB of the source are shown.", SOURCE_BYTES >> 10);
    figures->settings = figures_text(figures, next_text(reading, &offset), SETTINGS_BYTES);
    figures->lanes = program->lanes;
    reading->program = *program;
    reading->vectors = arena_array(&figures->arena, struct Vector *, program->threads);
    timeline_begin(figures, program->threads);
}

static void read_pass(Reading *reading)
{
    Figures *figures = reading->figures;
    const TracePass *pass = record_as(reading, TracePass);
    const char *name = text_after(reading, sizeof *pass);
    const uint64_t time = duration(reading, pass->begin, pass->end);
    /* An untraced run would not compile for the trace. */
    if (strcmp(name, "read files") != 0 && strcmp(name, "compile for the trace") != 0)
        figures->timeline.compile += time;
    if (timeline_takes_passes(&figures->timeline))
        name = figures_text(figures, name, NAME_BYTES);
    timeline_add_pass(figures, (NamedTime){name, pass->begin, pass->end, 0});
}

/* Adds `grid=0..9,1..4` to the settings, if the iterators' first values follow their sizes. */
static void read_iterators(Reading *reading, const TraceGrid *grid)
{
    Figures *figures = reading->figures;
    const int64_t *sizes = (const int64_t *)(grid + 1);
    if (grid->rank > MOST_ITERATORS || grid->head.bytes < sizeof *grid + (2 * sizeof(int64_t) * grid->rank))
        return;
    char settings[2 * SETTINGS_BYTES];
    int length = snprintf(settings, SETTINGS_BYTES, "%s", figures->settings);
    length = length < SETTINGS_BYTES ? length : SETTINGS_BYTES - 1;
    for (uint32_t axis = 0; axis < grid->rank; axis++) {
        const int64_t first = sizes[grid->rank + axis], last = (int64_t)((uint64_t)first + (uint64_t)sizes[axis] - 1);
        length += snprintf(settings + length, sizeof settings - (size_t)length, "%s%" PRId64 "..%" PRId64,
                           axis ? "," : " grid=", first, last);
    }
    figures->settings = figures_text(figures, settings, sizeof settings);
}

static void read_grid(Reading *reading)
{
    const TraceGrid *grid = record_as(reading, TraceGrid);
    reading_record(reading, sizeof *grid, grid->rank, sizeof(uint64_t));
    if (reading->program.flags & TRACE_IS_GRID && !strstr(reading->figures->settings, " grid="))
        read_iterators(reading, grid);
    reading->figures->strands = grid->strands;
    if (grid->rank > 1 && reading->program.flags & TRACE_IS_GRID)
        reading->grid_width = ((const uint64_t *)(grid + 1))[grid->rank - 1];
}

static void read_function(Reading *reading)
{
    Figures *figures = reading->figures;
    const TraceFunction *record = record_as(reading, TraceFunction);
    if (figures->functions.count == MAX_FUNCTIONS)
        figures_fail(figures, fail(DIDEROT_ERR_FILE, "%s: the trace has more than %d images and state variables",
                                   figures->path, MAX_FUNCTIONS));
    if (!record->dim || record->dim > MAX_AXES)
        input_damaged(reading->input, "a function has %u axes", record->dim);
    TracedFunction *function =
        events_add_function(figures, text_after(reading, sizeof *record),
                            record->role == TRACE_IMAGE ? FUNCTION_IMAGE : FUNCTION_STATE, record->dim);
    function->element_bytes = record->cell_bytes;
    function->has_box = function->has_strides = true;
    for (uint32_t axis = 0; axis < record->dim; axis++) {
        reading_check_index(reading, record->sizes[axis], MOST_CELLS, "a function's size");
        reading->sizes[function->index][axis] = record->sizes[axis] ? record->sizes[axis] : 1;
        function->high[axis] = (int64_t)reading->sizes[function->index][axis] - 1;
        function->strides[axis] = record->strides[axis];
    }
}

static void read_probe_site(Reading *reading)
{
    Figures *figures = reading->figures;
    const TraceProbeSite *site = record_as(reading, TraceProbeSite);
    reading_check_index(reading, reading->probe_sites.count, MOST_SITES, "the number of probes");
    reading_check_index(reading, site->function, figures->functions.count, "a probe's image");
    reading_check_index(reading, site->border, TRACE_BORDER_ZERO + 1, "a probe's border control");
    double footprint = 1;
    for (uint32_t axis = 0; axis < figures->functions.items[site->function]->axes; axis++)
        footprint *= 2.0 * site->support;
    if (!site->support || footprint > MOST_FOOTPRINT)
        input_damaged(reading->input, "a kernel has a support of %u", site->support);
    const ProbeSite kept = {*site, line_index(reading, site->line)};
    list_push(&figures->arena, reading->probe_sites, kept);
}

static void read_store_site(Reading *reading)
{
    Figures *figures = reading->figures;
    const TraceStoreSite *site = record_as(reading, TraceStoreSite);
    const uint64_t count = (uint64_t)site->probe_count + site->state_count;
    reading_record(reading, sizeof *site, count, sizeof(uint32_t));
    reading_check_index(reading, reading->store_sites.count, MOST_SITES, "the number of stores");
    reading_check_index(reading, reading->parent_count += count, MOST_PARENTS, "the number of dependencies");
    reading_check_index(reading, site->function, figures->functions.count, "a store's variable");
    const uint32_t *parents = arena_copy(&figures->arena, site + 1, count, sizeof *parents);
    for (uint32_t i = 0; i < count; i++)
        reading_check_index(reading, parents[i],
                            i < site->probe_count ? reading->probe_sites.count : figures->functions.count,
                            "a store's parent");
    list_push(&figures->arena, reading->store_sites,
              (StoreSite){*site, parents, count ? parents + site->probe_count : NULL});
}

static void read_phase(Reading *reading)
{
    static const char *const names[] = {[TRACE_PHASE_START] = "start",
                                        [TRACE_PHASE_NEIGHBOURS] = "neighbours",
                                        [TRACE_PHASE_GLOBAL] = "global phase",
                                        [TRACE_PHASE_OUTPUT] = "output"};
    Timeline *timeline = &reading->figures->timeline;
    const TracePhase *phase = record_as(reading, TracePhase);
    const uint64_t time = duration(reading, phase->begin, phase->end);
    if (phase->phase == TRACE_PHASE_SUPERSTEP) {
        timeline->run += time;
        timeline->superstep_count++;
        timeline->work += phase->work;
        timeline->span += phase->span;
        timeline_add(reading->figures, &timeline->supersteps,
                     (Stretch){phase->begin, phase->end, time, 1, phase->work, phase->span, phase->first_step,
                               phase->last_step});
    } else if (phase->phase < COUNT_OF(names)) {
        const bool is_inner = phase->phase == TRACE_PHASE_NEIGHBOURS || phase->phase == TRACE_PHASE_GLOBAL;
        timeline_add_pass(reading->figures, (NamedTime){names[phase->phase], phase->begin, phase->end, is_inner});
    }
}

static void read_block(Reading *reading)
{
    Timeline *timeline = &reading->figures->timeline;
    const TraceBlock *block = record_as(reading, TraceBlock);
    reading_check_index(reading, reading->thread, timeline->worker_count, "a block's worker");
    WorkerTimes *worker = &timeline->workers[reading->thread];
    const uint64_t time = duration(reading, block->begin, block->end);
    worker->busy += time;
    timeline->busy += time;
    worker->block_count++;
    worker->updates += block->updates;
    timeline->recording += block->recording < time ? block->recording : time;
    if (!reading->has_totals) {
        timeline->updates += block->updates;
        timeline->vector_updates += block->vector_updates;
    }
    timeline_add(reading->figures, &worker->blocks, (Stretch){block->begin, block->end, time, 1, block->updates});
}

static void read_wait(Reading *reading)
{
    Timeline *timeline = &reading->figures->timeline;
    const TraceWait *wait = record_as(reading, TraceWait);
    reading_check_index(reading, wait->worker, timeline->worker_count, "a waiting worker");
    const uint64_t time = duration(reading, wait->begin, wait->end);
    timeline->workers[wait->worker].barrier += time;
    timeline->barrier += time;
    timeline_add(reading->figures, &timeline->workers[wait->worker].waits, (Stretch){wait->begin, wait->end, time});
}

static void read_strands(Reading *reading)
{
    const TraceStrands *counts = record_as(reading, TraceStrands);
    duration(reading, 0, counts->time);
    timeline_add_strands(reading->figures,
                         (StrandCounts){counts->time, counts->step, counts->active, counts->stable, counts->dead});
}

static void read_totals(Reading *reading)
{
    const TraceTotals *totals = record_as(reading, TraceTotals);
    reading->has_totals = true;
    reading->figures->strands = totals->created;
    reading->figures->timeline.updates = totals->updates;
    reading->figures->timeline.vector_updates = totals->vector_updates;
}

static void read_sampling(Reading *reading)
{
    Figures *figures = reading->figures;
    const TraceSampling *sampling = record_as(reading, TraceSampling);
    const Timeline *timeline = &figures->timeline;
    reading_check_index(reading, figures->notes.count, 32, "the number of summaries");
    if (reading->program.detail >= TRACE_DETAIL_LINES && sampling->line_vector_updates < timeline->vector_updates)
        figures_note(figures, "strands", "The counts of lines are sampled: they cover %.3g%% of the steps.",
                     100 * ratio_of((double)sampling->line_vector_updates, (double)timeline->vector_updates));
    if (reading->program.detail >= TRACE_DETAIL_ACCESSES && sampling->access_updates < timeline->updates)
        figures_note(figures, "strands",
                     "Loads and stores are sampled: they are those of %s, %.3g%% of the steps. Others that ran between "
                     "them would make reuse distances longer.",
                     sampling->is_chosen ? "the chosen strands" : "some strands",
                     100 * ratio_of((double)sampling->access_updates, (double)timeline->updates));
    if (sampling->is_clipped)
        figures_note(figures, "strands", "Loads and stores used up their budget, so later ones are missing.");
}

static void read_line(Reading *reading)
{
    const TraceLine *record = record_as(reading, TraceLine);
    if ((double)record->live_lanes > (double)record->executions * reading->program.lanes)
        input_damaged(reading->input, "line %u has more live lanes than lanes", record->line);
    const uint32_t index = line_index(reading, record->line);
    LineFigures *line = &reading->figures->lines.items[index];
    line->executions = record->executions;
    line->live = record->live_lanes;
    line->cost = (double)record->cost;
}

/* Takes every nth pixel of a large one. Returns n. */
static uint32_t read_picture(Reading *reading, size_t fixed, uint32_t width, uint32_t height, TracePicture *picture)
{
    const uint32_t *pixels =
        (const uint32_t *)((const char *)reading_record(reading, fixed, (uint64_t)width * height, 4) + fixed);
    if (!width || !height)
        return 1;
    if (picture->cells)
        input_damaged(reading->input, "there is a second picture of one kind");
    uint32_t every = 0;
    do {
        every++;
        picture->width = (width - 1) / every + 1;
        picture->height = (height - 1) / every + 1;
    } while (picture->width * picture->height > MOST_PIXELS);
    picture->cells = arena_array(&reading->figures->arena, uint32_t, (size_t)picture->width * picture->height);
    for (size_t y = 0; y < picture->height; y++)
        for (size_t x = 0; x < picture->width; x++)
            picture->cells[y * picture->width + x] = pixels[(y * width + x) * every];
    return every;
}

static void read_step_map(Reading *reading)
{
    Figures *figures = reading->figures;
    const TraceStepMap *map = record_as(reading, TraceStepMap);
    TracePicture *steps = &figures->steps;
    const uint64_t every = read_picture(reading, sizeof *map, map->width, map->height, steps);
    const uint64_t rows = reading->grid_width ? map->row_stride / reading->grid_width : map->row_stride;
    steps->bin[0] = every * (map->column_stride ? map->column_stride : 1);
    steps->bin[1] = every * (rows ? rows : 1);
    const uint32_t pixels = steps->width * steps->height;
    if (!map->width || !map->height || pixels >= figures->strands)
        return;
    if (steps->bin[0] == 1 && !(reading->program.flags & TRACE_IS_GRID))
        figures_note(figures, "steps", "The map of steps leaves out the strands that 'new' made.");
    else
        figures_note(figures, "steps", "The map of steps is sampled: it shows %u of %" PRIu64 " strands.", pixels,
                     figures->strands);
}

static void read_thumbnail(Reading *reading)
{
    Figures *figures = reading->figures;
    const TraceThumbnail *record = record_as(reading, TraceThumbnail);
    read_picture(reading, sizeof *record, record->width, record->height, &figures->thumbnail);
    const char *name = text_after(reading, sizeof *record + 4 * (size_t)record->width * record->height);
    if (record->width && record->height)
        figures->thumbnail.name = figures_text(figures, name, NAME_BYTES);
}

/* A sentence for each of a message's diagnostics, without the source lines that they quote. */
static void note_error(Figures *figures, const char *error)
{
    char sentences[901] = "";
    size_t used = 0;
    for (const char *line = error; *line && used < sizeof sentences; line += strspn(line, "\n")) {
        const size_t length = strcspn(line, "\n");
        if (line[strspn(line, " 0123456789")] != '|')
            used += (size_t)snprintf(sentences + used, sizeof sentences - used, " %.*s.", (int)length, line);
        line += length;
    }
    figures_note(figures, "trace", "The run ended with an error:%s", sentences);
}

static void read_end(Reading *reading)
{
    duration(reading, 0, record_as(reading, TraceEnd)->time);
    const char *error = text_after(reading, sizeof(TraceEnd));
    if (*error)
        note_error(reading->figures, error);
    reading->figures->is_complete = true;
}

static void read_record(Reading *reading)
{
    static void (*const readers[])(Reading *) = {
        [TRACE_PROGRAM] = read_program,
        [TRACE_PASS] = read_pass,
        [TRACE_GRID] = read_grid,
        [TRACE_FUNCTION] = read_function,
        [TRACE_PROBE_SITE] = read_probe_site,
        [TRACE_STORE_SITE] = read_store_site,
        [TRACE_PHASE] = read_phase,
        [TRACE_BLOCK] = read_block,
        [TRACE_WAIT] = read_wait,
        [TRACE_STRANDS] = read_strands,
        [TRACE_VECTOR] = read_vector,
        [TRACE_PROBES] = read_probes,
        [TRACE_STORES] = read_stores,
        [TRACE_TOTALS] = read_totals,
        [TRACE_SAMPLING] = read_sampling,
        [TRACE_LINE] = read_line,
        [TRACE_STEP_MAP] = read_step_map,
        [TRACE_THUMBNAIL] = read_thumbnail,
        [TRACE_END] = read_end,
    };
    const uint32_t kind = reading->record->kind;
    if (!reading->figures->program && kind != TRACE_PROGRAM)
        input_damaged(reading->input, "the first record is not the program");
    if (reading->figures->is_complete)
        input_damaged(reading->input, "a record follows the end");
    if (kind < COUNT_OF(readers) && readers[kind])
        readers[kind](reading);
}

/* Returns false at the end of the file. */
static bool read_chunk(Reading *reading)
{
    TraceInput *input = reading->input;
    if (input_fill(input, sizeof(TraceChunk)) < sizeof(TraceChunk))
        return false;
    const TraceChunk chunk = *(const TraceChunk *)input_next(input);
    if (chunk.mark != TRACE_CHUNK_MARK)
        input_damaged(input, "a chunk should start here");
    if (chunk.bytes > TRACE_MAX_CHUNK_BYTES || chunk.bytes % 8)
        input_damaged(input, "a chunk claims %u bytes", chunk.bytes);
    reading->thread = chunk.thread;
    input_skip(input, sizeof chunk);
    for (uint32_t left = chunk.bytes; left;) {
        if (input_fill(input, sizeof(TraceRecord)) < sizeof(TraceRecord))
            return false;
        const uint32_t bytes = ((const TraceRecord *)input_next(input))->bytes;
        if (!bytes || bytes % 8 || bytes > left)
            input_damaged(input, "a record claims %u bytes, with %u left in its chunk", bytes, left);
        if (input_fill(input, bytes) < bytes)
            return false;
        reading->record = input_next(input);
        read_record(reading);
        input_skip(input, bytes);
        left -= bytes;
    }
    return true;
}

static int compare_lines(const void *left, const void *right)
{
    const LineFigures *a = left, *b = right;
    return (a->line > b->line) - (a->line < b->line);
}

/* Keeps the lines that ran, in order. The engine's own work has no line, but keeps its share of the cost. */
static void finish_lines(Figures *figures)
{
    double cost = 0;
    uint32_t kept = 0;
    list_each (line, figures->lines) {
        cost += line->cost;
        if (line->line && (line->executions || line->probes))
            figures->lines.items[kept++] = *line;
    }
    figures->lines.count = kept;
    list_each (line, figures->lines)
        line->cost = ratio_of(line->cost, cost);
    if (kept)
        qsort(figures->lines.items, kept, sizeof(LineFigures), compare_lines);
}

/* A superstep is recorded at its end, and independent strands have just one. Its blocks show what it had done. */
static void add_unfinished_superstep(Figures *figures)
{
    Timeline *timeline = &figures->timeline;
    if (timeline->updates <= timeline->work)
        return;
    const Stretches *done = &timeline->supersteps;
    const Stretch last = done->count ? done->items[done->count - 1] : (Stretch){0};
    uint64_t begin = last.end;
    list_each (pass, timeline->passes)
        if (!pass->depth && pass->end > begin)
            begin = pass->end;
    const uint64_t time = timeline->end - begin, work = timeline->updates - timeline->work, step = last.last_step + 1;
    timeline_add(figures, &timeline->supersteps, (Stretch){begin, timeline->end, time, 1, work, 1, step, step});
    timeline->run += time;
    timeline->superstep_count++;
    timeline->work += work;
    timeline->span++;
    figures_note(figures, "timeline",
                 "The last superstep is unfinished and counts as one step, so the span is too low.");
}

void read_diderot_trace(TraceInput *input)
{
    Figures *figures = input->figures;
    if (input_fill(input, sizeof(TraceHeader)) < sizeof(TraceHeader))
        return;
    const uint32_t version = ((const TraceHeader *)input_next(input))->version;
    if (version != TRACE_VERSION)
        figures_fail(figures, fail(DIDEROT_ERR_FILE, "%s: the trace has version %u, and this program reads version %d",
                                   figures->path, version, TRACE_VERSION));
    input_skip(input, sizeof(TraceHeader));
    Reading *reading = arena_new(&figures->arena, Reading);
    reading->input = input;
    reading->figures = figures;
    while (read_chunk(reading))
        continue;
    finish_vectors(reading);
    finish_lines(figures);
    if (!figures->is_complete)
        add_unfinished_superstep(figures);
    if (!figures->is_complete && reading->program.detail >= TRACE_DETAIL_ACCESSES)
        figures_note(figures, "strands", "Loads and stores may be those of a sample of the strands.");
    if (figures->timeline.recording > figures->timeline.busy / 100)
        figures_note(figures, "timeline",
                     "Recording the samples took %.2g%% of the workers' time, which times include.",
                     100 * ratio_of((double)figures->timeline.recording, (double)figures->timeline.busy));
}
