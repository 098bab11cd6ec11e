/* Lays out the picture of a scene, and draws its layers: first the opaque ones, and then those that they show through.
 */
#include "render/draw.h"

#include <stdlib.h>

#include "base/memory.h"
#include "image/affine.h"
#include "render/legend.h"

/* ---- Layers ---- */

/* A lone surface is solid, but one that might hide other things is not. */
static double opacity_of(const Drawing *drawing, const Layer *layer)
{
    if (layer->style.opacity > 0)
        return layer->style.opacity;
    return layer->is_one_surface && drawing->count > 1 ? 0.15 : 1;
}

static diderot_status aim_rays(const Camera *camera, const Layer *layer, Rays *rays)
{
    const Camera own = camera_for(camera, layer);
    Affine to_film = {.dim = 3}, to_index;
    double origin[3], step[3], widest = 0;
    camera_project(&own, layer->origin, origin);
    for (int axis = 0; axis < 3; axis++) {
        camera_turn(&own, layer->steps[axis], step);
        for (int i = 0; i < 3; i++)
            to_film.rows[i][axis] = own.scale * step[i];
        to_film.rows[axis][MAX_DIM] = origin[axis] - (axis < 2 ? 0.5 : 0);
        widest = fmax(widest, affine_axis_length(&to_film, axis));
    }
    const diderot_status status = affine_invert(&to_film, &to_index);
    for (int i = 0; i < 3 && !status; i++)
        for (int j = 0; j < 4; j++)
            rays->to_index[i][j] = to_index.rows[i][j < 3 ? j : MAX_DIM];
    rays->is_smooth = widest > 7 * rays->film->fineness;
    return status;
}

static Colour colour_of_level(const Layer *layer, int n)
{
    return layer->paint == PAINT_PLAIN
               ? layer->colour
               : scale_colour(&layer->scale, scale_share(&layer->scale, layer->style.levels[n]));
}

static diderot_status draw_volume(const Drawing *drawing, const Film *film, const Camera *camera, const Layer *layer)
{
    const double opacity = opacity_of(drawing, layer);
    Rays rays = {layer, film, .is_solid = layer->is_one_surface && opacity == 1};
    const double thinning = drawing->count > 1 && !layer->style.opacity ? 0.3 : opacity;
    for (int n = 0; n < layer->style.level_count; n++) {
        const Colour colour = colour_of_level(layer, n);
        rays.colours[n][0] = colour.red / 255.0;
        rays.colours[n][1] = colour.green / 255.0;
        rays.colours[n][2] = colour.blue / 255.0;
        rays.colours[n][3] = layer->is_one_surface ? opacity : thinning * layer->opacities[n];
    }
    Array *samples = NULL;
    diderot_status status = aim_rays(camera, layer, &rays);
    if (!status)
        status = drawing->cast(drawing->context, &rays, &samples);
    if (status)
        return status;
    const float *sample = (const float *)samples->data;
    const Colour colour = colour_of_level(layer, 0);
    if (!rays.is_solid)
        film_overlay(film, sample);
    for (int64_t n = 0; rays.is_solid && n < film->columns * film->rows; n++, sample += 4)
        if (sample[3] < film->fragments[n].depth)
            film->fragments[n] = lit_fragment(sample[3], sample, colour);
    array_release(samples);
    return DIDEROT_OK;
}

static diderot_status draw_layer(const Drawing *drawing, const Film *film, const Camera *camera, const Layer *layer)
{
    if (layer->kind == LAYER_SHEET) {
        film_draw_sheet(film, camera, layer);
        return DIDEROT_OK;
    }
    return layer->kind == LAYER_MESH ? film_draw_mesh(film, camera, layer) : draw_volume(drawing, film, camera, layer);
}

static bool is_opaque(const Drawing *drawing, const Layer *layer)
{
    return opacity_of(drawing, layer) == 1 && (layer->kind != LAYER_VOLUME || layer->is_one_surface);
}

/* Only opaque things hide what is drawn later, so their depths come back after each translucent layer. */
static diderot_status draw_translucent(const Drawing *drawing, const Film *film, const Camera *camera,
                                       const Layer *layer)
{
    if (layer->kind == LAYER_VOLUME)
        return draw_volume(drawing, film, camera, layer);
    const int64_t count = film->columns * film->rows;
    float *depths = memory_new(count, sizeof *depths, "the picture");
    if (!depths)
        return DIDEROT_ERR_MEMORY;
    for (int64_t n = 0; n < count; n++)
        depths[n] = film->fragments[n].depth;
    diderot_status status = draw_layer(drawing, film, camera, layer);
    if (!status)
        status = film_light(film, camera, layer->style.opacity);
    for (int64_t n = 0; n < count; n++)
        film->fragments[n].depth = depths[n];
    memory_free(depths);
    return status;
}

static diderot_status expose(const Drawing *drawing, const Shot *shot, const Film *film, const Camera *camera)
{
    for (int64_t n = 0; n < film->columns * film->rows; n++) {
        film->fragments[n] = (Fragment){INFINITY};
        film->light[n] = (Colour){0};
    }
    const Layer *end = drawing->layers + drawing->count;
    diderot_status status = DIDEROT_OK;
    for (const Layer *layer = drawing->layers; layer < end && !status; layer++) {
        if (is_opaque(drawing, layer))
            status = draw_layer(drawing, film, camera, layer);
        else if (layer->has_box && shot->has_legend)
            film_draw_box(film, camera, layer, (Colour){110, 116, 128});
    }
    if (!status)
        status = film_light(film, camera, 1);
    for (const Layer *layer = drawing->layers; layer < end && !status; layer++)
        if (!is_opaque(drawing, layer))
            status = draw_translucent(drawing, film, camera, layer);
    return status;
}

/* ---- Layout ---- */

/* In pixels. */
typedef struct {
    int64_t columns, rows;            /* of the picture */
    int64_t left, top, width, height; /* of the film in it */
    double scale;                     /* pixels in a world unit */
    bool has_legend, has_axes;
} Page;

static double fit(const Camera *camera, double width, double height)
{
    const double scale = fmin(width / camera->extent[0], height / camera->extent[1]);
    return isfinite(scale) ? scale : fmin(width, height); /* for a single point */
}

static Page lay_out(const Drawing *drawing, const Shot *shot, const Camera *camera, const Pen *pen)
{
    Page page = {shot->columns, shot->rows,
                 .has_legend = shot->has_legend && shot->columns >= 200 && shot->rows >= 150};
    page.has_axes = page.has_legend && camera->is_chart;
    const double bars = page.has_legend ? legend_bars_width(pen, drawing->layers, drawing->count) : 0;
    const double margin = page.has_axes ? round(1.5 * pen->size) : 0;
    double width = fmax((double)page.columns - bars - (4.5 * margin), 16), height = (double)page.rows - (3 * margin);
    bool fills = camera->is_planar; /* An image ends at its frame; lines and points need room round them. */
    for (size_t n = 0; n < drawing->count; n++)
        fills &= drawing->layers[n].kind == LAYER_SHEET || (n && drawing->layers[0].kind == LAYER_SHEET);
    const double share = fills && (page.has_axes || !page.has_legend) ? 1 : 0.92;
    page.scale = shot->zoom * share * fit(camera, width, height);
    if (page.has_axes) {
        const double spare_width = width - fmin(width, fmax(round(page.scale * camera->extent[0] / share), 3 * margin));
        const double spare_height =
            height - fmin(height, fmax(round(page.scale * camera->extent[1] / share), 3 * margin));
        width -= spare_width;
        height -= spare_height;
        if (!shot->has_size) {
            page.columns -= (int64_t)spare_width;
            page.rows = (int64_t)fmax((double)page.rows - spare_height, 16 * pen->size);
        }
    }
    page.width = (int64_t)width;
    page.height = (int64_t)height;
    page.left = (int64_t)fmax(((double)page.columns - bars - width + (2.5 * margin)) / 2, 0);
    page.top = (int64_t)(((double)page.rows - height - margin) / 2);
    if (page.left + page.width > page.columns)
        page.left = page.columns - page.width;
    return page;
}

static void draw_legend(const Drawing *drawing, const Page *page, const Camera *camera, const Pen *pen)
{
    legend_draw_bars(pen, drawing->layers, drawing->count);
    if (!page->has_axes) {
        legend_draw_compass(pen, camera);
        return;
    }
    const double across = (double)page->width / page->scale / 2, down = (double)page->height / page->scale / 2;
    const double top = (double)page->top, bottom = (double)(page->top + page->height);
    const bool is_upward = camera->axes[1][1] < 0;
    const Axis x = {camera->centre[0] - across, camera->centre[0] + across, (double)page->left,
                    (double)(page->left + page->width)};
    const Axis y = {camera->centre[1] - down, camera->centre[1] + down, is_upward ? bottom : top,
                    is_upward ? top : bottom};
    chart_draw_axes(pen, &x, &y, false);
}

static diderot_status draw_page(const Drawing *drawing, const Shot *shot, Camera *camera, Array **picture)
{
    const double side = fmin((double)shot->columns, (double)shot->rows);
    Pen pen = {{NULL, shot->columns, shot->rows}, ink_on(shot->background), fmax(side / 48, 11)};
    const Page page = lay_out(drawing, shot, camera, &pen);
    const int fineness = page.width * page.height <= 1 << 18 ? 3 : 2;
    Film film = {fineness * page.width, fineness * page.height, fineness, fineness * fmax(side / 720, 0.5),
                 drawing->threads};
    camera->scale = fineness * page.scale;
    camera->middle[0] = (double)film.columns / 2;
    camera->middle[1] = (double)film.rows / 2;
    film.fragments = memory_new(film.columns * film.rows, sizeof(Fragment) + sizeof(Colour), "the picture");
    if (!film.fragments)
        return DIDEROT_ERR_MEMORY;
    film.light = (Colour *)(film.fragments + (film.columns * film.rows));
    diderot_status status = expose(drawing, shot, &film, camera);
    if (!status)
        status = canvas_new(page.columns, page.rows, shot->background, picture, &pen.canvas);
    if (!status) {
        film_develop(&film, pen.canvas, page.left, page.top);
        if (page.has_legend)
            draw_legend(drawing, &page, camera, &pen);
    }
    memory_free(film.fragments);
    return status;
}

diderot_status draw_scene(const Drawing *drawing, const Shot *shot, Array **picture)
{
    Camera camera;
    diderot_status status = camera_aim(drawing->layers, drawing->count, shot, &camera);
    if (status)
        return status;
    status = draw_page(drawing, shot, &camera, picture);
    return status;
}
