"""A sweep as plain data, from which any process can open it in the library."""

import math
import os
from collections.abc import Iterable, Mapping
from ctypes import POINTER, Structure, c_char_p, c_double, c_int, c_size_t, c_void_p, py_object
from typing import Any

import numpy as np

from ._errors import ArgumentError, InputError
from ._files import load_dicom
from ._image import Image, as_handle, as_image
from ._library import STATUS, Functions, Handle, encode
from ._limits import limited
from ._options import Options, c_options, c_strings
from ._program import Program


class CCase(Structure):
    _fields_ = (
        ("status", c_int),
        ("turn", c_size_t),
        ("run_seconds", c_double),
        ("error", c_char_p),
        ("warning", c_char_p),
        ("files", c_char_p),
    )


library = Functions(
    sweep_new=(STATUS, c_void_p, c_void_p, c_void_p),
    sweep_free=(None, c_void_p),
    sweep_vary=(STATUS, c_void_p, c_char_p, c_size_t, c_void_p),
    sweep_add_table=(STATUS, c_void_p, c_size_t, c_void_p, c_size_t, c_void_p),
    sweep_read_table=(STATUS, c_void_p, c_char_p),
    sweep_name_array=(STATUS, c_void_p, c_char_p, c_void_p),
    sweep_open=(STATUS, c_void_p, c_char_p, c_void_p),
    sweep_run=(STATUS, c_void_p, c_void_p, py_object),
    sweep_run_case=(STATUS, c_void_p, c_size_t, c_void_p),
    sweep_finish=(STATUS, c_void_p),
    sweep_cancel=(None, c_void_p),
    sweep_case_count=(c_size_t, c_void_p),
    sweep_case=(POINTER(CCase), c_void_p, c_size_t),
    sweep_value=(c_char_p, c_void_p, c_size_t, c_char_p),
    sweep_sheet=(c_char_p, c_void_p, c_size_t),
)


def _scalar_text(scalar: Any) -> str:
    if isinstance(scalar, bool):
        return "true" if scalar else "false"
    return repr(scalar).removesuffix(".0") if isinstance(scalar, float) else str(scalar)


class Plan:
    """Each of `steps` multiplies the cases: a CSV file's path, an input's name with its text, or names with cells."""

    def __init__(self, program: Program, folder: str, settings: list[str], options: Options | None) -> None:
        self.program, self.folder, self.settings, self.options = program, folder, settings, dict(options or {})
        self.base = os.getcwd()
        self.steps: list[tuple[Any, ...]] = []
        self.arrays: dict[str, Image] = {}
        self._paths_seen: set[str] = set()
        self._names_by_id: dict[int, tuple[str, object]] = {}

    def _array_name(self, name: str, value: Any) -> str:
        if id(value) not in self._names_by_id:
            label = f"<{name} {sum(taken.startswith(f'<{name} ') for taken in self.arrays)}>"
            self.arrays[label] = as_image(value)
            self._names_by_id[id(value)] = label, value  # which keeps the id from being used again
        return self._names_by_id[id(value)][0]

    def _load_if_dicom(self, name: str, path: str) -> None:
        """Only Python reads DICOM, so the library gets the samples under the name of their folder."""
        about = self.program.inputs.get(name)
        if about and about.kind == "image" and path not in self._paths_seen:
            self._paths_seen.add(path)
            with limited(self.program._options, self.options):
                if image := load_dicom(path):
                    self.arrays[path] = image

    def _text(self, name: str, value: Any) -> str | None:
        about = self.program.inputs.get(name)
        if value is None:
            return None
        if isinstance(value, (str, os.PathLike)):
            self._load_if_dicom(name, os.fsdecode(value))
            return os.fsdecode(value)
        if about is None:
            return str(value)
        try:
            if about.kind == "image" or about.is_dynamic:
                return self._array_name(name, value)
            return " ".join(map(_scalar_text, np.asarray(value).ravel().tolist()))
        except ValueError as error:
            raise InputError(f"input '{name}' ({about.type}): {error}") from None

    def add_values(self, name: str, values: Any) -> None:
        if isinstance(values, (str, os.PathLike)):
            self._load_if_dicom(name, os.fsdecode(values))
            self.steps.append(("text", name, os.fsdecode(values)))
        elif isinstance(values, Iterable):
            rows = [{name: value} for value in values]
            if not rows:
                raise InputError(f"input '{name}': its list of values is empty")
            self.add_rows(rows)
        else:
            raise InputError(
                f"input '{name}': expected a list of values or a range such as '0:1:0.1', found {values!r}"
            )

    def add_rows(self, rows: Any) -> None:
        if hasattr(rows, "to_dict"):  # a data frame, whose empty cells are NaN
            rows = (
                {name: None if isinstance(cell, float) and math.isnan(cell) else cell for name, cell in row.items()}
                for row in rows.to_dict("records")
            )
        texts = []
        for row in rows:
            if not isinstance(row, Mapping):
                raise ArgumentError(f"a case is a dictionary of inputs, found {row!r}")
            texts.append({name: self._text(name, value) for name, value in row.items()})
        names = list({name: None for row in texts for name in row})
        if not names:
            raise InputError("the list of cases is empty")
        self.steps.append(("table", names, [row.get(name) for row in texts for name in names]))

    def open(self, *, assist: bool = False) -> Handle:
        handle = Handle(library.sweep_free)
        library.sweep_new(self.program._handle, c_options(self.options), handle.out)
        base = self.base if assist else ""
        for name, image in self.arrays.items():
            library.sweep_name_array(handle, encode(name), as_handle(image))
        for kind, first, rest in self.steps:
            if kind == "file":
                library.sweep_read_table(handle, encode(os.path.join(base, first)))
            elif kind == "text":
                library.sweep_vary(handle, encode(first), 1, c_strings([rest]))
            else:
                cells = (c_char_p * len(rest))(*(None if cell is None else encode(cell) for cell in rest))
                library.sweep_add_table(handle, len(first), c_strings(first), len(rest) // len(first), cells)
        settings = self.settings + ["assist", f"base={base}"] * assist
        library.sweep_open(handle, encode(os.path.join(base, self.folder)), c_strings(settings))
        return handle

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_names_by_id": {}, "_paths_seen": set()}


def run_cases(handle: Handle, numbers: list[int]) -> None:
    for number in numbers:
        library.sweep_run_case(handle, number, None)
