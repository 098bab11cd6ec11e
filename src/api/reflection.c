/* A program's inputs and outputs, as hosts see them. */
#include <string.h>

#include "api/handles.h"
#include "base/spelling.h"
#include "image/array.h"

diderot_variable describe_variable(Arena *arena, const Variable *variable)
{
    static const diderot_kind kinds[] = {
        [VALUE_BOOL] = DIDEROT_KIND_BOOL,     [VALUE_INT] = DIDEROT_KIND_INT,     [VALUE_REAL] = DIDEROT_KIND_REAL,
        [VALUE_STRING] = DIDEROT_KIND_STRING, [VALUE_IMAGE] = DIDEROT_KIND_IMAGE,
    };
    const ValueType *type = &variable->type;
    const uint32_t outer = type->lengths.rank;
    const uint32_t rank = outer + type->shape.rank;
    int64_t *shape = arena_array(arena, int64_t, rank);
    for (uint32_t axis = 0; axis < rank; axis++)
        shape[axis] = axis < outer ? type->lengths.sizes[axis] : type->shape.sizes[axis - outer];
    return (diderot_variable){
        .name = variable->name,
        .type = type->text,
        .kind = kinds[type->kind],
        .is_dynamic = type->dynamic,
        .dim = type->kind == VALUE_IMAGE ? type->dim : 0,
        .rank = rank,
        .shape = shape,
    };
}

static diderot_status add_default_value(const Input *input, diderot_variable *about)
{
    const ValueType *type = &input->variable.type;
    if (!input->default_value || type->dynamic || type->kind == VALUE_STRING || type->kind == VALUE_IMAGE)
        return DIDEROT_OK;
    Array *array = NULL;
    const diderot_status status = array_new_output(type, ARRAY_IMAGE, 0, NULL, 0, &array);
    if (status)
        return status;
    if (type->kind == VALUE_BOOL)
        for (uint32_t i = 0; i < type->width; i++)
            array->data[i] = (char)((const int32_t *)input->default_value)[i];
    else
        memcpy(array->data, input->default_value, (size_t)type->width * type->scalar_bytes);
    about->default_value = array;
    return DIDEROT_OK;
}

diderot_status reflect(diderot_program *program)
{
    const Module *module = program_module(program);
    Arena *arena = &program->arena;
    for (uint32_t i = 0; i < module->state.count; i++)
        if (module->state.items[i].is_output)
            list_push(arena, program->outputs, (Port){describe_variable(arena, &module->state.items[i].variable), i});

    diderot_status status = DIDEROT_OK;
    for (uint32_t i = 0; i < module->inputs.count && !status; i++) {
        const Input *input = &module->inputs.items[i];
        list_push(arena, program->inputs, (Port){describe_variable(arena, &input->variable), i});
        diderot_variable *about = &program->inputs.items[i].about;
        about->description = input->description;
        about->default_text = input->default_text;
        about->default_file = input->default_file;
        status = add_default_value(input, about);
    }
    return status;
}

void reflection_free(diderot_program *program)
{
    list_each (input, program->inputs)
        array_release((Array *)input->about.default_value);
}

/* ---- Finding them by name ---- */

static diderot_status fail_with_names(diderot_status status, const Ports *ports, const char *noun)
{
    Text names = {0};
    list_each (port, *ports)
        text_printf(&names, "%s%s", names.length ? ", " : "", port->about.name);
    if (ports->count)
        error_set("%s; its %ss are %s", error_message(), noun, text_string(&names));
    text_free(&names);
    return status;
}

static diderot_status find_port(const Ports *ports, const char *noun, diderot_status failure, const char *name,
                                const Port **found)
{
    list_each (port, *ports) {
        if (strcmp(port->about.name, name) == 0) {
            *found = port;
            return DIDEROT_OK;
        }
    }
    NearMiss search = {.wanted = name};
    list_each (port, *ports)
        near_miss_offer(&search, port->about.name);
    if (search.best)
        return fail(failure, "the program has no %s '%s'; did you mean '%s'?", noun, name, search.best);
    error_set("the program has no %s '%s'", noun, name);
    return fail_with_names(failure, ports, noun);
}

diderot_status find_input(const diderot_program *program, const char *name, const Port **input)
{
    return find_port(&program->inputs, "input", DIDEROT_ERR_INPUT, name, input);
}

diderot_status find_output(const diderot_program *program, const char *name, const Port **output)
{
    if (name)
        return find_port(&program->outputs, "output", DIDEROT_ERR_ARGUMENT, name, output);
    if (program->outputs.count == 1) {
        *output = program->outputs.items;
        return DIDEROT_OK;
    }
    if (!program->outputs.count)
        return fail(DIDEROT_ERR_ARGUMENT, "the program has no strand, and so no output");
    error_set("the program has several outputs, so name one");
    return fail_with_names(DIDEROT_ERR_ARGUMENT, &program->outputs, "output");
}

/* ---- Public ---- */

size_t diderot_program_input_count(const diderot_program *program) { return program ? program->inputs.count : 0; }

const diderot_variable *diderot_program_input(const diderot_program *program, size_t index)
{
    return index < diderot_program_input_count(program) ? &program->inputs.items[index].about : NULL;
}

size_t diderot_program_output_count(const diderot_program *program) { return program ? program->outputs.count : 0; }

const diderot_variable *diderot_program_output(const diderot_program *program, size_t index)
{
    return index < diderot_program_output_count(program) ? &program->outputs.items[index].about : NULL;
}

size_t diderot_program_grid_rank(const diderot_program *program)
{
    return program && program_module(program)->is_grid ? program_module(program)->iterators.count : 0;
}
