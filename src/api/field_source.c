/* The program of a field. Each expression, which has been checked by itself, is the body of a function whose parameters
 * are its bindings, so it sees no other name and nothing of it leaks out:
 *
 *     input image(3)[] in0;
 *     var f0 = bspln3 ⊛ clamp(in0);
 *     function field#1(3)[3] e1(field#2(3)[] F) =
 *     ∇F
 *     ;
 *     var f1 = e1(f0);
 */
#include <stdlib.h>
#include <string.h>

#include "api/fields.h"
#include "base/map.h"
#include "frontend/types.h"

typedef struct {
    diderot_field *field;
    Arena *arena;
    LIST(char) text;
    uint32_t lines;
    Map numbers; /* of the fields that are written, from 1 */
    uint32_t field_count, callable_count;
} Writer;

static void write_text(Writer *w, const char *format, ...) PRINTF_LIKE(2, 3);
static void write_text(Writer *w, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    const char *text = arena_vprintf(w->arena, format, values);
    va_end(values);
    for (; *text; text++) {
        list_push(w->arena, w->text, *text);
        w->lines += *text == '\n';
    }
}

static const char *write_input(Writer *w, const Type *type, Leaf leaf)
{
    const char *name = arena_printf(w->arena, "in%u", w->field->leaves.count);
    list_push(w->arena, w->field->leaves, leaf);
    write_text(w, "input %s %s;\n", type_name(w->arena, type, 2), name);
    return name;
}

/* Each of these two returns the field's initializer. */
static const char *write_image(Writer *w, diderot_field *field)
{
    const Type type = {TYPE_IMAGE, field->type.shape, field->type.dim};
    const char *input = write_input(w, &type, (Leaf){field}), *kernel = field->kernel->name;
    if (field->filter.border != BORDER_ZERO)
        return arena_printf(w->arena, "%s ⊛ %s(%s)", kernel, border_name(field->filter.border), input);
    return arena_printf(w->arena, "%s ⊛ border(%s, %s%s)", kernel, input, type.shape.rank ? "zeros" : "0.0",
                        type.shape.rank ? shape_name(w->arena, &type.shape) : "");
}

static uint32_t write_field(Writer *w, diderot_field *field);

static const char *write_expression(Writer *w, const diderot_field *field)
{
    Arena *arena = w->arena;
    const char *parameters = "", *arguments = "";
    list_each (binding, field->bindings) {
        const Type *type = binding->field ? &binding->field->type : field_value_type(arena, binding->value);
        const char *argument = binding->field ? arena_printf(arena, "f%u", write_field(w, binding->field))
                                              : write_input(w, type, (Leaf){.value = binding->value});
        const char *comma = *arguments ? ", " : "";
        parameters = arena_printf(arena, "%s%s%s %s", parameters, comma, type_name(arena, type, 2), binding->name);
        arguments = arena_printf(arena, "%s%s%s", arguments, comma, argument);
    }
    write_text(w, "function %s e%u(%s) =\n", type_name(arena, &field->type, 2), w->field_count, parameters);
    list_push(arena, w->field->first_lines, w->lines + 1);
    write_text(w, "%s\n;\n", field->expression);
    w->callable_count++;
    return arena_printf(arena, "e%u(%s)", w->field_count, arguments);
}

static uint32_t write_field(Writer *w, diderot_field *field)
{
    if (!map_get(&w->numbers, (uintptr_t)field)) {
        const char *value = field->expression ? write_expression(w, field) : write_image(w, field);
        write_text(w, "var f%u = %s;\n", w->field_count++, value);
        w->callable_count++;
        map_put(w->arena, &w->numbers, (uintptr_t)field, w->field_count);
    }
    return map_get(&w->numbers, (uintptr_t)field) - 1;
}

void field_write_source(diderot_field *field)
{
    Writer w = {field, &field->arena};
    write_text(&w, "#version 2.0\n");
    field->number = write_field(&w, field);
    field->source = arena_string(w.arena, w.text.items, w.text.count);
    field->callable = w.callable_count - 1;
}

/* ---- Places in messages ---- */

/* Whether a line of the program belongs to an expression, and which line of that it is. */
static bool find_own_line(const diderot_field *field, unsigned long *line)
{
    for (uint32_t i = field->first_lines.count; i--;) {
        const uint32_t first = field->first_lines.items[i];
        if (*line < first)
            continue;
        const char *text = field->source;
        for (uint32_t n = 1; n <= *line && *text; n++, text = strchr(text, '\n') + 1)
            if (n > first && strncmp(text, ";\n", 2) == 0)
                return false;
        *line -= first - 1;
        return true;
    }
    return false;
}

static const char *after_line(const char *text)
{
    const char *end = strchrnul(text, '\n');
    return end + (*end != 0);
}

/* Copies one diagnostic, and returns what follows. Outside an expression it loses its place and its excerpt. */
static const char *copy_diagnostic(const diderot_field *field, const char *text, Text *out)
{
    char *rest = NULL;
    unsigned long line = strtoul(text + strlen(EXPRESSION_NAME ":"), &rest, 10);
    const char *next = after_line(rest);
    if (find_own_line(field, &line)) {
        text_printf(out, EXPRESSION_NAME ":%lu%.*s", line, (int)(next - rest), rest);
        const size_t gutter = strspn(next, " 0123456789");
        if (gutter < 2 || next[gutter] != '|')
            return next;
        text_printf(out, "%*lu ", (int)gutter - 1, line);
        return next + gutter;
    }
    rest += strspn(rest, ":0123456789");
    text_printf(out, EXPRESSION_NAME ":%.*s", (int)(next - rest), rest);
    while (*next && strncmp(next, EXPRESSION_NAME, strlen(EXPRESSION_NAME)) != 0)
        next = after_line(next);
    return next;
}

diderot_status field_blame(const diderot_field *field, diderot_status status)
{
    if (!status)
        return status;
    Text out = {0};
    for (const char *text = error_message(), *next = NULL; *text; text = next) {
        const size_t prefix = strlen(EXPRESSION_NAME ":");
        if (strncmp(text, EXPRESSION_NAME ":", prefix) == 0 && text[prefix] != ' ') {
            next = copy_diagnostic(field, text, &out);
        } else {
            next = after_line(text);
            text_append(&out, text, (size_t)(next - text));
        }
    }
    if (out.length && !out.failed)
        error_set("%.*s", (int)out.length - (out.bytes[out.length - 1] == '\n'), out.bytes);
    text_free(&out);
    return status;
}
