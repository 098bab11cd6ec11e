/* What one trace comes to. docs/trace-figures.md defines each figure. Memory is bounded whatever the trace's length. */
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "trace/figures/tally.h"

enum { MAX_AXES = 4, MAX_FUNCTIONS = 1024, MAX_WORKERS = 4096, CACHE_LINE_BYTES = 64 };

/* ---- Accesses ---- */

typedef enum { UNIT_ELEMENT, UNIT_LINE, UNIT_COUNT } ReuseUnit;

typedef struct {
    Tally distances;
    uint64_t first;
    /* Once cells are sampled: the loads that were not recent, and estimates of how those divide. */
    uint64_t far_loads, far_first;
    Tally *far_distances;
} Reuse;

typedef struct {
    uint64_t loads, stores, cells;
    Tally loads_per_cell, stores_per_cell;
    Reuse reuse[UNIT_COUNT];
} AccessCounts;

typedef enum { FUNCTION_IMAGE, FUNCTION_STATE, FUNCTION_FUNC } FunctionKind;

typedef struct {
    const char *name;
    FunctionKind kind;
    uint32_t index; /* in order of appearance */
    uint32_t rank;  /* in `Figures.ordered` */
    uint32_t axes, element_bytes;
    bool has_box, has_strides;
    int64_t low[MAX_AXES], high[MAX_AXES]; /* both included */
    int64_t strides[MAX_AXES];             /* without them, axis 0 is contiguous and each row starts a cache line */
    uint64_t first_store;                  /* the number of that event, plus 1 */
    uint64_t updates;                      /* stores that read the function itself, as a reduction's do */
    uint64_t blocks;                       /* that were ever made for it */
    uint32_t sampling;                     /* one cell in 2^sampling has its accesses counted */
    AccessCounts counts;
    int64_t bin[MAX_AXES], bin_counts[MAX_AXES];
    uint32_t bins, *most_loads, *most_stores;
} TracedFunction;

typedef struct {
    uint32_t function;
    size_t end; /* in `Window.text` */
} WindowEvent;

typedef struct {
    uint64_t first;
    LIST(WindowEvent) events;
    Text text; /* each event's other members, as JSON */
    bool is_full;
} Window;

/* ---- The timeline, in nanoseconds ---- */

/* One block, wait or superstep, or `count` neighbours merged. */
typedef struct {
    uint64_t begin, end, busy, count;
    uint64_t updates, span;
    uint64_t first_step, last_step; /* of supersteps */
} Stretch;

typedef struct {
    Stretch *items;
    size_t count, capacity;
} Stretches;

typedef struct {
    Stretches blocks, waits;
    uint64_t busy, barrier, block_count, updates;
} WorkerTimes;

typedef struct {
    const char *name;
    uint64_t begin, end;
    uint32_t depth;
} NamedTime;

typedef struct {
    uint64_t time, step, active, stable, dead;
} StrandCounts;

/* Of one entry of `supersteps`. */
typedef struct {
    double busiest, busy, barrier;
} Balance;

typedef struct {
    uint32_t worker_count;
    WorkerTimes *workers;
    Stretches supersteps;
    Balance *balances;
    LIST(NamedTime) passes;
    LIST(StrandCounts) strands;
    size_t stretch_count;
    uint64_t merging; /* the most that one stretch stands for */
    uint64_t strand_records, strand_stride, passes_left_out;
    uint64_t end, compile, run, busy, barrier, recording;
    uint64_t superstep_count, work, span, updates, vector_updates;
    double imbalance;
} Timeline;

/* ---- The rest ---- */

typedef struct {
    uint32_t line;
    uint64_t executions, live;
    double cost; /* a share, once the trace has ended */
    uint64_t probes, repeated;
    uint64_t moves, long_moves; /* from one step's probe to the next; long ones can pass over a sample's feature */
    double voxels;              /* summed over the moves */
    uint32_t function;          /* the image that those were in */
} LineFigures;

typedef struct {
    uint32_t width, height;
    uint64_t bin[2];
    uint32_t *cells; /* steps, or four bytes of colour; NULL if there is no picture */
    const char *name;
} TracePicture;

typedef struct {
    const char *about, *text;
} Note;

typedef struct {
    const char *kind, *text;
    uint32_t line;                  /* or 0 */
    const TracedFunction *function; /* or NULL */
    double gravity;
} Finding;

typedef struct Figures {
    Arena arena;
    jmp_buf *escape;
    diderot_status failure; /* why `escape` was taken */
    const char *path, *name;
    bool is_halide, is_complete;
    uint64_t bytes, events;
    const char *program, *source, *settings; /* NULL if unknown */
    uint32_t lanes;
    uint64_t strands;
    LIST(TracedFunction *) functions;
    TracedFunction **ordered; /* producers first */
    AccessCounts total;
    struct Caches *caches; /* only while reading */
    uint64_t block_count;  /* in those */
    Window window;
    Timeline timeline;
    LIST(LineFigures) lines; /* by line, once the trace has ended */
    TracePicture steps, thumbnail;
    LIST(Note) notes;
    LIST(Finding) findings;
} Figures;

/* Reads a trace of ours or of Halide's, perhaps gzipped, in one pass; `-` is standard input. The window starts at
 * `first_event`. Cells are sampled if they need more than `memory` bytes; 0 is the default. */
diderot_status figures_read(const char *path, uint64_t first_event, uint64_t memory, Figures **result);
void figures_free(Figures *figures);

/* These append to `out`, and leave a lack of memory in `out->failed`. `runs` holds one or two. */
void figures_write_json(const Figures *const *runs, size_t count, Text *out);
void figures_write_page(const Figures *const *runs, size_t count, Text *out);
void figures_write_summary(const Figures *const *runs, size_t count, Text *out);
void figures_write_perfetto(const Figures *const *runs, size_t count, Text *out);

/* ---- For the readers ---- */

/* Leaves figures_read with the message that was set. */
_Noreturn void figures_fail(Figures *figures, diderot_status status);
/* realloc that fails in that way. */
void *figures_resize(Figures *figures, void *items, size_t count, size_t size) __attribute__((returns_nonnull));
/* Moves the text into the arena. */
const char *figures_sentence(Figures *figures, Text *text);
void figures_note(Figures *figures, const char *about, const char *format, ...) PRINTF_LIKE(3, 4);
/* A copy, cut to `most` bytes. */
const char *figures_text(Figures *figures, const char *text, size_t most);
void figures_find(Figures *figures);

static inline double ratio_of(double part, double whole) { return whole > 0 ? part / whole : 0; }
static inline double seconds_of(uint64_t nanoseconds) { return (double)nanoseconds * 1e-9; }

static inline double figures_occupancy(const Figures *figures)
{
    return ratio_of((double)figures->timeline.updates, (double)figures->timeline.vector_updates * figures->lanes);
}

static inline double line_occupancy(const Figures *figures, const LineFigures *line)
{
    return ratio_of((double)line->live, (double)line->executions * figures->lanes);
}
