"""Friends-of-friends halos."""

from ctypes import c_double, c_int64, c_void_p
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import Array, as_numpy
from ._callbacks import LongFunctions
from ._errors import ArgumentError
from ._library import STATUS
from ._limits import reads_files
from ._mesh import Mesh, new_handle
from ._options import Options, c_options
from ._points import as_points

_c = LongFunctions(halos=(STATUS, c_void_p, c_double, c_void_p, c_int64, c_void_p, c_void_p, c_void_p))


class Halos(Mesh):
    """A point at the centre of each halo, with its "label" and "size" in `point_data`.

    `labels` has one entry for each of the given points: the first row of its halo, or -1 if that is too small.
    """

    labels: NDArray[np.int32]


@reads_files
def halos(
    points: Any, linking_length: float, *, box: Any = None, min_size: int = 1, options: Options | None = None
) -> Halos:
    """Groups 2-D or 3-D points, of an array, a Mesh or a file, by chains of steps of at most `linking_length`.

    `box` is the length after which space repeats, or one for each axis, with 0 for an axis that does not.
    """
    samples, periods = as_points(points), as_numpy(0 if box is None else box)
    if samples.ndim == 2 and periods.shape not in ((), samples.shape[1:]):
        raise ArgumentError(f"`box` needs one length, or {samples.shape[1]}; found shape {periods.shape}")
    periods, labels, mesh = np.resize(periods.astype(np.float64), 3), Array(), new_handle()
    _c.halos(Array.wrap(samples), linking_length, periods.ctypes, min_size, c_options(options), labels.out, mesh.out)
    found = Halos._from_handle(mesh)
    found.labels = labels.numpy()
    return found
