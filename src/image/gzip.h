/* A stream that compresses what is written to it. */
#pragma once

#include <stdio.h>

#include "base/error.h"

/* Close `*stream` with fclose, which leaves `file` open. Failures to write show in `file`. */
diderot_status gzip_open(FILE *file, FILE **stream);
