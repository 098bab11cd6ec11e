"""Reading a scan in each format against its own library, and probing arrays whose rows are not adjacent."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import nibabel
import nrrd
import numpy as np
import SimpleITK
from measure import Bench, Failure, print_table, side_by_side, take_turns
from package import diderot

SIDE, POINTS = 256, 10**6


def race(bench: Bench, name: str, jobs: list[Callable[[], Any]]) -> list[str]:
    """A row with the times of two jobs, which must give the same array, and the second's over the first's."""
    if not np.array_equal(jobs[0](), jobs[1]()):
        raise Failure(f"{name}: the results differ")
    return [name, *side_by_side(*take_turns(jobs, bench.repeat, time.process_time))]


def read_with_itk(path: str) -> Any:
    image = SimpleITK.ReadImage(path)
    view = SimpleITK.GetArrayViewFromImage(image).T
    return type("Kept", (), {"image": image, "__array_interface__": view.__array_interface__})()


def reading(bench: Bench) -> None:
    rng = np.random.default_rng(1)
    distance = np.linalg.norm(np.indices((SIDE,) * 3, np.float32) - SIDE / 2, axis=0)
    scan = np.asfortranarray((distance < 0.45 * SIDE) * rng.normal(1000, 20, distance.shape), np.int16)
    image = SimpleITK.GetImageFromArray(scan.T)
    peers: dict[str, Callable[[str], Any]] = {
        "nibabel": lambda path: np.asarray(nibabel.Nifti1Image.from_filename(path, mmap=False).dataobj),
        "pynrrd": lambda path: nrrd.read(path)[0],
        "SimpleITK": read_with_itk,
    }
    cases = [
        ("scan.nii", False, "nibabel"),
        ("scan.nii.gz", True, "nibabel"),
        ("scan.nii.gz", True, "SimpleITK"),
        ("scan.nrrd", False, "pynrrd"),
        ("scan.mha", True, "SimpleITK"),
        ("scan.vtk", False, "SimpleITK"),
        ("scan.tif", False, "SimpleITK"),
    ]
    rows = []
    for name, compresses, peer in cases:
        path = str(bench.scratch / name)
        SimpleITK.WriteImage(image, path, compresses, 1)
        rows.append(race(bench, f"{name}, {peer}", [partial(diderot.load, path), partial(peers[peer], path)]))
    print_table(["file, peer", "ours, ms", "the peer's, ms", "speed-up"], rows)


def strides(bench: Bench) -> None:
    rng = np.random.default_rng(1)
    scalars, vectors = rng.random((128,) * 3, np.float32), rng.random((64, 64, 64, 3), np.float32)
    points = rng.uniform(2, 61, (POINTS, 3)).astype(np.float32)

    def probe(array: Any) -> Any:
        return diderot.probe(
            "F", points, F=diderot.field(diderot.Image(array, np.eye(4)), "bspln3"), options={"threads": 1}
        )

    cases = [
        ("a[::2, ::2, ::2]", scalars[::2, ::2, ::2], scalars[::2, ::2, ::2].copy()),
        ("a[::-1, ::-1, ::-1]", scalars[::-1, ::-1, ::-1], scalars[::-1, ::-1, ::-1].copy()),
        ("vectors in Fortran order", np.asfortranarray(vectors), vectors.swapaxes(0, 2).copy().swapaxes(0, 2)),
    ]
    rows = [race(bench, name, [partial(probe, packed), partial(probe, view)]) for name, view, packed in cases]
    print_table(["array", "packed copy, ms", "in place, ms", "ratio"], rows)


def files(bench: Bench) -> None:
    """CPU time to read a 256³ scan in each format, and for a million cubic probes of strided arrays."""
    reading(bench)
    strides(bench)
