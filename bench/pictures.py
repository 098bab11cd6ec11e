"""The time that `diderot.render` takes for meshes and volumes, on one thread."""

import sys
import time
from typing import Any

import numpy as np
from measure import ROOT, Bench, print_table, show_progress, with_spread

sys.path.insert(0, str(ROOT / "bindings/python"))
import diderot


def cpu_seconds(thing: Any, repeat: int) -> list[float]:
    """The first run, which may compile, is left out."""
    times = []
    for _ in range(repeat + 1):
        start = time.process_time()
        diderot.render(thing, options={"threads": 1})
        times.append(time.process_time() - start)
    return times[1:]


def drawing(bench: Bench) -> None:
    """Pictures of meshes, points and volumes."""
    x, y, z = np.meshgrid(*[np.linspace(-3 * np.pi, 3 * np.pi, 128, dtype=np.float32)] * 3, sparse=True)
    gyroid = np.sin(x) * np.cos(y) + np.sin(y) * np.cos(z) + np.sin(z) * np.cos(x)
    mesh = diderot.contour(gyroid, [-0.3, 0.3])
    ball = np.clip(60 - np.linalg.norm(np.indices((128, 128, 128), np.float32) - 63.5, axis=0), 0, 2)
    things = {
        f"{len(mesh.triangles):,} triangles": mesh,
        "1,000,000 points": np.random.default_rng(1).normal(size=(10**6, 3)),
        "a solid in 128³": diderot.Image(ball, np.eye(4), "RAS"),
        "shells that fill 128³": gyroid,
    }
    rows = []
    for name, thing in things.items():
        show_progress(name)
        rows.append([name, with_spread(cpu_seconds(thing, bench.repeat), 1e3)])
    show_progress("")
    print("Pictures of 900 × 720, on one thread.\n")
    print_table(["scene", "CPU ms"], rows)
