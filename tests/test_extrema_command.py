"""`diderot extrema`, its files as other programs read them, and TTK as an oracle."""

import csv
import struct

import nrrd
import numpy as np
import pytest
from extremum_reference import Reference, noise, numbers
from harness import DIDEROT, ROOT
from scipy import ndimage

AFFINE = np.array([[0, 2, 0, 5], [0.5, 0, 0, -1], [0, 0, 3, 0], [0, 0, 0, 1]])
TTK_PYTHON = ROOT / ".tools/ttk/bin/python"


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def point_of(row, shape, prefix=""):
    return numbers([int(row[prefix + axis]) for axis in "ijklmn"[: len(shape)]], shape)


def arcs_in(path, shape):
    rows = rows_of(path)
    extrema = [point_of(row, shape) for row in rows if row["kind"] != "saddle"]
    return extrema, sorted((point_of(row, shape), extrema[int(row["extremum"])]) for row in rows[len(extrema) :])


def pairs_in(path, shape):
    return {point_of(row, shape, "extremum_"): point_of(row, shape, "saddle_") for row in rows_of(path)}


@pytest.mark.parametrize(
    ("shape", "dtype", "order", "kind"),
    [
        ((50,), "f8", "C", "min"),
        ((35, 34), "u1", "C", "max"),
        ((9, 5, 11), "i2", "C", "min"),
        ((6, 7, 8), "f4", "F", "max"),
        ((4, 3, 4, 5), "u4", "C", "max"),
        ((2, 3, 2, 3, 5), "i8", "F", "min"),
        ((2, 2, 3, 2, 2, 4), "u1", "F", "max"),
    ],
    ids=str,
)
def test_whole_and_streamed(diderot, shape, dtype, order, kind):
    samples, folder = np.asarray(noise(shape) // 16, dtype, order=order), diderot.folder
    np.save(folder / "in.npy", samples)
    expected = Reference(samples, kind)
    outputs = ["-o", "whole.csv", "-o", "whole.extrema", "--pairs", "pairs.csv", "--segmentation", "labels.npy"]
    diderot.command("extrema", "in.npy", "--kind", kind, *outputs)
    extrema, arcs = arcs_in(folder / "whole.csv", shape)
    assert (extrema, arcs) == (expected.extrema, sorted((path[0], path[-1]) for path in expected.paths))
    assert pairs_in(folder / "pairs.csv", shape) == expected.pairs()
    climbed = [expected.climb(point)[-1] for point in range(samples.size)]
    assert np.take(extrema, np.load(folder / "labels.npy").ravel("F")).tolist() == climbed

    budget = diderot.command("extrema", "in.npy", "--memory=1", status=1).stderr.split("budget of ")[1].split()[0]
    result = diderot.command("extrema", "in.npy", "--kind", kind, "--memory", budget, "-o", "streamed.extrema")
    assert result.stderr == f"{len(extrema)} {kind}ima, {len(expected.saddles)} saddles, {len(arcs)} arcs\n"
    assert (folder / "streamed.extrema").read_bytes() == (folder / "whole.extrema").read_bytes()
    assert diderot.command("extrema", "streamed.extrema", "-o", "-").stdout == (folder / "whole.csv").read_text()


def test_thresholds(diderot):
    np.save(diderot.folder / "line.npy", np.array([11, 6, 8, 1, 7], np.uint8))
    summary = diderot.command("extrema", "line.npy").stdout.splitlines()
    assert summary[0] == "3 maxima, 2 saddles, 4 arcs"
    assert [line.split() for line in summary[-3:]] == [
        ["10%", "=", "1", "3"],
        ["20%", "=", "2", "2"],
        ["50%", "=", "5", "2"],
    ]
    assert diderot.command("extrema", "line.npy", "--curve", "-").stdout == "persistence,extrema\n0,3\n2,2\n6,1\n"
    for flags, arcs in [
        (["--bundle"], [(1, 0), (1, 2), (3, 2), (3, 4)]),
        (["--persistence", "20%"], [(3, 0), (3, 4)]),
        (["--persistence", "2", "--saturated", "5"], [(1, 0), (1, 2)]),
    ]:
        diderot.command("extrema", "line.npy", *flags, "-o", "out.csv")
        assert arcs_in(diderot.folder / "out.csv", (5,))[1] == arcs


@pytest.mark.parametrize("flags", [[], ["--persistence=25%"], ["--persistence=40", "--saturated=inf"]], ids=str)
def test_meshes(diderot, flags):
    io = pytest.importorskip("vtkmodules.vtkIOXML")
    from vtkmodules.util.numpy_support import vtk_to_numpy

    samples = noise((9, 8, 7))
    image = diderot.image("in.nrrd", samples, affine=AFFINE)
    diderot.command("extrema", image, *flags, "--paths", "-o", "paths.vtp", "-o", "paths.obj", "-o", "graph.csv")
    diderot.command("extrema", image, *flags, "--segmentation", "labels.nrrd", "-o", "straight.vtp", "-o", "g.ply")
    np.testing.assert_array_equal(
        nrrd.read_header(str(diderot.folder / "labels.nrrd"))["space directions"], AFFINE[:3, :3].T
    )
    extrema, arcs = arcs_in(diderot.folder / "graph.csv", samples.shape)
    for name in ("straight", "paths"):
        reader = io.vtkXMLPolyDataReader()
        reader.SetFileName(str(diderot.folder / f"{name}.vtp"))
        reader.Update()
        mesh = reader.GetOutput()
        kinds, indices, values, persistence = (
            vtk_to_numpy(mesh.GetPointData().GetArray(array)) for array in ("kind", "index", "value", "persistence")
        )
        np.testing.assert_allclose(vtk_to_numpy(mesh.GetPoints().GetData()), indices @ AFFINE[:3, :3].T + AFFINE[:3, 3])
        points = numbers(indices, samples.shape)
        assert points[kinds == 0].tolist() == extrema
        np.testing.assert_array_equal(values[kinds < 2], samples[tuple(indices[kinds < 2].T)])
        assert persistence.max() == np.ptp(samples)
        lines = vtk_to_numpy(mesh.GetLines().GetConnectivityArray()).reshape(-1, 2)
        chains = np.split(lines, np.flatnonzero(np.diff(vtk_to_numpy(mesh.GetCellData().GetArray("arc")))) + 1)
        assert sorted((points[chain[0, 0]], points[chain[-1, 1]]) for chain in chains) == arcs
        assert all((chain[1:, 0] == chain[:-1, 1]).all() for chain in chains)
        assert (len(lines) == len(arcs)) == (name == "straight")
    assert np.abs(np.diff(indices[lines], axis=1)).max() == 1
    assert (diderot.folder / "paths.obj").read_text().count("\nl ") == len(lines)
    assert f"element edge {len(arcs)}\n".encode() in (diderot.folder / "g.ply").read_bytes()


def test_a_field(diderot):
    samples = noise((12, 11)).astype(float)
    image = diderot.image("in.nrrd", samples)
    field = ["--field", "-(F - c)*(F - c)", "--kernel", "tent", "c=100", "--double"]
    diderot.command("extrema", image, *field, "--memory", "2K", "-o", "graph.csv")
    expected = Reference(-((samples - 100) ** 2))
    arcs = sorted((path[0], path[-1]) for path in expected.paths)
    assert arcs_in(diderot.folder / "graph.csv", samples.shape) == (expected.extrema, arcs)
    refusal = diderot.command("extrema", image, "--field", "sqrt(F - 61)", "--kernel", "tent", status=1)
    assert "the field at index (0, 0) is NaN" in refusal.stderr


@pytest.mark.unsanitized
@pytest.mark.parametrize("order", "FC")
def test_a_file_is_read_slab_by_slab(diderot, order):
    np.lib.format.open_memmap(diderot.folder / "large.npy", "w+", "f8", (200, 200, 400), order == "F").flush()
    np.save(diderot.folder / "small.npy", np.zeros((2, 2)))

    def peak_megabytes(name):
        command = ["-f", "%M", DIDEROT, "extrema", name, "--memory", "24M", "-o", "out.extrema"]
        *counts, peak = diderot.command(*command, executable="time").stderr.splitlines()
        assert counts == ["1 maximum, 0 saddles, 0 arcs"]
        return int(peak) / 1024

    assert peak_megabytes("large.npy") - peak_megabytes("small.npy") < 32


def test_bad_commands(diderot):
    image = diderot.image("in.nrrd", noise((4, 4)))
    for words, status, message in [
        (["missing.nrrd", "--persistence", "five"], 2, "'persistence' expects a number from 0 up"),
        (["missing.nrrd", "-o", "graph.stl"], 1, "graph.stl: a graph is saved as .extrema, .csv, .vtp"),
        (["missing.nrrd", "--curve", "nowhere/curve.csv"], 1, "nowhere/curve.csv: cannot write"),
        ([image, "--kind", "both"], 2, "'kind' expects max or min"),
        ([image, "--memory", "5X"], 2, "'memory' expects a size"),
        ([diderot.image("vectors.nrrd", noise((4, 4, 2)), dim=2)], 1, "has 2 components; give a field such as |F|"),
    ]:
        assert message in diderot.command("extrema", *words, status=status).stderr
    nrrd.write(str(diderot.folder / "packed.nrrd"), noise((4, 4)))
    assert "only raw samples are read slab by slab" in diderot.command("extrema", "packed.nrrd", "--memory=1M").stderr


def test_damaged_graphs(diderot):
    diderot.command("extrema", diderot.image("in.nrrd", noise((8, 8))), "-o", "good.extrema")
    assert "needs an image" in diderot.command("extrema", "good.extrema", "--paths", status=2).stderr
    good = (diderot.folder / "good.extrema").read_bytes()
    extrema, saddles = struct.unpack_from("<2q", good, 16)

    def changed(offset, number):
        return good[:offset] + struct.pack("<q", number) + good[offset + 8 :]

    for data, message in [
        (good[:100], "ends in its header"),
        (good[:-1], "size does not suit"),
        (changed(8, 2), "version 2 of the format"),
        (changed(32, 2**61), "size does not suit"),
        (changed(56, 7), "describes no grid"),
        (changed(64, 2**62), "impossible sizes"),
        (changed(120, 3), "outside the range"),
        (changed(304, 64), "off the grid"),
        (changed(304 + 8 * (extrema + saddles), extrema), "ends at no extremum"),
        (good[:-1] + b"\x09", "do not add up"),
    ]:
        (diderot.folder / "bad.extrema").write_bytes(data)
        assert message in diderot.command("extrema", "bad.extrema", "--saturated=inf", status=1).stderr


@pytest.mark.slow
@pytest.mark.unsanitized
@pytest.mark.skipif(not TTK_PYTHON.exists(), reason="TTK is not installed; `./dev test --full` installs it")
@pytest.mark.parametrize("shape", [(48, 40, 44), (200, 150)], ids=str)
@pytest.mark.parametrize("levels", [12, 10**6])
def test_against_ttk(diderot, shape, levels):
    smooth = ndimage.gaussian_filter(np.random.default_rng(levels).normal(size=shape), 1)
    np.save(diderot.folder / "in.npy", np.round(smooth / np.ptp(smooth) * levels).astype(np.int32))
    diderot.command(ROOT / "tests/ttk_oracle.py", "in.npy", "ttk.npz", executable=TTK_PYTHON)
    diderot.command("extrema", "in.npy", "-o", "graph.csv", "--pairs", "pairs.csv")
    theirs = np.load(diderot.folder / "ttk.npz")
    assert len(theirs["maxima"]) > 500
    assert arcs_in(diderot.folder / "graph.csv", shape)[0] == theirs["maxima"].tolist()
    assert pairs_in(diderot.folder / "pairs.csv", shape) == dict(theirs["pairs"].tolist())
