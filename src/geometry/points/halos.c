/* Labels the halos that the finder has linked, and lists them. */
#include "geometry/points/halos.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/parallel.h"

enum { GRAIN = 1 << 16, LOOK_AHEAD = 16 };

/* ---- Labels ---- */

typedef struct {
    int32_t least_id, size;
} Tally;

typedef struct {
    const Cubes *cubes;
    _Atomic int32_t *parents;
    Tally *tallies; /* by root */
    int64_t min_size;
    int32_t *labels;
} Labelling;

/* The labels serve meanwhile to find each id's member. */
static void unite_ghosts(const Labelling *job)
{
    const int32_t *ids = job->cubes->ids;
    for (int32_t member = 0; member < job->cubes->count; member++)
        if (ids[member] >= 0)
            job->labels[ids[member]] = member;
    for (int32_t member = 0; member < job->cubes->count; member++)
        if (ids[member] < 0)
            forest_unite(job->parents, member, job->labels[~ids[member]]);
}

/* Parents come first, so one pass hangs every member from its root. */
static void tally(const Labelling *job)
{
    int32_t *parents = (int32_t *)job->parents;
    for (int32_t member = 0; member < job->cubes->count; member++) {
        const int32_t id = job->cubes->ids[member];
        job->tallies[member] = (Tally){INT32_MAX, 0};
        parents[member] = parents[parents[member]];
        Tally *halo = &job->tallies[parents[member]];
        halo->least_id = (uint32_t)id < (uint32_t)halo->least_id ? id : halo->least_id;
        halo->size += id >= 0;
    }
}

static void store_labels(void *data, int64_t begin, int64_t end, uint32_t seat)
{
    (void)seat;
    const Labelling job = *(const Labelling *)data;
    for (int64_t member = begin; member < end; member++) {
        const Tally halo = job.tallies[atomic_load_explicit(&job.parents[member], memory_order_relaxed)];
        if (job.cubes->ids[member] >= 0)
            job.labels[job.cubes->ids[member]] = halo.size < job.min_size ? -1 : halo.least_id;
    }
}

static diderot_status label(const HaloRequest *request, const Cubes *cubes, const Array *labels)
{
    /* Nothing reads the keys once the cubes are linked, so the tallies take their place. */
    Labelling job = {cubes, memory_new(cubes->count, sizeof(int32_t), "the halo finder"), (Tally *)cubes->keys,
                     request->min_size, (int32_t *)labels->data};
    const diderot_status status = job.parents ? cubes_link(cubes, request, job.parents) : DIDEROT_ERR_MEMORY;
    if (!status) {
        if (cubes->count > request->points->count)
            unite_ghosts(&job);
        tally(&job);
        parallel_for(cubes->count, GRAIN, request->threads, store_labels, &job);
    }
    memory_free((void *)job.parents);
    return status;
}

/* ---- The list ---- */

typedef struct {
    double first[3], offsets[3]; /* the point with the least id, and the sum of the others' offsets from it */
    int64_t row, size;
} Centre;

static void add_to_centre(const HaloRequest *request, int64_t id, Centre *centre)
{
    centre->size++;
    for (uint32_t axis = 0; axis < request->points->dim; axis++) {
        const double period = request->periods[axis];
        const double offset = real_at(request->points->array, (id * request->points->dim) + axis) - centre->first[axis];
        centre->offsets[axis] += period > 0 && 2 * fabs(offset) > period ? remainder(offset, period) : offset;
    }
}

/* Most points are alone, and need no Centre. By label, `rows` has a halo's row, or its Centre's number inverted. */
static void fill_list(const HaloRequest *request, const int32_t *labels, int32_t *rows, Centre *centres,
                      const Mesh *list)
{
    const Points *points = request->points;
    int32_t *row_labels = (int32_t *)mesh_data(list, DIDEROT_PER_POINT, "label")->data;
    int32_t *sizes = (int32_t *)mesh_data(list, DIDEROT_PER_POINT, "size")->data;
    int32_t row_count = 0, centre_count = 0;
    for (int32_t id = 0; id < points->count; id++) {
        if (id < points->count - 2 * LOOK_AHEAD) {
            const int32_t later = labels[id + (2 * LOOK_AHEAD)], sooner = labels[id + LOOK_AHEAD];
            __builtin_prefetch(rows + later);
            if (sooner >= 0 && sooner < id && rows[sooner] < 0)
                __builtin_prefetch(centres + ~rows[sooner]);
        }
        if (labels[id] == id) {
            for (uint32_t axis = 0; axis < points->dim; axis++)
                set_real(list->points, ((int64_t)row_count * points->dim) + axis,
                         wrapped(real_at(points->array, ((int64_t)id * points->dim) + axis), request->periods[axis]));
            row_labels[row_count] = id;
            sizes[row_count] = 1;
            rows[id] = row_count++;
        } else if (labels[id] >= 0) {
            int32_t *row = &rows[labels[id]];
            if (*row >= 0) {
                centres[centre_count] = (Centre){.row = *row, .size = 1};
                load_point(points, labels[id], points->dim, centres[centre_count].first);
                *row = ~centre_count++;
            }
            add_to_centre(request, id, &centres[~*row]);
        }
    }
    for (const Centre *centre = centres; centre < centres + centre_count; centre++) {
        sizes[centre->row] = (int32_t)centre->size;
        for (uint32_t axis = 0; axis < points->dim; axis++)
            set_real(
                list->points, ((int64_t)centre->row * points->dim) + axis,
                wrapped(centre->first[axis] + (centre->offsets[axis] / (double)centre->size), request->periods[axis]));
    }
}

static diderot_status list_halos(const HaloRequest *request, const int32_t *labels, Mesh **list)
{
    const Points *points = request->points;
    int64_t count = 0, followers = 0;
    for (int32_t id = 0; id < points->count; id++) {
        count += labels[id] == id;
        followers += labels[id] >= 0 && labels[id] != id;
    }
    Array *added = NULL;
    diderot_status status =
        mesh_allocate(&(MeshPlan){DIDEROT_CELLS_NONE, points->dim, points->array->sample, count}, list);
    if (!status)
        status = mesh_allocate_data(*list, DIDEROT_PER_POINT, "label", SAMPLE_I32, 0, NULL, &added);
    if (!status)
        status = mesh_allocate_data(*list, DIDEROT_PER_POINT, "size", SAMPLE_I32, 0, NULL, &added);
    if (status)
        return status;
    int32_t *rows = memory_new(points->count, sizeof *rows, "the list of halos");
    Centre *centres =
        rows ? memory_new(count < followers ? count : followers, sizeof *centres, "the list of halos") : NULL;
    status = centres ? DIDEROT_OK : DIDEROT_ERR_MEMORY;
    if (!status)
        fill_list(request, labels, rows, centres, *list);
    memory_free(centres);
    memory_free(rows);
    return status;
}

static diderot_status check_request(const HaloRequest *request)
{
    /* Its square must neither vanish nor overflow. */
    if (!(request->linking_length >= 1e-150 && request->linking_length <= 1e150))
        return fail(DIDEROT_ERR_ARGUMENT, "the linking length must be a positive number, from 1e-150 to 1e150");
    for (uint32_t axis = 0; axis < request->points->dim; axis++)
        if (!(request->periods[axis] >= 0 && isfinite(request->periods[axis])))
            return fail(DIDEROT_ERR_ARGUMENT, "the period of axis %u must be a positive number, or 0 for none", axis);
    if (request->min_size < 0)
        return fail(DIDEROT_ERR_ARGUMENT, "the least size of a halo cannot be %" PRId64, request->min_size);
    return DIDEROT_OK;
}

diderot_status find_halos(const HaloRequest *request, Array **labels, Mesh **halos)
{
    Cubes cubes = {0};
    diderot_status status = check_request(request);
    if (!status)
        status = cubes_sort(request, &cubes);
    if (!status)
        status = array_new(SAMPLE_I32, 1, &request->points->count, labels);
    if (!status)
        status = label(request, &cubes, *labels);
    cubes_free(&cubes);
    if (!status && halos)
        status = list_halos(request, (const int32_t *)(*labels)->data, halos);
    return status;
}
