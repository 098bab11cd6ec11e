/* Calls into the runtime: printing and failing, and what all such calls share. */
#include <string.h>

#include "ein/lowering.h"

Ref lower_service(Lowering *l, Op op, ServiceKind kind, uint32_t site, Refs arguments)
{
    if (arguments.count > l->module->cell_count)
        l->module->cell_count = arguments.count;
    return scalar_build(l->f, op, SCALAR_VOID, service_call(kind, site), arguments.items, arguments.count);
}

void refs_add(Lowering *l, Refs *refs, Value value)
{
    lowering_spend(l, type_width(value.type));
    for (uint32_t i = 0; i < type_width(value.type); i++)
        list_push(l->arena, *refs, value.scalars[i]);
}

typedef struct {
    Lowering *l;
    LIST(char) text;
} Template;

static void add_text(Template *template, const char *text)
{
    lowering_spend(template->l, (strlen(text) + 7) / 8);
    for (; *text; text++)
        list_push(template->l->arena, template->text, *text);
}

static void add_tensor(Template *template, const Shape *shape, uint32_t axis)
{
    if (axis == shape->rank) {
        add_text(template, "%r");
        return;
    }
    for (uint32_t i = 0; i < shape->sizes[axis]; i++) {
        add_text(template, i ? "," : "[");
        add_tensor(template, shape, axis + 1);
    }
    add_text(template, "]");
}

static void add_placeholders(Template *template, const Type *type)
{
    switch (type->kind) {
    case TYPE_BOOL: add_text(template, "%b"); break;
    case TYPE_INT: add_text(template, "%i"); break;
    case TYPE_STRING: add_text(template, "%s"); break;
    case TYPE_TENSOR: add_tensor(template, &type->shape, 0); break;
    case TYPE_DYNAMIC:
        add_text(template, "%{");
        add_placeholders(template, type->element);
        add_text(template, "%}");
        break;
    default:
        add_text(template, "{");
        for (uint32_t i = 0; i < type->length; i++) {
            add_text(template, i ? "," : "");
            add_placeholders(template, type->element);
        }
        add_text(template, "}");
    }
}

void lower_print(Lowering *l, Exprs arguments)
{
    Template template = {l};
    Refs scalars = {0};
    list_each (argument, arguments) {
        if ((*argument)->kind == EXPR_STRING && !strchr((*argument)->string, '%')) {
            add_text(&template, (*argument)->string);
            continue;
        }
        add_placeholders(&template, (*argument)->type);
        refs_add(l, &scalars, lower_expr(l, *argument));
    }
    list_push(l->arena, l->module->prints,
              (PrintSite){arena_string(l->arena, template.text.items, template.text.count)});
    l->module->prints_in[l->outer ? l->outer->entry : l->entry] = true;
    lower_service(l, OP_SERVICE, SERVICE_PRINT, l->module->prints.count - 1, scalars);
}

void lower_failure(Lowering *l, Ref condition, FailureSite site, Ref first, Ref second)
{
    ScalarFunction *f = l->f;
    if (scalar_equals(f, condition, false))
        return;
    list_push(l->arena, l->module->failures, site);
    const Ref branch = scalar_if_rarely(f, condition);
    Ref arguments[2] = {first, second};
    for (int i = 0; i < 2; i++)
        arguments[i] = arguments[i] ? scalar_convert(f, SCALAR_I64, arguments[i]) : scalar_int(f, SCALAR_I64, 0);
    lower_service(l, OP_SERVICE, SERVICE_FAIL, l->module->failures.count - 1, (Refs){arguments, 2});
    scalar_end_if(f, branch);
}
