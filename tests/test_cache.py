"""The cache of machine code saves time, and never changes a result."""

import json
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from harness import DIDEROT, Diderot

SOURCE = """#version 2.0
const int n = 3;
input image(1)[] line;
strand S(int i) {
    output real x = n*(tent ⊛ line)(i + 0.5);
    update { stabilize; }
}
create_array { S(i) | i in 0..2 }
"""


def hit(diderot, *options, source=SOURCE, dtype=np.float32, factor=3, cache="cache"):
    """Run, check the result, and say whether the code was in the cache."""
    line = diderot.image("line.nrrd", np.array([0, 2, 4, 6], dtype))
    result = diderot.run(source, "-line", line, options=[f"--cache={cache}", "--stats=stats.json", *options])
    assert result.output("x").tolist() == [factor, 3 * factor, 5 * factor]
    assert result.stderr == ""
    return json.loads((diderot.folder / "stats.json").read_text())["cache_hit"]


def only_file(diderot):
    (path,) = (diderot.folder / "cache").iterdir()
    return path


def test_second_run_hits(diderot):
    assert [hit(diderot), hit(diderot), hit(diderot, "--threads=3")] == [False, True, True]


def test_off(diderot):
    assert [hit(diderot, cache="off"), hit(diderot, cache="off")] == [False, False]
    assert not (diderot.folder / "off").exists()


def test_default_folder(diderot, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(diderot.folder / "new" / "home"))
    diderot.run(SOURCE, "-line", diderot.image("line.nrrd", np.zeros(4, np.float32)))
    assert len(list((diderot.folder / "new/home/diderot").iterdir())) == 1


@pytest.mark.parametrize(
    ("options", "changes"),
    [
        (["--double"], {}),
        (["--long-int"], {}),
        (["--check"], {}),
        (["--lanes=1"], {}),
        (["--skip=off"], {}),
        (["-Cn=5"], {"factor": 5}),
        ([], {"dtype": np.int16}),
        ([], {"source": SOURCE.replace("n = 3", "n = 4"), "factor": 4}),
    ],
)
def test_whatever_shapes_the_code_is_in_the_key(diderot, options, changes):
    hit(diderot)
    assert not hit(diderot, *options, **changes)


@pytest.mark.parametrize("where", [0, 0.01, 0.5, 0.8, 0.999])
@pytest.mark.parametrize("damage", ["flip", "cut"])
def test_damage_is_a_miss_and_is_mended(diderot, damage, where):
    hit(diderot)
    data = bytearray(only_file(diderot).read_bytes())
    at = int(where * len(data))
    data[at] ^= 1
    only_file(diderot).write_bytes(data if damage == "flip" else data[:at])
    assert [hit(diderot), hit(diderot)] == [False, True]


@pytest.mark.parametrize("intruder", ["another program", "noise", "pipe", "link", "folder"])
def test_something_else_in_an_entrys_place(diderot, intruder):
    hit(diderot, "-Cn=5", factor=5, cache="other")
    (other,) = (diderot.folder / "other").iterdir()
    theirs = other.read_bytes()
    hit(diderot)
    path = only_file(diderot)
    path.unlink()
    {
        "another program": lambda: shutil.copy(other, path),
        "noise": lambda: path.write_bytes(np.random.default_rng(0).bytes(3 << 20)),
        "pipe": lambda: os.mkfifo(path),
        "link": lambda: path.symlink_to(other),
        "folder": path.mkdir,
    }[intruder]()
    assert [hit(diderot), hit(diderot)] == [False, intruder != "folder"]
    assert (only_file(diderot), other.read_bytes()) == (path, theirs)


def test_code_that_others_could_write_is_not_run(diderot):
    hit(diderot)
    only_file(diderot).chmod(0o666)
    assert not hit(diderot)


def test_folder_that_cannot_be_made(diderot):
    (diderot.folder / "file").write_text("kept")
    assert not hit(diderot, cache="file/cache")
    assert (diderot.folder / "file").read_text() == "kept"


def test_processes_share_a_folder(tmp_path):
    def work(number):
        (tmp_path / str(number)).mkdir()
        return hit(Diderot(tmp_path / str(number)), cache=tmp_path / "cache")

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(12)))
    assert work(12)


def test_perf_map(diderot):
    line = diderot.image("line.nrrd", np.zeros(4, np.float32))
    command = [DIDEROT, "run", diderot.write(SOURCE), "-line", line]
    with subprocess.Popen(command, cwd=diderot.folder, env={**os.environ, "DIDEROT_PERF_MAP": "1"}) as process:
        assert process.wait() == 0
    path = Path(f"/tmp/perf-{process.pid}.map")
    sizes = {name: int(size, 16) for _, size, name in map(str.split, path.read_text().splitlines())}
    path.unlink()
    assert sizes["diderot_update"] > 0
