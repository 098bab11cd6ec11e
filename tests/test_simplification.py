"""What the compiler shares and removes, seen in its listings."""

import re

import numpy as np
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


@pytest.mark.parametrize("options", [[], ["--lanes=1"], ["--double", "--lanes=4"]])
def test_a_huge_footprint_is_summed_in_a_loop(diderot, options):
    """Written out, 6⁴ samples of 4 components would take over 5000 multiplications for each partial."""
    i, j, k, t = np.indices((8, 8, 8, 8))
    image = diderot.image("v.nrrd", np.stack([i * i, i * j, k * t, 3 * t * j], axis=-1).astype(np.int16), dim=4)
    source = f"""#version 1.0
    field#4(4)[4] V = c4hexic ⊛ image("{image}");
    strand S(int i) {{ output vec4 g = ∇∇•V([3.3, 3.6, 2.9, 4.2 - 0.1*i]); update {{ stabilize; }} }}
    initially [ S(i) | i in 0..9 ];
    """
    # The divergence is 2x + x + t + 3y.
    assert np.allclose(diderot.run(source, options=options).output("g"), [3, 3, 0, 1], atol=1e-3)
    assert len(re.findall("fmul|llvm.fma", diderot.command("emit", *options, "llvm", "test.diderot").stdout)) < 2500
