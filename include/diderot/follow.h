/** Following one strand: its state and its probes, step by step. The rules of diderot.h hold here too. */
#ifndef DIDEROT_FOLLOW_H
#define DIDEROT_FOLLOW_H

#include <diderot/diderot.h>

#ifdef __cplusplus
extern "C" {
#endif

/** More kinds may be added, so ignore those that you do not know. */
typedef enum diderot_follow_kind {
    DIDEROT_FOLLOW_BEGIN = 0, /**< `name` is the strand's, with its iterators' values. */
    DIDEROT_FOLLOW_STATE = 1, /**< The state variable `name` was created or has changed. */
    DIDEROT_FOLLOW_PROBE = 2, /**< The image `name` was probed. */
    DIDEROT_FOLLOW_NAN = 3,   /**< The variable `name` now holds a NaN, which was made at this line. */
    DIDEROT_FOLLOW_END = 4,   /**< `name` is "stable", "dead", or "active" if the steps ran out. */
} diderot_follow_kind;

/** Valid during the callback. Fields may be added at the end. */
typedef struct diderot_follow_event {
    diderot_follow_kind kind;
    uint32_t line, column; /**< In the source, from 1; 0 if unknown. */
    uint64_t step;         /**< 0 is the creation. */
    const char *name;
    const char *text; /**< The event in words, without its step and line. */

    /** A variable's scalars, or the value of the kernel's convolution with the image, in C order. A dynamic sequence
     *  gives just its length, and strings give nothing. Of an image, at most 16 components are given, with one axis. */
    const double *values;
    size_t rank;
    const int64_t *shape;
    diderot_kind value_kind;

    /** Of a probe: `dim` coordinates in world space and in index space. */
    size_t dim;
    const double *position, *index;
    const double *gradient; /**< In world space, `dim` for each value; NULL unless the program takes a derivative. */
} diderot_follow_event;

/** It may not use the world, except to cancel. */
typedef void diderot_follow_callback(void *context, const diderot_follow_event *event);

/** Replays one strand from its creation, with the inputs as they are now, and reports each event in order.
 *
 *  `strand` is a value of each iterator, as in "12,40", or for a collection an id, which counts from 0 in order of
 *  creation. The replay ends when the strand stops or after `max_steps`, unless that is 0. It runs on the CPU, prints
 *  nothing, and calls extern functions anew. The world need not have started, and its strands are left as they are.
 *  If the program fails, this returns DIDEROT_ERR_RUN after the events that led there. */
DIDEROT_API diderot_status diderot_world_follow(diderot_world *world, const char *strand, uint64_t max_steps,
                                                diderot_follow_callback *callback, void *context);

#ifdef __cplusplus
}
#endif

#endif
