/* How a mesh is coloured. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "image/space.h"
#include "render/layer.h"
#include "render/survey.h"

static Array *retained(Array *array) { return array ? array_retain(array) : NULL; }

void layer_free(Layer *layer)
{
    Array *arrays[] = {layer->landmarks, layer->values, layer->cells, layer->normals, layer->node_kinds, layer->sizes};
    for (size_t n = 0; n < COUNT_OF(arrays); n++)
        array_release(arrays[n]);
}

void layer_set_title(Layer *layer, const char *title)
{
    size_t length = strnlen(title, sizeof layer->title - 1);
    while (length && (title[length] & 0xC0) == 0x80)
        length--;
    snprintf(layer->title, sizeof layer->title, "%.*s", (int)length, title);
}

static Array *point_scalars(const Mesh *mesh, const char *name)
{
    Array *values = mesh_data(mesh, DIDEROT_PER_POINT, name);
    return values && array_count_from(values, 1) == 1 ? values : NULL;
}

static bool varies(const Array *values)
{
    const size_t row = (size_t)values->strides[0];
    return values->shape[0] > 1 && memcmp(values->data, values->data + row, row * (size_t)(values->shape[0] - 1)) != 0;
}

static bool take_array(const Mesh *mesh, const char *name, Layer *layer)
{
    layer->part = mesh_data(mesh, DIDEROT_PER_POINT, name) ? DIDEROT_PER_POINT : DIDEROT_PER_CELL;
    layer->values = retained(mesh_data(mesh, layer->part, name));
    layer_set_title(layer, name);
    return layer->values;
}

/* The first array that varies, but for the numbers that operators give their glyphs, halos and arcs. */
static void take_likeliest(const Mesh *mesh, Layer *layer)
{
    for (diderot_mesh_part part = DIDEROT_PER_POINT; part <= DIDEROT_PER_CELL; part++) {
        for (size_t n = 0; n < mesh->data[part].count; n++) {
            const MeshData *data = &mesh->data[part].items[n];
            const bool is_number = strcmp(data->name, "glyph") == 0 || strcmp(data->name, "arc") == 0 ||
                                   (layer->sizes && strcmp(data->name, "label") == 0);
            if (!is_number && varies(data->values) && take_array(mesh, data->name, layer))
                return;
        }
    }
}

static diderot_status take_coordinate(const Mesh *mesh, const char *name, Layer *layer)
{
    layer->part = DIDEROT_PER_POINT;
    const diderot_status status = array_share(mesh->points, &layer->values);
    if (!status) {
        layer->values->data += (*name - 'x') * mesh->points->strides[1];
        layer->values->rank = 1;
    }
    return status;
}

static diderot_status fail_colour(const Mesh *mesh, const char *name)
{
    Text names = {0};
    for (diderot_mesh_part part = DIDEROT_PER_POINT; part <= DIDEROT_PER_CELL; part++)
        for (size_t n = 0; n < mesh->data[part].count; n++)
            text_printf(&names, ", %s", mesh->data[part].items[n].name);
    error_set("'color' expects a colour such as orange or #ff8800, or one of x, y%s%s; found '%s'",
              mesh_dim(mesh) == 3 ? ", z" : "", text_string(&names), name);
    text_free(&names);
    return DIDEROT_ERR_ARGUMENT;
}

static diderot_status choose_values(const Mesh *mesh, const char *name, Layer *layer)
{
    if (!name)
        take_likeliest(mesh, layer);
    if (!name || take_array(mesh, name, layer) || colour_named(name, &layer->colour))
        return DIDEROT_OK;
    const bool is_coordinate = *name >= 'x' && *name < 'x' + (int)mesh_dim(mesh) && !name[1];
    return is_coordinate ? take_coordinate(mesh, name, layer) : fail_colour(mesh, name);
}

static diderot_status choose_scale(Layer *layer)
{
    const Array *values = layer->values;
    const int64_t stride = 1 + (values->shape[0] >> 17);
    Survey survey;
    diderot_status status = survey_new((values->shape[0] / stride) + 3, &survey);
    if (status)
        return status;
    double least = __builtin_inf(), greatest = -least;
    for (int64_t n = 0; n < values->shape[0]; n++) {
        const double value = magnitude_at(values, values->data + (n * values->strides[0]), 1);
        least = value < least && __builtin_isfinite(value) ? value : least;
        greatest = value > greatest && __builtin_isfinite(value) ? value : greatest;
        if (n % stride == 0)
            survey_add(&survey, value);
    }
    survey_add(&survey, least);
    survey_add(&survey, greatest);
    if (!layer->style.map && strcmp(layer->title, "label") == 0)
        layer->style.map = MAP_LABELS;
    const bool is_cut_scan =
        layer->space && layer->cell_kind == DIDEROT_CELLS_TRIANGLES && !strcmp(layer->title, "value");
    status = survey_sort(&survey);
    if (!status)
        survey_choose_scale(&survey, 0, is_cut_scan ? MAP_GRAY : MAP_AURORA, &layer->style, &layer->scale);
    free(survey.values);
    return status;
}

diderot_status layer_from_mesh(const Mesh *mesh, const Style *style, size_t index, Layer *layer)
{
    *layer = (Layer){.kind = LAYER_MESH,
                     .space = space_named(mesh->points->space),
                     .landmarks = array_retain(mesh->points),
                     .style = *style,
                     .colour = colour_of_layer(index),
                     .cell_kind = mesh->kind,
                     .cells = retained(mesh->cells),
                     .normals = retained(mesh->normals)};
    layer->style.colour = NULL;
    if (mesh->kind <= DIDEROT_CELLS_LINES && point_scalars(mesh, "persistence"))
        layer->node_kinds = retained(point_scalars(mesh, "kind"));
    if (mesh->kind == DIDEROT_CELLS_NONE && point_scalars(mesh, "label"))
        layer->sizes = retained(point_scalars(mesh, "size"));
    const diderot_status status = choose_values(mesh, style->colour, layer);
    if (status || !layer->values)
        return status;
    const int64_t width = array_count_from(layer->values, 1);
    layer->paint = layer->values->sample == SAMPLE_U8 && (width == 3 || width == 4) ? PAINT_RGB : PAINT_SCALE;
    return layer->paint == PAINT_SCALE ? choose_scale(layer) : DIDEROT_OK;
}
