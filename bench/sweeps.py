"""What a sweep costs beyond running its cases."""

import csv
import shutil
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import workloads
from measure import BUILD, Bench, Failure, Run, Words, execute, figure, print_table, show_progress, with_spread
from PIL import Image

DIDEROT = BUILD / "src/cli/diderot"
VALUES = ["-eye", "200:380/10", "330", "800", "-lo", "150:625:25"]
LAST_CASE = ["-eye", "380", "330", "800", "-lo", "625"]


def picture(run: Run, name: str, extension: str) -> np.ndarray:
    return run.output(name) if extension == "nrrd" else np.asarray(Image.open(run.folder / f"{name}.{extension}"))


def measure(bench: Bench, size: Words, extension: str) -> tuple[float, float, float]:
    """The seconds of the whole sweep, of its cases' runs, and of its last case as a command of its own."""
    folder = Path(tempfile.mkdtemp(dir=bench.scratch))
    shared: Words = [
        "--threads=1",
        *bench.flags,
        workloads.source("vr-lite"),
        *workloads.arguments(bench, "vr-lite"),
        *size,
    ]
    began = time.perf_counter()
    run = execute([DIDEROT, "sweep", *shared, *VALUES, "--format", extension, "-o", "cases"], folder)
    swept = time.perf_counter()
    execute([DIDEROT, "run", *shared, *LAST_CASE, "-o", f"alone.{extension}"], folder)
    alone = time.perf_counter() - swept
    with open(folder / "cases/index.csv", newline="") as index:
        seconds = [float(row["run_seconds"]) for row in csv.DictReader(index) if row["status"] == "ok"]
    expected, found = picture(run, "alone", extension), picture(run, "cases/rgba-0199", extension)
    if len(seconds) != 200 or not (folder / "cases/sheet.png").exists():
        raise Failure("the sweep is not complete")
    if not (expected.any() and np.array_equal(found, expected)):
        raise Failure("the last case differs from `diderot run`")
    shutil.rmtree(folder)
    return swept - began, sum(seconds), alone


def overhead(bench: Bench) -> None:
    """200 cases of vr-lite on one thread: the whole command, from an empty code cache, against their run_seconds."""
    rows = []
    for width, height, extension in [(160, 128, "nrrd"), (200, 160, "nrrd"), (200, 160, "png")]:
        name = f"{width}×{height}, {extension}"
        show_progress(name)
        runs = [measure(bench, ["-width", width, "-height", height], extension) for _ in range(bench.repeat)]
        show_progress("")
        whole, cases, alone = (statistics.median(times) for times in zip(*runs, strict=True))
        ratio = with_spread([run[0] / run[1] for run in runs])
        rows.append([name, figure(cases / 200 * 1e3), figure(whole), ratio, figure(alone * 1e3)])
    print_table(["pictures", "a case, ms", "sweep, s", "sweep ÷ run_seconds", "a case by `diderot run`, ms"], rows)
