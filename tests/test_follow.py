"""Following one strand, and finding where a NaN was made."""

import os
import pty
import re
import subprocess

import numpy as np
import pytest
from harness import DIDEROT, ROOT

# The image is 3x + 5y in world space, which the kernel reproduces exactly.
RAY = """#version 2
input image(2)[] img;
input int steps = 3;
field#1(2)[] F = ctmr ⊛ img;
strand Ray (int row, int col) {
    vec2 pos = [row, col];
    int n = 0;
    output real sum = 0;
    update {
        if (n < 2) sum += F(pos) + |∇F(pos)|*0;
        pos += [0.5, 0];
        n += 1;
        print(n, "\\n");
        if (n == steps) stabilize;
    }
    stabilize { sum = -sum; }
}
create_array { Ray(row, col) | row in 5..9, col in 6..7 }
"""

RAY_SHOWN = """strand Ray (row = 8, col = 7)
  step  line
     0     6  pos = [8, 7]
     0     7  n = 0
     0     8  sum = 0
     1    10  probe img at [8, 7], index [4, 7]: 59, gradient [3, 5]
     1    11  pos = [8.5, 7]
     1    12  n = 1
     1    10  sum = 59
     2    10  probe img at [8.5, 7], index [4.25, 7]: 60.5, gradient [3, 5]
     2    11  pos = [9, 7]
     2    12  n = 2
     2    10  sum = 119.5
     3    11  pos = [9.5, 7]
     3    12  n = 3
     3    16  sum = -119.5
     3        stabilizes
"""

# Strand 0 has a child in step 2, which is strand 3. All stop when the global block says so.
FAMILY = """#version 2
int step = 0;
strand P (real x) {
    output real pos = x;
    int[] seen = {};
    update {
        seen = seen @ length(sphere(1.25));
        if (x == 0 && step == 1) new P(0.5);
    }
}
update { step += 1; if (step == 4) stabilize; }
create_collection { P(i) | i in 0..2 }
"""


@pytest.fixture
def slope(diderot):
    i, j = np.ogrid[:12, :12]
    return ["-img", diderot.image("img.nrrd", (6.0 * i + 5 * j).astype(np.float32), affine=np.diag([2, 1, 1]))]


@pytest.mark.parametrize("options", [["--follow", "8,7"], ["--follow=8,7", "--lanes=1", "--double"]])
def test_a_ray_is_shown_and_then_the_program_runs(diderot, slope, options):
    result = diderot.run(RAY, *slope, options=options)
    assert result.stdout == RAY_SHOWN + "1\n" * 10 + "2\n" * 10 + "3\n" * 10
    assert result.output("sum")[3, 1] == -119.5


def test_the_manual_shows_that_ray():
    assert RAY_SHOWN in (ROOT / "docs/following.md").read_text(encoding="utf-8")


def test_the_step_limit_ends_a_replay(diderot, slope):
    result = diderot.run(RAY, *slope, "-l", 1, options=["--follow=8,7"], status=None)
    assert "     1    10  sum = 59\n     1        is still active\n" in result.stdout


def test_a_terminal_gets_the_ends_of_a_run_of_like_steps(diderot, slope):
    ours, theirs = pty.openpty()
    command = [DIDEROT, "run", "--follow=8,7", diderot.write(RAY), *slope, "-steps", "400", "--print", os.devnull]
    subprocess.run(command, cwd=diderot.folder, stdout=theirs, timeout=60, check=True)
    os.close(theirs)
    shown = os.read(ours, 1 << 16).decode()
    os.close(ours)
    assert sorted({int(step) for step in re.findall(r"^ +(\d+) ", shown, re.M)}) == [0, 1, 2, 3, 4, 5, 399, 400]
    assert "393 more steps like these" in shown


def test_strands_that_step_together(diderot):
    def rows(strand):
        shown = diderot.run(FAMILY, options=["--threads=2", f"--follow={strand}"]).stdout
        return [" ".join(row.split()) for row in shown.splitlines()]

    assert rows(1)[-5:] == [
        "1 7 seen = {2}",
        "2 7 seen = {..., 2} (2 elements)",
        "3 7 seen = {..., 3} (3 elements)",
        "4 7 seen = {..., 3} (4 elements)",
        "4 stabilizes",
    ]
    assert rows(3)[0] == "strand P number 3 (made by new)"
    assert rows(3)[2:6] == ["2 x = 0.5", "2 4 pos = 0.5", "2 5 seen = {}", "3 7 seen = {2}"]
    assert "strand 4 never ran" in diderot.run(FAMILY, options=["--follow=4"], status=2).stderr


def test_a_global_start_block_comes_first(diderot):
    source = """#version 2
        int total = 0;
        strand S (int i) { output int n = i; start { n += total; } update { if (i == 9) die; } }
        start { total = sum{ s.n | s in S.all }; }
        create_collection { S(i) | i in 0..19 }"""
    shown = diderot.run(source, "-l", 2, options=["--follow=9"], status=1).stdout
    assert shown.endswith("     1     3  n = 199\n     1        dies\n")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--follow=4,7"], "no strand has row = 4: it runs from 5 to 9"),
        (["--follow=8"], "expected values of row,col, found '8'"),
        (["--follow=8,7,"], "expected values of row,col"),
        (["--follow=8,99999999999999999999"], "expected values of row,col"),
        (["--follow"], "option 'follow' needs a strand"),
    ],
)
def test_wrong_strands(diderot, slope, words, message):
    assert message in diderot.run(RAY, *slope, options=words, status=2).stderr


def test_the_repl_follows_with_the_lines_of_the_file(diderot, slope):
    lines = f":load {diderot.write(RAY)}\n:set img img.nrrd\n:step\n:follow 8 7\n:strand 8 7\n"
    done = subprocess.run(
        [DIDEROT, "repl"], input=lines, cwd=diderot.folder, capture_output=True, text=True, check=True
    )
    shown = "".join(row for row in done.stdout.splitlines(keepends=True) if not re.search(r"  (row|col) = \d+$", row))
    assert RAY_SHOWN in shown
    assert "active at step 1" in shown


# ---- NaN ----

# Strand 3 makes a harmless NaN in every step, and in step 4 the one that reaches the output in step 7.
POISON = """#version 2
input image(1)[] img;
input real given = 1;
function real risky(real x) {
    return %s;
}
strand S (int i) {
    real t = 4;
    real harmless = 0;
    vec2 v = [1, 1];
    output real out = 0;
    update {
        harmless = log(-1 - t*t);
        t -= 1;
        if (i == 3 && t == 0) v = [v[0], risky(t)];
        foreach (int k in 0..i) { v = [v[1], v[0] + 1]; }
        if (t == -3) { out = max(0, harmless) + |v|; stabilize; }
    }
}
%s
create_array { S(i) | i in 0..20 }
"""


@pytest.mark.parametrize(
    ("expression", "more", "column", "cause"),
    [
        ("1 + sqrt(x - 1)", "", 16, "a negative number has no square root"),
        ("sin(x/x)", "update { }", 16, "0 is divided by 0"),
        ("acos(x + 2)", "start { }", 12, "outside [-1, 1]"),
        ("2*(tent ⊛ img)(x + 2.5)", "", 14, "a sample of the image there"),
    ],
)
def test_check_finds_the_nan_that_reaches_the_output(diderot, expression, more, column, cause):
    image = diderot.image("img.nrrd", np.array([0, 1, 2, np.nan, 4, 5], np.float32))
    result = diderot.run(POISON % (expression, more), "-img", image, options=["--check"], status=1)
    error, note = re.findall(r"^test.diderot:\S+ (?:error|note):.*", result.stderr, re.M)
    assert re.fullmatch(r"test.diderot:17:24: error: NaN is stored in the output 'out', .*\(i = 3\) at step 7", error)
    assert note.startswith(f"test.diderot:5:{column}: note: the NaN was made here at step 4: ")
    assert cause in note


def test_a_nan_from_the_creation_or_an_input(diderot):
    source = """#version 2
        input real given = 1;
        strand S (int i) {
            vec2 d = [1/real(i), given]*real(i);
            output real out = 0;
            update { out = d[0] + d[1]; stabilize; }
        }
        create_array { S(i) | i in %s }"""
    message = diderot.run(source % "0..3", options=["--check"], status=1).stderr
    assert ":4:22: note: the NaN was made here while the strand was created: 0 is multiplied by infinity" in message
    message = diderot.run(source % "1..3", "-given", "nan", options=["--check"], status=1).stderr
    assert ":4:34: note: the NaN was made here while the strand was created: a global or an input" in message


def test_following_tells_of_each_nan_without_check(diderot):
    image = diderot.image("img.nrrd", np.zeros(4, np.float32))
    shown = diderot.run(POISON % ("x/x", ""), "-img", image, options=["--follow=3"]).stdout
    assert re.findall(r"(\d+) +(\d+)  the NaN in (\w+) was made here at step (\d+)", shown) == [
        ("1", "13", "harmless", "1"),
        ("4", "5", "v", "4"),
        ("7", "5", "out", "4"),
    ]
