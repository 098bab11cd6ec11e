/* Making and freeing fields. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "api/fields.h"
#include "api/operators.h"
#include "base/mode.h"
#include "base/settings.h"
#include "frontend/frontend.h"
#include "frontend/types.h"
#include "image/components.h"
#include "image/view.h"

enum { MAX_NESTING = 64, MAX_BINDINGS = 1024, MAX_EXPRESSION_BYTES = 1 << 20 };

static void set_type(diderot_field *field, const Type *type)
{
    field->type = *type;
    for (uint32_t axis = 0; axis < type->shape.rank; axis++)
        field->shape[axis] = type->shape.sizes[axis];
}

/* `job` starts with a pointer to the field, for `build` to fill in. */
static diderot_status make_field(diderot_status (*build)(void *job), void *job, diderot_field **field)
{
    diderot_field *made = malloc(sizeof *made);
    if (!made)
        return fail_out_of_memory();
    *made = (diderot_field){.references = 1, .lock = PTHREAD_MUTEX_INITIALIZER};
    *(diderot_field **)job = made;
    const diderot_status status = with_arena(&made->arena, build, job);
    if (status)
        diderot_field_free(made);
    else
        *field = made;
    return status;
}

/* Drops sizes of 1, as the language does. */
static bool tensor_shape(const Array *array, uint32_t first_axis, Shape *shape)
{
    for (uint32_t axis = first_axis; axis < array->rank; axis++)
        if (array->shape[axis] < 1 || array->shape[axis] > MAX_CALL_COLUMNS ||
            !shape_append(shape, (uint32_t)array->shape[axis]) || shape_size(shape) > MAX_CALL_COLUMNS - MAX_DIM)
            return false;
    return true;
}

/* ---- From an image ---- */

typedef struct {
    diderot_field *field;
    Array *image;
    size_t dim;
    const char *kernel;
    const char *const *settings;
} ImageRequest;

static diderot_status find_kernel(Arena *arena, const char *name, const Kernel **kernel)
{
    const char *names = "";
    for (*kernel = kernels; *kernel < kernels + kernel_count; ++*kernel) {
        if (strcmp((*kernel)->name, name) == 0)
            return DIDEROT_OK;
        names = arena_printf(arena, "%s%s%s", names, *names ? ", " : "", (*kernel)->name);
    }
    return fail(DIDEROT_ERR_ARGUMENT, "unknown kernel '%s'; the kernels are %s", name, names);
}

static diderot_status read_border(const char *value, Border *border)
{
    for (*border = BORDER_CLAMP; *border <= BORDER_ZERO; ++*border)
        if (strcmp(value, border_name(*border)) == 0)
            return DIDEROT_OK;
    return fail_setting("border", "clamp, wrap, mirror or zero", value);
}

static diderot_status read_filter(const char *const *settings, const Kernel *kernel, Filter *filter)
{
    enum { BORDER, PREFILTER, SIGMA };
    static const char *const names[] = {"border", "prefilter", "sigma", NULL};
    const char *texts[] = {"clamp", "off", "0"}, *end = NULL;
    bool prefilters = false;
    diderot_status status = read_settings(settings, names, texts);
    if (!status)
        status = read_border(texts[BORDER], &filter->border);
    if (!status)
        status = read_switch(names[PREFILTER], texts[PREFILTER], &prefilters);
    if (status)
        return status;
    filter->spline = prefilters ? kernel : NULL;
    filter->sigma = text_to_real(texts[SIGMA], &end);
    if (end == texts[SIGMA] || *end || !isfinite(filter->sigma) || filter->sigma < 0)
        return fail_setting(names[SIGMA], "a length of 0 or more", texts[SIGMA]);
    return DIDEROT_OK;
}

static size_t natural_dim(const Array *image)
{
    return image->affine.dim ? image->affine.dim
                             : image->rank - (size_t)(image->tensor_rank > 0 ? image->tensor_rank : 0);
}

static diderot_status find_image_type(diderot_field *field, size_t dim)
{
    Array *image = field->image;
    if (dim < 1 || dim > MAX_DIM || dim > image->rank)
        return fail(DIDEROT_ERR_ARGUMENT,
                    "a field has 1 to %d spatial axes, and no more than its image's %u; found %zu", MAX_DIM,
                    image->rank, dim);
    Type type = {TYPE_IMAGE, .dim = (uint32_t)dim};
    const uint32_t side = dim == natural_dim(image) ? components_matrix_side(image) : 0;
    if (side)
        type.shape = (Shape){2, {side, side}};
    else if (!tensor_shape(image, type.dim, &type.shape))
        return fail(DIDEROT_ERR_ARGUMENT, "after %zu spatial axes, the image's samples must have 1 to %d components",
                    dim, MAX_CALL_COLUMNS - MAX_DIM);
    const ValueType wanted = {VALUE_IMAGE,       .shape = type.shape,
                              .dim = type.dim,   .width = shape_size(&type.shape),
                              .scalar_bytes = 8, .text = type_name(&field->arena, &type, 2)};
    const diderot_status status = array_check_image(image, &wanted, sizeof(double));
    if (status)
        return status;
    type.kind = TYPE_FIELD;
    type.continuity = field->kernel->continuity;
    set_type(field, &type);
    return DIDEROT_OK;
}

static diderot_status build_from_image(void *job)
{
    const ImageRequest *request = job;
    diderot_field *field = request->field;
    field->image = array_retain(request->image);
    diderot_status status = find_kernel(&field->arena, request->kernel, &field->kernel);
    if (!status)
        status = read_filter(request->settings, field->kernel, &field->filter);
    if (!status)
        status = find_image_type(field, request->dim ? request->dim : natural_dim(field->image));
    if (!status)
        status = filter_check(&field->filter, field->image, field->type.dim);
    if (!status)
        field_write_source(field);
    return status;
}

diderot_status diderot_field_from_image(diderot_array *image, size_t dim, const char *kernel,
                                        const char *const *settings, diderot_field **field)
{
    IN_OWN_MODE;
    REQUIRE(field);
    *field = NULL;
    REQUIRE(image);
    REQUIRE(kernel);
    ENSURE_STACK(diderot_field_from_image, image, dim, kernel, settings, field);
    return make_field(build_from_image, &(ImageRequest){NULL, image, dim, kernel, settings}, field);
}

/* ---- From an expression ---- */

typedef struct {
    diderot_field *field;
    const char *expression;
    size_t count;
    const diderot_binding *bindings;
    const char *const *options;
} ExpressionRequest;

const Type *field_value_type(Arena *arena, const Array *value)
{
    Shape shape = {0};
    const bool is_tensor = tensor_shape(value, 0, &shape) && (shape.rank == value->rank || value->rank == 1);
    return is_tensor && !value->ragged.offsets ? tensor_type(arena, &shape) : NULL;
}

static diderot_status check_binding(diderot_field *field, const diderot_binding *binding)
{
    const char *name = binding->name;
    if (!name || !frontend_is_name(&field->arena, name))
        return fail(DIDEROT_ERR_ARGUMENT, "'%s' cannot be bound, as it is a reserved word or no name at all",
                    name ? name : "NULL");
    if (binding->reserved)
        return fail(DIDEROT_ERR_ARGUMENT, "the binding of '%s' must have NULL in its field 'reserved'", name);
    list_each (earlier, field->bindings)
        if (strcmp(earlier->name, name) == 0)
            return fail(DIDEROT_ERR_ARGUMENT, "'%s' is bound twice", name);
    if (!binding->field == !binding->value)
        return fail(DIDEROT_ERR_ARGUMENT, "'%s' must be bound to either a field or a value", name);
    if (binding->value && !field_value_type(&field->arena, binding->value))
        return fail(DIDEROT_ERR_ARGUMENT,
                    "'%s' is bound to an array of %" PRId64 " samples that is no tensor; if it is an image, bind a "
                    "field that is made from it",
                    name, array_sample_count(binding->value));
    if (binding->field && binding->field->depth >= MAX_NESTING)
        return fail(DIDEROT_ERR_ARGUMENT, "with '%s', expressions would nest more than %d deep", name, MAX_NESTING);
    return DIDEROT_OK;
}

/* The last mention of an option counts, so a repeated one moves to the end. */
static void add_option(diderot_field *field, const char *option)
{
    uint32_t kept = 0;
    list_each (earlier, field->options)
        if (strcmp(*earlier, option) != 0)
            field->options.items[kept++] = *earlier;
    field->options.count = kept;
    list_push(&field->arena, field->options, arena_printf(&field->arena, "%s", option));
}

static void add_binding(diderot_field *field, diderot_binding binding)
{
    binding.name = arena_printf(&field->arena, "%s", binding.name);
    list_push(&field->arena, field->bindings, binding);
    diderot_array_retain(binding.value);
    const diderot_field *operand = diderot_field_retain(binding.field);
    if (!operand)
        return;
    if (!field->image)
        field->image = array_retain(operand->image);
    if (field->depth <= operand->depth)
        field->depth = operand->depth + 1;
    list_each (option, operand->options)
        add_option(field, *option);
}

static diderot_status find_expression_type(diderot_field *field)
{
    Arena *arena = &field->arena;
    TypedName *names = arena_array(arena, TypedName, field->bindings.count);
    for (uint32_t i = 0; i < field->bindings.count; i++) {
        const diderot_binding *binding = &field->bindings.items[i];
        names[i] = (TypedName){binding->name,
                               binding->field ? &binding->field->type : field_value_type(arena, binding->value)};
    }
    Diagnostics found = {arena, {EXPRESSION_NAME, field->expression, (uint32_t)strlen(field->expression)}};
    const Type *type = frontend_expression_type(&found, names, field->bindings.count);
    const Span all = {0, found.source.length};
    if (type && type->kind != TYPE_FIELD)
        diag_error(&found, all, "the expression must be a field, not %s", type_name(arena, type, 2));
    else if (type && shape_size(&type->shape) > MAX_CALL_COLUMNS - MAX_DIM)
        diag_error(&found, all, "a field's values have at most %d components", MAX_CALL_COLUMNS - MAX_DIM);
    if (!type || found.error_count)
        return diagnostics_fail(&found);
    set_type(field, type);
    return DIDEROT_OK;
}

static diderot_status build_from_expression(void *job)
{
    const ExpressionRequest *request = job;
    diderot_field *field = request->field;
    if (strnlen(request->expression, MAX_EXPRESSION_BYTES + 1) > MAX_EXPRESSION_BYTES || request->count > MAX_BINDINGS)
        return fail(DIDEROT_ERR_ARGUMENT, "an expression has at most %d bytes and %d bindings", MAX_EXPRESSION_BYTES,
                    MAX_BINDINGS);
    field->expression = arena_printf(&field->arena, "%s", request->expression);
    for (size_t i = 0; i < request->count; i++) {
        const diderot_status status = check_binding(field, &request->bindings[i]);
        if (status)
            return status;
        add_binding(field, request->bindings[i]);
    }
    for (const char *const *option = request->options; option && *option; option++)
        add_option(field, *option);
    const diderot_status status = find_expression_type(field);
    if (status)
        return status;
    field_write_source(field);
    return field_check(field);
}

diderot_status diderot_field_from_expression(const char *expression, size_t count, const diderot_binding *bindings,
                                             const char *const *options, diderot_field **field)
{
    IN_OWN_MODE;
    REQUIRE(field);
    *field = NULL;
    REQUIRE(expression);
    ENSURE_STACK(diderot_field_from_expression, expression, count, bindings, options, field);
    if (count)
        REQUIRE(bindings);
    Guard guard;
    operator_guard_begin(NULL, options, &guard);
    ExpressionRequest request = {NULL, expression, count, bindings, options};
    return guard_end(&guard, make_field(build_from_expression, &request, field));
}

/* ---- Asking and freeing ---- */

size_t diderot_field_dim(const diderot_field *field) { return field ? field->type.dim : 0; }

size_t diderot_field_rank(const diderot_field *field) { return field ? field->type.shape.rank : 0; }

const int64_t *diderot_field_shape(const diderot_field *field) { return field ? field->shape : NULL; }

diderot_array *diderot_field_image(const diderot_field *field) { return field ? field->image : NULL; }

diderot_field *diderot_field_retain(diderot_field *field)
{
    if (field)
        atomic_fetch_add(&field->references, 1);
    return field;
}

void diderot_field_free(diderot_field *field)
{
    ENSURE_STACK_TO_FREE(diderot_field_free, field);
    if (!field || atomic_fetch_sub(&field->references, 1) > 1)
        return;
    field_end_sessions(field);
    list_each (binding, field->bindings) {
        diderot_field_free(binding->field);
        array_release(binding->value);
    }
    array_release(field->image);
    for (size_t i = 0; i < COUNT_OF(field->filtered); i++)
        array_release(field->filtered[i].array);
    pthread_mutex_destroy(&field->lock);
    arena_free(&field->arena);
    free(field);
}
