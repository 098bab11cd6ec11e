/* The EIN graph: tensors and fields as applications of operators. Operands are shared and never substituted into each
 * other, so the graph is no larger than the source. */
#pragma once

#include "ein/operator.h"
#include "frontend/tree.h"
#include "scalar/function.h"

typedef enum {
    EIN_VALUE,        /* known scalars, of any value type */
    EIN_DELTA,        /* the identity matrix */
    EIN_KERNEL,       /* kernel */
    EIN_IMAGE,        /* image, border; under BORDER_ZERO, the operand is the value outside */
    EIN_CONVOLVE,     /* image, kernel */
    EIN_APPLY,        /* definition */
    EIN_SLICE,        /* indices */
    EIN_STACK,        /* the operands are the slices along the first axis */
    EIN_EIGENVALUES,  /* of its operand */
    EIN_EIGENVECTORS, /* likewise */
    EIN_COMPOSE,      /* outer field, inner field */
    EIN_CALL,         /* function, lifted over those fields that stand for its tensor parameters */
    EIN_FORMULA,      /* formula */
} EinKind;

/* A scalar that outlives the entry that computed it. */
typedef struct {
    ScalarType type;
    bool is_constant;
    uint64_t immediate; /* the constant's, or an offset in the globals */
} Saved;

typedef struct Ein {
    EinKind kind;
    const Type *type;
    uint32_t count;
    struct Ein **operands;
    union {
        const void *detail;
        const Kernel *kernel;
        const Operator *definition;
        const int *indices;
        const Function *function;
        const Expr *formula;
    };
    uint32_t image;
    Border border;

    uint32_t number;
    /* Of whatever is not a field, an image or a kernel: its scalars in `owner`, and how other entries get them. */
    const ScalarFunction *owner;
    const Ref *scalars;
    const Saved *saved;
    const char *name; /* only for listings */
    bool is_listed, is_saved;
} Ein;

typedef struct {
    Arena *arena;
    LIST(Ein *) nodes;
    Map numbering;
    const Operator **definitions; /* by builtin, parsed at first use */
} EinGraph;

/* Adds a node like `model`. Equal fields, images and kernels become one node. */
Ein *ein_add(EinGraph *graph, Ein model);
const Operator *ein_definition(EinGraph *graph, const Builtin *builtin);

/* Appends the lines that define a node and those of its operands that are not yet listed. */
void ein_list(EinGraph *graph, Ein *node, int dialect, Text *out);

static inline bool is_lifted_argument(const Ein *call, uint32_t n)
{
    return call->operands[n]->type->kind == TYPE_FIELD && call->function->parameters.items[n]->type->kind != TYPE_FIELD;
}
