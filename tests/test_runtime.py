"""Strands, sequences, neighbours and reductions, against plain Python and under many schedules."""

import math
import os
import signal
import subprocess

import numpy as np
import pytest
from harness import DIDEROT, DIDEROTC, read_nrrd

SCHEDULES = [["--threads=1", "--lanes=1"], ["--threads=3"], ["--threads=5", "--lanes=16"]]
schedules = pytest.mark.parametrize("options", SCHEDULES, ids=" ".join)


def sequences(diderot, name):
    """A dynamic output, as one list for each strand."""
    data = read_nrrd(diderot.folder / f"{name}-data.nrrd")
    spans = read_nrrd(diderot.folder / f"{name}-len.nrrd").reshape(-1, 2)
    return [data[first : first + length].tolist() for first, length in spans]


def write_table(diderot, name, rows):
    """Save reals, NaN and infinity included, as a sequence file."""
    rows = np.asarray(rows, dtype="<f8")
    sizes = " ".join(map(str, reversed(rows.shape)))
    header = f"NRRD0004\ntype: double\ndimension: {rows.ndim}\nsizes: {sizes}\nendian: little\nencoding: raw\n\n"
    (diderot.folder / name).write_bytes(header.encode() + rows.tobytes())
    return name


def collatz_steps(n):
    steps = 0
    while n != 1:
        n, steps = (3 * n + 1 if n % 2 else n // 2), steps + 1
    return steps


# ---- Independent strands ----

COLLATZ = """#version 2.0
strand S(int first) {
  int n = first;
  output int steps = 0;
  update {
    if (n == 1) { %s stabilize; }
    n = 3*n + 1 if n %% 2 == 1 else n/2;
    steps += 1;
  }
}
"""
COLLATZ_GRID = COLLATZ % "" + "create_array { S(1 + x + 37*(y + 19*z)) | z in 0..2, y in 0..18, x in 0..36 }"
COLLATZ_STEPS = np.array([collatz_steps(n) for n in range(1, 3 * 19 * 37 + 1)])


@pytest.mark.parametrize(
    "options",
    [*SCHEDULES, ["--order=morton", "--threads=4"], ["--tile=1x4", "--lanes=4"], ["--tile=3x2"], ["--tile=16x16"]],
    ids=" ".join,
)
def test_every_schedule_fills_a_grid(diderot, options):
    assert np.array_equal(diderot.run(COLLATZ_GRID, options=options).output("steps"), COLLATZ_STEPS.reshape(3, 19, 37))


@schedules
def test_snapshots_show_each_strand_at_the_same_step(diderot, options):
    result = diderot.run(COLLATZ_GRID, "-s", "25", "-l", "110", options=options)
    for step in [0, 25, 50, 75, 100, 110]:
        assert np.array_equal(result.output(f"steps-{step:04}").ravel(), np.minimum(COLLATZ_STEPS, step))


@schedules
@pytest.mark.parametrize("arguments", [[], ["-s", "17"], ["-l", "60"]], ids=" ".join)
def test_a_collection_keeps_its_survivors_in_order(diderot, options, arguments):
    source = COLLATZ % "if (steps % 3 == 0) { die; }" + f"create_collection {{ S(i) | i in 1..{COLLATZ_STEPS.size} }}"
    limit = 60 if "-l" in arguments else math.inf
    expected = [steps for steps in COLLATZ_STEPS if steps % 3 and steps < limit]
    assert diderot.run(source, *arguments, options=options).output("steps").tolist() == expected


def executable(diderot, source):
    """Its prints come in the library's order."""
    diderot.command("--exec", "--target=parallel", diderot.write(source), executable=DIDEROTC)
    return diderot.folder / "test"


@pytest.mark.parametrize("threads", [1, 3])
def test_prints_come_by_phase_and_then_by_strand(diderot, threads):
    source = """#version 2.0
    strand S(int i) {
      output int n = 0;
      initialize { print("c", i, " "); }
      start { print("s", i, " "); }
      update { n += 1; print("u", i, ".", n, " "); if (n > i % 300) { stabilize; } }
      stabilize { print("e", i, " "); }
    }
    create_array { S(i*7) | i in 0..99 }"""
    ids = range(0, 700, 7)
    expected = [f"c{i}" for i in ids] + [f"s{i}" for i in ids]
    for i in ids:
        expected += [f"u{i}.{n + 1}" for n in range(i % 300 + 1)] + [f"e{i}"]
    assert diderot.command("-n", threads, executable=executable(diderot, source)).stdout.split() == expected


@schedules
def test_the_first_failure_is_that_of_the_first_strand(diderot, options):
    source = """#version 2.0
    strand S(int i) {
      output int n = 0;
      update {
        n += 1;
        int zero = 0 if (i == 43 && n == 700) || (i > 43 && n == 2) else 1;
        if (n/zero == 700 || zero == 0) { print(i, " "); stabilize; }
      }
    }
    create_array { S(10*y + x) | y in 0..29, x in 0..9 }"""
    result = diderot.run(source, options=options, status=1)
    assert result.stdout.split() == [str(i) for i in range(43)]
    assert result.stderr.startswith("test.diderot:7:")
    assert "division by zero, in strand S (y = 4, x = 3) at step 700" in result.stderr


@pytest.mark.parametrize("by_step", [False, True])
def test_an_endless_strand_prints_as_it_goes_and_can_be_interrupted(diderot, by_step):
    source = """#version 2.0
    strand S(int i) { output int n = 0; update { if (n == 0) { print(i, "\\n"); } n = 1; if (i < 20) { stabilize; } } }
    create_array { S(i) | i in 0..999 }"""
    command = [DIDEROT, "run", "--threads=3", diderot.write(source)] if by_step else [executable(diderot, source)]
    lines = [f"{i}\n" for i in range(1000 if by_step else 21)]
    with subprocess.Popen(command, cwd=diderot.folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert [process.stdout.readline() for _ in lines] == lines
            process.send_signal(signal.SIGINT)
            assert process.wait(timeout=60) != 0
        finally:
            process.kill()
        assert process.stdout.read() == ""


# ---- Sequences ----


@schedules
@pytest.mark.parametrize("global_block", ["", "update { ticks += 1; }"], ids=["independent", "together"])
def test_sequences_are_values_and_survive_collection(diderot, options, global_block):
    source = f"""#version 2.0
    int ticks = 0;
    int[] shared = {{-1, -2}};
    strand S(int i) {{
      output int[] both = shared @ i;
      output int[] old = shared;
      int n = 0;
      update {{
        n += 1;
        if (n == 5 + i) {{ old = both; }}
        int[] garbage = both @ both;
        if (n % 3 == 0) {{ both = garbage[length(both)] @ both; }} else {{ both = both @ n; }}
        if (n == 40 + i) {{ old = {{7, 8}} @ old @ -n; }}
        if (n == 300 + i) {{ both = both @ shared; stabilize; }}
      }}
    }}
    {global_block}
    create_array {{ S(i) | i in 0..49 }}"""
    diderot.run(source, options=options)
    for i, (found_both, found_old) in enumerate(
        zip(sequences(diderot, "both"), sequences(diderot, "old"), strict=True)
    ):
        both = [-1, -2, i]
        for n in range(1, 301 + i):
            if n == 5 + i:
                assert found_old == [7, 8, *both, -40 - i]
            both = [both[0], *both] if n % 3 == 0 else [*both, n]
        assert found_both == [*both, -1, -2]


def test_growing_at_both_ends_does_not_copy_each_time(diderot):
    """Copying would move 2 TB."""
    source = """#version 2.0
    strand S(int i) {
      output int[] s = {};
      int n = 0;
      update { n += 1; s = -n @ s @ n; if (n == 500000) { stabilize; } }
    }
    create_array { S(i) | i in 0..0 }"""
    diderot.run(source)
    assert sequences(diderot, "s") == [[*range(-500000, 0), *range(1, 500001)]]


def peak_megabytes(diderot, *arguments):
    process = subprocess.Popen([DIDEROT, "run", *arguments], cwd=diderot.folder)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    assert status == 0
    return usage.ru_maxrss / 1024


def test_garbage_is_reclaimed(diderot):
    source = """#version 2.0
    input int steps = 1;
    strand S(int i) {
      int[] s = 0..9999;
      output int n = 0;
      update { int[] t = s @ s; n += t[10001]; if (n == steps) { stabilize; } }
    }
    create_array { S(i) | i in 0..3 }"""
    name = diderot.write(source)
    assert peak_megabytes(diderot, name, "-steps", "2000") < peak_megabytes(diderot, name) + 100  # of 640 MB made


@pytest.mark.unsanitized
def test_a_runaway_sequence_is_an_error(diderot):
    source = """#version 2.0
    strand S(int i) { output real[] s = {1.0}; update { s = s @ s; } }
    create_array { S(i) | i in 0..99 }"""
    limited = ["-c", 'ulimit -v 1500000; exec "$@"', "sh", DIDEROT, "run", "--threads=2", diderot.write(source)]
    assert "out of memory, in strand S" in diderot.command(*limited, executable="sh", status=1).stderr


@pytest.mark.unsanitized
def test_a_large_grid_needs_little_more_than_its_output(diderot):
    source = """#version 2.0
    input int side = 1;
    strand S(int x, int y) {
      tensor[3,3] m = real(x)*identity[3];
      output bool b = false;
      update { if (b) { stabilize; } m += real(y)*m; b = !(m[0,0] < 0); }
    }
    create_array { S(x, y) | y in 1..side, x in 1..side }"""
    name = diderot.write(source)
    assert peak_megabytes(diderot, name, "-side", "2000") < peak_megabytes(diderot, name) + 30  # the state is 160 MB


# ---- Neighbours ----


def scattered(dim):
    """Clusters of very different sizes, with repeated points, outliers and points that are nowhere."""
    rng = np.random.default_rng(dim)
    scales = np.repeat([1e-4, 1.0, 30.0], 500)
    points = rng.normal(size=(1500, dim)) * scales[:, None]
    points[700:740] = points[700]
    points[[3, 600, 900, 1200, 1201], 0] = [1e30, math.nan, math.inf, -math.inf, -1e15]
    radii = scales * rng.uniform(0, 0.1 * dim, 1500)
    radii[[5, 6, 7, 8, 9]] = [0, -1, math.nan, math.inf, 1e3]
    order = rng.permutation(1500)
    return points[order], radii[order]


@pytest.mark.parametrize(
    ("dim", "real", "options"),
    [
        (1, np.float32, SCHEDULES[2]),
        (2, np.float64, SCHEDULES[1]),
        (3, np.float32, SCHEDULES[1]),
        (3, np.float32, ["--lanes=4"]),
        (3, np.float64, SCHEDULES[0]),
    ],
)
def test_queries_agree_with_brute_force_as_strands_move_and_die(diderot, dim, real, options):
    vector = "real" if dim == 1 else f"vec{dim}"
    source = f"""#version 2.0
    input {vector}[] points;
    input real[] radii;
    strand S(int i) {{
      {vector} pos = points[i];
      int id = i;
      int step = 0;
      output int[] found = {{}};
      update {{
        foreach (S q in sphere(radii[i])) {{ found = found @ (10000*step + q.id); }}
        if (step == 1) {{ pos = points[(7*i) % 1500]; }}
        if (step == 2 && i % 10 == 0) {{ die; }}
        if (step == 3 || i % 10 == 1) {{ stabilize; }}
        step += 1;
      }}
    }}
    create_collection {{ S(i) | i in 0..1499 }}"""
    points, radii = (values.astype(real) for values in scattered(dim))
    inputs = [
        "-points",
        write_table(diderot, "p.nrrd", points.squeeze()),
        "-radii",
        write_table(diderot, "r.nrrd", radii),
    ]
    diderot.run(source, *inputs, options=[*options, *(["--double"] if real is np.float64 else [])])

    ids = np.arange(1500)
    moved = np.where((ids % 10 == 1)[:, None], points, points[7 * ids % 1500])
    expected = [[] for _ in ids]
    for step, at in enumerate([points, points, moved, moved]):
        with np.errstate(all="ignore"):
            distances = sum((at[:, None, axis] - at[None, :, axis]) ** 2 for axis in range(dim))
            near = (distances < radii[:, None] ** 2) & (radii[:, None] > 0) & (ids[:, None] != ids)
        near &= (step < 3) | (ids % 10 != 0)
        for i in ids[(step == 0) | (ids % 10 != 1)]:
            expected[i] += (10000 * step + np.flatnonzero(near[i])).tolist()
    assert sequences(diderot, "found") == [expected[i] for i in ids if i % 10]


def test_a_chaotic_swarm_has_the_same_bits_for_any_threads_and_split(diderot):
    source = """#version 2.0
    real spread = 1;
    int step = 0;
    strand S(vec2 seed) {
      output vec2 pos = seed;
      update {
        vec2 push = [0, 0];
        int count = 0;
        foreach (S q in sphere(0.04)) { push += normalize(pos - q.pos); count += 1; }
        if (count > 16) { die; }
        if (count < 6 && step % 4 == 0) { new S(pos + [0.003, 0.001*step]); }
        pos += 0.02*spread*push;
      }
    }
    update {
      spread = variance { s.pos[0] | s in S.all } + 0.01*mean { s.pos[1] | s in S.all };
      step += 1;
      print(numActive(), " ", spread, "\\n");
      if (step == 20) { stabilize; }
    }
    create_collection { S([random(2*i), random(2*i + 1)]) | i in 0..2499 }"""
    runs = []
    for threads, arguments in [(1, []), (2, []), (7, ["-s", "3"])]:
        result = diderot.run(source, *arguments, options=[f"--threads={threads}"])
        runs.append((result.stdout, result.output("pos").tobytes()))
    assert len({line.split()[0] for line in runs[0][0].splitlines()}) > 5
    assert runs[0] == runs[1] == runs[2]


# ---- Births and reductions ----


@schedules
def test_the_newborn_follow_in_order_of_parent_and_birth(diderot, options):
    source = """#version 2.0
    strand S(int name, int depth) {
      output int out = name;
      start { if (depth < 5) { new S(4*name + 1, depth + 1); } }
      update {
        if (depth < 5) { new S(4*name + 2, depth + 1); new S(4*name + 3, depth + 1); }
        if (name % 5 == 0) { die; }
        stabilize;
      }
    }
    create_collection { S(i, 0) | i in 0..10 }"""
    generation, everyone = list(range(11)), []
    for _ in range(6):
        everyone += generation
        generation = [4 * name + child for name in generation for child in (1, 2, 3)]
    assert diderot.run(source, options=options).output("out").tolist() == [name for name in everyone if name % 5]


@schedules
def test_sums_are_exact_and_variance_is_stable(diderot, options):
    source = """#version 2.0
    input real[] terms;
    strand S(int i) {
      output real x = terms[i];
      real offset = 1e9 + i % 7;
      int n = i;
      update { if (i % 3 == 0) { stabilize; } }
    }
    update {
      print(sum { s.x | s in S.all }, " ", sum { s.x | s in S.stable }, " ", mean { s.x | s in S.active }, " ");
      print(min { s.x | s in S.active }, " ", max { s.x | s in S.stable }, " ", sum { s.n | s in S.active }, " ");
      print(variance { s.offset | s in S.all }, " ", product { 1 + 1e-4*(s.n % 5) | s in S.all });
      stabilize;
    }
    create_array { S(i) | i in 0..length(terms) - 1 }"""
    rng = np.random.default_rng(1)
    large = rng.normal(size=2000) * 10.0 ** rng.integers(-300, 300, 2000)
    terms = rng.permutation([*large, *-large, *rng.normal(size=1000)])
    result = diderot.run(source, "-terms", write_table(diderot, "t.nrrd", terms), options=[*options, "--double"])
    *exact, variance, product = map(float, result.stdout.split())
    ids = np.arange(terms.size)
    stable, active = terms[ids % 3 == 0], terms[ids % 3 != 0]
    sums = [math.fsum(terms), math.fsum(stable), math.fsum(active) / active.size]
    assert exact == [*sums, active.min(), stable.max(), ids[ids % 3 != 0].sum()]
    assert variance == pytest.approx(np.var(ids % 7), rel=1e-12)
    assert product == pytest.approx(np.prod(1 + 1e-4 * (ids % 5)), rel=1e-11)


# ---- Beyond an image ----

SAMPLES = np.array([3, 1, 4, 15, 9], dtype=np.int16)
PROBE = """#version 2.0
input image(1)[] samples;
input real[] places;
field#0(1)[] F = tent ⊛ %s;
strand S(real x) { output real value = F(x); update { stabilize; } }
create_array { S(x) | x in places }"""


def probe(diderot, image, places, **settings):
    inputs = ["-samples", diderot.image("i.nrrd", SAMPLES), "-places", write_table(diderot, "x.nrrd", places)]
    return diderot.run(PROBE % image, *inputs, **settings)


@pytest.mark.parametrize(("border", "period"), [("wrap", SAMPLES), ("mirror", [*SAMPLES, *SAMPLES[::-1]])])
def test_repeating_borders_are_exact_far_away(diderot, border, period):
    places = [*range(-12, 12), 1000003, -1000003, 2**31 + 1, -(2**45) - 3, 1e30]
    result = probe(diderot, f"{border}(samples)", [*places, math.nan, math.inf], options=["--double"])
    assert result.output("value")[: len(places)].tolist() == [period[int(x) % len(period)] for x in places]
    assert result.stderr == ""


def test_clamping_warns_once_and_only_of_samples_that_count(diderot):
    assert probe(diderot, "samples", [0, 4]).stderr == ""
    result = probe(diderot, "samples", [-3.5, 4.25, 1e30] * 20)
    assert result.output("value").tolist() == [3, 9, 9] * 20
    assert result.stderr.count("warning:") == 1
    assert "test.diderot:5:" in result.stderr


@pytest.mark.parametrize("outside", [4.25, -0.5, math.nan])
def test_check_stops_at_a_probe_outside(diderot, outside):
    result = probe(diderot, "samples", [0, 4, outside, 9], options=["--check"], status=1)
    assert result.stderr.startswith("test.diderot:5:")
    assert "outside its image" in result.stderr
    assert "strand S (x = element 2)" in result.stderr
