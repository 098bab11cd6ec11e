"""The README's samples are true, and the links of all pages lead somewhere."""

import re
import textwrap

import numpy as np
import pytest
from harness import ROOT
from PIL import Image

README = (ROOT / "README.md").read_text(encoding="utf-8")
PAGES = ["README.md", "docs/*.md", "bench/*.md", "bindings/*.md", "examples/**/*.md"]


def sample(language):
    return re.search(rf"```{language}\n(.*?)```", README, re.S)[1]


def test_the_program_makes_its_picture(diderot):
    diderot.run(sample("diderot"), "-o", "curvature.png")
    paths = [diderot.folder / "curvature.png", ROOT / "docs/images/curvature.png"]
    made, shown = (np.asarray(Image.open(path), dtype=int) for path in paths)
    assert np.abs(made - shown).mean() < 0.5


def test_the_host_is_part_of_the_example():
    assert textwrap.indent(sample("c"), "    ") in (ROOT / "examples/host.c").read_text(encoding="utf-8")


@pytest.mark.parametrize("page", sorted(str(p.relative_to(ROOT)) for pattern in PAGES for p in ROOT.glob(pattern)))
def test_links(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", (ROOT / page).read_text(encoding="utf-8"), flags=re.S)
    targets = re.findall(r'(?:\]\(|src=")(?!https?:)([^)"#]+)', prose)
    assert [target for target in targets if not ((ROOT / page).parent / target).exists()] == []
