"""Contours, cuts and thresholds against VTK's filters, in one process and on equally many threads."""

import importlib
import math
import os
import statistics
import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import on_device
import stand_ins
from measure import (
    Array,
    Bench,
    Failure,
    Unavailable,
    print_table,
    show_progress,
    side_by_side,
    take_turns,
)
from package import diderot

LEVELS = {"ct-skull.nrrd": 400.5, "embryo.nrrd": 40.5, "mr-head.nrrd": 100.5}
NORMAL = (0.3, 0.5, 0.8)
OURS = "diderot"

Work = Callable[[], Any]


def vtk_module(name: str) -> Any:
    try:
        return importlib.import_module(f"vtkmodules.{name}")
    except ImportError as error:
        raise Unavailable("VTK is not installed; ./dev test installs it") from error


def to_numpy(array: Any) -> Array:
    return np.asarray(vtk_module("util.numpy_support").vtk_to_numpy(array))


def as_vtk_image(samples: Array) -> Any:
    image = vtk_module("vtkCommonDataModel").vtkImageData()
    image.SetDimensions(samples.shape)
    scalars = vtk_module("util.numpy_support").numpy_to_vtk(samples.ravel("F"))
    scalars.SetName("value")
    image.GetPointData().SetScalars(scalars)
    return image


def vtk_filter(name: str, image: Any, **settings: Any) -> Work:
    """A new filter for each run, so that neither side has its output's memory already."""
    kind = getattr(vtk_module("vtkFiltersCore"), name)

    def run() -> Any:
        algorithm = kind()
        algorithm.SetInputData(image)
        for setting, value in settings.items():
            getattr(algorithm, f"Set{setting}")(*value if isinstance(value, tuple) else (value,))
        algorithm.Update()
        return algorithm.GetOutputDataObject(0)

    return run


def area(points: Array, triangles: Array) -> float:
    corners = points.astype(np.float64)[triangles]
    return float(
        np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1).sum() / 2
    )


def check_surface(ours: Any, theirs: Any) -> None:
    if len(ours.points) != theirs.GetNumberOfPoints():
        raise Failure(f"{len(ours.points)} points, but VTK has {theirs.GetNumberOfPoints()}")
    if theirs.GetPolys().IsHomogeneous() == 3:
        triangles = to_numpy(theirs.GetPolys().GetConnectivityArray()).reshape(-1, 3)
        areas = area(ours.points, ours.triangles), area(to_numpy(theirs.GetPoints().GetData()), triangles)
        if not math.isclose(*areas, rel_tol=1e-3):
            raise Failure(f"the area is {areas[0]}, but VTK's is {areas[1]}")


def check_selection(ours: Any, theirs: Any) -> None:
    if len(ours.selected) != theirs.GetNumberOfCells():
        raise Failure(f"{len(ours.selected)} cells pass, but {theirs.GetNumberOfCells()} do in VTK")


def race(title: str, works: Mapping[str, Work], check: Callable[[Any, Any], None], repeat: int) -> list[str]:
    """A row for the table. A first, untimed round checks the results and drops the filters that are far behind."""
    ours, first = works[OURS](), {}
    for name in works.keys() - {OURS}:
        show_progress(f"{title}, {name}")
        start = time.perf_counter()
        theirs = works[name]()
        first[name] = time.perf_counter() - start
        check(ours, theirs)
    close = [name for name in works if first.get(name, 0) <= 10 * min(first.values())]
    times = dict(zip(close, take_turns([works[name] for name in close], repeat), strict=True))
    show_progress("")
    fastest = min(times.keys() - {OURS}, key=lambda name: statistics.median(times[name]))
    return [fastest, *side_by_side(times[OURS], times[fastest])]


def race_on(name: str, samples: Array, threads: int, repeat: int) -> list[list[str]]:
    level, options, image = LEVELS[name], {"threads": threads}, as_vtk_image(samples)
    origin = np.array(samples.shape) / 2 + 0.0137  # so that the plane passes through no sample
    plane = vtk_module("vtkCommonDataModel").vtkPlane()
    plane.SetOrigin(origin)
    plane.SetNormal(NORMAL)
    contours = {
        OURS: lambda: diderot.contour(samples, level, options=options),
        "vtkFlyingEdges3D": vtk_filter("vtkFlyingEdges3D", image, Value=(0, level), ComputeNormals=1, ComputeScalars=0),
    }
    cuts = {
        OURS: lambda: diderot.cut(samples, NORMAL, origin, options=options),
        "vtkFlyingEdgesPlaneCutter": vtk_filter("vtkFlyingEdgesPlaneCutter", image, Plane=plane, ComputeNormals=0),
        "vtkCutter": vtk_filter("vtkCutter", image, CutFunction=plane),
        "vtkPlaneCutter": vtk_filter("vtkPlaneCutter", image, Plane=plane, BuildTree=False),
    }
    thresholds = {
        OURS: lambda: diderot.threshold(samples, level, options=options),
        "vtkThreshold": vtk_filter("vtkThreshold", image, LowerThreshold=level),
    }
    volume = name.removesuffix(".nrrd")
    return [
        [f"{operator} {volume}", str(threads), *race(f"{operator} {volume}", works, check, runs)]
        for operator, works, check, runs in (
            ("contour", contours, check_surface, 3 * repeat),
            ("cut", cuts, check_surface, 5 * repeat),
            ("threshold", thresholds, check_selection, repeat),
        )
    ]


def device_works(name: str, samples: Array) -> dict[str, on_device.Work]:
    def arrays(mesh: Any) -> list[Any]:
        return [mesh.points, mesh.normals, mesh.cells, getattr(mesh, "selected", None), *mesh.point_data.values()]

    level, volume = LEVELS[name], name.removesuffix(".nrrd")
    return {
        f"contour {volume}": lambda options: arrays(diderot.contour(samples, level, options=options)),
        f"cut {volume}": lambda options: arrays(diderot.cut(samples, NORMAL, options=options)),
        f"threshold {volume}": lambda options: arrays(diderot.threshold(samples, level, options=options)),
    }


def against_vtk(bench: Bench) -> None:
    """Contours with normals, oblique cuts and thresholds against VTK's fastest filter for each, in milliseconds."""
    smp = vtk_module("vtkCommonCore").vtkSMPTools
    names = [name for name in LEVELS if (bench.data and (bench.data / name).exists()) or name in stand_ins.SCANS]
    paths = {name: bench.data / name if bench.data else stand_ins.find(name, None, bench.scratch) for name in names}
    scans = {name: np.asfortranarray(diderot.load(path).array) for name, path in paths.items()}
    rows = []
    for threads in sorted({1, len(os.sched_getaffinity(0))}):
        if not smp.SetBackend("Sequential" if threads == 1 else "STDThread"):
            raise Unavailable("this build of VTK has no threads")
        smp.Initialize(threads)
        for name, samples in scans.items():
            rows += race_on(name, samples, threads, bench.repeat)
    rows.sort(key=lambda row: row[0])
    print_table(["work", "threads", "filter", "engine", "VTK", "ratio"], rows)
    on_device.against_cpu(bench, dict(sorted(pair for scan in scans.items() for pair in device_works(*scan).items())))
