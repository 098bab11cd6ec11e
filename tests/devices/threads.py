"""Threads start a device, compile and run at once, each on its own type of sample. NumPy gives the expected values."""

import itertools
import sys
from concurrent.futures import ThreadPoolExecutor

import diderot
import numpy as np

SOURCE = """#version 2.0
input image(3)[] volume;
input vec3 origin = [-0.5, -0.25, -0.75];
input vec3 spacing = [0.5, 0.25, 0.375];
field#0(3)[] F = tent ⊛ volume;
strand S(int i, int j, int k) {
  output real value = 0.5;
  update {
    vec3 x = origin + modulate(spacing, [i, j, k]);
    if (inside(x, F)) { value = F(x); }
    stabilize;
  }
}
create_array { S(i, j, k) | i in 0..11, j in 0..23, k in 0..19 }"""


def expected(volume):
    """Some points lie on each face, where `inside` is false."""
    x = np.moveaxis(np.indices((12, 24, 20)), 0, -1) * [0.5, 0.25, 0.375] + [-0.5, -0.25, -0.75]
    last = np.array(volume.shape) - 1
    cell = np.clip(np.floor(x).astype(int), 0, last - 1)
    total = sum(
        np.prod(1 - abs(x - cell - corner), axis=-1) * volume[tuple(np.moveaxis(cell + corner, -1, 0))]
        for corner in itertools.product((0, 1), repeat=3)
    )
    return np.where(np.all((x > 0) & (x < last), axis=-1), total, 0.5)


def check(kind):
    volume = np.random.default_rng(1).integers(-128, 128, (5, 6, 7)).astype(kind)[::-1]
    world = diderot.compile(SOURCE).world(device=sys.argv[1])
    world["volume"] = volume
    world.start()
    world.run()
    np.testing.assert_allclose(world.output("value"), expected(volume), rtol=1e-6)


kinds = sys.argv[2].split(",")
with ThreadPoolExecutor(len(kinds)) as pool:
    list(pool.map(check, kinds))
