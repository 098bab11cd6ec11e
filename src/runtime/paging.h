/* Keeps most of a large mapped image out of the process's resident memory, by giving back its pages as strands move on.
 * The kernel still caches them while it has room, so one that is needed again costs a fault and no read. */
#pragma once

#include <pthread.h>

#include "runtime/world.h"

typedef struct {
    int64_t mapped_bytes;
    int64_t allowance; /* for the resident part; 0 if the images are too small to bother */
    int64_t others;    /* resident bytes of the process's other files */

    /* Since the cost was last weighed. */
    int64_t given_back;
    double began, seconds_giving_back;

    int doublings; /* of the allowance */
    _Atomic double next_look;
    pthread_mutex_t lock;
} Paging;

/* At a start, once the images are bound. */
void paging_prepare(World *world);
/* Whether tiles should follow a Z curve, so that a batch of them is compact. All ranks give the same answer. */
bool paging_wants_compact_tiles(const World *world);
/* Call often, on any thread, while there is an allowance. */
void paging_trim(World *world);
