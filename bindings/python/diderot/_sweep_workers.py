"""Runs a sweep's cases on an executor. Workers in other processes find the plan in the sweep's folder."""

import contextlib
import functools
import hashlib
import os
import pickle
import threading
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed, wait

from ._errors import FileError
from ._library import Handle
from ._sweep_plan import Plan, library, run_cases

_MOST_TASKS = 2000
_KEPT_SWEEPS = 2

_opening = threading.Lock()
_open_sweeps: dict[str, Handle] = {}


def _open_plan(path: str, digest: str) -> Handle:
    try:
        with open(path, "rb") as file:
            pickled = file.read()
    except OSError as error:
        raise FileError(f"a worker cannot read {path}: {error.strerror}; workers must share the folder") from None
    if hashlib.sha256(pickled).hexdigest() != digest:
        raise FileError(f"{path} has changed since the sweep began")
    plan: Plan = pickle.loads(pickled)
    return plan.open(assist=True)


def _assist(path: str, digest: str, numbers: list[int]) -> None:
    """Runs in a worker, which compiles and loads for its first task only."""
    with _opening:
        if path not in _open_sweeps:
            for old in list(_open_sweeps)[: 1 - _KEPT_SWEEPS]:
                del _open_sweeps[old]
            _open_sweeps[path] = _open_plan(path, digest)
        handle = _open_sweeps[path]
    run_cases(handle, numbers)


@contextlib.contextmanager
def _task(executor: Executor, plan: Plan, handle: Handle) -> Iterator[Callable[[list[int]], None]]:
    if isinstance(executor, ThreadPoolExecutor):
        yield functools.partial(run_cases, handle)
        return
    # Named like a half-written file, which the next run clears away if this one is killed.
    path = os.path.join(plan.base, plan.folder, ".sweep", f".diderot-{uuid.uuid4().hex}.part")
    try:
        pickled = pickle.dumps(plan, pickle.HIGHEST_PROTOCOL)
        with open(path, "xb") as file:
            file.write(pickled)
        digest = hashlib.sha256(pickled).hexdigest()
        del pickled
        yield functools.partial(_assist, path, digest)
    finally:
        with contextlib.suppress(OSError):
            os.remove(path)


def run_on(executor: Executor, plan: Plan, handle: Handle, report: Callable[[int], None]) -> None:
    """Whatever happens, the index then says what is done."""
    cases = [library.sweep_case(handle, number).contents for number in range(library.sweep_case_count(handle))]
    pending = sorted((number for number, case in enumerate(cases) if not case.status), key=lambda n: cases[n].turn)
    finished, size = len(cases) - len(pending), len(pending) // _MOST_TASKS + 1
    futures = {}
    with _task(executor, plan, handle) as task:
        try:
            report(finished)
            for first in range(0, len(pending), size):
                numbers = pending[first : first + size]
                futures[executor.submit(task, numbers)] = len(numbers)
            for future in as_completed(futures):
                future.result()
                finished += futures[future]
                report(finished)
        finally:
            library.sweep_cancel(handle)
            wait([future for future in futures if not future.cancel() and not future.done()])
            library.sweep_finish(handle)
