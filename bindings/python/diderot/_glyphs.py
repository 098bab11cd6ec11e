"""Arrows, ellipsoids and balls."""

from ctypes import c_double, c_int64, c_void_p
from typing import Any

from numpy.typing import NDArray

from ._arrays import Array
from ._callbacks import LongFunctions
from ._errors import ArgumentError
from ._field import Field
from ._library import STATUS
from ._limits import reads_files
from ._mesh import Mesh, new_handle
from ._options import Options, c_options
from ._points import as_points
from ._source import grid_source

_c = LongFunctions(
    glyphs=(STATUS, c_void_p, c_void_p, c_double, c_void_p, c_void_p),
    glyph_transforms=(STATUS, c_void_p, c_void_p, c_double, c_void_p, c_void_p),
    glyph_sites=(STATUS, c_void_p, c_int64, c_void_p, c_void_p, c_void_p),
)


def _sites(data: Any, at: Any, step: int | None, like: Any, options: Options | None) -> tuple[Array, Array]:
    if at is None:
        points, values = Array(), Array()
        _c.glyph_sites(grid_source(data, like), step or 0, c_options(options), points.out, values.out)
        return points, values
    if step is not None or like is not None:
        raise ArgumentError("give either `at` or `step` and `like`")
    positions = as_points(at)
    return Array.wrap(positions), Array.wrap(data(positions, options=options) if isinstance(data, Field) else data)


@reads_files
def glyphs(
    data: Any,
    at: Any = None,
    *,
    step: int | None = None,
    scale: float | None = None,
    like: Any = None,
    options: Options | None = None,
) -> Mesh:
    """A mesh of arrows for vectors, ellipsoids for tensors or balls for reals.

    `data` is an image or a Field, shown at every `step`-th point of its grid or, for a Field, that of `like` (by
    default a few thousand in all). With the points `at`, it is a Field or has a value for each. `scale` is the length
    in world space of a unit of value; by default the largest glyph just fits.
    """
    mesh = new_handle()
    _c.glyphs(*_sites(data, at, step, like, options), scale or 0, c_options(options), mesh.out)
    return Mesh._from_handle(mesh)


@reads_files
def glyph_transforms(
    data: Any,
    at: Any = None,
    *,
    step: int | None = None,
    scale: float | None = None,
    like: Any = None,
    options: Options | None = None,
) -> NDArray[Any]:
    """The (n, 4, 4) matrices that take the unit ball, or an arrow from 0 to (0, 0, 1), to the glyphs of `glyphs`."""
    transforms = Array()
    _c.glyph_transforms(*_sites(data, at, step, like, options), scale or 0, c_options(options), transforms.out)
    return transforms.numpy()
