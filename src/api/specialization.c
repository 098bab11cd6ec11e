/* The machine code that a program keeps for its worlds. */
#include <stdlib.h>
#include <string.h>

#include "api/devices.h"

typedef struct Specialization {
    struct Specialization *next;
    Code *code;
    uint32_t lanes; /* as it was asked for, so 0 for the widest */
    bool keeps_empty_space;
    struct DeviceChoice device;
    bool has_no_queue;
    char *cpu; /* "" for the host */
    ImageFormat formats[];
} Specialization;

static size_t format_bytes(const diderot_program *program)
{
    return program_module(program)->images.count * sizeof(ImageFormat);
}

static const char *cpu_key(const Options *options) { return options->cpu ? options->cpu : ""; }

static const Code *find_code(const diderot_program *program, const Options *options, const ImageFormat *formats)
{
    const size_t bytes = format_bytes(program);
    for (const Specialization *kept = program->specializations; kept; kept = kept->next)
        if (kept->lanes == options->lanes && kept->keeps_empty_space == options->keeps_empty_space &&
            kept->device.is_opencl == options->device.is_opencl && kept->device.number == options->device.number &&
            kept->has_no_queue == options->has_no_queue && strcmp(kept->cpu, cpu_key(options)) == 0 &&
            (!bytes || memcmp(kept->formats, formats, bytes) == 0))
            return kept->code;
    return NULL;
}

static diderot_status add_code(diderot_program *program, const Options *options, const ImageFormat *formats,
                               const Code **code, bool *was_cached)
{
    const size_t bytes = format_bytes(program);
    Specialization *made = calloc(1, sizeof *made + bytes);
    char *cpu = strdup(cpu_key(options));
    Text meaning = {0};
    options_describe_program(&program->options, &meaning);
    BackendOptions backend = backend_options(options);
    backend.program_options = text_string(&meaning);
    diderot_status status = made && cpu && !meaning.failed ? DIDEROT_OK : fail_out_of_memory();
    if (!status && options->device.is_opencl && program_module(program)->strand_name)
        status =
            compile_for_device(program->scalar, formats, options, backend.program_options, &made->code, was_cached);
    else if (!status)
        status = backend_compile(program->scalar, formats, &backend, &made->code, was_cached);
    text_free(&meaning);
    if (status) {
        free(made);
        free(cpu);
        return status;
    }
    made->lanes = options->lanes;
    made->keeps_empty_space = options->keeps_empty_space;
    made->device = options->device;
    made->has_no_queue = options->has_no_queue;
    made->cpu = cpu;
    if (bytes)
        memcpy(made->formats, formats, bytes);
    made->next = program->specializations;
    program->specializations = made;
    *code = made->code;
    return DIDEROT_OK;
}

diderot_status specialize(diderot_program *program, const Options *options, const ImageFormat *formats,
                          const Code **code, bool *was_ready)
{
    *code = find_code(program, options, formats);
    *was_ready = *code != NULL;
    if (*was_ready)
        return DIDEROT_OK;
    diderot_status status = guard_lock(&program->generating);
    if (status)
        return status;
    *code = find_code(program, options, formats); /* Another thread may have made it meanwhile. */
    status = *code ? DIDEROT_OK : add_code(program, options, formats, code, was_ready);
    process_unlock(&program->generating);
    return status;
}

void specializations_free(diderot_program *program)
{
    for (Specialization *kept = program->specializations, *next = NULL; kept; kept = next) {
        next = kept->next;
        device_code_free(kept->code->device);
        backend_free(kept->code);
        free(kept->cpu);
        free(kept);
    }
}

uint64_t diderot_program_specialization_count(const diderot_program *program)
{
    uint64_t count = 0;
    for (const Specialization *kept = program ? program->specializations : NULL; kept; kept = kept->next)
        count++;
    return count;
}
