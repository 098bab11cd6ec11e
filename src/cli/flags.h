/* The options that a program's command line has, and their help. */
#pragma once

#include <stdio.h>

#include "cli/report.h"

typedef enum {
    FLAG_INPUT,
    FLAG_OUTPUT,
    FLAG_LIMIT,
    FLAG_SNAPSHOT,
    FLAG_SNAPSHOT_PREFIX,
    FLAG_WORKERS,
    FLAG_PRINT,
    FLAG_TIMING,
    FLAG_VERBOSE,
    FLAG_HELP,
} FlagKind;

typedef struct {
    FlagKind kind;
    size_t index;      /* of its input or output */
    size_t word_count; /* that follow it */
    char *short_name;  /* with its dash; NULL if an input has taken it */
    char *long_name;   /* with its dashes; NULL for an input */
    bool is_unlisted;  /* -o-NAME, where plain -o will do */
} Flag;

typedef struct {
    const diderot_program *program;
    Flag *items; /* the inputs first, in their order */
    size_t count;
} Flags;

bool input_takes_file(const diderot_variable *input);

/* Call flags_free whatever this returns. */
ExitStatus flags_make(const diderot_program *program, Flags *flags);
void flags_free(Flags *flags);

/* NULL if `word` is none of them. */
const Flag *flags_find(const Flags *flags, const char *word);
/* The spelling that `word` was probably meant to be, or NULL. */
const char *flags_near_miss(const Flags *flags, const char *word);

/* One line, with the required inputs. */
void flags_show_usage(const Flags *flags, const char *command, FILE *out);
/* The usage line, and then every input, output and option. */
void flags_show_help(const Flags *flags, const char *command, FILE *out);
