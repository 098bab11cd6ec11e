"""The bar that `progress=True` draws."""

import sys
import time

_QUIET_SECONDS, _REDRAW_SECONDS, _CELLS = 0.5, 0.1, 30


class ProgressBar:
    """Redraws one line of standard error, which both terminals and notebooks can do. A short run shows nothing."""

    def __init__(self) -> None:
        self._began = time.monotonic()
        self._next = self._began + _QUIET_SECONDS
        self._width = 0

    def __call__(self, fraction: float) -> None:
        now = time.monotonic()
        if now >= self._next:
            self._next = now + _REDRAW_SECONDS
            line = f"[{'#' * int(fraction * _CELLS):.<{_CELLS}}] {fraction:4.0%}  {now - self._began:.0f} s"
            self._width = len(line)
            print(f"\r{line}", end="", file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self._width:
            print(f"\r{' ' * self._width}\r", end="", file=sys.stderr, flush=True)
