"""Searching a set of points."""

from ctypes import c_double, c_int64, c_void_p
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import Array
from ._callbacks import LongFunctions
from ._library import STATUS, Handle
from ._limits import reads_files
from ._options import Options, c_options
from ._outputs import Sequences, output_value
from ._points import as_points

_c = LongFunctions(
    kdtree_new=(STATUS, c_void_p, c_void_p, c_void_p),
    kdtree_free=(None, c_void_p),
    kdtree_nearest=(STATUS, c_void_p, c_void_p, c_int64, c_void_p, c_void_p, c_void_p),
    kdtree_within=(STATUS, c_void_p, c_void_p, c_double, c_void_p, c_void_p),
    kdtree_in_boxes=(STATUS, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p),
)


def _rows(points: Any) -> tuple[Array, bool]:
    """The points as rows, and whether there was a single one with no row axis."""
    samples = as_points(points)
    return Array.wrap(np.atleast_2d(samples)), samples.ndim == 1


def _lists(ids: Array, is_single: bool) -> Sequences | NDArray[np.int32]:
    return ids.numpy() if is_single else output_value(ids, 1, False, True)


class KDTree:
    """Finds points by Euclidean distance: the rows of an (n, d) array or a file, or a Mesh's. It keeps its own copy.

    Queries are an (m, d) array, or one point, for which the result has no axis m. An id is a row's number.
    """

    @reads_files
    def __init__(self, points: Any, *, options: Options | None = None) -> None:
        samples = as_points(points)
        self._handle = Handle(_c.kdtree_free)
        _c.kdtree_new(Array.wrap(samples), c_options(options), self._handle.out)
        self._shape = samples.shape

    def __len__(self) -> int:
        return int(self._shape[0])

    def __repr__(self) -> str:
        return f"<diderot.KDTree of {self._shape[0]} points in {self._shape[1]}-D>"

    @reads_files
    def nearest(
        self, queries: Any, k: int | None = None, *, options: Options | None = None
    ) -> tuple[NDArray[np.float64], NDArray[np.int32]]:
        """Distances and ids of each query's nearest point, or with a last axis of `k`: nearest first, ties by id."""
        (rows, is_single), ids, distances = _rows(queries), Array(), Array()
        _c.kdtree_nearest(self._handle, rows, 1 if k is None else k, c_options(options), ids.out, distances.out)
        part = (0 if is_single else slice(None), 0 if k is None else slice(None))
        return distances.numpy()[part], ids.numpy()[part]

    @reads_files
    def within(self, centres: Any, radius: float, *, options: Options | None = None) -> Sequences | NDArray[np.int32]:
        """For each centre, the sorted ids of the points at most `radius` from it."""
        (rows, is_single), ids = _rows(centres), Array()
        _c.kdtree_within(self._handle, rows, radius, c_options(options), ids.out)
        return _lists(ids, is_single)

    @reads_files
    def in_boxes(self, lows: Any, highs: Any, *, options: Options | None = None) -> Sequences | NDArray[np.int32]:
        """For each closed box, the sorted ids of the points in it."""
        (rows, is_single), ids = _rows(lows), Array()
        _c.kdtree_in_boxes(self._handle, rows, _rows(highs)[0], c_options(options), ids.out)
        return _lists(ids, is_single)
