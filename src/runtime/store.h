/* The strands of a program that steps together, in packs. A row's number is its pack's times the lanes, plus its lane.
 * Rows are in order of id until they are sorted in space. Dead rows stay until the next rearrangement. */
#pragma once

#include "runtime/buffer.h"
#include "runtime/world.h"

typedef struct {
    uint16_t active, stable; /* lanes */
} Members;

typedef struct {
    char *packs;
    uint64_t *ids;
    Members *members;
    size_t capacity; /* in packs */
    Charge charge;
} Rows;

/* Starts zeroed. */
typedef struct {
    Rows rows, spare;
    size_t count; /* of rows */
    bool is_shuffled;
    uint64_t started; /* strands below this id have run their start method */
    bool is_in_step;  /* a step was cancelled, at `next_pack` */
    size_t next_pack;
} Store;

static inline uint32_t store_members(const Store *store, size_t pack, StrandSet set)
{
    const Members members = store->rows.members[pack];
    return (set != SET_STABLE ? members.active : 0U) | (set != SET_ACTIVE ? members.stable : 0U);
}

void store_free(Store *store);
size_t store_pack_count(const World *world);
/* Of this process alone. */
uint64_t store_count_members(const World *world, StrandSet set);
/* Makes room for this many rows in all. New packs are not initialized. */
diderot_status store_reserve(World *world, uint64_t count);
/* After store_reserve: adds a row whose state is not yet set, and returns its pack. The world's counts stay. */
char *store_add_row(World *world, uint64_t id, bool is_stable);

/* Replaces the contents of `rows` with the uint32_t numbers of the rows in the set, ascending or in order of id. */
diderot_status store_list(const World *world, StrandSet set, Buffer *rows);
diderot_status store_list_by_id(const World *world, StrandSet set, Buffer *rows);
/* Keeps only the listed rows, in that order. */
diderot_status store_rearrange(World *world, const Buffer *rows);
/* Drops the dead, and puts the rest in order of id. */
diderot_status store_compact(World *world);
/* Whether so many rows are dead that dropping them pays. */
bool store_is_sparse(const World *world);
/* Adds the strands that the workers hold from `new`. */
diderot_status store_add_births(World *world);
