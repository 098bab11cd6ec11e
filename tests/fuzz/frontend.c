/* Text, through the lexer, the parser, the checker and the lowering, to diagnostics or the scalar IR. The same text
 * also goes to the other readers of the language: the REPL's outline, a field's expression, and inputs' values. */
#include <diderot/field.h>
#include <string.h>

#include "api/internal.h"
#include "compiling.h"
#include "fuzz.h"

static void outline(const char *source, int dialect)
{
    diderot_internal_outline *made = NULL;
    if (!succeeded(diderot_internal_outline_new(source, dialect, &made)))
        return;
    for (uint32_t i = 0; i < made->count; i++)
        PROMISE(made->items[i].begin <= made->items[i].end && made->items[i].end <= strlen(source));
    diderot_internal_outline_free(made);
}

static void define_field(const char *expression, const char *const *options)
{
    static const float samples[4][4][4];
    static const double vector[3];
    diderot_array *image = NULL;
    diderot_binding bindings[] = {{"F"}, {"v"}};
    PROMISE(!diderot_array_wrap(samples, DIDEROT_FLOAT32, 3, (int64_t[]){4, 4, 4}, NULL, NULL, NULL, &image));
    PROMISE(!diderot_array_wrap(vector, DIDEROT_FLOAT64, 1, (int64_t[]){3}, NULL, NULL, NULL, &bindings[1].value));
    PROMISE(!diderot_field_from_image(image, 3, "bspln5", NULL, &bindings[0].field));
    diderot_field *field = NULL;
    succeeded(diderot_field_from_expression(expression, 2, bindings, options, &field));
    diderot_field_free(field);
    diderot_field_free(bindings[0].field);
    diderot_array_free(bindings[1].value);
    diderot_array_free(image);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Attempt attempt;
    attempt_begin(&attempt, data, size);
    if (!attempt.program) {
        outline(attempt.source, strstr(attempt.source, "#version 1") ? 1 : 2);
        if (!strchr(attempt.source, ';'))
            define_field(attempt.source, attempt.options);
    }
    diderot_world *world = attempt_world(&attempt);
    if (world && strstr(attempt.source, "--emit")) {
        list_stage(world, DIDEROT_STAGE_EIN);
        list_stage(world, DIDEROT_STAGE_SCALAR);
    }
    diderot_world_free(world);
    attempt_end(&attempt);
    return 0;
}
