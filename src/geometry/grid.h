/* An image's or a field's grid as the operators see it: x is the axis that is fastest in memory, and axes of length one
 * are left out. A row runs along x, and row (y, z) has the number y + z · size[1]. */
#pragma once

#include "geometry/cases.h"
#include "geometry/source.h"

/* An array on the grid. */
typedef struct {
    const Array *array;
    int64_t strides[3];
    int64_t steps[MOST_STEPS + 1]; /* bytes to each corner of a cell */
} GridArray;

typedef struct {
    const Dataset *source;
    uint32_t dim, world_dim; /* of a cell, and of a point */
    uint32_t axes[3];        /* the image's axis for each of ours */
    uint32_t ranks[3];       /* the same, counting only those that are longer than one */
    int64_t size[3];         /* the last is 1 if `dim` is 2 */
    int64_t first_layer;     /* of a slab: where it lies on the last axis of the whole grid */
    int64_t rows, row_words; /* a row has a bit for each sample, in this many words */
    int64_t row_grain;       /* the rows that are worth a thread */
    double to_world[4][3];   /* a step along each axis, and then the origin */
    double to_normal[3][3];  /* the same for a gradient, up to its length */
    bool is_mirrored;        /* in the image's order of axes */
    bool has_avx2;
    GridArray values, coordinates; /* each only if the source has it */
} Grid;

diderot_status grid_make(const Dataset *source, Grid *grid);
/* This rank's share of the layers of the last axis, as a grid to classify and to count on. Two more layers follow where
 * there are any: the crossings of the first are corners of its cells, and numbering them takes the second. Stores the
 * number of its own rows, which may be 0. */
Grid grid_slab(const Grid *whole, int64_t *own_rows);
GridArray grid_array(const Grid *grid, const Array *array);
/* Whether our axes, in our order, are left-handed in the world. */
bool grid_is_left_handed(const Grid *grid);

static inline const char *grid_sample(const GridArray *view, int64_t x, int64_t y, int64_t z)
{
    return view->array->data + (x * view->strides[0]) + (y * view->strides[1]) + (z * view->strides[2]);
}

/* Of a curvilinear grid: what `to_normal` is at a sample. */
void grid_normal_map(const Grid *grid, const int64_t at[3], double to_normal[3][3]);

/* ---- Bits ---- */

/* The bits of word `word` that stand for the first `count` samples of a row. */
static inline uint64_t first_bits(int64_t count, int64_t word)
{
    const int64_t left = count - (64 * word);
    return left >= 64 ? ~(uint64_t)0 : left > 0 ? ((uint64_t)1 << left) - 1 : 0;
}

/* Each sample's neighbour along x. The last one's means nothing. */
static inline uint64_t next_bits(const uint64_t *word) { return word[0] >> 1 | word[1] << 63; }

/* A bit for each sample, with one spare word at the end. Bits past the end of a row are 0. NULL on failure. */
uint64_t *grid_new_bits(const Grid *grid);

typedef struct {
    double low, high;
    uint64_t *bits;
} Band;

/* Sets the bits of the samples that lie in each closed range, sampling a field once for all of them. Unless `numbers`
 * is NULL, it gets new bits for the samples that are not NaN, or NULL if they all are numbers. */
diderot_status grid_classify(const Grid *grid, const Band *bands, size_t count, uint64_t **numbers);

/* ---- Points ---- */

enum { BATCH = 128 };

/* Consecutive points of a result. Each is a share `t` of the way from a sample to a corner of its cell. */
typedef struct {
    int64_t first;
    int count;
    int32_t at[3][BATCH];
    int32_t steps[BATCH];
    double t[BATCH];
} Batch;

/* Adds an array to the mesh for each that the source carries: of reals, or else of its own type. */
diderot_status allocate_carried(const Dataset *source, bool as_reals, Mesh *mesh);
/* The bytes that those take for each point. */
double carried_bytes(const Dataset *source);
/* Where scalar `component` of a value lies, in an array whose first `dim` axes are not a value's. */
int64_t component_offset(const Array *array, uint32_t dim, int64_t component);

/* ---- Loops that are compiled for each kind of CPU ---- */

#if defined(__x86_64__)
#define KERNEL_FOR(grid, name) ((grid)->has_avx2 ? name##_avx2 : name##_portable)
#else
#define KERNEL_FOR(grid, name) name##_portable
#endif

#if defined(FOR_AVX2)
#define KERNEL(name) name##_avx2
#else
#define KERNEL(name) name##_portable
#endif

#define DECLARE_KERNEL(Type, name) Type name##_portable, name##_avx2

/* Rows [begin, end) of `values` go to the same rows of the band's bits. Returns whether it met a NaN. */
typedef bool ClassifyRows(const Grid *grid, const GridArray *values, const Band *band, int64_t begin, int64_t end);
DECLARE_KERNEL(ClassifyRows, classify_rows);

/* Sets `t` to where the image's samples cross `level`, and stores the normals if the mesh has them. */
typedef void MeasureBatch(const Grid *grid, double level, Batch *batch, const Mesh *mesh);
DECLARE_KERNEL(MeasureBatch, measure_batch);

/* Stores the points, and what is carried. */
typedef void PlaceBatch(const Grid *grid, const Batch *batch, const Mesh *mesh);
DECLARE_KERNEL(PlaceBatch, place_batch);
