/* Where compiler and runtime meet: what a compiled program holds, and how its code is called.
 *
 * Generated code sees strands only in packs. A strand's state is a row of `Module.row_bytes` bytes; a pack holds
 * `lanes` rows transposed, so that the slot at row offset `o` of lane `l` lies at `o * lanes + l * size`.
 * Packs are aligned to PACK_ALIGNMENT. */
#pragma once

#include "base/diagnostics.h"
#include "base/kernel.h"

enum { MAX_LANES = 16, PACK_ALIGNMENT = 64 };

typedef struct {
    uint32_t rank;
    uint32_t sizes[MAX_RANK];
} Shape;

static inline uint32_t shape_size(const Shape *shape)
{
    uint32_t size = 1;
    for (uint32_t axis = 0; axis < shape->rank; axis++)
        size *= shape->sizes[axis];
    return size;
}

/* ---- Values ---- */

/* In memory a bool is an int32_t 0 or 1, and a string is an int32_t number: an index into `Module.strings`, or past
 * its end for text that the runtime adds. Equal strings have equal numbers. */
typedef enum { VALUE_BOOL, VALUE_INT, VALUE_REAL, VALUE_STRING, VALUE_IMAGE } ValueKind;

typedef struct {
    ValueKind kind;
    bool dynamic;          /* a dynamic sequence; the other fields then describe one element */
    Shape lengths;         /* of the fixed sequences around the tensor, outermost first */
    Shape shape;           /* of the tensor, or of an image's samples */
    uint32_t dim;          /* of an image */
    uint32_t width;        /* scalars in a value, an element or a sample */
    uint32_t scalar_bytes; /* 4 or 8 */
    const char *text;      /* as the program's dialect writes it */
} ValueType;

/* A dynamic sequence. Its elements lie side by side from `Context.pool + offset`, and never change once they are part
 * of a sequence. All zeros is the empty sequence. In a row or a service call it takes three slots. */
typedef struct {
    int64_t offset;
    int32_t length;
    int32_t tag; /* the runtime's own; generated code only copies it */
} Sequence;

/* A global, or part of a strand's state. Its scalars, or its Sequence, lie side by side from `offset`. */
typedef struct {
    const char *name;
    ValueType type;
    uint32_t offset; /* in the globals or in a row */
} Variable;

typedef struct {
    Variable variable;       /* an image has no offset */
    const char *description; /* NULL for none */
    Span span;
    const char *default_text;  /* the source of the default; NULL for a required input */
    const char *default_file;  /* when the default is a load, which the runtime then performs */
    const void *default_value; /* laid out as in the globals, when the compiler could work it out */
    uint32_t given_offset;     /* a bool in the globals: where it is 0, ENTRY_GLOBALS stores the default */
} Input;

/* A file that the runtime loads before ENTRY_GLOBALS, into the Sequence at `variable.offset` in the globals. */
typedef struct {
    Variable variable;
    const char *file;
    Span span;
} SequenceFile;

/* ---- Images ---- */

typedef enum {
    SAMPLE_I8,
    SAMPLE_U8,
    SAMPLE_I16,
    SAMPLE_U16,
    SAMPLE_I32,
    SAMPLE_U32,
    SAMPLE_I64,
    SAMPLE_U64,
    SAMPLE_F32,
    SAMPLE_F64,
} SampleType;

static inline uint32_t sample_bytes(SampleType type)
{
    return type == SAMPLE_F32 ? 4 : type == SAMPLE_F64 ? 8 : 1U << (type / 2);
}

/* An image that the program reads: an input, or else a file that it names. */
typedef struct {
    ValueType type;
    int32_t input; /* an index into `Module.inputs`, or -1 */
    const char *file;
    Span span;
} ImageSlot;

/* What machine code is specialized on. It has no padding, so it can be compared and hashed as bytes. */
typedef struct {
    uint8_t sample;        /* a SampleType */
    uint8_t axes[MAX_DIM]; /* the spatial axes from the smallest stride to the largest, and then zeros */
    uint8_t has_rows;    /* along axes[0] the scalars of all samples are adjacent and ascending, components in order */
    uint8_t is_diagonal; /* the world-to-index matrix is */
    uint8_t is_huge;     /* some sample lies 2^31 bytes or more from `data` */
} ImageFormat;

/* What generated code reads of an image. Index-space position = matrix · world position + shift. */
typedef struct {
    const char *data;         /* sample (0, ..., 0) */
    int64_t end;              /* `data + end` is just past the highest byte of any sample */
    int64_t strides[MAX_DIM]; /* bytes */
    int32_t sizes[MAX_DIM];
    union {
        float f32[MAX_DIM][MAX_DIM + 1];
        double f64[MAX_DIM][MAX_DIM + 1];
    } transform; /* in the program's `real`; a row is the matrix's, with the shift in column MAX_DIM */
    int64_t component_strides[MAX_RANK]; /* bytes, along each axis of the samples' tensor */
} ImageView;

/* The bytes from a sample's first component to this one. */
static inline int64_t component_place(const Shape *shape, const int64_t *component_strides, uint32_t component)
{
    int64_t offset = 0;
    for (uint32_t axis = shape->rank; axis-- > 0; component /= shape->sizes[axis])
        offset += component % shape->sizes[axis] * component_strides[axis];
    return offset;
}

typedef enum { BORDER_NONE, BORDER_CLAMP, BORDER_WRAP, BORDER_MIRROR, BORDER_ZERO } Border;

typedef struct {
    uint32_t image;
    const Kernel *kernel;
    Border border; /* BORDER_NONE clamps too, and warns */
    Span span;
} ProbeSite;

/* One component of a probe, differentiated along the axes of index space. */
typedef struct {
    uint32_t component;
    uint8_t orders[MAX_DIM];
} Partial;

enum { MAX_GRIDS = 16, MAX_BOUNDED = 12, MAX_BOUNDED_COMPONENTS = 9, MAX_GRID_SHIFT = 2 };

/* A grid of bounds on some partials of a probe, at all positions inside its image. The runtime chooses its shift: a
 * position belongs to block floor(x) >> shift on each axis, of which there are (size >> shift) + 1. Blocks are numbered
 * from 1, in the order of `ImageFormat.axes`, and each has two floats for each partial, the lower bound first. Their
 * bits are stored inverted, so fresh zeros read as NaN, which bounds nothing. Block 0 stays so. */
typedef struct {
    uint32_t probe, count;
    /* Nonzero if the test is the same for all strands and steps. Generated code then also keeps a byte for each block,
     * its verdict, which is 0 after each start. */
    uint32_t has_verdicts;
    uint32_t credit; /* in `Context.credits`: the runtime takes the cost of bounding from it, counted in lookups */
    Partial partials[MAX_BOUNDED];
} GridSite;

typedef struct {
    uint32_t count;
    GridSite sites[MAX_GRIDS];
} GridSites;

/* ---- Strands ---- */

typedef enum { STRAND_ACTIVE, STRAND_STABLE, STRAND_DEAD } StrandStatus;

/* Every row starts with these two int32_t slots. */
enum {
    ROW_STATUS = 0, /* a StrandStatus, written by ENTRY_START and ENTRY_UPDATE */
    ROW_STEPS = 4,  /* written by ENTRY_UPDATE: the updates that the strand made in this call */
    ROW_HEADER_BYTES = 8,
};

typedef struct {
    uint32_t offset, size; /* 4 or 8 bytes, and aligned to that */
} Slot;

typedef struct {
    Variable variable;
    bool is_output;
    bool is_assigned;      /* by some method */
    int32_t shared_offset; /* in a row of `Context.neighbours`, or -1 if no method reads it as `P.x` */
} StateVariable;

/* A place in the source where a method or the creation sets a state variable. */
typedef struct {
    uint32_t variable; /* in `Module.state` */
    uint32_t entry;
    Span span;
} Assignment;

/* One loop of the creation. ENTRY_GLOBALS leaves its number of values, an int64_t, in the globals. */
typedef struct {
    const char *name;
    uint32_t count_offset;
    int32_t first_offset; /* for a range: an int64_t in the globals, its first value; otherwise -1 */
} Iterator;

typedef enum { SET_ALL, SET_ACTIVE, SET_STABLE } StrandSet;
typedef enum {
    REDUCE_ALL,
    REDUCE_EXISTS,
    REDUCE_SUM,
    REDUCE_PRODUCT,
    REDUCE_MIN, /* min and max drop NaN */
    REDUCE_MAX,
    REDUCE_MEAN,
    REDUCE_VARIANCE,
} ReduceKind;

typedef struct {
    ReduceKind kind;
    ValueKind type;
} Reduction;

/* Reductions over one set that share a pass. The entry, called on a pack, leaves the terms of reduction `n` in cell
 * `n` of `Context.cells`. It reads the arguments of the SERVICE_REDUCE call from the globals, where the runtime first
 * copies argument `n` to `arguments_offset + 8 * n`. */
typedef struct {
    StrandSet set;
    uint32_t entry;
    uint32_t arguments_offset, argument_count;
    LIST(Reduction) reductions;
} ReducePass;

/* ---- Calls ---- */

enum { CALL_PACKS = 32 };

/* A function or a global field. The scalars of its parameters, and then of its result, are numbered as columns, and
 * each of these variables has its first column for an offset. */
typedef struct {
    const char *name;
    Span span;
    bool is_extern, is_field;
    const char *obstacle; /* why the host cannot call it, or NULL; what follows is valid only without one */
    LIST(Variable) parameters;
    Variable result;
    uint32_t columns;
} Callable;

/* ---- Code ---- */

/* Global entries run on one lane, with no pack. Strand entries change only the lanes in their mask, which is never 0.
 * Entries from ENTRY_COUNT on belong to reduce passes. */
typedef enum {
    ENTRY_GLOBALS,       /* defaults, globals, the `initialize` block and the iterators */
    ENTRY_GLOBAL_START,  /* optional */
    ENTRY_GLOBAL_UPDATE, /* optional */
    ENTRY_CREATE,        /* fills a pack, but for its header; cell `n` holds int32_t positions in iterator `n` */
    ENTRY_START,         /* optional */
    ENTRY_UPDATE,        /* one update if `steps_together`; otherwise it repeats, within the limits in the Context */
    ENTRY_STABILIZE,     /* optional; the runtime calls it for the strands that an entry has just left stable */
    ENTRY_COUNT,
} EntryKind;

/* The only entry of a module that is made for the host to call. In place of a pack it has columns, each with the
 * scalars of CALL_PACKS packs side by side; it is given the address of one pack's part of the first column. */
#define ENTRY_CALL ENTRY_CREATE

/* A service's arguments, and then its results, are in cells from 0 on. A cell is CELL_BYTES long, and holds one slot
 * for each lane, side by side as in a pack. Services may leave anything in the lanes outside their mask. */
enum { CELL_BYTES = 8 * MAX_LANES };

typedef enum {
    /* `site` indexes `prints`. Arguments: one for each placeholder, three for a sequence. */
    SERVICE_PRINT,
    /* `site` indexes `failures`. Arguments: two int64_t. The code goes on, harmlessly, to the end of its update. */
    SERVICE_FAIL,
    /* `site` indexes `probes`. Arguments: the index-space position, `dim` reals. No results in cells: the samples under
     * the kernel are copied, in their own type and after border control, to `Context.footprints`. Lane `l` has the
     * l-th block of taps^dim samples, with components fastest and then the axes in the order of `ImageFormat.axes`. */
    SERVICE_FOOTPRINT,
    /* For these four, `site` is an element's size in bytes, and the result is a Sequence. */
    SERVICE_APPEND_32,  /* Arguments: a Sequence, then the element's 4-byte scalars. */
    SERVICE_APPEND_64,  /* The same with 8-byte scalars. */
    SERVICE_PREPEND_32, /* Arguments as for appending. */
    SERVICE_PREPEND_64,
    /* `site` is an element's size in bytes. Arguments: two Sequences. Result: a Sequence. */
    SERVICE_CONCATENATE,
    /* Arguments: `sphere_dim` reals for the centre, then the radius. Result: a Sequence of int32_t, the numbers of rows
     * in `Context.neighbours`, valid until the entry returns. */
    SERVICE_SPHERE,
    /* Arguments: a new strand's `slots`, the header aside. */
    SERVICE_NEW,
    /* Results: the numbers of active and of stable strands, as int64_t. */
    SERVICE_COUNT,
    /* Only from global entries, which store the globals first. These three run strand code, on other Contexts. */
    SERVICE_REDUCE, /* `site` indexes `passes`. Results: one for each reduction, of its type. */
    SERVICE_STABILIZE_ALL,
    SERVICE_KILL_ALL,
    /* `site` indexes `Code.grids`. Argument: a block, an int32_t, whose bounds are then filled in. */
    SERVICE_BOUND_BLOCK,
    SERVICE_SET_VERDICT, /* The same, with a second int32_t to store as the block's verdict. */
    SERVICE_EXTERN,      /* `site` indexes `callables`. The arguments and the results are the function's. */
    SERVICE_OBSERVE,     /* Only from observed code (observation.h). */
    SERVICE_POLL,        /* No arguments. Refills `Context.fuel`, or sets `is_halted`. */
    SERVICE_KINDS,
} ServiceKind;

typedef struct Context Context;
typedef void Entry(Context *context, void *pack, uint32_t mask);
typedef void Service(Context *context, uint32_t site, uint32_t mask);

/* Loads may run this far past a footprint, so `Context.footprints` has that much more room. */
enum { FOOTPRINT_SLACK = 64 };

/* Everything that generated code can reach. Each thread has its own. */
struct Context {
    void *globals;           /* `globals_bytes`, aligned to 8 */
    const ImageView *images; /* one for each ImageSlot */
    const char *pool;        /* read anew after each service that makes a sequence */
    const char *neighbours;  /* rows of `shared_bytes`: state as it was when the step began */
    char *cells;             /* `cell_count` cells, aligned to PACK_ALIGNMENT */
    char *footprints;        /* initialized, and large enough for any of `probes` */
    /* A repeating ENTRY_UPDATE makes at least one update. It returns after `max_steps`, or when fewer than `min_live`
     * (at least 1) of its strands are active, or after an update in which a service set `yield`. */
    int32_t max_steps, min_live, yield;
    /* Each turn of a loop that may be long takes its rough cost from `fuel`. Below 0 it calls SERVICE_POLL, and if
     * `is_halted` is then set, the entry returns at once and what it leaves is worthless. */
    int32_t fuel, is_halted;
    Service *services[SERVICE_KINDS];
    uint32_t *grids[MAX_GRIDS];
    uint8_t *verdicts[MAX_GRIDS]; /* with three bytes to spare */
    int32_t block_shifts[MAX_GRIDS];
    int32_t credits[2 * MAX_GRIDS]; /* tallies of how well skipping pays; zero at first */
};

/* In a template, %b, %i, %r and %s stand for a scalar of each ValueKind and %% for itself. %{ and %} enclose the
 * template of one element of a dynamic sequence, which prints between braces with commas. */
typedef struct {
    const char *template;
} PrintSite;

typedef enum {
    FAILURE_DIVISION,   /* an int was divided by zero */
    FAILURE_SUBSCRIPT,  /* the arguments are the subscript and the length */
    FAILURE_NAN_OUTPUT, /* only under `check`; `name` is the output's */
} FailureKind;

typedef struct {
    FailureKind kind;
    Span span;
    const char *name;
} FailureSite;

typedef struct {
    Source source;
    const char *strand_name; /* NULL for a library, which has only globals */
    uint32_t real_bytes, int_bytes;

    uint32_t globals_bytes; /* zeroed before the inputs are stored */
    LIST(Input) inputs;
    LIST(Variable) global_sequences; /* every Sequence that lives in the globals, inputs and files included */
    LIST(Variable) assigned_globals; /* inputs included; all others follow from the inputs */
    LIST(SequenceFile) sequence_files;
    LIST(ImageSlot) images;
    LIST(const char *) strings;

    uint32_t row_bytes;        /* a multiple of 8 */
    LIST(Slot) slots;          /* all of a row, the header first */
    LIST(StateVariable) state; /* the strand's parameters that methods read, then its variables */
    LIST(Assignment) assignments;
    LIST(Iterator) iterators; /* outermost first */
    bool is_grid;

    bool steps_together; /* strands can observe each other, or there is a global update block */
    bool has_new, has_die;
    uint32_t sphere_dim;   /* 0 without queries */
    uint32_t position;     /* with queries: the index of `pos` in `state` */
    uint32_t shared_bytes; /* a multiple of 4 */

    uint32_t cell_count;
    bool prints_in[ENTRY_COUNT];
    LIST(PrintSite) prints;
    LIST(FailureSite) failures;
    LIST(ProbeSite) probes;
    LIST(ReducePass) passes;
    LIST(Callable) callables;
} Module;

/* Every column of an ENTRY_CALL has scalars of this size. */
static inline uint32_t call_scalar_bytes(const Module *module)
{
    return module->real_bytes > module->int_bytes ? module->real_bytes : module->int_bytes;
}

/* A module's machine code for one CPU, lane count and list of image formats. */
typedef struct {
    uint32_t lanes;
    Entry **entries; /* by EntryKind and then by pass; NULL where the program has none */
    GridSites grids;
    struct DeviceCode *device;          /* NULL, or kernels in place of the strand entries (device_module.h) */
    double ir_seconds, machine_seconds; /* that went into making it; 0 if it came from the cache */
} Code;
