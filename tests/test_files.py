"""Files in and out, checked against mathematics, pynrrd, Pillow and Teem's own `unu`."""

import bz2
import gzip
import os
import resource
import signal
import stat
import subprocess

import nrrd
import numpy as np
import pytest
from harness import DIDEROT, ROOT, read_nrrd
from PIL import Image

FORMATS = ROOT / "tests/formats"
RAMP = np.arange(12).reshape(3, 4) * 9  # RAMP[y, x]
TYPES = {
    "signed char": "i1",
    "uchar": "u1",
    "short": "i2",
    "uint16": "u2",
    "int32_t": "i4",
    "unsigned int": "u4",
    "long long": "i8",
    "uint64": "u8",
    "float": "f4",
    "double": "f8",
}


def probe_program(shape="", columns=4, rows=3):
    """Probes an image(2) at whole world positions."""
    return f"""#version 1.0
input image(2)[{shape}] img;
strand S (int x, int y) {{
    output tensor[{shape}] out = (tent ⊛ clamp(img))([real(x), real(y)]);
    update {{ stabilize; }}
}}
initially [ S(x, y) | y in 0..{rows - 1}, x in 0..{columns - 1} ];
"""


def sequence_program(element):
    return f"""#version 2.0
input {element}[] items;
strand S ({element} item) {{ output {element} out = item; update {{ stabilize; }} }}
create_collection {{ S(item) | item in items }}
"""


def header(*fields, sample="uchar", encoding="raw", sizes="4 3"):
    lines = ["NRRD0005", f"type: {sample}", f"dimension: {len(sizes.split())}", f"sizes: {sizes}"]
    return "\n".join([*lines, f"encoding: {encoding}", *fields, "", ""]).encode()


def probe(diderot, content, shape="", status=0):
    (diderot.folder / "in").write_bytes(content)
    return diderot.run(probe_program(shape), "-img", "in", status=status)


def load_sequence(diderot, content, element, status=0):
    (diderot.folder / "in").write_bytes(content)
    return diderot.run(sequence_program(element), "-items", "in", options=["--double"], status=status)


RAW = RAMP.astype("u1").tobytes()

# ---- Reading ----

LINEAR = """#version 1.0
input image(3)[SHAPE] img;
field#1(3)[SHAPE] F = c1tent ⊛ img;
strand S (int i) {
    output tensor[SHAPE] value = (tent ⊛ img)([1.3, 2.2, 3.1]);
    output vec3 gradient = GRADIENT;
    update { stabilize; }
}
initially [ S(i) | i in 0..0 ];
"""
SCALAR_LINEAR = LINEAR.replace("SHAPE", "").replace("GRADIENT", "∇F([1.3, 2.2, 3.1])")


@pytest.mark.parametrize(
    "name",
    [
        "big-endian-sheared.nrrd",
        "byte-skip.nhdr",
        "itk.nrrd",
        "spacings-only.nrrd",
        "trailing-bytes.nrrd",
        "windows-ascii.nrrd",
    ],
)
def test_one_field_saved_in_many_ways(diderot, name):
    result = diderot.run(SCALAR_LINEAR, "-img", FORMATS / name)
    assert result.stderr == ""
    np.testing.assert_allclose(result.output("value"), [111.5], rtol=1e-6)
    np.testing.assert_allclose(result.output("gradient"), [[2, -3, 5]], atol=1e-4)


def test_components_of_any_kind(diderot):
    source = LINEAR.replace("SHAPE", "3").replace("GRADIENT", "∇(F[2])([1.3, 2.2, 3.1])")
    result = diderot.run(source, "-img", FORMATS / "vector-kind.nrrd")
    np.testing.assert_allclose(result.output("value"), [[111.5, 223, -111.5]], rtol=1e-6)
    np.testing.assert_allclose(result.output("gradient"), [[-2, 3, -5]], atol=1e-4)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("bad-flat-grid.nrrd", "singular"),
        ("bad-missing-data.nhdr", "moved-away.raw"),
        ("bad-sizes-exceed-file.nrrd", "42000000000000 bytes, but found 420"),
        ("bad-truncated.nrrd", "truncated"),
    ],
)
def test_bad_files_name_their_fault(diderot, name, cause):
    result = diderot.run(SCALAR_LINEAR, "-img", FORMATS / name, status=1)
    assert name in result.stderr
    assert cause in result.stderr


@pytest.mark.parametrize("sample", TYPES)
def test_big_endian_samples_of_each_type(diderot, sample):
    values = RAMP - (50 if TYPES[sample][0] != "u" else -150)
    content = header("endian: big", sample=sample) + values.astype(">" + TYPES[sample]).tobytes()
    assert probe(diderot, content).output("out").tolist() == values.tolist()


ENCODED = {
    "hex": header(encoding="hex") + RAW.hex("\n", 5).upper().encode(),
    "text": header(encoding="text") + ", ".join(f"{value:.1f}" for value in RAMP.flat).encode(),
    "zero runs": header(encoding="zrl") + b"\0\0\1\0" + RAW[1:],
    "bzip2": header(encoding="bzip2") + bz2.compress(RAW),
    "several streams": header(encoding="gzip") + gzip.compress(RAW[:5]) + gzip.compress(RAW[5:]) + b"\n",
    "skips": header("line skip: 2", "byte skip: 3") + b"one\ntwo\nabc" + RAW,
    "skip inside gzip": header("byte skip: 3", encoding="gz") + gzip.compress(b"abc" + RAW),
    "end of gzip": header("byte skip: -1", encoding="gz") + gzip.compress(b"abc" + RAW),
    "long comments": header("# " + "x" * 5000, "key:=" + "y" * 5000, "content: " + "z" * 5000) + RAW,
    "pgm": b"P5\n# comment\n4 3\n255\n" + RAW,
    "16-bit pgm": b"P5 4 3 65535\n" + RAMP.astype(">u2").tobytes(),
    "text pgm": b"P2\n4\n3\n99\n" + " ".join(map(str, RAMP.flat)).encode(),
    "table": "\n".join(" ".join(map(str, row)) for row in RAMP).encode(),
}


@pytest.mark.parametrize("name", ENCODED)
def test_encodings(diderot, name):
    assert probe(diderot, ENCODED[name]).output("out").tolist() == RAMP.tolist()


@pytest.mark.parametrize("files", ["row%02d 8 12 2", "LIST\nrow08\nrow10\nrow12"])
def test_data_in_several_files_beside_the_header(diderot, files):
    folder = diderot.folder / "scan"
    folder.mkdir()
    for number, row in zip((8, 10, 12), RAMP, strict=True):
        (folder / f"row{number:02}").write_bytes(row.astype("u1").tobytes())
    (folder / "in.nhdr").write_bytes(header(f"data file: {files}"))
    assert diderot.run(probe_program(), "-img", "scan/in.nhdr").output("out").tolist() == RAMP.tolist()


def flip_byte(content, index):
    changed = bytearray(content)
    changed[index] ^= 1
    return bytes(changed)


DAMAGED = {
    "the file is empty": b"",
    "unknown format": bytes(range(64)),
    "line 6: expected a NRRD field, but found `xxx": header("x" * 5000) + RAW,
    "line 6: bad `spacings`: it is longer than": header("spacings: 1 " + "x" * 5000) + RAW,
    "line 4: bad `sizes`": header(sizes="4 18446744073709551619") + RAW,
    "line 6: the field `type` appears twice": header("type: float") + RAW,
    "line 2: bad `kinds`: it must come after `dimension`": b"NRRD0005\nkinds: space\n",
    "need the field `endian`": header(sample="short") + RAW * 2,
    "uint8 as value 2, but found `256`": header(encoding="text") + b"1 256" + b" 1" * 10,
    "uint8 as value 1, but found `111": header(encoding="text") + b"1" * 5000,
    "12 values, but found 11": header(encoding="text") + b"1 " * 11,
    "12 bytes, but found 11": header(encoding="zrl") + b"\0\x0b",
    "gzip data is truncated": header(encoding="gzip") + gzip.compress(RAW)[:-3],
    "gzip data is damaged": header(encoding="gzip") + flip_byte(gzip.compress(RAW), -6),
    "bzip2 data is damaged": header(encoding="bzip2") + flip_byte(bz2.compress(RAW), 11),
    "bytes cannot hold": header(encoding="gzip", sizes="400000 300000") + gzip.compress(RAW),
    "do not divide among 2 data files": header("data file: LIST", "a", "b"),
    "found a device": header("data file: /dev/zero"),
    "axis 1 has the kind `3-vector`": header("kinds: space 3-vector") + RAW,
    "the space has dimensions, 3, but found 2": header("space: RAS") + RAW,
    "but found 3 axes (2×2×3) and 1 component": header(sizes="2 2 3") + RAW,
    "singular": header("axis mins: 0 1", "axis maxs: 1 1") + RAW,
}


@pytest.mark.parametrize("cause", DAMAGED)
def test_damaged_files(diderot, cause):
    stderr = probe(diderot, DAMAGED[cause], status=1).stderr
    assert " in: " in stderr
    assert cause in stderr
    assert stderr.count("\n") == 1


def test_measurement_frame_warns(diderot):
    result = probe(diderot, header("space dimension: 2", "measurement frame: (0,1) (1,0)") + RAW)
    assert "in: its measurement frame is ignored" in result.stderr
    assert result.output("out").tolist() == RAMP.tolist()


@pytest.mark.parametrize(("mode", "shape"), [("1", ""), ("I;16", ""), ("LA", "2"), ("P", "3"), ("RGBA", "4")])
def test_png_levels_are_read_as_stored(diderot, mode, shape):
    colours = np.random.default_rng(1).integers(0, 256, (3, 4, 3), dtype="u1")
    picture = Image.fromarray((RAMP * 600).astype("u2")) if mode == "I;16" else Image.fromarray(colours).convert(mode)
    picture.save(diderot.folder / "in.png")
    expected = np.asarray(picture.convert({"1": "L", "P": "RGB"}.get(mode, mode)))
    assert diderot.run(probe_program(shape), "-img", "in.png").output("out").tolist() == expected.tolist()


@pytest.mark.parametrize("name", ["in.png", "in.pgm", "in.txt"])
def test_orientation_that_teem_puts_in_other_formats(diderot, name):
    """Twice the spacing halves the slope."""
    (diderot.folder / "in.nrrd").write_bytes(header("spacings: 2 1") + RAW)
    environment = {**os.environ, "NRRD_DEFAULT_WRITE_BARE_TEXT": "false"}
    command = ["teem-unu", "convert", "-t", "uchar", "-i", "in.nrrd", "-o", name]
    subprocess.run(command, cwd=diderot.folder, env=environment, check=True)
    expected = RAMP[:, :1] + 4.5 * np.arange(4)
    assert diderot.run(probe_program(), "-img", name).output("out").tolist() == expected.tolist()


@pytest.mark.parametrize(
    "text",
    [
        b"0.1 -2\n3e2\t4",
        b"\xef\xbb\xbfx,y\r\n0.1, -2\r\n\r\n300,4,\r\n",
        b'# points\r"0.1";"-2"\r;\r  300 ; 4 # the last\r',
    ],
)
def test_tables(diderot, text):
    assert load_sequence(diderot, text, "vec2").output("out").tolist() == [[0.1, -2], [300, 4]]


@pytest.mark.parametrize("text", [b"16777217\n-2\n", b"16777217 -2\n"])
def test_scalars_in_a_column_or_a_row(diderot, text):
    assert load_sequence(diderot, text, "int").output("out").tolist() == [16777217, -2]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"1 2\n3 4 5\n", "line 2: expected 2 numbers, as on line 1, but found 3"),
        (b"1,5;2,5\n", "line 1: expected a number in column 1, but found `1,5`; write decimals with a point"),
        (b"1,5\t2,5\n", "write decimals with a point"),
        (b"1,2\n#DIV/0!,4\n", "line 2: expected a number in column 1, but found `#DIV/0!`"),
        (b"1,,2\n", "line 1: expected a number in column 2"),
        (b"1 two\n3 4\n", "line 1: expected a number in column 2, but found `two`"),
        (b"1 2 3\n", "2 components, but found 1 axis (1) and 3 components"),
        (b"# nothing\n", "found none"),
    ],
)
def test_bad_tables(diderot, text, cause):
    assert cause in load_sequence(diderot, text, "vec2", status=1).stderr


def test_standard_input_to_standard_output(diderot):
    command = [DIDEROT, "run", diderot.write(probe_program()), "-img", "-", "-o", "-"]
    done = subprocess.run(command, cwd=diderot.folder, input=ENCODED["bzip2"], capture_output=True, check=True)
    assert done.stdout.endswith(b"\n\n" + RAMP.astype("=f4").tobytes())


# ---- Writing ----


def grid_program(declaration, columns=4, rows=3):
    return f"""#version 1.0
strand S (int x, int y) {{ output {declaration}; update {{ stabilize; }} }}
initially [ S(x, y) | y in 0..{rows - 1}, x in 0..{columns - 1} ];
"""


RAMP_PROGRAM = grid_program("int out = 9*(x + 4*y)")


@pytest.mark.parametrize(
    ("declaration", "first_axis"),
    [
        ("real{1} out = {1.0}", []),
        ("vec3{1} out = {[1, 2, 3]}", [(3, "3-vector")]),
        ("real{3} out = {1.0, 2.0, 3.0}", [(3, "list")]),
        ("tensor[2,2] out = identity[2]", [(4, "2D-matrix")]),
        ("tensor[2,3] out = zeros[2,3]", [(6, "list")]),
    ],
)
def test_axes_and_kinds(diderot, declaration, first_axis):
    diderot.run(grid_program(declaration, rows=1))
    found = nrrd.read_header(str(diderot.folder / "out.nrrd"))
    assert list(zip(found["sizes"], found["kinds"], strict=True)) == [*first_axis, (4, "space"), (1, "space")]


@pytest.mark.parametrize("name", ["out.nhdr", "out.txt", "out.png", "OUT.PGM", "out.data"])
def test_teem_reads_what_is_written(diderot, name):
    diderot.run(RAMP_PROGRAM, "-o", name)
    subprocess.run(["teem-unu", "save", "-f", "nrrd", "-i", name, "-o", "again.nrrd"], cwd=diderot.folder, check=True)
    assert read_nrrd(diderot.folder / "again.nrrd").tolist() == RAMP.tolist()


def test_text_has_the_digits_to_read_back(diderot):
    diderot.run(grid_program("vec3 out = [0.1, 1.0/3.0, nan]", 1, 2), "-o", "out.txt")
    assert (diderot.folder / "out.txt").read_text() == "0.1 0.33333334 nan\n" * 2


@pytest.mark.parametrize(
    ("declaration", "pixels"),
    [
        ("real out = ({-0.01, 0.2, 1.1})[x]", [0, 51, 255]),
        ("real out = ({-10.0, -6.0, 10.0})[x]", [0, 51, 255]),
        ("real out = ({nan, 0.2, ∞})[x]", [0, 51, 255]),
        ("int out = 1000 + 500*x*x", [0, 64, 255]),
        ("bool out = x == 1", [0, 255, 0]),
        ("vec3 out = [50, 20, 10]*real(x)", [[0, 0, 0], [128, 51, 26], [255, 102, 51]]),
        ("vec2 out = [0.8, 0.2*real(x)]", [[204, 0], [204, 51], [204, 102]]),
        ("vec4 out = [1, 0.4, 0.2, 0.2*real(x + 1)]", [[255, 102, 51, alpha] for alpha in (51, 102, 153)]),
        ("vec4 out = [1, 0.4, 0.2, 1]*0.2*real(x + 1)", [[255, 102, 51, alpha] for alpha in (51, 102, 153)]),
    ],
)
def test_pictures(diderot, declaration, pixels):
    diderot.run(grid_program(declaration, 3, 1), "-o", "out.png")
    assert np.asarray(Image.open(diderot.folder / "out.png")).tolist() == [pixels]


@pytest.mark.parametrize(
    ("declaration", "name", "cause"),
    [
        ("tensor[3,3] out = identity[3]", "out.png", "1 to 4 components"),
        ("int{} out = {x}", "out.png", "dynamic sequences"),
        ("vec4 out = zeros[4]", "out.ppm", "no alpha"),
        ("int out = x", "out.jpg", "cannot write .jpg"),
        ("int out = x", "absent/out.nrrd", "folder absent/"),
    ],
)
def test_impossible_outputs_fail_before_the_run(diderot, declaration, name, cause):
    source = grid_program(declaration).replace("stabilize;", 'print("ran"); stabilize;')
    result = diderot.run(source, "-o", name, status=1)
    assert cause in result.stderr
    assert result.stdout == ""


def test_replacing_keeps_links_and_permissions(diderot):
    target = diderot.folder / "results/kept.nrrd"
    target.parent.mkdir()
    target.write_text("old")
    target.chmod(0o640)
    (diderot.folder / "out.nrrd").symlink_to("results/kept.nrrd")
    diderot.run(RAMP_PROGRAM)
    assert read_nrrd(target).tolist() == RAMP.tolist()
    assert stat.S_IMODE(target.stat().st_mode) == 0o640


def test_failed_write_keeps_the_old_file(diderot):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    (diderot.folder / "out.nrrd").write_text("old")
    command = [DIDEROT, "run", diderot.write(RAMP_PROGRAM)]
    done = subprocess.run(command, cwd=diderot.folder, preexec_fn=limit_file_size, capture_output=True, check=False)
    assert done.returncode == 1
    assert b"out.nrrd: cannot write: File too large" in done.stderr
    assert sorted(path.name for path in diderot.folder.iterdir()) == ["out.nrrd", "test.diderot"]
    assert (diderot.folder / "out.nrrd").read_text() == "old"


def test_pipes_are_written_directly(diderot):
    pipe = diderot.folder / "pipe.txt"
    os.mkfifo(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        diderot.run(RAMP_PROGRAM, "-o", pipe)
        assert np.loadtxt(reader).tolist() == RAMP.tolist()
    assert pipe.is_fifo()
