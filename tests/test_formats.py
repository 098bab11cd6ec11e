"""Files that other libraries write probe to their values, and those libraries read ours."""

import functools
import struct
import zlib

import diderot
import nibabel
import numpy as np
import pytest
import SimpleITK
from format_samples import (
    FLIP,
    MIRRORED,
    OBLIQUE,
    SPACING,
    affine_of,
    interpolate,
    itk_values,
    nibabel_values,
    noise,
    nrrd_values,
    points_within,
    read_vtk,
    vtk_array,
    vtk_image,
    vtk_values,
    write_itk,
    write_nifti,
    write_nrrd,
    write_vtk,
)
from PIL import Image
from vtkmodules.vtkCommonCore import vtkStringArray

pytestmark = [pytest.mark.unsanitized, pytest.mark.filterwarnings("error::diderot.ProgramWarning")]

AXES = pytest.mark.parametrize("directions", [OBLIQUE, MIRRORED], ids=["oblique", "mirrored"])
ALIGNED = np.eye(3)


@functools.cache
def prober(shape, dim):
    return diderot.compile(f"""#version 2.0
        input image({dim})[{shape}] img;
        input vec{dim}[] points;
        strand S(vec{dim} p) {{ output tensor[{shape}] value = (tent ⊛ img)(p); update {{ stabilize; }} }}
        create_collection {{ S(p) | p in points }}""")


def probe(image, points, shape="", **options):
    values = prober(shape, points.shape[1]).run(img=image, points=points, options=options)["value"]
    return np.reshape(values, (len(points), -1))


def assert_near(ours, theirs):
    np.testing.assert_allclose(ours, theirs, atol=2e-3)


# ---- Reading ----


@AXES
@pytest.mark.parametrize("dtype", ["<i2", ">i2", ">f4"])
@pytest.mark.parametrize(("name", "encoding"), [("a.nrrd", "gzip"), ("a.nhdr", "raw"), ("a.nhdr", "bzip2")])
def test_pynrrd(tmp_path, directions, dtype, name, encoding):
    path = write_nrrd(tmp_path / name, noise(dtype), affine_of(directions), encoding=encoding)
    points = points_within(affine_of(directions))
    assert_near(probe(path, points), nrrd_values(path, points))


@AXES
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("form", ["sform", "qform"])
@pytest.mark.parametrize(
    ("name", "kind", "dtype"),
    [
        ("a.nii", nibabel.Nifti1Image, "f4"),
        ("a.nii.gz", nibabel.Nifti1Image, "i2"),  # nibabel then scales
        ("a.nii.gz", nibabel.Nifti2Image, "f4"),
        ("a.hdr", nibabel.Nifti1Pair, "i4"),
        ("a.img.gz", nibabel.Nifti2Pair, "f4"),
    ],
)
def test_nibabel(tmp_path, directions, order, form, name, kind, dtype):
    path = write_nifti(tmp_path / name, noise("f4"), affine_of(directions), kind, order, dtype, form)
    points = points_within(affine_of(directions))
    assert_near(probe(path, points), nibabel_values(path, points))


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"])
def test_each_sample_type_in_each_format(tmp_path, dtype):
    array = noise(dtype)
    np.save(tmp_path / "a.npy", array.astype(">" + dtype))
    paths = [
        tmp_path / "a.npy",
        write_nifti(tmp_path / "a.nii", array, np.eye(4), order=">"),
        write_itk(tmp_path / "a.mha", array, ALIGNED),
        write_vtk(tmp_path / "a.vti", vtk_image(array, ALIGNED), "ByteOrderToBigEndian"),
        write_vtk(tmp_path / "a.vtk", vtk_image(array, ALIGNED), "FileTypeToBinary"),
        write_vtk(tmp_path / "b.vtk", vtk_image(array, ALIGNED), "FileTypeToASCII"),
    ]
    for path in paths:
        np.testing.assert_allclose(diderot.load(path).array, array, rtol=1e-5, strict=True, err_msg=path.name)


@AXES
@pytest.mark.parametrize("tensor", [(), (3,)])
@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize("name", ["a.mha", "a.mhd", "a.nrrd", "a.nii.gz"])
def test_simpleitk(tmp_path, directions, tensor, compress, name):
    path = write_itk(tmp_path / name, noise("f4", *tensor), directions, compress)
    points = points_within(affine_of(directions))
    own_points = points * FLIP if "nii" in name else points
    assert_near(probe(path, own_points, "3" if tensor else ""), itk_values(path, points))


def test_metaimage_by_hand(tmp_path):
    array = noise(">i2")
    for k in range(5):
        (tmp_path / f"s{k + 8:02}.raw").write_bytes(b"junk" + array[:, :, k].tobytes("F"))
    fields = "NDims = 3\r\nDimSize = 7 6 5\r\nElementSize = 0.5 1.25 2\r\nElementType = MET_SHORT\r\n"
    fields += "ElementByteOrderMSB = True\r\nPosition = -7 6 2.5\r\n"
    points = points_within(affine_of(ALIGNED))
    listed = "LIST 2D\r\n" + "".join(f"s{k + 8:02}.raw\r\n" for k in range(5))
    for skip, files in [(4, "s%02d.raw 8 12 1\r\n"), (-1, listed)]:
        (tmp_path / "a.mhd").write_bytes(f"{fields}HeaderSize = {skip}\r\nElementDataFile = {files}".encode())
        assert_near(probe(tmp_path / "a.mhd", points), interpolate(array, affine_of(ALIGNED), points))


@AXES
@pytest.mark.parametrize("order", ["ByteOrderToLittleEndian", "ByteOrderToBigEndian HeaderTypeToUInt64"])
@pytest.mark.parametrize("packing", ["CompressorTypeToNone", "BlockSize=104"])
@pytest.mark.parametrize("mode", ["DataModeToAscii", "DataModeToBinary", "DataModeToAppended", "EncodeAppendedData=0"])
def test_vtk_xml(tmp_path, directions, order, packing, mode):
    image = vtk_image(noise("f4", 3), directions, "Vectors", first=(2, -3, 1))
    path = write_vtk(tmp_path / "a.vti", image, *order.split(), packing, mode)
    points = points_within(affine_of(directions))
    assert_near(probe(path, points, "3"), vtk_values(path, points))


@pytest.mark.parametrize("directions", [ALIGNED, OBLIQUE, MIRRORED])
@pytest.mark.parametrize("mode", ["FileTypeToASCII", "FileTypeToBinary"])
@pytest.mark.parametrize(("role", "tensor"), [("Scalars", ()), ("Vectors", (3,)), ("Tensors", (3, 3))])
def test_legacy_vtk(tmp_path, directions, mode, role, tensor):
    path = write_vtk(tmp_path / "a.vtk", vtk_image(noise("f4", *tensor), directions, role), mode)
    read = read_vtk(path)  # Not every version of the format has directions.
    points = points_within(affine_of(np.reshape(read.GetDirectionMatrix().GetData(), (3, 3))))
    assert_near(probe(path, points, ",".join(map(str, tensor))), vtk_values(path, points))


@pytest.mark.parametrize(
    ("name", "mode"), [("a.vti", "DataModeToBinary"), ("a.vtk", "FileTypeToBinary"), ("a.vtk", "FileTypeToASCII")]
)
def test_vtk_arrays_by_name_and_on_cells(tmp_path, name, mode):
    image = vtk_image(noise("i2"), ALIGNED)
    cells = noise("f4")[1:, 1:, 1:]
    image.GetCellData().SetScalars(vtk_array(cells, "on cells"))
    image.GetPointData().AddArray(wind := vtk_array(noise("f8", 3), "wind"))
    wind.GetRange(-1)  # which makes VTK write metadata
    note = vtkStringArray()
    note.SetName("note")
    note.InsertNextValue("a" * 70)
    image.GetFieldData().AddArray(note)
    path = write_vtk(tmp_path / name, image, mode)
    np.testing.assert_array_equal(diderot.load(path).array, noise("i2"))
    assert_near(diderot.load(f"{path}:wind").array, noise("f8", 3))
    on_cells = diderot.load(f"{path}:on cells")
    assert_near(on_cells.array, cells)
    assert_near(on_cells.affine[:, 3], affine_of(ALIGNED) @ [0.5, 0.5, 0.5, 1])
    with pytest.raises(diderot.FileError, match=r"no array `rain`, only .*wind"):
        diderot.load(f"{path}:rain")


@pytest.mark.parametrize("dtype", ["?", "f2", ">c8", "u8"])
@pytest.mark.parametrize("order", "CF")
def test_numpy(tmp_path, dtype, order):
    array = np.array(noise("u1") * (1 + 2j if "c" in dtype else 1 / 3 if "f" in dtype else 1), dtype, order=order)
    np.save(tmp_path / "a.npy", array)
    expected = np.stack([array.real, array.imag], -1) if "c" in dtype else array
    np.testing.assert_array_equal(diderot.load(tmp_path / "a.npy").array, expected)


# ---- Tensors and spaces ----


def in_ras(affine):
    return np.diag([*FLIP, 1]) @ affine


def symmetric_noise():
    return noise("f4", 3, 3) + noise("f4", 3, 3).swapaxes(3, 4)


def test_symmetric_tensors_in_each_order(tmp_path):
    full, affine = symmetric_noise(), affine_of(OBLIQUE)
    upper, lower = full[..., *np.triu_indices(3)], full[..., *np.tril_indices(3)]
    mask = (noise("f4") > -50).astype("f4")
    points = points_within(affine)
    for path, tensors in [
        (write_nrrd(tmp_path / "a.nrrd", upper, affine, kind="3D-symmetric-matrix"), full),
        (
            write_nrrd(
                tmp_path / "b.nrrd",
                np.concatenate([mask[..., None], upper], 3),
                affine,
                kind="3D-masked-symmetric-matrix",
            ),
            full * mask[..., None, None],
        ),
        (write_nifti(tmp_path / "a.nii", lower[:, :, :, None], affine, intent=("symmetric matrix", (3,))), full),
        (
            write_vtk(
                tmp_path / "a.vti", vtk_image(full[..., [0, 1, 2, 0, 1, 0], [0, 1, 2, 1, 2, 2]], OBLIQUE, "Tensors")
            ),
            full,
        ),
    ]:
        assert_near(probe(path, points, "3,3"), interpolate(tensors, affine, points))
        for name in ("out.nii", "out.vti", "out.nrrd"):
            diderot.save(diderot.load(path, space="RAS"), tmp_path / name)
            is_lps = path.suffix == ".nrrd"
            expected = interpolate(tensors * (np.outer(FLIP, FLIP) if is_lps else 1), affine, points)
            assert_near(probe(tmp_path / name, points * FLIP if is_lps else points, "3,3"), expected)
    assert_near(probe(tmp_path / "a.nii", points, "6"), interpolate(upper, affine, points))


@pytest.mark.parametrize("name", ["a.nrrd", "a.mha", "a.nii.gz", "a.vtk"])
def test_one_scan_in_any_format(tmp_path, name):
    directions = ALIGNED if name == "a.vtk" else MIRRORED  # ITK drops them there.
    path, points = write_itk(tmp_path / name, noise("i2"), directions), points_within(affine_of(directions))
    expected = interpolate(noise("i2"), affine_of(directions), points)
    assert_near(probe(path, points * FLIP, space="RAS"), expected)
    assert_near(probe(path, points, space="LPS"), expected)


@pytest.mark.parametrize("space", ["RAS", "LPS"])
def test_components_turn_through_the_measurement_frame(tmp_path, space):
    affine, signs = affine_of(OBLIQUE), FLIP if space == "RAS" else np.ones(3)
    points, turn = points_within(affine), np.diag(signs) @ MIRRORED
    frame = {"measurement_frame": MIRRORED.T}  # by columns
    vectors = write_nrrd(tmp_path / "v.nrrd", noise("i2", 3), affine, **frame)
    matrices = write_nrrd(tmp_path / "m.nrrd", noise("f4", 3, 3), affine, kind="3D-matrix", **frame)
    expected = interpolate(noise("i2", 3) @ turn.T, affine, points)
    assert_near(probe(vectors, points * signs, "3", space=space), expected)
    assert_near(
        probe(matrices, points * signs, "3,3", space=space),
        interpolate(turn @ noise("f4", 3, 3) @ turn.T, affine, points),
    )
    for name in ("out.nrrd", "out.nii", "out.vti"):
        diderot.save(diderot.load(vectors), tmp_path / name)
        assert_near(probe(tmp_path / name, points * signs, "3", space=space), expected)
    with pytest.warns(diderot.ProgramWarning, match="measurement frame is ignored"):
        probe(vectors, points, "3")


@pytest.mark.parametrize(("dtype", "kind"), [("f4", "RGB-color"), ("u1", "vector"), ("f4", "list")])
def test_colours_never_turn(tmp_path, dtype, kind):
    path = write_nrrd(tmp_path / "a.nrrd", noise(dtype, 3), affine_of(OBLIQUE), kind=kind)
    diderot.save(diderot.load(path), tmp_path / "a.nii")
    for image in (diderot.load(path, space="RAS"), diderot.load(tmp_path / "a.nii", space="RAS")):
        np.testing.assert_array_equal(image.array, noise(dtype, 3))
        assert_near(image.affine, in_ras(affine_of(OBLIQUE)))


def test_mixing_spaces_warns():
    program = diderot.compile("""#version 2.0
        input image(3)[] a;
        input image(3)[] b;
        strand S(int i) { output real d = (tent ⊛ a)([1, 1, 1]) - (tent ⊛ clamp(b))([1, 1, 1]); update { stabilize; } }
        create_array { S(i) | i in 0..0 }""")
    scans = {
        "a": diderot.Image(noise("f4"), np.eye(4), "RAS"),
        "b": diderot.Image(noise("f4"), in_ras(np.eye(4)), "LPS"),
    }
    with pytest.warns(diderot.ProgramWarning, match="b is in LPS space, but a is in RAS"):
        program.run(**scans)
    assert program.run(**scans, options={"space": "RAS"})["d"][0] == 0


def test_niftis_fourth_axis_is_time_or_components(tmp_path):
    array, affine = noise("f4", 3), affine_of(OBLIQUE)
    image = nibabel.Nifti1Image(array, affine)
    image.header["pixdim"][4], image.header["toffset"] = 2.5, 10
    image.to_filename(tmp_path / "a.nii")
    diderot.save(diderot.load(tmp_path / "a.nii"), tmp_path / "b.nii.gz")
    points = points_within(affine)
    expected = interpolate(array, affine, points)
    for path in (tmp_path / "a.nii", tmp_path / "b.nii.gz"):
        assert_near(probe(path, points, "3", mmap=True), expected)
        assert_near(probe(path, np.c_[points, [13.75] * len(points)])[:, 0], expected[:, 1:].mean(axis=1))


# ---- Stacks ----


@pytest.mark.parametrize(
    ("dtype", "tensor"), [("?", ()), ("u1", (3,)), ("u2", ()), (">u2", ()), ("i4", ()), ("f4", ())]
)
@pytest.mark.parametrize("compression", [None, "tiff_lzw", "tiff_adobe_deflate"])
def test_tiff_pages(tmp_path, dtype, tensor, compression):
    array = noise("f4") > 0 if dtype == "?" else noise(dtype, *tensor)
    first, *others = (Image.fromarray(page) for page in array.swapaxes(0, 2))
    first.save(
        tmp_path / "a.tif", save_all=True, append_images=others, compression=compression, dpi=(72, 72), strip_size=40
    )
    image = diderot.load(tmp_path / "a.tif")
    np.testing.assert_array_equal(image.array, array)
    np.testing.assert_array_equal(image.affine, np.eye(4))


def test_tiff_in_tiles_and_planes(tmp_path):
    array = np.random.default_rng(1).integers(0, 60000, (2, 32, 32)).astype(">u2")  # by plane, row and column
    tiles = [
        zlib.compress(plane[y : y + 16, x : x + 16].tobytes()) for plane in array for y in (0, 16) for x in (0, 16)
    ]
    sizes = [len(tile) for tile in tiles]
    tables = 8 + sum(sizes)
    shorts = {256: 20, 257: 19, 258: 16, 259: 8, 262: 1, 277: 2, 284: 2, 322: 16, 323: 16}
    fields = [struct.pack(">HHIHH", tag, 3, 1, value, 0) for tag, value in shorts.items()]
    fields += [struct.pack(">HHII", 324, 4, 8, tables), struct.pack(">HHII", 325, 4, 8, tables + 32)]
    content = b"MM\0*" + struct.pack(">I", tables + 64) + b"".join(tiles)
    content += struct.pack(">16IH", *np.cumsum([8, *sizes[:-1]]), *sizes, len(fields)) + b"".join(fields) + bytes(4)
    (tmp_path / "a.tif").write_bytes(content)
    np.testing.assert_array_equal(diderot.load(tmp_path / "a.tif").array, array.T[:20, :19])


def test_tiff_with_measured_spacings(tmp_path):
    path = write_itk(tmp_path / "itk.tif", noise("i2"), ALIGNED)
    assert_near(np.diag(diderot.load(path).affine)[:3], SimpleITK.ReadImage(path).GetSpacing())
    array = noise("u2", 3, 2)  # by x, y, z, time and channel
    first, *others = (Image.fromarray(page) for page in array.transpose(3, 2, 4, 1, 0).reshape(-1, 6, 7))
    description = "ImageJ=1.54f\nimages=30\nchannels=2\nslices=5\nframes=3\nunit=micron\nspacing=2\nfinterval=9\n"
    first.save(
        tmp_path / "a.tif",
        save_all=True,
        append_images=others,
        description=description,
        x_resolution=2,
        y_resolution=0.8,
    )
    image = diderot.load(tmp_path / "a.tif")
    np.testing.assert_array_equal(image.array, array)
    assert_near(image.affine, np.diag([*SPACING, 9, 1]))


@pytest.mark.parametrize("extension", ["png", "tif"])
def test_slices_stack_in_natural_order(tmp_path, extension):
    for k, page in enumerate(noise("u1", 3).swapaxes(0, 2)):
        Image.fromarray(page).save(tmp_path / f"slice {k + 8}.{extension}")
    (tmp_path / "notes.txt").write_text("made on Friday")
    (tmp_path / f"._slice 8.{extension}").write_text("what macOS leaves")
    for name in ("", f"*.{extension}", f"slice %d.{extension}"):
        np.testing.assert_array_equal(diderot.load(tmp_path / name).array, noise("u1", 3))
    (tmp_path / f"slice 10.{extension}").unlink()
    with pytest.warns(diderot.ProgramWarning, match="their numbers are not: .*slice 11"):
        probe(tmp_path, np.ones((1, 3)), "3")


def test_numbered_volumes_are_a_time_axis(tmp_path):
    array, affine = noise("f4", 3), affine_of(MIRRORED)
    for time in range(3):
        write_nrrd(tmp_path / f"t{50 * time}.nhdr", array[..., time], affine)
    points = points_within(affine)
    values = probe(tmp_path / "t*.nhdr", np.c_[points * FLIP, [1.25] * len(points)], space="RAS")
    assert_near(values[:, 0], interpolate(array, affine, points) @ [0, 0.75, 0.25])
    write_nrrd(tmp_path / "t150.nhdr", array[..., 0], affine_of(OBLIQUE))
    with pytest.raises(diderot.FileError, match=r"t0.nhdr and .*t150.nhdr differ in their orientation"):
        diderot.load(tmp_path)
    write_nrrd(tmp_path / "t150.nhdr", array[1:, :, :, 0], affine)
    with pytest.raises(diderot.FileError, match="differ in their sizes"):
        diderot.load(tmp_path)


# ---- Mapping ----


@pytest.mark.parametrize("name", ["a.nrrd", "a.nhdr", "a.nii", "a.npy", "a.vti"])
def test_files_are_mapped_only_on_request(tmp_path, name):
    def is_mapped():
        with open("/proc/self/maps") as maps:
            return str(tmp_path) in maps.read()

    diderot.save(diderot.Image(noise("f4"), np.eye(4)), tmp_path / name)
    image = diderot.load(tmp_path / name)
    assert not is_mapped()
    image = diderot.load(tmp_path / name, mmap=True)
    assert is_mapped()
    points = points_within(np.eye(4))
    assert_near(probe(image, points), interpolate(noise("f4"), np.eye(4), points))
    image.array[...] = 0
    np.testing.assert_array_equal(diderot.load(tmp_path / name).array, noise("f4"))
    del image
    assert not is_mapped()


# ---- Writing ----


@AXES
@pytest.mark.parametrize("tensor", [(), (3,)])
def test_others_read_our_volumes(tmp_path, directions, tensor):
    array, affine = noise("f4", *tensor), affine_of(directions)
    for name in ("a.nrrd", "a.nii", "a.nii.gz", "a.vti", "a.npy"):
        diderot.save(diderot.Image(array, affine, "LPS"), tmp_path / name)
    points = points_within(affine)
    expected, signs = interpolate(array, affine, points), FLIP if tensor else 1
    assert_near(nrrd_values(tmp_path / "a.nrrd", points), expected)
    assert_near(itk_values(tmp_path / "a.nrrd", points), expected)
    assert_near(itk_values(tmp_path / "a.nii", points), expected * signs)
    assert_near(nibabel_values(tmp_path / "a.nii.gz", points * FLIP), expected * signs)
    assert_near(nibabel.load(tmp_path / "a.nii").get_qform(), in_ras(affine))
    assert_near(vtk_values(tmp_path / "a.vti", points), expected)
    np.testing.assert_array_equal(np.load(tmp_path / "a.npy"), array, strict=True)
    assert read_vtk(tmp_path / "a.vti").GetFieldData().GetAbstractArray("SPACE").GetValue(0) == "LPS"
    assert diderot.load(write_vtk(tmp_path / "b.vti", read_vtk(tmp_path / "a.vti"))).space == "LPS"


def test_nifti_that_is_sheared_or_long(tmp_path):
    affine = affine_of(OBLIQUE + 0.2)
    array = np.arange(80000, dtype="i4").reshape(40000, 2, 1)
    diderot.save(diderot.Image(array, affine), tmp_path / "a.nii")
    image = nibabel.load(tmp_path / "a.nii")
    assert (type(image), image.header["qform_code"]) == (nibabel.Nifti2Image, 0)
    np.testing.assert_array_equal(image.dataobj, array)
    assert_near(image.affine, affine)


@pytest.mark.parametrize("name", ["a.nii", "a.vti"])
def test_a_plane_comes_back_as_a_plane(tmp_path, name):
    plane = noise("f4", 2)[:, :, 0]
    diderot.save(diderot.Image(plane, [[0, 2, 1], [3, 0, -1], [0, 0, 1]]), tmp_path / name)
    assert_near(probe(tmp_path / name, np.array([[5.0, 11]]), "2"), [plane[4, 2]])
