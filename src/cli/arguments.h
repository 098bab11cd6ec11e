/* A program's own command line: its inputs, and options such as -o and -l. */
#pragma once

#include "cli/checkpoints.h"
#include "cli/flags.h"

/* What runs the program: `diderot run`, or an executable that stands in for one from the reference compiler. */
typedef struct {
    diderot_program *program;
    const char *command; /* how the usage line starts */
    /* Real defaults keep six digits, help goes to standard error, and a prefix never picks a format. */
    bool imitates_reference;
    uint64_t snapshot_period;  /* when -s is not given */
    bool is_step_major;        /* prints come out by step, even from independent strands */
    const diderot_array *like; /* the image that saved outputs overlay, or NULL */
    const char *followed;      /* the strand to show step by step first, or NULL */
    CheckpointPlan checkpoints;
} Launcher;

typedef struct {
    const char *const *words; /* NULL if the input was not given */
    size_t count;
} InputWords;

typedef struct {
    const char *path, *snapshot_prefix; /* NULL if not given */
} OutputNames;

/* The strings point into the words that were parsed. */
typedef struct {
    const Launcher *launcher;
    Flags flags;
    bool showed_help; /* and read nothing else */
    InputWords *inputs;
    OutputNames *outputs;
    uint64_t limit, snapshot_period;
    uint32_t workers;       /* 0 if not given */
    const char *print_path; /* NULL if not given */
    bool timing, verbose;
} Arguments;

/* `words` ends with NULL. Call arguments_free whatever this returns. */
ExitStatus arguments_parse(const Launcher *launcher, const char *const *words, Arguments *arguments);
void arguments_free(Arguments *arguments);

/* Fails, naming each, if inputs without a default were not given. */
ExitStatus arguments_check_required(const Arguments *arguments);
/* Makes a world with the inputs set and their files read. Free it whatever this returns. */
ExitStatus arguments_make_world(const Arguments *arguments, diderot_world **world);
