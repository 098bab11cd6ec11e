"""The demo finds, frames and shows the solid in a volume."""

import re

import numpy as np
import pytest
from harness import BUILD
from PIL import Image

DEMO = BUILD / "examples/demo/demo"
PIXELS = 64


def render(diderot, *arguments):
    """What the demo prints, and where its picture is warm: the solid is, and the floor and backdrop are not."""
    result = diderot.command(*arguments, f"pixels={PIXELS}", "rays=2", executable=DEMO)
    rgb = np.asarray(Image.open(diderot.folder / "demo.png"), dtype=int)
    assert rgb.shape == (PIXELS, PIXELS, 3)
    return result.stdout, rgb[..., 0] > rgb[..., 2] + 5


def distance_from(centre):
    return np.linalg.norm(np.moveaxis(np.indices((40, 40, 40)), 0, -1) - centre, axis=-1)


def test_its_own_volume(diderot):
    assert 0.15 < render(diderot)[1].mean() < 0.7


def test_a_small_ball_in_a_corner_of_a_mirrored_grid_fills_the_picture(diderot):
    affine = [[-0.01, 0, 0, 5], [0, 0, 0.01, -7], [0, 0.01, 0, 3], [0, 0, 0, 1]]
    ball = np.clip(9 - distance_from((28, 12, 27)), 0, 2)
    solid = render(diderot, diderot.image("ball.nrrd", ball, affine=affine))[1]
    assert 0.45 < solid.mean() < 0.75
    assert np.argwhere(solid).mean(axis=0) == pytest.approx([PIXELS / 2] * 2, abs=4)


def test_a_ct_scan_shows_bone_and_not_skin(diderot):
    distance = distance_from((20, 20, 20))
    scan = np.select([distance < 10, distance < 16], [900, 40], -1000).astype(np.int16)
    printed = render(diderot, diderot.image("ct.nrrd", scan))[0]
    assert 200 < float(re.search(r"iso=(\S+)\)", printed)[1]) < 700


def test_the_camera_turns_with_up(diderot):
    """A snowman, and the same turned half way round the x axis."""
    snowman = np.clip(np.maximum(11 - distance_from((20, 20, 13)), 6 - distance_from((20, 26, 27))), 0, 2)
    upright = render(diderot, diderot.image("upright.nrrd", snowman))[1]
    turned = render(diderot, diderot.image("turned.nrrd", snowman[:, ::-1, ::-1]), "up=0,0,-1")[1]
    assert (upright != turned).mean() < 0.03 < upright.mean()


@pytest.mark.parametrize("setting", ["from=0,0,1", "up=1,0,0"])
def test_a_camera_along_an_axis(diderot, setting):
    ball = diderot.image("ball.nrrd", np.clip(12 - distance_from((20, 20, 20)), 0, 2))
    assert 0.45 < render(diderot, ball, setting)[1].mean() < 0.75


def test_help(diderot):
    assert diderot.command("--help", executable=DEMO).stdout.startswith("usage:")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.nrrd"], "absent.nrrd"),
        (["flat.nrrd"], "no surface"),
        (["plane.nrrd"], "vol"),
        (["size=3"], "size"),
        (["zoom=0"], "zoom must be above 0"),
        (["up=0,0,0"], "up must be a direction"),
    ],
)
def test_errors_name_their_cause(diderot, arguments, message):
    diderot.image("flat.nrrd", np.zeros((5, 5, 5)))
    diderot.image("plane.nrrd", np.eye(5))
    assert message in diderot.command(*arguments, executable=DEMO, status=1).stderr
    assert not (diderot.folder / "demo.png").exists()
