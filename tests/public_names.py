"""Lists all that a release promises, one fact a line, so that a compatible change only adds lines.

`python tests/public_names.py` adds today's new facts to the lists in tests/releases. It never removes one.
"""

import ast
import dataclasses
import inspect
import json
import re
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

from harness import BUILD, DIDEROT, DIDEROTC, ROOT

LISTS = ROOT / "tests/releases"


def output_of(*command, text=""):
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


# ---- C ----

# Hosts allocate these, so they grow only into their `reserved` field.
CLOSED_STRUCTS = ("diderot_binding", "diderot_summary")


def struct_facts(name, fields):
    for place, field in enumerate(fields):
        if field["name"] != "reserved":
            yield f"field {name} {place:02}: {field['type']['qualType']} {field['name']}"


def enum_facts(constants):
    value = -1
    for constant in constants:
        given = constant
        while "value" not in given and given.get("inner"):
            given = given["inner"][0]
        value = int(given.get("value", value + 1))
        if constant["name"].startswith(("DIDEROT_", "DROPIN_", "SIZE_OF_")) and constant["name"] != "DROPIN_CALL_COUNT":
            yield f"constant {constant['name']} = {value}"


def c_facts():
    """With what the libraries that diderotc has written rely on."""
    headers = sorted((ROOT / "include/diderot").iterdir())
    yield from (f"header diderot/{path.name}" for path in headers)
    source = "".join(f'#include "{path}"\n' for path in [*headers, ROOT / "src/base/dropin.h"])
    source += "".join(f"enum {{ SIZE_OF_{name} = sizeof({name}) }};" for name in CLOSED_STRUCTS)
    dump = ["clang-22", "-xc", "-std=c17", "-fsyntax-only", f"-I{ROOT}/include", "-Xclang", "-ast-dump=json", "-"]
    symbols = output_of("nm", "-D", "--defined-only", "-j", BUILD / "src/api/libdiderot-jit.so").split()
    yield from (f"symbol {name}" for name in symbols if not name.startswith("diderot_internal_"))
    for node in json.loads(output_of(*dump, text=source))["inner"]:
        name, parts = node.get("name", ""), [part for part in node.get("inner", []) if part["kind"].endswith("Decl")]
        if node["kind"] == "EnumDecl":
            yield from enum_facts(parts)
        elif node["kind"] == "RecordDecl" and name.startswith("diderot_"):
            yield from struct_facts(name, parts)
        elif name.startswith("diderot_"):
            yield f"{'function' if node['kind'] == 'FunctionDecl' else 'type'} {name}: {node['type']['qualType']}"


# ---- Python ----

# Users get the objects of other classes from the package, and never make them.
CONSTRUCTED = ("Image", "KDTree", "Mesh")
PROTOCOLS = ("__array__", "__call__", "__contains__", "__getitem__", "__iter__", "__len__", "__setitem__")


def signature_facts(name, function):
    parameters = [about for about in inspect.signature(function).parameters.values() if about.name != "self"]
    named = [about for about in parameters if about.kind not in (about.VAR_POSITIONAL, about.VAR_KEYWORD)]
    yield f"{name} requires ({', '.join(about.name for about in named if about.default is about.empty)})"
    for place, about in enumerate(parameters):
        default = "" if about.default is about.empty else f"={about.default!r}"
        yield {
            about.POSITIONAL_ONLY: f"{name} takes a value{default} at {place}",
            about.POSITIONAL_OR_KEYWORD: f"{name} takes {about.name}{default} at {place}",
            about.KEYWORD_ONLY: f"{name} takes {about.name}{default}",
            about.VAR_POSITIONAL: f"{name} takes any values from {place}",
            about.VAR_KEYWORD: f"{name} takes any keywords",
        }[about.kind]


def set_by_constructor(kind):
    constructor = vars(kind).get("__init__")
    is_written = constructor and not dataclasses.is_dataclass(kind)
    for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(constructor)) if is_written else "")):
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store) and ast.unparse(node.value) == "self":
            yield node.attr


def class_facts(name, kind):
    yield from (f"{name} is a {base.__name__}" for base in kind.__bases__ if base is not object)
    if kind.__name__ in CONSTRUCTED:
        yield from signature_facts(name, kind.__init__)
    if issubclass(kind, tuple):
        yield f"{name} unpacks to ({', '.join(kind._fields)})"
    for base in (base for base in kind.__mro__ if base.__module__.startswith("diderot")):
        for member in (*set_by_constructor(base), *inspect.get_annotations(base), *vars(base)):
            if not member.startswith("_") or member in PROTOCOLS:
                yield f"{name}.{member}"
            if not member.startswith("_") and inspect.isfunction(vars(base).get(member)):
                yield from signature_facts(f"{name}.{member}", vars(base)[member])


def python_facts():
    import diderot
    from diderot._replay import Probe, Step
    from diderot._topology import GraphCounts

    returned = {f"<{kind.__name__}>": kind for kind in (GraphCounts, Probe, Step)}
    for name, value in ({name: getattr(diderot, name) for name in dir(diderot)} | returned).items():
        yield name
        if inspect.isclass(value):
            yield from class_facts(name, value)
        elif callable(value):
            yield from signature_facts(name, value)


# ---- Commands ----


def flag_facts(command, *words):
    """From the lines of its help that start with flags. A sweep's examples of values are none."""
    text = re.sub(r"\nValues:\n(.+\n)+", "", output_of(*words))
    for line in re.findall(r"^  (-\S.*?)(?:  |$)", text, re.M):
        yield from (f"{command} {flag}" for flag in re.findall(r"(?<![\w-])--?[A-Za-z][\w-]*", line))


def command_facts():
    yield from flag_facts("diderotc", DIDEROTC, "--help")
    yield from flag_facts("diderot", DIDEROT, "--help")
    overview = output_of(DIDEROT, "--help")
    for command in re.findall(r"^(?:usage:| +) diderot (\w+)", overview, re.M):
        yield f"diderot {command}"
        if output_of(DIDEROT, command, "--help") != overview:
            yield from flag_facts(f"diderot {command}", DIDEROT, command, "--help")
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "p.diderot")
        program.write_text("strand S(int i) { output int n = i; update { stabilize; } } initially [S(i) | i in 0..1];")
        yield from flag_facts("diderot run FILE", DIDEROT, "run", program, "--help")
    listing = output_of(DIDEROT, "repl", text=":help\n")
    yield from (f"diderot repl {command}" for command in re.findall(r"^ +(:\w+)", listing, re.M))


FACTS = {"c": c_facts, "python": python_facts, "commands": command_facts}


def recorded(part):
    return set((LISTS / f"{part}.txt").read_text().splitlines())


if __name__ == "__main__":
    sys.path.insert(0, str(ROOT / "bindings/python"))
    for part, facts in FACTS.items():
        (LISTS / f"{part}.txt").write_text("".join(f"{fact}\n" for fact in sorted(recorded(part) | set(facts()))))
