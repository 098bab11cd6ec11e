"""The analysis of accesses, on Halide's traces: the blur's known figures, real Halide, and a simulated cache."""

import gzip
import importlib.util
import itertools
import random
import sys
from collections import Counter

import numpy as np
import pytest
import trace_samples as ts
from trace_samples import (
    ALLOCATE,
    LOAD,
    STORE,
    blur,
    by_name,
    figures,
    halide_trace,
    lru_misses,
    misses_at,
    notes,
    packet,
    sweep,
)

BLURS = {"breadth": (288, 610), "depth": (768, 8), "sliding": (288, 117)}


def analyze(diderot, trace, *arguments):
    (diderot.folder / "h.trace").write_bytes(trace)
    return figures(diderot, "h.trace", *arguments)[0]


def kinds(run):
    return [finding["kind"] for finding in run["findings"]]


@pytest.mark.parametrize("schedule", BLURS)
def test_blur(diderot, schedule):
    run = analyze(diderot, halide_trace(blur(schedule)))
    assert list(by_name(run)) == ["input", "blur_x", "blur_y"]
    stage = by_name(run)["blur_x"]
    assert (stage["stores"], stage["reuse"]["element"]["largest"]) == BLURS[schedule]
    assert (stage["min"], stage["extent"], stage["cells"], stage["loads"]) == ([0, -1], [16, 18], 288, 768)
    times = [1, 2, *[3] * 14, 2, 1] if schedule == "depth" else [1] * 18
    assert stage["grid"]["stores"] == np.repeat(times, 16).tolist()
    assert stage["stores_per_cell"] == [[n, n, 16 * rows] for n, rows in sorted(Counter(times).items())]
    assert kinds(run) == ["recomputation"] * (schedule == "depth")
    assert run["complete"]
    assert not run["notes"]


def test_window_has_each_event_with_its_parents_and_distances(diderot):
    events = blur("sliding", 4)
    run = analyze(diderot, halide_trace(events))
    shown, stack, loads = run["window"]["events"], [], []
    assert [shown[0]["op"], shown[0]["size"], shown[-1]["op"]] == ["allocate", [4, 4], "free"]
    for index, ((event, name, at), found) in enumerate(zip(events[1:-1], shown[1:-1], strict=True), 1):
        assert (run["functions"][found["function"]]["name"], found["at"]) == (name, [list(at)])
        distance = stack.index((name, at)) if (name, at) in stack else -1
        stack = [(name, at), *(cell for cell in stack if cell != (name, at))]
        assert found["parents"] == loads if event == STORE else found["distances"] == [distance]
        loads = [] if event == STORE else [*loads, index]

    later = analyze(diderot, halide_trace(events), "--from", "7")
    assert later["total"] == run["total"]
    assert [event["at"] for event in later["window"]["events"]] == [event["at"] for event in shown[7:]]
    assert later["window"]["events"][1]["parents"] == [0]
    assert "from number 7" in notes(later, "window")


REAL_HALIDE = """
import os, sys
import halide as hl
import numpy as np

os.environ["HL_TRACE_FILE"] = "real.trace"
x, y = hl.Var("x"), hl.Var("y")
ones = hl.Buffer(np.ones((18, 18), np.float32))
for schedule in sys.argv[1:]:
    image = hl.ImageParam(hl.Float(32), 2, schedule + "_input")
    image.set(ones)
    image.trace_loads()
    first, second = hl.Func(schedule + "_x"), hl.Func(schedule + "_y")
    first[x, y] = image[x, y] + image[x + 1, y] + image[x + 2, y]
    second[x, y] = first[x, y] + first[x, y + 1] + first[x, y + 2]
    if schedule == "breadth":
        first.compute_root()
    elif schedule == "depth":
        first.compute_at(second, x)
    elif schedule == "sliding":
        first.store_root().compute_at(second, x)
    else:
        second.vectorize(x, 8).parallel(y)
        first.compute_at(second, y).vectorize(x, 4)
    for function in (first, second):
        function.trace_loads().trace_stores().trace_realizations()
    second.realize([16, 16])
"""


@pytest.mark.unsanitized
@pytest.mark.skipif(not importlib.util.find_spec("halide"), reason="needs the halide package")
def test_real_halide(diderot):
    stores = {name: counts[0] for name, counts in BLURS.items()} | {"vectors": 768}
    diderot.command("-c", REAL_HALIDE, *stores, executable=sys.executable)
    run = figures(diderot, "real.trace")[0]
    assert run["complete"]
    functions = by_name(run)
    for schedule, count in stores.items():
        first, second = functions[f"{schedule}_x"], functions[f"{schedule}_y"]
        assert (first["stores"], first["cells"], first["loads"], second["stores"]) == (count, 288, 768, 256)
        assert functions[f"{schedule}_input"]["loads"] == 3 * count
    vectors = [e for e in run["window"]["events"] if run["functions"][e["function"]]["name"] == "vectors_y"]
    rows = [event for event in vectors if event["op"] == "store"]
    assert all(event["values"] == [9] * 8 and np.ptp(event["at"], axis=0).tolist() == [7, 0] for event in rows)
    assert len(rows) == 32


@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=pytest.mark.slow)])
def test_miss_curve_is_that_of_a_simulated_cache(diderot, seed):
    """Long enough for the marks to be packed several times."""
    rng, events, x, y = random.Random(seed), [], 0, 0
    for _ in range(25000):
        x, y = (rng.randrange(-40, 40), rng.randrange(-9, 9)) if rng.random() < 0.1 else (x + rng.randint(-1, 1), y)
        events.append((STORE if rng.random() < 0.2 else LOAD, rng.choice("ab"), (x, y)))
    run = analyze(diderot, halide_trace(events))
    for unit, width in (("element", 1), ("line", 16)):
        accesses = [(event == LOAD, (name, x // width, y)) for event, name, (x, y) in events]
        curve = run["total"]["reuse"][unit]["misses"]
        assert all(a[0] < b[0] and a[1] > b[1] for a, b in itertools.pairwise(curve))
        assert curve[-1][1] == run["total"]["reuse"][unit]["first"]
        for capacity in (0, 1, 2, 17, 100, 1023, 2048, curve[-1][0] - 1, curve[-1][0]):
            missed = lru_misses(accesses, capacity)
            if capacity == curve[-1][0] - 1 and capacity > 1024:  # inside a wide bin, where only the largest is known
                assert len(missed) > curve[-1][1]
                continue
            assert misses_at(run["total"]["reuse"][unit], capacity) == len(missed)
            assert misses_at(by_name(run)["a"]["reuse"][unit], capacity) == sum(key[0] == "a" for key in missed)


def two_stages(width, height, is_fused):
    first, second = [(STORE, "f", 0)], [(LOAD, "f", -1), (LOAD, "f", 0), (STORE, "g", 0)]
    if is_fused:
        return sweep(first + second, width, height)
    return sweep(first, width, height) + sweep(second, width, height)


@pytest.mark.unsanitized
def test_poor_locality_is_found_only_between_separate_stages(diderot):
    apart, fused = (analyze(diderot, two_stages(512, 256, is_fused)) for is_fused in (False, True))
    assert kinds(apart) == ["locality"]
    assert apart["functions"][apart["findings"][0]["function"]]["name"] == "f"
    assert not kinds(fused)


def test_sampling_keeps_near_distances_and_estimates_the_rest(diderot):
    trace = two_stages(64, 8192, is_fused=False) + halide_trace([(LOAD, "table", (i % 10,)) for i in range(30)])
    exact, sampled = analyze(diderot, trace), analyze(diderot, trace, "--memory", "4M")
    assert not notes(exact, "cells")
    assert "sampled" in notes(sampled, "cells")
    assert by_name(sampled)["table"] == by_name(exact)["table"]
    exact, sampled = by_name(exact)["f"], by_name(sampled)["f"]
    assert exact["cells"] == 64 * 8193
    assert sampled["cells"] == pytest.approx(exact["cells"], rel=0.1)
    for capacity in (0, 100, 128, 200, 1000):
        assert misses_at(sampled["reuse"]["element"], capacity) == misses_at(exact["reuse"]["element"], capacity)
    for capacity in range(2**17, 2**21, 2**17):
        assert misses_at(sampled["reuse"]["element"], capacity) == pytest.approx(
            misses_at(exact["reuse"]["element"], capacity), abs=0.1 * exact["loads"]
        )


def test_a_reduction_is_not_recomputation(diderot):
    update = [(LOAD, "sum", (0,)), (LOAD, "input", (0,)), (STORE, "sum", (0,))]
    assert not kinds(analyze(diderot, halide_trace(update * 50)))


def test_types_tuples_and_axes(diderot):
    values = [np.array([-3, 2], kind) for kind in ("i1", "i2", "i8", "f2", "f4", "f8")]
    trace = b"".join(packet(STORE, "tuple", [5, 6], lanes, element=i) for i, lanes in enumerate(values))
    trace += packet(STORE, "brain", [0, 1], np.array([0xC040, 0x4000], "u2"), code=4)
    trace += packet(STORE, "point", [], np.array([np.inf], "f4")) + packet(ALLOCATE, "tuple", [0, 9])
    trace += b"".join(packet(STORE, "five", [1, 2, 3, 4, last]) for last in (0, 1))
    run = analyze(diderot, gzip.compress(trace))
    assert [event["values"] for event in run["window"]["events"][:8]] == [[-3, 2]] * 7 + [[None]]
    functions = by_name(run)
    assert [functions[name]["extent"] for name in ("tuple", "tuple[5]", "point")] == [[9], [9], [1]]
    assert (functions["five"]["cells"], functions["five"]["min"]) == (2, [1, 2, 3, 4])


@pytest.mark.slow
@pytest.mark.unsanitized
def test_the_page_of_two_varied_runs_stays_small(diderot):
    """One has hundreds of functions with every reuse distance, and the other the most of everything else."""
    rng, count = np.random.default_rng(0), 60000
    names = np.array([np.frombuffer(packet(LOAD, f"f{i:03}", [0] * 16, np.zeros(8, "f4")), "i4") for i in range(300)])
    words = names[rng.integers(0, 300, count)]
    words[:, 7:23] = 10**9 + rng.integers(0, 2 ** rng.integers(1, 6, (count, 1)), (count, 16))
    (diderot.folder / "h.trace").write_bytes(words.tobytes())
    records = [ts.program(source="<" * 10**6), ts.function("image", [9, 9, 9]), ts.probe_site(0, 1, 3)]
    records += [ts.vector(range(4), 1), *[ts.probes(0, [[4, 4, 4]] * 4)] * 2000]
    records += [r for i in range(20000) for r in (ts.block(i, i + 1), ts.line_counts(i, 10**15, 0, i))]
    (diderot.folder / "d.trace").write_bytes(ts.HEADER + ts.chunk(0, *records, ts.step_map(512, 256, [10**9] * 2**17)))

    alone = [len(diderot.command("trace", name, "--json").stdout) for name in ("h.trace", "d.trace")]
    diderot.command("trace", "h.trace", "d.trace", "-o", "r.html")
    page = (diderot.folder / "r.html").read_text()
    assert len(page.encode()) < 20e6 < sum(alone)
    for label in ("Histograms are merged", f"of {count} events", "The timeline is merged", "KiB of the source"):
        assert label in page
