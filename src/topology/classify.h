/* The first stage of a slab: each point's way up, and the parts of its upper link. */
#pragma once

#include "topology/link.h"

enum { NO_SLOT = 127, WIDEST_VECTOR = 32 };

/* Some layers of the last axis. Each array is indexed from the first point of the first of them. */
typedef struct {
    const Link *link;
    int64_t first_layer, point_count;
    uint32_t key_bytes;
    /* Also holds the layer before and the layer after, where the grid has them. It may be read up to two layers and
     * WIDEST_VECTOR keys beyond either end. */
    const void *keys;

    /* The results. */
    uint8_t *up;    /* the slot of the highest neighbour if that is higher than the point, or else NO_SLOT */
    uint8_t *parts; /* the connected parts of the higher neighbours: 0 at a maximum, 2 or more at a saddle */
} Slab;

/* Fills `up` and `parts`. It is called from outside any job. */
typedef struct {
    diderot_status (*classify)(void *context, const Slab *slab, uint32_t threads);
    void *context;
    diderot_status (*wait)(void *context); /* NULL, or `classify` only starts the work that this waits for */
} Classifier;

typedef struct {
    int64_t least, most;
} KeyRange;

/* The loops for one width of key and one kind of CPU. */
typedef struct {
    /* Turns samples into keys, in place, and widens `range` to hold them. */
    void (*encode)(const KeyCode *code, void *samples, int64_t count, KeyRange *range);
    void (*classify)(const Slab *slab, int64_t begin, int64_t end);
} Loops;

/* By the logarithm of a key's bytes. Only x86-64 has the second. */
extern const Loops portable_loops[4], avx2_loops[4];

const Loops *loops_for(uint32_t key_bytes, bool is_portable);
Classifier cpu_classifier(const Loops *loops);

/* For `count` points from `begin` on, a bit for each axis that the point is at the start of, and at the end of. */
void slab_borders(const Slab *slab, int64_t begin, int64_t count, uint8_t *at_start, uint8_t *at_end);
