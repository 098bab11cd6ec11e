"""What the compiler shares and removes, seen in its listings."""

import re

import pytest

PROGRAM = """#version 1.0
input image(3)[] scalars;
input image(3)[3] vectors;
field#4(3)[] F = bspln5 ⊛ scalars;
field#4(3)[3] V = bspln5 ⊛ vectors;
strand S(int i) {{
    vec3 p = [i, 2, 3];
    output var result = {zero};
    update {{ result = {expression}; stabilize; }}
}}
initially [ S(i) | i in 0..3 ];
"""


def update_listing(diderot, stage, expression, zero="0.0"):
    name = diderot.write(PROGRAM.format(expression=expression, zero=zero))
    return diderot.command("emit", stage, name).stdout.split("update:")[1]


@pytest.mark.parametrize(
    ("expression", "zero", "partials"),
    [
        ("∇⊗∇⊗∇F(p)", "zeros[3,3,3]", 10),  # the multisets of 3 from 3
        ("∇⊗∇|∇F|(p)", "zeros[3,3]", 3 + 6 + 10),
        ("F(p) + |∇F(p)| + trace(∇⊗∇F(p))", "0.0", 1 + 3 + 6),
        ("V(p)[1]", "0.0", 1),
    ],
)
def test_one_probe_gives_each_distinct_partial_once(diderot, expression, zero, partials):
    listing = update_listing(diderot, "scalar", expression, zero)
    assert listing.count("= probe") == 1
    assert listing.count("= result component") == partials


@pytest.mark.parametrize("expression", ["|∇×∇F(p)|", "∇•∇×V(p)", "|∇×∇(F*F)(p)|"])
def test_identities_of_vector_calculus_need_no_probe(diderot, expression):
    assert "probe" not in update_listing(diderot, "scalar", expression)


def test_delta_is_contracted(diderot):
    assert not re.search("= (mul|add) .* 0$", update_listing(diderot, "scalar", "identity[3]•p", "p"), re.MULTILINE)


def test_ein_listing_is_in_index_notation(diderot):
    listing = update_listing(diderot, "ein", "(∇×V)(p)", "p")
    assert re.search(r"field#3\(3\)\[3\] = \[i\] sum\(j,k\) eps\[i,j,k\]\*d\(j\) %\d+\[k\]", listing)
