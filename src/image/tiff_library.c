#include "image/tiff_library.h"

#include <dlfcn.h>
#include <pthread.h>

#include "base/forks.h"
#include "base/memory.h"

static TiffLibrary functions;
static bool is_complete;

#ifdef TIFF_IS_LINKED
static void load(void)
{
#define TIFF_TAKE(name) functions.name = TIFF##name;
    TIFF_FUNCTIONS(TIFF_TAKE)
    is_complete = true;
}
#else
static void load(void)
{
    void *handle = dlopen("libtiff.so.6", RTLD_NOW | RTLD_LOCAL);
    is_complete = handle != NULL;
#define TIFF_FIND(name)                                                                                                \
    is_complete = is_complete && (functions.name = (__typeof__(functions.name))dlsym(handle, "TIFF" #name));
    TIFF_FUNCTIONS(TIFF_FIND)
}
#endif

diderot_status tiff_library_get(const TiffLibrary **library)
{
    DELAY_FORKS;
    static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;
    if (memory_check_slack()) /* for the loader, and for libtiff's directories */
        return DIDEROT_ERR_MEMORY;
    pthread_mutex_lock(&loading);
    if (!is_complete) /* Memory may have been short the last time. */
        load();
    const bool is_loaded = is_complete;
    pthread_mutex_unlock(&loading);
    *library = &functions;
    return is_loaded ? DIDEROT_OK
                     : fail(DIDEROT_ERR_FILE, "reading TIFF needs libtiff 4.5 or later; install the package libtiff6");
}
