"""Bare probes against Open VKL and SciPy, at the same positions in the same volume."""

import itertools
import time
from pathlib import Path

import checks
import nrrd
import numpy as np
import peers
import stand_ins
import workloads
from measure import Bench, Contender, Run, Unavailable, figure, median, peer, print_table, timing
from scipy import ndimage

SIDE, STEPS = 256, 64
# Multiples of 1/16, so that single precision finds the same positions as double.
PATTERNS = {
    "coherent": {"across": (0.5, 0.0625, 0), "down": (0, 0.5, 0.0625), "stride": (0.125, 0.1875, 0.4375)},
    "random": {
        "across": (97.3125, 41.8125, 151.5625),
        "down": (59.4375, 173.1875, 23.6875),
        "stride": (153.3125, 102.6875, 67.9375),
    },
}
FILTERS = ["trilinear", "Catmull-Rom", "B-spline"]
# Open VKL has no B-spline; SciPy has no Catmull-Rom and no gradients.
PROBES = [("trilinear", False), ("trilinear", True), ("Catmull-Rom", False), ("Catmull-Rom", True), ("B-spline", False)]
SCIPY_ORDERS = {"trilinear": 1, "B-spline": 3}
INTERFACES = {"scalar": 1, "4 lanes": 4, "8 lanes": 8, "16 lanes": 16, "stream": 0}


def map_coordinates(volume: Path, pattern: str, order: int) -> Contender:
    """Only the calls of map_coordinates are timed."""

    def run(folder: Path) -> Run:
        samples, result = nrrd.read(str(volume), index_order="C")[0], Run(folder, "", 0)
        across, down, stride = (np.reshape(vector[::-1], (3, 1, 1)) for vector in PATTERNS[pattern].values())
        rows, columns = np.indices((SIDE, SIDE))
        total = np.zeros((SIDE, SIDE))
        for n in range(STEPS):
            points = (columns * across + rows * down + n * stride) % 248 + 4.03125
            start = time.process_time()
            values = ndimage.map_coordinates(samples, points, order=order, prefilter=False)
            result.seconds += time.process_time() - start
            total += values
        nrrd.write(str(folder / "total.nrrd"), total, {"encoding": "raw"}, index_order="C")
        return result

    return run


def race_probes(bench: Bench, openvkl: Path | None, pattern: str, kernel: str, gradient: bool) -> dict[str, list[Run]]:
    volume = stand_ins.find("noise-volume.nrrd", bench.data, bench.scratch)
    words: list[str | Path | float] = ["-vol", volume, "-side", SIDE, "-steps", STEPS]
    for name, vector in PATTERNS[pattern].items():
        words += [f"-{name}", *vector]
    constants = [f"-Cfilter={FILTERS.index(kernel)}", f"-Cgradient={str(gradient).lower()}"]
    contenders = {"ours": bench.engine(workloads.source("probes"), words, *constants)}
    if kernel in SCIPY_ORDERS and not gradient:
        contenders["SciPy"] = map_coordinates(volume, pattern, SCIPY_ORDERS[kernel])
    if openvkl and kernel != "B-spline":
        words = [*words, "-filter", FILTERS.index(kernel), "-gradient", int(gradient)]
        contenders |= {name: peer(openvkl, *words, "-width", width) for name, width in INTERFACES.items()}
    return bench.race(
        f"{pattern} probes", contenders, checks.same_image("total", tolerance=0.002, outliers=0, mean_error=2e-4)
    )


def against_samplers(bench: Bench) -> None:
    """Nanoseconds per probe of a 256³ float volume, against Open VKL's best interface and SciPy's map_coordinates."""
    try:
        openvkl = peers.openvkl(bench.scratch)
    except Unavailable as reason:
        print(f"Skipped Open VKL: {reason}\n")
        openvkl = None
    rows, scale = [], 1e9 / (SIDE * SIDE * STEPS)
    for pattern, (kernel, gradient) in itertools.product(PATTERNS, PROBES):
        runs = race_probes(bench, openvkl, pattern, kernel, gradient)
        best = min(((median(runs[name]), name) for name in INTERFACES if name in runs), default=(0, "–"))[1]
        theirs = [runs.get(best), runs.get("SciPy")]
        label = f"{pattern} {kernel} {'gradient' if gradient else 'value'}"
        times = [timing(contender, scale) for contender in [runs["ours"], *theirs]]
        rows.append([label, *times, *(figure(workloads.ratio(other, runs["ours"])) for other in theirs), best])
    print_table(["probe", "ours", "Open VKL", "SciPy", "Open VKL / ours", "SciPy / ours", "best interface"], rows)
