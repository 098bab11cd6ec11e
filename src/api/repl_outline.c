/* Splitting typed text into declarations, expressions and parts of a program, and finding the names that each uses. */
#include "api/repl_outline.h"

#include <stdlib.h>
#include <string.h>

#include "frontend/parser.h"

typedef struct {
    diderot_internal_outline *outline;
    Arena *arena;
    Diagnostics *found;
    Names names;
    int dialect;
    Tokens tokens;
    LIST(diderot_internal_item) items;
    LIST(const Name *) bound;
    LIST(const char *) mentions;
    LIST(diderot_internal_load) loads;
} Outliner;

static const Token *token_at(const Outliner *o, uint32_t at)
{
    return &o->tokens.items[at < o->tokens.count ? at : o->tokens.count - 1];
}

/* ---- Names ---- */

static void mention(Outliner *o, const Name *name)
{
    list_each (bound, o->bound)
        if (*bound == name)
            return;
    list_each (known, o->mentions)
        if (*known == name->text)
            return;
    list_push(o->arena, o->mentions, name->text);
}

static void find_names(Outliner *o, const Node *node, uint32_t depth)
{
    if (!node || depth > 2 * MAX_DEPTH) /* the checker refuses a deeper tree */
        return;
    const NodeKind kind = node->kind;
    const uint32_t scope = o->bound.count;
    if (kind == NODE_NAME || kind == NODE_ASSIGN)
        mention(o, node->name);
    if (kind == NODE_LOAD_IMAGE && child(node, 0)->kind == NODE_STRING)
        list_push(o->arena, o->loads,
                  (diderot_internal_load){node->span.begin, node->span.end, child(node, 0)->string});
    if (kind == NODE_FORMULA)
        list_push(o->arena, o->bound, child(node, 0)->name);
    for (uint32_t i = 0, count = node->children.count; i < count; i++)
        find_names(o, child(node, kind == NODE_COMPREHENSION ? count - 1 - i : i), depth + 1);
    find_names(o, node->type, depth + 1);
    if (kind == NODE_VARIABLE || kind == NODE_ITERATOR || kind == NODE_DIM_VARIABLE || kind == NODE_SHAPE_VARIABLE)
        list_push(o->arena, o->bound, node->name);
    if (kind == NODE_BLOCK || kind == NODE_FOREACH || kind == NODE_COMPREHENSION)
        o->bound.count = scope;
}

/* ---- Parsing one item ---- */

static Tokens slice(Outliner *o, uint32_t first, uint32_t end)
{
    return (Tokens){arena_copy(o->arena, token_at(o, first), end - first, sizeof(Token)), end - first, end - first};
}

static void parse_value(Outliner *o, uint32_t first, uint32_t end)
{
    Tokens tokens = slice(o, first, end);
    const uint32_t last = token_at(o, end ? end - 1 : 0)->span.end;
    list_push(o->arena, tokens, (Token){TOKEN_END, true, {last, last}});
    const uint32_t errors = o->found->error_count;
    const Node *value = parse_lone_expression(o->found, &o->names, o->dialect, tokens);
    if (o->found->error_count == errors)
        find_names(o, value, 0);
}

/* The parser reads whole programs, so the declaration gets an empty one after it. */
static void parse_declaration(Outliner *o, uint32_t first, uint32_t end, diderot_internal_item *item)
{
    const char *rest = arena_printf(o->arena, "%s strand S() {} %s { S() | i in 0..0 };",
                                    item->needs_semicolon ? ";" : "", o->dialect == 1 ? "initially" : "create_array");
    Diagnostics unwanted = {.arena = o->arena, .source = {"", rest, (uint32_t)strlen(rest)}};
    const Tokens filler = lex(&unwanted, &o->names, o->dialect, 0);
    Tokens tokens = slice(o, first, end);
    if (o->outline->is_unfinished)
        list_push(o->arena, tokens, *token_at(o, end));
    list_each (token, filler) {
        token->span = (Span){item->end, item->end};
        list_push(o->arena, tokens, *token);
    }
    const uint32_t errors = o->found->error_count;
    const Syntax syntax = parse_program(o->found, &o->names, o->dialect, tokens);
    if (o->found->error_count > errors || !syntax.globals.count)
        return;
    const Node *node = syntax.globals.items[0];
    item->name = node->name->text;
    item->lacks_value = !node->children.count;
    find_names(o, node, 0);
    item->has_written_type = node->type->kind != NODE_NAMED_TYPE;
    for (uint32_t at = first; at < end && !token_is_any(token_at(o, at), WORDS("=", "{")); at++)
        item->head_end = token_at(o, at)->span.end;
}

static int compare_loads(const void *a, const void *b)
{
    return (int)((const diderot_internal_load *)a)->begin - (int)((const diderot_internal_load *)b)->begin;
}

static void parse_item(Outliner *o, uint32_t first, uint32_t end, diderot_internal_item *item)
{
    o->bound.count = 0;
    memset((void *)&o->mentions, 0, sizeof o->mentions);
    memset(&o->loads, 0, sizeof o->loads);
    if (item->kind == DIDEROT_ITEM_EXPRESSION) {
        parse_value(o, first, end);
    } else if (item->kind == DIDEROT_ITEM_ASSIGNMENT) {
        item->name = token_at(o, first)->name->text;
        item->head_end = token_at(o, first)->span.end;
        parse_value(o, first + 2, end);
    } else if (item->kind >= DIDEROT_ITEM_VARIABLE && item->kind <= DIDEROT_ITEM_FUNCTION) {
        parse_declaration(o, first, end, item);
    } else {
        for (uint32_t at = first; at < end; at++)
            if (token_at(o, at)->kind == TOKEN_NAME)
                mention(o, token_at(o, at)->name);
        if (item->kind == DIDEROT_ITEM_STRAND && token_at(o, first + 1)->kind == TOKEN_NAME)
            item->name = token_at(o, first + 1)->name->text;
    }
    item->mentions = o->mentions.items;
    item->mention_count = o->mentions.count;
    if (o->loads.count)
        qsort(o->loads.items, o->loads.count, sizeof *o->loads.items, compare_loads);
    item->loads = o->loads.items;
    item->load_count = o->loads.count;
}

/* ---- Splitting ---- */

static diderot_internal_item_kind classify(const Outliner *o, uint32_t first)
{
    static const struct {
        const char *word;
        diderot_internal_item_kind kind;
    } keywords[] = {
        {"initialize", DIDEROT_ITEM_INITIALIZE}, {"strand", DIDEROT_ITEM_STRAND},
        {"start", DIDEROT_ITEM_START},           {"update", DIDEROT_ITEM_UPDATE},
        {"global", DIDEROT_ITEM_UPDATE},         {"initially", DIDEROT_ITEM_CREATION},
        {"create_array", DIDEROT_ITEM_CREATION}, {"create_collection", DIDEROT_ITEM_CREATION},
        {"input", DIDEROT_ITEM_INPUT},           {"const", DIDEROT_ITEM_CONST},
        {"function", DIDEROT_ITEM_FUNCTION},     {"print", DIDEROT_ITEM_STATEMENT},
        {"if", DIDEROT_ITEM_STATEMENT},          {"foreach", DIDEROT_ITEM_STATEMENT},
    };
    const Token *token = token_at(o, first);
    const Token *next = token_at(o, first + 1);
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (token_is(token, keywords[i].word))
            return keywords[i].kind;
    if (token->kind == TOKEN_NAME && name_is(token->name, "extern") && token_is(next, "function"))
        return DIDEROT_ITEM_FUNCTION;
    if (token->kind == TOKEN_NAME && token_is(next, "="))
        return DIDEROT_ITEM_ASSIGNMENT;
    if (token->kind == TOKEN_NAME)
        return next->kind == TOKEN_NAME ? DIDEROT_ITEM_VARIABLE : DIDEROT_ITEM_EXPRESSION;
    const bool is_call = token_is(next, "(") && !token_is_any(token, WORDS("image", "field"));
    const Parser parser = {.tokens = o->tokens, .next = first};
    return at_type_keyword(&parser) && !is_call ? DIDEROT_ITEM_VARIABLE : DIDEROT_ITEM_EXPRESSION;
}

static bool wants_operand(const Token *last)
{
    return last->kind == TOKEN_RESERVED && !token_is_any(last, WORDS(")", "]", "}", "|", ";", "true", "false", "nan"));
}

/* Returns the index just past the item's last token. */
static uint32_t find_end(Outliner *o, uint32_t first, diderot_internal_item *item)
{
    bool is_block = item->kind <= DIDEROT_ITEM_CREATION || item->kind == DIDEROT_ITEM_FUNCTION ||
                    token_is_any(token_at(o, first), WORDS("if", "foreach"));
    is_block &= !token_is(token_at(o, first), "initially") && token_at(o, first)->kind != TOKEN_NAME;
    bool is_in_result = item->kind == DIDEROT_ITEM_FUNCTION; /* which in dialect 1 may be a `real{3}` */
    int depth = 0;
    uint32_t at = first;
    for (; token_at(o, at)->kind != TOKEN_END; at++) {
        const Token *token = token_at(o, at);
        depth += token_is_any(token, WORDS("(", "[", "{")) - token_is_any(token, WORDS(")", "]", "}"));
        if (depth > 0 || token_is(token_at(o, at + 1), "else"))
            continue;
        is_block &= item->kind != DIDEROT_ITEM_FUNCTION || !token_is(token, "=");
        if (token_is(token, ";")) {
            item->needs_semicolon = true;
            return at;
        }
        is_in_result &= !token_is(token, ")");
        if (is_block && token_is(token, "}") && !is_in_result)
            return at + 1;
    }
    item->needs_semicolon = true;
    o->outline->is_unfinished = depth > 0 || (depth == 0 && (is_block || wants_operand(token_at(o, at - 1))));
    o->outline->ends_without_semicolon = item->kind < DIDEROT_ITEM_ASSIGNMENT;
    return at;
}

static void split(Outliner *o)
{
    for (uint32_t first = 0; token_at(o, first)->kind != TOKEN_END;) {
        if (token_is(token_at(o, first), ";")) {
            first++;
            continue;
        }
        diderot_internal_item item = {classify(o, first), token_at(o, first)->span.begin};
        const uint32_t end = find_end(o, first, &item);
        item.end = token_at(o, end - 1)->span.end;
        parse_item(o, first, end, &item);
        list_push(o->arena, o->items, item);
        first = end;
    }
}

void outline_make(Diagnostics *found, int dialect, diderot_internal_outline *outline)
{
    const char *text = found->source.text;
    uint32_t offset = 0;
    if (text[strspn(text, "\xEF\xBB\xBF \t\r\n")] == '#')
        dialect = outline->version = lex_version(found, &offset);
    if (!dialect)
        return;
    Outliner o = {outline, found->arena, found, {found->arena}, dialect};
    o.tokens = lex(found, &o.names, dialect, offset);
    split(&o);
    const Token *last = token_at(&o, o.tokens.count > 1 ? o.tokens.count - 2 : 0);
    if (last->kind == TOKEN_ERROR)
        outline->is_unfinished = strncmp(text + last->span.begin, "/*", 2) == 0;
    outline->items = o.items.items;
    outline->count = o.items.count;
    diag_sort(found);
}
