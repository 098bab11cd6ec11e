/* What VTK's legacy and XML files of images share: a grid, and arrays on its points or cells, of which one is read. */
#pragma once

#include "image/encodings.h"

typedef enum { VTK_PLAIN, VTK_SCALARS, VTK_COLOURS, VTK_VECTORS, VTK_TENSORS } VtkAttribute;

typedef struct {
    bool is_on_cells;
    VtkAttribute attribute;
    SampleType sample;
    int64_t width;
    int64_t position; /* of its data, as the format counts */
    int storage;      /* the format's own */
} VtkArray;

typedef struct {
    int64_t extent[6]; /* the first and the last index along each axis */
    double origin[3], spacing[3], direction[9];
    AnatomicalSpace space;

    const char *wanted; /* the name of the array that the user asked for, or NULL */
    Text names;         /* of all arrays so far, between commas */
    int count;
    bool has_choice;
    VtkArray choice;
} VtkGrid;

VtkGrid vtk_grid_new(const char *wanted);
void vtk_grid_free(VtkGrid *grid);

/* Returns whether this array is the choice so far: the wanted one, or else the first attribute on points, or else the
 * first array on points, or else likewise on cells. */
bool vtk_grid_offer(VtkGrid *grid, char *name, const VtkArray *array);
/* The chosen array, with no samples yet. */
diderot_status vtk_grid_describe(const VtkGrid *grid, Array **array);
/* Once it has them: puts the components of symmetric tensors in NRRD's order. */
diderot_status vtk_grid_finish(Array **array);
