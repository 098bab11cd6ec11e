/* Tells a file's format from its first bytes. */
#include <ctype.h>
#include <string.h>

#include "image/c_locale.h"
#include "image/file.h"
#include "image/formats.h"

static const struct {
    const char *magic;
    Load *load;
} formats[] = {
    {"NRRD", nrrd_load}, {"\x89PNG", png_load}, {"P2", pnm_load}, {"P3", pnm_load}, {"P5", pnm_load}, {"P6", pnm_load},
};

static bool starts_with(const char *text, const char *prefix) { return strncmp(text, prefix, strlen(prefix)) == 0; }

static bool is_text(const char *bytes, size_t length)
{
    for (size_t n = 0; n < length; n++)
        if (iscntrl((unsigned char)bytes[n]) && !isspace((unsigned char)bytes[n]))
            return false;
    return true;
}

static diderot_status load_by_content(Reader *reader, Array **array)
{
    static const char BYTE_ORDER_MARK[] = "\xEF\xBB\xBF";
    char head[512] = {0};
    size_t length = reader->size < (int64_t)sizeof head ? (size_t)reader->size : sizeof head - 1;
    diderot_status status = reader_read(reader, head, length);
    size_t start = starts_with(head, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    if (status == DIDEROT_OK)
        status = reader_seek(reader, (int64_t)start);
    if (status != DIDEROT_OK)
        return status;
    for (size_t n = 0; n < COUNT_OF(formats); n++)
        if (starts_with(head + start, formats[n].magic))
            return formats[n].load(reader, array);
    if (starts_with(head, "\xFF\xFE") || starts_with(head, "\xFE\xFF"))
        return fail(DIDEROT_ERR_FILE, "the text is in UTF-16; save it as UTF-8");
    if (!is_text(head, length))
        return fail(DIDEROT_ERR_FILE, "unknown format: expected NRRD, PNG, PGM, PPM or a table of numbers");
    status = table_load(reader, array);
    return status == DIDEROT_ERR_FILE ? fail(status, "as a table of numbers: %s", error_message()) : status;
}

static diderot_status load(const char *path, bool maps, Array **array)
{
    locale_t host = NULL;
    diderot_status status = c_locale_enter(&host);
    if (status != DIDEROT_OK)
        return status;
    const char *name = strcmp(path, "-") == 0 ? "standard input" : path;
    Array *loaded = NULL;
    Reader reader;
    status = reader_open(&reader, path);
    reader.maps = maps;
    if (status == DIDEROT_OK)
        status = load_by_content(&reader, &loaded);
    reader_close(&reader);
    c_locale_leave(host);
    if (status == DIDEROT_OK) {
        loaded->name = strdup(name);
        status = loaded->name ? DIDEROT_OK : fail_out_of_memory();
    }
    if (status != DIDEROT_OK) {
        array_release(loaded);
        return fail(status, "%s: %s", name, error_message());
    }
    *array = loaded;
    return DIDEROT_OK;
}

diderot_status array_load(const char *path, Array **array) { return load(path, false, array); }

diderot_status array_map(const char *path, Array **array) { return load(path, true, array); }
