#include "image/vtk_grid.h"

#include <string.h>

#include "image/components.h"
#include "image/describe.h"

VtkGrid vtk_grid_new(const char *wanted)
{
    return (VtkGrid){.extent = {0, -1, 0, -1, 0, -1},
                     .spacing = {1, 1, 1},
                     .direction = {1, 0, 0, 0, 1, 0, 0, 0, 1},
                     .wanted = wanted};
}

void vtk_grid_free(VtkGrid *grid) { text_free(&grid->names); }

static int merit(const VtkArray *array)
{
    bool is_main = array->attribute == VTK_SCALARS || array->attribute == VTK_COLOURS;
    return 4 * !array->is_on_cells + (array->attribute != VTK_PLAIN) + is_main;
}

bool vtk_grid_offer(VtkGrid *grid, char *name, const VtkArray *array)
{
    enum { MOST_LISTED = 20 };
    bool is_better = grid->wanted ? !grid->has_choice && strcmp(name, grid->wanted) == 0
                                  : !grid->has_choice || merit(array) > merit(&grid->choice);
    if (is_better) {
        grid->choice = *array;
        grid->has_choice = true;
    }
    if (grid->count <= MOST_LISTED)
        text_printf(&grid->names, "%s%s", grid->count ? ", " : "", grid->count < MOST_LISTED ? excerpt(name) : "...");
    grid->count += grid->count <= MOST_LISTED;
    return is_better;
}

static const char *kind_of(const VtkArray *array)
{
    if (array->attribute == VTK_COLOURS)
        return array->width == 3 ? "RGB-color" : array->width == 4 ? "RGBA-color" : "list";
    if (array->width == 6 && array->attribute == VTK_TENSORS)
        return "3D-symmetric-matrix";
    return array->width == 9 ? "3D-matrix" : array->width <= 3 ? "vector" : "list";
}

diderot_status vtk_grid_describe(const VtkGrid *grid, Array **array)
{
    if (grid->names.failed)
        return fail_out_of_memory();
    if (grid->count == 0)
        return fail(DIDEROT_ERR_FILE, "the file holds no array of numbers on its points or cells");
    if (!grid->has_choice)
        return fail(DIDEROT_ERR_FILE, "it has no array `%s`, only %s", grid->wanted, grid->names.bytes);
    const VtkArray *choice = &grid->choice;
    int64_t sizes[3];
    Affine affine = {.dim = 3};
    for (size_t axis = 0; axis < 3; axis++) {
        sizes[axis] = grid->extent[2 * axis + 1] - grid->extent[2 * axis] + 1;
        bool is_between = choice->is_on_cells && sizes[axis] > 1;
        double step = sizes[axis] == 1 && grid->spacing[axis] == 0 ? 1 : grid->spacing[axis];
        sizes[axis] -= is_between;
        affine.rows[axis][MAX_DIM] += grid->origin[axis];
        for (size_t row = 0; row < 3; row++) {
            double direction = grid->direction[3 * row + axis];
            affine.rows[row][axis] = direction * step;
            affine.rows[row][MAX_DIM] +=
                direction * grid->spacing[axis] * ((double)grid->extent[2 * axis] + 0.5 * is_between);
        }
    }
    diderot_status status = describe_image(choice->sample, 3, sizes, choice->width, kind_of(choice), array);
    if (status != DIDEROT_OK)
        return status;
    (*array)->has_loose_axes = true;
    if (!grid->wanted && grid->count > 1 && choice->attribute == VTK_PLAIN)
        status =
            describe_warning(*array, "the first of its arrays (%s) is read; FILE:NAME picks one", grid->names.bytes);
    return status == DIDEROT_OK ? describe_placement(*array, &affine, grid->space) : status;
}

diderot_status vtk_grid_finish(Array **array)
{
    enum { XX, YY, ZZ, XY, YZ, XZ };
    static const uint32_t order[] = {XX, XY, XZ, YY, YZ, ZZ};
    return components_packed_side(*array) ? array_gather_components(array, order) : DIDEROT_OK;
}
