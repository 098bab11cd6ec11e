"""What can be checked of the report's page without a browser. test_trace_views.py drives it in one."""

import base64
import hashlib
import re

import pytest
import trace_samples as ts
from harness import ROOT

MODULES = {path.stem: path.read_text(encoding="utf-8") for path in (ROOT / "src/trace/page").glob("*.js")}


def test_the_policy_allows_the_pages_own_script_and_style_and_nothing_else(diderot):
    (diderot.folder / "t.trace").write_bytes(ts.halide_trace(ts.blur("depth", 2)))
    diderot.command("trace", "t.trace", "-o", "r.html")
    page = (diderot.folder / "r.html").read_text(encoding="utf-8")
    policy = re.search(r'"Content-Security-Policy" content="([^"]*)"', page)[1]
    (script,), (style,) = re.findall(r'(?s)"module">(.*?)</script', page), re.findall(r"(?s)<style>(.*?)</style", page)

    def digest(text):
        return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"

    assert dict(rule.split(" ") for rule in policy.split("; ")) == {
        "default-src": "'none'",
        "script-src": digest(script),
        "style-src": digest(style),
        "base-uri": "'none'",
        "form-action": "'none'",
    }
    assert re.findall(r"\w+://[^\"]*", page) == ["http://www.w3.org/2000/svg"]
    assert set(re.findall(r'^modules\["(.*)"\] =', script, re.M)) == set(MODULES)
    assert not re.search(r"^(import|export) ", script, re.M)


@pytest.mark.unsanitized
def test_modules_import_what_exists_and_never_parse_text_as_markup():
    for name, text in MODULES.items():
        assert not re.search(r"HTML\b|document\.write|\beval\(|new Function|srcdoc|<!--", text), name
        for names, other in re.findall(r'^import \{([^}]*)\} from "\./(.*)\.js"', text, re.M):
            assert set(re.findall(r"\w+", names)) <= set(re.findall(r"^export \w+ (\w+)", MODULES[other], re.M)), name


def test_a_grid_says_what_its_iterators_run_over(diderot):
    strand = "strand S(int i, int j) { output int x = i; update { stabilize; } }"
    program = f"input int n = 4; {strand} initially [ S(i, j) | i in 0..2, j in -n..n ];"
    diderot.run(program, "-n", "3", options=["--trace=t.trace"])
    assert ts.figures(diderot, "t.trace")[0]["settings"]["grid"] == "0..2,-3..3"


def test_more_iterators_than_an_array_has_axes_go_unnamed(diderot):
    iterators = ", ".join(f"i{n} in 0..0" for n in range(40))
    strand = "strand S(int i) { output int x = i; update { stabilize; } }"
    diderot.run(f"{strand} initially {{ S(i0) | {iterators} }};", options=["--trace=t.trace"])
    assert ts.figures(diderot, "t.trace")[0]["parallelism"]["strands"] == 1
