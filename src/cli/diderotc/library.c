/* The header and the objects that a host program builds with. The objects hold the program's source, and stubs that
 * lead into libdiderot-jit. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "api/internal.h"
#include "base/dropin.h"
#include "cli/diderotc/build.h"
#include "cli/diderotc/object.h"
#include "cli/flags.h"

extern const char stub_new_world[], stub_new_world_end[], stub_forward[], stub_forward_end[];

_Static_assert(offsetof(DropinHead, variable) == 0 && offsetof(DropinHead, calls) == 8, "stubs.S has these offsets");

typedef struct {
    const Build *build;
    bool is_double, is_long_int;
    Text header;
    Object object;
    Text name; /* of the symbol at hand */
} Library;

typedef struct {
    DropinCall call;
    const char *result, *name;
    const char *parameters; /* after the world */
    const char *comment;
} Function;

static const Function world_functions[] = {
    {DROPIN_INIT_WORLD, "bool ", "init_world", ""},
    {DROPIN_CREATE_STRANDS, "bool ", "create_strands", "", "Set the inputs first."},
    {DROPIN_RUN, "uint32_t ", "run", ", uint32_t max_steps", "0 is no limit. Returns the number of steps taken."},
    {DROPIN_SHUTDOWN, "void ", "shutdown", "", "Frees the world."},
    {DROPIN_NUM_STRANDS, "uint32_t ", "num_strands", ""},
    {DROPIN_NUM_ACTIVE_STRANDS, "uint32_t ", "num_active_strands", ""},
    {DROPIN_NUM_STABLE_STRANDS, "uint32_t ", "num_stable_strands", ""},
    {DROPIN_ANY_ERRORS, "bool ", "any_errors", ""},
    {DROPIN_GET_ERRORS, "char *", "get_errors", "", "Clears the messages. Free the result with free()."},
    {DROPIN_SET_VERBOSE, "void ", "set_verbose", ", bool is_verbose"},
    {DROPIN_GET_VERBOSE, "bool ", "get_verbose", ""},
    {DROPIN_SET_PRINTER, "bool ", "set_printer_cb", ", bool (*print)(void *data, char *text), void *data"},
    {DROPIN_GET_NUM_CORES, "uint32_t ", "get_num_cores", ""},
    {DROPIN_SET_NUM_WORKERS, "bool ", "set_num_workers", ", uint32_t count",
     "Before creating strands. 0 is all cores."},
    {DROPIN_GET_NUM_WORKERS, "uint32_t ", "get_num_workers", ""},
};

/* C has Greek letters in its names, but no primes. */
static void append_identifier(Text *text, const char *name)
{
    for (; *name; name++)
        text_append(text, *name == '\'' ? "_" : name, 1);
}

/* `variable` may be NULL. */
static const char *symbol_name(Library *library, const char *name, const diderot_variable *variable)
{
    library->name.length = 0;
    text_printf(&library->name, "%s_%s%s", library->build->prefix, name, variable ? "_" : "");
    if (variable)
        append_identifier(&library->name, variable->name);
    library->header.failed |= library->name.failed;
    return text_string(&library->name);
}

static void add_function(Library *library, Function function, const diderot_variable *variable, size_t number)
{
    const char *name = symbol_name(library, function.name, variable);
    if (function.comment)
        text_printf(&library->header, "/* %s */\n", function.comment);
    text_printf(&library->header, "%s%s(%s_world_t *world%s);\n", function.result, name, library->build->prefix,
                function.parameters);

    const uint32_t words[] = {function.call, (uint32_t)number, strcmp(function.result, "bool ") == 0};
    Text *code = &library->object.code;
    object_define_function(&library->object, name, stub_forward, (uintptr_t)stub_forward_end - (uintptr_t)stub_forward);
    if (!code->failed)
        memcpy(code->bytes + code->length - sizeof words, words, sizeof words);
}

/* ---- Inputs and outputs ---- */

typedef struct {
    const char *type;
    DropinCall set;
} Scalar;

static Scalar scalar_of(const Library *library, diderot_kind kind)
{
    switch (kind) {
    case DIDEROT_KIND_BOOL: return (Scalar){"bool ", DROPIN_SET_BOOL};
    case DIDEROT_KIND_INT:
        return library->is_long_int ? (Scalar){"int64_t ", DROPIN_SET_INT64} : (Scalar){"int32_t ", DROPIN_SET_INT32};
    case DIDEROT_KIND_REAL:
        return library->is_double ? (Scalar){"double ", DROPIN_SET_DOUBLE} : (Scalar){"float ", DROPIN_SET_FLOAT};
    default: return (Scalar){"char *", DROPIN_SET_TEXT};
    }
}

/* Hosts pass a sequence of tensors or of sequences as a nested array or as a flat one. */
static bool is_nested(const diderot_variable *input)
{
    const char *sizes = strpbrk(input->type, "[{");
    if (sizes && strncmp(input->type, "tensor", strlen("tensor")) == 0)
        sizes = strpbrk(sizes + 1, "[{");
    return input->rank > 1 && sizes;
}

static void add_value_functions(Library *library, const diderot_variable *input, size_t number)
{
    const Scalar scalar = scalar_of(library, input->kind);
    size_t width = 1;
    for (size_t axis = 0; axis < input->rank; axis++)
        width *= (size_t)input->shape[axis];
    char value[64];
    char place[64];
    if (is_nested(input)) {
        snprintf(value, sizeof value, ", const void *value");
        snprintf(place, sizeof place, ", void *value");
    } else if (input->rank > 0) {
        snprintf(value, sizeof value, ", const %svalue[%zu]", scalar.type, width);
        snprintf(place, sizeof place, ", %svalue[%zu]", scalar.type, width);
    } else {
        snprintf(value, sizeof value, ", %s%svalue", input->kind == DIDEROT_KIND_STRING ? "const " : "", scalar.type);
        snprintf(place, sizeof place, ", %s*value", scalar.type);
    }
    add_function(library, (Function){input->rank ? DROPIN_SET_VALUES : scalar.set, "bool ", "input_set", value}, input,
                 number);
    if (input->default_text)
        add_function(library, (Function){DROPIN_GET_INPUT, "void ", "input_get", place}, input, number);
}

static void add_input(Library *library, const diderot_variable *input, size_t number)
{
    text_printf(&library->header, "\n/* input %s %s */\n", input->type, input->name);
    if (input->description) {
        const char *name = symbol_name(library, "input_desc", input);
        text_printf(&library->header, "extern const char *%s;\n", name);
        object_point_to_bytes(&library->object, name, input->description, strlen(input->description) + 1);
    }
    if (!input_takes_file(input)) {
        add_value_functions(library, input, number);
        return;
    }
    add_function(library, (Function){DROPIN_SET_NRRD, "bool ", "input_set", ", const Nrrd *value"}, input, number);
    add_function(library, (Function){DROPIN_SET_TEXT, "bool ", "input_set_by_name", ", const char *file"}, input,
                 number);
    if (input->default_text)
        add_function(library, (Function){DROPIN_GET_INPUT, "void ", "input_get", ", void **value"}, input, number);
}

static void add_output(Library *library, const diderot_variable *output, size_t number)
{
    text_printf(&library->header, "\n/* output %s %s */\n", output->type, output->name);
    const bool is_dynamic = output->is_dynamic;
    const char *nrrds = is_dynamic ? ", Nrrd *lengths, Nrrd *data" : ", Nrrd *data";
    add_function(library,
                 (Function){is_dynamic ? DROPIN_GET_SEQUENCES : DROPIN_GET_OUTPUT, "bool ", "output_get", nrrds},
                 output, number);
    add_function(library,
                 (Function){is_dynamic ? DROPIN_SNAPSHOT_SEQUENCES : DROPIN_SNAPSHOT, "bool ", "snapshot", nrrds},
                 output, number);
}

/* ---- The whole ---- */

/* By the name that the loader used, which outlasts an upgrade, and not the file that this is a link to. */
static ExitStatus find_engine(Text *path)
{
    Dl_info about;
    const char *slash = dladdr(diderot_version(), &about) ? strrchr(about.dli_fname, '/') : NULL;
    char *given = slash ? strndup(about.dli_fname, (size_t)(slash + 1 - about.dli_fname)) : NULL;
    char *folder = given ? realpath(given, NULL) : NULL;
    if (folder)
        text_printf(path, "%s%s", folder, slash);
    free(given);
    free(folder);
    return path->length ? EXIT_OK : report_error("cannot find where libdiderot-jit is");
}

static void append_string(Text *text, const char *string) { text_append(text, string, strlen(string) + 1); }

/* The table comes first in the data, in the order that stubs.S expects. */
static void add_new_world(Library *library, const char *engine, const char *source)
{
    const Build *build = library->build;
    Object *object = &library->object;
    const char *name = symbol_name(library, "new_world", NULL);
    text_printf(&library->header, "/* NULL on failure. */\n%s_world_t *%s(void);\n", build->prefix, name);
    object_define_function(object, name, stub_new_world, (uintptr_t)stub_new_world_end - (uintptr_t)stub_new_world);
    object->table_word = object->code.length - sizeof(int32_t);

    static const char *const imports[] = {"dlopen", "dlsym", "dlerror", "warnx"};
    for (size_t i = 0; i < COUNT_OF(imports); i++)
        object_point_to_import(object, imports[i]);
    const char *const strings[] = {engine, DROPIN_ENTRY, "%s", build->source_path};
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        object_point_to_bytes(object, NULL, strings[i], strlen(strings[i]) + 1);
    /* The last of those goes on, as the program's description. */
    append_string(&object->code, source);
    for (size_t i = 0; i < build->option_count; i++)
        append_string(&object->code, build->options[i]);
    if (build->is_step_major)
        append_string(&object->code, DROPIN_STEP_MAJOR);
    append_string(&object->code, "");
}

static void begin_header(Library *library)
{
    const Build *build = library->build;
    text_printf(
        &library->header,
        "/* The C interface of a Diderot program, written by diderotc. Unless they answer a question, functions\n"
        " * that return a bool return true on failure. */\n"
        "#ifndef DIDEROTC_%s_H\n#define DIDEROTC_%s_H\n\n",
        build->prefix, build->prefix);
    text_printf(&library->header, "#define DIDEROT_%s_PRECISION\n#define DIDEROT_%s\n#define DIDEROT_TARGET_%s\n\n",
                library->is_double ? "DOUBLE" : "SINGLE", library->is_long_int ? "LONGINT" : "INT",
                build->target == TARGET_PARALLEL ? "PARALLEL" : "SEQUENTIAL");
    text_printf(&library->header,
                "#include <stdbool.h>\n#include <stdint.h>\n#include <string.h>\n\n#include <teem/nrrd.h>\n\n"
                "#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n"
                "typedef struct %s_struct_world %s_world_t;\n\n",
                build->prefix, build->prefix);
}

static void add_all(Library *library, const char *engine, const char *source, const diderot_program *program)
{
    begin_header(library);
    add_new_world(library, engine, source);
    for (size_t i = 0; i < COUNT_OF(world_functions); i++)
        add_function(library, world_functions[i], NULL, 0);
    for (size_t i = 0; i < diderot_program_input_count(program); i++)
        add_input(library, diderot_program_input(program, i), i);
    for (size_t i = 0; i < diderot_program_output_count(program); i++)
        add_output(library, diderot_program_output(program, i), i);
    text_printf(&library->header, "\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n");
}

ExitStatus library_write(const Build *build, const char *stem, const char *source, const diderot_program *program)
{
    Library library = {.build = build,
                       .is_double = diderot_internal_scalar_bytes(program, DIDEROT_KIND_REAL) == sizeof(double),
                       .is_long_int = diderot_internal_scalar_bytes(program, DIDEROT_KIND_INT) == sizeof(int64_t)};
    Text engine = {0};
    Text file = {0};
    ExitStatus status = find_engine(&engine);
    if (!status) {
        add_all(&library, engine.bytes, source, program);
        const char *twice = object_find_duplicate(&library.object);
        if (twice)
            status = report_error("two variables would both have the C name %s; rename one", twice);
    }
    if (!status)
        status = build_write(build, stem, ".h", &library.header, false);
    if (!status) {
        object_write_relocatable(&library.object, &file);
        status = build_write(build, stem, ".o", &file, false);
    }
    if (!status && !build->is_static) {
        object_write_shared(&library.object, &file);
        status = build_write(build, stem, ".so", &file, true);
    }
    text_free(&engine);
    text_free(&library.header);
    text_free(&library.name);
    object_free(&library.object);
    return status;
}
