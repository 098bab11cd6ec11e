/* The syntax of the top level, and of the strand. */
#include "frontend/parser.h"

/* ---- Globals ---- */

/* Type ID */
static Node *parse_parameter(Parser *p)
{
    Node *parameter = parse_typed_name(p, NODE_VARIABLE);
    const NodeKind kind = parameter->type->kind;
    if (kind == NODE_SEQUENCE_TYPE || kind == NODE_IMAGE_TYPE || kind == NODE_FIELD_TYPE || kind == NODE_KERNEL_TYPE)
        require_version_2(p, parameter->type->span, "a parameter of this type");
    return parameter;
}

/* ("dim" | "shape") ID */
static Node *parse_generic_variable(Parser *p)
{
    const Token *sort = peek(p, 0);
    const bool is_dim = sort->kind == TOKEN_NAME && name_is(sort->name, "dim");
    Node *variable = node_begin(p, is_dim ? NODE_DIM_VARIABLE : NODE_SHAPE_VARIABLE);
    if (is_dim || (sort->kind == TOKEN_NAME && name_is(sort->name, "shape")))
        next_token(p);
    else
        expected(p, "'dim' or 'shape'");
    expect_name(p, variable, "the name of a generic variable");
    return node_end(p, variable);
}

/* In version 2 a semicolon may follow. */
static Node *parse_section_block(Parser *p)
{
    Node *block = parse_block(p);
    if (p->syntax.dialect == 2)
        consume(p, ";");
    return block;
}

/* "function" Type ID ("<" Generic,+ ">")? "(" Param,* ")" ("=" Expr ";" | Block), or after "extern" just ";" */
static Node *parse_function(Parser *p, bool is_extern)
{
    Node *function = parse_typed_name(p, NODE_FUNCTION);
    const NodeKind result = function->type->kind;
    if (result == NODE_IMAGE_TYPE || result == NODE_FIELD_TYPE || result == NODE_KERNEL_TYPE)
        require_version_2(p, function->type->span, "a result of this type");
    Node *generics = node_begin(p, NODE_LIST);
    if (looking_at(p, "<")) {
        require_version_2(p, generics->span, "a generic function");
        parse_list(p, generics, "<", parse_generic_variable, ">");
    }
    node_add(p, function, generics);
    Node *parameters = node_begin(p, NODE_LIST);
    parse_list(p, parameters, "(", parse_parameter, ")");
    node_add(p, function, parameters);
    if (is_extern) {
        if (looking_at(p, "=") || looking_at(p, "{"))
            syntax_error(p, peek(p, 0)->span, "an extern function has no body; the host provides it");
        expect_semicolon(p);
        return function;
    }
    if (!consume(p, "=")) {
        node_add(p, function, parse_section_block(p));
        return function;
    }
    Node *body = node_begin(p, NODE_RETURN);
    node_add(p, body, parse_expression(p));
    node_add(p, function, node_end(p, body));
    expect_semicolon(p);
    return function;
}

/* "input" Type ID ("(" STRING ")")? ("=" Expr)? ";" */
static Node *parse_input(Parser *p)
{
    Node *input = parse_typed_name(p, NODE_INPUT);
    const Token *open = peek(p, 0);
    if (consume(p, "(")) {
        if (peek(p, 0)->kind == TOKEN_STRING)
            input->string = next_token(p)->string;
        else
            expected(p, "a string that describes the input");
        expect_closing(p, ")", open);
    }
    return parse_initializer(p, input);
}

/* Type ID ("=" Expr)? ";" | Type ID "(" ID ")" "=" Expr ";" */
static Node *parse_global_variable(Parser *p)
{
    Node *global = parse_typed_name(p, NODE_VARIABLE);
    if (!looking_at(p, "("))
        return parse_initializer(p, global);
    if (global->type->kind != NODE_FIELD_TYPE)
        syntax_error(p, global->span, "only a field is defined by a formula; a function starts with 'function'");
    require_version_2(p, global->name_span, "a field defined by a formula");
    global->kind = NODE_FORMULA;
    const Token *open = next_token(p);
    Node *position = node_begin(p, NODE_NAME);
    expect_name(p, position, "a name for the position");
    node_add(p, global, position);
    expect_closing(p, ")", open);
    if (!looking_at(p, "="))
        expected(p, "'='");
    return parse_initializer(p, global);
}

/* The word is not reserved. */
static bool at_extern(const Parser *p)
{
    return peek(p, 0)->kind == TOKEN_NAME && name_is(peek(p, 0)->name, "extern") && token_is(peek(p, 1), "function");
}

static Node *parse_global(Parser *p)
{
    const bool is_extern = at_extern(p);
    if (is_extern)
        next_token(p);
    if (consume(p, "function"))
        return parse_function(p, is_extern);
    if (consume(p, "input"))
        return parse_input(p);
    if (consume(p, "const"))
        return parse_initializer(p, parse_typed_name(p, NODE_CONST));
    return parse_global_variable(p);
}

/* Whether a variable's declaration can start here. A word of the other dialect is better reported as such. */
static bool at_variable(const Parser *p)
{
    const Token *first = peek(p, 0);
    if (first->kind != TOKEN_NAME)
        return at_type_keyword(p);
    return peek(p, 1)->kind == TOKEN_NAME;
}

/* ---- The strand ---- */

/* KEYWORD Block */
static void parse_section(Parser *p, Node **section)
{
    const Token *keyword = next_token(p);
    if (*section) {
        diag_error(p->diagnostics, keyword->span, "'%s' is defined twice", keyword->name->text);
        diag_note(p->diagnostics, (*section)->span, "the first definition is here");
    }
    Node *block = parse_section_block(p);
    block->span = keyword->span;
    if (!*section && !p->lost)
        *section = block;
}

static bool has_method(const Parser *p)
{
    return p->syntax.strand.start || p->syntax.strand.update || p->syntax.strand.stabilize;
}

/* Returns a state variable, or NULL. */
static Node *parse_strand_member(Parser *p)
{
    const Span at = peek(p, 0)->span;
    if (looking_at(p, "initialize")) {
        if (has_method(p))
            diag_error(p->diagnostics, at, "the 'initialize' block must come before the strand's methods");
        parse_section(p, &p->syntax.strand.initialize);
    } else if (looking_at(p, "start")) {
        parse_section(p, &p->syntax.strand.start);
    } else if (looking_at(p, "update")) {
        parse_section(p, &p->syntax.strand.update);
    } else if (looking_at(p, "stabilize")) {
        parse_section(p, &p->syntax.strand.stabilize);
    } else if (looking_at(p, "output") || at_variable(p)) {
        if (has_method(p) || p->syntax.strand.initialize)
            diag_error(p->diagnostics, at, "state variables must come before the strand's methods");
        return parse_initializer(p, parse_typed_name(p, consume(p, "output") ? NODE_OUTPUT : NODE_VARIABLE));
    } else {
        expected(p, "a state variable or a method");
    }
    return NULL;
}

static bool at_creation(const Parser *p)
{
    return token_is_any(peek(p, 0), WORDS("initially", "create_array", "create_collection"));
}

/* "strand" ID "(" Param,* ")" "{" ("output"? VarDecl)* Initialize? Method* "}" */
static void parse_strand(Parser *p)
{
    if (p->syntax.strand.head)
        syntax_error(p, peek(p, 0)->span, "a program has just one strand definition");
    next_token(p);
    Node *head = node_begin(p, NODE_LIST);
    expect_name(p, head, "a name for the strand");
    parse_list(p, head, "(", parse_parameter, ")");
    const Token *open = peek(p, 0);
    expect(p, "{");
    if (p->lost)
        return;
    p->syntax.strand.head = head;
    while (peek(p, 0)->kind != TOKEN_END && !looking_at(p, "}") && !looking_at(p, "global") && !at_creation(p)) {
        Node *variable = parse_recovering(p, parse_strand_member);
        if (variable && variable->kind != NODE_ERROR)
            list_push(p->arena, p->syntax.strand.state, variable);
    }
    expect_block_end(p, open);
    if (p->syntax.dialect == 2)
        consume(p, ";");
}

/* "initially" ("[" Create "]" | "{" Create "}") ";" | ("create_array" | "create_collection") "{" Create "}" ";"?
 * Create = ID "(" Expr,* ")" "|" (ID "in" Expr),+ */
static void parse_creation(Parser *p)
{
    if (p->syntax.creation)
        syntax_error(p, peek(p, 0)->span, "a program creates its strands just once");
    const Token *keyword = next_token(p);
    const Token *open = peek(p, 0);
    const bool has_brackets = p->syntax.dialect == 1 && consume(p, "[");
    if (!has_brackets && !consume(p, "{"))
        expected(p, p->syntax.dialect == 1 ? "'[' for a grid or '{' for a collection" : "'{'");
    Node *call = parse_strand_call(p);
    expect(p, "|");
    Nodes iterators = {0};
    p->in_initially = p->syntax.dialect == 1;
    do
        list_push(p->arena, iterators, parse_iterator(p, p->in_initially));
    while (consume(p, ","));
    p->in_initially = false;
    expect_closing(p, has_brackets ? "]" : "}", open);
    if (p->syntax.dialect == 1)
        expect_semicolon(p);
    else
        consume(p, ";");
    if (p->lost)
        return;
    p->syntax.is_grid = has_brackets || token_is(keyword, "create_array");
    p->syntax.creation_keyword = keyword->span;
    p->syntax.creation = call;
    p->syntax.iterators = iterators;
}

/* ---- The program ---- */

static void require_before(Parser *p, const void *later, const char *what)
{
    if (later)
        diag_error(p->diagnostics, peek(p, 0)->span, "this must come before %s", what);
}

static void parse_global_block(Parser *p, Node **section)
{
    if (!p->syntax.strand.head && !p->syntax.is_damaged)
        diag_error(p->diagnostics, peek(p, 0)->span, "this block must come after the strand");
    require_before(p, p->syntax.creation, "the creation of the strands");
    parse_section(p, section);
}

/* Returns a global, or NULL. */
static Node *parse_top_level(Parser *p)
{
    Syntax *syntax = &p->syntax;
    if (looking_at(p, "strand")) {
        require_before(p, syntax->creation, "the creation of the strands");
        parse_strand(p);
    } else if (at_creation(p)) {
        parse_creation(p);
    } else if (looking_at(p, "initialize")) {
        require_before(p, syntax->strand.head, "the strand");
        parse_section(p, &syntax->initialize);
    } else if (looking_at(p, "start")) {
        require_before(p, syntax->update, "the global 'update' block");
        parse_global_block(p, &syntax->start);
    } else if (looking_at(p, "update") || looking_at(p, "global")) {
        if (looking_at(p, "update") && syntax->dialect == 1)
            diag_error(p->diagnostics, peek(p, 0)->span, "in version 1, this block is written 'global { ... }'");
        parse_global_block(p, &syntax->update);
    } else if (token_is_any(peek(p, 0), WORDS("function", "input", "const")) || at_extern(p) || at_variable(p)) {
        if (!syntax->is_damaged)
            require_before(p, syntax->strand.head ? syntax->strand.head : syntax->initialize,
                           syntax->strand.head ? "the strand" : "the 'initialize' block");
        return parse_global(p);
    } else {
        expected(p, syntax->strand.head ? "the creation of the strands" : "a declaration or the strand");
    }
    return NULL;
}

static bool has_exports(const Syntax *syntax)
{
    list_each (global, syntax->globals)
        if ((*global)->kind == NODE_FUNCTION || (*global)->type->kind == NODE_FIELD_TYPE ||
            (*global)->type->kind == NODE_NAMED_TYPE)
            return true;
    return false;
}

/* Global* Initialize? (Strand Start? Update? Creation)? */
Syntax parse_program(Diagnostics *diagnostics, Names *names, int dialect, Tokens tokens)
{
    Parser p = {diagnostics, names, names->arena, tokens, .syntax.dialect = dialect};
    while (peek(&p, 0)->kind != TOKEN_END) {
        Node *global = parse_recovering(&p, parse_top_level);
        if (global && global->kind != NODE_ERROR)
            list_push(p.arena, p.syntax.globals, global);
    }
    if (p.syntax.is_damaged)
        return p.syntax;
    p.syntax.is_library = !p.syntax.strand.head && !p.syntax.creation && has_exports(&p.syntax);
    if (p.syntax.is_library)
        return p.syntax;
    if (!p.syntax.strand.head)
        expected(&p, "a strand definition");
    else if (!p.syntax.creation)
        expected(&p, dialect == 1 ? "'initially'" : "'create_array' or 'create_collection'");
    return p.syntax;
}
