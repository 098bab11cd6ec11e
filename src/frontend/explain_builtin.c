/* Saying why no overload of a builtin fits. */
#include "frontend/checker.h"

#include <string.h>

static bool is_array(const Type *type)
{
    return (type->kind == TYPE_TENSOR || type->kind == TYPE_FIELD) && type->shape.rank;
}

static bool is_scalar(const Type *type)
{
    return type->kind == TYPE_INT || ((type->kind == TYPE_TENSOR || type->kind == TYPE_FIELD) && !type->shape.rank);
}

static bool is_any(const Name *name, const char *one, const char *other)
{
    return name_is(name, one) || name_is(name, other);
}

static const char *unary_hint(const Name *name, const Type *a)
{
    const bool is_gradient = is_any(name, "∇", "grad");
    const bool is_jacobian = is_any(name, "∇⊗", "jacobian");
    if (a->kind == TYPE_FIELD && (is_any(name, "clamp", "wrap") || name_is(name, "mirror")))
        return "a border control applies to the image, as in 'kernel ⊛ clamp(img)'";
    if ((is_gradient || is_jacobian) && a->kind == TYPE_IMAGE)
        return "an image has no derivative; convolve it with a kernel first, as in '∇(bspln3 ⊛ img)'";
    if ((is_gradient || is_jacobian) && a->kind == TYPE_TENSOR)
        return "only a field has a derivative; differentiate first and then probe, as in '∇F(p)'";
    if (is_gradient && a->kind == TYPE_FIELD)
        return "a field that is not scalar is differentiated by '∇⊗' or 'jacobian'; the Hessian is '∇⊗∇F'";
    if (is_jacobian && a->kind == TYPE_FIELD)
        return "a scalar field is differentiated by '∇' or 'grad'";
    if (is_any(name, "abs", "length") && is_array(a))
        return "the norm of a tensor is written '|x|'";
    return NULL;
}

static const char *binary_hint(const Name *name, const Type *a, const Type *b)
{
    if (a->kind == TYPE_FIELD && b->kind == TYPE_FIELD && a->dim != b->dim && !is_any(name, "∘", "compose"))
        return "the fields must have the same number of dimensions";
    if (name_is(name, "*") && (a->kind == TYPE_KERNEL || b->kind == TYPE_KERNEL))
        return "convolution is written 'kernel ⊛ img' or 'convolve(kernel, img)'";
    if (name_is(name, "*") && is_array(a) && is_array(b))
        return "'*' scales; the products of tensors are '•' (dot), '×' (cross), '⊗' (outer) and 'modulate'";
    if (is_any(name, "•", "dot") && (is_scalar(a) || is_scalar(b)))
        return "a scalar multiplies with '*'";
    if (is_any(name, "+", "-") && ((is_array(a) && is_scalar(b)) || (is_scalar(a) && is_array(b))))
        return "both sides must have the same shape; a scalar is not spread over a tensor's components";
    if (is_any(name, "==", "!=") && a->kind == TYPE_TENSOR && is_array(a))
        return "tensors are compared through their difference, as in '|a - b| == 0'";
    if (name_is(name, "%") && (type_is_real(a) || type_is_real(b)))
        return "the remainder of reals is 'fmod(x, y)'";
    if (name_is(name, "^") && (a->kind == TYPE_FIELD || b->kind == TYPE_FIELD) && is_scalar(a) && is_scalar(b))
        return "'^' raises a field to a constant int; for other exponents, write 'pow(F, x)'";
    if (name_is(name, "inside") && a->kind == TYPE_FIELD)
        return "the position comes first: 'inside(p, F)'";
    if (name_is(name, "inside") && b->kind == TYPE_IMAGE)
        return "'inside' tests a field, since the answer depends on the kernel";
    if (is_any(name, "×", "cross") && is_array(a) && shape_equal(&a->shape, &b->shape) && (a->dim || b->dim))
        return "a field in a cross product needs as many dimensions as its vectors have components";
    if (a->kind == TYPE_BOOL && is_scalar(b) && strchr("<>", name->text[0]))
        return "comparisons do not chain; write 'a < b && b < c'";
    return NULL;
}

static void list_candidates(Checker *c, const Name *name, uint32_t count)
{
    bool some_take_as_many = false;
    list_each (signature, name->signatures)
        some_take_as_many |= (*signature)->count == count;
    list_each (signature, name->signatures) {
        const Builtin *builtin = (*signature)->builtin;
        if (some_take_as_many && (*signature)->count != count)
            continue;
        char *text = arena_string(c->arena, builtin->signature, strlen(builtin->signature));
        for (char *brace = text; c->program->dialect == 2 && (brace = strpbrk(brace, "{}"));)
            *brace = *brace == '{' ? '[' : ']';
        diag_note(c->diagnostics, (Span){0}, "candidate: %s%s", text,
                  builtin->flags & BUILTIN_LIFTED ? " (also on fields)" : "");
    }
}

static const char *list_types(Checker *c, const Exprs *operands)
{
    if (!operands->count || operands->count > MAX_OPERANDS)
        return arena_printf(c->arena, "%u arguments", operands->count);
    const char *text = show_type(c, operands->items[0]->type);
    for (uint32_t i = 1; i < operands->count; i++)
        text = arena_printf(c->arena, "%s%s%s", text, i + 1 < operands->count ? ", " : " and ",
                            show_type(c, operands->items[i]->type));
    return text;
}

Expr *report_no_overload(Checker *c, const Node *node, const Name *name, const Exprs *operands)
{
    const Span at = node->kind == NODE_CALL ? node->span : node->name_span;
    Expr *error = expr_error(c, at, "'%s' cannot be applied to %s", name_is(name, "||") ? "|...|" : name->text,
                             list_types(c, operands));
    const char *hint = NULL;
    if (operands->count == 1)
        hint = unary_hint(name, operands->items[0]->type);
    if (operands->count == 2)
        hint = binary_hint(name, operands->items[0]->type, operands->items[1]->type);
    if (hint)
        add_hint(c, hint);
    else
        list_candidates(c, name, operands->count);
    return error;
}
