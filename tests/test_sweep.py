"""`diderot sweep`."""

import itertools
import os
import pty
import signal
import subprocess
import time

import numpy as np
import pytest
from harness import DIDEROT, read_nrrd
from PIL import Image
from sweep_programs import PLANE, SCALED, SLOW, contents, plane, read_index


def sweep(diderot, source, *words, status=0, threads=2):
    return diderot.command("sweep", f"--threads={threads}", diderot.write(source), *words, status=status)


def column(diderot, name):
    return [row[name] for row in read_index(diderot.folder / "sweep")]


def outputs(diderot):
    return [read_nrrd(diderot.folder / "sweep" / name).tolist() for name in column(diderot, "files")]


def test_product_of_a_list_and_vectors_with_a_range(diderot):
    result = sweep(diderot, PLANE, "-a", "-1,2", "5", "-v", "0:4:2", "1", "-3,-4")
    cases = list(itertools.product([-1, 2, 5], [(0, 1), (2, 1), (4, 1), (-3, -4)]))
    assert outputs(diderot) == [plane(a, v) for a, v in cases]
    assert column(diderot, "v") == [str(list(v)) for _, v in cases]
    assert set(column(diderot, "status")) == {"ok"}
    assert set(column(diderot, "index_version")) == {"1"}
    assert all(float(seconds) > 0 for seconds in column(diderot, "run_seconds"))
    assert result.stdout == "12 of 12 cases done: sweep/index.csv, sweep/sheet.png\n"


def test_ranges_give_the_numbers_that_one_would_type(diderot):
    sweep(diderot, PLANE, "-a", "-0.3:0.3:0.1", "3:1", "0:1/5", "0:1:0.4", "1e-20:3e-20/3")
    typed = "-0.3 -0.2 -0.1 0 0.1 0.2 0.3  3 2 1  0 0.25 0.5 0.75 1  0 0.4 0.8  1e-20 2e-20 3e-20"
    assert column(diderot, "a") == typed.split()


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("-a 0:1:0", 1, "the step of '0:1:0' does not lead"),
        ("-a 0:0.1:1", 1, "write FROM:TO:STEP"),
        ("-a 0:x", 1, "expected FROM:TO, FROM:TO:STEP or FROM:TO/COUNT, found '0:x'"),
        ("-a 0:1/1", 1, "2 or more"),
        ("-a 0:1e300", 1, "at most 1000000 cases"),
        ("-v 0:2000 0:2000", 1, "at most 1000000 cases"),
        ("-n 0:1/3", 1, "input 'n' (int): expected an integer, found '0.5'"),
        ("-v 1 2 3", 1, "each value has 2 scalars, but there are 3"),
        ("-a 1 -a 2", 1, "'a' is given twice"),
        ("-a", 1, "is given no value"),
        ("-nite x", 2, "did you mean '-note'?"),
        ("--double", 2, "must come before the program's file"),
        ("--format ../x", 2, "no format has this extension"),
        ("--sheet ou", 2, "did you mean 'out'?"),
        ("-l x", 2, "expects a whole number"),
    ],
)
def test_slip_is_reported_before_anything_is_written(diderot, words, status, message):
    assert message in sweep(diderot, PLANE, *words.split(), status=status).stderr
    assert not (diderot.folder / "sweep").exists()


TABLES = {
    "commas": b'label,a,v\n"one, ""1""",0.5,"1,2"\ntwo,,3 4\n',
    "windows": '\ufefflabel;a;v;\r\n\r\n"one, ""1""";0,5;[1, 2];\r\n;;;\r\ntwo;;3 4;\r\n'.encode(),
    "tabs": b'\n label \ta\tv\rone, "1"\t 0.5 \t1,2\rtwo\t\t3 4',
    "untidy": b'# A comment, with a comma\n#id,Label,A,v,n\n7,"one, ""1""",.5,1 2,1.0\n8,two,,3 4,\n',
    "utf16": 'sep=|\nlabel|a|v\none, "1"|0.5|1 2\ntwo||3 4\n'.encode("utf-16"),
}


@pytest.mark.parametrize("form", TABLES)
def test_table_of_cases(diderot, form):
    """The empty cell has the default again, although the case before it set that input."""
    (diderot.folder / "cases.csv").write_bytes(TABLES[form])
    sweep(diderot, PLANE, "--cases", "cases.csv", threads=1)
    assert outputs(diderot) == [plane(0.5, (1, 2)), plane(1, (3, 4))]
    assert column(diderot, "label") == ['one, "1"', "two"]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (b"a,nite\n1,2\n", "line 1: the program has no input 'nite'"),
        (b'note,a\n"x\ny",1\n\nz,w\n', "line 5: input 'a' (real): expected a number, found 'w'"),
        (b"a,v\n1,2,3\n", "line 2: cell 3 is in a column with no name"),
        (b"a,n\n1\n", "line 2: the row ends before the column 'n'"),
        (b'a,note\n1,"x\n', "line 2: a quote is never closed"),
        (b"a;n\n1,500;1\n", "line 2: the comma in '1,500' may mark decimals or thousands"),
        (b"a,note\n1,caf\xe9\n", "line 2: this is not UTF-8"),
        (b"a,n\n", "the table has no cases"),
        (b"\n\n", "the table has no cases"),
    ],
)
def test_bad_table(diderot, table, message):
    (diderot.folder / "cases.csv").write_bytes(table)
    assert f"cases.csv: {message}" in sweep(diderot, PLANE, "--cases=cases.csv", status=1).stderr


def test_text_stays_text(diderot):
    notes = ["=1+1", "+x", " @y", "'q", 'a,"b"\nc', "x;=2", "é" * 300]
    sweep(diderot, PLANE, "-n", "7", "-a", "-2", "-note", *notes)
    assert column(diderot, "note") == [f"'{note}" for note in notes[:4]] + notes[4:]
    assert set(column(diderot, "a")) == {"-2"}
    assert '"x;=2"' in (diderot.folder / "sweep/index.csv").read_text()
    assert [(diderot.folder / "sweep" / files.split()[1]).read_text() for files in column(diderot, "files")] == notes


def test_input_named_like_a_column_of_the_index(diderot):
    sweep(diderot, PLANE.replace("note", "error"), "-error", "mine")
    assert (column(diderot, "input:error"), column(diderot, "error")) == (["mine"], [""])


def test_failed_case_is_recorded_and_the_rest_go_on(diderot):
    result = sweep(diderot, PLANE.replace("n/n", "1/n"), "-n", "0,1,0,1", status=1)
    assert column(diderot, "status") == ["failed", "ok", "failed", "ok"]
    assert "division by zero" in column(diderot, "error")[2]
    assert "case 0 failed" in result.stderr
    assert read_nrrd(diderot.folder / "sweep/out-0003.nrrd").tolist() == plane()


def test_swept_images_and_a_missing_one_that_turns_up(diderot):
    ramp = np.arange(6, dtype=np.float32).reshape(2, 3)
    words = ["-k", "1,2", "-img", diderot.image("a.nrrd", ramp), "b.nrrd"]
    sweep(diderot, SCALED, *words, status=1)
    assert ["b.nrrd: cannot open" in error for error in column(diderot, "error")] == [False, True] * 2
    first = (diderot.folder / "sweep/out-0000.nrrd").stat().st_ino
    diderot.image("b.nrrd", (ramp + 10).astype(np.int16))
    assert "2 of 4 cases were already done" in sweep(diderot, SCALED, *words).stderr
    assert outputs(diderot) == [(k * (ramp + offset)).tolist() for k in (1, 2) for offset in (0, 10)]
    assert (diderot.folder / "sweep/out-0000.nrrd").stat().st_ino == first
    diderot.image("a.nrrd", ramp.astype(np.float64))
    assert "a.nrrd has changed since case 0" in sweep(diderot, SCALED, *words, status=1).stderr


@pytest.mark.parametrize("declaration", ["input image(2)[] img", "image(2)[] img"])
def test_image_is_read_once_for_all_threads(diderot, declaration):
    """A pipe can be read only once."""
    diderot.image("a.nrrd", np.ones((2, 3), np.float32))
    os.mkfifo(diderot.folder / "pipe")
    source = SCALED.replace("input image(2)[] img", f'{declaration} = load_image("pipe")')
    with subprocess.Popen(["timeout", "20", "cp", "a.nrrd", "pipe"], cwd=diderot.folder):
        diderot.command("sweep", "--threads=4", diderot.write(source), "-k", "1:20", timeout=20)
    assert outputs(diderot) == [[[k] * 3] * 2 for k in range(1, 21)]


def test_folder_of_another_sweep_is_left_alone(diderot):
    sweep(diderot, PLANE, "-a", "1,2")
    before = contents(diderot.folder / "sweep")
    for source, words, difference in [
        (PLANE, "-a 1,3", "values of a"),
        (PLANE, "-a 1,2 -n 2", "values of n"),
        (PLANE, "", "values of a"),
        (PLANE, "-a 1,2 --format png", "format"),
        (PLANE.replace("a*row", "a*col"), "-a 1,2", "program"),
    ]:
        assert f"differs in its {difference};" in sweep(diderot, source, *words.split(), status=1).stderr
    assert (
        "differs in its options"
        in diderot.command("sweep", "--double", diderot.write(PLANE), "-a", "1,2", status=1).stderr
    )
    assert contents(diderot.folder / "sweep") == before
    assert "holds other files" in sweep(diderot, PLANE, "-o", ".", status=1).stderr
    assert not (diderot.folder / ".sweep").exists()


def test_sweep_with_no_result_gives_way(diderot):
    sweep(diderot, SCALED, "-img", diderot.image("line.nrrd", np.ones((4, 4, 4))), "-k", "1,2", status=1)
    sweep(diderot, SCALED, "-img", diderot.image("a.nrrd", np.ones((2, 3))), "-k", "1,2")
    assert outputs(diderot) == [[[1] * 3] * 2, [[2] * 3] * 2]


def test_lost_and_damaged_files_are_made_again(diderot):
    sweep(diderot, PLANE, "-a", "1:4")
    folder = diderot.folder / "sweep"
    before = contents(folder)
    (folder / "out-0000.nrrd").unlink()
    os.truncate(folder / "out-0001.nrrd", 10)
    os.truncate(folder / ".sweep/2", 60)
    (folder / ".diderot-1-1.part").touch()
    assert "1 of 4 cases were already done" in sweep(diderot, PLANE, "-a", "1:4").stderr
    assert contents(folder) == before


def wait_for(path, process):
    deadline = time.monotonic() + 60
    while not path.exists():
        assert process.poll() is None or path.exists()
        assert time.monotonic() < deadline
        time.sleep(0.002)


@pytest.mark.unsanitized
def test_killed_sweep_resumes_to_the_same_files(diderot):
    command = ["sweep", "--threads=2", diderot.write(SLOW), "-k", "1:200", "-steps", "15000", "-o"]
    diderot.command(*command, "whole")
    folder, statuses = diderot.folder / "killed", []
    for sign, ending in [
        ("sweep.txt", signal.SIGKILL),
        ("out-0030.nrrd", signal.SIGINT),
        ("out-0100.nrrd", signal.SIGKILL),
    ]:
        with subprocess.Popen([DIDEROT, *command, "killed"], cwd=diderot.folder) as process:
            wait_for(folder / sign, process)
            process.send_signal(ending)
        statuses.append(process.returncode)
    assert any(statuses[1:]), "the sweep was over before the signals came"
    assert "were already done" in diderot.command(*command, "killed").stderr
    assert contents(folder) == contents(diderot.folder / "whole")
    assert not list(folder.rglob("*.part"))


def test_running_sweep_shows_progress_keeps_its_folder_and_stops_mid_case(diderot):
    command = ["sweep", "--threads=1", diderot.write(SLOW), "-steps", "1,2000000000"]
    terminal, its_end = pty.openpty()
    environment = {**os.environ, "TERM": "xterm"}
    with subprocess.Popen([DIDEROT, *command], cwd=diderot.folder, stderr=its_end, env=environment) as process:
        try:
            os.close(its_end)
            assert b"1/2 cases" in os.read(terminal, 1000)
            assert "in use by a sweep that is still running" in diderot.command(*command, status=1).stderr
        finally:
            process.terminate()
    os.close(terminal)
    assert column(diderot, "status") == ["ok", "pending"]


def test_formats_sequences_and_step_limit(diderot):
    source = SLOW.replace("int n = 0;", "int n = 0; output real[] path = {k};")
    sweep(diderot, source, "-steps", "2,9", "--format", "png", "-l", "5", status=1)
    assert column(diderot, "files") == ["path-len-0000.nrrd path-data-0000.nrrd out-0000.png", ""]
    assert "within the step limit" in column(diderot, "error")[1]


COLOURED = """#version 2.0
input real red;
input real blue;
strand S (int row, int col) { output vec3 rgb = [red, 1 if row < 150 else 0, blue]; update { stabilize; } }
create_array { S(row, col) | row in 0..299, col in 0..599 }
"""


def test_contact_sheet_has_each_picture_in_its_place_over_a_label(diderot):
    sweep(diderot, COLOURED, "-red", "0.2,1", "-blue", "0,0.4,0.8")
    sheet = np.asarray(Image.open(diderot.folder / "sweep/sheet.png"))
    places, labels = [], set()
    for red, blue in itertools.product([51, 255], [0, 102, 204]):
        upper, lower = (np.argwhere((sheet == [red, green, blue]).all(axis=-1)) for green in (255, 0))
        assert len(upper) == len(lower) == 256 * 64
        assert upper[:, 0].max() + 1 == lower[:, 0].min()
        bottom, right = lower.max(axis=0)
        places.append((bottom, right))
        labels.add(sheet[bottom + 1 : bottom + 38, right - 255 : right - 40].tobytes())
    assert places == sorted(places)
    assert len({bottom for bottom, _ in places}) == 2
    assert len(labels) == 6


def test_many_cases_take_several_pages(diderot):
    sweep(diderot, PLANE, "-a", "1:401")
    assert sorted(path.name for path in diderot.folder.glob("sweep/*.png")) == ["sheet1.png", "sheet2.png"]
