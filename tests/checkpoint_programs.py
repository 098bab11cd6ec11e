"""Programs that hold every kind of state, for the tests of checkpoints, and ways to stop them at a known place."""

import random
import subprocess

import checkpoint_file as cf
from harness import DIDEROT

CHECKPOINT = "--checkpoint=run.checkpoint"

# ---- Independent strands, whose every value plain Python can tell ----

WIDTH, HEIGHT = 23, 18
STRANDS = WIDTH * HEIGHT
HAILSTONES = """#version 2.0
strand S(int first, int unread) {
  int n = first;
  string word = "unborn";
  output int steps = -1;
  output bool[2] parity = {false, false};
  output int[] odd = {};
  start { steps = 0; word = "started"; }
  update {
    if (n == 1) { %s print(first, " ", word, "\\n"); stabilize; }
    if (n %% 2 == 1) { odd = odd @ n; word = "rose"; }
    parity = {parity[1], n %% 2 == 1};
    n = 3*n + 1 if n %% 2 == 1 else n/2;
    steps += 1;
  }
}
"""
HAIL_GRID = HAILSTONES % "" + f"create_array {{ S(1 + x + {WIDTH}*y, x) | y in 0..{HEIGHT - 1}, x in 0..{WIDTH - 1} }}"
HAIL_COLLECTION = HAILSTONES % "if (steps % 3 == 0) { die; }" + f"create_collection {{ S(i, i) | i in 1..{STRANDS} }}"


def hailstone(number, age, *, may_die=False):
    """The strand of that id after so many steps, or as it stopped; and the step in which it did."""
    state = {"first": number + 1, "n": number + 1, "word": "unborn", "steps": -1, "parity": [False, False], "odd": []}
    if age:
        state |= {"steps": 0, "word": "started"}
    for step in range(1, age + 1):
        n = state["n"]
        if n == 1:
            return cf.Strand(number, cf.DEAD if may_die and state["steps"] % 3 == 0 else cf.STABLE, 0, state), step
        if n % 2:
            state |= {"odd": [*state["odd"], n], "word": "rose"}
        state |= {"parity": [state["parity"][1], n % 2 == 1], "n": 3 * n + 1 if n % 2 else n // 2, "steps": step}
    return cf.Strand(number, cf.ACTIVE if age else cf.NEW, age, state), None


def hail_line(strand):
    return f"{strand.state['first']} {strand.state['word']}\n"


def assert_hail_is_right(result, source):
    """Returns what the run should have printed."""
    ends = [hailstone(number, 1000, may_die="die;" in source) for number in range(STRANDS)]
    stable = [(step, strand.id, strand) for strand, step in ends if strand.stage == cf.STABLE]
    states = [strand.state for _, _, strand in stable]
    assert result.output("steps").ravel().tolist() == [state["steps"] for state in states]
    assert result.output("parity").reshape(-1, 2).tolist() == [state["parity"] for state in states]
    assert result.output("odd-data").tolist() == [n for state in states for n in state["odd"]]
    return "".join(hail_line(strand) for _, _, strand in sorted(stable))


def write_scattered_hail(diderot, source):
    """Write what another release might, in the middle of a round: strands of any age and in any order, a third of them
    not yet created, and other variables in another order. None of the prints has come out."""
    chance, may_die = random.Random(5), "die;" in source
    strands, prints = [], []
    for number in chance.sample(range(STRANDS), 2 * STRANDS // 3):
        strand, step = hailstone(number, chance.choice([0, 1, 7, 40, 100]), may_die=may_die)
        strand.state |= {"unread": 3, "notes": ["a", "", "bc"]}
        strands.append(strand)
        prints += [(step, number, hail_line(strand))] if strand.stage == cf.STABLE else []
    stable, dead = (sum(strand.stage == stage for strand in strands) for stage in (cf.STABLE, cf.DEAD))
    variables = [
        cf.Variable("odd", cf.INT, is_dynamic=True),
        cf.Variable("notes", cf.STRING, 0, is_dynamic=True),
        cf.Variable("n", cf.INT),
        cf.Variable("parity", cf.BOOL, 0, width=2),
        cf.Variable("unread", cf.INT, is_kept=False),
        cf.Variable("word", cf.STRING, 0, is_kept=False),
        cf.Variable("steps", cf.INT),
        cf.Variable("first", cf.INT, is_kept=False),
    ]
    run = dict(zip(cf.RUN_FIELDS, (True, False, 0, 100, STRANDS, STRANDS - stable - dead, stable, 0), strict=True))
    facts = {"source": source, "option 'double'": "off", "option 'long-int'": "off", "option 'const'": "not given"}
    cf.write(diderot.folder / "run.checkpoint", cf.Checkpoint(facts, run, [], variables, strands, prints))


# ---- Strands that step together ----

# The sum over neighbours shows their order. At the steps that `talk` names it prints more than a pipe holds.
COLONY = """#version 2.0
const int rounds = 14;
input int seeds = 150;
input real reach = 0.2;
input string name = "colony";
input int[2] talk = {0, 0};
input image(1)[] ground;
field#0(1)[] G = tent ⊛ ground;
real spread = 2*reach;
int step = 0;
real[] history = {};
string mood = "calm";
bool[] grew = {};
initialize { print("once\\n"); }
strand Cell(int seed, vec2 at, string kin) {
  output vec2 pos = at;
  output vec2[] trail = {};
  output real food = 0;
  string[] names = {kin};
  int born = -1;
  start { born = step; }
  update {
    vec2 push = [0, 0];
    foreach (Cell other in sphere(reach)) { push = 0.9*push + (pos - other.pos)*(1 + other.born); }
    real luck = random(seed + 1000*step);
    pos += 0.01*push + 0.02*spread*[luck - 0.5, random(seed) - 0.5];
    trail = trail @ pos;
    food += G(9*luck - 0.5);
    if (luck < 0.06) { new Cell(7*seed + step, pos + [0.01, 0], mood); names = names @ name; }
    if (luck > 0.96) { die; }
    if (luck > 0.93) { stabilize; }
  }
  stabilize { print(seed, " ", born, " ", names, "\\n"); }
}
update {
  step += 1;
  history = history @ mean { P.food | P in Cell.all };
  grew = grew @ (numStrands() > seeds);
  mood = name if step % 3 == 0 else "wild";
  reach *= 0.97;
  print("step ", step, " ", history, " ", grew, "\\n");
  if (step == talk[0] || step == talk[1]) { foreach (int n in 1..30000) { print("talking ", n, "\\n"); } }
  if (step == rounds) { stabilize; }
}
create_collection { Cell(i, [random(2*i), random(2*i + 1)], "first") | i in 1..seeds }
"""


def colony_arguments(diderot):
    return ["-ground", diderot.image("ground.nrrd", [float(n * n % 7) for n in range(9)])]


def take_outputs(diderot):
    """The bytes of all outputs and snapshots, whose files are removed."""
    paths = [path for path in sorted(diderot.folder.glob("*.nrrd")) if path.name != "ground.nrrd"]
    found = {path.name: path.read_bytes() for path in paths}
    for path in paths:
        path.unlink()
    assert found
    return found


def signal_while_printing(diderot, words, signals, launcher=(), send=subprocess.Popen.send_signal):
    """Run `diderot run WORDS...`, and send each signal when the output has reached its line. A run that has much more
    to print is then waiting in that print. Returns the exit status and both streams."""
    command = [*launcher, DIDEROT, "run", *words]
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, cwd=diderot.folder, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, text=True
    ) as run:
        try:
            lines = []
            for line, number in signals:
                while not lines or not lines[-1].startswith(line):
                    lines.append(run.stdout.readline())
                    assert lines[-1], run.stderr.read()
                send(run, number)
            printed = "".join(lines) + run.stdout.read()
            return run.wait(timeout=60), printed, run.stderr.read()
        finally:
            run.kill()
