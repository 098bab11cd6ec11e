#include <stdint.h>

typedef double Real;
typedef int64_t Truth;

#include "runtime/space_search.h"
#include "runtime/space_sort.h"

const Space space_of_doubles = {sizeof(Leaf), sizeof(Node), sort_in_space, fit, serve_sphere};
