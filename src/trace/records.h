/* The format of a trace file. docs/trace-format.md says how one is recorded.
 *
 * A file is a TraceHeader and then chunks. A chunk is a TraceChunk and then whole records, all from one thread and in
 * the order in which that thread made them. Chunks are appended as they fill, so a file that is cut anywhere is good up
 * to its last whole record. Numbers are little-endian. No struct has padding, and everything starts at a multiple of 8.
 *
 * Some records go on after their struct, with an array or with texts; a text is UTF-8 and ends with a zero byte. Zeros
 * then fill the record up. Readers skip the kinds that they do not know.
 *
 * Times are nanoseconds from the start of compilation, less the pauses between the host's calls before the start.
 * Steps count from 1, and step 0 is a strand's creation. Lines count from 1, and line 0 is the engine's own work.
 *
 * In the file, PROGRAM is first, and every FUNCTION, PROBE_SITE, STORE_SITE and GRID precedes all that refers to it.
 * TOTALS, SAMPLING, LINE, STEP_MAP and THUMBNAIL come just before END, so a file that was cut has none. */
#pragma once

#include <stdint.h>

#define TRACE_MAGIC "\211DTRACE\n"
enum { TRACE_VERSION = 1, TRACE_CHUNK_MARK = 0x4B4E4843 /* "CHNK" */, TRACE_MAX_DIM = 4 };
enum { TRACE_MAX_CHUNK_BYTES = 1 << 26 };

/* The thread of the chunks that are not a worker's. It is the one that called the world, and so also runs worker 0. */
#define TRACE_HOST UINT32_MAX

typedef struct {
    char magic[8];
    uint32_t version, reserved;
} TraceHeader;

typedef struct {
    uint32_t mark;
    uint32_t thread; /* a worker, below `TraceProgram.threads`, or TRACE_HOST */
    uint32_t bytes;  /* of the records that follow */
    uint32_t reserved;
} TraceChunk;

typedef enum {
    TRACE_PROGRAM = 1,
    TRACE_PASS,
    TRACE_GRID,
    TRACE_FUNCTION,
    TRACE_PROBE_SITE,
    TRACE_STORE_SITE,
    TRACE_PHASE,
    TRACE_BLOCK,
    TRACE_WAIT,
    TRACE_STRANDS,
    TRACE_VECTOR,
    TRACE_PROBES,
    TRACE_STORES,
    TRACE_TOTALS,
    TRACE_SAMPLING,
    TRACE_LINE,
    TRACE_STEP_MAP,
    TRACE_THUMBNAIL,
    TRACE_END,
} TraceKind;

typedef struct {
    uint32_t kind;  /* a TraceKind */
    uint32_t bytes; /* of the whole record, a multiple of 8 */
} TraceRecord;

/* ---- What ran ---- */

/* Each level holds those before it. */
typedef enum { TRACE_DETAIL_TIMELINE = 1, TRACE_DETAIL_LINES, TRACE_DETAIL_ACCESSES } TraceDetail;

enum { TRACE_IS_GRID = 1, TRACE_STEPS_TOGETHER = 2, TRACE_ON_DEVICE = 4 };

/* Then three texts: the program's name, its source, and the options that shape the run, as `name=value` with a space
 * between. */
typedef struct {
    TraceRecord head;
    uint32_t threads, lanes;
    uint32_t detail; /* a TraceDetail */
    uint32_t flags;
} TraceProgram;

/* A pass of the compiler, or the loading of files. Then its name. Passes do not overlap. */
typedef struct {
    TraceRecord head;
    uint64_t begin, end;
} TracePass;

/* The first strands. Then `rank` uint64_t sizes of the iterators, outermost first, and their first values if
 * there are at most 16. Ids run over them in C order, and newborn strands come after. */
typedef struct {
    TraceRecord head;
    uint64_t strands;
    uint32_t rank;
    uint32_t tile_width, tile_height; /* the strands that share a vector; 0 if those are runs of ids */
    uint32_t is_morton;
} TraceGrid;

typedef enum { TRACE_IMAGE, TRACE_STATE, TRACE_OUTPUT /* state too */ } TraceRole;

/* A grid of cells that is loaded or stored. Then its name and its type, as texts. Functions are numbered from 0, in
 * the order of their records. Axis 0 of a state variable is the last iterator and axis 1 the one before, so a strand's
 * cell is its id with axis 0 fastest; a collection has one axis, and its newborn strands lie past the end. */
typedef struct {
    TraceRecord head;
    uint32_t role; /* a TraceRole */
    uint32_t dim;
    uint32_t cell_bytes, components;
    uint64_t sizes[TRACE_MAX_DIM];
    int64_t strides[TRACE_MAX_DIM]; /* bytes in memory, for cache lines */
    double spacing[TRACE_MAX_DIM];  /* world units between an image's samples; 1 for state */
} TraceFunction;

/* What a probe does with samples outside its image. NONE clamps too; ZERO loads none. */
typedef enum {
    TRACE_BORDER_NONE,
    TRACE_BORDER_CLAMP,
    TRACE_BORDER_WRAP,
    TRACE_BORDER_MIRROR,
    TRACE_BORDER_ZERO,
} TraceBorder;

/* A probe in the source. Then its kernel's name. Sites are numbered from 0, in the order of their records. A probe at
 * x loads the samples from floor(x) - support + 1 to floor(x) + support on each axis. */
typedef struct {
    TraceRecord head;
    uint32_t function;
    uint32_t line, column;
    uint32_t support;
    uint32_t border; /* a TraceBorder */
    uint32_t reserved;
} TraceProbeSite;

typedef enum { TRACE_METHOD_CREATE, TRACE_METHOD_START, TRACE_METHOD_UPDATE, TRACE_METHOD_STABILIZE } TraceMethod;

/* A state variable as one method stores it, and what the value is computed from or chosen by. Sites are numbered from
 * 0, in the order of their records. Then `probe_count` uint32_t probe sites: a store's parents are those probes by the
 * same strand in the same VECTOR. Then `state_count` uint32_t functions: its other parents are the strand's own cells
 * of those, as they were before that VECTOR. */
typedef struct {
    TraceRecord head;
    uint32_t function;
    uint32_t method; /* a TraceMethod */
    uint32_t line;   /* that computes the value */
    uint32_t probe_count, state_count;
    uint32_t reserved;
} TraceStoreSite;

/* ---- The timeline ---- */

typedef enum {
    TRACE_PHASE_START,      /* globals, and the strands that are not created on demand */
    TRACE_PHASE_SUPERSTEP,  /* from one barrier to the next: one step, or many if strands do not step together */
    TRACE_PHASE_NEIGHBOURS, /* inside a superstep: sorting or compacting the strands */
    TRACE_PHASE_GLOBAL,     /* inside a superstep or the start: births and a global block, with its reductions */
    TRACE_PHASE_OUTPUT,     /* gathering an output */
} TracePhaseKind;

/* By TRACE_HOST, when the phase ends, so an inner phase comes before the outer one. */
typedef struct {
    TraceRecord head;
    uint64_t begin, end;
    uint64_t first_step, last_step; /* of a superstep */
    uint64_t work;                  /* the updates that strands made in a superstep */
    uint64_t span;                  /* the most that one strand made */
    uint32_t phase;                 /* a TracePhaseKind */
    uint32_t reserved;
} TracePhase;

/* A stretch in which the chunk's worker was busy. A worker's blocks and waits do not overlap, and each lies inside a
 * phase. A block that made no update did the engine's work: creating, sorting, reducing or gathering. */
typedef struct {
    TraceRecord head;
    uint64_t begin, end;
    uint64_t recording;      /* nanoseconds of it that went into sampling, and that an untraced run would not spend */
    uint64_t first_strand;   /* an id; 0 without updates */
    uint64_t strands;        /* that it took up */
    uint64_t updates;        /* by all of them */
    uint64_t vector_updates; /* so on average `updates / vector_updates` lanes were live */
} TraceBlock;

/* By TRACE_HOST: a worker had run out of blocks, and others had not. */
typedef struct {
    TraceRecord head;
    uint64_t begin, end;
    uint32_t worker, reserved;
} TraceWait;

/* The strands after a step, by ascending step. Independent strands pass a step at different times, so for them `time`
 * is 0, the records come at the end, and of long runs only some steps have one. */
typedef struct {
    TraceRecord head;
    uint64_t time, step;
    uint64_t active, stable, dead;
} TraceStrands;

/* ---- Accesses, by the sampled strands, in the order of the real schedule ---- */

/* One method or one update of a vector of strands. The worker's PROBES and STORES up to its next VECTOR belong to it,
 * and may be in a later chunk. Then `count` TraceLanes, for the lanes that are live and sampled. Only a worker's own
 * order is exact; `time` orders the vectors of different workers. */
typedef struct {
    TraceRecord head;
    uint64_t time;
    uint32_t method; /* a TraceMethod */
    uint32_t count;
} TraceVector;

typedef struct {
    uint64_t strand;
    uint32_t step;
    uint32_t lane;
} TraceLane;

/* Lanes probe side by side. Then, for each bit of `lanes` from the lowest, a position in index space: a float for each
 * axis of the image. It may be outside the image, infinite or NaN. Probes that were skipped have no record. */
typedef struct {
    TraceRecord head;
    uint32_t site;
    uint32_t lanes; /* a mask of `TraceLane.lane`s */
} TraceProbes;

/* Lanes have created or changed a state variable. Then, for each bit of `lanes`, a float: the value, or a tensor's
 * norm, or a dynamic sequence's length. A vector's stores come after its probes. */
typedef struct {
    TraceRecord head;
    uint32_t site;
    uint32_t lanes;
} TraceStores;

/* ---- The summary ---- */

/* Exact, over all strands. */
typedef struct {
    TraceRecord head;
    uint64_t created, active, stable;
    uint64_t steps;
    uint64_t updates, vector_updates;
} TraceTotals;

/* How much of TraceTotals the LINE records and the accesses cover. */
typedef struct {
    TraceRecord head;
    uint64_t line_vector_updates; /* scale the counts of lines by `TraceTotals.vector_updates` over this */
    uint64_t access_updates;
    uint32_t is_chosen;  /* the user named the strands */
    uint32_t is_clipped; /* the accesses used up their budget, so later ones are missing */
} TraceSampling;

/* One for each line that has code, by ascending line. The counts are of the sampled vectors. */
typedef struct {
    TraceRecord head;
    uint32_t line, reserved;
    uint64_t executions; /* by vectors, of the part of the line's code that costs most in all */
    uint64_t live_lanes; /* summed over those */
    uint64_t cost;       /* of all its code: an estimate, in vector instructions */
} TraceLine;

/* Then `width * height` uint32_t, in rows: the steps of strand `first + y * row_stride + x * column_stride`, or 0 if
 * there is none. For a grid, x and y run along its last two iterators, through the middle of any others; otherwise ids
 * simply wrap. It is sampled if it has fewer cells than there are strands. */
typedef struct {
    TraceRecord head;
    uint32_t width, height;
    uint64_t first, row_stride, column_stride;
} TraceStepMap;

/* An output of a grid, at the cells of the STEP_MAP. Then `width * height` times red, green, blue and alpha, a byte
 * each and not premultiplied; then the output's name. */
typedef struct {
    TraceRecord head;
    uint32_t width, height;
    double low, high; /* the values that became 0 and 255 */
} TraceThumbnail;

/* The last record. Then a text: the error that ended the run, or nothing. */
typedef struct {
    TraceRecord head;
    uint64_t time;
} TraceEnd;
