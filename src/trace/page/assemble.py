"""Joins the report's HTML, styles and modules into one page, and writes it as C: assemble.py OUT.c [DEPFILE]"""

import base64
import hashlib
import re
import sys
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
FIGURES = "@FIGURES@"
IMPORT = re.compile(r'^import (\{[^}]*\}) from "\./([\w-]+)\.js";$', re.MULTILINE)
EXPORT = re.compile(r"^export ((?:function|class|const) (\w+))", re.MULTILINE)


def link(name: str, linked: dict[str, str]) -> None:
    """Adds a module to `linked`, after those that it imports. Each becomes a closure, in one script."""
    if name in linked:
        return
    text = (FOLDER / f"{name}.js").read_text(encoding="utf-8")
    for _, other in IMPORT.findall(text):
        link(other, linked)
    exports = ", ".join(export for _, export in EXPORT.findall(text))
    body = EXPORT.sub(r"\1", IMPORT.sub(r'const \1 = modules["\2"];', text))
    linked[name] = f'modules["{name}"] = (() => {{\n{body}return {{ {exports} }};\n}})();\n'


def digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def page() -> str:
    """The page, with FIGURES where the JSON goes. Its policy allows this script and this style, and nothing else."""
    linked: dict[str, str] = {}
    link("main", linked)
    script = "\nconst modules = {};\n" + "".join(linked.values())
    style = "\n" + (FOLDER / "style.css").read_text(encoding="utf-8")
    policy = f"default-src 'none'; script-src {digest(script)}; style-src {digest(style)}"
    parts = {"POLICY": f"{policy}; base-uri 'none'; form-action 'none'", "STYLE": style, "SCRIPT": script}
    html = (FOLDER / "index.html").read_text(encoding="utf-8")
    return re.sub(r"@(POLICY|STYLE|SCRIPT)@", lambda found: parts[found[1]], html)


def c_string(name: str, text: str) -> str:
    data = text.encode() + b"\0"
    rows = (",".join(map(str, data[at : at + 32])) for at in range(0, len(data), 32))
    body = ",\n".join(rows)
    pointer = f"const char *const trace_page_{name} = (const char *){name};"
    return f"static const unsigned char {name}[] = {{\n{body}}};\n{pointer}\n"


def main(output: str, depfile: str | None = None) -> None:
    before, after = page().split(FIGURES)
    Path(output).write_text(c_string("before", before) + c_string("after", after), encoding="ascii")
    if depfile:
        sources = (str(path).replace(" ", "\\ ") for path in sorted(FOLDER.iterdir()) if path.is_file())
        Path(depfile).write_text(f"{output}: {' '.join(sources)}\n", encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
