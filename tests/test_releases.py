"""The promises of docs/releases.md: recorded names, and a stored sample of each format."""

import csv
import json
import shutil
import struct
import zlib

import diderot as dd
import numpy as np
import public_names
import pytest
from harness import ROOT, read_nrrd

STORED = ROOT / "tests/releases"
pytestmark = pytest.mark.unsanitized


@pytest.mark.parametrize("part", public_names.FACTS)
def test_names(part):
    recorded, found = public_names.recorded(part), set(public_names.FACTS[part]())
    lost, added = "\n".join(sorted(recorded - found)), "\n".join(sorted(found - recorded))
    assert not lost, f"this breaks what was released:\n{lost}"
    assert not added, f"these are not recorded; if they are meant for ever, run tests/public_names.py:\n{added}"


@pytest.fixture
def stored(diderot):
    """A copy of the samples, in the folder where commands run."""
    return shutil.copytree(STORED, diderot.folder, dirs_exist_ok=True)


def set_version(path, offset, version):
    data = bytearray(path.read_bytes())
    struct.pack_into("<I", data, offset, version)
    path.write_bytes(data)


def rows_of(text):
    return list(csv.DictReader(text.splitlines(keepends=True)))


def assert_covers(new, old):
    """Every key is still there, with a value of the same kind."""
    if isinstance(old, dict):
        for key in old:
            assert_covers(new[key], old[key])
    elif isinstance(old, list):
        assert isinstance(new, list)
        for pair in zip(new, old, strict=False):
            assert_covers(*pair)
    elif old is not None:
        assert type(new) is type(old) or {type(new), type(old)} == {int, float}


def test_extremum_graph(diderot, stored):
    rows = rows_of(diderot.command("extrema", "extrema-1/ridge.extrema", "-o", "-").stdout)
    nodes = [("maximum", 1, 9, 0), ("maximum", 3, 5, 1), ("maximum", 5, 7, 2)]
    nodes += [("saddle", 2, 3, 0), ("saddle", 2, 3, 1), ("saddle", 4, 4, 1), ("saddle", 4, 4, 2)]
    assert [
        [row["kind"], *(float(row[name]) for name in ("i", "j", "x", "y", "value", "extremum"))] for row in rows
    ] == [[kind, i, 1, 10 + 2 * i, 20.5, value, extremum] for kind, i, value, extremum in nodes]
    # The peaks of 5 and 7 persist for 1 and 4, and the samples span 23.
    for threshold, count in (("4%", 3), ("5%", 2), ("17%", 2), ("18%", 1)):
        simplified = diderot.command("extrema", "extrema-1/ridge.extrema", "--persistence", threshold, "-o", "-")
        assert simplified.stdout.count("\nmaximum") == count

    set_version(stored / "extrema-1/ridge.extrema", 8, 1000)
    assert "has version 1000" in diderot.command("extrema", "extrema-1/ridge.extrema", status=1).stderr


def check_figures(figures):
    """Of ramp.diderot, on four lanes."""
    (run,) = figures["runs"]
    assert (figures["format"], run["complete"]) == ("diderot-trace-figures", True)
    assert run["source"]["text"] == (STORED / "ramp.diderot").read_text()
    assert [run["parallelism"][key] for key in ("strands", "work", "span", "occupancy")] == [8, 36, 8, 36 / (4 * 12)]
    assert run["timeline"]["strands"] == [[step, 8 - step, step, 0] for step in range(9)]
    assert run["steps"]["values"][:8] == list(range(1, 9))
    assert [(line["line"], line["live"], line["probes"]) for line in run["lines"]] == [
        (8, 36, 36),
        (9, 36, 0),
        (10, 36, 0),
    ]
    names = [function["name"] for function in run["functions"]]
    probed = [step + side for i in range(8) for step in range(i + 1) for side in (0, 1)]
    assert run["functions"][names.index("ramp")]["grid"]["loads"] == np.bincount(probed).tolist()
    sums = [event for event in run["window"]["events"] if (names[event["function"]], event["op"]) == ("sum", "store")]
    assert {
        (i, event["step"]): value for event in sums for i, value in zip(event["strands"], event["values"], strict=True)
    } == {(i, step): 5 * step**2 for i in range(8) for step in range(i + 2)}


def test_trace_and_its_figures(diderot, stored):
    old = json.loads((stored / "figures-1/figures.json").read_text())
    new = json.loads(diderot.command("trace", "trace-1/run.trace", "--json").stdout)
    check_figures(old)
    check_figures(new)
    assert new["version"] == old["version"]
    assert_covers(new, old)

    set_version(stored / "trace-1/run.trace", 8, 1000)
    assert "has version 1000" in diderot.command("trace", "trace-1/run.trace", status=1).stderr


def test_stats(diderot, stored):
    diderot.command("run", "--threads=1", "--lanes=4", "--stats=stats.json", "ramp.diderot")
    new, old = (json.loads((stored / name).read_text()) for name in ("stats.json", "stats-1/stats.json"))
    assert_covers(new, old)
    for stats in (new, old):
        assert [stats[key] for key in ("steps", "strands", "threads", "lanes", "device")] == [8, 8, 1, 4, "cpu"]


def test_checkpoint_of_independent_strands(stored, monkeypatch):
    """After three steps. Strand i ends with 5 + 15 + ... = 5(i + 1)²."""
    monkeypatch.chdir(stored)
    world = dd.compile("ramp.diderot").world()
    world.resume("checkpoint-1/ramp.checkpoint")
    assert (world.stable_count, world.output("sum").tolist()) == (3, [5, 20, *[45] * 6])
    assert (world.run(), world.output("sum").tolist()) == (5, [5 * (i + 1) ** 2 for i in range(8)])

    set_version(stored / "checkpoint-1/ramp.checkpoint", 16, 1000)
    with pytest.raises(dd.FileError, match="has version 1000"):
        world.resume("checkpoint-1/ramp.checkpoint")


def test_checkpoint_of_strands_that_step_together(stored):
    """After two steps."""
    world, prints = dd.compile(stored / "family.diderot").world(), []
    world.on_print = prints.append
    world["stride"] = 0.25
    world.resume(stored / "checkpoint-1/family.checkpoint")
    assert [path.tolist() for path in world.output("path")] == [[0, 0.25, 0.5], [10, 10.25], [20]]
    assert world.run() == 2
    assert [path.tolist() for path in world.output("path")] == [
        [10 * born + 0.25 * age for age in range(5 - born)] for born in range(5)
    ]
    assert "".join(prints) == "kin 9\nkin 14\n"


SWEEP = ("sweep", "plane.diderot", "-a", 0.5, 2, "-n", 1, 0, "-o", "sweep-1")


def test_sweep_is_resumed(diderot, stored):
    folder = stored / "sweep-1"
    old = rows_of((folder / "index.csv").read_text())
    (folder / "index.csv").unlink()
    diderot.command(*SWEEP, status=1)
    new = rows_of((folder / "index.csv").read_text())
    assert_covers(new, old)
    assert [row["status"] for row in new] == [row["status"] for row in old] == ["ok", "failed"] * 2
    assert (folder / "sheet.png").exists()
    for number, a in ((0, 0.5), (2, 2)):
        assert new[number].items() >= old[number].items()
        assert (folder / f".sweep/{number}").read_bytes() == (STORED / f"sweep-1/.sweep/{number}").read_bytes()
        assert np.array_equal(read_nrrd(folder / new[number]["files"]), np.add.outer(a * np.arange(3), np.arange(4)))


def test_sweep_of_a_later_version_is_left_alone(diderot, stored):
    path = stored / "sweep-1/sweep.txt"
    later = path.read_text().replace("version: 1", "version: 1000")
    path.write_text(later)
    assert "differs in its diderot-sweep version" in diderot.command(*SWEEP, status=1).stderr
    assert path.read_text() == later


def test_code_of_another_build_is_ignored(diderot, stored):
    def is_hit():
        result = diderot.command("run", "--cache=cache", "--stats=stats.json", "plane.diderot")
        assert np.array_equal(result.output("out"), np.add.outer(np.arange(3), np.arange(4)))
        return json.loads((stored / "stats.json").read_text())["cache_hit"]

    def is_hit_with(data):
        entry.write_bytes(data[:16] + struct.pack("<I", zlib.crc32(data[20:])) + data[20:])
        return is_hit()

    assert not is_hit()
    (entry,), (old,) = (stored / "cache").glob("*.code"), (stored / "cache-1").iterdir()
    own = entry.read_bytes()
    build = own.index(b"20:", 20) + 3  # the key starts with the 20 bytes that name the build
    assert is_hit_with(own)
    assert not is_hit_with(old.read_bytes())
    assert not is_hit_with(own[:build] + own[build : build + 20][::-1] + own[build + 20 :])
    assert not is_hit_with(own[:12] + struct.pack("<I", 1000) + own[16:])
