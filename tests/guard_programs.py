"""Programs that behave while their input `n` is 3, and take for ever or all memory when it is HUGE."""

HUGE = 1_000_000_000

# With n = 3 it gives the sum of i·j over 1..3 and 1..3.
WORK = """
function int work(int n) {
    int sum = 0;
    foreach (int i in 1..n) { foreach (int j in 1..n) { sum += i*j; } }
    return sum;
}
"""
SMALL_WORK = (1 + 2 + 3) ** 2


def program(declarations="", state="", update="", methods="", blocks="", strands="3", first="0"):
    return f"""#version 2.0
input int n;
{WORK}
{declarations}
strand S(int id) {{
    output int out = {first};
    {state}
    {methods}
    update {{ {update} }}
}}
{blocks}
create_collection {{ S(id) | id in 0..{strands} }}
"""


def in_global_update(statements, **parts):
    return program("int total = 0;", update="out = total; if (out > 0) stabilize;", blocks=statements, **parts)


# In each, the first strand's output is SMALL_WORK.
ENDLESS = {
    "update": program(update="out = work(n); stabilize;"),
    "globals": program("int total = work(n);", update="out = total; stabilize;"),
    "creation": program(first="work(n)", update="stabilize;"),
    "steps": program(update="out += 12; if (out == 12*n && n < 9) stabilize;"),
    "update together": program(update="out = work(n) + numActive() - 4; stabilize;"),
    "steps together": program(update="out += 3*numActive(); if (out == 12*n && n < 9) stabilize;"),
    "creation together": program(first="work(n)", update="if (numActive() > 0) stabilize;"),
    "start method": program(methods="start { out = work(n); }", update="stabilize;"),
    "stabilize method": program(update="stabilize;").replace(
        "stabilize; }", "stabilize; } stabilize { out = work(n); }"
    ),
    "global update": in_global_update("update { total = work(n); }"),
    "global start": in_global_update("start { total = work(n); }"),
    "reduction": in_global_update("update { total = max { work(n*P.one) | P in S.all }; }", state="int one = 1;"),
    "comprehension": program(update="int[] s = {work(n) | k in 0..n}; out = s[n]; stabilize;"),
    "constant loops": program(
        update="""if (n > 9) { foreach (int a in 1..999) { foreach (int b in 1..999) { foreach (int c in 1..999) {
            foreach (int d in 1..999) { out = 3*out + a*b + c*d; } } } } } else { out = 36; } stabilize;"""
    ),
    "sphere": program(
        state="vec2 pos = [real(id), 0];",
        update="foreach (int k in 1..n*n) { out += length(sphere(1e9 + real(k))) + 1; } stabilize;",
        strands="min(n, 20000)",
    ).replace("1..n*n", "1..max(n, 9)"),
}

GREEDY = {
    "sequence": program(update="int[] s = {k | k in 1..n}; out = 12*s[n - 1]; stabilize;"),
    "doubling": program(
        update="int[] s = {1}; foreach (int k in 1..n) { s = s @ s; } out = length(s) + 28; stabilize;"
    ),
    "global sequence": program("int[] s = {k | k in 1..n};", update="out = 12*s[n - 1]; stabilize;"),
    "sequence over steps": program(
        state="int[] s = {};", update="s = s @ id; out = 12*length(s); if (length(s) == n) stabilize;"
    ),
    "prints": program(update='foreach (int k in 1..n) { print("a line of some length\\n"); } out = 36; stabilize;'),
    "new": program(update="if (id == 0) { foreach (int k in 1..n) { new S(k); } } out = 36; stabilize;"),
    "new over steps": program(update="if (id < n) { new S(id + 1); new S(id + 1); } out = 36; stabilize;"),
    "strands": program(update="out = 36; stabilize;", strands="n"),
    "strands together": program(update="out = 9*numActive(); stabilize;", strands="n"),
}


def large_program(terms):
    """Quick to check, and slow for LLVM."""
    steps = "".join(f"x = sin(x + {k}.5);" for k in range(terms))
    return program(state="real x = real(n + id);", update=f"{steps} out = 36 if x < 2 else 0; stabilize;")
