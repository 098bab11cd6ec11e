/* The host's C functions, which a program calls through libffi. */
#include <ffi.h>
#include <stdlib.h>
#include <string.h>

#include "api/c_signature.h"
#include "api/calls.h"
#include "base/mode.h"
#include "image/layout.h"

enum { MAX_C_ARGUMENTS = MAX_EXTERN_PARAMETERS + 2 }; /* with a context, and room for the result */

typedef struct {
    const Callable *declared;
    CSignature signature;
    diderot_c_function *function;
    void *context;
    ffi_cif interface;
    ffi_type *types[MAX_C_ARGUMENTS];
} Binding;

/* By callable. */
struct Externs {
    Binding *next, *current; /* what the host has set, and what the last start took */
    HostFunction functions[];
};

/* ---- Calling ---- */

static void store_scalar(const CType *type, HostScalar value, char *to)
{
    if (type->sample == SAMPLE_F64)
        *(double *)to = value.real;
    else if (type->sample == SAMPLE_F32)
        *(float *)to = (float)value.real;
    else
        sample_store_int(type->sample, value.integer, to);
}

static HostScalar load_scalar(const CType *type, ValueKind kind, const char *from)
{
    if (kind == VALUE_REAL)
        return (HostScalar){.real = sample_load(type->sample, from)};
    const int64_t integer =
        sample_bytes(type->sample) == 8 ? *(const int64_t *)from : (int64_t)sample_load(type->sample, from);
    return (HostScalar){.integer = kind == VALUE_BOOL ? integer != 0 : integer};
}

static void call_binding(void *data, const HostScalar *arguments, HostScalar *result)
{
    Binding *binding = data;
    const Callable *declared = binding->declared;
    const CSignature *signature = &binding->signature;
    HostScalar room[2 * MAX_EXTERN_SCALARS]; /* each operand has the place of its columns */
    char *pointers[MAX_C_ARGUMENTS];
    void *values[MAX_C_ARGUMENTS], **next = values;
    if (binding->context)
        *next++ = (void *)&binding->context;
    for (uint32_t i = 0; i < declared->parameters.count; i++) {
        const Variable *parameter = &declared->parameters.items[i];
        const CType *type = &signature->parameters[i];
        pointers[i] = (char *)&room[parameter->offset];
        for (size_t s = 0; s < parameter->type.width; s++)
            store_scalar(type, arguments[parameter->offset + s], pointers[i] + (s * sample_bytes(type->sample)));
        *next++ = type->is_pointer ? (void *)&pointers[i] : pointers[i];
    }
    const ValueType *wanted = &declared->result.type;
    const bool is_returned = signature->result.kind != C_VOID;
    const CType *type = is_returned ? &signature->result : &signature->parameters[signature->count - 1];
    char *given = memset(&room[declared->result.offset], 0, wanted->width * sizeof(HostScalar));
    *next = (void *)&given;
    CALL_HOST(ffi_call, &binding->interface, binding->function, given, values);
    /* libffi widens a narrow integer that is returned. */
    if (HOST_IS_BIG_ENDIAN && is_returned && !sample_is_real(type->sample))
        given += sizeof(ffi_arg) - sample_bytes(type->sample);
    for (size_t s = 0; s < wanted->width; s++)
        result[s] = load_scalar(type, wanted->kind, given + (s * sample_bytes(type->sample)));
}

/* ---- Checking a signature ---- */

static bool is_scalar(const ValueType *type) { return !type->lengths.rank && !type->shape.rank; }

static bool suits(const CType *c_type, const ValueType *type, bool is_pointer)
{
    const bool holds = type->kind == VALUE_BOOL
                           ? c_type->kind != C_VOID && !sample_is_real(c_type->sample)
                           : c_type->kind == C_NUMBER && sample_is_real(c_type->sample) == (type->kind == VALUE_REAL);
    return holds && c_type->is_pointer == is_pointer && (!c_type->length || c_type->length == type->width);
}

/* Returns what is wrong, or NULL. `place` is for a message that has to be made. */
static const char *find_mismatch(const Callable *declared, const CSignature *signature, Text *place)
{
    const uint32_t count = declared->parameters.count;
    const bool is_returned = signature->result.kind != C_VOID || signature->result.is_pointer;
    if (is_returned && !is_scalar(&declared->result.type))
        return "a tensor or a sequence is not returned, but stored through a last parameter";
    if (signature->count != count + !is_returned)
        return "the number of parameters is wrong";
    for (uint32_t i = 0; i < count; i++) {
        const Variable *parameter = &declared->parameters.items[i];
        if (!suits(&signature->parameters[i], &parameter->type, !is_scalar(&parameter->type))) {
            text_printf(place, "parameter %u does not suit '%s %s'", i + 1, parameter->type.text, parameter->name);
            return text_string(place);
        }
    }
    const CType *result = is_returned ? &signature->result : &signature->parameters[count];
    if (suits(result, &declared->result.type, !is_returned) && (is_returned || !result->is_const))
        return NULL;
    text_printf(place, "the %s does not suit the result, %s", is_returned ? "return type" : "last parameter",
                declared->result.type.text);
    return text_string(place);
}

static const char *c_name(const ValueType *type)
{
    return type->kind == VALUE_REAL ? "double" : type->kind == VALUE_INT ? "int" : "bool";
}

static void append_example(const Callable *declared, Text *out)
{
    const ValueType *result = &declared->result.type;
    const char *comma = "";
    text_printf(out, "%s(", is_scalar(result) ? c_name(result) : "void");
    list_each (parameter, declared->parameters) {
        if (is_scalar(&parameter->type))
            text_printf(out, "%s%s", comma, c_name(&parameter->type));
        else
            text_printf(out, "%sconst %s[%u]", comma, c_name(&parameter->type), parameter->type.width);
        comma = ", ";
    }
    if (!is_scalar(result))
        text_printf(out, "%s%s[%u]", comma, c_name(result), result->width);
    text_printf(out, ")");
}

static diderot_status check_signature(const Binding *binding, const char *text)
{
    Text place = {0}, example = {0};
    const char *mismatch = find_mismatch(binding->declared, &binding->signature, &place);
    if (mismatch) {
        append_example(binding->declared, &example);
        error_set("'%s' cannot have the signature '%s': %s; '%s' would do", binding->declared->name, text, mismatch,
                  text_string(&example));
    }
    text_free(&place);
    text_free(&example);
    return mismatch ? DIDEROT_ERR_ARGUMENT : DIDEROT_OK;
}

/* ---- Binding ---- */

static ffi_type *ffi_type_of(const CType *type)
{
    static ffi_type *const samples[] = {
        [SAMPLE_I8] = &ffi_type_sint8,   [SAMPLE_U8] = &ffi_type_uint8,   [SAMPLE_I16] = &ffi_type_sint16,
        [SAMPLE_U16] = &ffi_type_uint16, [SAMPLE_I32] = &ffi_type_sint32, [SAMPLE_U32] = &ffi_type_uint32,
        [SAMPLE_I64] = &ffi_type_sint64, [SAMPLE_U64] = &ffi_type_uint64, [SAMPLE_F32] = &ffi_type_float,
        [SAMPLE_F64] = &ffi_type_double,
    };
    return type->is_pointer ? &ffi_type_pointer : type->kind == C_VOID ? &ffi_type_void : samples[type->sample];
}

/* The interface points into the binding, so a copy must be prepared again. */
static bool prepare(Binding *binding)
{
    unsigned count = 0;
    if (binding->context)
        binding->types[count++] = &ffi_type_pointer;
    for (uint32_t i = 0; i < binding->signature.count; i++)
        binding->types[count++] = ffi_type_of(&binding->signature.parameters[i]);
    return ffi_prep_cif(&binding->interface, FFI_DEFAULT_ABI, count, ffi_type_of(&binding->signature.result),
                        binding->types) == FFI_OK;
}

static diderot_status make_room(diderot_world *world)
{
    if (world->externs)
        return DIDEROT_OK;
    const size_t count = program_module(world->program)->callables.count;
    struct Externs *externs = calloc(1, sizeof *externs + (count * sizeof(HostFunction)));
    Binding *bindings = calloc(2 * count, sizeof *bindings);
    if (!externs || !bindings) {
        free(externs);
        free(bindings);
        return fail_out_of_memory();
    }
    externs->next = bindings;
    externs->current = bindings + count;
    world->externs = externs;
    return DIDEROT_OK;
}

diderot_status diderot_world_set_function(diderot_world *world, const char *name, const char *signature,
                                          diderot_c_function *function, void *context)
{
    IN_OWN_MODE;
    REQUIRE(world);
    REQUIRE(name);
    REQUIRE(signature);
    REQUIRE(function);
    ENSURE_STACK(diderot_world_set_function, world, name, signature, function, context);
    uint32_t index = 0;
    diderot_status status = require_idle(world);
    if (!status)
        status = find_callable(world->program, name, &index);
    if (status)
        return status;
    Binding binding = {&program_module(world->program)->callables.items[index], .function = function,
                       .context = context};
    if (!binding.declared->is_extern)
        return fail(DIDEROT_ERR_ARGUMENT, "'%s' is not declared 'extern', so the host cannot provide it", name);
    status = c_signature_parse(signature, &binding.signature);
    if (!status)
        status = check_signature(&binding, signature);
    if (!status && !prepare(&binding))
        status = fail(DIDEROT_ERR_ARGUMENT, "libffi cannot call '%s' on this machine", signature);
    if (!status)
        status = make_room(world);
    if (!status)
        world->externs->next[index] = binding;
    return status;
}

diderot_status externs_check(const diderot_world *world)
{
    const Module *module = program_module(world->program);
    const struct Externs *externs = world->externs;
    for (uint32_t i = 0; i < module->callables.count; i++) {
        const Callable *declared = &module->callables.items[i];
        if (!declared->is_extern || (externs && externs->next[i].function))
            continue;
        const Place place = source_place(&module->source, declared->span.begin);
        return fail(DIDEROT_ERR_INPUT, "%s:%u:%u: error: the host has not provided the extern function '%s'",
                    module->source.name, place.line, place.column, declared->name);
    }
    return DIDEROT_OK;
}

void externs_take_up(diderot_world *world)
{
    struct Externs *externs = world->externs;
    if (!externs)
        return;
    for (uint32_t i = 0; i < program_module(world->program)->callables.count; i++) {
        Binding *binding = &externs->current[i];
        *binding = externs->next[i];
        externs->functions[i] = (HostFunction){call_binding, binding};
        if (binding->function)
            prepare(binding);
    }
    world_set_host_functions(world->runtime, externs->functions);
}

diderot_status externs_as_set(diderot_world *world, HostFunction **functions)
{
    const uint32_t count = world->externs ? program_module(world->program)->callables.count : 0;
    *functions = count ? calloc(count, sizeof(HostFunction)) : NULL;
    for (uint32_t i = 0; *functions && i < count; i++) {
        Binding *binding = &world->externs->next[i];
        (*functions)[i] = (HostFunction){call_binding, binding};
        if (binding->function)
            prepare(binding);
    }
    return count && !*functions ? fail_out_of_memory() : DIDEROT_OK;
}

void externs_free(diderot_world *world)
{
    if (world->externs)
        free(world->externs->next);
    free(world->externs);
}
