/* What diderotc is asked to make. */
#pragma once

#include "base/text.h"
#include "cli/report.h"

typedef enum { TARGET_DEFAULT, TARGET_SEQUENTIAL, TARGET_PARALLEL } Target;

/* The strings point into the command line, but for `options`. */
typedef struct {
    bool is_answered; /* help or the version was shown, and there is nothing to make */
    bool is_executable, is_static, has_snapshots, is_step_major;
    Target target;
    const char *source_path, *output_path, *prefix;
    char **options; /* for the library; ends with NULL */
    size_t option_count;

    /* In an executable: the name of its source, and the words after this flag, which are its path and arguments. */
    const char *launch_name;
    const char *const *launch_words;
} Build;

/* `words` ends with NULL. Call build_free whatever this returns. */
ExitStatus build_parse(const char *const *words, Build *build);
void build_free(Build *build);

/* Writes the file STEM + EXTENSION, and frees `content`. */
ExitStatus build_write(const Build *build, const char *stem, const char *extension, Text *content, bool is_executable);

ExitStatus executable_write(const Build *build, const char *stem, const char *source);
ExitStatus executable_launch(const Build *build);

ExitStatus library_write(const Build *build, const char *stem, const char *source, const diderot_program *program);
