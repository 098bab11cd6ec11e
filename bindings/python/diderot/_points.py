"""What operators take as points."""

import os
from ctypes import c_char_p, c_void_p
from typing import Any

from numpy.typing import NDArray

from ._arrays import Array, as_numpy
from ._library import STATUS, Functions, encode
from ._mesh import Mesh

_c = Functions(points_load=(STATUS, c_char_p, c_void_p, c_void_p))


def as_points(points: Any) -> NDArray[Any]:
    """Of an array, a Mesh or a file."""
    if isinstance(points, (str, os.PathLike)):
        loaded = Array()
        _c.points_load(encode(points), loaded.out, None)
        return loaded.numpy()
    return points.points if isinstance(points, Mesh) else as_numpy(points)
