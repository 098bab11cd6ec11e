"""Extremum graphs, beside the time that VTK takes to contour the same volume."""

import itertools
import statistics
import struct
import time
from collections.abc import Callable
from ctypes import c_void_p
from pathlib import Path
from typing import Any

import numpy as np
import on_device
import stand_ins
from measure import (
    BUILD,
    Array,
    Bench,
    Failure,
    Unavailable,
    execute,
    figure,
    print_table,
    take_turns,
    with_spread,
)
from package import diderot

# isort: split
from diderot._arrays import Array as Handle
from diderot._library import STATUS, Functions
from diderot._options import c_options

ISOVALUE, TILES, BUDGET = 40.5, 4, "500M"
STEPS = np.array([sign * np.array(step) for step in list(itertools.product((0, 1), repeat=3))[1:] for sign in (1, -1)])
ONE_THREAD = {"threads": 1}

_c = Functions(internal_classify=(STATUS, c_void_p, c_void_p, c_void_p, c_void_p))


def find_maxima(volume: Array) -> Array:
    padded = np.pad(volume.astype(np.float32), 1, constant_values=-np.inf)
    is_maximum = np.ones(volume.shape, bool, order="F")
    for step in STEPS:
        beside = padded[tuple(slice(1 + by, 1 + by + size) for by, size in zip(step, volume.shape, strict=True))]
        is_maximum &= beside < volume if step.sum() > 0 else beside <= volume
    return is_maximum


def check_arcs(volume: Array, saddles: Array, ends: Array) -> None:
    """Each end is where a neighbour of its saddle climbs to. Both are indices, with axis 0 fastest."""
    strides = np.cumprod([1, *volume.shape[:-1]])

    def around(point: Array) -> Array:
        near = point + np.vstack([[0, 0, 0], STEPS])
        near = near[((near >= 0) & (near < volume.shape)).all(axis=1)]
        return np.asarray(near[np.lexsort((near @ strides, volume[tuple(near.T)]))])

    def climb(point: Array) -> int:
        while ((highest := around(point)[-1]) != point).any():
            point = highest
        return int(point @ strides)

    for saddle, end in zip(saddles, ends, strict=True):
        if not any(climb(start) == end for start in around(saddle // strides % volume.shape)[::-1]):
            raise Failure(f"no path leads from saddle {saddle} to maximum {end}")


def classify(volume: Array, parts: Array, options: dict[str, Any] = ONE_THREAD) -> Array:
    _c.internal_classify(Handle.wrap(volume), None, c_options(options), parts.ctypes)
    return parts


def flying_edges(volume: Array) -> Callable[[], object]:
    try:
        from vtkmodules.util.numpy_support import numpy_to_vtk
        from vtkmodules.vtkCommonCore import vtkSMPTools
        from vtkmodules.vtkCommonDataModel import vtkImageData
        from vtkmodules.vtkFiltersCore import vtkFlyingEdges3D
    except ImportError as error:
        raise Unavailable(f"cannot import VTK: {error}") from error
    vtkSMPTools.SetBackend("Sequential")
    image = vtkImageData()
    image.SetDimensions(*volume.shape)
    image.GetPointData().SetScalars(numpy_to_vtk(volume.ravel("F"), deep=True))

    def contour() -> object:
        algorithm = vtkFlyingEdges3D()
        algorithm.SetInputData(image)
        algorithm.SetValue(0, ISOVALUE)
        algorithm.Update()
        if not algorithm.GetOutput().GetNumberOfPoints():
            raise Failure("VTK's contour is empty")
        return algorithm

    return contour


def in_memory(bench: Bench, volume: Array) -> None:
    parts, c_order = np.ones(volume.shape, np.uint8, order="F"), np.ascontiguousarray(volume)

    def graph(samples: Array, *tables: str, **settings: Any) -> diderot.ExtremumGraph:
        found = diderot.extremum_graph(samples, options=ONE_THREAD, **settings)
        for table in ("extrema", "saddles", "arcs", *tables):
            getattr(found, table)
        return found

    whole, is_maximum = graph(volume, "pairs"), find_maxima(volume)
    extrema, saddles = (
        np.ravel_multi_index(tuple(at.T), volume.shape, order="F") for at in (whole.extrema, whole.saddles)
    )
    if not all(np.array_equal(classify(samples, parts) == 0, is_maximum) for samples in (volume, c_order)):
        raise Failure("the classified maxima differ from NumPy's")
    if not np.array_equal(extrema, np.flatnonzero(is_maximum.ravel("F"))) or len(whole.pairs) != len(extrema) - 1:
        raise Failure("the graph lacks a maximum, or is not connected")
    chosen = whole.arcs[:: len(whole.arcs) // 100 + 1]
    check_arcs(volume, saddles[chosen[:, 0]], extrema[chosen[:, 1]])

    jobs: dict[str, Callable[[], object]] = {
        f"`vtkFlyingEdges3D` at {ISOVALUE}": flying_edges(volume),
        "classifying": lambda: classify(volume, parts),
        "classifying, in C order": lambda: classify(c_order, parts),
        "the whole graph": lambda: graph(volume),
        "the whole graph, in C order": lambda: graph(c_order),
        "the graph and its pairs": lambda: graph(volume, "pairs"),
        "the graph, simplified at 10%": lambda: graph(volume, persistence="10%"),
    }
    times = dict(zip(jobs, take_turns([*jobs.values()], bench.repeat + 1, time.thread_time), strict=True))
    medians = {name: statistics.median(seconds[1:]) for name, seconds in times.items()}
    theirs = next(iter(medians.values()))
    rows = [
        [name, with_spread(times[name][1:], 1e3), figure(volume.size / median / 1e6), figure(median / theirs)]
        for name, median in medians.items()
    ]
    print(f"{len(extrema)} maxima, {len(saddles)} saddles, {len(whole.arcs)} arcs\n")
    print_table(["one thread", "CPU ms", "million points/s", "time / VTK's"], rows)


def tiled_counts(volume: Array) -> list[float]:
    """Of maxima, saddles and arcs. A small volume has every neighbourhood that the tiling has, each with its weight."""
    small = np.asfortranarray(volume[np.ix_(*([*range(size), 0, 1, size - 2, size - 1] for size in volume.shape))])
    weights = [np.array([1, *[TILES] * (size - 2), TILES - 1, TILES - 1, 0, 0, 1]) for size in volume.shape]
    parts = classify(small, np.empty_like(small, np.uint8))
    return [
        np.einsum("ijk,i,j,k", counted, *weights) for counted in (find_maxima(small), parts > 1, parts * (parts > 1))
    ]


def check_streamed(volume: Array, tiled: Array, path: Path) -> list[int]:
    with path.open("rb") as file:
        counts = list(struct.unpack("<16x3q", file.read(40)))
    if counts != tiled_counts(volume):
        raise Failure(f"the tiled graph has {counts} maxima, saddles and arcs, and not {tiled_counts(volume)}")
    extrema, saddles, ends = np.split(np.memmap(path, "<i8", "r", 304, (sum(counts),)), np.cumsum(counts[:2]))
    degrees = np.memmap(path, np.uint8, "r", path.stat().st_size - len(saddles))
    chosen = np.arange(0, len(saddles), len(saddles) // 200 + 1)
    first_arcs = np.cumsum([0, *(part.sum(dtype=int) for part in np.split(degrees, chosen[1:])[:-1])])
    check_arcs(tiled, saddles[chosen], extrema[ends[first_arcs]])
    return counts


def streamed(bench: Bench, volume: Array) -> None:
    shape = tuple(TILES * size for size in volume.shape)
    source, result = bench.scratch / "tiled.npy", bench.scratch / "tiled.extrema"
    try:
        tiled = np.lib.format.open_memmap(source, "w+", volume.dtype, shape, fortran_order=True)
        for layer in range(shape[2]):
            tiled[:, :, layer] = np.tile(volume[:, :, layer % volume.shape[2]], (TILES, TILES))
        tiled.flush()
        began = time.perf_counter()
        command: list[str | Path] = [
            BUILD / "src/cli/diderot",
            "extrema",
            "--threads=1",
            *bench.flags,
            "--memory",
            BUDGET,
        ]
        run = execute([*command, source, "-o", result], bench.scratch)
        seconds = time.perf_counter() - began
        counts = check_streamed(volume, tiled, result)
        row = [*map(str, counts), figure(result.stat().st_size / 1e6), figure(seconds), figure(run.megabytes)]
    finally:
        source.unlink(missing_ok=True)
        result.unlink(missing_ok=True)
    heads = [f"`--memory {BUDGET}`", "maxima", "saddles", "arcs", "file MB", "wall s", "peak resident MB"]
    print_table(heads, [["tiled to " + "×".join(map(str, shape)), *row]])


def device_works(volume: Array) -> dict[str, on_device.Work]:
    def graph(options: dict[str, Any]) -> list[Array]:
        found = diderot.extremum_graph(volume, options=options)
        return [found.extrema, found.saddles, found.arcs]

    return {
        "classifying": lambda options: [classify(volume, np.empty_like(volume, np.uint8), options)],
        "the whole graph": graph,
    }


def graphs(bench: Bench) -> None:
    """The extremum graph of embryo against VTK's contour of it, and of 64 copies of it streamed from file to file."""
    volume = np.asfortranarray(diderot.load(stand_ins.find("embryo.nrrd", bench.data, bench.scratch)).array)
    in_memory(bench, volume)
    print()
    streamed(bench, volume)
    on_device.against_cpu(bench, device_works(volume))
