"""`trace=FILE`: what is recorded, against programs whose work is known by arithmetic."""

import itertools
import os
import resource
import subprocess
from collections import Counter

import numpy as np
import opencl_drivers
import pytest
from harness import DIDEROT, ROOT
from trace_file import CREATE, HOST, PHASES, UPDATE, Trace, texts

# Strand (i, j) takes 1 + (i + j) % period steps, and probes in each. Line 10 runs for one strand in four.
WALK = """#version 2
input image(2)[] img;
input int rows = 12; input int columns = 16; input int period = 5;
field#1(2)[] F = ctmr ⊛ clamp(img);
strand S (int i, int j) {
    int n = 0;
    output real sum = 0;
    update {
        sum += F([2*i + 1, 3*n + 2]);
        if (j % 4 == 0) sum += exp(sin(sum));
        n += 1;
        if (n > (i + j) % period) stabilize;
    }
}
create_array { S(i, j) | i in 0..rows-1, j in 0..columns-1 }
"""

# Strand i dies in step i + 1 if it is odd, and stabilizes then if not.
COUNTDOWN = """#version 2
input int count = 20;
strand S (int i) {
    output int n = 0;
    update { n += 1; if (n > i) { if (i %% 2 == 1) die; stabilize; } }
}
%s
create_collection { S(i) | i in 0..count-1 }
"""

# Neighbours, births, prints, sequences, reductions and every method.
BUSY = """#version 2
real spread = 0;
strand P (vec2 at, int generation) {
    output vec2 pos = at;
    output real[] path = {};
    start { print("start ", at, "\\n"); }
    update {
        foreach (P q in sphere(1.5)) { pos += 0.01*(pos - q.pos)*cos(spread); }
        path = path @ pos[0];
        if (generation == 0 && length(path) == 2) new P(pos + [0.3, 0.1], 1);
        if (length(path) > 4) stabilize;
    }
    stabilize { print(pos, "\\n"); }
}
update { spread = mean{ |q.pos| | q in P.all }; }
create_collection { P([i, j], 0) | i in 0..5, j in 0..5 }
"""


def record(diderot, source, *arguments, options=(), status=0):
    diderot.image("img.nrrd", np.random.default_rng(1).random((20, 30), np.float32), affine=np.diag([2, 3, 1]))
    arguments = ("-img", "img.nrrd", *arguments) if " img;" in source else arguments
    diderot.run(source, *arguments, options=["--trace=run.trace", *options], status=status)
    return Trace(diderot.folder / "run.trace")


def walk_steps(rows=12, columns=16, period=5):
    return 1 + np.add.outer(np.arange(rows), np.arange(columns)) % period


def check_timeline(trace):
    phases = trace.all("phase")
    for worker in range(trace.one("program").threads):
        own = [block for block in trace.all("block") if block.thread == worker]
        spans = sorted((item.begin, item.end) for item in own + [w for w in trace.all("wait") if w.worker == worker])
        assert all(first[1] <= second[0] for first, second in itertools.pairwise(spans))
        assert all(any(phase.begin <= begin <= end <= phase.end for phase in phases) for begin, end in spans)
    updates = trace.one("totals").updates
    assert sum(block.updates for block in trace.all("block")) == sum(phase.work for phase in phases) == updates
    assert trace.all("pass")[-1].end <= phases[0].begin
    assert (trace.records[0].kind, trace.records[-1].kind, trace.records[-1].thread) == ("program", "end", HOST)


def test_everything_about_a_small_grid(diderot):
    trace = record(diderot, WALK, options=["--threads=2", "--lanes=4", "--tile=4x1"])
    steps = walk_steps()
    check_timeline(trace)
    assert texts(trace.one("program"))[:3] == ["test.diderot", WALK, "threads=2 lanes=4 order=rows skip=on tile=4x1"]
    assert (trace.one("totals").updates, trace.one("totals").steps) == (steps.sum(), 5)
    assert trace.one("totals").vector_updates == steps.reshape(12, 4, 4).max(axis=2).sum()
    assert (trace.steps() == steps).all()
    assert [counts.active for counts in trace.all("strands")] == [(steps > step).sum() for step in range(6)]
    assert (trace.one("grid").tile_width, trace.one("grid").tile_height) == (4, 1)

    image = trace.all("function")[0]
    assert (image.sizes[:2], image.spacing[:2], image.cell_bytes) == ((20, 30), (2, 3), 4)
    assert (trace.one("probe_site").line, trace.one("probe_site").support) == (9, 2)
    probes = {(strand, step): at for kind, _, strand, step, at in trace.accesses() if kind == "probes"}
    assert probes.keys() == {(n, step) for n, count in enumerate(steps.flat) for step in range(1, count + 1)}
    for (strand, step), at in probes.items():
        assert at == pytest.approx((strand // 16 + 0.5, step - 1 + 2 / 3))

    lines = {line.line: line for line in trace.all("line")}
    assert (lines[9].executions, lines[9].live_lanes) == (trace.one("totals").vector_updates, steps.sum())
    assert lines[10].executions == lines[10].live_lanes == steps[:, ::4].sum()
    assert lines[9].cost > lines[10].cost > lines[11].cost > 0

    sites, names = trace.all("store_site"), trace.names()
    last = {}
    for kind, site, strand, step, (value, *_) in trace.accesses():
        if kind == "stores":
            assert sites[site].method == (UPDATE if step else CREATE)
            last[names[sites[site].function], strand] = value
    output = diderot.run(WALK, "-img", "img.nrrd", options=["--lanes=4"]).output("sum")
    assert [last["sum", n] for n in range(steps.size)] == output.ravel().tolist()
    assert [last["n", n] for n in range(steps.size)] == steps.ravel().tolist()
    grey = np.frombuffer(trace.one("thumbnail").tail, np.uint8, 4 * steps.size)[::4]
    assert grey == pytest.approx((255 * (output - output.min()) / np.ptp(output)).ravel(), abs=0.51)


def test_stores_depend_on_what_they_are_computed_from_or_chosen_by(diderot):
    source = """#version 2
        input image(2)[] img;
        field#1(2)[] F = ctmr ⊛ clamp(img);
        strand S (int i) {
            real a = 0; real b = 0; output real c = 0;
            update {
                real first = F([a, 1]);
                real second = F([5, 5 + i]);
                a = b + 1;
                b = first;
                if (second > 0.5) c = 1;
                if (a > 0) stabilize;
            }
        }
        create_array { S(i) | i in 0..3 }"""
    trace = record(diderot, source)
    names, lines, parents = trace.names(), [site.line for site in trace.all("probe_site")], {}
    for site in (site for site in trace.all("store_site") if site.method == UPDATE):
        numbers = np.frombuffer(site.tail, "<u4", site.probe_count + site.state_count).tolist()
        probes, state = numbers[: site.probe_count], numbers[site.probe_count :]
        parents[names[site.function], site.line] = {lines[n] for n in probes} | {names[n] for n in state}
    assert parents == {("a", 9): {"b"}, ("b", 10): {7, "a"}, ("c", 11): {8, "i", "c"}}


@pytest.mark.parametrize("options", [["--tile=4x1"], ["--tile=2x2", "--order=morton"]])
def test_accesses_come_in_the_order_of_the_schedule(diderot, options):
    sizes = ["-rows", 8, "-columns", 8, "-period", 1]
    trace = record(diderot, WALK, *sizes, options=["--threads=1", "--lanes=4", *options])
    order = [strand for kind, _, strand, _, _ in trace.accesses() if kind == "probes"]
    z_curve = [
        sum((n >> 2 * bit & 1) << bit | (n >> 2 * bit + 1 & 1) << bit + 3 for bit in range(3)) for n in range(64)
    ]
    assert order == (z_curve if "--order=morton" in options else list(range(64)))


def test_a_large_run_is_sampled_and_says_so(diderot):
    trace = record(diderot, WALK, "-rows", 600, "-columns", 100, options=["--lanes=4", "--tile=4x1"])
    steps = walk_steps(600, 100)
    check_timeline(trace)
    assert (trace.steps() == steps[::2, ::2]).all()
    strands = {strand for _, _, strand, _, _ in trace.accesses()}
    assert strands == {100 * i + j for i in range(288, 320) for j in range(32, 64)}
    sampling, totals = trace.one("sampling"), trace.one("totals")
    assert (totals.updates, sampling.access_updates) == (steps.sum(), steps[288:320, 32:64].sum())
    assert 0 < sampling.line_vector_updates < totals.vector_updates / 8
    [rare] = [line for line in trace.all("line") if line.line == 10]
    scale = totals.vector_updates / sampling.line_vector_updates
    assert rare.live_lanes * scale == pytest.approx(steps[:, ::4].sum(), rel=0.1)


def test_levels_of_detail_and_chosen_strands(diderot):
    def kinds(*options):
        return Counter(item.kind for item in record(diderot, WALK, options=options).records)

    timeline, lines = kinds("--trace-detail=timeline"), kinds("--trace-detail=lines")
    assert timeline.keys() >= {"pass", "phase", "block", "strands", "totals", "step_map", "thumbnail"}
    assert lines.keys() - timeline.keys() - {"wait"} == {"line", "sampling"}
    trace = record(diderot, WALK, options=["--trace-strands=2..3,7"])
    assert {strand for _, _, strand, _, _ in trace.accesses()} == {39, 55}
    assert trace.one("sampling").is_chosen


@pytest.mark.parametrize("together", [False, True])
@pytest.mark.parametrize(("count", "limit"), [(20, 0), (20, 7), (1500, 0)])
def test_strand_counts(diderot, together, count, limit):
    source = COUNTDOWN % ("update { }" if together else "")
    trace = record(diderot, source, "-count", count, "-l", limit, options=["--trace-detail=timeline", "--threads=2"])
    last = limit or count
    counts = [(item.step, item.active, item.stable, item.dead) for item in trace.all("strands")]
    assert counts == [(step, count - step, (step + 1) // 2, step // 2) for step, *_ in counts]
    assert counts[-1][0] == last < 2 * len(counts)
    assert trace.steps().ravel()[:count].tolist() == [min(n + 1, last) for n in range(count)]
    supersteps = [phase for phase in trace.all("phase") if PHASES[phase.phase] == "superstep"]
    assert len(supersteps) == (last if together else 1)
    assert sum(phase.span for phase in supersteps) == last
    assert sum(phase.work for phase in supersteps) == sum(min(n + 1, last) for n in range(count))


def test_tracing_changes_no_output_and_no_print(diderot):
    def results(*options):
        done = diderot.run(BUSY, options=["--threads=2", *options])
        return done.stdout, {path.name: path.read_bytes() for path in diderot.folder.glob("*.nrrd")}

    assert results("--trace=run.trace") == results()
    trace = Trace(diderot.folder / "run.trace")
    check_timeline(trace)
    assert {PHASES[phase.phase] for phase in trace.all("phase")} == set(PHASES)
    assert trace.one("totals").created == 72
    sites, names = trace.all("store_site"), trace.names()
    lengths = [
        (step, n)
        for _, at, strand, step, (n,) in trace.accesses()
        if (names[sites[at].function], strand) == ("path", 40)
    ]
    assert sorted(lengths) == [(3, 1), (4, 2), (5, 3), (6, 4), (7, 5)]


def test_skipped_probes_are_not_recorded_and_the_picture_is_the_same(diderot):
    x, y, z = np.ogrid[:48, :48, :48]
    ball = np.where((x - 24) ** 2 + (y - 24) ** 2 + (z - 24) ** 2 < 64, 900, 0).astype(np.float32)
    scene = ["-vol", diderot.image("ball.nrrd", ball), "-eye", "24 24 -80", "-at", "24 24 24", "-up", "0 1 0"]
    scene += ["-width", 24, "-height", 16, "-slab", 20]

    def render(*options):
        return diderot.command("run", *options, ROOT / "bench/programs/vr-lite.diderot", *scene).output("rgba")

    plain, probes = render(), {}
    assert plain.max() > 0.9
    for skip in ("on", "off"):
        assert render("--trace=run.trace", f"--skip={skip}").tobytes() == plain.tobytes()
        probes[skip] = sum(item.lanes.bit_count() for item in Trace(diderot.folder / "run.trace").all("probes"))
    assert 0 < probes["on"] < probes["off"] / 2


def test_a_failed_run_ends_its_trace_with_the_error(diderot):
    trace = record(diderot, (COUNTDOWN % "").replace("n > i", "n > i/(3 - n)"), status=1)
    assert "integer division by zero" in texts(trace.one("end"))[0]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk_is_an_error_that_keeps_the_outputs(diderot):
    result = diderot.run(COUNTDOWN % "", options=["--trace=/dev/full"], status=1)
    assert result.stderr == "diderot: error: /dev/full: cannot write the trace: No space left on device\n"
    assert result.output("n").tolist() == list(range(1, 20, 2))


def test_a_limit_on_file_sizes_cuts_the_trace_and_not_the_run(diderot):
    command = [DIDEROT, "run", "--trace=run.trace", diderot.write(COUNTDOWN % ""), "-count", "300"]
    done = subprocess.run(
        command,
        cwd=diderot.folder,
        capture_output=True,
        text=True,
        check=False,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)),
    )
    assert (done.returncode, done.stderr) == (1, "diderot: error: run.trace: cannot write the trace: File too large\n")
    assert (diderot.folder / "n.nrrd").exists()
    assert (diderot.folder / "run.trace").stat().st_size == 100_000


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (["--trace=nowhere/run.trace"], 1, "nowhere/run.trace: "),
        (["--trace-detail=lines"], 2, "option 'trace-detail' needs trace=FILE"),
        (["--trace=t", "--trace-detail=all"], 2, "expected timeline, lines or accesses, found 'all'"),
        (["--trace=t", "--trace-detail=lines", "--trace-strands=1"], 2, "needs trace-detail=accesses"),
        (["--trace=t", "--trace-strands=3..1"], 2, "expected a strand's id (or ranges like 0..15, or all)"),
        (["--trace=t", "--trace-strands=5..20"], 2, "there is no strand 20"),
        (["--trace=t", "--trace-detail=lines", "--device=opencl"], 2, "only the host's timeline"),
    ],
)
def test_wrong_options(diderot, options, status, message):
    assert message in diderot.run(COUNTDOWN % "", options=options, status=status).stderr
    assert not (diderot.folder / "n.nrrd").exists()


@pytest.mark.unsanitized
def test_a_device_leaves_the_hosts_timeline(diderot, monkeypatch):
    if not opencl_drivers.vendors("intel").exists():
        pytest.skip("the OpenCL driver intel is not installed")
    monkeypatch.setenv("OCL_ICD_VENDORS", str(opencl_drivers.vendors("intel")))
    trace = record(diderot, COUNTDOWN % "", options=["--device=opencl"])
    assert (trace.one("program").detail, trace.one("program").flags) == (1, 4)
    assert [PHASES[phase.phase] for phase in trace.all("phase")] == ["start", "superstep", "output"]
    assert [(item.step, item.stable, item.dead) for item in trace.all("strands")] == [(0, 0, 0), (20, 10, 10)]
