"""Run by the Python that TTK is installed for: `ttk_oracle.py SAMPLES.npy RESULT.npz`.

Stores the points, numbered with axis 0 fastest, of TTK's maxima and of its pairs of a maximum and a saddle.
"""

import sys

import numpy as np

np.bool = bool  # this VTK is older than this NumPy

from topologytoolkit import ttkPersistenceDiagram, ttkScalarFieldCriticalPoints  # noqa: E402
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy  # noqa: E402
from vtkmodules.vtkCommonDataModel import vtkImageData  # noqa: E402

MINIMUM, MAXIMUM = 0, 3
samples = np.load(sys.argv[1])
numbers = np.arange(samples.size, dtype=np.int32).reshape(samples.shape, order="F")
image = vtkImageData()
image.SetDimensions(*samples.shape, *[1] * (3 - samples.ndim))
# TTK's triangulation is ours with axis 0 mirrored. It takes the order of all points, with ties as before the mirroring.
ranks = np.empty(samples.size, np.int32)
ranks[np.argsort(samples.ravel("F"), kind="stable")] = np.arange(samples.size)
for name, array in (("samples", samples), ("order", ranks[numbers])):
    converted = numpy_to_vtk(array[::-1].ravel("F"), deep=True)
    converted.SetName(name)
    image.GetPointData().AddArray(converted)
image.GetPointData().SetActiveScalars("samples")


def critical_points(algorithm):
    algorithm.SetInputDataObject(image)
    algorithm.SetForceInputOffsetScalarField(True)
    for slot, array in enumerate(("samples", "order")):
        algorithm.SetInputArrayToProcess(slot, 0, 0, 0, array)
    algorithm.Update()
    data = algorithm.GetOutputDataObject(0).GetPointData()
    kinds, vertices = (vtk_to_numpy(data.GetArray(name)) for name in ("CriticalType", "ttkVertexScalarField"))
    return kinds, numbers[::-1].ravel("F")[vertices]


kinds, points = critical_points(ttkScalarFieldCriticalPoints())
ends, paired = (array.reshape(-1, 2) for array in critical_points(ttkPersistenceDiagram()))
is_wanted = (ends[:, 1] == MAXIMUM) & (ends[:, 0] != MINIMUM)
np.savez(sys.argv[2], maxima=np.sort(points[kinds == MAXIMUM]), pairs=paired[is_wanted, ::-1])
