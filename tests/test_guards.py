"""memory-limit, time-limit and files=off on the command line, on the CPU and on devices."""

import bz2
import csv
import os

import numpy as np
import pytest
from guard_programs import ENDLESS, GREEDY, HUGE, SMALL_WORK, large_program, program
from test_devices import device  # noqa: F401

slow, unsanitized = pytest.mark.slow, pytest.mark.unsanitized
AMPLE = ["--time-limit=600", "--memory-limit=64M", "--files=off"]


def sample(programs, *quick):
    return [pytest.param(source, id=name, marks=[] if name in quick else [slow]) for name, source in programs.items()]


def check_stops(diderot, source, guard, message):
    """The first run also fills the code cache, so the second spends its time in the program."""
    assert diderot.run(source, "-n", 3, options=AMPLE).output("out")[0] == SMALL_WORK
    assert message in diderot.run(source, "-n", HUGE, options=[guard], status=1).stderr


# test_guards_python.py runs all of these by default, which is cheaper in one process.
@pytest.mark.parametrize("source", sample(ENDLESS, "update", "reduction"))
def test_time_limit(diderot, source):
    check_stops(diderot, source, "--time-limit=0.1", "out of time (time-limit=0.1)")


@pytest.mark.parametrize("source", sample(GREEDY, "doubling", "new"))
def test_memory_limit(diderot, source):
    check_stops(diderot, source, "--memory-limit=16M", "(memory-limit=16M)")


@unsanitized
@pytest.mark.parametrize("source", sample(ENDLESS, "update"))
def test_time_limit_on_a_device(device, source):  # noqa: F811
    check_stops(device, source, "--time-limit=1", "out of time (time-limit=1)")


@slow
@pytest.mark.parametrize("source", sample(GREEDY))
def test_memory_limit_on_a_device(device, source):  # noqa: F811
    check_stops(device, source, "--memory-limit=16M", "(memory-limit=16M)")


@slow
def test_a_long_loop_on_a_device_is_repeated_until_it_ends(device):  # noqa: F811
    n = 20000
    total = (n * (n + 1) // 2) ** 2
    assert device.run(ENDLESS["update"], "-n", n).output("out").astype(np.uint32).tolist() == [total % 2**32] * 4


FOREVER = """#version 2.0
strand S(int i) { output int n = 0; update { n += 1; } }
create_collection { S(i) | i in 0..0 }"""


@unsanitized
def test_snapshots_count_against_the_time(diderot):
    assert "out of time" in diderot.run(FOREVER, "-s", 1, options=["--time-limit=0.3"], status=1).stderr


def test_garbage_does_not_count(diderot):
    source = program(
        state="int step = 0;",
        update="int[] s = {k | k in step..step + 1999}; out = s[n]; step += 1; if (step == 400) stabilize;",
    )
    assert diderot.run(source, "-n", 5, options=["--memory-limit=6M"]).output("out").tolist() == [404] * 4


@pytest.mark.parametrize("text", ["memory-limit=0", "memory-limit=5X", "time-limit=0", "time-limit=nan", "files=no!"])
@unsanitized
def test_bad_values(diderot, text):
    assert f"option '{text.split('=')[0]}': expected" in diderot.command("check", f"--{text}", "x", status=2).stderr


def test_a_later_option_cannot_loosen(diderot):
    options = ["--memory-limit=16M", "--memory-limit=1T"]
    assert "(memory-limit=16M)" in diderot.run(GREEDY["strands"], "-n", HUGE, options=options, status=1).stderr


# ---- Compiling ----


def test_checking_is_bounded(diderot):
    name = diderot.write(large_program(3000))
    assert "(memory-limit=1M)" in diderot.command("check", "--memory-limit=1M", name, status=1).stderr
    assert "out of time" in diderot.command("check", "--time-limit=1e-9", name, status=1).stderr


@unsanitized
def test_code_generation_is_bounded(diderot):
    """The process also ends well while LLVM is still at work."""
    source = large_program(600)
    assert "generating code needs" in diderot.run(source, "-n", 3, options=["--memory-limit=60M"], status=1).stderr
    assert "out of time" in diderot.run(source, "-n", 3, options=["--time-limit=0.5"], status=1).stderr


# ---- Files ----

HEADER = "NRRD0004\ntype: uchar\ndimension: 1\nsizes: {size}\nencoding: {encoding}\n"
READERS = {
    "image": program('image(1)[] img = load_image("{file}");', update="out = size(img)[0]; stabilize;"),
    "default": program('input image(1)[] img = load_image("{file}");', update="out = size(img)[0]; stabilize;"),
    "sequence": program('int[] s = load_sequence("{file}");', update="out = length(s); stabilize;"),
    "default sequence": program('input int[] s = load_sequence("{file}");', update="out = length(s); stabilize;"),
}


@pytest.mark.parametrize("source", sample(READERS, "image", "default sequence"))
def test_a_program_reads_no_file(diderot, source):
    diderot.write(HEADER.format(size=5, encoding="raw") + "\n12345", "there.nrrd")
    there, absent = source.replace("{file}", "there.nrrd"), source.replace("{file}", "other.nrrd")
    assert diderot.run(there, "-n", 3).output("out")[0] == 5
    refusal = diderot.run(there, "-n", 3, options=["--files=off", "--files=on"], status=1).stderr
    assert "there.nrrd: not read, because of files=off" in refusal
    assert diderot.run(absent, "-n", 3, options=["--files=off"], status=1).stderr == refusal.replace("there", "other")


@unsanitized
def test_other_commands_read_no_file(diderot):
    """Each would complain of a damaged file."""
    diderot.write("NRRD0004\nnonsense\n", "bad.nrrd")
    name = diderot.write(READERS["image"].replace("{file}", "bad.nrrd"))
    diderot.command("emit", "llvm", name, status=1)
    diderot.command("emit", "llvm", "--files=off", name)
    swept = diderot.command("sweep", "--files=off", name, "-n", 3, "-o", "cases", status=1)
    assert "bad.nrrd: not read, because of files=off" in swept.stderr
    assert "does not suit the REPL" in diderot.command("repl", "--files=off", status=2).stderr


def test_the_hosts_file_is_read_but_none_that_it_names(diderot):
    source = READERS["default"].replace("{file}", "default.nrrd")
    diderot.image("whole.nrrd", np.arange(5, dtype=np.int32))
    assert diderot.run(source, "-n", 3, "-img", "whole.nrrd", options=["--files=off"]).output("out")[0] == 5
    diderot.write("secret", "secret.txt")
    diderot.write(HEADER.format(size=6, encoding="raw") + "data file: secret.txt\n", "a.nhdr")
    diderot.write("NDims = 1\nDimSize = 6\nElementType = MET_UCHAR\nElementDataFile = secret.txt\n", "a.mhd")
    for header in ("a.nhdr", "a.mhd"):
        diderot.command("info", header)
        assert "secret.txt: not read, because" in diderot.command("info", "--files=off", header, status=1).stderr


@unsanitized
def test_loading_is_bounded(diderot):
    size = 900 * 2**20
    (diderot.folder / "bomb.nrrd").write_bytes(
        f"{HEADER.format(size=size, encoding='bzip2')}\n".encode() + bz2.compress(bytes(2**20)) * 900
    )
    assert "out of time" in diderot.command("info", "--time-limit=0.05", "bomb.nrrd", status=1).stderr
    diderot.image("large.nrrd", np.zeros((2000, 1000), np.uint8))
    assert "(memory-limit=1M)" in diderot.command("info", "--memory-limit=1M", "large.nrrd", status=1).stderr
    np.savetxt(diderot.folder / "points.csv", np.zeros((100000, 3)), "%d", ",", header="x,y,z", comments="")
    halos = diderot.command("halos", "--memory-limit=1M", "points.csv", "-b", 1, status=1)
    assert "points.csv" in halos.stderr
    assert "(memory-limit=1M)" in halos.stderr


@pytest.mark.parametrize("has_writer", [False, True])
def test_a_silent_pipe_is_not_awaited(diderot, has_writer):
    os.mkfifo(diderot.folder / "pipe")
    writer = os.open(diderot.folder / "pipe", os.O_RDWR) if has_writer else None
    assert "out of time" in diderot.command("info", "--time-limit=0.1", "pipe", status=1).stderr
    if writer:
        os.close(writer)


# ---- Sweeps ----


@pytest.mark.parametrize(
    ("source", "guard", "message"),
    [
        pytest.param(ENDLESS["globals"], "--time-limit=1", "out of time", marks=unsanitized),
        (
            program('initialize { foreach (int k in 1..n) { print("a line of some length"); } }', update="stabilize;"),
            "--memory-limit=4M",
            "(memory-limit=4M)",
        ),
    ],
    ids=["time", "prints"],
)
def test_each_case_of_a_sweep_has_the_limits(diderot, source, guard, message):
    diderot.command("sweep", guard, diderot.write(source), "-n", 3, HUGE, 4, "-o", "cases", status=1)
    with (diderot.folder / "cases/index.csv").open(newline="") as index:
        rows = list(csv.DictReader(index))
    assert [row["status"] for row in rows] == ["ok", "failed", "ok"]
    assert message in rows[1]["error"]
