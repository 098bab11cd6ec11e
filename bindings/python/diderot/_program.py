"""Compiles programs, and runs them in one call."""

import os
import re
from collections.abc import Callable, Mapping
from ctypes import POINTER, Structure, c_char_p, c_int, c_size_t, c_uint64, c_void_p
from types import MappingProxyType
from typing import Any, TypeVar

from ._callbacks import LongFunctions, warn
from ._errors import ArgumentError, CompileError, Diagnostic, FileError, InputError
from ._functions import CFunction, Function, read_function
from ._image import as_image
from ._library import STATUS, Handle, decode, encode
from ._limits import forbids_files
from ._options import Options, c_options, option_advice
from ._outputs import Outputs
from ._reflection import CVariable, Variable, describe, read_variable
from ._world import Progress, World

_Named = TypeVar("_Named", Variable, Function)


class _Diagnostic(Structure):
    _fields_ = (
        ("severity", c_int),
        ("begin", c_size_t),
        ("end", c_size_t),
        ("line", c_size_t),
        ("column", c_size_t),
        ("message", c_char_p),
        ("text", c_char_p),
    )


_c = LongFunctions(
    compile_with_diagnostics=(STATUS, c_char_p, c_char_p, c_void_p, c_void_p, c_void_p),
    diagnostics_count=(c_size_t, c_void_p),
    diagnostics_get=(POINTER(_Diagnostic), c_void_p, c_size_t),
    diagnostics_free=(None, c_void_p),
    program_free=(None, c_void_p),
    program_input_count=(c_size_t, c_void_p),
    program_input=(POINTER(CVariable), c_void_p, c_size_t),
    program_output_count=(c_size_t, c_void_p),
    program_output=(POINTER(CVariable), c_void_p, c_size_t),
    program_function_count=(c_size_t, c_void_p),
    program_function=(POINTER(CFunction), c_void_p, c_size_t),
    program_grid_rank=(c_size_t, c_void_p),
    program_specialization_count=(c_uint64, c_void_p),
)


def _read_diagnostics(handle: Handle) -> tuple[Diagnostic, ...]:
    found = (_c.diagnostics_get(handle, index).contents for index in range(_c.diagnostics_count(handle)))
    severities = ("error", "warning", "note")
    return tuple(Diagnostic(severities[d.severity], d.line, d.column, decode(d.message), decode(d.text)) for d in found)


class Program:
    """A checked program, from `diderot.compile`. It never changes, and any number of threads may run it."""

    def __init__(self, source: str, name: str | None = None, options: Options | None = None) -> None:
        self.source, self.name, self._options = source, name, dict(options or {})
        self._handle, diagnostics = Handle(_c.program_free), Handle(_c.diagnostics_free)
        # A triple-quoted string often starts with a blank line, but #version must come first. Other lines stay put.
        text = re.sub(r"\A(\s+)(#version[ \t]+[\d.]+)", r"\2\1", source)
        try:
            _c.compile_with_diagnostics(
                encode(text), encode(name) if name else None, c_options(options), self._handle.out, diagnostics.out
            )
        except CompileError as error:
            error.diagnostics = _read_diagnostics(diagnostics)
            raise error.with_traceback(None) from None
        self.diagnostics = _read_diagnostics(diagnostics)
        self.inputs = self._by_name(_c.program_input_count, _c.program_input, read_variable)
        self.outputs = self._by_name(_c.program_output_count, _c.program_output, read_variable)
        self.functions = self._by_name(_c.program_function_count, _c.program_function, read_function)
        self.grid_rank: int = _c.program_grid_rank(self._handle)
        self.__doc__ = describe(source, self.inputs.values(), self.outputs.values())
        externs = [f"    {about.name}: {about.signature}" for about in self.functions.values() if about.is_extern]
        if externs:
            self.__doc__ += "\n\nExtern functions:\n" + "\n".join(externs)

    def _by_name(self, count: Any, get: Any, read: Callable[[Any], _Named]) -> Mapping[str, _Named]:
        found = (read(get(self._handle, index).contents) for index in range(count(self._handle)))
        return MappingProxyType({about.name: about for about in found})

    def _named_inputs(self, inputs: Mapping[str, Any] | None, more: Mapping[str, Any]) -> dict[str, Any]:
        if inputs is not None and not isinstance(inputs, Mapping):
            example = next(iter(self.inputs), "name")
            raise ArgumentError(f"inputs are given by name, as in {example}=...; found a bare {type(inputs).__name__}")
        for name, value in more.items():
            if name not in self.inputs and name not in self.functions and (advice := option_advice(name, value)):
                raise InputError(f"the program has no input '{name}'{advice}")
        return {**(inputs or {}), **more}

    def world(self, *, options: Options | None = None, **more_options: Any) -> World:
        """Makes a world, for running step by step or many times. Options override those given to `compile`."""
        try:
            return World(self, {**(options or {}), **more_options})
        except ArgumentError as error:
            for name in more_options.keys() & self.inputs.keys():
                if f"unknown option '{name}'" in str(error):
                    raise ArgumentError(f"'{name}' is an input; set it afterwards, as world['{name}'] = ...") from None
            raise

    def run(
        self,
        inputs: Mapping[str, Any] | None = None,
        /,
        *,
        options: Options | None = None,
        steps: int | None = None,
        like: Any = None,
        progress: Progress = None,
        **more_inputs: Any,
    ) -> Outputs:
        """Runs with these inputs, to the end or for at most `steps` supersteps, and returns the outputs by name.

        `like` is as for `World.output`, and `progress` as for `World.run`. An input wins over a keyword of its name.
        """
        keywords: dict[str, Any] = {"options": options, "steps": steps, "like": like, "progress": progress}
        for name in keywords.keys() & self.inputs.keys():
            if (value := keywords.pop(name)) is not None:
                more_inputs[name] = value
        image = None if keywords.get("like") is None else as_image(like)
        world = World(self, keywords.get("options"))
        for name, value in self._named_inputs(inputs, more_inputs).items():
            world[name] = value
        world.start()
        world.run(keywords.get("steps"), progress=keywords.get("progress"))
        return world.outputs(like=image)

    def interact(
        self, inputs: Mapping[str, Any] | None = None, /, *, options: Options | None = None, **more: Any
    ) -> Any:
        """A notebook widget with a control for each input, which runs the program again when one changes.

        Give an input its value, a slider's `(least, most)` or `(least, most, step)`, a list of choices, or a widget.
        """
        from ._interact import Panel

        return Panel(World(self, options), self._named_inputs(inputs, more))

    @property
    def specialization_count(self) -> int:
        """How many versions of machine code it holds. An input's value never adds one."""
        return int(_c.program_specialization_count(self._handle))

    def __repr__(self) -> str:
        name = f" {self.name}" if self.name else ""
        return f"<diderot.Program{name}({', '.join(self.inputs)}) -> {', '.join(self.outputs)}>"

    def _repr_pretty_(self, printer: Any, _: bool) -> None:
        printer.text(f"{self!r}\n\n{self.__doc__}")

    def __reduce__(self) -> tuple[Any, ...]:
        return Program, (self.source, self.name, self._options)


def _is_file_name(text: str) -> bool:
    return text.endswith((".diderot", ".ddro")) and "\n" not in text


def compile(
    source: str | os.PathLike[str], name: str | None = None, *, options: Options | None = None, **more_options: Any
) -> Program:
    """Compiles source text, or a file: a `pathlib.Path`, or a name that ends in .diderot unless `files=False`.

    `name` stands for it in messages. Options such as `double=True` or `const={"n": 3}` are those of the command line.
    """
    if not isinstance(source, (str, os.PathLike)):
        raise ArgumentError(f"expected a program's text or its file's name, found {type(source).__name__}")
    options = {**(options or {}), **more_options}
    if isinstance(source, os.PathLike) or (_is_file_name(source) and not forbids_files(options)):
        name = name or os.fspath(source)
        try:
            with open(source, encoding="utf-8", newline="", errors="surrogateescape") as file:
                source = file.read()
        except OSError as error:
            raise FileError(f"cannot read '{name}': {error.strerror}") from None
    program = Program(source, name, options)
    if program.diagnostics:
        warn("".join(diagnostic.text for diagnostic in program.diagnostics).rstrip())
    return program
