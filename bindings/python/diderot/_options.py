"""Turns a dictionary of options into the list that the C interface takes."""

import os
from collections.abc import Iterator, Mapping
from ctypes import c_char_p, c_int, c_void_p
from typing import Any

import numpy as np

from ._errors import ArgumentError
from ._library import Functions, encode

Options = Mapping[str, Any]

_c = Functions(check_options=(c_int, c_void_p))


def option_text(value: object) -> str:
    """A value as it is typed on a command line."""
    if isinstance(value, (bool, np.bool_)):
        return "on" if value else "off"
    return os.fsdecode(value) if isinstance(value, os.PathLike) else str(value)


def _constant_text(value: Any) -> str:
    if isinstance(value, (bool, np.bool_)):
        return "true" if value else "false"
    if isinstance(value, (list, tuple)) or np.ndim(value):
        return f"[{','.join(map(_constant_text, value))}]"
    return str(value)


def option_words(options: Options | None) -> Iterator[str]:
    """`{"long_int": True, "const": {"n": 3}}` gives "long-int=on" and "const=n=3". None leaves an option out."""
    if options is not None and not isinstance(options, Mapping):
        raise ArgumentError(f"options are a dictionary such as {{'threads': 2}}, found {options!r}")
    for name, value in (options or {}).items():
        if name == "const" and isinstance(value, Mapping):
            yield from (f"const={constant}={_constant_text(given)}" for constant, given in value.items())
        elif name == "tile" and isinstance(value, (tuple, list)):
            yield "tile=" + "x".join(map(str, value))
        elif value is True and name.replace("_", "-") in ("files", "skip", "device-queue"):
            yield f"{name.replace('_', '-')}=on"
        elif value is True:  # as a bare flag, which is an error for an option that needs a value
            yield from [] if name == "cache" else [name.replace("_", "-")]
        elif value is not None:
            yield f"{name.replace('_', '-')}={option_text(value)}"


def c_strings(words: list[str]) -> Any:
    """A NULL-terminated list, for a `c_void_p`."""
    return (c_char_p * (len(words) + 1))(*map(encode, words))


def c_options(options: Options | None) -> Any:
    """The `options` argument of a C function."""
    return c_strings(list(option_words(options))) if options else None


def option_advice(name: str, value: Any) -> str:
    """The end of a message about a keyword that was not expected, if it is one of the engine's options."""
    if not isinstance(value, (str, int, os.PathLike, Mapping, tuple)) or _c.check_options(c_options({name: value})):
        return ""
    return f"; the engine's options go in a dictionary: options={ {name: value}!r}"
