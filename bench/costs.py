"""The engine's own costs: latency, memory, and how time grows with the work."""

import ctypes
import math
import statistics
import tempfile
import time
from pathlib import Path

import checks
import nrrd
import workloads
from measure import (
    BUILD,
    ROOT,
    Bench,
    Failure,
    Run,
    Words,
    compile_seconds,
    figure,
    median,
    print_table,
    timing,
    with_spread,
)

LADDER = ROOT / "tests/conformance/ladder"


def cache_hits(bench: Bench) -> None:
    """Compile times with an empty code cache, and with one that holds the program."""
    rows = []
    for name in bench.names:
        cached = workloads.engine(bench, name, cache=bench.scratch / "cache")
        cached(Path(tempfile.mkdtemp(dir=bench.scratch)))
        runs = bench.race(
            name, {"empty": workloads.engine(bench, name), "filled": cached}, workloads.check(bench, name)
        )
        if not all(run.stats.get("cache_hit") for run in runs["filled"]):
            raise Failure(f"{name} was not found in the cache")
        rows.append([name, *(with_spread(compile_seconds(each), 1000) for each in runs.values())])
    print_table(["workload", "empty cache ms", "cache hit ms"], rows)


def restart(bench: Bench) -> None:
    """Changing an input of vr-lite, starting, running and fetching the output, when the strands have no work."""
    library = ctypes.CDLL(str(BUILD / "src/api/libdiderot-jit.so"))
    library.diderot_error_message.restype = ctypes.c_char_p
    library.diderot_program_specialization_count.restype = ctypes.c_uint64

    def call(function: str, *arguments: object) -> None:
        if getattr(library, f"diderot_{function}")(*arguments) != 0:
            raise Failure(library.diderot_error_message().decode())

    program, world, output = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p()
    options = (ctypes.c_char_p * (len(bench.flags) + 1))(*(flag.removeprefix("--").encode() for flag in bench.flags))
    call("compile", workloads.source("vr-lite").read_bytes(), None, options, ctypes.byref(program))
    call("world_new", program, None, ctypes.byref(world))
    for name, value in {"vol": workloads.image(bench, "vr-lite"), "width": 32, "height": 32, "slab": 0}.items():
        call("world_set_text", world, name.encode(), str(value).encode())
    call("world_start", world)
    compilations, times = library.diderot_program_specialization_count(program), []
    for n in range(200):
        start = time.perf_counter()
        call("world_set_text", world, b"lo", b"%d" % (200 + n))
        call("world_start", world)
        call("world_run", world, ctypes.c_uint64(0), None)
        call("world_output", world, None, ctypes.byref(output))
        times.append(1000 * (time.perf_counter() - start))
        library.diderot_array_free(output)
    compilations = library.diderot_program_specialization_count(program) - compilations
    library.diderot_world_free(world)
    library.diderot_program_free(program)
    row = [str(len(times)), figure(statistics.median(times)), figure(max(times)), str(compilations)]
    print_table(["restarts", "median ms", "slowest ms", "compilations"], [row])


def same_as_teem_in_the_middle(bench: Bench, run: Run, more: Words) -> None:
    """Checks a large picture of mip by a crop, which a narrower field of view gives."""
    picture, side = run.output("brightest"), 128
    top, left = ((size - side) // 2 for size in picture.shape)
    fov = 2 * math.degrees(math.atan(math.tan(math.radians(10)) * side / len(picture)))
    teem = workloads.teem(bench, "mip", [*more, "-width", side, "-height", side, "-fov", fov])
    want = teem(Path(tempfile.mkdtemp(dir=bench.scratch))).output("brightest")
    checks.close_images(picture[top : top + side, left : left + side], want, 0.05, 0.0001, 0.005)


def memory(bench: Bench) -> None:
    """Peak resident memory of mip at 8192×8192, with long steps to keep the run short."""
    side, step = 8192, ["-step", "8"]
    large = workloads.engine(bench, "mip", more=[*step, "-width", side, "-height", side])
    runs = bench.race("mip", {"ours": large}, lambda run, _: same_as_teem_in_the_middle(bench, run, step))["ours"]
    image, output = nrrd.read(str(workloads.image(bench, "mip")))[0].nbytes / 1e6, 4 * side * side / 1e6
    row = ["mip", with_spread([run.megabytes for run in runs]), figure(image), figure(output)]
    print_table(["workload", "peak MB", "image MB", "output MB"], [row])


def scaling(bench: Bench) -> None:
    """The same scene with about ten times the strands. For particles, the time is that of one step."""
    sizes = {"small": (360, 400), "large": (1138, 1264)}
    rays = bench.race(
        "mip",
        {key: workloads.engine(bench, "mip", more=["-width", w, "-height", h]) for key, (w, h) in sizes.items()},
        lambda run, _: same_as_teem_in_the_middle(bench, run, []),
    )
    # The particles on a surface grow with the inverse square of their radius.
    steps, settings = 60, {"small": (4, 30), "large": (4 / math.sqrt(10), 95)}
    particles = bench.race(
        "particles",
        {
            key: workloads.engine(bench, "particles", more=["-radius", radius, "-res", res, "-eps", 0, "-iters", steps])
            for key, (radius, res) in settings.items()
        },
        lambda run, _: checks.on_isosurface(run.output("pos"), workloads.image(bench, "particles"), 600),
    )

    def row(name: str, runs: dict[str, list[Run]], counts: list[int], scale: float) -> list[str]:
        small, large = runs.values()
        ratios = [figure(counts[1] / counts[0]), figure(median(large) / median(small))]
        return [name, *map(str, counts), timing(small, scale), timing(large, scale), *ratios]

    rows = [
        row("mip", rays, [w * h for w, h in sizes.values()], 1000),
        row("particles", particles, [int(runs[0].stdout.split()[0]) for runs in particles.values()], 1000 / steps),
    ]
    print_table(["workload", "few strands", "many strands", "few ms", "many ms", "strand ratio", "time ratio"], rows)


def ladder_row(bench: Bench, source: Path) -> list[str]:
    want = Run(source.with_suffix(".expected"), "", 0).output("result")
    slack = 1e-6 * float(abs(want).max())

    def contender(folder: Path) -> Run:
        (folder / "inputs").symlink_to(LADDER.parent / "inputs")
        return bench.engine(source, [], "--double")(folder)

    def check(run: Run, _: Run) -> None:
        checks.close_images(run.output("result"), want, slack, 0, slack)

    runs = bench.race(source.stem, {"ours": contender}, check)["ours"]
    return [source.stem, with_spread(compile_seconds(runs), 1000), with_spread([run.megabytes for run in runs])]


def ladder(bench: Bench) -> None:
    """Compile time and peak memory as derivatives nest ever more deeply."""
    rows = [ladder_row(bench, source) for source in sorted(LADDER.glob("*.diderot"))]
    print_table(["program", "compile ms", "peak MB"], rows)
