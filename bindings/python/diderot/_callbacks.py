"""Carries exceptions, and so Ctrl-C, out of the Python code that the library calls."""

import functools
import os
import sys
import threading
import warnings
from collections.abc import Callable
from ctypes import CFUNCTYPE, c_bool, c_void_p, py_object
from typing import Any

from ._errors import ProgramWarning
from ._library import STATUS, Functions

_c = Functions(cancel_when=(None, c_void_p, py_object))


def warn(message: str) -> None:
    """Issues a ProgramWarning that points at the user's line."""
    level, frame = 1, sys._getframe()
    while frame.f_back and os.path.dirname(frame.f_code.co_filename) == os.path.dirname(__file__):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, ProgramWarning, stacklevel=level)


class Guard:
    """Keeps the first exception of its callbacks, calls `cancel`, and raises it when the library returns.

    Python handles a signal as soon as it runs any code, which here is on entry to a callback, before its `try`. ctypes
    hands such an exception to `sys.unraisablehook`, so that is replaced during a call on the main thread.
    """

    def __init__(self, cancel: Callable[[], None]) -> None:
        self._cancel, self._is_cancellable = cancel, True
        self.error: BaseException | None = None

    def _fail(self, error: BaseException) -> None:
        if self.error is None:
            self.error = error
        if self._is_cancellable:
            self._cancel()

    def callback(self, function: Callable[..., Any], failed: Any = None) -> Callable[..., Any]:
        """`function` for C to call. From the first exception on it is skipped, and gives `failed`."""

        return functools.partial(guarded(lambda _, *arguments: function(*arguments), failed), self)

    def call(
        self, function: Callable[..., Any], *arguments: Any, is_cancellable: bool = True, resumes: bool = False
    ) -> None:
        """A function that may ignore `cancel` must say so, or the request would stop the next one.

        An exception breaks the function off at once, unless it `resumes`: then it is only cancelled.
        """
        self._is_cancellable, outer = is_cancellable, _asked.guard
        is_main, usual_hook = threading.current_thread() is threading.main_thread(), sys.unraisablehook

        def hook(unraisable: Any) -> None:
            traceback = unraisable.exc_traceback
            if traceback and traceback.tb_frame.f_globals is globals():
                self._fail(unraisable.exc_value)
            else:
                usual_hook(unraisable)

        try:
            if is_main:
                sys.unraisablehook = hook
            _ask(None if resumes else self)
            function(*arguments)
        except Exception:
            if self.error is None:
                raise
        finally:
            _ask(outer)
            if is_main:
                sys.unraisablehook = usual_hook
            error, self.error = self.error, None
        if error is not None:
            raise error


def guarded(method: Callable[..., Any], failed: Any = None) -> Callable[..., Any]:
    """`Guard.callback`, for a function whose first argument is the guard."""

    def enter(guard: Guard, *arguments: Any) -> Any:
        try:
            return failed if guard.error is not None else method(guard, *arguments)
        except BaseException as error:
            guard._fail(error)
            return failed

    return enter


class _Asked(threading.local):
    guard: Guard | None = None


_asked = _Asked()
_must_stop = CFUNCTYPE(c_bool, py_object)(guarded(lambda _: False, failed=True))


def _ask(guard: Guard | None) -> None:
    """Has the library ask `guard` now and then whether to stop, which is also when Python notices Ctrl-C."""
    if guard is not _asked.guard:
        _asked.guard = guard
        _c.cancel_when(_must_stop if guard else None, guard)


class LongFunctions(Functions):
    """`Functions` that may take long: Ctrl-C breaks off those whose result is STATUS."""

    def __getattr__(self, name: str) -> Callable[..., Any]:
        function = super().__getattr__(name)
        if self._signatures[name][0] is not STATUS:
            return function

        def interruptible(*arguments: Any) -> None:
            if threading.current_thread() is threading.main_thread():
                Guard(lambda: None).call(function, *arguments)
            else:
                function(*arguments)

        setattr(self, name, interruptible)
        return interruptible
