/* The library's own mode of a thread: default floating-point arithmetic, the C locale, and no pthread_cancel. Every
 * public function that computes, parses or prints runs in it, and so do the pool's threads. */
#pragma once

#include <locale.h>
#include <stdbool.h>

locale_t mode_c_locale(void);

/* Each returns false, and does nothing, if the thread is in that mode already. */
bool mode_take_own(void);
bool mode_give_back(void);

static inline void mode_end_own(const bool *has_changed)
{
    if (*has_changed)
        mode_give_back();
}

static inline void mode_end_host(const bool *has_changed)
{
    if (*has_changed)
        mode_take_own();
}

/* Statements that hold to the end of their block. The second is for base/host.h. */
#define IN_OWN_MODE __attribute__((cleanup(mode_end_own), unused)) const bool left_host_mode = mode_take_own()
#define IN_HOST_MODE __attribute__((cleanup(mode_end_host), unused)) const bool left_own_mode = mode_give_back()
