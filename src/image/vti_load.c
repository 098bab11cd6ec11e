/* Reads VTK's XML images. */
#include <string.h>

#include "base/words.h"
#include "image/describe.h"
#include "image/formats.h"
#include "image/vtk_grid.h"
#include "image/vtk_outline.h"

static const struct {
    const char *name;
    VtkAttribute attribute;
} roles[] = {{"Scalars", VTK_SCALARS}, {"Vectors", VTK_VECTORS}, {"Normals", VTK_VECTORS}, {"Tensors", VTK_TENSORS}};

typedef struct {
    VtkGrid grid;
    int pieces;
    VtkValue role_holders[2][COUNT_OF(roles)]; /* on points and on cells */
} Vti;

static diderot_status take_reals(const char **attributes, const char *name, uint32_t count, double *values)
{
    return *VTK_VALUE(name) ? parse_reals(name, VTK_VALUE(name), count, values) : DIDEROT_OK;
}

static diderot_status take_element(void *context, const char *element, const char **attributes)
{
    Vti *self = context;
    VtkGrid *grid = &self->grid;
    if (equals(element, "VTKFile") && !equals(VTK_VALUE("type"), "ImageData"))
        return fail(DIDEROT_ERR_FILE, "expected ImageData, but found `%s`; ParaView's Resample To Image makes that",
                    excerpt(VTK_VALUE("type")));
    if (equals(element, "ImageData")) {
        diderot_status status = take_reals(attributes, "Origin", 3, grid->origin);
        if (status == DIDEROT_OK)
            status = take_reals(attributes, "Spacing", 3, grid->spacing);
        return status == DIDEROT_OK ? take_reals(attributes, "Direction", 9, grid->direction) : status;
    }
    if (equals(element, "Piece"))
        return self->pieces++ ? fail(DIDEROT_ERR_FILE, "cannot read an image in several pieces; save it as one")
                              : parse_whole_numbers("Extent", VTK_VALUE("Extent"), 6, grid->extent);
    for (size_t n = 0; (equals(element, "PointData") || equals(element, "CellData")) && n < COUNT_OF(roles); n++)
        vtk_value_of(attributes, roles[n].name, &self->role_holders[element[0] == 'C'][n]);
    return DIDEROT_OK;
}

/* The position of an offer is its number in the outline. */
static void offer_arrays(Vti *self, const VtkOutline *outline)
{
    for (size_t index = 0; index < outline->count; index++) {
        VtkStored stored = outline->arrays[index];
        VtkArray array = {equals(stored.section, "CellData"), VTK_PLAIN, stored.sample, stored.width, (int64_t)index};
        if (stored.is_string || (!array.is_on_cells && !equals(stored.section, "PointData")))
            continue;
        for (size_t n = COUNT_OF(roles); n-- > 0;)
            if (*stored.name.text && equals(stored.name.text, self->role_holders[array.is_on_cells][n].text))
                array.attribute = roles[n].attribute;
        vtk_grid_offer(&self->grid, stored.name.text, &array);
    }
}

diderot_status vti_load(Reader *reader, Array **array)
{
    Vti self = {vtk_grid_new(reader->part)};
    VtkOutline outline;
    diderot_status status = vtk_outline_parse(reader, take_element, &self, &outline);
    if (status == DIDEROT_OK) {
        offer_arrays(&self, &outline);
        status = vtk_outline_space(&outline, &self.grid.space);
    }
    if (status == DIDEROT_OK)
        status = vtk_grid_describe(&self.grid, array);
    if (status == DIDEROT_OK)
        status = vtk_outline_read(&outline, &outline.arrays[self.grid.choice.position], *array);
    vtk_outline_free(&outline);
    vtk_grid_free(&self.grid);
    return status == DIDEROT_OK ? vtk_grid_finish(array) : status;
}
