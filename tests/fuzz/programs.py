"""Seeds and words for the fuzzers of programs."""

import re

from harness import ROOT

FRONTEND = ROOT / "src/frontend"
INPUT = re.compile(r"^\s*input +(bool|int|real|string|vec\d)([\[{]\d[\]}])? +(\w+)", re.M)
TYPED = {"bool": "yes", "int": "-12", "real": "2.5e-1", "string": "two words", "vec2": "[1, -2]", "vec3": "1 2 inf"}


def strings_in(path, start, end):
    """The words of the string literals in a table of C."""
    text = path.read_text(encoding="utf-8")
    table = text[text.index(start) : text.index(end, text.index(start))]
    return [word for literal in re.findall(r'"([^"\n]*)"', table) for word in literal.split()]


def words():
    """The language's whole vocabulary, from the compiler's own tables."""
    found = strings_in(FRONTEND / "lexer.c", "common_words[]", "typedef struct")
    found += strings_in(FRONTEND / "check_call.c", "reductions[]", "};")
    for path in (FRONTEND / "builtins.c", ROOT / "src/base/kernel.c"):
        found += " ".join(re.findall(r'^    \{"([^"]+)"', path.read_text(encoding="utf-8"), re.M)).split()
    found += [
        "#version 1.0\n",
        "#version 2.0\n",
        "var",
        "extern",
        "dim",
        "shape",
        "sphere",
        "pos",
        "π",
        "∞",
        "/*",
        "*/",
    ]
    return sorted(set(found))


def plain(path):
    """Without its comments, which mutations would be wasted on, but with its flags and some inputs as typed."""
    text = path.read_text(encoding="utf-8")
    flags = " ".join(re.findall(r"^// flags:(.*)", text, re.M))
    source = re.sub(r"\s*\n\s*", "\n", re.sub(r"//[^\"\n]*$|^\s*//.*", "", text, flags=re.M)).lstrip()
    settings = [f"//{name}:{TYPED[kind]}" for kind, _, name in INPUT.findall(source) if kind in TYPED]
    return "\n".join([source, *([f"//{flags.replace('--C', '-C')}"] if flags else []), *settings])


def programs(with_errors):
    paths = sorted([*(ROOT / "tests/conformance").glob("*/*.diderot"), *(ROOT / "examples").rglob("*.diderot")])
    return [plain(path).encode() for path in paths if with_errors or path.parent.name != "errors"]
