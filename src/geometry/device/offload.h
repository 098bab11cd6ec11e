/* One call's work on a device. The bits and counts of the whole grid stay there, while samples and results pass through
 * in slabs of the grid's last axis. After a failure, every step does nothing, and offload_close reports it. */
#pragma once

#include "device/device.h"
#include "geometry/device/kernels.h"
#include "geometry/flying_edges.h"

/* The layers of one component of an array that the device has now. */
typedef struct {
    DeviceBuffer buffer;
    const Array *array;
    int64_t component, first_layer, end_layer;
} Window;

typedef struct {
    const Grid *grid;
    const DeviceInfo *info;
    DeviceQueue *queue;
    diderot_status status;

    ScalarType real; /* doubles, as on the CPU, if the device has them */
    int64_t words, layers, layer_words, layer_samples;
    int64_t room;  /* the most bytes that a slab's buffer should have */
    int64_t depth; /* the most layers in a slab */

    DeviceBuffer buffers[BUFFER_COUNT]; /* SUBJECT is borrowed */
    KernelValue values[VALUE_COUNT];
    Window own, other; /* of the source's values, and of anything else */
} Offload;

void offload_open(Offload *job, const Grid *grid);
diderot_status offload_close(Offload *job);

void offload_reserve(Offload *job, BufferRole role, int64_t bytes, const char *what);
/* Runs items [first, end) with the job's buffers and values. */
void offload_launch(Offload *job, KernelRecipe *recipe, KernelForm form, int64_t first, int64_t end);
void offload_set_reals(Offload *job, uint32_t first, const double *reals, size_t count);
/* Copies the start of a buffer to rows [first, first + count) of a packed array. */
void offload_fetch_rows(Offload *job, BufferRole role, const Array *array, int64_t first, int64_t count);
int32_t offload_fetch_int(Offload *job, BufferRole role, int64_t index);

/* Room for a bit for each sample, or for `count` counts and their scan. */
void offload_reserve_bits(Offload *job, DeviceBuffer *bits);
void offload_reserve_counts(Offload *job, BufferRole role, int64_t count);
/* Replaces each count by the sum of those before it, and returns the sum of all, which also follows them. */
int64_t offload_scan(Offload *job, BufferRole role, int64_t count);

/* ---- Samples ---- */

/* Makes SUBJECT hold at least those of these layers that exist. */
void offload_show(Offload *job, const Array *array, int64_t component, int64_t first_layer, int64_t end_layer);

typedef struct {
    double low, high;
    DeviceBuffer bits;
} DeviceBand;

/* As grid_classify. The caller releases the bits. With `marks_gaps`, it sets GAPS and HAS_GAPS. */
void offload_classify(Offload *job, DeviceBand *bands, size_t count, bool marks_gaps);

/* ---- Results ---- */

/* Some layers, and the points and cells that they own. Starts zeroed. */
typedef struct {
    int64_t first_layer, end_layer;
    int64_t first_point, point_count, first_cell, cell_count;
} Stretch;

/* How the counts lie on the device. */
typedef struct {
    uint32_t streams; /* of FIRST_POINTS for each word; 0 if there are no points */
    BufferRole cells;
    int64_t cell_bytes;
} Numbering;

/* Moves on to the next that owns anything, and makes room for it. Returns false after the last. */
bool offload_next_stretch(Offload *job, Numbering numbering, Stretch *stretch);
void offload_launch_on_words(Offload *job, KernelRecipe *recipe, KernelForm form, const Stretch *stretch);
/* From SITES and SHARES, stores the stretch's points and what is carried onto them. */
void offload_place(Offload *job, const Stretch *stretch, bool interpolates, const Mesh *mesh);
