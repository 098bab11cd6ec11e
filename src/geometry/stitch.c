#include "geometry/stitch.h"

#include <stdlib.h>

typedef struct {
    int64_t points, cells;
} Counts;

/* The cells, the points, the normals if there are any, and then what is carried. */
static size_t array_count(const Mesh *mesh)
{
    return 2 + (mesh->normals != NULL) + mesh->data[DIDEROT_PER_POINT].count;
}

static const Array *array_at(const Mesh *mesh, size_t index)
{
    const size_t first_carried = 2 + (mesh->normals != NULL);
    if (index >= first_carried)
        return mesh->data[DIDEROT_PER_POINT].items[index - first_carried].values;
    return index == 0 ? mesh->cells : index == 1 ? mesh->points : mesh->normals;
}

static Parcel rows_of(const Mesh *mesh, size_t index, uint32_t rank, Counts first, Counts count)
{
    const Array *array = array_at(mesh, index);
    const int64_t bytes = array_count_from(array, 1) * sample_bytes(array->sample);
    return (Parcel){rank, array->data + (bytes * (index ? first.points : first.cells)),
                    (size_t)(bytes * (index ? count.points : count.cells))};
}

static diderot_status allocate_whole(const Mesh *piece, Counts total, Mesh **whole)
{
    const MeshPlan plan = {piece->kind,  mesh_dim(piece), piece->points->sample,
                           total.points, total.cells,     piece->normals};
    const MeshData *data = piece->data[DIDEROT_PER_POINT].items;
    double carried = 0;
    for (size_t i = 0; i < piece->data[DIDEROT_PER_POINT].count; i++)
        carried += (double)array_count_from(data[i].values, 1) * sample_bytes(data[i].values->sample);
    diderot_status status = mesh_check_plan(&plan, carried * (double)total.points);
    if (!status)
        status = mesh_allocate(&plan, whole);
    for (size_t i = 0; !status && i < piece->data[DIDEROT_PER_POINT].count; i++) {
        const Array *like = data[i].values;
        Array *made = NULL;
        status = mesh_allocate_data(*whole, DIDEROT_PER_POINT, data[i].name, like->sample, like->rank - 1,
                                    like->shape + 1, &made);
        if (!status)
            made->component_kind = like->component_kind;
    }
    return status;
}

/* If the points are too many to number, rank 0 fails before it takes these. */
static void shift_corners(const Mesh *piece, int64_t first_point)
{
    uint32_t *corners = (uint32_t *)piece->cells->data;
    for (int64_t i = 0, count = array_sample_count(piece->cells); first_point && i < count; i++)
        corners[i] += (uint32_t)first_point;
}

/* `parcels` has room for each array of each rank's piece, and once more. */
static diderot_status collect(const Ranks *ranks, const Mesh *piece, const Counts *counts, Parcel *parcels,
                              Mesh **whole)
{
    const size_t arrays = array_count(piece);
    Counts total = {0};
    for (uint32_t rank = 0; rank < ranks->count; rank++) {
        if (rank == ranks->rank)
            shift_corners(piece, total.points);
        total = (Counts){total.points + counts[rank].points, total.cells + counts[rank].cells};
    }
    const diderot_status status = ranks->rank ? DIDEROT_OK : allocate_whole(piece, total, whole);
    if (status)
        return status;
    for (size_t index = 0; index < arrays; index++)
        parcels[index] = rows_of(piece, index, 0, (Counts){0}, counts[ranks->rank]);
    size_t received = 0;
    Counts first = {0};
    for (uint32_t rank = 0; *whole && rank < ranks->count; rank++) {
        for (size_t index = 0; index < arrays; index++)
            parcels[arrays + received++] = rows_of(*whole, index, rank, first, counts[rank]);
        first = (Counts){first.points + counts[rank].points, first.cells + counts[rank].cells};
    }
    ranks->transfer(parcels, arrays, parcels + arrays, received);
    return DIDEROT_OK;
}

diderot_status stitch_meshes(const Ranks *ranks, Mesh **piece)
{
    Counts *counts = calloc(ranks->count, sizeof *counts);
    Parcel *parcels = calloc(array_count(*piece) * (ranks->count + 1), sizeof *parcels);
    Mesh *whole = NULL;
    diderot_status status = counts && parcels ? DIDEROT_OK : fail_out_of_memory();
    if (!status) {
        ranks->all_gather(&(Counts){mesh_point_count(*piece), mesh_cell_count(*piece)}, sizeof *counts, counts);
        status = collect(ranks, *piece, counts, parcels, &whole);
    }
    free(counts);
    free(parcels);
    mesh_release(status ? whole : *piece);
    if (!status)
        *piece = whole;
    return status;
}
