"""Recordings of runs that fail, are cut short or are compared, and what their reports may claim."""

import json
import re
import struct

import pytest
import trace_samples as ts
from test_trace_figures import MS, joined
from test_trace_recording import BUSY, COUNTDOWN, WALK, record, walk_steps
from trace_file import HOST


def figures_of(diderot, name="run.trace"):
    return json.loads(diderot.command("trace", name, "--json").stdout)["runs"][0]


@pytest.mark.parametrize("victim", ["walk.diderot", "img.nrrd"])
def test_a_trace_replaces_only_a_trace(diderot, victim):
    record(diderot, WALK)
    diderot.write(WALK, "walk.diderot")
    before = (diderot.folder / victim).read_bytes()
    arguments = ("walk.diderot", "-img", "img.nrrd")
    refusal = diderot.command("run", f"--trace={victim}", *arguments, status=1).stderr
    assert f"{victim}: this file is not a Diderot trace" in refusal
    assert (diderot.folder / victim).read_bytes() == before
    (diderot.folder / "empty").touch()
    for name in ("run.trace", "empty"):
        diderot.command("run", f"--trace={name}", *arguments)
        assert figures_of(diderot, name)["source"]["name"] == "walk.diderot"


def test_a_failed_run_has_the_span_that_it_reached_and_a_readable_error(diderot):
    record(diderot, (COUNTDOWN % "").replace("n > i", "n > 9 + i/(3 - n)"), "-count", "4", status=1)
    run = figures_of(diderot)
    assert run["parallelism"]["span"] == run["timeline"]["supersteps"][0]["count"] == 3
    (error,) = [note["text"] for note in run["notes"] if note["about"] == "trace"]
    assert re.fullmatch(r"The run ended with an error: \S+:5:\d+: error: integer division by zero[^|^\n]*\.", error)


def test_a_run_that_crashed_in_its_only_superstep_keeps_its_work(diderot):
    record(diderot, WALK, options=["--threads=1", "--trace-detail=timeline"])
    whole = (diderot.folder / "run.trace").read_bytes()
    chunks = [b"CHNK" + chunk for chunk in whole.split(b"CHNK")[1:]]
    is_hosts = [chunk[4:8] != bytes(4) for chunk in chunks]
    early = chunks[: is_hosts.index(False)]
    (diderot.folder / "cut.trace").write_bytes(whole[:16] + b"".join(early) + chunks[len(early)])
    run = figures_of(diderot, "cut.trace")
    assert run["parallelism"]["work"] == walk_steps().sum()
    assert run["parallelism"]["run_seconds"] > 0
    assert any("unfinished" in note["text"] for note in run["notes"])


@pytest.mark.parametrize(("percent", "verdict"), [(4, "1.00 times as long"), (6, "with --trace-detail=timeline")])
def test_times_that_include_much_recording_are_not_compared(diderot, percent, verdict):
    for name, recording in [("a", 0), ("b", percent * MS)]:
        block = bytearray(ts.block(0, 100 * MS))
        struct.pack_into("<Q", block, 24, recording)
        chunks = [(HOST, [ts.program(1, 4, "p", "")]), (0, [bytes(block)])]
        chunks += [(HOST, [ts.superstep(0, 100 * MS, 1, 4, 1), ts.end(100 * MS)])]
        (diderot.folder / name).write_bytes(joined(chunks))
    assert figures_of(diderot, "b")["parallelism"]["recording_seconds"] == percent / 1000
    assert verdict in diderot.command("trace", "a", "b").stdout.splitlines()[-1]


def test_a_short_run_is_not_said_to_take_no_time(diderot):
    records = [ts.program(1, 4, "p", ""), ts.compiler_pass("parse", 0, 50 * MS)]
    records += [ts.superstep(50 * MS, 50 * MS + 31_000, 1, 4, 1), ts.end(51 * MS)]
    (diderot.folder / "run.trace").write_bytes(joined([(HOST, records)]))
    assert "Compiling took 50 ms, and the steps only 0.031 ms." in figures_of(diderot)["findings"][0]["text"]


def test_blocks_lost_in_a_crash_are_not_called_imbalance(diderot):
    chunks = [(HOST, [ts.program(2, 4, "p", "")]), (0, [ts.block(0, 100 * MS)])]
    (diderot.folder / "run.trace").write_bytes(joined(chunks))
    run = figures_of(diderot)
    assert (run["parallelism"]["imbalance"], run["findings"]) == (2, [])


def test_births_are_not_called_sampling(diderot):
    record(diderot, BUSY)
    notes = [note["text"] for note in figures_of(diderot)["notes"] if note["about"] == "steps"]
    assert notes == ["The map of steps leaves out the strands that 'new' made."]
