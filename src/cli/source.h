/* From a source file to a program, with its faults reported. */
#pragma once

#include "cli/report.h"

/* Stores the file's text, to free with free(). The path `-` is standard input. */
ExitStatus source_read(const char *path, char **text);

/* Compiles what was read from the file, and shows its diagnostics, warnings included. */
ExitStatus source_compile_text(const char *text, const char *path, const char *const *options,
                               diderot_program **program);
/* Does both. */
ExitStatus source_compile(const char *path, const char *const *options, diderot_program **program);
