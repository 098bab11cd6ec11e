/* Machine code kept on disk. The cache only ever saves time: whatever goes wrong with it counts as a miss. */
#pragma once

#include "llvm-backend/jit.h"
#include "llvm-backend/target.h"

typedef struct {
    Text path; /* empty if there is no cache */
    Text key;  /* everything that the code depends on */
    Text contents;
} CacheEntry;

void cache_find(CacheEntry *entry, const ScalarProgram *program, const ImageFormat *formats, const Target *target,
                const BackendOptions *options);
/* On a hit, `image` points into the entry. */
bool cache_read(CacheEntry *entry, CodeImage *image);
void cache_write(CacheEntry *entry, const CodeImage *image);
void cache_entry_free(CacheEntry *entry);
