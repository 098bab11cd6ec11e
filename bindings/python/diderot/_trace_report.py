"""Reports on execution traces."""

import functools
import html
import json
import os
from ctypes import CFUNCTYPE, c_char_p, c_int, c_size_t, c_void_p, string_at
from typing import Any

from ._errors import ArgumentError
from ._library import STATUS, Functions, Handle, decode, encode
from ._options import c_options

_Receiver = CFUNCTYPE(None, c_void_p, c_void_p, c_size_t)
_c = Functions(
    trace_load=(STATUS, c_char_p, c_void_p, c_void_p),
    trace_report=(STATUS, c_void_p, c_void_p, c_int, _Receiver, c_void_p),
    trace_save=(STATUS, c_void_p, c_void_p, c_int, c_char_p),
    trace_free=(None, c_void_p),
)
_SUMMARY, _HTML, _JSON, _PERFETTO = range(4)
_FORMATS = {".txt": _SUMMARY, ".html": _HTML, ".htm": _HTML, ".json": _JSON}

_Path = str | os.PathLike[str]


class Trace:
    """What a run did, perhaps beside a second one. It prints as a summary, and a notebook shows the whole report."""

    def __init__(self, first: Handle, second: Handle | None) -> None:
        self._handles = first, second

    def _report(self, kind: int) -> str:
        texts: list[bytes] = []
        _c.trace_report(
            *self._handles, kind, _Receiver(lambda _, text, size: texts.append(string_at(text, size))), None
        )
        return decode(texts[0])

    @functools.cached_property
    def runs(self) -> list[dict[str, Any]]:
        """The figures of each trace, as docs/trace-figures.md describes them."""
        runs: list[dict[str, Any]] = json.loads(self._report(_JSON))["runs"]
        return runs

    @property
    def figures(self) -> dict[str, Any]:
        """The figures of the first trace."""
        return self.runs[0]

    @property
    def findings(self) -> list[str]:
        """What is slow or suspect in the first run, the gravest first."""
        return [finding["text"] for finding in self.figures["findings"]]

    def html(self) -> str:
        """The report, as one page that works offline."""
        return self._report(_HTML)

    def save(self, path: _Path, *, perfetto: bool = False) -> None:
        """Writes the page (.html), the figures (.json) or the summary (.txt); or the timeline for Perfetto."""
        kind = _PERFETTO if perfetto else _FORMATS.get(os.path.splitext(path)[1].lower())
        if kind is None:
            raise ArgumentError(f"'{os.fspath(path)}' names no format of report; end it with .html, .json or .txt")
        _c.trace_save(*self._handles, kind, encode(path))

    def __repr__(self) -> str:
        return self._report(_SUMMARY).rstrip("\n")

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and scripts apart from the notebook's. Its attribute is in single quotes,
        # which the figures hardly use.
        page = html.escape(self.html(), quote=False).replace("'", "&#39;")
        return (
            '<iframe title="Diderot trace" sandbox="allow-scripts allow-downloads" '
            f"style=\"width:100%;height:760px;border:0;resize:vertical\" srcdoc='{page}'></iframe>"
        )


def trace(path: _Path, other: _Path | None = None, *, first_event: int = 0, memory: int | str | None = None) -> Trace:
    """Analyzes a trace that the option `trace` recorded, or one of Halide's, and compares it with `other`.

    Playback starts at `first_event`. Cells are sampled if they need more than `memory` bytes, "512M" by default.
    """
    if first_event < 0:
        raise ArgumentError(f"`first_event` is a whole number from 0 on, found {first_event!r}")
    settings = c_options({"from": first_event, "memory": memory})

    def load(file: _Path) -> Handle:
        handle = Handle(_c.trace_free)
        _c.trace_load(encode(file), settings, handle.out)
        return handle

    return Trace(load(path), None if other is None else load(other))
