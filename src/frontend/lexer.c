#include "frontend/lexer.h"

#include <math.h>
#include <string.h>

#include "base/utf8.h"

static const char common_words[] =
    "bool continue die else false field foreach function identity if image in inf input int kernel nan new output "
    "print real return stabilize strand string tensor true update vec2 vec3 vec4 zeros";
static const char *const dialect_words[] = {
    [1] = "global initially load",
    [2] = "const create_array create_collection initialize load_image load_sequence mat2 mat3 mat4 start",
};
/* A symbol comes before its prefixes. */
static const char *const symbols[] = {
    "||", "&&", "<=", "==", "!=", ">=", "+=", "-=", "*=", "/=", "%=", "..", "∇⊗", "∇×", "∇•",
    "(",  ")",  "[",  "]",  "{",  "}",  ",",  ";",  "<",  ">",  "+",  "-",  "*",  "/",  "%",
    "^",  "@",  ":",  "#",  "!",  "=",  "|",  ".",  "⊛",  "•",  "×",  "⊗",  "∇",  "∘",
};
static const char greek_letters[] = "αβγζηθλμξπρστφψω";

typedef struct {
    Diagnostics *diagnostics;
    Names *names;
    const char *text;
    uint32_t at, length;
    bool starts_line;
    Tokens tokens;
} Lexer;

static char byte_at(const Lexer *l, uint32_t ahead) { return l->at + ahead < l->length ? l->text[l->at + ahead] : 0; }

static Character character_here(const Lexer *l)
{
    return l->at < l->length ? utf8_decode(l->text + l->at, l->length - l->at) : (Character){0, 0};
}

static Span span_from(const Lexer *l, uint32_t begin) { return (Span){begin, l->at}; }

static bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

static bool skip(Lexer *l, const char *text)
{
    if (byte_at(l, 0) != text[0])
        return false;
    const size_t length = strlen(text);
    if (length > l->length - l->at || memcmp(l->text + l->at, text, length) != 0)
        return false;
    l->at += (uint32_t)length;
    return true;
}

static void skip_any_of(Lexer *l, const char *bytes)
{
    while (byte_at(l, 0) && strchr(bytes, byte_at(l, 0)))
        l->at++;
}

static void skip_digits(Lexer *l) { skip_any_of(l, "0123456789"); }

/* ---- Space ---- */

/* Leaves a comment that never ends for lex_token() to report. */
static bool skip_comment(Lexer *l)
{
    if (skip(l, "//")) {
        while (l->at < l->length && byte_at(l, 0) != '\n')
            l->at++;
        return true;
    }
    if (byte_at(l, 0) != '/' || byte_at(l, 1) != '*')
        return false;
    for (uint32_t end = l->at + 2; end + 1 < l->length; end++)
        if (l->text[end] == '*' && l->text[end + 1] == '/') {
            l->at = end + 2;
            return true;
        }
    return false;
}

static void skip_space(Lexer *l)
{
    const uint32_t begin = l->at;
    do
        skip_any_of(l, " \t\n\v\f\r");
    while (skip_comment(l));
    l->starts_line = memchr(l->text + begin, '\n', l->at - begin) != NULL;
}

/* ---- Literals ---- */

static Token lex_number(Lexer *l)
{
    const uint32_t begin = l->at;
    const Token *previous = l->tokens.count ? &l->tokens.items[l->tokens.count - 1] : NULL;
    skip_digits(l);
    const uint32_t digits_end = l->at;
    if (l->at == begin || !previous || previous->kind != TOKEN_RESERVED || !name_is(previous->name, "#")) {
        if (is_digit(byte_at(l, 1)) && skip(l, "."))
            skip_digits(l);
        const uint32_t sign = byte_at(l, 1) == '+' || byte_at(l, 1) == '-';
        if (is_digit(byte_at(l, 1 + sign)) && (skip(l, "e") || skip(l, "E"))) {
            l->at += sign;
            skip_digits(l);
        }
    }
    if (l->at == digits_end && byte_at(l, 0) == '.' && byte_at(l, 1) != '.') {
        l->at++;
        diag_error(l->diagnostics, span_from(l, begin), "a real needs a digit after its point, as in '1.0'");
    }
    if (l->at > digits_end) {
        const char *digits = arena_string(l->names->arena, l->text + begin, l->at - begin);
        return (Token){TOKEN_REAL, .real = text_to_real(digits, NULL)};
    }
    uint64_t value = 0;
    for (uint32_t i = begin; i < l->at; i++)
        value = value > (UINT64_MAX - 9) / 10 ? UINT64_MAX : (value * 10) + (uint64_t)(l->text[i] - '0');
    return (Token){TOKEN_INT, .integer = value};
}

/* After the backslash. */
static char lex_escape(Lexer *l)
{
    static const char letters[] = "abfnrtv\\\"";
    static const char meanings[] = "\a\b\f\n\r\t\v\\\"";
    const uint32_t begin = l->at - 1;
    const char *letter = byte_at(l, 0) ? strchr(letters, byte_at(l, 0)) : NULL;
    if (letter) {
        l->at++;
        return meanings[letter - letters];
    }
    int code = 0;
    int digits = 0;
    for (; digits < 3 && is_digit(byte_at(l, 0)); digits++)
        code = (code * 10) + (l->text[l->at++] - '0');
    if (!digits)
        diag_error(l->diagnostics, (Span){begin, l->at + character_here(l).bytes},
                   "unknown escape; the escapes are \\a \\b \\f \\n \\r \\t \\v \\\\ \\\" and \\ddd");
    else if (digits < 3 || code < 1 || code > 255)
        diag_error(l->diagnostics, span_from(l, begin), "a numeric escape has three decimal digits, from 001 to 255");
    return (char)code;
}

/* After the opening quote. */
static Token lex_string(Lexer *l)
{
    const uint32_t begin = l->at - 1;
    LIST(char) bytes = {0};
    Span stray = {0};
    while (!skip(l, "\"")) {
        const Character next = character_here(l);
        if (l->at == l->length || next.code == '\n') {
            diag_error(l->diagnostics, span_from(l, begin), "this string has no closing '\"' on its line");
            return (Token){TOKEN_ERROR};
        }
        if (!stray.end && (next.code < ' ' || next.code > '~'))
            stray = (Span){l->at, l->at + next.bytes};
        l->at += next.bytes;
        list_push(l->names->arena, bytes, next.code == '\\' ? lex_escape(l) : (char)next.code);
    }
    if (stray.end)
        diag_error(l->diagnostics, stray, "a string holds only printable ASCII; write other bytes as escapes");
    return (Token){TOKEN_STRING, .string = arena_string(l->names->arena, bytes.items, bytes.count)};
}

/* ---- Words and symbols ---- */

static bool is_letter(const Lexer *l, Character next)
{
    if (next.code < 0x80)
        return (next.code | 0x20U) >= 'a' && (next.code | 0x20U) <= 'z';
    return next.code != UTF8_INVALID && memmem(greek_letters, sizeof greek_letters, l->text + l->at, next.bytes);
}

/* The Latin, Greek and Cyrillic letters. Reading them as part of a name gives one error for each name. */
static bool looks_like_letter(uint32_t code)
{
    return code == 0xB5 || (code >= 0xC0 && code < 0x530 && code != 0xD7 && code != 0xF7);
}

static Token lex_word(Lexer *l)
{
    const uint32_t begin = l->at;
    Span stray = byte_at(l, 0) == '_' ? (Span){begin, begin + 1} : (Span){0};
    for (Character next = character_here(l);; l->at += next.bytes, next = character_here(l)) {
        if (is_letter(l, next) || is_digit(byte_at(l, 0)) || next.code == '_' || next.code == '\'')
            continue;
        if (!looks_like_letter(next.code))
            break;
        if (!stray.end)
            stray = (Span){l->at, l->at + next.bytes};
    }
    Name *name = name_intern(l->names, l->text + begin, l->at - begin);
    if (stray.end && !name->is_misspelt) {
        name->is_misspelt = true;
        if (name->text[0] == '_')
            diag_error(l->diagnostics, stray, "a name cannot start with '_'");
        else
            diag_error(l->diagnostics, stray, "'%.*s' cannot be part of a name; the letters are a-z, A-Z and %s",
                       (int)(stray.end - stray.begin), l->text + stray.begin, greek_letters);
    }
    if (name_is(name, "π"))
        return (Token){TOKEN_REAL, .real = M_PI};
    if (name_is(name, "inf"))
        return (Token){TOKEN_REAL, .real = INFINITY};
    return (Token){name->is_reserved ? TOKEN_RESERVED : TOKEN_NAME, .name = name};
}

static Token symbol_token(Lexer *l, const char *symbol)
{
    return (Token){TOKEN_RESERVED, .name = name_of(l->names, symbol)};
}

/* What a character pasted from a paper or a word processor was meant to be, or NULL. */
static const char *intended_symbol(uint32_t code)
{
    static const struct {
        uint32_t code;
        const char *symbol;
    } look_alikes[] = {
        {U'−', "-"},   {U'–', "-"},   {U'—', "-"},
        {U'‐', "-"},   {U'·', "•"},   {U'∙', "•"},
        {U'●', "•"},   {U'∗', "*"},   {U'÷', "/"},
        {U'∕', "/"},   {U'≤', "<="},  {U'≥', ">="},
        {U'≠', "!="},  {U'⨯', "×"},   {U'✕', "×"},
        {U'⨂', "⊗"},   {U'◦', "∘"},   {U'○', "∘"},
        {U'▽', "∇"},   {U'∣', "|"},   {U'‖', "|"},
        {U'¬', "!"},   {U'∧', "&&"},  {U'∨', "||"},
        {U'&', "&&"},  {U'…', ".."},  {U'∈', "in"},
        {0x00A0, " "}, {0x2009, " "}, {0x200B, " "},
        {0x202F, " "}, {0x3000, " "}, {UTF8_BYTE_ORDER_MARK, " "},
    };
    for (size_t i = 0; i < COUNT_OF(look_alikes); i++)
        if (look_alikes[i].code == code)
            return look_alikes[i].symbol;
    return NULL;
}

/* Gives a TOKEN_END for a character to read as a space. */
static Token lex_stray(Lexer *l)
{
    const uint32_t begin = l->at;
    const Character stray = character_here(l);
    l->at += stray.bytes;
    const Span at = span_from(l, begin);
    const char *shown = arena_string(l->names->arena, l->text + begin, stray.bytes);
    const char *intended = intended_symbol(stray.code);
    if (intended && intended[0] == ' ') {
        diag_error(l->diagnostics, at, "unexpected character U+%04X; write an ordinary space", stray.code);
        return (Token){TOKEN_END};
    }
    if (intended) {
        diag_error(l->diagnostics, at, "unexpected character '%s' (U+%04X); write '%s'", shown, stray.code, intended);
        return symbol_token(l, intended);
    }
    if (stray.code == UTF8_INVALID)
        diag_error(l->diagnostics, at, "the byte 0x%02X is not valid UTF-8", (unsigned char)shown[0]);
    else if (stray.code < ' ')
        diag_error(l->diagnostics, at, "unexpected control character U+%04X", stray.code);
    else
        diag_error(l->diagnostics, at, "unexpected character '%s' (U+%04X)", shown, stray.code);
    if (stray.code == U'²' || stray.code == U'³')
        diag_note(l->diagnostics, (Span){0}, "a power is written 'x^2', and the Laplacian '∇•∇F'");
    if (stray.code == '?')
        diag_note(l->diagnostics, (Span){0}, "a conditional is written 'a if condition else b'");
    if (stray.code == '\'' || stray.code == U'“' || stray.code == U'‘')
        diag_note(l->diagnostics, (Span){0}, "a string is written between plain double quotes");
    /* What follows on the line can no longer be trusted. */
    while (l->at < l->length && (!byte_at(l, 0) || !strchr("\n;{}", byte_at(l, 0))))
        l->at++;
    return (Token){TOKEN_ERROR};
}

static Token lex_token(Lexer *l)
{
    const Character next = character_here(l);
    if (is_digit(byte_at(l, 0)) || (next.code == '.' && is_digit(byte_at(l, 1))))
        return lex_number(l);
    if (is_letter(l, next) || looks_like_letter(next.code) || next.code == '_')
        return lex_word(l);
    if (skip(l, "\""))
        return lex_string(l);
    if (skip(l, "/*")) {
        diag_error(l->diagnostics, span_from(l, l->at - 2), "this comment has no closing '*/'");
        l->at = l->length;
        return (Token){TOKEN_ERROR};
    }
    if (skip(l, "∞"))
        return (Token){TOKEN_REAL, .real = INFINITY};
    if (skip(l, "∇⋅"))
        return symbol_token(l, "∇•");
    if (skip(l, "⋅"))
        return symbol_token(l, "•");
    for (size_t i = 0; i < COUNT_OF(symbols); i++)
        if (skip(l, symbols[i]))
            return symbol_token(l, symbols[i]);
    return lex_stray(l);
}

static void reserve(Names *names, const char *words)
{
    while (*words) {
        const size_t length = strcspn(words, " ");
        name_intern(names, words, length)->is_reserved = true;
        words += length + strspn(words + length, " ");
    }
}

static Lexer lexer_at(Diagnostics *diagnostics, Names *names, uint32_t offset)
{
    return (Lexer){diagnostics, names, diagnostics->source.text, offset, diagnostics->source.length};
}

Tokens lex(Diagnostics *diagnostics, Names *names, int dialect, uint32_t offset)
{
    reserve(names, common_words);
    reserve(names, dialect_words[dialect]);
    Lexer l = lexer_at(diagnostics, names, offset);
    uint32_t last_end = offset;
    for (skip_space(&l); l.at < l.length && diagnostics->error_count <= MAX_DIAGNOSTICS; skip_space(&l)) {
        const uint32_t begin = l.at;
        Token token = lex_token(&l);
        token.span = span_from(&l, begin);
        token.starts_line = l.starts_line;
        last_end = l.at;
        if (token.kind != TOKEN_END)
            list_push(names->arena, l.tokens, token);
    }
    list_push(names->arena, l.tokens, (Token){TOKEN_END, true, {last_end, last_end}});
    return l.tokens;
}

int lex_version(Diagnostics *diagnostics, uint32_t *offset)
{
    const uint32_t first = utf8_mark_bytes(diagnostics->source.text, diagnostics->source.length);
    Lexer l = lexer_at(diagnostics, NULL, first);
    skip_space(&l);
    const uint32_t begin = l.at;
    *offset = begin;
    if (l.at == l.length) {
        diag_error(diagnostics, (Span){0}, "the program is empty");
        return 0;
    }
    if (!skip(&l, "#version")) {
        diag_warning(diagnostics, (Span){0}, "no '#version' line; reading the program as version 1.0");
        return 1;
    }
    skip_any_of(&l, " \t");
    const uint32_t number = l.at;
    skip_any_of(&l, "0123456789.");
    *offset = l.at;
    if (begin > first && l.at > number) {
        diag_warning(diagnostics, span_from(&l, begin),
                     "'#version' counts only at the very start of the file; reading the program as version 1.0");
        return 1;
    }
    const char *version = arena_string(diagnostics->arena, l.text + number, l.at - number);
    if ((version[0] == '1' || version[0] == '2') && (!version[1] || strcmp(version + 1, ".0") == 0))
        return version[0] - '0';
    diag_error(diagnostics, span_from(&l, begin), "expected '#version 1.0' or '#version 2.0'");
    return 0;
}
