"""A program at each limit of docs/limits.md compiles, and one just past it is refused at the right line.

How soon is for `./dev bench limits` to say. test_host_process.py tries the deepest programs on a small stack.
"""

import re

import numpy as np
import pytest
from harness import ROOT
from large_programs import EXCESSIVE, each, generic_calls, program

ERROR = re.compile(r"^test\.diderot:(\d+):\d+: error: (.*)", re.M)


def padded(size):
    return program().ljust(size)


def generic(count):
    top = f"function real f<{each('dim d#', count, ',')}>({each('tensor[d#] t#', count, ',')}) = 1;"
    return program(f"x = f({each('[1, 2]', count, ',')});", top)


def capturing(count):
    block = "update { var t = T*a; a = sum{s.x*|t| | s in S.all}; }"
    return program(top=f"input tensor[{count}] T;", creation=block + " create_array { S(i) | i in 0..2 }")


# The limit, a program of a given size, and the line and the words of its refusal.
LIMITS = {
    "source": (1 << 20, padded, 1, "the limit is 1 MiB"),
    "depth": (512, lambda n: program("{" * n + "}" * n), 6, "the limit is 512 levels"),
    "chain": (512, lambda n: program("x = " + "x*" * (n - 2) + "x;"), 6, "the limit is 512 levels"),
    "space": (4, lambda n: program(top=f"input image({n})[] V;"), 3, "must be from 1 to 4"),
    "order": (8, lambda n: program(f"var t = zeros[{each('2', n, ',')}];"), 6, "at most 8 axes"),
    "derivatives": (
        8,
        lambda n: program("x = |" + "∇⊗" * (n - 1) + "∇F([x, x])|;", "field(2)[] F(p) = sin(p[0]*p[1]);"),
        6,
        "at most 8 axes",
    ),
    "sequences": (8, lambda n: program("var s = " + "{" * n + "1" + "}" * n + ";"), 6, "at most 8 deep"),
    "tensor": (65536, lambda n: program(f"x = zeros[{n}][0];"), 6, "must be from 2 to 65536"),
    "elements": (32768, lambda n: program(top=f"input vec2[{n}] s;"), 3, "at most 65536 scalars"),
    "generic variables": (8, generic, 3, "at most 8 generic variables"),
    "generic instances": (1024, generic_calls, 6, "over 1024 different ways"),
    "extern parameters": (
        32,
        lambda n: program(top=f"extern function real f({each('real p#', n, ',')});"),
        3,
        "at most 32 parameters",
    ),
    "extern scalars": (256, lambda n: program(top=f"extern function real f(real[{n - 1}] s);"), 3, "256 scalars"),
    "branches": (1500, lambda n: program(each("if (x == #) continue;", n - 1)), 6, "more than 1500 branches"),
    "state": (16384, lambda n: program(state=f"var t = zeros[{n - 1}];"), 5, "at most 16384 scalars"),
    "captures": (4096, capturing, 8, "more than 4096 scalars"),
}


def errors_of(diderot, source):
    return [(int(line), text) for line, text in ERROR.findall(diderot.check(source, status=1).stderr)]


@pytest.mark.unsanitized
@pytest.mark.parametrize("name", LIMITS)
def test_both_sides_of_a_limit(diderot, name):
    limit, make, line, words = LIMITS[name]
    diderot.check(make(limit))
    ((found_line, message),) = errors_of(diderot, make(limit + 1))
    assert found_line == line
    assert words in message


@pytest.mark.unsanitized
def test_both_sides_of_the_limits_on_expansion(diderot):
    """Each value takes a step for each scalar, and each multiplication that remains is an operation."""
    diderot.check(program("{ var z = zeros[100,100]; }" * 195))
    ((line, message),) = errors_of(diderot, program("{ var z = zeros[100,100]; }" * 201))
    assert (line, message) == (6, "the program is too large: writing it out takes over 2000000 steps")
    diderot.check(program("x = sin(x);" * 5100))
    ((line, message),) = errors_of(diderot, program("x = sin(x);" * 5300))
    assert (line, message) == (6, "the program is too large: its code passes 250000 operations")


QUICK = {"calls", "zeros", "long prints", "nested loops", "wide samples"}


@pytest.mark.parametrize("name", [pytest.param(n, marks=[pytest.mark.slow] * (n not in QUICK)) for n in EXCESSIVE])
def test_an_excessive_program_gets_one_error(diderot, name):
    ((line, message),) = errors_of(diderot, EXCESSIVE[name]())
    assert line > 2
    assert message.startswith("the program is too large")


def test_notes_are_few(diderot):
    calls = each("function real f@<dim d>(tensor[d] t) = f#(t);", 50)
    source = program("x = f50([1, 2]);", "function real f0<dim d>(tensor[d] t) = t[2];" + calls)
    assert diderot.check(source, status=1).stderr.count(": note: ") == 10


@pytest.mark.parametrize(
    ("creation", "words"),
    [
        ("S(i) | i in -1..2147483646", "has 2147483648 values, but the most is 2147483647"),
        ("S(i) | i in 0..8388608, j in 1..8388608", "the most is 70368744177664"),
    ],
)
def test_too_many_strands(diderot, creation, words):
    assert words in diderot.run(program(creation=f"create_array {{ {creation} }}"), status=1).stderr


@pytest.mark.unsanitized
@pytest.mark.parametrize("count", [4000, pytest.param(25_000, marks=pytest.mark.slow)])
def test_large_code_computes_the_same(diderot, count):
    """Code this long is generated in a quicker way."""
    source = program("int k = i;" + each("k = (k*5 + #) - k*k;", count) + "y = k;", state="output int y = 0;")
    expected = np.arange(3, dtype=np.int32)
    for n in range(count):
        expected = expected * np.int32(5) + np.int32(n) - expected * expected
    assert diderot.run(source).output("y").tolist() == expected.tolist()


@pytest.mark.slow
@pytest.mark.unsanitized
def test_a_huge_frame_is_refused(diderot):
    """Each value waits in the frame while the strand prints, in 16 lanes of 8 bytes."""
    name = diderot.write(program("var t = x*T; print(x); x = |t|;", "input tensor[34000] T;"))
    assert "4 MiB of stack" in diderot.command("emit", "--double", "--lanes=16", "asm", name, status=1).stderr


# How the row of each constant starts, in the manual.
ROWS = {
    "SOURCE_BYTES": "source",
    "DEPTH": "nesting",
    "DIM": "dimensions of space",
    "RANK": "axes of a tensor",
    "SCALARS": "scalars in a value",
    "VARIABLES": "generic variables",
    "INSTANCES": "different bindings",
    "EXTERN_PARAMETERS": "parameters of an `extern`",
    "EXTERN_SCALARS": "parameters of an `extern`",
    "CALL_COLUMNS": "scalars in the arguments",
    "DIAGNOSTICS": "errors shown",
    "NOTES": "errors shown",
    "EXPANSION": "steps of writing",
    "OPERATIONS": "operations that remain",
    "BRANCH_DEPTH": "branches around",
    "STATE_SCALARS": "scalars in a strand's state",
    "CAPTURES": "scalars that a reduction",
    "FRAME_BYTES": "stack of the machine code",
    "GLOBAL_FRAME_BYTES": "stack of the machine code",
}


def test_the_manual_states_each_limit():
    constants = dict(re.findall(r"^    MAX_(\w+) = ([^,]+),", (ROOT / "src/base/size_limits.h").read_text(), re.M))
    manual = (ROOT / "docs/limits.md").read_text()
    assert constants.keys() == ROWS.keys()
    for name, start in ROWS.items():
        number, stated = eval(constants[name]), re.search(rf"^\| {start}.* \| (.*) \|$", manual, re.M)[1]
        assert {f"{number:,}", f"{number / 2**20:g} MiB"} & set(stated.split("; ")), name
