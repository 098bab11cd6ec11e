/* Undoing what OpenCL drivers do to the process that hosts them. */
#include <dlfcn.h>
#include <link.h>
#include <sched.h>

#include "base/forks.h"
#include "device/opencl.h"

enum { MOST_DRIVER_LIBRARIES = 256 };

/* What the host had. One thread at a time, or a second would take the driver's handlers for the host's. */
static struct {
    ProcessLock lock;
    struct sigaction actions[NSIG];
    sigset_t blocked;
    stack_t stack;
    fenv_t arithmetic;
    cpu_set_t cpus[8];
    bool knows_cpus;
    size_t library_count;
} host;

/* Where those lie that were loaded during a call of a driver. */
static ElfW(Addr) driver_libraries[MOST_DRIVER_LIBRARIES];
static size_t driver_library_count;

typedef struct {
    size_t count, first_new;
} Listing;

static int see_library(struct dl_phdr_info *library, size_t size, void *data)
{
    (void)size;
    Listing *listing = data;
    if (listing->count++ >= listing->first_new && driver_library_count < MOST_DRIVER_LIBRARIES)
        driver_libraries[driver_library_count++] = library->dlpi_addr;
    return 0;
}

/* Libraries come in the order in which they were loaded. Notes those from `first_new` on, and returns how many there
 * are in all. */
static size_t list_libraries(size_t first_new)
{
    DELAY_FORKS;
    Listing listing = {0, first_new};
    dl_iterate_phdr(see_library, &listing);
    return listing.count;
}

static struct link_map *library_at(const void *address)
{
    Dl_info about;
    struct link_map *library = NULL;
    return address && dladdr1(address, &about, (void **)&library, RTLD_DL_LINKMAP) ? library : NULL;
}

static bool defines(const struct link_map *library, const char *symbol)
{
    void *handle = *library->l_name ? dlopen(library->l_name, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    const bool is_defined = handle && library_at(dlsym(handle, symbol)) == library;
    if (handle)
        dlclose(handle);
    return is_defined;
}

/* Any other handler was installed by one of the host's threads meanwhile, and stays. The host may have loaded a driver
 * before us, or the shared LLVM that a driver compiles with. */
static bool belongs_to_driver(void (*handler)(int))
{
    const struct link_map *library = library_at((const void *)handler);
    for (size_t i = 0; library && i < driver_library_count; i++)
        if (driver_libraries[i] == library->l_addr)
            return true;
    return library && (defines(library, "clGetExtensionFunctionAddress") || defines(library, "LLVMContextCreate"));
}

void opencl_enter(void)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGSYS};
    sigset_t waiting;
    sigfillset(&waiting);
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        sigdelset(&waiting, faults[i]);
    process_lock(&host.lock);
    pthread_sigmask(SIG_BLOCK, &waiting, &host.blocked);
    for (int number = 1; number < NSIG; number++)
        sigaction(number, NULL, &host.actions[number]);
    sigaltstack(NULL, &host.stack);
    fegetenv(&host.arithmetic);
    host.knows_cpus = sched_getaffinity(0, sizeof host.cpus, host.cpus) == 0;
    host.library_count = list_libraries(SIZE_MAX);
}

void opencl_leave(void)
{
    list_libraries(host.library_count);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction now;
        if (sigaction(number, NULL, &now) == 0 && now.sa_handler != host.actions[number].sa_handler &&
            belongs_to_driver(now.sa_handler))
            sigaction(number, &host.actions[number], NULL);
    }
    sigaltstack(&host.stack, NULL);
    fesetenv(&host.arithmetic);
    cpu_set_t cpus[COUNT_OF(host.cpus)];
    if (host.knows_cpus && sched_getaffinity(0, sizeof cpus, cpus) == 0 && !CPU_EQUAL_S(sizeof cpus, cpus, host.cpus))
        sched_setaffinity(0, sizeof host.cpus, host.cpus);
    const sigset_t blocked = host.blocked;
    process_unlock(&host.lock);
    pthread_sigmask(SIG_SETMASK, &blocked, NULL);
}
