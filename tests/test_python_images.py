"""Arrays and images pass into the Python package without a copy, and keep their coordinates."""

import array
import pickle
import weakref

import diderot
import nrrd
import numpy as np
import pytest

pytestmark = pytest.mark.unsanitized

AFFINE = np.array([[0, -1.6, 0.6, 10], [2, 0, 0, -20], [0, 1.2, 0.8, 5], [0, 0, 0, 1]])
SAMPLES = np.random.default_rng(1).integers(0, 200, (4, 5, 6)).astype(np.int16)
INDICES = np.array([[1, 2, 3], [2, 1, 4], [2, 3, 1]])
POINTS = INDICES @ AFFINE[:3, :3].T + AFFINE[:3, 3]
EXPECTED = SAMPLES[tuple(INDICES.T)]


def sampler(dim=3, shape=""):
    return diderot.compile(f"""#version 2.0
        input image({dim})[{shape}] vol;
        input {f"vec{dim}" if dim > 1 else "real"}[] points;
        strand S(int n) {{ output tensor[{shape}] value = (nearest ⊛ clamp(vol))(points[n]); update {{ stabilize; }} }}
        create_array {{ S(n) | n in 0..length(points) - 1 }}""")


@pytest.fixture(scope="module")
def program():
    return sampler()


class OnlyDLPack:
    def __init__(self, samples):
        self._samples = samples

    def __dlpack__(self, **arguments):
        return self._samples.__dlpack__(**arguments)

    def __dlpack_device__(self):
        return self._samples.__dlpack_device__()


@pytest.mark.parametrize(
    ("layout", "offer"),
    [
        (np.copy, np.asarray),
        (np.asfortranarray, np.asarray),
        (lambda a: np.repeat(a, 2, axis=1)[:, ::2], np.asarray),
        (lambda a: a[::-1, :, ::-1].copy()[::-1, :, ::-1], np.asarray),
        (np.copy, memoryview),
        (np.asfortranarray, OnlyDLPack),
        (np.copy, diderot.Image),
    ],
    ids=["C", "Fortran", "strided", "reversed", "buffer", "DLPack", "Image"],
)
def test_the_engine_reads_the_callers_memory(program, layout, offer):
    samples, world = layout(SAMPLES), program.world()
    world["vol"], world["points"] = offer(samples), INDICES
    samples += 1  # a copy would miss this
    world.start()
    world.run()
    assert world.output().tolist() == (EXPECTED + 1).tolist()


@pytest.mark.parametrize("dtype", ["?", "u1", "i8", "f2", "f8", ">i2", ">f4"])
def test_sample_types(program, dtype):
    assert program.run(vol=SAMPLES.astype(dtype), points=INDICES)["value"].tolist() == EXPECTED.astype(dtype).tolist()


def test_other_buffers():
    line = sampler(1)
    for samples in (b"\3\5\7", array.array("f", [3, 5, 7]), [3, 5, 7], np.ma.array([3, 5, 7])):
        assert line.run(vol=samples, points=[2, 0])["value"].tolist() == [7, 3]
    with pytest.raises(diderot.InputError, match="masked"):
        line.run(vol=np.ma.masked_equal([3, 5, 7], 5), points=[0])


def test_edits_are_seen_where_the_engine_keeps_a_copy():
    vectors, world = np.zeros((3, 2), order="F"), sampler(1, "2").world()
    image = diderot.Image(vectors)
    world["points"] = [1]
    for level in (4, 9):
        vectors[1] = level
        world["vol"] = image
        world.start()
        assert world.output().tolist() == [[level, level]]


def test_a_world_keeps_its_images_for_as_long_as_it_needs_them(program):
    samples, world = SAMPLES.copy(), program.world()
    alive = weakref.ref(samples)
    world["vol"], world["points"] = samples, INDICES
    world.start()
    del samples
    world["vol"] = np.zeros((2, 2, 2), np.int16)
    assert alive() is not None
    assert world.output().tolist() == EXPECTED.tolist()
    del world
    assert alive() is None


def test_images_save_load_and_pickle(program, tmp_path):
    path = tmp_path / "scan.nrrd"
    diderot.save(diderot.Image(SAMPLES, AFFINE, "RAS"), path)
    samples, header = nrrd.read(str(path))
    assert (samples == SAMPLES).all()
    assert header["space directions"] == pytest.approx(AFFINE[:3, :3].T)
    for image in (pickle.loads(pickle.dumps(diderot.load(path))), diderot.Image(diderot.load(path, mmap=True))):
        assert (np.asarray(image) == SAMPLES).all()
        assert (image.affine, image.space) == (pytest.approx(AFFINE), "RAS")
    assert diderot.load(path, space="LPS").affine == pytest.approx(np.diag([-1, -1, 1, 1]) @ AFFINE)
    assert image.bounds == pytest.approx(np.array([[3.6, -20, 5], [13, -14, 13.8]]))
    assert program.run(vol=path, points=POINTS)["value"].tolist() == EXPECTED.tolist()


def test_bad_images(program, tmp_path):
    with pytest.raises(diderot.FileError, match="missing"):
        diderot.load(tmp_path / "missing.nrrd")
    with pytest.raises(diderot.ArgumentError, match="square"):
        diderot.Image(SAMPLES, AFFINE[:3])
    with pytest.raises(diderot.InputError, match="'vol'"):
        program.run(vol=SAMPLES[0], points=POINTS)


def simpleitk_image(samples):
    sitk = pytest.importorskip("SimpleITK")
    image = sitk.GetImageFromArray(np.swapaxes(samples, 0, 2), isVector=samples.ndim > 3)
    in_lps = np.diag([-1, -1, 1]) @ AFFINE[:3]
    image.SetSpacing([2, 2, 1])
    image.SetDirection((in_lps[:, :3] / [2, 2, 1]).ravel())
    image.SetOrigin(in_lps[:, 3])
    return image


def test_simpleitk(program):
    image = simpleitk_image(SAMPLES)
    points = [image.TransformIndexToPhysicalPoint(index) for index in INDICES.tolist()]
    assert program.run(vol=image, points=points)["value"].tolist() == EXPECTED.tolist()
    assert program.run(vol=image, points=POINTS, options={"space": "RAS"})["value"].tolist() == EXPECTED.tolist()
    assert np.shares_memory(diderot.Image(image).array, pytest.importorskip("SimpleITK").GetArrayViewFromImage(image))
    vectors = np.stack([SAMPLES, -SAMPLES], axis=-1)
    assert (diderot.Image(simpleitk_image(vectors)).array == vectors).all()


def test_nibabel(program, tmp_path):
    nibabel = pytest.importorskip("nibabel")
    image = nibabel.Nifti1Image(SAMPLES, AFFINE)
    assert np.shares_memory(diderot.Image(image).array, SAMPLES)
    in_lps = POINTS * [-1, -1, 1]
    assert program.run(vol=image, points=in_lps, options={"space": "LPS"})["value"].tolist() == EXPECTED.tolist()
    scaled = nibabel.Nifti1Image(SAMPLES[..., None] / 7, AFFINE, dtype=np.int16)
    nibabel.save(scaled, tmp_path / "scaled.nii.gz")
    found = program.run(vol=nibabel.load(tmp_path / "scaled.nii.gz"), points=POINTS)["value"]
    assert found == pytest.approx(EXPECTED / 7, abs=1e-3)


@pytest.mark.parametrize("shape", [(4,), (4, 5), (4, 5, 1), (4, 5, 6), (4, 5, 6, 2)])
@pytest.mark.parametrize("affine", [None, np.diag([-2, 3, 4, 1]), np.diag([2, 3, 4, 1])[[2, 0, 1, 3]], AFFINE])
def test_nibabel_lies_where_its_file_does(tmp_path, shape, affine):
    nibabel = pytest.importorskip("nibabel")
    made = nibabel.Nifti1Image(np.zeros(shape, np.int16), affine)
    if affine is None:
        made.header.set_zooms((2, 3, 4, 5)[: len(shape)])
    nibabel.save(made, tmp_path / "a.nii")
    ours = diderot.load(tmp_path / "a.nii")
    for theirs in map(diderot.Image, (made, nibabel.load(tmp_path / "a.nii"))):
        assert (theirs.shape, theirs.space) == (ours.shape, ours.space)
        assert theirs.affine == pytest.approx(ours.affine, abs=1e-5)


def test_nibabel_components():
    nibabel = pytest.importorskip("nibabel")
    tensors = nibabel.Nifti1Image(np.broadcast_to(np.arange(6.0), (2, 3, 4, 1, 6)), AFFINE)
    assert diderot.Image(tensors).shape == (2, 3, 4, 6)
    tensors.header.set_intent("symmetric matrix", (3,))
    assert diderot.Image(tensors).array[1, 2, 3].tolist() == [[0, 1, 3], [1, 2, 4], [3, 4, 5]]
    colours = np.zeros((2, 3, 4), [(name, "u1") for name in "RGB"], order="F")
    colours[1, 2, 3] = (7, 8, 9)
    assert diderot.Image(nibabel.Nifti1Image(colours, AFFINE)).array[1, 2, 3].tolist() == [7, 8, 9]


def test_nibabel_series_has_a_time_axis():
    nibabel = pytest.importorskip("nibabel")
    series = nibabel.Nifti1Image(np.stack([SAMPLES, -SAMPLES], axis=-1), AFFINE)
    series.header["pixdim"][4], series.header["toffset"] = 2.5, 7
    assert diderot.field(series, "nearest")(np.insert(POINTS, 3, 9.5, axis=1)).tolist() == (-EXPECTED).tolist()
    assert sampler(3, "2").run(vol=series, points=POINTS)["value"][:, 0].tolist() == EXPECTED.tolist()


def test_a_pickled_image_keeps_what_its_file_said(tmp_path):
    header = {
        "kinds": ["3D-symmetric-matrix", "space", "space", "space"],
        "space": "right-anterior-superior",
        "space directions": np.vstack([[np.nan] * 3, np.eye(3)]),
        "measurement frame": np.array([[0, 1, 0], [1, 0, 0], [0, 0, 1]]),
    }
    nrrd.write(str(tmp_path / "dti.nrrd"), np.arange(6.0).reshape(6, 1, 1, 1) * np.ones((2, 2, 2)), header)
    image = pickle.loads(pickle.dumps(diderot.load(tmp_path / "dti.nrrd")))
    found = sampler(3, "3,3").run(vol=image, points=[[0, 0, 0]], options={"space": "RAS"})["value"]
    assert found[0].tolist() == [[3, 1, 4], [1, 0, 2], [4, 2, 5]]


def test_like(tmp_path):
    program = diderot.compile("""#version 2.0
        strand S(int k, int j, int i) { output vec3 index = [i, j, k]; update { stabilize; } }
        create_array { S(k, j, i) | k in 0..5, j in 0..4, i in 0..3 }""")
    scan, indices = diderot.Image(SAMPLES, AFFINE, "RAS"), np.moveaxis(np.indices(SAMPLES.shape), 0, -1)
    output = program.run()["index"]
    for name, value in {"output": output, "derived": output + 0, "array": indices}.items():
        diderot.save(value, tmp_path / f"{name}.nrrd", like=scan)
    for image in (program.run(like=scan)["index"], *map(diderot.load, tmp_path.glob("*.nrrd"))):
        assert (image.array == indices).all()
        assert (image.affine, image.space) == (pytest.approx(AFFINE), "RAS")
    with pytest.raises(diderot.InputError, match="sizes"):
        program.run(like=SAMPLES.T)
