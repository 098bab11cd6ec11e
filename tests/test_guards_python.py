"""The guards and cancellation, for a host that goes on afterwards."""

import contextlib
import os
import signal
import threading
import time

import diderot as dd
import numpy as np
import pytest
from guard_programs import ENDLESS, GREEDY, HUGE, SMALL_WORK, WORK, large_program, program

pytestmark = pytest.mark.unsanitized
slow = pytest.mark.slow


def result_of(world, n):
    world["n"] = n
    world.start()
    world.run()
    return world.output("out")[0]


def quiet_world(source, **options):
    """One whose machine code is ready."""
    compiled = dd.compile(source)
    worlds = compiled.world(), compiled.world(**options)
    for world in worlds:
        world.on_print = lambda _: None
    assert result_of(worlds[0], 3) == SMALL_WORK
    return worlds[1]


@pytest.mark.parametrize("name", ENDLESS)
def test_time_limit(name):
    world = quiet_world(ENDLESS[name], time_limit=0.05)
    with pytest.raises(dd.OutOfTimeError, match=r"time-limit=0\.05"):
        result_of(world, HUGE)
    with pytest.raises(dd.StateError):
        world.run()
    for _ in range(100):  # a busy machine may need several tries
        with contextlib.suppress(dd.OutOfTimeError):
            assert result_of(world, 3) == SMALL_WORK
            return
    pytest.fail("the world never ran again")


@pytest.mark.parametrize("name", GREEDY)
def test_memory_limit(name):
    world = quiet_world(GREEDY[name], memory_limit="4M")
    for _ in range(2):
        with pytest.raises(dd.OutOfMemoryError, match="memory-limit=4M"):
            result_of(world, HUGE)
        assert result_of(world, 3) == SMALL_WORK


def test_runs_share_the_time_of_their_start():
    world = quiet_world(ENDLESS["steps"], time_limit=0.05)
    world["n"] = HUGE

    def step_for_ever():
        world.start()
        while True:
            world.run(steps=10000)

    with pytest.raises(dd.OutOfTimeError):
        step_for_ever()


@slow
def test_time_between_calls_is_free():
    world = quiet_world(ENDLESS["steps"], time_limit=1)
    world["n"] = 3
    world.start()
    time.sleep(1.2)
    assert world.run() == 3


def test_an_output_counts_until_it_is_freed():
    world = quiet_world(GREEDY["strands"], memory_limit="4M")
    for _ in range(10):
        result_of(world, 2**18)  # 1 MiB

    def hoard(outputs):
        for _ in range(10):
            result_of(world, 2**18)
            outputs.append(world.output("out"))

    with pytest.raises(dd.OutOfMemoryError):
        hoard([])


def test_a_world_cannot_loosen_its_programs_guards():
    greedy = dd.compile(GREEDY["strands"], memory_limit="8M")
    for limit, holds in (("1G", "8M"), ("6M", "6M")):
        with pytest.raises(dd.OutOfMemoryError, match=f"memory-limit={holds}"):
            greedy.run(n=2**22, options={"memory_limit": limit})
    reader = dd.compile(program('int[] s = load_sequence("x");', update="out = s[n]; stabilize;"), files=False)
    with pytest.raises(dd.FileError, match="files=off"):
        reader.run(n=3, options={"files": "on"})


def test_a_callback_is_outside_the_guard():
    world = dd.compile(program("initialize { print(n); }", update="stabilize;")).world(memory_limit="8M")
    inner, sizes = dd.compile(GREEDY["strands"]), []
    world.on_print = lambda _: sizes.append(len(inner.run(n=2**22)["out"]))
    result_of(world, 3)
    assert sizes == [2**22 + 1]


def test_calls_of_functions():
    library = dd.compile(f"#version 2.0\n{WORK}")
    free, world = library.world(), library.world(time_limit=0.1)
    free.start()
    assert free.call("work", 3) == SMALL_WORK
    world.start()
    with pytest.raises(dd.OutOfTimeError):
        world.call("work", [3, HUGE, 3])


# ---- Cancelling ----


@contextlib.contextmanager
def soon(action, seconds=0.05):
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(seconds, action)
    timer.start()
    try:
        yield
    finally:
        timer.join()
        signal.signal(signal.SIGINT, previous)


def ctrl_c():
    os.kill(os.getpid(), signal.SIGINT)


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[] if name == "update" else [slow]) for name in ENDLESS if "steps" not in name]
)
def test_cancelling_breaks_off_long_work(name):
    world = quiet_world(ENDLESS[name], threads=1)
    with soon(world.cancel), pytest.raises(dd.Cancelled):
        result_of(world, HUGE)
    with pytest.raises(dd.StateError):
        world.run()
    assert result_of(world, 3) == SMALL_WORK


def test_cancelling_lets_a_loop_of_modest_length_end():
    source = program(state="int step = 0;", update="out = work(n); step += 1; if (step == 60) stabilize;")
    world = quiet_world(source, threads=1)
    world["n"] = n = 1000
    world.start()
    with soon(world.cancel, 0.01), contextlib.suppress(dd.Cancelled):
        world.run()
    with contextlib.suppress(dd.Cancelled):  # if the first run was too quick for the request
        world.run()
    assert world.stable_count == 4
    assert np.asarray(world.output("out")).astype(np.uint32).tolist() == [(n * (n + 1) // 2) ** 2 % 2**32] * 4


@pytest.mark.parametrize("name", ["globals", pytest.param("update", marks=slow), pytest.param("creation", marks=slow)])
def test_ctrl_c_in_a_long_loop(name):
    world = quiet_world(ENDLESS[name])
    with soon(ctrl_c), pytest.raises(KeyboardInterrupt):
        result_of(world, HUGE)
    assert result_of(world, 3) == SMALL_WORK


@slow
@pytest.mark.parametrize(("stop", "error"), [("cancel", dd.Cancelled), ("ctrl-c", KeyboardInterrupt)])
def test_stopping_llvm(stop, error):
    world = dd.compile(large_program(200), cache=False).world()
    world["n"] = 3
    with soon(world.cancel if stop == "cancel" else ctrl_c, 0.1), pytest.raises(error):
        world.start()
    assert result_of(world, 3) == SMALL_WORK


# ---- Calls that run no program of the user's ----

NOISE = np.random.default_rng(1).random((64, 64, 64), dtype=np.float32)
POINTS = NOISE.reshape(-1, 4)[:, :3]
OPERATORS = {
    "contour": lambda options: dd.contour(NOISE, 0.5, options=options),
    "threshold": lambda options: dd.threshold(NOISE, 0.05, 0.95, options=options),
    "extremum graph": lambda options: dd.extremum_graph(NOISE, options=options),
    "halos": lambda options: dd.halos(POINTS, 0.01, options=options),
    "k-d tree": lambda options: dd.KDTree(POINTS, options=options),
    "glyphs": lambda options: dd.glyphs(POINTS[:9000], at=POINTS[:9000], options=options),
    "histogram": lambda options: dd.histogram(NOISE, 200000, options=options),
    "probe": lambda options: dd.probe("∇⊗∇F", POINTS, F=dd.field(NOISE, "bspln3"), options=options),
    "resample": lambda options: dd.resample(dd.field(NOISE, "tent"), shape=(99, 99, 99), options=options),
    "render": lambda options: dd.render(NOISE[0], options=options),
}


@pytest.mark.parametrize("name", OPERATORS)
def test_operators(name):
    with pytest.raises(dd.OutOfMemoryError, match="memory-limit=1M"):
        OPERATORS[name]({"memory_limit": "1M"})
    with pytest.raises(dd.OutOfTimeError):
        OPERATORS[name]({"time_limit": 1e-9})
    OPERATORS[name]({"memory_limit": "100M", "time_limit": 600, "files": False})


def test_a_probe_cannot_loosen_its_fields_guards():
    hessian = dd.derive("∇⊗∇F", F=dd.field(NOISE, "bspln3"), options={"memory_limit": "8M"})
    kept = [hessian(POINTS) for _ in range(5)]  # each call has the whole limit
    assert kept[0].nbytes * len(kept) > 8 * 2**20
    with pytest.raises(dd.OutOfMemoryError, match="memory-limit=8M"):
        hessian(np.tile(POINTS, (5, 1)), memory_limit="1G")


def test_a_search_of_all_pairs_can_be_stopped():
    tree = dd.KDTree(np.random.default_rng(2).random((100000, 3)))
    centres = np.full((1000000, 3), 0.5)
    with pytest.raises(dd.OutOfTimeError):
        tree.within(centres, 0.5, options={"time_limit": 0.1})
    with soon(ctrl_c), pytest.raises(KeyboardInterrupt):
        tree.within(centres, 0.5)


def test_slabs_keep_to_the_memory_limit():
    volume = np.broadcast_to(np.sin(np.arange(200, dtype=np.float32) / 9), (128, 128, 200))
    graph = dd.extremum_graph(volume, memory="1G", options={"memory_limit": "12M", "threads": 4})
    assert sorted(graph.extrema[:, 2]) == [round(9 * np.pi * (2 * k + 0.5)) for k in range(4)]


def test_an_operators_file_is_read_under_its_guards(tmp_path):
    dd.save(dd.Image(NOISE), tmp_path / "noise.nhdr")
    dd.statistics(tmp_path / "noise.nhdr")
    with pytest.raises(dd.FileError, match="files=off"):
        dd.statistics(tmp_path / "noise.nhdr", options={"files": False})
    with pytest.raises(dd.ArgumentError, match="meshio"):
        dd.contour(tmp_path / "grid.vtu", 0.5, options={"time_limit": 10})


def test_with_files_off_a_string_is_never_a_path(tmp_path):
    path = tmp_path / "secret.diderot"
    path.write_text("#version 2.0\ninput int confidential = 1; function int f() = confidential;")
    with pytest.raises(dd.CompileError) as caught:
        dd.compile(str(path), files=False)
    assert "confidential" not in str(caught.value)
    assert "confidential" in dd.compile(path, files=False).inputs
    assert "confidential" in dd.compile(str(path), files=True).inputs
