"""What the REPL's lines and commands do, with scripts on its standard input. test_repl_terminal.py types them."""

import ctypes
import os
import re
import subprocess

import nrrd
import numpy as np
import pytest
from harness import DIDEROT, ROOT, read_nrrd

HALVING = """#version 2.0
input real limit ("where to stop") = 1;
function real half (real x) = x
    / 2;
strand S (int row, int column) {
    output real x = 8*row + column;
    int steps = 0;
    real[] trail = {};
    string word = "going";
    update {
        trail = trail @ x;
        x = half(x);
        steps += 1;
        if (x < limit) { word = "done"; stabilize; }
    }
}
create_array { S(i, j) | i in 1..2, j in 0..2 }
"""


def repl(diderot, script, *arguments, status=0):
    """Standard output and standard error, as they come."""
    done = subprocess.run(
        [DIDEROT, "repl", *arguments],
        input=script.encode(),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        cwd=diderot.folder,
        env={**os.environ, "COLUMNS": "41", "LINES": "14"},
        timeout=60,
        check=False,
    )
    assert done.returncode == status, done.stdout.decode()
    return done.stdout.decode()


def ramp(diderot, name="ramp.nrrd"):
    """x + 10y + 100z over x = 10..24, y = 0..7, z = -3..4, which B-splines reproduce."""
    i, j, k = np.indices((8, 8, 8))
    affine = [[2, 0, 0, 10], [0, 1, 0, 0], [0, 0, 1, -3], [0, 0, 0, 1]]
    return diderot.image(name, ((2 * i + 10) + 10 * j + 100 * (k - 3)).astype(np.int16), affine=affine)


def test_values_come_with_their_types(diderot):
    script = """7/2; 7/2.0
        [1, 0, 0] \\times [0, 1, 0]
        [[1, 2], [3, 40]]
        { n*n | n in 1..3 }  // a comment
        /* a longer
           one */ 1 < 2
        "\\\\nabla"
        real(3) +
          1
        2000000001
        foreach (int i in 1..3) { print(i, "\\n"); }
        :type identity[2]
        bspln3
        1..500
    """
    assert repl(diderot, script).split("\n") == [
        "int = 3",
        "real = 3.5",
        "vec3 = [0, 0, 1]",
        "mat2 = [[ 1,  2],",
        "        [ 3, 40]]",
        "int[] = {1, 4, 9}",
        "bool = true",
        'string = "\\nabla"',
        "real = 4",
        "int = 2000000001",
        *"123",
        "mat2",
        "kernel#2",
        "int[] = {" + ", ".join(map(str, range(1, 101))) + ", ... 500 in all}",
        "",
    ]


def test_options_reach_the_lines(diderot):
    text = repl(diderot, "1/3.0\nconst int n = 2\nidentity[n][2,:]", "--double", "-Cn=3")
    assert text == "real = 0.333333333333333\nn : int = 3\nvec3 = [0, 0, 1]\n"


def test_a_scan_is_ready_to_probe(diderot):
    text = repl(diderot, f"F(centre)\n\\nabla F(centre)\n:load {ramp(diderot)}\nsize(img2)", ramp(diderot))
    assert (
        "8×8×8 samples of int16, from -290 to 494\n  spacing 2×1×1\n  covers x = 10..24, y = 0..7, z = -3..4\n" in text
    )
    assert "F : field#2(3)[]\n  a scalar field in 3-D, differentiable 2 times" in text
    assert "centre : vec3 = [17, 3.5, 0.5]\nreal = 102\n" in text
    gradient = re.search(r"\nvec3 = \[(.*)\]", text)[1].split(",")
    assert np.allclose([float(each) for each in gradient], [1, 10, 100], atol=1e-3)
    assert text.endswith("int[3] = {8, 8, 8}\n")


def test_a_load_takes_its_type_from_the_file(diderot):
    diderot.image("flow.nrrd", np.broadcast_to(np.float32([3, 4]), (4, 4, 2)), dim=2)
    text = repl(diderot, 'V = tent ⊛ load_image("flow.nrrd")\n|V|([1, 1.5])\n:type load_image("flow.nrrd")')
    assert text.startswith("V : field#0(2)[2]\n")
    assert text.endswith("real = 5\nimage(2)[2]\n")
    tensors = diderot.image("tensors.nrrd", np.broadcast_to(np.eye(3), (4, 4, 4, 3, 3)), dim=3)
    assert repl(diderot, "trace(F(centre))", tensors).endswith("real = 3\n")


def test_a_file_is_read_once(diderot):
    libc, opened, closed = ctypes.CDLL(None), 0x20, 0x10  # inotify merges like events that follow each other
    name = ramp(diderot)
    script = f"""img = load_image("{name}")
        F = tent ⊛ img
        F([12, 1, 0])
        input image(3)[] again = load_image("./{name}")
        :show again
        :set again {name}
        :asm F
        strand S (int i) {{ output real v = F([12, 1, i]) + size(again)[0]; update {{ stabilize; }} }}
        create_array {{ S(i) | i in 0..1 }}
        :run
    """

    def opens(lines):
        with os.fdopen(libc.inotify_init1(os.O_NONBLOCK), "rb") as events:
            libc.inotify_add_watch(events.fileno(), bytes(diderot.folder / name), opened | closed)
            repl(diderot, lines)
            return int((np.frombuffer(events.read(), np.uint32)[1::4] == opened).sum())

    assert opens(script) == opens(script.split("\n", 1)[0]) > 0


def test_what_uses_a_definition_follows_it(diderot):
    script = """function real twice (real x) = 2*x
        real x = twice(3)
        y = x + 1
        x = 1
        y/4
        function real twice (real x) {
            return x + x;
        }
        z = twice(y)
        y = [1, 2]
        z
        y = 5
        z
        :forget y
        y = 0.5
        :list z
        z
    """
    text = repl(diderot, script, status=1)
    assert "y : real = 7\nx : real = 1\n  also changes y\nreal = 0.5\n" in text
    assert "y : vec2 = [1, 2]\n  breaks z for now" in text
    assert "<stdin>:9:19: error:" in text
    assert "y : int = 5\n  also changes z\nz : real = 10\n  breaks z" in text
    assert text.endswith("var z = twice(y);\nz : real = 1\n")


@pytest.mark.parametrize(
    ("line", "place", "message"),
    [
        ("a = 1 +* 2", "2:8", "expected an expression, found '*'"),
        ("a = |nothing|", "2:6", "undeclared variable 'nothing'"),
        ("vec2 a = 1.5", "2:10", "must be vec2"),
        ("a = a + 1", "2:1", "'a' would depend on itself"),
        ("a = [1, π]•[1, (1..2)[3]]", "2:16", "subscript"),
        ("a = 4 + 1/0", "2:9", "integer division by zero"),
        ('a = load_image("absent.nrrd")', "2:5", "absent.nrrd: cannot open"),
        ('image(2)[] a = load_image("absent.nrrd")', "2:16", "absent.nrrd: cannot open"),
        (":type a +", "2:10", "expected an expression, found the end"),
        (":show a", "2:7", "expected a field, an image or an output, found int"),
        (":shw", "2:1", "did you mean ':show'?"),
        (":s", "2:1", "could be any of :show, :set"),
        (":set a 2", "2:6", "'a' is not an input"),
        (":help normalise", "2:7", "did you mean 'normalize'?"),
        ("strand S (int i) { output real v = b; update { stabilize; } }", "2:36", "undeclared variable 'b'"),
        ("create_array { S(i) | i in 0..1 }", "2:1", "none is defined"),
    ],
)
def test_an_error_points_into_the_line_and_loses_nothing(diderot, line, place, message):
    text = repl(diderot, f"a = 41\n{line}\na + 1\n", status=1)
    assert re.search(rf"^<stdin>:{place}: error: .*{re.escape(message)}.*\n +2 \| {re.escape(line)}\n", text, re.M), (
        text
    )
    assert not re.search(r"\w''|<source>", text)
    assert text.endswith("int = 42\n")


def test_an_unfinished_entry_fails(diderot):
    assert "<stdin>:1:9: error: expected an expression, found the end" in repl(diderot, "real z =\n", status=1)


@pytest.mark.parametrize("how", ["typed", "loaded"])
def test_running_a_program(diderot, how):
    program = HALVING if how == "typed" else f":load {diderot.write(HALVING)}\n"
    script = """:inputs
        :step 4
        :strand 1 2
        :strand 2 0
        :set limit 3
        :run
        x
        :save x three.nrrd
        function real half (real x) = x/4
        half(limit)
        :run
        :save
        :save session.diderot
    """
    text = repl(diderot, program + script)
    assert re.search(r"limit : real = 1 +// where to stop", text)
    assert "at step 4: 3 active, 3 stable\n" in text
    state = '  x : real = {}\n  steps : int = 4\n  trail : real[] = {{{}}}\n  word : string = "{}"\n  {} at step 4\n'
    assert "strand (i = 1, j = 2)\n" + state.format(0.625, "10, 5, 2.5, 1.25", "done", "stable") in text
    assert "strand (i = 2, j = 0)\n" + state.format(1, "16, 8, 4, 2", "going", "active") in text
    assert "since an input changed\nfinished at step 3: 0 active, 6 stable\n" in text
    assert "an output of 2×3 strands, from 2 to 2.5\n" in text
    assert "real = 0.75\nstarting afresh, since the program changed\n" in text
    start = np.array([[8, 9, 10], [16, 17, 18]])
    assert np.array_equal(read_nrrd(diderot.folder / "three.nrrd"), start / [[4], [8]])
    assert np.array_equal(read_nrrd(diderot.folder / "x.nrrd"), start / [[4], [16]])
    assert np.array_equal(diderot.command("run", "session.diderot").output("x"), start / [[16], [64]])


def test_particles_in_dialect_1(diderot):
    source = """function real{2} pair (real x) { return {0, x}; }
        real{2} ends = pair(10);
        strand P (int n) {
            output real pos = n;
            int seen = 0;
            update { if (n == 0) die; seen = length(sphere(1.5)); if (n == 2) stabilize; }
        }
        initially { P(n) | n in 0..3 };
    """
    script = ":step\n:strand 1\n:strand 2\n:strand 3\nends{1} + F(centre)"
    text = repl(diderot, script, ramp(diderot), diderot.write(source), status=1)
    assert "at step 1: 2 active, 1 stable, 1 dead\n" in text
    assert "pos : real = 2\n  seen : int = 2\n  stable at step 1\n" in text
    assert "pos : real = 3\n  seen : int = 1\n  active at step 1\n" in text
    assert "expected a number from 0 to 2" in text
    assert text.endswith("real = 112\n")


def test_globals_that_initialize_assigns(diderot):
    source = """#version 2.0
        real total;
        function real share (real x) = x/total;
        initialize { total = 4; }
        strand S (int i) { output real v = share(i); update { stabilize; } }
        create_array { S(i) | i in 0..1 }
    """
    assert repl(diderot, source + "share(1)").endswith("v : real\nreal = 0.25\n")


def test_a_wrong_program_replaces_nothing(diderot):
    diderot.write(HALVING.replace("x = half(x)", "x = halve(x)").replace("= 1;", "= 2;"), "wrong.diderot")
    script = ":load wrong.diderot\n:set limit many\n:save test.diderot\nlimit\n:run"
    text = repl(diderot, script, diderot.write(HALVING), status=1)
    assert "wrong.diderot:12:13: error: undeclared function 'halve'" in text
    assert "expected a number, found 'many'" in text
    assert text.endswith("limit : real = 1\nfinished at step 5: 0 active, 6 stable\n")
    assert (diderot.folder / "test.diderot").read_text() == HALVING


def test_scripts_load_scripts(diderot):
    diderot.write("a = 2\n:load test.diderot\n")
    assert "load each other more than 16 deep" in repl(diderot, ":load test.diderot\n", status=1)


def test_showing_in_plain_characters(diderot):
    def picture(line):
        lines = repl(diderot, f"field(3)[] F(p) = p[0] + 2*p[2]\n{line}").split("\n")[2:-3]
        return np.array([[" .:-=+*#%@".index(mark) for mark in row.ljust(20)] for row in lines])

    x = (np.arange(20) + 0.5) / 10 - 1
    z = 1 - (np.arange(10)[:, None] + 0.5) / 5
    assert np.abs(picture(":show F z=0.5 range=0..2") - (10 * (x + 1) / 2 - 0.5)).max() <= 0.55
    assert np.abs(picture(":show F y=0 range=-3..3") - (10 * (x + 2 * z + 3) / 6 - 0.5)).max() <= 0.55


def test_listings_help_and_time(diderot):
    text = repl(
        diderot, ":ein |∇F|\n:asm F\n:help \\nabla\n:help cross\n:help ctmr\n:help :set\n:time 1", ramp(diderot)
    )
    assert re.search(r"(%\d+) : field#1\(3\)\[3\] = \[i\] d\(i\) %\d+\n.*sqrt\(sum\(T\) \1\[T\]\*\1\[T\]\)", text)
    assert re.search(r"^\tret", text, re.M)
    assert "∇ or grad : field#k(d)[] -> field#k-1(d)[d]\n  Gradient.\nType it as \\nabla.\n" in text
    assert "× or cross : vec3, vec3 -> vec3\n  Cross product. It also takes fields.\n" in text
    assert "ctmr : kernel#1, which reads 4 samples along each axis" in text
    assert re.search(r":set INPUT VALUE .*int = 1\ntook \d+\.\d ms\n$", text, re.S)


def test_the_manual_has_every_command(diderot):
    usages = re.findall(r"^  (:\w+(?: \S+)*?)  ", repl(diderot, ":help").partition("\n\n")[2], re.M)
    page = (ROOT / "docs/repl.md").read_text(encoding="utf-8")
    assert len(usages) > 15
    assert [usage for usage in usages if f"| `{usage}` |" not in page] == []


def test_the_centre_is_in_the_chosen_space(diderot):
    header = {"space": "right-anterior-superior", "space directions": np.eye(3), "space origin": [10, 20, 30]}
    nrrd.write(str(diderot.folder / "ras.nrrd"), np.indices((5, 5, 5), np.float32)[0], header)
    text = repl(diderot, "F(centre + [0.5, 0, 0])", "--space=LPS", "ras.nrrd")
    assert text.endswith("centre : vec3 = [-12, -22, 32]\nreal = 1.5\n")


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("F(center)", "undeclared variable 'center'; did you mean 'centre'?"),
        ("G = tent ⊛ imh", "did you mean 'img'?"),
        (":show F z = 1", "with no spaces, as in z=40"),
        (":save F f.nii", "'F' is a definition"),
    ],
)
def test_slips_get_advice(diderot, line, advice):
    ramp(diderot)
    assert advice in repl(diderot, line, "ramp.nrrd", status=1)


def test_set_takes_an_equals_sign(diderot):
    said = repl(diderot, "input real a = 1\n:set a=2\n:set a =3\n:set a= 4\n:set a = 5\n:help hessian")
    assert re.findall(r"a : real = (\d)", said)[-4:] == ["2", "3", "4", "5"]
    assert "jacobian(grad(F))" in said
