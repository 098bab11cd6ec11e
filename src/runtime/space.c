/* Compiled once for each type of real and width of vector. The build defines REAL_BYTES, and SPACE as the name. */
#include "runtime/space_boxes.h"
#include "runtime/space_search.h"
#include "runtime/space_sort.h"

const Space SPACE = {sizeof(Leaf), sizeof(Node), sort_in_space, read_leaves, fit, serve_sphere, bounds, list_inside};
