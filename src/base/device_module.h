/* Where compiler and runtime meet for a program on a device: its kernels, their arguments, and their memory.
 *
 * State is counted in 32-bit words. A row is as in module.h, but the strand's id takes the place of ROW_STEPS. Rows
 * lie in blocks of BLOCK_ROWS, transposed, so that a warp reads adjacent words. A launch reads one buffer of rows and
 * writes another, and so can be repeated when a log or the pool has proved too small. */
#pragma once

#include "base/module.h"

enum { WORD_BYTES = 4, BLOCK_ROWS = 64, WORD_STATUS = 0, WORD_ID = 1 };

static inline uint32_t row_words(const Module *module) { return module->row_bytes / WORD_BYTES; }
/* Of a variable, or of one element if it is a dynamic sequence. */
static inline uint32_t value_words(const ValueType *type) { return type->width * type->scalar_bytes / WORD_BYTES; }

static inline uint32_t variable_words(const Variable *variable)
{
    return variable->type.dynamic ? sizeof(Sequence) / WORD_BYTES : value_words(&variable->type);
}

/* Independent strands leave each output in a column of BUFFER_RESULTS, by id; their statuses come last.
 * A column starts at this number of words for each strand. `index` is in `Module.state`, or its count. */
static inline uint32_t column_start(const Module *module, uint32_t index)
{
    uint32_t words = 0;
    for (uint32_t n = 0; n < index; n++)
        words += module->state.items[n].is_output ? variable_words(&module->state.items[n].variable) : 0;
    return words;
}

/* In BUFFER_GLOBALS the views follow the globals. A view's `data` is then an offset in its image's buffer. */
static inline uint32_t views_offset(const Module *module) { return (module->globals_bytes + 7) / 8 * 8; }

typedef enum {
    /* Strand kernels. The first runs independent strands from creation to their end; the others make one pass. */
    KERNEL_RUN,
    KERNEL_CREATE,
    KERNEL_START,
    KERNEL_UPDATE,
    KERNEL_STOP_ALL,
    KERNEL_PUBLISH,
    /* Tools, which are the same for all programs. */
    KERNEL_KEYS,
    KERNEL_MERGE,
    KERNEL_GATHER,
    KERNEL_FIT,
    KERNEL_FOLD,
    KERNEL_COLLECT,
    KERNEL_COUNT, /* Strand kernels for the reduce passes come from here on. */
} KernelKind;

/* ---- The arguments of strand kernels ---- */

typedef enum {
    BUFFER_COUNTERS,
    BUFFER_GLOBALS,
    BUFFER_ROWS,
    BUFFER_NEXT_ROWS,
    BUFFER_RESULTS, /* columns; or a reduce pass's terms, 8 bytes each, by reduction and then by row */
    BUFFER_POOL,
    BUFFER_LOG,
    BUFFER_BIRTHS,     /* rows, with the parent's id */
    BUFFER_ORDER,      /* SortItems: the published rows in their order in space, which numbers the next two */
    BUFFER_NEIGHBOURS, /* as `Context.neighbours` */
    BUFFER_POINTS,     /* three reals each; NaN for a strand that cannot be found */
    BUFFER_BOXES,      /* three lows and three highs each: a binary heap from 1, whose leaves hold LEAF_POINTS points */
    BUFFER_IMAGES,     /* one for each ImageSlot, from here on */
} StrandBuffer;

enum { LEAF_POINTS = 8, TILE_WIDTH = 8 };

typedef enum {
    VALUE_FIRST_ITEM, /* of this launch; a multiple of the group size */
    VALUE_END_ITEM,
    VALUE_STRANDS,  /* in a column: the initial strands for KERNEL_RUN, and otherwise the rows */
    VALUE_IS_FRESH, /* KERNEL_RUN: items are places in tiles of the initial strands, not rows */
    VALUE_TILE_SHIFT,
    VALUE_TILED_COLUMNS,
    VALUE_TILED_ROWS,
    VALUE_STEPS,       /* KERNEL_RUN: the most updates; with 0 it only writes the columns */
    VALUE_ID_LIMIT,    /* KERNEL_RUN drops strands from this id on, and KERNEL_START passes over those below it */
    VALUE_STOP_STATUS, /* for KERNEL_STOP_ALL */
    VALUE_ACTIVE,
    VALUE_STABLE,
    VALUE_PUBLISHED,
    VALUE_LEAVES,
    VALUE_HOST_END, /* the pool starts with a copy of the host's heap; these three count POOL_UNITs */
    VALUE_POOL_FLOOR,
    VALUE_POOL_END,
    VALUE_LOG_END,
    VALUE_BIRTHS_END,
    VALUE_ITEM_TANKS, /* how many TANKs one item may burn, and all of the launch together */
    VALUE_LAUNCH_TANKS,
    VALUE_ZERO, /* which the driver cannot know */
    STRAND_VALUES,
} StrandValue;

/* A kernel cannot be interrupted, so loops that may be long burn fuel, and a launch that runs out is repeated. */
enum { TANK = 1 << 16 };

typedef enum { FULL_POOL = 1, FULL_LOG = 2, FULL_BIRTHS = 4, OUT_OF_FUEL = 8 } Overflow;

typedef struct {
    int32_t next_item; /* of the queue */
    int32_t overflows;
    int32_t pool_top, log_top, births, survivors;
    int32_t stable, dead;
    int32_t tanks;
    int32_t longest;                 /* the most updates that a strand has made */
    int32_t first_survivor;          /* the lowest id, if strands print */
    int32_t failed_id, clamped_site; /* the lowest of each */
} Counters;

/* A block of the pool starts with a header of one unit. As on the host, a sequence's tag is its position in its block,
 * and it grows in place if it ends at an edge. Positions count words. */
enum { POOL_UNIT = 16, UNIT_WORDS = POOL_UNIT / WORD_BYTES };
enum { HEADER_FRONT = 0, HEADER_BACK = 4, HEADER_WORDS_AT = 8 };

/* The log holds calls of the services that only the host can give. Each is followed by its arguments, in 8 bytes each.
 */
typedef struct {
    int32_t service, site, entry, id;
    int32_t step; /* in this launch, from 1 */
    int32_t argument_count;
} LogRecord;

/* ---- The arguments of tools. Each has the buffers FROM, TO and EXTRA, and its first value counts its items. ---- */

enum { TOOL_FROM, TOOL_TO, TOOL_EXTRA, TOOL_COUNTERS, TOOL_BUFFERS };
enum { TOOL_ITEMS = 0, TOOL_VALUES = 10 };

typedef struct {
    int32_t keys[3]; /* the bits of floats, which sort along a Z curve; or one small int and zeros */
    int32_t row;
} SortItem;

/* From rows to SortItems. The dead sort last, but for KEY_ID. */
typedef enum { KEY_NONE, KEY_ID, KEY_POSITION } KeyKind;
enum { KEYS_KIND = 1, KEYS_ROW_WORDS, KEYS_POSITION_WORD, KEYS_DIM };
/* Merges sorted runs of SortItems in pairs, stably. */
enum { MERGE_RUN = 1 };
/* Copies the rows that the SortItems of EXTRA name. Unless the first id is negative, it renumbers them. */
enum { GATHER_ROW_WORDS = 1, GATHER_FIRST_ROW, GATHER_FIRST_ID };
/* Fits the boxes of one level of the heap, which has as many as there are items, to the points or to their children. */
enum { FIT_LEAVES = 1, FIT_POINTS };
/* Item k combines the terms k, k + items, ... of the rows in EXTRA that are in the set. It leaves 8-byte words at k,
 * k + items, ...: a term; or for a sum of reals the digits of an ExactSum, and then the NotFinite bits. A real is held
 * as its bits, at the top of its word. */
enum { FOLD_ROWS = 1, FOLD_ROW_WORDS, FOLD_FIRST_TERM, FOLD_SET, FOLD_KIND, FOLD_REAL_BYTES, FOLD_IDENTITY };
enum { FOLD_DIGITS = 68 };
typedef enum { SAW_INFINITY = 1, SAW_MINUS_INFINITY = 2, SAW_NAN = 4 } NotFinite;
/* Copies sequences from one pool to another, or only counts the room for that. Their owners in EXTRA are rows if
 * COLLECT_ROW_WORDS is set, and otherwise lie COLLECT_STRIDE words apart. Those below the host's end stay. */
enum {
    COLLECT_FIRST_OWNER = 1,
    COLLECT_ROW_WORDS,
    COLLECT_STRIDE,
    COLLECT_WORD,
    COLLECT_ELEMENT_WORDS,
    COLLECT_HOST_END,
    COLLECT_MOVES,
};

/* A program's kernels, built for one device and list of image formats. */
typedef struct DeviceCode {
    struct Device *device;
    bool uses_queue;      /* persistent groups draw their items from it; otherwise each work-item has one */
    bool host_grows_heap; /* global code may make sequences while there are strands */
    uint32_t count;
    struct DeviceKernel *kernels[]; /* by KernelKind and then by pass; NULL where the program needs none */
} DeviceCode;
