/* The syntax of expressions. */
#include "frontend/parser.h"

#include <math.h>

/* ID "in" Expr, or for a range ID "in" Expr ".." Expr */
Node *parse_iterator(Parser *p, bool is_range)
{
    Node *iterator = node_begin(p, NODE_ITERATOR);
    expect_name(p, iterator, "the name of a loop variable");
    expect(p, "in");
    Node *source = parse_expression(p);
    if (is_range) {
        source = node_around(p, NODE_RANGE, source);
        expect(p, "..");
        node_add(p, source, parse_expression(p));
        node_end(p, source);
    }
    node_add(p, iterator, source);
    return node_end(p, iterator);
}

/* ---- Atoms ---- */

/* "{" Expr,* "}" | "{" Expr "|" ID "in" Expr "}" */
static Node *parse_braces(Parser *p)
{
    Node *node = node_begin(p, NODE_SEQUENCE);
    const Token *open = next_token(p);
    if (consume(p, "}"))
        return node_end(p, node);
    do
        node_add(p, node, parse_expression(p));
    while (consume(p, ","));
    if (node->children.count == 1 && consume(p, "|")) {
        node->kind = NODE_COMPREHENSION;
        node_add(p, node, parse_iterator(p, false));
        if (looking_at(p, ","))
            syntax_error(p, peek(p, 0)->span, "a comprehension has just one iterator and no filter");
    }
    expect_closing(p, "}", open);
    return node_end(p, node);
}

static Node *parse_enclosed(Parser *p, const char *opener, const char *closer)
{
    const Token *open = peek(p, 0);
    expect(p, opener);
    Node *inner = parse_expression(p);
    expect_closing(p, closer, open);
    return inner;
}

/* KEYWORD opener Expr closer */
static Node *parse_keyword_form(Parser *p, NodeKind kind, const char *opener, const char *closer)
{
    Node *node = node_begin(p, kind);
    node->name = next_token(p)->name;
    node->has_load = kind == NODE_LOAD_IMAGE || kind == NODE_LOAD_SEQUENCE;
    node_add(p, node, parse_enclosed(p, opener, closer));
    return node_end(p, node);
}

/* "zeros" Shape | "nan" Shape? */
static Node *parse_filled(Parser *p)
{
    Node *node = node_begin(p, NODE_FILLED);
    const bool is_nan = token_is(next_token(p), "nan");
    node->real = is_nan ? NAN : 0;
    if (is_nan && !looking_at(p, "["))
        node->kind = NODE_REAL;
    else
        node->type = parse_shape(p);
    return node_end(p, node);
}

static Node *parse_keyword_atom(Parser *p)
{
    if (looking_at(p, "zeros") || looking_at(p, "nan"))
        return parse_filled(p);
    if (looking_at(p, "identity"))
        return parse_keyword_form(p, NODE_IDENTITY, "[", "]");
    const Token *token = peek(p, 0);
    if (token_is(peek(p, 1), "(")) {
        if (token_is(token, "real"))
            return parse_keyword_form(p, NODE_TO_REAL, "(", ")");
        if (token_is(token, "int"))
            return parse_keyword_form(p, NODE_OPERATOR, "(", ")");
        if (token_is(token, "image") && p->syntax.dialect == 2)
            diag_error(p->diagnostics, token->span, "in version 2, an image is loaded by 'load_image'");
        if (token_is_any(token, WORDS("image", "load_image")))
            return parse_keyword_form(p, NODE_LOAD_IMAGE, "(", ")");
        if (token_is_any(token, WORDS("load", "load_sequence")))
            return parse_keyword_form(p, NODE_LOAD_SEQUENCE, "(", ")");
    }
    const bool is_constructor = token_is_any(token, WORDS("vec2", "vec3", "vec4", "mat2", "mat3", "mat4"));
    if (expected(p, "an expression")) {
        if (is_constructor)
            diag_note(p->diagnostics, (Span){0}, "a tensor is written in brackets, as in '[1, 2, 3]'");
        if (token_is(token, "*") && token > p->tokens.items && token_is(token - 1, "*"))
            diag_note(p->diagnostics, (Span){0}, "a power is written 'x^y'");
        if (token_is(token, "||"))
            diag_note(p->diagnostics, (Span){0}, "'||' means 'or'; nested norms need a space, as in '| |a| - 1|'");
        if (token_is_any(token, WORDS("⊗", "×", "•")) && token > p->tokens.items && token_is(token - 1, "∇"))
            diag_note(p->diagnostics, (Span){0}, "'∇%s' is written without a space", token->name->text);
    }
    return node_begin(p, NODE_ERROR);
}

/* ID | ID "#" INT */
static Node *parse_name(Parser *p)
{
    Node *name = node_begin(p, NODE_NAME);
    name->name = next_token(p)->name;
    if (!looking_at(p, "#"))
        return name;
    Node *retyped = node_around(p, NODE_RETYPE, name);
    require_version_2(p, peek(p, 0)->span, "changing a kernel's continuity");
    retyped->integer = parse_continuity(p);
    return node_end(p, retyped);
}

static Node *parse_literal(Parser *p, NodeKind kind)
{
    Node *node = node_begin(p, kind);
    const Token *token = next_token(p);
    if (kind == NODE_REAL)
        node->real = token->real;
    else if (kind == NODE_STRING)
        node->string = token->string;
    else
        node->integer = kind == NODE_BOOL ? token_is(token, "true") : token->integer;
    return node;
}

static Node *parse_atom(Parser *p)
{
    const Token *token = peek(p, 0);
    switch (token->kind) {
    case TOKEN_NAME: return parse_name(p);
    case TOKEN_INT: return parse_literal(p, NODE_INT);
    case TOKEN_REAL: return parse_literal(p, NODE_REAL);
    case TOKEN_STRING: return parse_literal(p, NODE_STRING);
    default: break;
    }
    if (token_is(token, "true") || token_is(token, "false"))
        return parse_literal(p, NODE_BOOL);
    if (token_is(token, "(")) {
        Node *inner = parse_enclosed(p, "(", ")");
        inner->span.begin = token->span.begin;
        return node_end(p, inner);
    }
    if (token_is(token, "|")) {
        Node *norm = node_begin(p, NODE_OPERATOR);
        norm->name = name_of(p->names, "||");
        node_add(p, norm, parse_enclosed(p, "|", "|"));
        norm->name_span = node_end(p, norm)->span;
        return norm;
    }
    if (token_is(token, "[")) {
        Node *tensor = node_begin(p, NODE_TENSOR);
        parse_list(p, tensor, "[", parse_expression, "]");
        return node_end(p, tensor);
    }
    if (!token_is(token, "{"))
        return parse_keyword_atom(p);
    Node *braces = parse_braces(p);
    if (braces->kind == NODE_COMPREHENSION)
        require_version_2(p, braces->span, "a comprehension outside a reduction");
    return braces;
}

/* ---- Prefixes and suffixes ---- */

static Node *parse_prefixed(Parser *p, Rule *operand)
{
    Node *node = node_begin(p, NODE_OPERATOR);
    node->name = next_token(p)->name;
    node_add(p, node, parse_nested(p, operand));
    return node_end(p, node);
}

/* ("∇" | "∇⊗" | "∇×" | "∇•")* Atom */
static Node *parse_derivative(Parser *p)
{
    static const char *const derivatives[] = {"∇", "∇⊗", "∇×", "∇•", NULL};
    return token_is_any(peek(p, 0), derivatives) ? parse_prefixed(p, parse_derivative) : parse_atom(p);
}

/* Expr | ":" */
static Node *parse_index(Parser *p)
{
    if (!looking_at(p, ":"))
        return parse_expression(p);
    Node *colon = node_begin(p, NODE_COLON);
    next_token(p);
    return colon;
}

/* "{" Expr "|" ID "in" Expr "}", a call; or "{" Expr "}", a subscript */
static void parse_brace_suffix(Parser *p, Node *node)
{
    Node *braces = parse_braces(p);
    if (braces->kind == NODE_COMPREHENSION) {
        node_add(p, node, braces);
    } else if (braces->children.count != 1) {
        syntax_error(p, braces->span, "expected one subscript or a comprehension in these braces");
    } else {
        if (p->syntax.dialect == 2 && !p->lost)
            diag_error(p->diagnostics, braces->span, "in version 2, a subscript is written in brackets: 's[i]'");
        node->kind = NODE_INDEX;
        node_add(p, node, child(braces, 0));
    }
}

/* Tells `f{...}` from the block after a condition that lacks its ')'. */
static bool at_brace_suffix(const Parser *p)
{
    if (!looking_at(p, "{"))
        return false;
    uint32_t ahead = 1;
    while (peek(p, ahead)->kind != TOKEN_END && !token_is_any(peek(p, ahead), WORDS("{", "}", ";")))
        ahead++;
    return !token_is(peek(p, ahead), ";");
}

/* Deriv ("(" Expr,* ")" | "[" Index,+ "]" | "." ID | "{" ... "}")* */
static Node *parse_postfix(Parser *p)
{
    for (Node *node = parse_derivative(p);; node_end(p, node)) {
        if (looking_at(p, "(")) {
            node = node_around(p, NODE_CALL, node);
            parse_list(p, node, "(", parse_expression, ")");
        } else if (looking_at(p, "[")) {
            node = node_around(p, NODE_INDEX, node);
            parse_list(p, node, "[", parse_index, "]");
            if (node->children.count == 1)
                syntax_error(p, node->name_span, "expected an index in these brackets");
        } else if (consume(p, ".")) {
            node = node_around(p, NODE_MEMBER, node);
            expect_name(p, node, "the name of a state variable");
        } else if (at_brace_suffix(p)) {
            node = node_around(p, NODE_CALL, node);
            parse_brace_suffix(p, node);
        } else {
            return node;
        }
    }
}

/* ---- Infix operators ---- */

/* Postfix ("^" Power)? */
static Node *parse_power(Parser *p)
{
    Node *base = parse_postfix(p);
    if (!looking_at(p, "^"))
        return base;
    Node *power = node_around(p, NODE_OPERATOR, base);
    power->name = next_token(p)->name;
    if (looking_at(p, "-"))
        syntax_error(p, peek(p, 0)->span, "a negative exponent needs parentheses, as in 'x^(-1)'");
    node_add(p, power, parse_nested(p, parse_power));
    return node_end(p, power);
}

/* ("-" | "!")* Power */
static Node *parse_unary(Parser *p)
{
    return looking_at(p, "-") || looking_at(p, "!") ? parse_prefixed(p, parse_unary) : parse_power(p);
}

enum { LEVEL_NONE, LEVEL_RANGE, LEVEL_OR, LEVEL_AND, LEVEL_COMPARISON, LEVEL_SUM, LEVEL_PRODUCT, LEVEL_COMPOSITION };

static int infix_level(const Token *token)
{
    static const char *const operators[][9] = {
        [LEVEL_RANGE] = {".."},        [LEVEL_OR] = {"||"},
        [LEVEL_AND] = {"&&"},          [LEVEL_COMPARISON] = {"<", "<=", "==", "!=", ">=", ">"},
        [LEVEL_SUM] = {"+", "-", "@"}, [LEVEL_PRODUCT] = {"*", "/", "%", "⊛", "•", "×", "⊗", ":"},
        [LEVEL_COMPOSITION] = {"∘"},
    };
    int level = LEVEL_COMPOSITION;
    while (level > LEVEL_NONE && !token_is_any(token, operators[level]))
        level--;
    return level;
}

/* Operators of level `loosest` and tighter. All group to the left, which for `&&` and `||` changes no result. */
static Node *parse_infix(Parser *p, int loosest)
{
    static const NodeKind kinds[] = {[LEVEL_RANGE] = NODE_RANGE, [LEVEL_OR] = NODE_OR, [LEVEL_AND] = NODE_AND};
    Node *node = parse_unary(p);
    for (int level = infix_level(peek(p, 0)); level >= loosest; level = infix_level(peek(p, 0))) {
        if (level == LEVEL_RANGE && p->in_initially)
            break;
        node = node_around(p, level <= LEVEL_AND ? kinds[level] : NODE_OPERATOR, node);
        node->name = next_token(p)->name;
        if (level == LEVEL_COMPOSITION)
            require_version_2(p, node->name_span, "write 'compose(F, G)'; '∘'");
        if (level == LEVEL_RANGE)
            require_version_2(p, node->name_span, "a range outside 'initially'");
        /* The recursion is only a few calls deep, but each would multiply the stack that nesting may take. */
        p->depth++;
        node_add(p, node, parse_infix(p, level + 1));
        p->depth--;
        node_end(p, node);
    }
    return node;
}

/* Infix ("if" Expr "else" Expr)? */
static Node *parse_conditional(Parser *p)
{
    Node *node = parse_infix(p, LEVEL_RANGE);
    if (!looking_at(p, "if"))
        return node;
    node = node_around(p, NODE_CONDITIONAL, node);
    const bool may_be_statement = next_token(p)->starts_line && looking_at(p, "(");
    const uint32_t errors = p->diagnostics->error_count;
    node_add(p, node, parse_expression(p));
    if (!consume(p, "else"))
        expected(p, "the 'else' of a conditional expression");
    if (may_be_statement && p->diagnostics->error_count > errors)
        diag_note(p->diagnostics, node->name_span, "is a ';' missing before this 'if'?");
    node_add(p, node, parse_expression(p));
    return node_end(p, node);
}

Node *parse_expression(Parser *p) { return parse_nested(p, parse_conditional); }

Node *parse_lone_expression(Diagnostics *diagnostics, Names *names, int dialect, Tokens tokens)
{
    Parser p = {diagnostics, names, names->arena, tokens, .syntax.dialect = dialect};
    Node *node = parse_expression(&p);
    if (peek(&p, 0)->kind != TOKEN_END)
        expected(&p, "the end of the value");
    return node;
}
