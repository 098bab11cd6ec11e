#include "ein/operator.h"

#include <string.h>

/* Definitions are ours and the tests use every one, so this parser trusts its input. */
typedef struct {
    Arena *arena;
    const char *next;
    uint32_t term_count;
} Parser;

static const char alphabet[LETTERS + 1] = " STUijklmnpq";

static const Term *comparison(Parser *p);
static const Term *product(Parser *p);

static bool accept(Parser *p, const char *text)
{
    p->next += strspn(p->next, " ");
    const bool found = strncmp(p->next, text, strlen(text)) == 0;
    p->next += found ? strlen(text) : 0;
    return found;
}

static uint64_t letter_set(const Indices *indices)
{
    uint64_t set = 0;
    for (uint32_t i = 0; i < indices->count; i++)
        set |= indices->items[i].letter ? UINT64_C(1) << indices->items[i].letter : 0;
    return set;
}

/* indices = index ("," index)* close;  index = DIGIT | LETTER ("+" DIGIT)? */
static Indices indices(Parser *p, const char *close)
{
    Indices list = {0};
    do {
        Index *index = &list.items[list.count++];
        if (*p->next > '9')
            index->letter = (unsigned char)(strchr(alphabet, *p->next++) - alphabet);
        if (!index->letter || accept(p, "+"))
            index->offset = (unsigned char)(*p->next++ - '0');
    } while (accept(p, ","));
    accept(p, close);
    return list;
}

static const Term *finish(Parser *p, Term term)
{
    term.number = p->term_count++;
    term.has_partial = term.kind == TERM_PARTIAL;
    for (; term.count < COUNT_OF(term.terms) && term.terms[term.count]; term.count++) {
        term.letters |= term.terms[term.count]->letters;
        term.has_partial |= term.terms[term.count]->has_partial;
    }
    const uint64_t own = letter_set(&term.indices);
    term.letters = term.kind == TERM_SUM ? term.letters & ~own : term.letters | own;
    return arena_copy(p->arena, &term, 1, sizeof term);
}

static const Term *operation(Parser *p, Op op, const Term *a, const Term *b)
{
    return finish(p, (Term){TERM_OPERATION, .op = op, .terms = {a, b}});
}

/* call = NAME "(" comparison,+ ")" */
static const Term *call(Parser *p)
{
    const size_t length = strcspn(p->next, "(");
    Term term = {TERM_OPERATION};
    for (Op op = 0; op < OP_COUNT; op++)
        if (strlen(op_info[op].name) == length && strncmp(op_info[op].name, p->next, length) == 0)
            term.op = op;
    p->next += length + 1;
    for (uint32_t i = 0; i < COUNT_OF(term.terms) && (i == 0 || accept(p, ",")); i++)
        term.terms[i] = comparison(p);
    accept(p, ")");
    return finish(p, term);
}

/* factor = "-" factor | "(" comparison ")" | ("sum(" | "d(") indices product | "eps[" indices
 *        | DIGIT | OPERAND ("[" indices)? | call */
static const Term *factor(Parser *p)
{
    if (accept(p, "-"))
        return operation(p, OP_NEG, factor(p), NULL);
    if (accept(p, "(")) {
        const Term *inner = comparison(p);
        accept(p, ")");
        return inner;
    }
    const bool sums = accept(p, "sum(");
    if (sums || accept(p, "d(")) {
        const Indices over = indices(p, ")");
        return finish(p, (Term){sums ? TERM_SUM : TERM_PARTIAL, .indices = over, .terms = {product(p)}});
    }
    if (accept(p, "eps["))
        return finish(p, (Term){TERM_EPSILON, .indices = indices(p, "]")});
    if (*p->next <= '9')
        return finish(p, (Term){TERM_NUMBER, .value = (uint32_t)(*p->next++ - '0')});
    if (*p->next >= 'a')
        return call(p);
    Term operand = {TERM_OPERAND, .value = (uint32_t)(*p->next++ - 'A')};
    if (accept(p, "["))
        operand.indices = indices(p, "]");
    return finish(p, operand);
}

/* product = factor (("*" | "/") factor)* */
static const Term *product(Parser *p)
{
    const Term *term = factor(p);
    for (bool times; (times = accept(p, "*")) || accept(p, "/");)
        term = operation(p, times ? OP_MUL : OP_DIV, term, factor(p));
    return term;
}

/* sum = product (("+" | "-") product)* */
static const Term *sum(Parser *p)
{
    const Term *term = product(p);
    for (bool plus; (plus = accept(p, "+")) || accept(p, "-");)
        term = operation(p, plus ? OP_ADD : OP_SUB, term, product(p));
    return term;
}

/* comparison = sum (("<=" | "<") sum)? */
static const Term *comparison(Parser *p)
{
    const Term *term = sum(p);
    const bool or_equal = accept(p, "<=");
    return or_equal || accept(p, "<") ? operation(p, or_equal ? OP_LE : OP_LT, term, sum(p)) : term;
}

const Operator *operator_parse(Arena *arena, const char *definition)
{
    Parser p = {arena, definition};
    Operator *parsed = arena_new(arena, Operator);
    parsed->definition = definition;
    if (accept(&p, "["))
        parsed->result = indices(&p, "]");
    parsed->body = comparison(&p);
    return parsed;
}

static bool is_capital(Index index) { return index.letter && alphabet[index.letter] <= 'Z'; }

/* A type drops its axes of size 1, so a letter of that extent matches no axis. */
static void match_axes(const Indices *subscripts, const Shape *shape, Extents *extents)
{
    uint32_t single = 0, axis = 0;
    for (uint32_t i = 0; i < subscripts->count; i++)
        single += !is_capital(subscripts->items[i]) && extents->of[subscripts->items[i].letter] != 1;
    for (uint32_t i = 0; i < subscripts->count; i++) {
        const Index index = subscripts->items[i];
        const uint32_t spare = shape->rank > single ? shape->rank - single : 0;
        uint32_t axes = is_capital(index) ? spare : extents->of[index.letter] != 1, extent = 1;
        for (; axes > 0 && axis < shape->rank; axes--)
            extent *= shape->sizes[axis++];
        if (index.letter)
            extents->of[index.letter] = extent;
    }
}

static void infer(const Term *term, const Shape *const *operands, uint32_t dim, Extents *extents)
{
    if (term->kind == TERM_OPERAND)
        match_axes(&term->indices, operands[term->value], extents);
    if (term->kind == TERM_PARTIAL || term->kind == TERM_EPSILON)
        for (uint32_t i = 0; i < term->indices.count; i++)
            extents->of[term->indices.items[i].letter] = term->kind == TERM_PARTIAL ? dim : term->indices.count;
    for (uint32_t i = 0; i < term->count; i++)
        infer(term->terms[i], operands, dim, extents);
}

void operator_extents(const Operator *definition, const Shape *const *operands, uint32_t dim, Extents *extents)
{
    *extents = (Extents){0};
    infer(definition->body, operands, dim, extents);
}
