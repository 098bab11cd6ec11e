/* Sorts points into the cubes of the halo finder. */
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "geometry/points/halos.h"

enum { GRAIN = 1 << 15, LOOK_AHEAD = 24, BYTES_PER_MEMBER = 72 };

/* Up to this many cubes along an axis, rounding moves a point by far less than the margin of a cube's side. */
static const double most_cubes = 0x1p40, side_margin = 0.99;

typedef struct {
    int32_t id;
    uint32_t shifts; /* a bit for each axis along which it lies a period further */
} Ghost;

typedef struct {
    HaloRequest request;
    double origin[3], cubes_per_unit;
    Ghost *ghosts; /* member n + g is ghost g */
    Cubes *cubes;
} Sorting;

ALWAYS_INLINE bool is_periodic(const HaloRequest *request)
{
    return request->periods[0] + request->periods[1] + request->periods[2] > 0;
}

ALWAYS_INLINE void load_wrapped(const HaloRequest *request, int64_t id, double *position)
{
    position[2] = 0;
    if (request->points->dim == 3)
        load_point(request->points, id, 3, position);
    else
        load_point(request->points, id, 2, position);
    for (uint32_t axis = 0; is_periodic(request) && axis < 3; axis++)
        position[axis] = wrapped(position[axis], request->periods[axis]);
}

/* ---- Ghosts ---- */

/* The axes along which a point is near enough to the lower face for friends beyond it. */
static uint32_t near_faces(const HaloRequest *request, int64_t id)
{
    double position[3];
    load_wrapped(request, id, position);
    uint32_t faces = 0;
    for (uint32_t axis = 0; axis < 3; axis++)
        faces |= (uint32_t)(request->periods[axis] > 0 && position[axis] * side_margin <= request->linking_length)
                 << axis;
    return faces;
}

static int64_t count_ghosts(void *data, int64_t begin, int64_t end)
{
    static const int64_t subsets[] = {0, 1, 1, 3, 1, 3, 3, 7};
    int64_t count = 0;
    for (int64_t id = begin; id < end; id++)
        count += subsets[near_faces(&((const Sorting *)data)->request, id)];
    return count;
}

static diderot_status allocate_ghosts(void *data, int64_t total)
{
    Sorting *job = data;
    job->cubes->count += total;
    if (job->cubes->count > INT32_MAX)
        return fail(DIDEROT_ERR_ARGUMENT, "with their periodic images there are more than %d points", INT32_MAX);
    job->ghosts = memory_new(total, sizeof(Ghost), "the halo finder");
    return job->ghosts ? DIDEROT_OK : DIDEROT_ERR_MEMORY;
}

static void emit_ghosts(void *data, int64_t begin, int64_t end, int64_t first)
{
    const Sorting *job = data;
    for (int64_t id = begin; id < end; id++) {
        const uint32_t faces = near_faces(&job->request, id);
        for (uint32_t shifts = faces; shifts; shifts = (shifts - 1) & faces)
            job->ghosts[first++] = (Ghost){(int32_t)id, shifts};
    }
}

/* Returns the member's id as Cubes holds it. */
ALWAYS_INLINE int32_t load_member(const Sorting *job, int64_t member, double *position)
{
    if (member < job->request.points->count) {
        load_wrapped(&job->request, member, position);
        return (int32_t)member;
    }
    const Ghost ghost = job->ghosts[member - job->request.points->count];
    load_wrapped(&job->request, ghost.id, position);
    for (uint32_t axis = 0; axis < 3; axis++)
        position[axis] += (ghost.shifts >> axis) & 1 ? job->request.periods[axis] : 0;
    return ~ghost.id;
}

/* ---- Keys ---- */

/* Cells are numbered from 1 with an empty one after the last, so that neighbours never wrap into another row. */
static diderot_status plan_keys(Sorting *job, bool *is_wide)
{
    const HaloRequest *request = &job->request;
    job->cubes_per_unit = sqrt(request->points->dim) / (side_margin * request->linking_length);
    Key steps[4] = {1 << CUBE_BITS};
    for (uint32_t axis = 0; axis < 3; axis++) {
        const double period = request->periods[axis];
        job->origin[axis] = period > 0 ? 0 : request->points->low[axis];
        const double extent = period > 0 ? period + lesser(period, 2 * request->linking_length)
                                         : request->points->high[axis] - job->origin[axis];
        const double cubes = extent * job->cubes_per_unit;
        if (!(cubes < most_cubes))
            return fail(DIDEROT_ERR_ARGUMENT,
                        "the linking length is too short for how far the points spread along axis %u: the limit is "
                        "600 billion times as far",
                        axis);
        steps[axis + 1] = steps[axis] * ((uint64_t)(cubes / 2) + 3);
    }
    job->cubes->row_step = steps[1];
    job->cubes->layer_step = steps[2];
    *is_wide = steps[3] >> 62 != 0;
    return DIDEROT_OK;
}

ALWAYS_INLINE Key key_of(const Sorting *job, const double *position)
{
    uint64_t cube[3];
#pragma GCC unroll 3
    for (uint32_t axis = 0; axis < 3; axis++)
        cube[axis] = (uint64_t)(int64_t)((position[axis] - job->origin[axis]) * job->cubes_per_unit) + 2;
    return ((cube[2] / 2) * job->cubes->layer_step) + ((cube[1] / 2) * job->cubes->row_step) +
           ((cube[0] / 2) << CUBE_BITS) + ((cube[2] % 2) << 2) + ((cube[1] % 2) << 1) + (cube[0] % 2);
}

static void make_low_words(void *data, int64_t begin, int64_t end, uint32_t seat)
{
    (void)seat;
    const Sorting job = *(const Sorting *)data;
    for (int64_t member = begin; member < end; member++) {
        double position[3];
        load_member(&job, member, position);
        job.cubes->keys[member] = (uint64_t)key_of(&job, position);
        job.cubes->ids[member] = (int32_t)member;
    }
}

static void make_high_words(void *data, int64_t begin, int64_t end, uint32_t seat)
{
    (void)seat;
    const Sorting *job = data;
    for (int64_t i = begin; i < end; i++) {
        double position[3];
        load_member(job, job->cubes->ids[i], position);
        job->cubes->high_words[i] = (uint64_t)(key_of(job, position) >> 64);
    }
}

static void gather_members(void *data, int64_t begin, int64_t end, uint32_t seat)
{
    (void)seat;
    const Sorting job = *(const Sorting *)data;
    const Cubes cubes = *job.cubes;
    for (int64_t i = begin; i < end; i++) {
        if (i + LOOK_AHEAD < end && cubes.ids[i + LOOK_AHEAD] < job.request.points->count)
            prefetch_point(job.request.points, cubes.ids[i + LOOK_AHEAD]);
        cubes.ids[i] = load_member(&job, cubes.ids[i], cubes.positions[i]);
        if (cubes.high_words)
            cubes.keys[i] = (uint64_t)key_of(&job, cubes.positions[i]);
    }
}

static diderot_status allocate_cubes(Cubes *cubes, bool is_wide)
{
    const int64_t words = cubes->count + KEY_PADDING;
    if (memory_check((double)words * BYTES_PER_MEMBER, "the halo finder"))
        return DIDEROT_ERR_MEMORY;
    cubes->keys = memory_new(((4 + is_wide) * words) + (words / 2), sizeof(uint64_t), "the halo finder");
    if (!cubes->keys)
        return DIDEROT_ERR_MEMORY;
    cubes->high_words = is_wide ? cubes->keys + words : NULL;
    cubes->positions = (double (*)[3])(cubes->keys + ((1 + is_wide) * words));
    cubes->ids = (int32_t *)(cubes->positions + words);
    for (int64_t i = cubes->count; i < words; i++)
        cubes->keys[i] = cubes->keys[i + (is_wide * words)] = UINT64_MAX;
    return DIDEROT_OK;
}

static diderot_status sort_members(Sorting *job)
{
    Cubes *cubes = job->cubes;
    const uint32_t threads = job->request.threads;
    parallel_for(cubes->count, GRAIN, threads, make_low_words, job);
    diderot_status status = parallel_sort(cubes->keys, cubes->ids, sizeof *cubes->ids, cubes->count, threads);
    if (!status && cubes->high_words) {
        parallel_for(cubes->count, GRAIN, threads, make_high_words, job);
        status = parallel_sort(cubes->high_words, cubes->ids, sizeof *cubes->ids, cubes->count, threads);
    }
    if (!status)
        parallel_for(cubes->count, GRAIN, threads, gather_members, job);
    return status;
}

diderot_status cubes_sort(const HaloRequest *request, Cubes *cubes)
{
    *cubes = (Cubes){request->points->count};
    Sorting job = {*request, .cubes = cubes};
    bool is_wide = false;
    diderot_status status = plan_keys(&job, &is_wide);
    if (!status && is_periodic(request))
        status = parallel_expand(cubes->count, GRAIN, request->threads,
                                 &(Expansion){count_ghosts, allocate_ghosts, emit_ghosts, &job});
    if (!status)
        status = allocate_cubes(cubes, is_wide);
    if (!status)
        status = sort_members(&job);
    memory_free(job.ghosts);
    return status;
}

void cubes_free(Cubes *cubes) { memory_free(cubes->keys); }
