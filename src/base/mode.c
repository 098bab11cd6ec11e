#include "base/mode.h"

#include <fenv.h>
#include <locale.h>
#include <pthread.h>

static _Thread_local struct {
    bool is_saved;
    fenv_t arithmetic;
    locale_t locale;
    int cancel_state;
} host;

static locale_t c_locale;

static void make_c_locale(void) { c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0); }

locale_t mode_c_locale(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_c_locale);
    return c_locale;
}

bool mode_take_own(void)
{
    if (host.is_saved)
        return false;
    host.is_saved = true;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &host.cancel_state);
    host.locale = uselocale(mode_c_locale());
    fegetenv(&host.arithmetic);
    fesetenv(FE_DFL_ENV);
    return true;
}

bool mode_give_back(void)
{
    if (!host.is_saved)
        return false;
    host.is_saved = false;
    fesetenv(&host.arithmetic);
    uselocale(host.locale);
    pthread_setcancelstate(host.cancel_state, NULL);
    return true;
}
