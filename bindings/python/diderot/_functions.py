"""A program's functions, and the host's functions that it calls."""

import ctypes
import operator
from collections.abc import Callable
from ctypes import POINTER, Structure, c_bool, c_char_p, c_double, c_int64, c_size_t
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._callbacks import Guard
from ._errors import ArgumentError
from ._library import decode
from ._reflection import CVariable, Variable, read_variable

_C_TYPES: dict[str, Any] = {"bool": c_bool, "int": c_int64, "real": c_double}
_CONVERSIONS: dict[str, Callable[[Any], Any]] = {"bool": bool, "int": operator.index, "real": float}


class CFunction(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("signature", c_char_p),
        ("is_extern", c_bool),
        ("is_field", c_bool),
        ("result", POINTER(CVariable)),
        ("parameter_count", c_size_t),
        ("parameters", POINTER(POINTER(CVariable))),
    )


@dataclass(frozen=True)
class Function:
    """A function or a global field of a program. The host provides those that are `extern`."""

    name: str
    signature: str
    is_extern: bool
    is_field: bool
    result: Variable
    parameters: tuple[Variable, ...]

    def __repr__(self) -> str:
        return f"<{'extern ' * self.is_extern}{self.name}: {self.signature}>"


def read_function(about: CFunction) -> Function:
    parameters = tuple(read_variable(parameter.contents) for parameter in about.parameters[: about.parameter_count])
    result = read_variable(about.result.contents)
    return Function(decode(about.name), decode(about.signature), about.is_extern, about.is_field, result, parameters)


def _c_name(c_type: Any) -> str:
    if c_type is None:
        return "void"
    inner = getattr(c_type, "_type_", None)
    if isinstance(inner, type):
        return _c_name(inner) + (f"[{c_type._length_}]" if hasattr(c_type, "_length_") else "*")
    if inner in ("f", "d", "?"):
        return {"f": "float", "d": "double", "?": "bool"}[inner]
    if inner in tuple("bhilqBHILQ"):
        return f"{'u' * inner.isupper()}int{8 * ctypes.sizeof(c_type)}_t"
    raise ArgumentError(f"a C function takes and gives numbers and pointers to them, found {c_type!r}")


def c_signature(function: Any) -> str:
    """That of a ctypes function."""
    if function.argtypes is None:
        raise ArgumentError("set the C function's argtypes and restype first, so that they can be checked")
    return f"{_c_name(function.restype)}({', '.join(map(_c_name, function.argtypes))})"


def _checked_result(about: Function, value: Any) -> Any:
    result = about.result
    try:
        if not result.shape:
            if value is None or isinstance(value, (str, bytes)):
                raise TypeError
            return _CONVERSIONS[result.kind](value)
        values = np.asarray(value).astype(_C_TYPES[result.kind], casting="same_kind")
        if values.shape == result.shape:
            return values
    except (TypeError, ValueError):
        pass
    raise TypeError(f"extern function '{about.name}' must return {result.type}, found {value!r}")


def _c_type(about: Variable) -> Any:
    return POINTER(_C_TYPES[about.kind]) if about.shape else _C_TYPES[about.kind]


def _from_python(about: Function, function: Callable[..., Any], guard: Guard) -> Any:
    """Tensors arrive through pointers, and a tensor result leaves through a last one."""
    shapes = [parameter.shape for parameter in about.parameters]
    sizes = [int(np.prod(shape)) for shape in shapes]

    def serve(*arguments: Any) -> Any:
        values = (
            np.array(argument[:size]).reshape(shape) if shape else argument
            for argument, shape, size in zip(arguments, shapes, sizes, strict=False)
        )
        result = _checked_result(about, function(*values))
        if not about.result.shape:
            return result
        ctypes.memmove(arguments[-1], result.tobytes(), result.nbytes)
        return None

    parameters = [_c_type(parameter) for parameter in about.parameters]
    if about.result.shape:
        return ctypes.CFUNCTYPE(None, *parameters, _c_type(about.result))(guard.callback(serve))
    return ctypes.CFUNCTYPE(_c_type(about.result), *parameters)(guard.callback(serve, failed=0))


def c_function(about: Function, function: Any, guard: Guard) -> Any:
    """A ctypes function, from one of ctypes, from a Numba `cfunc`, or from any Python callable."""
    native = getattr(function, "ctypes", function)
    if hasattr(native, "argtypes") and hasattr(native, "restype"):
        return native
    if not callable(function):
        raise ArgumentError(f"expected a function, found {type(function).__name__}")
    return _from_python(about, function, guard)
