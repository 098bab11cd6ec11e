/* The syntax of types. */
#include "frontend/parser.h"

static const struct {
    const char *keyword;
    NodeKind kind;
    int rank, size;
} simple_types[] = {
    {"bool", NODE_BOOL_TYPE},         {"int", NODE_INT_TYPE},           {"string", NODE_STRING_TYPE},
    {"real", NODE_TENSOR_TYPE},       {"vec2", NODE_TENSOR_TYPE, 1, 2}, {"vec3", NODE_TENSOR_TYPE, 1, 3},
    {"vec4", NODE_TENSOR_TYPE, 1, 4}, {"mat2", NODE_TENSOR_TYPE, 2, 2}, {"mat3", NODE_TENSOR_TYPE, 2, 3},
    {"mat4", NODE_TENSOR_TYPE, 2, 4},
};

bool at_type_keyword(const Parser *p)
{
    for (size_t i = 0; i < COUNT_OF(simple_types); i++)
        if (looking_at(p, simple_types[i].keyword))
            return true;
    return token_is_any(peek(p, 0), WORDS("tensor", "image", "field", "kernel"));
}

/* Shape = "[" Expr,* "]" */
Node *parse_shape(Parser *p)
{
    Node *shape = node_begin(p, NODE_TENSOR_TYPE);
    parse_list(p, shape, "[", parse_expression, "]");
    return node_end(p, shape);
}

/* "#" INT */
uint64_t parse_continuity(Parser *p)
{
    expect(p, "#");
    const Token *number = peek(p, 0);
    if (number->kind != TOKEN_INT)
        expected(p, "a number of continuous derivatives");
    else if (number->integer >= CONTINUITY_INFINITE)
        syntax_error(p, number->span, "a continuity must be less than %d", CONTINUITY_INFINITE);
    return p->lost ? 0 : next_token(p)->integer;
}

/* "image" "(" Expr ")" Shape | "field" ("#" INT)? "(" Expr ")" Shape */
static Node *parse_spatial_type(Parser *p, NodeKind kind)
{
    Node *type = node_begin(p, kind);
    next_token(p);
    type->integer = CONTINUITY_INFINITE;
    if (kind == NODE_FIELD_TYPE && (looking_at(p, "#") || p->syntax.dialect == 1))
        type->integer = parse_continuity(p);
    const Token *open = peek(p, 0);
    expect(p, "(");
    node_add(p, type, parse_expression(p));
    expect_closing(p, ")", open);
    if (!looking_at(p, "["))
        expected(p, "a shape, such as '[]' for scalars or '[3]' for vectors");
    type->type = parse_shape(p);
    return node_end(p, type);
}

/* "bool" | "int" | "string" | "real" | "vec2" | ... | "tensor" Shape | ID */
static Node *parse_element_type(Parser *p)
{
    Node *type = node_begin(p, NODE_NAMED_TYPE);
    for (size_t i = 0; i < COUNT_OF(simple_types); i++) {
        if (!looking_at(p, simple_types[i].keyword))
            continue;
        type->kind = simple_types[i].kind;
        Node *size = node_begin(p, NODE_INT);
        size->integer = (uint64_t)simple_types[i].size;
        for (int axis = 0; axis < simple_types[i].rank; axis++)
            node_add(p, type, size);
        next_token(p);
        return type;
    }
    if (!consume(p, "tensor")) {
        expect_name(p, type, "a type");
        return type;
    }
    Node *tensor = parse_shape(p);
    tensor->span.begin = type->span.begin;
    return tensor;
}

/* Element ("[" Expr "]")* ("[" "]")?, with braces in version 1 */
static Node *parse_value_type(Parser *p)
{
    Node *type = parse_element_type(p);
    for (int depth = 0; looking_at(p, "[") || looking_at(p, "{"); depth++) {
        const Token *open = next_token(p);
        const bool has_braces = token_is(open, "{");
        const char *closer = has_braces ? "}" : "]";
        if (has_braces != (p->syntax.dialect == 1))
            diag_error(p->diagnostics, open->span, "in version %d, a sequence type is written %s", p->syntax.dialect,
                       has_braces ? "with brackets, as in 'real[3]' or 'real[]'"
                                  : "with braces, as in 'real{3}' or 'real{}'");
        if (type->kind == NODE_SEQUENCE_TYPE && !type->children.count)
            syntax_error(p, open->span, "only the outermost sequence of a type can be dynamic");
        if (depth > MAX_RANK)
            syntax_error(p, open->span, "sequences nest at most %d deep", MAX_RANK);
        Node *sequence = node_begin(p, NODE_SEQUENCE_TYPE);
        sequence->span.begin = type->span.begin;
        sequence->type = type;
        if (!looking_at(p, closer))
            node_add(p, sequence, parse_expression(p));
        expect_closing(p, closer, open);
        type = node_end(p, sequence);
    }
    return type;
}

Node *parse_type(Parser *p)
{
    if (looking_at(p, "image"))
        return parse_spatial_type(p, NODE_IMAGE_TYPE);
    if (looking_at(p, "field"))
        return parse_spatial_type(p, NODE_FIELD_TYPE);
    if (!looking_at(p, "kernel"))
        return parse_value_type(p);
    Node *kernel = node_begin(p, NODE_KERNEL_TYPE);
    next_token(p);
    kernel->integer = parse_continuity(p);
    return node_end(p, kernel);
}
