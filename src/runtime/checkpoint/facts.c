#include "runtime/checkpoint/facts.h"

#include <inttypes.h>
#include <zlib.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "base/ranks.h"
#include "image/affine.h"
#include "image/layout.h"
#include "runtime/state.h"

enum { PIECE_SAMPLES = 1 << 18, PIECES_AT_ONCE = 64, MOST_SHOWN = 160, MOST_DIFFERENCES = 8 };

static const char source_fact[] = "source";

/* ---- Checksums of images and sequences ---- */

/* Components are fastest, and then come the axes from 0 on, whatever the order in memory. */
static Layout file_order(const Image *image, const ValueType *type)
{
    Layout layout = {image->format.sample, type->dim + type->shape.rank, .data = image->view.data};
    for (uint32_t axis = 0; axis < type->dim; axis++) {
        layout.shape[type->dim - 1 - axis] = image->view.sizes[axis];
        layout.strides[type->dim - 1 - axis] = image->view.strides[axis];
    }
    for (uint32_t axis = 0; axis < type->shape.rank; axis++) {
        layout.shape[type->dim + axis] = type->shape.sizes[axis];
        layout.strides[type->dim + axis] = image->view.component_strides[axis];
    }
    return layout;
}

typedef struct {
    Layout layout;
    int64_t first;
    uLong sums[PIECES_AT_ONCE];
} Summing;

static void sum_piece(void *data, int64_t begin, int64_t end, uint32_t seat)
{
    (void)seat;
    Summing *job = data;
    const Layout *layout = &job->layout;
    const int64_t bytes = sample_bytes(layout->sample);
    uLong *sum = &job->sums[begin / PIECE_SAMPLES];
    *sum = 0;
    if (layout_is_packed_from(layout, 0)) {
        *sum =
            crc32_z(0, (const Bytef *)layout->data + ((job->first + begin) * bytes), (size_t)((end - begin) * bytes));
        return;
    }
    double chunk[1024];
    for (int64_t at = begin, count = 0; at < end; at += count) {
        count = MIN(end - at, (int64_t)sizeof chunk / bytes);
        layout_copy(layout, job->first + at, count, layout->sample, chunk);
        *sum = crc32_z(*sum, (const Bytef *)chunk, (size_t)(count * bytes));
    }
}

/* The pages of a mapped file go back as they are read, since it may be larger than memory. */
static diderot_status sum_samples(World *world, Summing *job, int64_t end, uLong *sum)
{
    for (int64_t count = 0; job->first < end; job->first += count) {
        count = MIN(end - job->first, (int64_t)PIECES_AT_ONCE * PIECE_SAMPLES);
        const diderot_status status = parallel_for_long(count, PIECE_SAMPLES, world->options.threads, sum_piece, job);
        if (status != DIDEROT_OK)
            return status;
        for (int64_t at = 0; at < count; at += PIECE_SAMPLES)
            *sum = crc32_combine(*sum, job->sums[at / PIECE_SAMPLES],
                                 MIN(count - at, PIECE_SAMPLES) * sample_bytes(job->layout.sample));
        if (world->paging.allowance)
            paging_trim(world);
    }
    return DIDEROT_OK;
}

/* Each rank reads a share. */
static diderot_status sum_image(World *world, const Image *image, const ValueType *type, uint32_t *checksum)
{
    const Layout layout = file_order(image, type);
    const Share own = ranks_share(world->ranks, layout_count(&layout));
    uLong sum = 0;
    const diderot_status status = sum_samples(world, &(Summing){layout, own.first}, own.end, &sum);
    *checksum = (uint32_t)sum;
    if (status != DIDEROT_OK || !world->ranks)
        return status;
    uint32_t *sums = calloc(world->ranks->count, sizeof *sums);
    if (!sums)
        return fail_out_of_memory();
    world->ranks->all_gather(checksum, sizeof *checksum, sums);
    *checksum = 0;
    for (uint32_t rank = 0; rank < world->ranks->count; rank++) {
        const Share share = ranks_share_of(world->ranks, layout_count(&layout), rank);
        *checksum =
            (uint32_t)crc32_combine(*checksum, sums[rank], (share.end - share.first) * sample_bytes(layout.sample));
    }
    free(sums);
    return DIDEROT_OK;
}

diderot_status facts_sum_images(World *world)
{
    diderot_status status = DIDEROT_OK;
    for (uint32_t n = 0; status == DIDEROT_OK && n < world->module->images.count; n++) {
        ImageState *image = &world->images[n];
        if (!image->has_checksum)
            status = sum_image(world, &image->current, &world->module->images.items[n].type, &image->checksum);
        image->has_checksum = status == DIDEROT_OK;
    }
    return status;
}

diderot_status sequence_checksum(const Array *array, const ValueType *type, int32_t *count, uint32_t *checksum)
{
    const diderot_status status = array_count_elements(array, type, count);
    if (status != DIDEROT_OK)
        return status;
    const size_t bytes = (size_t)type->width * type->scalar_bytes;
    void *elements = memory_new(*count + 1LL, bytes, "a sequence");
    if (!elements)
        return DIDEROT_ERR_MEMORY;
    if (*count)
        array_copy_elements(array, type, elements);
    *checksum = (uint32_t)crc32_z(0, elements, (size_t)*count * bytes);
    memory_free(elements);
    return DIDEROT_OK;
}

/* ---- Listing ---- */

typedef struct {
    World *world;
    Buffer *out;
    Text name, value;
    bool is_short_of_memory;
} Listing;

/* Of the value that has been put together. */
static void add_fact(Listing *listing, const char *format, ...) PRINTF_LIKE(2, 3);
static void add_fact(Listing *listing, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    text_vprintf(&listing->name, format, values);
    va_end(values);
    listing->is_short_of_memory |= listing->name.failed || listing->value.failed ||
                                   !append_text(listing->out, listing->name.bytes, listing->name.length) ||
                                   !append_text(listing->out, listing->value.bytes, listing->value.length);
    listing->name.length = listing->value.length = 0;
}

/* The sign of a NaN differs from one kind of CPU to another. */
static void describe_real(Text *out, double real, uint32_t bytes)
{
    if (__builtin_isnan(real))
        text_printf(out, "nan");
    else
        text_printf(out, "%.*g", bytes == 4 ? 9 : 17, real);
}

static void describe_value(const World *world, const ValueType *type, const char *value, Text *out)
{
    for (uint32_t n = 0; n < type->width; n++, value += type->scalar_bytes) {
        const int64_t number = load_int(value, type->scalar_bytes);
        text_append(out, " ", n > 0);
        if (type->kind == VALUE_REAL)
            describe_real(out, load_real(value, type->scalar_bytes), type->scalar_bytes);
        else if (type->kind == VALUE_INT)
            text_printf(out, "%" PRId64, number);
        else if (type->kind == VALUE_BOOL)
            text_printf(out, "%s", number ? "true" : "false");
        else
            text_printf(out, "%zu:%s", strlen(world_string(world, (int32_t)number)),
                        world_string(world, (int32_t)number));
    }
}

static void describe_sequence(Listing *listing, const ValueType *type, const Array *array)
{
    int32_t count = 0;
    uint32_t checksum = 0;
    listing->is_short_of_memory |= sequence_checksum(array, type, &count, &checksum) != DIDEROT_OK;
    text_printf(&listing->value, "%d elements with CRC-32 %08" PRIx32, count, checksum);
}

static bool is_assigned(const Module *module, const Variable *input)
{
    list_each (global, module->assigned_globals)
        if (strcmp(global->name, input->name) == 0)
            return true;
    return false;
}

/* A default is given by its value where that is still to be had, so that setting the same value is no change. */
static void list_input(Listing *listing, const Variable *input, const InputState *state)
{
    const World *world = listing->world;
    if (state->array)
        describe_sequence(listing, &input->type, state->array);
    else if (state->is_set)
        describe_value(world, &input->type, world->values + input->offset, &listing->value);
    else if (input->type.dynamic || is_assigned(world->module, input))
        text_printf(&listing->value, "its default");
    else
        describe_value(world, &input->type, world->globals + input->offset, &listing->value);
    add_fact(listing, "input '%s'", input->name);
}

static void list_image(Listing *listing, const ImageSlot *slot, const ImageState *state)
{
    const Image *image = &state->current;
    const char *role = slot->input < 0 ? "file" : "input";
    const char *name = slot->input < 0 ? slot->file : listing->world->module->inputs.items[slot->input].variable.name;
    for (uint32_t axis = 0; axis < slot->type.dim; axis++)
        text_printf(&listing->value, "%s%d", axis ? "x" : "", image->view.sizes[axis]);
    text_printf(&listing->value, " %s samples with CRC-32 %08x", sample_name(image->format.sample), state->checksum);
    add_fact(listing, "%s '%s'", role, name);

    const Affine affine = image->array->affine.dim ? image->array->affine : affine_identity(slot->type.dim);
    for (uint32_t row = 0; row < affine.dim; row++) {
        for (uint32_t column = 0; column <= affine.dim; column++) {
            text_append(&listing->value, " ", row || column);
            describe_real(&listing->value, affine.rows[row][column < affine.dim ? column : MAX_DIM] + 0.0, 8);
        }
    }
    add_fact(listing, "the affine of %s '%s'", role, name);
}

diderot_status facts_append(World *world, const char *constants, Buffer *out)
{
    const Module *module = world->module;
    const diderot_status status = facts_sum_images(world);
    if (status != DIDEROT_OK)
        return status;
    Listing listing = {world, out};
    text_append(&listing.value, module->source.text, module->source.length);
    add_fact(&listing, "%s", source_fact);
    text_printf(&listing.value, "%s", module->real_bytes == 8 ? "on" : "off");
    add_fact(&listing, "option 'double'");
    text_printf(&listing.value, "%s", module->int_bytes == 8 ? "on" : "off");
    add_fact(&listing, "option 'long-int'");
    text_printf(&listing.value, "%s", constants);
    add_fact(&listing, "option 'const'");
    for (uint32_t n = 0; n < module->inputs.count; n++)
        if (module->inputs.items[n].variable.type.kind != VALUE_IMAGE)
            list_input(&listing, &module->inputs.items[n].variable, &world->inputs[n]);
    for (uint32_t n = 0; n < module->images.count; n++)
        list_image(&listing, &module->images.items[n], &world->images[n]);
    for (uint32_t n = 0; n < module->sequence_files.count; n++) {
        describe_sequence(&listing, &module->sequence_files.items[n].variable.type, world->sequence_files[n]);
        add_fact(&listing, "file '%s'", module->sequence_files.items[n].file);
    }
    text_free(&listing.name);
    text_free(&listing.value);
    return listing.is_short_of_memory ? fail_out_of_memory() : DIDEROT_OK;
}

/* ---- Comparing ---- */

static size_t length_of(Unread text) { return (size_t)(text.end - text.next); }
static bool are_equal(Unread a, Unread b)
{
    return length_of(a) == length_of(b) && !memcmp(a.next, b.next, length_of(a));
}

/* A file's text may hold anything, and goes to a terminal. */
static void show(Text *out, Unread text)
{
    for (size_t n = 0; n < MIN(length_of(text), MOST_SHOWN); n++)
        text_append(out, text.next[n] >= ' ' && text.next[n] <= '~' ? &text.next[n] : "?", 1);
    text_printf(out, "%s", length_of(text) > MOST_SHOWN ? "..." : "");
}

static uint32_t first_different_line(Unread a, Unread b)
{
    uint32_t line = 1;
    for (; has_unread(&a) && has_unread(&b) && *a.next == *b.next; a.next++, b.next++)
        line += *a.next == '\n';
    return line;
}

typedef enum { FACT_MISSING, FACT_SAME, FACT_DIFFERENT } Match;

/* A program may read one file as two types, and so have two facts of a name. */
static Match find_fact(Unread stored, Unread name, Unread value, Unread *old)
{
    Match match = FACT_MISSING;
    while (match != FACT_SAME && has_unread(&stored)) {
        const Unread its_name = take_text(&stored), its_value = take_text(&stored);
        if (are_equal(its_name, name)) {
            *old = its_value;
            match = are_equal(its_value, value) ? FACT_SAME : FACT_DIFFERENT;
        }
    }
    return match;
}

/* Which files a program reads depends on the code that the compiler finds dead, so a fact may be on one side only. */
static diderot_status compare(Unread own, Unread stored, Text *differences)
{
    for (uint32_t count = 0; has_unread(&own) && count < MOST_DIFFERENCES;) {
        const Unread name = take_text(&own), value = take_text(&own);
        Unread old = {0};
        const Match match = find_fact(stored, name, value, &old);
        if (text_is(name, source_fact) && match == FACT_MISSING)
            return fail_damaged("it names no program");
        if (text_is(name, source_fact) && match == FACT_DIFFERENT)
            return fail(DIDEROT_ERR_INPUT, "it is of another program: the sources differ from line %u on",
                        first_different_line(value, old));
        if (match != FACT_DIFFERENT)
            continue;
        text_printf(differences, "%s%.*s was ", count++ ? "; " : "", (int)length_of(name), name.next);
        show(differences, old);
        text_printf(differences, ", but is now ");
        show(differences, value);
        if (strncmp(name.next, "option", strlen("option")) == 0) /* what follows from that would only confuse */
            break;
    }
    if (differences->failed)
        return fail_out_of_memory();
    return differences->length ? fail(DIDEROT_ERR_INPUT, "it is of another run: %s", differences->bytes) : DIDEROT_OK;
}

diderot_status facts_compare(World *world, const char *constants, Unread stored)
{
    Buffer own = {0};
    Text differences = {0};
    diderot_status status = facts_append(world, constants, &own);
    if (status == DIDEROT_OK)
        status = compare(unread(own.items, own.size), stored, &differences);
    text_free(&differences);
    buffer_free(&own);
    return status;
}
