#undef _FILE_OFFSET_BITS /* which would give mmap the name mmap64 */
#include "allocator.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../unit/check.h"

#define EXPORTED __attribute__((visibility("default")))
#define CALLER __builtin_return_address(0)

/* ---- Who is calling. LLVM and the C++ library lie in our library too, and only names tell them apart. ---- */

enum { GRAIN = 4, CHAIN_LENGTH = 12 };

static uintptr_t library;
static size_t library_grains;
static uint8_t *is_ours; /* for each GRAIN bytes of the library */

static bool is_our_name(const char *name) { return *name != '_' && !strstr(name, "LLVM") && !strstr(name, "llvm_orc"); }

static void mark_our_functions(const char *file, const ElfW(Shdr) * sections, const ElfW(Shdr) * table)
{
    const ElfW(Sym) *symbols = (const void *)(file + table->sh_offset);
    const char *names = file + sections[table->sh_link].sh_offset;
    for (const ElfW(Sym) *symbol = symbols; symbol < symbols + (table->sh_size / sizeof *symbols); symbol++)
        if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && is_our_name(names + symbol->st_name))
            memset(is_ours + (symbol->st_value / GRAIN), true, (symbol->st_size + GRAIN - 1) / GRAIN);
}

void allocator_prepare(void)
{
    Dl_info where;
    CHECK(dladdr(dlsym(RTLD_DEFAULT, "diderot_version"), &where));
    const int descriptor = open(where.dli_fname, O_RDONLY);
    struct stat about;
    CHECK(descriptor >= 0 && fstat(descriptor, &about) == 0);
    char *file = mmap(NULL, (size_t)about.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    is_ours = mmap(NULL, (size_t)about.st_size / GRAIN, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(file != MAP_FAILED && is_ours != MAP_FAILED);
    const ElfW(Ehdr) *header = (const void *)file;
    const ElfW(Shdr) *sections = (const void *)(file + header->e_shoff);
    for (const ElfW(Shdr) *section = sections; section < sections + header->e_shnum; section++) {
        if (section->sh_type == SHT_SYMTAB)
            mark_our_functions(file, sections, section);
        if (section->sh_flags & SHF_EXECINSTR)
            library_grains = (section->sh_addr + section->sh_size) / GRAIN;
    }
    library = (uintptr_t)where.dli_fbase;
    munmap(file, (size_t)about.st_size);
    close(descriptor);
    backtrace(&(void *){NULL}, 1); /* The first one loads a library. */
}

static Owner owner_of(const void *caller)
{
    const size_t grain = ((uintptr_t)caller - 1 - library) / GRAIN;
    return grain >= library_grains ? OF_NOBODY : is_ours[grain] ? OF_ENGINE : OF_LLVM;
}

typedef struct {
    void *frames[CHAIN_LENGTH];
    int length;
} Chain;

/* These crash when their allocations fail. The engine can only see that there is room before it calls them. */
static bool is_fragile(const void *address)
{
    Dl_info where;
    if (!dladdr(address, &where))
        return false;
    return strstr(where.dli_fname, "libteem") || strstr(where.dli_fname, "libtiff") ||
           strstr(where.dli_fname, "libhwloc") || strstr(where.dli_fname, "ld-linux") ||
           (where.dli_sname && strstr(where.dli_sname, "glob"));
}

/* The allocations of other libraries belong to whoever called those. */
static Owner owner_of_chain(const Chain *chain)
{
    for (int n = 0; n < chain->length; n++) {
        if (owner_of(chain->frames[n]))
            return owner_of(chain->frames[n]);
        if (is_fragile(chain->frames[n]))
            return OF_NOBODY;
    }
    return OF_ENGINE;
}

/* ---- Deciding ---- */

static struct {
    _Atomic Owner owner;
    Census *census;
    size_t doomed;
    bool lasts;
    atomic_size_t count;
    atomic_bool is_failing, has_failed;
    _Atomic int64_t mapped_bytes;
} state;

void allocator_survey(Owner owner, Census *census)
{
    state.census = census;
    census->count = 0;
    allocator_fail(owner, SIZE_MAX, false);
}

void allocator_fail(Owner owner, size_t number, bool lasts)
{
    state.doomed = number;
    state.lasts = lasts;
    state.count = 0;
    state.owner = owner;
}

bool allocator_recover(void)
{
    state.is_failing = false;
    return atomic_exchange(&state.has_failed, false);
}

void allocator_stop(void) { state.owner = OF_NOBODY; }

int64_t allocator_mapped_bytes(void) { return state.mapped_bytes; }

static void enter_in_census(size_t number, const Chain *chain)
{
    CHECK(number < MOST_ALLOCATIONS);
    uint64_t hash = 0;
    for (int n = 0, ours = 0; n < chain->length && ours < 4; n++)
        if (owner_of(chain->frames[n]) && ++ours)
            hash = (hash ^ (uintptr_t)chain->frames[n]) * 0x100000001B3U;
    state.census->chains[number] = hash;
    state.census->count++;
}

/* As offsets in the library, for addr2line. */
static void print_chain(const Chain *chain)
{
    char line[32 * CHAIN_LENGTH];
    int length = snprintf(line, sizeof line, "failing at");
    for (int n = 0; n < chain->length; n++)
        if (owner_of(chain->frames[n]))
            length += snprintf(line + length, sizeof line - (size_t)length, " %zx",
                               (size_t)((uintptr_t)chain->frames[n] - 1 - library));
    line[length++] = '\n';
    CHECK(write(STDOUT_FILENO, line, (size_t)length) == length);
}

static bool must_fail(const void *caller)
{
    static _Thread_local bool is_deciding;
    Owner owner = owner_of(caller);
    if (!state.owner || is_deciding || (owner && owner != state.owner))
        return false;
    is_deciding = true;
    Chain chain = {0};
    if (!owner || state.census || state.count == state.doomed)
        chain.length = backtrace(chain.frames, CHAIN_LENGTH);
    bool fails = false;
    if (owner || owner_of_chain(&chain) == state.owner) {
        const size_t number = state.count++;
        if (state.census)
            enter_in_census(number, &chain);
        if (number == state.doomed) {
            print_chain(&chain);
            state.is_failing = state.lasts;
        }
        fails = number == state.doomed || state.is_failing;
    }
    is_deciding = false;
    if (fails) {
        state.has_failed = true;
        errno = ENOMEM;
    }
    return fails;
}

/* ---- The stand-ins. Each passes on to AddressSanitizer if that is there, and otherwise to libc. ---- */

#define DECLARE_BOTH(type, name, ...)                                                                                  \
    type libc_##name(__VA_ARGS__) __asm__("__libc_" #name);                                                            \
    type checked_##name(__VA_ARGS__) __asm__("__interceptor_" #name) __attribute__((weak))
#define REAL(name) (checked_##name ? checked_##name : libc_##name)

DECLARE_BOTH(void *, malloc, size_t);
DECLARE_BOTH(void *, calloc, size_t, size_t);
DECLARE_BOTH(void *, realloc, void *, size_t);
DECLARE_BOTH(void *, memalign, size_t, size_t);
DECLARE_BOTH(int, pthread_create, pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved
EXPORTED void *malloc(size_t bytes) { return must_fail(CALLER) ? NULL : REAL(malloc)(bytes); }

EXPORTED void *calloc(size_t count, size_t size) { return must_fail(CALLER) ? NULL : REAL(calloc)(count, size); }

EXPORTED void *realloc(void *old, size_t bytes) { return must_fail(CALLER) ? NULL : REAL(realloc)(old, bytes); }

EXPORTED void *reallocarray(void *old, size_t count, size_t size)
{
    size_t bytes = 0;
    return must_fail(CALLER) || __builtin_mul_overflow(count, size, &bytes) ? NULL : REAL(realloc)(old, bytes);
}

EXPORTED void *aligned_alloc(size_t alignment, size_t bytes)
{
    return must_fail(CALLER) ? NULL : REAL(memalign)(alignment, bytes);
}

EXPORTED int posix_memalign(void **memory, size_t alignment, size_t bytes)
{
    void *made = must_fail(CALLER) ? NULL : REAL(memalign)(alignment, bytes);
    if (made)
        *memory = made;
    return made ? 0 : ENOMEM;
}

static char *copy_string(const void *caller, const char *text, size_t length)
{
    char *copy = must_fail(caller) ? NULL : REAL(calloc)(length + 1, 1);
    return copy ? memcpy(copy, text, length) : NULL;
}

EXPORTED char *strdup(const char *text) { return copy_string(CALLER, text, strlen(text)); }

EXPORTED char *strndup(const char *text, size_t most) { return copy_string(CALLER, text, strnlen(text, most)); }

EXPORTED void *mmap(void *address, size_t bytes, int protection, int flags, int descriptor, off_t offset)
{
    if (must_fail(CALLER))
        return MAP_FAILED;
    const long mapping = syscall(SYS_mmap, address, bytes, protection, flags, descriptor, offset);
    if (mapping != -1 && !(flags & MAP_FIXED) && owner_of(CALLER) != OF_LLVM)
        state.mapped_bytes += (int64_t)bytes;
    return (void *)mapping; // NOLINT(performance-no-int-to-ptr)
}

EXPORTED void *mmap64(void *address, size_t bytes, int protection, int flags, int descriptor, off64_t offset)
    __attribute__((alias("mmap")));

EXPORTED int munmap(void *address, size_t bytes)
{
    if (owner_of(CALLER) != OF_LLVM)
        state.mapped_bytes -= (int64_t)bytes;
    return (int)syscall(SYS_munmap, address, bytes);
}

EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*work)(void *), void *data)
{
    if (must_fail(CALLER))
        return EAGAIN;
    __typeof__(&pthread_create) real =
        checked_pthread_create ? checked_pthread_create : (__typeof__(real))dlsym(RTLD_NEXT, "pthread_create");
    return real(thread, attributes, work, data);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
