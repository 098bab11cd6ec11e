"""A run that is stopped and resumed ends as one that was not; a file of another run, or a bad one, is refused."""

import dataclasses
import signal
import subprocess
import time
import zlib

import checkpoint_file as cf
import nrrd
import numpy as np
import pytest
from checkpoint_programs import (
    CHECKPOINT,
    COLONY,
    HAIL_COLLECTION,
    HAIL_GRID,
    STRANDS,
    assert_hail_is_right,
    colony_arguments,
    hailstone,
    signal_while_printing,
    take_outputs,
    write_scattered_hail,
)
from harness import DIDEROT, Diderot

slow = pytest.mark.slow


@pytest.fixture
def diderot(tmp_path):
    """With one code cache for all these tests, which run few programs many times."""
    return Diderot(tmp_path)


def file_of(diderot):
    return diderot.folder / "run.checkpoint"


# ---- Independent strands ----


def test_the_file_holds_what_the_manual_says(diderot):
    result = diderot.run(HAIL_COLLECTION, "-l", 30, options=[CHECKPOINT])
    assert "a higher limit resumes from run.checkpoint at step 30" in result.stderr
    found = cf.read(file_of(diderot))
    expected = [hailstone(number, 30, may_die=True)[0] for number in range(STRANDS)]
    for strand in expected:
        strand.state = {each.name: strand.state[each.name] for each in cf.held_by(found, strand.stage)}
    assert found.strands == expected
    assert [each.name for each in found.variables if each.is_kept] == ["steps", "parity", "odd"]
    active, stable = (sum(strand.stage == stage for strand in expected) for stage in (cf.ACTIVE, cf.STABLE))
    assert tuple(found.run.values()) == (True, False, 30, 30, STRANDS, active, stable, len(result.stdout))
    assert found.facts["source"] == HAIL_COLLECTION

    rest = diderot.run(HAIL_COLLECTION, options=[CHECKPOINT, "--lanes=1", "--threads=3"])
    assert result.stdout + rest.stdout == assert_hail_is_right(rest, HAIL_COLLECTION)
    assert not file_of(diderot).exists()


@pytest.mark.parametrize(
    ("source", "options"),
    [
        pytest.param(HAIL_GRID, ["--threads=3", "--order=morton"], id="grid"),
        pytest.param(HAIL_COLLECTION, ["--lanes=1"], id="collection"),
        pytest.param(HAIL_GRID, ["--lanes=16", "--tile=8x2"], id="wide", marks=slow),
        pytest.param(HAIL_COLLECTION, ["--lanes=4", "--threads=5"], id="narrow", marks=slow),
    ],
)
def test_a_file_from_elsewhere_resumes(diderot, source, options):
    write_scattered_hail(diderot, source)
    result = diderot.run(source, options=[CHECKPOINT, *options])
    assert "resuming from run.checkpoint at step 100" in result.stderr
    assert result.stdout == assert_hail_is_right(result, source)


def test_what_a_file_holds_is_not_computed_again(diderot):
    write_scattered_hail(diderot, HAIL_GRID)
    found = cf.read(file_of(diderot))
    done, going = (next(strand for strand in found.strands if strand.stage == s) for s in (cf.STABLE, cf.ACTIVE))
    done.state["steps"], going.state["n"], going.state["steps"] = -7, 4, 500
    cf.write(file_of(diderot), found)
    steps = diderot.run(HAIL_GRID, options=[CHECKPOINT]).output("steps").ravel()
    assert (steps[done.id], steps[going.id]) == (-7, 502)


def test_no_snapshot_or_limit_lies_behind_a_strand(diderot):
    write_scattered_hail(diderot, HAIL_GRID)
    result = diderot.run(HAIL_GRID, "-l", 99, options=[CHECKPOINT], status=1)
    assert "it has reached step 100, but the limit is 99" in result.stderr
    result = diderot.run(HAIL_GRID, "-s", 40, "-l", 125, options=[CHECKPOINT])
    assert sorted(path.name for path in diderot.folder.glob("steps-*")) == ["steps-0120.nrrd", "steps-0125.nrrd"]
    expected = [hailstone(number, 120)[0].state["steps"] for number in range(STRANDS)]
    assert result.output("steps-0120").ravel().tolist() == expected


RENDER = """#version 2.0
input int side = 300;
strand S(int x, int y) {
  output int n = 0;
  update {
    n += 1;
    if (n < 1000 + (x*y) % 500) { continue; }
    if (x % 3 == 0) { print(x, " ", y, "\\n"); }
    stabilize;
  }
}
create_array { S(x, y) | y in 0..side-1, x in 0..side-1 }"""


def test_a_render_that_is_killed_outright_resumes(diderot):
    """Nobody reads its prints, which come out at the end, so it cannot finish before it is killed."""
    command = [DIDEROT, "run", CHECKPOINT, "--checkpoint-every=0.002", "--threads=2", diderot.write(RENDER)]
    with subprocess.Popen(command, cwd=diderot.folder, stdout=subprocess.PIPE) as run:
        while not file_of(diderot).exists() and run.poll() is None:
            time.sleep(0.001)
        run.kill()
    assert run.returncode == -signal.SIGKILL
    result = diderot.run(RENDER, options=[CHECKPOINT, "--checkpoint-every=0.02", "--threads=3", "--tile=1x8"])
    y, x = np.indices((300, 300))
    steps = 1000 + x * y % 500
    assert "resuming from" in result.stderr
    assert np.array_equal(result.output("n"), steps)
    order = np.argsort(steps, axis=None, kind="stable")
    assert result.stdout.splitlines() == [f"{n % 300} {n // 300}" for n in order if n % 3 == 0]


# ---- Strands that step together ----


def test_a_colony_resumes_with_other_lanes_and_threads(diderot):
    arguments = [*colony_arguments(diderot), "-name", "hive", "-s", 4]
    whole = diderot.run(COLONY, *arguments)
    expected = take_outputs(diderot)
    assert whole.stderr.count("was clamped") == 1

    first = diderot.run(COLONY, *arguments, "-l", 4, options=[CHECKPOINT, "--threads=3"])
    found = cf.read(file_of(diderot))
    assert {strand.stage for strand in found.strands} == {cf.NEW, cf.ACTIVE, cf.STABLE}
    assert len(found.strands) < found.run["created"] > 150
    values = {variable.name: value for variable, value in found.globals}
    assert values.keys() == {"reach", "step", "history", "mood", "grew"}
    assert (values["step"], values["mood"], values["reach"]) == (4, "wild", pytest.approx(0.2 * 0.97**4))
    assert found.facts["input 'ground'"] == "9 float64 samples with CRC-32 {:08x}".format(
        zlib.crc32(np.array([n * n % 7 for n in range(9)], "<f8").tobytes())
    )

    second = diderot.run(COLONY, *arguments, "-l", 12, options=[CHECKPOINT, "--lanes=1", "--threads=2"])
    third = diderot.run(COLONY, *arguments, "-seeds", 150, options=[CHECKPOINT])
    assert take_outputs(diderot) == expected
    assert first.stdout + second.stdout + third.stdout == whole.stdout
    assert [part.stderr.count("was clamped") for part in (first, second, third)] == [1, 0, 0]


@pytest.mark.parametrize(
    "number", [signal.SIGTERM, pytest.param(signal.SIGINT, marks=slow), pytest.param(signal.SIGHUP, marks=slow)]
)
def test_a_signal_saves_the_run_and_ends_it(diderot, number):
    arguments = [diderot.write(COLONY), *colony_arguments(diderot), "-talk", "5,0", "-s", "5"]
    whole = diderot.command("run", *arguments)
    expected = take_outputs(diderot)
    twice = [("talking 5000", number)] if number == signal.SIGTERM else []
    status, printed, errors = signal_while_printing(diderot, [CHECKPOINT, *arguments], [("step 5", number), *twice])
    assert status == -number
    assert "interrupted; the same command resumes from run.checkpoint at step 5" in errors
    assert not (diderot.folder / "pos.nrrd").exists()
    assert printed + diderot.command("run", CHECKPOINT, *arguments).stdout == whole.stdout
    assert take_outputs(diderot) == expected


def test_a_kill_loses_only_what_came_after_the_checkpoint(diderot):
    arguments = [diderot.write(COLONY), *colony_arguments(diderot), "-talk", "3,9"]
    whole = diderot.command("run", *arguments)
    expected = take_outputs(diderot)
    signals = [("step 3", signal.SIGUSR1), ("step 9", signal.SIGKILL)]
    status, printed, _ = signal_while_printing(diderot, [CHECKPOINT, *arguments], signals)
    assert status == -signal.SIGKILL
    assert cf.read(file_of(diderot)).run["steps"] == 3
    diderot.write(printed, "log")
    diderot.command("run", CHECKPOINT, *arguments, "-print", "log")
    assert (diderot.folder / "log").read_text() == whole.stdout
    assert take_outputs(diderot) == expected


def test_a_run_goes_on_without_room_for_checkpoints(diderot):
    """test_disk_faults.py strikes at each call that writes one."""
    arguments = [diderot.write(RENDER), "-o", "/dev/null", "-print", "/dev/null"]
    diderot.command("run", CHECKPOINT, *arguments, "-l", 1)
    last = file_of(diderot).read_bytes()
    command = ["prlimit", "--fsize=1000", DIDEROT, "run", CHECKPOINT, "--checkpoint-every=0.002", "--threads=1"]
    errors = diderot.command(*command[1:], *arguments, "-l", 1400, executable=command[0], status=1).stderr
    assert "no checkpoint was written, but the run goes on: run.checkpoint: cannot write: File too large" in errors
    assert "error: no checkpoint was written: run.checkpoint" in errors
    assert file_of(diderot).read_bytes() == last


# ---- Refusals ----

SMALL = """#version 2.0
const int size = 3;
input real rate = 0.5;
input string label = "a";
input real[] weights = load_sequence("weights.nrrd");
input image(2)[] picture = load_image("picture.nrrd");
image(1)[] ramp = load_image("ramp.nrrd");
int step = 0;
strand S(int i) {
  output real x = 0;
  string word = label;
  update { x += rate*weights[i] + (tent ⊛ picture)([1, 1]) + (tent ⊛ ramp)(1);
           if (step == 4 && word == label) { stabilize; } }
}
update { step += 1; }
create_array { S(i) | i in 0..size-1 }"""


@pytest.fixture
def small(diderot):
    """Stopped at step 2."""
    nrrd.write(str(diderot.folder / "weights.nrrd"), np.arange(4.0))
    diderot.image("ramp.nrrd", np.arange(4.0))
    diderot.image("picture.nrrd", np.ones((4, 3), np.uint8))
    diderot.run(SMALL, "-l", 2, options=[CHECKPOINT])
    return diderot


def refusal(diderot, *arguments, source=SMALL, options=()):
    before = file_of(diderot).read_bytes()
    errors = diderot.run(source, *arguments, options=[CHECKPOINT, *options], status=1).stderr
    assert file_of(diderot).read_bytes() == before
    assert errors.count("\n") == 1
    return errors.strip().partition("cannot resume from run.checkpoint: ")[2]


def test_another_run_is_refused_with_what_differs(small):
    assert refusal(small, source=SMALL.replace("== 4", "== 5")).endswith("the sources differ from line 13 on")
    assert refusal(small, options=["-Csize=2"]).endswith("option 'const' was not given, but is now size=2")
    assert refusal(small, "-rate", 0.25, "-label", "b") == (
        "it is of another run: input 'rate' was 0.5, but is now 0.25; input 'label' was 1:a, but is now 1:b"
    )
    nrrd.write(str(small.folder / "weights.nrrd"), np.arange(5.0))
    small.image("picture.nrrd", np.eye(4, 3, dtype=np.uint8))
    small.image("ramp.nrrd", np.arange(4.0), affine=[[2, 0], [0, 1]])
    differences = refusal(small).split("; ")
    assert len(differences) == 3
    assert "input 'weights' was 4 elements" in differences[0]
    assert differences[1].endswith(f"is now 4x3 uint8 samples with CRC-32 {zlib.crc32(np.eye(3, 4, dtype='u1')):08x}")
    assert differences[2] == "the affine of file 'ramp.nrrd' was 1 0, but is now 2 0"


@slow
def test_another_precision_is_refused(small):
    assert refusal(small, options=["--double"]) == "it is of another run: option 'double' was off, but is now on"
    assert refusal(small, options=["--long-int"]) == "it is of another run: option 'long-int' was off, but is now on"


def test_an_output_in_place_of_the_file_is_not_removed(small):
    file_of(small).rename(small.folder / "x.nrrd")
    assert small.run(SMALL, options=["--checkpoint=x.nrrd"]).output("x").tolist() == [10, 12.5, 15]


def test_a_damaged_file_is_refused(small):
    data, blocks = file_of(small).read_bytes(), cf.split(file_of(small).read_bytes())
    for damaged, message in [
        (b"notes of mine\n" * 3, "it is not a checkpoint"),
        (data[:16] + b"\2" + data[17:], "its format has version 2, but this release reads only version 1"),
        (data[:-30], "it is damaged: it is cut short"),
        (data[:-35] + bytes([data[-35] ^ 1]) + data[-34:], "it is damaged: a checksum is wrong"),
        (cf.join(blocks[:4] + blocks[5:]), "it is damaged: it has too few blocks, or too many"),
    ]:
        file_of(small).write_bytes(damaged)
        assert refusal(small) == message


def test_a_file_that_lies_is_refused(small):
    sound = cf.read(file_of(small))
    first, second, third = sound.strands
    for changes, message in [
        ({"strands": [first, second, second]}, "it holds a strand twice"),
        ({"strands": [first, second, dataclasses.replace(third, id=3)]}, "a strand's id is too high"),
        ({"strands": [first, second]}, "its strands are not as many as it says"),
        (
            {"run": sound.run | {"active": 2}, "strands": [first, second]},
            "its counts of strands do not suit the program",
        ),
        ({"globals": []}, "it has no 'step'"),
        ({"globals": [(cf.Variable("step", cf.REAL), 2.0)]}, "its 'step' is no int"),
        ({"variables": sound.variables[1:]}, "it has no 'i'"),
    ]:
        cf.write(file_of(small), dataclasses.replace(sound, **changes))
        assert refusal(small) == f"it is damaged: {message}"


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (["--checkpoint"], 2, "needs a value: --checkpoint=FILE"),
        (["--checkpoint-every=5"], 2, "needs --checkpoint=FILE"),
        ([CHECKPOINT, "--checkpoint-every=soon"], 2, "expected seconds"),
        (["--checkpoint=."], 2, "must be a plain file"),
        (["--checkpoint=missing/run.checkpoint"], 1, "cannot write in the folder missing/"),
        ([CHECKPOINT, "--watch"], 2, "does not go with option 'watch'"),
        ([CHECKPOINT, "--device=opencl"], 2, "checkpoints have no form for an OpenCL device"),
        ([CHECKPOINT, "--trace=run.trace"], 2, "checkpoints do not go with option 'trace'"),
    ],
)
@pytest.mark.unsanitized
def test_what_cannot_work_is_refused_before_the_run(diderot, options, status, message):
    result = diderot.run(HAIL_GRID, options=options, status=status)
    assert message in result.stderr
    assert not result.stdout


def test_a_run_whose_output_cannot_be_saved_is_kept(diderot):
    name = diderot.write("""#version 2.0
        strand S(int i) { output int n = 0; update { n += i; print("step "); if (n >= 3*i) stabilize; } }
        create_array { S(i) | i in 1..2 }""")
    failed = diderot.command("run", "--checkpoint=run.checkpoint", name, "-o", "/dev/full", status=1)
    assert (failed.stdout.count("step"), "is kept in run.checkpoint" in failed.stderr) == (6, True)
    again = diderot.command("run", "--checkpoint=run.checkpoint", name)
    assert (again.stdout, again.output("n").tolist()) == ("", [3, 6])
    assert not (diderot.folder / "run.checkpoint").exists()
