/* Probing and resampling fields. Each call has a world to itself, which it leaves to the next. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "api/fields.h"
#include "api/operators.h"
#include "base/mode.h"
#include "image/affine.h"
#include "image/space.h"

/* ---- Sessions ---- */

typedef struct {
    diderot_field *field;
    const char *const *options;
    Arena arena;
    diderot_world **world; /* NULL only to check the program */
} Opening;

static void sort_option(Arena *arena, const char *option, Words *for_program, Words *for_world)
{
    const bool shapes_program = options_apply(arena, &(Options){0}, FOR_WORLD, (const char *[]){option, NULL});
    Words *words = shapes_program ? for_program : for_world;
    list_push(arena, *words, option);
}

/* Programs are shared, so they get only the options that shape them. */
static diderot_status open_world(void *job)
{
    Opening *o = job;
    Words for_program = {0}, for_world = {0};
    list_each (option, o->field->options)
        sort_option(&o->arena, *option, &for_program, &for_world);
    for (const char *const *option = o->options; option && *option; option++)
        sort_option(&o->arena, *option, &for_program, &for_world);
    list_push(&o->arena, for_program, NULL);
    list_push(&o->arena, for_world, NULL);
    diderot_program *program = NULL, *callee = NULL;
    Options chosen = {0};
    diderot_status status = options_apply(&o->arena, &chosen, FOR_WORLD, for_world.items);
    const bool is_on_device = chosen.device.is_opencl && o->world;
    const char *source = is_on_device ? field_strand_source(&o->arena, o->field) : o->field->source;
    if (!status)
        status = field_program(source, for_program.items, &program);
    if (!status && !is_on_device)
        status = callee_program(program, o->field->callable, &callee);
    if (!status && o->world)
        status = diderot_world_new(program, for_world.items, o->world);
    diderot_program_free(program);
    return status;
}

static diderot_status new_world(diderot_field *field, const char *const *options, diderot_world **world)
{
    Opening opening = {field, options, .world = world};
    const diderot_status status = with_arena(&opening.arena, open_world, &opening);
    arena_free(&opening.arena);
    return status;
}

diderot_status field_check(diderot_field *field) { return field_blame(field, new_world(field, NULL, NULL)); }

static Session *take_idle(diderot_field *field, const char *options)
{
    DELAY_FORKS;
    pthread_mutex_lock(&field->lock);
    Session **link = &field->idle;
    while (*link && strcmp((*link)->options, options) != 0)
        link = &(*link)->next;
    Session *session = *link;
    if (session)
        *link = session->next;
    pthread_mutex_unlock(&field->lock);
    return session;
}

static diderot_status take_session(diderot_field *field, const char *const *options, Session **session)
{
    Text key = {0};
    for (const char *const *option = options; option && *option; option++)
        text_printf(&key, "%zu:%s", strlen(*option), *option);
    diderot_status status = DIDEROT_OK;
    *session = key.failed ? NULL : take_idle(field, text_string(&key));
    if (!*session) {
        Session *made = key.failed ? NULL : calloc(1, sizeof *made + key.length + 1);
        status = made ? new_world(field, options, &made->world) : fail_out_of_memory();
        if (status) {
            free(made);
        } else {
            memcpy(made->options, text_string(&key), key.length);
            *session = made;
        }
    }
    text_free(&key);
    return status;
}

/* Ends a call. `session` may be NULL. */
static diderot_status leave_session(diderot_field *field, Session *session, diderot_status status)
{
    if (session) {
        DELAY_FORKS;
        pthread_mutex_lock(&field->lock);
        session->next = field->idle;
        field->idle = session;
        pthread_mutex_unlock(&field->lock);
    }
    return field_blame(field, status);
}

void field_end_sessions(diderot_field *field)
{
    for (Session *session = field->idle, *next = NULL; session; session = next) {
        next = session->next;
        diderot_world_free(session->world);
        free(session);
    }
}

/* ---- Starting ---- */

/* A new reference to the samples that the kernel weighs. */
static diderot_status coefficients_of(diderot_field *field, const Options *options, Array **array)
{
    if (filter_is_idle(&field->filter)) {
        *array = array_retain(field->image);
        return DIDEROT_OK;
    }
    diderot_status status = guard_lock(&field->filtering);
    if (status)
        return status;
    struct Filtered *kept = &field->filtered[options->double_real];
    const uint64_t version = field->image->version;
    if (!kept->array || kept->version != version) {
        Array *stale = kept->array, *made = NULL;
        *kept = (struct Filtered){NULL, version};
        array_release(stale);
        status = filter_image(&field->filter, field->image, field->type.dim,
                              options->double_real ? SAMPLE_F64 : SAMPLE_F32, options->threads, &made);
        kept->array = made;
    }
    *array = diderot_array_retain(kept->array);
    process_unlock(&field->filtering);
    return status;
}

static diderot_status set_leaf(diderot_world *world, uint32_t input, const Leaf *leaf)
{
    if (leaf->value)
        return diderot_world_set_array(world, world->program->inputs.items[input].about.name, leaf->value);
    Array *image = NULL;
    diderot_status status = coefficients_of(leaf->field, &world->options, &image);
    if (!status && image != world_input_array(world->runtime, input))
        status = world_set_array(world->runtime, input, image);
    array_release(image);
    return status;
}

/* A world would only warn, but a field has nobody to tell. */
static diderot_status check_spaces(const diderot_field *field, const Options *options)
{
    AnatomicalSpace first = SPACE_NONE;
    list_each (leaf, field->leaves) {
        const AnatomicalSpace space = leaf->field ? array_space(leaf->field->image) : SPACE_NONE;
        if (first && space && space != first && !options->space)
            return fail(DIDEROT_ERR_INPUT,
                        "one of the field's images is in %s space and another in %s; the option space=RAS or space=LPS "
                        "turns both into one",
                        space_abbreviation(first), space_abbreviation(space));
        first = first ? first : space;
    }
    return DIDEROT_OK;
}

static diderot_status enter_session(diderot_field *field, const char *const *options, Session **session)
{
    diderot_status status = take_session(field, options, session);
    if (!status)
        status = check_spaces(field, &(*session)->world->options);
    for (uint32_t i = 0; i < field->leaves.count && !status; i++)
        status = set_leaf((*session)->world, i, &field->leaves.items[i]);
    return status;
}

/* Starting costs microseconds, and takes up whatever the host has changed. */
static diderot_status start_on_host(const diderot_field *field, diderot_world *world, Callee *callee)
{
    const diderot_status status = diderot_world_start(world);
    return status ? status : callee_of(world, field->callable, callee);
}

static diderot_status probe_in(const diderot_field *field, diderot_world *world, Array *positions, Array **values)
{
    if (world->options.device.is_opencl)
        return device_probe(world, field->type.dim, positions, values);
    Callee callee = {0};
    const diderot_status status = start_on_host(field, world, &callee);
    return status ? status : world_call(world->runtime, &callee, &positions, values);
}

static diderot_status resample_in(const diderot_field *field, diderot_world *world, const int64_t *shape,
                                  const Affine *affine, int64_t first_layer, Array **image)
{
    if (world->options.device.is_opencl)
        return device_resample(world, shape, affine, first_layer, image);
    Callee callee = {0};
    const diderot_status status = start_on_host(field, world, &callee);
    return status ? status : world_resample(world->runtime, &callee, shape, affine, first_layer, image);
}

/* ---- Probing ---- */

/* A position in one dimension is a real, so it needs no axis of its own. */
static diderot_status view_positions(const diderot_field *field, Array *points, Array **positions)
{
    const uint32_t dim = field->type.dim;
    const int64_t last = points->rank ? points->shape[points->rank - 1] : 1;
    if (dim > 1 && (last != dim || !points->rank))
        return fail(
            DIDEROT_ERR_ARGUMENT,
            "the last axis of the points must hold the %u coordinates of the field's space, but it has %" PRId64, dim,
            last);
    const uint32_t rank = points->rank - (dim == 1 && points->rank > 1 && last == 1);
    return array_wrap(points->sample, rank, points->shape, points->strides, points->data, NULL, NULL, positions);
}

diderot_status diderot_field_probe(diderot_field *field, diderot_array *points, const char *const *options,
                                   diderot_array **values)
{
    IN_OWN_MODE;
    REQUIRE(values);
    *values = NULL;
    REQUIRE(field);
    REQUIRE(points);
    ENSURE_STACK(diderot_field_probe, field, points, options, values);
    Array *positions = NULL;
    Session *session = NULL;
    Guard guard;
    operator_guard_begin(field, options, &guard);
    diderot_status status = view_positions(field, points, &positions);
    if (!status)
        status = enter_session(field, options, &session);
    if (!status)
        status = probe_in(field, session->world, positions, values);
    array_release(positions);
    return guard_end(&guard, leave_session(field, session, status));
}

/* ---- Resampling ---- */

static diderot_status check_grid(const diderot_field *field, const int64_t *shape, const double *affine, Affine *placed)
{
    const uint32_t dim = field->type.dim;
    const Leaf *leaf = field->leaves.items;
    while (!leaf->field)
        leaf++;
    const diderot_field *first = leaf->field;
    if ((!shape || !affine) && first->type.dim != dim)
        return fail(DIDEROT_ERR_ARGUMENT,
                    "the field has %u dimensions but its first image has %u, so give a whole grid", dim,
                    first->type.dim);
    for (uint32_t axis = 0; shape && axis < dim; axis++)
        if (shape[axis] < 0 || shape[axis] > INT32_MAX)
            return fail(DIDEROT_ERR_ARGUMENT, "a grid has 0 to %d points along an axis, but axis %u has %" PRId64,
                        INT32_MAX, axis, shape[axis]);
    Array holder = {.rank = dim};
    const diderot_status status = affine ? diderot_array_set_affine(&holder, dim, affine) : DIDEROT_OK;
    *placed = holder.affine;
    return status;
}

/* Keeps the first and the last sample of each axis in place. A lone sample goes halfway between them. */
static void stretch_grid(Affine *affine, const int64_t *from, const int64_t *to)
{
    for (uint32_t axis = 0; axis < affine->dim; axis++) {
        const double span = (double)(from[axis] - 1);
        for (uint32_t row = 0; row < affine->dim && span > 0; row++) {
            if (to[axis] > 1)
                affine->rows[row][axis] *= span / (double)(to[axis] - 1);
            else if (to[axis] == 1)
                affine->rows[row][MAX_DIM] += affine->rows[row][axis] * span / 2;
        }
    }
}

static diderot_status resample(diderot_field *field, const int64_t *shape, const double *affine,
                               const char *const *options, diderot_array **image)
{
    Affine placed;
    Session *session = NULL;
    diderot_status status = check_grid(field, shape, affine, &placed);
    if (!status)
        status = enter_session(field, options, &session);
    if (status)
        return leave_session(field, session, status);
    const Array *natural = field->image;
    const AnatomicalSpace own = array_space(natural), wanted = session->world->options.space;
    const bool is_turned = own && wanted;
    if (!affine && is_turned)
        placed = affine_in_space(&natural->affine, own, wanted);
    else if (!affine)
        placed = natural->affine.dim ? natural->affine : affine_identity(field->type.dim);
    if (!affine && shape)
        stretch_grid(&placed, natural->shape, shape);
    status = resample_in(field, session->world, shape ? shape : natural->shape, &placed, 0, image);
    if (!status && natural->affine.dim == placed.dim)
        (*image)->space = is_turned ? space_word(wanted, placed.dim) : natural->space;
    return leave_session(field, session, status);
}

diderot_status diderot_field_resample(diderot_field *field, const int64_t *shape, const double *affine,
                                      const char *const *options, diderot_array **image)
{
    IN_OWN_MODE;
    REQUIRE(image);
    *image = NULL;
    REQUIRE(field);
    ENSURE_STACK(diderot_field_resample, field, shape, affine, options, image);
    Guard guard;
    operator_guard_begin(field, options, &guard);
    return guard_end(&guard, resample(field, shape, affine, options, image));
}

diderot_status field_resample_layers(diderot_field *field, const int64_t *shape, const Affine *affine, int64_t first,
                                     const char *const *options, Array **layers)
{
    Session *session = NULL;
    diderot_status status = enter_session(field, options, &session);
    if (!status)
        status = resample_in(field, session->world, shape, affine, first, layers);
    return leave_session(field, session, status);
}
