/* What the two halves of the reader of our own traces share. trace/records.h is the format. */
#pragma once

#include "base/map.h"
#include "trace/figures/events.h"
#include "trace/figures/input.h"
#include "trace/records.h"

/* Far above anything real, and low enough that sums and products of coordinates cannot overflow. */
#define MOST_CELLS ((uint64_t)1 << 48)
enum { MOST_SITES = 1 << 16, MOST_LANES = 32 };

typedef struct {
    TraceProbeSite site;
    uint32_t line; /* an index into `Figures.lines` */
} ProbeSite;

typedef struct {
    TraceStoreSite site;
    const uint32_t *probes, *states;
} StoreSite;

typedef struct {
    TraceInput *input;
    Figures *figures;
    const TraceRecord *record; /* the one being read */
    uint32_t thread;
    TraceProgram program;
    uint64_t grid_width;
    uint64_t sizes[MAX_FUNCTIONS][MAX_AXES];
    LIST(ProbeSite) probe_sites;
    LIST(StoreSite) store_sites;
    uint64_t parent_count; /* of all store sites */
    Map lines;             /* from a line to its index plus 1 */
    bool has_totals;
    struct Vector **vectors; /* each worker's latest, or NULL */
    struct LastProbe *last_probes;
} Reading;

/* The record, once it is known to hold `fixed` bytes and then `count` items of `size`. */
const void *reading_record(const Reading *reading, size_t fixed, uint64_t count, size_t size);
/* Fails unless `index` is below `count`. */
void reading_check_index(const Reading *reading, uint64_t index, uint64_t count, const char *what);

void read_vector(Reading *reading);
void read_probes(Reading *reading);
void read_stores(Reading *reading);
/* Reports the stores that wait for the end of their vector. */
void finish_vectors(Reading *reading);
