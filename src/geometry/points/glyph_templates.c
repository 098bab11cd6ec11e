/* The shapes of glyphs, as surfaces of revolution about the z axis. */
#include <math.h>

#include "geometry/points/glyphs.h"

enum { BALL_SIDES = 14, BALL_BANDS = 9, ARROW_SIDES = 8 };

/* A point of the outline, and its normal, each as a distance from the axis and a height. */
typedef struct {
    double radius, z, normal_radius, normal_z;
} Outline;

typedef struct {
    int32_t first, count;
} Ring;

/* A pole is one point; the tip of a cone is a ring, since its normal differs from side to side. */
static Ring add_ring(Template *shape, Outline at, int32_t sides)
{
    const Ring ring = {shape->point_count, at.radius == 0 && at.normal_radius == 0 ? 1 : sides};
    for (int32_t side = 0; side < ring.count; side++) {
        const double x = cos(2 * M_PI * side / sides), y = sin(2 * M_PI * side / sides);
        memcpy(shape->points[shape->point_count], (double[]){at.radius * x, at.radius * y, at.z}, sizeof(double[3]));
        memcpy(shape->normals[shape->point_count++],
               (double[]){at.normal_radius * x, at.normal_radius * y, at.normal_z}, sizeof(double[3]));
    }
    return ring;
}

static int32_t ring_point(Ring ring, int32_t side) { return ring.first + (side % ring.count); }

static void add_triangle(Template *shape, int32_t a, int32_t b, int32_t c)
{
    memcpy(shape->triangles[shape->triangle_count++], (int32_t[]){a, b, c}, sizeof(int32_t[3]));
}

/* The outline runs upward on the outside. */
static void revolve(Template *shape, const Outline *outline, int32_t count, int32_t sides)
{
    Ring below = add_ring(shape, outline[0], sides);
    for (int32_t i = 1; i < count; i++) {
        const Ring above = add_ring(shape, outline[i], sides);
        for (int32_t side = 0; side < sides; side++) {
            if (outline[i - 1].radius > 0)
                add_triangle(shape, ring_point(below, side), ring_point(below, side + 1), ring_point(above, side + 1));
            if (outline[i].radius > 0)
                add_triangle(shape, ring_point(below, side), ring_point(above, side + 1), ring_point(above, side));
        }
        below = above;
    }
}

void make_ball(Template *ball)
{
    Outline outline[BALL_BANDS + 1];
    for (int32_t i = 0; i <= BALL_BANDS; i++) {
        const double radius = i % BALL_BANDS ? sin(M_PI * i / BALL_BANDS) : 0, z = -cos(M_PI * i / BALL_BANDS);
        outline[i] = (Outline){radius, z, radius, z};
    }
    ball->point_count = ball->triangle_count = 0;
    revolve(ball, outline, BALL_BANDS + 1, BALL_SIDES);
}

void make_arrow(Template *arrow)
{
    const double shaft = 0.05, head = 0.14, neck = 0.62, slant = hypot(head, 1 - neck);
    const double out = (1 - neck) / slant, up = head / slant;
    const Outline faces[][2] = {
        {{0, 0, 0, -1}, {shaft, 0, 0, -1}},
        {{shaft, 0, 1, 0}, {shaft, neck, 1, 0}},
        {{shaft, neck, 0, -1}, {head, neck, 0, -1}},
        {{head, neck, out, up}, {0, 1, out, up}},
    };
    arrow->point_count = arrow->triangle_count = 0;
    for (size_t i = 0; i < COUNT_OF(faces); i++)
        revolve(arrow, faces[i], 2, ARROW_SIDES);
}
