"""The eight workloads, and the sections that race them against their peers."""

import functools
import statistics
import sys
from collections.abc import Sequence
from pathlib import Path

import checks
import peers
import stand_ins
from measure import (
    BENCH,
    Bench,
    Check,
    Contender,
    Run,
    Unavailable,
    Words,
    compile_seconds,
    figure,
    median,
    peer,
    print_table,
    timing,
    with_spread,
)

# Each workload's image inputs.
IMAGES = {
    "vr-lite": {"vol": "ct-skull.nrrd"},
    "illust-vr": {"vol": "ct-skull.nrrd"},
    "lic2d": {"flow": "sqflow2D-1608.nrrd", "noise": "noise.nrrd"},
    "ridge3d": {"vol": "embryo.nrrd"},
    "mip": {"vol": "embryo.nrrd"},
    "canny": {"vol": "ct-head-small.nrrd"},
    "tracts": {"dti": "dti-brain.nrrd"},
    "particles": {"vol": "ct-head-small.nrrd"},
}
BY_HAND = ("vr-lite", "mip")


def source(name: str) -> Path:
    return BENCH / f"programs/{name}.diderot"


def image(bench: Bench, name: str, variable: str = "vol") -> Path:
    return stand_ins.find(IMAGES[name][variable], bench.data, bench.scratch)


def arguments(bench: Bench, name: str) -> Words:
    return [word for variable in IMAGES[name] for word in (f"-{variable}", str(image(bench, name, variable)))]


def check(bench: Bench, name: str) -> Check:
    if name == "particles":
        return functools.partial(checks.even_sampling, volume=image(bench, name))
    special = {
        "lic2d": checks.same_image("grey"),
        "ridge3d": checks.same_ridges,
        "mip": checks.same_image("brightest", tolerance=0.05, outliers=0.0001, mean_error=0.005),
        "tracts": checks.same_tracts,
    }
    return special.get(name, checks.same_image("rgba"))


def engine(bench: Bench, name: str, *flags: str, more: Words = (), cache: Path | None = None) -> Contender:
    return bench.engine(source(name), [*arguments(bench, name), *more], *flags, cache=cache)


def teem(bench: Bench, name: str, more: Words = ()) -> Contender:
    return peer(peers.teem(name, bench.scratch), *arguments(bench, name), *more)


def by_hand(bench: Bench, name: str) -> Contender:
    return peer(peers.by_hand(name, bench.scratch), *arguments(bench, name))


def ratio(slow: Sequence[Run] | None, fast: Sequence[Run]) -> float | None:
    return median(slow) / median(fast) if slow else None


def race_workload(bench: Bench, name: str) -> dict[str, list[Run]]:
    contenders = {"Teem": teem(bench, name)} if (BENCH / f"teem/{name}.c").exists() else {}
    if name in BY_HAND:
        try:
            contenders["by hand"] = by_hand(bench, name)
        except Unavailable as reason:
            print(f"Skipped for {name}: {reason}\n")
    contenders |= {"one thread": engine(bench, name), "two threads": engine(bench, name, "--threads=2")}
    return bench.race(name, contenders, check(bench, name))


def against_teem(bench: Bench) -> None:
    """Each workload against its Teem version and hand-vectorized C, with compile times and two threads."""
    yardstick = peers.c_compile_seconds(bench.scratch, bench.repeat)
    rows, ratios = [], []
    for name in bench.names:
        runs = race_workload(bench, name)
        ours, compiles = runs["one thread"], compile_seconds(runs["one thread"] + runs["two threads"])
        over_teem, over_hand = ratio(runs.get("Teem"), ours), ratio(runs.get("by hand"), ours)
        speedup = ratio(ours, runs["two threads"])
        over_cc = statistics.median(compiles) / statistics.median(yardstick)
        ratios.append([over_teem, over_hand, speedup, over_cc])
        times = [timing(ours), timing(runs.get("Teem")), timing(runs.get("by hand")), with_spread(compiles, 1000)]
        rows.append([name, *times, *map(figure, ratios[-1])])
    columns = [[value for value in column if value] for column in zip(*ratios, strict=True)]
    means = [figure(statistics.geometric_mean(column) if column else None) for column in columns]
    heads = ["workload", "ours s", "Teem s", "by hand s", "compile ms"]
    heads += ["Teem / ours", "by hand / ours", "1 / 2 threads", "compile / cc"]
    print_table(heads, [*rows, ["geometric mean", "", "", "", "", *means]])
    print(f"\ncc is `cc -O3 -c` on the Teem version of vr-lite: {with_spread(yardstick, 1000)} ms.")


def against_hand(bench: Bench) -> None:
    """Hand-vectorized C, which probes everywhere, against the engine without and with empty-space skipping."""
    rows = []
    for name in (name for name in BY_HAND if name in bench.names):
        contenders = {
            "by hand": by_hand(bench, name),
            "skip=off": engine(bench, name, "--skip=off"),
            "default": engine(bench, name),
        }
        hand, *ours = bench.race(name, contenders, check(bench, name)).values()
        rows.append([name, timing(hand), *map(timing, ours), *(figure(ratio(runs, hand)) for runs in ours)])
    print_table(["workload", "by hand s", "skip=off s", "default s", "skip=off / by hand", "default / by hand"], rows)


def against_numba(bench: Bench) -> None:
    """vr-lite against a Numba version, whose own compilation is left out."""
    peers.install_numba()
    contenders = {
        "Numba": peer(sys.executable, BENCH / "numba_vr_lite.py", image(bench, "vr-lite")),
        "ours": engine(bench, "vr-lite"),
    }
    theirs, ours = bench.race("vr-lite", contenders, check(bench, "vr-lite")).values()
    row = ["vr-lite", timing(ours), timing(theirs), figure(ratio(theirs, ours))]
    print_table(["workload", "ours s", "Numba s", "Numba / ours"], [row])
