"""Images with any strides are probed in place, and give the bits of a packed copy with the same order of axes."""

import diderot
import numpy as np
import pytest
from scipy.ndimage import map_coordinates

pytestmark = pytest.mark.unsanitized

SIZES = (9, 8, 7, 6)


def unaligned(array):
    room = np.zeros(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    room[...] = array
    return room


def spaced(array):
    room = np.full([2 * size for size in array.shape], 99, array.dtype)[(slice(None, None, 2),) * array.ndim]
    room[...] = array
    return room


LAYOUTS = {
    "spaced": spaced,
    "reversed": lambda array: np.flip(np.flip(array).copy()),
    "fortran": np.asfortranarray,
    "unaligned": unaligned,
}


def packed_copy(array, dim):
    """With adjacent components, and the spatial axes in the order of their strides."""
    order = [*np.argsort([-abs(stride) for stride in array.strides[:dim]]), *range(dim, array.ndim)]
    return np.array(array.transpose(order), order="C").transpose(np.argsort(order))


def probing(dim, shape, kernel, border):
    tensor = ",".join(map(str, shape))
    point = "real" if dim == 1 else f"vec{dim}"
    return f"""#version 2.0
        input image({dim})[{tensor}] img;
        input {point}[] points;
        strand S({point} p) {{
            output tensor[{tensor}] value = zeros[{tensor}];
            update {{ value = ({kernel} ⊛ {border}(img))(p); stabilize; }}
        }}
        create_collection {{ S(p) | p in points }}"""


@pytest.mark.parametrize(
    ("layout", "dtype", "dim", "shape", "kernel", "border", "options"),
    [
        ("spaced", "u1", 3, (), "bspln3", "clamp", {}),
        ("spaced", "f8", 3, (), "tent", "clamp", {"double": True}),
        ("spaced", "i2", 1, (2,), "ctmr", "wrap", {"lanes": 4}),
        ("reversed", "i2", 3, (), "bspln5", "mirror", {"lanes": 16}),
        ("reversed", "f4", 2, (3,), "tent", "clamp", {"lanes": 1}),
        ("reversed", "u2", 4, (), "ctmr", "wrap", {"lanes": 8}),
        ("fortran", "f4", 3, (3,), "tent", "clamp", {}),
        ("fortran", "i1", 2, (2, 3), "bspln3", "mirror", {"lanes": 4}),
        ("fortran", "f4", 3, (3, 3), "c4hexic", "clamp", {"lanes": 1}),
        ("fortran", "i4", 3, (3, 3), "c4hexic", "wrap", {"lanes": 4}),
        ("unaligned", "f4", 3, (), "tent", "clamp", {}),
    ],
)
def test_probes_in_place(layout, dtype, dim, shape, kernel, border, options):
    rng = np.random.default_rng(dim)
    array = LAYOUTS[layout](rng.uniform(-100 if dtype[0] != "u" else 0, 100, SIZES[:dim] + shape).astype(dtype))
    # The first vectors of strands lie inside, and the others meet the border.
    points = np.vstack([rng.uniform(2, 3, (32, dim)), rng.uniform(-3, 11, (67, dim))]).astype("f4")
    program = diderot.compile(probing(dim, shape, kernel, border), options=options)
    expected = program.run(img=packed_copy(array, dim), points=points)["value"]
    if kernel == "tent":
        planes = array.reshape(*SIZES[:dim], -1).astype(float)
        linear = [map_coordinates(plane, points.T, order=1, mode="nearest") for plane in np.moveaxis(planes, -1, 0)]
        np.testing.assert_allclose(expected.reshape(len(points), -1), np.transpose(linear), atol=1e-3)

    # What is written after the start shows only if there is no copy.
    samples = array.copy()
    array[...] = 0
    world = program.world()
    world["img"], world["points"] = array, points
    world.start()
    array[...] = samples
    world.run()
    assert world.output("value").tobytes() == expected.tobytes()


MARCHING = """#version 2.0
    input image(3)[SHAPE] img;
    field#2(3)[SHAPE] F = bspln3 ⊛ img;
    strand S(int y, int x) {
        vec3 p = [1.3 * x, 1.3 * y, 0];
        output real depth = -1;
        update {
            if (inside(p, F) && F(p)PART > 0.5) { depth = p[2]; stabilize; }
            p += [0, 0, 0.25];
            if (p[2] > 48) stabilize;
        }
    }
    create_array { S(y, x) | y in 0..35, x in 0..35 }"""


@pytest.mark.parametrize(
    ("layout", "dtype", "width"), [("reversed", "u1", 0), ("fortran", "f4", 2), ("unaligned", "i2", 0)]
)
def test_skipping_changes_nothing(layout, dtype, width):
    ball = np.linalg.norm(np.indices((48, 48, 48)) - np.reshape([20, 27, 31], (3, 1, 1, 1)), axis=0) < 9
    array = LAYOUTS[layout]((np.stack([0 * ball, ball], -1) if width else ball).astype(dtype))
    program = diderot.compile(MARCHING.replace("SHAPE", "2" if width else "").replace("PART", "[1]" if width else ""))
    depth = program.run(img=array)["depth"]
    assert depth[21, 15] == pytest.approx(22, abs=1)
    assert depth.tobytes() == program.run(img=packed_copy(array, 3), options={"skip": False})["depth"].tobytes()
