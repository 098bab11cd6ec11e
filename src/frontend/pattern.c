#include "frontend/pattern.h"

#include <string.h>

/* ---- Matching ---- */

static bool is_bound(const Solution *solution, Term term) { return solution->bound >> term.value & 1U; }

static bool match_term(Term term, const uint32_t *sizes, uint32_t count, Solution *solution)
{
    if (term.kind == TERM_FIXED || term.kind == TERM_ANY)
        return term.kind == TERM_ANY || sizes[0] == term.value;
    if (term.kind == TERM_SIZE && sizes[0] == 1)
        return false;
    Shape value = {count};
    memcpy(value.sizes, sizes, count * sizeof *sizes);
    if (is_bound(solution, term))
        return shape_equal(&solution->values[term.value], &value);
    solution->bound |= 1U << term.value;
    solution->values[term.value] = value;
    return true;
}

/* A dimension counts as a dropped 1 only as a last resort, so a shape first leaves a size for each later term. */
static bool match_terms(const Term *terms, uint32_t count, const uint32_t *sizes, uint32_t rank, Solution *solution)
{
    static const uint32_t missing = 1;
    if (!count)
        return !rank;
    const uint32_t bound_before = solution->bound;
    const bool is_shape = terms->kind == TERM_SHAPE;
    const uint32_t most = is_shape ? rank : rank > 0;
    const uint32_t fewest = is_shape && rank >= count ? rank - count + 1 : 0;
    for (uint32_t attempt = 0; attempt <= most - fewest; attempt++) {
        const uint32_t taken = is_shape ? fewest + attempt : most - attempt;
        if (match_term(*terms, taken ? sizes : &missing, is_shape ? taken : 1, solution) &&
            match_terms(terms + 1, count - 1, sizes + taken, rank - taken, solution))
            return true;
        solution->bound = bound_before;
    }
    return false;
}

bool pattern_match_shape(const Pattern *pattern, const Shape *shape, Solution *solution)
{
    return match_terms(pattern->shape.items, pattern->shape.count, shape->sizes, shape->rank, solution);
}

static bool match_element_variable(const Type *type, bool coerce, Solution *solution)
{
    if (solution->element)
        return coerce ? type_coerces(type, solution->element) : type_equal(type, solution->element);
    solution->element = type;
    return type != &empty_type && !type_is_structure(type) && !type_holds(type, TYPE_DYNAMIC);
}

bool pattern_match(const Pattern *pattern, const Type *type, bool coerce, Solution *solution)
{
    if (pattern->is_element_variable)
        return match_element_variable(type, coerce, solution);
    const bool converts = (pattern->kind == TYPE_TENSOR && type->kind == TYPE_INT) ||
                          (pattern->kind == TYPE_DYNAMIC && type->kind == TYPE_SEQUENCE);
    if (pattern->kind != type->kind && !(coerce && converts))
        return false;
    if (pattern->kind == TYPE_SEQUENCE && !match_term(pattern->size, &type->length, 1, solution))
        return false;
    if (pattern->element)
        return type == &empty_type ||
               pattern_match(pattern->element, type->element, coerce && type->kind == TYPE_SEQUENCE, solution);
    if (type->dim && !match_term(pattern->size, &type->dim, 1, solution))
        return false;
    return pattern_match_shape(pattern, &type->shape, solution);
}

/* ---- Substituting ---- */

static bool term_value(Term term, const Solution *solution, Shape *value)
{
    *value = term.kind == TERM_FIXED ? (Shape){1, {term.value}} : solution->values[term.value];
    return term.kind == TERM_FIXED || is_bound(solution, term);
}

const Type *pattern_type(Arena *arena, const Pattern *pattern, const Solution *solution)
{
    if (pattern->is_element_variable)
        return solution->element;
    Type type = {pattern->kind};
    Shape value;
    if (!term_value(pattern->size, solution, &value))
        return NULL;
    *(type.kind == TYPE_SEQUENCE ? &type.length : &type.dim) = value.sizes[0];
    list_each (term, pattern->shape) {
        if (!term_value(*term, solution, &value))
            return NULL;
        for (uint32_t axis = 0; axis < value.rank; axis++)
            if (!shape_append(&type.shape, value.sizes[axis]))
                return NULL;
    }
    if (pattern->element) {
        type.element = pattern_type(arena, pattern->element, solution);
        if (!type.element)
            return NULL;
    }
    return type_copy(arena, &type);
}

/* ---- Reading the table of builtins ---- */

static bool skip(const char **text, const char *prefix)
{
    const bool found = strncmp(*text, prefix, strlen(prefix)) == 0;
    *text += found ? strlen(prefix) : 0;
    return found;
}

static Term parse_term(const char **text)
{
    static const char variables[] = "mndeST";
    static const TermKind kinds[] = {TERM_SIZE, TERM_SIZE, TERM_DIM, TERM_DIM, TERM_SHAPE, TERM_SHAPE};
    const char letter = *(*text)++;
    const char *variable = strchr(variables, letter);
    if (!variable)
        return (Term){TERM_FIXED, (uint32_t)(letter - '0')};
    return (Term){kinds[variable - variables], (uint32_t)(variable - variables)};
}

static const Pattern *parse_pattern(Arena *arena, const char **text)
{
    static const struct {
        const char *word;
        TypeKind kind;
    } words[] = {
        {"bool", TYPE_BOOL},     {"int", TYPE_INT},     {"string", TYPE_STRING},   {"real", TYPE_TENSOR},
        {"tensor", TYPE_TENSOR}, {"image", TYPE_IMAGE}, {"kernel#k", TYPE_KERNEL}, {"field#k", TYPE_FIELD},
    };
    Pattern *pattern = arena_new(arena, Pattern);
    for (size_t i = 0; i < COUNT_OF(words) && !pattern->kind; i++)
        if (skip(text, words[i].word))
            pattern->kind = words[i].kind;
    if (skip(text, "vec")) {
        pattern->kind = TYPE_TENSOR;
        list_push(arena, pattern->shape, parse_term(text));
    }
    pattern->is_element_variable = skip(text, "t");
    pattern->derivatives = skip(text, "-1");
    if (skip(text, "(")) {
        pattern->size = parse_term(text);
        skip(text, ")");
    }
    if (skip(text, "["))
        for (; !skip(text, "]"); skip(text, ","))
            list_push(arena, pattern->shape, parse_term(text));
    if (!skip(text, "{"))
        return pattern;
    Pattern *sequence = arena_new(arena, Pattern);
    sequence->element = pattern;
    sequence->kind = **text == '}' ? TYPE_DYNAMIC : TYPE_SEQUENCE;
    if (sequence->kind == TYPE_SEQUENCE)
        sequence->size = parse_term(text);
    skip(text, "}");
    return sequence;
}

Signature *signature_parse(Arena *arena, const Builtin *builtin)
{
    Signature *signature = arena_new(arena, Signature);
    signature->builtin = builtin;
    const char *text = builtin->signature;
    while (!skip(&text, "-> ")) {
        signature->operands[signature->count++] = parse_pattern(arena, &text);
        text += strspn(text, ", ");
    }
    signature->result = parse_pattern(arena, &text);
    return signature;
}
