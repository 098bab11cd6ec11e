"""Volumes of more than 2³² samples, in sparse files that are mapped."""

import itertools

import diderot as dd
import numpy as np
import pytest
from harness import DIDEROT

pytestmark = pytest.mark.unsanitized
SIZES, PATCH = (1700, 1650, 1601), 14  # 4.49e9 samples
FAR = np.subtract(SIZES, PATCH)
KERNELS = {"tent": 0, "ctmr": 1, "bspln3": 2, "c4hexic": 2, "bspln5": 2}  # and the derivatives that are tried
BORDERS = ("clamp", "wrap", "mirror")


def sparse_volume(path, sizes, order="F"):
    return np.lib.format.open_memmap(path, "w+", np.uint8, sizes, fortran_order=order == "F")


def corners(volume):
    """Puts noise in the eight corners. Returns a small volume with the same, which has the same far corner."""
    small = np.random.default_rng(3).integers(1, 256, (2 * PATCH,) * 3, np.uint8)
    for ends in itertools.product((slice(PATCH), slice(-PATCH, None)), repeat=3):
        volume[ends] = small[ends]
    return small


def probing(kernels):
    terms = []
    for kernel, border in itertools.product(kernels, ("", *BORDERS)):
        field, place = f"({kernel} ⊛ {border}(vol))", "q" if border else "p"
        terms += [f"{field}({place})", f"|∇{field}({place})|", f"|∇⊗∇{field}({place})|"][: 1 + KERNELS[kernel]]
    return f"""#version 2.0
        input image(3)[] vol;
        input vec3 last;
        strand S(int i) {{
            vec3 p = last - [3.25 + i%3, 3.5 + i%4, 3.125 + i%5];
            vec3 q = last + [i%3 - 1.25, i%4 - 1.5, i%5 - 2.125];
            output real[{len(terms)}] found = {{{", ".join(terms)}}};
            output real above = 0;
            update {{ if (({kernels[0]} ⊛ vol)(p) > 128) above = 1; stabilize; }}
        }}
        create_array {{ S(i) | i in 0..59 }}"""


def case(order, lanes, kernels, is_quick=False):
    return pytest.param(order, lanes, kernels, marks=[] if is_quick else [pytest.mark.slow])


@pytest.mark.parametrize(
    ("order", "lanes", "kernels"),
    [case("F", 8, ["tent"], True), case("C", 4, ["ctmr"], True)]
    + [case(order, lanes, list(KERNELS)) for order in "FC" for lanes in (1, 4, 8, 16)],
)
def test_the_far_corner_is_that_of_a_small_volume(tmp_path, order, lanes, kernels):
    """The conformance suite checks small volumes. Positions are exact, so the bits are the same."""
    small = np.asarray(corners(sparse_volume(tmp_path / "v.npy", SIZES, order)), order=order)
    program = dd.compile(probing(kernels), lanes=lanes, mmap=True)
    found = program.run(vol=tmp_path / "v.npy", last=np.subtract(SIZES, 1))
    expected = program.run(vol=small, last=np.subtract(small.shape, 1))
    assert np.array_equal(found["found"], expected["found"])
    assert np.array_equal(found["above"], found["found"][:, 0] > 128)
    assert 0 < found["above"].sum() < 60
    if kernels[0] == "tent":
        i = np.arange(60)
        places = 2 * PATCH - 1 - np.array([3.25 + i % 3, 3.5 + i % 4, 3.125 + i % 5])
        weights = np.maximum(0, 1 - abs(places[..., None] - np.arange(2 * PATCH)))
        assert np.array_equal(found["found"][:, 0], np.einsum("ijk,ni,nj,nk->n", small, *weights))
    (tmp_path / "v.npy").unlink()


MARCH = """#version 2.0
input image(3)[] vol;
field#2(3)[] F = bspln3 ⊛ vol;
strand ray(int i, int j) {
    output real z = 1300;
    update { if (z > 1597 || F([1680 + i, 1630 + j, z]) > 100) stabilize; z += 0.25; }
}
create_array { ray(i, j) | i in 0..15, j in 0..15 }"""


@pytest.mark.parametrize("order", "FC")
def test_skipping_stops_at_a_block_in_the_far_corner(tmp_path, order):
    sparse_volume(tmp_path / "v.npy", SIZES, order)[1688:, 1620:, 1590:] = 240
    depths = dd.compile(MARCH, mmap=True).run(vol=tmp_path / "v.npy")["z"]
    # A B-spline takes a step to half its height midway between the samples, and to 0.32 a quarter before.
    assert (depths[9:] == 1589.5).all()
    assert (depths[:7] == 1597.25).all()
    (tmp_path / "v.npy").unlink()


SUMS = """#version 2.0
input image(3)[] vol;
strand ray(int j, int i) {
    output real total = 0;
    real z = 0;
    update { total += (tent ⊛ clamp(vol))([256*i, 2*j, z]); z += 1; if (z == 768) stabilize; }
}
create_array { ray(j, i) | j in 0..511, i in 0..3 }"""


def test_pages_go_back_behind_the_rays_and_edits_stay(diderot):
    path, sizes = diderot.folder / "v.npy", (1024, 1024, 768)
    sparse_volume(path, sizes)[768, 1022, 767] = 5
    expected = np.zeros((512, 4))
    expected[511, 3] = 5
    command = ["-f", "%M", DIDEROT, "run", "--mmap", "--threads=2", diderot.write(SUMS), "-vol", path]
    result = diderot.command(*command, executable="time")
    assert np.array_equal(result.output("total"), expected)
    assert int(result.stderr) * 1024 < np.prod(sizes) / 2

    image = dd.load(path, mmap=True)
    image.array[0, 0, 3] = expected[0, 0] = 7
    assert np.array_equal(dd.compile(SUMS).run(vol=image)["total"], expected)
    assert image.array[0, 0, 3] == 7
    path.unlink()


UNEVEN = """#version 2.0
input image(3)[] vol;
input int last = -1;
strand S(int i, int j) {
    output int age = 0;
    update {
        age += 1 + int((tent ⊛ vol)([1, 1, 1]));
        if (i == 41 && last > 0 || i == 40 && age == last) age += (j - 105)/(j - 105) - 1;
        if (age >= 2*i + j) stabilize;
    }
}
create_array { S(i, j) | i in 0..199, j in 0..399 }"""


def test_waves_change_no_result_and_no_error(tmp_path):
    sparse_volume(tmp_path / "v.npy", (1024, 1024, 300))
    world = dd.compile(UNEVEN, mmap=True).world(threads=3)
    world["vol"] = tmp_path / "v.npy"
    world.start()
    with pytest.raises(dd.Cancelled):
        world.run(progress=lambda _: world.cancel())
    world.run()
    assert np.array_equal(world.output("age"), np.maximum(1, np.add.outer(2 * np.arange(200), np.arange(400))))
    assert world.stats["steps"] == 2 * 199 + 399
    world["last"] = 150
    world.start()
    with pytest.raises(dd.RunError, match=r"\(i = 40, j = 105\) at step 150"):
        world.run()
