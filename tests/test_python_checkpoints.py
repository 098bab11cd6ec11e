"""Checkpoints from the library, where an extern function stops a run at an exact place."""

import itertools
import time

import checkpoint_file as cf
import diderot as dd
import numpy as np
import pytest

pytestmark = pytest.mark.unsanitized

COUNTING = """#version 2.0
extern function int tick(int n);
input int side = 40;
strand S(int i) {
  output int n = 0;
  %s
  update { n = tick(n); if (n %% 300 == 1) { print(i, ":", n, " "); } if (n > 7*i %% 700) { stabilize; } }
}
%s
create_array { S(x + side*y) | y in 0..side-1, x in 0..side-1 }"""


def counting_world(program, prints, stop_at=None, **options):
    world, calls = program.world(**options), itertools.count()

    def tick(n):
        if next(calls) == stop_at:
            world.cancel()
        return n + 1

    world["tick"], world["side"], world.on_print = tick, 8, prints.append
    return world


@pytest.mark.parametrize("stop_at", [0, 2500, 9000])
def test_a_cancelled_run_goes_on_in_another_world(tmp_path, stop_at):
    program, prints, path = dd.compile(COUNTING % ("", "")), [], tmp_path / "run.checkpoint"
    first = counting_world(program, prints, stop_at, threads=1, lanes=8)
    first.start()
    with pytest.raises(dd.Cancelled):
        first.run()
    first.checkpoint(path)
    found = cf.read(path)
    assert cf.ACTIVE in {strand.stage for strand in found.strands}
    assert len(found.strands) < 64

    second = counting_world(program, prints, 500, threads=1, lanes=1)
    second.resume(path)
    assert (second.active_count, second.stable_count) == (first.active_count, first.stable_count)
    with pytest.raises(dd.Cancelled):
        second.run()
    second.output()  # creates the strands that are left
    second.checkpoint(path)
    assert len(cf.read(path).strands) == 64

    third = counting_world(program, prints, threads=3, lanes=8)
    third.resume(path)
    third.run()
    assert third.output().ravel().tolist() == [7 * i + 1 for i in range(64)]
    assert "".join(prints).split() == [f"{i}:{n}" for i in range(64) for n in range(1, 7 * i + 2, 300)]
    assert third.stats["steps"] == 7 * 63 + 1


def test_strands_that_have_not_started_do_so_once(tmp_path):
    source = COUNTING % ('start { print("s", i, " "); }', 'start { print("begin "); }')
    program, prints = dd.compile(source), []
    first, second = counting_world(program, prints), counting_world(program, prints)
    first.start()
    first.checkpoint(tmp_path / "run.checkpoint")
    second.resume(tmp_path / "run.checkpoint")
    second.run(1)
    assert "".join(prints).split() == ["begin", *(f"s{i}" for i in range(64)), *(f"{i}:1" for i in range(64))]


def test_a_step_that_was_broken_off_is_finished_first(tmp_path):
    program = dd.compile(COUNTING % ("", "update { }"))
    world, calls = counting_world(program, [], threads=1), itertools.count()

    def tick(n):
        if next(calls) == 0:
            world.cancel()
            time.sleep(0.15)  # a step that is quick is not broken off
        return n + 1

    world["tick"] = tick
    world.start()
    with pytest.raises(dd.Cancelled):
        world.run()
    assert world.stats["steps"] == 0
    world.checkpoint(tmp_path / "run.checkpoint")
    found = cf.read(tmp_path / "run.checkpoint")
    assert (found.run["steps"], {strand.state["n"] for strand in found.strands}) == (1, {1})


PROBING = """#version 2.0
input image(2)[2] v;
strand S(int i) { output vec2 sum = [0, 0]; update { sum += (tent ⊛ v)([1.5, i]); if (i > 2) { stabilize; } } }
create_array { S(i) | i in 0..2 }"""


def test_an_image_is_known_by_its_samples_in_any_layout(tmp_path):
    path, samples = tmp_path / "run.checkpoint", np.arange(32, dtype=np.float32).reshape(4, 4, 2)
    world = dd.compile(PROBING).world()
    with pytest.raises(dd.StateError, match="has not started"):
        world.checkpoint(path)
    world["v"] = samples
    with pytest.raises(dd.FileError, match="No such file"):
        world.resume(path)
    world.start()
    world.run(2)
    world.checkpoint(path)
    world["v"] = np.asfortranarray(samples)
    with pytest.raises(dd.StateError, match="an input has been set since the start"):
        world.checkpoint(path)
    world.resume(path)
    world.run(1)
    assert np.array_equal(world.output(), 3 * samples[1:3, :3].mean(axis=0))
    world["v"] = samples[::-1]
    with pytest.raises(dd.InputError, match="input 'v' was 4x4 float32 samples"):
        world.resume(path)


def test_a_run_that_is_bound_to_fail_is_not_saved(tmp_path):
    source = COUNTING.replace("n = tick(n);", "n = tick(n)/(0 if i == 3 else 1);") % ("", "")
    world = counting_world(dd.compile(source), [], 0, threads=1, lanes=8)
    world.start()
    with pytest.raises(dd.Cancelled):
        world.run()
    with pytest.raises(dd.StateError, match="a strand has failed"):
        world.checkpoint(tmp_path / "run.checkpoint")
    with pytest.raises(dd.RunError, match="division by zero"):
        world.run()


def test_edits_to_a_mapped_image_outlast_a_checkpoint(tmp_path):
    np.save(tmp_path / "ones.npy", np.ones(5000, np.float32))
    image = dd.load(tmp_path / "ones.npy", mmap=True)
    image.array[...] = 7
    world = dd.compile("""#version 2.0
        input image(1)[] V;
        strand S(int i) { output real x = 0; update { x = (tent ⊛ V)(2500.0); stabilize; } }
        create_array { S(i) | i in 0..0 }""").world()
    world["V"] = image
    world.start()
    world.checkpoint(tmp_path / "run.checkpoint")
    world.run()
    assert world.output("x").tolist() == [7]
