"""Brings the guards among a call's options to the files that it reads for its arguments."""

import contextlib
import functools
import re
import threading
from collections.abc import Callable, Iterator, Mapping
from ctypes import c_void_p
from typing import ParamSpec, TypeVar

from ._errors import ArgumentError
from ._library import STATUS, Functions
from ._options import Options, c_strings, option_words

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")

_c = Functions(impose_guards=(STATUS, c_void_p))
_NO_FILES = "files=(?i:off|[fn0])"
_GUARD = re.compile(f"(memory|time)-limit=|{_NO_FILES}")


class _Imposed(threading.local):
    words: tuple[str, ...] = ()


_imposed = _Imposed()


def _impose(words: tuple[str, ...]) -> None:
    if words != _imposed.words:
        _c.impose_guards(c_strings(list(words)))
        _imposed.words = words


@contextlib.contextmanager
def limited(*all_options: Options | None) -> Iterator[None]:
    """Inside it, each call of the library on this thread also obeys the guards among these options."""
    outer = _imposed.words
    try:
        _impose((*outer, *(word for each in all_options for word in option_words(each) if _GUARD.match(word))))
        yield
    finally:
        _impose(outer)


def reads_files(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """For a function that takes `options`, and paths in place of its data."""

    @functools.wraps(function)
    def within_limits(*arguments: _Parameters.args, **keywords: _Parameters.kwargs) -> _Result:
        options = keywords.get("options")
        if not options or not isinstance(options, Mapping):
            return function(*arguments, **keywords)
        with limited(options):
            return function(*arguments, **keywords)

    return within_limits


def forbids_files(options: Options) -> bool:
    return any(re.match(_NO_FILES, word) for word in option_words(options))


def require_no_limits(path: str, reader: str) -> None:
    """Call before a reader that is not the engine's."""
    if _imposed.words:
        raise ArgumentError(f"{path}: {reader} cannot keep to {_imposed.words[0]}; load it first, without that option")
