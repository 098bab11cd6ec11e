#include "image/tiff_library.h"

#include <dlfcn.h>
#include <pthread.h>

static TiffLibrary functions;
static bool is_complete;

static void load(void)
{
    /* A build that must carry its libraries links libtiff, under whatever name. */
    void *handle = RTLD_DEFAULT;
    if (!dlsym(handle, "TIFFClientOpenExt") && !(handle = dlopen("libtiff.so.6", RTLD_NOW | RTLD_LOCAL)))
        return;
    is_complete = true;
#define TIFF_FIND(name)                                                                                                \
    is_complete &= (functions.name = (__typeof__(functions.name))dlsym(handle, "TIFF" #name)) != NULL;
    TIFF_FUNCTIONS(TIFF_FIND)
}

diderot_status tiff_library_get(const TiffLibrary **library)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    *library = &functions;
    return is_complete
               ? DIDEROT_OK
               : fail(DIDEROT_ERR_FILE, "reading TIFF needs libtiff 4.5 or later; install the package libtiff6");
}
