/* VTK's XML PolyData. */
#include <inttypes.h>
#include <string.h>

#include "geometry/mesh_formats.h"
#include "image/vtk_xml.h"

static void add_array(VtkXml *xml, const char *name, const Array *values)
{
    vtk_xml_scalars(xml, name, values->data, values->sample, array_sample_count(values), array_count_from(values, 1));
}

/* VTK has three coordinates, even in the plane. */
static diderot_status in_space(Array *vectors, Array **padded)
{
    if (!vectors || vectors->shape[1] == 3) {
        *padded = vectors ? array_retain(vectors) : NULL;
        return DIDEROT_OK;
    }
    const diderot_status status = array_new(vectors->sample, 2, (int64_t[]){vectors->shape[0], 3}, padded);
    for (int64_t row = 0; !status && row < vectors->shape[0]; row++) {
        char *to = (*padded)->data + (row * (*padded)->strides[0]);
        memset(to, 0, (size_t)(*padded)->strides[0]);
        memcpy(to, vectors->data + (row * vectors->strides[0]), (size_t)vectors->strides[0]);
    }
    return status;
}

static void add_data(VtkXml *xml, const Mesh *mesh, diderot_mesh_part part, const Array *normals)
{
    const char *element = part == DIDEROT_PER_POINT ? "PointData" : "CellData";
    const char *normals_name = mesh_data(mesh, part, "Normals") ? "Normals of the surface" : "Normals";
    const MeshData *data = mesh->data[part].items;
    writer_printf(xml->file, "<%s", element);
    if (normals)
        vtk_xml_attribute(xml, "Normals", normals_name);
    if (mesh->data[part].count && data->values->rank == 1)
        vtk_xml_attribute(xml, "Scalars", data->name);
    writer_printf(xml->file, ">\n");
    if (normals)
        add_array(xml, normals_name, normals);
    for (size_t i = 0; i < mesh->data[part].count; i++)
        add_array(xml, data[i].name, data[i].values);
    writer_printf(xml->file, "</%s>\n", element);
}

static diderot_status write_piece(const Mesh *mesh, const Array *points, const Array *normals, FILE *file)
{
    const int64_t corners = cell_corners(mesh->kind);
    const int64_t cells = mesh_count(mesh, mesh->cells ? DIDEROT_PER_CELL : DIDEROT_PER_POINT);
    const char *element = corners == 1 ? "Verts" : corners == 2 ? "Lines" : "Polys";
    VtkXml xml;
    vtk_xml_begin(&xml, file, "PolyData");
    writer_printf(file, "<PolyData>\n");
    vtk_xml_space(&xml, space_named(mesh->points->space));
    writer_printf(file, "<Piece NumberOfPoints=\"%" PRId64 "\" NumberOf%s=\"%" PRId64 "\">\n", mesh_point_count(mesh),
                  element, cells);
    add_data(&xml, mesh, DIDEROT_PER_POINT, normals);
    if (mesh->cells)
        add_data(&xml, mesh, DIDEROT_PER_CELL, NULL);
    writer_printf(file, "<Points>\n");
    add_array(&xml, "Points", points);
    writer_printf(file, "</Points>\n<%s>\n", element);
    if (mesh->cells)
        vtk_xml_scalars(&xml, "connectivity", mesh->cells->data, SAMPLE_I32, cells * corners, 1);
    else
        vtk_xml_progression(&xml, "connectivity", 0, 1, cells);
    vtk_xml_progression(&xml, "offsets", corners, corners, cells);
    writer_printf(file, "</%s>\n</Piece>\n</PolyData>\n", element);
    return vtk_xml_end(&xml);
}

diderot_status mesh_write_vtp(const Mesh *mesh, FILE *file)
{
    Array *points = NULL, *normals = NULL;
    diderot_status status = in_space(mesh->points, &points);
    if (!status)
        status = in_space(mesh->normals, &normals);
    if (!status)
        status = write_piece(mesh, points, normals, file);
    array_release(points);
    array_release(normals);
    return status;
}
