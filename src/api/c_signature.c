#include "api/c_signature.h"

#include <string.h>

enum { LONG_SAMPLE = sizeof(long) == 8 ? SAMPLE_I64 : SAMPLE_I32 };

/* Longer spellings come before those that start them. */
static const struct {
    const char *words;
    CKind kind;
    int sample;
} types[] = {
    {"void", C_VOID, 0},
    {"bool", C_BOOL, SAMPLE_U8},
    {"_Bool", C_BOOL, SAMPLE_U8},
    {"float", C_NUMBER, SAMPLE_F32},
    {"double", C_NUMBER, SAMPLE_F64},
    {"int8_t", C_NUMBER, SAMPLE_I8},
    {"uint8_t", C_NUMBER, SAMPLE_U8},
    {"int16_t", C_NUMBER, SAMPLE_I16},
    {"uint16_t", C_NUMBER, SAMPLE_U16},
    {"int32_t", C_NUMBER, SAMPLE_I32},
    {"uint32_t", C_NUMBER, SAMPLE_U32},
    {"int64_t", C_NUMBER, SAMPLE_I64},
    {"uint64_t", C_NUMBER, SAMPLE_U64},
    {"size_t", C_NUMBER, LONG_SAMPLE + 1},
    {"unsigned long long", C_NUMBER, SAMPLE_U64},
    {"unsigned long", C_NUMBER, LONG_SAMPLE + 1},
    {"unsigned short", C_NUMBER, SAMPLE_U16},
    {"unsigned char", C_NUMBER, SAMPLE_U8},
    {"unsigned int", C_NUMBER, SAMPLE_U32},
    {"unsigned", C_NUMBER, SAMPLE_U32},
    {"long long", C_NUMBER, SAMPLE_I64},
    {"long", C_NUMBER, LONG_SAMPLE},
    {"short", C_NUMBER, SAMPLE_I16},
    {"int", C_NUMBER, SAMPLE_I32},
};

static void skip_spaces(const char **at) { *at += strspn(*at, " \t\r\n"); }

static size_t word_length(const char *at)
{
    return strspn(at, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789");
}

static bool take_mark(const char **at, char mark)
{
    skip_spaces(at);
    const bool found = **at == mark;
    *at += found;
    return found;
}

static bool take_words(const char **at, const char *words)
{
    const char *rest = *at;
    for (; *words; skip_spaces(&words)) {
        const size_t length = word_length(words);
        skip_spaces(&rest);
        if (word_length(rest) != length || strncmp(rest, words, length) != 0)
            return false;
        rest += length;
        words += length;
    }
    *at = rest;
    return true;
}

static bool take_base_type(const char **at, CType *type)
{
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (take_words(at, types[i].words)) {
            type->kind = types[i].kind;
            type->sample = (SampleType)types[i].sample;
            return true;
        }
    }
    return false;
}

static bool take_lengths(const char **at, CType *type)
{
    uint64_t total = 1;
    while (take_mark(at, '[')) {
        uint64_t length = 0;
        for (skip_spaces(at); **at >= '0' && **at <= '9' && length <= UINT16_MAX; ++*at)
            length = (10 * length) + (uint64_t)(**at - '0');
        total *= length;
        if (total > UINT16_MAX || !take_mark(at, ']'))
            return false;
        type->is_pointer = true;
        type->length = (uint32_t)total;
    }
    return true;
}

static bool take_type(const char **at, CType *type)
{
    *type = (CType){.is_const = take_words(at, "const")};
    if (!take_base_type(at, type))
        return false;
    type->is_const |= take_words(at, "const");
    const bool has_star = type->is_pointer = take_mark(at, '*');
    /* A second type, as in "long double", is no name. */
    const char *after_name = *at;
    if (take_base_type(&after_name, &(CType){0}))
        return false;
    skip_spaces(at);
    *at += word_length(*at);
    return has_star || take_lengths(at, type);
}

static bool take_parameters(const char **at, CSignature *signature)
{
    const char *rest = *at;
    take_words(&rest, "void");
    if (take_mark(&rest, ')')) {
        *at = rest;
        return true;
    }
    do {
        if (signature->count == COUNT_OF(signature->parameters) ||
            !take_type(at, &signature->parameters[signature->count]))
            return false;
        signature->count++;
    } while (take_mark(at, ','));
    return take_mark(at, ')');
}

diderot_status c_signature_parse(const char *text, CSignature *signature)
{
    const char *at = text;
    signature->count = 0;
    const bool is_whole = take_type(&at, &signature->result) && take_mark(&at, '(') && take_parameters(&at, signature);
    skip_spaces(&at);
    if (is_whole && !*at)
        return DIDEROT_OK;
    return fail(DIDEROT_ERR_ARGUMENT,
                "cannot read the signature '%s' at %s%s%s; expected one such as 'double(double, const float[3])'", text,
                *at ? "'" : "its end", at, *at ? "'" : "");
}
