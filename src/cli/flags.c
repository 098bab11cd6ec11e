#include "cli/flags.h"

#include <stdlib.h>
#include <string.h>

#include "api/internal.h"

enum { HELP_COLUMN = 33 };

typedef struct {
    const char *short_name, *long_name;
    const char *placeholder; /* NULL for a switch */
    bool is_per_output;
    const char *help;
} Builtin;

static const Builtin builtins[] = {
    [FLAG_OUTPUT] = {"o", "output", "FILE", true, "the output's file; its extension picks the format"},
    [FLAG_LIMIT] = {"l", "limit", "N", false, "stop after N steps; 0 is no limit"},
    [FLAG_SNAPSHOT] = {"s", "snapshot", "N", false, "also save the outputs every N steps; 0 is never"},
    [FLAG_SNAPSHOT_PREFIX] = {"sp", "snapshot-prefix", "PREFIX", true, "name the snapshots PREFIX-NNNN.nrrd"},
    [FLAG_WORKERS] = {"n", "nworkers", "N", false, "use N threads"},
    [FLAG_PRINT] = {"print", "print", "FILE", false, "send what the program prints to FILE"},
    [FLAG_TIMING] = {"t", "timing", NULL, false, "print usr=SECONDS after the run"},
    [FLAG_VERBOSE] = {"v", "verbose", NULL, false, "report each stage on standard error"},
    [FLAG_HELP] = {"h", "help", NULL, false, "show the usage line, or this help"},
};

/* ---- Making ---- */

bool input_takes_file(const diderot_variable *input) { return input->is_dynamic || input->kind == DIDEROT_KIND_IMAGE; }

static size_t input_word_count(const diderot_variable *input)
{
    size_t count = 1;
    for (size_t axis = 0; axis < input->rank && !input_takes_file(input); axis++)
        count *= (size_t)input->shape[axis];
    return count;
}

/* `output` may be NULL. Returns NULL when memory runs out. */
static char *spell(const char *dashes, const char *name, const char *output)
{
    char *text = NULL;
    return asprintf(&text, "%s%s%s%s", dashes, name, output ? "-" : "", output ? output : "") < 0 ? NULL : text;
}

static bool add_input(Flags *flags, size_t index)
{
    const diderot_variable *input = diderot_program_input(flags->program, index);
    Flag *flag = &flags->items[flags->count++];
    *flag = (Flag){FLAG_INPUT, index, input_word_count(input), spell("-", input->name, NULL)};
    return flag->short_name;
}

static bool add_builtin(Flags *flags, FlagKind kind, size_t index, const char *output)
{
    const Builtin *builtin = &builtins[kind];
    Flag flag = {
        .kind = kind,
        .index = index,
        .word_count = builtin->placeholder ? 1 : 0,
        .short_name = spell("-", builtin->short_name, output),
        .long_name = spell("--", builtin->long_name, output),
        .is_unlisted = output && diderot_program_output_count(flags->program) == 1,
    };
    const bool is_spelt = flag.short_name && flag.long_name;
    if (is_spelt && flags_find(flags, flag.short_name)) {
        free(flag.short_name);
        flag.short_name = NULL;
    }
    flags->items[flags->count++] = flag;
    return is_spelt;
}

ExitStatus flags_make(const diderot_program *program, Flags *flags)
{
    const size_t inputs = diderot_program_input_count(program);
    const size_t outputs = diderot_program_output_count(program);
    *flags = (Flags){program, calloc(inputs + (FLAG_HELP * (outputs + 1)), sizeof(Flag))};
    bool is_made = flags->items;
    for (size_t i = 0; i < inputs && is_made; i++)
        is_made = add_input(flags, i);
    for (FlagKind kind = FLAG_OUTPUT; kind <= FLAG_HELP && is_made; kind++) {
        if (!builtins[kind].is_per_output || outputs == 1)
            is_made = add_builtin(flags, kind, 0, NULL);
        for (size_t i = 0; builtins[kind].is_per_output && i < outputs && is_made; i++)
            is_made = add_builtin(flags, kind, i, diderot_program_output(program, i)->name);
    }
    return is_made ? EXIT_OK : report_error("out of memory");
}

void flags_free(Flags *flags)
{
    for (size_t i = 0; i < flags->count; i++) {
        free(flags->items[i].short_name);
        free(flags->items[i].long_name);
    }
    free(flags->items);
}

/* ---- Finding ---- */

static bool is_spelling(const char *name, const char *word) { return name && strcmp(name, word) == 0; }

const Flag *flags_find(const Flags *flags, const char *word)
{
    for (size_t i = 0; i < flags->count; i++)
        if (is_spelling(flags->items[i].short_name, word) || is_spelling(flags->items[i].long_name, word))
            return &flags->items[i];
    return NULL;
}

const char *flags_near_miss(const Flags *flags, const char *word)
{
    const char **names = (const char **)calloc(2 * flags->count, sizeof *names);
    size_t count = 0;
    for (size_t i = 0; names && i < flags->count; i++) {
        if (flags->items[i].short_name)
            names[count++] = flags->items[i].short_name;
        if (flags->items[i].long_name)
            names[count++] = flags->items[i].long_name;
    }
    const char *best = diderot_internal_near_miss(word, names, count);
    free((void *)names);
    return best;
}

/* ---- Help ---- */

/* Returns the columns that it takes. */
static int show_input_words(const Flag *flag, const diderot_variable *input, FILE *out)
{
    static const char *const placeholders[] = {
        [DIDEROT_KIND_BOOL] = "BOOL",
        [DIDEROT_KIND_INT] = "INT",
        [DIDEROT_KIND_REAL] = "REAL",
        [DIDEROT_KIND_STRING] = "TEXT",
    };
    const char *placeholder = input_takes_file(input) ? "FILE" : placeholders[input->kind];
    if (flag->word_count > 3)
        return fprintf(out, "%s %s*%zu", flag->short_name, placeholder, flag->word_count);
    int columns = fprintf(out, "%s", flag->short_name);
    for (size_t i = 0; i < flag->word_count; i++)
        columns += fprintf(out, " %s", placeholder);
    return columns;
}

void flags_show_usage(const Flags *flags, const char *command, FILE *out)
{
    bool has_optional = false;
    fprintf(out, "usage: %s ", command);
    for (size_t i = 0; i < diderot_program_input_count(flags->program); i++) {
        const diderot_variable *input = diderot_program_input(flags->program, i);
        has_optional |= input->default_text != NULL;
        if (!input->default_text) {
            show_input_words(&flags->items[i], input, out);
            fputc(' ', out);
        }
    }
    fprintf(out, "%s[options] [--help]\n", has_optional ? "[inputs] " : "");
}

/* Moves on from `column` to where descriptions start. */
static void tabulate(int column, FILE *out)
{
    if (column + 2 > HELP_COLUMN)
        fprintf(out, "\n%*s", HELP_COLUMN, "");
    else
        fprintf(out, "%*s", HELP_COLUMN - column, "");
}

/* Each run of white space and control characters becomes one space. */
static void show_on_one_line(const char *text, FILE *out)
{
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        if (*at > ' ' || at[1] > ' ')
            fputc(*at > ' ' ? *at : ' ', out);
}

static void show_input(const Flag *flag, const diderot_variable *input, FILE *out)
{
    const int indent = fprintf(out, "  ");
    tabulate(indent + show_input_words(flag, input, out), out);
    if (input->description && *input->description) {
        show_on_one_line(input->description, out);
        fputc(' ', out);
    }
    fprintf(out, "(%s, %s", input->type, input->default_text ? "default " : "required");
    if (input->default_text)
        show_on_one_line(input->default_file ? input->default_file : input->default_text, out);
    fputs(")\n", out);
}

static void show_output(const diderot_variable *output, FILE *out)
{
    tabulate(fprintf(out, "  %s", output->name), out);
    if (output->is_dynamic)
        fprintf(out, "%s, saved as %s-len.nrrd and %s-data.nrrd\n", output->type, output->name, output->name);
    else
        fprintf(out, "%s, saved as %s.nrrd\n", output->type, output->name);
}

static void show_builtin(const Flag *flag, FILE *out)
{
    const Builtin *builtin = &builtins[flag->kind];
    int column = fprintf(out, "  ");
    if (flag->short_name)
        column += fprintf(out, "%s, ", flag->short_name);
    column += fprintf(out, "%s", flag->long_name);
    if (builtin->placeholder)
        column += fprintf(out, " %s", builtin->placeholder);
    tabulate(column, out);
    fprintf(out, "%s\n", builtin->help);
}

void flags_show_help(const Flags *flags, const char *command, FILE *out)
{
    const size_t inputs = diderot_program_input_count(flags->program);
    flags_show_usage(flags, command, out);
    if (inputs)
        fputs("\nInputs:\n", out);
    for (size_t i = 0; i < inputs; i++)
        show_input(&flags->items[i], diderot_program_input(flags->program, i), out);
    fputs("\nOutputs:\n", out);
    for (size_t i = 0; i < diderot_program_output_count(flags->program); i++)
        show_output(diderot_program_output(flags->program, i), out);
    fputs("\nOptions:\n", out);
    for (size_t i = inputs; i < flags->count; i++)
        if (!flags->items[i].is_unlisted)
            show_builtin(&flags->items[i], out);
}
