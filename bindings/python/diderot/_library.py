"""Finds libdiderot-jit, and declares its functions. Nothing is loaded before the first call."""

import ctypes
import functools
import os
from collections.abc import Callable
from typing import Any

from ._errors import ERRORS_BY_STATUS, ArgumentError, Error

STATUS = object()
"""The result type of a function that returns a diderot_status. A failure raises the matching `Error`."""


def engine_file(carried: str, built: str) -> str:
    """A wheel carries the engine. In a checkout it is in build/, or in the folder that DIDEROT_BUILD names."""
    package = os.path.dirname(os.path.realpath(__file__))
    root = os.path.normpath(os.path.join(package, "../../.."))
    if not os.path.isdir(f"{package}/_engine") and os.path.exists(f"{root}/include/diderot/diderot.h"):
        return os.path.join(root, os.environ.get("DIDEROT_BUILD", "build"), "src", built)
    return os.path.join(package, "_engine", carried)


@functools.cache
def _library() -> ctypes.CDLL:
    try:
        return ctypes.CDLL(engine_file("api/libdiderot-jit.so.0", "api/libdiderot-jit.so"))
    except OSError as error:
        raise ImportError(f"cannot load Diderot's engine: {error}") from None


def _raise_failure(status: int, *_: object) -> None:
    if status:
        raise ERRORS_BY_STATUS.get(status, Error)(decode(_c.error_message()))


class Functions:
    """C functions, each named without its `diderot_`, with its result type and then those of its parameters.

        _c = Functions(array_load=(STATUS, c_char_p, c_void_p), array_rank=(c_size_t, c_void_p))

    Those whose result is STATUS or None release the GIL. The rest only look something up, and keep it.
    """

    def __init__(self, **signatures: tuple[Any, ...]) -> None:
        self._signatures = signatures

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name.startswith("_") or name not in self._signatures:
            raise AttributeError(name)
        result, *parameters = self._signatures[name]
        prototype = ctypes.CFUNCTYPE if result is STATUS or result is None else ctypes.PYFUNCTYPE
        function: Any = prototype(ctypes.c_int if result is STATUS else result, *parameters)(
            (f"diderot_{name}", _library())
        )
        if result is STATUS:
            function.errcheck = _raise_failure
        setattr(self, name, function)
        return function  # type: ignore[no-any-return]


_c = Functions(error_message=(ctypes.c_char_p,))


class Handle:
    """Owns a pointer, which it frees when it is collected. Pass it for a `c_void_p`, and `out` to have it made."""

    __slots__ = ("_as_parameter_", "_free")

    def __init__(self, free: Callable[..., None], address: int | None = None) -> None:
        self._as_parameter_ = ctypes.c_void_p(address)
        self._free = free

    @property
    def out(self) -> Any:
        return ctypes.byref(self._as_parameter_)

    def __del__(self) -> None:
        if hasattr(self, "_free"):
            self._free(self._as_parameter_)

    def __reduce__(self) -> Any:
        raise TypeError("a handle of the Diderot engine cannot be copied or pickled")


def encode(text: str | bytes | os.PathLike[str]) -> bytes:
    """Text or a path, as a C string."""
    if not isinstance(text, (str, bytes, os.PathLike)):
        raise ArgumentError(f"expected text or a file's name, found {type(text).__name__}")
    encoded = text.encode("utf-8", "surrogateescape") if isinstance(text, str) else os.fsencode(text)
    if 0 in encoded:
        raise ArgumentError(f"text cannot hold a NUL character, found one at byte {encoded.index(0)}")
    return encoded


def decode(text: bytes) -> str:
    return text.decode("utf-8", "replace")
