"""Statistics and histograms of samples and of fields."""

from ctypes import Structure, byref, c_double, c_int64, c_void_p
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import Array
from ._callbacks import LongFunctions
from ._errors import ArgumentError
from ._library import STATUS
from ._limits import reads_files
from ._options import Options, c_options
from ._source import grid_source

_c = LongFunctions(
    statistics=(STATUS, c_void_p, c_void_p, c_void_p),
    histogram=(STATUS, c_void_p, c_int64, c_void_p, c_void_p, c_void_p, c_void_p),
)


@dataclass(frozen=True)
class Statistics:
    """Of the `count` finite values. `variance` is their mean squared distance from the mean."""

    count: int
    not_finite: int
    min: float
    max: float
    mean: float
    variance: float


class _Summary(Structure):
    _fields_ = (
        *((name, c_int64 if kind is int else c_double) for name, kind in Statistics.__annotations__.items()),
        ("reserved", c_int64 * 10),
    )


@reads_files
def statistics(data: Any, *, like: Any = None, options: Options | None = None) -> Statistics:
    """Sums up all the samples of an image, an array or a file; or a Field on its image's grid, or that of `like`."""
    summary = _Summary()
    _c.statistics(grid_source(data, like), c_options(options), byref(summary))
    return Statistics(*(getattr(summary, name) for name in Statistics.__annotations__))


@reads_files
def histogram(
    data: Any,
    bins: int = 32,
    range: tuple[float, float] | None = None,
    *,
    like: Any = None,
    options: Options | None = None,
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Counts and edges, as NumPy gives them, for the `data` of `statistics`. NaN and infinities are left out."""
    if not isinstance(bins, (int, np.integer)):
        raise ArgumentError(f"`bins` is a whole number of equal bins, found {bins!r}")
    if range is not None and np.shape(range) != (2,):
        raise ArgumentError(f"`range` is a low and a high value, found {range!r}")
    bounds, counts, edges = None if range is None else (c_double * 2)(*range), Array(), Array()
    _c.histogram(grid_source(data, like), int(bins), bounds, c_options(options), counts.out, edges.out)
    return counts.numpy(), edges.numpy()
