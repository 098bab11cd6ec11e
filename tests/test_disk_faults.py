"""A full disk or a kill, at any call that changes a file, loses nothing, and the next run works.

strace lists those calls in a run with no fault, and then injects the fault at each in turn.
"""

import json
import re
import resource
import shutil
import subprocess
from collections import Counter

import nrrd
import numpy as np
import pytest
from harness import DIDEROT

pytestmark = pytest.mark.unsanitized  # the leak checker cannot run under strace

CHANGES = "openat,write,pwrite64,linkat,unlinkat,?link,?unlink,?rename,?renameat,renameat2,?mkdir,mkdirat"
# Without access to /proc, files have a name from the start, as they do on file systems such as NFS.
NAMED = ["-e", "inject=?access,faccessat:error=ENOENT"]
FAULTS = {"kill": "signal=KILL:when={}", "full": "error=ENOSPC:when={}"}
GRID = """#version 2.0
input int n = 40;
strand S(int i, int j) { output vec3 v = [sin(i*n), cos(j), n]; update { stabilize; } }
create_array { S(i, j) | i in 0..n-1, j in 0..n-1 }
"""
RUN = "run --threads=1 --cache=../cache ../grid.diderot"
# Each writes one result with the setting in braces at 1, and a larger one at 2.
WRITERS = {
    **{
        extension: f"{RUN} -n 3{{}} -o out.{extension}"
        for extension in ["nrrd", "nii", "nii.gz", "vti", "npy", "txt", "csv", "vtp", "png", "ppm"]
    },
    **{
        f"mesh.{extension}": f"contour --threads=1 ../noise.nrrd --level 0.{{}} -o out.{extension}"
        for extension in ["vtp", "ply", "obj", "stl", "csv"]
    },
    "graph": "extrema --threads=1 ../noise{}.nrrd -o out.extrema",
    "streamed graph": "extrema --threads=1 --memory=100K ../noise{}.nrrd -o out.extrema",
    "picture": "render --threads=1 --cache=../cache ../noise.nrrd --size 4{} -o out.png",
    "report": "trace ../{}.trace -o out.html",
}


def quick_or_slow(names, *quick):
    return [pytest.param(name, marks=[pytest.mark.slow] * (name not in quick)) for name in names]


each_fault = pytest.mark.parametrize("fault", FAULTS)


class Work:
    """Runs `diderot` in a folder that holds only what it writes."""

    def __init__(self, diderot, flags=()):
        self.top, self.folder, self.flags = diderot.folder, diderot.folder / "work", list(flags)
        self.folder.mkdir()
        diderot.write(GRID, "grid.diderot")
        for seed, name in enumerate(["noise", "noise1", "noise2"]):
            diderot.image(f"{name}.nrrd", np.random.default_rng(seed).random((12, 12, 12), np.float32))

    def start(self, *command, **more):
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True, timeout=60, check=False, **more)

    def run(self, line):
        done = self.start(DIDEROT, *line.split())
        assert (done.returncode, "error" in done.stderr) == (0, False), done.stderr
        return self.files()

    def traced(self, line, *flags):
        calls = f"trace={CHANGES},?access,faccessat"
        return self.start("strace", "-o", "../calls", "-e", calls, *self.flags, *flags, DIDEROT, *line.split())

    def files(self):
        paths = [path for path in self.folder.rglob("*") if path.is_file()]
        return {str(path.relative_to(self.folder)): path.read_bytes() for path in paths}

    def restore(self, files):
        shutil.rmtree(self.folder)
        self.folder.mkdir()
        for name, contents in files.items():
            (self.folder / name).parent.mkdir(exist_ok=True)
            (self.folder / name).write_bytes(contents)
            (self.folder / name).chmod(0o600)

    def strikes(self, line, fault):
        """Each is a function that runs the command, with the fault at one call."""
        before, counts, points = self.files(), Counter(), []
        assert self.traced(line).returncode == 0
        self.restore(before)
        for call, arguments in re.findall(r"^(\w+)\((.*)", (self.top / "calls").read_text(), re.M):
            counts[call] += 1
            reads = "access" in call or (call == "openat" and not re.search("O_CREAT|O_TMPFILE", arguments))
            prints = call == "write" and arguments[:2] in ("1,", "2,")
            if not (reads or prints or (fault == "full" and "unlink" in call)):
                points.append((call, counts[call]))
        assert len(points) >= 3
        return [lambda point=point: self.strike(line, fault, *point) for point in points]

    def strike(self, line, fault, call, number):
        done = self.traced(line, "-e", f"inject={call}:{FAULTS[fault].format(number)}")
        assert done.returncode in ((-9,) if fault == "kill" else (0, 1)), done.stderr
        if done.returncode == 1:
            assert "No space left on device" in done.stderr
        return done

    def each_strike(self, line, fault):
        """Yields after each, which starts from the files that are here now."""
        before = self.files()
        for strike in self.strikes(line, fault):
            self.restore(before)
            yield strike


@pytest.fixture
def work(diderot):
    return Work(diderot)


def visible(files):
    return {name: contents for name, contents in files.items() if ".diderot-" not in name}


def old_and_new(work, line):
    """The files that each setting gives. The old ones are left in place."""
    if "trace" in line:
        for number in (1, 2):
            work.run(f"run --trace=../{number}.trace ../grid.diderot -n {number} -o /dev/null")
    new, old = work.run(line.format(2)), work.run(line.format(1))
    assert old != new
    return old, new


def check_replacement(work, line, fault):
    old, new = old_and_new(work, line)
    for strike in work.each_strike(line.format(2), fault):
        status = strike().returncode
        if fault == "full":
            assert work.files() == (old if status else new)
        else:
            assert visible(work.files()) == old
            assert len(work.files()) <= len(old) + 1
        assert work.run(line.format(2)) == new


@each_fault
@pytest.mark.parametrize("writer", quick_or_slow(WRITERS, "nrrd"))
def test_output(work, writer, fault):
    check_replacement(work, WRITERS[writer], fault)


@each_fault
def test_output_with_a_name_from_the_start(diderot, fault):
    check_replacement(Work(diderot, NAMED), WRITERS["npy"], fault)


@each_fault
def test_checkpoint(work, fault):
    (work.top / "count.diderot").write_text(GRID.replace("stabilize;", "v += v; if (v[2] > 1e6) { stabilize; }"))
    line = "run --threads=1 --cache=../cache --checkpoint=run.checkpoint ../count.diderot -l {}"
    new = work.run(line.format(2))
    work.restore({})
    old = work.run(line.format(1))
    for strike in work.each_strike(line.format(2), fault):
        has_failed = strike().returncode != 0
        assert visible(work.files()) == (old if has_failed else new)
        assert work.run(line.format(2)) == new


def test_a_killed_writer_leaves_no_part_of_a_file(work):
    work.run(f"{RUN} -o /dev/null")
    work.strike(f"{RUN} -o out.nrrd", "kill", "write", 2)
    assert work.files() == {}


@each_fault
def test_detached_header_always_matches_its_data(work, fault):
    line = f"{RUN} -n 1{{}} -o out.nhdr"
    _, new = old_and_new(work, line)
    for strike in work.each_strike(line.format(2), fault):
        strike()
        samples = nrrd.read(str(work.folder / "out.nhdr"))[0]
        assert samples.shape[1] in (11, 12)
        assert (samples[2] == samples.shape[1]).all()
        assert work.run(line.format(2)) == new


@pytest.mark.parametrize("writer", quick_or_slow(WRITERS, "nii.gz", "streamed graph"))
def test_limit_on_file_sizes(work, writer):
    line = WRITERS[writer]
    old, _ = old_and_new(work, line)
    done = work.start(
        DIDEROT, *line.format(2).split(), preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
    )
    assert (done.returncode, work.files()) == (1, old)
    assert "File too large" in done.stderr


@pytest.mark.parametrize("fault", quick_or_slow(FAULTS, "full"))
def test_stats(work, fault):
    line = "run --threads=1 --cache=../cache --stats=stats.json ../grid.diderot -n {} -o /dev/null"
    work.run(line.format(1))
    for strike in work.each_strike(line.format(2), fault):
        counts = (1, 4) if strike().returncode else (4,)
        assert json.loads(work.files()["stats.json"])["strands"] in counts
        assert [json.loads(text)["strands"] for text in work.run(line.format(2)).values()] == [4]


@pytest.mark.parametrize("fault", quick_or_slow(FAULTS, "kill"))
def test_cache(work, fault):
    line = "run --threads=1 --cache=cache --stats=../stats.json {} ../grid.diderot -o ../out.nrrd"
    old = work.run(line.format("--lanes=1"))
    wanted = (work.top / "out.nrrd").read_bytes()
    for strike in work.each_strike(line.format("--lanes=4"), fault):
        strike()
        assert len(work.files()) <= len(old) + 1
        assert list(visible(files := work.run(line.format("--lanes=4")))) == list(files)
        assert old.items() <= files.items() or files.keys() == old.keys()  # two keys may share a file
        assert (work.top / "out.nrrd").read_bytes() == wanted


@pytest.mark.parametrize("fault", quick_or_slow(FAULTS, "full"))
def test_trace_is_readable_as_far_as_it_got(work, fault):
    line = "run --threads=1 --cache=../cache --trace=out.trace --trace-detail=timeline ../grid.diderot -o out.nrrd"
    wanted = work.run(line)["out.nrrd"]
    for strike in work.each_strike(line, fault):
        strike()
        assert work.files()["out.nrrd"] == wanted
        done = work.start(DIDEROT, "trace", "out.trace")
        assert done.returncode == 0 or len(work.files()["out.trace"]) <= 16, done.stderr
        assert work.run(line).keys() == {"out.trace", "out.nrrd"}


def results(files):
    """Of a sweep, without its bookkeeping and its times."""
    index = re.sub(rb",[0-9.]+,1\n", b"\n", files["sweep/index.csv"])
    return {name: None if ".sweep" in name else contents for name, contents in files.items()} | {
        "sweep/index.csv": index
    }


@pytest.mark.parametrize("fault", quick_or_slow(FAULTS, "kill"))
@pytest.mark.parametrize("start", quick_or_slow(["empty", "resumed"], "resumed"))
def test_sweep(work, start, fault):
    line = "sweep --threads=1 --cache=../cache ../grid.diderot -n 2,3 -o sweep"
    wanted = work.run(line)
    work.restore({name: wanted[name] for name in wanted if start == "resumed" and "0001" not in name})
    stored = work.files()
    for strike in work.each_strike(line, fault):
        strike()
        assert all(work.files()[name] == stored[name] for name in stored if "0000" in name)
        assert start == "empty" or work.files()["sweep/index.csv"].count(b"\n") == 3
        assert results(work.run(line)) == results(wanted)
