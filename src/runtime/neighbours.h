/* What strands see of each other: their state as the step began, and a tree of boxes to find them by.
 *
 * The store itself is sorted in space, so each run of 8 rows is a leaf, each run of 8 leaves a node, and so on. The
 * strands of a pack then lie close together, and search the tree as one. Each step fits the boxes to the positions;
 * the rows are sorted again only after births, or when the boxes have changed much. A second tree holds the strands
 * that other ranks have sent. What a query finds in both is then put in order of id. */
#pragma once

#include "runtime/box.h"
#include "runtime/worker.h"

enum { FANOUT = 8, ROWS_PER_TWIG = FANOUT * FANOUT, MAX_LEVELS = 11 };

/* The summed sides of the boxes of a node's children. */
typedef struct {
    double now, when_sorted;
} Spread;

typedef struct {
    size_t first_row, count; /* of `Neighbours.rows` */
    Buffer leaves, nodes;
    uint32_t levels;              /* of nodes; those of level 0, the twigs, hold leaves */
    size_t first[MAX_LEVELS + 1]; /* node of each level */
} Tree;

/* Starts zeroed. */
typedef struct {
    Buffer rows; /* Context.neighbours */
    Buffer ids;  /* of those */
    Tree own;    /* rows of the store; later ones there are newborn */
    Tree foreign;
    Buffer spreads; /* of the own nodes */
} Neighbours;

/* A leaf has the x of its points, then their y, and then their z. `point` counts from the tree's first row. */
static inline char *tree_coordinate(const Tree *tree, uint32_t real_bytes, size_t point, uint32_t axis)
{
    return (char *)tree->leaves.items + ((point / FANOUT * 3 + axis) * FANOUT + point % FANOUT) * real_bytes;
}

/* The code that depends on the type of a real. */
typedef struct {
    size_t leaf_bytes, node_bytes;
    /* Orders a list of rows so that every aligned run whose length is a power of two is compact. */
    diderot_status (*sort)(World *world, Buffer *rows);
    /* Copies positions from the store to the leaves of an own twig. */
    void (*read_leaves)(const World *world, size_t twig);
    /* Fits a node to its children. Returns the spread. */
    double (*fit)(const Tree *tree, uint32_t level, size_t node);
    Service *query;
    Box (*bounds)(const Tree *tree);
    /* Appends the uint32_t numbers of the points in the box. Returns false when memory runs out. */
    bool (*list_inside)(const Tree *tree, const Box *box, Buffer *points);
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
/* Call when rows of the store have changed places, so that the next publishing sorts them. */
static inline void neighbours_forget_order(Neighbours *neighbours) { neighbours->own.levels = 0; }
char *neighbour_row(const World *world, size_t row);
void neighbours_free(Neighbours *neighbours);

/* After publishing: drop the strands of other ranks, add the present ones, and fit their tree. Adding takes the
 * `sphere_dim` reals of a position, and returns the shared row to fill in, or NULL when memory runs out. */
void neighbours_drop_foreign(World *world);
char *neighbours_add_foreign(World *world, uint64_t id, const char *position);
diderot_status neighbours_fit_foreign(World *world);
