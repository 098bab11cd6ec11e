/* Strands that cannot observe each other. They are created as they are needed, and run until they stop. Only their
 * outputs are kept, unless a run ends while they are active. */
#pragma once

#include "runtime/outputs.h"
#include "runtime/worker.h"

/* Starts zeroed. */
typedef struct {
    Column *columns; /* one for each output, indexed by id */
    uint32_t column_count;
    uint8_t *statuses; /* StrandStatus by id; NULL for a grid */
    Charge charge;     /* for those */

    Buffer parked;     /* Parked */
    uint64_t *resumed; /* NULL, or a bit for each id: those that a checkpoint gave, which tiles then leave out */
    uint64_t next_tile;
    bool is_all_created;
    uint64_t longest; /* the most steps that a strand has taken */
} Independent;

static inline uint64_t id_words(uint64_t ids) { return (ids / 64) + 1; }
static inline uint64_t id_bit(uint64_t id) { return (uint64_t)1 << id % 64; }

/* For SET_ALL or SET_STABLE. All strands of a grid count. */
static inline bool independent_is_in(const Independent *strands, uint64_t id, StrandSet set)
{
    const StrandStatus status = strands->statuses ? strands->statuses[id] : STRAND_STABLE;
    return status == STRAND_STABLE || (status == STRAND_ACTIVE && set == SET_ALL);
}

static inline const Column *independent_column(const Independent *strands, const Variable *output)
{
    const Column *column = strands->columns;
    while (column->variable != output)
        column++;
    return column;
}

/* Whether strands can be created on demand, unseen. If not, they begin in the store. */
bool independent_is_lazy(const World *world);
/* Whether strands may print as they update. */
bool independent_prints(const World *world);
diderot_status independent_start(World *world);
/* The step at which prints are next put in order. */
uint64_t independent_end_of_round(const World *world);
diderot_status independent_run(World *world);
/* Creates the strands that have not been, so that every column is filled. */
diderot_status independent_create_all(World *world);
void independent_trace(World *world, Collection *collection);
void independent_free(Independent *independent);
