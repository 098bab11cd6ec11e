/* How samples reach the lanes. The unit of loading is a run of adjacent scalars from one row, never a single sample.
 *
 * With runs of length k, one vector holds the runs of a group of lanes, i, i + k, i + 2k, ..., so k vectors cover all
 * lanes, and transposing each k×k block gives one vector for each scalar of the run. */
#pragma once

#include "llvm-backend/emitter.h"
#include "scalar/probe.h"

/* One OP_CONVOLVE in progress. */
typedef struct {
    Emitter *e;
    Ref ref;
    const Node *node;
    const Convolution *convolution;
    const ImageFormat *format;
    uint32_t image, sample_size;
    uint32_t run;

    /* Lane l's footprint starts at base + offsets[l]. `steps` are the strides, from the fastest axis on. */
    Value base, offsets, steps[MAX_DIM];
    Value places; /* without rows: an array of the offsets of a row's scalars, as i64s; otherwise NULL */
} Loads;

/* The last run of a long row overlaps the one before it, so only a row shorter than a run is read past its end. */
static inline uint32_t run_start(uint32_t index, uint32_t run, uint32_t length)
{
    const uint32_t start = index / run * run;
    return start + run > length && length >= run ? length - run : start;
}

static inline bool is_signed(const Loads *p) { return p->format->sample % 2 == 0; }

/* ---- runs.c ---- */

/* Joins `count` scalars or vectors, and overwrites `parts`. */
Value concatenate(Emitter *e, Value *parts, uint32_t count);
void transpose(Emitter *e, Value *vectors, uint32_t run);
/* As an i64. */
Value lane_offset(Emitter *e, Value offsets, uint32_t lane);
/* Gives `run` vectors: each lane's words from `start + offsets[lane]` on. */
void load_words(Emitter *e, LLVMTypeRef word, uint32_t run, Value start, const Value *offsets, Value *words);

/* ---- convolve.c ---- */

/* Moves a pointer by whole taps along the axis of this level. */
Value step_by(const Loads *p, Value pointer, uint32_t level, uint32_t taps);
LLVMTypeRef sample_type(const Loads *p);
/* From a vector of the image's own samples. */
Value samples_to_reals(const Loads *p, Value samples);

/* ---- strided.c: images whose rows are not adjacent in memory. Their runs are put together scalar by scalar. ---- */

/* The strides of the tensor's axes, and then that of the fastest spatial axis: of the image, or of copied footprints.
 */
uint32_t row_strides(const Loads *p, bool of_copies, Value *strides);
Value place_scalars(const Loads *p, const Value *strides);
/* A vector of the `p->run` scalars from number `start` on, an i64, in the row at `row`. */
Value gather_run(const Loads *p, Value row, Value start);
void gather_footprints(const Loads *p);

/* ---- row_sums.c ---- */

void sum_rows(const Loads *p);
