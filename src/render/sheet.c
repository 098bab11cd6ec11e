/* Draws a flat image where it lies in space. Its samples show as they are: squares with no light on them. */
#include "base/parallel.h"
#include "geometry/samples.h"
#include "render/film.h"
#include "render/survey.h"

typedef struct {
    const Film *film;
    const Layer *layer;
    double origin[3], steps[2][3]; /* on the film */
} Job;

static uint8_t level_of(const Array *values, const char *at, int channel)
{
    const double value = sample_at(at + (channel * values->strides[values->rank - 1]), values->sample);
    const double white = values->sample >= SAMPLE_F32 ? 1 : values->sample == SAMPLE_U16 ? UINT16_MAX : UINT8_MAX;
    return (uint8_t)lrint(UINT8_MAX * fmin(fmax(value / white, 0), 1));
}

/* Returns false where the image has no value. */
static bool find_colour(const Layer *layer, int64_t i, int64_t j, Colour *colour)
{
    const Array *values = layer->values;
    const char *at = values->data + (i * values->strides[0]) + (j * values->strides[1]);
    if (layer->paint == PAINT_RGB) {
        *colour = (Colour){level_of(values, at, 0), level_of(values, at, 1), level_of(values, at, 2)};
        return values->shape[values->rank - 1] == 3 || level_of(values, at, 3) > UINT8_MAX / 2;
    }
    const double value = magnitude_at(values, at, 2);
    *colour = scale_colour(&layer->scale, scale_share(&layer->scale, value));
    return !isnan(value);
}

static void draw_rows(void *data, int64_t top, int64_t bottom, uint32_t seat)
{
    const Job *job = data;
    const double *u = job->steps[0], *v = job->steps[1], unit = 1 / ((u[0] * v[1]) - (u[1] * v[0]));
    const int64_t *shape = job->layer->values->shape;
    (void)seat;
    for (int64_t row = top; row < bottom; row++) {
        for (int64_t column = 0; column < job->film->columns; column++) {
            const double x = (double)column + 0.5 - job->origin[0], y = (double)row + 0.5 - job->origin[1];
            const double i = (unit * ((x * v[1]) - (y * v[0]))) + 0.5, j = (unit * ((y * u[0]) - (x * u[1]))) + 0.5;
            if (!(i >= 0 && i < (double)shape[0] && j >= 0 && j < (double)shape[1]))
                continue;
            /* A little behind its plane, so that whatever else lies there shows. */
            const float depth = (float)(job->origin[2] + ((i - 0.5) * u[2]) + ((j - 0.5) * v[2]) + 0.5);
            Fragment *fragment = &job->film->fragments[(row * job->film->columns) + column];
            Colour colour;
            if (depth <= fragment->depth && find_colour(job->layer, (int64_t)i, (int64_t)j, &colour))
                *fragment = (Fragment){depth, .colour = {colour.red, colour.green, colour.blue, FINISH_FLAT}};
        }
    }
}

void film_draw_sheet(const Film *film, const Camera *camera, const Layer *layer)
{
    const Camera own = camera_for(camera, layer);
    Job job = {film, layer};
    camera_project(&own, layer->origin, job.origin);
    for (int axis = 0; axis < 2; axis++) {
        camera_turn(&own, layer->steps[axis], job.steps[axis]);
        for (int i = 0; i < 3; i++)
            job.steps[axis][i] *= own.scale;
    }
    parallel_for(film->rows, 16, film->threads, draw_rows, &job);
}
