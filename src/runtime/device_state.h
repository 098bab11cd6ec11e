/* What the files of the device scheduler share. base/device_module.h describes the kernels and their memory. */
#pragma once

#include "base/device_module.h"
#include "device/device.h"
#include "runtime/device_world.h"
#include "runtime/state.h"

/* Ids, rows and items are int32s, with room for the last tiles to hang over. */
enum { MOST_DEVICE_STRANDS = 1 << 30 };

typedef struct {
    Array *array; /* a reference */
    uint64_t version;
} Upload;

/* What each start begins anew. */
typedef struct {
    KernelValue values[STRAND_VALUES];
    Counters counters;
    int32_t rows;                /* in BUFFER_ROWS, dead ones included */
    int32_t next_item;           /* of the pass in progress */
    bool is_in_pass;             /* which a cancellation can leave so */
    uint64_t age;                /* the steps that strands had taken when the pass began */
    bool was_heavy;              /* a launch of the least size took too long, or too much of the pool */
    double patience;             /* scales the fuel of a launch; 0 stands for 1 */
    double seconds_per_patience; /* that the last launch to run out of fuel took */
    int64_t pool_threshold;
    uint64_t host_collections; /* of the host's heap, when it was last sent */

    /* Independent strands. */
    int32_t steps_per_pass;
    uint64_t longest;

    /* Strands that step together. */
    int32_t started;                  /* those below this id have run their start method */
    int32_t sorted_rows, sorting_age; /* of BUFFER_ORDER */

    diderot_status service_status; /* of the device, while global code runs */
    char service_message[512];
} DeviceRun;

struct DeviceWorld {
    World *world;
    const DeviceCode *code;
    const DeviceInfo *info;
    DeviceQueue *queue;
    DeviceBuffer *buffers; /* by StrandBuffer */
    Upload *images;
    DeviceBuffer items[2], partials;
    int32_t launch_items[KERNEL_COUNT + 1]; /* by kind, with one for all reduce passes; 0 until measured */
    DeviceRun run;
};

static inline int64_t *device_value(DeviceWorld *d, StrandValue value) { return &d->run.values[value].i64; }
static inline bool has_kernel(const DeviceWorld *d, KernelKind kind) { return d->code->kernels[kind] != NULL; }

static inline size_t bytes_of_rows(const Module *module, size_t rows)
{
    return divide_up(rows, BLOCK_ROWS) * BLOCK_ROWS * module->row_bytes;
}

/* Of a copy of some rows on the host. */
static inline int32_t row_word(const Module *module, const int32_t *rows, size_t row, uint32_t word)
{
    return rows[(row / BLOCK_ROWS * row_words(module) + word) * BLOCK_ROWS + row % BLOCK_ROWS];
}

static inline bool status_is_in(int32_t status, StrandSet set)
{
    return status == STRAND_ACTIVE ? set != SET_STABLE : status == STRAND_STABLE && set != SET_ACTIVE;
}

/* ---- device_launches.c ---- */

/* Makes room for `rows` rows, with some to spare, and keeps the first `kept`. */
diderot_status reserve_rows(DeviceWorld *d, StrandBuffer buffer, size_t rows, size_t kept);
/* A copy of part of a buffer, to free with free(). */
diderot_status download(DeviceWorld *d, DeviceBuffer buffer, size_t offset, size_t size, void **copy);
/* One launch of a strand kernel, which moves `*next` towards `end`. Its log is then played on the host. */
diderot_status launch_some(DeviceWorld *d, uint32_t kind, int32_t *next, int32_t end);
diderot_status launch_all(DeviceWorld *d, uint32_t kind, int32_t first, int32_t end);
/* `values` has TOOL_VALUES. */
diderot_status launch_tool(DeviceWorld *d, KernelKind tool, DeviceBuffer from, DeviceBuffer to, DeviceBuffer extra,
                           const KernelValue *values);
/* Moves the counts of strands that have stopped to the world's. */
void count_stopped(DeviceWorld *d);

/* ---- device_pool.c ---- */

/* Begins the pool with the host's sequences, and sends the globals. */
diderot_status start_pool(DeviceWorld *d);
diderot_status grow_pool(DeviceWorld *d, size_t units);
/* The first sends the host's sequences too, if they may have changed. For both, no pass over the store may be in
 * progress. */
diderot_status send_globals(DeviceWorld *d);
diderot_status collect_on_device_if_crowded(DeviceWorld *d);

/* ---- device_independent.c, device_together.c, device_neighbours.c, device_reduce.c ---- */

diderot_status start_independent_on_device(DeviceWorld *d);
diderot_status run_independent_on_device(DeviceWorld *d);

diderot_status create_on_device(DeviceWorld *d);
diderot_status start_newcomers_on_device(DeviceWorld *d);
diderot_status run_together_on_device(DeviceWorld *d);
/* Ends a service of the global worker that has used the device. */
void finish_device_service(Worker *global, diderot_status status);

/* Leaves the SortItems of the first `count` rows of a buffer in `items[0]`, in order. */
diderot_status sort_rows(DeviceWorld *d, StrandBuffer buffer, int32_t count, KeyKind kind);
/* Copies the first `count` of the rows that `items[0]` names. */
diderot_status gather_sorted(DeviceWorld *d, StrandBuffer from, StrandBuffer to, int32_t count, int32_t first_row,
                             int32_t first_id);
/* Drops the dead if they are many, and makes the present state what queries see. */
diderot_status arrange_on_device(DeviceWorld *d);

Service serve_reduce_on_device;
