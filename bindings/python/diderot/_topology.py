"""Extremum graphs."""

import os
from ctypes import POINTER, Structure, c_bool, c_char_p, c_double, c_int, c_int64, c_size_t, c_void_p
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._arrays import Array
from ._callbacks import LongFunctions
from ._errors import StateError
from ._files import load
from ._image import Image
from ._library import STATUS, Handle, encode
from ._limits import reads_files
from ._mesh import Mesh, new_handle
from ._options import Options, c_options
from ._outputs import Output, Sequences
from ._source import grid_source

Threshold = float | str | None
Path = str | os.PathLike[str]


class _Info(Structure):
    _fields_ = (
        ("of_minima", c_bool),
        ("has_paths", c_bool),
        ("dim", c_size_t),
        ("shape", POINTER(c_int64)),
        ("extrema", c_int64),
        ("saddles", c_int64),
        ("arcs", c_int64),
        ("range", c_double),
    )


_c = LongFunctions(
    extremum_graph=(STATUS, c_void_p, c_void_p, c_void_p, c_void_p),
    stream_extremum_graph=(STATUS, c_void_p, c_void_p, c_void_p, c_char_p, c_void_p),
    graph_simplify=(STATUS, c_void_p, c_void_p, c_void_p, c_void_p),
    graph_array=(STATUS, c_void_p, c_int, c_void_p, c_void_p),
    graph_describe=(POINTER(_Info), c_void_p),
    graph_mesh=(STATUS, c_void_p, c_bool, c_void_p, c_void_p),
    graph_save=(STATUS, c_void_p, c_char_p, c_void_p),
    graph_load=(STATUS, c_char_p, c_void_p),
    graph_free=(None, c_void_p),
)

# Of diderot_graph_table.
_PATHS, _SEGMENTATION = 13, 14


def _table(number: int, description: str) -> "cached_property[NDArray[Any]]":
    def fetch(graph: "ExtremumGraph") -> NDArray[Any]:
        return graph._array(number).numpy()

    fetch.__doc__ = description
    return cached_property(fetch)


class ExtremumGraph:
    """Maxima or minima, the saddles between them, and the arcs that climb from each saddle to its extrema.

    Extrema and saddles are numbered in the order of their indices, with axis 0 fastest. Each array is made when it is
    first used. `kind` is "max" or "min", `shape` is that of the grid, and `range` its greatest value less its least.
    """

    def __init__(self, handle: Handle, options: Options | None) -> None:
        self._handle, self._options = handle, c_options(options)
        self._given_options = options
        self._info = _c.graph_describe(handle).contents
        self.kind = "min" if self._info.of_minima else "max"
        self.shape: tuple[int, ...] = tuple(self._info.shape[: self._info.dim])
        self.range: float = self._info.range

    def _array(self, table: int) -> Array:
        if table >= _PATHS and not self._info.has_paths:
            raise StateError("the graph has no paths or segmentation; find it with paths=True")
        array = Array()
        _c.graph_array(self._handle, table, self._options, array.out)
        return array

    extrema = _table(0, "(n, ndim) indices.")
    extremum_positions = _table(1, "(n, ndim) positions in world space.")
    extremum_values = _table(2, "The samples at the extrema.")
    saddles = _table(3, "(n, ndim) indices.")
    saddle_positions = _table(4, "(n, ndim) positions in world space.")
    saddle_values = _table(5, "The samples at the saddles.")
    arcs = _table(6, "(n, 2): the numbers of a saddle and of an extremum.")
    persistence = _table(7, "For each extremum, how far it stands out; infinite for the highest.")
    pairs = _table(8, "(n, 2): an extremum and the saddle where it merges with a higher one, least persistent first.")
    curve = _table(9, "(n, 2): a threshold, from 0 up, and how many extrema persist beyond it.")
    edges = _table(10, "(n, 3): a saddle, and two extrema that no higher saddle joins.")
    edge_persistence = _table(11, "For each edge, the threshold that cancels it.")
    edge_saturated_persistence = _table(12, "For each edge, the threshold up to which a ridge runs through it.")

    @cached_property
    def paths(self) -> Sequences:
        """`paths[n]` has the indices along arc n, from its saddle to its extremum."""
        array = self._array(_PATHS)
        offsets = array.offsets()
        assert offsets is not None
        paths = Sequences(array.numpy(), *offsets)
        paths._handle = array
        return paths

    @cached_property
    def segmentation(self) -> Image:
        """For each point of the grid, the number of the extremum that it climbs to."""
        return Image._from_handle(self._array(_SEGMENTATION))

    def simplify(self, persistence: Threshold = None, *, saturated: Threshold = None) -> "ExtremumGraph":
        """Merges extrema that stand out by `persistence` or less, and keeps one saddle between each two that are left.

        A threshold is a difference of values, or a share of the range such as "5%". With `saturated`, ridges through
        the lesser extrema stay, and links whose persistence is above `saturated` (which may be infinite) are cut.
        It always starts from the graph as it was found.
        """
        handle, settings = Handle(_c.graph_free), {"persistence": persistence, "saturated": saturated}
        _c.graph_simplify(self._handle, c_options(settings), self._options, handle.out)
        return ExtremumGraph(handle, self._given_options)

    def mesh(self, *, paths: bool | None = None) -> Mesh:
        """Points and lines in world space. Arcs follow their paths if the graph has them, unless `paths` is false."""
        handle = new_handle()
        _c.graph_mesh(self._handle, self._info.has_paths if paths is None else paths, self._options, handle.out)
        return Mesh._from_handle(handle)

    def plot(
        self, persistence: Threshold = None, *, size: tuple[int, int] | None = None, background: str | None = None
    ) -> Output:
        """A picture of how many extrema each threshold leaves, and of the pairs, with `persistence` marked."""
        from ._render import plot_persistence

        return plot_persistence(self, {"persistence": persistence, "size": size, "background": background})

    def save(self, path: Path) -> None:
        """Writes .extrema, which `load_graph` reads, .csv, or the mesh as .vtp, .ply or .obj."""
        _c.graph_save(self._handle, encode(path), self._options)

    def __repr__(self) -> str:
        info = self._info
        extrema = f"{info.extrema} {self.kind}im{'um' if info.extrema == 1 else 'a'}"
        return f"<diderot.ExtremumGraph on {self.shape}: {extrema}, {info.saddles} saddles, {info.arcs} arcs>"


def _request(data: Any, like: Any, kind: str, memory: int | str | None) -> tuple[Handle, dict[str, Any]]:
    """The source and the settings for a C function."""
    settings: dict[str, Any] = {"kind": kind, "memory": memory}
    if memory is not None and isinstance(data, (str, os.PathLike)):
        data, settings["release-pages"] = load(data, mmap=True), True
    return grid_source(data, like), settings


@reads_files
def extremum_graph(
    data: Any,
    kind: str = "max",
    persistence: Threshold = None,
    *,
    saturated: Threshold = None,
    bundle: bool = False,
    paths: bool = False,
    like: Any = None,
    memory: int | str | None = None,
    options: Options | None = None,
) -> ExtremumGraph:
    """The graph of the maxima, or with `kind="min"` the minima, of an array, image or file with up to 6 axes.

    `data` may also be a field, which is sampled a slab at a time on the grid of its first image or of `like`.
    `persistence`, `saturated` or `bundle` simplify the graph, as `ExtremumGraph.simplify` does. `paths` keeps a byte
    for each point, which `graph.paths` and `graph.segmentation` need. `memory`, such as "500M", is a budget for slabs.
    """
    source, settings = _request(data, like, kind, memory)
    handle = Handle(_c.graph_free)
    _c.extremum_graph(source, c_options({**settings, "paths": bool(paths)}), c_options(options), handle.out)
    graph = ExtremumGraph(handle, options)
    if bundle or persistence is not None or saturated is not None:
        return graph.simplify(persistence, saturated=saturated)
    return graph


class GraphCounts(NamedTuple):
    extrema: int
    saddles: int
    arcs: int


@reads_files
def stream_extremum_graph(
    data: Any,
    path: Path,
    kind: str = "max",
    *,
    like: Any = None,
    memory: int | str = "500M",
    options: Options | None = None,
) -> GraphCounts:
    """Writes the graph to an .extrema or .csv file without holding it. A raw file is read slab by slab."""
    source, settings = _request(data, like, kind, memory)
    counts = np.zeros(3, np.int64)
    _c.stream_extremum_graph(source, c_options(settings), c_options(options), encode(path), counts.ctypes)
    return GraphCounts(*counts.tolist())


@reads_files
def load_graph(path: Path, *, options: Options | None = None) -> ExtremumGraph:
    """Reads an .extrema file."""
    handle = Handle(_c.graph_free)
    _c.graph_load(encode(path), handle.out)
    return ExtremumGraph(handle, options)
