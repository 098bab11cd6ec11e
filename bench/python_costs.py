"""What the Python package adds to the engine, and its probes against SciPy's."""

import re
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from measure import Bench, Failure, execute, figure, print_table, side_by_side, take_turns, with_spread
from package import PACKAGE, diderot
from scipy import ndimage

TINY = """#version 2.0
input image(3)[] vol;
input real gain = 1;
strand S(int i) { output real value = 0; update { value = gain*(tent ⊛ vol)([i, 1, 1]); stabilize; } }
create_array { S(i) | i in 0..3 }"""
# The names that a first program needs, and the library itself.
IMPORT = """import sys, time, numpy
sys.path.insert(0, sys.argv[1])
began = time.thread_time()
import diderot
imported = time.thread_time()
diderot.compile, diderot.load, diderot.__version__
print(imported - began, time.thread_time() - began)"""
SIDE, POINTS = 256, 10**6


def typical_seconds(job: Callable[[], object]) -> float:
    def and_free() -> None:
        job()

    return float(np.median(take_turns([and_free], 1000)))


def memory_megabytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6


def overheads(bench: Bench) -> None:
    program = diderot.compile(TINY)
    small, large = np.ones((5, 5, 5), np.float32), np.full((1000, 500, 500), 3, np.float32)
    if program.run(vol=small, gain=2)["value"].tolist() != [2] * 4:
        raise Failure("the tiny program gave wrong values")
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = memory_megabytes("VmRSS")
    passing = [typical_seconds(lambda: program.run(vol=large)) for _ in range(bench.repeat)]
    growth = memory_megabytes("VmHWM") - before
    if program.run(vol=large)["value"].tolist() != [3] * 4:
        raise Failure("the large array gave wrong values")
    calls = [typical_seconds(lambda: program.run(vol=small, gain=2)) for _ in range(bench.repeat)]
    # The first run leaves bytecode, as pip does.
    python = ["env", "PYTHONDONTWRITEBYTECODE=", f"PYTHONPYCACHEPREFIX={bench.scratch}", sys.executable]
    _, *runs = (execute([*python, "-c", IMPORT, PACKAGE], bench.scratch) for _ in range(bench.repeat + 1))
    imports, first_uses = ([float(run.stdout.split()[column]) for run in runs] for column in (0, 1))
    rows = [
        ["`import diderot` after NumPy, ms", with_spread(imports, 1e3)],
        ["the same, and loading the engine, ms", with_spread(first_uses, 1e3)],
        ["`program.run` of a tiny program, µs", with_spread(calls, 1e6)],
        ["the same with a 1 GB array, µs", with_spread(passing, 1e6)],
        ["memory that this adds, MB", figure(max(growth, 0))],
    ]
    print_table(["cost", "measured"], rows)


def race_probes(bench: Bench, name: str, volume: np.ndarray, points: np.ndarray) -> list[str]:
    """Each gets the points in the layout that it takes. A first call, which compiles, is not timed."""
    coordinates = np.ascontiguousarray(points.T)

    def ours() -> np.ndarray:
        return diderot.probe("F", points, F=diderot.field(volume, "bspln3"), options={"threads": 1})

    def theirs() -> np.ndarray:
        return np.asarray(ndimage.map_coordinates(volume, coordinates, order=3, prefilter=False))

    if not np.allclose(ours(), theirs(), atol=1e-4):
        raise Failure(f"{name} probes differ from SciPy's")
    return [name, *side_by_side(*take_turns([ours, theirs], bench.repeat, time.thread_time))]


def package(bench: Bench) -> None:
    """The Python package's overheads, and a million cubic probes on one thread against SciPy's map_coordinates."""
    overheads(bench)
    random = np.random.default_rng(0)
    large = random.random((SIDE,) * 3, np.float32)
    shares = random.random((POINTS, 3))
    lattice = np.indices((100, 100, 100)).reshape(3, -1).T
    tilt = np.array([[0.9, 0.1, 0.2], [0.2, 0.9, 0.1], [0.1, 0.2, 0.9]])
    rows = [
        race_probes(bench, f"a tilted lattice in {SIDE}³", large, 10 + lattice @ tilt),
        race_probes(bench, "random in 64³", large[:64, :64, :64].copy(), 2 + shares * 59),
        race_probes(bench, f"random in {SIDE}³", large, 2 + shares * (SIDE - 5)),
    ]
    print()
    print_table(["points", "`diderot.probe` ms", "SciPy ms", "SciPy / ours"], rows)
