/* What libFuzzer calls. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

/* Optional. The words of the command line that start with `--` are the target's own. */
int LLVMFuzzerInitialize(int *count, char ***words);
/* Returns 0, or -1 to keep the input out of the corpus. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A promise that is broken is a finding, as a crash is. */
#define PROMISE(condition)                                                                                             \
    ((condition) ? (void)0 : (fprintf(stderr, "%s:%d: not so: %s\n", __FILE__, __LINE__, #condition), abort()))
