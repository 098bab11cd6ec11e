"""diderot.sweep."""

import multiprocessing
import os
import subprocess
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import diderot as dd
import numpy as np
import pytest
from harness import read_nrrd
from sweep_programs import PLANE, SCALED, SLOW, contents, plane, read_index

pytestmark = pytest.mark.unsanitized

RAMP = np.arange(6, dtype=np.float32).reshape(2, 3)


def outputs(result):
    return [read_nrrd(case.files[0]).tolist() for case in result]


def test_cases_times_values(tmp_path):
    cases = [{"v": (1, 2), "label": "first"}, {"v": np.array([0.5, 0])}, {}]
    fractions = []
    result = dd.sweep(PLANE, tmp_path, {"a": np.linspace(0, 1, 3)}, cases=cases, n=2, progress=fractions.append)
    assert outputs(result) == [plane(a, v) for v in [(1, 2), (0.5, 0), (0, 0)] for a in (0, 0.5, 1)]
    assert result[1].inputs == {"label": "first", "a": 0.5, "v": [1, 2], "n": 2}
    assert (fractions[0], fractions[-1]) == (0, 1)
    assert not result.failed
    assert result._repr_png_() == (tmp_path / "sheet.png").read_bytes()
    assert result.index_file.exists()


def test_same_sweep_as_the_command_line(diderot):
    (diderot.folder / "cases.csv").write_text("v;n\n1,2;1\n3,4;2\n")
    words = ["sweep", diderot.write(PLANE), "--cases", "cases.csv", "-a", "0:1:0.5"]
    diderot.command(*words)
    for number, values in enumerate(["0:1/3", [0, 0.5, 1.0]]):
        folder = diderot.folder / str(number)
        dd.sweep(PLANE, folder, {"a": values}, cases=diderot.folder / "cases.csv")
        assert contents(folder) == contents(diderot.folder / "sweep")
    assert "6 of 6 cases were already done" in diderot.command(*words, "-o", "1").stderr


def test_arrays_as_values(tmp_path):
    program, images = dd.compile(SCALED), [RAMP, dd.Image(RAMP + 1)]
    result = dd.sweep(program, tmp_path, {"img": images}, k=2)
    assert outputs(result) == [(2 * RAMP).tolist(), (2 * RAMP + 2).tolist()]
    assert result[1].inputs["img"] is images[1]
    assert dd.sweep(program, tmp_path, {"img": [RAMP.copy(), RAMP + 1]}, k=2)[0].run_seconds == result[0].run_seconds
    with pytest.raises(dd.FileError, match="differs in its values of img"):
        dd.sweep(program, tmp_path, {"img": [RAMP, RAMP + 2]}, k=2)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"vary": {"a": 3}}, "expected a list of values"),
        ({"vary": {"a": []}}, "is empty"),
        ({"vary": {"v": [1, 2]}}, "expected 2 values"),
        ({"vary": [{"a": 1}]}, "goes in cases="),
        ({"cases": [1]}, "a case is a dictionary"),
        ({"nite": "x"}, "did you mean 'note'"),
        ({"options": {"stats": "x.json"}}, "is for one run"),
    ],
)
def test_slips(tmp_path, keywords, message):
    with pytest.raises(ValueError, match=message):
        dd.sweep(PLANE, tmp_path / "out", **keywords)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("on_threads", [False, True])
def test_interruption_stops_a_case_and_frees_the_folder(diderot, on_threads):
    def interrupt(fraction):
        if fraction:
            raise KeyboardInterrupt

    folder, vary = diderot.folder / "sweep", {"steps": [1, 2_000_000_000]}
    with ThreadPoolExecutor(1) as pool, pytest.raises(KeyboardInterrupt) as kept:
        dd.sweep(SLOW, folder, vary, progress=interrupt, executor=pool if on_threads else None)
    assert [row["status"] for row in read_index(folder)] == ["ok", "pending"]
    assert kept.tb
    locker = "import fcntl; fcntl.lockf(open('sweep/.sweep/lock', 'w'), fcntl.LOCK_EX | fcntl.LOCK_NB)"
    subprocess.run(["python3", "-c", locker], cwd=diderot.folder, check=True)


@pytest.fixture(params=["threads", "processes", "dask"])
def executor(request):
    if request.param == "threads":
        with ThreadPoolExecutor(2) as pool:
            yield pool
    elif request.param == "processes":
        with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
            list(pool.map(abs, range(2)))
            yield pool
    else:
        distributed = pytest.importorskip("distributed")
        local = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None}
        no_dashboard = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}  # it has an HTTP port even so
        with (
            distributed.LocalCluster(
                n_workers=2, threads_per_worker=2, scheduler_kwargs=no_dashboard, **local
            ) as cluster,
            distributed.Client(cluster) as client,
        ):
            yield client


def test_executor_gives_the_same_files(executor, diderot, monkeypatch):
    """The workers have started in another folder, and the names of the files are relative."""
    monkeypatch.chdir(diderot.folder)
    vary = {"k": range(8), "img": [diderot.image("a.nrrd", RAMP), RAMP + 1, "missing.nrrd"]}
    with pytest.warns(dd.ProgramWarning, match="8 of 24 cases failed; case 2: .*missing.nrrd"):
        result = dd.sweep(SCALED, "apart", vary, executor=executor)
    with pytest.warns(dd.ProgramWarning):
        dd.sweep(SCALED, "here", vary)
    assert outputs(case for case in result if case.status == "ok") == [
        (k * (RAMP + offset)).tolist() for k in range(8) for offset in (0, 1)
    ]
    assert contents(diderot.folder / "apart") == contents(diderot.folder / "here")
    assert not list(diderot.folder.rglob("*.part"))


def test_worker_loads_once(diderot):
    """The image is removed as soon as one case is done."""
    path = diderot.folder / diderot.image("a.nrrd", RAMP)

    class OneAtATime(ProcessPoolExecutor):
        def submit(self, *arguments):
            future = super().submit(*arguments)
            future.result()
            if path.exists():
                os.remove(path)
            return future

    with OneAtATime(1, multiprocessing.get_context("spawn")) as pool:
        result = dd.sweep(SCALED, diderot.folder / "out", {"k": [1, 2, 3]}, img=path, executor=pool)
    assert outputs(result) == [(k * RAMP).tolist() for k in (1, 2, 3)]


def test_steps_is_the_limit_unless_it_is_an_input(tmp_path):
    source = """#version 2.0
        input int %s = 5;
        strand S(int i) { output int n = 0; update { n += 2; if (n >= 3*%s) stabilize; } }
        create_array { S(i) | i in 0..0 }"""
    for name, expected in (("last", 4), ("steps", 6)):
        program = dd.compile(source % (name, name))
        assert program.run(steps=2)["n"].tolist() == [expected]
    (case,) = dd.sweep(program, tmp_path / "input", steps=2, progress=False)
    assert dd.load(tmp_path / "input" / case.files[0]).array.tolist() == [6]
    with pytest.warns(dd.ProgramWarning, match="within the step limit"):
        assert dd.sweep(dd.compile(source % ("last", "last")), tmp_path / "limit", steps=2, progress=False).failed
