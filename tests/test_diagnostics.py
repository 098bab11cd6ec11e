"""What `diderot check` accepts, which types it finds, and how it reports mistakes."""

import random
import re
import resource
import subprocess

import pytest
from harness import DIDEROT, ROOT, Diderot

DIAGNOSTIC = re.compile(r"^(\S+?):(\d+):(\d+): (error|warning|note): (.*)$", re.MULTILINE)

PRELUDE = {
    1: 'field#2(2)[] F = bspln3 ⊛ image("f"); field#1(2)[] G = ctmr ⊛ image("g"); image(2)[] img = image("i");',
    2: 'field#2(2)[] F = bspln3 ⊛ load_image("f"); field#1(2)[] G = ctmr ⊛ load_image("g"); '
    'image(2)[] img = load_image("i"); field#2(2)[2] V = bspln3 ⊛ load_image("v"); '
    'field#2(3)[3,3] M = bspln3 ⊛ load_image("m"); field#2(1)[] L = bspln3 ⊛ load_image("l");',
}
CREATION = {1: "initially { S(i) | i in 0..3 };", 2: "create_collection { S(i) | i in 0..3 }"}


def program(update="", top="", state="", after="", version=2):
    """`top` is line 3, `state` line 5, `update` line 7 and `after` line 10."""
    return (
        f"#version {version}\n{PRELUDE[version]}\n{top}\n"
        f"strand S(int i) {{ output real x = i; vec2 pos = [x, 0]; real{'{}' if version == 1 else '[]'} xs = {{}};\n"
        f"{state}\nupdate {{\n{update}\nstabilize; }}\n}}\n{after}\n{CREATION[version]}\n"
    )


def old(update="", **parts):
    return program(update, version=1, **parts)


def parse(stderr, severities=("error",)):
    """(line, column, message) of each diagnostic."""
    return [(int(m[2]), int(m[3]), m[5]) for m in DIAGNOSTIC.finditer(stderr) if m[4] in severities]


def check_all(folder, sources):
    """The report on each source, from a single command."""
    names = [f"{number}.diderot" for number in range(len(sources))]
    for name, source in zip(names, sources, strict=True):
        (folder / name).write_bytes(source if isinstance(source, bytes) else source.encode())
    stderr = Diderot(folder).command("check", *names, status=None).stderr
    reports, name = dict.fromkeys(names, ""), None
    for line in stderr.split("\n")[:-1]:
        start = DIAGNOSTIC.match(line)
        name = start[1] if start else name
        reports[name] += line + "\n"
    return dict(zip(sources, reports.values(), strict=True))


TYPES = {
    "7/2": "int",
    "7/2.0": "real",
    "2^3": "real",
    "max(1, 2)": "int",
    "max(1, 2.0)": "real",
    "|-3|": "int",
    "clamp(0, 9, i)": "real",
    "floor(i)": "real",
    "int(x)": "int",
    "-2147483648": "int",
    "1e-3 + .5 + 2E5 + pi + π + ∞": "real",
    "pos⊗pos•pos": "vec2",
    "pos⋅pos": "real",
    "pos×pos": "real",
    "zeros[2,3,4]:zeros[3,4,5]": "tensor[2,5]",
    "transpose(zeros[2,3])": "tensor[3,2]",
    "[[1, 2, 3], [4, 5, 6]][:,0]": "vec2",
    "evecs(identity[3])": "vec3[3]",
    "{1, 2.0}": "real[2]",
    "{{1, 2}, {3.0, 4}}": "real[2][2]",
    "{} @ pos": "vec2[]",
    "xs @ 1": "real[]",
    "xs @ {}": "real[]",
    "{1, 2} @ {3}": "int[]",
    "{} if i > 0 else xs": "real[]",
    "{ [k, k] | k in 1..i }": "vec2[]",
    "sum{ k | k in 1..i }": "int",
    "variance({1, 2})": "real",
    "size(img)": "int[2]",
    "ctmr#5": "kernel#5",
    "nearest ⊛ wrap(img)": "field#0(2)[]",
    "∇⊗∇F": "field#0(2)[2,2]",
    "∇∇L": "field#0(1)[]",
    "jacobian(V)[0,:]": "field#1(2)[2]",
    "∇×V": "field#1(2)[]",
    "∇F(pos)": "vec2",
    "|∇F|": "field#1(2)[]",
    "F - 1": "field#2(2)[]",
    "F + G": "field#1(2)[]",
    "[F, G]": "field#1(2)[2]",
    "pow(F, G)": "field#1(2)[]",
    "evecs(M)[1]": "field#2(3)[3]",
    "L∘G": "field#1(2)[]",
    "compose(F, V)": "field#2(2)[]",
    # These three claim what the reference compiler claims, so that its programs keep their types.
    "F/G": "field#2(2)[]",
    "V•∇F": "field#2(2)[]",
    "∇•V": "field#2(2)[]",
}

GENERICS = (
    "function tensor[s,d] spread<shape s, dim d>(tensor[s] t, tensor[d] p) = t⊗p; "
    "function int count<dim n>(real[n] s) = n; "
    "function field#1(d)[d] slope<dim d>(field#2(d)[] f) = ∇f;"
)

ACCEPTED = {
    "load in arithmetic": old(top='field#1(2)[3] H = 2*(ctmr ⊛ clamp(image("h"))) - [1, 2, 3];'),
    "load under a derivative": old(top='field#1(3)[3] H = ∇(bspln3 ⊛ image("h"));'),
    "two loads": old(top='field#1(2)[2] H = ctmr ⊛ image("a") + image("b") ⊛ bspln3;'),
    "load probed at once": old('x = 2*(ctmr ⊛ image("h"))(pos);'),
    "load beside a typed field": old('var H = F*2 + ctmr ⊛ image("h");'),
    "sequence loads": old('foreach (vec2 p in load("p")) x += p[0];', top='int{} a = load("a") @ load("b") @ 1;'),
    "conditional end of a range": old().replace("0..3", "0 .. 3 if true else 4"),
    "brace subscript": old("x = {1, 2}{i} + xs{0};"),
    "the other dialect's words": old("real start = 1; real const = start; x = const;"),
    "primes and Greek": program("real f' = 1; real πr_2 = f'; x = πr_2;"),
    "digits after a hash": program("kernel#1e5 = ctmr; x = (e5 ⊛ img)(pos);"),
    "variable hides a builtin": program("real sum = 1; real pi = 3; x = sum + pi;"),
    "function replaces a builtin": program("x = max(1, 2, 3);", top="function real max(int a, int b, int c) = c;"),
    "initializer sees the outer name": program("{ int i = i + 1; x = i; }"),
    "strand named var": program("foreach (var q in sphere(1)) { x += q.x; }").replace("S(", "var("),
    "assigned on both paths": program("real y; if (i > 0) { y = 1; } else { y = 2; } x = y;"),
    "other path leaves": program("real y; if (i > 0) { y = 1; } else { die; } x = y;"),
    "global assigned before the call": program(
        "x = h;", top="real g; real h; function real f() = g; initialize { g = 1; h = f(); }"
    ),
    "computed dimensions": program(
        "tensor[n] t = zeros[int(2^2)]; x = t[s[0] - 1];", top="const int[2] s = {3, 1}; const int n = s[0] + s[1];"
    ),
    "pure call in a constant": program("x = c;", top="function real f(real a) = a*a; const real c = f(sqrt(2));"),
    "generic calls": program(
        "mat2 m = spread(pos, pos); x = spread(x, 1) + m[0,0] + count({1, 2, 3}) + slope(L)(x) + |slope(F)(pos)|;",
        top=GENERICS,
    ),
    "generic body sees its own scope": program(
        "bool k = true; if (k) { x = f(pos); }", top="real k = 2; function real f<dim d>(tensor[d] v) = k*|v|*d;"
    ),
    "byte order mark and CRLF": "\ufeff" + program("mat2 m = identity[2];").replace("\n", "\r\n"),
    "Latin-1 in a comment": program("// caf?").encode().replace(b"?", b"\xe9"),
    "long chain": program("x = " + " + ".join(["x"] * 400) + ";"),
    "long else-if chain": program(" else ".join(f"if (i == {n}) x = {n};" for n in range(400))),
}

# A source with one mistake, the line to blame, and words of the report.
REJECTED = [
    # Characters
    (program("x = x − 1;"), 7, "write '-'"),
    (program("x = pos·pos;"), 7, "write '•'"),
    (program("x =\u00a01;"), 7, "U+00A0"),
    (program("real δ = 1; x = δ + δ;"), 7, "cannot be part of a name"),
    (program("x = 1.;"), 7, "digit after its point"),
    (program("x = i > 0 ? 1 : 2;"), 7, "a if condition else b"),
    (program('print("a\\qb");'), 7, "unknown escape"),
    (program('print("\\000");'), 7, "001 to 255"),
    (program('print("é");'), 7, "printable ASCII"),
    (program('print("open);'), 7, "no closing"),
    (program("/* open"), 7, "no closing '*/'"),
    (program("x = \x01 1;"), 7, "U+0001"),
    (program("x = ? 1;").encode().replace(b"?", b"\xff"), 7, "0xFF is not valid UTF-8"),
    (program("x = 2147483648;"), 7, "does not fit"),
    ("", 1, "empty"),
    ("#version 3.0\n", 1, "#version 2.0"),
    # Syntax
    (program("x = 1"), 7, "expected ';'"),
    (program("x = (1 + 2;"), 7, "to match this '('"),
    (program("if (i > 0 { x = 1; }"), 7, "expected ')'"),
    (program("if (i = 0) { x = 1; } else { x = 2; }"), 7, "'=='"),
    (program("x = x^-1;"), 7, "x^(-1)"),
    (program("x = ||x| - 1|;"), 7, "nested norms"),
    (program("while (x < 3) { x += 1; }"), 7, "'foreach'"),
    (program("for (int k = 0; k < 3; k++) { x += k; }"), 7, "'foreach'"),
    (program("x++;"), 7, "x += 1"),
    (program("pos[0] = 1;"), 7, "component cannot be assigned"),
    (program("sqrt(x);"), 7, "not a statement"),
    (program("real a = 1, b = 2; x = a + b;"), 7, "declaration of its own"),
    (program("real in = 1;"), 7, "reserved word"),
    (program("if (not true) { x = 1; }"), 7, "write '!'"),
    (program("pos = vec2(1, 2);"), 7, "in brackets"),
    (program("real{2} s = {1, 2};"), 7, "with brackets"),
    (old("real[2] s = {1, 2};"), 7, "with braces"),
    (old("real y;"), 7, "needs an initializer"),
    (old("foreach (int k in 0..3) x += k;"), 7, "#version 2.0"),
    (old("x = n;", top="const int n = 3;"), 3, "#version 2.0"),
    (program(after="global { print(1); }"), 10, "'update { ... }'"),
    (program().replace(CREATION[2], CREATION[1]), 11, "create_collection"),
    (program().replace("stabilize; }", "stabilize;"), 9, "expected '}'"),
    (program("x = f(1);", top="function real f(real a,) { return a; }"), 3, "expected a type"),
    (program(top='image(2)[] j = image("j");'), 3, "'load_image'"),
    # Names
    (program("real speed = 1; x = sped + sped;"), 7, "did you mean 'speed'?"),
    (program("x = |normalise(pos)|;"), 7, "did you mean 'normalize'?"),
    (program("x = (bspline3 ⊛ img)(pos);"), 7, "did you mean 'bspln3'?"),
    (program("Real y = 1;"), 7, "did you mean 'real'?"),
    (program("x = arccos(x);"), 7, "'acos'"),
    (program("x = |gradient(F)(pos)|;"), 7, "'grad(F)'"),
    (program("x = |hessian(F)(pos)|;"), 7, "'jacobian(grad(F))'"),
    (program("x = laplacian(F)(pos);"), 7, "'div(grad(F))'"),
    (program("x = divergence(∇F)(pos);"), 7, "'div(V)'"),
    (program("x = tanh(x);"), 7, "there is no 'tanh'"),
    (program('printf("a");'), 7, "write 'print'"),
    (program("x = x**2;"), 7, "a power is written 'x^y'"),
    (program("x = ∇²F(pos);"), 7, "the Laplacian '∇•∇F'"),
    (program("return;"), 7, "'return' needs a value"),
    (program("# a remark;"), 7, "a comment starts with '//'"),
    (program("x = (bspln3 * img)(pos);"), 7, "convolution is written"),
    (program("x = img[1, 2];"), 7, "an image is read through a field"),
    (program(top='input real a = 1 ("scale");'), 3, "description comes before its default"),
    (program("real sum = 0; x = sum(xs);"), 7, "hides the builtin"),
    (program(top="real a = b; real b = 1;"), 3, "only after its declaration"),
    (program("{ real y = 1; } x = y;"), 7, "undeclared variable 'y'"),
    (program("x = ∇sqrt(F)(pos);"), 7, "binds tighter"),
    (program("foreach (S q in sphere(1)) { x += q.poss[0]; }"), 7, "did you mean 'pos'?"),
    (program().replace("i in 0..3", "i in 0..3, j in 0..i"), 11, "undeclared variable 'i'"),
    # Types
    (program("pos = pos + 1;"), 7, "vec2 and int"),
    (program("x = atan2(1);"), 7, "candidate: real, real -> real"),
    (program("pos = 2⊗pos;"), 7, "int and vec2"),
    (program("x = real(x);"), 7, "converts an int"),
    (program("xs = 1..3;"), 7, "must be real[], not int[]"),
    (program("foreach (real k in 1..3) { x += k; }"), 7, "type of the elements"),
    (program("x = mean{ k | k in 1..3 };"), 7, "must be real, not int"),
    (program("pos = sum{ pos | k in 1..3 };"), 7, "int or real, not vec2"),
    (program("x = {1, 2}[2];"), 7, "out of range"),
    (program("kernel#1 h = bspln3;"), 7, "kernel#1, not kernel#2"),
    (program("var H = clamp(ctmr ⊛ img);"), 7, "kernel ⊛ clamp(img)"),
    (program("var H = F + L;"), 7, "same number of dimensions"),
    (program("var H = floor(F);"), 7, "cannot be applied"),
    (program("var H = F^0.5;"), 7, "pow(F, x)"),
    (program("var H = evals(M);"), 7, "subscript this at once"),
    (program("var H = evals(M)[i];"), 7, "must be constant"),
    (program("var H = [F, 1];"), 7, "differ in type"),
    (program("var s = {};"), 7, "replace 'var'"),
    (program('var j = load_image("j");'), 7, "cannot be inferred"),
    (program('var H = atan2(1, 2, 3, 4, 5, load_image("j"));'), 7, "cannot be inferred"),
    (old(top='image(2)[] j = load("j");'), 3, 'image("file")'),
    (program(top="input var a = 1;"), 3, "written type"),
    (program(top="field#1(2)[] H;"), 3, "needs an initializer"),
    (program(top="int[] a = 1..2; var b = {a, a};"), 3, "only a local"),
    (program(state='output string s = "a";'), 5, "an output holds numbers"),
    # Constants and initialization
    (program(top="input real a = 1; input real b = a;"), 3, "'a' is an input"),
    (program(top="real g = 1; function real f() = g; const real c = f();"), 3, "more than constants"),
    (program(top="const int n = 1/0; input real[n] s;"), 3, "divides by zero"),
    (program(top="const int n;"), 3, "-Cn=VALUE"),
    (program("real y; foreach (real k in xs) { y = k; } x = y;"), 7, "before it is assigned"),
    (program(top="real g; function real f() = g; real h = f(); initialize { g = 1; }"), 3, "before it is assigned"),
    (program(top="real g; initialize { if (true) { g = 1; } }"), 3, "every path"),
    (program(state="output real y;"), 5, "every path"),
    # Where things may stand
    (program(state="int n = length(sphere(1));"), 5, "only in a strand's methods"),
    (program(state="initialize { continue; }"), 5, "'initialize' block"),
    (program("print(sphere(1));"), 7, "only values"),
    (program(after="update { print(sum{ max{ a.x*b.x | b in S.all } | a in S.all }); }"), 10, "another reduction"),
    (program(after="update { foreach (int k in 0..1) { print(sum{ a.x | a in S.all }); } }"), 10, "inside a loop"),
    (program("var H = f(F);", top="function real f(real a) { print(a); return a; }"), 7, "can print"),
    (program(top="function real f(real a) { print(a); return a; } field(1)[] H(p) = f(p);"), 3, "can print"),
    (program("var H = f(F);", top="function int f(real a) = int(a);"), 7, "no tensor"),
    (program(top="function field#1(2)[] f(bool b) { if (b) { return F; } return G; }"), 3, "under an 'if'"),
    # Generic functions
    (program("x = f(pos);", top="function real f<dim d>(tensor[d] v) = v[2];"), 3, "call of 'f', where d = 2"),
    (program("x = f(pos, [1, 2, 3]);", top="function real f<dim d>(tensor[d] a, tensor[d] b) = a•b;"), 7, "vec3"),
    (program(top="function real f<dim d>(real a) = a;"), 3, "must appear"),
    (program(top="function real f<shape s, shape t>(tensor[s,t] a) = 1;"), 3, "at most one shape variable"),
    # Limits
    (program(" " * (1 << 20)), 1, "the limit is 1 MiB"),
    (program("var t = zeros[2,2,2,2,2]⊗zeros[2,2,2,2];"), 7, "at most 8 axes"),
    (program("var t = zeros[300,300];"), 7, "at most 65536 scalars"),
    (program("var s = " + "{" * 9 + "1" + "}" * 9 + ";"), 7, "at most 8 deep"),
    (
        program(
            top="function int f0() = 1; " + " ".join(f"function int f{n + 1}() = f{n}() + f{n}();" for n in range(40))
        ),
        3,
        "too large",
    ),
]

WARNED = [
    (old().replace("#version 1", ""), "no '#version' line"),
    ("// first\n" + old(), "only at the very start"),
    (program("real y = 1;"), "'y' is never read"),
    (program("if (i > 0) { die; x = 1; }"), "never reached"),
    (program().replace("stabilize;", ""), "only a step limit"),
    (program("field#2(2)[] Q = F/G; x = trace(∇⊗∇Q(pos));"), "may be discontinuous"),
]


def typed(expression):
    return program(f"string wrong = {expression};")


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    sources = [*map(typed, TYPES), *ACCEPTED.values(), *(case[0] for case in REJECTED + WARNED)]
    return check_all(tmp_path_factory.mktemp("reports"), sources)


@pytest.mark.parametrize("expression", TYPES)
def test_type_of(reports, expression):
    assert parse(reports[typed(expression)]) == [
        (7, 16, f"the value of 'wrong' must be string, not {TYPES[expression]}")
    ]


@pytest.mark.parametrize("name", ACCEPTED)
def test_accepted(reports, name):
    assert parse(reports[ACCEPTED[name]]) == []


@pytest.mark.parametrize(("source", "line", "words"), REJECTED, ids=[case[2] for case in REJECTED])
def test_one_mistake_gets_one_error(reports, source, line, words):
    assert [error[0] for error in parse(reports[source])] == [line], reports[source]
    assert any(words in said[2] for said in parse(reports[source], ("error", "note"))), reports[source]


@pytest.mark.parametrize(("source", "words"), WARNED, ids=[case[1] for case in WARNED])
def test_warning(reports, source, words):
    assert parse(reports[source]) == []
    assert any(words in warning[2] for warning in parse(reports[source], ("warning",)))


def test_clean_program_is_silent(diderot):
    source = (
        "#version 1.0\nfunction int say(int n, int unused) { print(n); return n; }\n"
        "strand S(int i, int j) { output int n = 0;\n"
        "update { int dummy = say(i, 0); foreach (int k in {1, 2}) n += 1; stabilize; } }\n"
        "initially [ S(i, 0) | i in 0..3, j in 0..1 ];\n"
    )
    assert diderot.check(source).stderr == ""


def test_independent_errors_come_in_source_order(diderot):
    source = program("x = (1 + ;\nx = true;\nx = 1 − 2;\nx = y;", top="int n = 1.5;")
    assert [error[0] for error in parse(diderot.check(source, status=1).stderr)] == [3, 7, 8, 9, 10]


def test_loop_variable_is_a_copy_that_can_be_assigned(diderot):
    source = (
        "#version 2.0\nstrand S(int i) { output int total = 0;\n"
        "update { foreach (int k in 1..3) { if (k > i) { k *= 10; } total += k; } stabilize; } }\n"
        "create_array { S(i) | i in 0..3 }\n"
    )
    assert diderot.run(source).output("total").tolist() == [60, 51, 33, 6]


def test_nul_does_not_cut_the_source_short(diderot):
    assert "NUL" in diderot.check(program() + "\0 more", status=1).stderr


def test_errors_are_capped(diderot):
    errors = parse(diderot.check(program("x = true;\n" * 500), status=1).stderr)
    assert len(errors) == 21
    assert "too many errors" in errors[-1][2]


def test_caret_follows_display_width(diderot):
    stderr = diderot.check(program("\t/* 漢 e\u0301 */ x = ∇F(pos);"), status=1).stderr
    assert stderr.splitlines() == [
        "test.diderot:7:17: error: the new value of 'x' must be real, not vec2",
        "    7 |         /* 漢 e\u0301 */ x = ∇F(pos);",
        "      |                        ^~~~~~~",
    ]


def test_control_characters_are_not_echoed(diderot):
    stderr = diderot.check(program("/* \x1b[2J \u202e */ x = true;"), status=1).stderr
    _, line, carets = stderr.splitlines()
    assert "/* <U+001B>[2J <U+202E> */" in line
    assert carets.index("^~~~") == line.index("true")


def test_long_line_is_windowed(diderot):
    filler = "/*" + "∇" * 5000 + "*/"
    stderr = diderot.check(program(f"{filler} x = true; {filler}"), status=1).stderr
    head, line, carets = stderr.splitlines()
    assert head.startswith("test.diderot:7:5010:")
    assert re.fullmatch(r"    7 \| \.\.\.∇{1,99}\*/ x = true; /\*∇{1,99}\.\.\.", line)
    assert carets.index("^~~~") == line.index("true")


@pytest.mark.parametrize(
    ("option", "words"),
    [
        ("-Csize=4", "must be vec2, not vec4"),
        ("-Csize=1.5", "must be int, not real"),
        ("-Csize=(", "cannot read '('"),
        ("-Csise=2", "did you mean 'size'?"),
        ("-Cgain=2", "an input"),
    ],
)
def test_constant_override(diderot, option, words):
    name = diderot.write(program("pos = gain*zeros[size];", top="const int size = 2; input real gain = 1;"))
    ((_, _, message),) = parse(diderot.command("check", option, name, status=1).stderr)
    assert words in message


def nestings(depth):
    yield program("x = " + "(" * depth + "x" + ")" * depth + ";")
    yield program("x = " + "sqrt(" * depth + "x" + ")" * depth + ";")
    yield program("x = " + "-" * depth + "x;")
    yield program("x = " + "x*" * depth + "x;")
    yield program("x = " + "x if i > 0 else " * depth + "x;")
    yield program("if (" + "i > 0 || " * depth + "true) { x = 1; }")
    yield program("{" * depth + "x = 1;" + "}" * depth)
    yield program("if (i > 0) x = 1; else " * depth + "x = 2;")
    yield program("x = H(pos);", top="var H = " + "G + " * depth + "G;")
    half = depth // 2
    yield program("x = " + "sum{" * half + "x" + " | k in xs}" * half + ";")
    for generics, parameter in (("", "real"), ("<shape s>", "tensor[s]")):
        calls = (f"function real f{n + 1}{generics}({parameter} a) = f{n}(a);" for n in range(half))
        yield program(f"x = f{half}(x);", top="function real f0(real a) = a; " + " ".join(calls))


@pytest.mark.parametrize("depth", [480, 5000])
def test_nesting_fits_a_small_stack(diderot, depth):
    """Just under the limit a program compiles, and beyond it there is one error."""
    names = [diderot.write(source, f"{number}.diderot") for number, source in enumerate(nestings(depth))]
    # A sanitizer's frames are several times larger.
    stack = (8 if b"__asan_init" in DIDEROT.read_bytes() else 1) << 20
    done = subprocess.run(
        [DIDEROT, "check", *names],
        cwd=diderot.folder,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_STACK, (stack, stack)),
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    errors = [(m[1], m[5]) for m in DIAGNOSTIC.finditer(done.stderr) if m[4] == "error"]
    expected = [(name, "this is nested too deeply; the limit is 512 levels") for name in names if depth > 512]
    assert (done.returncode, errors) == (int(depth > 512), expected)


def mangle(chance, source, vocabulary):
    words = re.findall(r"\s+|\w+|.", source)
    for _ in range(chance.choice([1, 1, 2, 5])):
        at = chance.randrange(len(words))
        words[at : at + chance.choice([0, 1, 1, 3])] = chance.choices(vocabulary, k=chance.choice([0, 1, 1, 2]))
    return "".join(words).encode()[: None if chance.random() < 0.9 else chance.randrange(len(source))]


def test_mangled_programs_get_a_verdict(tmp_path):
    chance = random.Random(1)
    paths = sorted((ROOT / "tests/conformance").glob("*/*.diderot"))
    originals = [re.sub(r"//.*", "", path.read_text(encoding="utf-8")) for path in paths]
    vocabulary = sorted(set(re.findall(r"\w+|\S", "".join(originals))))
    sources = [mangle(chance, chance.choice(originals), vocabulary) for _ in range(1000)]
    verdicts = check_all(tmp_path, sources)
    assert sum(bool(parse(report)) for report in verdicts.values()) > len(verdicts) / 2
    for source, report in verdicts.items():
        assert all(line <= source.count(b"\n") + 1 for line, _, _ in parse(report)), report
