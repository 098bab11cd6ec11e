#include "base/settings.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/options.h"
#include "base/spelling.h"
#include "base/text.h"

static diderot_status fail_unknown(const char *name, const char *const *names)
{
    NearMiss search = {.wanted = name};
    Text known = {0};
    for (size_t n = 0; names[n]; n++) {
        near_miss_offer(&search, names[n]);
        text_printf(&known, "%s%s", !n ? "" : names[n + 1] ? ", " : " and ", names[n]);
    }
    if (search.best)
        error_set("unknown setting '%s'; did you mean '%s'?", name, search.best);
    else
        error_set("unknown setting '%s'; the settings are %s", name, text_string(&known));
    text_free(&known);
    return DIDEROT_ERR_ARGUMENT;
}

diderot_status read_settings(const char *const *settings, const char *const *names, const char **texts)
{
    for (; settings && *settings; settings++) {
        char name[64];
        const size_t length = strcspn(*settings, "=");
        snprintf(name, sizeof name, "%.*s", (int)(length < sizeof name ? length : sizeof name), *settings);
        size_t n = 0;
        while (names[n] && strcmp(names[n], name) != 0)
            n++;
        if (!names[n])
            return fail_unknown(name, names);
        texts[n] = (*settings)[length] ? *settings + length + 1 : "on";
    }
    return DIDEROT_OK;
}

diderot_status read_switch(const char *name, const char *text, bool *value)
{
    return text_to_bool(text, value) ? DIDEROT_OK : fail_setting(name, "on or off", text);
}

diderot_status read_whole_number(const char *name, const char *text, uint64_t *number)
{
    errno = 0;
    *number = strtoull(text, NULL, 10);
    return !*text || text[strspn(text, "0123456789")] || errno ? fail_setting(name, "a whole number from 0 on", text)
                                                               : DIDEROT_OK;
}

diderot_status read_byte_count(const char *name, const char *text, int64_t *bytes)
{
    return options_read_bytes(text, bytes) ? DIDEROT_OK : fail_setting(name, "a size such as 500M or 2G", text);
}

diderot_status read_threshold(const char *name, const char *text, double range, double *threshold)
{
    const char *end = NULL;
    *threshold = text_to_real(text, &end);
    const bool is_share = *end == '%';
    if (end == text || end[is_share] || !(*threshold >= 0))
        return fail_setting(name, "a number from 0 up, or a share of the range such as 5%", text);
    if (is_share && isinf(range))
        return fail(DIDEROT_ERR_INPUT, "'%s' cannot be a share of the range, which is infinite", name);
    if (is_share && isfinite(*threshold))
        *threshold = *threshold / 100 * range;
    return DIDEROT_OK;
}
