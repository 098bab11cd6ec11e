"""Reads a trace by docs/trace-format.md alone, and checks its framing on the way."""

import struct
from types import SimpleNamespace

import numpy as np

HOST = 2**32 - 1
CREATE, START, UPDATE, STABILIZE = range(4)
PHASES = ("start", "superstep", "neighbours", "global", "output")

# By kind: the name, and the fields after the head.
LAYOUTS = {
    1: ("program", "threads:I lanes:I detail:I flags:I"),
    2: ("pass", "begin:Q end:Q"),
    3: ("grid", "strands:Q rank:I tile_width:I tile_height:I is_morton:I"),
    4: ("function", "role:I dim:I cell_bytes:I components:I sizes:4Q strides:4q spacing:4d"),
    5: ("probe_site", "function:I line:I column:I support:I border:I reserved:I"),
    6: ("store_site", "function:I method:I line:I probe_count:I state_count:I reserved:I"),
    7: ("phase", "begin:Q end:Q first_step:Q last_step:Q work:Q span:Q phase:I reserved:I"),
    8: ("block", "begin:Q end:Q recording:Q first_strand:Q strands:Q updates:Q vector_updates:Q"),
    9: ("wait", "begin:Q end:Q worker:I reserved:I"),
    10: ("strands", "time:Q step:Q active:Q stable:Q dead:Q"),
    11: ("vector", "time:Q method:I count:I"),
    12: ("probes", "site:I lanes:I"),
    13: ("stores", "site:I lanes:I"),
    14: ("totals", "created:Q active:Q stable:Q steps:Q updates:Q vector_updates:Q"),
    15: ("sampling", "line_vector_updates:Q access_updates:Q is_chosen:I is_clipped:I"),
    16: ("line", "line:I reserved:I executions:Q live_lanes:Q cost:Q"),
    17: ("step_map", "width:I height:I first:Q row_stride:Q column_stride:Q"),
    18: ("thumbnail", "width:I height:I low:d high:d"),
    19: ("end", "time:Q"),
}


def read_record(kind, thread, body):
    name, fields = LAYOUTS[kind]
    record, at = SimpleNamespace(kind=name, thread=thread), 0
    for field, code in (item.split(":") for item in fields.split()):
        values = struct.unpack_from("<" + code, body, at)
        setattr(record, field, values if len(values) > 1 else values[0])
        at += struct.calcsize("<" + code)
    record.tail = body[at:]
    return record


def texts(record):
    return [text.decode() for text in record.tail.split(b"\0")]


class Trace:
    def __init__(self, path):
        data = path.read_bytes()
        assert data[:12] == b"\x89DTRACE\n\1\0\0\0"
        self.records, at = [], 16
        while at < len(data):
            mark, thread, size, _ = struct.unpack_from("<4sIII", data, at)
            at, end = at + 16, at + 16 + size
            assert mark == b"CHNK"
            assert end <= len(data)
            while at < end:
                kind, length = struct.unpack_from("<II", data, at)
                assert length % 8 == 0
                assert 8 < length <= end - at
                self.records.append(read_record(kind, thread, data[at + 8 : at + length]))
                at += length

    def all(self, kind):
        return [record for record in self.records if record.kind == kind]

    def one(self, kind):
        [record] = self.all(kind)
        return record

    def names(self):
        return [texts(function)[0] for function in self.all("function")]

    def steps(self):
        shape = self.one("step_map")
        return np.frombuffer(shape.tail, "<u4", shape.width * shape.height).reshape(shape.height, shape.width)

    def accesses(self):
        """(kind, site, strand, step, numbers) for each lane of each probe and store, in the file's order."""
        functions, sites, lanes = self.all("function"), self.all("probe_site"), {}
        for record in self.records:
            if record.kind == "vector":
                items = struct.iter_unpack("<QII", record.tail)
                lanes[record.thread] = {lane: (strand, step) for strand, step, lane in items}
            elif record.kind in ("probes", "stores"):
                width = functions[sites[record.site].function].dim if record.kind == "probes" else 1
                for n, lane in enumerate(lane for lane in range(16) if record.lanes >> lane & 1):
                    numbers = struct.unpack_from(f"<{width}f", record.tail, 4 * width * n)
                    yield record.kind, record.site, *lanes[record.thread][lane], numbers
