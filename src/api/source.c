#include "api/source.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "api/handles.h"
#include "api/internal.h"
#include "base/mode.h"
#include "image/affine.h"
#include "image/space.h"

static diderot_status new_source(diderot_source parts, diderot_source **source)
{
    *source = malloc(sizeof **source);
    if (!*source)
        return fail_out_of_memory();
    **source = parts;
    diderot_array_retain(parts.values);
    diderot_array_retain(parts.grid);
    diderot_field_retain(parts.field);
    diderot_mesh_retain(parts.mesh);
    return DIDEROT_OK;
}

static const char *name_of(const Array *image) { return image->name ? image->name : "the image"; }

diderot_status diderot_source_from_image(diderot_array *image, diderot_source **source)
{
    IN_OWN_MODE;
    REQUIRE(source);
    *source = NULL;
    REQUIRE(image);
    ENSURE_STACK(diderot_source_from_image, image, source);
    uint32_t dim = image->rank;
    if (image->affine.dim)
        dim = image->affine.dim;
    else if (image->tensor_rank > 0 && !(image->tensor_axis_is_guess && dim == 2))
        dim -= (uint32_t)image->tensor_rank;
    return new_source((diderot_source){.values = image, .grid = image, .dim = dim}, source);
}

diderot_status diderot_source_from_field(diderot_field *field, diderot_array *like, diderot_source **source)
{
    IN_OWN_MODE;
    REQUIRE(source);
    *source = NULL;
    REQUIRE(field);
    ENSURE_STACK(diderot_source_from_field, field, like, source);
    const uint32_t dim = (uint32_t)diderot_field_dim(field);
    Array *grid = like ? like : diderot_field_image(field);
    if (!grid || grid->rank < dim || (grid->affine.dim && grid->affine.dim != dim))
        return fail(DIDEROT_ERR_INPUT, "the field needs a grid with its %u spatial axes", dim);
    return new_source((diderot_source){.grid = grid, .dim = dim, .field = field}, source);
}

diderot_status diderot_source_from_mesh(diderot_mesh *mesh, diderot_array *values, diderot_source **source)
{
    IN_OWN_MODE;
    REQUIRE(source);
    *source = NULL;
    REQUIRE(mesh);
    ENSURE_STACK(diderot_source_from_mesh, mesh, values, source);
    if (values && (!values->rank || values->shape[0] != mesh_point_count(mesh) || array_count_from(values, 1) != 1))
        return fail(DIDEROT_ERR_INPUT, "the values must be one number for each of the mesh's %" PRId64 " points",
                    mesh_point_count(mesh));
    return new_source((diderot_source){.values = values, .dim = 1, .mesh = mesh}, source);
}

diderot_status source_require_cells(const diderot_source *source)
{
    if (source->mesh)
        return DIDEROT_OK;
    const char *name = source->field ? "the field" : name_of(source->grid);
    if (!source->field && source->grid->not_an_image)
        return fail(DIDEROT_ERR_INPUT, "%s: %s", name, source->grid->not_an_image);
    if (source->dim < 2 || source->dim > 3)
        return fail(DIDEROT_ERR_INPUT, "%s must have 2 or 3 spatial axes, but has %u", name, source->dim);
    return DIDEROT_OK;
}

diderot_status source_require_affine(const diderot_source *source, const char *what)
{
    if (source->mesh || source->coordinates)
        return fail(DIDEROT_ERR_INPUT, "%s needs an image or a field, not a %s", what,
                    source->mesh ? "mesh" : "curvilinear grid");
    return DIDEROT_OK;
}

uint32_t source_world_dim(const diderot_source *source)
{
    if (source->mesh)
        return mesh_dim(source->mesh);
    return source->coordinates ? (uint32_t)source->coordinates->shape[source->dim] : source->dim;
}

static bool has_same_points(const diderot_source *source, const Array *array)
{
    const Array *own = source->mesh ? source->mesh->points : source->grid;
    return array->rank >= source->dim && memcmp(array->shape, own->shape, source->dim * sizeof *own->shape) == 0;
}

diderot_status diderot_source_set_coordinates(diderot_source *source, diderot_array *coordinates)
{
    IN_OWN_MODE;
    REQUIRE(source);
    ENSURE_STACK(diderot_source_set_coordinates, source, coordinates);
    if (source->mesh || source->field)
        return fail(DIDEROT_ERR_ARGUMENT, "only an image takes coordinates, not a %s", source->mesh ? "mesh" : "field");
    const diderot_status status = source_require_cells(source);
    if (status)
        return status;
    const uint32_t dim = source->dim;
    if (coordinates && (coordinates->rank != dim + 1 || !has_same_points(source, coordinates) ||
                        coordinates->shape[dim] < dim || coordinates->shape[dim] > 3))
        return fail(DIDEROT_ERR_INPUT, "the coordinates must have the image's %u axes, and then one of length %s", dim,
                    dim == 2 ? "2 or 3" : "3");
    diderot_array_retain(coordinates);
    array_release(source->coordinates);
    source->coordinates = coordinates;
    return DIDEROT_OK;
}

/* ---- Carrying ---- */

static diderot_status add_cargo(diderot_source *source, const char *name, Array *values, diderot_field *field)
{
    if (!*name)
        return fail(DIDEROT_ERR_ARGUMENT, "what is carried needs a name");
    for (size_t i = 0; i < source->cargo_count; i++)
        if (strcmp(source->cargo[i].name, name) == 0)
            return fail(DIDEROT_ERR_ARGUMENT, "'%s' is carried twice", name);
    Cargo *cargo = realloc(source->cargo, (source->cargo_count + 1) * sizeof *cargo);
    if (!cargo)
        return fail_out_of_memory();
    source->cargo = cargo;
    char *copy = strdup(name);
    if (!copy)
        return fail_out_of_memory();
    cargo[source->cargo_count++] = (Cargo){copy, diderot_array_retain(values), diderot_field_retain(field)};
    return DIDEROT_OK;
}

diderot_status diderot_source_carry_field(diderot_source *source, const char *name, diderot_field *field)
{
    IN_OWN_MODE;
    REQUIRE(source);
    REQUIRE(name);
    REQUIRE(field);
    ENSURE_STACK(diderot_source_carry_field, source, name, field);
    if (diderot_field_dim(field) != source_world_dim(source))
        return fail(DIDEROT_ERR_INPUT, "'%s' has %zu spatial axes, but the source's points have %u coordinates", name,
                    diderot_field_dim(field), source_world_dim(source));
    return add_cargo(source, name, NULL, field);
}

/* Files round their affines, so a thousandth of a cell across the grid counts as the same. */
static bool has_same_affine(const diderot_source *source, const Array *array)
{
    const Array *grid = source->grid;
    const Affine own = grid->affine.dim ? grid->affine : affine_identity(source->dim);
    if (array->affine.dim != own.dim || !grid->space != !array->space ||
        (grid->space && strcmp(grid->space, array->space) != 0))
        return false;
    double drift = 0, cell = 0;
    for (uint32_t row = 0; row < own.dim; row++) {
        drift += fabs(own.rows[row][MAX_DIM] - array->affine.rows[row][MAX_DIM]);
        for (uint32_t axis = 0; axis < own.dim; axis++) {
            drift += fabs(own.rows[row][axis] - array->affine.rows[row][axis]) * (double)grid->shape[axis];
            cell += fabs(own.rows[row][axis]) / own.dim;
        }
    }
    return drift <= 1e-3 * cell;
}

diderot_status diderot_source_carry_array(diderot_source *source, const char *name, diderot_array *values)
{
    IN_OWN_MODE;
    REQUIRE(source);
    REQUIRE(name);
    REQUIRE(values);
    ENSURE_STACK(diderot_source_carry_array, source, name, values);
    diderot_status status = source_require_cells(source);
    if (status)
        return status;
    if (has_same_points(source, values) && (!values->affine.dim || (source->grid && has_same_affine(source, values))))
        return add_cargo(source, name, values, NULL);
    if (!values->affine.dim)
        return fail(DIDEROT_ERR_INPUT, "'%s' must have a value at each of the source's %s, or an affine of its own",
                    name, source->mesh ? "points" : "samples");
    diderot_field *field = NULL;
    status = diderot_field_from_image(values, 0, "tent", NULL, &field);
    if (!status)
        status = diderot_source_carry_field(source, name, field);
    diderot_field_free(field);
    return status;
}

/* ---- Calls ---- */

static bool lies_elsewhere(const diderot_field *field, AnatomicalSpace space)
{
    const Array *image = diderot_field_image(field);
    return image && array_space(image) && array_space(image) != space;
}

static bool has_field_elsewhere(const diderot_source *source, AnatomicalSpace space)
{
    bool found = lies_elsewhere(source->field, space);
    for (size_t i = 0; i < source->cargo_count; i++)
        found |= lies_elsewhere(source->cargo[i].field, space);
    return found;
}

/* Returns the space that fields must be turned into, if any. */
static AnatomicalSpace choose_space(const diderot_source *source, SourceCall *call)
{
    AnatomicalSpace *wanted = &call->chosen.space;
    if (source->mesh) {
        call->space = source->mesh->points->space;
        const AnatomicalSpace own = space_named(call->space);
        return *wanted || has_field_elsewhere(source, own) ? own : SPACE_NONE;
    }
    const AnatomicalSpace own = source->coordinates ? SPACE_NONE : array_space(source->grid);
    if (!own)
        return SPACE_NONE;
    if (!*wanted && has_field_elsewhere(source, own))
        *wanted = own == SPACE_LAS ? SPACE_RAS : own; /* the option `space` cannot name LAS */
    call->space = space_word(*wanted ? *wanted : own, 3);
    return *wanted;
}

diderot_status source_call_begin(const diderot_source *source, const char *const *options, SourceCall *call)
{
    *call = (SourceCall){0};
    operator_guard_begin(source->field, options, &call->guard);
    const diderot_status status = field_options(source->field, options, &call->chosen);
    if (status)
        return status;
    if (source->mesh && source->mesh->points->sample == SAMPLE_F64)
        call->chosen.real = SAMPLE_F64;
    size_t count = 0;
    while (options && options[count])
        count++;
    const char **next = call->options = (const char **)calloc(count + 3, sizeof *options);
    if (!next)
        return fail_out_of_memory();
    for (size_t i = 0; i < count; i++)
        *next++ = options[i];
    if (call->chosen.real == SAMPLE_F64)
        *next++ = "double";
    const AnatomicalSpace space = choose_space(source, call);
    if (space == SPACE_RAS || space == SPACE_LPS)
        *next = space == SPACE_RAS ? "space=RAS" : "space=LPS";
    return DIDEROT_OK;
}

diderot_status source_call_end(SourceCall *call, diderot_status status)
{
    free((void *)call->options);
    return guard_end(&call->guard, status);
}

/* ---- Freeing ---- */

void diderot_source_free(diderot_source *source)
{
    ENSURE_STACK_TO_FREE(diderot_source_free, source);
    if (!source)
        return;
    for (size_t i = 0; i < source->cargo_count; i++) {
        free(source->cargo[i].name);
        array_release(source->cargo[i].values);
        diderot_field_free(source->cargo[i].field);
    }
    free(source->cargo);
    array_release(source->values);
    array_release(source->grid);
    array_release(source->coordinates);
    diderot_field_free(source->field);
    mesh_release(source->mesh);
    free(source);
}
