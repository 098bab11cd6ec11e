"""Runs programs in turn, checks what they write, and prints tables of their times."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import nrrd
import numpy as np
from numpy.typing import NDArray

BENCH = Path(__file__).resolve().parent
ROOT = BENCH.parent
BUILD = (ROOT / os.environ.get("DIDEROT_BUILD", "build")).resolve()

Array = NDArray[Any]
Clock = Callable[[], float]
Words = Sequence[str | Path | float]


class Failure(Exception):
    """A program failed, or wrote a wrong result."""


class Unavailable(Exception):
    """A peer cannot be installed or built on this machine."""


@dataclass
class Run:
    """One finished run, whose files are in `folder`."""

    folder: Path
    stdout: str
    megabytes: float
    seconds: float = 0
    stats: dict[str, Any] = field(default_factory=dict)

    def output(self, name: str) -> Array:
        """The samples of NAME.nrrd, in C order."""
        array = np.asarray(nrrd.read(str(self.folder / f"{name}.nrrd"), index_order="C")[0])
        if not (array.size and np.isfinite(array).all()):
            raise Failure(f"{name}.nrrd is empty, or holds NaN or infinity")
        return array


Contender = Callable[[Path], Run]
Check = Callable[[Run, Run], None]


def execute(command: Words, folder: Path, cache: Path | None = None) -> Run:
    """The code cache starts empty unless one is given."""
    # A child of this process would start with its peak memory, so GNU time stands between.
    done = subprocess.run(
        ["time", "-f", "%M", "-o", "peak.txt", *map(str, command)],
        cwd=folder,
        env={**os.environ, "XDG_CACHE_HOME": str(cache or folder / "cache")},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode != 0:
        raise Failure(f"{Path(str(command[0])).name} exited with {done.returncode}: {done.stderr.strip()}")
    return Run(folder, done.stdout, int((folder / "peak.txt").read_text()) * 1024 / 1e6)


def show_progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\033[K{text}", end="", file=sys.stderr, flush=True)


def seconds_of(job: Callable[[], object], clock: Clock = time.perf_counter) -> float:
    """Freeing the job's result is not timed."""
    began = clock()
    _kept = job()
    return clock() - began


def take_turns(
    jobs: Sequence[Callable[[], object]], repeat: int, clock: Clock = time.perf_counter
) -> list[list[float]]:
    """The seconds of each job in this process. They alternate, so that all meet the same noise."""
    rounds = [[seconds_of(job, clock) for job in jobs] for _ in range(repeat)]
    return [list(times) for times in zip(*rounds, strict=True)]


def peer(*command: str | Path | float) -> Contender:
    """A program that prints its own seconds."""

    def run(folder: Path) -> Run:
        result = execute(command, folder)
        result.seconds = float(result.stdout)
        return result

    return run


@dataclass
class Bench:
    """The settings that all sections share."""

    data: Path | None  # None for stand-ins
    scratch: Path
    flags: list[str]
    repeat: int
    names: list[str]  # of the chosen workloads

    def engine(
        self, source: Path, arguments: Words, *flags: str, cache: Path | None = None, launcher: Words = ()
    ) -> Contender:
        """`diderot run`, on one thread unless `flags` say otherwise."""

        def run(folder: Path) -> Run:
            command = [str(BUILD / "src/cli/diderot"), "run", "--threads=1", *self.flags, *flags, "--stats=stats.json"]
            result = execute([*launcher, *command, source, *arguments], folder, cache)
            result.stats = json.loads((folder / "stats.json").read_text())
            result.seconds = result.stats["run_seconds"]
            return result

        return run

    def race(self, title: str, contenders: Mapping[str, Contender], check: Check) -> dict[str, list[Run]]:
        """The contenders take turns, so that all meet the same noise. Every run is checked against the first."""
        runs: dict[str, list[Run]] = {name: [] for name in contenders}
        first = None
        for name in [*contenders] * self.repeat:
            show_progress(f"{title}, {name}")
            try:
                run = contenders[name](Path(tempfile.mkdtemp(dir=self.scratch)))
                first = first or run
                check(run, first)
            except Failure as failure:
                raise Failure(f"{title}, {name}: {failure}") from failure
            finally:
                show_progress("")
            runs[name].append(run)
            if run is not first:
                shutil.rmtree(run.folder)
        return runs


def median(runs: Iterable[Run]) -> float:
    return statistics.median(run.seconds for run in runs)


def compile_seconds(runs: Iterable[Run]) -> list[float]:
    return [run.stats["compile_seconds"] for run in runs]


def figure(value: float | None) -> str:
    """Three significant digits, with no exponent."""
    if value is None:
        return "–"
    return f"{value:.0f}" if value >= 99.95 else f"{value:#.3g}"


def with_spread(values: Sequence[float], scale: float = 1) -> str:
    """The median, and half the range as a share of it."""
    middle = statistics.median(values)
    spread = f" ±{(max(values) - min(values)) / (2 * middle):.0%}" if len(values) > 1 else ""
    return figure(scale * middle) + spread


def side_by_side(ours: Sequence[float], theirs: Sequence[float]) -> list[str]:
    """Both in milliseconds, and the second's median over the first's."""
    return [
        with_spread(ours, 1e3),
        with_spread(theirs, 1e3),
        figure(statistics.median(theirs) / statistics.median(ours)),
    ]


def timing(runs: Sequence[Run] | None, scale: float = 1) -> str:
    return with_spread([run.seconds for run in runs], scale) if runs else figure(None)


def print_table(heads: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Markdown that also reads well on a terminal."""
    widths = [max(4, *map(len, column)) for column in zip(heads, *rows, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    for first, *rest in [heads, rule, *rows]:
        cells = [first.ljust(widths[0]), *(cell.rjust(width) for cell, width in zip(rest, widths[1:], strict=True))]
        print("| " + " | ".join(cells) + " |", flush=True)
