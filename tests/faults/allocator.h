/* Stands in for malloc and its kin, mmap and pthread_create in the whole process, and fails them on request. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Whose allocations count. The engine's include those that libc, zlib, libpng and the like make for it. */
typedef enum { OF_NOBODY, OF_ENGINE, OF_LLVM } Owner;

enum { MOST_ALLOCATIONS = 1 << 18 };

/* Lies in memory that forked processes share. */
typedef struct {
    _Atomic size_t count;
    uint64_t chains[MOST_ALLOCATIONS]; /* a hash of the calls that led to each */
} Census;

/* Reads the library's symbols. */
void allocator_prepare(void);
/* Lists every allocation from now on. */
void allocator_survey(Owner owner, Census *census);
/* Fails the allocation with that number, counted from now on, and prints where it was made. If the failure `lasts`, so
 * do all that follow until allocator_recover. */
void allocator_fail(Owner owner, size_t number, bool lasts);
/* Says whether an allocation has failed since the last call. */
bool allocator_recover(void);
void allocator_stop(void);

/* What has been mapped and not unmapped, other than by LLVM. */
int64_t allocator_mapped_bytes(void);
