/** What operators work on: an image, a field on a grid, or a mesh.
 *
 *  The rules of diderot.h on failure and ownership hold here too. An operator on a field starts from the options that
 *  the field was made with, and turns it into the anatomical space of its grid. */
#ifndef DIDEROT_SOURCE_H
#define DIDEROT_SOURCE_H

#include <diderot/field.h>
#include <diderot/mesh.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Values at the points of a grid or a mesh, and whatever else contours, cuts and thresholds are to carry. It retains
 *  what it is given, and copies no samples. Any number of threads may share a source that none of them changes. */
typedef struct diderot_source diderot_source;

/** `image` has any axes, sample type and strides. Each operator says which of them it can use. */
DIDEROT_API diderot_status diderot_source_from_image(diderot_array *image, diderot_source **source);

/** A field, sampled a slab at a time on the grid of `like`, or of diderot_field_image() if that is NULL. */
DIDEROT_API diderot_status diderot_source_from_field(diderot_field *field, diderot_array *like,
                                                     diderot_source **source);

/** `values` has a number for each point of `mesh`, or is NULL if the source is only to be cut. The mesh's named arrays
 *  are carried, and one called "value" takes the place of that which a cut or a threshold would add. */
DIDEROT_API diderot_status diderot_source_from_mesh(diderot_mesh *mesh, diderot_array *values, diderot_source **source);

/** Makes an image's grid curvilinear: `coordinates` has its axes, and then one for the 2 or 3 world coordinates of each
 *  sample. NULL goes back to the affine. */
DIDEROT_API diderot_status diderot_source_set_coordinates(diderot_source *source, diderot_array *coordinates);

/** Results get an array of that name, interpolated linearly from `values`. That has the axes of the source's grid, or
 *  one for its mesh's points, and then any others; or it is an image with an affine of its own. */
DIDEROT_API diderot_status diderot_source_carry_array(diderot_source *source, const char *name, diderot_array *values);
/** Results get an array of that name, with the field's value at each point. */
DIDEROT_API diderot_status diderot_source_carry_field(diderot_source *source, const char *name, diderot_field *field);

DIDEROT_API void diderot_source_free(diderot_source *source);

#ifdef __cplusplus
}
#endif

#endif
