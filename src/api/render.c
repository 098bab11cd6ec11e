/* The public face of scenes and plots. */
#include <diderot/render.h>

#include <stdlib.h>
#include <string.h>

#include "api/handles.h"
#include "api/internal.h"
#include "api/operators.h"
#include "api/rays.h"
#include "base/memory.h"
#include "base/mode.h"
#include "base/settings.h"
#include "geometry/samples.h"
#include "image/components.h"
#include "image/space.h"

struct diderot_scene {
    Layer *layers;
    size_t count;
    OperatorOptions chosen;
    char *options[]; /* NULL-terminated */
};

static const char *const *options_of(const diderot_scene *scene) { return (const char *const *)scene->options; }

diderot_status diderot_scene_new(const char *const *options, diderot_scene **scene)
{
    IN_OWN_MODE;
    REQUIRE(scene);
    *scene = NULL;
    ENSURE_STACK(diderot_scene_new, options, scene);
    size_t count = 0;
    while (options && options[count])
        count++;
    diderot_scene *made = calloc(1, sizeof *made + ((count + 1) * sizeof(char *)));
    if (!made)
        return fail_out_of_memory();
    diderot_status status = operator_options(options, &made->chosen);
    for (size_t n = 0; n < count && !status; n++) {
        made->options[n] = strdup(options[n]);
        status = made->options[n] ? DIDEROT_OK : fail_out_of_memory();
    }
    if (status)
        diderot_scene_free(made);
    else
        *scene = made;
    return status;
}

void diderot_scene_free(diderot_scene *scene)
{
    ENSURE_STACK_TO_FREE(diderot_scene_free, scene);
    if (!scene)
        return;
    for (size_t n = 0; n < scene->count; n++)
        layer_free(&scene->layers[n]);
    for (char **option = scene->options; *option; option++)
        free(*option);
    free(scene->layers);
    free(scene);
}

/* Of a mesh or else of an image. */
static diderot_status add_layer(diderot_scene *scene, const Mesh *mesh, Array *image, const char *const *settings)
{
    Style style;
    diderot_status status = style_read(settings, &style);
    if (status)
        return status;
    Layer *layers = realloc(scene->layers, (scene->count + 1) * sizeof *layers);
    if (!layers)
        return fail_out_of_memory();
    scene->layers = layers;
    Layer *layer = &layers[scene->count];
    status = mesh ? layer_from_mesh(mesh, &style, scene->count, layer)
                  : layer_from_image(image, &style, scene->count, layer);
    if (status)
        layer_free(layer);
    else
        scene->count++;
    return status;
}

diderot_status diderot_scene_add_mesh(diderot_scene *scene, diderot_mesh *mesh, const char *const *settings)
{
    IN_OWN_MODE;
    REQUIRE(scene);
    REQUIRE(mesh);
    ENSURE_STACK(diderot_scene_add_mesh, scene, mesh, settings);
    Guard guard;
    operator_guard_begin(NULL, options_of(scene), &guard);
    return guard_end(&guard, add_layer(scene, mesh, NULL, settings));
}

/* Joins the points of each dynamic sequence, such as a streamline. */
static diderot_status join_sequences(const Ragged *ragged, Array **lines)
{
    const diderot_status status = array_new(SAMPLE_I64, 2, (int64_t[]){ragged->offsets[ragged->count], 2}, lines);
    if (status)
        return status;
    int64_t *ends = (int64_t *)(*lines)->data, count = 0;
    for (int64_t n = 0; n < ragged->count; n++) {
        for (int64_t point = ragged->offsets[n] + 1; point < ragged->offsets[n + 1]; point++, count++) {
            ends[2 * count] = point - 1;
            ends[(2 * count) + 1] = point;
        }
    }
    (*lines)->shape[0] = count;
    return DIDEROT_OK;
}

static diderot_status add_points(diderot_scene *scene, Array *points, const char *const *settings)
{
    Array *lines = NULL;
    Mesh *mesh = NULL;
    diderot_status status = points->ragged.offsets ? join_sequences(&points->ragged, &lines) : DIDEROT_OK;
    if (!status)
        status = mesh_new(points, lines ? DIDEROT_CELLS_LINES : DIDEROT_CELLS_NONE, lines, &mesh);
    if (!status)
        status = add_layer(scene, mesh, NULL, settings);
    array_release(lines);
    mesh_release(mesh);
    return status;
}

diderot_status diderot_scene_add_image(diderot_scene *scene, diderot_array *image, const char *const *settings)
{
    IN_OWN_MODE;
    REQUIRE(scene);
    REQUIRE(image);
    ENSURE_STACK(diderot_scene_add_image, scene, image, settings);
    Guard guard;
    operator_guard_begin(NULL, options_of(scene), &guard);
    if (image->ragged.offsets ||
        (image->rank == 2 && image->affine.dim < 2 && image->shape[1] >= 2 && image->shape[1] <= 3))
        return guard_end(&guard, add_points(scene, image, settings));
    Array *turned = NULL;
    diderot_status status = array_in_space(image, scene->chosen.space, &turned);
    if (!status && components_packed_side(turned)) {
        Array *packed = turned;
        turned = NULL;
        status = array_unpack_matrices(packed, &turned);
        array_release(packed);
    }
    if (!status)
        status = add_layer(scene, NULL, turned, settings);
    array_release(turned);
    return guard_end(&guard, status);
}

diderot_status diderot_scene_add_field(diderot_scene *scene, diderot_field *field, const char *const *settings)
{
    IN_OWN_MODE;
    REQUIRE(scene);
    REQUIRE(field);
    ENSURE_STACK(diderot_scene_add_field, scene, field, settings);
    Array *image = NULL;
    Guard guard;
    operator_guard_begin(field, options_of(scene), &guard);
    diderot_status status = style_read(settings, &(Style){0});
    if (!status)
        status = diderot_field_resample(field, NULL, NULL, options_of(scene), &image);
    if (!status)
        status = add_layer(scene, NULL, image, settings);
    array_release(image);
    return guard_end(&guard, status);
}

diderot_status diderot_scene_add_graph(diderot_scene *scene, diderot_graph *graph, const char *const *settings)
{
    IN_OWN_MODE;
    REQUIRE(scene);
    REQUIRE(graph);
    ENSURE_STACK(diderot_scene_add_graph, scene, graph, settings);
    Mesh *mesh = NULL;
    Guard guard;
    operator_guard_begin(NULL, options_of(scene), &guard);
    diderot_status status =
        diderot_graph_mesh(graph, diderot_graph_describe(graph)->has_paths, options_of(scene), &mesh);
    if (!status)
        status = add_layer(scene, mesh, NULL, settings);
    mesh_release(mesh);
    return guard_end(&guard, status);
}

diderot_status diderot_scene_add_file(diderot_scene *scene, const char *path, const char *const *settings)
{
    IN_OWN_MODE;
    REQUIRE(scene);
    REQUIRE(path);
    ENSURE_STACK(diderot_scene_add_file, scene, path, settings);
    diderot_graph *graph = NULL;
    Mesh *mesh = NULL;
    Array *image = NULL;
    diderot_status status = style_read(settings, &(Style){0});
    if (status)
        return status;
    Guard guard;
    operator_guard_begin(NULL, options_of(scene), &guard);
    if (diderot_internal_is_graph_file(path))
        status = diderot_graph_load(path, &graph);
    else if (is_mesh_file(path))
        status = mesh_load(path, &mesh);
    else
        status = diderot_array_load_with_options(path, options_of(scene), &image);
    if (status)
        return guard_end(&guard, status);
    status = graph  ? diderot_scene_add_graph(scene, graph, settings)
             : mesh ? diderot_scene_add_mesh(scene, mesh, settings)
                    : diderot_scene_add_image(scene, image, settings);
    diderot_graph_free(graph);
    mesh_release(mesh);
    array_release(image);
    return guard_end(&guard, status ? fail(status, "%s: %s", path, error_message()) : DIDEROT_OK);
}

diderot_status diderot_render(const diderot_scene *scene, const char *const *settings, diderot_array **picture)
{
    IN_OWN_MODE;
    REQUIRE(picture);
    *picture = NULL;
    REQUIRE(scene);
    ENSURE_STACK(diderot_render, scene, settings, picture);
    Shot shot;
    const diderot_status status = shot_read(settings, &shot);
    if (!status && !scene->count)
        return fail(DIDEROT_ERR_INPUT, "there is nothing to draw: the scene is empty");
    const Drawing drawing = {scene->layers, scene->count, scene->chosen.threads, cast_rays, options_of(scene)};
    Guard guard;
    operator_guard_begin(NULL, options_of(scene), &guard);
    return guard_end(&guard, status ? status : draw_scene(&drawing, &shot, picture));
}

diderot_status diderot_internal_check_render(const char *const *style, const char *const *shot)
{
    IN_OWN_MODE;
    ENSURE_STACK(diderot_internal_check_render, style, shot);
    const diderot_status status = style_read(style, &(Style){0});
    return status ? status : shot_read(shot, &(Shot){0});
}

/* ---- Persistence ---- */

enum { CURVE, PAIRS, PERSISTENCE, SADDLE_VALUES, EXTREMUM_VALUES, TABLE_COUNT };

static double value_of(const Array *values, int64_t n)
{
    return sample_at(values->data + (n * values->strides[0]), values->sample);
}

static diderot_status plot_tables(Array *const tables[TABLE_COUNT], const Shot *shot, Persistence plot, Array **picture)
{
    plot.curve = (const double *)tables[CURVE]->data;
    plot.steps = tables[CURVE]->shape[0];
    plot.pair_count = tables[PAIRS]->shape[0];
    double *values = memory_new(plot.pair_count + 1, 2 * sizeof(double), "the plot");
    if (!values)
        return DIDEROT_ERR_MEMORY;
    const int64_t *pairs = (const int64_t *)tables[PAIRS]->data;
    for (int64_t n = 0; n < plot.pair_count; n++) {
        values[2 * n] = value_of(tables[SADDLE_VALUES], pairs[(2 * n) + 1]);
        values[(2 * n) + 1] = value_of(tables[EXTREMUM_VALUES], pairs[2 * n]);
    }
    for (int64_t n = 0; n < tables[PERSISTENCE]->shape[0]; n++)
        if (isinf(value_of(tables[PERSISTENCE], n)))
            plot.summit = value_of(tables[EXTREMUM_VALUES], n);
    plot.pairs = values;
    const diderot_status status = draw_persistence(&plot, shot, picture);
    free(values);
    return status;
}

diderot_status diderot_graph_plot(diderot_graph *graph, const char *const *settings, const char *const *options,
                                  diderot_array **picture)
{
    IN_OWN_MODE;
    ENSURE_STACK(diderot_graph_plot, graph, settings, options, picture);
    static const diderot_graph_table wanted[TABLE_COUNT] = {DIDEROT_GRAPH_CURVE, DIDEROT_GRAPH_PAIRS,
                                                            DIDEROT_GRAPH_PERSISTENCE, DIDEROT_GRAPH_SADDLE_VALUES,
                                                            DIDEROT_GRAPH_EXTREMUM_VALUES};
    REQUIRE(picture);
    *picture = NULL;
    REQUIRE(graph);
    const diderot_graph_info *info = diderot_graph_describe(graph);
    Persistence plot = {info->of_minima, info->range, NAN};
    Shot shot;
    diderot_status status = shot_read_for_plot(settings, &shot);
    if (!status && shot.threshold)
        status = read_threshold("persistence", shot.threshold, info->range, &plot.threshold);
    Array *tables[TABLE_COUNT] = {0};
    Guard guard;
    operator_guard_begin(NULL, options, &guard);
    for (int n = 0; n < TABLE_COUNT && !status; n++)
        status = diderot_graph_array(graph, wanted[n], options, &tables[n]);
    if (!status)
        status = plot_tables(tables, &shot, plot, picture);
    for (int n = 0; n < TABLE_COUNT; n++)
        array_release(tables[n]);
    return guard_end(&guard, status);
}
