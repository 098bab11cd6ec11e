"""Each finding, on a recorded program that has its fault and on one that has not."""

import os

import numpy as np
import pytest
from trace_samples import figures

pytestmark = pytest.mark.unsanitized

RAYS = """#version 2.0
input image(3)[] vol;
input real step = 0.5;
input real length = 20;
input int every = 1;
input int scatter = 0;
input int side = 16;
field#2(3)[] F = bspln3 ⊛ vol;
strand Ray(int row, int col) {
    vec3 pos = [2 + col, 2 + (row + scatter*col) % 90, 2];
    int steps = 0;
    output real sum = 0;
    update {
        if (col % every == 0)
            sum += F(pos);
        pos += [0, 0, step];
        steps += 1;
        if (steps >= length) stabilize;
    }
}
create_array { Ray(row, col) | row in 0..side-1, col in 0..side-1 }
"""
PROBE_LINE = RAYS[: RAYS.index("F(pos)")].count("\n") + 1

COUNTERS = """#version 2.0
input int strands;
input int steps;
input int first = 0;
strand Counter(int i) {
    int left = steps + first if i == 0 else steps;
    output real x = i;
    update {
        x = sin(x) + 1;
        left -= 1;
        if (left <= 0) stabilize;
    }
}
create_array { Counter(i) | i in 0..strands-1 }
"""

# The global block makes the strands step together.
LOOPS = """#version 2.0
input int heavy;
int steps = 0;
strand Loop(int i) {
    output real x = i;
    update {
        foreach (int k in 0..(heavy if i == 0 else 20)) { x = sin(x) + 1; }
    }
}
update { steps += 1; if (steps == 10) stabilize; }
create_collection { Loop(i) | i in 0..39999 }
"""


def found(diderot, kinds, source, *inputs, options=()):
    diderot.run(source, *inputs, options=["--trace=t.trace", "--threads=1", "--lanes=8", *options])
    return [finding for finding in figures(diderot, "t.trace")[0]["findings"] if finding["kind"] in kinds.split()]


def in_rays(diderot, kinds, *inputs, options=()):
    volume = diderot.image("vol.nrrd", np.random.default_rng(0).random((96, 96, 96), "f4"))
    return found(diderot, kinds, RAYS, "-vol", volume, *inputs, options=["--tile=8x1", *options])


def test_rays_with_no_fault(diderot):
    assert not in_rays(diderot, "occupancy undersampling repeated-probes locality")


@pytest.mark.parametrize(
    ("kind", "inputs", "words"),
    [
        ("occupancy", ["-every", 4], "with 2 of 8 lanes live"),
        ("undersampling", ["-step", 3], "steps through vol are 3 voxels long"),
        ("repeated-probes", ["-step", 0], "95% of the probes"),
    ],
)
def test_faults_of_a_line(diderot, kind, inputs, words):
    (finding,) = in_rays(diderot, kind, *inputs)
    assert finding["line"] == PROBE_LINE
    assert words in finding["text"]


def test_locality(diderot):
    whole = ["-step", 1, "-length", 90, "-side", 32]
    assert not in_rays(diderot, "locality", *whole, options=["--trace-strands=all"])
    (finding,) = in_rays(diderot, "locality", *whole, "-scatter", 37, options=["--trace-strands=all"])
    assert finding["text"].startswith("vol has poor locality")


def test_strands_that_stop_apart(diderot):
    arguments = ("occupancy", COUNTERS, "-strands", 8, "-steps", 100)
    assert not found(diderot, *arguments, options=["--trace-detail=timeline"])
    (finding,) = found(diderot, *arguments, "-first", 700, options=["--trace-detail=timeline"])
    assert "1.9 of 8 lanes" in finding["text"]


def test_compile_time(diderot):
    options = ["--trace-detail=timeline"]
    long = COUNTERS.replace("sin(x)", " + ".join(f"sin({k}*x)" for k in range(2, 80)))
    assert found(diderot, "compile-time", long, "-strands", 8, "-steps", 1, options=options)
    assert not found(diderot, "compile-time", COUNTERS, "-strands", 10000, "-steps", 20000, options=options)


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
@pytest.mark.parametrize(
    ("kind", "source", "faulty", "sound"),
    [
        ("imbalance", COUNTERS, "-strands 1000 -steps 10 -first 2000000", "-strands 100000 -steps 500"),
        ("barrier", LOOPS, "-heavy 500000", "-heavy 20"),
    ],
    ids=["imbalance", "barrier"],
)
def test_workers(diderot, kind, source, faulty, sound):
    options = ["--threads=2", "--trace-detail=timeline"]
    # A busy machine may hold a worker up in any program, or keep it from taking part.
    assert any(found(diderot, kind, source, *faulty.split(), options=options) for _ in range(10))
    assert not all(found(diderot, kind, source, *sound.split(), options=options) for _ in range(10))
