/* The library is linked with this in place of the function that registers static destructors. Those of LLVM would pull
 * the ground from under an abandoned thread when the host exits, and the library is never unloaded. */

// NOLINTNEXTLINE(misc-use-internal-linkage): the linker finds it
int skip_destructor(void (*destructor)(void *), void *object, void *library) __asm__("__wrap___cxa_atexit");
int skip_destructor(void (*destructor)(void *), void *object, void *library)
{
    (void)destructor, (void)object, (void)library;
    return 0;
}
