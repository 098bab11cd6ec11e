#include <stdint.h>

typedef float Real;
typedef int32_t Truth;

#include "runtime/space_search.h"
#include "runtime/space_sort.h"

const Space space_of_floats = {sizeof(Leaf), sizeof(Node), sort_in_space, fit, serve_sphere};
