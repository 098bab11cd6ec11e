/* Reading tokens, building nodes, and recovering from errors. */
#include "frontend/parser.h"

const Token *peek(const Parser *p, uint32_t ahead)
{
    const uint32_t last = p->tokens.count - 1;
    return &p->tokens.items[p->lost || ahead > last - p->next ? last : p->next + ahead];
}

static const Token *previous(const Parser *p) { return &p->tokens.items[p->next ? p->next - 1 : 0]; }

const Token *next_token(Parser *p)
{
    const Token *token = peek(p, 0);
    p->next += token->kind != TOKEN_END;
    return token;
}

bool token_is(const Token *token, const char *reserved)
{
    return token->kind == TOKEN_RESERVED && token->name->text[0] == reserved[0] && name_is(token->name, reserved);
}

bool token_is_any(const Token *token, const char *const *reserved)
{
    while (*reserved && !token_is(token, *reserved))
        reserved++;
    return *reserved != NULL;
}

bool looking_at(const Parser *p, const char *reserved) { return token_is(peek(p, 0), reserved); }

bool consume(Parser *p, const char *reserved)
{
    const bool found = looking_at(p, reserved);
    p->next += found;
    return found;
}

/* ---- Errors ---- */

bool syntax_error(Parser *p, Span at, const char *format, ...)
{
    const bool is_new =
        !p->lost && p->next >= p->quiet_until && peek(p, 0)->kind != TOKEN_ERROR && previous(p)->kind != TOKEN_ERROR;
    if (is_new) {
        va_list values;
        va_start(values, format);
        diag_verror(p->diagnostics, at, format, values);
        va_end(values);
    }
    p->lost = p->syntax.is_damaged = true;
    p->quiet_until = p->next + 1;
    return is_new;
}

static const char *describe(const Parser *p, const Token *token)
{
    switch (token->kind) {
    case TOKEN_NAME:
    case TOKEN_RESERVED: return arena_printf(p->arena, "'%.80s'", token->name->text);
    case TOKEN_INT:
    case TOKEN_REAL: return "a number";
    case TOKEN_STRING: return "a string";
    default: return "the end of the text";
    }
}

/* A foreign word is the unexpected token itself, or a `not` that was read as a variable. */
static const char *nearby_hint(const Parser *p)
{
    const Token *word = previous(p)->kind == TOKEN_NAME && name_is(previous(p)->name, "not") ? previous(p) : peek(p, 0);
    return word->kind == TOKEN_NAME ? foreign_word_hint(word->name->text, p->syntax.dialect) : NULL;
}

static Span after_previous(const Parser *p) { return (Span){previous(p)->span.end, previous(p)->span.end}; }

bool expected(Parser *p, const char *what)
{
    if (p->lost)
        return false;
    const Token *found = peek(p, 0);
    const char *hint = nearby_hint(p);
    const bool belongs_on_line_before = found->starts_line && p->next > p->item_begin;
    const Span at = belongs_on_line_before ? after_previous(p) : found->span;
    if (!syntax_error(p, at, "expected %s, found %s", what, describe(p, found)))
        return false;
    if (hint)
        diag_note(p->diagnostics, (Span){0}, "%s", hint);
    return true;
}

void expect(Parser *p, const char *reserved)
{
    if (!consume(p, reserved) && !p->lost)
        expected(p, arena_printf(p->arena, "'%s'", reserved));
}

void expect_closing(Parser *p, const char *closer, const Token *opener)
{
    if (consume(p, closer) || p->lost)
        return;
    if (looking_at(p, "=") && !token_is(opener, "{"))
        syntax_error(p, peek(p, 0)->span, "expected '%s', found '='; a comparison is written '=='", closer);
    else if (expected(p, arena_printf(p->arena, "'%s'", closer)))
        diag_note(p->diagnostics, opener->span, "to match this '%s'", opener->name->text);
}

void expect_semicolon(Parser *p)
{
    if (consume(p, ";") || p->lost)
        return;
    const bool only_forgotten = (peek(p, 0)->starts_line || looking_at(p, "}")) && peek(p, 0)->kind != TOKEN_ERROR;
    expected(p, "';'");
    p->lost = !only_forgotten;
}

void expect_name(Parser *p, Node *node, const char *what)
{
    const Token *token = peek(p, 0);
    if (token->kind == TOKEN_NAME) {
        node->name = token->name;
        node->name_span = next_token(p)->span;
    } else if (token->kind == TOKEN_RESERVED && token->name->is_reserved && !token->starts_line) {
        syntax_error(p, token->span, "expected %s, found the reserved word '%s'", what, token->name->text);
    } else {
        expected(p, what);
    }
}

void require_version_2(Parser *p, Span at, const char *feature)
{
    if (p->syntax.dialect == 1 && !p->lost)
        diag_error(p->diagnostics, at, "%s needs '#version 2.0' as the first line", feature);
}

/* ---- Nodes ---- */

Node *node_begin(Parser *p, NodeKind kind)
{
    Node *node = arena_new(p->arena, Node);
    node->kind = kind;
    node->span = node->name_span = peek(p, 0)->span;
    return node;
}

Node *node_around(Parser *p, NodeKind kind, Node *first)
{
    Node *node = node_begin(p, kind);
    node->span.begin = first->span.begin;
    node_add(p, node, first);
    return node;
}

void node_add(Parser *p, Node *node, Node *added)
{
    list_push(p->arena, node->children, added);
    node->has_load |= added->has_load;
}

Node *node_end(Parser *p, Node *node)
{
    node->span.end = previous(p)->span.end;
    return node;
}

/* ---- Combining rules ---- */

Node *parse_nested(Parser *p, Rule *rule)
{
    if (p->depth >= MAX_DEPTH) {
        syntax_error(p, peek(p, 0)->span, "this is nested too deeply; the limit is %d levels", MAX_DEPTH);
        p->next = p->tokens.count - 1;
        p->quiet_until = p->tokens.count;
    }
    if (p->lost)
        return node_begin(p, NODE_ERROR);
    p->depth++;
    Node *node = rule(p);
    p->depth--;
    return node;
}

void parse_list(Parser *p, Node *node, const char *opener, Rule *item, const char *closer)
{
    const Token *open = peek(p, 0);
    expect(p, opener);
    if (consume(p, closer))
        return;
    do
        node_add(p, node, item(p));
    while (consume(p, ","));
    expect_closing(p, closer, open);
}

static int brace_change(const Token *token) { return token_is(token, "{") - token_is(token, "}"); }

/* Moves past the semicolon or block that ends a broken item, or up to the brace that ends the block around it. */
static void skip_item(Parser *p, uint32_t begin)
{
    int unclosed = 0; /* braces of the expressions that the error cut short */
    for (uint32_t i = begin; i < p->next; i++)
        unclosed += brace_change(&p->tokens.items[i]);
    const Token *first = &p->tokens.items[begin];
    const bool is_c_loop = first->kind == TOKEN_NAME && name_is(first->name, "for");
    for (int blocks = 0; peek(p, 0)->kind != TOKEN_END;) {
        if (!blocks && looking_at(p, "}") && unclosed-- <= 0 && p->next > begin)
            return;
        const Token *token = next_token(p);
        const bool ends_block = blocks == 1 && token_is(token, "}");
        if (blocks || !token_is(token, "}"))
            blocks += brace_change(token);
        const bool ends_statement = token_is(token, ";") || (token->kind == TOKEN_ERROR && peek(p, 0)->starts_line);
        const bool may_go_on = (ends_block || is_c_loop) && !peek(p, 0)->starts_line;
        if (!blocks && (ends_block || ends_statement) && !may_go_on && !looking_at(p, "else"))
            return;
    }
    p->quiet_until = p->tokens.count;
}

Node *parse_recovering(Parser *p, Rule *rule)
{
    const uint32_t begin = p->next;
    p->item_begin = begin;
    Node *node = rule(p);
    if (!p->lost)
        return node;
    p->lost = false;
    if (p->diagnostics->error_count > MAX_DIAGNOSTICS)
        p->next = p->tokens.count - 1;
    skip_item(p, begin);
    for (uint32_t i = begin; i < p->next; i++)
        if (p->tokens.items[i].kind == TOKEN_NAME)
            p->tokens.items[i].name->is_suspect = true;
    return node_begin(p, NODE_ERROR);
}
