/* Lights fragments with a key light from the upper left and a soft one from all round, which nearby surfaces block. */
#include <stdlib.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "render/film.h"

/* Pixels take turns at TILE × TILE sets of taps, and a blur of that size gathers them. */
enum { TILE = 4, TAPS = 12 };

typedef struct {
    const Film *film;
    float opacity;
    float nearest, per_depth;
    int64_t columns, rows; /* of pixels */
    float *depths;         /* of each pixel's first sample */
    float *raw, *open;     /* how much of the soft light reaches a pixel; the first is negative where nothing is */
    float reach;
    int taps[TILE * TILE][TAPS][2];
} Job;

static inline float positive(float x) { return x > 0 ? x : 0; }

static inline void normal_of(const Fragment *fragment, float normal[3])
{
    normal[0] = (float)fragment->normal[0] * (1.0F / INT16_MAX);
    normal[1] = (float)fragment->normal[1] * (1.0F / INT16_MAX);
    normal[2] = -sqrtf(positive(1 - (normal[0] * normal[0]) - (normal[1] * normal[1])));
}

static const Fragment *first_sample(const Film *film, int64_t column, int64_t row)
{
    return &film->fragments[((row * film->columns) + column) * film->fineness];
}

/* ---- Ambient occlusion ---- */

/* A spiral that is densest in the middle, where creases are. */
static void place_taps(Job *job)
{
    for (int set = 0; set < TILE * TILE; set++) {
        for (int tap = 0; tap < TAPS; tap++) {
            const double n = (tap * TILE * TILE) + ((set * 7) % (TILE * TILE));
            const double radius = 1.5 + (job->reach * pow(n / (TAPS * TILE * TILE), 1.6));
            const double angle = (2.39996 * tap) + (2 * M_PI * set / (TILE * TILE));
            job->taps[set][tap][0] = (int)lrint(radius * cos(angle));
            job->taps[set][tap][1] = (int)lrint(radius * sin(angle));
        }
    }
}

static void gather_depths(void *data, int64_t top, int64_t bottom, uint32_t seat)
{
    const Job *job = data;
    (void)seat;
    for (int64_t row = top; row < bottom; row++)
        for (int64_t column = 0; column < job->columns; column++)
            job->depths[(row * job->columns) + column] =
                first_sample(job->film, column, row)->depth / (float)job->film->fineness;
}

static float openness(const Job *job, int64_t column, int64_t row)
{
    const float depth = job->depths[(row * job->columns) + column], falloff = 1 / (9 * job->reach * job->reach);
    float normal[3], blocked = 0;
    normal_of(first_sample(job->film, column, row), normal);
    for (int tap = 0; tap < TAPS; tap++) {
        const int *step = job->taps[(row % TILE * TILE) + (column % TILE)][tap];
        const int64_t x = column + step[0], y = row + step[1];
        if (x < 0 || y < 0 || x >= job->columns || y >= job->rows || isinf(job->depths[(y * job->columns) + x]))
            continue;
        const float dx = (float)step[0], dy = (float)step[1], dz = job->depths[(y * job->columns) + x] - depth;
        const float square = (dx * dx) + (dy * dy) + (dz * dz);
        const float rise = ((dx * normal[0]) + (dy * normal[1]) + (dz * normal[2])) / sqrtf(square);
        blocked += positive(rise - 0.15F) / (1 + (square * falloff));
    }
    return positive(1 - (blocked * (1.7F / TAPS)));
}

static void find_openness(void *data, int64_t top, int64_t bottom, uint32_t seat)
{
    const Job *job = data;
    (void)seat;
    for (int64_t row = top; row < bottom; row++)
        for (int64_t column = 0, n = row * job->columns; column < job->columns; column++, n++)
            job->raw[n] = isinf(job->depths[n]) ? -1 : openness(job, column, row);
}

static void blur_openness(void *data, int64_t top, int64_t bottom, uint32_t seat)
{
    const Job *job = data;
    (void)seat;
    for (int64_t row = top; row < bottom; row++) {
        for (int64_t column = 0, n = row * job->columns; column < job->columns; column++, n++) {
            float sum = 1e-3F, count = 1e-3F;
            for (int64_t y = row ? row - 1 : 0; job->raw[n] >= 0 && y < row + TILE - 1 && y < job->rows; y++) {
                for (int64_t x = column ? column - 1 : 0; x < column + TILE - 1 && x < job->columns; x++) {
                    sum += positive(job->raw[(y * job->columns) + x]);
                    count += (float)(job->raw[(y * job->columns) + x] >= 0);
                }
            }
            job->open[n] = sum / count;
        }
    }
}

/* ---- Shading ---- */

static inline uint8_t mixed(float over, float alpha, uint8_t under)
{
    const float level = over + ((1 - alpha) * (float)under) + 0.5F;
    return level >= UINT8_MAX ? UINT8_MAX : level > 0 ? (uint8_t)level : 0;
}

/* `rgb` is premultiplied, and up to 255. */
static inline void lay_over(Colour *under, const float rgb[3], float alpha)
{
    *under = (Colour){mixed(rgb[0], alpha, under->red), mixed(rgb[1], alpha, under->green),
                      mixed(rgb[2], alpha, under->blue), mixed(UINT8_MAX * alpha, alpha, under->alpha)};
}

/* Light adds up in the squares of a screen's levels, nearly. Returns the opacity, which grows at a grazing angle. */
static inline float shade(const Job *job, const Fragment *fragment, float open, float rgb[3])
{
    float n[3];
    normal_of(fragment, n);
    const float key = positive((-0.48F * n[0]) - (0.58F * n[1]) - (0.66F * n[2]));
    float gloss = positive((-0.263F * n[0]) - (0.318F * n[1]) - (0.911F * n[2]));
    for (int i = 0; i < 6; i++)
        gloss = gloss > 0.01F ? gloss * gloss : 0;
    const float haze = 1 - (0.4F * fminf(positive((fragment->depth - job->nearest) * job->per_depth), 1));
    const float soft = (0.07F - (0.04F * n[1]) - (0.15F * n[2])) * (0.1F + (0.9F * open));
    const float diffuse = haze * (soft + (0.95F * key * (0.5F + (0.5F * key)) * (0.12F + (0.88F * open * open))));
    const float white = 0.16F * UINT8_MAX * UINT8_MAX * gloss * open;
    for (int i = 0; i < 3; i++)
        rgb[i] = fminf(sqrtf((rgb[i] * rgb[i] * diffuse) + white), UINT8_MAX);
    return job->opacity / (job->opacity + ((1 - job->opacity) * (0.15F - (0.85F * n[2]))));
}

static void light_rows(void *data, int64_t top, int64_t bottom, uint32_t seat)
{
    const Job *job = data;
    const Film *film = job->film;
    (void)seat;
    for (int64_t row = top; row < bottom; row++) {
        const float *open = job->open ? job->open + (row / film->fineness * job->columns) : NULL;
        for (int64_t column = 0, n = row * film->columns; column < film->columns; column++, n++) {
            Fragment *fragment = &film->fragments[n];
            if (fragment->colour.alpha == FINISH_DONE)
                continue;
            float rgb[3] = {fragment->colour.red, fragment->colour.green, fragment->colour.blue}, alpha = job->opacity;
            if (fragment->colour.alpha == FINISH_LIT)
                alpha = shade(job, fragment, open ? open[(uint32_t)column / (uint32_t)film->fineness] : 1, rgb);
            lay_over(&film->light[n], (float[]){alpha * rgb[0], alpha * rgb[1], alpha * rgb[2]}, alpha);
            fragment->colour.alpha = FINISH_DONE;
        }
    }
}

diderot_status film_light(const Film *film, const Camera *camera, double opacity)
{
    const double depth = camera->scale * fmax(camera->extent[2], fmax(camera->extent[0], camera->extent[1]) / 2);
    Job job = {.film = film,
               .opacity = (float)opacity,
               .nearest = (float)(-camera->scale * camera->extent[2] / 2),
               .per_depth = (float)(1 / fmax(depth, 1)),
               .columns = film->columns / film->fineness,
               .rows = film->rows / film->fineness,
               .reach = (float)(55 * film->line / film->fineness)};
    if (opacity == 1 && !camera->is_planar) {
        const int64_t pixels = job.columns * job.rows;
        job.depths = memory_new(3 * pixels, sizeof(float), "lighting the picture");
        if (!job.depths)
            return DIDEROT_ERR_MEMORY;
        job.raw = job.depths + pixels;
        job.open = job.raw + pixels;
        place_taps(&job);
        parallel_for(job.rows, 16, film->threads, gather_depths, &job);
        parallel_for(job.rows, 16, film->threads, find_openness, &job);
        parallel_for(job.rows, 16, film->threads, blur_openness, &job);
    }
    parallel_for(film->rows, 16, film->threads, light_rows, &job);
    memory_free(job.depths);
    return DIDEROT_OK;
}

void film_overlay(const Film *film, const float *shells)
{
    for (int64_t n = 0; n < film->columns * film->rows; n++, shells += 4)
        if (shells[3] > 0)
            lay_over(&film->light[n], (float[]){UINT8_MAX * shells[0], UINT8_MAX * shells[1], UINT8_MAX * shells[2]},
                     shells[3]);
}

/* Light is averaged, and not levels, which would make thin bright things too dim. */
static Colour develop_pixel(const Film *film, const Colour *first, Colour background)
{
    float sums[4] = {0};
    for (int y = 0; y < film->fineness; y++) {
        for (const Colour *sample = first + (y * film->columns); sample < first + (y * film->columns) + film->fineness;
             sample++) {
            Colour seen = background;
            lay_over(&seen, (float[]){sample->red, sample->green, sample->blue}, (float)sample->alpha / UINT8_MAX);
            const float straighten = seen.alpha ? 1 / (float)seen.alpha : 0;
            sums[0] += straighten * (float)(seen.red * seen.red);
            sums[1] += straighten * (float)(seen.green * seen.green);
            sums[2] += straighten * (float)(seen.blue * seen.blue);
            sums[3] += (float)seen.alpha;
        }
    }
    const float scale = sums[3] > 0 ? UINT8_MAX * UINT8_MAX / sums[3] : 0;
    return (Colour){mixed(sqrtf(scale * sums[0]), 1, 0), mixed(sqrtf(scale * sums[1]), 1, 0),
                    mixed(sqrtf(scale * sums[2]), 1, 0),
                    mixed(sums[3] / (float)(film->fineness * film->fineness), 1, 0)};
}

void film_develop(const Film *film, Canvas canvas, int64_t left, int64_t top)
{
    for (int64_t row = 0; row < film->rows / film->fineness; row++) {
        Colour *pixel = canvas.pixels + ((top + row) * canvas.columns) + left;
        for (int64_t column = 0; column < film->columns; column += film->fineness, pixel++) {
            const Colour *first = &film->light[(row * film->fineness * film->columns) + column];
            int alphas = 0;
            for (int y = 0; y < film->fineness; y++)
                for (int x = 0; x < film->fineness; x++)
                    alphas |= first[(y * film->columns) + x].alpha;
            if (alphas)
                *pixel = develop_pixel(film, first, *pixel);
        }
    }
}
