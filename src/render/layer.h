/* One thing in a scene, with all that was chosen for it. */
#pragma once

#include "geometry/mesh.h"
#include "render/settings.h"

typedef enum { LAYER_MESH, LAYER_SHEET, LAYER_VOLUME } LayerKind;

/* It holds a reference to each array. */
typedef struct {
    LayerKind kind;
    AnatomicalSpace space;
    Array *landmarks; /* (n, 2) or (n, 3) packed reals: what the camera frames, and the points of a mesh */
    Style style;      /* without its text */

    enum { PAINT_PLAIN, PAINT_SCALE, PAINT_RGB } paint;
    Colour colour;
    Scale scale;
    char title[48]; /* of the colour bar */
    /* A mesh's colouring array or NULL; a sheet's samples, with two spatial axes; or a volume's scalars. No affine. */
    Array *values;

    /* Of a mesh. */
    diderot_cell_kind cell_kind;
    diderot_mesh_part part; /* that has the values */
    Array *cells, *normals;
    Array *node_kinds; /* if it is an extremum graph */
    Array *sizes;      /* if its points are halos */

    /* Of a sheet or a volume. */
    double origin[3], steps[3][3]; /* in world space: the first sample, and from one to the next along each axis */
    bool has_y_down;
    bool is_one_surface;          /* and not nested shells */
    bool has_box;                 /* its landmarks are its corners, and its edges are drawn */
    double opacities[MAX_LEVELS]; /* of the style's levels */
} Layer;

/* `index` is the layer's number in its scene. Call layer_free whatever these return. */
diderot_status layer_from_mesh(const Mesh *mesh, const Style *style, size_t index, Layer *layer);
diderot_status layer_from_image(Array *image, const Style *style, size_t index, Layer *layer);
void layer_free(Layer *layer);

/* Chooses the levels, colours and landmarks of a volume whose values and place are set. */
diderot_status layer_choose_surfaces(Layer *layer);
/* The corners of a sheet or a volume. Bit `axis` of a corner's number says at which end of that axis it lies. */
diderot_status layer_mark_corners(Layer *layer);
void layer_position(const Layer *layer, const double index[3], double position[3]);
/* Shortened to fit. */
void layer_set_title(Layer *layer, const char *title);
