#include "device/opencl.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

struct OpenCl cl;
static pid_t loading_process;

const char *opencl_load(void)
{
    void *loader = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!loader) {
        static char reason[512];
        snprintf(reason, sizeof reason, "the OpenCL loader is missing or broken (%s)", dlerror());
        return reason;
    }
    bool is_whole = true;
#define OPENCL_LOOKUP(name) is_whole &= (cl.name = (__typeof__(cl.name))dlsym(loader, "cl" #name)) != NULL;
    OPENCL_FUNCTIONS(OPENCL_LOOKUP)
#undef OPENCL_LOOKUP
    loading_process = getpid();
    return is_whole ? NULL : "the OpenCL loader, libOpenCL.so.1, is older than OpenCL 2.1";
}

bool opencl_is_inherited(void) { return loading_process && loading_process != getpid(); }

diderot_status opencl_check_process(void)
{
    if (opencl_is_inherited())
        return fail(DIDEROT_ERR_STATE, "OpenCL cannot be used in a process that was forked after its first use");
    return DIDEROT_OK;
}

/* What the host had. One thread at a time, or a second would take the driver's handlers for the host's. */
static struct {
    pthread_mutex_t lock;
    struct sigaction actions[NSIG];
    sigset_t blocked;
    stack_t stack;
    fenv_t rounding;
} host = {.lock = PTHREAD_MUTEX_INITIALIZER};

void opencl_enter(void)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGSYS};
    sigset_t waiting;
    sigfillset(&waiting);
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        sigdelset(&waiting, faults[i]);
    pthread_mutex_lock(&host.lock);
    pthread_sigmask(SIG_BLOCK, &waiting, &host.blocked);
    for (int number = 1; number < NSIG; number++)
        sigaction(number, NULL, &host.actions[number]);
    sigaltstack(NULL, &host.stack);
    fegetenv(&host.rounding);
    fesetenv(FE_DFL_ENV);
}

void opencl_leave(void)
{
    for (int number = 1; number < NSIG; number++) {
        struct sigaction now;
        if (sigaction(number, NULL, &now) == 0 && now.sa_handler != host.actions[number].sa_handler)
            sigaction(number, &host.actions[number], NULL);
    }
    sigaltstack(&host.stack, NULL);
    fesetenv(&host.rounding);
    const sigset_t blocked = host.blocked;
    pthread_mutex_unlock(&host.lock);
    pthread_sigmask(SIG_SETMASK, &blocked, NULL);
}

diderot_status opencl_status(const Device *device, cl_int code, const char *action)
{
    if (code == CL_SUCCESS)
        return DIDEROT_OK;
    const bool lacks_memory = code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_OUT_OF_HOST_MEMORY;
    return fail(lacks_memory ? DIDEROT_ERR_MEMORY : DIDEROT_ERR_RUN, "the device '%s' cannot %s: %s (OpenCL error %d)",
                device->info.name, action,
                lacks_memory                  ? "out of memory"
                : code == CL_OUT_OF_RESOURCES ? "out of resources"
                                              : "its driver refuses",
                code);
}
