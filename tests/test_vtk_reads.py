"""VTK's own readers, with no complaint, on each kind of file that a command writes."""

import diderot as package
import numpy as np
import pytest
from test_mesh_files import vtk

pytestmark = pytest.mark.unsanitized

READERS = {
    "vtp": "IOXML.vtkXMLPolyDataReader",
    "ply": "IOPLY.vtkPLYReader",
    "obj": "IOGeometry.vtkOBJReader",
    "stl": "IOGeometry.vtkSTLReader",
    "csv": "IOInfovis.vtkDelimitedTextReader",
    "vti": "IOXML.vtkXMLImageDataReader",
    "nrrd": "IOImage.vtkNrrdReader",
    "nhdr": "IOImage.vtkNrrdReader",
    "nii": "IOImage.vtkNIFTIImageReader",
    "nii.gz": "IOImage.vtkNIFTIImageReader",
    "png": "IOImage.vtkPNGReader",
    "pgm": "IOImage.vtkPNMReader",
    "ppm": "IOImage.vtkPNMReader",
}
VOLUME = np.random.default_rng(5).random((10, 4, 3)).astype(np.float32)  # VTK takes a shorter axis 0 for components


def read(path):
    reader, complaints = vtk(READERS[path.name.partition(".")[2]]), []
    for event in ("ErrorEvent", "WarningEvent"):
        reader.AddObserver(event, lambda *details: complaints.append(details))
    reader.SetFileName(str(path))
    if path.suffix == ".csv":
        reader.SetHaveHeaders(True)
    reader.Update()
    assert not complaints
    return reader.GetOutput()


def as_numpy(array):
    from vtkmodules.util.numpy_support import vtk_to_numpy

    return vtk_to_numpy(array)


@pytest.mark.parametrize(
    ("command", "extensions"),
    [
        ("contour v.nrrd --level=0.4,0.6", "vtp ply obj stl csv"),
        ("contour flat.nrrd --level=0.5", "vtp ply obj csv"),
        ("cut v.nrrd --normal=1,2,3", "vtp ply obj stl csv"),
        ("threshold v.nrrd --low=0.1", "vtp ply obj stl csv"),
        ("glyphs v.nrrd --field=∇F --step=3", "vtp ply obj stl csv"),
        ("halos points.csv -b 0.2", "vtp ply csv"),
        ("extrema v.nrrd --paths", "vtp ply obj"),
    ],
)
def test_meshes(diderot, command, extensions):
    diderot.image("v.nrrd", VOLUME)
    diderot.image("flat.nrrd", VOLUME[0])
    np.savetxt(diderot.folder / "points.csv", VOLUME.reshape(-1, 3), delimiter=",")
    for extension in extensions.split():
        diderot.command(*command.split(), "-o", f"a.{extension}")
        ours, theirs = package.load_mesh(diderot.folder / "a.vtp"), read(diderot.folder / f"a.{extension}")
        assert len(ours.points) > 1
        if extension == "csv":
            assert theirs.GetNumberOfRows() == len(ours.points)
            assert float(theirs.GetColumnByName("y").GetValue(1)) == pytest.approx(ours.points[1, 1])
            continue
        assert theirs.GetBounds() == pytest.approx(np.ravel([ours.points.min(0), ours.points.max(0)], "F"), abs=1e-5)
        if ours.kind != "points" and (ours.kind, extension) != ("lines", "ply"):  # VTK skips a PLY file's edges
            assert theirs.GetNumberOfCells() == len(ours.triangles if extension == "stl" else ours.cells)
        for name, values in ours.point_data.items() if extension == "vtp" else ():
            assert np.array_equal(as_numpy(theirs.GetPointData().GetArray(name)), values, equal_nan=True)


@pytest.mark.parametrize("extension", ["vti", "nrrd", "nhdr", "nii", "nii.gz"])
def test_volumes(extension, tmp_path):
    package.save(package.Image(VOLUME, np.diag([2, 3, 4, 1]), "RAS"), tmp_path / f"a.{extension}")
    image = read(tmp_path / f"a.{extension}")
    assert (image.GetDimensions(), image.GetSpacing()) == (VOLUME.shape, (2, 3, 4))
    assert np.array_equal(as_numpy(image.GetPointData().GetScalars()), VOLUME.ravel("F"))


@pytest.mark.parametrize(("extension", "channels"), [("png", 4), ("ppm", 3), ("pgm", 1)])
def test_pictures(extension, channels, tmp_path):
    picture = package.render(VOLUME[0], size=(20, 16))[..., :channels]
    package.save(picture, tmp_path / f"a.{extension}")
    theirs = as_numpy(read(tmp_path / f"a.{extension}").GetPointData().GetScalars())
    assert np.array_equal(theirs.reshape(picture.shape)[::-1], picture)
