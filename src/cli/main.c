/* The `diderot` command. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "api/internal.h"
#include "cli/runner.h"
#include "cli/source.h"

/* What follows the command's name. */
typedef struct {
    const char *const *words; /* those not yet read; ends with NULL */
    size_t word_count;        /* of all of them */
    char **options;           /* for the engine, as the C interface spells them; ends with NULL */
    size_t option_count;
    bool wants_help;
    char usage[PATH_MAX]; /* how a program's usage line starts */
} CommandLine;

static bool is_help(const char *word) { return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0; }

static ExitStatus add_option(CommandLine *line, const char *word)
{
    if (word[1] != '-' && word[1] != 'C')
        return report_misuse(
            "unknown option '%s'; the engine's options start with two dashes, and a program's own come "
            "after its file",
            word);
    char *option = NULL;
    if (asprintf(&option, "%s%s", word[1] == 'C' ? "const=" : "", word + 2) < 0)
        return report_error("out of memory");
    line->options[line->option_count++] = option;
    return report_status(diderot_internal_check_options((const char *[]){option, NULL}));
}

/* Reads options, and then the next other word, if there is one. After `--` that word may start with a dash. */
static ExitStatus next_operand(CommandLine *line, const char **operand)
{
    ExitStatus status = EXIT_OK;
    while (!status && *line->words && (*line->words)[0] == '-' && (*line->words)[1]) {
        const char *word = *line->words++;
        if (strcmp(word, "--") == 0)
            break;
        if (is_help(word))
            line->wants_help = true;
        else
            status = add_option(line, word);
    }
    *operand = *line->words ? *line->words++ : NULL;
    return status;
}

/* ---- Commands. Each returns at once when it finds that help is wanted. ---- */

/* Compiles the file that comes next. Leaves `launcher->program` NULL if it did not, for any reason. */
static ExitStatus prepare(CommandLine *line, const char *command, Launcher *launcher)
{
    const char *path = NULL;
    const ExitStatus status = next_operand(line, &path);
    if (status || line->wants_help)
        return status;
    if (!path)
        return report_misuse("'diderot %s' needs a program's file; see 'diderot --help'", command);
    snprintf(line->usage, sizeof line->usage, "diderot %s %s", command, path);
    launcher->command = line->usage;
    return source_compile(path, (const char *const *)line->options, &launcher->program);
}

static ExitStatus run(CommandLine *line)
{
    Launcher launcher = {.is_step_major = true};
    ExitStatus status = prepare(line, "run", &launcher);
    if (launcher.program)
        status = run_program(&launcher, line->words);
    diderot_program_free(launcher.program);
    return status;
}

static ExitStatus check(CommandLine *line)
{
    /* Options may stand anywhere and hold for every file, so a first pass collects them. */
    const char **paths = (const char **)calloc(line->word_count + 1, sizeof *paths);
    if (!paths)
        return report_error("out of memory");
    ExitStatus status = EXIT_OK;
    for (size_t count = 0; !status && *line->words; count++)
        status = next_operand(line, &paths[count]);
    if (!status && !line->wants_help && !paths[0])
        status = report_misuse("'diderot check' needs a program's file; see 'diderot --help'");
    const bool can_go_on = !status && !line->wants_help;
    for (const char **path = paths; can_go_on && *path; path++) {
        diderot_program *program = NULL;
        if (source_compile(*path, (const char *const *)line->options, &program))
            status = EXIT_ERROR;
        diderot_program_free(program);
    }
    free((void *)paths);
    return status;
}

static ExitStatus show_listing(const Launcher *launcher, const char *const *words, diderot_internal_stage stage)
{
    Arguments arguments;
    diderot_world *world = NULL;
    char *listing = NULL;
    ExitStatus status = arguments_parse(launcher, words, &arguments);
    if (!status && !arguments.showed_help)
        status = arguments_make_world(&arguments, &world);
    if (!status && world)
        status = report_status(diderot_internal_list(world, stage, &listing));
    if (listing)
        fputs(listing, stdout);
    free(listing);
    diderot_world_free(world);
    arguments_free(&arguments);
    return status;
}

static ExitStatus emit(CommandLine *line)
{
    static const char *const spellings[] = {
        [DIDEROT_STAGE_EIN] = "emit ein",
        [DIDEROT_STAGE_SCALAR] = "emit scalar",
        [DIDEROT_STAGE_LLVM] = "emit llvm",
        [DIDEROT_STAGE_ASM] = "emit asm",
    };
    const char *name = NULL;
    ExitStatus status = next_operand(line, &name);
    if (status || line->wants_help)
        return status;
    if (!name)
        return report_misuse("'diderot emit' needs a stage and a program's file; see 'diderot --help'");
    diderot_internal_stage stage = DIDEROT_STAGE_EIN;
    while (stage <= DIDEROT_STAGE_ASM && strcmp(spellings[stage] + strlen("emit "), name) != 0)
        stage++;
    if (stage > DIDEROT_STAGE_ASM)
        return report_misuse("'diderot emit' expects ein, scalar, llvm or asm, found '%s'", name);
    Launcher launcher = {0};
    status = prepare(line, spellings[stage], &launcher);
    if (launcher.program)
        status = show_listing(&launcher, line->words, stage);
    diderot_program_free(launcher.program);
    return status;
}

/* ---- Choosing one ---- */

typedef struct {
    const char *name;
    ExitStatus (*perform)(CommandLine *line);
    const char *operands, *help;
} Command;

static const Command commands[] = {
    {"run", run, "FILE [inputs]", "compile a program, run it and save its outputs"},
    {"check", check, "FILE...", "report errors and warnings, and run nothing"},
    {"emit", emit, "ein|scalar|llvm|asm FILE [inputs]", "show a program at one stage of the compiler"},
};

enum { COMMAND_COUNT = sizeof commands / sizeof commands[0] };

static ExitStatus show_help(FILE *out)
{
    char *options = diderot_internal_options_help();
    if (!options)
        return report_error("out of memory");
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        fprintf(out, "%s diderot %s [options] %s\n", i ? "      " : "usage:", commands[i].name, commands[i].operands);
    fputs("       diderot --help | --version\n\nCommands:\n", out);
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        fprintf(out, "  %-6s %s\n", commands[i].name, commands[i].help);
    fprintf(out, "\nOptions:\n%s\n'diderot run FILE --help' lists a program's inputs, and options such as -o.\n",
            options);
    free(options);
    return EXIT_OK;
}

static ExitStatus report_unknown_command(const char *word)
{
    const char *names[COMMAND_COUNT + 2] = {"--help", "--version"};
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        names[i + 2] = commands[i].name;
    const char *meant = diderot_internal_near_miss(word, names, COMMAND_COUNT + 2);
    if (meant)
        return report_misuse("unknown command '%s'; did you mean '%s'?", word, meant);
    if (strstr(word, ".diderot"))
        return report_misuse("unknown command '%s'; did you mean 'diderot run %s'?", word, word);
    return report_misuse("unknown command '%s'; see 'diderot --help'", word);
}

static ExitStatus perform(const Command *command, const char *const *words, size_t count)
{
    CommandLine line = {.words = words, .word_count = count, .options = (char **)calloc(count + 1, sizeof(char *))};
    if (!line.options)
        return report_error("out of memory");
    const ExitStatus status = command->perform(&line);
    for (size_t i = 0; i < line.option_count; i++)
        free(line.options[i]);
    free((void *)line.options);
    return !status && line.wants_help ? show_help(stdout) : status;
}

static ExitStatus dispatch(const char *const *words, size_t count)
{
    if (!count) {
        show_help(stderr);
        return EXIT_USAGE;
    }
    if (is_help(words[0]) || strcmp(words[0], "help") == 0)
        return show_help(stdout);
    if (strcmp(words[0], "--version") == 0) {
        printf("diderot %s\n", diderot_version());
        return EXIT_OK;
    }
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        if (strcmp(words[0], commands[i].name) == 0)
            return perform(&commands[i], words + 1, count - 1);
    return report_unknown_command(words[0]);
}

int main(int argc, char **argv)
{
    const ExitStatus status = dispatch((const char *const *)argv + 1, argc > 0 ? (size_t)argc - 1 : 0);
    return (int)(status ? status : report_flush());
}
