"""Folders of DICOM slices, which hold a linear function of the patient's coordinates."""

import diderot
import numpy as np
import pytest
import SimpleITK
from harness import Diderot
from pydicom import Dataset
from pydicom.dataset import FileMetaDataset
from pydicom.uid import CTImageStorage, ExplicitVRLittleEndian, generate_uid

pytestmark = pytest.mark.unsanitized

ACROSS, DOWN = np.array([2, 2, -1]) / 3, np.array([-1, 2, 2]) / 3
NORMAL = np.cross(ACROSS, DOWN)
ORIGIN = np.array([-7.0, -6, -2])


def linear(points):
    return 100 + np.asarray(points) @ [2, -3, 5]


def stored_values(position, slope, intercept):
    rows, columns = np.indices((6, 7))
    values = linear(position + 3 * columns[..., None] * ACROSS + 6 * rows[..., None] * DOWN)
    return np.round((values - intercept) / slope).astype("<u2")


def write_slice(path, position, series=1, slope=1, intercept=-1024, **more):
    header = Dataset()
    header.file_meta = FileMetaDataset()
    header.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    header.update(
        {
            "SOPClassUID": CTImageStorage,
            "SOPInstanceUID": generate_uid(),
            "Modality": "CT",
            "SeriesInstanceUID": f"1.2.3.{series}",
            "SeriesNumber": series,
            "SeriesDescription": f"scan {series}",
            "ImagePositionPatient": [f"{x:.6f}" for x in position],
            "ImageOrientationPatient": [f"{x:.9f}" for x in (*ACROSS, *DOWN)],
            "PixelSpacing": [6, 3],
            "RescaleSlope": slope,
            "RescaleIntercept": intercept,
        }
    )
    header.set_pixel_data(stored_values(position, slope, intercept), "MONOCHROME2", 12)
    header.update(more)
    header.save_as(path, enforce_file_format=True)


def write_series(folder, heights=(0, 3, 6, 9, 12), step=NORMAL, series=1, **more):
    """Neither names nor instance numbers follow the positions."""
    for name, height in zip((3, 0, 4, 1, 2), heights, strict=False):
        write_slice(folder / f"IM{series}{name}", ORIGIN + height * step, series, InstanceNumber=name, **more)
    return folder


def assert_linear(image, signs=(1, 1, 1)):
    positions = np.moveaxis(np.indices(image.shape), 0, -1) @ image.affine[:3, :3].T + image.affine[:3, 3]
    np.testing.assert_allclose(image.array, linear(positions * signs), atol=1e-3)


def test_agrees_with_simpleitk(tmp_path):
    (write_series(tmp_path) / "notes.txt").write_text("not a slice")
    image = diderot.load(tmp_path)
    assert (image.shape, image.array.dtype, image.space) == ((7, 6, 5), np.int16, "LPS")
    assert_linear(image)
    theirs = diderot.Image(SimpleITK.ReadImage(SimpleITK.ImageSeriesReader.GetGDCMSeriesFileNames(str(tmp_path))))
    np.testing.assert_array_equal(image.array, theirs.array)
    np.testing.assert_allclose(image.affine, theirs.affine, atol=1e-5)


def test_folders_in_a_sweep(tmp_path):
    program = diderot.compile("""#version 2.0
        input image(3)[] vol;
        strand S(int i) { output real value = (tent ⊛ vol)([-1.3, -2.2, 3.1]); update { stabilize; } }
        create_array { S(i) | i in 0..0 }""")
    folder = tmp_path / "scan"
    folder.mkdir()
    write_series(folder)
    for number, vary in enumerate([{"vol": [folder]}, {"vol": str(folder)}]):
        (case,) = diderot.sweep(program, tmp_path / str(number), vary, format="npy", options={"space": "RAS"})
        assert case.inputs == {"vol": str(folder)}
        assert np.load(case.files[0]) == pytest.approx(linear([1.3, 2.2, 3.1]), abs=1e-3)


def test_a_folder_is_an_input_in_any_space(tmp_path):
    program = diderot.compile("""#version 2.0
        input image(3)[] vol;
        strand S(int i) { output real value = (tent ⊛ vol)([-1.3, -2.2, 3.1]); update { stabilize; } }
        create_array { S(i) | i in 0..0 }""")
    out = program.run(vol=write_series(tmp_path), options={"space": "RAS"})
    assert program.run(vol=tmp_path / "IM*", options={"space": "RAS"})["value"] == out["value"]
    assert out["value"][0] == pytest.approx(111.5)
    assert_linear(diderot.load(tmp_path, space="RAS"), (-1, -1, 1))


def test_a_tilted_gantry_shears_the_volume(tmp_path):
    image = diderot.load(write_series(tmp_path, step=NORMAL + DOWN))
    np.testing.assert_allclose(image.affine[:3, 2], 3 * (NORMAL + DOWN), atol=1e-5)
    assert_linear(image)


def test_each_slice_has_its_own_rescaling(tmp_path):
    for n in range(3):
        write_slice(tmp_path / f"{n}.dcm", ORIGIN + 3 * n * NORMAL, slope=0.5**n, intercept=-20 * n)
    assert_linear(diderot.load(tmp_path))


def test_several_series_need_a_choice(tmp_path):
    write_series(write_series(tmp_path), (0, 3), series=2)
    with pytest.raises(diderot.FileError, match=r"2 series(?s:.*)2 'scan 2' 1.2.3.2: 2 files"):
        diderot.load(tmp_path)
    assert [diderot.load(tmp_path, series=name).shape[2] for name in (1, "scan 2", "1.2.3.2")] == [5, 2, 2]


def test_uneven_gaps_are_refused_or_resampled(tmp_path):
    write_series(tmp_path, (0, 3, 6, 12, 15))
    with pytest.raises(diderot.FileError, match="uneven, from 3 to 6 mm: see IM14 and IM11"):
        diderot.load(tmp_path)
    image = diderot.load(tmp_path, resample=True)
    assert image.shape == (7, 6, 6)
    assert_linear(image)


def test_repeated_positions_are_times(tmp_path):
    for time, n in np.ndindex(2, 3):
        more = {"TemporalPositionIdentifier": time + 1, "RescaleIntercept": -1024 + 50 * time}
        write_slice(tmp_path / f"{n}{1 - time}.dcm", ORIGIN + 3 * n * NORMAL, **more)
    image = diderot.load(tmp_path)
    assert image.shape == (7, 6, 3, 2)
    assert np.all(np.diff(image.array) == 50)
    (tmp_path / "00.dcm").unlink()
    with pytest.raises(diderot.FileError, match="share a position"):
        diderot.load(tmp_path)


def test_frames_of_one_file(tmp_path):
    positions = [ORIGIN + height * NORMAL for height in (6, 0, 3)]
    groups = [Dataset() for _ in positions]
    for group, position in zip(groups, positions, strict=True):
        group.PlanePositionSequence = [Dataset()]
        group.PlanePositionSequence[0].ImagePositionPatient = [f"{x:.6f}" for x in position]
    pixels = np.stack([stored_values(position, 1, -1024) for position in positions]).tobytes()
    write_slice(
        tmp_path / "all.dcm", ORIGIN, NumberOfFrames=3, PixelData=pixels, PerFrameFunctionalGroupsSequence=groups
    )
    image = diderot.load(tmp_path / "all.dcm")
    assert image.shape == (7, 6, 3)
    assert_linear(image)


@pytest.mark.parametrize(("kept", "cause"), [(-10, "IM14: cannot decode its pixels"), (400, "IM14: .*no picture")])
def test_a_truncated_slice_is_named(tmp_path, kept, cause):
    victim = write_series(tmp_path) / "IM14"
    victim.write_bytes(victim.read_bytes()[:kept])
    with pytest.raises(diderot.FileError, match=cause):
        diderot.load(tmp_path)


def test_the_command_says_how_to_convert(tmp_path):
    result = Diderot(tmp_path).command("info", write_series(tmp_path), status=1)
    assert 'diderot.save(diderot.load("FOLDER"), "scan.nrrd")' in result.stderr


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"NumberOfFrames": 2**31 - 1}, "cannot hold 2147483647 frames"),
        ({"NumberOfFrames": -1}, "cannot hold -1 frames"),
        ({"Rows": 65535, "Columns": 65535}, "cannot hold 1 frames of 65535×65535"),
        ({"Rows": 3}, "2 frames of pixels"),
        ({"ImagePositionPatient": ["1e300", "0", "0"]}, "impossible number"),
        ({"RescaleSlope": "1e999"}, "impossible number"),
        ({"ImagePositionPatient": [f"{x:.3f}" for x in ORIGIN + 3e9 * NORMAL]}, "mm from the slice before"),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_a_header_is_not_trusted(tmp_path, fields, cause):
    write_slice(write_series(tmp_path, (0, 3, 6, 9)) / "last", ORIGIN + 12 * NORMAL, **fields)
    with pytest.raises(diderot.FileError, match=f"last.*{cause}"):
        diderot.load(tmp_path, resample=True)


@pytest.mark.parametrize("rounds", [40, pytest.param(5000, marks=pytest.mark.slow)])
@pytest.mark.filterwarnings("ignore")
def test_random_damage_gives_a_volume_or_an_error_of_ours(tmp_path, rounds):
    write_slice(tmp_path / "a", ORIGIN)
    write_slice(tmp_path / "b", ORIGIN + 3 * NORMAL, SOPInstanceUID="1.2.3", NumberOfFrames=1, SliceThickness=3)
    whole, random, refused = (tmp_path / "b").read_bytes(), np.random.default_rng(4), 0
    for attempt in range(rounds):
        damaged = bytearray(whole)
        for place in random.integers(132, len(whole), 1 + attempt % 4):
            damaged[place] = random.choice([*b"0919-e.\\", 0, 255, random.integers(256)])
        (tmp_path / "b").write_bytes(damaged)
        try:
            assert np.isfinite(diderot.load(tmp_path / ("b" if attempt % 2 else ""), resample=True).affine).all()
        except diderot.FileError:
            refused += 1
    assert 0 < refused < rounds
