"""Runs one case of tests/conformance and compares its results. The README there describes the format."""

import math
import re
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from harness import DIDEROTC, ROOT, read_nrrd

SUITE = ROOT / "tests/conformance"
DIRECTIVE = re.compile(r"^// (flags|args|tolerance|order|error|runtime-error|fails): *(.*?) *$", re.M)
DIDEROTC_ONLY = {"--snapshot", "--force-bsp"}
NUMBER = re.compile(r"(-?(?:\d+\.?\d*(?:e[-+]?\d+)?|\b(?:nan|inf)\b))")


def magnitude(values):
    values = np.asarray(values, dtype=float)
    return np.abs(values[np.isfinite(values)]).max(initial=0)


def close(got, want, slack):
    return np.isclose(got, want, rtol=0, atol=slack, equal_nan=True) if slack else np.equal(got, want)


def same_line(got, want, tolerance):
    """Text and integers match exactly; reals, relative to the largest real on the line."""
    got_parts, want_parts = NUMBER.split(got), NUMBER.split(want)
    if tolerance == 0 or got_parts[::2] != want_parts[::2]:
        return got == want
    pairs = list(zip(got_parts[1::2], want_parts[1::2], strict=True))
    integers = [(g, w) for g, w in pairs if re.fullmatch(r"[-\d]+", g + w)]
    reals = [(float(g), float(w)) for g, w in pairs if (g, w) not in integers]
    slack = tolerance * max(magnitude([w for _, w in reals]), 1)
    return all(int(g) == int(w) for g, w in integers) and all(close(g, w, slack) for g, w in reals)


def pair_off(got, want, same):
    """Each wanted item has its own match among those that we got, in any order, and none is left."""
    unpaired = list(got)
    for item in want:
        match = next((i for i, candidate in enumerate(unpaired) if same(candidate, item)), None)
        assert match is not None, f"nothing matches {item!r}"
        del unpaired[match]
    assert not unpaired, f"unexpected {unpaired[0]!r}"


@dataclass
class Case:
    source: Path

    def __post_init__(self):
        self.directives = dict(DIRECTIVE.findall(self.source.read_text(encoding="utf-8")))
        self.flags = shlex.split(self.directives.get("flags", ""))
        self.arguments = shlex.split(self.directives.get("args", "").replace("$INPUTS", "inputs"))
        self.tolerance = float(self.directives.get("tolerance", 1e-9 if "--double" in self.flags else 1e-4))
        self.any_order = self.directives.get("order") == "any"

    def prepare(self, folder):
        (folder / "inputs").symlink_to(SUITE / "inputs")
        shutil.copy(self.source, folder)

    def run_words(self):
        flags = [re.sub("^--C", "-C", flag) for flag in self.flags if flag not in DIDEROTC_ONLY]
        return [*flags, self.source.name, *self.arguments]

    def run(self, diderot, options):
        self.prepare(diderot.folder)
        return diderot.command("run", *options, *self.run_words(), status=None)

    def build_and_run(self, diderot):
        self.prepare(diderot.folder)
        built = diderot.command("--exec", *self.flags, self.source.name, executable=DIDEROTC, status=None)
        if "error" in self.directives or ("fails" in self.directives and built.returncode != 0):
            return built
        assert built.returncode == 0, built.stderr
        return diderot.command(*self.arguments, executable=diderot.folder / self.source.stem, status=None)

    def verify(self, result):
        if self.directives.keys() & {"error", "runtime-error", "fails"}:
            self.verify_refusal(result)
            return
        assert result.returncode == 0, result.stderr
        (result.folder / "stdout.txt").write_text(result.stdout)
        got = sorted(path for path in result.folder.iterdir() if path.suffix in (".nrrd", ".txt"))
        want = sorted(self.source.with_suffix(".expected").iterdir())
        assert [path.name for path in got] == [path.name for path in want]
        for ours, theirs in zip(got, want, strict=True):
            if ours.suffix == ".nrrd":
                self.compare_arrays(read_nrrd(ours), read_nrrd(theirs), ours.name)
            else:
                self.compare_lines(ours.read_text().split("\n"), theirs.read_text().split("\n"))

    def verify_refusal(self, result):
        if "fails" in self.directives:
            pattern = re.escape(self.directives["fails"]) or r"\S"
        else:
            lines = "|".join((self.directives.get("error") or self.directives["runtime-error"]).split())
            pattern = rf"\.diderot:({lines}):(?!(\d+:)? *(warning|note))"
        assert result.returncode == 1, result.stderr
        assert re.search(pattern, result.stderr), result.stderr
        assert not list(result.folder.glob("*.nrrd"))

    def compare_arrays(self, got, want, name):
        assert (got.dtype, got.shape) == (want.dtype, want.shape), name
        slack = self.tolerance * magnitude(want) if want.dtype.kind == "f" else 0
        if self.any_order:
            got_rows, want_rows = (sorted(a.reshape(len(a), math.prod(a.shape[1:])).tolist()) for a in (got, want))
            pair_off(got_rows, want_rows, lambda g, w: close(g, w, slack).all())
        elif slack:
            np.testing.assert_allclose(got, want, rtol=0, atol=slack, err_msg=name)
        else:
            np.testing.assert_array_equal(got, want, err_msg=name)

    def compare_lines(self, got, want):
        if self.any_order:
            pair_off(got, want, lambda g, w: same_line(g, w, self.tolerance))
            return
        for number, (ours, theirs) in enumerate(zip(got, want, strict=False), 1):
            assert same_line(ours, theirs, self.tolerance), f"line {number}: got {ours!r}, want {theirs!r}"
        assert len(got) == len(want)
