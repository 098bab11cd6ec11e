/* Diagnostics as data that outlives the compilation. */
#include <stdlib.h>
#include <string.h>

#include "api/handles.h"

_Static_assert((int)DIDEROT_SEVERITY_WARNING == SEVERITY_WARNING && (int)DIDEROT_SEVERITY_NOTE == SEVERITY_NOTE,
               "severities convert by a cast");

struct diderot_diagnostics {
    size_t count;
    diderot_diagnostic items[]; /* each owns its two strings */
};

static bool copy_diagnostic(const Source *source, const Diagnostic *found, diderot_diagnostic *copy)
{
    const Place place = source_place(source, found->span.begin);
    Text text = {0};
    diag_format(source, found, &text);
    *copy = (diderot_diagnostic){
        .severity = (diderot_severity)found->severity,
        .begin = found->span.begin,
        .end = found->span.end,
        .line = place.line,
        .column = place.column,
        .message = strdup(found->message),
        .text = text.bytes,
    };
    return copy->message && !text.failed;
}

diderot_status diagnostics_copy(const Diagnostics *found, diderot_diagnostics **copy)
{
    diderot_diagnostics *made = calloc(1, sizeof *made + (found->list.count * sizeof made->items[0]));
    if (!made)
        return fail_out_of_memory();
    list_each (diagnostic, found->list) {
        if (!copy_diagnostic(&found->source, diagnostic, &made->items[made->count++])) {
            diderot_diagnostics_free(made);
            return fail_out_of_memory();
        }
    }
    *copy = made;
    return DIDEROT_OK;
}

diderot_status diagnostics_fail(const Diagnostics *found)
{
    Text text = {0};
    list_each (diagnostic, found->list)
        diag_format(&found->source, diagnostic, &text);
    const int without_newline = text.length ? (int)text.length - 1 : 0;
    const diderot_status status =
        text.failed ? fail_out_of_memory() : fail(DIDEROT_ERR_COMPILE, "%.*s", without_newline, text_string(&text));
    text_free(&text);
    return status;
}

size_t diderot_diagnostics_count(const diderot_diagnostics *diagnostics)
{
    return diagnostics ? diagnostics->count : 0;
}

const diderot_diagnostic *diderot_diagnostics_get(const diderot_diagnostics *diagnostics, size_t index)
{
    return index < diderot_diagnostics_count(diagnostics) ? &diagnostics->items[index] : NULL;
}

void diderot_diagnostics_free(diderot_diagnostics *diagnostics)
{
    for (size_t i = 0; i < diderot_diagnostics_count(diagnostics); i++) {
        free((void *)diagnostics->items[i].message);
        free((void *)diagnostics->items[i].text);
    }
    free(diagnostics);
}
