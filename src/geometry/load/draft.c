#include "geometry/load/draft.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "image/space.h"

#define ITEMS(text, type) ((type *)(text).bytes)
#define LENGTH(text, type) ((int64_t)((text).length / sizeof(type)))

void draft_add_corner(Draft *draft, int dim, double point)
{
    const int32_t number = point >= 0 && point < INT32_MAX ? (int32_t)point : -1;
    text_append(&draft->cells[dim - 1].corners, (const char *)&(int32_t){number == point ? number : -1}, sizeof number);
}

void draft_end_cell(Draft *draft, int dim, int64_t corner_count, int64_t row)
{
    DraftCells *cells = &draft->cells[dim - 1];
    cells->sizes.failed |= corner_count > INT32_MAX;
    text_append(&cells->sizes, (const char *)&(int32_t){(int32_t)corner_count}, sizeof(int32_t));
    text_append(&cells->rows, (const char *)&row, sizeof row);
}

diderot_status draft_add_data(Draft *draft, diderot_mesh_part part, const char *name, Array *values)
{
    Text *list = &draft->data[part];
    const bool has_room = LENGTH(*list, MeshData) < MAX_MESH_ARRAYS;
    const MeshData data = {has_room ? strdup(*name ? name : "unnamed") : NULL, values};
    if (data.name)
        text_append(list, (const char *)&data, sizeof data);
    if (data.name && !list->failed)
        return DIDEROT_OK;
    free(data.name);
    array_release(values);
    return has_room ? fail_out_of_memory() : fail(DIDEROT_ERR_FILE, "it has more than %d arrays", MAX_MESH_ARRAYS);
}

void draft_find_space(Draft *draft, const char *text)
{
    const char *mark = strstr(text, "SPACE=");
    char name[4];
    if (mark && snprintf(name, sizeof name, "%.3s", mark + strlen("SPACE=")) > 0)
        draft->space = space_named(name);
}

diderot_status rows_of_three(const Text *text, SampleType sample, Array **rows)
{
    const int64_t shape[] = {(int64_t)(text->length / sample_bytes(sample) / 3), 3};
    const diderot_status status = text->failed ? fail_out_of_memory() : array_new(sample, 2, shape, rows);
    if (!status && text->length)
        memcpy((*rows)->data, text->bytes, text->length);
    return status;
}

void draft_free(Draft *draft)
{
    array_release(draft->points);
    array_release(draft->normals);
    for (DraftCells *cells = draft->cells; cells < draft->cells + COUNT_OF(draft->cells); cells++) {
        text_free(&cells->corners);
        text_free(&cells->sizes);
        text_free(&cells->rows);
    }
    for (int part = 0; part < 2; part++) {
        for (int64_t n = 0; n < LENGTH(draft->data[part], MeshData); n++) {
            free(ITEMS(draft->data[part], MeshData)[n].name);
            array_release(ITEMS(draft->data[part], MeshData)[n].values);
        }
        text_free(&draft->data[part]);
    }
}

/* ---- The finish ---- */

/* The cells that a mesh will have. */
typedef struct {
    const DraftCells *from;
    diderot_cell_kind kind;
    int64_t count;
    Array *cells;
} Pieces;

static int64_t pieces_of(diderot_cell_kind kind, int32_t size)
{
    return size < (int32_t)cell_corners(kind) ? 0 : size + 1 - (int32_t)cell_corners(kind);
}

static Pieces count_pieces(const DraftCells *cells, diderot_cell_kind kind)
{
    const int32_t *sizes = ITEMS(cells->sizes, const int32_t);
    bool are_quads = kind == DIDEROT_CELLS_TRIANGLES;
    for (int64_t n = 0; n < LENGTH(cells->sizes, int32_t); n++)
        are_quads &= sizes[n] == 4;
    Pieces pieces = {cells, are_quads ? DIDEROT_CELLS_QUADS : kind};
    for (int64_t n = 0; n < LENGTH(cells->sizes, int32_t); n++)
        pieces.count += pieces_of(pieces.kind, sizes[n]);
    return pieces;
}

static diderot_status split(Pieces *pieces, int64_t point_count)
{
    const int64_t width = cell_corners(pieces->kind);
    const diderot_status status = array_new(SAMPLE_I32, 2, (int64_t[]){pieces->count, width}, &pieces->cells);
    if (status)
        return status;
    const int32_t *corners = ITEMS(pieces->from->corners, const int32_t);
    int32_t *to = (int32_t *)pieces->cells->data;
    for (int64_t n = 0; n < LENGTH(pieces->from->sizes, int32_t); n++) {
        const int32_t size = ITEMS(pieces->from->sizes, const int32_t)[n];
        for (int32_t corner = 0; corner < size; corner++)
            if (corners[corner] < 0 || corners[corner] >= point_count)
                return fail(DIDEROT_ERR_FILE, "cell %" PRId64 " has a corner that is none of the %" PRId64 " points",
                            ITEMS(pieces->from->rows, const int64_t)[n] + 1, point_count);
        for (int64_t piece = 0; piece < pieces_of(pieces->kind, size); piece++)
            for (int64_t corner = 0; corner < width; corner++)
                *to++ = corners[corner || pieces->kind == DIDEROT_CELLS_LINES ? piece + corner : 0];
        corners += size;
    }
    return DIDEROT_OK;
}

/* Each piece gets the value of the cell that it was part of. */
static diderot_status spread_data(const Pieces *pieces, const MeshData *data, Mesh *mesh)
{
    const Array *from = data->values;
    Array *values = NULL;
    const diderot_status status =
        mesh_allocate_data(mesh, DIDEROT_PER_CELL, data->name, from->sample, from->rank - 1, from->shape + 1, &values);
    const size_t bytes = (size_t)from->strides[0];
    for (int64_t n = 0, made = 0; !status && n < LENGTH(pieces->from->sizes, int32_t); n++) {
        const int64_t row = ITEMS(pieces->from->rows, const int64_t)[n];
        if (row >= from->shape[0])
            return fail(DIDEROT_ERR_FILE, "an array on the cells has too few values");
        for (int64_t left = pieces_of(pieces->kind, ITEMS(pieces->from->sizes, const int32_t)[n]); left; left--)
            memcpy(values->data + (bytes * (size_t)made++), from->data + (bytes * (size_t)row), bytes);
    }
    return status;
}

static diderot_status add_arrays(const Draft *draft, const Pieces *pieces, Mesh *mesh)
{
    diderot_status status = mesh_set_normals(mesh, draft->normals);
    for (diderot_mesh_part part = DIDEROT_PER_POINT; part <= (pieces->count ? DIDEROT_PER_CELL : 0); part++) {
        for (int64_t n = 0; !status && n < LENGTH(draft->data[part], MeshData); n++) {
            const MeshData *data = &ITEMS(draft->data[part], const MeshData)[n];
            status = part ? spread_data(pieces, data, mesh) : mesh_set_data(mesh, part, data->name, data->values);
        }
    }
    return status;
}

diderot_status draft_finish(const Draft *draft, Mesh **mesh)
{
    if (!draft->points)
        return fail(DIDEROT_ERR_FILE, "it has no points");
    Pieces pieces = {0};
    for (size_t n = COUNT_OF(draft->cells); n-- && !pieces.count;) {
        const DraftCells *cells = &draft->cells[n];
        if (cells->corners.failed || cells->sizes.failed || cells->rows.failed)
            return fail_out_of_memory();
        pieces = count_pieces(cells, n == 2 ? DIDEROT_CELLS_TETRAHEDRA
                                     : n    ? DIDEROT_CELLS_TRIANGLES
                                            : DIDEROT_CELLS_LINES);
    }
    if (!pieces.count)
        pieces.kind = DIDEROT_CELLS_NONE;
    Mesh *made = NULL;
    diderot_status status = memory_check(16 * (double)pieces.count, "the mesh");
    if (!status && pieces.count)
        status = split(&pieces, draft->points->shape[0]);
    if (!status)
        status = mesh_new(draft->points, pieces.kind, pieces.cells, &made);
    array_release(pieces.cells);
    if (!status)
        status = add_arrays(draft, &pieces, made);
    if (!status) {
        made->points->space = space_word(draft->space, 3);
        *mesh = made;
        return DIDEROT_OK;
    }
    mesh_release(made);
    return status == DIDEROT_ERR_ARGUMENT ? DIDEROT_ERR_FILE : status;
}
