/* OBJ and STL. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/words.h"
#include "geometry/load/draft.h"

static diderot_status read_vector(char *line, Text *vectors)
{
    for (int axis = 0; axis < 3; axis++) {
        char *word = next_word(&line), *end = NULL;
        const double value = strtod(word, &end);
        if (end == word || *end)
            return fail(DIDEROT_ERR_FILE, "expected three numbers, but found `%s`", excerpt(word));
        text_append(vectors, (const char *)&value, sizeof value);
    }
    return DIDEROT_OK;
}

static int64_t count_vectors(const Text *vectors) { return (int64_t)(vectors->length / (3 * sizeof(double))); }

/* ---- OBJ ---- */

typedef struct {
    Draft *draft;
    Text points, normals;
    int64_t cell_count;
    bool has_loose_normals; /* some corner's normal has another number than its point */
} Obj;

/* Each is POINT, POINT/TEXTURE or POINT/[TEXTURE]/NORMAL. Numbers count from 1, or back from the latest. */
static diderot_status read_corners(Obj *self, char *line, int dim)
{
    int64_t count = 0;
    for (char *word = next_word(&line); *word; word = next_word(&line), count++) {
        char *end = NULL;
        const int64_t point = strtoll(word, &end, 10);
        if (!point || (*end && *end != '/'))
            return fail(DIDEROT_ERR_FILE, "expected the number of a point, but found `%s`", excerpt(word));
        const char *normal = *end ? strchr(end + 1, '/') : NULL;
        self->has_loose_normals |= dim == 2 && (!normal || strtoll(normal + 1, NULL, 10) != point);
        draft_add_corner(self->draft, dim, (double)point + (point > 0 ? -1 : (double)count_vectors(&self->points)));
    }
    if (count <= dim)
        return fail(DIDEROT_ERR_FILE, "expected %d points or more, but found %" PRId64, dim + 1, count);
    draft_end_cell(self->draft, dim, count, self->cell_count++);
    return DIDEROT_OK;
}

static diderot_status read_obj_line(Obj *self, char *line)
{
    char *comment = strchr(line, '#');
    if (comment) {
        draft_find_space(self->draft, comment);
        *comment = '\0';
    }
    char *keyword = next_word(&line);
    if (strcmp(keyword, "v") == 0 || strcmp(keyword, "vn") == 0)
        return read_vector(line, keyword[1] ? &self->normals : &self->points);
    if (strcmp(keyword, "l") == 0 || strcmp(keyword, "f") == 0)
        return read_corners(self, line, *keyword == 'l' ? 1 : 2);
    if (keyword[strspn(keyword, "abcdefghijklmnopqrstuvwxyz_2")] || strcmp(keyword, "2") == 0)
        return fail(DIDEROT_ERR_FILE, "expected a keyword of OBJ such as v or f, but found `%s`", excerpt(keyword));
    return DIDEROT_OK;
}

diderot_status mesh_read_obj(Reader *reader, Draft *draft)
{
    Obj self = {draft};
    diderot_status status = DIDEROT_OK;
    while (!status && reader_next_line(reader))
        status = reader_at_line(reader, read_obj_line(&self, reader->line.bytes));
    if (!status)
        status = reader_status(reader);
    if (!status && self.normals.failed)
        status = fail_out_of_memory();
    if (!status)
        status = rows_of_three(&self.points, SAMPLE_F64, &draft->points);
    if (!status && self.normals.length == self.points.length && !self.has_loose_normals)
        status = rows_of_three(&self.normals, SAMPLE_F64, &draft->normals);
    text_free(&self.points);
    text_free(&self.normals);
    return status;
}

/* ---- STL, in which each triangle has points of its own ---- */

enum { STL_HEADER = 84, STL_FACET = 50 };

static diderot_status read_stl_line(char *line, Draft *draft, Text *points, bool *has_ended)
{
    static const char *const others[] = {"facet", "outer", "endfacet", ""};
    char *keyword = next_word(&line);
    if (strcasecmp(keyword, "vertex") == 0)
        return read_vector(line, points);
    if (strcasecmp(keyword, "endloop") == 0)
        return count_vectors(points) % 3 ? fail(DIDEROT_ERR_FILE, "a facet needs three points") : DIDEROT_OK;
    if (strcasecmp(keyword, "solid") == 0 || strcasecmp(keyword, "endsolid") == 0) {
        *has_ended = strlen(keyword) > strlen("solid");
        draft_find_space(draft, line);
        return DIDEROT_OK;
    }
    for (size_t n = 0; n < COUNT_OF(others); n++)
        if (strcasecmp(keyword, others[n]) == 0)
            return DIDEROT_OK;
    return fail(DIDEROT_ERR_FILE, "expected a keyword of STL such as facet, but found `%s`", excerpt(keyword));
}

static diderot_status read_text_stl(Reader *reader, Draft *draft)
{
    Text points = {0};
    bool has_ended = false;
    diderot_status status = DIDEROT_OK;
    while (!status && reader_next_line(reader))
        status = reader_at_line(reader, read_stl_line(reader->line.bytes, draft, &points, &has_ended));
    if (!status)
        status = reader_status(reader);
    if (!status && (!has_ended || count_vectors(&points) % 3))
        status = fail(DIDEROT_ERR_FILE, "the file is truncated: it has no endsolid after its last facet");
    if (!status)
        status = rows_of_three(&points, SAMPLE_F64, &draft->points);
    text_free(&points);
    return status;
}

static diderot_status read_binary_stl(Reader *reader, int64_t count, Draft *draft)
{
    diderot_status status = array_new(SAMPLE_F32, 2, (int64_t[]){3 * count, 3}, &draft->points);
    for (int64_t n = 0; !status && n < count; n++) {
        char facet[STL_FACET]; /* a normal, three corners and two spare bytes */
        status = reader_read(reader, facet, sizeof facet);
        if (!status)
            memcpy(draft->points->data + (n * 9 * sizeof(float)), facet + (3 * sizeof(float)), 9 * sizeof(float));
    }
    return status;
}

diderot_status mesh_read_stl(Reader *reader, Draft *draft)
{
    const int64_t start = reader_position(reader), size = reader_remaining(reader);
    char header[STL_HEADER + 1] = {0};
    diderot_status status = reader_read(reader, header, size < STL_HEADER ? (size_t)size : STL_HEADER);
    if (status)
        return status;
    uint32_t count = 0;
    memcpy(&count, header + STL_HEADER - sizeof count, sizeof count);
    const int64_t expected = STL_HEADER + ((int64_t)count * STL_FACET);
    /* Binary files may start with "solid" too, but their count has a zero byte. */
    const bool is_text = strncasecmp(header + strspn(header, " \t\r\n"), "solid", strlen("solid")) == 0 &&
                         size != expected && (size < STL_HEADER || strlen(header) == STL_HEADER);
    if (!is_text && size < expected)
        return fail(DIDEROT_ERR_FILE, "the file is truncated: it calls for %" PRId64 " bytes, but has %" PRId64,
                    expected, size);
    draft_find_space(draft, header);
    status = is_text ? reader_seek(reader, start) : read_binary_stl(reader, count, draft);
    if (!status && is_text)
        status = read_text_stl(reader, draft);
    for (int64_t point = 0; !status && point < draft->points->shape[0]; point++) {
        draft_add_corner(draft, 2, (double)point);
        if (point % 3 == 2)
            draft_end_cell(draft, 2, 3, point / 3);
    }
    return status;
}
