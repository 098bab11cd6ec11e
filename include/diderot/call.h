/** Calls between a host and a program, in both directions. The rules of diderot.h hold here too. */
#ifndef DIDEROT_CALL_H
#define DIDEROT_CALL_H

#include <diderot/diderot.h>

#ifdef __cplusplus
extern "C" {
#endif

/** A function or a global field of a program. Only the library makes these, and later versions may add fields at the
 *  end. A field has one parameter, its position. */
typedef struct diderot_function {
    const char *name;
    const char *signature; /**< Such as "real(real, vec3)". */
    bool is_extern;        /**< The host provides it. */
    bool is_field;
    const diderot_variable *result;
    size_t parameter_count;
    const diderot_variable *const *parameters;
} diderot_function;

/** Functions and fields are numbered from 0 in source order. Those that a host cannot call are left out: generic
 *  ones, and those that take or give anything but bools, ints, tensors and fixed sequences of them. An index that is
 *  not below the count gives NULL. */
DIDEROT_API size_t diderot_program_function_count(const diderot_program *program);
DIDEROT_API const diderot_function *diderot_program_function(const diderot_program *program, size_t index);

/** Calls one of the program's functions, or probes one of its global fields, in a started world and with its globals as
 *  they are now.
 *
 *  Each of the `count` arguments has its parameter's shape, with or without batch axes in front. Those that have them
 *  must agree; the others serve every call of the batch. The result has the batch axes and then its own shape. A batch
 *  runs vectorized, on the world's threads. The first call of each function compiles it. diderot_world_cancel() stops a
 *  call, and no failure of one disturbs the strands. */
DIDEROT_API diderot_status diderot_world_call(diderot_world *world, const char *name, size_t count,
                                              diderot_array *const *arguments, diderot_array **result);

/** Any C function, cast to this type. */
typedef void diderot_c_function(void);

/** Provides the `extern function` of that name, from the next start on. `signature` describes the C function, such as
 *  "double(double, const float[3])", and is checked against the declaration. The function is called from the world's
 *  threads, several at once and in no fixed order. Unless `context` is NULL, it is passed as an extra first argument,
 *  which `signature` leaves out. Tensors pass by pointer, and a tensor result through a last pointer.
 *
 *  To fail, the function calls diderot_world_cancel() and returns anything. The start, run or call in progress then
 *  gives DIDEROT_CANCELLED; start again before you trust the strands. */
DIDEROT_API diderot_status diderot_world_set_function(diderot_world *world, const char *name, const char *signature,
                                                      diderot_c_function *function, void *context);

#ifdef __cplusplus
}
#endif

#endif
