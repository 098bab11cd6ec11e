/* VTK's XML PolyData, and its UnstructuredGrid of simple cells. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "geometry/load/draft.h"
#include "geometry/samples.h"
#include "image/describe.h"
#include "image/vtk_outline.h"

/* The elements that hold cells. Those of PolyData are in the order of its cell data. */
enum { VERTS, LINES, POLYS, STRIPS, CELLS, SECTION_COUNT };
static const char *const sections[SECTION_COUNT] = {"Verts", "Lines", "Polys", "Strips", "Cells"};

typedef struct {
    VtkOutline outline;
    Draft *draft;
    int pieces;
    int64_t point_count, cell_counts[SECTION_COUNT];
    VtkValue normals; /* their name */
} Vtk;

static diderot_status take_count(const char **attributes, const char *what, int64_t *count)
{
    char name[32];
    snprintf(name, sizeof name, "NumberOf%s", what);
    char *text = VTK_VALUE(name);
    const diderot_status status = *text ? parse_whole_numbers(name, text, 1, count) : DIDEROT_OK;
    return !status && (*count < 0 || *count > INT32_MAX) ? fail(DIDEROT_ERR_FILE, "%s is out of range", name) : status;
}

static diderot_status take_element(void *context, const char *element, const char **attributes)
{
    Vtk *self = context;
    if (strcmp(element, "VTKFile") == 0 && strcmp(VTK_VALUE("type"), "PolyData") != 0 &&
        strcmp(VTK_VALUE("type"), "UnstructuredGrid") != 0)
        return fail(DIDEROT_ERR_FILE, "expected PolyData or an UnstructuredGrid, but found `%s`",
                    excerpt(VTK_VALUE("type")));
    if (strcmp(element, "PointData") == 0)
        vtk_value_of(attributes, "Normals", &self->normals);
    if (strcmp(element, "Piece") != 0)
        return DIDEROT_OK;
    if (self->pieces++)
        return fail(DIDEROT_ERR_FILE, "cannot read a mesh in several pieces; save it as one");
    diderot_status status = take_count(attributes, "Points", &self->point_count);
    for (int n = 0; n < SECTION_COUNT && !status; n++)
        status = take_count(attributes, sections[n], &self->cell_counts[n]);
    return status;
}

static diderot_status read_rows(const Vtk *self, const VtkStored *stored, int64_t rows, Array **array)
{
    if (stored->width > MAX_MESH_ARRAYS && !rows) /* No data vouches for it. */
        return fail(DIDEROT_ERR_FILE, "it is empty, yet claims %" PRId64 " components", stored->width);
    if (!rows)
        return array_new(stored->sample, stored->width > 1 ? 2 : 1, (int64_t[]){0, stored->width}, array);
    diderot_status status = describe_image(stored->sample, 1, &rows, stored->width, NULL, array);
    if (!status)
        status = vtk_outline_read(&self->outline, stored, *array);
    return status;
}

/* Any name will do if it is NULL. */
static diderot_status read_named(const Vtk *self, const char *section, const char *name, int64_t rows, int64_t width,
                                 Array **array)
{
    const VtkStored *stored = vtk_outline_find(&self->outline, section, name);
    if (!stored || stored->width != width)
        return fail(DIDEROT_ERR_FILE, "%s lacks its array of %s", section, name ? name : "three coordinates");
    const diderot_status status = read_rows(self, stored, rows, array);
    return status ? fail(status, "%s: %s", section, error_message()) : DIDEROT_OK;
}

static double number_at(const Array *numbers, int64_t n)
{
    return sample_at(numbers->data + (n * numbers->strides[0]), numbers->sample);
}

/* Types are VTK's numbers. */
static diderot_status add_cell(Draft *draft, double type, const Array *corners, int64_t first, int64_t size,
                               int64_t row)
{
    enum { LINE = 3, POLYLINE = 4, TRIANGLE = 5, STRIP = 6, POLYGON = 7, QUAD = 9, TETRA = 10 };
    const int dim = type == LINE || type == POLYLINE                      ? 1
                    : type == TRIANGLE || type == POLYGON || type == QUAD ? 2
                    : type == TETRA && size == 4                          ? 3
                                                                          : 0;
    for (int64_t n = 0; dim && n < size; n++)
        draft_add_corner(draft, dim, number_at(corners, first + n));
    if (dim)
        draft_end_cell(draft, dim, size, row);
    for (int64_t n = 0; type == STRIP && n + 2 < size; n++) {
        for (int64_t corner = 0; corner < 3; corner++)
            draft_add_corner(draft, 2, number_at(corners, first + n + (corner < 2 ? corner ^ (n & 1) : 2)));
        draft_end_cell(draft, 2, 3, row);
    }
    if (dim || type == STRIP || type < LINE)
        return DIDEROT_OK;
    return fail(DIDEROT_ERR_FILE,
                "cell %" PRId64 " is of VTK's type %g, which is no line, polygon or tetrahedron; "
                "diderot.load_mesh in Python splits such cells",
                row + 1, type);
}

static diderot_status read_cells(const Vtk *self, int section, int64_t first_row)
{
    static const double types_of[] = {[LINES] = 4, [POLYS] = 7, [STRIPS] = 6, [CELLS] = 0};
    const int64_t count = self->cell_counts[section];
    Array *ends = NULL, *corners = NULL, *types = NULL;
    diderot_status status = read_named(self, sections[section], "offsets", count, 1, &ends);
    for (int64_t n = 0; !status && n < count; n++)
        if (!(number_at(ends, n) >= (n ? number_at(ends, n - 1) : 0) && number_at(ends, n) < 0x1p50))
            status = fail(DIDEROT_ERR_FILE, "%s: offset %" PRId64 " is out of order", sections[section], n + 1);
    if (!status)
        status = read_named(self, sections[section], "connectivity", (int64_t)number_at(ends, count - 1), 1, &corners);
    if (!status && section == CELLS)
        status = read_named(self, sections[section], "types", count, 1, &types);
    for (int64_t n = 0, first = 0; !status && n < count; first = (int64_t)number_at(ends, n++))
        status = add_cell(self->draft, types ? number_at(types, n) : types_of[section], corners, first,
                          (int64_t)number_at(ends, n) - first, first_row + n);
    array_release(ends);
    array_release(corners);
    array_release(types);
    return status;
}

static diderot_status read_data(const Vtk *self, const VtkStored *stored, int64_t cell_count)
{
    const diderot_mesh_part part = strcmp(stored->section, "CellData") == 0 ? DIDEROT_PER_CELL : DIDEROT_PER_POINT;
    if (stored->is_string || (!part && strcmp(stored->section, "PointData") != 0))
        return DIDEROT_OK;
    Array *values = NULL;
    const diderot_status status = read_rows(self, stored, part ? cell_count : self->point_count, &values);
    if (status) {
        VtkValue name = stored->name;
        array_release(values);
        return fail(status, "the array `%s`: %s", excerpt(name.text), error_message());
    }
    if (part || stored->width != 3 || self->draft->normals || !*self->normals.text ||
        strcmp(stored->name.text, self->normals.text) != 0)
        return draft_add_data(self->draft, part, stored->name.text, values);
    self->draft->normals = values;
    return DIDEROT_OK;
}

diderot_status mesh_read_vtk(Reader *reader, Draft *draft)
{
    Vtk self = {.draft = draft};
    diderot_status status = vtk_outline_parse(reader, take_element, &self, &self.outline);
    if (!status && self.point_count)
        status = read_named(&self, "Points", NULL, self.point_count, 3, &draft->points);
    else if (!status && self.pieces)
        status = array_new(SAMPLE_F32, 2, (int64_t[]){0, 3}, &draft->points);
    int64_t cell_count = 0;
    for (int section = 0; !status && section < SECTION_COUNT; cell_count += self.cell_counts[section++])
        if (section != VERTS && self.cell_counts[section])
            status = read_cells(&self, section, cell_count);
    for (size_t n = 0; !status && n < self.outline.count; n++)
        status = read_data(&self, &self.outline.arrays[n], cell_count);
    if (!status)
        status = vtk_outline_space(&self.outline, &draft->space);
    vtk_outline_free(&self.outline);
    return status;
}
