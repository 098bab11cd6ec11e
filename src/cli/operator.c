#include "cli/operator.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "api/internal.h"

enum { HELP_COLUMN = 26 };

static const OperatorFlag field_flags[] = {
    {"--field", "EXPRESSION", "work on this field, in which the file is F, such as '|∇F|'"},
    {"--kernel", "NAME", "reconstruct images with this kernel (default: bspln3)"},
    {"--prefilter", NULL, "make a B-spline pass through the samples"},
    {"--sigma", "S", "first smooth with a Gaussian of this width, in world units"},
    {"--border", "MODE", "what lies outside an image: clamp (default), wrap, mirror or zero"},
};

static size_t count_flags(const OperatorSyntax *syntax)
{
    return syntax->flag_count + (syntax->takes_field ? sizeof field_flags / sizeof *field_flags : 0);
}

static const OperatorFlag *flag_at(const OperatorSyntax *syntax, size_t index)
{
    return index < syntax->flag_count ? &syntax->flags[index] : &field_flags[index - syntax->flag_count];
}

/* ---- Help ---- */

static void show_row(int column, const char *help)
{
    printf("%*s  %s\n", column < HELP_COLUMN ? HELP_COLUMN - column : 0, "", help);
}

static ExitStatus show_help(const OperatorSyntax *syntax)
{
    printf("usage: diderot %s [options] %s\n\n%s\n\nOptions:\n", syntax->command, syntax->operands, syntax->about);
    for (size_t i = 0; i < count_flags(syntax); i++) {
        const OperatorFlag *flag = flag_at(syntax, i);
        if (i == syntax->flag_count)
            printf("\nFields:\n");
        show_row(printf("  %s%s%s%s%s", flag->short_name ? flag->short_name : "", flag->short_name ? ", " : "",
                        flag->name, flag->placeholder ? " " : "", flag->placeholder ? flag->placeholder : ""),
                 flag->help);
    }
    if (syntax->takes_field)
        show_row(printf("  NAME=FILE, NAME=NUMBERS"), "another field, a real or a vector for the expression");
    printf("\n'diderot --help' lists the engine's options, such as --threads=N and --double.\n");
    return EXIT_OK;
}

/* ---- Reading ---- */

static bool spells(const char *name, const char *word)
{
    const size_t length = strcspn(word, "=");
    return name && strlen(name) == length && strncmp(name, word, length) == 0;
}

static const OperatorFlag *find_flag(const OperatorSyntax *syntax, const char *word)
{
    for (size_t i = 0; i < count_flags(syntax); i++)
        if (spells(flag_at(syntax, i)->name, word) || spells(flag_at(syntax, i)->short_name, word))
            return flag_at(syntax, i);
    return NULL;
}

/* A word that is none of the command's flags. */
static ExitStatus read_option(CommandLine *line, const OperatorSyntax *syntax, const char *word)
{
    static const char unknown[] = "unknown option";
    if (word[1] == '-' && (diderot_check_options((const char *[]){word + 2, NULL}) == DIDEROT_OK ||
                           strncmp(diderot_error_message(), unknown, strlen(unknown)) != 0))
        return command_add_option(line, word);
    const bool engine_has_near_miss = word[1] == '-' && strstr(diderot_error_message(), "did you mean");
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(word, "="), word);
    const char *names[64];
    size_t count = 0;
    for (; count < count_flags(syntax) && count < sizeof names / sizeof *names; count++)
        names[count] = flag_at(syntax, count)->name;
    const char *meant = diderot_internal_near_miss(name, names, count);
    if (meant)
        return report_misuse("unknown option '%s'; did you mean '%s'?", name, meant);
    if (engine_has_near_miss)
        return command_add_option(line, word);
    return report_misuse("unknown option '%s'; see 'diderot %s --help'", name, syntax->command);
}

static ExitStatus read_flag(CommandLine *line, const OperatorFlag *flag, const char *word, OperatorLine *given)
{
    const char *equals = strchr(word, '=');
    if (!flag->placeholder && equals)
        return report_misuse("'%s' takes no value", flag->name);
    if (flag->placeholder && !equals && !*line->words)
        return report_misuse("'%s' needs a value: %s %s", word, word, flag->placeholder);
    const char *text = "";
    if (flag->placeholder)
        text = equals ? equals + 1 : *line->words++;
    given->words[given->word_count++] = (OperatorWord){flag, text};
    return EXIT_OK;
}

static ExitStatus read_operand(const char *word, OperatorLine *given)
{
    static const OperatorFlag file = {OPERATOR_FILE};
    const size_t name_length = strcspn(word, "=/.");
    if (given->syntax->takes_field && name_length && word[name_length] == '=' && access(word, F_OK) != 0)
        given->words[given->word_count++] = (OperatorWord){NULL, word};
    else if (given->second_path)
        return report_misuse("'diderot %s' takes at most two files, but found a third, '%s'", given->syntax->command,
                             word);
    else if (given->path && given->syntax->takes_second_file)
        given->second_path = word;
    else if (given->syntax->takes_many_files)
        given->words[given->word_count++] = (OperatorWord){&file, given->path = word};
    else if (given->path)
        return report_misuse("'diderot %s' takes one file, but found '%s' after '%s'", given->syntax->command, word,
                             given->path);
    else
        given->path = word;
    return EXIT_OK;
}

static ExitStatus spare_input(const OperatorLine *given, const char *path)
{
    struct stat input, output;
    if (!path || stat(path, &input) != 0 || !S_ISREG(input.st_mode))
        return EXIT_OK;
    for (const OperatorWord *word = given->words; word < given->words + given->word_count; word++)
        if (word->flag && (word->flag->is_output || strcmp(word->flag->name, "--output") == 0) &&
            stat(word->text, &output) == 0 && input.st_dev == output.st_dev && input.st_ino == output.st_ino)
            return report_error("%s is the input, so it cannot be an output too", word->text);
    return EXIT_OK;
}

ExitStatus operator_parse(CommandLine *line, const OperatorSyntax *syntax, OperatorLine *given)
{
    *given = (OperatorLine){.syntax = syntax,
                            .options = (const char *const *)line->options,
                            .words = calloc(line->word_count + 1, sizeof(OperatorWord))};
    if (!given->words)
        return report_error("out of memory");
    ExitStatus status = EXIT_OK;
    for (bool has_flags = true; !status && *line->words;) {
        const char *word = *line->words++;
        const OperatorFlag *flag = find_flag(syntax, word);
        if (!has_flags || word[0] != '-' || !word[1]) {
            status = read_operand(word, given);
        } else if (strcmp(word, "--") == 0) {
            has_flags = false;
        } else if (is_help_flag(word)) {
            given->showed_help = true;
            return show_help(syntax);
        } else {
            status = flag ? read_flag(line, flag, word, given) : read_option(line, syntax, word);
        }
    }
    (void)diderot_impose_guards(given->options); /* for the readers that take no options */
    if (!status && !given->path)
        return report_misuse("'diderot %s' needs a file; see 'diderot %s --help'", syntax->command, syntax->command);
    if (!status)
        status = spare_input(given, given->path);
    return status ? status : spare_input(given, given->second_path);
}

ExitStatus operator_line_of_file(const OperatorLine *given, size_t index, OperatorLine *own)
{
    *own = *given;
    own->path = operator_nth(given, OPERATOR_FILE, index);
    own->words = calloc(given->word_count + 1, sizeof(OperatorWord));
    own->word_count = 0;
    if (!own->words)
        return report_error("out of memory");
    size_t files = 0;
    for (const OperatorWord *word = given->words; word < given->words + given->word_count; word++) {
        files += word->flag && strcmp(word->flag->name, OPERATOR_FILE) == 0;
        if (files == 0 || files == index + 1)
            own->words[own->word_count++] = *word;
    }
    return EXIT_OK;
}

void operator_line_free(OperatorLine *given) { free(given->words); }

ExitStatus operator_perform(CommandLine *line, const OperatorSyntax *syntax,
                            ExitStatus (*perform)(const OperatorLine *given, OperatorInput *input))
{
    OperatorLine given;
    OperatorInput input = {0};
    ExitStatus status = operator_parse(line, syntax, &given);
    if (!status && !given.showed_help)
        status = perform(&given, &input);
    operator_input_free(&input);
    operator_line_free(&given);
    return status;
}

/* ---- Asking ---- */

const char *operator_nth(const OperatorLine *given, const char *name, size_t index)
{
    for (const OperatorWord *word = given->words; word < given->words + given->word_count; word++)
        if (word->flag && strcmp(word->flag->name, name) == 0 && index-- == 0)
            return word->text;
    return NULL;
}

const char *operator_text(const OperatorLine *given, const char *name)
{
    const char *last = NULL;
    for (size_t i = 0; operator_nth(given, name, i); i++)
        last = operator_nth(given, name, i);
    return last;
}

size_t read_numbers(const char *text, size_t most, double *numbers)
{
    for (size_t count = 0;;) {
        char *end = NULL;
        const double number = strtod(text, &end);
        if (end == text || isnan(number) || (*end && *end != ',' && *end != ' '))
            return 0;
        if (count++ < most)
            numbers[count - 1] = number;
        text = end + strspn(end, " ");
        if (!*text)
            return count;
        text += *text == ',';
    }
}

ExitStatus operator_numbers(const OperatorLine *given, const char *name, size_t least, size_t most, double *numbers,
                            size_t *count)
{
    const char *text = operator_text(given, name);
    const size_t found = text ? read_numbers(text, most, numbers) : 0;
    if (count)
        *count = found;
    if (!text || (found && found >= least && found <= most))
        return EXIT_OK;
    if (most == 1)
        return report_misuse("'%s' expects a number, found '%s'", name, text);
    if (least == most)
        return report_misuse("'%s' expects %zu numbers between commas, found '%s'", name, most, text);
    return report_misuse("'%s' expects %zu to %zu numbers between commas, found '%s'", name, least, most, text);
}

ExitStatus operator_count(const OperatorLine *given, const char *name, int64_t *count)
{
    const char *text = operator_text(given, name);
    double number = 0;
    if (!text)
        return EXIT_OK;
    if (read_numbers(text, 1, &number) != 1 || number < 1 || number > 0x1p53 || number != (double)(int64_t)number)
        return report_misuse("'%s' expects a whole number from 1 on, found '%s'", name, text);
    *count = (int64_t)number;
    return EXIT_OK;
}
