#include "runtime/checkpoint/blocks.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/guard.h"
#include "base/memory.h"
#include "image/writer.h"

enum { VERSION = 1, TAG_BYTES = 4, HEAD_BYTES = TAG_BYTES + sizeof(uint64_t) };

static const char signature[16] __attribute__((nonstring)) = "DIDEROT-CHECKPT\n";
static const char tags[][TAG_BYTES + 1] = {"FACT", "RUN ", "GLOB", "VARS", "STRS", "TEXT", "END "};

/* ---- Contents ---- */

bool run_block_append(Buffer *out, const RunBlock *run)
{
    const uint64_t counts[] = {run->steps, run->furthest, run->created, run->active, run->stable, run->printed};
    return append_number(out, run->is_apart, 1) && append_number(out, run->has_warned, 1) &&
           buffer_append(out, counts, sizeof counts);
}

diderot_status run_block_read(Unread from, RunBlock *run)
{
    const uint64_t form = take_number(&from, 1);
    *run = (RunBlock){.is_apart = form, .has_warned = take_number(&from, 1)};
    uint64_t *counts[] = {&run->steps, &run->furthest, &run->created, &run->active, &run->stable, &run->printed};
    uint64_t all_bits = 0;
    for (size_t n = 0; n < COUNT_OF(counts); n++)
        all_bits |= *counts[n] = take_number(&from, 8);
    const bool is_sound = !from.is_short && !has_unread(&from) && form <= 1 && !(all_bits >> 62) &&
                          run->steps <= run->furthest && run->active + run->stable <= run->created;
    return is_sound ? DIDEROT_OK : fail_damaged("its counts of steps and strands are impossible");
}

/* The format's numbers for the kinds. */
static const ValueKind kinds[] = {VALUE_BOOL, VALUE_INT, VALUE_REAL, VALUE_STRING};

bool variable_append(Buffer *out, const Variable *variable)
{
    const ValueType *type = &variable->type;
    uint32_t kind = 0;
    while (kind + 1 < COUNT_OF(kinds) && kinds[kind] != type->kind)
        kind++;
    const bool is_number = type->kind == VALUE_INT || type->kind == VALUE_REAL;
    return append_text(out, variable->name, strlen(variable->name)) && append_number(out, kind, 1) &&
           append_number(out, is_number ? type->scalar_bytes : 0, 1) && append_number(out, type->dynamic, 1) &&
           append_number(out, type->width, 4);
}

diderot_status variable_read(Unread *from, Unread *name, ValueType *type)
{
    *name = take_text(from);
    const uint64_t kind = take_number(from, 1), bytes = take_number(from, 1), is_dynamic = take_number(from, 1);
    *type = (ValueType){kinds[kind % COUNT_OF(kinds)], is_dynamic, .width = (uint32_t)take_number(from, 4),
                        .scalar_bytes = bytes ? (uint32_t)bytes : 4};
    const bool is_number = type->kind == VALUE_INT || type->kind == VALUE_REAL;
    const bool is_sound =
        !from->is_short && kind < COUNT_OF(kinds) && is_dynamic <= 1 && (is_number ? bytes == 4 || bytes == 8 : !bytes);
    return is_sound ? DIDEROT_OK : fail_damaged("a variable has no valid type");
}

/* ---- Writing ---- */

void blocks_begin(FILE *file)
{
    writer_write(file, signature, sizeof signature);
    writer_write(file, &(uint32_t){VERSION}, sizeof(uint32_t));
}

bool block_begin(Buffer *block, BlockKind kind)
{
    block->size = 0;
    return buffer_append(block, tags[kind], TAG_BYTES) && append_number(block, 0, sizeof(uint64_t));
}

bool block_end(Buffer *block)
{
    memcpy((char *)block->items + TAG_BYTES, &(uint64_t){block->size - HEAD_BYTES}, sizeof(uint64_t));
    return append_number(block, crc32_z(0, block->items, block->size), sizeof(uint32_t));
}

bool block_is_empty(const Buffer *block) { return block->size <= HEAD_BYTES; }

/* ---- Reading ---- */

static diderot_status fail_to_read(void) { return fail(DIDEROT_ERR_FILE, "cannot read: %s", strerror(errno)); }
static diderot_status fail_cut_short(void) { return fail_damaged("it is cut short"); }

static diderot_status read_bytes(BlockReader *reader, void *bytes, uint64_t count)
{
    if (count > reader->left)
        return fail_cut_short();
    reader->left -= count;
    if (fread(bytes, 1, count, reader->file) == count)
        return DIDEROT_OK;
    return ferror(reader->file) ? fail_to_read() : fail_cut_short();
}

diderot_status blocks_open(const char *path, BlockReader *reader)
{
    *reader = (BlockReader){0};
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY); /* a pipe must not hang us */
    if (descriptor < 0)
        return fail_to_read();
    reader->file = fdopen(descriptor, "rb");
    if (!reader->file) {
        close(descriptor);
        return fail_out_of_memory();
    }
    struct stat about;
    reader->left = fstat(descriptor, &about) == 0 && S_ISREG(about.st_mode) ? (uint64_t)about.st_size : 0;
    char found[sizeof signature];
    if (read_bytes(reader, found, sizeof found) != DIDEROT_OK || memcmp(found, signature, sizeof found) != 0)
        return ferror(reader->file) ? DIDEROT_ERR_FILE : fail(DIDEROT_ERR_FILE, "it is not a checkpoint");
    uint32_t version = 0;
    const diderot_status status = read_bytes(reader, &version, sizeof version);
    if (status == DIDEROT_OK && version != VERSION)
        return fail(DIDEROT_ERR_FILE, "its format has version %u, but this release reads only version %d", version,
                    VERSION);
    return status;
}

void blocks_close(BlockReader *reader)
{
    if (reader->file)
        fclose(reader->file);
    buffer_free(&reader->contents);
}

diderot_status block_find(BlockReader *reader)
{
    char tag[TAG_BYTES];
    diderot_status status = guard_check();
    if (status == DIDEROT_OK)
        status = read_bytes(reader, tag, sizeof tag);
    if (status == DIDEROT_OK)
        status = read_bytes(reader, &reader->size, sizeof reader->size);
    if (status != DIDEROT_OK)
        return status;
    if (reader->size > reader->left || reader->left - reader->size < sizeof(uint32_t))
        return fail_cut_short();
    for (reader->kind = BLOCK_FACTS; reader->kind <= BLOCK_END; reader->kind++)
        if (memcmp(tag, tags[reader->kind], sizeof tag) == 0)
            return DIDEROT_OK;
    return fail_damaged("a block is of no known kind");
}

diderot_status block_read(BlockReader *reader, Unread *contents)
{
    Buffer *buffer = &reader->contents;
    buffer->size = 0;
    diderot_status status =
        reader->size > buffer->capacity ? memory_check((double)reader->size, "a block") : DIDEROT_OK;
    if (status == DIDEROT_OK && !buffer_extend(buffer, reader->size))
        status = fail_out_of_memory();
    uint32_t sum = 0;
    if (status == DIDEROT_OK)
        status = read_bytes(reader, buffer->items, buffer->size);
    if (status == DIDEROT_OK)
        status = read_bytes(reader, &sum, sizeof sum);
    if (status != DIDEROT_OK)
        return status;
    reader->count++;
    *contents = unread(buffer->items, buffer->size);
    uLong found = crc32_z(0, (const Bytef *)tags[reader->kind], TAG_BYTES);
    found = crc32_z(found, (const Bytef *)&reader->size, sizeof reader->size);
    return sum == crc32_z(found, buffer->items, buffer->size) ? DIDEROT_OK : fail_damaged("a checksum is wrong");
}

diderot_status block_skip(BlockReader *reader)
{
    const uint64_t bytes = reader->size + sizeof(uint32_t);
    reader->left -= bytes;
    reader->count++;
    return fseeko(reader->file, (off_t)bytes, SEEK_CUR) == 0 ? DIDEROT_OK : fail_to_read();
}

diderot_status block_expect(BlockReader *reader, BlockKind kind, Unread *contents)
{
    const diderot_status status = block_find(reader);
    if (status != DIDEROT_OK)
        return status;
    return reader->kind == kind ? block_read(reader, contents) : fail_damaged("its blocks are out of order");
}
