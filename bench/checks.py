"""When two runs agree. The limits admit single against double precision, but not a wrong kernel, step or grid."""

import re
from pathlib import Path

import nrrd
import numpy as np
from measure import Array, Check, Failure, Run
from scipy import ndimage, spatial


def at_most(limit: float, value: float, what: str) -> None:
    if not value <= limit:
        raise Failure(f"{what} is {value:.3g}, over the limit of {limit:g}")


def close_images(got: Array, want: Array, tolerance: float, outliers: float, mean_error: float) -> None:
    if got.shape != want.shape:
        raise Failure(f"expected an image of shape {want.shape}, found {got.shape}")
    if np.ptp(want) == 0:
        raise Failure("the image is blank")
    errors = np.abs(got - want)
    at_most(outliers, float(np.mean(errors > tolerance)), f"the share of samples off by more than {tolerance:g}")
    at_most(mean_error, float(errors.mean()), "the mean error")


def same_image(name: str, tolerance: float = 0.002, outliers: float = 0.001, mean_error: float = 1e-4) -> Check:
    return lambda got, want: close_images(got.output(name), want.output(name), tolerance, outliers, mean_error)


def same_count(limit: float, got: int, want: int, what: str) -> None:
    at_most(limit, abs(got - want) / want, f"the relative error in the number of {what}")


def cover_each_other(got: Array, want: Array, reach: float, limit: float) -> None:
    for what, points, cover in (("missing", want, got), ("extra", got, want)):
        distances = spatial.KDTree(cover).query(points)[0]
        at_most(limit, float(np.mean(distances > reach)), f"the share of {what} points")


def same_ridges(got: Run, want: Run) -> None:
    ours, theirs = got.output("pos"), want.output("pos")
    same_count(0.005, len(ours), len(theirs), "points")
    cover_each_other(ours, theirs, reach=0.1, limit=0.1)


def polylines(run: Run) -> list[Array]:
    vertices = run.output("path-data")
    return [vertices[offset : offset + length] for offset, length in run.output("path-len")]


def same_tracts(got: Run, want: Run) -> None:
    ours, theirs, reach = polylines(got), polylines(want), 0.05
    same_count(0.005, len(ours), len(theirs), "tracts")
    same_count(0.005, sum(map(len, ours)), sum(map(len, theirs)), "vertices")
    starts = spatial.KDTree([line[0] for line in ours])

    def matched(line: Array) -> bool:
        near = (ours[n] for n in starts.query_ball_point(line[0], reach))
        return any(len(other) == len(line) and np.linalg.norm(other - line, axis=1).max() <= reach for other in near)

    at_most(0.03, 1 - sum(map(matched, theirs)) / len(theirs), "the share of missing tracts")


def on_isosurface(points: Array, volume: Path, isovalue: float) -> None:
    """SciPy evaluates the cubic B-spline field."""
    samples, header = nrrd.read(str(volume))
    indices = np.linalg.solve(header["space directions"].T, (points - header["space origin"]).T)
    values = ndimage.map_coordinates(samples.astype(float), indices, order=3, prefilter=False, mode="nearest")
    at_most(0.1, float(np.median(np.abs(values - isovalue))), "the median distance from the isovalue")


def even_sampling(got: Run, want: Run, volume: Path) -> None:
    """Particles have no peer: they must converge, lie on the surface and keep their distance."""
    points, radius = got.output("pos"), 4
    summary = re.fullmatch(r"\d+ particles after \d+ iterations; motion (\S+)\n", got.stdout)
    if not summary:
        raise Failure(f"unexpected summary {got.stdout!r}")
    at_most(0.004, float(summary[1]), "the final motion")
    on_isosurface(points, volume, 600)
    gaps = spatial.KDTree(points).query(points, k=2)[0][:, 1]
    at_most(0.01, float(np.mean(gaps < 0.4 * radius)), "the share of crowded particles")
    at_most(0.01, float(np.mean(gaps > radius)), "the share of lone particles")
    cover_each_other(points, want.output("pos"), reach=radius, limit=0.01)
