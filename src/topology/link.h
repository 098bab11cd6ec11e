/* A point's neighbours in the Freudenthal triangulation: those whose difference from it is in {0,1}^n or {0,-1}^n. */
#pragma once

#include "topology/grid.h"

enum { LINK_MAX_SLOTS = (2 << GRID_MAX_DIM) - 2, LINK_TABLE_DIM = 3, LINK_TABLE_SLOTS = 14, LINK_TABLE_PARTS = 6 };

typedef unsigned __int128 SlotSet;

/* For every set of slots, in up to LINK_TABLE_DIM dimensions. */
typedef struct {
    uint8_t counts[1 << LINK_TABLE_SLOTS];
    uint16_t parts[1 << LINK_TABLE_SLOTS][LINK_TABLE_PARTS];
} LinkTable;

/* Slots are in the order that settles ties: of equal keys the later slot is higher, and the point itself stands between
 * the two halves. */
typedef struct {
    uint32_t dim; /* the grid's without its axes of length one, but at least 2 */
    int64_t shape[GRID_MAX_DIM];
    uint32_t grid_axis[GRID_MAX_DIM]; /* for those longer than one */
    int64_t layer;                    /* the points that have one index on the last axis */

    uint32_t slots;
    int64_t offsets[LINK_MAX_SLOTS];
    uint8_t axes[LINK_MAX_SLOTS]; /* a bit for each axis that the slot moves along */
    bool is_reversed;             /* the first half of the slots moves forwards, as in a graph of minima */
    SlotSet adjacent[LINK_MAX_SLOTS];
    SlotSet outside[GRID_MAX_DIM][2]; /* the slots that a point lacks at the start and at the end of each axis */
    uint64_t reach[8][256];           /* where a set fits a word: what each byte of it holds or is adjacent to */
    const LinkTable *table;           /* NULL above LINK_TABLE_DIM */
} Link;

void link_init(Link *link, const Grid *grid);

static inline uint32_t first_slot(SlotSet set)
{
    return (uint32_t)((uint64_t)set ? __builtin_ctzll((uint64_t)set) : 64 + __builtin_ctzll((uint64_t)(set >> 64)));
}

/* The connected part of `set`, which is not empty, that holds its first slot. */
static inline SlotSet link_first_part(const Link *link, SlotSet set)
{
    SlotSet part = set & -set;
    for (SlotSet waiting = part; waiting && part != set;) {
        const SlotSet added = link->adjacent[first_slot(waiting)] & set & ~part;
        part |= added;
        waiting = (waiting & (waiting - 1)) | added;
    }
    return part;
}

/* The number of parts of a set that fits in 4 or 8 `bytes`. Each step floods from all slots at once. */
__attribute__((always_inline)) static inline uint8_t link_count_parts(const Link *link, uint64_t set, const int bytes)
{
    uint8_t count = 0;
    for (; set; count++) {
        uint64_t part = (set & -set) | ((uint64_t)link->adjacent[__builtin_ctzll(set)] & set), before = 0;
        do {
            /* Two steps to a test, which is hard to predict. */
            for (int step = 0; step < 2; step++) {
                before = part;
                for (int byte = 0; byte < bytes; byte++)
                    part |= link->reach[byte][(uint8_t)(before >> (8 * byte))] & set;
            }
        } while (part != before && part != set);
        set ^= part;
    }
    return count;
}
