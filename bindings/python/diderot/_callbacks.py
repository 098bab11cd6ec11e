"""Carries exceptions, and so Ctrl-C, out of the Python code that the library calls."""

import functools
import os
import sys
import threading
import warnings
from collections.abc import Callable
from typing import Any

from ._errors import ProgramWarning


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

    def call(self, function: Callable[..., Any], *arguments: Any, is_cancellable: bool = True) -> None:
        """A function that ignores `cancel` must say so, or the request would stop the next one."""
        self._is_cancellable = is_cancellable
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
            function(*arguments)
        except Exception:
            if self.error is None:
                raise
        finally:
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
