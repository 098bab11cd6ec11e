/* Compiled once for each kind of CPU. The build defines LOOPS as the name of the table. */
#include "topology/classify.h"

#if defined(__AVX2__)
enum { VECTOR_BYTES = 32 };
#else
enum { VECTOR_BYTES = 16 };
#endif

enum { CHUNK = 512, MOST_PLANES = (LINK_MAX_SLOTS + 7) / 8 };

#define JOIN(name, type) name##_##type
#define NAME_FOR(name, type) JOIN(name, type)
#define NAMED(name) NAME_FOR(name, KEY)

#define KEY int8_t
#include "topology/loops_of_key.h"
#define KEY int16_t
#include "topology/loops_of_key.h"
#define KEY int32_t
#include "topology/loops_of_key.h"
#define KEY int64_t
#include "topology/loops_of_key.h"

const Loops LOOPS[4] = {
    {encode_int8_t, classify_int8_t},
    {encode_int16_t, classify_int16_t},
    {encode_int32_t, classify_int32_t},
    {encode_int64_t, classify_int64_t},
};
