"""The Python package: programs, worlds, outputs and callbacks."""

import gc
import os
import pickle
import pydoc
import signal
import subprocess
import sys
import threading
import time
import warnings
import weakref
from concurrent.futures import ThreadPoolExecutor

import diderot
import numpy as np
import pytest
from harness import ROOT, read_nrrd
from PIL import Image

pytestmark = pytest.mark.unsanitized

RAMP = """
    #version 2.0
    // Rises to the right.
    input real gain ("per column") = 2;
    input vec2 offset = [0, 10];
    strand S(int row, int col) {
        output real value = gain*col + offset•[1, row];
        output bool odd = col % 2 == 1;
        update { stabilize; }
    }
    create_array { S(row, col) | row in 0..1, col in 0..2 }"""
ENDLESS = """#version 2.0
    input int last = -1;
    strand S(int i) { output int n = 0; update { n = (n + 1) %% 1000000; if (n == last) stabilize; } }
    %s
    create_array { S(i) | i in 0..63 }"""


def one_strand(globals_, state, update="stabilize;", **options):
    source = f"#version 2.0\n{globals_}\nstrand S(int i) {{ {state} update {{ {update} }} }}\n"
    return diderot.compile(source + "create_array { S(i) | i in 0..0 }", **options)


@pytest.fixture(scope="module")
def ramp():
    return diderot.compile(RAMP)


def test_importing_loads_neither_numpy_nor_the_library():
    script = "import diderot, sys; assert 'numpy' not in sys.modules and 'ctypes' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], cwd=ROOT / "bindings/python", check=True)


def test_every_public_name_exists_and_is_typed():
    text = (ROOT / "bindings/python/diderot/__init__.py").read_text()
    for name in diderot.__all__:
        assert getattr(diderot, name) is not None
        assert f"{name} as {name}" in text
    with pytest.raises(AttributeError, match="no attribute 'nothing'"):
        diderot.nothing  # noqa: B018


def test_run_starts_from_the_defaults_each_time(ramp):
    assert ramp.run(gain=1, offset=(5, 100))["value"].tolist() == [[5, 6, 7], [105, 106, 107]]
    outputs = ramp.run()
    assert outputs["value"].tolist() == [[0, 2, 4], [10, 12, 14]]
    assert outputs["odd"].dtype == bool
    assert outputs["odd"].tolist() == [[False, True, False]] * 2
    assert ramp.specialization_count == 1


@pytest.mark.parametrize(
    ("type_", "value", "expected"),
    [
        ("bool", True, True),
        ("bool", np.False_, False),
        ("int", np.int16(-3), -3),
        ("int", 4.0, 4),
        ("int", 2**62 + 1, 2**62 + 1),
        ("real", 0.1, 0.1),
        ("real", 10**30, 1e30),
        ("real", -np.inf, -np.inf),
        ("real", "1e-3", 0.001),
        ("mat2", np.array([[1, 2], [3, 4]]).T, [[1, 3], [2, 4]]),
        ("bool[2]", [True, False], [True, False]),
        ("int[3]", range(3), [0, 1, 2]),
    ],
)
def test_values(type_, value, expected):
    program = one_strand(f"input {type_} x;", f"output {type_} y = x;", double=True, long_int=True)
    assert program.run(x=value)["y"][0].tolist() == expected


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"gian": 1}, "did you mean 'gain'"),
        ({"gain": None}, r"input 'gain' \(real\): expected bools, integers or reals"),
        ({"gain": 1j}, "complex"),
        ({"gain": 1e300}, "fits in 32 bits"),
        ({"offset": [1, 2, 3]}, r"shape \(2\)"),
        ({"offset": [1, [2]]}, "cannot use this list"),
    ],
)
def test_bad_inputs(ramp, inputs, message):
    with pytest.raises(diderot.InputError, match=message):
        ramp.run(inputs)


def test_an_input_wins_over_a_keyword():
    program = one_strand("input real like; input real progress = 0;", "output real y = like + progress;")
    assert program.run(like=1, progress=2)["y"] == 3


def test_options(ramp):
    program = one_strand("const int n = 1; const vec2 v = [0, 0];", "output vec2 y = n*v;", const={"n": 3, "v": (1, 2)})
    assert program.run(options={"skip": False, "tile": (2, 2), "threads": None})["y"].tolist() == [[3, 6]]
    world = ramp.world(threads=3, lanes=4)
    world.start()
    assert (world.stats["threads"], world.stats["lanes"]) == (3, 4)
    with pytest.raises(diderot.ArgumentError, match="did you mean 'threads'"):
        ramp.world(thread=1)


def test_compile_errors_are_data_and_count_blank_lines():
    with pytest.raises(diderot.CompileError, match=r"ramp:5:\d+: error") as raised:
        diderot.compile(RAMP.replace("[0, 10]", "nothing"), "ramp")
    first = pickle.loads(pickle.dumps(raised.value)).diagnostics[0]
    assert (first.severity, first.line, first.column) == ("error", 5, 25)
    with pytest.raises(diderot.ArgumentError, match="NUL"):
        diderot.compile(RAMP + "\0 ignored")


def test_compiling_a_file(tmp_path):
    (tmp_path / "ramp.diderot").write_text(RAMP, encoding="utf-8")
    assert list(diderot.compile(tmp_path / "ramp.diderot").inputs) == ["gain", "offset"]
    with pytest.raises(diderot.FileError, match=r"missing\.diderot"):
        diderot.compile(f"{tmp_path}/missing.diderot")


def test_reflection_and_help(ramp):
    gain, offset = ramp.inputs.values()
    assert (gain.type, gain.description, gain.default, gain.kind) == ("real", "per column", 2, "real")
    assert (offset.shape, offset.default) == ((2,), [0, 10])
    text = pydoc.render_doc(ramp)
    assert all(part in text for part in ("Rises to the right.", "gain: real = 2", "per column", "odd: bool"))


def test_programs_and_outputs_pickle():
    program = pickle.loads(pickle.dumps(diderot.compile(RAMP, double=True)))
    value = pickle.loads(pickle.dumps(program.run(gain=0.1)))["value"]
    assert value.dtype == np.float64
    assert value[0].tolist() == [0, 0.1, 0.2]


def test_stepping():
    world = diderot.compile(ENDLESS % "").world()
    with pytest.raises(diderot.StateError):
        world.run()
    world["last"] = 5
    world.start()
    assert (world.run(steps=0), world.run(steps=2), world.active_count) == (0, 2, 64)
    snapshot = world.output()
    assert (world.run(), world.stable_count, world["last"]) == (3, 64, 5)
    assert (snapshot[0], world.output("n")[0]) == (2, 5)


def test_outputs_outlive_their_world_which_needs_no_collector():
    world = diderot.compile(RAMP).world()
    world.start()
    row, alive = world.output("value")[1], weakref.ref(world)
    gc.disable()
    try:
        del world
        assert alive() is None
    finally:
        gc.enable()
    diderot.compile(RAMP).run(gain=-1)
    assert row.tolist() == [10, 12, 14]
    assert type(row.sum()) is np.float32


def test_sequences(tmp_path):
    program = diderot.compile("""#version 2.0
        input vec2[] points;
        strand S(int a, int b) {
            output vec2[] line = {};
            update { foreach (int k in 1..2*a + b) { line = line @ points[k - 1]; } stabilize; }
        }
        create_array { S(a, b) | a in 0..1, b in 0..1 }""")
    points = np.arange(6).reshape(3, 2)
    lines = program.run(points=points)["line"]
    assert [line.tolist() for line in lines] == [points[:n].tolist() for n in range(4)]
    assert (lines.shape, lines.offsets.tolist(), len(lines[1, 0]), len(lines[-1])) == ((2, 2), [0, 0, 1, 3, 6], 2, 3)
    with pytest.raises(IndexError):
        lines[0, 2]
    diderot.save(lines, tmp_path / "line.nrrd")
    assert read_nrrd(tmp_path / "line-data.nrrd").tolist() == lines.values.tolist()


def test_outputs_are_saved_with_their_first_axis_downward(ramp, tmp_path):
    value = ramp.run()["value"]
    for saved in (value, value.astype(np.uint8), pickle.loads(pickle.dumps(value)), value[:, 1:] + 1):
        diderot.save(saved, tmp_path / "value.nrrd")
        assert read_nrrd(tmp_path / "value.nrrd").tolist() == saved.tolist()
    diderot.save(value.astype(np.uint8), tmp_path / "value.png")
    assert np.asarray(Image.open(tmp_path / "value.png")).tolist() == value.tolist()


def test_bools_are_black_and_white(ramp, tmp_path):
    outputs = ramp.run()
    for mask in (outputs["odd"], outputs["value"] % 10 == 2, np.asarray(outputs["odd"]).T):
        diderot.save(mask, tmp_path / "mask.png")
        assert np.asarray(Image.open(tmp_path / "mask.png").convert("L")).tolist() == [[0, 255, 0]] * 2


def test_an_empty_list_is_an_empty_sequence():
    assert one_strand("input vec3[] points;", "output int n = length(points);").run(points=[])["n"] == 0


def test_prints_follow_sys_stdout(capsys):
    program = one_strand("input string name;", "output int y = 0;", 'print(name, " ", 7, "\\n"); stabilize;')
    program.run(name="a b")
    assert capsys.readouterr().out == "a b 7\n"


def test_warnings_point_at_the_caller_and_can_be_errors():
    program = one_strand("input image(1)[] v;", "output real y = (tent ⊛ v)(9);")
    with pytest.warns(diderot.ProgramWarning, match="outside its image") as caught:
        program.run(v=np.ones(3))
    assert caught[0].filename == __file__
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        with pytest.raises(diderot.ProgramWarning):
            program.run(v=np.ones(3))


def test_run_errors():
    with pytest.raises(diderot.RunError, match="division"):
        one_strand("input int n = 0;", "output int y = 0;", "y = 1/n; stabilize;").run()


def test_an_exception_in_a_callback_comes_back_and_leaves_the_world_usable():
    world = one_strand('initialize { print("hello"); }', "output int y = 0;", "y = 1; stabilize;").world()
    world.on_print = lambda text: {}[text]
    with pytest.raises(KeyError, match="hello"):
        world.start()
    world.on_print = lambda _: world.start()
    with pytest.raises(diderot.StateError, match="busy"):
        world.start()
    world.on_print = len
    world.start()
    world.run()
    assert world.output() == 1


def test_progress(capsys):
    program, fractions = diderot.compile(ENDLESS % ""), []

    def stop(fraction):
        fractions.append(fraction)
        raise LookupError

    with pytest.raises(LookupError):
        program.run(progress=stop)
    assert len(fractions) == 1
    assert 0 <= fractions[0] < 1
    world = program.world(threads=1)
    world.start()
    threading.Timer(0.8, world.cancel).start()  # which also needs the GIL
    with pytest.raises(diderot.Cancelled):
        world.run(progress=True)
    assert "\r[...." in capsys.readouterr().err


@pytest.mark.parametrize("phase", ["", "update { }"], ids=["independent", "together"])
@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c(phase, threads):
    world = diderot.compile(ENDLESS % phase).world(threads=threads)
    world.start()
    hook, previous = sys.unraisablehook, signal.signal(signal.SIGINT, signal.default_int_handler)
    watchdog = threading.Timer(20, world.cancel)
    watchdog.start()
    threading.Timer(0.03, os.kill, (os.getpid(), signal.SIGINT)).start()
    began = time.monotonic()
    try:
        with pytest.raises(KeyboardInterrupt):
            world.run()
    finally:
        watchdog.cancel()
        signal.signal(signal.SIGINT, previous)
    assert time.monotonic() - began < 20
    assert sys.unraisablehook is hook
    assert world.run(steps=3) == 3


def test_threads_share_a_program(ramp):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda gain: ramp.run(gain=gain)["value"][0, 1], range(100))) == list(range(100))


def test_exit_with_live_worlds_is_quiet():
    script = """if True:
        import diderot, numpy
        world = diderot.compile('''#version 2.0
            input image(1)[] v;
            strand S(int i) { output int n = size(v)[0]; update { stabilize; } }
            create_array { S(i) | i in 0..1 }''').world()
        world["v"] = numpy.ones(3)
        world.start()
        world.cycle, kept = world, world.output()"""
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=ROOT / "bindings/python", capture_output=True, check=False
    )
    assert (done.returncode, done.stderr) == (0, b"")
