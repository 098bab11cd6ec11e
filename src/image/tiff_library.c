#include "image/tiff_library.h"

#include <dlfcn.h>
#include <pthread.h>

#include "base/forks.h"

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
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    *library = &functions;
    return is_complete
               ? DIDEROT_OK
               : fail(DIDEROT_ERR_FILE, "reading TIFF needs libtiff 4.5 or later; install the package libtiff6");
}
