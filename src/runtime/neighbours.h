/* What strands see of each other: their state as the step began, and a tree of boxes to find them by.
 *
 * The store itself is sorted in space, so each run of 8 rows is a leaf, each run of 8 leaves a node, and so on. The
 * strands of a pack then lie close together, and search the tree as one. Each step fits the boxes to the positions;
 * the rows are sorted again only after births, or when the boxes have changed much. */
#pragma once

#include "runtime/worker.h"

enum { FANOUT = 8, ROWS_PER_TWIG = FANOUT * FANOUT, MAX_LEVELS = 11 };
enum { MOST_IN_ID_ORDER = 20 }; /* up to so many strands, the language fixes the order of a query's result */

/* The summed sides of the boxes of a node's children. */
typedef struct {
    double now, when_sorted;
} Spread;

/* Starts zeroed. */
typedef struct {
    Buffer rows;  /* Context.neighbours */
    size_t count; /* of rows; later ones in the store are newborn */
    Buffer leaves, nodes, spreads;
    uint32_t levels;              /* of nodes; those of level 0, the twigs, hold leaves */
    size_t first[MAX_LEVELS + 1]; /* node of each level */
} Neighbours;

/* The code that depends on the type of a real. */
typedef struct {
    size_t leaf_bytes, node_bytes;
    /* Orders a list of rows so that every aligned run whose length is a power of two is compact. */
    diderot_status (*sort)(World *world, Buffer *rows);
    /* Fits a twig and its leaves to the store, or a higher node to its children. Returns the spread. */
    double (*fit)(World *world, uint32_t level, size_t node);
    Service *query;
} Space;

/* All give the same results. The last two exist only on x86-64. */
extern const Space space_of_floats, space_of_doubles, avx2_space_of_floats, avx2_space_of_doubles;

typedef int32_t LeafRows __attribute__((vector_size(FANOUT * sizeof(int32_t)), aligned(sizeof(int32_t)), may_alias));

/* For each byte: the places of its set bits, and their number. Filled before the first query. */
extern struct BitLists {
    alignas(CACHE_LINE) LeafRows places[1 << FANOUT];
    uint8_t counts[1 << FANOUT];
} bit_lists;

const Space *space_of(const World *world);

/* Makes the store's present state what queries see. May rearrange the store. */
diderot_status neighbours_publish(World *world);
/* Takes assigned state that neighbours read back to its published value, as a global stabilize does. */
void neighbours_restore(const World *world, size_t pack, uint32_t mask);
void neighbours_free(Neighbours *neighbours);
