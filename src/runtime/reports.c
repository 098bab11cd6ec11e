/* Failures, warnings and progress. */
#include <inttypes.h>
#include <stdio.h>

#include "runtime/state.h"

static const double progress_seconds = 0.05;

/* Returns the failure to fill in, or NULL if an earlier one comes first. */
static Failure *mark_failed(Worker *worker, uint32_t lane, diderot_status status)
{
    const bool is_first = !worker->failed || worker->ids[lane] < worker->failure.id;
    const bool is_new = !(worker->failed >> lane & 1);
    worker->failed |= 1U << lane;
    worker->context.yield = 1;
    if (!is_first || !is_new)
        return NULL;
    worker->failure_lane = lane;
    worker->failure = (Failure){.id = worker->ids[lane], .entry = worker->entry, .status = status};
    return &worker->failure;
}

void worker_fail(Worker *worker, uint32_t lane, Span span, const char *format, ...)
{
    Failure *failure = mark_failed(worker, lane, DIDEROT_ERR_RUN);
    if (!failure)
        return;
    Text text = {0};
    va_list values;
    va_start(values, format);
    text_vprintf(&text, format, values);
    va_end(values);
    failure->span = span;
    snprintf(failure->message, sizeof failure->message, "%s", text_string(&text));
    text_free(&text);
}

/* Without memory, the strands before this one have no hope of finishing either. */
void worker_out_of_memory(Worker *worker, uint32_t lane)
{
    mark_failed(worker, lane, DIDEROT_ERR_MEMORY);
    pthread_mutex_lock(&worker->world->lock);
    atomic_store(&worker->world->failed_id, 0);
    pthread_mutex_unlock(&worker->world->lock);
    worker->context.fuel = -1;
}

static void report(World *world, const Failure *failure)
{
    pthread_mutex_lock(&world->lock);
    if (failure->id < world->failure.id) {
        world->failure = *failure;
        atomic_store(&world->failed_id, MIN(failure->id, failed_id(world)));
    }
    pthread_mutex_unlock(&world->lock);
}

void worker_report(Worker *worker, uint64_t step)
{
    worker->failure.step = step;
    if (!worker->must_repeat)
        report(worker->world, &worker->failure);
    worker->failed = 0;
}

void report_halt(World *world, diderot_status status)
{
    report(world, &(Failure){.id = 0, .entry = ENTRY_GLOBALS, .status = status});
}

void name_strand(const World *world, uint64_t id, Text *text)
{
    const Module *module = world->module;
    text_printf(text, "strand %s", module->strand_name);
    if (id >= world->tiling.strands) {
        text_printf(text, " number %" PRIu64 " (made by new)", id);
        return;
    }
    uint64_t inner = world->tiling.strands;
    for (uint32_t n = 0; n < module->iterators.count; n++) {
        const Iterator *iterator = &module->iterators.items[n];
        inner /= (uint64_t)world->tiling.sizes[n];
        const uint64_t position = id / inner % (uint64_t)world->tiling.sizes[n];
        text_printf(text, "%s%s = ", n ? ", " : " (", iterator->name);
        if (iterator->first_offset < 0)
            text_printf(text, "element %" PRIu64, position);
        else
            text_printf(text, "%" PRId64, load_int(world->globals + iterator->first_offset, 8) + (int64_t)position);
    }
    text_printf(text, "%s", module->iterators.count ? ")" : "");
}

static void describe(const World *world, const Failure *failure, Text *text)
{
    if (failure->entry == ENTRY_GLOBALS)
        return;
    text_printf(text, failure->entry == ENTRY_CREATE ? ", while creating " : ", in ");
    if (failure->id == ID_GLOBAL)
        text_printf(text, "the global %s block", failure->entry == ENTRY_GLOBAL_START ? "start" : "update");
    else
        name_strand(world, failure->id, text);
    if (failure->step && failure->entry != ENTRY_CREATE)
        text_printf(text, " at step %" PRIu64, failure->step);
}

/* With no final newline. */
static const char *format_diagnostic(const World *world, Severity severity, Span span, const Text *message, Text *out)
{
    diag_format(&world->module->source, &(Diagnostic){severity, span, text_string(message)}, out);
    if (out->length && out->bytes[out->length - 1] == '\n')
        out->bytes[--out->length] = 0;
    return out->failed ? text_string(message) : text_string(out);
}

diderot_status failure_status(World *world)
{
    const Failure *failure = &world->failure;
    if (failure->id == ID_NONE)
        return DIDEROT_OK;
    if (failure->status != DIDEROT_ERR_RUN && failure->status != DIDEROT_ERR_MEMORY)
        return guard_stop(failure->status);
    Text message = {0}, formatted = {0};
    text_printf(&message, "%s", failure->message);
    describe(world, failure, &message);
    if (failure->status == DIDEROT_ERR_MEMORY)
        error_set("%s: out of memory%s", world->module->source.name, text_string(&message));
    else
        error_set("%s", format_diagnostic(world, SEVERITY_ERROR, failure->span, &message, &formatted));
    text_free(&message);
    text_free(&formatted);
    return failure->status;
}

void warn(World *world, Span span, const char *format, ...)
{
    if (!world->callbacks.warning)
        return;
    Text message = {0}, formatted = {0};
    va_list values;
    va_start(values, format);
    text_vprintf(&message, format, values);
    va_end(values);
    world->callbacks.warning(world->callbacks.warning_user,
                             format_diagnostic(world, SEVERITY_WARNING, span, &message, &formatted));
    text_free(&message);
    text_free(&formatted);
}

void warn_of_clamping(World *world)
{
    uint32_t site = UINT32_MAX;
    for (uint32_t n = 0; world->workers && n <= world->options.threads; n++)
        site = MIN(site, world->workers[n].clamped_site);
    if (site == UINT32_MAX || world->has_warned)
        return;
    world->has_warned = true;
    warn(world, world->module->probes.items[site].span,
         "this probe reached outside its image and was clamped; test inside() first, or choose a border with clamp(), "
         "wrap() or mirror()");
}

void report_progress(World *world, double fraction, uint64_t steps)
{
    if (!world->callbacks.progress)
        return;
    world->progress = (diderot_progress){fraction, steps};
    const double now = clock_seconds();
    if (now < world->next_progress)
        return;
    world->next_progress = now + progress_seconds;
    world->callbacks.progress(world->callbacks.progress_user, MIN(fraction, 1), steps);
}
