#include "render/camera.h"

#include "geometry/samples.h"
#include "geometry/vectors.h"
#include "image/space.h"

bool vector_at(const Array *vectors, int64_t n, double vector[3])
{
    const int64_t dim = vectors->shape[1];
    vector[0] = real_at(vectors, n * dim);
    vector[1] = real_at(vectors, (n * dim) + 1);
    vector[2] = dim == 3 ? real_at(vectors, (n * dim) + 2) : 0;
    return isfinite(vector[0]) && isfinite(vector[1]) && isfinite(vector[2]);
}

Camera camera_for(const Camera *camera, const Layer *layer)
{
    Camera own = *camera;
    for (int axis = 0; axis < 3; axis++) {
        const double sign = space_sign(camera->space, layer->space, axis);
        own.centre[axis] *= sign;
        for (int i = 0; i < 3; i++)
            own.axes[i][axis] *= sign;
    }
    return own;
}

/* Goes through the finite landmarks of a scene, in its space. */
typedef struct {
    const Layer *layer, *end;
    AnatomicalSpace space;
    int64_t most; /* of one layer, roughly; 0 for all */
    int64_t next;
    double point[3];
} Tour;

static bool tour_next(Tour *tour)
{
    for (; tour->layer < tour->end; tour->layer++, tour->next = 0) {
        const Array *landmarks = tour->layer->landmarks;
        while (tour->next < landmarks->shape[0]) {
            const bool is_finite = vector_at(landmarks, tour->next, tour->point);
            tour->next += 1 + (tour->most ? landmarks->shape[0] / tour->most : 0);
            for (int axis = 0; axis < 2 && tour->layer->space != tour->space; axis++)
                tour->point[axis] *= space_sign(tour->space, tour->layer->space, axis);
            if (is_finite)
                return true;
        }
    }
    return false;
}

/* From `base` to the landmark farthest from it, leaving out any part along the unit vector `ignored`. */
static double farthest(Tour tour, const double base[3], const double ignored[3], double offset[3])
{
    double most = 0;
    memset(offset, 0, 3 * sizeof *offset);
    while (tour_next(&tour)) {
        double away[3] = {tour.point[0] - base[0], tour.point[1] - base[1], tour.point[2] - base[2]};
        const double along = dot_product(away, ignored);
        for (int i = 0; i < 3; i++)
            away[i] -= along * ignored[i];
        if (dot_product(away, away) > most) {
            most = dot_product(away, away);
            memcpy(offset, away, sizeof away);
        }
    }
    return sqrt(most);
}

static double width_along(Tour tour, const double direction[3])
{
    double low = INFINITY, high = -INFINITY;
    while (tour_next(&tour)) {
        low = fmin(low, dot_product(tour.point, direction));
        high = fmax(high, dot_product(tour.point, direction));
    }
    return high - low;
}

/* The direction in which the scene is thinnest, roughly, and its thickness there as a share of its breadth. */
static double find_plane(Tour tour, const double base[3], double normal[3])
{
    double first[3], second[3];
    farthest(tour, base, (double[3]){0}, first);
    normalize(first);
    const double breadth = farthest(tour, base, first, second);
    normalize(second);
    cross_product(first, second, normal);
    const double *z = (double[]){0, 0, 1}, height = width_along(tour, z);
    if (height <= 0.08 * breadth) {
        memcpy(normal, z, sizeof first);
        return height > 0 ? height / breadth : 0;
    }
    return normalize(normal) ? width_along(tour, normal) / breadth : 1;
}

/* Takes out of `vector` its part along a unit vector. Returns false if next to nothing is left. */
static bool make_perpendicular(double vector[3], const double other[3])
{
    const double along = dot_product(vector, other);
    for (int i = 0; i < 3; i++)
        vector[i] -= along * other[i];
    return dot_product(vector, vector) > 1e-4 && normalize(vector);
}

/* Directions from the middle of the scene. A scan has its own left; anything else has the viewer's. */
typedef struct {
    double up[3], front[3], left[3];
} Bearings;

static Bearings find_bearings(AnatomicalSpace space, const Shot *shot)
{
    Bearings bearings = {.up = {0, 0, 1}, .front = {0, space ? space_sign(SPACE_RAS, space, 1) : -1, 0}};
    if (shot->has_up)
        memcpy(bearings.up, shot->up, sizeof bearings.up);
    if (!make_perpendicular(bearings.front, bearings.up))
        memcpy(bearings.front, (double[]){0, 0, bearings.up[1] > 0 ? 1 : -1}, sizeof bearings.front);
    make_perpendicular(bearings.front, bearings.up);
    cross_product(bearings.front, bearings.up, bearings.left);
    for (int i = 0; i < 3 && space && space != SPACE_LAS; i++)
        bearings.left[i] *= -1;
    return bearings;
}

static void choose_side(const Bearings *bearings, bool is_scan, const Shot *shot, double from[3])
{
    static const double sides[][3] = {[SIDE_FRONT] = {1, 0, 0},  [SIDE_BACK] = {-1, 0, 0}, [SIDE_LEFT] = {0, 1, 0},
                                      [SIDE_RIGHT] = {0, -1, 0}, [SIDE_TOP] = {0, 0, 1},   [SIDE_BOTTOM] = {0, 0, -1},
                                      [SIDE_GIVEN] = {0}};
    static const double portrait[] = {1, 0.5, 0.16}, oblique[] = {1, -0.6, 0.52};
    const double *parts = shot->side ? sides[shot->side] : is_scan ? portrait : oblique;
    for (int i = 0; i < 3; i++)
        from[i] = shot->from[i] + (parts[0] * bearings->front[i]) + (parts[1] * bearings->left[i]) +
                  (parts[2] * bearings->up[i]);
    normalize(from);
}

static void turn_to(const double from[3], const Bearings *bearings, Camera *camera)
{
    double up[3];
    memcpy(up, bearings->up, sizeof up);
    /* From above, a face points up the picture, and the front of anything else down. */
    if (!make_perpendicular(up, from)) {
        for (int i = 0; i < 3; i++)
            up[i] = camera->space || dot_product(from, bearings->up) < 0 ? bearings->front[i] : -bearings->front[i];
        make_perpendicular(up, from);
    }
    cross_product(up, from, camera->axes[0]);
    for (int i = 0; i < 3; i++) {
        camera->axes[0][i] *= camera->space == SPACE_LAS ? -1 : 1; /* which is left-handed */
        camera->axes[1][i] = -up[i];
        camera->axes[2][i] = -from[i];
    }
}

static void measure(Tour tour, Camera *camera)
{
    double low[3] = {INFINITY, INFINITY, INFINITY}, high[3] = {-INFINITY, -INFINITY, -INFINITY};
    while (tour_next(&tour)) {
        double turned[3];
        camera_turn(camera, tour.point, turned);
        for (int i = 0; i < 3; i++) {
            low[i] = turned[i] < low[i] ? turned[i] : low[i];
            high[i] = turned[i] > high[i] ? turned[i] : high[i];
        }
    }
    for (int i = 0; i < 3; i++) {
        camera->extent[i] = high[i] - low[i];
        for (int axis = 0; axis < 3; axis++)
            camera->centre[axis] += camera->axes[i][axis] * ((low[i] / 2) + (high[i] / 2));
    }
}

diderot_status camera_aim(const Layer *layers, size_t count, const Shot *shot, Camera *camera)
{
    *camera = (Camera){0};
    bool has_volume = false, has_y_down = false;
    for (const Layer *layer = layers; layer < layers + count; layer++) {
        camera->space = camera->space ? camera->space : layer->space;
        has_volume |= layer->kind == LAYER_VOLUME;
        has_y_down |= layer->has_y_down;
    }
    const Tour all = {layers, layers + count, camera->space}, some = {layers, layers + count, camera->space, 4096};
    Tour first = all;
    if (!tour_next(&first))
        return fail(DIDEROT_ERR_INPUT, "there is nothing to draw: the scene has no finite point");

    Bearings bearings = find_bearings(camera->space, shot);
    double from[3], normal[3];
    choose_side(&bearings, camera->space, shot, from);
    const double thickness = has_volume || shot->side ? 1 : find_plane(some, first.point, normal);
    if (thickness <= 0.08) {
        const bool is_level = normal[2] == 1 && !camera->space;
        if (is_level && has_y_down && !shot->has_up)
            memcpy(bearings.up, (double[]){0, -1, 0}, sizeof bearings.up);
        const double sign = (is_level ? -bearings.up[1] : -dot_product(normal, from)) > 0 ? -1 : 1;
        for (int i = 0; i < 3; i++)
            from[i] = sign * normal[i];
        camera->is_planar = thickness < 1e-3;
    }
    turn_to(from, &bearings, camera);
    camera->is_chart = thickness <= 0.08 && !camera->space && camera->axes[0][0] == 1 && fabs(camera->axes[1][1]) == 1;
    measure(all, camera);
    if (!isfinite(camera->extent[0] + camera->extent[1] + camera->extent[2]))
        return fail(DIDEROT_ERR_INPUT, "the scene is too wide to measure");
    return DIDEROT_OK;
}
