"""Volumes as other libraries write them, and the values that those libraries find in them."""

import nibabel
import nrrd
import numpy as np
import SimpleITK
from scipy.ndimage import map_coordinates
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkPoints
from vtkmodules.vtkCommonDataModel import vtkImageData, vtkPolyData
from vtkmodules.vtkFiltersCore import vtkProbeFilter
from vtkmodules.vtkIOLegacy import vtkStructuredPointsReader, vtkStructuredPointsWriter
from vtkmodules.vtkIOXML import vtkXMLImageDataReader, vtkXMLImageDataWriter

SIZES = (7, 6, 5)
SPACING = np.array([0.5, 1.25, 2])
ORIGIN = np.array([-7.0, 6, 2.5])
OBLIQUE = np.array([[2, -1, 2], [2, 2, -1], [-1, 2, 2]]) / 3
MIRRORED = OBLIQUE * [1, -1, 1]
FLIP = np.array([-1, -1, 1])  # between RAS and LPS


def affine_of(directions):
    affine = np.eye(4)
    affine[:3, :3], affine[:3, 3] = directions * SPACING, ORIGIN
    return affine


def noise(dtype, *tensor):
    return (
        np.random.default_rng(7).uniform(0 if np.dtype(dtype).kind == "u" else -100, 100, SIZES + tensor).astype(dtype)
    )


def points_within(affine):
    return np.random.default_rng(8).uniform(0.1, np.subtract(SIZES, 1.1), (20, 3)) @ affine[:3, :3].T + affine[:3, 3]


def interpolate(array, affine, points):
    """Linearly, with a row of components for each point."""
    indices = np.linalg.solve(affine[:3, :3], (points - affine[:3, 3]).T)
    planes = np.moveaxis(np.asarray(array, float).reshape(*array.shape[:3], -1), -1, 0)
    return np.transpose([map_coordinates(plane, indices, order=1) for plane in planes])


# ---- pynrrd and nibabel ----


def write_nrrd(path, array, affine, space="left-posterior-superior", kind="vector", **fields):
    directions, kinds = affine[:3, :3].T, ["domain"] * 3
    if array.ndim > 3:
        array = np.moveaxis(array.reshape(*array.shape[:3], -1), -1, 0)
        directions, kinds = np.vstack([np.full(3, np.nan), directions]), [kind, *kinds]
    header = {"space": space, "space directions": directions, "space origin": affine[:3, 3], "kinds": kinds}
    nrrd.write(str(path), array, header | {name.replace("_", " "): value for name, value in fields.items()})
    return path


def nrrd_values(path, points):
    array, header = nrrd.read(str(path))
    affine = np.eye(4)
    affine[:3, :3], affine[:3, 3] = header["space directions"][-3:].T, header["space origin"]
    return interpolate(np.moveaxis(array, 0, -1) if array.ndim > 3 else array, affine, points)


def write_nifti(path, array, affine, kind=nibabel.Nifti1Image, order="<", dtype=None, form="sform", intent=None):
    image = kind(array, affine, kind.header_class(endianness=order), dtype=dtype or array.dtype)
    image.set_sform(affine if form == "sform" else np.eye(4), int(form == "sform"))
    image.set_qform(affine if form == "qform" else np.eye(4), 1)
    if intent:
        image.header.set_intent(*intent)
    image.to_filename(path)
    return path


def nibabel_values(path, points):
    image = nibabel.load(path)
    return interpolate(image.get_fdata(), image.affine, points)


# ---- SimpleITK ----


def write_itk(path, array, directions, compress=False):
    image = SimpleITK.GetImageFromArray(array.swapaxes(0, 2), isVector=array.ndim > 3)
    image.SetSpacing(SPACING)
    image.SetOrigin(ORIGIN)
    image.SetDirection(directions.ravel())
    SimpleITK.WriteImage(image, path, compress)
    return path


def itk_values(path, points):
    image = SimpleITK.ReadImage(path)
    parts = range(image.GetNumberOfComponentsPerPixel())
    planes = [SimpleITK.VectorIndexSelectionCast(image, n) for n in parts] if len(parts) > 1 else [image]
    planes = [SimpleITK.Cast(plane, SimpleITK.sitkFloat64) for plane in planes]
    return np.array([[plane.EvaluateAtPhysicalPoint(point) for plane in planes] for point in points.tolist()])


# ---- VTK ----


def vtk_array(array, name):
    made = numpy_to_vtk(array.swapaxes(0, 2).reshape(np.prod(array.shape[:3]), -1), deep=True)
    made.SetName(name)
    return made


def vtk_image(array, directions, role="Scalars", first=(0, 0, 0)):
    image = vtkImageData()
    image.SetExtent([end for start, size in zip(first, SIZES, strict=True) for end in (start, start + size - 1)])
    image.SetSpacing(SPACING)
    image.SetOrigin(ORIGIN - directions @ (SPACING * first))
    image.SetDirectionMatrix(directions.ravel())
    getattr(image.GetPointData(), f"Set{role}")(vtk_array(array, "values"))
    return image


def write_vtk(path, image, *settings):
    """Each setting is the end of a method's name, such as `DataModeToAscii`."""
    writer = vtkXMLImageDataWriter() if path.suffix == ".vti" else vtkStructuredPointsWriter()
    for setting in settings:
        name, *value = setting.split("=")
        getattr(writer, f"Set{name}")(*map(int, value))
    writer.SetInputData(image)
    writer.SetFileName(str(path))
    assert writer.Write()
    return path


def read_vtk(path):
    reader = vtkXMLImageDataReader() if path.suffix == ".vti" else vtkStructuredPointsReader()
    reader.SetFileName(str(path))
    reader.Update()
    return reader.GetOutput()


def vtk_values(path, points):
    """Through doubles, since VTK rounds what it interpolates to the type of the samples."""
    image = read_vtk(path)
    image.GetPointData().AddArray(
        doubles := numpy_to_vtk(vtk_to_numpy(image.GetPointData().GetArray(0)).astype(float), deep=True)
    )
    doubles.SetName("doubles")
    places, cloud, probe = vtkPoints(), vtkPolyData(), vtkProbeFilter()
    places.SetData(numpy_to_vtk(points, deep=True))
    cloud.SetPoints(places)
    probe.SetInputData(cloud)
    probe.SetSourceData(image)
    probe.Update()
    return vtk_to_numpy(probe.GetOutput().GetPointData().GetArray("doubles")).reshape(len(points), -1)
