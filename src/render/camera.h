/* Choosing where a scene is seen from, and fitting it into a picture. */
#pragma once

#include "render/layer.h"

/* A parallel projection. On the film x runs right, y down and depth away, all in one unit. */
typedef struct {
    AnatomicalSpace space; /* of the scene: the first that a layer names */
    double axes[3][3];     /* the film's, in world space */
    bool is_planar;        /* all lies in a plane, which is seen face on */
    bool is_chart;         /* x runs right, and y up or down */

    double centre[3], extent[3]; /* of the scene: a point in world space, and lengths along the film's axes */
    double scale, middle[2];     /* the film's units in a world unit, and where the centre falls */
} Camera;

/* Sets all but the scale and the middle. Fails if there is no finite point to look at. */
diderot_status camera_aim(const Layer *layers, size_t count, const Shot *shot, Camera *camera);

/* The camera for the coordinates of a layer that may be in another anatomical space. */
Camera camera_for(const Camera *camera, const Layer *layer);

static inline void camera_turn(const Camera *camera, const double vector[3], double turned[3])
{
    for (int i = 0; i < 3; i++)
        turned[i] =
            (camera->axes[i][0] * vector[0]) + (camera->axes[i][1] * vector[1]) + (camera->axes[i][2] * vector[2]);
}

static inline void camera_project(const Camera *camera, const double point[3], double film[3])
{
    const double *centre = camera->centre;
    camera_turn(camera, (double[]){point[0] - centre[0], point[1] - centre[1], point[2] - centre[2]}, film);
    for (int i = 0; i < 3; i++)
        film[i] = (film[i] * camera->scale) + (i < 2 ? camera->middle[i] : 0);
}

/* Row `n` of packed points or vectors with 2 or 3 coordinates. Returns whether it is finite. */
bool vector_at(const Array *vectors, int64_t n, double vector[3]);
