/* The commands that start with a colon. Each is a row of the table in commands.c. */
#pragma once

#include "cli/repl/session.h"

/* `operand` is the rest of the line, without the spaces around it. */
typedef ExitStatus Action(Session *s, Excerpt operand);

/* What Tab offers after the command's name. */
typedef enum { TAKES_NOTHING, TAKES_NAMES, TAKES_FILE, TAKES_NAME_AND_FILE, TAKES_TOPIC } Takes;

typedef struct {
    const char *name;
    const char *operands; /* in brackets if they may be left out */
    Takes takes;
    Action *perform;
    const char *help, *details; /* the latter may be NULL */
} ReplCommand;

/* Ends with a row that has no name. */
extern const ReplCommand repl_commands[];

/* By its name, or by a prefix of just one name; otherwise NULL. */
const ReplCommand *find_command(const char *name, size_t length);
ExitStatus perform_command(Session *s, Excerpt line);
/* Takes the first word off `rest`. It is empty if there is none. */
Excerpt take_word(Excerpt *rest);
/* Without its quotes, if it has any, and with `~/` replaced. */
const char *excerpt_path(Session *s, Excerpt excerpt);

/* ---- loading.c ---- */

/* A program, a script for the REPL, or an image. */
ExitStatus load_path(Session *s, const char *path);
/* Writes the definitions and the program to a new file. */
ExitStatus save_source(Session *s, const char *path);
Action load_action, list_action, forget_action;

/* ---- running.c ---- */

/* Tells of the inputs and outputs of a program that is complete. */
ExitStatus announce_program(Session *s);
/* Compiles the program if it has changed. */
ExitStatus prepare_program(Session *s);
void running_free(Running *running);
Action set_action, inputs_action, start_action, step_action, run_action;

/* ---- results.c ---- */

/* NULL if the compiled program has no output of that name, or there is no such program. */
const diderot_variable *find_output_variable(const Session *s, const char *name);
/* The values of an output as they are now. NULL stands for the first. */
ExitStatus fetch_output(Session *s, const char *name, const diderot_variable **output, diderot_array **array);
ExitStatus show_output_summary(Session *s, const char *name);
Action strand_action, follow_action, save_action;

/* ---- show.c and listings.c ---- */

Action show_action, ein_action, asm_action;

/* ---- help.c ---- */

typedef void NameVisitor(void *context, const char *name, size_t length);
/* Builtins that are spelt with letters, kernels, and keywords. */
void visit_language_names(NameVisitor *visit, void *context);
bool is_builtin(const char *name);
Action help_action;

/* ---- symbols.c ---- */

typedef struct {
    const char *name; /* with its backslash */
    const char *symbol;
} SymbolName;

/* Ends with a row that has no name. */
extern const SymbolName symbol_names[];
/* Appends a line, with `\nabla` and the like replaced outside strings and comments. */
void append_with_symbols(Text *text, const char *line, size_t length);
