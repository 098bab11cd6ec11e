/* Mutations of whole tokens, operands and statements, which far more often leave a program well typed than those of
 * bytes. libFuzzer's own, with the dictionary, still make a quarter. */
#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#include "api/repl.h"
#include "base/arena.h"
#include "fuzz.h"

enum { MOST_BYTES = 1 << 14, TRIES = 16 };

typedef struct {
    size_t begin, end;
} Piece;

typedef struct {
    char text[MOST_BYTES + 1];
    size_t length, most;
    unsigned seed;
} Draft;

static size_t draw(Draft *d, size_t count) { return count ? (size_t)rand_r(&d->seed) % count : 0; }

#define PICK(d, words) (words)[draw(d, COUNT_OF(words))]

/* ---- Finding pieces. Each finder gives an empty one when there is none at that place. ---- */

typedef Piece Finder(const Draft *d, size_t at);

static bool is_in_word(char byte) { return isalnum((unsigned char)byte) || byte == '_'; }
static bool is_one_of(char byte, const char *bytes) { return byte && strchr(bytes, byte); }

static Piece word_at(const Draft *d, size_t at)
{
    Piece word = {at, at};
    while (word.begin && is_in_word(d->text[word.begin - 1]))
        word.begin--;
    while (is_in_word(d->text[word.end]))
        word.end++;
    return word;
}

static Piece number_at(const Draft *d, size_t at)
{
    Piece number = word_at(d, at);
    if (!isdigit((unsigned char)d->text[number.begin]) || (number.begin && d->text[number.begin - 1] == '.'))
        return (Piece){0};
    if (d->text[number.end] == '.' && d->text[number.end + 1] != '.')
        number.end = word_at(d, number.end + 1).end;
    return number;
}

/* Just past the bracket that closes the one at `at`. */
static size_t past_brackets(const Draft *d, size_t at)
{
    for (int open = 0; at < d->length;) {
        open += is_one_of(d->text[at], "([{") - is_one_of(d->text[at], ")]}");
        at++;
        if (open <= 0)
            break;
    }
    return at;
}

/* A name or a number with its calls and subscripts, where an expression may start. */
static Piece operand_at(const Draft *d, size_t at)
{
    Piece operand = number_at(d, at).end ? number_at(d, at) : word_at(d, at);
    size_t before = operand.begin;
    while (before && d->text[before - 1] == ' ')
        before--;
    if (operand.begin == operand.end || !before || !is_one_of(d->text[before - 1], "=+-*/(,[<>"))
        return (Piece){0};
    while (is_one_of(d->text[operand.end], "(["))
        operand.end = past_brackets(d, operand.end);
    return operand;
}

static Piece statement_at(const Draft *d, size_t at)
{
    Piece statement = {at, at};
    while (statement.begin && !is_one_of(d->text[statement.begin - 1], ";{}"))
        statement.begin--;
    statement.end += strcspn(d->text + at, ";{}");
    if (d->text[statement.end] == '}' || statement.end == d->length)
        return (Piece){0};
    statement.end = d->text[statement.end] == '{' ? past_brackets(d, statement.end) : statement.end + 1;
    return statement;
}

static Piece find(Draft *d, Finder *finder)
{
    for (int attempt = 0; attempt < 16 * TRIES; attempt++) {
        const Piece piece = finder(d, draw(d, d->length));
        if (piece.end > piece.begin)
            return piece;
    }
    return (Piece){0};
}

/* ---- Changing them ---- */

/* In `form`, $ stands for the piece itself, and ` for any other that `finder` gives. */
static void rewrite(Draft *d, Piece piece, const char *form, Finder *finder)
{
    static char made[MOST_BYTES];
    size_t length = 0;
    for (; *form; form++) {
        const Piece part = *form == '$' ? piece : *form == '`' ? find(d, finder) : (Piece){0, 1};
        if (d->length - (piece.end - piece.begin) + length + (part.end - part.begin) > d->most)
            return;
        memcpy(made + length, is_one_of(*form, "$`") ? d->text + part.begin : form, part.end - part.begin);
        length += part.end - part.begin;
    }
    memmove(d->text + piece.begin + length, d->text + piece.end, d->length - piece.end + 1);
    memcpy(d->text + piece.begin, made, length);
    d->length += length - (piece.end - piece.begin);
}

static diderot_internal_builtin any_builtin(Draft *d)
{
    static size_t count;
    diderot_internal_builtin builtin;
    while (diderot_internal_builtin_at(count, &builtin))
        count++;
    diderot_internal_builtin_at(draw(d, count), &builtin);
    return builtin;
}

static void apply_builtin(Draft *d)
{
    const diderot_internal_builtin builtin = any_builtin(d);
    static const char *const lists[] = {"$", "$, `", "`, `, $", "$, $, `, `, `"};
    const char *last = strrchr(builtin.spellings, ' '), *name = last ? last + 1 : builtin.spellings;
    size_t commas = 0;
    for (const char *at = builtin.signature; (at = strstr(at, ", ")); at++)
        commas++;
    char form[64];
    if (isalpha((unsigned char)*name))
        snprintf(form, sizeof form, "%s(%s)", name, lists[MIN(commas, 3)]);
    else
        snprintf(form, sizeof form, commas ? "($ %s `)" : "(%s$)", name);
    rewrite(d, find(d, operand_at), form, operand_at);
}

static void change_operand(Draft *d)
{
    static const char *const forms[] = {
        "`",
        "`",
        "($ + $)",
        "(`*$)",
        "($ if ` < ` else `)",
        "{$, $}[`]",
        "{$, $}{`}",
        "[$, `][1]",
        "({$ | k in 0..`}[0])",
        "({$ | k in 0..2} @ $)[`]",
        "sum{$ | k in {1, 2}}",
        "max{$ | k in `}",
        "|$|",
        "(∇$)",
        "(∇⊗$)",
    };
    rewrite(d, find(d, operand_at), PICK(d, forms), operand_at);
}

static void change_number(Draft *d)
{
    static const char *const numbers[] = {
        "0",   "1",    "2",     "3",     "4",     "5",          "7",
        "9",   "17",   "64",    "300",   "65536", "(-1)",       "0.0",
        "0.5", "1e30", "1e-40", "1e308", "inf",   "2147483647", "(-2147483648)",
        "nan",
    };
    rewrite(d, find(d, number_at), PICK(d, numbers), NULL);
}

static void change_statement(Draft *d)
{
    static const char *const forms[] = {
        "",
        "$$",
        "`$",
        "$`",
        "{$}",
        "if (true) {$}",
        "if (random(3) < 0.5) {$} else {`}",
        "if (numActive() > 2) {$}",
        "foreach (int k in {1, 2}) {$}",
        "foreach (var k in 1..3) {$`}",
        "$ stabilize;",
        "$ continue;",
        "$ die;",
    };
    static const char *const uses[] = {"$ print(`);", "$ if (` < `) stabilize;", "$ if (` > `) continue;",
                                       "$ if (` < `) return `;"};
    const Piece statement = find(d, statement_at);
    if (draw(d, 4))
        rewrite(d, statement, PICK(d, forms), statement_at);
    else
        rewrite(d, statement, PICK(d, uses), operand_at);
}

/* A word becomes another of its kind, if it is of one of these. */
static void change_word(Draft *d)
{
    static const char *const kinds[] = {
        " tent c1tent c2tent ctmr c2ctmr bspln3 bspln5 c4hexic nearest ",
        " clamp wrap mirror ",
        " bool int real vec2 vec3 vec4 mat2 mat3 string var ",
        " all exists sum product min max mean variance ",
        " all active stable ",
        " stabilize die continue ",
        " create_array create_collection ",
    };
    for (int attempt = 0; attempt < TRIES; attempt++) {
        const Piece word = find(d, word_at);
        char spaced[32];
        snprintf(spaced, sizeof spaced, " %.*s ", (int)(word.end - word.begin), d->text + word.begin);
        for (size_t i = 0; word.end && i < COUNT_OF(kinds); i++) {
            if (!strstr(kinds[i], spaced))
                continue;
            const char *other = kinds[i] + draw(d, strlen(kinds[i]) - 1);
            while (*other != ' ')
                other--;
            snprintf(spaced, sizeof spaced, "%.*s", (int)strcspn(other + 1, " "), other + 1);
            rewrite(d, word, spaced, NULL);
            return;
        }
    }
}

static void change_name(Draft *d) { rewrite(d, find(d, word_at), "`", word_at); }

static void add_option(Draft *d)
{
    static const char *const options[] = {
        "\n// --double\n",   "\n// --long-int\n", "\n// --check\n",         "\n// --lanes=1\n",
        "\n// --lanes=4\n",  "\n// --lanes=16\n", "\n// --cpu=x86-64-v2\n", "\n// --skip=off\n",
        "\n// --tile=4x2\n", "\n// --emit\n",     "\n// --order=morton\n",  "\n// --call\n",
        "\n// --spirv\n",    "\n// --ptx\n",      "\n// -C`=`\n",           "\n//`:`\n",
    };
    rewrite(d, (Piece){d->length, d->length}, PICK(d, options), word_at);
}

static void draft_begin(Draft *d, const uint8_t *data, size_t size, size_t most, unsigned seed)
{
    d->most = MIN(most, MOST_BYTES);
    d->length = size ? strnlen((const char *)data, MIN(size, d->most)) : 0;
    d->seed = seed;
    if (d->length)
        memcpy(d->text, data, d->length);
    d->text[d->length] = 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed)
{
    static void (*const changes[])(Draft *) = {apply_builtin, apply_builtin, change_operand,   change_operand,
                                               change_number, change_number, change_statement, change_statement,
                                               change_word,   change_name,   add_option};
    static Draft d;
    draft_begin(&d, data, size, most, seed);
    if (draw(&d, 4) == 0)
        return LLVMFuzzerMutate(data, size, most);
    PICK(&d, changes)(&d);
    memcpy(data, d.text, d.length);
    return d.length;
}

/* Puts a statement or a declaration of the second program into the first. */
size_t LLVMFuzzerCustomCrossOver(const uint8_t *first, size_t first_size, const uint8_t *second, size_t second_size,
                                 uint8_t *out, size_t most, unsigned seed)
{
    static Draft d, donor;
    draft_begin(&d, first, first_size, most, seed);
    draft_begin(&donor, second, second_size, most, seed + 1);
    const Piece gift = find(&donor, statement_at);
    const size_t place = find(&d, statement_at).end;
    donor.text[gift.end] = 0;
    rewrite(&d, (Piece){place, place}, donor.text + gift.begin, operand_at);
    memcpy(out, d.text, d.length);
    return d.length;
}
