/* Setting a world's inputs, from text and from arrays. */
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "api/handles.h"
#include "api/internal.h"
#include "base/mode.h"
#include "image/array.h"

/* A value on its way into an input. Either `words` or `array` holds it. */
typedef struct {
    diderot_world *world;
    const Port *input;
    const ValueType *type;
    const char *const *words;
    size_t word_count;
    const Array *array;
    Arena scratch;
    void *value; /* laid out as in the globals */
} Setting;

static bool is_held_in_array(const ValueType *type) { return type->kind == VALUE_IMAGE || type->dynamic; }

/* ---- Storing scalars. Each returns false if the number is out of range. ---- */

static bool store_int(const Setting *s, size_t index, int64_t number)
{
    if (s->type->scalar_bytes == sizeof(int64_t)) {
        ((int64_t *)s->value)[index] = number;
        return true;
    }
    ((int32_t *)s->value)[index] = (int32_t)number;
    return number >= INT32_MIN && number <= INT32_MAX;
}

static bool store_real(const Setting *s, size_t index, double number)
{
    if (s->type->scalar_bytes == sizeof(double)) {
        ((double *)s->value)[index] = number;
        return true;
    }
    ((float *)s->value)[index] = (float)number;
    return !isfinite(number) || isfinite((float)number);
}

static diderot_status fail_value(const Setting *s, const char *expected, const char *found)
{
    return fail(DIDEROT_ERR_INPUT, "input '%s' (%s): expected %s, found %s", s->input->about.name, s->type->text,
                expected, found);
}

static diderot_status fail_range(Setting *s, const char *found)
{
    const char *number = s->type->kind == VALUE_INT ? "an integer" : "a number";
    return fail_value(s, arena_printf(&s->scratch, "%s that fits in %u bits", number, 8 * s->type->scalar_bytes),
                      found);
}

/* ---- From text ---- */

static const char *quote(Setting *s, const char *word) { return arena_printf(&s->scratch, "'%s'", word); }

static diderot_status read_bool(Setting *s, size_t index, const char *word)
{
    bool truth = false;
    if (!text_to_bool(word, &truth))
        return fail_value(s, "true or false", quote(s, word));
    store_int(s, index, truth);
    return DIDEROT_OK;
}

static diderot_status read_int(Setting *s, size_t index, const char *word)
{
    char *end = NULL;
    errno = 0;
    const int64_t number = strtoll(word, &end, 10);
    if (end == word || *end)
        return fail_value(s, "an integer", quote(s, word));
    return errno != ERANGE && store_int(s, index, number) ? DIDEROT_OK : fail_range(s, quote(s, word));
}

static diderot_status read_real(Setting *s, size_t index, const char *word)
{
    const char *end = NULL;
    const double number = text_to_real(word, &end);
    if (end == word || *end)
        return fail_value(s, "a number", quote(s, word));
    const bool overflowed = isinf(number) && !strpbrk(word, "iI");
    return !overflowed && store_real(s, index, number) ? DIDEROT_OK : fail_range(s, quote(s, word));
}

static diderot_status read_scalar(Setting *s, size_t index, const char *word)
{
    switch (s->type->kind) {
    case VALUE_BOOL: return read_bool(s, index, word);
    case VALUE_INT: return read_int(s, index, word);
    case VALUE_REAL: return read_real(s, index, word);
    default: return world_string_number(s->world->runtime, word, (int32_t *)s->value + index);
    }
}

/* Brackets and braces count as spaces, so that a value may be written as in a program. A lone number keeps its commas,
 * to make "1,5" an error that shows it. */
static void split_only_word(Setting *s)
{
    const char *separators = s->input->about.rank ? " \t\r\n,[]{}" : " \t\r\n";
    LIST(const char *) words = {0};
    for (const char *at = s->words[0]; *(at += strspn(at, separators));) {
        const size_t length = strcspn(at, separators);
        list_push(&s->scratch, words, arena_string(&s->scratch, at, length));
        at += length;
    }
    s->words = words.items;
    s->word_count = words.count;
}

static diderot_status read_words(Setting *s)
{
    const uint32_t width = s->type->width;
    if (s->word_count == 1 && (s->type->kind != VALUE_STRING || width != 1))
        split_only_word(s);
    if (s->word_count != width)
        return fail_value(s, arena_printf(&s->scratch, "%u value%s", width, width == 1 ? "" : "s"),
                          arena_printf(&s->scratch, "%zu", s->word_count));
    diderot_status status = DIDEROT_OK;
    for (size_t i = 0; i < s->word_count && !status; i++)
        status = read_scalar(s, i, s->words[i]);
    return status;
}

/* ---- From arrays ---- */

static const char *shape_text(Arena *arena, size_t rank, const int64_t *shape)
{
    const char *sizes = "";
    for (size_t axis = 0; axis < rank; axis++)
        sizes = arena_printf(arena, "%s%s%" PRId64, sizes, axis ? ", " : "", shape[axis]);
    return arena_printf(arena, "an array of shape (%s)", sizes);
}

static bool has_suitable_shape(const Setting *s)
{
    const diderot_variable *about = &s->input->about;
    if (s->array->rank <= 1)
        return array_sample_count(s->array) == s->type->width;
    return s->array->rank == about->rank && memcmp(s->array->shape, about->shape, about->rank * sizeof(int64_t)) == 0;
}

/* A sample as both kinds of number, since neither holds all values of the other. */
static diderot_status convert_sample(Setting *s, size_t index, double real, int64_t integer)
{
    bool fits = true;
    if (s->type->kind == VALUE_REAL)
        fits = store_real(s, index, real);
    else if (s->type->kind == VALUE_BOOL)
        store_int(s, index, real != 0);
    else
        fits = store_int(s, index, integer) && (double)integer == real &&
               (real < 0x1p63 || s->array->sample == SAMPLE_I64);
    return fits ? DIDEROT_OK : fail_range(s, arena_printf(&s->scratch, "%.17g", real));
}

static diderot_status read_array(Setting *s)
{
    if (s->type->kind == VALUE_STRING)
        return fail_value(s, "text", "an array");
    if (!has_suitable_shape(s))
        return fail_value(s, shape_text(&s->scratch, s->input->about.rank, s->input->about.shape),
                          shape_text(&s->scratch, s->array->rank, s->array->shape));
    double *reals = arena_array(&s->scratch, double, s->type->width);
    int64_t *integers = arena_array(&s->scratch, int64_t, s->type->width);
    array_copy_as(s->array, SAMPLE_F64, reals);
    array_copy_as(s->array, SAMPLE_I64, integers);
    diderot_status status = DIDEROT_OK;
    for (size_t i = 0; i < s->type->width && !status; i++)
        status = convert_sample(s, i, reals[i], integers[i]);
    return status;
}

/* ---- Setting ---- */

static diderot_status begin_setting(diderot_world *world, const char *name, Setting *s)
{
    s->world = world;
    diderot_status status = require_idle(world);
    if (!status)
        status = find_input(world->program, name, &s->input);
    if (!status)
        s->type = &program_module(world->program)->inputs.items[s->input->index].variable.type;
    return status;
}

static diderot_status read_and_set(void *job)
{
    Setting *s = job;
    s->value = arena_alloc(&s->scratch, s->type->width, s->type->scalar_bytes);
    const diderot_status status = s->array ? read_array(s) : read_words(s);
    if (!status)
        world_set_value(s->world->runtime, s->input->index, s->value);
    return status;
}

static diderot_status set_fixed_size(Setting *s)
{
    const diderot_status status = with_arena(&s->scratch, read_and_set, s);
    arena_free(&s->scratch);
    return status;
}

diderot_status diderot_internal_set_words(diderot_world *world, const char *input, const char *const *words,
                                          size_t count)
{
    IN_OWN_MODE;
    ENSURE_STACK(diderot_internal_set_words, world, input, words, count);
    Setting s = {.words = words, .word_count = count};
    const diderot_status status = begin_setting(world, input, &s);
    if (status)
        return status;
    if (!is_held_in_array(s.type))
        return set_fixed_size(&s);
    if (count != 1 || !*words[0])
        return fail_value(&s, "the name of a file", "none");
    Guard guard;
    world_guard_begin(world, &guard);
    return world_guard_end(world, &guard, world_set_file(world->runtime, s.input->index, words[0]));
}

diderot_status diderot_world_set_text(diderot_world *world, const char *input, const char *text)
{
    IN_OWN_MODE;
    REQUIRE(world);
    REQUIRE(input);
    REQUIRE(text);
    ENSURE_STACK(diderot_world_set_text, world, input, text);
    return diderot_internal_set_words(world, input, &text, 1);
}

diderot_status diderot_world_set_array(diderot_world *world, const char *input, diderot_array *value)
{
    IN_OWN_MODE;
    REQUIRE(world);
    REQUIRE(input);
    REQUIRE(value);
    ENSURE_STACK(diderot_world_set_array, world, input, value);
    Setting s = {.array = value};
    const diderot_status status = begin_setting(world, input, &s);
    if (status)
        return status;
    return is_held_in_array(s.type) ? world_set_array(world->runtime, s.input->index, value) : set_fixed_size(&s);
}
