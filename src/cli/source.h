/* From a source file to a program, with its faults reported. */
#pragma once

#include "cli/report.h"

/* Stores the file's text, to free with free(). The path `-` is standard input. */
ExitStatus source_read(const char *path, char **text);

/* Reads and compiles the file, and shows its diagnostics, warnings included. */
ExitStatus source_compile(const char *path, const char *const *options, diderot_program **program);
