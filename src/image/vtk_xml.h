/* Writes VTK's XML files, with their arrays appended in binary. Call in the C locale.
 *
 *     VtkXml xml;
 *     vtk_xml_begin(&xml, file, "PolyData");
 *     writer_printf(file, "<PolyData>\n<Piece ...>\n<Points>\n");
 *     vtk_xml_array(&xml, "Points", &layout, SAMPLE_F32, 3);
 *     writer_printf(file, "</Points>\n</Piece>\n</PolyData>\n");
 *     return vtk_xml_end(&xml);
 */
#pragma once

#include "base/options.h"
#include "image/layout.h"
#include "image/writer.h"

typedef struct {
    FILE *file;
    Text arrays;     /* those still to append */
    uint64_t offset; /* of the next one */
} VtkXml;

/* `type` is "ImageData", "PolyData", ... */
void vtk_xml_begin(VtkXml *xml, FILE *file, const char *type);
/* A DataArray element with all samples of `layout`, in C order, stored as `sample`. They must last until the end. */
void vtk_xml_array(VtkXml *xml, const char *name, const Layout *layout, SampleType sample, int64_t components);
/* The same for `count` adjacent scalars. */
void vtk_xml_scalars(VtkXml *xml, const char *name, const void *data, SampleType sample, int64_t count,
                     int64_t components);
/* The same for the int64 numbers first, first + step, ...: the offsets of cells of one size, or their points in order.
 */
void vtk_xml_progression(VtkXml *xml, const char *name, int64_t first, int64_t step, int64_t count);
/* A FieldData element that names the space as 3D Slicer does, or nothing for SPACE_NONE. It goes before the Piece. */
void vtk_xml_space(VtkXml *xml, AnatomicalSpace space);
/* Prints ` attribute="text"`, escaped. */
void vtk_xml_attribute(VtkXml *xml, const char *attribute, const char *text);
/* Appends the arrays, closes the outermost element and flushes. Every vtk_xml_begin needs it. */
diderot_status vtk_xml_end(VtkXml *xml);

/* "Int8", "Float32", ... */
const char *vtk_xml_type_name(SampleType sample);
