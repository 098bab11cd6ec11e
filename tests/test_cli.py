"""The `diderot` command, as a user at a shell meets it."""

import json
import os
import pty
import re
import select
import signal
import subprocess

import numpy as np
import pytest
from harness import DIDEROT, ROOT, read_nrrd

# Strand i holds gain·k after step k, and stabilizes in step i + 1.
COUNT = """#version 1.0
input real gain ("how far a step goes") = 1;
strand S(int i) {
  int k = 0;
  output real x = 0;
  update { k += 1; x += gain; if (k > i) stabilize; }
}
initially [ S(i) | i in 0..4 ];
"""
COLLECTION = COUNT.replace("[ S(i) | i in 0..4 ]", "{ S(i) | i in 0..4 }")

ENDLESS = """#version 1.0
strand S(int i) {
  output real x = i;
  update { x = cos(x); if (i == 0 || x > 2) stabilize; }
}
initially [ S(i) | i in 0..3 ];
"""

TWO_OUTPUTS = """#version 1.0
input int most = 2;
strand S(int i) {
  output int id = i;
  output int{} below = {};
  update { if (length(below) == min(i, most)) stabilize; below = below @ length(below); }
}
initially { S(i) | i in 0..2 };
"""

PROBE = """#version 1.0
input image(2)[] img ("the scan");
field#0(2)[] F = tent ⊛ img;
strand S(int i) { output real v = F([i + 0.5, 0.5]); update { stabilize; } }
initially [ S(i) | i in 0..1 ];
"""


def echo(declarations, printed):
    """A program that prints some values once."""
    return f"""#version 1.0
{declarations}
strand S(int i) {{ output int x = 0; update {{ print({printed}); stabilize; }} }}
initially [ S(i) | i in 0..0 ];
"""


def written(diderot):
    return sorted(path.name for path in diderot.folder.iterdir() if path.suffix != ".diderot")


# ---- The command itself ----


def test_version_is_the_projects(diderot):
    version = re.search(r"\bversion: '(.*)'", (ROOT / "meson.build").read_text())[1]
    assert diderot.command("--version").stdout == f"diderot {version}\n"


def test_help_and_manual_list_the_same_options(diderot):
    text = diderot.command("--help").stdout
    assert diderot.command("run", "-h").stdout == diderot.command(status=2).stderr == text
    manual = (ROOT / "docs/command-line.md").read_text()
    assert set(re.findall(r"^  --([a-z-]+)", text, re.M)) == set(re.findall(r"^\| `--([a-z-]+)", manual, re.M))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("rnu test.diderot", "did you mean 'run'?"),
        ("test.diderot", "did you mean 'diderot run test.diderot'?"),
        ("run", "needs a program's file"),
        ("check --double", "needs a program's file"),
        ("emit", "needs a stage"),
        ("emit test.diderot", "expects ein, scalar, llvm, asm, spirv or ptx"),
        ("run --thread=2 test.diderot", "did you mean 'threads'?"),
        ("run --threads 2 test.diderot", "needs a value: threads=N"),
        ("run --threads=4294967297 test.diderot", "from 1 to 1024, found '4294967297'"),
        ("run --lanes=3 test.diderot", "expected 1, 4, 8 or 16, found '3'"),
        ("run --tile=4 test.diderot", "such as 4x2"),
        ("run --order=hilbert test.diderot", "rows or morton"),
        ("run --double=maybe test.diderot", "on or off"),
        ("run --cpu=abacus test.diderot", "abacus"),
        ("run -Cn test.diderot", "NAME=VALUE"),
        ("run -o x.nrrd test.diderot", "come after its file"),
    ],
)
def test_wrong_command_line(diderot, words, message):
    diderot.write(COUNT)
    assert message in diderot.command(*words.split(), status=2).stderr
    assert written(diderot) == []


def test_unreadable_sources(diderot):
    (diderot.folder / "scan.nrrd").write_bytes(b"NRRD\0")
    assert "absent.diderot: No such file" in diderot.command("run", "absent.diderot", status=1).stderr
    assert "Is a directory" in diderot.command("run", ".", status=1).stderr
    assert "found a NUL at byte 4" in diderot.command("run", "scan.nrrd", status=1).stderr
    assert "test.diderot:1:1: error:" in diderot.check("", status=1).stderr


def test_check_reports_every_file_and_runs_none(diderot):
    files = [
        diderot.write(COUNT.replace("x += gain", f"x += {name}"), f"{name}.diderot") for name in ("a", "gain", "b")
    ]
    errors = re.findall(r"^(.*): error:", diderot.command("check", *files, status=1).stderr, re.M)
    assert errors == ["a.diderot:6:25", "b.diderot:6:25"]
    assert diderot.command("check", "gain.diderot", "--double").stderr == ""
    assert written(diderot) == []


def test_engine_options_reach_the_program(diderot):
    source = """#version 2.0
const int n = 1;
strand S(int i) { output real x = 1.0 / 3; output int big = n * n; update { stabilize; } }
create_array { S(i) | i in 0..0 }
"""
    result = diderot.run(source, options=["--double", "--long-int", "-Cn=3000000000", "--order=morton"])
    assert result.output("x").tolist() == [1 / 3]
    assert result.output("big").tolist() == [9 * 10**18]


@pytest.mark.parametrize("options", ["--tile=3x5", "--tile=1x16 --order=morton", "--tile=16x1 --lanes=4"])
def test_the_schedule_changes_no_result(diderot, options):
    source = COUNT.replace("[ S(i) | i in 0..4 ]", "[ S(i + 2 * j) | i in 0..36, j in 0..20 ]")
    expected = np.add.outer(np.arange(37), 2 * np.arange(21)) + 1
    assert np.array_equal(diderot.run(source, options=options.split()).output("x"), expected)


def test_emit_shows_each_stage(diderot):
    name = diderot.write(PROBE)
    listings = {stage: diderot.command("emit", stage, name).stdout for stage in ("ein", "scalar", "llvm", "asm")}
    assert "tent" in listings["ein"]
    assert "probe" in listings["scalar"]
    assert "define " in listings["llvm"]
    assert ".text" in listings["asm"]
    shorts = diderot.image("shorts.nrrd", np.zeros((3, 3), np.int16))
    assert diderot.command("emit", "llvm", name, "-img", shorts).stdout != listings["llvm"]


def test_stats(diderot):
    diderot.run(COUNT, options=["--stats=stats.json", "--threads=1", "--lanes=4"])
    stats = json.loads((diderot.folder / "stats.json").read_text())
    assert stats.pop("compile_seconds") > 0
    assert stats.pop("run_seconds") > 0
    expected = {"load_seconds": 0, "steps": 5, "strands": 5, "threads": 1, "lanes": 4}
    assert stats == {**expected, "device": "cpu", "cache_hit": False}


# ---- Inputs ----


def test_inputs_of_every_kind(diderot):
    source = echo(
        "input bool b; input int k; input real r = 9; input tensor[2,3] m; input vec2 p; input string{2} w;",
        'b, " ", k, " ", r, " ", m, " ", p, " ", w',
    )
    words = [
        "-r",
        "bad",
        "-m",
        1,
        -2,
        3,
        -4,
        5,
        "-inf",
        "-b",
        "ON",
        "-k",
        -7,
        "-p",
        "1,2",
        "-w",
        "a b",
        "-k",
        "-r",
        0.25,
    ]
    assert diderot.run(source, *words).stdout == "true -7 0.25 [[1,-2,3],[-4,5,-inf]] [1,2] {a b,-k}"


def test_defaults_keep_full_precision(diderot):
    result = diderot.run(echo("input real a = 0.123456789;", "a"), options=["--double"])
    assert float(result.stdout) == 0.123456789


def test_an_input_wins_over_an_option_of_its_name(diderot):
    source = echo("input int h = 1; input int o = 2; input int l = 3;", "h, o, l")
    assert diderot.run(source, "-h", 4, "-o", 5, "--output", "y.nrrd", "--limit", 1).stdout == "453"
    assert written(diderot) == ["y.nrrd"]
    assert "\n  --output FILE" in diderot.run(source, "--help").stdout


def test_program_help(diderot):
    text = diderot.run(COUNT, "-nonsense", "--help").stdout
    assert re.search(r"-gain REAL +how far a step goes \(real, default 1\)", text)
    assert re.search(r"x +real, saved as x.nrrd", text)
    assert re.search(r"-img FILE +the scan \(image\(2\)\[\], required\)", diderot.run(PROBE, "--help").stdout)
    assert diderot.run(COUNT, "-h").stdout == text.splitlines(keepends=True)[0]
    assert written(diderot) == []


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "input 'centre' (vec3) has no default"),
        ("-centre 1 2 -l 1", "expected 3 values, found 2"),
        ("-centre 1 2 3 4", "expected an option, found '4'"),
        ("-centre 1 2 z", "expected a number, found 'z'"),
        ("-center 1 2 3", "did you mean '-centre'?"),
        ("centre=1,2,3", "write '-centre 1,2,3'"),
        ("-l=5", "write '-l 5'"),
        ("-l -1", "-l: expected a whole number"),
        ("-o", "-o needs a value"),
        ("--threads=2", "must come before the program's file"),
    ],
)
def test_wrong_program_options(diderot, words, message):
    errors = diderot.run(echo("input vec3 centre;", "centre"), *words.split(), status=1).stderr
    assert message in errors
    assert "usage: diderot run test.diderot -centre REAL REAL REAL" in errors


def test_pipes(diderot):
    """An image comes in on standard input, and prints keep out of the output that leaves on standard output."""
    diderot.image("in.nrrd", np.array([[0, 2], [4, 6], [8, 10]], np.uint8))
    name = diderot.write(PROBE.replace("stabilize;", "print(i); stabilize;"))
    with (diderot.folder / "in.nrrd").open("rb") as given, (diderot.folder / "out.nrrd").open("wb") as out:
        command = [DIDEROT, "run", name, "-img", "-", "-o", "-"]
        done = subprocess.run(command, cwd=diderot.folder, stdin=given, stdout=out, stderr=subprocess.PIPE, check=True)
    assert done.stderr == b"01"
    assert read_nrrd(diderot.folder / "out.nrrd").tolist() == [3, 7]


# ---- Outputs ----


def test_limit_keeps_a_grid_whole_and_a_collections_stable_strands(diderot):
    assert diderot.run(COUNT, "-l", 2).output("x").tolist() == [1, 2, 2, 2, 2]
    assert diderot.run(COLLECTION, "--limit", 2, "-n", 2).output("x").tolist() == [1, 2]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (COUNT.replace("k > i", "k > 9"), "no strand stabilized"),
        (COLLECTION.replace("if (k > i) stabilize", "if (k > 1) die"), "every strand died"),
        (COLLECTION.replace("0..4", "4..0"), "created no strand"),
        (COUNT.replace("k += 1", "k += 1 / (i - 2)"), "test.diderot:6:"),
    ],
    ids=["limit", "dead", "empty", "division"],
)
def test_a_run_without_a_result_keeps_the_old_file(diderot, source, message):
    (diderot.folder / "x.nrrd").write_text("old")
    assert message in diderot.run(source, "-l", 3, status=1).stderr
    assert (diderot.folder / "x.nrrd").read_text() == "old"


def test_snapshots(diderot):
    result = diderot.run(COLLECTION, "-s", 2, "-l", 3, "-sp", "frame")
    assert written(diderot) == ["frame-0000.nrrd", "frame-0002.nrrd", "frame-0003.nrrd", "x.nrrd"]
    assert result.output("frame-0000").tolist() == [0] * 5
    assert result.output("frame-0003").tolist() == [1, 2, 3, 3, 3]
    assert result.output("x").tolist() == [1, 2, 3]


def test_several_outputs(diderot):
    result = diderot.run(TWO_OUTPUTS, "-o-id", "ids.nrrd", "--output-below", "b")
    assert written(diderot) == ["b-data.nrrd", "b-len.nrrd", "ids.nrrd"]
    assert result.output("b-len").tolist() == [[0, 0], [0, 1], [1, 2]]
    assert result.output("b-data").tolist() == [0, 0, 1]
    assert "name one: -o-id" in diderot.run(TWO_OUTPUTS, "-o", "x.nrrd", status=1).stderr
    assert "warning: every sequence of output 'below' is empty" in diderot.run(TWO_OUTPUTS, "-most", 0).stderr


def test_extension_picks_the_format(diderot):
    picture = COUNT.replace("[ S(i) | i in 0..4 ]", "[ S(i + j) | i in 0..4, j in 0..2 ]")
    diderot.run(picture, "-o", "x.png", "-s", 100, "-sp", "at.png")
    assert written(diderot) == ["at-0000.png", "at-0007.png", "x.png"]
    assert all((diderot.folder / name).read_bytes().startswith(b"\x89PNG") for name in written(diderot))


@pytest.mark.parametrize(
    ("options", "words", "message"),
    [
        ([], ["-o", "absent/x.nrrd"], "absent"),
        ([], ["-s", 1, "-sp", "absent/x"], "absent"),
        ([], ["-print", "absent/log"], "absent"),
        (["--stats=absent/stats.json"], [], "absent"),
        ([], ["-o", "x.png"], "x.png"),
    ],
)
def test_files_that_cannot_be_written_are_reported_before_the_run(diderot, options, words, message):
    source = ENDLESS.replace("output real x = i;", "real x = i; output tensor[3,3] m = identity[3];")
    assert message in diderot.run(source, *words, options=options, status=1).stderr
    assert written(diderot) == []


@pytest.mark.parametrize("option", ["-o", "-print"])
def test_the_program_is_not_overwritten(diderot, option):
    assert "named like a program" in diderot.run(COUNT, option, "test.diderot", status=1).stderr
    assert (diderot.folder / "test.diderot").read_text() == COUNT


def test_two_outputs_cannot_share_a_file(diderot):
    source = COUNT.replace("int k", "output int k")
    assert "'k' and 'x' would both be saved as x.nrrd" in diderot.run(source, "-o-k", "x.nrrd", status=1).stderr


def test_print_file_timing_and_verbose(diderot):
    result = diderot.run(echo("", '"hello\\n"'), "-print", "log.txt", "-t")
    assert (diderot.folder / "log.txt").read_text() == "hello\n"
    assert re.fullmatch(r"usr=\d+\.\d+\n", result.stdout)
    result = diderot.run(COUNT, "-v", "-t")
    assert result.stdout == ""
    assert "steps: 5, stable strands: 5" in result.stderr
    assert "No space left" in diderot.run(echo("", "1"), "-print", "/dev/full", status=1).stderr


# ---- On a terminal ----


def read_terminal(terminal, until=None):
    """What arrives until a pattern shows, or else until the other side is closed."""
    seen = b""
    while not (until and re.search(until, seen)):
        assert select.select([terminal], [], [], 60)[0], seen
        try:
            seen += os.read(terminal, 4096)
        except OSError:
            assert not until, seen
            break
    return seen


def test_progress_bar_and_ctrl_c(diderot):
    (diderot.folder / "x.nrrd").write_text("old")
    terminal, other_side = pty.openpty()
    process = subprocess.Popen(
        ["env", "--default-signal=INT", "TERM=xterm", DIDEROT, "run", diderot.write(ENDLESS)],
        cwd=diderot.folder,
        stderr=other_side,
    )
    os.close(other_side)
    try:
        read_terminal(terminal, until=rb"\r\[#*\.+\] +\d+% +\d+ s")
        process.send_signal(signal.SIGINT)
        assert re.search(rb"\r\x1b\[Kdiderot: .*interrupted", read_terminal(terminal))
        assert process.wait(60) == -signal.SIGINT
    finally:
        process.kill()
        os.close(terminal)
    assert written(diderot) == ["x.nrrd"]
    assert (diderot.folder / "x.nrrd").read_text() == "old"
