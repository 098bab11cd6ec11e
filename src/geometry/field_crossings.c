/* Where a field crosses a level along edges of its grid. Each root is bracketed by its edge, so the search cannot fail,
 * needs no derivative, and leaves the mesh's topology as it is. All edges of a chunk are probed together. */
#include <stdlib.h>

#include "base/memory.h"
#include "geometry/flying_edges.h"
#include "geometry/samples.h"
#include "geometry/vectors.h"

enum { CHUNK = 1 << 16, MOST_ROUNDS = 60, ROOTS_TO_SHARE = 16 * BATCH };

/* Shares of an edge, with the field's excess over the level there. */
typedef struct {
    double newest, other, dropped; /* the first two bracket the root */
    double at_newest, at_other, at_dropped;
    double t;   /* the next place to probe, and in the end the root */
    bool rises; /* along the edge */
    bool is_done;
} Root;

typedef struct {
    const Grid *grid;
    const Mesh *mesh;
    double level, tolerance;
    const GridEdge *edges; /* of the chunk */
    int64_t first, count;
    int round;

    Root roots[CHUNK];
    int32_t open[CHUNK]; /* the roots that the next probe is for */
    int64_t open_count;
    double positions[3 * CHUNK], values[3 * CHUNK], gradients[3 * CHUNK];
    double shift[3]; /* of the positions, in index space */
} Search;

static void locate(void *data, int64_t begin, int64_t end, uint32_t seat)
{
    (void)seat;
    Search *search = data;
    const Grid *grid = search->grid;
    for (int64_t i = begin; i < end; i++) {
        const GridEdge *edge = &search->edges[search->open[i]];
        const double t = search->roots[search->open[i]].t;
        for (uint32_t row = 0; row < grid->world_dim; row++) {
            double position = grid->to_world[3][row];
            for (uint32_t axis = grid->dim; axis-- > 0;)
                position +=
                    grid->to_world[axis][row] * (edge->at[axis] + ((edge->step >> axis & 1) * t) + search->shift[axis]);
            search->positions[(i * grid->world_dim) + row] = position;
        }
    }
}

static diderot_status probe_open(Search *search, const Probe *probe, double *values)
{
    parallel_for(search->open_count, ROOTS_TO_SHARE, search->grid->source->threads, locate, search);
    return probe->evaluate(probe, search->positions, search->open_count, values);
}

/* ---- Roots ---- */

/* Chandrupatla's rule: inverse quadratic interpolation where it is monotonic, and otherwise bisection. */
static double next_share(const Root *root)
{
    const double a = root->at_newest, b = root->at_other, c = root->at_dropped;
    const double place = (root->newest - root->other) / (root->dropped - root->other), value = (a - b) / (c - b);
    if (!(value * value < place && (1 - value) * (1 - value) < 1 - place))
        return 0.5;
    return (a / (b - a) * c / (b - c)) +
           ((root->dropped - root->newest) / (root->other - root->newest) * a / (c - a) * b / (c - b));
}

static void narrow(Root *root, double excess, double tolerance)
{
    if (isnan(excess) || excess == 0) {
        root->is_done = true;
        return;
    }
    const bool replaces_newest = (excess >= 0) == (root->at_newest >= 0);
    root->dropped = replaces_newest ? root->newest : root->other;
    root->at_dropped = replaces_newest ? root->at_newest : root->at_other;
    if (!replaces_newest) {
        root->other = root->newest;
        root->at_other = root->at_newest;
    }
    root->newest = root->t;
    root->at_newest = excess;
    const double width = root->other - root->newest, margin = tolerance / fabs(width);
    root->is_done = margin > 0.5;
    const double share =
        root->is_done ? crossing_share(excess, root->at_other, 0) : fmin(fmax(next_share(root), margin), 1 - margin);
    root->t = root->newest + (share * width);
}

/* Rounds 0 and 1 have probed the ends. */
static void take_values(void *data, int64_t begin, int64_t end, uint32_t seat)
{
    (void)seat;
    Search *search = data;
    for (int64_t i = begin; i < end; i++) {
        Root *root = &search->roots[search->open[i]];
        const double excess = search->values[i] - search->level;
        if (search->round == 0) {
            *root = (Root){.other = 0, .at_other = excess, .t = 1};
        } else if (search->round == 1) {
            root->newest = 1;
            root->at_newest = excess;
            root->rises = excess > root->at_other;
            root->t = crossing_share(root->at_other, excess, 0);
            root->is_done = !(root->rises ? root->at_other < 0 && excess > 0 : root->at_other > 0 && excess < 0);
        } else {
            narrow(root, excess, search->tolerance);
        }
    }
}

static void open_all(Search *search)
{
    search->open_count = search->count;
    for (int32_t i = 0; i < search->count; i++)
        search->open[i] = i;
}

static diderot_status find_roots(Search *search, int rounds)
{
    const Dataset *source = search->grid->source;
    open_all(search);
    for (int64_t i = 0; i < search->count; i++)
        search->roots[i].t = 0;
    for (search->round = 0; search->round < rounds && search->open_count; search->round++) {
        const diderot_status status = probe_open(search, &source->probe, search->values);
        if (status)
            return status;
        parallel_for(search->open_count, ROOTS_TO_SHARE, source->threads, take_values, search);
        int64_t kept = 0;
        for (int64_t i = 0; i < search->open_count; i++) {
            search->open[kept] = search->open[i];
            kept += !search->roots[search->open[i]].is_done;
        }
        search->open_count = kept;
    }
    return DIDEROT_OK;
}

/* ---- Normals ---- */

/* For a field with no derivative: central differences across one cell. The result is a gradient up to its length. */
static diderot_status estimate_gradients(Search *search)
{
    const Grid *grid = search->grid;
    memset(search->gradients, 0, sizeof search->gradients);
    diderot_status status = DIDEROT_OK;
    for (uint32_t axis = 0; axis < grid->dim && !status; axis++) {
        search->shift[axis] = 0.5;
        status = probe_open(search, &grid->source->probe, search->values);
        search->shift[axis] = -0.5;
        if (!status)
            status = probe_open(search, &grid->source->probe, search->values + CHUNK);
        search->shift[axis] = 0;
        for (int64_t i = 0; i < search->count && !status; i++)
            for (uint32_t row = 0; row < grid->world_dim; row++)
                search->gradients[(i * grid->world_dim) + row] +=
                    (search->values[CHUNK + i] - search->values[i]) * grid->to_normal[axis][row];
    }
    return status;
}

static void store_normal(const Search *search, int64_t i)
{
    const Grid *grid = search->grid;
    const int64_t dim = grid->world_dim;
    double normal[3] = {0};
    for (int row = 0; row < dim; row++)
        normal[row] = -search->gradients[(i * dim) + row];
    if (!normalize(normal)) {
        for (int row = 0; row < 3; row++) {
            normal[row] = 0;
            for (int axis = 0; axis < 3; axis++)
                normal[row] += (search->roots[i].rises ? 1 : -1) * (search->edges[i].step >> axis & 1) *
                               grid->to_normal[axis][row];
        }
        normalize(normal);
    }
    for (int row = 0; row < dim; row++)
        set_real(search->mesh->normals, ((search->first + i) * dim) + row, normal[row]);
}

static void store_points(void *data, int64_t begin, int64_t end, uint32_t seat)
{
    (void)seat;
    const Search *search = data;
    Batch batch = {.first = search->first + begin, .count = (int)(end - begin)};
    for (int i = 0; i < batch.count; i++) {
        for (int axis = 0; axis < 3; axis++)
            batch.at[axis][i] = search->edges[begin + i].at[axis];
        batch.steps[i] = search->edges[begin + i].step;
        batch.t[i] = search->roots[begin + i].t;
        if (search->mesh->normals)
            store_normal(search, begin + i);
    }
    KERNEL_FOR(search->grid, place_batch)(search->grid, &batch, search->mesh);
}

static diderot_status solve_chunk(Search *search, bool refines)
{
    const Dataset *source = search->grid->source;
    diderot_status status = find_roots(search, refines ? MOST_ROUNDS : 2);
    open_all(search);
    if (!status && search->mesh->normals)
        status = source->gradient.evaluate ? probe_open(search, &source->gradient, search->gradients)
                                           : estimate_gradients(search);
    if (!status)
        parallel_for(search->count, BATCH, source->threads, store_points, search);
    return status;
}

diderot_status solve_crossings(const Grid *grid, double level, bool refines, const GridEdge *edges, const Mesh *mesh)
{
    Search *search = memory_new(1, sizeof *search, "the search for crossings");
    if (!search)
        return DIDEROT_ERR_MEMORY;
    search->grid = grid;
    search->mesh = mesh;
    search->level = level;
    /* The last step is a secant, whose error is about the square of this. */
    search->tolerance = grid->source->real == SAMPLE_F32 ? 2e-4 : 1e-8;
    memset(search->shift, 0, sizeof search->shift);
    diderot_status status = DIDEROT_OK;
    for (int64_t first = 0, total = mesh_point_count(mesh); first < total && !status; first += CHUNK) {
        search->first = first;
        search->count = total - first < CHUNK ? total - first : CHUNK;
        search->edges = edges + first;
        status = solve_chunk(search, refines);
    }
    memory_free(search);
    return status;
}
