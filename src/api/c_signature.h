/* The type of a C function, from a text such as "double(double x, const float p[3])". */
#pragma once

#include "base/error.h"
#include "base/module.h"

typedef enum { C_VOID, C_BOOL, C_NUMBER } CKind;

typedef struct {
    CKind kind;
    SampleType sample; /* how a bool or a number is held */
    bool is_pointer, is_const;
    uint32_t length; /* of an array, over all its axes; 0 if it is not given */
} CType;

typedef struct {
    CType result;
    uint32_t count;
    CType parameters[MAX_EXTERN_PARAMETERS + 1]; /* the last may receive the result */
} CSignature;

diderot_status c_signature_parse(const char *text, CSignature *signature);
