/* Handing results to a host. Each keeps its result only if the call succeeded and the host has a place for it. */
#pragma once

#include "geometry/mesh.h"

static inline diderot_status deliver_array(diderot_status status, Array *result, Array **place)
{
    if (status || !place)
        array_release(result);
    else
        *place = result;
    return status;
}

static inline diderot_status deliver_mesh(diderot_status status, Mesh *result, Mesh **place)
{
    if (status || !place)
        mesh_release(result);
    else
        *place = result;
    return status;
}
