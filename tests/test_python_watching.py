"""Traces and replays from Python, which also shows how the C interface behaves over several calls."""

import itertools
import os

import diderot
import numpy as np
import pytest
from trace_file import Trace

pytestmark = [pytest.mark.unsanitized, pytest.mark.filterwarnings("ignore:.*is never read")]

# The flow is a rotation by a quarter turn, which linear interpolation reproduces.
FLOW = """#version 2
input image(2)[2] flow;
input real h = 0.25;
input string word = "none";
field#0(2)[2] V = tent ⊛ flow;
strand S (int i) {
    output vec2 pos = [i, 0];
    int n = 0; bool is_late = false; string said = word;
    update { pos += h*V(pos); n += 1; is_late = n > 2; if (n == 4) stabilize; }
}
create_array { S(i) | i in 1..3 }
"""

COUNTER = """#version 2
extern function real next(real x);
strand S (int i) { output real sum = 0; int n = 0; update { sum += next(sum); n += 1; if (sum > 40 + i) stabilize; } }
create_array { S(i) | i in 0..5 }
"""


@pytest.fixture(scope="module")
def flow():
    x, y = np.mgrid[-8:9, -8:9].astype(np.float32)
    return diderot.Image(np.stack([-y, x], axis=-1), [[1, 0, -8], [0, 1, -8], [0, 0, 1]])


def test_a_replay_has_the_numbers_and_leaves_the_world_alone(flow):
    world = diderot.compile(FLOW).world()
    world["flow"] = flow
    world.start()
    world.run(1)
    world["h"], world["word"] = 0.5, "later"
    replay = world.follow(2)
    path = 2 * (1 + 0.5j) ** np.arange(5)
    assert (replay.strand, replay.status, replay.error) == ("S (i = 2)", "stable", None)
    assert replay["pos"] @ [1, 1j] == pytest.approx(path)
    assert replay["is_late"].tolist() == [False, False, False, True, True]
    assert (replay.steps[4].state["n"], replay.steps[4].state["said"]) == (4, "later")
    [probe] = replay.steps[2].probes
    assert (probe.image, probe.line, probe.gradient) == ("flow", 9, None)
    assert np.array([probe.position, probe.index, probe.value]).tolist() == [[2, 1], [10, 9], [-1, 2]]
    assert "     2     9  probe flow at [2, 1], index [10, 9]: [-1, 2]\n" in str(replay)
    assert (world.follow(2, steps=2).status, world.run()) == ("active", 3)
    assert world.output("pos")[1] @ [1, 1j] == pytest.approx(2 * (1 + 0.25j) ** 4)


def test_a_failed_replay_keeps_what_led_there(flow):
    world = diderot.compile(FLOW, check=True).world()
    world["flow"], world["h"] = flow, 2
    replay = world.follow(3)
    assert (replay.status, len(replay.steps)) == ("failed", 4)
    assert "this probe reaches outside its image" in replay.error
    with pytest.raises(diderot.ArgumentError, match="it runs from 1 to 3"):
        world.follow(0)


def test_a_trace_does_not_call_the_host_twice(tmp_path):
    def run(**options):
        calls = itertools.count(1)
        outputs = diderot.compile(COUNTER).run(next=lambda _: next(calls), options={"threads": 1, **options})
        return outputs["sum"].tolist(), next(calls)

    sums, calls = run(trace=tmp_path / "run.trace")
    assert (sums, calls) == run()
    trace = Trace(tmp_path / "run.trace")
    sites, names = trace.all("store_site"), trace.names()
    last = {strand: n for _, site, strand, _, (n,) in trace.accesses() if names[sites[site].function] == "sum"}
    assert list(last.values()) == sums


def test_a_trace_grows_with_each_run_and_begins_anew_with_each_start(flow, tmp_path):
    path = tmp_path / "run.trace"
    world = diderot.compile(FLOW).world(trace=path, trace_detail="timeline")
    world["flow"] = flow
    for _ in range(2):
        world.start()
        world.run(3)
        assert ([phase.work for phase in Trace(path).all("phase")], Trace(path).all("end")) == ([0, 9], [])
    world.run()
    assert Trace(path).one("totals").updates == 12
    world.start()
    world.run(2)
    del world
    assert Trace(path).steps().ravel()[:3].tolist() == [2, 2, 2]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk_is_a_warning_and_the_outputs_arrive(flow):
    with pytest.warns(diderot.ProgramWarning, match="cannot write the trace: No space left"):
        outputs = diderot.compile(FLOW).run(flow=flow, options={"trace": "/dev/full"})
    assert outputs["pos"][0] @ [1, 1j] == pytest.approx((1 + 0.25j) ** 4)
