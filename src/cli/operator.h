/* What the commands that apply an operator to a file share: their own flags beside the engine's options, their help,
 * and their input.
 *
 *     OperatorLine given;
 *     ExitStatus status = operator_parse(line, &syntax, &given);
 *     if (!status && !given.showed_help)
 *         status = perform(&given);
 *     operator_line_free(&given);
 */
#pragma once

#include <diderot/source.h>

#include "cli/command.h"

/* Written `--name VALUE` or `--name=VALUE`, anywhere on the line. It wins over an engine's option of its name. */
typedef struct {
    const char *name;        /* with its dashes */
    const char *placeholder; /* NULL for a switch */
    const char *help;
    const char *short_name; /* with its dash, or NULL */
    bool is_output;         /* it names a file to write, as --output always does */
} OperatorFlag;

// clang-format off
#define LIKE_FLAG {"--like", "FILE", "sample a field on this image's grid"}
// clang-format on

typedef struct {
    const char *command, *operands;
    const char *about; /* lines for the help, examples included, with no final newline */
    const OperatorFlag *flags;
    size_t flag_count;
    bool takes_field; /* also --field, --kernel, --prefilter, --sigma, --border, and NAME=FILE or NAME=NUMBERS */
    bool takes_second_file;
    bool takes_many_files; /* each of which is then also a use of the flag OPERATOR_FILE */
} OperatorSyntax;

#define OPERATOR_FILE "FILE"

typedef struct {
    const OperatorFlag *flag; /* NULL for an operand */
    const char *text;         /* "" for a switch */
} OperatorWord;

typedef struct {
    const OperatorSyntax *syntax;
    const char *const *options; /* for the engine */
    const char *path;        /* the one operand that is no binding; never NULL after success, unless help was shown */
    const char *second_path; /* or NULL */
    OperatorWord *words;
    size_t word_count;
    bool showed_help;
} OperatorLine;

/* Also refuses an output that is the input. Call operator_line_free whatever this returns. */
ExitStatus operator_parse(CommandLine *line, const OperatorSyntax *syntax, OperatorLine *given);
void operator_line_free(OperatorLine *given);

/* The line as if it had only its `index`-th file: with the words before the first file, and those up to the next after
 * its own. Call operator_line_free whatever this returns. */
ExitStatus operator_line_of_file(const OperatorLine *given, size_t index, OperatorLine *own);

/* `name` has its dashes. The text of the flag's `index`-th use, or NULL. */
const char *operator_nth(const OperatorLine *given, const char *name, size_t index);
/* The text of its last use, or NULL. */
const char *operator_text(const OperatorLine *given, const char *name);
/* From `least` to `most` numbers between commas or spaces, none of them NaN. If the flag is absent, `numbers` stay and
 * `*count` is 0. `count` may be NULL. */
ExitStatus operator_numbers(const OperatorLine *given, const char *name, size_t least, size_t most, double *numbers,
                            size_t *count);
/* A whole number from 1 on. If the flag is absent, `*count` stays. */
ExitStatus operator_count(const OperatorLine *given, const char *name, int64_t *count);
/* Reads such numbers from any text, and stores at most `most` of them. Returns their count, or 0 if it is no list. */
size_t read_numbers(const char *text, size_t most, double *numbers);

typedef struct {
    diderot_array *array; /* the file */
    diderot_field *field; /* NULL unless one of the field's flags was given */
    diderot_binding *bindings;
    size_t binding_count;
    diderot_source *source;
} OperatorInput;

/* Whether one of the field's flags was given. */
bool operator_wants_field(const OperatorLine *given);
/* Loads the file and makes the field, in which the file is F. Call operator_input_free whatever this returns. */
ExitStatus operator_load(const OperatorLine *given, OperatorInput *input);
/* The file that a flag names; `*array` stays NULL without the flag. */
ExitStatus operator_load_flag(const OperatorLine *given, const char *name, diderot_array **array);
/* Makes the input's source of `field` on the grid of --like or of the file, or else of `array`. */
ExitStatus operator_source(const OperatorLine *given, OperatorInput *input, diderot_array *array, diderot_field *field);
/* operator_load, and then the source of what it loaded. */
ExitStatus operator_load_source(const OperatorLine *given, OperatorInput *input);
/* Another expression on the same names. */
ExitStatus operator_field(const OperatorLine *given, OperatorInput *input, const char *expression,
                          diderot_field **field);
void operator_input_free(OperatorInput *input);

/* Fails now unless a PNG can be saved there. */
ExitStatus check_picture_path(const char *path);

/* A whole command: parses its line, calls `perform` with an empty input unless help was shown, and frees both. */
ExitStatus operator_perform(CommandLine *line, const OperatorSyntax *syntax,
                            ExitStatus (*perform)(const OperatorLine *given, OperatorInput *input));
