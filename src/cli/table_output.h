/* Text that a command prints, or saves whole if it was given a file. */
#pragma once

#include <stdio.h>

#include "cli/report.h"

/* A NULL `path`, or "-", is standard output. */
ExitStatus write_table(const char *path, void (*print)(FILE *out, const void *data), const void *data);
