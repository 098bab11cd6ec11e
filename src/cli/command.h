/* What the commands of `diderot` share. Each is a row of the table in main.c. */
#pragma once

#include <limits.h>

#include "cli/arguments.h"

/* What follows the command's name. */
typedef struct {
    const char *const *words; /* those not yet read; ends with NULL */
    size_t word_count;        /* of all of them */
    char **options;           /* for the engine, as the C interface spells them; ends with NULL */
    size_t option_count;
    bool wants_help;
    const char **like;           /* gets the value of --like; NULL for a command that has no such option */
    const char **follow;         /* likewise, for --follow */
    CheckpointPlan *checkpoints; /* likewise, for --checkpoint and --checkpoint-every */
    char usage[PATH_MAX];        /* how a program's usage line starts */
} CommandLine;

bool is_help_flag(const char *word);
/* Checks `--NAME=VALUE` or `-CNAME=VALUE`, and adds it to the engine's options. */
ExitStatus command_add_option(CommandLine *line, const char *word);
/* Whether the word is like `12,40`, and so belongs to a --follow before it. */
bool names_a_strand(const char *word);
/* The same as command_add_option, or --help or a flag of `diderot run`. --follow may take the line's next word. */
ExitStatus command_read_flag(CommandLine *line, const char *word);
/* Reads options, and then the next other word, if there is one. After `--` that word may start with a dash. */
ExitStatus command_next_operand(CommandLine *line, const char **operand);
/* Reads the rest of the line, where options may stand anywhere. Free `*operands`, which ends with NULL unless it is
 * NULL itself after a failure. */
ExitStatus command_all_operands(CommandLine *line, const char ***operands);
/* Compiles the file that comes next. Leaves `launcher->program` NULL if it did not, for any reason. */
ExitStatus command_compile(CommandLine *line, const char *command, Launcher *launcher);

/* A command that returns with `wants_help` set gets the general help. One with help of its own leaves it unset. */
typedef ExitStatus CommandFunction(CommandLine *line);
CommandFunction trace_command, contour_command, cut_command, threshold_command, extrema_command, render_command;
CommandFunction run_command, check_command, emit_command, devices_command, repl_command, info_command, sweep_command;
CommandFunction glyphs_command, halos_command, nearest_command, histogram_command, statistics_command;
