"""Runs under pvpython, for test_paraview.py: `pvpython paraview_checks.py PLUGIN`. Prints the name of each check."""

import inspect
import sys

import numpy as np
from paraview import servermanager, simple
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkPoints
from vtkmodules.vtkCommonDataModel import vtkImageData, vtkPolyData
from vtkmodules.vtkFiltersCore import vtkFlyingEdges3D, vtkMassProperties, vtkThreshold
from vtkmodules.vtkFiltersGeometry import vtkDataSetSurfaceFilter

# ParaView 5.11.0 imports this name before it loads any plugin, but Python 3.11 has dropped it.
inspect.getargspec = inspect.getfullargspec
filters = {"simple": simple}  # An empty one would be ignored.
simple.LoadPlugin(sys.argv[1], ns=filters)


def close(found, expected, tolerance=1e-4):
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance)


def add(data, name, values):
    array = numpy_to_vtk(np.ascontiguousarray(values), deep=True)
    array.SetName(name)
    data.GetPointData().AddArray(array)


def apply(name, data, array=None, **settings):
    producer = simple.PVTrivialProducer()
    producer.GetClientSideObject().SetOutput(data)
    if data.IsA("vtkImageData"):
        producer.WholeExtent = data.GetExtent()
    producer.UpdatePipeline()
    made = filters[f"Diderot{name}"](Input=producer)
    for key, value in settings.items():
        setattr(made, key, value)
    if array:
        made.Array = ["POINTS", array]
    made.UpdatePipeline()
    return servermanager.Fetch(made)


def points(data):
    return vtk_to_numpy(data.GetPoints().GetData())


def values(data, name):
    return vtk_to_numpy(data.GetPointData().GetArray(name))


def run_vtk(algorithm, data):
    algorithm.SetInputData(data)
    algorithm.Update()
    return algorithm.GetOutput() if algorithm.GetNumberOfOutputPorts() else algorithm


# An image that is turned, stretched, and does not start at index 0. Positions are VTK's own.
image = vtkImageData()
image.SetExtent(2, 31, -3, 22, 1, 24)
image.SetOrigin(10, -20, 5)
image.SetSpacing(0.5, 0.6, 0.7)
image.SetDirectionMatrix(0.8, -0.6, 0, 0.6, 0.8, 0, 0, 0, 1)
world = np.array([image.GetPoint(n) for n in range(image.GetNumberOfPoints())])
centre = world.mean(axis=0)
squared = ((world - centre) ** 2).sum(axis=1)
peaks = [image.ComputePointId(index) for index in ([9, 5, 8], [24, 14, 17])]
add(image, "squared", squared)
add(image, "height", world[:, 2])
add(image, "wind", np.tile([0.0, 3.0, 4.0], (len(world), 1)))
add(
    image,
    "hills",
    sum(top * np.exp(-((world - world[n]) ** 2).sum(axis=1) / 9) for top, n in zip((1, 2), peaks, strict=True)),
)
image.GetPointData().SetActiveScalars("squared")


def check_no_copy():
    plugin = next(
        module for module in sys.modules.values() if hasattr(module, "DiderotContour") and hasattr(module, "image_of")
    )
    for name in ("squared", "wind"):
        assert np.shares_memory(plugin.image_of(image, image.GetPointData().GetArray(name)).array, values(image, name))


def check_contour():
    sphere, theirs = apply("Contour", image, "squared", Levels="25"), vtkFlyingEdges3D()
    theirs.SetValue(0, 25)
    assert sphere.GetNumberOfPoints() == run_vtk(theirs, image).GetNumberOfPoints()
    close(np.linalg.norm(points(sphere) - centre, axis=1), 5, 0.02)
    close(values(sphere, "height"), points(sphere)[:, 2])
    close(run_vtk(vtkMassProperties(), sphere).GetSurfaceArea(), 100 * np.pi, 2.5)


def check_contour_of_an_expression():
    """The gradient's length is twice the distance, except at the border."""
    sphere = apply("Contour", image, "squared", Expression="|∇F| + 0*height", Levels="8")
    inner = np.linalg.norm(points(sphere) - centre, axis=1)
    inner = inner[inner < 6]
    assert len(inner) > 500
    close(inner, 4, 1e-3)


def check_cut():
    plane = apply("Cut", image, "height", Normal=[1, 2, 2], Origin=list(centre + 1))
    assert plane.GetNumberOfPolys() > 1000
    close((points(plane) - centre - 1) @ [1, 2, 2], 0)
    close(values(plane, "value"), points(plane)[:, 2])
    close(points(apply("Cut", image, "height"))[:, 2], centre[2])


def check_threshold():
    ours, theirs = apply("Threshold", image, "squared", Range=[9, 30]), vtkThreshold()
    theirs.SetLowerThreshold(9)
    theirs.SetUpperThreshold(30)
    surface = run_vtk(vtkDataSetSurfaceFilter(), run_vtk(theirs, image))
    assert ours.GetNumberOfPolys() == surface.GetNumberOfPolys() > 0
    close(ours.GetBounds(), surface.GetBounds())


def check_glyphs():
    arrows = apply("Glyphs", image, "wind", Step=100, Scale=2)
    along = points(arrows) @ [0, 0.6, 0.8]
    close(np.ptp(along), 10)
    close(values(arrows, "magnitude"), 5)
    foot = points(arrows)[along.argmax()] - [0, 6, 8]
    close(np.linalg.norm(world - foot, axis=1).min(), 0)


def cloud(positions):
    data, holder = vtkPolyData(), vtkPoints()
    holder.SetData(numpy_to_vtk(np.array(positions, float), deep=True))
    data.SetPoints(holder)
    add(data, "mass", np.arange(1.0, len(positions) + 1))
    return data


def check_glyphs_on_points():
    balls = apply("Glyphs", cloud([[0, 0, 0], [9, 0, 0]]), "mass", Scale=1)
    second = values(balls, "glyph") == 1
    close(np.linalg.norm(points(balls)[second] - [9, 0, 0], axis=1), 2)


def check_halos():
    data = cloud([[0.2, 0, 0], [5, 0, 0], [1, 0, 0], [5, 0.5, 0], [9.6, 0, 0]])
    assert values(apply("Halos", data, LinkingLength=1, MinimumSize=2), "label").tolist() == [0, 1, 0, 1, -1]
    labelled = apply("Halos", data, LinkingLength=1, Periods=[10, 0, 0])
    assert values(labelled, "label").tolist() == [0, 1, 0, 1, 0]
    close(values(labelled, "mass"), [1, 2, 3, 4, 5])
    close(points(apply("Halos", data, LinkingLength=1, MinimumSize=2, Centers=1)), [[0.6, 0, 0], [5, 0.25, 0]])


def check_extremum_graph():
    graph = apply("ExtremumGraph", image, "hills", Persistence="10%")
    kinds = values(graph, "kind")
    close(points(graph)[kinds == 0], world[peaks])
    assert (kinds == 1).sum() == 1
    assert graph.GetNumberOfLines() == graph.GetNumberOfPoints() - 1 > 10
    lowest = apply("ExtremumGraph", image, "squared", Minima=1)
    assert np.linalg.norm(points(lowest) - centre, axis=1).tolist() < [0.6]


SLOPE = """#version 2.0
input image(3)[] vol; input mat4 indexToWorld; input real gain;
field#2(3)[] F = bspln3 ⊛ clamp(vol);
int[3] n = size(vol);
strand S(int k, int j, int i) {
    vec4 p = indexToWorld•[i, j, k, 1];
    output vec3 slope = gain*∇F([p[0], p[1], p[2]]);
    update { stabilize; }
}
create_array { S(k, j, i) | k in 0..n[2]-1, j in 0..n[1]-1, i in 0..n[0]-1 }"""

TRACKS = """#version 2.0
input image(3)[3] wind; input vec3 seed;
strand S(int i) {
    vec3 p = seed + [i, 0, 0];
    output vec3[] track = {p};
    output int number = i;
    update { p += 0.1*(tent ⊛ wind)(p); track = track @ p; if (length(track) == 4) stabilize; }
}
create_collection { S(i) | i in 0..1 }"""


def check_program_that_makes_an_image():
    made = apply("Program", image, "squared", Program=SLOPE, Inputs="gain = 0.5")
    assert made.GetExtent() == image.GetExtent()
    close(made.GetPoint(777), world[777])
    close(values(made, "slope")[squared < 25], (world - centre)[squared < 25], 1e-3)


def check_program_that_makes_lines():
    made = apply("Program", image, Program=TRACKS, Inputs="seed={},{},{}".format(*centre))
    close(points(made), [np.add(centre, [i, 0.3 * step, 0.4 * step]) for i in range(2) for step in range(4)])
    assert made.GetNumberOfLines() == 6
    assert values(made, "number").tolist() == [0] * 4 + [1] * 4


def check_a_mistake_is_reported():
    assert apply("Contour", image, "squared", Expression="|∇G|").GetNumberOfPoints() == 0


for name, check in list(globals().items()):
    if name.startswith("check_"):
        check()
        print(name, flush=True)
