"""Worlds: running instances of a program."""

import ctypes
import functools
import os
import sys
import threading
from collections.abc import Callable
from ctypes import (
    CFUNCTYPE,
    POINTER,
    Structure,
    byref,
    c_bool,
    c_char_p,
    c_double,
    c_size_t,
    c_uint64,
    c_void_p,
    py_object,
)
from typing import TYPE_CHECKING, Any

import numpy as np

from ._arrays import Array
from ._callbacks import Guard, guarded, warn
from ._errors import ArgumentError, Cancelled, FileError, InputError, StateError
from ._files import load_dicom
from ._functions import Function, c_function, c_signature
from ._image import Image, as_handle, as_image
from ._library import STATUS, Functions, Handle, decode, encode
from ._limits import limited
from ._options import Options, c_options
from ._outputs import Outputs, output_value
from ._progress import ProgressBar
from ._reflection import Variable

if TYPE_CHECKING:
    from ._program import Program
    from ._replay import Replay


# The kinds of input that take a Python number as text, which is quicker than an array and has no limit on its size.
_TEXT_SUITS = {int: ("int", "real"), float: ("real",)}

Progress = Callable[[float], object] | bool | None


class _Stats(Structure):
    _fields_ = (
        ("compile_seconds", c_double),
        ("load_seconds", c_double),
        ("run_seconds", c_double),
        ("steps", c_uint64),
        ("strands", c_uint64),
        ("threads", c_uint64),
        ("lanes", c_uint64),
        ("cache_hit", c_bool),
        ("device", c_char_p),
    )


_c = Functions(
    world_new=(STATUS, c_void_p, c_void_p, c_void_p),
    world_free=(None, c_void_p),
    world_set_text=(STATUS, c_void_p, c_char_p, c_char_p),
    world_set_array=(STATUS, c_void_p, c_char_p, c_void_p),
    world_set_function=(STATUS, c_void_p, c_char_p, c_char_p, c_void_p, c_void_p),
    world_call=(STATUS, c_void_p, c_char_p, c_size_t, c_void_p, c_void_p),
    world_start=(STATUS, c_void_p),
    world_resume=(STATUS, c_void_p, c_char_p),
    world_checkpoint=(STATUS, c_void_p, c_char_p),
    world_run=(STATUS, c_void_p, c_uint64, c_void_p),
    world_output=(STATUS, c_void_p, c_char_p, c_void_p),
    world_active_count=(c_uint64, c_void_p),
    world_stable_count=(c_uint64, c_void_p),
    world_cancel=(None, c_void_p),
    world_stats=(POINTER(_Stats), c_void_p),
    world_on_progress=(None, c_void_p, c_void_p, py_object),
    world_on_print=(None, c_void_p, c_void_p, py_object),
    world_on_warning=(None, c_void_p, c_void_p, py_object),
)


class _Listeners(Guard):
    """What a world's callbacks reach. It does not refer to the world, which is thus freed with its last reference."""

    on_print: Callable[[str], object] | None = None
    on_progress: Callable[[float], object] | None = None

    def print(self, text: int, length: int) -> None:
        write = self.on_print or (sys.stdout and sys.stdout.write)
        if write:
            write(decode(ctypes.string_at(text, length)))

    def warn(self, text: int, length: int) -> None:
        warn(decode(ctypes.string_at(text, length)))

    def progress(self, fraction: Any) -> None:
        if self.on_progress:
            self.on_progress(fraction[0])


# All worlds share these, with their listeners as the context. A diderot_progress starts with the fraction.
_on_print = CFUNCTYPE(None, py_object, c_void_p, c_size_t)(guarded(_Listeners.print))
_on_warning = CFUNCTYPE(None, py_object, c_void_p, c_size_t)(guarded(_Listeners.warn))
_on_progress = CFUNCTYPE(None, py_object, POINTER(c_double))(guarded(_Listeners.progress))


def _as_input(about: Variable, value: Any) -> Array:
    if about.is_dynamic and isinstance(value, (list, tuple)) and not value:
        return Array.wrap(np.empty((0, *about.shape)))
    return as_handle(value) if about.kind == "image" or about.is_dynamic else Array.wrap(value)


class _Exclusive:
    """Refuses a second use of a world, which the library leaves to its host."""

    def __init__(self) -> None:
        self._lock = threading.Lock()

    def __enter__(self) -> None:
        if not self._lock.acquire(blocking=False):
            raise StateError("the world is busy: use it from one thread at a time, and not from its own callbacks")

    def __exit__(self, *_: object) -> None:
        self._lock.release()


class World:
    """One running instance of a program, from `Program.world`.

    Set inputs with `world["iso"] = 4`, then `start`, `run` and fetch an `output`. Start again after changing inputs.
    """

    def __init__(self, program: "Program", options: Options | None = None) -> None:
        self.program, self._options = program, options
        self._handle = Handle(_c.world_free)
        _c.world_new(program._handle, c_options(options), self._handle.out)
        self._values: dict[str, Any] = {}
        # The C functions that the next start will take, and all that the library may call until then.
        self._externs: dict[str, Any] = {}
        self._callable: list[Any] = []
        self._is_spoilt = False
        self._exclusive = _Exclusive()
        self._listeners = _Listeners(functools.partial(_c.world_cancel, self._handle))
        _c.world_on_print(self._handle, _on_print, self._listeners)
        _c.world_on_warning(self._handle, _on_warning, self._listeners)
        # Progress is always heard, because that is when Python notices Ctrl-C.
        _c.world_on_progress(self._handle, _on_progress, self._listeners)

    def __setitem__(self, name: str, value: Any) -> None:
        """Sets an input or an extern function, from the next start on. Text is read as on a command line."""
        about = self.program.inputs.get(name)
        if about is None and name in self.program.functions:
            self._set_function(self.program.functions[name], value)
            return
        with self._exclusive:
            if about is None:
                _c.world_set_text(self._handle, encode(name), b"")  # fails, and suggests the nearest name
            elif isinstance(value, (str, os.PathLike)):
                self._set_text(about, value)
            elif about.kind in _TEXT_SUITS.get(type(value), ()) and not (about.shape or about.is_dynamic):
                _c.world_set_text(self._handle, encode(name), repr(value).encode())
            else:
                try:
                    array = _as_input(about, value)
                except ArgumentError as error:
                    raise InputError(f"input '{name}' ({about.type}): {error}") from None
                _c.world_set_array(self._handle, encode(name), array)
            self._values[name] = value

    def _set_text(self, about: Variable, text: str | os.PathLike[str]) -> None:
        try:
            self._listeners.call(
                _c.world_set_text, self._handle, encode(about.name), encode(text), is_cancellable=False
            )
        except FileError:
            with limited(self.program._options, self._options):
                image = load_dicom(text) if about.kind == "image" else None
            if image is None:
                raise
            _c.world_set_array(self._handle, encode(about.name), image._handle)

    def _set_function(self, about: Function, value: Any) -> None:
        with self._exclusive:
            try:
                function = c_function(about, value, self._listeners)
                _c.world_set_function(self._handle, encode(about.name), encode(c_signature(function)), function, None)
            except ArgumentError as error:
                raise InputError(f"function '{about.name}' ({about.signature}): {error}") from None
            self._callable.append((function, value))
            self._externs[about.name], self._values[about.name] = (function, value), value

    def __getitem__(self, name: str) -> Any:
        """What an input was set to, or else its `Variable.default`."""
        return self._values[name] if name in self._values else self.program.inputs[name].default

    def start(self) -> None:
        """Computes the globals and creates the strands, dropping any earlier ones."""
        self._start(_c.world_start)

    def resume(self, path: str | os.PathLike[str]) -> None:
        """In place of `start`: goes on from a file that `checkpoint` wrote. Set the same inputs first."""
        self._start(_c.world_resume, encode(path))

    def _start(self, function: Callable[..., Any], *arguments: bytes) -> None:
        with self._exclusive:
            self._is_spoilt = bool(self._externs)
            self._listeners.call(function, self._handle, *arguments, is_cancellable=False)
            self._callable, self._is_spoilt = list(self._externs.values()), False

    def _require_sound(self) -> None:
        """An extern function that fails gives the program zeros, so nothing that follows can be trusted."""
        if self._is_spoilt:
            raise StateError("an exception broke off the world's extern functions; start it again")

    def run(self, steps: int | None = None, *, progress: Progress = None) -> int:
        """Runs to the end, or for at most `steps` supersteps, and returns the number taken.

        `progress` is True for a bar, or a function that is given the fraction done several times a second. After
        Ctrl-C, another `run` goes on from there, unless an update took so long that it had to be broken off.
        """
        if steps is not None and not 0 <= steps < 2**64:
            raise ArgumentError(f"steps must be 0 or more, found {steps}")
        if steps == 0:
            return 0
        taken, bar = c_uint64(), ProgressBar() if progress is True else None
        with self._exclusive:
            self._require_sound()
            self._listeners.on_progress = progress if callable(progress) else bar
            try:
                self._listeners.call(_c.world_run, self._handle, steps or 0, byref(taken), resumes=True)
            except BaseException as error:
                self._is_spoilt = bool(self._externs) and error.__class__ is not Cancelled
                raise
            finally:
                self._listeners.on_progress = None
                if bar:
                    bar.clear()
        return taken.value

    def checkpoint(self, path: str | os.PathLike[str]) -> None:
        """Writes the state of the run to a file, for `resume`. An earlier file stays until the new one is complete."""
        with self._exclusive:
            self._require_sound()
            # A step that Ctrl-C broke off is finished first, which may call back.
            try:
                self._listeners.call(_c.world_checkpoint, self._handle, encode(path), is_cancellable=False)
            except BaseException as error:
                self._is_spoilt = bool(self._externs) and error.__class__ not in (FileError, StateError)
                raise

    def call(self, name: str, /, *arguments: Any) -> Any:
        """Calls one of the program's functions, or probes one of its global fields, with the last start's globals.

        Arguments with further axes in front make a batch, which is far quicker than as many calls.
        """
        arrays, result = [Array.wrap(argument) for argument in arguments], Array()
        pointers = (c_void_p * len(arrays))(*(array._as_parameter_ for array in arrays))
        with self._exclusive:
            self._require_sound()
            self._listeners.call(_c.world_call, self._handle, encode(name), len(arrays), pointers, result.out)
        values = result.numpy()
        return (values.view(bool) if self.program.functions[name].result.kind == "bool" else values)[()]

    def follow(self, *strand: int, steps: int | None = None) -> "Replay":
        """Replays one strand with the inputs as they are now, to its end or for `steps`. The world is left as it is.

        Give a value of each iterator of a grid, or the id of a strand of a collection.
        """
        from ._replay import Replay

        if steps is not None and not 0 < steps < 2**64:
            raise ArgumentError(f"steps must be 1 or more, found {steps}")
        with self._exclusive:
            return Replay(self._handle, self._listeners, ",".join(map(str, strand)), steps or 0)

    def cancel(self) -> None:
        """Makes the run in progress, or else the next one, raise `Cancelled` soon. Any thread may call it."""
        _c.world_cancel(self._handle)

    def output(self, name: str | None = None, *, like: Any = None) -> Any:
        """An output's values in all strands that have not died. `name` may be left out if there is only one.

        With `like`, a grid's output is an Image that overlays that image, the last iterator being axis 0.
        """
        handle, outputs = Array(), self.program.outputs
        with self._exclusive:
            self._require_sound()
            # Strands that have not run yet are created now, which may call back.
            wanted = None if name is None else encode(name)
            try:
                self._listeners.call(_c.world_output, self._handle, wanted, handle.out, is_cancellable=False)
            except BaseException:
                self._is_spoilt = bool(self._externs) and name in (None, *outputs)
                raise
        if like is not None:
            return Image._from_handle(handle.like(as_image(like)._handle))
        about = outputs[name or next(iter(outputs))]
        return output_value(handle, self.program.grid_rank or 1, about.kind == "bool", about.is_dynamic)

    def outputs(self, *, like: Any = None) -> Outputs:
        """Every output, by name."""
        like = like if like is None else as_image(like)
        return Outputs({name: self.output(name, like=like) for name in self.program.outputs})

    @property
    def on_print(self) -> Callable[[str], object] | None:
        """Receives what the program prints. With None, that goes to `sys.stdout`."""
        return self._listeners.on_print

    @on_print.setter
    def on_print(self, receiver: Callable[[str], object] | None) -> None:
        self._listeners.on_print = receiver

    @property
    def active_count(self) -> int:
        """The number of strands that are still running."""
        with self._exclusive:
            return int(_c.world_active_count(self._handle))

    @property
    def stable_count(self) -> int:
        """The number of strands that have stabilized."""
        with self._exclusive:
            return int(_c.world_stable_count(self._handle))

    @property
    def stats(self) -> dict[str, Any]:
        """Times and counts since the last start, as the `stats` option writes them."""
        with self._exclusive:
            stats = _c.world_stats(self._handle).contents
            return {field[0]: getattr(stats, field[0]) for field in _Stats._fields_} | {"device": stats.device.decode()}
