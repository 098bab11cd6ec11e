/** Pictures of volumes, images, meshes and graphs, drawn with no display.
 *
 *  The rules of diderot.h on failure and ownership hold here too. `options` is as for diderot_compile(), and `settings`
 *  is NULL or a NULL-terminated list. A picture is DIDEROT_UINT8, of shape (rows, columns, 4), with the top row first
 *  and straight alpha; diderot_array_save() writes it as a PNG. It is the same for any number of threads. */
#ifndef DIDEROT_RENDER_H
#define DIDEROT_RENDER_H

#include <diderot/topology.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Things to be drawn together, each at its place in world space. It retains them, and they must not change while it
 *  lasts. Any number of threads may draw a scene that none of them adds to. */
typedef struct diderot_scene diderot_scene;

/** The options hold for all that is done with the scene. */
DIDEROT_API diderot_status diderot_scene_new(const char *const *options, diderot_scene **scene);
DIDEROT_API void diderot_scene_free(diderot_scene *scene);

/** Adds a volume or a 2-D image. Vectors and tensors show their norm. An array of shape (n, 2) or (n, 3) with no affine
 *  is points. Whatever the settings leave open is chosen from the data:
 *  - "color=NAME": the array of a mesh that its colours show; or one colour, such as "orange" or "#ff8800";
 *  - "colormap=aurora", "ember", "gray", "balance" or "labels";
 *  - "range=LOW,HIGH": the values at the ends of the map;
 *  - "level=V,...": the levels of a volume's surfaces, up to 16;
 *  - "opacity=A": of surfaces, above 0 and up to 1;
 *  - "radius=R": of points and lines, in pixels. */
DIDEROT_API diderot_status diderot_scene_add_image(diderot_scene *scene, diderot_array *image,
                                                   const char *const *settings);
/** The same for a field, which is sampled on the grid of diderot_field_image(). */
DIDEROT_API diderot_status diderot_scene_add_field(diderot_scene *scene, diderot_field *field,
                                                   const char *const *settings);
DIDEROT_API diderot_status diderot_scene_add_mesh(diderot_scene *scene, diderot_mesh *mesh,
                                                  const char *const *settings);
DIDEROT_API diderot_status diderot_scene_add_graph(diderot_scene *scene, diderot_graph *graph,
                                                   const char *const *settings);
/** Any file that diderot_array_load(), diderot_mesh_load() or diderot_graph_load() reads. */
DIDEROT_API diderot_status diderot_scene_add_file(diderot_scene *scene, const char *path, const char *const *settings);

/** Draws the scene in parallel projection. The settings are:
 *  - "size=WIDTHxHEIGHT", or one number for both;
 *  - "view=front", "back", "left", "right", "top" or "bottom"; or a direction to the camera, as "X,Y,Z" or "-y";
 *  - "up=X,Y,Z", or an axis;
 *  - "zoom=Z";
 *  - "background=COLOUR", or "transparent";
 *  - "legend=off": no colour bars and no axes. */
DIDEROT_API diderot_status diderot_render(const diderot_scene *scene, const char *const *settings,
                                          diderot_array **picture);

/** Draws how many extrema each threshold of persistence leaves, beside the persistence diagram. The settings are "size"
 *  and "background" as above, and "persistence=T" to mark a threshold, as diderot_graph_simplify() takes it. */
DIDEROT_API diderot_status diderot_graph_plot(diderot_graph *graph, const char *const *settings,
                                              const char *const *options, diderot_array **picture);

#ifdef __cplusplus
}
#endif

#endif
