"""Runs the samples in docs/language.md, and checks what the page says they print."""

import re

import pytest
from harness import ROOT

PAGE = (ROOT / "docs/language.md").read_text(encoding="utf-8")
FILES = dict(re.findall(r"^```nrrd (\S+)\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL))
SAMPLE = re.compile(r"^```diderot\n(.*?)^```\n(?:```output\n(.*?)^```)?", re.MULTILINE | re.DOTALL)
PRINT = re.compile(r"^print\((.*)\); *// (.*)\n", re.MULTILINE)
NUMBER = re.compile(r"(-?\d+(?:\.\d+)?(?:e[-+]\d+)?)")


def completed(sample):
    """Gives an abridged sample its strand. Returns the program and what it should print."""
    prints = PRINT.findall(sample)
    body = "".join(f'print({arguments}, "\\n");' for arguments, _ in prints)
    strand = f"strand S (int i) {{ output int out = i; update {{ {body} stabilize; }} }}"
    source = f"#version 2.0\n{PRINT.sub('', sample)}{strand}\ncreate_array {{ S(i) | i in 0..0 }}\n"
    return source, "".join(f"{text}\n" for _, text in prints)


def assert_reads_as(found, stated):
    """Equal but for rounding: to the decimals shown, and to at least three."""
    found, stated = NUMBER.split(found), NUMBER.split(stated)
    assert found[::2] == stated[::2]
    for number, shown in zip(found[1::2], stated[1::2], strict=True):
        assert float(number) == pytest.approx(float(shown), abs=0.51 * 10 ** -max(3, len(shown.partition(".")[2])))


@pytest.mark.parametrize(
    ("sample", "output"),
    [pytest.param(m[1], m[2], id=f"line {PAGE.count(chr(10), 0, m.start()) + 1}") for m in SAMPLE.finditer(PAGE)],
)
def test_sample(diderot, sample, output):
    for name, content in FILES.items():
        diderot.write(content, name)
    source, stated = (sample, output) if sample.startswith("#version") else completed(sample)
    if "// error" in source:
        line = source.count("\n", 0, source.index("// error")) + 1
        assert re.search(rf"^test.diderot:{line}:\d+: error:", diderot.check(source, status=1).stderr, re.MULTILINE)
    else:
        assert stated
        assert_reads_as(diderot.run(source).stdout, stated)


def test_every_builtin_is_described():
    table = (ROOT / "src/frontend/builtins.c").read_text(encoding="utf-8")
    names = {name for names in re.findall(r'^\s*\{"([^"]+)",', table, re.MULTILINE) for name in names.split()}
    code = " ".join(re.findall(r"`([^`\n]+)`", PAGE)).replace("\\|", "|")
    assert len(names) > 50
    assert {name for name in names if name not in (re.findall(r"\w+", code) if name.isalnum() else code)} == set()
