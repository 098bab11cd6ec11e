"""Reads DICOM slices as a volume, through pydicom."""

import glob
import itertools
import math
import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import FileError

# Positions are decimal text, often with few digits. This share of a gap still counts as the same place.
TOLERANCE = 0.02
# As in the engine, compressed pixels may take this many bytes, and that many more for each byte of their file.
ALLOWANCE, MOST_EXPANSION = 64 << 20, 1 << 15
# Resampling makes at most this many slices for each that there is.
MOST_RESAMPLING = 100


def _is_dicom(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(132)[128:] == b"DICM"
    except OSError:
        return False


def find_files(name: str) -> list[Path]:
    """The DICOM files that `path` stands for. A disc keeps them in folders below its DICOMDIR."""
    if not os.path.isdir(name):
        files = [name] if os.path.exists(name) else glob.glob(name)
    else:
        files = [file for file in glob.glob("*", root_dir=name) if os.path.isfile(os.path.join(name, file))]
        if "DICOMDIR" in files:
            files = glob.glob("**", root_dir=name, recursive=True)
        files = [os.path.join(name, file) for file in files]
    return sorted(Path(file) for file in files if os.path.isfile(file) and _is_dicom(Path(file)))


@dataclass
class _Slice:
    file: Path
    frame: int | None  # in a file that has several
    position: NDArray[np.float64]
    steps: NDArray[np.float64]  # two rows: from one column to the next, and from one row to the next
    thickness: float
    slope: float
    intercept: float
    turn: tuple[float, ...]  # orders the slices that share a position

    def __post_init__(self) -> None:
        if not (np.abs([*self.position, *self.steps.flat, self.thickness, self.slope, self.intercept]) < 1e30).all():
            raise ValueError("its position, orientation, spacing or rescaling holds an impossible number")


def _frame_value(header: Any, frame: int, group: str, name: str, default: Any = None) -> Any:
    """A file with several frames keeps their attributes in groups, for each frame or for all."""
    places = [
        *header.get("PerFrameFunctionalGroupsSequence", [])[frame : frame + 1],
        *header.get("SharedFunctionalGroupsSequence", []),
    ]
    for holder in [*(item for place in places for item in place.get(group, [])), header]:
        if holder.get(name) not in (None, ""):
            return holder.get(name)
    return default


def _count_frames(file: Path, header: Any) -> int:
    """Once the file has proved long enough for them, since pydicom's decoders allocate what the header claims."""
    count, size = int(header.get("NumberOfFrames") or 1), file.stat().st_size
    sizes = [int(header.get(name) or 1) for name in ("Rows", "Columns", "SamplesPerPixel", "BitsAllocated")]
    if not 0 < count <= size / 8 or count * math.prod(sizes) / 8 > ALLOWANCE + MOST_EXPANSION * size:
        raise ValueError(f"its {size} bytes cannot hold {count} frames of {sizes[1]}×{sizes[0]} pixels")
    return count


def _slices_in(file: Path, header: Any, is_alone: bool) -> Iterator[_Slice]:
    count = _count_frames(file, header)
    for frame in range(count):

        def value(group: str, name: str, default: Any = None, frame: int = frame) -> Any:
            return _frame_value(header, frame, f"{group}Sequence", name, default)

        position = value("PlanePosition", "ImagePositionPatient")
        if position is None and not is_alone:
            raise ValueError("it has no ImagePositionPatient, so its place in the volume is unknown")
        directions = np.array(value("PlaneOrientation", "ImageOrientationPatient", [1, 0, 0, 0, 1, 0]), float)
        directions = directions.reshape(2, 3)
        between_rows, between_columns = map(float, value("PixelMeasures", "PixelSpacing", [1, 1]))
        thickness = value("PixelMeasures", "SpacingBetweenSlices") or value("PixelMeasures", "SliceThickness") or 1
        origin = np.array([0, 0, 0] if position is None else position, float).reshape(3)
        if count > 1 and (position is None or "PerFrameFunctionalGroupsSequence" not in header):
            offsets = header.get("GridFrameOffsetVector")  # of radiotherapy doses
            origin += np.cross(*directions) * (offsets[frame] - offsets[0] if offsets else frame * float(thickness))
        times = ("TemporalPositionIdentifier", "AcquisitionNumber", "EchoNumbers", "InstanceNumber")
        yield _Slice(
            file,
            frame if count > 1 else None,
            origin,
            directions * [[between_columns], [between_rows]],
            abs(float(thickness)),
            float(value("PixelValueTransformation", "RescaleSlope", header.get("DoseGridScaling") or 1)),
            float(value("PixelValueTransformation", "RescaleIntercept", 0)),
            (*(float(header.get(name) or 0) for name in times), frame),
        )


def _choose_series(headers: dict[Path, Any], wanted: int | str | None) -> list[Path]:
    groups = defaultdict(list)
    for file, header in headers.items():
        if "Rows" in header:
            groups[header.get("SeriesInstanceUID")].append(file)
        elif "Image Storage" in getattr(header.file_meta.get("MediaStorageSOPClassUID"), "name", "Image Storage"):
            raise FileError(f"{file.name}: it is truncated, and has no picture")
    if not groups:
        raise FileError("its DICOM files hold no pictures")

    def names(files: list[Path]) -> list[str]:
        return [
            str(headers[files[0]].get(name, "")) for name in ("SeriesNumber", "SeriesDescription", "SeriesInstanceUID")
        ]

    fitting = [files for files in groups.values() if wanted is None or str(wanted) in names(files)]
    if len(fitting) == 1:
        return fitting[0]
    listing = "".join("\n  {} {!r} {}: {} files".format(*names(files), len(files)) for files in groups.values())
    problem = f"it holds {len(fitting)} series" if fitting else f"it holds no series {wanted!r}"
    raise FileError(f"{problem}; load one with series= its number, description or UID:{listing}")


def _arrange(slices: list[_Slice]) -> list[list[_Slice]]:
    """By position along the normal, and within each position by time."""
    first = slices[0]
    for other in slices:
        if not np.allclose(other.steps, first.steps, rtol=0, atol=1e-3 * np.abs(first.steps).max()):
            raise FileError(f"{first.file.name} and {other.file.name} differ in orientation or pixel spacing")
    normal = _normal(first)
    places: list[list[_Slice]] = []
    for one in sorted(slices, key=lambda each: float(each.position @ normal)):
        if not places or (one.position - places[-1][0].position) @ normal > 1e-3 * one.thickness:
            places.append([])
        places[-1].append(one)
    fullest = max(places, key=len)
    if any(len(place) != len(fullest) for place in places):
        raise FileError(f"{fullest[0].file.name} and {fullest[1].file.name} share a position, unlike other slices")
    return [sorted(place, key=lambda each: each.turn) for place in places]


def _normal(one: _Slice) -> NDArray[np.float64]:
    normal = np.cross(*one.steps)
    if not np.linalg.norm(normal) > 0:
        raise FileError(f"{one.file.name}: its orientation is singular")
    return np.asarray(normal / np.linalg.norm(normal), float)


def _find_step(firsts: list[_Slice], resample: bool) -> tuple[NDArray[np.float64], NDArray[np.float64] | None]:
    """From one slice to the next, which under a tilted gantry is not along their normal. If the gaps are uneven, also
    where the slices lie, counted in those steps."""
    if len(firsts) == 1:
        return _normal(firsts[0]) * firsts[0].thickness, None
    offsets = np.array([one.position for one in firsts]) - firsts[0].position
    heights = offsets @ _normal(firsts[0])
    gaps, shares = np.diff(heights), heights / heights[-1]
    astray = np.linalg.norm(offsets - np.outer(shares, offsets[-1]), axis=1)
    if astray.max() > TOLERANCE * np.median(gaps):
        raise FileError(
            f"{firsts[astray.argmax()].file.name} lies {astray.max():.3g} mm off the line of the other slices"
        )
    if np.abs(shares * len(gaps) - np.arange(len(firsts))).max() <= TOLERANCE:
        return offsets[-1] / len(gaps), None
    if not resample:
        odd = int(np.abs(gaps - np.median(gaps)).argmax())
        raise FileError(
            f"the gaps between slices are uneven, from {gaps.min():.4g} to {gaps.max():.4g} mm: see "
            f"{firsts[odd].file.name} and {firsts[odd + 1].file.name}. If none is missing, resample=True evens them"
        )
    count = round(heights[-1] / max(gaps.min(), np.median(gaps) / 10))
    if count > MOST_RESAMPLING * len(firsts):
        raise FileError(f"{firsts[gaps.argmax() + 1].file.name} lies {gaps.max():.4g} mm from the slice before it")
    return offsets[-1] / count, shares * count


def _sample_type(stored: np.dtype[Any], bits: int, slices: list[_Slice]) -> np.dtype[Any]:
    """Rescaled samples stay integers where they can, as Hounsfield units do."""
    if all(one.slope == 1 and one.intercept == 0 for one in slices):
        return stored.newbyteorder("=")
    if stored.kind == "f" or any(one.slope % 1 or one.intercept % 1 for one in slices):
        return np.dtype(np.float32 if stored.itemsize <= 2 else np.float64)
    ends = (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) if stored.kind == "i" else (0, 2**bits - 1)
    values = [one.slope * end + one.intercept for one in slices for end in ends]
    fitting = (
        kind for kind in (np.int16, np.int32) if np.iinfo(kind).min <= min(values) and max(values) <= np.iinfo(kind).max
    )
    return np.dtype(next(fitting, np.float64))


def _read_samples(places: list[list[_Slice]], pydicom: Any) -> NDArray[Any]:
    """By time, position, row and column, and then colour."""
    by_file = defaultdict(list)
    for position, place in enumerate(places):
        for time, one in enumerate(place):
            by_file[one.file].append((time, position, one))
    volume = None
    for file, members in by_file.items():
        try:
            dataset = pydicom.dcmread(file)
            pixels, bits = dataset.pixel_array, int(dataset.get("BitsStored") or 0)
        except Exception as error:  # pydicom and its decoders raise all kinds
            raise FileError(f"{file.name}: cannot decode its pixels: {error}") from None
        if members[0][2].frame is None and pixels.ndim > 2 + (dataset.get("SamplesPerPixel") != 1):
            raise FileError(f"{file.name}: it has {len(pixels)} frames of pixels, but its header tells of one")
        for time, position, one in members:
            plane = pixels if one.frame is None else pixels[one.frame]
            if volume is None:
                kind = _sample_type(plane.dtype, bits, list(itertools.chain(*places)))
                volume, stored = np.empty((len(places[0]), len(places), *plane.shape), kind), plane.dtype
            if plane.shape != volume.shape[2:] or plane.dtype != stored:
                raise FileError(f"{file.name} differs from {next(iter(by_file)).name} in its sizes or its sample type")
            volume[time, position] = (
                plane if (one.slope, one.intercept) == (1, 0) else plane * one.slope + one.intercept
            )
    assert volume is not None
    return volume


def _interpolate(volume: NDArray[Any], heights: NDArray[np.float64]) -> NDArray[Any]:
    even = np.empty((len(volume), round(heights[-1]) + 1, *volume.shape[2:]), np.result_type(volume, np.float32))
    for index, place in enumerate(np.interp(np.arange(even.shape[1]), heights, np.arange(len(heights)))):
        below = min(int(place), len(heights) - 2)
        even[:, index] = volume[:, below] * (below + 1 - place) + volume[:, below + 1] * (place - below)
    return even


def read(files: list[Path], series: int | str | None, resample: bool) -> tuple[NDArray[Any], NDArray[np.float64]]:
    """The samples by column, row, slice and perhaps time, and their affine into LPS space."""
    try:
        import pydicom
    except ImportError:
        raise FileError("reading DICOM needs pydicom: pip install pydicom") from None
    headers = {}
    slices: list[_Slice] = []
    try:
        for file in files:
            headers[file] = pydicom.dcmread(file, stop_before_pixels=True)
        chosen = _choose_series(headers, series)
        for file in chosen:
            slices += _slices_in(file, headers[file], len(chosen) == 1)
    except FileError:
        raise
    except Exception as error:
        raise FileError(f"{file.name}: {error}") from None
    places = _arrange(slices)
    step, heights = _find_step([place[0] for place in places], resample)
    volume = _read_samples(places, pydicom)
    if heights is not None:
        volume = _interpolate(volume, heights)
    samples = volume.transpose(3, 2, 1, 0, *range(4, volume.ndim))
    dim = 4 if len(volume) > 1 else 3
    affine = np.eye(dim + 1)
    affine[:3, :3], affine[:3, dim] = np.transpose([*places[0][0].steps, step]), places[0][0].position
    return (samples if dim == 4 else samples[:, :, :, 0]), affine
