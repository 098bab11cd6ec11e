"""Diderot's operators as ParaView filters. Load this file with Tools > Manage Plugins; see docs/paraview.md."""

import contextlib
import functools
import importlib.util
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar
from xml.sax.saxutils import escape, quoteattr

import numpy as np
from numpy.typing import NDArray
from paraview.util.vtkAlgorithm import VTKPythonAlgorithmBase, smdomain, smhint, smproperty, smproxy
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonDataModel import vtkDataObject, vtkImageData, vtkPolyData

if not importlib.util.find_spec("diderot"):  # then this may be a checkout
    sys.path.append(str(Path(__file__).resolve().parent.parent / "python"))

import diderot

# ---- VTK's data as Diderot's ----

_SYMMETRIC = [[0, 3, 5], [3, 1, 4], [5, 4, 2]]  # where VTK keeps each entry among six components


def _values(array: Any) -> NDArray[Any]:
    values: NDArray[Any] = vtk_to_numpy(array)
    if values.shape[1:] == (6,):
        return values[:, _SYMMETRIC]
    return values.reshape(-1, 3, 3) if values.shape[1:] == (9,) else values


def image_of(data: Any, array: Any) -> diderot.Image:
    """An array on the points of a vtkImageData, in its place. Only symmetric tensors are copied."""
    values = _values(array)
    samples = values.reshape(*data.GetDimensions()[::-1], *values.shape[1:]).swapaxes(0, 2)
    matrix = data.GetIndexToPhysicalMatrix()
    affine = np.array([[matrix.GetElement(row, column) for column in range(4)] for row in range(4)])
    affine[:, 3] = affine @ [*data.GetExtent()[::2], 1]
    return diderot.Image(samples, affine)


def _point_arrays(data: Any) -> dict[str, Any]:
    points = data.GetPointData()
    arrays = (points.GetArray(index) for index in range(points.GetNumberOfArrays()))
    return {array.GetName(): array for array in arrays if array and array.GetName()}


def _add_array(data: Any, name: str, values: NDArray[Any]) -> None:
    rows = np.ascontiguousarray(values.reshape(len(values), int(np.prod(values.shape[1:]))))
    array = numpy_to_vtk(rows.view(np.uint8) if rows.dtype == bool else rows)
    array.SetName(name)
    data.GetPointData().AddArray(array)


# ---- Properties ----


def _setting(name: str, default: Any, about: str, inside: str = "") -> Any:
    """A property, and the method that stores it in a filter's `given`. Call that method Set and the name."""
    defaults = default if isinstance(default, tuple) else (default,)
    kind = {str: "String", float: "Double", int: "Int", bool: "Int"}[type(defaults[0])]
    text = " ".join(str(int(value) if isinstance(value, bool) else value) for value in defaults)
    inside += '<BooleanDomain name="bool"/>' if isinstance(default, bool) else ""

    def store(self: "_Filter", *values: Any) -> None:
        self.given[name] = values if isinstance(default, tuple) else values[0] or type(default)()
        self.Modified()

    store.__name__ = f"Set{name}"
    return smproperty.xml(
        f'<{kind}VectorProperty name="{name}" command="Set{name}" number_of_elements="{len(defaults)}" '
        f"default_values={quoteattr(text)}>{inside}<Documentation>{escape(about)}</Documentation>"
        f"</{kind}VectorProperty>"
    )(store)


_LINES = '<Hints><Widget type="multi_line"/></Hints>'
_MIDDLE = """
<BoundsDomain name="bounds" mode="normal" default_mode="mid">
  <RequiredProperties><Property name="Input" function="Input"/></RequiredProperties>
</BoundsDomain>"""
_ARRAY = """
<StringVectorProperty name="Array" command="SetInputArrayToProcess" number_of_elements="5" element_types="0 0 0 0 2">
  <ArrayListDomain name="array_list" input_domain_name="point_arrays">
    <RequiredProperties><Property name="Input" function="Input"/></RequiredProperties>
  </ArrayListDomain>
  <Documentation>The array on the points to work on.</Documentation>
</StringVectorProperty>"""

AnyFilter = TypeVar("AnyFilter")


def _filter(label: str, *inputs: str) -> Callable[[AnyFilter], AnyFilter]:
    def declare(cls: AnyFilter) -> AnyFilter:
        for name in (name for base in (_ArrayFilter, _FieldFilter) for name in vars(base) if name[0] != "_"):
            if hasattr(cls, name):  # ParaView sees no inherited property.
                setattr(cls, name, getattr(cls, name))
        cls = smdomain.datatype(dataTypes=list(inputs), composite_data_supported=False)(cls)
        cls = smdomain.xml('<InputArrayDomain name="point_arrays" attribute_type="point" optional="1"/>')(cls)
        cls = smhint.xml('<ShowInMenu category="Diderot"/>')(smproperty.input(name="Input")(cls))
        return smproxy.filter(label=f"Diderot {label}")(cls)  # type: ignore[no-any-return]

    return declare


class _Filter(VTKPythonAlgorithmBase):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(nInputPorts=1, nOutputPorts=1, inputType="vtkDataSet", outputType="vtkPolyData")
        self.given: dict[str, Any] = {}

    def make(self, data: Any) -> Any:
        raise NotImplementedError

    def RequestData(self, request: Any, inputs: Any, outputs: Any) -> int:
        try:
            made = self.make(vtkDataObject.GetData(inputs[0]))
        except (diderot.Error, ValueError) as error:  # the user's, so with no traceback
            print(f"{type(self).__name__}: {error}", file=sys.stderr)
            return 0
        vtkDataObject.GetData(outputs).ShallowCopy(made)
        return 1


class _ArrayFilter(_Filter):
    @smproperty.xml(_ARRAY)  # type: ignore[untyped-decorator]
    def chosen_array(self, data: Any) -> Any:
        name = self.GetInputArrayInformation(0).Get(vtkDataObject.FIELD_NAME())
        array = data.GetPointData().GetArray(name) if name else data.GetPointData().GetScalars()
        if array is None:
            raise ValueError("choose an array on the points; Cell Data to Point Data moves one there")
        return array


class _FieldFilter(_ArrayFilter):
    SetExpression = _setting(
        "Expression", "", "A field to work on, in which the array is F, such as |∇F|. Other arrays go by their names."
    )
    SetKernel = _setting("Kernel", "bspln3", "Reconstructs the arrays in an expression.")
    SetPrefilter = _setting("Prefilter", False, "Makes a B-spline pass through the samples.")
    SetSigma = _setting("Sigma", 0.0, "First smooths the arrays in an expression with a Gaussian of this width.")

    def source(self, data: Any) -> Any:
        """The chosen array's image, or the field of the expression."""
        image, expression = image_of(data, self.chosen_array(data)), self.given["Expression"].strip()
        if not expression:
            return image
        words = set(re.findall(r"[A-Za-z]\w*", expression, re.ASCII))
        images = {name: image_of(data, array) for name, array in _point_arrays(data).items() if name in words - {"F"}}
        fields: dict[str, Any] = {
            name: diderot.field(
                named, self.given["Kernel"], prefilter=self.given["Prefilter"], sigma=self.given["Sigma"] or None
            )
            for name, named in {"F": image, **images}.items()
        }
        return diderot.derive(expression, **fields)


def _carried(data: Any) -> dict[str, Any]:
    arrays = _point_arrays(data)
    return {name: image_of(data, arrays[name]).array for name in arrays if name not in ("value", "level", "Normals")}


# ---- Operators ----


@_filter("Contour", "vtkImageData")
class DiderotContour(_FieldFilter):
    """Isosurfaces of an array or of a field expression."""

    SetLevels = _setting("Levels", "0", "The values to contour at, between commas.")

    def make(self, data: Any) -> Any:
        levels = [float(level) for level in self.given["Levels"].replace(",", " ").split()]
        return diderot.contour(self.source(data), levels, carry=_carried(data)).to_vtk()


@_filter("Cut", "vtkImageData")
class DiderotCut(_FieldFilter):
    """Where a plane meets the image."""

    SetNormal = _setting("Normal", (0.0, 0.0, 1.0), "Of the plane.")
    SetOrigin = _setting("Origin", (0.0, 0.0, 0.0), "A point of the plane.", inside=_MIDDLE)

    def make(self, data: Any) -> Any:
        return diderot.cut(self.source(data), self.given["Normal"], self.given["Origin"], carry=_carried(data)).to_vtk()


@_filter("Threshold", "vtkImageData")
class DiderotThreshold(_FieldFilter):
    """The surface around the cells whose corners all lie in a range."""

    SetRange = _setting("Range", (0.0, 1.0), "The least and the greatest value that pass.")

    def make(self, data: Any) -> Any:
        return diderot.threshold(self.source(data), *self.given["Range"], carry=_carried(data)).to_vtk()


@_filter("Glyphs", "vtkImageData", "vtkPointSet")
class DiderotGlyphs(_FieldFilter):
    """Arrows for vectors, ellipsoids for tensors and balls for scalars."""

    SetStep = _setting("Step", 0, "Of an image, every this many points get a glyph; 0 picks a few thousand.")
    SetScale = _setting("Scale", 0.0, "The length of a unit of value; with 0 the largest glyph just fits.")

    def make(self, data: Any) -> Any:
        if isinstance(data, vtkImageData):
            return diderot.glyphs(self.source(data), step=self.given["Step"], scale=self.given["Scale"]).to_vtk()
        if self.given["Expression"].strip():
            raise ValueError("an expression needs an image")
        return diderot.glyphs(_values(self.chosen_array(data)), _points(data), scale=self.given["Scale"]).to_vtk()


def _points(data: Any) -> NDArray[Any]:
    return _values(data.GetPoints().GetData()) if data.GetNumberOfPoints() else np.empty((0, 3))


@_filter("Halos", "vtkPointSet")
class DiderotHalos(_Filter):
    """Friends-of-friends halos."""

    SetLinkingLength = _setting("LinkingLength", 1.0, "Points at most this far apart are in one halo.")
    SetMinimumSize = _setting("MinimumSize", 1, "Smaller halos are left out, and their points get the label -1.")
    SetPeriods = _setting("Periods", (0.0, 0.0, 0.0), "The length after which each axis repeats, or 0.")
    SetCenters = _setting("Centers", False, "Gives a point for each halo, and not the input's points with labels.")

    def make(self, data: Any) -> Any:
        given = self.given
        halos = diderot.halos(
            _points(data), given["LinkingLength"], box=given["Periods"], min_size=given["MinimumSize"]
        )
        if given["Centers"]:
            return halos.to_vtk()
        made = diderot.Mesh(_points(data)).to_vtk()
        made.GetPointData().PassData(data.GetPointData())
        _add_array(made, "label", halos.labels)
        return made


@_filter("Extremum Graph", "vtkImageData")
class DiderotExtremumGraph(_FieldFilter):
    """Maxima or minima, the saddles between them, and the arcs that join them."""

    SetMinima = _setting("Minima", False, "Finds minima in place of maxima.")
    SetPersistence = _setting("Persistence", "5%", "Merges extrema that stand out by this or less. May be empty.")
    SetPaths = _setting("Paths", True, "Lets arcs follow their paths through the grid.")

    def make(self, data: Any) -> Any:
        kind, persistence = "min" if self.given["Minima"] else "max", self.given["Persistence"].strip() or None
        return diderot.extremum_graph(self.source(data), kind, persistence, paths=self.given["Paths"]).mesh().to_vtk()


# ---- Programs ----


@functools.lru_cache(maxsize=16)
def _compile(source: str) -> diderot.Program:
    return diderot.compile(source)


def _gives_image(program: diderot.Program) -> bool:
    return program.grid_rank > 1 and not any(output.is_dynamic for output in program.outputs.values())


def _flattened(image: diderot.Image) -> diderot.Image:
    if image.shape[2] != 1:
        raise ValueError("the program wants a 2-D image, but the input has several layers along z")
    return diderot.Image(image.array[:, :, 0], image.affine[np.ix_([0, 1, 3], [0, 1, 3])])


def _as_image_data(data: Any, outputs: dict[str, Any], rank: int) -> Any:
    made = vtkImageData()
    made.ShallowCopy(data)
    for name, values in outputs.items():
        if (1, *values.shape[:rank])[-3:] != data.GetDimensions()[::-1]:
            raise ValueError(
                f"the grid of strands has the sizes {values.shape[:rank]}, but must have those of the image with the "
                f"last axis first, {data.GetDimensions()[::-1]}"
            )
        _add_array(made, name, np.asarray(values).reshape(-1, *values.shape[rank:]))
    return made


def _as_poly_data(program: diderot.Program, outputs: dict[str, Any]) -> Any:
    """The first output of vectors has the points: one for each strand, or a line of them."""
    vectors = [about for about in program.outputs.values() if about.kind == "real" and about.shape in ((2,), (3,))]
    if not vectors:
        raise ValueError("a program that makes no image needs an output of type vec2 or vec3, or a sequence of them")
    first = max(vectors, key=lambda about: about.is_dynamic)
    places = outputs.pop(first.name)
    strands = np.arange(len(places))
    if first.is_dynamic:
        strands = np.repeat(np.arange(len(places.offsets) - 1), np.diff(places.offsets))
        (starts,) = np.nonzero(strands[:-1] == strands[1:])
        made = diderot.Mesh(places.values, lines=np.column_stack([starts, starts + 1])).to_vtk()
    else:
        made = diderot.Mesh(places).to_vtk()
    for name, values in outputs.items():
        if not program.outputs[name].is_dynamic:
            _add_array(made, name, np.asarray(values).reshape(-1, *program.outputs[name].shape)[strands])
        elif first.is_dynamic and np.array_equal(values.offsets, places.offsets):
            _add_array(made, name, values.values)
    return made


@_filter("Program", "vtkImageData")
class DiderotProgram(_ArrayFilter):
    """Runs a Diderot program on the image."""

    SetProgram = _setting("Program", "", "Its source. The first image that it takes is the chosen array.", _LINES)
    SetInputs = _setting("Inputs", "", "NAME=VALUE on each line. An image may be an array's name or a file.", _LINES)

    def FillOutputPortInformation(self, port: int, information: Any) -> int:
        information.Set(vtkDataObject.DATA_TYPE_NAME(), "vtkDataSet")
        return 1

    def RequestDataObject(self, request: Any, inputs: Any, outputs: Any) -> int:
        kind = vtkImageData
        with contextlib.suppress(diderot.Error):  # It is reported when the data is wanted.
            kind = vtkImageData if _gives_image(_compile(self.given.get("Program", ""))) else vtkPolyData
        if not isinstance(vtkDataObject.GetData(outputs), kind):
            outputs.GetInformationObject(0).Set(vtkDataObject.DATA_OBJECT(), kind())
        return 1

    def _inputs(self, program: diderot.Program, data: Any) -> dict[str, Any]:
        lines = [line.partition("=") for line in self.given["Inputs"].splitlines() if line.strip()]
        inputs: dict[str, Any] = {name.strip(): value.strip() for name, _, value in lines}
        images = [about for about in program.inputs.values() if about.kind == "image"]
        for about in images:
            array = _point_arrays(data).get(inputs.get(about.name, about.name))
            if array is None and about is images[0] and about.name not in inputs:
                array = self.chosen_array(data)
            if array is not None:
                image = image_of(data, array)
                inputs[about.name] = image = _flattened(image) if about.dim == 2 else image
                if "indexToWorld" in program.inputs:
                    inputs.setdefault("indexToWorld", image.affine)
        return inputs

    def make(self, data: Any) -> Any:
        if not self.given["Program"].strip():
            return data
        program = _compile(self.given["Program"])
        outputs = dict(program.run(self._inputs(program, data)))
        return (
            _as_image_data(data, outputs, program.grid_rank)
            if _gives_image(program)
            else _as_poly_data(program, outputs)
        )
