/* An operator's file, and the fields that are made of it. */
#include <stdlib.h>
#include <string.h>

#include "cli/job.h"
#include "cli/operator.h"

static ExitStatus reconstruct(const OperatorLine *given, diderot_array *image, diderot_field **field)
{
    const char *kernel = operator_text(given, "--kernel");
    char sigma[128], border[128];
    const char *settings[4] = {0}, **next = settings;
    if (operator_text(given, "--prefilter"))
        *next++ = "prefilter";
    if (operator_text(given, "--sigma")) {
        snprintf(sigma, sizeof sigma, "sigma=%s", operator_text(given, "--sigma"));
        *next++ = sigma;
    }
    if (operator_text(given, "--border")) {
        snprintf(border, sizeof border, "border=%s", operator_text(given, "--border"));
        *next = border;
    }
    return report_status(diderot_field_from_image(image, 0, kernel ? kernel : "bspln3", settings, field));
}

static ExitStatus bind_value(const char *text, size_t count, diderot_binding *binding)
{
    double *numbers = calloc(count, sizeof *numbers);
    if (!numbers)
        return report_error("out of memory");
    read_numbers(text, count, numbers);
    const diderot_status status = diderot_array_wrap(numbers, DIDEROT_FLOAT64, count > 1, &(int64_t){(int64_t)count},
                                                     NULL, free, numbers, &binding->value);
    if (status)
        free(numbers);
    return report_status(status);
}

static ExitStatus bind_word(const OperatorLine *given, const char *word, diderot_binding *binding)
{
    const char *text = strchr(word, '=') + 1;
    binding->name = strndup(word, (size_t)(text - 1 - word));
    if (!binding->name)
        return report_error("out of memory");
    const size_t count = read_numbers(text, 0, NULL);
    if (count)
        return bind_value(text, count, binding);
    diderot_array *image = NULL;
    ExitStatus status = report_status(diderot_array_load_with_options(text, given->options, &image));
    if (!status)
        status = reconstruct(given, image, &binding->field);
    diderot_array_free(image);
    return status;
}

static ExitStatus bind_all(const OperatorLine *given, OperatorInput *input)
{
    input->bindings = calloc(given->word_count + 1, sizeof *input->bindings);
    if (!input->bindings)
        return report_error("out of memory");
    diderot_binding *file = &input->bindings[input->binding_count++];
    file->name = strdup("F");
    ExitStatus status = file->name ? reconstruct(given, input->array, &file->field) : report_error("out of memory");
    for (size_t i = 0; i < given->word_count && !status; i++)
        if (!given->words[i].flag)
            status = bind_word(given, given->words[i].text, &input->bindings[input->binding_count++]);
    return status;
}

ExitStatus operator_field(const OperatorLine *given, OperatorInput *input, const char *expression,
                          diderot_field **field)
{
    const ExitStatus status = input->bindings ? EXIT_OK : bind_all(given, input);
    if (status)
        return status;
    return report_status(
        diderot_field_from_expression(expression, input->binding_count, input->bindings, given->options, field));
}

bool operator_wants_field(const OperatorLine *given)
{
    return operator_text(given, "--field") || operator_text(given, "--kernel") || operator_text(given, "--prefilter") ||
           operator_text(given, "--sigma");
}

ExitStatus operator_load(const OperatorLine *given, OperatorInput *input)
{
    *input = (OperatorInput){0};
    if (strcmp(given->path, "-") == 0 && job_is_shared())
        return job_refuse("a file from standard input");
    const ExitStatus status =
        report_status(diderot_array_load_with_options(given->path, given->options, &input->array));
    if (status || !given->syntax->takes_field)
        return status;
    const char *expression = operator_text(given, "--field");
    if (operator_wants_field(given))
        return operator_field(given, input, expression ? expression : "F", &input->field);
    return EXIT_OK;
}

ExitStatus operator_load_flag(const OperatorLine *given, const char *name, diderot_array **array)
{
    const char *path = operator_text(given, name);
    return path ? report_status(diderot_array_load_with_options(path, given->options, array)) : EXIT_OK;
}

ExitStatus operator_source(const OperatorLine *given, OperatorInput *input, diderot_array *array, diderot_field *field)
{
    if (!field && operator_text(given, "--like"))
        return report_misuse("'--like' samples a field, so it needs '--field' or '--kernel'");
    diderot_array *like = NULL;
    ExitStatus status = operator_load_flag(given, "--like", &like);
    if (!status)
        status = report_status(field ? diderot_source_from_field(field, like ? like : input->array, &input->source)
                                     : diderot_source_from_image(array, &input->source));
    diderot_array_free(like);
    return status;
}

ExitStatus operator_load_source(const OperatorLine *given, OperatorInput *input)
{
    const ExitStatus status = operator_load(given, input);
    return status ? status : operator_source(given, input, input->array, input->field);
}

void operator_input_free(OperatorInput *input)
{
    diderot_source_free(input->source);
    for (size_t i = 0; i < input->binding_count; i++) {
        free((char *)input->bindings[i].name);
        diderot_field_free(input->bindings[i].field);
        diderot_array_free(input->bindings[i].value);
    }
    free(input->bindings);
    diderot_field_free(input->field);
    diderot_array_free(input->array);
}
