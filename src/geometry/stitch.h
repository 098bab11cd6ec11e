/* The meshes of the ranks' slabs, as one. */
#pragma once

#include "base/rank_table.h"
#include "geometry/mesh.h"

/* Collective. Replaces the piece with all ranks' pieces joined in order on rank 0, and with NULL elsewhere. The pieces
 * have the same arrays, none on cells. A corner past a piece's own points is one of the points that come after them. */
diderot_status stitch_meshes(const Ranks *ranks, Mesh **piece);
