#include "runtime/prints.h"

#include <inttypes.h>

#include "runtime/state.h"

enum { FUEL_PER_PRINTED_BYTE = 64 };

void prints_free(Prints *prints)
{
    text_free(&prints->text);
    charge_drop(&prints->charge);
    buffer_free(&prints->records);
    *prints = (Prints){0};
}

/* ---- Formatting ---- */

static uint32_t placeholder_bytes(const Module *module, char letter)
{
    return letter == 'i' ? module->int_bytes : letter == 'r' ? module->real_bytes : 4;
}

static void format_scalar(const World *world, char letter, const char *value, Text *out)
{
    const uint32_t size = placeholder_bytes(world->module, letter);
    if (letter == 'r') {
        text_printf(out, "%.*g", size == 4 ? 9 : 17, load_real(value, size));
    } else if (letter == 'i') {
        text_printf(out, "%" PRId64, load_int(value, size));
    } else {
        const int32_t number = (int32_t)load_int(value, size);
        const char *text = letter == 's' ? world_string(world, number) : number ? "true" : "false";
        text_append(out, text, strlen(text));
    }
}

/* Copies plain text up to the next placeholder, moves past that, and returns its letter; 0 at the end. */
static char next_placeholder(const char **template, Text *out)
{
    for (;;) {
        const size_t length = strcspn(*template, "%");
        text_append(out, *template, length);
        *template += length;
        if (!**template)
            return 0;
        const char letter = (*template)[1];
        *template += 2;
        if (letter != '%')
            return letter;
        text_append(out, "%", 1);
    }
}

/* `template` is that of an element. Returns what follows it. */
static const char *format_sequence(const Worker *worker, const char *template, Sequence sequence, Text *out)
{
    const char *value = worker->context.pool + sequence.offset;
    text_append(out, "{", 1);
    for (int32_t n = 0; n < sequence.length; n++) {
        text_append(out, ",", n > 0);
        const char *rest = template;
        for (char letter; (letter = next_placeholder(&rest, out)) != '}';) {
            format_scalar(worker->world, letter, value, out);
            value += placeholder_bytes(worker->world->module, letter);
        }
    }
    text_append(out, "}", 1);
    return strstr(template, "%}") + 2;
}

static void format_statement(const Worker *worker, const char *template, uint32_t lane, Text *out)
{
    uint32_t cell = 0;
    for (char letter; (letter = next_placeholder(&template, out));) {
        if (letter == '{') {
            template = format_sequence(worker, template, load_sequence(&worker->context, cell, lane), out);
            cell += 3;
        } else {
            const uint32_t size = placeholder_bytes(worker->world->module, letter);
            format_scalar(worker->world, letter, cell_at(&worker->context, cell++, size, lane), out);
        }
    }
}

void prints_hand_over(World *world, Text *text)
{
    if (text->length && world->callbacks.print)
        world->callbacks.print(world->callbacks.print_user, text->bytes, text->length);
    world->printed += text->length;
    text->length = 0;
}

/* Makes the text from `begin` on a record. */
static bool add_record(Prints *prints, uint64_t step, uint64_t id, size_t begin)
{
    const HeldPrint record = {step, id, begin, prints->text.length - begin};
    if (prints->text.failed || !charge_set(&prints->charge, prints->text.capacity))
        return false;
    return !record.length || buffer_append(&prints->records, &record, sizeof record);
}

bool prints_hold(Prints *prints, uint64_t step, uint64_t id, const char *text, size_t length)
{
    const size_t begin = prints->text.length;
    text_append(&prints->text, text, length);
    return add_record(prints, step, id, begin);
}

void serve_print(Context *context, uint32_t site, uint32_t mask)
{
    Worker *worker = worker_of(context);
    World *world = worker->world;
    if (!world->callbacks.print)
        return;
    context->yield |= world->options.prints_by_step; /* so that the step is known */
    Prints *prints = &worker->prints;
    each_bit (lane, mask & ~worker->failed) {
        const size_t begin = prints->text.length;
        format_statement(worker, world->module->prints.items[site].template, lane, &prints->text);
        worker_burn(worker, FUEL_PER_PRINTED_BYTE * (prints->text.length - begin));
        if (worker == global_worker(world) && !prints->text.failed)
            prints_hand_over(world, &prints->text);
        else if (!add_record(prints, 0, worker->ids[lane], begin))
            worker_out_of_memory(worker, lane);
    }
}

/* ---- Ordering ---- */

void prints_date(Prints *prints, uint32_t mask, const uint64_t *ids, const uint64_t *ages)
{
    HeldPrint *records = prints->records.items;
    for (size_t n = prints->records.size / sizeof(HeldPrint); n > 0 && !records[n - 1].step; n--)
        each_bit (lane, mask)
            if (ids[lane] == records[n - 1].id)
                records[n - 1].step = ages[lane];
}

/* Copies the records with ids in [first, last]. */
static bool copy_records(Prints *to, const Prints *from, uint64_t first, uint64_t last)
{
    const HeldPrint *records = from->records.items;
    for (size_t n = 0; n < from->records.size / sizeof(HeldPrint); n++) {
        if (records[n].id < first || records[n].id > last)
            continue;
        if (!prints_hold(to, records[n].step, records[n].id, from->text.bytes + records[n].begin, records[n].length))
            return false;
    }
    return true;
}

static void clear(Prints *prints) { prints->text.length = prints->records.size = 0; }

void prints_publish(World *world, Prints *prints)
{
    if (!prints->records.size)
        return;
    pthread_mutex_lock(&world->lock);
    const bool copied = copy_records(&world->prints, prints, 0, ID_NONE);
    pthread_mutex_unlock(&world->lock);
    clear(prints);
    if (!copied)
        report_out_of_memory(world);
}

/* Moves the records up to `last_id` to `due`. Those that stay are not copied, as they may be many and stay long. */
static bool take_due(Prints *all, uint64_t last_id, Prints *due)
{
    if (!copy_records(due, all, 0, last_id))
        return false;
    HeldPrint *records = all->records.items;
    size_t kept = 0, length = 0;
    for (size_t n = 0; n < all->records.size / sizeof(HeldPrint); n++) {
        const HeldPrint record = records[n];
        if (record.id <= last_id)
            continue;
        if (length != record.begin)
            memmove(all->text.bytes + length, all->text.bytes + record.begin, record.length);
        records[kept++] = (HeldPrint){record.step, record.id, length, record.length};
        length += record.length;
    }
    all->records.size = kept * sizeof(HeldPrint);
    all->text.length = length;
    return true;
}

static int compare_records(const void *first, const void *second)
{
    const HeldPrint *a = first, *b = second;
    if (a->step != b->step)
        return a->step < b->step ? -1 : 1;
    if (a->id != b->id)
        return a->id < b->id ? -1 : 1;
    return a->begin < b->begin ? -1 : a->begin > b->begin;
}

bool prints_take(World *world, uint64_t last_id, Prints *sorted)
{
    Prints due = {0};
    pthread_mutex_lock(&world->lock);
    bool has_memory = take_due(&world->prints, MIN(last_id, world->failure.id), &due);
    pthread_mutex_unlock(&world->lock);
    if (has_memory && due.records.size) {
        qsort(due.records.items, due.records.size / sizeof(HeldPrint), sizeof(HeldPrint), compare_records);
        has_memory = copy_records(sorted, &due, 0, ID_NONE);
    }
    prints_free(&due);
    return has_memory;
}

void prints_deliver(World *world, uint64_t last_id)
{
    Prints sorted = {0};
    if (prints_take(world, last_id, &sorted))
        prints_hand_over(world, &sorted.text);
    else
        report_out_of_memory(world);
    prints_free(&sorted);
}

void prints_flush(World *world)
{
    for (uint32_t n = 0; n < world->options.threads; n++)
        prints_publish(world, &world->workers[n].prints);
    if (world->prints.records.size)
        prints_deliver(world, ID_NONE);
}
