#include "cli/arguments.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "api/internal.h"
#include "cli/job.h"

static ExitStatus fail_with_usage(const Arguments *arguments)
{
    flags_show_usage(&arguments->flags, arguments->launcher->command, stderr);
    return EXIT_ERROR;
}

/* ---- Parsing ---- */

/* -h and --help count wherever they stand. */
static bool show_help_if_asked(const Arguments *arguments, const char *const *words)
{
    FILE *out = arguments->launcher->imitates_reference ? stderr : stdout;
    for (; *words; words++) {
        const Flag *flag = flags_find(&arguments->flags, *words);
        if (flag && flag->kind == FLAG_HELP) {
            const bool is_long = strcmp(*words, flag->long_name) == 0;
            (is_long ? flags_show_help : flags_show_usage)(&arguments->flags, arguments->launcher->command, out);
            return true;
        }
    }
    return false;
}

static bool is_engine_option(const char *word)
{
    if (strncmp(word, "--like=", strlen("--like=")) == 0 || strcmp(word, "--watch") == 0 ||
        strncmp(word, "--follow", strlen("--follow")) == 0 || is_checkpoint_flag(word))
        return true;
    return strncmp(word, "--", 2) == 0 ? !diderot_check_options((const char *[]){word + 2, NULL})
                                       : strncmp(word, "-C", 2) == 0 && strchr(word, '=');
}

static ExitStatus report_bare_word(const diderot_program *program, const char *word)
{
    for (size_t i = 0; i < diderot_program_input_count(program); i++) {
        const char *name = diderot_program_input(program, i)->name;
        const size_t length = strlen(name);
        if (strncmp(word, name, length) == 0 && word[length] == '=')
            return report_error("expected an option, found '%s'; write '-%s %s'", word, name, word + length + 1);
    }
    return report_error("expected an option, found '%s'", word);
}

static ExitStatus report_unknown(const Arguments *arguments, const char *word)
{
    const diderot_program *program = arguments->launcher->program;
    if (word[0] != '-')
        return report_bare_word(program, word);
    if (!arguments->launcher->imitates_reference && is_engine_option(word))
        return report_error("'%s' must come before the program's file", word);
    if (diderot_program_output_count(program) > 1 && (strcmp(word, "-o") == 0 || strcmp(word, "-sp") == 0))
        return report_error("the program has several outputs, so name one: %s-%s", word,
                            diderot_program_output(program, 0)->name);

    char *name = strndup(word, strcspn(word, "="));
    const char *meant = name ? flags_near_miss(&arguments->flags, name) : NULL;
    if (meant && strcmp(meant, name) == 0)
        report_error("a value is a separate word: write '%s %s'", name, word + strlen(name) + 1);
    else if (meant)
        report_error("unknown option '%s'; did you mean '%s'?", word, meant);
    else
        report_error("unknown option '%s'", word);
    free(name);
    return EXIT_ERROR;
}

/* How many of `words` belong to the flag before them. Numbers stop at the next flag, so that one too few is reported as
 * such, and they may also come all in one word. */
static size_t count_words(const Arguments *arguments, const Flag *flag, const char *const *words)
{
    const diderot_variable *input = diderot_program_input(arguments->launcher->program, flag->index);
    const bool is_text = flag->kind == FLAG_INPUT && input->kind == DIDEROT_KIND_STRING && !input->is_dynamic;
    if (!is_text && flag->word_count > 1 && words[0] && strpbrk(words[0], ", ") &&
        (!words[1] || flags_find(&arguments->flags, words[1])))
        return 1;
    size_t count = 0;
    while (count < flag->word_count && words[count] && (is_text || !flags_find(&arguments->flags, words[count])))
        count++;
    return count;
}

static ExitStatus read_count(const char *flag, const char *word, uint64_t *count)
{
    char *end = NULL;
    errno = 0;
    *count = strtoull(word, &end, 10);
    if (word[0] < '0' || word[0] > '9' || *end || errno)
        return report_error("%s: expected a whole number, 0 or more, found '%s'", flag, word);
    return EXIT_OK;
}

static ExitStatus read_workers(const char *flag, const char *word, uint32_t *workers)
{
    enum { MOST = 1024 };
    uint64_t wanted = 0;
    const ExitStatus status = read_count(flag, word, &wanted);
    const long cpus = sysconf(_SC_NPROCESSORS_ONLN);
    const uint32_t most = cpus > 0 && cpus < MOST ? (uint32_t)cpus : MOST;
    *workers = wanted > most ? most : wanted ? (uint32_t)wanted : 1;
    return status;
}

/* `words[0]` is the flag, and `count` more belong to it. */
static ExitStatus apply(Arguments *arguments, const Flag *flag, const char *const *words, size_t count)
{
    if (flag->word_count && !count)
        return flag->word_count == 1 ? report_error("%s needs a value", words[0])
                                     : report_error("%s needs %zu values", words[0], flag->word_count);
    switch (flag->kind) {
    case FLAG_INPUT: arguments->inputs[flag->index] = (InputWords){words + 1, count}; break;
    case FLAG_OUTPUT: arguments->outputs[flag->index].path = words[1]; break;
    case FLAG_SNAPSHOT_PREFIX: arguments->outputs[flag->index].snapshot_prefix = words[1]; break;
    case FLAG_LIMIT: return read_count(words[0], words[1], &arguments->limit);
    case FLAG_SNAPSHOT: return read_count(words[0], words[1], &arguments->snapshot_period);
    case FLAG_WORKERS: return read_workers(words[0], words[1], &arguments->workers);
    case FLAG_PRINT: arguments->print_path = words[1]; break;
    case FLAG_TIMING: arguments->timing = true; break;
    case FLAG_VERBOSE: arguments->verbose = true; break;
    case FLAG_HELP: break;
    }
    return EXIT_OK;
}

ExitStatus arguments_parse(const Launcher *launcher, const char *const *words, Arguments *arguments)
{
    *arguments = (Arguments){
        .launcher = launcher,
        .inputs = calloc(diderot_program_input_count(launcher->program) + 1, sizeof(InputWords)),
        .outputs = calloc(diderot_program_output_count(launcher->program), sizeof(OutputNames)),
        .snapshot_period = launcher->snapshot_period,
    };
    if (!arguments->inputs || !arguments->outputs)
        return report_error("out of memory");
    if (flags_make(launcher->program, &arguments->flags))
        return EXIT_ERROR;
    arguments->showed_help = show_help_if_asked(arguments, words);
    while (*words && !arguments->showed_help) {
        const Flag *flag = flags_find(&arguments->flags, *words);
        const size_t count = flag ? count_words(arguments, flag, words + 1) : 0;
        if (flag ? apply(arguments, flag, words, count) : report_unknown(arguments, *words))
            return fail_with_usage(arguments);
        words += 1 + count;
    }
    return EXIT_OK;
}

void arguments_free(Arguments *arguments)
{
    flags_free(&arguments->flags);
    free(arguments->inputs);
    free(arguments->outputs);
}

/* ---- Setting inputs ---- */

ExitStatus arguments_check_required(const Arguments *arguments)
{
    const diderot_program *program = arguments->launcher->program;
    ExitStatus status = EXIT_OK;
    for (size_t i = 0; i < diderot_program_input_count(program); i++) {
        const diderot_variable *input = diderot_program_input(program, i);
        if (!input->default_text && !arguments->inputs[i].words)
            status = report_error("input '%s' (%s) has no default, so set it with -%s", input->name, input->type,
                                  input->name);
    }
    return status ? fail_with_usage(arguments) : EXIT_OK;
}

/* The reference's executables pass real defaults through text with six digits, and programs' outputs show it. */
static ExitStatus set_rounded_default(diderot_world *world, const diderot_variable *input, size_t count)
{
    const void *reals = diderot_array_data(input->default_value);
    const bool is_double = diderot_array_sample_type(input->default_value) == DIDEROT_FLOAT64;
    enum { WIDTH = 16 };
    char *text = calloc(count + 1, WIDTH);
    if (!text)
        return report_error("out of memory");
    for (size_t i = 0, used = 0; i < count; i++)
        used += (size_t)snprintf(text + used, WIDTH, "%g ",
                                 is_double ? ((const double *)reals)[i] : ((const float *)reals)[i]);
    const ExitStatus status = report_status(diderot_world_set_text(world, input->name, text));
    free(text);
    return status;
}

static ExitStatus set_input(const Arguments *arguments, diderot_world *world, size_t index)
{
    const diderot_variable *input = diderot_program_input(arguments->launcher->program, index);
    const InputWords *given = &arguments->inputs[index];
    if (given->words && input_takes_file(input) && strcmp(given->words[0], "-") == 0 && job_is_shared())
        return job_refuse("a file from standard input");
    if (given->words)
        return report_status(diderot_internal_set_words(world, input->name, given->words, given->count));
    if (arguments->launcher->imitates_reference && input->kind == DIDEROT_KIND_REAL && input->default_value)
        return set_rounded_default(world, input, arguments->flags.items[index].word_count);
    return EXIT_OK;
}

ExitStatus arguments_make_world(const Arguments *arguments, diderot_world **world)
{
    diderot_program *program = arguments->launcher->program;
    char threads[32];
    snprintf(threads, sizeof threads, "threads=%u", arguments->workers);
    const char *const options[] = {arguments->workers ? threads : NULL, NULL};
    ExitStatus status = report_status(diderot_world_new(program, options, world));
    /* Numbers first, so that a slip is reported before a large file is read. */
    for (size_t i = 0; i < diderot_program_input_count(program) && !status; i++)
        if (!input_takes_file(diderot_program_input(program, i)) && set_input(arguments, *world, i))
            status = fail_with_usage(arguments);
    for (size_t i = 0; i < diderot_program_input_count(program) && !status; i++)
        if (input_takes_file(diderot_program_input(program, i)))
            status = set_input(arguments, *world, i);
    return status;
}
