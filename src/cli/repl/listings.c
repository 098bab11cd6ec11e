/* :ein and :asm. */
#include <stdlib.h>
#include <string.h>

#include "cli/repl/commands.h"

/* A field is probed in `update`, at a position that comes from the state. A value is the initial state. */
static ExitStatus compose_sample(Session *s, Composition *c, const Definition *expression,
                                 const diderot_internal_type *type)
{
    *c = compose_begin(s, &s->scratch);
    if (compose_globals(s, c, expression, NULL, NULL))
        return EXIT_ERROR;
    compose_printf(c, "strand Line' (int n') { ");
    if (type->is_field) {
        const char *zero = type->rank ? arena_printf(&s->scratch, "zeros%s", strchr(type->text, '[')) : "0.0";
        compose_printf(c, "var p' = %s; output var out' = %s; update { out' = (",
                       type->dim > 1 ? arena_printf(&s->scratch, "zeros[%u]", type->dim) : "0.0", zero);
    } else {
        compose_printf(c, "output int out' = 0; var it' = (");
    }
    compose_item(c, expression);
    compose_printf(c, type->is_field ? ")(p'); stabilize; } }\n" : "); update { stabilize; } }\n");
    compose_strand(s, c, NULL, "0");
    return EXIT_OK;
}

/* Leaves out headings, and the assembler's directives. With `symbol`, only that function is shown. */
static void show_lines(const char *listing, diderot_internal_stage stage, const char *symbol)
{
    const char *at = symbol && strstr(listing, symbol) ? strstr(listing, symbol) + strlen(symbol) : listing;
    for (size_t length = 0; *at; at += length + (at[length] == '\n')) {
        length = strcspn(at, "\n");
        if (symbol && strncmp(at, ".Lfunc_end", strlen(".Lfunc_end")) == 0)
            break;
        if (stage == DIDEROT_STAGE_EIN ? *at == ' ' : strncmp(at, "\t.", 2) != 0)
            printf("%.*s\n", (int)length, at);
    }
}

static ExitStatus list(Session *s, Composition *c, diderot_program *program, diderot_internal_stage stage,
                       char **listing)
{
    diderot_world *world = NULL;
    ExitStatus status = stage == DIDEROT_STAGE_EIN ? report_status(diderot_world_new(program, NULL, &world))
                                                   : make_world(s, c, program, false, &world);
    if (!status)
        status = show_failure(c, diderot_internal_list(world, stage, listing));
    diderot_world_free(world);
    return status;
}

static ExitStatus list_program(Session *s, diderot_internal_stage stage)
{
    char *listing = NULL;
    if (prepare_program(s) || list(s, &s->running.source, s->running.program, stage, &listing))
        return EXIT_ERROR;
    fputs(listing, stdout);
    free(listing);
    return EXIT_OK;
}

static ExitStatus list_expression(Session *s, Excerpt operand, diderot_internal_stage stage)
{
    Definition expression;
    diderot_internal_type type;
    if (read_expression(s, operand, &expression) || find_type(s, &expression, &type))
        return EXIT_ERROR;
    if (type.is_image || type.is_kernel)
        return complain_at(operand, "expected a field or a value, found %s", type.text);
    Composition c;
    diderot_program *program = NULL;
    char *listing = NULL;
    const bool has_failed = compose_sample(s, &c, &expression, &type) || compile(s, &c, NULL, &program) ||
                            list(s, &c, program, stage, &listing);
    const char *symbol = type.is_field ? "\ndiderot_update:\n" : "\ndiderot_create:\n";
    if (!has_failed)
        show_lines(listing, stage, stage == DIDEROT_STAGE_ASM ? symbol : NULL);
    free(listing);
    diderot_program_free(program);
    return has_failed ? EXIT_ERROR : EXIT_OK;
}

ExitStatus ein_action(Session *s, Excerpt operand)
{
    return operand.begin < operand.end ? list_expression(s, operand, DIDEROT_STAGE_EIN)
                                       : list_program(s, DIDEROT_STAGE_EIN);
}

ExitStatus asm_action(Session *s, Excerpt operand)
{
    return operand.begin < operand.end ? list_expression(s, operand, DIDEROT_STAGE_ASM)
                                       : list_program(s, DIDEROT_STAGE_ASM);
}
