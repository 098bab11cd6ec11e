/* The `diderot` command. */
#include <stdlib.h>
#include <string.h>

#include "api/internal.h"
#include "cli/command.h"
#include "cli/job.h"

typedef struct {
    const char *name;
    CommandFunction *perform;
    const char *operands, *help;
    bool divides; /* its work between the ranks of a job */
} Command;

static const Command commands[] = {
    {"run", run_command, "[--watch] FILE [inputs]", "run a program and save its outputs; with --watch, after each edit",
     .divides = true},
    {"check", check_command, "FILE...", "report errors and warnings, and run nothing"},
    {"emit", emit_command, "ein|scalar|llvm|asm|spirv|ptx FILE [inputs]",
     "show a program at one stage of the compiler"},
    {"devices", devices_command, "", "list the devices that strands can run on"},
    {"repl", repl_command, "[FILE...]", "explore scans, expressions and programs interactively"},
    {"info", info_command, "FILE...", "show what the engine sees in an image or a table"},
    {"sweep", sweep_command, "FILE [inputs]", "run a program on lists, ranges or a table of inputs"},
    {"trace", trace_command, "FILE [OTHER]", "show what a traced run did, and what slowed it"},
    {"contour", contour_command, "FILE", "make an isosurface or contour lines", .divides = true},
    {"cut", cut_command, "FILE", "cut an image with a plane or a surface"},
    {"threshold", threshold_command, "FILE", "make the surface around the cells in a range of values"},
    {"glyphs", glyphs_command, "FILE", "make a mesh of arrows or ellipsoids"},
    {"halos", halos_command, "POINTS", "find friends-of-friends halos"},
    {"nearest", nearest_command, "POINTS", "find the nearest points, or those within a radius"},
    {"histogram", histogram_command, "FILE", "count values in bins"},
    {"statistics", statistics_command, "FILE", "show the range, mean and variance of values"},
    {"extrema", extrema_command, "FILE", "find maxima or minima, and the saddles and arcs between them",
     .divides = true},
    {"render", render_command, "FILE...", "draw volumes, images, meshes, points and graphs as a PNG"},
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
        fprintf(out, "  %-10s %s\n", commands[i].name, commands[i].help);
    fprintf(out,
            "\nOptions:\n%s  --like=FILE           for run: save outputs with the axes and the orientation of this "
            "image\n  --follow ROW,COL      for run: first show one strand's state and probes, step by "
            "step\n  --checkpoint=FILE     for run: save the run there now and then and when it is interrupted, and "
            "resume from it\n  --checkpoint-every=S  for run: the seconds between checkpoints (default: "
            "600)\n\n'diderot run FILE --help' lists a program's inputs, and options such as -o.\n",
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
    char name[32];
    snprintf(name, sizeof name, "'diderot %s'", command->name);
    const ExitStatus refusal = command->divides ? job_join() : job_refuse(name);
    if (refusal)
        return refusal;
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
    if (is_help_flag(words[0]) || strcmp(words[0], "help") == 0)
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
    job_begin();
    const ExitStatus status = dispatch((const char *const *)argv + 1, argc > 0 ? (size_t)argc - 1 : 0);
    return (int)job_leave(status ? status : report_flush());
}
