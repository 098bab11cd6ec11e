/* Unites the cubes of the halo finder that hold friends, in a forest that threads share without locks. */
#include <stdlib.h>

#include "base/guard.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "geometry/points/halos.h"

enum { GRAIN = 1 << 13, CELL_KEYS = 1 << CUBE_BITS, ROWS_AHEAD = 4, LOOK_AHEAD = 32, FILL = 4 };
enum { LARGE_CROWD = 256 };
enum { FEW_PAIRS = 32, FEW_MEMBERS = 6, FEW_NEIGHBOURS = 64 };

/* ---- The forest ---- */

ALWAYS_INLINE int32_t parent_of(_Atomic int32_t *parents, int32_t member)
{
    return atomic_load_explicit(&parents[member], memory_order_relaxed);
}

/* Halves the path as it goes. A race only stores another ancestor. */
ALWAYS_INLINE int32_t find_root(_Atomic int32_t *parents, int32_t member)
{
    for (;;) {
        const int32_t parent = parent_of(parents, member), above = parent_of(parents, parent);
        if (above == parent)
            return parent;
        atomic_store_explicit(&parents[member], above, memory_order_relaxed);
        member = above;
    }
}

void forest_unite(_Atomic int32_t *parents, int32_t a, int32_t b)
{
    for (;;) {
        a = find_root(parents, a);
        b = find_root(parents, b);
        int32_t later = a > b ? a : b;
        if (a == b || atomic_compare_exchange_weak(&parents[later], &later, a > b ? b : a))
            return;
    }
}

/* ---- Pairs of cubes, each named by its first member ---- */

typedef struct {
    Cubes cubes;
    double squared_length;
    _Atomic int32_t *parents;
    int32_t *ends; /* of the cube that starts at a member */
} Linking;

/* A point is only compared with a crowd if it is near the crowd's box. */
static bool crowds_link(const Linking *job, int32_t a, int32_t b)
{
    const double *positions = job->cubes.positions[0];
    double box[6];
    bound_points(positions + (3 * (int64_t)b), job->ends[b] - b, 3, 3, box);
    for (int64_t i = a; i < job->ends[a]; i++) {
        if (squared_distance_to_box(positions + (3 * i), box, 3) > job->squared_length)
            continue;
        if (job->ends[b] - b > LARGE_CROWD && guard_check())
            break;
        for (int64_t j = b; j < job->ends[b]; j++)
            if (squared_distance(positions + (3 * i), positions + (3 * j), 3) <= job->squared_length)
                return true;
    }
    return false;
}

ALWAYS_INLINE bool cubes_hold_friends(const Linking *job, int32_t a, int32_t b)
{
    const int32_t a_end = job->ends[a], b_end = job->ends[b];
    if (squared_distance(job->cubes.positions[a], job->cubes.positions[b], 3) <= job->squared_length)
        return true;
    const int64_t pairs = (int64_t)(a_end - a) * (b_end - b);
    if (pairs == 1)
        return false;
    if (pairs > FEW_PAIRS)
        return crowds_link(job, a, b);
    double least = __builtin_inf();
    for (int32_t i = a; i < a_end; i++)
        for (int32_t j = b; j < b_end; j++)
            least = lesser(least, squared_distance(job->cubes.positions[i], job->cubes.positions[j], 3));
    return least <= job->squared_length;
}

/* Cubes of one cell, from `begin` to `end`. */
typedef struct {
    int32_t begin, end;
    bool is_united;
} Cell;

/* `b` is a cube of another cell, or a later one of the same. */
ALWAYS_INLINE void link_to_cell(const Linking *job, Cell cell, int32_t b)
{
    for (int32_t a = cell.begin; a < cell.end; a = job->ends[a]) {
        if (find_root(job->parents, a) != find_root(job->parents, b)) {
            if (!cubes_hold_friends(job, a, b))
                continue;
            forest_unite(job->parents, a, b);
        }
        if (cell.is_united)
            return;
    }
}

/* ---- Sweeping ---- */

ALWAYS_INLINE Key key_at(const Cubes *cubes, int64_t member, bool is_wide)
{
    return ((Key)(is_wide ? cubes->high_words[member] : 0) << 64) | cubes->keys[member];
}

ALWAYS_INLINE bool is_before(const Cubes *cubes, int64_t member, Key key, bool is_wide)
{
    return is_wide ? key_at(cubes, member, true) < key : cubes->keys[member] < (uint64_t)key;
}

static int32_t first_from(const Cubes *cubes, Key key)
{
    int64_t begin = 0;
    for (int64_t end = cubes->count; begin < end;) {
        const int64_t middle = begin + ((end - begin) / 2);
        if (is_before(cubes, middle, key, cubes->high_words))
            begin = middle + 1;
        else
            end = middle;
    }
    return (int32_t)begin;
}

static Key cell_key_at(const Cubes *cubes, int64_t member)
{
    return key_at(cubes, member, cubes->high_words) & ~(Key)(CELL_KEYS - 1);
}

/* Moves a bound of a range of members to that of a cell. */
static int32_t cell_bound(const Cubes *cubes, int64_t member)
{
    return member < cubes->count ? first_from(cubes, cell_key_at(cubes, member)) : (int32_t)member;
}

/* Few members are passed at a time, and how many cannot be predicted, so they are counted. */
ALWAYS_INLINE int32_t advance(const Cubes *cubes, int32_t member, Key key, bool is_wide)
{
    int32_t passed = 0;
    do {
        passed = 0;
#pragma GCC unroll 4
        for (int32_t i = 0; i < KEY_PADDING; i++)
            passed += is_before(cubes, member + i, key, is_wide);
        member += passed;
    } while (passed == KEY_PADDING);
    return member;
}

/* Members from `begin` to `end`, which make whole cubes. */
typedef struct {
    int32_t begin, end;
} Run;

static Cell link_inside_crowded(const Linking *job, Run run)
{
    Cell cell = {run.begin, job->ends[run.begin], false};
    for (; cell.end < run.end; cell.end = job->ends[cell.end])
        link_to_cell(job, cell, cell.end);
    cell.is_united = true;
    for (int32_t cube = job->ends[run.begin]; cube < run.end; cube = job->ends[cube])
        cell.is_united &= find_root(job->parents, cube) == find_root(job->parents, run.begin);
    return cell;
}

/* The first run starts with the cell itself. */
static void link_crowded(const Linking *job, int32_t end, const Run *runs, uint32_t count)
{
    const Cell cell = link_inside_crowded(job, (Run){runs->begin, end});
    for (uint32_t r = 0; r < count; r++)
        for (int32_t b = r ? runs[r].begin : end; b < runs[r].end; b = job->ends[b])
            link_to_cell(job, cell, b);
}

/* With few members, it is quicker to measure all pairs than to branch on which of them matter. */
static void link_sparse(const Linking *job, int32_t end, const Run *runs, uint32_t count)
{
    int32_t others[FEW_NEIGHBOURS + FILL], total = 0;
    for (uint32_t r = 0; r < count; r++) {
        const int32_t size = runs[r].end - runs[r].begin;
        for (int32_t i = 0; i < size; i += FILL)
            for (int32_t j = i; j < i + FILL; j++)
                others[total + j] = runs[r].begin + j;
        total += size;
    }
    const double *positions = job->cubes.positions[0], squared_length = job->squared_length;
    for (int32_t place = 0; place < end - runs->begin; place++) {
        const double *own = positions + (3 * ((int64_t)runs->begin + place));
        uint64_t friends = 0;
        for (int32_t i = total; --i > place;)
            // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): the runs hold at most FEW_NEIGHBOURS members
            friends += friends + (squared_distance(own, positions + (3L * others[i]), 3) <= squared_length);
        for (; friends; friends &= friends - 1)
            forest_unite(job->parents, runs->begin + place, others[place + 1 + __builtin_ctzll(friends)]);
    }
}

ALWAYS_INLINE void link_cell(const Linking *job, int32_t begin, Key key, const int32_t *cursors, const Key *steps,
                             uint32_t rows, int32_t end, bool is_wide)
{
    Run runs[1 + ROWS_AHEAD] = {{begin, advance(&job->cubes, end, key + (2 * CELL_KEYS), is_wide)}};
    int64_t total = runs->end - begin;
    uint32_t count = 1;
    for (; rows; rows &= rows - 1, count++) {
        const int32_t r = __builtin_ctz(rows);
        runs[count] = (Run){cursors[r], advance(&job->cubes, cursors[r], key + steps[r] + (3 * CELL_KEYS), is_wide)};
        total += runs[count].end - cursors[r];
    }
    (total <= FEW_NEIGHBOURS && end - begin <= FEW_MEMBERS ? link_sparse : link_crowded)(job, end, runs, count);
}

/* Each cell looks at the half of its neighbours that come later: the next in its row, and three in each of four rows.
 * Those move forward as the cell does, so a cursor follows each row. */
ALWAYS_INLINE void sweep(const Linking *job, int32_t begin, int32_t end, bool is_wide)
{
    const Cubes cubes = job->cubes;
    const Key row = cubes.row_step, layer = cubes.layer_step;
    const Key steps[ROWS_AHEAD] = {row - CELL_KEYS, layer - row - CELL_KEYS, layer - CELL_KEYS,
                                   layer + row - CELL_KEYS};
    int32_t cursors[ROWS_AHEAD];
    for (uint32_t r = 0; r < ROWS_AHEAD; r++)
        cursors[r] = first_from(&cubes, cell_key_at(&cubes, begin) + steps[r]);
    while (begin < end) {
        const Key key = key_at(&cubes, begin, is_wide) & ~(Key)(CELL_KEYS - 1);
        uint32_t rows = 0; /* a bit for each that holds a neighbour */
#pragma GCC unroll 4
        for (uint32_t r = 0; r < ROWS_AHEAD; r++) {
            cursors[r] = advance(&cubes, cursors[r], key + steps[r], is_wide);
            rows |= (uint32_t)is_before(&cubes, cursors[r], key + steps[r] + (3 * CELL_KEYS), is_wide) << r;
        }
        __builtin_prefetch(cubes.positions + cursors[ROWS_AHEAD - 1] + LOOK_AHEAD);
        int32_t next = begin + 1;
        if (rows | is_before(&cubes, next, key + (2 * CELL_KEYS), is_wide)) {
            next = advance(&cubes, next, key + CELL_KEYS, is_wide);
            link_cell(job, begin, key, cursors, steps, rows, next, is_wide);
        }
        begin = next;
    }
}

static void sweep_range(void *data, int64_t begin, int64_t end, uint32_t seat)
{
    (void)seat;
    const Linking *job = data;
    const int32_t first = cell_bound(&job->cubes, begin), last = cell_bound(&job->cubes, end);
    if (job->cubes.high_words)
        sweep(job, first, last, true);
    else
        sweep(job, first, last, false);
}

static void plant_range(void *data, int64_t begin, int64_t end, uint32_t seat)
{
    (void)seat;
    const Linking job = *(const Linking *)data;
    const bool is_wide = job.cubes.high_words;
    const int32_t last = cell_bound(&job.cubes, end);
    int32_t cube = cell_bound(&job.cubes, begin);
    for (int32_t member = cube; member < last; member++) {
        cube = key_at(&job.cubes, member, is_wide) == key_at(&job.cubes, cube, is_wide) ? cube : member;
        atomic_store_explicit(&job.parents[member], cube, memory_order_relaxed);
        job.ends[cube] = member + 1;
    }
}

diderot_status cubes_link(const Cubes *cubes, const HaloRequest *request, _Atomic int32_t *parents)
{
    Linking job = {*cubes, request->linking_length * request->linking_length, parents,
                   memory_new(cubes->count, sizeof(int32_t), "the halo finder")};
    if (!job.ends)
        return DIDEROT_ERR_MEMORY;
    parallel_for(cubes->count, GRAIN, request->threads, plant_range, &job);
    const diderot_status status = parallel_for_long(cubes->count, GRAIN, request->threads, sweep_range, &job);
    memory_free(job.ends);
    return status;
}
