/* What diderotc needs of the library before there is a world. */
#include <string.h>

#include "api/handles.h"
#include "api/internal.h"
#include "base/mode.h"
#include "image/file.h"
#include "image/view.h"

size_t diderot_internal_scalar_bytes(const diderot_program *program, diderot_kind kind)
{
    const Module *module = program_module(program);
    return kind == DIDEROT_KIND_REAL ? module->real_bytes : module->int_bytes;
}

static diderot_status check_image(const Module *module, const ImageSlot *slot)
{
    Array *array = NULL;
    Image image = {0};
    diderot_status status = array_load(slot->file, &array);
    if (!status)
        status = array_as_image(array, &slot->type, module->real_bytes, &image);
    array_release(image.array);
    array_release(array);
    return status;
}

diderot_status diderot_internal_check_images(const diderot_program *program)
{
    IN_OWN_MODE;
    ENSURE_STACK(diderot_internal_check_images, program);
    const Module *module = program_module(program);
    if (program->options.limits.forbids_files)
        return DIDEROT_OK;
    Text errors = {0};
    list_each (slot, module->images)
        if (slot->input < 0 && strcmp(slot->file, "-") != 0 && check_image(module, slot))
            diag_format(&module->source, &(Diagnostic){SEVERITY_ERROR, slot->span, error_message()}, &errors);
    diderot_status status = errors.failed ? fail_out_of_memory() : DIDEROT_OK;
    if (!status && errors.length)
        status = fail(DIDEROT_ERR_FILE, "%.*s", (int)errors.length - 1, errors.bytes);
    text_free(&errors);
    return status;
}
