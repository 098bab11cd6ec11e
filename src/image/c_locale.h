/* Files have a decimal point, whatever locale the host has chosen. */
#pragma once

#include <locale.h>

#include "base/error.h"

/* Switches the calling thread to the C locale. On success, pass `*host` to c_locale_leave. */
static inline diderot_status c_locale_enter(locale_t *host)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return fail_out_of_memory();
    *host = uselocale(plain);
    return DIDEROT_OK;
}

static inline void c_locale_leave(locale_t host) { freelocale(uselocale(host)); }
