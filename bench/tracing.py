"""What recording a trace costs."""

import statistics
from collections.abc import Sequence
from pathlib import Path

import workloads
from measure import Bench, Contender, Failure, Run, compile_seconds, figure, print_table, timing


def same_bits(run: Run, first: Run) -> None:
    for path in first.folder.glob("*.nrrd"):
        if (run.folder / path.name).read_bytes() != path.read_bytes():
            raise Failure(f"tracing changed {path.name}")


def traced(bench: Bench, name: str, detail: str) -> Contender:
    engine = workloads.engine(bench, name, "--trace=run.trace", f"--trace-detail={detail}")

    def run(folder: Path) -> Run:
        result = engine(folder)
        result.stats["trace_megabytes"] = (folder / "run.trace").stat().st_size / 1e6
        return result

    return run


def slowdown(runs: Sequence[Run], plain: Sequence[Run]) -> float:
    """By the best of each, since noise only adds and is larger than a timeline's cost."""
    return min(run.seconds for run in runs) / min(run.seconds for run in plain)


def overhead(bench: Bench) -> None:
    """Each workload without a trace, and with one at each level of detail. The outputs must keep their bits."""
    details = ("timeline", "lines", "accesses")
    rows, ratios = [], []
    for name in bench.names:
        contenders = {"off": workloads.engine(bench, name)} | {level: traced(bench, name, level) for level in details}
        plain, *levels = bench.race(name, contenders, same_bits).values()
        ratios.append([slowdown(runs, plain) for runs in levels])
        compiling = statistics.median(compile_seconds(levels[-1])) - statistics.median(compile_seconds(plain))
        sizes = [figure(runs[0].stats["trace_megabytes"]) for runs in (levels[0], levels[-1])]
        rows.append([name, timing(plain), *(f"{x - 1:+.1%}" for x in ratios[-1]), figure(1000 * compiling), *sizes])
    means = [f"{statistics.geometric_mean(column) - 1:+.1%}" for column in zip(*ratios, strict=True)]
    heads = ["workload", "untraced s", *details, "more compile ms", "timeline MB", "accesses MB"]
    print_table(heads, [*rows, ["geometric mean", "", *means, "", "", ""]])
