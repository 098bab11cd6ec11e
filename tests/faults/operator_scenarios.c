/* Fields, geometry, points, topology and pictures. The argument of each is an option. */
#include <diderot/geometry.h>
#include <diderot/points.h>
#include <diderot/statistics.h>

#include "scenario.h"

static diderot_field *new_field(const char *const *settings)
{
    diderot_array *image = NOISE(7, 6, 5);
    diderot_field *field = NULL;
    TRY(diderot_field_from_image(image, 3, "bspln3", settings, &field));
    diderot_array_free(image);
    return field;
}

/* Frees the image. */
static diderot_source *source_of(diderot_array *image)
{
    diderot_source *source = NULL;
    TRY(diderot_source_from_image(image, &source));
    diderot_array_free(image);
    return source;
}

static diderot_source *new_field_source(void)
{
    diderot_field *field = new_field(NULL);
    diderot_source *source = NULL;
    TRY(diderot_source_from_field(field, NULL, &source));
    diderot_field_free(field);
    return source;
}

static void fields(const char *option)
{
    diderot_field *field = new_field(WORDS("prefilter", "sigma=0.7", "border=mirror")), *derived = NULL;
    diderot_array *gain = new_noise(0, NULL), *points = NOISE(40, 3), *values = NULL, *like = NULL;
    const diderot_binding bindings[] = {{"F", field}, {"k", .value = gain}};
    EXPECT(DIDEROT_ERR_COMPILE, diderot_field_from_expression("∇G", 2, bindings, NULL, &derived));
    TRY(diderot_field_from_expression("k*|∇F|", 2, bindings, WORDS(option), &derived));
    TRY(diderot_field_probe(derived, points, NULL, &values));
    note_array(values);
    TRY(diderot_field_resample(derived, (int64_t[]){5, 6, 7}, NULL, NULL, &values));
    TRY(diderot_array_like(values, diderot_field_image(field), &like));
    note_array(values);
    note_array(like);
    diderot_array_free(gain);
    diderot_array_free(points);
    diderot_field_free(field);
    diderot_field_free(derived);
}

/* Frees the source. */
static void operate(diderot_source *source, const char *const *settings, const char *option)
{
    diderot_mesh *mesh = NULL;
    diderot_array *cells = NULL;
    TRY(diderot_contour(source, 2, (double[]){0.45, 0.55}, settings, WORDS(option), &mesh));
    note_mesh(mesh);
    TRY(diderot_cut(source, 3, NULL, (double[]){1, 2, 3}, WORDS(option), &mesh));
    note_mesh(mesh);
    TRY(diderot_threshold(source, 0.1, 0.95, WORDS(option), &mesh, &cells));
    note_mesh(mesh);
    note_array(cells);
    diderot_source_free(source);
}

static void grids(const char *option)
{
    diderot_source *source = source_of(NOISE(7, 6, 5));
    diderot_array *cargo = NOISE(7, 6, 5, 3);
    TRY(diderot_source_carry_array(source, "flow", cargo));
    operate(source, NULL, option);
    source = source_of(NOISE(7, 6, 5));
    TRY(diderot_source_set_coordinates(source, cargo));
    operate(source, WORDS("tetrahedra"), option);
    diderot_array_free(cargo);
}

static void field_grids(const char *option)
{
    diderot_source *source = new_field_source();
    diderot_field *cargo = new_field(NULL);
    TRY(diderot_source_carry_field(source, "again", cargo));
    diderot_field_free(cargo);
    operate(source, NULL, option);
}

static void tetrahedra(const char *option)
{
    static const int32_t corners[][4] = {{0, 1, 2, 3}, {1, 2, 3, 4}, {2, 3, 4, 5}, {4, 5, 6, 7}};
    diderot_array *points = NOISE(8, 3), *values = NOISE(8), *cells = NULL;
    TRY(diderot_array_wrap(corners, DIDEROT_INT32, 2, (int64_t[]){4, 4}, NULL, NULL, NULL, &cells));
    diderot_mesh *mesh = NULL;
    diderot_source *source = NULL;
    TRY(diderot_mesh_new(points, DIDEROT_CELLS_TETRAHEDRA, cells, &mesh));
    TRY(diderot_mesh_set_data(mesh, DIDEROT_PER_POINT, "flow", points));
    TRY(diderot_source_from_mesh(mesh, values, &source));
    operate(source, NULL, option);
    diderot_mesh_free(mesh);
    diderot_array_free(points);
    diderot_array_free(values);
    diderot_array_free(cells);
}

static void statistics(const char *option)
{
    diderot_source *sources[] = {source_of(NOISE(7, 6, 5)), new_field_source()};
    for (size_t n = 0; n < COUNT_OF(sources); n++) {
        diderot_summary summary;
        diderot_array *first = NULL, *second = NULL;
        TRY(diderot_statistics(sources[n], WORDS(option), &summary));
        note(&summary, sizeof summary);
        TRY(diderot_histogram(sources[n], 8, NULL, WORDS(option), &first, &second));
        note_array(first);
        note_array(second);
        TRY(diderot_glyph_sites(sources[n], 2, WORDS(option), &first, &second));
        note_array(first);
        note_array(second);
        diderot_source_free(sources[n]);
    }
}

static void points(const char *option)
{
    diderot_array *cloud = NOISE(5000, 3), *few = NOISE(10, 3), *tensors = NOISE(10, 3, 3), *ids = NULL, *more = NULL;
    diderot_kdtree *tree = NULL;
    diderot_mesh *mesh = NULL;
    TRY(diderot_kdtree_new(cloud, WORDS(option), &tree));
    TRY(diderot_kdtree_nearest(tree, cloud, 2, WORDS(option), &ids, &more));
    note_array(ids);
    note_array(more);
    TRY(diderot_kdtree_within(tree, few, 0.2, WORDS(option), &ids));
    note_array(ids);
    TRY(diderot_kdtree_in_boxes(tree, few, few, WORDS(option), &ids));
    note_array(ids);
    diderot_kdtree_free(tree);
    TRY(diderot_halos(cloud, 0.03, (double[]){1, 1, 1}, 3, WORDS(option), &ids, &mesh));
    note_array(ids);
    note_mesh(mesh);
    TRY(diderot_glyphs(few, tensors, 0, WORDS(option), &mesh));
    note_mesh(mesh);
    TRY(diderot_glyph_transforms(few, few, 1, WORDS(option), &more));
    note_array(more);
    diderot_array_free(cloud);
    diderot_array_free(few);
    diderot_array_free(tensors);
}

static void note_graph(diderot_graph *graph, diderot_graph_table last, const char *option)
{
    for (diderot_graph_table table = DIDEROT_GRAPH_EXTREMA; table <= last; table++) {
        diderot_array *array = NULL;
        TRY(diderot_graph_array(graph, table, WORDS(option), &array));
        note_array(array);
    }
    diderot_graph_free(graph);
}

static void graphs(const char *option)
{
    diderot_source *source = source_of(NOISE(7, 6, 5));
    diderot_graph *graph = NULL, *simpler = NULL;
    TRY(diderot_extremum_graph(source, WORDS("paths"), WORDS(option), &graph));
    diderot_source_free(source);
    TRY(diderot_graph_simplify(graph, WORDS("persistence=10%"), WORDS(option), &simpler));
    note_graph(simpler, DIDEROT_GRAPH_SEGMENTATION, option);
    TRY(diderot_graph_simplify(graph, WORDS("persistence=10%", "saturated=inf"), WORDS(option), &simpler));
    diderot_mesh *mesh = NULL;
    TRY(diderot_graph_mesh(simpler, true, WORDS(option), &mesh));
    note_mesh(mesh);
    diderot_graph_free(simpler);
    note_graph(graph, DIDEROT_GRAPH_SEGMENTATION, option);
}

static void graph_files(const char *option)
{
    diderot_source *source = source_of(NOISE(30, 30, 30));
    TRY(diderot_stream_extremum_graph(source, WORDS("memory=100K"), WORDS(option), "noise.extrema", NULL));
    note_file("noise.extrema");
    diderot_source_free(source);
    source = new_field_source();
    TRY(diderot_stream_extremum_graph(source, NULL, WORDS(option), "field.extrema", NULL));
    diderot_source_free(source);
    diderot_graph *graph = NULL;
    TRY(diderot_graph_load("field.extrema", &graph));
    TRY(diderot_graph_save(graph, "graph.csv", WORDS(option)));
    TRY(diderot_graph_save(graph, "graph.vtp", WORDS(option)));
    note_file("graph.csv");
    note_file("graph.vtp");
    diderot_graph_free(graph);
}

/* Frees the scene. */
static void note_picture(diderot_scene *scene)
{
    diderot_array *picture = NULL;
    TRY(diderot_render(scene, WORDS("size=64"), &picture));
    note_array(picture);
    diderot_scene_free(scene);
}

static void pictures(const char *option)
{
    diderot_source *source = source_of(NOISE(7, 6, 5));
    diderot_mesh *mesh = NULL;
    diderot_graph *graph = NULL;
    diderot_array *plot = NULL, *flat = NOISE(7, 6), *cloud = NOISE(20, 3);
    diderot_scene *scene = NULL;
    TRY(diderot_contour(source, 2, (double[]){0.4, 0.6}, NULL, WORDS(option), &mesh));
    TRY(diderot_extremum_graph(source, NULL, WORDS(option), &graph));
    TRY(diderot_graph_plot(graph, WORDS("size=200x120"), WORDS(option), &plot));
    note_array(plot);
    TRY(diderot_scene_new(WORDS(option), &scene));
    TRY(diderot_scene_add_mesh(scene, mesh, WORDS("opacity=0.5", "color=level")));
    TRY(diderot_scene_add_graph(scene, graph, NULL));
    TRY(diderot_scene_add_image(scene, cloud, NULL));
    TRY(diderot_scene_add_image(scene, flat, NULL));
    note_picture(scene);
    diderot_array_free(flat);
    diderot_array_free(cloud);
    diderot_graph_free(graph);
    diderot_mesh_free(mesh);
    diderot_source_free(source);
}

static void volume_pictures(const char *option)
{
    diderot_scene *scene = NULL;
    diderot_field *field = new_field(NULL);
    TRY(diderot_scene_new(WORDS(option), &scene));
    TRY(diderot_scene_add_field(scene, field, WORDS("level=0.5")));
    TRY(diderot_scene_add_file(scene, "../volume.nrrd", NULL));
    diderot_field_free(field);
    note_picture(scene);
}

const Scenario operator_scenarios[] = {
    {"fields", fields},
    {"grids", grids},
    {"field_grids", field_grids},
    {"tetrahedra", tetrahedra},
    {"statistics", statistics},
    {"points", points},
    {"graphs", graphs},
    {"graph_files", graph_files},
    {"pictures", pictures},
    {"volume_pictures", volume_pictures},
    {0},
};
