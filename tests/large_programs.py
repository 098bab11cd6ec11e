"""Programs of a chosen size, each of which strains the compiler in its own way."""


def program(body="", top="", state="", creation="create_array { S(i) | i in 0..2 }"):
    """`top` is on line 3, `state` on line 5, `body` on line 6 and `creation` on line 8."""
    return (
        "#version 2.0\ninput real a = 1; input int n = 2; input real[] xs = {1.0, 2.0};\n"
        f"{top}\nstrand S(int i) {{ output real x = a*i;\n{state}\nupdate {{ {body}\nstabilize; }} }}\n{creation}\n"
    )


def each(form, count, between=" "):
    """`form` for each number below `count`: # stands for the number, and @ for the next."""
    return between.join(form.replace("#", str(n)).replace("@", str(n + 1)) for n in range(count))


def doubling(count, body, kind="real", first="y"):
    """Functions of which the last, f, calls one with this body 2^count times."""
    top = f"function {kind} f0({kind} y) {{ {body} return {first}; }} "
    top += each(f"function {kind} f@({kind} y) = f#(f#(y));", count)
    return f"{top} function {kind} f({kind} y) = f{count}(y);"


def called_often(body, count=14, top=""):
    return program("x = f(x);", top + doubling(count, body))


def generic_calls(count, body=""):
    top = f"function real f<dim d>(real[d] s) {{ {body} return s[0]; }}"
    top += " function real g<dim d>(tensor[d] t) = t[0];"
    return program(" ".join(f"x += g(zeros[{n + 2}]);" for n in range(count)), top)


LONG = "y" * 100_000

# Each of these would take minutes or gigabytes, if nothing counted what it repeats.
EXCESSIVE = {
    "calls": lambda: program("x = f(x);", doubling(40, "")),
    "empty statements": lambda: called_often("{}" * 100_000),
    "generic instances": lambda: program(
        each("x += g(zeros[@ + 1]);", 1000), "function real g<dim d>(tensor[d] t) { " + "{}" * 100_000 + " return 1; }"
    ),
    "constant subscripts": lambda: program(
        "x = " + "s[" * 400 + "length({" + each("0.0", 60_000, ",") + "})*0" + "]" * 400 + ";", "const int[1] s = {0};"
    ),
    "assignments in branches": lambda: program(
        each("int v#;", 30_000) + "if (x > 0) {" * 200 + each("v#=1;", 30_000) + "} else stabilize;" * 200
    ),
    "zeros": lambda: called_often("var z = zeros[256,256];"),
    "merges": lambda: program("var z = zeros[256,256];" + "if (x > 0) z = z; " * 5000),
    "choices": lambda: program("real[60000] t = u;" + "x += t[n];" * 50_000, "input real[60000] u;"),
    "products": lambda: program("x = trace(M•M);", "input tensor[200,200] M;"),
    "inputs": lambda: program(top=each("input tensor[256,256] M#;", 20_000)),
    "long prints": lambda: called_often(f'print("{LONG}");'),
    "long strings": lambda: called_often(f'string s = "{LONG}";'),
    "empty sequences": lambda: called_often("print(s);", top="input real[0][65536] s;"),
    "files": lambda: program(top=each('image(1)[] V# = load_image("#");', 20_000)),
    "nested loops": lambda: called_often("foreach (int k in 0..n) {" * 150 + "{}" * 5000 + "}" * 150, count=6),
    "derivatives": lambda: program(
        "x = " + "∇•∇" * 100 + "G([x, x, x]);", "field(3)[] G(p) = sin(p[0]*p[1])/exp(p[2]*p[0]);"
    ),
    "compositions": lambda: program("x = ∇F30(x);", "field(1)[] F0(p) = sin(p); " + each("field(1)[] F@ = F#∘F#;", 30)),
    "derivatives of a loop": lambda: program(
        "x = ∇G(x);",
        "function real f(real y) {"
        + each("real v# = 0;", 10_001)
        + "foreach (int k in 0..n) {"
        + each("v# = v@;", 10_000)
        + "v10000 = y; } return v0; } field(1)[] G(p) = f(p);",
    ),
    "passes": lambda: program(
        top=each("int g# = 0;", 20_000),
        creation="update { " + "a = sum{s.x*a | s in S.all};" * 20_000 + "} create_array { S(i) | i in 0..2 }",
    ),
    "wide samples": lambda: program("x = (bspln5 ⊛ V)([x, x, x, x])[0];", 'image(4)[65536] V = load_image("v.nrrd");'),
    "code": lambda: program(each("x = sin(x + #);", 10_000)),
}
