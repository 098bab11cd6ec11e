/* The operations of the scalar IR. Operands have the node's own type unless a comment says otherwise. */
#pragma once

enum {
    OP_COMMUTES = 1,
    OP_MATH = 2,   /* replaced by arithmetic before the back end sees it (scalar/math/) */
    OP_PINNED = 4, /* safe only in the lanes that its region selects, so it never moves outward */
    OP_EFFECT = 8, /* runs in program order, even when nothing uses it */
};

/* X(enumerator, name, flags, rough cost in vector instructions) */
#define SCALAR_OPS(X)                                                                                                  \
    X(NONE, "none", 0, 0)                                                                                              \
    X(CONSTANT, "constant", 0, 0)                                                                                      \
    /* Ints wrap. Int division by 0 gives some value, and never traps. */                                              \
    X(ADD, "add", OP_COMMUTES, 1)                                                                                      \
    X(SUB, "sub", 0, 1)                                                                                                \
    X(MUL, "mul", OP_COMMUTES, 1)                                                                                      \
    X(DIV, "div", 0, 6)                                                                                                \
    X(REM, "rem", 0, 8)       /* ints only */                                                                          \
    X(MULADD, "muladd", 0, 1) /* a·b + c, rounded once if the target has FMA and twice if not */                       \
    X(NEG, "neg", 0, 1)                                                                                                \
    X(ABS, "abs", 0, 1)                                                                                                \
    X(MIN, "min", 0, 1) /* b < a ? b : a */                                                                            \
    X(MAX, "max", 0, 1) /* a < b ? b : a */                                                                            \
    X(SQRT, "sqrt", 0, 8)                                                                                              \
    X(FLOOR, "floor", 0, 1)                                                                                            \
    X(CEIL, "ceil", 0, 1)                                                                                              \
    X(TRUNC, "trunc", 0, 1)                                                                                            \
    X(RINT, "rint", 0, 1) /* ties to even */                                                                           \
    X(COPYSIGN, "copysign", 0, 2)                                                                                      \
    /* Comparisons give a bool, false with NaN. Ints are signed. */                                                    \
    X(LT, "lt", 0, 1)                                                                                                  \
    X(LE, "le", 0, 1)                                                                                                  \
    X(EQ, "eq", OP_COMMUTES, 1)                                                                                        \
    /* On bools and ints. A shift's count is below the width. */                                                       \
    X(AND, "and", OP_COMMUTES, 1)                                                                                      \
    X(OR, "or", OP_COMMUTES, 1)                                                                                        \
    X(XOR, "xor", OP_COMMUTES, 1)                                                                                      \
    X(NOT, "not", 0, 1)                                                                                                \
    X(SHL, "shl", 0, 1)                                                                                                \
    X(SHR, "shr", 0, 1)         /* shifts zeros in */                                                                  \
    X(SAR, "sar", 0, 1)         /* shifts the sign in */                                                               \
    X(SELECT, "select", 0, 1)   /* bool, then, else */                                                                 \
    X(CONVERT, "convert", 0, 1) /* by value; a real that no int can hold gives some int */                             \
    X(BITCAST, "bitcast", 0, 0)                                                                                        \
                                                                                                                       \
    X(EXP, "exp", OP_MATH, 16)                                                                                         \
    X(LOG, "log", OP_MATH, 24)                                                                                         \
    X(LOG2, "log2", OP_MATH, 24)                                                                                       \
    X(LOG10, "log10", OP_MATH, 24)                                                                                     \
    X(POW, "pow", OP_MATH, 60)                                                                                         \
    X(POWI, "powi", OP_MATH, 20) /* the exponent is an int of either width */                                          \
    X(SIN, "sin", OP_MATH, 24)                                                                                         \
    X(COS, "cos", OP_MATH, 24)                                                                                         \
    X(TAN, "tan", OP_MATH, 32)                                                                                         \
    X(ASIN, "asin", OP_MATH, 28)                                                                                       \
    X(ACOS, "acos", OP_MATH, 28)                                                                                       \
    X(ATAN, "atan", OP_MATH, 28)                                                                                       \
    X(ATAN2, "atan2", OP_MATH, 36)                                                                                     \
    X(ERF, "erf", OP_MATH, 40)                                                                                         \
    X(ERFC, "erfc", OP_MATH, 50)                                                                                       \
    X(FMOD, "fmod", OP_MATH, 30)                                                                                       \
    X(ROUND, "round", OP_MATH, 4)                                                                                      \
    X(SATURATE, "saturate", OP_MATH, 6) /* the language's int(x): from a real to an int */                             \
    X(RANDOM, "random", OP_MATH, 12)    /* from an int to a real */                                                    \
    /* The upper triangle by rows (3 or 6 reals). Its results: n eigenvalues, then n eigenvectors. */                  \
    X(EIGEN, "eigen", OP_MATH, 200)                                                                                    \
                                                                                                                       \
    X(IF, "if", OP_PINNED, 2)       /* condition; `immediate` is its first region, and the next is for `else` */       \
    X(MERGE, "merge", OP_PINNED, 1) /* if, then, else */                                                               \
    X(LOOP, "loop", OP_PINNED, 50)  /* whether to enter, whether to go again; `immediate` is its region */             \
    X(CARRY, "carry", OP_PINNED, 0) /* loop, first value, next value */                                                \
    X(FINAL, "final", OP_PINNED, 1) /* carry: its value after the loop */                                              \
    X(RESULT, "result", 0, 0)       /* result number `immediate` of a node that has several */                         \
    /* Its operand, as something to differentiate by; `immediate` tells nested variables apart. */                     \
    X(VARIABLE, "variable", 0, 0)                                                                                      \
                                                                                                                       \
    /* `immediate` is a byte offset, or a cell's number. Loads see memory as it was when the entry or update began. */ \
    X(GLOBAL, "global", 0, 0)                                                                                          \
    X(STATE, "state", 0, 0)                                                                                            \
    X(CELL, "cell", 0, 0)                                                                                              \
    X(SET_GLOBAL, "set-global", OP_EFFECT, 1)                                                                          \
    X(SET_STATE, "set-state", OP_EFFECT, 1) /* only in the outermost region */                                         \
    X(SET_CELL, "set-cell", OP_EFFECT, 1)   /* likewise */                                                             \
    X(GLOBAL_AT, "global-at", OP_PINNED, 8) /* an int32 byte offset, to add to `immediate` */                          \
    X(ELEMENT, "element", OP_PINNED, 8)     /* an int64 byte offset in the pool, likewise */                           \
    X(NEIGHBOUR, "neighbour", OP_PINNED, 8) /* an int32 row of neighbours; `immediate` is the offset in it */          \
    X(SERVICE, "service", OP_EFFECT, 100)   /* `immediate` holds the kind and the site */                              \
    X(QUERY, "query", OP_PINNED, 100)       /* a service that is needed only for its results */                        \
                                                                                                                       \
    /* `immediate` holds an image and a place in its view. */                                                          \
    X(IMAGE_SIZE, "image-size", 0, 0)                                                                                  \
    X(IMAGE_STRIDE, "image-stride", 0, 0) /* for the axis MAX_DIM, the view's `end` */                                 \
    X(IMAGE_TRANSFORM, "image-transform", 0, 0)                                                                        \
    /* a·b + c, where a is an IMAGE_TRANSFORM. Just c for an image in which that entry is zero by its format. */       \
    X(TRANSFORM_ADD, "transform-add", 0, 1)                                                                            \
    /* A world-space position; `immediate` is a ProbeSite.  Its results are named by a Partial (scalar/probe.h). */    \
    X(PROBE, "probe", OP_PINNED, 100)                                                                                  \
    /* A block, as an int32; `immediate` is a GridSite. Its results are the bounds, as int32s in their stored form. */ \
    X(BOUNDS, "bounds", OP_PINNED, 20)                                                                                 \
    X(VERDICT, "verdict", OP_PINNED, 20) /* likewise; the block's verdict is its result's low byte */                  \
    X(BLOCK_SHIFT, "block-shift", 0, 0)  /* of a GridSite */                                                           \
    X(CREDIT, "credit", OP_EFFECT, 1)    /* an int32 that all lanes share; `immediate` says which */                   \
    X(SET_CREDIT, "set-credit", OP_EFFECT, 1)                                                                          \
    /* The loads of a probe, as the back end takes them;                `immediate` indexes `convolutions`. */         \
    X(CONVOLVE, "convolve", OP_PINNED, 100)                                                                            \
                                                                                                                       \
    /* Only in kernels for devices (scalar/kernels/kernel.h). */                                                       \
    X(WORK_ITEM, "work-item", 0, 0)                                                                                    \
    X(KERNEL_VALUE, "kernel-value", 0, 0)                                                                              \
    X(READ, "read", OP_PINNED, 4)                                                                                      \
    X(LOAD, "load", OP_EFFECT, 4)                                                                                      \
    X(STORE, "store", OP_EFFECT, 4)                                                                                    \
    X(ATOMIC, "atomic", OP_EFFECT, 20)                                                                                 \
    X(SHARE, "share", OP_EFFECT, 20)                                                                                   \
    X(GET, "get", OP_EFFECT, 0)                                                                                        \
    X(PUT, "put", OP_EFFECT, 0)                                                                                        \
    X(WEIGHTS, "weights", 0, 4) /* of a fraction; `immediate` is a kernel and an order, and the results are 4 taps' */ \
    X(ROW_SUMS, "row-sums", OP_PINNED, 100)

#define OP_ENUMERATOR(enumerator, name, flags, cost) OP_##enumerator,
typedef enum { SCALAR_OPS(OP_ENUMERATOR) OP_COUNT } Op;
#undef OP_ENUMERATOR

/* The immediate of an OP_ADD that must not be fused with a product. */
enum { KEEP_UNFUSED = 1 };

typedef struct {
    const char *name;
    unsigned flags, cost;
} OpInfo;

extern const OpInfo op_info[OP_COUNT];
