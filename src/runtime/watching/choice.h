/* Strands as a user names them: by values of the iterators, or by id. */
#pragma once

#include "image/array.h"
#include "runtime/world.h"

/* A box of the iterators' positions, or with a `rank` of 0 just a range of ids. */
typedef struct {
    uint64_t lowest, highest; /* ids */
    uint32_t rank;
    uint64_t first[ARRAY_MAX_AXES], last[ARRAY_MAX_AXES];
} StrandChoice;

/* Once the iterators are known. `text` is like `12,40`; if `allows_many`, also like `0..15,40..47` or `all`. */
diderot_status choice_read(const World *world, const char *text, bool allows_many, StrandChoice *choice);
/* Neighbours in the middle, about a thousand; all if there are few. */
StrandChoice choice_of_sample(const World *world);
uint32_t choice_lanes(const StrandChoice *choice, const World *world, uint32_t mask, const uint64_t *ids);
