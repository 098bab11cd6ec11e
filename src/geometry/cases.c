/* A level set meets each face of a cell in segments, which depend on that face alone, so neighbours agree. The segments
 * join into loops, and each loop is cut into triangles. */
#include "geometry/cases.h"

#include <math.h>
#include <pthread.h>
#include <string.h>

enum { LONGEST_LOOP = 12, NO_EDGE = 0 };

/* Counter-clockwise, seen from outside. */
typedef struct {
    int count;
    int corners[4];
} Face;

static int edge_between(int a, int b) { return a < b ? (8 * a) + b : (8 * b) + a; }

static void add_point(Case *out, int edge)
{
    out->ends[out->point_count][0] = (uint8_t)(edge / 8);
    out->ends[out->point_count++][1] = (uint8_t)(edge % 8);
}

/* Links each edge at which the face's outline rises above the level to that at which it next falls. So two corners that
 * are above on a diagonal stay apart. */
static void link_segments(const Face *face, unsigned above, int next[64])
{
    const int *corners = face->corners, count = face->count;
    for (int first = 0; first < count; first++) {
        const int before = corners[(first + count - 1) % count];
        if (above >> before & 1 || !(above >> corners[first] & 1))
            continue;
        int last = first;
        while (above >> corners[(last + 1) % count] & 1)
            last++;
        next[edge_between(before, corners[first])] = edge_between(corners[last % count], corners[(last + 1) % count]);
    }
}

static void add_polygon(const Face *polygon, unsigned above, Case *out)
{
    int next[64] = {NO_EDGE};
    link_segments(polygon, above, next);
    for (int edge = 0; edge < 64; edge++) {
        if (next[edge] != NO_EDGE) {
            add_point(out, next[edge]);
            add_point(out, edge);
        }
    }
}

/* ---- Cutting a loop into triangles ---- */

typedef struct {
    int count;
    int edges[LONGEST_LOOP];
    int apex[LONGEST_LOOP][LONGEST_LOOP]; /* of the triangle on the chord between two of them */
} Loop;

/* Twice the coordinate. */
static int middle(int edge, int axis) { return (edge / 8 >> axis & 1) + (edge % 8 >> axis & 1); }

/* The neighbour might choose the same chord in the face that they share, which four triangles would then have. */
static bool share_a_face(int a, int b)
{
    for (int axis = 0; axis < 3; axis++)
        if (middle(a, axis) == middle(b, axis) && middle(a, axis) != 1)
            return true;
    return false;
}

static double area_of(int a, int b, int c)
{
    int square = 0;
    for (int axis = 0; axis < 3; axis++) {
        const int u = (axis + 1) % 3, v = (axis + 2) % 3;
        const int cross = ((middle(b, u) - middle(a, u)) * (middle(c, v) - middle(a, v))) -
                          ((middle(b, v) - middle(a, v)) * (middle(c, u) - middle(a, u)));
        square += cross * cross;
    }
    return sqrt(square);
}

/* For the greatest area, with each point in the middle of its edge. The usual table comes closest to this. */
static void choose_chords(Loop *loop)
{
    const double forbidden = 1000, tie = 1e-6;
    const int *edges = loop->edges;
    double costs[LONGEST_LOOP][LONGEST_LOOP] = {0};
    for (int span = 2; span < loop->count; span++) {
        for (int first = 0, last = span; last < loop->count; first++, last++) {
            double least = INFINITY;
            for (int apex = first + 1; apex < last; apex++) {
                const double cost =
                    costs[first][apex] + costs[apex][last] - area_of(edges[first], edges[apex], edges[last]);
                if (cost < least - tie) {
                    least = cost;
                    loop->apex[first][last] = apex;
                }
            }
            costs[first][last] = least + (share_a_face(edges[first], edges[last]) ? forbidden : 0);
        }
    }
}

static void add_triangles(const Loop *loop, int first, int last, Case *out)
{
    if (last - first < 2)
        return;
    const int apex = loop->apex[first][last];
    add_point(out, loop->edges[first]);
    add_point(out, loop->edges[apex]);
    add_point(out, loop->edges[last]);
    add_triangles(loop, first, apex, out);
    add_triangles(loop, apex, last, out);
}

static void add_solid(const Face *faces, int face_count, unsigned above, Case *out)
{
    int next[64] = {NO_EDGE};
    for (int i = 0; i < face_count; i++)
        link_segments(&faces[i], above, next);
    for (int start = 0; start < 64; start++) {
        if (next[start] == NO_EDGE)
            continue;
        Loop loop = {0};
        for (int edge = start; next[edge] != NO_EDGE;) {
            const int following = next[edge];
            loop.edges[loop.count++] = edge;
            next[edge] = NO_EDGE;
            edge = following;
        }
        choose_chords(&loop);
        add_triangles(&loop, 0, loop.count - 1, out);
    }
}

/* ---- The shapes ---- */

static void add_tetrahedron(int a, int b, int c, int d, unsigned above, Case *out)
{
    add_solid((Face[]){{3, {a, c, b}}, {3, {a, b, d}}, {3, {b, c, d}}, {3, {a, d, c}}}, 4, above, out);
}

static struct {
    Case grid[2][2][256]; /* by whether it is solid, and by whether cells are split into simplices */
    Case simplex[2][16];
} tables;

static void generate(void)
{
    for (unsigned above = 0; above < 16; above++) {
        add_polygon(&(Face){4, {0, 1, 3, 2}}, above, &tables.grid[0][0][above]);
        add_polygon(&(Face){3, {0, 1, 3}}, above, &tables.grid[0][1][above]);
        add_polygon(&(Face){3, {0, 3, 2}}, above, &tables.grid[0][1][above]);
        add_polygon(&(Face){3, {0, 1, 2}}, above, &tables.simplex[0][above]);
        add_tetrahedron(0, 1, 2, 3, above, &tables.simplex[1][above]);
    }
    for (unsigned above = 0; above < 256; above++) {
        Face faces[6];
        for (int axis = 0; axis < 3; axis++) {
            const int w = 1 << axis, u = 1 << (axis + 1) % 3, v = 1 << (axis + 2) % 3;
            faces[axis] = (Face){4, {0, v, u | v, u}};
            faces[axis + 3] = (Face){4, {w, w | u, 7, w | v}};
            add_tetrahedron(0, w, w | u, 7, above, &tables.grid[1][1][above]);
            add_tetrahedron(0, w | v, w, 7, above, &tables.grid[1][1][above]);
        }
        add_solid(faces, 6, above, &tables.grid[1][0][above]);
    }
}

static void generate_once(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, generate);
}

const Case *simplex_cases(uint32_t dim)
{
    generate_once();
    return tables.simplex[dim == 3];
}

/* ---- In terms of streams ---- */

static void list_streams(uint32_t dim, bool uses_simplices, GridCases *cases, uint8_t streams[8][8])
{
    for (unsigned step = 1; step < 1U << dim; step++)
        if (uses_simplices || !(step & (step - 1)))
            cases->steps[cases->step_count++] = (uint8_t)step;
    for (unsigned corner = 0; corner < 1U << dim; corner += STEP_Y) {
        for (uint32_t index = 0; index < cases->step_count; index++) {
            if (corner & cases->steps[index])
                continue;
            streams[corner][cases->steps[index]] = (uint8_t)cases->stream_count;
            cases->streams[cases->stream_count].corner = (uint8_t)corner;
            cases->streams[cases->stream_count++].step_index = (uint8_t)index;
        }
    }
}

void grid_cases(uint32_t dim, bool uses_simplices, const uint32_t ranks[3], bool is_mirrored, GridCases *cases)
{
    generate_once();
    memset(cases, 0, sizeof *cases);
    uint8_t streams[8][8] = {0}, ours[8] = {0}; /* the second is for each of the image's corners */
    list_streams(dim, uses_simplices, cases, streams);
    for (unsigned corner = 0; corner < 1U << dim; corner++)
        for (uint32_t axis = 0; axis < dim; axis++)
            ours[corner] |= (corner >> ranks[axis] & 1) << axis;
    for (unsigned theirs = 0; theirs < 1U << (1U << dim); theirs++) {
        unsigned above = 0;
        for (unsigned corner = 0; corner < 1U << dim; corner++)
            above |= (theirs >> corner & 1) << ours[corner];
        const Case *from = &tables.grid[dim == 3][uses_simplices][theirs];
        GridCase *to = &cases->cases[above];
        cases->cell_counts[above] = (uint8_t)(from->point_count / (dim == 3 ? 3 : 2));
        for (uint32_t stream = 0; stream < cases->stream_count; stream++) {
            const unsigned corner = cases->streams[stream].corner;
            const unsigned end = corner | cases->steps[cases->streams[stream].step_index];
            to->advances[stream] = (above >> corner ^ above >> end) & 1;
        }
        for (uint32_t point = 0; point < from->point_count; point++) {
            const uint8_t *ends = from->ends[is_mirrored ? from->point_count - 1 - point : point];
            const unsigned corner = ours[ends[0]];
            to->streams[point] = streams[corner & ~STEP_X][corner ^ ours[ends[1]]];
            to->skips[point] = corner & STEP_X ? to->advances[to->streams[point]] : 0;
        }
    }
}
