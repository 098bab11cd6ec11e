/* The syntax of statements. */
#include "frontend/parser.h"

static Node *parse_statement(Parser *p);

/* Type ID */
Node *parse_typed_name(Parser *p, NodeKind kind)
{
    Node *declaration = node_begin(p, kind);
    declaration->type = parse_type(p);
    expect_name(p, declaration, "a name to declare");
    return node_end(p, declaration);
}

/* ("=" Expr)? ";" */
Node *parse_initializer(Parser *p, Node *declaration)
{
    if (consume(p, "="))
        node_add(p, declaration, parse_expression(p));
    else if (!looking_at(p, ";") && !looking_at(p, ",") && !peek(p, 0)->starts_line)
        expected(p, "'='");
    if (looking_at(p, ","))
        syntax_error(p, peek(p, 0)->span, "expected ';', found ','; each variable needs a declaration of its own");
    node_end(p, declaration);
    expect_semicolon(p);
    return declaration;
}

/* ID "(" Expr,* ")" */
Node *parse_strand_call(Parser *p)
{
    Node *call = node_begin(p, NODE_NEW);
    expect_name(p, call, "the name of the strand");
    parse_list(p, call, "(", parse_expression, ")");
    return node_end(p, call);
}

/* "if" "(" Expr ")" Stmt ("else" Stmt)? */
static Node *parse_if(Parser *p)
{
    Node *node = node_begin(p, NODE_IF);
    next_token(p);
    const Token *open = peek(p, 0);
    expect(p, "(");
    node_add(p, node, parse_expression(p));
    expect_closing(p, ")", open);
    node_add(p, node, parse_nested(p, parse_statement));
    if (consume(p, "else"))
        node_add(p, node, parse_nested(p, parse_statement));
    return node_end(p, node);
}

/* "foreach" "(" Type ID "in" Expr ")" Stmt */
static Node *parse_foreach(Parser *p)
{
    Node *node = node_begin(p, NODE_FOREACH);
    next_token(p);
    const Token *open = peek(p, 0);
    expect(p, "(");
    if (token_is(peek(p, 1), "in") && peek(p, 0)->kind == TOKEN_NAME)
        syntax_error(p, peek(p, 0)->span, "the variable of a 'foreach' needs a type, or 'var'");
    Node *type = parse_type(p);
    Node *iterator = parse_iterator(p, false);
    iterator->type = type;
    node_add(p, node, iterator);
    expect_closing(p, ")", open);
    if (p->syntax.dialect == 2 && !looking_at(p, "{") && !p->lost)
        diag_error(p->diagnostics, peek(p, 0)->span, "in version 2, the body of a 'foreach' must be in braces");
    node_add(p, node, parse_nested(p, parse_statement));
    return node_end(p, node);
}

/* Names the statements of other languages that start like an assignment. */
static void reject_assignment(Parser *p, const Node *target)
{
    const Span next = peek(p, 0)->span;
    const char *hint = foreign_word_hint(target->name->text, p->syntax.dialect);
    if (hint && !looking_at(p, "["))
        syntax_error(p, target->span, "%s", hint);
    else if (looking_at(p, "("))
        syntax_error(p, target->span, "a call is not a statement; assign its result to a variable");
    else if (looking_at(p, "[") || looking_at(p, "{"))
        syntax_error(p, next, "a component cannot be assigned; assign the whole of '%s'", target->name->text);
    else if (looking_at(p, "."))
        syntax_error(p, next, "the state of another strand cannot be assigned");
    else if ((looking_at(p, "+") && token_is(peek(p, 1), "+")) || (looking_at(p, "-") && token_is(peek(p, 1), "-")))
        syntax_error(p, next, "write '%s %s= 1'", target->name->text, peek(p, 0)->name->text);
    else
        expected(p, "'='");
}

/* ID ("=" | "+=" | "-=" | "*=" | "/=" | "%=") Expr */
static Node *parse_assignment(Parser *p)
{
    Node *node = node_begin(p, NODE_ASSIGN);
    Node *target = node_begin(p, NODE_NAME);
    node->name = target->name = next_token(p)->name;
    if (consume(p, "=")) {
        node_add(p, node, parse_expression(p));
    } else if (token_is_any(peek(p, 0), WORDS("+=", "-=", "*=", "/=", "%="))) {
        Node *operation = node_around(p, NODE_OPERATOR, target);
        operation->name = name_intern(p->names, next_token(p)->name->text, 1);
        node_add(p, operation, parse_expression(p));
        node_add(p, node, node_end(p, operation));
    } else {
        reject_assignment(p, target);
    }
    return node;
}

/* A name starts a declaration when, after any brackets, a second name follows it. */
static bool at_declaration(const Parser *p)
{
    if (peek(p, 0)->kind != TOKEN_NAME)
        return at_type_keyword(p);
    uint32_t ahead = 1;
    for (int open = 0; peek(p, ahead)->kind != TOKEN_END && !token_is(peek(p, ahead), ";"); ahead++) {
        open += token_is_any(peek(p, ahead), WORDS("[", "{"));
        if (!open)
            break;
        open -= token_is_any(peek(p, ahead), WORDS("]", "}"));
    }
    return peek(p, ahead)->kind == TOKEN_NAME;
}

/* The statements that end with a semicolon, without it. */
static Node *parse_simple_statement(Parser *p)
{
    if (peek(p, 0)->kind == TOKEN_NAME)
        return parse_assignment(p);
    Node *node = node_begin(p, NODE_ERROR);
    if (consume(p, "new")) {
        const uint32_t begin = node->span.begin;
        node = parse_strand_call(p);
        node->span.begin = begin;
    } else if (consume(p, "print")) {
        node->kind = NODE_PRINT;
        parse_list(p, node, "(", parse_expression, ")");
        if (!node->children.count)
            require_version_2(p, node->span, "'print' without arguments");
    } else if (consume(p, "return")) {
        node->kind = NODE_RETURN;
        if (looking_at(p, ";"))
            syntax_error(p, node->span, "'return' needs a value; a method is left by 'continue' or 'stabilize'");
        node_add(p, node, parse_expression(p));
    } else if (consume(p, "stabilize")) {
        node->kind = NODE_STABILIZE;
    } else if (consume(p, "die")) {
        node->kind = NODE_DIE;
    } else if (consume(p, "continue")) {
        node->kind = NODE_CONTINUE;
    } else if (looking_at(p, "output")) {
        syntax_error(p, node->span, "an output is declared with the strand's state, before its methods");
    } else if (looking_at(p, "input") || looking_at(p, "const")) {
        syntax_error(p, node->span, "'%s' belongs at the top level, before the strand", peek(p, 0)->name->text);
    } else if (looking_at(p, "#")) {
        syntax_error(p, node->span, "expected a statement, found '#'; a comment starts with '//'");
    } else {
        expected(p, "a statement");
    }
    return node;
}

static Node *parse_statement(Parser *p)
{
    p->item_begin = p->next;
    if (looking_at(p, "{"))
        return parse_block(p);
    if (looking_at(p, "if"))
        return parse_if(p);
    if (looking_at(p, "foreach"))
        return parse_foreach(p);
    if (at_declaration(p))
        return parse_initializer(p, parse_typed_name(p, NODE_VARIABLE));
    Node *node = node_end(p, parse_simple_statement(p));
    expect_semicolon(p);
    return node;
}

static Node *parse_nested_statement(Parser *p) { return parse_nested(p, parse_statement); }

/* Whether the block is over, with or without its closing brace. */
static bool at_block_end(const Parser *p)
{
    static const char *const sections[] = {"strand",       "function",          "update", "global", "initially",
                                           "create_array", "create_collection", NULL};
    const Token *next = peek(p, 0);
    const bool opens_block = token_is(peek(p, 1), "{");
    return next->kind == TOKEN_END || token_is(next, "}") || token_is_any(next, sections) ||
           (opens_block && token_is_any(next, WORDS("stabilize", "start", "initialize")));
}

void expect_block_end(Parser *p, const Token *open)
{
    if (p->lost)
        return;
    expect_closing(p, "}", open);
    p->lost = false;
}

/* "{" Stmt* "}" */
Node *parse_block(Parser *p)
{
    Node *block = node_begin(p, NODE_BLOCK);
    const Token *open = peek(p, 0);
    expect(p, "{");
    while (!at_block_end(p))
        node_add(p, block, parse_recovering(p, parse_nested_statement));
    block->name_span = peek(p, 0)->span;
    expect_block_end(p, open);
    return node_end(p, block);
}
