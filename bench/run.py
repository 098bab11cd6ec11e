"""Runs the benchmarks, and prints a table for each section. A time counts only if the run's output is right."""

import argparse
import os
import platform
import re
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import costs
import devices
import extrema
import formats
import large
import limits
import pictures
import points
import probes
import python_costs
import ranks
import repl
import rounds
import stand_ins
import sweeps
import traces
import tracing
import workloads
from measure import Bench, Failure, Unavailable

import geometry

SECTIONS: dict[str, Callable[[Bench], None]] = {
    "teem": workloads.against_teem,
    "by-hand": workloads.against_hand,
    "numba": workloads.against_numba,
    "probes": probes.against_samplers,
    "python": python_costs.package,
    "points": points.against_scipy,
    "files": formats.files,
    "geometry": geometry.against_vtk,
    "device": devices.against_opencl_c,
    "trace": tracing.overhead,
    "cache": costs.cache_hits,
    "restart": costs.restart,
    "sweep": sweeps.overhead,
    "memory": costs.memory,
    "rounds": rounds.growth,
    "large": large.mapped_volume,
    "scaling": costs.scaling,
    "ranks": ranks.on_ranks,
    "ladder": costs.ladder,
    "limits": limits.refusals,
    "extrema": extrema.graphs,
    "render": pictures.drawing,
    "repl": repl.latency,
    "traces": traces.analysis,
}


def make_parser() -> argparse.ArgumentParser:
    sections = "".join(f"\n  {name:<9}{section.__doc__}" for name, section in SECTIONS.items())
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        usage="%(prog)s [DATA_FOLDER] [SECTION...] [WORKLOAD...] [--repeat N] [--OPTION=VALUE...]",
        description=__doc__,
        epilog=f"sections (the default is teem; `all` runs every one):{sections}\n\n"
        f"workloads (the default is all):\n  {' '.join(workloads.IMAGES)}\n\n"
        f"DATA_FOLDER holds {', '.join(stand_ins.SCANS)}.\nWithout one, synthetic stand-ins are generated. "
        "Other options, such as --cpu=haswell, go to `diderot run`.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--repeat", type=int, default=3, metavar="N", help="runs of each program (default 3)")
    return parser


def data_folder(parser: argparse.ArgumentParser, words: list[str], names: list[str]) -> Path | None:
    """The word, if any, that is no option, section or workload."""
    known = {"all", *SECTIONS, *workloads.IMAGES}
    folders = [Path(word) for word in words if word not in known and not word.startswith("-")]
    if not folders:
        return None
    if len(folders) > 1 or not folders[0].is_dir():
        wrong = next((folder for folder in folders if not folder.is_dir()), folders[-1])
        parser.error(f"expected a section, a workload or one data folder, found {wrong}; see --help")
    for scan in {image for name in names for image in workloads.IMAGES[name].values()} & stand_ins.SCANS.keys():
        if not (folders[0] / scan).is_file():
            parser.error(f"{folders[0]} has no {scan}")
    return folders[0].resolve()


def describe(bench: Bench) -> str:
    cpu = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M)
    machine = f"{cpu[1] if cpu else platform.machine()}, {len(os.sched_getaffinity(0))} CPUs"
    data = "real data" if bench.data else "synthetic stand-in data"
    flags = f"; {' '.join(bench.flags)}" if bench.flags else ""
    return f"{machine}; {data}{flags}. Medians of {bench.repeat}, ± half the range."


def main() -> int:
    parser = make_parser()
    options, words = parser.parse_known_args()
    if options.repeat < 1:
        parser.error("--repeat needs at least 1")
    sections = [name for name in SECTIONS if name in words or "all" in words] or ["teem"]
    names = [name for name in workloads.IMAGES if name in words] or list(workloads.IMAGES)
    data, failed = data_folder(parser, words, names), False
    with tempfile.TemporaryDirectory(prefix="diderot-bench-") as scratch:
        os.environ["XDG_CACHE_HOME"] = scratch
        bench = Bench(data, Path(scratch), [word for word in words if word.startswith("-")], options.repeat, names)
        print(describe(bench))
        for name in sections:
            print(f"\n## {name}\n\n{SECTIONS[name].__doc__}\n", flush=True)
            try:
                SECTIONS[name](bench)
            except Unavailable as reason:
                print(f"Skipped: {reason}")
            except (Failure, OSError) as failure:
                print(f"FAILED: {failure}")
                failed = True
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
