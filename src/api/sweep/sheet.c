/* The contact sheet: each case's picture over its number and the inputs that vary. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/sweep/sweep.h"
#include "image/canvas.h"
#include "image/file.h"

enum { PAGE_CASES = 400, MOST_COLUMNS = 25, MOST_LABELS = 6, GAP = 6, LABEL_BYTES = 160 };

static const Colour PAPER = {32, 34, 38, 255}, EMPTY = {44, 46, 52, 255}, ALARM = {84, 30, 34, 255};
static const Colour INK = {236, 238, 242, 255}, FAINT_INK = {150, 156, 168, 255};

typedef struct {
    const Column *column;
    size_t shared_folder; /* the length of the one that holds all its files */
} Label;

typedef struct {
    const diderot_sweep *sweep;
    Canvas canvas;
    int64_t width, height; /* of the room for a picture */
    int64_t line;          /* the height of a line of text */
    double size;           /* of text */
    Label labels[MOST_LABELS];
    int64_t label_count;
    Text storage;
} Page;

/* ---- Layout ---- */

/* With a product, a row is one run through what varies fastest. */
static size_t cases_per_row(const diderot_sweep *sweep)
{
    size_t fastest = 1;
    list_each (column, sweep->columns)
        if (column->rows > 1)
            fastest = column->rows;
    const size_t count = sweep->count < PAGE_CASES ? sweep->count : PAGE_CASES;
    const size_t square = (size_t)ceil(sqrt((double)count));
    if (fastest == sweep->count || fastest > MOST_COLUMNS)
        return count <= 5 ? count : square;
    return 2 * fastest > square ? fastest : square / fastest * fastest;
}

static size_t cases_per_page(const diderot_sweep *sweep)
{
    return PAGE_CASES / cases_per_row(sweep) * cases_per_row(sweep);
}

uint32_t sheet_picture_side(const diderot_sweep *sweep)
{
    return sweep->count <= 25 ? 256 : sweep->count <= 64 ? 192 : sweep->count <= 144 ? 144 : 112;
}

void sheet_plan(diderot_sweep *sweep)
{
    const size_t pages = sweep->shown ? ((sweep->count - 1) / cases_per_page(sweep)) + 1 : 0;
    const int digits = snprintf(NULL, 0, "%zu", pages);
    sweep->sheet_names.count = 0;
    /* No output's file has such a name, since a case's number follows a dash. */
    for (size_t page = 1; page <= pages; page++)
        list_push(&sweep->arena, sweep->sheet_names,
                  pages == 1 ? "sheet.png" : arena_printf(&sweep->arena, "sheet%0*zu.png", digits, page));
}

/* ---- Text ---- */

static bool continues_character(char byte) { return ((unsigned char)byte & 0xC0U) == 0x80; }

/* The longest start of `text` that fits, or the longest end. */
static size_t fit(const char *text, bool from_end, double size, double room, char out[LABEL_BYTES])
{
    const size_t length = strlen(text);
    for (size_t kept = length < LABEL_BYTES ? length : LABEL_BYTES - 1;; kept--) {
        const size_t cut = from_end ? length - kept : kept;
        if (kept && continues_character(text[cut]))
            continue;
        for (size_t i = 0; i < kept; i++) {
            const char byte = text[from_end ? cut + i : i];
            out[i] = (char)((unsigned char)byte < ' ' ? ' ' : byte);
        }
        out[kept] = '\0';
        if (!kept || canvas_text_width(out, size) <= room)
            return kept;
    }
}

/* Long text shrinks a little, and then is cut. The end of a file's name says more than its start. */
static void draw_fitted(const Page *page, double x, double y, double room, const char *text, bool keeps_end,
                        Colour colour)
{
    char label[LABEL_BYTES];
    const double smallest = 0.8 * page->size;
    if (!text[fit(text, keeps_end, smallest, room, label)]) {
        canvas_text(page->canvas, x, y, label,
                    (TextStyle){fmin(page->size, room / canvas_text_width(label, 1)), colour});
        return;
    }
    fit(text, keeps_end, smallest, room - canvas_text_width("…", smallest), label);
    char marked[LABEL_BYTES + sizeof "…"];
    snprintf(marked, sizeof marked, keeps_end ? "…%s" : "%s…", label);
    canvas_text(page->canvas, x, y, marked, (TextStyle){smallest, colour});
}

/* With no brackets or spaces, and reals to six digits. */
static void append_numbers(Text *out, const diderot_variable *input, const char *cell)
{
    for (cell += *cell == '['; *cell && *cell != ']'; cell += strspn(cell, ", ")) {
        const size_t length = strcspn(cell, ",]");
        if (input->kind == DIDEROT_KIND_REAL && length > 8)
            text_printf(out, "%g", text_to_real(cell, &(const char *){0}));
        else
            text_append(out, cell, length);
        cell += length;
        text_append(out, cell, *cell == ',');
    }
}

/* A file or a label speaks for itself. */
static void append_label(Text *out, const Label *label, size_t number)
{
    const Column *column = label->column;
    const char *cell = column_cell(column, number);
    if (!column->input || (cell && column->files)) {
        text_printf(out, "%s", cell ? cell + label->shared_folder : "");
        return;
    }
    text_printf(out, "%s=", column->name);
    if (cell && takes_numbers(column->input))
        append_numbers(out, column->input, cell);
    else
        text_printf(out, "%s", cell ? cell : "default");
}

/* The number shares the last line. */
static void draw_labels(Page *page, int64_t left, int64_t top, size_t number)
{
    char digits[32];
    snprintf(digits, sizeof digits, "%zu", number);
    const int64_t lines = page->label_count ? page->label_count : 1;
    top += page->height;
    canvas_text(page->canvas, (double)(left + page->width), (double)(top + (lines * page->line)), digits,
                (TextStyle){page->size, FAINT_INK, 1});
    for (int64_t i = 0; i < page->label_count; i++) {
        const double room = (double)page->width - (i + 1 == lines ? canvas_text_width(digits, page->size) + 3 : 0);
        page->storage.length = 0;
        append_label(&page->storage, &page->labels[i], number);
        draw_fitted(page, (double)left, (double)(top + ((i + 1) * page->line)), room, text_string(&page->storage),
                    page->labels[i].column->files, INK);
    }
}

static void draw_error(const Page *page, int64_t left, int64_t top, const char *error)
{
    canvas_text(page->canvas, (double)left + 3, (double)(top + page->line), "failed", (TextStyle){page->size, INK});
    const double size = 0.85 * page->size;
    for (int64_t y = 2 * page->line; y < page->height - 2 && *error && *error != '\n'; y += page->line - 2) {
        char line[LABEL_BYTES];
        size_t length = fit(error, false, size, (double)page->width - 6, line);
        const char *space = error[length] ? strrchr(line, ' ') : NULL;
        const size_t to_end = strcspn(error, "\n");
        length = to_end <= length ? to_end : space ? (size_t)(space - line) + 1 : length;
        line[length] = '\0';
        canvas_text(page->canvas, (double)left + 3, (double)(top + y), line, (TextStyle){size, {255, 190, 190, 255}});
        error += length;
    }
}

/* ---- Pictures ---- */

/* A small picture is enlarged, with its pixels kept sharp. */
static int64_t enlarged(const Page *page, const Thumbnail *thumbnail, uint32_t size)
{
    return (int64_t)size * sheet_picture_side(page->sweep) /
           (thumbnail->columns > thumbnail->rows ? thumbnail->columns : thumbnail->rows);
}

static void draw_picture(const Page *page, int64_t left, int64_t top, const Thumbnail *thumbnail)
{
    const int64_t width = enlarged(page, thumbnail, thumbnail->columns),
                  height = enlarged(page, thumbnail, thumbnail->rows);
    if (height > page->height)
        return;
    const uint32_t step = (thumbnail->columns << 16U) / (uint32_t)width;
    for (int64_t y = 0; y < height; y++) {
        const uint8_t *row = thumbnail->rgb + (3 * (y * thumbnail->rows / height) * thumbnail->columns);
        Colour *out = page->canvas.pixels + ((top + page->height - height + y) * page->canvas.columns) + left +
                      ((page->width - width) / 2);
        for (uint32_t x = 0; x < width; x++) {
            const uint8_t *pixel = row + ((size_t)3 * (((x * step) + (step / 2)) >> 16U));
            out[x] = (Colour){pixel[0], pixel[1], pixel[2], UINT8_MAX};
        }
    }
}

static void draw_case(Page *page, int64_t left, int64_t top, size_t number)
{
    const diderot_case *about = &page->sweep->cases[number].about;
    const Thumbnail thumbnail =
        about->status == DIDEROT_CASE_OK ? record_thumbnail(page->sweep, number, &page->storage) : (Thumbnail){0};
    if (thumbnail.rows)
        draw_picture(page, left, top, &thumbnail);
    else
        canvas_fill(page->canvas, left, top, page->width, page->height,
                    about->status == DIDEROT_CASE_FAILED ? ALARM : EMPTY);
    if (about->status == DIDEROT_CASE_FAILED)
        draw_error(page, left, top, about->error);
    draw_labels(page, left, top, number);
}

/* ---- Pages ---- */

static size_t shared_folder(const Column *column)
{
    const char *first = NULL;
    size_t length = 0;
    for (size_t row = 0; row < column->rows; row++) {
        const char *name = column->cells[row];
        if (name && !first)
            length = strlen(first = name);
        while (name && length && (first[length - 1] != '/' || strncmp(first, name, length) != 0))
            length--;
    }
    return length;
}

/* The sheet is opaque, and a quarter quicker to compress without its alpha. */
static void drop_alpha(Array *picture)
{
    for (int64_t n = 0; n < picture->shape[0] * picture->shape[1]; n++)
        memmove(picture->data + (3 * n), picture->data + (4 * n), 4);
    picture->shape[2] = picture->strides[1] = 3;
    picture->strides[0] = 3 * picture->shape[1];
}

static void lay_out(Page *page, size_t first, size_t end)
{
    const diderot_sweep *sweep = page->sweep;
    page->width = sheet_picture_side(sweep);
    page->size = page->width >= 192 ? 14 : 12;
    page->line = (int64_t)page->size + 3;
    page->height = 3 * page->line;
    for (size_t number = first; number < end && page->height < page->width; number++) {
        const Thumbnail thumbnail = record_thumbnail(sweep, number, &page->storage);
        const int64_t height = thumbnail.rows ? enlarged(page, &thumbnail, thumbnail.rows) : 0;
        page->height = height > page->height ? height : page->height;
    }
    list_each (column, sweep->columns) {
        bool varies = false;
        for (size_t row = 1; row < column->rows && !varies; row++)
            varies = column->cells[row] && column->cells[0] ? strcmp(column->cells[row], column->cells[0]) != 0
                                                            : column->cells[row] != column->cells[0];
        if (varies && page->label_count < MOST_LABELS)
            page->labels[page->label_count++] = (Label){column, column->files ? shared_folder(column) : 0};
    }
}

static diderot_status write_page(const diderot_sweep *sweep, size_t first, size_t end, const char *name)
{
    Page page = {sweep};
    lay_out(&page, first, end);
    const int64_t columns = (int64_t)cases_per_row(sweep), count = (int64_t)(end - first);
    const int64_t across = page.width + GAP;
    const int64_t down = page.height + ((page.label_count ? page.label_count : 1) * page.line) + GAP + 4;
    Array *picture = NULL;
    diderot_status status = canvas_new(GAP + (columns * across), GAP + ((count + columns - 1) / columns * down), PAPER,
                                       &picture, &page.canvas);
    for (int64_t n = 0; !status && n < count; n++)
        draw_case(&page, GAP + (n % columns * across), GAP + (n / columns * down), first + (size_t)n);
    const Path path = folder_path(sweep, "%s", name);
    if (!status) {
        drop_alpha(picture);
        status = page.storage.failed ? fail_out_of_memory() : array_save(picture, path.text);
    }
    array_release(picture);
    text_free(&page.storage);
    return status;
}

diderot_status sheet_write(const diderot_sweep *sweep)
{
    diderot_status status = DIDEROT_OK;
    const size_t most = cases_per_page(sweep);
    for (size_t page = 0; page < sweep->sheet_names.count && !status; page++) {
        const size_t end = (page + 1) * most;
        status =
            write_page(sweep, page * most, end < sweep->count ? end : sweep->count, sweep->sheet_names.items[page]);
    }
    return status;
}
