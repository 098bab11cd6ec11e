"""Small files that claim much, that would take long to read, or that lead to what is no file."""

import bz2
import io
import os
import re
import struct
import subprocess
import zlib

import nibabel
import numpy as np
import pytest
from fuzz.images import tiff_by_hand
from harness import DIDEROT, SANITIZER_OPTIONS
from PIL import Image

ZEROS = bz2.compress(bytes(1 << 22))


def nrrd(sizes, encoding, *fields):
    return "\n".join(["NRRD0005\ntype: uchar\ndimension: 2", f"sizes: {sizes}", f"encoding: {encoding}", *fields, "\n"])


def png_with_chunk(kind, length):
    file = io.BytesIO()
    Image.new("L", (1, 1)).save(file, "png")
    return file.getvalue()[:33] + struct.pack(">I", length) + kind + file.getvalue()[33:]


def tiff(side, codec, bits=8):
    return tiff_by_hand("<", {256: side, 257: side, 258: bits, 259: codec, 262: 1}, [zlib.compress(bytes(1000))])


def errors_of(diderot, files, *names):
    """What `diderot info` says of each of `names`, while it may not hold 100 MB in one piece."""
    for name, content in files.items():
        (diderot.folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    limits = {
        "ASAN_OPTIONS": SANITIZER_OPTIONS["ASAN_OPTIONS"] + ":allocator_may_return_null=0:max_allocation_size_mb=100"
    }
    # An open standard input, on which a reader would wait.
    ends = os.pipe()
    with open(ends[0]) as source, open(ends[1], "w"):
        command = [DIDEROT, "info", *names]
        done = subprocess.run(
            command,
            cwd=diderot.folder,
            env=os.environ | limits,
            stdin=source,
            capture_output=True,
            timeout=60,
            check=False,
        )
    assert (done.returncode, done.stdout) == (1, b""), done.stderr
    return done.stderr.decode().splitlines()


def test_small_files_are_refused_before_memory_is_spent(diderot):
    entities = '<!DOCTYPE a [<!ENTITY e "1 2">]><VTKFile type="ImageData">&e;</VTKFile>'
    causes = [
        (nrrd("100000 100000", "bzip2").encode() + ZEROS, "call for 10000000000 bytes, but 4. compressed bytes may"),
        (nrrd("30000 30000", "bzip2").encode() + ZEROS, "call for 900000000 bytes, but found 4194304"),
        (nrrd("1 1", "bzip2", "byte skip: 9000000000").encode() + ZEROS, "compressed bytes may stand for"),
        (nrrd("1 1", "bzip2", "byte skip: -1").encode() + ZEROS * 10, "bytes before the samples"),
        (nrrd("30000 10000", "zrl") + "\0\0~~" * 2000, "8000 bytes cannot hold"),
        (nrrd("1000 1000000", "raw", "data file: piece%d 0 999999 1"), "data file piece1: cannot open"),
        (nrrd("4194304 1000", "bzip2", "data file: LIST", *["zeros"] * 1000), "compressed bytes may stand for"),
        (nrrd("200000000 2", "bzip2", "data file: LIST", "zeros", "zeros"), "data file zeros: .* found 4194304"),
        (png_with_chunk(b"tEXt", 2_000_000_000), "truncated"),
        (png_with_chunk(b"sPLT", 2_000_000_000), "truncated"),
        (tiff(60000, 8), "call for 3600000000 bytes"),
        (tiff(12000, 4, bits=1), "call for 144000000 bytes"),
        (tiff(8, 34661, bits=1), "cannot read compression scheme 34661"),
        (entities, "no DOCTYPE"),
        ('<VTKFile type="' + "a" * 3_000_000, "a tag or a comment of over 1048576 bytes"),
        ("NDims = 1\nElementSpacing\0 = 2\n", r"line 2: the name `ElementSpacing\?` holds a control character"),
        (nrrd("1 1", "raw", "data file: \33[2J"), r"data file \?\[2J: cannot open"),
    ]
    files = {f"file{n}": content for n, (content, _) in enumerate(causes)}
    messages = errors_of(diderot, files | {"piece0": bytes(1000), "zeros": ZEROS}, *files)
    for name, message, (_, cause) in zip(files, messages, causes, strict=True):
        assert re.search(f"{name}: .*{cause}", message), message


def test_what_is_all_but_empty_still_loads(diderot):
    (diderot.folder / "a.nrrd").write_bytes(nrrd("2048 2048", "bzip2").encode() + ZEROS)
    Image.new("1", (2000, 1000)).save(diderot.folder / "a.tif", compression="group4")
    assert diderot.command("info", "a.nrrd", "a.tif").stdout.count("0 to 0, mean 0") == 2


@pytest.mark.unsanitized
def test_a_time_limit_stops_a_long_load(diderot):
    (diderot.folder / "a.nrrd").write_bytes(nrrd("4194304 256", "bzip2").encode() + ZEROS * 255)
    assert "time-limit" in diderot.command("info", "--time-limit=0.05", "a.nrrd", status=1).stderr


def test_only_the_user_may_name_a_pipe(diderot):
    (diderot.folder / "stack").mkdir()
    for name in ("pipe", "pair.img", "other.hdr", "stack/1.npy"):
        os.mkfifo(diderot.folder / name)
    nibabel.Nifti1Pair(np.zeros((1, 1, 1), "u1"), np.eye(4)).to_filename(diderot.folder / "sound.img")
    files = {f"{n}.nhdr": nrrd("1 1", "raw", f"data file: {name}") for n, name in enumerate(["pipe", "stack", "-"])}
    files["a.mhd"] = "NDims = 1\nDimSize = 1\nElementType = MET_CHAR\nElementDataFile = pipe\n"
    files |= {"pair.hdr": (diderot.folder / "sound.hdr").read_bytes(), "other.img": "1"}
    causes = ["found a pipe", "found a folder", "data file -: cannot open", *["found a pipe"] * 4]
    for message, cause in zip(errors_of(diderot, files, *files, "stack"), causes, strict=True):
        assert cause in message


@pytest.mark.unsanitized
def test_long_lines_of_a_table_take_linear_time(diderot):
    """Each would take hours if the rest of the line were scanned again for each cell."""
    (diderot.folder / "a").write_text('" ' * 2_000_000 + "x\n1" + " " * 4_000_000 + "2\n")
    (diderot.folder / "b").write_text("−1 " * 1_000_000)
    assert re.findall("values: +(.*),", diderot.command("info", "a", "b").stdout) == ["1 to 2", "-1 to -1"]
