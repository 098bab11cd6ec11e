/* Rays through a volume, which a Diderot program follows. */
#pragma once

#include "render/draw.h"

/* Its context is a list of options, as for diderot_compile but not NULL. */
RayCaster cast_rays;
