/* The nodes and arcs of a graph, as flat arrays. Extrema and saddles are numbered in the order of their points. */
#pragma once

#include "topology/classify.h"
#include "topology/column.h"

typedef enum {
    EXTREMUM_POINTS, /* int64_t */
    SADDLE_POINTS,   /* int64_t */
    ARC_ENDS,        /* int64_t numbers of extrema, saddle by saddle */
    EXTREMUM_VALUES, /* samples */
    SADDLE_VALUES,   /* samples */
    SADDLE_DEGREES,  /* uint8_t counts of arcs */
    COLUMN_COUNT,
} ColumnName;

typedef struct {
    Grid grid;
    KeyRange range; /* of all the samples */
    Column columns[COLUMN_COUNT];
} Tables;

static inline void tables_init(Tables *tables, const Grid *grid)
{
    const uint32_t value = sample_bytes(grid->sample), bytes[COLUMN_COUNT] = {8, 8, 8, value, value, 1};
    *tables = (Tables){.grid = *grid, .range = {INT64_MAX, INT64_MIN}};
    for (int name = 0; name < COLUMN_COUNT; name++)
        tables->columns[name].item_bytes = bytes[name];
}

static inline void tables_free(Tables *tables)
{
    for (int name = 0; name < COLUMN_COUNT; name++)
        column_close(&tables->columns[name]);
}

static inline int64_t extremum_count(const Tables *tables) { return tables->columns[EXTREMUM_POINTS].count; }
static inline int64_t saddle_count(const Tables *tables) { return tables->columns[SADDLE_POINTS].count; }
static inline int64_t arc_count(const Tables *tables) { return tables->columns[ARC_ENDS].count; }
