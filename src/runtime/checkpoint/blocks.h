/* The outside of a checkpoint: a signature, a version, and blocks that each have a checksum. Messages leave it to the
 * caller to name the file. */
#pragma once

#include <stdio.h>

#include "runtime/records.h"

/* In the order of the file. Those of strands and of prints come any number of times, and may alternate. */
typedef enum { BLOCK_FACTS, BLOCK_RUN, BLOCK_GLOBALS, BLOCK_STATE, BLOCK_STRANDS, BLOCK_PRINTS, BLOCK_END } BlockKind;

/* What a block of BLOCK_RUN holds. */
typedef struct {
    bool is_apart; /* each strand has an age of its own, and one that is missing is yet to be created */
    bool has_warned;
    uint64_t steps, furthest, created, active, stable, printed;
} RunBlock;

bool run_block_append(Buffer *out, const RunBlock *run);
diderot_status run_block_read(Unread from, RunBlock *run);

/* A variable's name and type. */
bool variable_append(Buffer *out, const Variable *variable);
diderot_status variable_read(Unread *from, Unread *name, ValueType *type);

/* The signature and the version. */
void blocks_begin(FILE *file);
/* Empties `block`, for its contents to be appended. These two fail only when memory runs out. */
bool block_begin(Buffer *block, BlockKind kind);
/* Makes it the bytes to write. */
bool block_end(Buffer *block);
bool block_is_empty(const Buffer *block);

typedef struct {
    FILE *file;
    uint64_t left;  /* bytes of the file */
    uint64_t count; /* of the blocks before this one */
    BlockKind kind;
    uint64_t size;
    Buffer contents;
} BlockReader;

/* Call blocks_close whatever this returns. */
diderot_status blocks_open(const char *path, BlockReader *reader);
void blocks_close(BlockReader *reader);
/* Finds the next block's kind and size. Then read it or skip it. */
diderot_status block_find(BlockReader *reader);
/* The contents last until the next read. */
diderot_status block_read(BlockReader *reader, Unread *contents);
diderot_status block_skip(BlockReader *reader);
/* Finds and reads one that must be of that kind. */
diderot_status block_expect(BlockReader *reader, BlockKind kind, Unread *contents);
