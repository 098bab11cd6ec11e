/* Writes VTK's XML files: .vti for images, and .vtp for points and lines. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "image/affine.h"
#include "image/formats.h"
#include "image/space.h"
#include "image/vtk_xml.h"

static void print_reals(FILE *file, const char *attribute, const double *values, int count)
{
    writer_printf(file, " %s=\"", attribute);
    for (int n = 0; n < count; n++) {
        print_real(file, SAMPLE_F64, values[n]);
        writer_printf(file, n + 1 < count ? " " : "\"");
    }
}

static void print_placement(FILE *file, const Contents *contents)
{
    Affine given = contents_affine(contents), affine = affine_resized(&given, 3);
    double origin[3], spacing[3], direction[9];
    for (int axis = 0; axis < 3; axis++) {
        origin[axis] = affine.rows[axis][MAX_DIM];
        spacing[axis] = affine_axis_length(&affine, axis);
        for (int row = 0; row < 3; row++)
            direction[3 * row + axis] = spacing[axis] > 0 ? affine.rows[row][axis] / spacing[axis] : row == axis;
    }
    print_reals(file, "Origin", origin, 3);
    print_reals(file, "Spacing", spacing, 3);
    print_reals(file, "Direction", direction, 9);
}

static void print_extent(FILE *file, const Contents *contents)
{
    for (uint32_t axis = 0; axis < 3; axis++)
        writer_printf(file, "%s0 %" PRId64, axis ? " " : "",
                      axis < contents->outer_rank ? contents->layout.shape[contents->outer_rank - 1 - axis] - 1 : 0);
}

diderot_status vti_save(const Contents *contents, const char *path, Writer *writer)
{
    FILE *file = NULL;
    diderot_status status = writer_open(writer, path, &file);
    if (status != DIDEROT_OK)
        return status;
    VtkXml xml;
    vtk_xml_begin(&xml, file, "ImageData");
    writer_printf(file, "<ImageData WholeExtent=\"");
    print_extent(file, contents);
    writer_printf(file, "\"");
    print_placement(file, contents);
    writer_printf(file, ">\n");
    vtk_xml_space(&xml, array_space(contents->array));
    writer_printf(file, "<Piece Extent=\"");
    print_extent(file, contents);
    const char *kind = contents->width > 1 ? contents_kind(contents) : "";
    bool is_vector = contents->width == 3 && strstr(kind, "vector"), is_matrix = strcmp(kind, "3D-matrix") == 0;
    writer_printf(file, "\">\n<PointData %s=\"values\">\n", is_vector ? "Vectors" : is_matrix ? "Tensors" : "Scalars");
    vtk_xml_array(&xml, "values", &contents->layout, contents->layout.sample, contents->width);
    writer_printf(file, "</PointData>\n</Piece>\n</ImageData>\n");
    return vtk_xml_end(&xml);
}

/* VTK's points have three coordinates. A fourth component becomes their scalar. */
static diderot_status split_points(const Contents *contents, int64_t count, Array **points, Layout *scalars)
{
    const Layout *layout = &contents->layout;
    SampleType sample = layout->sample == SAMPLE_F32 ? SAMPLE_F32 : SAMPLE_F64;
    diderot_status status = array_new(sample, 2, (int64_t[]){count, 3}, points);
    if (status != DIDEROT_OK)
        return status;
    memset((*points)->data, 0, (size_t)(count * (*points)->strides[0]));
    for (int64_t axis = 0; axis < 3 && axis < contents->width; axis++) {
        Layout coordinates = layout_component(layout, contents->outer_rank, axis);
        layout_scatter(&coordinates, 0, count, sample, (*points)->data + axis * sample_bytes(sample),
                       (*points)->strides[0]);
    }
    if (contents->width == 4)
        *scalars = layout_component(layout, contents->outer_rank, 3);
    return DIDEROT_OK;
}

/* A line has points, so empty sequences are left out. `ends` and `strands` get an entry for each other one. */
static int64_t find_lines(const Ragged *ragged, int64_t *ends, int64_t *strands)
{
    int64_t count = 0;
    for (int64_t n = 0; n < ragged->count; n++) {
        ends[count] = ragged->offsets[n + 1];
        strands[count] = n;
        count += ragged->offsets[n + 1] > ragged->offsets[n];
    }
    return count;
}

static diderot_status write_polydata(FILE *file, const Ragged *ragged, const Array *points, const Layout *scalars,
                                     int64_t *ends)
{
    int64_t count = points->shape[0], *strands = ends + ragged->count;
    int64_t lines = ragged->offsets ? find_lines(ragged, ends, strands) : 0;
    const char *cells = ragged->offsets ? "Lines" : "Verts";
    VtkXml xml;
    vtk_xml_begin(&xml, file, "PolyData");
    writer_printf(file, "<PolyData>\n<Piece NumberOfPoints=\"%" PRId64 "\" NumberOf%s=\"%" PRId64 "\">\n", count, cells,
                  ragged->offsets ? lines : count);
    if (scalars->rank) {
        writer_printf(file, "<PointData Scalars=\"w\">\n");
        vtk_xml_array(&xml, "w", scalars, scalars->sample, 1);
        writer_printf(file, "</PointData>\n");
    }
    if (ragged->offsets) {
        writer_printf(file, "<CellData>\n");
        vtk_xml_scalars(&xml, "strand", strands, SAMPLE_I64, lines, 1);
        writer_printf(file, "</CellData>\n");
    }
    writer_printf(file, "<Points>\n");
    vtk_xml_scalars(&xml, "Points", points->data, points->sample, 3 * count, 3);
    writer_printf(file, "</Points>\n<%s>\n", cells);
    vtk_xml_progression(&xml, "connectivity", 0, 1, count);
    if (ragged->offsets)
        vtk_xml_scalars(&xml, "offsets", ends, SAMPLE_I64, lines, 1);
    else
        vtk_xml_progression(&xml, "offsets", 1, 1, count);
    writer_printf(file, "</%s>\n</Piece>\n</PolyData>\n", cells);
    return vtk_xml_end(&xml);
}

diderot_status vtp_save(const Contents *contents, const char *path, Writer *writer)
{
    const Ragged *ragged = &contents->array->ragged;
    Array *points = NULL;
    Layout scalars = {0};
    FILE *file = NULL;
    int64_t *ends = calloc(2 * (size_t)ragged->count + 1, sizeof *ends);
    diderot_status status =
        ends ? split_points(contents, layout_count(&contents->layout) / contents->width, &points, &scalars)
             : fail_out_of_memory();
    if (status == DIDEROT_OK)
        status = writer_open(writer, path, &file);
    if (status == DIDEROT_OK)
        status = write_polydata(file, ragged, points, &scalars, ends);
    array_release(points);
    free(ends);
    return status;
}
