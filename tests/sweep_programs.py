"""The programs that the tests of sweeps run, and a reader of the index."""

import csv

# Sample (row, col) is a*row + col + v[0] - v[1]. With n = 0 it divides by zero.
PLANE = """#version 2.0
input real a = 1;
input vec2 v = [0, 0];
input int n = 1;
input string note = "";
strand S (int row, int col) {
    output real out = 0;
    update { out = a*row + col*(n/n) + v[0] - v[1]; if (row + col == 0 && n == 7) print(note); stabilize; }
}
create_array { S(row, col) | row in 0..2, col in 0..3 }
"""

SCALED = """#version 2.0
input image(2)[] img;
input real k = 1;
field#0(2)[] F = tent ⊛ clamp(img);
strand S (int i, int j) { output real out = k*F([i, j]); update { stabilize; } }
create_array { S(i, j) | i in 0..1, j in 0..2 }
"""

# Takes `steps` steps, each of which adds k.
SLOW = """#version 2.0
input int steps = 20000;
input real k = 1;
strand S (int i, int j) {
    int n = 0;
    output real out = 0;
    update { out += k*(i + j); n += 1; if (n >= steps) stabilize; }
}
create_array { S(i, j) | i in 0..15, j in 0..15 }
"""


def plane(a=1, v=(0, 0)):
    return [[a * row + col + v[0] - v[1] for col in range(4)] for row in range(3)]


def read_index(folder):
    with open(folder / "index.csv", newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def contents(folder):
    """Every file that a user sees, and the index without its times."""
    files = {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}
    return {**files, "index.csv": [{**row, "run_seconds": None} for row in read_index(folder)]}
