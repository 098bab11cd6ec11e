"""When an allocation fails, a call says so or gives the right result, nothing leaks, and the next try works.

tests/faults has the scenarios, and fails their allocations in turn. A flaw is reported with the place of the
allocation, as offsets for `addr2line -f -e libdiderot-jit.so`.
"""

import gzip
import resource
import shutil
import subprocess

import meshio
import nrrd
import numpy as np
import pytest
from harness import BUILD, DIDEROT, ROOT, Diderot, write_image
from PIL import Image
from trace_samples import blur, halide_trace

ALLOCATIONS = BUILD / "tests/faults/allocations"
FORMATS = sorted(path.name for path in (ROOT / "tests/formats").glob("[a-z]*.*") if path.suffix != ".raw")
IMAGES = [name for name in FORMATS if not name.startswith("bad")]
IMAGES += ["gzip.nrrd", "bzip2.nrrd", "picture.png", "picture.pgm", "pages.tif", "slice*.png", "numbers.txt"]
OPERATORS = ["fields", "grids", "field_grids", "tetrahedra", "statistics", "points", "graphs", "graph_files"]
OPERATORS += ["pictures", "volume_pictures"]
THREADS = ["threads=1", "threads=3"]
# By default each scenario that is not costly gets a few trials, with its first argument.
SCENARIOS = {
    "compile": ["double"],
    "generate": ["cache=off", "cache=empty"],
    **dict.fromkeys(
        ["independent", "interacting", "sequences", "checkpoints", "calls", "sweeping", *OPERATORS], THREADS
    ),
    "following": ["threads=1"],
    "failing": ["threads=1"],
    "recording": [f"trace-detail={detail}" for detail in ("timeline", "lines", "accesses")],
    "read_image": [f"../{name}" for name in IMAGES],
    "read_damaged": [f"../{name}" for name in FORMATS if name.startswith("bad")],
    "write_image": [
        f"a.{extension}"
        for extension in ["nhdr", "nrrd", "nii", "nii.gz", "vti", "npy", "txt", "csv", "vtp", "png", "ppm"]
    ],
    "read_mesh": ["../cells.vtu"],
    "write_mesh": [f"a.{extension}" for extension in ("obj", "ply", "vtp", "stl", "csv")],
    "read_trace": ["../own.trace", "../halide.trace.gz"],
}
COSTLY = {"volume_pictures", "field_grids", "graph_files", "following"}
PROBING = """#version 2.0
field#2(3)[] F = bspln3 ⊛ load_image("volume.nrrd");
strand S(int i, int j) { output vec3 g = ∇|∇F|([2 + i/2.0, 2 + j/2.0, 3]); update { g *= 2; stabilize; } }
create_array { S(i, j) | i in 0..3, j in 0..3 }
"""


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    shutil.copytree(ROOT / "tests/formats", folder, dirs_exist_ok=True)
    volume = np.random.default_rng(1).random((8, 8, 8), np.float32)
    write_image(folder / "volume.nrrd", volume)
    write_image(folder / "picture.nrrd", np.tile(volume[0], (3, 1)))
    for encoding in ("gzip", "bzip2"):
        nrrd.write(str(folder / f"{encoding}.nrrd"), volume, {"encoding": encoding})
    picture = Image.fromarray((255 * volume[0]).astype(np.uint8))
    for name in ("picture.png", "picture.pgm", "slice1.png", "slice2.png"):
        picture.save(folder / name)
    picture.save(folder / "pages.tif", save_all=True, append_images=[picture], compression="tiff_lzw")
    (folder / "numbers.txt").write_text("count\n1\n2\n3\n")
    (folder / "cases.csv").write_text('ends,label\n"1 1 1 5 5 5",deep\n')
    cells = [("tetra", [[0, 1, 2, 3], [1, 2, 3, 4]])]
    meshio.write_points_cells(folder / "cells.vtu", volume[0, :5, :3], cells, {"heat": volume[1, 0, :5]})
    (folder / "halide.trace.gz").write_bytes(gzip.compress(halide_trace(blur("sliding", 4))))
    Diderot(folder).run(PROBING, options=["--trace=own.trace"])
    return folder


def fail_in_turn(folder, scenario, argument, how_many, owner="engine"):
    Diderot(folder).command(scenario, argument, owner, how_many, executable=ALLOCATIONS, timeout=3600)


def test_every_scenario_is_played(diderot):
    assert sorted(diderot.command(executable=ALLOCATIONS).stdout.split()) == sorted([*SCENARIOS, "losing_llvm"])


@pytest.mark.parametrize("scenario", [name for name in SCENARIOS if name not in COSTLY])
def test_some_allocations(inputs, scenario):
    fail_in_turn(inputs, scenario, SCENARIOS[scenario][0], 3)


@pytest.mark.slow
@pytest.mark.parametrize(("scenario", "argument"), [(name, word) for name in SCENARIOS for word in SCENARIOS[name]])
def test_every_allocation(inputs, scenario, argument):
    fail_in_turn(inputs, scenario, argument, "all")


@pytest.mark.unsanitized  # what LLVM held is lost
@pytest.mark.parametrize("how_many", [10, pytest.param(2000, marks=pytest.mark.slow)])
def test_allocations_of_llvm(inputs, how_many):
    fail_in_turn(inputs, "losing_llvm", "cache=off", how_many, owner="llvm")


@pytest.mark.unsanitized
def test_other_errors_of_llvm(diderot):
    assert diderot.command(executable=ALLOCATIONS.with_name("llvm_errors")).stderr == ""


def run_within(folder, address_bytes, *arguments):
    return subprocess.run(
        [DIDEROT, *arguments],
        cwd=folder,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (address_bytes, address_bytes)),
        capture_output=True,
        text=True,
        timeout=60,
        check=False,
    )


@pytest.mark.unsanitized
@pytest.mark.parametrize("step", [1 << 20, pytest.param(1 << 15, marks=pytest.mark.slow)])
def test_address_space_raised_stepwise(inputs, step):
    """From the least in which the libraries load, each limit gives a refusal until one gives the right output."""
    limit, span = 0, 1 << 30
    while (span := span // 2) >= step:
        limit += span * (run_within(inputs, limit + span, "--version").returncode != 0)
    wanted, refusals = (inputs / "g.nrrd").read_bytes(), []
    for size in range(limit + step, limit + (1 << 28), step):
        done = run_within(inputs, size, "run", "--cache=off", "test.diderot", "-o", "limited.nrrd")
        if done.returncode == 0:
            break
        assert done.returncode == 1, done.stderr
        assert "memory" in done.stderr
        refusals.append(done.stderr)
    assert (inputs / "limited.nrrd").read_bytes() == wanted
    assert any("machine code needs" in refusal for refusal in refusals)
    assert not any("LLVM" in refusal for refusal in refusals)


@pytest.mark.unsanitized
def test_rounds_leave_nothing_behind(diderot, monkeypatch):
    """A leak checker would miss what is still reachable, such as a list that only grows."""
    library = BUILD / "src/api"
    flags = [f"-I{ROOT}/include", f"-L{library}", f"-Wl,-rpath,{library}", "-ldiderot-jit", "-o", "rounds"]
    diderot.command(ROOT / "bench/rounds.c", *flags, executable="cc")
    monkeypatch.setenv("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0")  # which counts as in use
    source = (ROOT / "bench/rounds.diderot").read_text()
    printed = diderot.command(source, 20, "cache=cache", executable="./rounds").stdout
    first, last = np.array([line.split() for line in printed.splitlines()], int)
    *_, heap_bytes, descriptors, mappings = last - first
    assert heap_bytes < 19 * 32  # the smallest block, for each later round
    assert (descriptors, mappings) == (0, 0)
