"""`diderot trace` on traces of our own format that the tests write: figures worked out by hand, and bad input."""

import base64
import gzip
import html.parser
import itertools
import json
import random
import struct
from collections import Counter

import diderot as dd
import numpy as np
import pytest
import trace_samples as ts
from trace_samples import HEADER, HOST, by_name, chunk, figures, notes

in_python = pytest.mark.unsanitized
MS = 10**6
NASTY = '</script><!-- "\\ & \u2028 \x1b[31m é'


def sample_chunks(name="image", source="one\ntwo\nthree\n"):
    """(thread, records): two workers and two supersteps, in which each worker probes the same place."""
    return [
        (
            HOST,
            [
                ts.program(2, 4, name, source),
                ts.compiler_pass("parse", 0, MS),
                ts.compiler_pass("read files", MS, 2 * MS),
            ],
        ),
        (HOST, [ts.function("sum", [2, 2], is_state=True), ts.function(name, [40, 8])]),
        (HOST, [ts.probe_site(1, 2, 1), ts.probe_site(1, 3, 1), ts.store_site(0, 3, [0], [0])]),
        (0, [ts.block(2 * MS, 5 * MS), ts.vector([0, 3], 1), ts.probes(0, [[15.5, 1.5], [16.5, 1.5]])]),
        (1, [ts.block(2 * MS, 3 * MS, 2), ts.vector([1], 1), ts.probes(0, [[15.5, 1.5]]), ts.block(5 * MS, 6 * MS, 2)]),
        (0, [ts.probes(1, [[30, 5]]), ts.stores(0, [1.5, -2]), ts.block(5 * MS, 6 * MS), ts.record(99, "Q", 0)]),
        (HOST, [ts.wait(1, 3 * MS, 5 * MS), ts.superstep(2 * MS, 5 * MS, 1, 6, 1), ts.strand_counts(1, 3, 1, 0)]),
        (HOST, [ts.superstep(5 * MS, 6 * MS, 2, 6, 1), ts.strand_counts(2, 0, 3, 1)]),
        (HOST, [ts.line_counts(0, 1, 4, 10), ts.line_counts(2, 4, 12, 30), ts.line_counts(3, 2, 1, 60)]),
        (HOST, [ts.step_map(2, 1, [7, 9]), ts.thumbnail(2, 1, range(8), name), ts.end(7 * MS)]),
    ]


def joined(chunks):
    return HEADER + b"".join(chunk(thread, *records) for thread, records in chunks)


def analyze(diderot, chunks):
    (diderot.folder / "t.trace").write_bytes(joined(chunks))
    return figures(diderot, "t.trace")[0]


def test_timeline_lines_and_pictures(diderot):
    run = analyze(diderot, sample_chunks())
    assert run["parallelism"] == pytest.approx(
        {"workers": 2, "lanes": 4, "strands": 0, "compile_seconds": 0.001, "run_seconds": 0.004}
        | {"busy_seconds": 0.006, "barrier_seconds": 0.002, "imbalance": (3 + 1) / (2 + 1), "work": 12, "span": 2}
        | {"occupancy": 12 / 16, "recording_seconds": 0}
    )
    steps = [
        [s[key] for key in ("first", "active", "dead", "imbalance", "barrier")] for s in run["timeline"]["supersteps"]
    ]
    assert steps == [[1, 3, 0, 1.5, 0.002], [2, 0, 1, 1, 0]]
    assert run["timeline"]["workers"][1]["slices"] == [[0.002, 0.003, 0.001, 1, 1, 2], [0.005, 0.006, 0.001, 1, 2, 2]]
    lines = [[line[key] for key in ("line", "occupancy", "cost", "probes")] for line in run["lines"]]
    assert lines == [[2, 0.75, 0.3, 3], [3, 0.125, 0.6, 1]]
    assert run["steps"] == {"size": [2, 1], "bin": [1, 2], "largest": 9, "values": [7, 9]}
    assert base64.b64decode(run["thumbnail"]["rgba"]) == bytes(range(8))
    assert run["settings"] == {"tile": "2x2", "const=A": "1", "const=B": "2"}
    assert (run["complete"], run["notes"]) == (True, [])


def test_workers_share_counts_but_not_caches_and_stores_have_their_real_parents(diderot):
    run = analyze(diderot, sample_chunks())
    image = by_name(run)["image"]
    assert image["loads_per_cell"] == [[1, 1, 6], [2, 2, 2], [3, 3, 2]]
    assert image["reuse"]["element"]["first"] == 6 + 4 + 4
    both, other_worker, unrelated, state, store = run["window"]["events"]
    assert (both["at"], both["size"], both["distances"]) == ([[15, 1], [16, 1]], [2, 2], [-1] * 4 + [2, -1, 2, -1])
    assert (other_worker["worker"], other_worker["distances"], unrelated["line"]) == (1, [-1] * 4, 3)
    assert state["at"] == store["at"] == [[0, 0], [1, 1]]
    assert (store["parents"], store["values"], store["strands"], store["step"]) == ([0, 3], [1.5, -2], [0, 3], 1)
    # Rows are 160 bytes, so samples 15 to 17 of row 1 share a line, and row 2 crosses into a new one at sample 16.
    assert image["reuse"]["line"]["first"] == 3 + 3 + 2


@pytest.mark.parametrize(("border", "mode"), [(1, "edge"), (2, "wrap"), (3, "symmetric"), (4, "constant")])
def test_footprints_follow_the_border(diderot, border, mode):
    positions = np.random.default_rng(border).uniform(-12, 18, (40, 4, 2)).astype("f4")
    records = [record for four in positions for record in (ts.vector(range(4), 1), ts.probes(0, four))]
    head = [ts.program(), ts.function("image", [7, 3]), ts.probe_site(0, 1, 2, border)]
    image = analyze(diderot, [(HOST, head), (0, records)])["functions"][0]
    cells = np.pad(np.arange(1, 22).reshape(3, 7), 30, mode)
    corners = np.floor(positions).astype(int).reshape(-1, 2) + 29
    loads = Counter(cell for x, y in corners for cell in set(cells[y : y + 4, x : x + 4].flat))
    assert image["grid"]["loads"] == [loads[cell] for cell in range(1, 22)]


def test_a_long_timeline_is_merged_and_keeps_its_sums(diderot):
    count = 300000
    times = np.arange(count, dtype="u8")[:, None] * 10
    blocks, steps = (
        np.tile(np.frombuffer(r, "u8"), (count, 1)) for r in (ts.block(0, 7), ts.superstep(0, 10, 1, 4, 1))
    )
    blocks[:, 1:3] += times
    steps[:, 1:3] += times
    steps[:, 3:5] += times // 10
    run = analyze(diderot, [(HOST, [ts.program()]), (0, [blocks.tobytes()]), (HOST, [steps.tobytes(), ts.end()])])
    slices, supersteps = np.array(run["timeline"]["workers"][0]["slices"]), run["timeline"]["supersteps"]
    assert len(slices) <= 20000
    assert slices.sum(axis=0)[[2, 3, 5]] == pytest.approx([7e-9 * count, count, 4 * count])
    assert sum(step["count"] for step in supersteps) == run["parallelism"]["span"] == count
    assert "merged" in notes(run, "timeline")


class Scripts(html.parser.HTMLParser):
    """The text of each script element, and each frame's document."""

    def __init__(self, page):
        super().__init__()
        self.texts, self.frames, self.current = {}, [], None
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.current = dict(attributes).get("id") if tag == "script" else None
        self.frames += [dict(attributes)["srcdoc"]] if tag == "iframe" else []

    def handle_data(self, data):
        self.texts.setdefault(self.current, data)


def test_names_and_source_stay_text(diderot):
    (diderot.folder / "t.trace").write_bytes(joined(sample_chunks(NASTY, f"\n{NASTY}\udcff\n")))
    summary = diderot.command("trace", "t.trace", "t.trace", "-o", "r.html").stdout
    assert "\x1b" not in summary
    assert '2   30%    3.0  </script><!-- "\\ & \u2028 ?[31m é?\n' in summary
    data = Scripts((diderot.folder / "r.html").read_text()).texts["figures"]
    assert "<" not in data
    runs = json.loads(data)["runs"]
    assert runs == figures(diderot, "t.trace", "t.trace")
    assert runs[1]["source"] == {"name": NASTY, "text": f"\n{NASTY}\ufffd\n"}
    assert runs[1]["functions"][0]["name"] == runs[1]["thumbnail"]["name"] == NASTY


def test_perfetto(diderot):
    analyze(diderot, sample_chunks())
    events = json.loads(diderot.command("trace", "t.trace", "--perfetto").stdout)["traceEvents"]
    threads = {event["args"]["name"]: event["tid"] for event in events if event["name"] == "thread_name"}

    def slices(thread):
        return sorted((e["ts"], e["dur"], e["name"]) for e in events if e["ph"] == "X" and e["tid"] == threads[thread])

    assert slices("worker 1") == [(2000, 1000, "strands"), (3000, 2000, "wait"), (5000, 1000, "strands")]
    assert slices("compiler and phases") == [(0, 1000, "parse"), (1000, 1000, "read files")]
    assert [(e["ts"], e["args"]["active"]) for e in events if e["ph"] == "C"] == [(5000, 3), (6000, 0)]


@in_python
def test_python(tmp_path):
    (tmp_path / "a").write_bytes(joined(sample_chunks(NASTY + "'")))
    (tmp_path / "b").write_bytes(ts.halide_trace(ts.blur("depth")))
    trace = dd.trace(tmp_path / "b", tmp_path / "a")
    assert [run["producer"] for run in trace.runs] == ["halide", "diderot"]
    assert trace.findings[0].startswith("Each cell of blur_x is computed 2.7 times")
    assert trace.findings[0] in repr(trace)
    assert Scripts(trace._repr_html_()).frames == [trace.html()]
    trace.save(tmp_path / "r.json")
    assert json.loads((tmp_path / "r.json").read_text())["runs"][0] == trace.figures
    with pytest.raises(dd.InputError, match="Halide trace has no times"):
        trace.save(tmp_path / "r.json", perfetto=True)
    with pytest.raises(dd.ArgumentError, match="no format"):
        trace.save(tmp_path / "r.png")
    with pytest.raises(dd.ArgumentError, match="first_event"):
        dd.trace(tmp_path / "a", first_event=-1)


# ---- Bad input ----


@in_python
def test_a_trace_cut_anywhere_opens_up_to_its_last_whole_record(tmp_path):
    chunks, path = sample_chunks(), tmp_path / "cut"
    whole, offset, block_ends = joined(chunks), len(HEADER), []
    for _, records in chunks:
        offset += 16
        for record in records:
            offset += len(record)
            block_ends += [offset] * (record[0] == 8)
    for length in range(1, len(whole), 5):
        path.write_bytes(whole[:length])
        run = dd.trace(path).figures
        assert not run["complete"]
        assert "cut short" in notes(run, "trace")
        blocks = sum(worker["blocks"] for worker in run["timeline"]["workers"]) if run["timeline"] else 0
        assert blocks == sum(end <= length for end in block_ends)

    events = ts.blur("depth", 1)
    whole = ts.halide_trace(events)
    ends = list(itertools.accumulate((len(ts.packet(*event)) for event in events), initial=36))[1:]
    for length in range(28, len(whole), 7):
        path.write_bytes(whole[:length])
        run = dd.trace(path).figures
        assert (run["complete"], run["events"]) == (False, sum(end <= length for end in ends))


def test_a_cut_gzip_stream_opens_too(diderot):
    packed = gzip.compress(ts.halide_trace(ts.blur("depth")))
    (diderot.folder / "t.gz").write_bytes(packed[: len(packed) // 2])
    run = figures(diderot, "t.gz")[0]
    assert 1000 < run["events"] < 4098
    assert "cut short" in diderot.command("trace", "t.gz").stdout


def ours(*records, thread=0):
    return HEADER + chunk(HOST, ts.program(), ts.function("f", [4])) + chunk(thread, *records)


BAD = {
    "is empty": b"",
    "not a trace": b"strand s(int i) { output real x = 1; update { stabilize; } }",
    "has version 7": HEADER[:8] + struct.pack("<II", 7, 0),
    "at byte 16: a chunk should start here": HEADER + bytes(16),
    "a chunk claims 4294967288 bytes": HEADER + struct.pack("<4sIII", b"CHNK", 0, 2**32 - 8, 0),
    "a record claims 0 bytes": ours(bytes(8)),
    "first record is not the program": HEADER + chunk(0, ts.block(0, 1)),
    "claims 4000000000 threads": HEADER + chunk(HOST, ts.program(threads=4 * 10**9)),
    "a function's size is 9223372036854775808": ours(ts.function("huge", [2**63])),
    "support of 2147483648": ours(ts.probe_site(0, 1, 2**31)),
    "a probe's image is 5": ours(ts.probe_site(5, 1, 1)),
    "a store's parent is 3": ours(ts.store_site(0, 1, [3])),
    "a block's worker is 9": ours(ts.block(0, 1), thread=9),
    "impossible times": ours(ts.block(2, 1)),
    "a lane that is not running": ours(ts.probe_site(0, 1, 1), ts.vector([0], 1), ts.probes(0, [[0], [0]])),
    "claims more than its 48 bytes hold": ours(ts.step_map(2**32 - 1, 2**32 - 1, [1, 2])),
    "a text has no end": ours(ts.record(2, "2Q8s", 0, 1, b"x" * 8)),
    "at byte 36: a packet has an impossible size": ts.packet(ts.BEGIN, "out") + b"\xfc" * 64,
    "more than 1024 functions": ts.halide_trace((ts.LOAD, f"f{i}", (0,)) for i in range(1025)),
}


@pytest.mark.parametrize("message", BAD)
def test_a_damaged_trace_is_a_clear_error_and_spares_the_old_report(diderot, message):
    (diderot.folder / "bad.trace").write_bytes(BAD[message])
    (diderot.folder / "r.html").write_text("old")
    error = diderot.command("trace", "bad.trace", "-o", "r.html", status=1).stderr
    assert "bad.trace: " in error
    assert message in error
    assert (diderot.folder / "r.html").read_text() == "old"


@in_python
def test_random_damage_gives_figures_or_an_error(tmp_path):
    rng, outcomes = random.Random(0), Counter()
    for whole in (joined(sample_chunks()), ts.halide_trace(ts.blur("depth", 2))) * 200:
        words = np.frombuffer(whole, "u4").copy()
        words[rng.randrange(len(words))] = rng.choice([0, 1, 2**31 - 1, 2**31, 2**32 - 1, rng.getrandbits(32)])
        (tmp_path / "t").write_bytes(words.tobytes())
        try:
            outcomes[dd.trace(tmp_path / "t").figures["producer"]] += 1
        except dd.FileError:
            outcomes["error"] += 1
    assert len(outcomes) == 3


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["missing"], 1, "missing: cannot read: No such file"),
        (["."], 1, "Is a directory"),
        (["t.json", "-o", "nowhere/r.html"], 1, "nowhere/r.html"),
        (["t.json", "-o", "r.png"], 2, "names no format"),
        (["t.json", "-o", "./t.json"], 1, "cannot be an output too"),
        (["-", "t.json", "-o", "./t.json"], 1, "cannot be an output too"),
        (["t.json", "--json", "--perfetto"], 2, "choose one"),
        (["t.json", "--from", "-1"], 2, "whole number from 0"),
        (["a", "b", "c"], 2, "at most two files"),
    ],
)
def test_wrong_command_lines(diderot, arguments, status, message):
    (diderot.folder / "t.json").write_bytes(joined(sample_chunks()))
    assert message in diderot.command("trace", *arguments, status=status).stderr
