#include "llvm-backend/spirv_state.h"

#include <pthread.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* The build finds the object's size in LLVM's archive. It is destroyed after each use, and made new again from a copy
 * of its bytes, which own no memory while it is empty. */
#ifdef SPIRV_STATE_BYTES
extern char spirv_state[SPIRV_STATE_BYTES] __asm__("_ZN4llvm19SPIRVModuleAnalysis3MAIE");
/* Another build of LLVM may have inlined the destructor. The object's tables then leak. */
__attribute__((weak, visibility("hidden"))) void
spirv_state_destroy(void *state) __asm__("_ZN4llvm5SPIRV18ModuleAnalysisInfoD2Ev");
static char empty_state[SPIRV_STATE_BYTES];
#endif

void spirv_state_acquire(void)
{
    pthread_mutex_lock(&lock);
#ifdef SPIRV_STATE_BYTES
    memcpy(empty_state, spirv_state, sizeof empty_state);
#endif
}

void spirv_state_release(bool is_sound)
{
#ifdef SPIRV_STATE_BYTES
    if (spirv_state_destroy && is_sound)
        spirv_state_destroy(spirv_state);
    memcpy(spirv_state, empty_state, sizeof empty_state);
#endif
    (void)is_sound;
    pthread_mutex_unlock(&lock);
}
