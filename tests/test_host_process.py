"""The promises of docs/hosts.md. tests/hosts/tour.c uses every family of functions, and host.c is its hosts."""

import csv
import json
import os
import shutil
import subprocess
import sys
import textwrap

import numpy as np
import opencl_drivers
import PIL.Image
import pytest
from harness import BUILD, ROOT, Diderot
from large_programs import program

ENGINE = BUILD / "src/api/libdiderot-jit.so"
TRACE = ROOT / "tests/releases/trace-1/run.trace"
HOLD_TIMES = {"timed.json", "timed.trace", "index.csv"}
slow, unsanitized = pytest.mark.slow, pytest.mark.unsanitized

TEXT_FILES = {
    "mesh-text.stl": "solid\nfacet normal 0 0 1\nouter loop\nvertex 0.5 0 0\nvertex 0 1.5 0\nvertex 0 0 2.5\n"
    "endloop\nendfacet\nendsolid\n",
    "mesh-text.ply": "ply\nformat ascii 1.0\nelement vertex 1\nproperty float x\nproperty float y\nproperty float z\n"
    "end_header\n0.5 1.5 2.5\n",
    "mesh-text.vtu": '<VTKFile type="UnstructuredGrid"><UnstructuredGrid><Piece NumberOfPoints="1" NumberOfCells="0">'
    '<Points><DataArray type="Float32" NumberOfComponents="3" format="ascii">0.5 1.5 2.5</DataArray></Points>'
    "</Piece></UnstructuredGrid></VTKFile>",
    "capitals.nrrd": "NRRD0004\nTYPE: FLOAT\nDIMENSION: 1\nSIZES: 2\nSPACINGS: 1.5\nENCODING: ASCII\n\n0.5 INF\n",
    "bad-spacing.nrrd": "NRRD0004\ntype: float\ndimension: 1\nsizes: 1\nspacings: wide\nencoding: ascii\n\n0.5\n",
    "bad-picture.tif": "II*\0\x08\0\0\0\xff",
    "grey.pgm": "P2 2 1 255 7 9\n",
}


def results(folder):
    """The files of a tour that hold no times."""
    files = [path for path in folder.rglob("*") if path.is_file() and ".sweep" not in path.parts]
    return {str(path.relative_to(folder)): path.read_bytes() for path in files if path.name not in HOLD_TIMES}


class Tours:
    def __init__(self, folder):
        self.folder, self.plain = folder, None
        for name, text in TEXT_FILES.items():
            (folder / name).write_text(text, encoding="latin-1")
        PIL.Image.fromarray(np.float32([[0.5, 1e-40]])).save(folder / "pages.TIF", dpi=(2.5, 2.5))
        stored = [path for path in (ROOT / "tests/formats").glob("[!.]*") if path.suffix not in (".md", ".raw")]
        self.files = sorted([*folder.iterdir(), *stored])

    def take(self, kind, cache="cache", command=(BUILD / "tests/hosts/host",), **environment):
        """The folders of one host's tours. It must have written nothing to its streams."""
        done = subprocess.run(
            [*command, kind, f"cache={cache}", TRACE, *self.files],
            cwd=self.folder,
            env=os.environ | environment,
            capture_output=True,
            timeout=300,
            check=False,
        )
        assert (done.returncode, done.stdout) == (0, b""), done.stderr.decode(errors="replace")
        assert not done.stderr
        return sorted(self.folder.glob(f"{kind}-[0-9]"))

    def check(self, folders, count=1):
        """They hold what a plain host gets."""
        self.plain = self.plain or results(*self.take("plain"))
        assert len(folders) == count
        for folder in folders:
            found = results(folder)
            assert found.keys() == self.plain.keys()
            assert [name for name in found if found[name] != self.plain[name]] == []
            assert 0 < json.loads((folder / "timed.json").read_text())["run_seconds"] < 300
            with (folder / "sweep/index.csv").open() as index:
                cases = [(row["iso"], float(row["run_seconds"]) > 0) for row in csv.DictReader(index)]
            assert cases == [("0.1", True), ("0.4", True), ("0.7", True)]
            assert (folder / "log").read_bytes().count(b"1.125 [") == 1  # 0.75 × 1.5
            assert np.load(folder / "rays.npy")[0, 0, 0] == np.float32(1.5) * np.float32(3e-41)
            shutil.rmtree(folder)


@pytest.fixture
def tours(tmp_path):
    return Tours(tmp_path)


def test_threads_share_all_that_they_may(tours):
    tours.check(tours.take("threads"), 4)


@slow
@unsanitized
def test_thread_sanitizer_finds_no_race(tours):
    build = ROOT / "build-threads"
    if not (build / "build.ninja").exists():
        options = ["-Db_sanitize=thread", "-Doptimization=0", "-Ddebug=false", "-Dc_args=-g1"]
        subprocess.run(["meson", "setup", *options, build], cwd=ROOT, check=True)
    subprocess.run(["ninja", "-C", build, "tests/hosts/host"], check=True)
    # The sanitizer's fixed addresses clash with the widest randomization of newer kernels.
    tours.check(tours.take("threads", "off", ("setarch", "-R", build / "tests/hosts/host")), 4)


@unsanitized
def test_forks_beside_busy_threads_and_after_them(tours):
    tours.check(tours.take("forks"), 3)


@unsanitized
def test_exit_beside_busy_threads(tours):
    (folder,) = tours.take("exit")
    assert np.loadtxt(folder / "folded.csv", skiprows=1) == pytest.approx(np.arange(10) / 30)


@unsanitized
def test_locale_arithmetic_signals_and_affinity_change_nothing_and_are_kept(tours):
    """Turkish has a decimal comma, and its own capitals."""
    Diderot(tours.folder).command("-i", "tr_TR", "-f", "ISO-8859-9", "./tr_TR", executable="localedef")
    tours.check(tours.take("state", "off"))
    tours.check(tours.take("global-locale", "off", LOCPATH=str(tours.folder)))
    tours.check(tours.take("thread-locale", LOCPATH=str(tours.folder)))


@unsanitized
def test_a_thread_with_a_small_stack(tours):
    tours.check(tours.take("small-stack", "off"))


def test_every_fallible_function_takes_the_librarys_mode_and_stack():
    for path in (ROOT / "src/api").rglob("*.c"):
        for definition in path.read_text().split("\ndiderot_status diderot_")[1:]:
            name, body = f"diderot_{definition.split('(')[0]}", definition.split("\n}")[0]
            assert "IN_OWN_MODE;" in body, name
            assert f"ENSURE_STACK({name}," in body, name


# ---- Python ----

PRELUDE = '''
import diderot
SOURCE = """#version 2.0
input int last = 1;
strand S(int i) { output int n = %d*i; int age = 0; update { age += 1; if (age == last) stabilize; } }
create_array { S(i) | i in 0..9999 }"""
def total(factor):
    return int(diderot.compile(SOURCE % factor, threads=3, cache="off").run()["n"].sum()) // (9999 * 5000)
'''


def run_python(diderot, monkeypatch, *arguments):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "bindings/python"))
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    result = diderot.command("-W", "ignore::DeprecationWarning", *arguments, executable=sys.executable)
    assert result.stderr == ""
    return result.stdout


@unsanitized
def test_multiprocessing_and_exit_beside_busy_threads(diderot, monkeypatch):
    script = """
        import itertools, multiprocessing, threading, time
        total(1)
        world = diderot.compile(SOURCE % 1).world(threads=2)
        threading.Thread(target=lambda: list(map(total, itertools.count())), daemon=True).start()
        with multiprocessing.get_context("fork").Pool(2, maxtasksperchild=1) as pool:
            print(pool.map(total, range(4), chunksize=1))
        world["last"] = -1
        world.start()
        threading.Thread(target=lambda: world.run(progress=lambda _: None), daemon=True).start()
        time.sleep(0.02)
    """
    assert run_python(diderot, monkeypatch, "-c", PRELUDE + textwrap.dedent(script)) == "[0, 1, 2, 3]\n"


@unsanitized
def test_the_deepest_and_widest_programs_on_a_small_stack(diderot, monkeypatch):
    """Strand i starts with x = i. The wide one keeps 320 KB in its frame while it prints."""
    deep = program("if (x > 0) {" * 250 + "x = " + "1 + " * 5 + "x;" + "}" * 250)
    chain = program("x = " + "1 + " * 500 + "x;")
    wide = program('var t = x*T; print(""); x = |t|;', "input tensor[2500] T;")
    script = f"""
        import numpy, threading, warnings
        warnings.simplefilter("ignore", diderot.ProgramWarning)
        def run():
            print(*diderot.compile({deep!r}, threads=1, cache="off").run()["x"])
            print(*diderot.compile({chain!r}, threads=1, cache="off").run()["x"])
            print(*diderot.compile({wide!r}, threads=1, double=True, lanes=16).run(T=numpy.ones(2500))["x"])
        threading.stack_size(128 << 10)
        threading.Thread(target=run).start()
    """
    printed = run_python(diderot, monkeypatch, "-c", PRELUDE + textwrap.dedent(script))
    assert printed == "0.0 6.0 7.0\n500.0 501.0 502.0\n0.0 50.0 100.0\n"


@unsanitized
def test_closing_the_library_and_opening_it_again(diderot, monkeypatch):
    """The pool's threads are still spinning, and a thread's last message is freed only when that ends."""
    script = f"""
        import _ctypes, ctypes, threading
        def use():
            library = ctypes.CDLL({str(ENGINE)!r})
            program, world, steps = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_uint64()
            source = b"strand S(int i) {{ output int n = i; update {{ stabilize; }} }} initially [S(i) | i in 0..9999];"
            library.diderot_compile(source, None, (ctypes.c_char_p * 2)(b"threads=3"), ctypes.byref(program))
            library.diderot_world_new(program, None, ctypes.byref(world))
            library.diderot_world_start(world)
            library.diderot_world_run(world, ctypes.c_uint64(0), None)
            print(library.diderot_world_stable_count(world), library.diderot_world_start(None))
            library.diderot_world_free(world)
            library.diderot_program_free(program)
            _ctypes.dlclose(library._handle)
        for _ in range(2):
            thread = threading.Thread(target=use)
            thread.start()
            thread.join()
    """
    assert run_python(diderot, monkeypatch, "-c", textwrap.dedent(script)) == "10000 1\n" * 2


@unsanitized
@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize(
    "name", ["shared", *(pytest.param(name, marks=slow) for name in ("numba", "llvmpipe", "opencl"))]
)
def test_another_llvm_in_the_process(diderot, monkeypatch, name, when):
    if name == "opencl" and not opencl_drivers.vendors("pocl").exists():
        pytest.skip("the OpenCL driver pocl is not installed")
    monkeypatch.setenv("OCL_ICD_VENDORS", str(opencl_drivers.vendors("pocl")))
    monkeypatch.setenv("SHARED_LLVM", "libLLVM-22.so")
    monkeypatch.setenv("ENGINE", str(ENGINE))
    run_python(diderot, monkeypatch, ROOT / "tests/hosts/neighbours.py", name, when)
