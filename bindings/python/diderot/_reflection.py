"""Describes a program's inputs and outputs."""

import re
from collections.abc import Iterable
from ctypes import POINTER, Structure, c_bool, c_char_p, c_int, c_int64, c_size_t, c_void_p
from dataclasses import dataclass
from typing import Any

from ._arrays import Array
from ._library import decode

_KINDS = ("bool", "int", "real", "string", "image")


class CVariable(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("type", c_char_p),
        ("description", c_char_p),
        ("default_text", c_char_p),
        ("default_file", c_char_p),
        ("default_value", c_void_p),
        ("kind", c_int),
        ("is_dynamic", c_bool),
        ("dim", c_size_t),
        ("rank", c_size_t),
        ("shape", POINTER(c_int64)),
    )


@dataclass(frozen=True)
class Variable:
    """An input or an output.

    `kind` is "bool", "int", "real", "string" or "image". `shape` has the lengths of fixed sequences, then the shape of
    the tensor or of an image's samples. `default` is the value of `default_text`, or None unless that is a constant
    made of bools or numbers.
    """

    name: str
    type: str
    description: str | None
    default_text: str | None
    default_file: str | None
    default: Any
    kind: str
    is_dynamic: bool
    dim: int
    shape: tuple[int, ...]

    def __repr__(self) -> str:
        description = f' ("{self.description}")' if self.description else ""
        default = f" = {self.default_text}" if self.default_text else ""
        return f"<{self.type} {self.name}{description}{default}>"


def read_variable(about: CVariable) -> Variable:
    texts: list[Any] = [about.name or b"", about.type, about.description, about.default_text, about.default_file]
    name, type_text, description, default_text, default_file = (text and decode(text) for text in texts)
    kind, default = _KINDS[about.kind], None
    if about.default_value:
        samples = Array.retain(about.default_value).numpy()
        default = (samples.astype(bool) if kind == "bool" else samples).tolist()
    shape = tuple(about.shape[: about.rank])
    return Variable(
        name or "",
        type_text,
        description,
        default_text,
        default_file,
        default,
        kind,
        about.is_dynamic,
        about.dim,
        shape,
    )


def describe(source: str, inputs: Iterable[Variable], outputs: Iterable[Variable]) -> str:
    """The text of `help(program)`: the source's opening comment, then its inputs and outputs."""
    opening = re.match(r"\s*(?:#version[^\n]*\s*)?((?://[^\n]*\n[ \t]*)*)", source)
    lines = [line.strip().lstrip("/").strip() for line in opening[1].strip().splitlines()] if opening else []
    for title, variables in (("Inputs", list(inputs)), ("Outputs", list(outputs))):
        if variables:
            lines += ["", f"{title}:"]
        for about in variables:
            default = f" = {about.default_text}" if about.default_text else " (required)" * (title == "Inputs")
            lines.append(f"    {about.name}: {about.type}{default}")
            if about.description:
                lines.append(f"        {about.description}")
    return "\n".join(lines).strip()
