/* The scalar IR: SSA on scalars with structured control flow, and the builder that folds and value-numbers it.
 *
 * A node belongs to a region (a branch or a loop's body) but has no place in it: effects run in the order in which they
 * were built, and scalar/schedule.h orders the rest. So nodes can be added to any region at any time, which
 * differentiation needs. */
#pragma once

#include <stdbool.h>

#include "base/diagnostics.h"
#include "base/map.h"
#include "scalar/ops.h"

typedef enum { SCALAR_VOID, SCALAR_BOOL, SCALAR_I32, SCALAR_I64, SCALAR_F32, SCALAR_F64 } ScalarType;

static inline bool scalar_is_real(ScalarType type) { return type >= SCALAR_F32; }
static inline uint32_t scalar_bytes(ScalarType type) { return type == SCALAR_I64 || type == SCALAR_F64 ? 8 : 4; }

/* The number of a node; 0 is none. */
typedef uint32_t Ref;
typedef LIST(Ref) Refs;

typedef struct {
    Op op;
    ScalarType type;
    uint32_t region;
    uint32_t count;
    Ref *args;
    union {
        uint64_t immediate;
        int64_t integer; /* of a constant int or bool */
        double real;     /* of a constant real, already rounded to its type */
    };
    Ref same_hash; /* the node before it with the same hash */
    Span at;       /* the source that first asked for it; empty for the engine's own work */
} Node;

typedef struct {
    uint32_t parent, depth;
    Ref owner; /* an OP_IF or OP_LOOP; none for region 0, the outermost */
    bool is_loop;
    bool is_dead; /* its condition is constant and false, so its effects are dropped */
    bool is_rare;
    bool is_brief; /* a loop of a math function, whose turns are few whatever its operands */
} Region;

typedef struct {
    Arena *arena;
    const char *name;
    bool has_fma; /* whether OP_MULADD rounds once */
    LIST(Node) nodes;
    LIST(Region) regions;
    uint32_t region; /* where new nodes go */
    Span at;         /* and what they are for */
    Ref step_loop;   /* the loop that repeats `update`, which also ends when the Context says so */
    LIST(struct Convolution) convolutions;
    Map numbering;
} ScalarFunction;

ScalarFunction *scalar_function_new(Arena *arena, const char *name);

/* A copy, because building may move the nodes. */
static inline Node scalar_node(const ScalarFunction *f, Ref ref) { return f->nodes.items[ref]; }
static inline ScalarType scalar_type(const ScalarFunction *f, Ref ref) { return f->nodes.items[ref].type; }
static inline bool scalar_is_constant(const ScalarFunction *f, Ref ref)
{
    return f->nodes.items[ref].op == OP_CONSTANT;
}
/* Whether it is a constant of any type with this value; 0 matches -0 too. */
bool scalar_equals(const ScalarFunction *f, Ref ref, double value);
bool scalar_region_contains(const ScalarFunction *f, uint32_t outer, uint32_t inner);

uint32_t scalar_common_region(const ScalarFunction *f, uint32_t a, uint32_t b);

/* A constant of any type. */
Ref scalar_number(ScalarFunction *f, ScalarType type, double value);
/* An int constant, wrapped to its type. */
Ref scalar_int(ScalarFunction *f, ScalarType type, int64_t value);
Ref scalar_bool(ScalarFunction *f, bool value);

/* Each of these folds constants, applies identities that are exact in IEEE arithmetic, and reuses an equal node. */
Ref scalar_build(ScalarFunction *f, Op op, ScalarType type, uint64_t immediate, const Ref *args, uint32_t count);
Ref scalar_unary(ScalarFunction *f, Op op, Ref a);
Ref scalar_binary(ScalarFunction *f, Op op, Ref a, Ref b);
Ref scalar_muladd(ScalarFunction *f, Ref a, Ref b, Ref c);
Ref scalar_select(ScalarFunction *f, Ref condition, Ref a, Ref b);
Ref scalar_convert(ScalarFunction *f, ScalarType type, Ref a);
Ref scalar_bitcast(ScalarFunction *f, ScalarType type, Ref a);
Ref scalar_result(ScalarFunction *f, ScalarType type, Ref of, uint64_t number);

/* scalar_if, nodes, optionally scalar_else and nodes, scalar_end_if, and then a scalar_merge for each value that
 * leaves the branches. A vector jumps over a costly branch that none of its lanes takes. */
Ref scalar_if(ScalarFunction *f, Ref condition);
/* The same, for a first side that vectors seldom take. */
Ref scalar_if_rarely(ScalarFunction *f, Ref condition);
void scalar_else(ScalarFunction *f, Ref branch);
void scalar_end_if(ScalarFunction *f, Ref branch);
Ref scalar_merge(ScalarFunction *f, Ref branch, Ref then, Ref otherwise);

/* `if (enter) do { ... } while (again)`. A carry is a variable of the loop: read it inside, give its next value before
 * or after scalar_end_loop, and read scalar_final of it outside. */
Ref scalar_loop(ScalarFunction *f, Ref enter);
static inline Ref scalar_brief_loop(ScalarFunction *f, Ref enter)
{
    const Ref loop = scalar_loop(f, enter);
    f->regions.items[f->region].is_brief = true;
    return loop;
}
Ref scalar_carry(ScalarFunction *f, Ref loop, Ref first);
void scalar_set_next(ScalarFunction *f, Ref carry, Ref next);
void scalar_end_loop(ScalarFunction *f, Ref loop, Ref again);
Ref scalar_final(ScalarFunction *f, Ref carry);
