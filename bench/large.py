"""A volume of more than 2³² samples, mapped from its file."""

import json
import math
import os
import shutil

import numpy as np
from measure import BENCH, BUILD, Array, Bench, Failure, Run, Unavailable, execute, figure, print_table

DIDEROT = BUILD / "src/cli/diderot"
SIDE, PIXELS, CHECKED_PIXELS = 1632, 1024, 300
HEADER = f"NRRD0004\ntype: uint8\ndimension: 3\nsizes: {SIDE} {SIDE} {SIDE}\nspace dimension: 3\n"
HEADER += "space directions: (1,0,0) (0,1,0) (0,0,1)\nspace origin: (0,0,0)\nencoding: raw\n\n"
MIDDLE, DISTANCE, REACH = np.full(3, (SIDE - 1) / 2), 8000, 1420
# The direction to the eye, an upward one, and half the width of a picture that shows the whole volume.
VIEWS = {
    "across the slices": ((0, 0, 1), (0, 1, 0), 920),
    "along the rows": ((1, 0, 0), (0, 0, 1), 920),
    "along the slices, one to each column": ((0, 1, 0), (1, 0, 0), 920),
    "oblique": ((2 / 3, 2 / 3, 1 / 3), (0, 0, 1), 1420),
}
# Sample (i, j, k) is the sum of these at i, j and k: waves on a ramp, so that no sample is 0 and no two places alike.
INDICES = np.arange(SIDE)
WAVES = [np.uint8(22 + 40 * INDICES / SIDE + 20 * np.sin(INDICES / period)) for period in (23, 31, 41)]


def write_volume(bench: Bench) -> str:
    if shutil.disk_usage(bench.scratch).free < 1.2 * SIDE**3:
        raise Unavailable("it needs 5 GB of scratch space")
    path, plane = bench.scratch / "large.nrrd", np.add.outer(WAVES[1], WAVES[0])
    with path.open("wb") as file:
        file.write(HEADER.encode())
        for height in np.asarray(WAVES[2]):
            file.write(plane + height)
    return str(path)


def check(picture: Array, view: str) -> None:
    """Follows some of the rays. Linear interpolation of a sum of three waves is the sum of theirs."""
    back, up, half = (np.array(part) for part in VIEWS[view])
    right = np.cross(up, back) / np.linalg.norm(np.cross(up, back))
    for row, column in np.random.default_rng(1).integers(PIXELS, size=(CHECKED_PIXELS, 2)):
        across, down = (np.array([column, row]) + 0.5 - PIXELS / 2) * 2 * half / DISTANCE / PIXELS
        ray = across * right + down * np.cross(right, back) - back
        places = (
            MIDDLE
            + DISTANCE * back
            + np.outer(DISTANCE - 0.25 + np.arange(-REACH, REACH + 1), ray / np.linalg.norm(ray))
        )
        values = np.sum([np.interp(x, INDICES, wave) for x, wave in zip(places.T, WAVES, strict=True)], axis=0)
        depth = np.minimum(places, SIDE - 1 - places).min(axis=1)
        least, most = (values[depth > margin].max(initial=0) for margin in (0.01, -0.01))
        if not least - 0.02 <= picture[row, column] <= most + 0.02:
            raise Failure(f"{view}: pixel ({row}, {column}) is {picture[row, column]}, but should be {least}")


def render(bench: Bench, volume: str, view: str, *flags: str) -> tuple[Run, float]:
    back, up, half = VIEWS[view]
    eye, fov = MIDDLE + DISTANCE * np.array(back), 2 * math.degrees(math.atan(half / DISTANCE))
    camera = ["-eye", *eye, "-at", *MIDDLE, "-up", *up, "-fov", fov, "-slab", REACH + 0.25, "-step", 1]
    program = ["--stats=stats.json", *flags, *bench.flags, str(BENCH / "programs/mip.diderot"), "-vol", volume]
    run = execute([DIDEROT, "run", *program, "-width", PIXELS, "-height", PIXELS, *camera], bench.scratch)
    check(run.output("brightest"), view)
    return run, json.loads((bench.scratch / "stats.json").read_text())["run_seconds"]


def mapped_volume(bench: Bench) -> None:
    """mip of all of a dense volume of 1632³ bytes, on all threads, mapped and read whole. Each runs once."""
    volume, rows = write_volume(bench), []
    for view in VIEWS:
        (mapped, mapped_seconds), (read, read_seconds) = (
            render(bench, volume, view, "--mmap"),
            render(bench, volume, view),
        )
        share = mapped.megabytes * 1e6 / SIDE**3
        rows.append([view, *map(figure, (mapped.megabytes, 100 * share, mapped_seconds, read.megabytes, read_seconds))])
    drawn = execute([DIDEROT, "render", "--mmap", volume, "--size", PIXELS // 4, "-o", "a.png"], bench.scratch)
    execute([DIDEROT, "render", volume, "--size", PIXELS // 4, "-o", "b.png"], bench.scratch)
    if (bench.scratch / "a.png").read_bytes() != (bench.scratch / "b.png").read_bytes():
        raise Failure("`diderot render` draws the mapped volume differently")
    rows.append(["`diderot render`", figure(drawn.megabytes), figure(1e8 * drawn.megabytes / SIDE**3), "", "", ""])
    os.remove(volume)
    print_table(["view", "mapped: peak MB", "% of the volume", "run s", "read: peak MB", "run s"], rows)
