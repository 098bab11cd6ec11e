"""One strand's life, step by step, from `World.follow`."""

import math
from ctypes import (
    CFUNCTYPE,
    POINTER,
    Structure,
    c_char_p,
    c_double,
    c_int,
    c_int64,
    c_size_t,
    c_uint32,
    c_uint64,
    c_void_p,
)
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._callbacks import Guard
from ._errors import RunError
from ._library import STATUS, Functions, Handle, decode, encode

_BEGIN, _STATE, _PROBE, _NAN, _END = range(5)
_VALUE_TYPES = (bool, np.int64, np.float64)  # by diderot_kind
_ROWS_AT_EACH_END = 25


class _Event(Structure):
    _fields_ = (
        ("kind", c_int),
        ("line", c_uint32),
        ("column", c_uint32),
        ("step", c_uint64),
        ("name", c_char_p),
        ("text", c_char_p),
        ("values", POINTER(c_double)),
        ("rank", c_size_t),
        ("shape", POINTER(c_int64)),
        ("value_kind", c_int),
        ("dim", c_size_t),
        ("position", POINTER(c_double)),
        ("index", POINTER(c_double)),
        ("gradient", POINTER(c_double)),
    )


_c = Functions(world_follow=(STATUS, c_void_p, c_char_p, c_uint64, c_void_p, c_void_p))
_Callback = CFUNCTYPE(None, c_void_p, POINTER(_Event))


@dataclass(frozen=True)
class Probe:
    """A probe of an image. `gradient` is in world space, and None unless the program takes a derivative there."""

    image: str
    line: int
    position: NDArray[np.float64]
    index: NDArray[np.float64]
    value: Any
    gradient: NDArray[np.float64] | None


@dataclass(frozen=True)
class Step:
    """`state` is all of it, after the step; a dynamic sequence appears as its length. Step 0 is the creation."""

    number: int
    state: dict[str, Any]
    probes: list[Probe] = field(default_factory=list)


def _numbers(source: Any, shape: tuple[int, ...]) -> Any:
    return np.array(source[: math.prod(shape)]).reshape(shape)


class Replay:
    """What one strand did. Printing it shows every step, and `replay["pos"]` is a variable over all `steps`.

    `status` is "stable", "dead", "active" if the steps ran out, or "failed", and then `error` says why.
    """

    def __init__(self, world: Handle, guard: Guard, strand: str, max_steps: int) -> None:
        self.strand, self.status = strand, "failed"
        self.error: str | None = None
        self.steps: list[Step] = []
        self._rows: list[str] = []
        callback = _Callback(guard.callback(lambda _, event: self._add(event.contents)))
        try:
            guard.call(_c.world_follow, world, encode(strand), max_steps, callback, None)
        except RunError as error:
            self.error = str(error)

    def _step(self, number: int) -> Step:
        if not self.steps:
            self.steps.append(Step(number, {}))
        while self.steps[-1].number < number:
            self.steps.append(Step(self.steps[-1].number + 1, dict(self.steps[-1].state)))
        return self.steps[-1]

    def _add(self, event: _Event) -> None:
        name, text, step = decode(event.name), decode(event.text), self._step(event.step)
        shape = tuple(event.shape[: event.rank])
        if event.kind == _BEGIN:
            self.strand = name
            return
        self._rows.append(f"{event.step:6} {event.line or '':5}  {text}")
        if event.kind == _END:
            self.status = name
        elif event.kind == _STATE and event.value_kind >= len(_VALUE_TYPES):
            step.state[name] = text.removeprefix(f"{name} = ").removeprefix('"').removesuffix('"')
        elif event.kind == _STATE:
            step.state[name] = _numbers(event.values, shape).astype(_VALUE_TYPES[event.value_kind])[()]
        elif event.kind == _PROBE:
            position, index = (_numbers(point, (event.dim,)) for point in (event.position, event.index))
            gradient = _numbers(event.gradient, (*shape, event.dim)) if event.gradient else None
            step.probes.append(Probe(name, event.line, position, index, _numbers(event.values, shape)[()], gradient))

    def __getitem__(self, name: str) -> NDArray[Any]:
        return np.array([step.state[name] for step in self.steps])

    def _table(self, rows: list[str]) -> str:
        return "\n".join([f"strand {self.strand}", "  step  line", *rows, *([self.error] if self.error else [])])

    def __str__(self) -> str:
        return self._table(self._rows)

    def __repr__(self) -> str:
        hidden = len(self._rows) - 2 * _ROWS_AT_EACH_END
        if hidden <= 1:
            return str(self)
        gap = f"   ...        {hidden} more rows, which print() shows"
        return self._table([*self._rows[:_ROWS_AT_EACH_END], gap, *self._rows[-_ROWS_AT_EACH_END:]])
