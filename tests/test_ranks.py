"""`diderot run` on several ranks says and writes what one process does, and ends well when a rank does not."""

import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conformance_cases import SUITE, Case
from harness import BUILD, DIDEROT, DIDEROTC
from mpi_jobs import MPIRUN, check_same_bytes, mpirun, needs_mpi, on_ranks, own_words

pytestmark = needs_mpi
slow, unsanitized = pytest.mark.slow, pytest.mark.unsanitized
STATS = "--stats=stats.json"


def stats_of(result):
    return json.loads((result.folder / "stats.json").read_text())


def by_rank(result, key):
    return [rank[key] for rank in stats_of(result)["ranks"]]


# ---- The same bytes ----

GRID = """#version 2.0
input image(2)[] img;
field#0(2)[] F = tent ⊛ img;
strand S(int row, int col) {
  int n = 1 + col + 41*row;
  output real total = 0;
  output int[] odd = {};
  update {
    if (n == 1) stabilize;
    if (n % 2 == 1) odd = odd @ n;
    if (n == 27) print(row, " ", col, "\\n");
    if (row == 60) total += F([col, n]);
    n = 3*n + 1 if n % 2 == 1 else n/2;
  }
}
create_array { S(row, col) | row in 0..60, col in 0..40 }
"""


@pytest.mark.parametrize(
    "options",
    [["--threads=2"], *(pytest.param([o], marks=slow) for o in ("--order=morton", "--tile=1x4", "--tile=16x16"))],
    ids=" ".join,
)
def test_a_grid_with_snapshots_prints_and_a_warning(diderot, options):
    image = diderot.image("img.nrrd", np.arange(64, dtype=np.float32).reshape(8, 8))
    job = check_same_bytes(diderot, [3], diderot.write(GRID), "-img", image, "-s", 90, options=[*options, STATS])
    assert job.stderr.count("was clamped") == 1
    assert sum(by_rank(job, "strands")) == 61 * 41
    assert max(by_rank(job, "strands")) < 61 * 41 * 0.4


COLLECTION = """#version 2.0
strand S(int first) {
  int n = first;
  output bool[] parities = {};
  output int last = 0;
  start { %s if (n %% 11 == 0) stabilize; }
  update {
    if (n == 1) stabilize;
    if (n == 53) die;
    parities = parities @ (n %% 2 == 0);
    last = n;
    n = 3*n + 1 if n %% 2 == 1 else n/2;
  }
}
%s
create_collection { S(n) | n in 1..%d }
"""
COLLECTIONS = {
    "created on demand": COLLECTION % ("", "", 300),
    "created at once": COLLECTION % ('print(n, " ");', "start { print(sum { P.n | P in S.all }); }", 300),
    "fewer than ranks": COLLECTION % ("", "", 2),
}


@pytest.mark.parametrize("kind", [pytest.param(k, marks=[slow] * (k != "created on demand")) for k in COLLECTIONS])
def test_a_collection_that_is_cut_short(diderot, kind):
    check_same_bytes(diderot, [2], diderot.write(COLLECTIONS[kind]), "-l", 40, "-s", 25, "-print", "prints.txt")


# Strands swirl through each other's ranks. Radii leap, one query is centred on what another found, and every result
# depends on the order of the neighbours.
SWIRL = """#version 2.0
input int count = 400;
input int steps = 12;
int step = 0;
strand S(vec2 at, int number) {
  output vec2 pos = at;
  output int[] met = {number};
  output int digest = number;
  string mood = "calm";
  start {
    foreach (S Q in sphere(0.7)) { digest = 31*digest + Q.digest; }
  }
  update {
    real radius = 6.0 if (number + step) % 97 == 0 else 0.4 + 0.1*(number % 7);
    vec2 last = pos;
    foreach (S Q in sphere(radius)) {
      digest = 31*digest + Q.met[length(Q.met) - 1] + (1 if Q.mood == "calm" else 0);
      last = Q.pos;
    }
    if (number % 41 == step) foreach (S Q in sphere(-last, 1.5)) { met = met @ Q.digest; }
    if (digest % 13 == 0) { mood = "wild"; print(number, " at ", pos, "\\n"); }
    if (digest % 17 == 0) { new S(pos + [0.2, 0.1], digest % 1000); new S(pos - [0.2, 0.1], number); }
    if (digest % 19 == 0) die;
    if (digest % 23 == 0) stabilize;
    pos += 0.2*[-pos[1], pos[0]] + 0.01*(last - pos);
    if (number == 5 && step == 3) pos = [nan, 0.0];
  }
  stabilize {
    foreach (S Q in sphere(1.0 + step)) { digest = 31*digest + Q.digest; }
  }
}
update {
  step += 1;
  print(numActive(), " ", numStable(), " ", sum { P.digest | P in S.all }, " ", min { P.pos[0] | P in S.active }, " ",
        max { P.digest | P in S.stable }, " ", mean { P.pos[1] | P in S.all }, " ", sum { P.pos[0] | P in S.all }, " ",
        variance { P.pos[1] | P in S.stable }, " ", product { 1 + real(P.digest % 100)/3000 | P in S.all }, " ",
        exists { P.mood == "wild" | P in S.stable }, " ", product { 2*P.digest + 1 | P in S.all }, "\\n");
  if (step == steps) stabilize;
}
create_collection { S(0.4*sqrt(real(n))*[cos(2.4*n), sin(2.4*n)], n) | n in 0..count-1 }
"""


@pytest.mark.parametrize(
    ("ranks", "options", "arguments"),
    [
        ([3], ["--threads=2"], []),
        pytest.param([2, 4, 7], ["--double", "--long-int"], ["-count", 5000, "-steps", 30], marks=slow),
        pytest.param([5, 17], ["--lanes=1"], ["-count", 60], marks=slow),
    ],
)
def test_strands_that_interact(diderot, ranks, options, arguments):
    job = check_same_bytes(diderot, ranks, *options, diderot.write(SWIRL), *arguments, "-s", 5, options=[STATS])
    assert min(by_rank(job, "divisions")) > 1
    assert all(sum(by_rank(job, key)) for key in ("halo_strands", "moved_strands", "repeated_packs"))


LATTICE = """#version 2.0
strand S(int i, int j) {
  vec2 pos = [i, j];
  output int heat = i*j;
  update { heat = (heat + sum { Q.heat | Q in sphere(1.1) }) % 1009; }
}
update { if (exists { P.heat == 1008 | P in S.all } && min { P.heat | P in S.all } == 0) stabilize; }
create_array { S(i, j) | i in 0..79, j in 0..79 }
"""


@unsanitized
def test_a_rank_holds_its_share_and_a_thin_halo(diderot):
    job = check_same_bytes(diderot, [2], diderot.write(LATTICE), options=[STATS])
    assert max(by_rank(job, "strands")) < 0.55 * 80 * 80
    assert 0 < max(by_rank(job, "halo_strands")) <= 4 * 80 * (stats_of(job)["steps"] + 1)


FAMILY = """#version 2.0
strand S(int name) {
  output int own = name;
  update {
    if (numStrands() > 1500) stabilize;
    new S(3*own + 1);
    if (own % 3 == 0) new S(own + 7);
    if (own % 5 == 4) die;
    own += 1;
  }
}
create_collection { S(n) | n in 0..0 }
"""


@unsanitized
def test_the_offspring_of_one_strand_spread_over_the_ranks(diderot):
    job = check_same_bytes(diderot, [3], diderot.write(FAMILY), options=[STATS])
    assert max(by_rank(job, "strands")) < 0.5 * sum(by_rank(job, "strands"))


@slow
@pytest.mark.parametrize(
    "source", sorted(SUITE.glob("*/*.diderot")), ids=lambda path: f"{path.parent.name}/{path.stem}"
)
def test_conformance(diderot, source):
    case = Case(source)
    case.prepare(diderot.folder)
    check_same_bytes(diderot, [2, 4], *case.run_words(), status=None)


@slow
def test_an_output_on_standard_output(diderot):
    words = ["run", diderot.write(LATTICE), "-o", "-"]
    alone, job = (
        subprocess.run([*launcher, DIDEROT, *words], cwd=diderot.folder, capture_output=True, check=True).stdout
        for launcher in ([], [*MPIRUN, "-n", "2"])
    )
    assert job == alone


# ---- Failures ----

# Strands after the one that fails would never end, and an earlier one fails later.
FAILING = """#version 2.0
strand S(int id) {
  output int n = 0;
  update {
    n += 1;
    if (n == 1 && id %% 7 == 0) print(id, "\\n");
    if (id < 9 && n == 5) stabilize;
    if ((id == 9 && n == 30) || (id == 30 && n == 20)) n = id/(n - n*%s);
  }
}
create_collection { S(id) | id in 0..63 }
"""


@pytest.mark.parametrize(
    ("one", "culprit"),
    [("(1 + id/99)", "(id = 9) at step 30"), pytest.param("(numActive()/55)", "(id = 30) at step 20", marks=slow)],
)
def test_the_error_of_a_strand(diderot, one, culprit):
    job = check_same_bytes(diderot, [3], "--lanes=8", diderot.write(FAILING % one), status=1)
    assert job.stderr.count("error:") == 1
    assert f"integer division by zero, in strand S {culprit}" in job.stderr


@slow
def test_check_explains_a_nan(diderot):
    source = LATTICE.replace("output int heat = i*j;", "int heat = i*j;\n  output real root = 0;")
    source = source.replace("% 1009; }", "% 1009; root = sqrt(real(6000 - i*j)); }")
    job = check_same_bytes(diderot, [2], "--check", diderot.write(source), status=1)
    assert "(i = 76, j = 79) at step 1" in job.stderr
    assert "note:" in job.stderr


ENDLESS = """#version 2.0
input image(1)[] img;
input int size = 0;
strand S(int id) {
  output int[] kept = {};
  update {
    if (length(kept) < size) kept = kept @ id;
    if ((tent ⊛ img)(1.5) > 0) stabilize;
  }
}
start { print("started\\n"); }
create_collection { S(id) | id in 0..63 }
"""


@pytest.fixture
def endless(diderot):
    diderot.image("img.nrrd", np.zeros(4, np.float32))
    diderot.image("other.nrrd", np.zeros(5, np.float32))
    return diderot.write(ENDLESS)


@unsanitized
@pytest.mark.parametrize(
    ("options", "image", "size", "message"),
    [
        ([], "missing.nrrd", 0, "missing.nrrd.*No such file"),
        (["--memory-limit=50000000"], "img.nrrd", 10**9, "memory"),
        pytest.param([], "other.nrrd", 0, "headers of its images, are not the same", marks=slow),
        pytest.param(["--lanes=4"], "img.nrrd", 0, "it has 4 lanes, but rank 0 has 8", marks=slow),
        pytest.param(["--double"], "img.nrrd", 0, "not the same program", marks=slow),
        pytest.param(["--long-int"], "img.nrrd", 0, "not the same program", marks=slow),
        pytest.param(["--time-limit=1"], "img.nrrd", 0, "time", marks=slow),
    ],
)
def test_one_rank_fails_alone(diderot, endless, options, image, size, message):
    run = [DIDEROT, "run", "--lanes=8", "--threads=1"]
    first = [*run, endless, "-img", "img.nrrd", "-size", size]
    second = [*run, *options, endless, "-img", image, "-size", size]
    job = mpirun(diderot, "-n", 1, *first, ":", "-n", 1, *second, status=1)
    assert re.fullmatch(rf"diderot: error: rank 1 on \S+: .*{message}.*\n", own_words(job.stderr))
    assert not list(diderot.folder.glob("kept*"))


@unsanitized
@pytest.mark.parametrize(
    "victim", ["job", pytest.param("interrupted rank", marks=slow), pytest.param("killed rank", marks=slow)]
)
def test_a_signal_ends_the_job(diderot, endless, victim):
    command = [*MPIRUN, "-n", "2", DIDEROT, "run", "--threads=1", endless, "-img", "img.nrrd"]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=diderot.folder, text=True, **pipes) as job:
        try:
            assert job.stdout.readline() == "started\n"
            ranks = [
                int(n) for path in Path(f"/proc/{job.pid}/task").glob("*/children") for n in path.read_text().split()
            ]
            [second] = [n for n in ranks if b"OMPI_COMM_WORLD_RANK=1\0" in Path(f"/proc/{n}/environ").read_bytes()]
            os.kill(
                job.pid if victim == "job" else second, signal.SIGKILL if victim == "killed rank" else signal.SIGINT
            )
            errors = job.communicate(timeout=60)[1]
        finally:
            job.terminate()
    assert job.returncode != 0
    assert errors.count("error:") <= 1
    assert victim == "job" or re.search("another rank was interrupted|rank 1 .* exited on signal", errors)
    assert not list(diderot.folder.glob("kept*"))


# ---- What is not divided ----


@pytest.fixture
def _as_first_of_two(monkeypatch):
    monkeypatch.setenv("OMPI_COMM_WORLD_RANK", "0")
    monkeypatch.setenv("OMPI_COMM_WORLD_SIZE", "2")


@pytest.mark.usefixtures("_as_first_of_two")
def test_other_commands_refuse_to_run_many_times(diderot, monkeypatch):
    program = diderot.write(FAMILY)
    assert "'diderot check' does not work on several ranks" in diderot.command("check", program, status=2).stderr
    assert "several ranks" in diderot.command("--exec", program, executable=DIDEROTC, status=2).stderr
    monkeypatch.setenv("DIDEROT_RANKS", "off")
    diderot.command("check", program)


@unsanitized
@pytest.mark.usefixtures("_as_first_of_two")
def test_a_build_without_mpi_says_so(diderot, monkeypatch):
    (diderot.folder / "lib").mkdir()
    (diderot.folder / "lib/libdiderot-jit.so.0").symlink_to(BUILD / "src/api/libdiderot-jit.so.0")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(diderot.folder / "lib"))
    assert "started as 2 ranks, but this build has no MPI" in diderot.run(FAMILY, status=1).stderr


@unsanitized
def test_neither_the_command_nor_the_library_links_mpi(diderot):
    assert "mpi" not in diderot.command(DIDEROT, executable=shutil.which("ldd")).stdout


@unsanitized
@pytest.mark.parametrize(
    "option", ["trace=run.trace", *(pytest.param(o, marks=slow) for o in ("device=opencl", "follow=0", "watch"))]
)
def test_options_that_are_refused(diderot, option):
    job = on_ranks(diderot, 2, "run", f"--{option}", diderot.write(FAMILY), status=2)
    assert job.stderr.count(f"option '{option.split('=')[0]}' does not work on several ranks") == 1


@slow
def test_a_refusal_is_heard_once(diderot):
    assert on_ranks(diderot, 3, "devices", status=2).stderr.count("does not work on several ranks") == 1


@slow
def test_ranks_share_the_cpus(diderot):
    diderot.run(FAMILY, options=[STATS])
    alone = json.loads((diderot.folder / "stats.json").read_text())["threads"]
    assert stats_of(on_ranks(diderot, 2, "run", STATS, "test.diderot"))["threads"] == max(alone // 2, 1)


@unsanitized
@pytest.mark.parametrize(("change", "message"), [(["-s", "b.txt"], "its inputs"), (["-Ck=2"], "not the same program")])
def test_ranks_with_other_points_or_constants_are_refused(diderot, change, message):
    name = diderot.write("""#version 2.0
        const int k = 1;
        input real[] s = load_sequence("a.txt");
        strand S(int i) { output real x = k*s[i]; update { stabilize; } }
        create_array { S(i) | i in 0..2 }""")
    diderot.write("1\n2\n3\n", "a.txt")
    diderot.write("1\n2\n4\n", "b.txt")
    second = [*change, name] if len(change) == 1 else [name, *change]
    job = mpirun(diderot, "-n", 1, DIDEROT, "run", name, ":", "-n", 1, DIDEROT, "run", *second, status=1)
    assert message in job.stderr
