"""Formats through the command, so that the sanitizers see them too: samples, damage, `info`, --like and lines."""

import gzip
import re

import nibabel
import nrrd
import numpy as np
import pytest
from format_samples import (
    MIRRORED,
    OBLIQUE,
    affine_of,
    noise,
    read_vtk,
    vtk_image,
    write_itk,
    write_nifti,
    write_nrrd,
    write_vtk,
)
from harness import ROOT
from PIL import Image
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkIOXML import vtkXMLPolyDataReader

FORMATS = ROOT / "tests/formats"
SCALAR_SAMPLES = sorted(path for path in FORMATS.iterdir() if not re.match(r"\.|bad-|vector-|.*\.(md|raw)$", path.name))


def test_every_sample_holds_the_same_field(diderot):
    inputs = "".join(f"input image(3)[] img{n};\n" for n in range(len(SCALAR_SAMPLES)))
    values = ", ".join(f"(tent ⊛ img{n})(p)" for n in range(len(SCALAR_SAMPLES)))
    gradients = ", ".join(f"∇(c1tent ⊛ img{n})(p)" for n in range(len(SCALAR_SAMPLES)))
    source = f"""#version 2.0
        {inputs} vec3 p = [1.3, 2.2, 3.1];
        strand S(int i) {{
            output real[{len(SCALAR_SAMPLES)}] values = {{{values}}};
            output vec3[{len(SCALAR_SAMPLES)}] gradients = {{{gradients}}};
            update {{ stabilize; }}
        }}
        create_collection {{ S(i) | i in 0..0 }}"""
    words = [word for n, path in enumerate(SCALAR_SAMPLES) for word in (f"-img{n}", path)]
    result = diderot.run(source, *words, options=["--lanes=1", "--mmap"])
    assert len(SCALAR_SAMPLES) == 15
    np.testing.assert_allclose(result.output("values"), 111.5, rtol=1e-6)
    np.testing.assert_allclose(result.output("gradients").reshape(-1, 3) - [2, -3, 5], 0, atol=1e-4)


def test_info(diderot):
    path = write_nifti(diderot.folder / "a.nii", np.arange(210, dtype="i2").reshape(7, 6, 5), affine_of(np.eye(3)))
    assert diderot.command("info", "--space=LPS", path.name).stdout == (
        "file:       a.nii\n"
        "format:     NIfTI-1\n"
        "type:       image(3)[]\n"
        "sizes:      7 × 6 × 5\n"
        "samples:    int16, 420 bytes in all\n"
        "values:     0 to 209, mean 104.5\n"
        "space:      LPS (left-posterior-superior)\n"
        "origin:     (7, -6, 2.5)\n"
        "axis 0:     (-0.5, 0, 0), spacing 0.5, towards right\n"
        "axis 1:     (0, -1.25, 0), spacing 1.25, towards anterior\n"
        "axis 2:     (0, 0, 2), spacing 2, towards superior\n"
        "bounds:     (4, -12.25, 2.5) to (7, -6, 10.5)\n"
    )
    (diderot.folder / "points.csv").write_text("x,y,z\n1,2,3\n4,nan,6\n")
    result = diderot.command("info", "missing.nii", "points.csv", status=1)
    assert "missing.nii: cannot open" in result.stderr
    assert "tensor[3][]" in result.stdout
    assert "1 to 6, mean 3.2; 1 not finite" in result.stdout


# ---- Damage ----


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """A file of each kind, as bytes."""
    folder = tmp_path_factory.mktemp("corpus")
    affine, vectors = affine_of(OBLIQUE), vtk_image(noise("i2", 3), OBLIQUE, "Vectors")
    write_nifti(folder / "scaled.nii", noise("f4"), affine, order=">", dtype="i2", form="qform")
    write_nifti(
        folder / "tensors.nii.gz", noise("i1", 1, 6), affine, nibabel.Nifti2Image, intent=("symmetric matrix", (3,))
    )
    write_nifti(folder / "vectors.nii", noise("i1", 1, 3), affine, nibabel.Nifti2Image, intent=("vector",))
    write_nrrd(folder / "masked.nrrd", noise("i1", 7), affine, kind="3D-masked-symmetric-matrix", encoding="raw")
    write_itk(folder / "raw.mha", noise("i2"), MIRRORED)
    write_itk(folder / "packed.mha", noise("i2", 3), MIRRORED, True)
    write_itk(folder / "pages.tif", noise("u2"), np.eye(3), True)
    write_vtk(folder / "binary.vtk", vectors, "FileTypeToBinary")
    write_vtk(folder / "text.vtk", vtk_image(noise("u1", 3), np.eye(3)))
    write_vtk(folder / "text.vti", vectors, "DataModeToAscii")
    write_vtk(folder / "base64.vti", vectors, "DataModeToBinary", "CompressorTypeToNone")
    write_vtk(folder / "blocks.vti", vectors, "EncodeAppendedData=0", "BlockSize=504")
    np.save(folder / "halves.npy", noise("f2"))
    Image.fromarray(noise("u1", 3)[:, :, 0]).save(folder / "colours.tif")
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def show_all(diderot, files, status):
    for name, content in files.items():
        (diderot.folder / name).write_bytes(content)
    return diderot.command("info", "--space=RAS", *files, status=status)


def test_truncated_files_are_refused(diderot, corpus):
    show_all(diderot, corpus, status=0)
    files = {
        f"{share}-{name}": data[: len(data) * share // 100]
        for name, data in corpus.items()
        for share in range(5, 90, 6)
    }
    result = show_all(diderot, files, status=1)
    assert result.stdout == ""
    messages = dict(re.findall(r"error: (\S+): (.*)", result.stderr))
    assert messages.keys() == files.keys()
    for name, message in messages.items():
        if int(name.split("-")[0]) > 50:
            assert "truncated" in message, name


def test_damage_never_crashes(diderot, corpus):
    rng = np.random.default_rng(3)
    files = {}
    for name, data in corpus.items():
        for n in range(60):
            damaged = bytearray(data)
            for place in rng.integers(0, min(len(data), 700) if n % 2 else len(data), 2):
                damaged[place] = rng.choice([0, 255, 127, ord("9"), ord("-"), ord(" "), rng.integers(256)])
            files[f"{n}-{name}"] = damaged
    result = show_all(diderot, files, status=1)
    assert result.stdout.count("file:  ") + result.stderr.count("error: ") == len(files)
    assert all(line.startswith("diderot: error: ") for line in result.stderr.splitlines())


def test_inconsistent_files_name_the_cause(diderot, corpus):
    def edited(name, old, new):
        assert old in corpus[name]
        return corpus[name].replace(old, new, 1)

    def nifti(**fields):
        header = nibabel.Nifti1Header(corpus["scaled.nii"][:348])
        for name, value in fields.items():
            header[name] = value
        return header.binaryblock + corpus["scaled.nii"][348:]

    huge = nifti(dim=[4, 30000, 30000, 30000, 2, 1, 1, 1])
    causes = [
        (huge, "call for 108000000000000 bytes, but found 420"),
        (gzip.compress(huge), "bytes cannot hold"),
        (nifti(dim=[3, 7, -6, 5, 1, 1, 1, 1]), "`dim[2]` is -6"),
        (nifti(dim=[9, 7, 6, 5, 1, 1, 1, 1]), "1 to 7 axes"),
        (nifti(datatype=1536), "`datatype` is 1536"),
        (nifti(vox_offset=40), "`vox_offset`"),
        (nifti(sform_code=1, srow_x=0), "sform: the orientation is singular"),
        (gzip.compress(b"1,2,3\n"), "gunzip"),
        (edited("raw.mha", b"7 6 5", b"7 6"), "`DimSize`: expected 3 whole numbers, but found `7 6`"),
        (edited("raw.mha", b"MET_SHORT", b"MET_STRING"), "MET_STRING"),
        (edited("raw.mha", b"LOCAL", b"gone.raw"), "data file gone.raw: cannot open"),
        (edited("packed.mha", b"7 6 5", b"7 6 6"), "call for 1512 bytes, but found 1260"),
        (edited("binary.vtk", b"POINT_DATA 210", b"POINT_DATA 200"), "call for 210 values, but `POINT_DATA` has 200"),
        (edited("binary.vtk", b"STRUCTURED_POINTS", b"POLYDATA"), "expected an image"),
        (
            edited("blocks.vti", b'Piece Extent="0 6', b'Piece Extent="0 7'),
            "calls for 1440 bytes, but the array has 1260",
        ),
        (edited("blocks.vti", b"ZLib", b"LZ4"), "save the file with the ZLib compressor"),
        (edited("text.vti", b"</Piece>", b"</Peace>"), "mismatched tag"),
        (edited("halves.npy", b"<f2", b"<U2"), "`descr` is `<U2`"),
        (edited("halves.npy", b"(7, 6, 5)", b"(7, 6, 9)"), "call for 756 bytes, but found 420"),
    ]
    result = show_all(diderot, {f"file{n}": content for n, (content, _) in enumerate(causes)}, status=1)
    for n, (message, (_, cause)) in enumerate(zip(result.stderr.splitlines(), causes, strict=True)):
        assert f"file{n}: " in message
        assert cause in message


# ---- Outputs ----

DERIVED = """#version 2.0
    input image(3)[3] scan;
    input int depth = 5;
    strand S(int k, int j, int i) {
        vec3 p = [-7 + 0.5*i, 6 - 1.25*j, 2.5 + 2*k];
        output vec3 copy = (tent ⊛ clamp(scan))(p);
        output real height = p[2];
        output int column = i;
        output bool isFirst = j == 0;
        update { stabilize; }
    }
    create_array { S(k, j, i) | k in 0..depth-1, j in 0..5, i in 0..6 }"""


def test_like_overlays_the_scan(diderot):
    affine = affine_of(np.diag([1, -1, 1]))
    write_nifti(diderot.folder / "scan.nii", noise("f4", 1, 3), affine, intent=("vector",))
    names = ["-o-copy", "c.nii.gz", "-o-height", "h.vti", "-o-column", "c.nrrd", "-o-isFirst", "f.npy"]
    diderot.run(DERIVED, "-scan", "scan.nii", *names, options=["--like=scan.nii", "--mmap"])
    copy = nibabel.load(diderot.folder / "c.nii.gz")
    np.testing.assert_allclose(copy.get_fdata(), noise("f4", 1, 3), atol=1e-3)
    np.testing.assert_array_equal(copy.affine, affine)
    heights = read_vtk(diderot.folder / "h.vti")
    assert vtk_to_numpy(heights.GetPointData().GetScalars()).tolist() == [heights.GetPoint(n)[2] for n in range(210)]
    columns, header = nrrd.read(str(diderot.folder / "c.nrrd"))
    np.testing.assert_array_equal(columns, np.indices((7, 6, 5))[0])
    assert header["space"] == "right-anterior-superior"
    np.testing.assert_array_equal(np.load(diderot.folder / "f.npy"), np.indices((7, 6, 5))[1] == 0, strict=True)

    result = diderot.run(DERIVED, "-scan", "scan.nii", "-depth", "4", options=["--like=scan.nii", "--mmap"], status=1)
    assert "need the sizes 5 6 7 (the last one runs along axis 0), but they have 4 6 7" in result.stderr


LINES = """#version 2.0
    strand S(int i) {
        output vec2 seed = [i, 0.1];
        output vec4[] path = {};
        update { if (length(path) == 2 * (i % 3)) stabilize; path = path @ [i, length(path), -1, 0.5]; }
    }
    create_collection { S(i) | i in 1..4 }"""
ROWS = [[i - 1, i, n, -1, 0.5] for i in range(1, 5) for n in range(2 * (i % 3))]


def read_vtp(path):
    reader = vtkXMLPolyDataReader()
    reader.SetFileName(str(path))
    reader.Update()
    return reader.GetOutput()


def test_points_and_lines(diderot):
    diderot.run(LINES, "-o-seed", "seeds.csv", "-o-path", "paths.csv")
    assert (diderot.folder / "seeds.csv").read_text() == "x,y\n1,0.1\n2,0.1\n3,0.1\n4,0.1\n"
    rows = "".join(",".join(map(str, row)) + "\n" for row in ROWS)
    assert (diderot.folder / "paths.csv").read_text() == "strand,x,y,z,w\n" + rows

    diderot.run(LINES, "-o-seed", "seeds.vtp", "-o-path", "paths.vtp")
    seeds, paths = read_vtp(diderot.folder / "seeds.vtp"), read_vtp(diderot.folder / "paths.vtp")
    assert seeds.GetNumberOfVerts() == 4
    np.testing.assert_allclose(vtk_to_numpy(seeds.GetPoints().GetData()), [[i, 0.1, 0] for i in range(1, 5)])
    assert vtk_to_numpy(paths.GetPoints().GetData()).tolist() == [row[1:4] for row in ROWS]
    assert vtk_to_numpy(paths.GetLines().GetOffsetsArray()).tolist() == [0, 2, 6, 8]
    assert vtk_to_numpy(paths.GetLines().GetConnectivityArray()).tolist() == list(range(8))
    assert vtk_to_numpy(paths.GetCellData().GetArray("strand")).tolist() == [0, 1, 3]
    assert vtk_to_numpy(paths.GetPointData().GetScalars()).tolist() == [0.5] * 8
    assert "cannot hold dynamic sequences" in diderot.run(LINES, "-o-path", "paths.nii", status=1).stderr


# ---- Tables ----

TABLES = [
    "\ufeffx,y,z\r\n1.5,2,-3\r\n\r\n4,5,6\r\n",
    "sep=;\nLandmarks\n\nx;y;z\nmm;mm;mm\n1.5;2;\u22123\n4;5;6",
    "name\tx\ty\tz\nleft ear\t1.5\t2\t-3\n\t4\t5\t6\n",
    ",x,y,z\n0,1.5,2,-3\n1,4,5,6\n",
    '"","x","y","z","note"\n"1",1.5,2,-3,"near, but; not on"\n"2",4,5,6,\n',
    "  x   y   z\n  1.5\t\t2  -3\n  4  5\t6  \n",
]


def test_tables_as_people_save_them(diderot):
    for n, text in enumerate(TABLES):
        (diderot.folder / f"{n}.csv").write_bytes(text.encode())
    inputs = "".join(f"input vec3[] t{n};" for n in range(len(TABLES)))
    source = f"""#version 2.0
        {inputs}
        strand S(vec3 p) {{ output vec3 out = p; update {{ stabilize; }} }}
        create_collection {{ S(p) | p in {" @ ".join(f"t{n}" for n in range(len(TABLES)))} }}"""
    result = diderot.run(source, *(word for n in range(len(TABLES)) for word in (f"-t{n}", f"{n}.csv")))
    assert result.output("out").tolist() == [[1.5, 2, -3], [4, 5, 6]] * len(TABLES)


def test_no_row_or_column_of_a_table_vanishes(diderot):
    causes = {
        "x,y\nNA,NA\n1,2\n": "line 2: expected a number in column 1, but found `NA`",
        "x,y\nl.5,2\n3,4\n": "line 3: column 1 has a number here, but text on line 2",
        "x\ty\tz\n1\t\t3\n\t2\t3\n": "line 2: expected a number in column 2",
        'x,y\n"1,007",2\n': "found `1,007`",
    }
    result = show_all(diderot, {f"{n}.csv": text.encode() for n, text in enumerate(causes)}, status=1)
    for message, cause in zip(result.stderr.splitlines(), causes.values(), strict=True):
        assert cause in message
