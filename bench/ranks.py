"""`diderot run` on several ranks: the same bytes, speed, memory, and the constants of a model."""

import contextlib
import math
import shutil
import statistics
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import namespaces
import numpy as np
import stand_ins
import workloads
from measure import (
    BENCH,
    BUILD,
    Bench,
    Contender,
    Failure,
    Run,
    Unavailable,
    Words,
    figure,
    median,
    print_table,
    timing,
)
from rank_model import Network, Work, print_model

SHARED_MEMORY, TCP = "shared memory", "TCP"
Launchers = Mapping[str, list[str]]  # the start of an mpirun command for each transport


def engine(bench: Bench, launcher: Sequence[str], ranks: int, source: Path, arguments: Words = ()) -> Contender:
    """With one rank, a process that mpirun has no part in."""
    settings = ["--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "--mca", "pml", "ob1", "-n", str(ranks)]
    job = [*launcher, *settings] if ranks > 1 else []
    return bench.engine(source, arguments, cache=bench.scratch / "cache", launcher=job)


def program(name: str) -> Path:
    return BENCH / f"programs/ranks/{name}.diderot"


def same_bytes(run: Run, first: Run) -> None:
    ours, theirs = ({path.name: path.read_bytes() for path in each.folder.glob("*.nrrd")} for each in (run, first))
    if not ours or ours != theirs or run.stdout != first.stdout or run.stats["steps"] != first.stats["steps"]:
        raise Failure("the outputs, prints or steps are not those of the first run")


def of_ranks(run: Run, key: str) -> list[float]:
    return [rank[key] for rank in run.stats["ranks"]]


def typical(runs: Sequence[Run], measure: Callable[[Run], float]) -> float:
    return statistics.median(map(measure, runs))


def race_workloads(bench: Bench, launchers: Launchers) -> None:
    jobs = {"alone": (SHARED_MEMORY, 1)} | {f"{n} by {kind}": (kind, n) for kind in launchers for n in (2, 4)}
    rows = []
    for name in bench.names:
        words = workloads.source(name), workloads.arguments(bench, name)
        contenders = {title: engine(bench, launchers[kind], n, *words) for title, (kind, n) in jobs.items()}
        alone, *others = bench.race(name, contenders, same_bytes).values()
        rows.append([name, timing(alone), *(figure(median(alone) / median(runs)) for runs in others)])
    print("Speed-up on ranks of one thread, which all give the same bytes:\n")
    print_table(["workload", "alone s", *list(jobs)[1:]], rows)


def compare_memory(bench: Bench, launcher: Sequence[str]) -> None:
    volume = bench.scratch / "raw-volume.nrrd"
    stand_ins.save(volume, np.resize(np.arange(251, dtype=np.uint8), (512, 512, 2048)), (1, 1, 1), (0, 0, 0))
    cases: dict[str, tuple[Path, Words]] = {
        "probes all over a raw volume of 537 MB": (program("slices"), ["-vol", volume]),
        "4 million strands that interact": (program("lattice"), []),
    }
    rows = []
    for title, words in cases.items():
        runs = bench.race(title, {str(n): engine(bench, launcher, n, *words) for n in (1, 2, 4, 8)}, same_bytes)
        rows.append([title, *(figure(typical(each, lambda run: run.megabytes)) for each in runs.values())])
    volume.unlink()
    print("\nPeak resident MB of the largest rank:\n")
    print_table(["program", "alone", "2 ranks", "4 ranks", "8 ranks"], rows)


def measure_network(bench: Bench, launcher: Sequence[str]) -> Network:
    def collecting_seconds(run: Run) -> float:
        """A rank's own figures stop at the last step."""
        return run.seconds - of_ranks(run, "working_seconds")[0] - of_ranks(run, "waiting_seconds")[0]

    steps, output = (
        bench.race(name, {"2 ranks": engine(bench, launcher, 2, program(name))}, same_bytes)["2 ranks"]
        for name in ("latency", "bandwidth")
    )
    latency = typical(steps, lambda run: of_ranks(run, "waiting_seconds")[0] / of_ranks(run, "calls")[0])
    return Network(latency, typical(output, lambda run: 16 * of_ranks(run, "strands")[1] / collecting_seconds(run)))


def halo_seconds(bench: Bench, launcher: Sequence[str]) -> float:
    """By how much more the ranks work when a few queries make each fetch all of the other's strands."""
    settings = {"thin": 0.5, "whole": 1e4}
    contenders = {
        title: engine(bench, launcher, 2, program("lattice"), ["-side", 200, "-steps", 100, "-afar", afar])
        for title, afar in settings.items()
    }
    thin, whole = bench.race("halo", contenders, same_bytes).values()

    def more(key: str) -> float:
        return min(sum(of_ranks(run, key)) for run in whole) - min(sum(of_ranks(run, key)) for run in thin)

    return more("working_seconds") / more("halo_strands")


def measure_work(bench: Bench, launcher: Sequence[str]) -> Work:
    rays = bench.race("vr-lite", {"alone": workloads.engine(bench, "vr-lite")}, same_bytes)["alone"]
    steps, ranks = 100, 4
    crowd = [*workloads.arguments(bench, "particles"), "-radius", 2, "-res", 60, "-eps", 0, "-iters", steps]
    contenders = {str(n): engine(bench, launcher, n, workloads.source("particles"), crowd) for n in (1, 2, ranks)}
    _, pairs, (job, *_) = bench.race("particles", contenders, same_bytes).values()
    particles, copies = sum(of_ranks(job, "strands")), sum(of_ranks(job, "halo_strands"))
    return Work(
        ray_seconds=median(rays) / rays[0].stats["strands"],
        strand_seconds=typical(pairs, lambda run: sum(of_ranks(run, "working_seconds"))) / (steps * particles),
        halo_seconds=halo_seconds(bench, launcher),
        halo_bytes=sum(of_ranks(job, "sent_bytes")) / copies,
        halo_factor=copies / (steps * ranks) / math.sqrt(particles / ranks),
        calls=of_ranks(job, "calls")[0] / steps,
    )


def print_constants(work: Work, networks: Mapping[str, Network]) -> None:
    rows = [
        ["a ray of vr-lite, ns", figure(1e9 * work.ray_seconds)],
        ["a step of a particle, ns", figure(1e9 * work.strand_seconds)],
        ["a copy in a halo, ns", figure(1e9 * work.halo_seconds)],
        ["bytes sent for each copy", figure(work.halo_bytes)],
        ["copies a step, over the root of a rank's particles", figure(work.halo_factor)],
        ["collective calls a step", figure(work.calls)],
    ]
    for kind, network in networks.items():
        rows.append([f"a call by {kind}, µs", figure(1e6 * network.latency)])
        rows.append([f"bandwidth by {kind}, GB/s", figure(network.bandwidth / 1e9)])
    print("\nMeasured constants:\n")
    print_table(["constant", "value"], rows)


def on_ranks(bench: Bench) -> None:
    """Each workload on 2 and 4 ranks, also across network namespaces; memory; and a model of up to 1,000 ranks."""
    if not (shutil.which("mpirun") and (BUILD / "src/mpi/diderot-mpi.so").exists()):
        raise Unavailable("this build has no MPI")
    launchers = {SHARED_MEMORY: ["mpirun", "--mca", "btl", "self,vader"]}
    with contextlib.ExitStack() as cleanup:
        try:
            launchers[TCP] = cleanup.enter_context(namespaces.cluster(4, bench.scratch))
        except Unavailable as reason:
            print(f"Skipped TCP: {reason}\n")
        race_workloads(bench, launchers)
        networks = {kind: measure_network(bench, launcher) for kind, launcher in launchers.items()}
    compare_memory(bench, launchers[SHARED_MEMORY])
    work = measure_work(bench, launchers[SHARED_MEMORY])
    print_constants(work, networks)
    print("\nA model, not a measurement. Each transport has its time for communication:\n")
    print_model(work, networks)
