/* The public face of contours, cuts and thresholds. It turns fields into samplers and probes. */
#include <diderot/geometry.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "api/handles.h"
#include "api/operators.h"
#include "api/source.h"
#include "base/mode.h"
#include "base/settings.h"
#include "device/device.h"
#include "geometry/device/operators.h"
#include "geometry/source.h"
#include "image/affine.h"
#include "image/layout.h"
#include "image/space.h"

/* ---- One call ---- */

typedef struct {
    diderot_field *field;
    const char *const *options;
} FieldProbe;

typedef struct {
    const diderot_source *given;
    Dataset source;
    SourceCall call;
    Carried *carried;
    Array **held; /* references, for as long as the call lasts */
    size_t held_count;
    FieldSampler sampler;
    FieldProbe value, gradient;
    OperatorKernels kernels;
} Operation;

static diderot_status probe_field(const Probe *probe, const double *positions, int64_t count, double *values)
{
    const FieldProbe *what = probe->context;
    const int64_t shape[] = {count, (int64_t)diderot_field_dim(what->field)};
    Array *points = NULL, *found = NULL;
    diderot_status status = array_wrap(SAMPLE_F64, 2, shape, NULL, (void *)positions, NULL, NULL, &points);
    if (!status)
        status = diderot_field_probe(what->field, points, what->options, &found);
    if (!status)
        array_copy_as(found, SAMPLE_F64, values);
    array_release(found);
    array_release(points);
    return status;
}

static diderot_status hold_in_space(Operation *operation, Array *array, AnatomicalSpace space, const Array **turned)
{
    Array **held = &operation->held[operation->held_count++];
    const diderot_status status = array_in_space(array, space, held);
    *turned = *held;
    return status;
}

/* A later array takes the place of an earlier one of its name. */
static void carry(Operation *operation, const char *name, const Array *values)
{
    size_t index = 0;
    while (operation->carried[index].name && strcmp(operation->carried[index].name, name) != 0)
        index++;
    operation->carried[index] = (Carried){name, values};
    operation->source.carried_count += index == operation->source.carried_count;
}

static diderot_status list_carried(Operation *operation, bool carries_values, AnatomicalSpace space)
{
    const diderot_source *given = operation->given;
    const size_t on_mesh = given->mesh ? given->mesh->data[DIDEROT_PER_POINT].count : 0;
    operation->source.carried = operation->carried = calloc(1 + on_mesh + given->cargo_count, sizeof(Carried));
    if (!operation->carried)
        return fail_out_of_memory();
    for (size_t i = 0; i < on_mesh; i++) {
        const MeshData *data = &given->mesh->data[DIDEROT_PER_POINT].items[i];
        carry(operation, data->name, data->values);
    }
    if (carries_values && given->values && !diderot_mesh_data(given->mesh, DIDEROT_PER_POINT, VALUE_NAME))
        carry(operation, VALUE_NAME, operation->source.values);
    diderot_status status = DIDEROT_OK;
    for (size_t i = 0; i < given->cargo_count && !status; i++) {
        const Array *values = NULL;
        if (given->cargo[i].values)
            status = hold_in_space(operation, given->cargo[i].values, space, &values);
        if (values)
            carry(operation, given->cargo[i].name, values);
    }
    return status;
}

/* Call `finish` whatever this returns. */
static diderot_status begin(Operation *operation, const diderot_source *given, bool carries_values,
                            const char *const *options)
{
    *operation = (Operation){given};
    diderot_status status = source_call_begin(given, options, &operation->call);
    if (status)
        return status;
    const OperatorOptions chosen = operation->call.chosen;
    Dataset *source = &operation->source;
    *source = (Dataset){.values = given->values,
                        .dim = given->dim,
                        .coordinates = given->coordinates,
                        .mesh = given->mesh,
                        .threads = chosen.threads,
                        .real = chosen.real,
                        .is_portable = chosen.is_portable};
    operation->kernels = operator_kernels(given->field, options);
    source->kernels = &operation->kernels.supply;
    status = given->ranks ? require_cpu(&chosen, "contours on several ranks") : DIDEROT_OK;
    if (!status && chosen.device.is_opencl)
        status = check_device_source(source);
    if (!status && chosen.device.is_opencl)
        status = device_open(chosen.device.number, &source->device);
    if (status)
        return status;
    operation->held = (Array **)calloc(given->cargo_count + 1, sizeof(Array *));
    if (!operation->held)
        return fail_out_of_memory();
    if (given->values && !given->mesh && !given->coordinates)
        status = hold_in_space(operation, given->values, chosen.space, &source->values);
    return status ? status : list_carried(operation, carries_values, chosen.space);
}

static diderot_status sample_field(Operation *operation, bool wants_gradient)
{
    diderot_field *field = operation->given->field;
    if (!field)
        return DIDEROT_OK;
    Dataset *source = &operation->source;
    operation->value = (FieldProbe){field, operation->call.options};
    source->probe = (Probe){probe_field, &operation->value};
    source->sampler = &operation->sampler.sampler;
    const diderot_status status =
        field_sampler(field, operation->given->grid, operation->call.options, &operation->sampler);
    if (status || !wants_gradient)
        return status;
    operation->gradient.options = operation->call.options;
    const diderot_status derived =
        diderot_field_from_expression("∇F", 1, &(diderot_binding){"F", field}, NULL, &operation->gradient.field);
    if (!derived)
        source->gradient = (Probe){probe_field, &operation->gradient};
    return derived == DIDEROT_ERR_COMPILE ? DIDEROT_OK : derived; /* the field is not smooth enough */
}

static diderot_status probe_onto(const Operation *operation, const char *name, diderot_field *field, Mesh *mesh)
{
    Array *values = NULL;
    diderot_status status = diderot_field_probe(field, mesh->points, operation->call.options, &values);
    if (!status)
        status = mesh_set_data(mesh, DIDEROT_PER_POINT, name, values);
    array_release(values);
    return status;
}

static diderot_status carry_fields(const void *context, Mesh *mesh)
{
    const Operation *operation = context;
    const diderot_source *given = operation->given;
    diderot_status status = DIDEROT_OK;
    for (size_t i = 0; i < given->cargo_count && !status; i++)
        if (given->cargo[i].field)
            status = probe_onto(operation, given->cargo[i].name, given->cargo[i].field, mesh);
    return status;
}

/* Each rank probes at its own points, so that none reads the whole image. */
static void divide(Operation *operation)
{
    Dataset *source = &operation->source;
    source->ranks = operation->given->ranks;
    source->dress = source->ranks && !source->mesh ? carry_fields : NULL;
    source->context = operation;
}

/* Adds what fields carry to `*mesh`, or frees it after a failure. `mesh` may be NULL. */
static diderot_status finish(Operation *operation, diderot_status status, bool carries_values, Mesh **mesh)
{
    const diderot_source *given = operation->given;
    if (!status && mesh && *mesh) {
        (*mesh)->points->space = operation->call.space;
        if (carries_values && given->field && !mesh_data(*mesh, DIDEROT_PER_POINT, VALUE_NAME))
            status = probe_onto(operation, VALUE_NAME, given->field, *mesh);
        if (!status && !operation->source.dress)
            status = carry_fields(operation, *mesh);
        if (status) {
            mesh_release(*mesh);
            *mesh = NULL;
        }
    }
    for (size_t i = 0; i < operation->held_count; i++)
        array_release(operation->held[i]);
    free((void *)operation->held);
    free(operation->carried);
    diderot_field_free(operation->gradient.field);
    return source_call_end(&operation->call, status);
}

static diderot_status require_values(const diderot_source *source)
{
    const Array *values = source->values;
    const diderot_status status = source_require_cells(source);
    if (status)
        return status;
    if (!values && !source->field)
        return fail(DIDEROT_ERR_INPUT, "the mesh needs a value for each of its points");
    if (values && array_count_from(values, source->dim) != 1)
        return fail(DIDEROT_ERR_INPUT,
                    "%s has %" PRId64 " components in each sample; choose one number with a field such as |F| or F[0]",
                    values->name ? values->name : "the image", array_count_from(values, source->dim));
    return DIDEROT_OK;
}

/* ---- Contours ---- */

static diderot_status read_style(const char *const *settings, ContourStyle *style)
{
    static const char *const names[] = {"normals", "tetrahedra", "refine", NULL};
    const char *texts[] = {"on", "off", "on"};
    bool *switches[] = {&style->has_normals, &style->uses_simplices, &style->refines};
    diderot_status status = read_settings(settings, names, texts);
    for (size_t i = 0; i < COUNT_OF(switches) && !status; i++)
        status = read_switch(names[i], texts[i], switches[i]);
    return status;
}

diderot_status diderot_contour(const diderot_source *source, size_t count, const double *levels,
                               const char *const *settings, const char *const *options, diderot_mesh **mesh)
{
    IN_OWN_MODE;
    REQUIRE(mesh);
    *mesh = NULL;
    REQUIRE(source);
    ENSURE_STACK(diderot_contour, source, count, levels, settings, options, mesh);
    if (!count)
        return fail(DIDEROT_ERR_ARGUMENT, "a contour needs at least one level");
    REQUIRE(levels);
    for (size_t i = 0; i < count; i++)
        if (!isfinite(levels[i]))
            return fail(DIDEROT_ERR_ARGUMENT, "a contour's level must be finite, found %g", levels[i]);
    for (size_t i = 0; count > 1 && i < source->cargo_count; i++)
        if (strcmp(source->cargo[i].name, LEVEL_NAME) == 0)
            return fail(DIDEROT_ERR_ARGUMENT, "the array '%s' tells several levels apart, so carry under another name",
                        LEVEL_NAME);
    ContourStyle style = {0};
    diderot_status status = require_values(source);
    if (!status)
        status = read_style(settings, &style);
    if (status)
        return status;
    Operation operation;
    status = begin(&operation, source, false, options);
    divide(&operation);
    if (!status)
        status = sample_field(&operation, style.has_normals);
    if (!status)
        status = contour(&operation.source, levels, count, style, mesh);
    return finish(&operation, status, false, mesh);
}

/* ---- Cuts ---- */

static void find_middle(const Dataset *source, double middle[3])
{
    const Array *points = source->mesh ? source->mesh->points : source->coordinates;
    if (points) {
        const Layout layout = layout_of(points);
        const int64_t dim = points->shape[points->rank - 1] == 2 ? 2 : 3, total = layout_count(&layout);
        double least[] = {INFINITY, INFINITY, INFINITY}, most[] = {-INFINITY, -INFINITY, -INFINITY}, some[6 * 128];
        for (int64_t first = 0; first < total; first += COUNT_OF(some)) {
            const int64_t count = total - first < (int64_t)COUNT_OF(some) ? total - first : (int64_t)COUNT_OF(some);
            layout_copy(&layout, first, count, SAMPLE_F64, some);
            for (int64_t i = 0; i < count; i++) {
                least[i % dim] = fmin(least[i % dim], some[i]);
                most[i % dim] = fmax(most[i % dim], some[i]);
            }
        }
        for (int row = 0; row < dim && total; row++)
            middle[row] = (least[row] + most[row]) / 2;
        return;
    }
    const Affine *given = source->sampler ? &source->sampler->affine : &source->values->affine;
    const Affine affine = given->dim ? *given : affine_identity(source->dim);
    const int64_t *shape = source->sampler ? source->sampler->shape : source->values->shape;
    for (uint32_t row = 0; row < source->dim; row++) {
        middle[row] = affine.rows[row][MAX_DIM];
        for (uint32_t axis = 0; axis < source->dim; axis++)
            middle[row] += affine.rows[row][axis] * (double)(shape[axis] - 1) / 2;
    }
}

diderot_status diderot_cut(const diderot_source *source, size_t dim, const double *origin, const double *normal,
                           const char *const *options, diderot_mesh **mesh)
{
    IN_OWN_MODE;
    REQUIRE(mesh);
    *mesh = NULL;
    REQUIRE(source);
    REQUIRE(normal);
    ENSURE_STACK(diderot_cut, source, dim, origin, normal, options, mesh);
    diderot_status status = source_require_cells(source);
    if (status)
        return status;
    if (dim != source_world_dim(source))
        return fail(DIDEROT_ERR_ARGUMENT, "the plane must have the source's %u coordinates, found %zu",
                    source_world_dim(source), dim);
    Plane plane = {0};
    memcpy(plane.normal, normal, dim * sizeof *normal);
    Operation operation;
    status = begin(&operation, source, true, options);
    if (!status && source->field) { /* only its grid is needed, so it may be of tensors */
        operation.source.sampler = &operation.sampler.sampler;
        status = field_grid(source->field, source->grid, operation.call.options, &operation.sampler);
    }
    if (!status && origin)
        memcpy(plane.origin, origin, dim * sizeof *origin);
    else if (!status)
        find_middle(&operation.source, plane.origin);
    if (!status)
        status = cut(&operation.source, &plane, mesh);
    return finish(&operation, status, true, mesh);
}

/* ---- Thresholds ---- */

diderot_status diderot_threshold(const diderot_source *source, double low, double high, const char *const *options,
                                 diderot_mesh **surface, diderot_array **cells)
{
    IN_OWN_MODE;
    if (surface)
        *surface = NULL;
    if (cells)
        *cells = NULL;
    REQUIRE(source);
    ENSURE_STACK(diderot_threshold, source, low, high, options, surface, cells);
    if (!(low <= high))
        return fail(DIDEROT_ERR_ARGUMENT, "the range from %g to %g holds no number", low, high);
    diderot_status status = require_values(source);
    if (status)
        return status;
    Operation operation;
    status = begin(&operation, source, true, options);
    if (!status)
        status = sample_field(&operation, false);
    if (!status)
        status = threshold(&operation.source, low, high, surface, cells);
    status = finish(&operation, status, true, surface);
    if (status && cells) {
        array_release(*cells);
        *cells = NULL;
    }
    return status;
}
