/* What the parts of the REPL share.
 *
 * A session is a list of definitions, kept as the text that was typed. For each line, those that it needs are composed
 * into a small program, which is compiled and run. Nothing else is remembered but the files that have been read. */
#pragma once

#include <stdio.h>
#include <sys/stat.h>

#include "api/internal.h"
#include "base/diagnostics.h"
#include "cli/report.h"

/* All that has come from the keyboard, a pipe or one file. It only grows, so offsets and line numbers last. */
typedef struct {
    const char *name;
    Text text;
    uint32_t pending; /* where the entry that is being read begins */
} Stream;

/* A declaration, an expression or a part of a program. The offsets in `item` count from `base` in the stream. */
typedef struct {
    diderot_internal_item item;
    const Stream *stream; /* NULL if the prefix is all */
    uint32_t base;
    const char *prefix;  /* generated text, such as the "var " that makes an assignment a declaration */
    const char *type;    /* as it was last checked; NULL for a function, or while it is broken */
    const char *setting; /* of an input, from :set */
    bool is_in_program, is_broken;
    uint64_t visit;    /* the last walk over the definitions that came here */
    bool is_dependent; /* what that walk found */
} Definition;

typedef LIST(Definition *) Definitions;

typedef struct {
    const char *path;
    struct stat identity;
    diderot_array *array;
    bool has_range;
    double least, greatest;
} LoadedFile;

/* A stretch of composed text that is a copy of the user's. */
typedef struct {
    uint32_t at, length;
    const Stream *stream;
    uint32_t origin;
} Piece;

/* A program that the REPL has put together. */
typedef struct {
    Arena *arena;
    int dialect;
    LIST(char) text; /* with a NUL after it */
    LIST(Piece) pieces;
    Definitions used;
    LoadedFile *image; /* the first of those with the most axes that its world was given, or NULL */
} Composition;

enum { PART_COUNT = DIDEROT_ITEM_CREATION + 1 };

/* The user's program, once it has been compiled. */
typedef struct {
    Arena arena;
    Composition source;
    diderot_program *program;
    diderot_world *world; /* NULL before a start and after a failure */
    bool has_new_inputs;
} Running;

typedef struct {
    Arena arena;   /* lasts as long as the session */
    Arena scratch; /* freed after each entry */
    jmp_buf out_of_memory;
    const char *const *options;
    int dialect;
    int digits; /* of a real, when it is shown */

    LIST(Stream *) streams;
    Definitions definitions;
    Definition *parts[PART_COUNT];
    LIST(LoadedFile *) files;
    LIST(const char *) file_warnings;
    Running running;
    uint64_t visits;

    uint32_t load_depth;
    bool is_reading_program; /* from a `#version` line to the creation of the strands */
    bool is_checked;         /* that program comes from a file, whose warnings have been shown */
    bool has_failed, wants_to_quit;
} Session;

/* A command's operand, or any other stretch of a stream. */
typedef struct {
    const Stream *stream;
    uint32_t begin, end;
} Excerpt;

/* Functions that return ExitStatus have reported any failure. */

/* ---- entries.c ---- */

Stream *stream_new(Session *s, const char *name);
/* Adds a line with no newline, and performs the entry if that completes it. */
void stream_add_line(Session *s, Stream *stream, const char *line, size_t length);
/* Performs an unfinished entry as it is. */
void stream_finish(Session *s, Stream *stream);
static inline bool stream_is_waiting(const Stream *stream) { return stream->pending < stream->text.length; }
/* Reads all lines of `file`. */
ExitStatus stream_read(Session *s, Stream *stream, FILE *file);
/* Performs text that holds no command, such as a whole program. */
ExitStatus perform_text(Session *s, Excerpt text);
/* Parses one expression. */
ExitStatus read_expression(Session *s, Excerpt text, Definition *expression);
const char *excerpt_string(Session *s, Excerpt excerpt);

/* ---- definitions.c ---- */

/* NULL if there is none. */
Definition *find_definition(const Session *s, const char *name);
/* Both copy what they keep of `entered`. */
ExitStatus define(Session *s, const Definition *entered);
ExitStatus define_part(Session *s, const Definition *entered);
/* As show_expression would show its name. */
ExitStatus show_definition(Session *s, Definition *definition);
void begin_program(Session *s, int dialect);
void forget(Session *s, Definition *definition);
const char *function_head(Session *s, const Definition *function);

/* ---- compose.c ---- */

Composition compose_begin(Session *s, Arena *arena);
void compose_printf(Composition *c, const char *format, ...) PRINTF_LIKE(2, 3);
/* Adds the definitions that `user` needs, each after those that it needs in turn. */
ExitStatus compose_needs(Session *s, Composition *c, const Definition *user);
/* Adds those; then, unless `before` is NULL, the expression between two texts; then `initialize`, if it is needed. */
ExitStatus compose_globals(Session *s, Composition *c, const Definition *expression, const char *before,
                           const char *after);
/* Adds the item's own text. */
void compose_item(Composition *c, const Definition *definition);
/* Adds a strand with this body, unless that is NULL, and its creation for i in 0..`last`. */
void compose_strand(const Session *s, Composition *c, const char *body, const char *last);
/* The user's program. Without a creation, it gets one that may well be wrong. */
ExitStatus compose_program(Session *s, Composition *c);
/* The session's options, but for overrides of constants that `c` lacks. */
const char *const *composition_options(Session *s, const Composition *c);

/* ---- messages.c ---- */

ExitStatus complain_at(Excerpt at, const char *format, ...) PRINTF_LIKE(2, 3);
void show_syntax_errors(Excerpt text, const diderot_diagnostics *errors);
/* Shows the errors, and the warnings that lie in `fresh`, at their places in the user's text. */
void show_diagnostics(Session *s, const Composition *c, const diderot_diagnostics *diagnostics,
                      const Definition *fresh);
/* Whether any error lies in the user's text. */
bool blames_user(const Composition *c, const diderot_diagnostics *diagnostics, const Definition *within);
/* report_status, for a failure of a world that was made from `c`. */
ExitStatus show_failure(const Composition *c, diderot_status status);
/* A LineFinder (cli/follow.h). */
uint32_t line_as_written(const void *composition, uint32_t line, uint32_t column);
/* A callback for diderot_world_on_warning, whose context is the composition. */
void show_warning(void *composition, const char *text, size_t length);

/* ---- evaluate.c ---- */

ExitStatus find_type(Session *s, const Definition *expression, diderot_internal_type *type);
ExitStatus compile(Session *s, const Composition *c, const Definition *fresh, diderot_program **program);
/* With its inputs set and its files read. A throwaway world has code that is quick to make, not to run. Free it
 * whatever this returns. */
ExitStatus make_world(Session *s, Composition *c, diderot_program *program, bool is_throwaway, diderot_world **world);
/* Compiles `c`, and calls `work` on its world in a process of its own, which Ctrl-C can end at any point. */
typedef ExitStatus Work(Session *s, Composition *c, diderot_world *world, void *context);
ExitStatus perform_apart(Session *s, Composition *c, const Definition *fresh, Work *work, void *context);
/* Shows the type and the value, or a summary, after `name` unless that is NULL. */
ExitStatus show_expression(Session *s, const Definition *expression, const char *name);
ExitStatus perform_statement(Session *s, const Definition *statement);
/* The image that the expression is chiefly made of; NULL if there is none. */
ExitStatus find_image(Session *s, const Definition *expression, LoadedFile **image);

/* ---- files.c ---- */

/* Reads the file unless the session has, and it has not changed. NULL, with the library's message, if that fails. */
LoadedFile *load_file(Session *s, const char *path);
const char *image_type(Session *s, const diderot_array *array);
void show_image_summary(LoadedFile *file);

enum { MOST_AXES = 4 };
typedef struct {
    size_t dim;
    double low[MOST_AXES], high[MOST_AXES];
} Box;

/* In world space, around the centres of the samples. */
Box image_box(const diderot_array *array);
void show_box(const Box *box);

/* ---- values.c ---- */

/* Lays out what `print` wrote of a value, rounded. Further rows of a matrix line up under `column`. */
void show_value(const Session *s, const char *printed, const char *type, int column);
/* Writes `NAME : TYPE`, or only the type, and returns the columns that it took. */
int show_heading(const char *name, const char *type);
/* Writes the text with its control characters made visible. */
void show_safely(const char *text);

/* ---- interruption.c ---- */

/* From now on Ctrl-C only sets a flag, and cancels the run of the world given to interruption_cancels. */
void interruption_catch(void);
void interruption_cancels(diderot_world *world);
bool was_interrupted(void);
void interruption_clear(void);
