/* What libFuzzer calls. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

/* Optional. The words of the command line that start with `--` are the target's own. */
int LLVMFuzzerInitialize(int *count, char ***words);
/* Returns 0, or -1 to keep the input out of the corpus. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Optional, in place of libFuzzer's own changes, which the first makes. */
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed);
size_t LLVMFuzzerCustomCrossOver(const uint8_t *first, size_t first_size, const uint8_t *second, size_t second_size,
                                 uint8_t *out, size_t most, unsigned seed);

/* A promise that is broken is a finding, as a crash is. */
#define PROMISE(condition)                                                                                             \
    ((condition) ? (void)0 : (fprintf(stderr, "%s:%d: not so: %s\n", __FILE__, __LINE__, #condition), abort()))
