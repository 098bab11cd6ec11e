"""Runs a case on the engine and describes any way in which the results are wrong."""

import math
import os
import re
import resource
import shlex
import signal
import subprocess
from pathlib import Path
from subprocess import PIPE

import numpy as np

from .reals import Real
from .syntax import Sequence
from .tensors import flattened

CPU_SECONDS, WALL_SECONDS = 30, 300  # Past either, the engine counts as hung.
MANY_COLUMNS = 200
OUTPUT_TYPES = {"float": "f4", "double": "f8", "int": "i4", "long long int": "i8", "unsigned char": "u1"}
PRINTED_REAL = re.compile(r"-?(nan|inf|\d+(\.\d+)?(e[-+]\d+)?)")


class DisagreementError(Exception):
    pass


def command(case, flags=(), arguments=()):
    build = Path(os.environ.get("DIDEROT_BUILD", Path(__file__).parents[2] / "build")).resolve()
    limit = ["-l", str(case.program.limit)] if case.program.limit else []
    options = [*case.options, *flags, "case.diderot", *case.program.arguments, *limit, *arguments]
    return [str(build / "src/cli/diderot"), "run", *options]


def write_files(case, folder):
    (folder / "case.diderot").write_text(case.program.source(), encoding="utf-8")
    for name, content in case.program.files.items():
        (folder / name).write_bytes(content)


def run(words, folder):
    """Returns what the engine prints."""
    environment = os.environ | {"XDG_CACHE_HOME": str(folder / "cache")}
    with subprocess.Popen(words, cwd=folder, env=environment, stdout=PIPE, stderr=PIPE, errors="replace") as engine:
        resource.prlimit(engine.pid, resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS + 1))
        try:
            printed, errors = engine.communicate(timeout=WALL_SECONDS)
        except subprocess.TimeoutExpired:
            engine.kill()
            raise DisagreementError("the engine hangs") from None
    if engine.returncode < 0:
        raise DisagreementError(f"{signal.strsignal(-engine.returncode)}\n{errors}")
    if engine.returncode:
        raise DisagreementError(f"exit status {engine.returncode}\n{errors}")
    return printed


def read_output(path):
    if not path.exists():
        raise DisagreementError(f"{path.name} was not written")
    header, _, data = path.read_bytes().partition(b"\n\n")
    return np.frombuffer(data, OUTPUT_TYPES[re.search(r"^type: (.*)$", header.decode(), re.MULTILINE)[1]]).tolist()


def agrees(expected, found):
    if type(expected) is not Real:
        return expected == found
    if math.isnan(expected.value):
        return math.isnan(found)
    return expected.value == found or abs(expected.value - found) <= expected.tolerance


def compare_file(path, expected):
    found = read_output(path)
    if len(found) != len(expected):
        raise DisagreementError(f"{path.name}: expected {len(expected)} values, found {len(found)}")
    for i, (want, got) in enumerate(zip(expected, found, strict=True)):
        if not agrees(want, got):
            raise DisagreementError(f"{path.name}, value {i} of {len(found)}: expected {want!r}, found {got!r}")


def compare_outputs(outputs, folder):
    for output, values in outputs.items():
        if type(output.type) is Sequence and not output.type.length:
            lengths = [len(value) for value in values]
            spans = [n for i, length in enumerate(lengths) for n in (sum(lengths[:i]), length)]
            compare_file(folder / f"{output.text}-len.nrrd", spans)
            if any(lengths):
                compare_file(folder / f"{output.text}-data.nrrd", flattened(values))
        else:
            compare_file(folder / f"{output.text}.nrrd", flattened(values))


def compare_prints(pieces, text):
    at = 0
    for piece in pieces:
        if type(piece) is str and text.startswith(piece, at):
            at += len(piece)
        elif (
            type(piece) is Real
            and (match := PRINTED_REAL.match(text, at))
            and agrees(printable(piece), float(match[0]))
        ):
            at = match.end()
        else:
            line = text.count("\n", 0, at) + 1
            raise DisagreementError(f"printed line {line}: expected {piece!r}, found {text[at : at + 30]!r}")
    if at < len(text):
        raise DisagreementError(f"printed too much: {text[at : at + 30]!r}")


def printable(x):
    """Nine digits identify a float, but may not spell it out."""
    return Real(x.value, x.error + 2e-9 * abs(x.value)) if x.error == 0 and math.isfinite(x.value) else x


def check_against_oracle(case, folder, flags=()):
    write_files(case, folder)
    text = run(command(case, flags), folder)
    compare_outputs(case.outputs, folder)
    compare_prints(case.printed, text)


def check_same_bits(case, folder, flags):
    """Runs with and without the flags. Rays come in greater numbers, which the oracle need not follow."""
    write_files(case, folder)
    arguments = [f"-{case.program.width}", str(MANY_COLUMNS)] if case.program.scales else []
    results = []
    for extra in ((), flags):
        result = {"the printed text": run(command(case, extra, arguments), folder)}
        for path in folder.glob("*.nrrd"):
            if path.name not in case.program.files:
                result[path.name] = path.read_bytes()
                path.unlink()
        results.append(result)
    plain, flagged = results
    if changed := sorted(name for name in plain | flagged if plain.get(name) != flagged.get(name)):
        raise DisagreementError(f"{shlex.join(flags)} changes {', '.join(changed)} ({shlex.join(arguments)})")
