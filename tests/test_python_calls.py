"""Fields with no program, extern functions, and calls of a program's functions, from Python."""

import ctypes
import ctypes.util
import os
import pickle
import signal

import diderot
import numpy as np
import pytest
from scipy import ndimage

pytestmark = pytest.mark.unsanitized

AFFINE = np.array([[0, -1.6, 0.6, 10], [2, 0, 0, -20], [0, 1.2, 0.8, 5], [0, 0, 0, 1]])
NOISE = np.random.default_rng(2).random((12, 13, 14))
INDICES = np.random.default_rng(3).uniform(3, 8, (4, 5, 3))
POINTS = INDICES @ AFFINE[:3, :3].T + AFFINE[:3, 3]
SLOPE = np.array([2, -3, 5])


@pytest.fixture(scope="module")
def ramp():
    positions = np.moveaxis(np.indices(NOISE.shape), 0, -1) @ AFFINE[:3, :3].T + AFFINE[:3, 3]
    return diderot.Image(positions @ SLOPE, AFFINE, "RAS")


@pytest.mark.parametrize("prefilter", [False, True])
def test_probe_matches_scipy(prefilter):
    F = diderot.field(diderot.Image(NOISE, AFFINE), "bspln3", prefilter=prefilter, border="wrap")
    expected = ndimage.map_coordinates(NOISE, np.moveaxis(INDICES, -1, 0), prefilter=prefilter, mode="grid-wrap")
    assert diderot.probe("F", POINTS, F=F, options={"double": True}) == pytest.approx(expected, abs=1e-9)
    assert pickle.loads(pickle.dumps(F))(POINTS) == pytest.approx(expected, abs=1e-5)


def test_sigma_is_in_world_units():
    wave = diderot.Image(np.cos(np.arange(64) * 2 * np.pi / 64), [[0.5, 0], [0, 1]])
    smooth = diderot.field(wave, "bspln5", prefilter=True, sigma=3, border="wrap")
    assert smooth([0, 16]) == pytest.approx(np.exp(-((3 * 2 * np.pi / 32) ** 2) / 2) * np.array([1, -1]), abs=1e-3)


def test_expressions(ramp):
    F = diderot.field(ramp)
    assert diderot.probe("2*F", POINTS, F=diderot.field(ramp, options={"double": True})).dtype == np.float64
    gradient = diderot.derive("∇F", F=F)
    assert (gradient.dim, gradient.shape) == (3, (3,))
    assert gradient(POINTS[0, 0]) == pytest.approx(SLOPE, abs=1e-4)
    found = diderot.probe("a*G•v", POINTS, G=pickle.loads(pickle.dumps(gradient)), a=2, v=[1, 0, 1])
    assert found == pytest.approx(np.full((4, 5), 14), abs=1e-3)


def test_repeated_probes_compile_nothing(ramp, tmp_path):
    def probe(image, scale):
        return diderot.probe("F*a - 17", POINTS, F=diderot.field(image, "tent"), a=scale, options={"cache": tmp_path})

    probe(ramp, 1)
    made = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert made
    for path in made:
        path.unlink()
    assert probe(diderot.Image(ramp.array + 1, AFFINE), 3) == pytest.approx(3 * (POINTS @ SLOPE + 1) - 17, abs=1e-3)
    assert not any(path.exists() for path in made)


def test_resample(ramp):
    F = diderot.field(ramp, "tent")
    own = diderot.resample("2*F", F=F)
    assert (own.array, own.affine, own.space) == (pytest.approx(2 * ramp.array, abs=1e-3), pytest.approx(AFFINE), "RAS")
    affine = np.eye(4)
    affine[:3, 3] = POINTS[0, 0]
    expected = (np.moveaxis(np.indices((2, 1, 2)), 0, -1) + POINTS[0, 0]) @ SLOPE
    assert diderot.resample("F", F=F, shape=(2, 1, 2), affine=affine).array == pytest.approx(expected, abs=1e-3)
    other = diderot.Image(np.empty((2, 1, 2)), np.diag([-1, -1, 1, 1]) @ affine, "LPS")
    for options in (None, {"space": "RAS"}):
        overlay = diderot.resample("F", F=F, like=other, options=options)
        assert overlay.array == pytest.approx(expected, abs=1e-3)
        assert overlay.affine == pytest.approx(affine if overlay.space == "RAS" else other.affine)


@pytest.mark.parametrize(
    ("grid", "first", "last"),
    [
        ({"shape": (5, 25, 2)}, (0, 0, 0), (11, 12, 13)),
        ({"shape": (5, 1, 2)}, (0, 6, 0), (11, 6, 13)),
        ({"spacing": 1}, (0, 0, 0), (11, 12, 13)),
        ({"spacing": (4, 1, 5)}, (0, 0, 0), (10, 12, 10)),
    ],
)
@pytest.mark.parametrize("space", [None, "LPS"])
def test_other_grids_cover_the_image(ramp, grid, first, last, space):
    image = diderot.resample(diderot.field(ramp, "tent", space=space), **grid)
    affine = np.diag([-1, -1, 1, 1]) @ image.affine if space else image.affine
    assert image.space == (space or "RAS")
    assert affine @ [0, 0, 0, 1] == pytest.approx(AFFINE @ [*first, 1])
    assert affine @ [*np.subtract(image.shape, 1), 1] == pytest.approx(AFFINE @ [*last, 1])
    positions = np.moveaxis(np.indices(image.shape), 0, -1) @ affine[:3, :3].T + affine[:3, 3]
    assert image.array == pytest.approx(positions @ SLOPE, abs=1e-3)
    if "spacing" in grid:
        assert np.linalg.norm(affine[:3, :3], axis=0) == pytest.approx(np.ones(3) * grid["spacing"])
    else:
        assert image.shape == grid["shape"]


def test_an_unused_field_plays_no_part(ramp):
    other = diderot.field(diderot.Image(NOISE[:2], np.eye(4), "LPS"))
    image = diderot.resample("spacing*π*F'", G=other, spacing=2, **{"F'": diderot.field(ramp, "tent")})
    assert image.array == pytest.approx(2 * np.pi * ramp.array, abs=1e-2)


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_stops_a_field(ramp, threads):
    F = diderot.derive("|∇⊗∇F|", F=diderot.field(ramp, "bspln5"), options={"threads": threads})
    before, points = F(POINTS), np.broadcast_to(POINTS[0, 0], (200_000_000, 3))  # each of these takes many seconds
    diderot.resample(F, shape=(1, 1, 1))
    world = diderot.compile("""#version 2.0
        input int n = 100;
        function real slow(vec3 p) = sum{ sin(i*p[0]) | i in 1..n };""").world(threads=threads)
    world.start()
    world.call("slow", POINTS)
    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        for job in (
            lambda: F(points),
            lambda: diderot.resample(F, shape=(600, 600, 600)),
            lambda: world.call("slow", points),
        ):
            began = os.times().user  # the kernel may take seconds to find memory for a result
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.05)
            with pytest.raises(KeyboardInterrupt):
                job()
            assert os.times().user - began < 1.5
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
    assert (F(POINTS) == before).all()


def test_mistakes_with_fields(ramp):
    F = diderot.field(ramp, "tent")
    for keyword, advice in [
        ({"double": True}, "options={'double': True}"),
        ({"space": "RAS"}, "options={'space': 'RAS'}"),
        ({"sigma": 2}, "argument of diderot.field"),
        ({"shap": (2, 2, 2)}, "does not use 'shap'$"),
        ({"affine": AFFINE}, "needs a `shape`"),
        ({"spacing": 0}, "positive length"),
        ({"spacing": 1e-300}, "points along an axis"),
        ({"spacing": 1, "like": ramp}, "by itself"),
    ]:
        with pytest.raises(diderot.ArgumentError, match=advice):
            diderot.resample("F", F=F, **keyword)
    with pytest.raises(diderot.CompileError, match="∇"):
        diderot.probe("∇F", POINTS, F=F)
    with pytest.raises(diderot.ArgumentError, match=r"diderot\.field\(image\)"):
        diderot.probe("F", POINTS, F=ramp)
    with pytest.raises(diderot.ArgumentError, match="3 coordinates"):
        F(POINTS[..., :2])
    with pytest.raises(diderot.ArgumentError, match="3 spatial axes"):
        diderot.resample("F", F=F, shape=(4, 4))


@pytest.fixture(scope="module")
def program():
    return diderot.compile("""#version 2.0
        extern function real f(real x);
        extern function vec2 g(mat2 m, int n, bool b);
        input real scale = 2;
        field(2)[] bowl(p) = scale*p•p;
        function bool beyond(vec2 p, real level) = bowl(p) > level;
        function real twice(real x) = f(f(x));
        strand S(int i) {
            output real y = 0;
            output vec2 v = [0, 0];
            update { y = f(i); v = g([[1, 2], [3, 4]], i, i > 0); stabilize; }
        }
        create_array { S(i) | i in 0..199 }""")


def first_row(m, n, b):
    return m[0] * n if b else [-1, -1]


def test_python_and_c_functions(program):
    outputs = program.run(f=lambda x: x * x, g=first_row, options={"threads": 2})
    assert outputs["y"].tolist() == [i * i for i in range(200)]
    assert outputs["v"].tolist() == [[-1, -1]] + [[i, 2 * i] for i in range(1, 200)]
    cbrt = ctypes.CDLL(ctypes.util.find_library("m")).cbrt
    with pytest.raises(diderot.InputError, match="argtypes"):
        program.run(f=cbrt, g=first_row)
    cbrt.argtypes = [ctypes.c_double]
    with pytest.raises(diderot.InputError, match="return type"):
        program.run(f=cbrt, g=first_row)
    cbrt.restype = ctypes.c_double
    assert program.run(f=cbrt, g=first_row)["y"] == pytest.approx(np.cbrt(np.arange(200)))
    assert "f: real(real)" in program.__doc__


def test_misplaced_arguments(program, ramp, tmp_path):
    for mistake, advice in [
        (lambda: program.run(ramp), "by name, as in scale="),
        (lambda: program.run(threads=1), "options={'threads': 1}"),
        (lambda: program.run(scale=None), "found None"),
        (lambda: program.world(scale=1), r"world\['scale'\] ="),
        (lambda: diderot.compile(ramp), "text or its file's name, found Image"),
        (lambda: diderot.field(ramp, 3), "'bspln3'"),
        (lambda: diderot.load([]), "file's name, found list"),
        (lambda: diderot.save("a.nii", ramp), "a value and then a file's name"),
        (lambda: diderot.save(diderot.field(ramp), tmp_path / "a.nii"), "diderot.resample"),
        (lambda: diderot.sweep(program, {"scale": [1, 2]}), "the folder"),
        (lambda: diderot.sweep(program, tmp_path, scale=[1, 2]), "{'scale': values}"),
        (lambda: diderot.sweep(program, tmp_path, {"scale": []}), "'scale'.*empty"),
    ]:
        with pytest.raises(diderot.Error, match=advice):
            mistake()


def test_a_replaced_function_serves_until_the_next_start(program):
    world = program.world()
    world["f"], world["g"] = lambda x: x + 1, first_row
    world.start()
    world["f"] = lambda x: x + 10
    assert world.call("twice", 0) == 2
    world.start()
    assert world.call("twice", 0) == 20


@pytest.mark.parametrize("threads", [1, 2])
def test_an_exception_comes_back_as_itself(program, threads):
    failure = LookupError("no such x")

    def f(x):
        if x == 150:
            raise failure
        return x

    world = program.world(threads=threads)
    world["f"], world["g"] = f, first_row
    world.start()
    with pytest.raises(LookupError):
        world.call("twice", 150)
    assert world.call("twice", 3) == 3
    with pytest.raises(LookupError) as raised:
        world.run()
    assert raised.value is failure
    with pytest.raises(diderot.StateError, match="start it again"):
        world.output("y")
    world["f"] = abs
    world.start()
    world.run()
    assert world.output("y")[150] == 150


def test_an_exception_while_strands_are_created():
    world = diderot.compile("""#version 2.0
        extern function real f(real x);
        strand S(int i) { output real y = f(i); update { stabilize; } }
        create_array { S(i) | i in 0..99999 }""").world()
    world["f"] = lambda x: 1 / (x - 5)

    def snapshot():
        world.start()
        return world.output()

    with pytest.raises(ZeroDivisionError):
        snapshot()
    with pytest.raises(diderot.StateError):
        world.run()


@pytest.mark.parametrize("functions", [{"f": lambda _: None}, {"g": lambda *_: [1, 2, 3]}, {"g": lambda *_: "ab"}])
def test_wrong_results(program, functions):
    with pytest.raises(TypeError, match="must return"):
        program.run({"f": abs, "g": first_row} | functions)


def test_calls_singly_and_in_batches(program):
    world = program.world()
    world["f"], world["g"], world["scale"] = abs, first_row, 3
    world.start()
    assert world.call("bowl", [1, 2]) == 15
    assert world.call("beyond", [[0, 1], [2, 0]], 5).tolist() == [False, True]
    assert program.functions["bowl"].is_field
    with pytest.raises(diderot.ArgumentError, match="did you mean 'bowl'"):
        world.call("bowel", [1, 2])
