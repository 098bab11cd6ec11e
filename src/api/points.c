/* The public face of the operators on points. */
#include <diderot/points.h>

#include "api/delivery.h"
#include "api/handles.h"
#include "api/source.h"
#include "base/mode.h"
#include "geometry/points/glyphs.h"
#include "geometry/points/halos.h"
#include "geometry/points/kdtree.h"
#include "image/components.h"
#include "image/space.h"

/* What each call starts from. */
typedef struct {
    Guard guard;
    OperatorOptions options;
    Points points;
} Call;

/* Call call_close whatever this returns. */
static diderot_status call_open(const char *what, Array *points, PointRules rules, const char *const *options,
                                Call *call)
{
    call->points.array = NULL;
    operator_guard_begin(NULL, options, &call->guard);
    diderot_status status = operator_options(options, &call->options);
    if (!status)
        status = require_cpu(&call->options, what);
    return status ? status : points_open(points, &rules, &call->points);
}

static diderot_status call_close(Call *call, diderot_status status)
{
    points_close(&call->points);
    return guard_end(&call->guard, status);
}

/* ---- Searching ---- */

diderot_status diderot_kdtree_new(diderot_array *points, const char *const *options, diderot_kdtree **tree)
{
    IN_OWN_MODE;
    REQUIRE(tree);
    *tree = NULL;
    REQUIRE(points);
    ENSURE_STACK(diderot_kdtree_new, points, options, tree);
    Call call;
    diderot_status status = call_open("k-d trees", points, (PointRules){"points", 1, MAX_POINT_DIM}, options, &call);
    if (!status)
        status = kdtree_new(&call.points, KD_LEAF_SIZE, call.options.threads, tree);
    return call_close(&call, status);
}

void diderot_kdtree_free(diderot_kdtree *tree) { kdtree_free(tree); }

diderot_status diderot_kdtree_nearest(const diderot_kdtree *tree, diderot_array *queries, int64_t k,
                                      const char *const *options, diderot_array **ids, diderot_array **distances)
{
    IN_OWN_MODE;
    if (distances)
        *distances = NULL;
    REQUIRE(ids);
    *ids = NULL;
    REQUIRE(tree);
    REQUIRE(queries);
    ENSURE_STACK(diderot_kdtree_nearest, tree, queries, k, options, ids, distances);
    Call call;
    Array *found = NULL, *lengths = NULL;
    diderot_status status =
        call_open("k-d trees", queries, (PointRules){"queries", tree->dim, tree->dim}, options, &call);
    if (!status)
        status = kdtree_nearest(tree, &call.points, k, call.options.threads, &found, &lengths);
    status = call_close(&call, status);
    return deliver_array(deliver_array(status, found, ids), lengths, distances);
}

diderot_status diderot_kdtree_within(const diderot_kdtree *tree, diderot_array *centres, double radius,
                                     const char *const *options, diderot_array **ids)
{
    IN_OWN_MODE;
    REQUIRE(ids);
    *ids = NULL;
    REQUIRE(tree);
    REQUIRE(centres);
    ENSURE_STACK(diderot_kdtree_within, tree, centres, radius, options, ids);
    Call call;
    diderot_status status =
        call_open("k-d trees", centres, (PointRules){"centres", tree->dim, tree->dim}, options, &call);
    if (!status)
        status = kdtree_within(tree, &call.points, radius, call.options.threads, ids);
    return call_close(&call, status);
}

diderot_status diderot_kdtree_in_boxes(const diderot_kdtree *tree, diderot_array *lows, diderot_array *highs,
                                       const char *const *options, diderot_array **ids)
{
    IN_OWN_MODE;
    REQUIRE(ids);
    *ids = NULL;
    REQUIRE(tree);
    REQUIRE(lows);
    REQUIRE(highs);
    ENSURE_STACK(diderot_kdtree_in_boxes, tree, lows, highs, options, ids);
    Call call;
    Points uppers = {0};
    diderot_status status =
        call_open("k-d trees", lows, (PointRules){"lower corners", tree->dim, tree->dim, true}, options, &call);
    if (!status)
        status = points_open(highs, &(PointRules){"upper corners", tree->dim, tree->dim, true}, &uppers);
    if (!status)
        status = kdtree_in_boxes(tree, &call.points, &uppers, call.options.threads, ids);
    points_close(&uppers);
    return call_close(&call, status);
}

/* ---- Halos ---- */

diderot_status diderot_halos(diderot_array *points, double linking_length, const double *box, int64_t min_size,
                             const char *const *options, diderot_array **labels, diderot_mesh **halos)
{
    IN_OWN_MODE;
    if (halos)
        *halos = NULL;
    REQUIRE(labels);
    *labels = NULL;
    REQUIRE(points);
    ENSURE_STACK(diderot_halos, points, linking_length, box, min_size, options, labels, halos);
    Call call;
    Array *found = NULL;
    Mesh *list = NULL;
    diderot_status status = call_open("halos", points, (PointRules){"points", 2, 3}, options, &call);
    if (!status) {
        HaloRequest request = {&call.points, linking_length, .min_size = min_size, .threads = call.options.threads};
        if (box)
            memcpy(request.periods, box, call.points.dim * sizeof *box);
        status = find_halos(&request, &found, halos ? &list : NULL);
    }
    status = call_close(&call, status);
    return deliver_mesh(deliver_array(status, found, labels), list, halos);
}

/* ---- Glyphs ---- */

static diderot_status make_glyphs(Array *points, Array *values, double scale, const char *const *options, Mesh **mesh,
                                  Array **transforms)
{
    Call call;
    diderot_status status = call_open("glyphs", points, (PointRules){"points", 2, 3}, options, &call);
    if (!status) {
        const GlyphRequest request = {&call.points, values, scale, call.options.real, call.options.threads};
        status = mesh ? glyph_mesh(&request, mesh) : glyph_transforms(&request, transforms);
    }
    return call_close(&call, status);
}

diderot_status diderot_glyphs(diderot_array *points, diderot_array *values, double scale, const char *const *options,
                              diderot_mesh **mesh)
{
    IN_OWN_MODE;
    REQUIRE(mesh);
    *mesh = NULL;
    REQUIRE(points);
    REQUIRE(values);
    ENSURE_STACK(diderot_glyphs, points, values, scale, options, mesh);
    Mesh *made = NULL;
    const diderot_status status = make_glyphs(points, values, scale, options, &made, NULL);
    return deliver_mesh(status, made, mesh);
}

diderot_status diderot_glyph_transforms(diderot_array *points, diderot_array *values, double scale,
                                        const char *const *options, diderot_array **transforms)
{
    IN_OWN_MODE;
    REQUIRE(transforms);
    *transforms = NULL;
    REQUIRE(points);
    REQUIRE(values);
    ENSURE_STACK(diderot_glyph_transforms, points, values, scale, options, transforms);
    return make_glyphs(points, values, scale, options, NULL, transforms);
}

/* Without an affine, an array's last axes are a value's if they can be. */
static uint32_t spatial_axes(const Array *image)
{
    if (image->affine.dim)
        return image->affine.dim;
    for (uint32_t order = 3; order-- > 1;) {
        const uint32_t dim = image->rank - order;
        if ((dim == 2 || dim == 3) && image->shape[dim] == dim && image->shape[image->rank - 1] == dim)
            return dim;
    }
    return image->rank;
}

static diderot_status sample_sites(const diderot_source *source, int64_t step, const char *const *options,
                                   Array **points, Array **values)
{
    diderot_field *field = source->field;
    SourceCall call;
    Array *turned = NULL;
    Lattice lattice;
    diderot_status status = source_call_begin(source, options, &call);
    if (!status && !field)
        status = require_cpu(&call.chosen, "glyphs");
    if (!status)
        status = source_require_affine(source, "picking places for glyphs");
    if (!status)
        status = array_in_space(source->grid, call.chosen.space, &turned);
    if (!status && !field && components_packed_side(turned)) {
        Array *packed = turned;
        turned = NULL;
        status = array_unpack_matrices(packed, &turned);
        array_release(packed);
    }
    if (!status)
        status =
            lattice_plan(turned, field ? (uint32_t)diderot_field_dim(field) : spatial_axes(turned), step, &lattice);
    if (!status)
        status = lattice_points(&lattice, points);
    if (!status)
        status = field ? diderot_field_probe(field, *points, call.options, values)
                       : lattice_values(&lattice, turned, values);
    if (!status)
        drop_empty_sites(*points, *values);
    array_release(turned);
    return source_call_end(&call, status);
}

diderot_status diderot_glyph_sites(const diderot_source *source, int64_t step, const char *const *options,
                                   diderot_array **points, diderot_array **values)
{
    IN_OWN_MODE;
    REQUIRE(points);
    *points = NULL;
    REQUIRE(values);
    *values = NULL;
    REQUIRE(source);
    ENSURE_STACK(diderot_glyph_sites, source, step, options, points, values);
    Array *sites = NULL, *samples = NULL;
    const diderot_status status = sample_sites(source, step, options, &sites, &samples);
    return deliver_array(deliver_array(status, sites, points), samples, values);
}
