"""Compiles and runs programs in Diderot, the language of tensor calculus on continuous fields.

image = diderot.load("head.nii.gz")
outputs = diderot.compile(source).run(vol=image, iso=300)
"""

import importlib
from typing import TYPE_CHECKING

# The module that holds each public name. It is imported when the name is first used.
_HOMES = {
    "ArgumentError": "_errors",
    "Cancelled": "_errors",
    "Case": "_sweep",
    "CompileError": "_errors",
    "Diagnostic": "_errors",
    "Error": "_errors",
    "ExtremumGraph": "_topology",
    "Field": "_field",
    "FileError": "_errors",
    "Function": "_functions",
    "Halos": "_halos",
    "Image": "_image",
    "InputError": "_errors",
    "KDTree": "_kdtree",
    "Mesh": "_mesh",
    "OutOfMemoryError": "_errors",
    "OutOfTimeError": "_errors",
    "Output": "_outputs",
    "Outputs": "_outputs",
    "Program": "_program",
    "ProgramWarning": "_errors",
    "Replay": "_replay",
    "RunError": "_errors",
    "Selection": "_geometry",
    "Sequences": "_outputs",
    "StateError": "_errors",
    "Statistics": "_statistics",
    "Sweep": "_sweep",
    "Trace": "_trace_report",
    "Variable": "_reflection",
    "World": "_world",
    "__version__": "_version",
    "compile": "_program",
    "contour": "_geometry",
    "cut": "_geometry",
    "derive": "_field",
    "extremum_graph": "_topology",
    "field": "_field",
    "glyph_transforms": "_glyphs",
    "glyphs": "_glyphs",
    "halos": "_halos",
    "histogram": "_statistics",
    "load": "_files",
    "load_graph": "_topology",
    "load_ipython_extension": "_magic",
    "load_mesh": "_mesh_exchange",
    "probe": "_field",
    "render": "_render",
    "resample": "_field",
    "save": "_files",
    "statistics": "_statistics",
    "stream_extremum_graph": "_topology",
    "sweep": "_sweep",
    "threshold": "_geometry",
    "trace": "_trace_report",
}

if TYPE_CHECKING:
    from ._errors import ArgumentError as ArgumentError
    from ._errors import Cancelled as Cancelled
    from ._errors import CompileError as CompileError
    from ._errors import Diagnostic as Diagnostic
    from ._errors import Error as Error
    from ._errors import FileError as FileError
    from ._errors import InputError as InputError
    from ._errors import OutOfMemoryError as OutOfMemoryError
    from ._errors import OutOfTimeError as OutOfTimeError
    from ._errors import ProgramWarning as ProgramWarning
    from ._errors import RunError as RunError
    from ._errors import StateError as StateError
    from ._field import Field as Field
    from ._field import derive as derive
    from ._field import field as field
    from ._field import probe as probe
    from ._field import resample as resample
    from ._files import load as load
    from ._files import save as save
    from ._functions import Function as Function
    from ._geometry import Selection as Selection
    from ._geometry import contour as contour
    from ._geometry import cut as cut
    from ._geometry import threshold as threshold
    from ._glyphs import glyph_transforms as glyph_transforms
    from ._glyphs import glyphs as glyphs
    from ._halos import Halos as Halos
    from ._halos import halos as halos
    from ._image import Image as Image
    from ._kdtree import KDTree as KDTree
    from ._magic import load_ipython_extension as load_ipython_extension
    from ._mesh import Mesh as Mesh
    from ._mesh_exchange import load_mesh as load_mesh
    from ._outputs import Output as Output
    from ._outputs import Outputs as Outputs
    from ._outputs import Sequences as Sequences
    from ._program import Program as Program
    from ._program import compile as compile
    from ._reflection import Variable as Variable
    from ._render import render as render
    from ._replay import Replay as Replay
    from ._statistics import Statistics as Statistics
    from ._statistics import histogram as histogram
    from ._statistics import statistics as statistics
    from ._sweep import Case as Case
    from ._sweep import Sweep as Sweep
    from ._sweep import sweep as sweep
    from ._topology import ExtremumGraph as ExtremumGraph
    from ._topology import extremum_graph as extremum_graph
    from ._topology import load_graph as load_graph
    from ._topology import stream_extremum_graph as stream_extremum_graph
    from ._trace_report import Trace as Trace
    from ._trace_report import trace as trace
    from ._version import __version__ as __version__
    from ._world import World as World
else:
    __all__ = [name for name in _HOMES if not name.startswith("_")]

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'diderot' has no attribute '{name}'")
        globals()[name] = getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)
        return globals()[name]

    def __dir__():
        return list(_HOMES)
