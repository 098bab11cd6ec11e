/* Reads VTK's XML files in two steps: Expat finds where the data of each array starts, and those that are wanted are
 * then read from the file. */
#pragma once

#include "image/vti_data.h"

typedef struct {
    char text[512];
} VtkValue;

/* An attribute's value, or "", where a message may shorten it. */
char *vtk_value_of(const char **attributes, const char *name, VtkValue *copy);
#define VTK_VALUE(name) vtk_value_of(attributes, name, &(VtkValue){""})

/* An array of numbers, or of strings. */
typedef struct {
    char section[16]; /* the element around it, such as "PointData" */
    VtkValue name;
    bool is_string;
    SampleType sample;
    int64_t width;
    enum { VTK_IN_TEXT, VTK_IN_BASE64, VTK_APPENDED } storage;
    int64_t position; /* in the file, or among the appended data; negative if it has none */
} VtkStored;

typedef struct {
    Reader *reader;
    VtiEncoding encoding; /* of appended data */
    int64_t appended;     /* just after the AppendedData tag, or 0 */
    VtkStored *arrays;
    size_t count;
} VtkOutline;

/* Sees each element up to the appended data. The first is VTKFile. */
typedef diderot_status VtkElementTaker(void *context, const char *element, const char **attributes);

/* Call vtk_outline_free whatever this returns. */
diderot_status vtk_outline_parse(Reader *reader, VtkElementTaker *take, void *context, VtkOutline *outline);
void vtk_outline_free(VtkOutline *outline);

/* The first array of numbers in that section, and of that name unless it is NULL; or NULL. */
const VtkStored *vtk_outline_find(const VtkOutline *outline, const char *section, const char *name);
/* Into an array that has no samples yet. */
diderot_status vtk_outline_read(const VtkOutline *outline, const VtkStored *stored, Array *array);
/* Leaves `*space` alone unless a field names one, as 3D Slicer's does. */
diderot_status vtk_outline_space(const VtkOutline *outline, AnatomicalSpace *space);
