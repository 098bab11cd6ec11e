/* A file is a Header, the key in full, and the objects. The key's hash picks one of a fixed number of names, which
 * bounds the cache with no index to keep and nothing to evict. A file appears whole, so processes need no lock, and one
 * that was damaged since has a wrong checksum. */
#include "llvm-backend/cache.h"

#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/forks.h"
#include "base/replacement.h"
#include "base/write_signals.h"
#include "llvm-backend/device_code.h"

enum { FORMAT_VERSION = 1, FILE_COUNT = 1024, MOST_FILE_BYTES = 1 << 20 };
static const char magic[] = "diderot-jit";

typedef struct {
    char magic[sizeof magic];
    uint32_t version;
    uint32_t checksum; /* CRC-32 of all that follows it */
    uint32_t key_bytes, object_bytes[UNIT_COUNT];
    uint32_t lanes;
    GridSites grids;
} Header;

static void add_field(Text *key, const void *bytes, size_t size)
{
    text_printf(key, "%zu:", size);
    text_append(key, bytes, size);
}

static void add_text(Text *key, const char *text) { add_field(key, text, strlen(text)); }

static bool holds_this_code(const struct dl_phdr_info *object)
{
    for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum; segment++)
        if (segment->p_type == PT_LOAD && (uintptr_t)magic - (object->dlpi_addr + segment->p_vaddr) < segment->p_memsz)
            return true;
    return false;
}

/* The linker's hash of this library names the engine's build, LLVM included. */
static int add_build_id(struct dl_phdr_info *object, size_t size, void *key)
{
    (void)size;
    if (!holds_this_code(object))
        return 0;
    for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum; segment++) {
        const char *notes = (const char *)(object->dlpi_addr + segment->p_vaddr); // NOLINT(performance-no-int-to-ptr)
        for (size_t at = 0; segment->p_type == PT_NOTE && at + sizeof(ElfW(Nhdr)) <= segment->p_memsz;) {
            ElfW(Nhdr) note;
            memcpy(&note, notes + at, sizeof note);
            at += sizeof note + ((note.n_namesz + 3) & ~3U);
            if (note.n_type == NT_GNU_BUILD_ID) {
                add_field(key, notes + at, note.n_descsz);
                return 1;
            }
            at += (note.n_descsz + 3) & ~3U;
        }
    }
    return 0;
}

static bool add_build(Text *key)
{
    DELAY_FORKS; /* the loader has a lock */
    return dl_iterate_phdr(add_build_id, key);
}

static void add_folder(Text *path, const char *choice)
{
    const char *cache_home = secure_getenv("XDG_CACHE_HOME"), *home = secure_getenv("HOME");
    if (choice)
        text_printf(path, "%s", strcmp(choice, "off") == 0 ? "" : choice);
    else if (cache_home && cache_home[0] == '/')
        text_printf(path, "%s/diderot", cache_home);
    else if (home && home[0] == '/')
        text_printf(path, "%s/.cache/diderot", home);
}

static void name_file(CacheEntry *entry, bool is_on)
{
    const Text *key = &entry->key;
    if (is_on)
        text_printf(&entry->path, "/%03x.code", (unsigned)(hash_bytes(0, key->bytes, key->length) % FILE_COUNT));
    if (!is_on || key->failed || entry->path.failed)
        text_free(&entry->path);
}

void cache_find(CacheEntry *entry, const ScalarProgram *program, const ImageFormat *formats, const Target *target,
                const BackendOptions *options)
{
    *entry = (CacheEntry){0};
    Text *key = &entry->key;
    add_folder(&entry->path, options->cache);
    const bool is_on = entry->path.length && add_build(key);
    if (is_on) {
        text_printf(key, "%u %d ", options->lanes, options->skips);
        add_text(key, target->cpu);
        add_text(key, target->features);
        add_text(key, target->tuning);
        add_text(key, options->program_options);
        add_field(key, formats, program->module.images.count * sizeof *formats);
        add_field(key, program->module.source.text, program->module.source.length);
    }
    name_file(entry, is_on);
}

static uint32_t checksum_of(const Text *contents)
{
    const size_t start = offsetof(Header, checksum) + sizeof(uint32_t);
    return (uint32_t)crc32_z(0, (const Bytef *)contents->bytes + start, contents->length - start);
}

/* This is code that we will run, so nobody else may have been able to write it. */
static void read_own_file(const char *path, Text *contents)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (file < 0)
        return;
    struct stat about;
    if (fstat(file, &about) == 0 && S_ISREG(about.st_mode) && about.st_uid == geteuid() &&
        !(about.st_mode & (S_IWGRP | S_IWOTH))) {
        char piece[16384];
        for (ssize_t got; contents->length <= MOST_FILE_BYTES && (got = read(file, piece, sizeof piece)) > 0;)
            text_append(contents, piece, (size_t)got);
    }
    close(file);
}

bool cache_read(CacheEntry *entry, CodeImage *image)
{
    if (!entry->path.length)
        return false;
    const Text *contents = &entry->contents;
    read_own_file(entry->path.bytes, &entry->contents);
    Header header;
    if (contents->length < sizeof header + entry->key.length)
        return false;
    memcpy(&header, contents->bytes, sizeof header);
    size_t at = sizeof header + entry->key.length;
    if (memcmp(header.magic, magic, sizeof magic) != 0 || header.version != FORMAT_VERSION ||
        header.key_bytes != entry->key.length || header.checksum != checksum_of(contents) ||
        memcmp(contents->bytes + sizeof header, entry->key.bytes, entry->key.length) != 0)
        return false;
    *image = (CodeImage){header.lanes, header.grids};
    for (Unit unit = 0; unit < UNIT_COUNT; at += header.object_bytes[unit++]) {
        if (header.object_bytes[unit] > contents->length - at)
            return false;
        image->objects[unit] = (ObjectCode){contents->bytes + at, header.object_bytes[unit]};
    }
    return true;
}

static void store(const char *path, const Text *contents)
{
    const sigset_t held = write_signals_hold();
    Replacement file;
    if (replacement_open(&file, path, S_IRUSR | S_IWUSR) &&
        write(file.descriptor, contents->bytes, contents->length) == (ssize_t)contents->length)
        replacement_commit(&file);
    replacement_close(&file);
    write_signals_drop(&held);
}

void cache_write(CacheEntry *entry, const CodeImage *image)
{
    if (!entry->path.length)
        return;
    Header header = {.version = FORMAT_VERSION, .key_bytes = (uint32_t)entry->key.length};
    memcpy(header.magic, magic, sizeof magic);
    header.lanes = image->lanes;
    header.grids = image->grids;
    Text *contents = &entry->contents;
    contents->length = 0;
    for (Unit unit = 0; unit < UNIT_COUNT; unit++)
        header.object_bytes[unit] = (uint32_t)image->objects[unit].size;
    text_append(contents, (const char *)&header, sizeof header);
    text_append(contents, entry->key.bytes, entry->key.length);
    for (Unit unit = 0; unit < UNIT_COUNT; unit++)
        text_append(contents, image->objects[unit].bytes, image->objects[unit].size);
    if (contents->failed || contents->length > MOST_FILE_BYTES)
        return;
    const uint32_t checksum = checksum_of(contents);
    memcpy(contents->bytes + offsetof(Header, checksum), &checksum, sizeof checksum);

    if (make_folders_for(entry->path.bytes, S_IRWXU))
        store(entry->path.bytes, contents);
}

void cache_entry_free(CacheEntry *entry)
{
    text_free(&entry->path);
    text_free(&entry->key);
    text_free(&entry->contents);
}

/* ---- What drivers make of device code. It is kept as a file's first object. ---- */

static void find_binary(CacheEntry *entry, const char *folder, const char *driver, const Text *module)
{
    *entry = (CacheEntry){0};
    add_folder(&entry->path, folder);
    add_text(&entry->key, driver);
    add_field(&entry->key, module->bytes, module->length);
    name_file(entry, entry->path.length);
}

bool device_cache_is_on(const char *folder)
{
    Text path = {0};
    add_folder(&path, folder);
    const bool is_on = path.length;
    text_free(&path);
    return is_on;
}

bool device_cache_read(const char *folder, const char *driver, const Text *module, Text *binary)
{
    CacheEntry entry;
    CodeImage image;
    find_binary(&entry, folder, driver, module);
    if (cache_read(&entry, &image))
        text_append(binary, image.objects[0].bytes, image.objects[0].size);
    cache_entry_free(&entry);
    return binary->length && !binary->failed;
}

void device_cache_write(const char *folder, const char *driver, const Text *module, const Text *binary)
{
    CacheEntry entry;
    find_binary(&entry, folder, driver, module);
    cache_write(&entry, &(CodeImage){.objects = {{binary->bytes, binary->length}, {""}}});
    cache_entry_free(&entry);
}
