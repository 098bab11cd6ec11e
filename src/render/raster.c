/* Draws triangles, tubes and balls. Each thread has a band of rows, and goes through all cells in their order. */
#include <stdlib.h>

#include "base/guard.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "geometry/samples.h"
#include "render/film.h"
#include "render/survey.h"

/* Corners snap to a fine grid, on which triangles that share an edge leave no gap. Areas on it fit in 64 bits. */
enum { GRID = 64, FARTHEST = 1 << 23 };

typedef struct {
    float at[3]; /* on the film; x is NaN if it cannot be drawn */
    float share; /* of the scale */
} Vertex;

typedef struct {
    const Film *film;
    Camera camera;
    const Layer *layer;
    Vertex *vertices;
    double radius, greatest_size;
} Job;

typedef struct {
    const Job *job;
    int64_t top, bottom;
} Band;

static int64_t clamp_index(double position, int64_t low, int64_t high)
{
    return position <= (double)low ? low : position >= (double)high ? high : (int64_t)position;
}

static float share_of(const Layer *layer, int64_t row)
{
    const Array *values = layer->values;
    return (float)scale_share(&layer->scale, magnitude_at(values, values->data + (row * values->strides[0]), 1));
}

static void project(void *data, int64_t begin, int64_t end, uint32_t seat)
{
    const Job *job = data;
    const bool has_shares = job->layer->paint == PAINT_SCALE && job->layer->part == DIDEROT_PER_POINT;
    (void)seat;
    for (int64_t n = begin; n < end; n++) {
        double point[3], at[3];
        vector_at(job->layer->landmarks, n, point);
        camera_project(&job->camera, point, at);
        const bool is_near = fabs(at[0]) < FARTHEST && fabs(at[1]) < FARTHEST && fabs(at[2]) < 1e30;
        job->vertices[n] = is_near ? (Vertex){{at[0], at[1], at[2]}, has_shares ? share_of(job->layer, n) : 0}
                                   : (Vertex){{NAN, NAN, NAN}};
    }
}

/* ---- Colours ---- */

static Colour colour_of_row(const Layer *layer, int64_t row)
{
    if (layer->paint == PAINT_SCALE)
        return scale_colour(&layer->scale, share_of(layer, row));
    const uint8_t *rgb = (const uint8_t *)layer->values->data + (row * layer->values->strides[0]);
    return (Colour){rgb[0], rgb[1], rgb[2]};
}

/* At a weighted mean of three points of a cell. */
static inline Colour colour_at(const Job *job, int64_t cell, const int32_t points[3], const float weights[3])
{
    const Layer *layer = job->layer;
    if (layer->paint == PAINT_PLAIN)
        return layer->colour;
    if (layer->part == DIDEROT_PER_CELL)
        return colour_of_row(layer, cell);
    if (layer->scale.map == MAP_LABELS)
        return colour_of_row(layer, points[weights[0] >= 0.5F ? 0 : weights[1] >= weights[2] ? 1 : 2]);
    float sums[3] = {0};
    for (int n = 0; n < 3; n++) {
        if (layer->paint == PAINT_SCALE) {
            sums[0] += weights[n] * job->vertices[points[n]].share;
            continue;
        }
        const Colour colour = colour_of_row(layer, points[n]);
        sums[0] += weights[n] * (float)colour.red;
        sums[1] += weights[n] * (float)colour.green;
        sums[2] += weights[n] * (float)colour.blue;
    }
    if (layer->paint == PAINT_SCALE)
        return scale_colour(&layer->scale, sums[0]);
    return (Colour){(int)(sums[0] + 0.25F), (int)(sums[1] + 0.25F), (int)(sums[2] + 0.25F)};
}

/* ---- Triangles ---- */

static void find_normals(const Job *job, const int32_t points[3], float normals[3][3])
{
    const float *a = job->vertices[points[0]].at, *b = job->vertices[points[1]].at, *c = job->vertices[points[2]].at;
    for (int n = 0; n < 3; n++) {
        double normal[3], turned[3] = {0};
        if (job->layer->normals && vector_at(job->layer->normals, points[n], normal))
            camera_turn(&job->camera, normal, turned);
        const bool is_given = turned[0] != 0 || turned[1] != 0 || turned[2] != 0;
        for (int i = 0, u = 1, v = 2; i < 3; u = v, v = i++)
            normals[n][i] =
                is_given ? (float)turned[i] : ((b[u] - a[u]) * (c[v] - a[v])) - ((b[v] - a[v]) * (c[u] - a[u]));
    }
}

static inline int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t greatest(int64_t a, int64_t b) { return a > b ? a : b; }
/* The first sample whose centre is not before that point of the grid. */
static inline int64_t sample_from(int64_t position) { return (position + (GRID / 2) - 1) >> __builtin_ctz(GRID); }

static void draw_triangle(const Band *band, int64_t cell, const int32_t points[3])
{
    const Job *job = band->job;
    int64_t x[3], y[3];
    float depths[3];
    for (int n = 0; n < 3; n++) {
        const float *at = job->vertices[points[n]].at;
        if (isnan(at[0]))
            return;
        x[n] = (int64_t)(at[0] * GRID);
        y[n] = (int64_t)(at[1] * GRID);
        depths[n] = at[2];
    }
    const int64_t top = greatest(band->top, sample_from(least(y[0], least(y[1], y[2]))));
    const int64_t bottom = least(band->bottom, sample_from(greatest(y[0], greatest(y[1], y[2])) + 1));
    const int64_t left = greatest(0, sample_from(least(x[0], least(x[1], x[2]))));
    const int64_t right = least(job->film->columns, sample_from(greatest(x[0], greatest(x[1], x[2])) + 1));
    const int64_t area = ((x[1] - x[0]) * (y[2] - y[0])) - ((y[1] - y[0]) * (x[2] - x[0]));
    if (top >= bottom || left >= right || !area)
        return;

    /* Each corner's weight, times the area, at the first sample; and its steps to the next. */
    int64_t starts[3], across[3], down[3];
    const int64_t sign = area > 0 ? 1 : -1;
    for (int n = 0, u = 1, v = 2; n < 3; u = v, v = n++) {
        const int64_t a = sign * (y[u] - y[v]), b = sign * (x[v] - x[u]);
        starts[n] = (a * ((left * GRID) + (GRID / 2) - x[u])) + (b * ((top * GRID) + (GRID / 2) - y[u]));
        across[n] = a * GRID;
        down[n] = b * GRID;
    }
    const float unit = 1 / (float)(sign * area);
    float normals[3][3];
    bool has_normals = false;
    for (int64_t row = top; row < bottom; row++) {
        int64_t skipped = 0; /* A long, thin triangle fills little of its box. */
        for (int n = 0; n < 3 && right - left > 16; n++)
            if (across[n] > 0)
                skipped = greatest(skipped, -(starts[n] + ((row - top) * down[n])) / across[n]);
        for (int64_t column = left + skipped, inside = 0; column < right; column++) {
            int64_t w[3];
            for (int n = 0; n < 3; n++)
                w[n] = starts[n] + ((row - top) * down[n]) + ((column - left) * across[n]);
            if ((w[0] | w[1] | w[2]) < 0) {
                if (inside)
                    break;
                continue;
            }
            inside = 1;
            const float weights[3] = {(float)w[0] * unit, (float)w[1] * unit, (float)w[2] * unit};
            const float depth = (weights[0] * depths[0]) + (weights[1] * depths[1]) + (weights[2] * depths[2]);
            Fragment *fragment = &job->film->fragments[(row * job->film->columns) + column];
            if (!(depth <= fragment->depth))
                continue;
            if (!has_normals)
                find_normals(job, points, normals);
            has_normals = true;
            float normal[3];
            for (int i = 0; i < 3; i++)
                normal[i] = (weights[0] * normals[0][i]) + (weights[1] * normals[1][i]) + (weights[2] * normals[2][i]);
            *fragment = lit_fragment(depth, normal, colour_at(job, cell, points, weights));
            if (job->camera.is_planar)
                fragment->colour.alpha = FINISH_FLAT;
        }
    }
}

/* ---- Tubes and balls ---- */

/* With round ends, so a ball if both are one point. `fixed` is NULL for the layer's own colours. */
static void draw_tube(const Band *band, int64_t cell, int32_t first, int32_t last, float radius, const Colour *fixed)
{
    const Job *job = band->job;
    const float *a = job->vertices[first].at, *b = job->vertices[last].at;
    if (isnan(a[0]) || isnan(b[0]))
        return;
    const float dx = b[0] - a[0], dy = b[1] - a[1], square = (dx * dx) + (dy * dy);
    const int64_t bottom = clamp_index(fmaxf(a[1], b[1]) + radius + 1, band->top, band->bottom);
    for (int64_t row = clamp_index(fminf(a[1], b[1]) - radius, band->top, band->bottom); row < bottom; row++) {
        const float y = (float)row + 0.5F - a[1];
        const float enters = fabsf(dy) > 1 ? dx * fminf(fmaxf((y - radius) / dy, 0), 1) : 0;
        const float leaves = fabsf(dy) > 1 ? dx * fminf(fmaxf((y + radius) / dy, 0), 1) : dx;
        const int64_t right = clamp_index(a[0] + fmaxf(enters, leaves) + radius + 1, 0, job->film->columns);
        for (int64_t column = clamp_index(a[0] + fminf(enters, leaves) - radius, 0, right); column < right; column++) {
            const float x = (float)column + 0.5F - a[0], along = (x * dx) + (y * dy);
            const float t = along <= 0 ? 0 : along >= square ? 1 : along / square;
            float normal[3] = {x - (t * dx), y - (t * dy)};
            const float height = (radius * radius) - (normal[0] * normal[0]) - (normal[1] * normal[1]);
            if (height < 0)
                continue;
            normal[2] = -sqrtf(height);
            const float depth = a[2] + (t * (b[2] - a[2])) + normal[2];
            Fragment *fragment = &job->film->fragments[(row * job->film->columns) + column];
            if (depth > fragment->depth)
                continue;
            *fragment = lit_fragment(
                depth, normal,
                fixed ? *fixed : colour_at(job, cell, (int32_t[]){first, last, last}, (float[]){1 - t, t, 0}));
            if (job->camera.is_planar && first != last)
                fragment->colour.alpha = FINISH_FLAT;
        }
    }
}

static double scalar_of(const Array *values, int64_t row)
{
    return sample_at(values->data + (row * values->strides[0]), values->sample);
}

/* Each of them may cover the whole picture. */
static bool must_give_up(int64_t drawn) { return drawn % 64 == 63 && guard_check(); }

static void draw_points(const Band *band)
{
    const Job *job = band->job;
    const Layer *layer = job->layer;
    for (int32_t n = 0; n < layer->landmarks->shape[0] && !must_give_up(n); n++) {
        double factor = 1;
        if (layer->node_kinds) /* extrema, saddles and the points of paths */
            factor = scalar_of(layer->node_kinds, n) == 0 ? 4 : scalar_of(layer->node_kinds, n) == 1 ? 2 : 0;
        else if (layer->sizes)
            factor = fmin(fmax(2.5 * cbrt(scalar_of(layer->sizes, n) / job->greatest_size), 0.3), 2.5);
        if (factor > 0)
            draw_tube(band, n, n, n, (float)(factor * job->radius), NULL);
    }
}

static void draw_band(void *data, int64_t top, int64_t bottom, uint32_t seat)
{
    static const Colour arc = {170, 176, 186};
    const Band band = {data, top, bottom};
    const Layer *layer = band.job->layer;
    (void)seat;
    if (!layer->cells || layer->node_kinds)
        draw_points(&band);
    const bool has_plain_arcs = layer->node_kinds && layer->values && layer->part == DIDEROT_PER_POINT;
    for (int64_t cell = 0; layer->cells && cell < layer->cells->shape[0] && !must_give_up(cell); cell++) {
        const int32_t *p = (const int32_t *)layer->cells->data + (cell * layer->cells->shape[1]);
        if (layer->cell_kind == DIDEROT_CELLS_LINES) {
            draw_tube(&band, cell, p[0], p[1], (float)band.job->radius, has_plain_arcs ? &arc : NULL);
            continue;
        }
        draw_triangle(&band, cell, p);
        if (layer->cell_kind >= DIDEROT_CELLS_QUADS)
            draw_triangle(&band, cell, (int32_t[]){p[0], p[2], p[3]});
        for (int n = 0; n < 2 && layer->cell_kind == DIDEROT_CELLS_TETRAHEDRA; n++)
            draw_triangle(&band, cell, (int32_t[]){p[2 * n], p[1], p[3]});
    }
}

/* The more there are the smaller, but never so small as to fall between the samples. */
static double choose_radius(const Film *film, const Layer *layer)
{
    double count = (double)(layer->cells ? layer->cells : layer->landmarks)->shape[0];
    if (layer->node_kinds) {
        count = 0;
        for (int64_t n = 0; n < layer->node_kinds->shape[0]; n++)
            count += scalar_of(layer->node_kinds, n) < 2;
    }
    double lines = fmin(160 / sqrt(count + 1), 7);
    if (layer->node_kinds)
        lines = fmin(35 / sqrt(count + 1), 2);
    else if (layer->cells)
        lines = fmin(fmax(150 / sqrt(count + 1), 0.7), 1.5);
    return fmax(layer->style.radius > 0 ? layer->style.radius * film->fineness : lines * film->line, 0.75);
}

diderot_status film_draw_mesh(const Film *film, const Camera *camera, const Layer *layer)
{
    const int64_t count = layer->landmarks->shape[0];
    Job job = {film,
               camera_for(camera, layer),
               layer,
               memory_new(count + 1, sizeof(Vertex), "drawing the mesh"),
               choose_radius(film, layer),
               1};
    if (!job.vertices)
        return DIDEROT_ERR_MEMORY;
    for (int64_t n = 0; layer->sizes && n < count; n++)
        job.greatest_size = fmax(job.greatest_size, scalar_of(layer->sizes, n));
    parallel_for(count, 1 << 14, film->threads, project, &job);
    parallel_for(film->rows, 1 + (film->rows / film->threads), film->threads, draw_band, &job);
    memory_free(job.vertices);
    return guard_check();
}

void film_draw_box(const Film *film, const Camera *camera, const Layer *layer, Colour colour)
{
    Vertex corners[8];
    Job job = {film, camera_for(camera, layer), layer, corners};
    for (int n = 0; n < 8; n++) {
        double point[3], at[3];
        vector_at(layer->landmarks, n, point);
        camera_project(&job.camera, point, at);
        corners[n] = (Vertex){{at[0], at[1], at[2]}};
    }
    job.camera.is_planar = true; /* so that the edges are not lit */
    for (int n = 0; n < 8; n++)
        for (int bit = 1; bit < 8; bit *= 2)
            if (!(n & bit))
                draw_tube(&(Band){&job, 0, film->rows}, 0, n, n | bit, fmaxf(0.5F * (float)film->line, 0.6F), &colour);
}
