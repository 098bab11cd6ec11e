"""Runs a program on many sets of inputs."""

import functools
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from ctypes import CFUNCTYPE, c_size_t, py_object
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ._callbacks import Guard, guarded, warn
from ._errors import ArgumentError, InputError
from ._library import Handle, decode, encode
from ._options import Options, option_advice, option_text
from ._program import Program, compile
from ._progress import ProgressBar
from ._sweep_plan import Plan, library
from ._sweep_workers import run_on
from ._world import Progress


@dataclass(frozen=True)
class Case:
    """One run of a sweep. `status` is "ok" or "failed". `inputs` has what it was given, and its label."""

    number: int
    inputs: dict[str, Any]
    status: str
    error: str | None
    warning: str | None
    files: tuple[Path, ...]
    run_seconds: float


class Sweep(Sequence[Case]):
    """The cases of a finished sweep, and the paths of its `folder`, `index_file` and contact `sheets`."""

    def __init__(self, folder: Path, cases: list[Case], sheets: list[Path]) -> None:
        self.folder, self.index_file, self.sheets, self._cases = folder, folder / "index.csv", sheets, cases

    def __len__(self) -> int:
        return len(self._cases)

    def __getitem__(self, number: Any) -> Any:
        return self._cases[number]

    @property
    def failed(self) -> list[Case]:
        return [case for case in self._cases if case.status == "failed"]

    def __repr__(self) -> str:
        return f"<diderot.Sweep of {len(self)} cases, {len(self.failed)} failed, in {self.folder}>"

    def _repr_png_(self) -> bytes | None:
        return self.sheets[0].read_bytes() if self.sheets else None


def _value(plan: Plan, name: str, text: str) -> Any:
    about = plan.program.inputs.get(name)
    if about is None or about.is_dynamic or about.kind in ("string", "image"):
        return plan.arrays.get(text, text) if text.startswith("<") else text
    readers: dict[str, Callable[[str], Any]] = {
        "bool": lambda word: word.lower() in ("true", "t", "yes", "y", "on", "1"),
        "int": int,
        "real": lambda word: float.fromhex(word) if "x" in word.lower() else float(word.partition("(")[0]),
    }
    scalars = [readers[about.kind](word) for word in text.strip("[]").split(", ")]
    return np.reshape(scalars, about.shape).tolist() if about.shape else scalars[0]


def _results(plan: Plan, handle: Handle) -> Sweep:
    folder = Path(plan.folder)
    names = {name: encode(name) for name in ["label", *plan.program.inputs]}
    cases = []
    for number in range(library.sweep_case_count(handle)):
        about = library.sweep_case(handle, number).contents
        texts = {name: library.sweep_value(handle, number, encoded) for name, encoded in names.items()}
        inputs = {name: _value(plan, name, os.fsdecode(text)) for name, text in texts.items() if text is not None}
        status = ("pending", "ok", "failed")[about.status]
        files = tuple(folder / os.fsdecode(name) for name in about.files.split())
        error, warning = decode(about.error) or None, decode(about.warning) or None
        cases.append(Case(number, inputs, status, error, warning, files, about.run_seconds))
    sheets: list[Path] = []
    while name := library.sweep_sheet(handle, len(sheets)):
        sheets.append(folder / decode(name))
    return Sweep(folder, cases, sheets)


class _Listener(Guard):
    def __init__(self, handle: Handle, progress: Callable[[float], object] | None) -> None:
        super().__init__(functools.partial(library.sweep_cancel, handle))
        self._progress, self._count = progress, library.sweep_case_count(handle)

    def report(self, finished: int, _failed: int = 0) -> None:
        if self._progress:
            self._progress(finished / self._count)


_on_progress = CFUNCTYPE(None, py_object, c_size_t, c_size_t)(guarded(_Listener.report))


def _run(plan: Plan, executor: Any, progress: Progress) -> Sweep:
    handle = plan.open()
    bar = ProgressBar() if progress is True else None
    listener = _Listener(handle, progress if callable(progress) else bar)
    try:
        if executor is None:
            listener.call(library.sweep_run, handle, _on_progress, listener, resumes=True)
        else:
            run_on(executor, plan, handle, listener.report)
        return _results(plan, handle)
    finally:
        if bar:
            bar.clear()


def _check_shared(program: Program, inputs: Mapping[str, Any]) -> None:
    for name, value in inputs.items():
        about = program.inputs.get(name)
        if about is None:
            if advice := option_advice(name, value):
                raise InputError(f"the program has no input '{name}'{advice}")
        elif not (about.shape or about.is_dynamic or about.kind == "image") and np.asarray(value, object).size > 1:
            raise InputError(
                f"input '{name}' ({about.type}): a keyword is one value for all cases; to vary it, "
                f"pass {{'{name}': values}} after the folder"
            )


def sweep(
    program: Program | str | os.PathLike[str],
    folder: str | os.PathLike[str],
    vary: Mapping[str, Any] | None = None,
    *,
    cases: str | os.PathLike[str] | Iterable[Mapping[str, Any]] | None = None,
    executor: Executor | None = None,
    format: str | None = None,
    sheet: str | bool | None = None,
    steps: int | None = None,
    progress: Progress = True,
    options: Options | None = None,
    **inputs: Any,
) -> Sweep:
    """Runs each of `cases` with every combination of the values in `vary`, and saves the outputs in `folder`.

        diderot.sweep(program, "frames", {"iso": range(100, 900, 50), "zoom": [1, 2]}, vol="ct.nrrd", format="png")

    `cases` is a CSV file or a list of dictionaries. Other keywords are inputs that all cases share. A case that fails
    is recorded and the rest go on; the same call goes on after an interruption. `executor` may be any of
    `concurrent.futures` or a Dask client, whose workers must see the same folder and files.
    """
    if not isinstance(program, Program):
        program, options = compile(program, options=options), None
    if steps is not None and "steps" in program.inputs and "steps" not in (vary or {}):
        inputs["steps"], steps = steps, None
    if steps is not None and steps < 1:
        raise ArgumentError(f"steps must be 1 or more, found {steps}")
    keywords = {"cases": cases, "executor": executor, "format": format, "sheet": sheet}
    for name, value in keywords.items():
        if value is not None and name in program.inputs and name not in (vary or {}):
            raise ArgumentError(f"'{name}' is also an input of the program; give the input as {{'{name}': [value]}}")
    if vary is not None and not isinstance(vary, Mapping):
        raise ArgumentError("`vary` is a dictionary of each input's values; a list of cases goes in cases=")
    if not isinstance(folder, (str, os.PathLike)):
        raise ArgumentError(f"the folder for the results comes after the program, found {type(folder).__name__}")
    _check_shared(program, inputs)
    chosen = {"format": format, "sheet": None if sheet is True else sheet, "steps": steps}
    settings = [f"{name}={option_text(value)}" for name, value in chosen.items() if value is not None]
    plan = Plan(program, os.fsdecode(folder), settings, options)
    if inputs:
        plan.add_rows([inputs])
    if isinstance(cases, (str, os.PathLike)):
        plan.steps.append(("file", os.fsdecode(cases), None))
    elif cases is not None:
        plan.add_rows(cases)
    for name, values in (vary or {}).items():
        plan.add_values(name, values)
    result = _run(plan, getattr(executor, "get_executor", lambda: executor)(), progress)
    if failed := result.failed:
        warn(f"{len(failed)} of {len(result)} cases failed; case {failed[0].number}: {failed[0].error}")
    return result
