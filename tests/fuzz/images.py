"""Small images of each format, in each of its encodings."""

import bz2
import gzip
import io
import struct
import zlib

import nibabel
import numpy as np
from PIL import Image, PngImagePlugin

from .runner import Target
from .seeding import LIMITS, NEXT_FILE, TABLE_WORDS, VTK_WORDS, files, vtk_xml_files

RAW = bytes(range(24))
TEXT = " ".join(map(str, RAW)).encode()


def ramp(dtype, *shape):
    return (np.arange(np.prod(shape)) % 40).astype(dtype).reshape(shape)


def packed(data):
    return gzip.compress(data, mtime=0)


def nrrd_seeds(_):
    def header(encoding, more="", kind="uchar", sizes="4 3 2"):
        fields = f"type: {kind}\ndimension: {len(sizes.split())}\nsizes: {sizes}\nencoding: {encoding}\n{more}"
        return f"NRRD0005\n{fields}\n".encode()

    space = "space: LPS\nspace origin: (1,2,3)\nspace directions: none (1,0,0) (0,2,0) (0,1,3)\n"
    frame = "measurement frame: (0,1,0) (1,0,0) (0,0,1)\n"
    for kind, width in [("3-vector", 3), ("3D-masked-symmetric-matrix", 7), ("3D-matrix", 9)]:
        kinds = f"kinds: {kind} space space space\nendian: little\n"
        yield header("raw", space + frame + kinds, "float", f"{width} 2 1 2") + ramp("<f4", width, 4).tobytes()
    yield header("raw", "endian: big\nbyte skip: -1\nspacings: 1 2 nan\n# note\na:=b\n", "short", "2 3 2") + RAW
    yield header("text", "axis mins: 0 0\naxis maxs: 1 2\ncenters: node cell\n", "double", "6 4") + TEXT
    yield header("text", "kinds: list\nline skip: 1\n", "long long", "24") + b"skipped\n" + TEXT
    yield header("hex", "space dimension: 3\n") + RAW.hex().encode()
    yield header("zrl") + b"\1\2\0\4\3\0\0\21\0"
    yield header("gzip") + packed(RAW)
    yield header("gzip", "byte skip: -1\n") + packed(RAW) + packed(RAW)
    yield header("bzip2", "byte skip: 2\n") + bz2.compress(b"ab" + RAW)
    yield files(header("raw", "data file: 0\n"), RAW)
    yield files(header("gzip", "data file: %d 0 1 1\n"), packed(RAW[:12]), packed(RAW[12:]))
    yield files(header("bzip2", "data file: %d 0 1 1\n"), *[bz2.compress(RAW[:12])] * 2)
    yield files(header("text", "data file: LIST\n0\n1\n"), TEXT, TEXT)
    yield files(header("raw", "data file: SKIPLIST 2\n3 0\n-1 1\n"), RAW, RAW)


NRRD_WORDS = [
    *LIMITS,
    NEXT_FILE,
    *(f"\n{field}: " for field in ["block size", "content", "thicknesses", "labels", "units", "space units", "min"]),
    *(f"\n{field}: " for field in ["byte skip", "line skip", "space dimension", "spacings", "kinds", "endian"]),
    *["block", "ushort", "int", "RAS", "LAS", "RAST", "scanner-xyz", "3D-left-handed-time", "none", "???", "%03d"],
    *["time", "stub", "scalar", "complex", "RGBA-color", "quaternion", "covariant-vector", "2D-masked-matrix"],
]


def nifti_seeds(diderot):
    affine = np.array([[0, 2, 0, 1], [-1, 0, 0, 2], [0, 0, 3, 3], [0, 0, 0, 1]])
    colours = np.zeros((2, 2, 2), [("R", "u1"), ("G", "u1"), ("B", "u1")])
    for kind, order, array, intent in [
        (nibabel.Nifti1Image, "<", ramp("i2", 3, 2, 2), None),
        (nibabel.Nifti1Image, ">", ramp("f4", 2, 2, 1, 1, 3), ("vector",)),
        (nibabel.Nifti1Image, "<", ramp("f4", 2, 1, 1, 1, 6), ("symmetric matrix", (3,))),
        (nibabel.Nifti1Image, "<", colours, None),
        (nibabel.Nifti2Image, "<", ramp("c8", 2, 2), None),
        (nibabel.Nifti2Image, ">", ramp("u1", 2, 2, 2, 3), None),
    ]:
        image = kind(array, affine, kind.header_class(endianness=order), dtype=array.dtype)
        if intent:
            image.header.set_intent(*intent)
            image.set_qform(affine, 1)
            image.set_sform(None, 0)
        yield image.to_bytes()
    scaled = nibabel.Nifti1Image(ramp("f4", 3, 2, 2) / 7, affine, dtype="u1").to_bytes()
    yield from (scaled, packed(scaled))
    for kind in (nibabel.Nifti1Pair, nibabel.AnalyzeImage):
        kind(ramp("i2", 3, 2, 2), affine).to_filename(diderot.folder / "a.img")
        header, samples = ((diderot.folder / name).read_bytes() for name in ("a.hdr", "a.img"))
        yield from (files(header, samples), files(header, b"", packed(samples)))


def metaimage_seeds(_):
    def header(more, place="LOCAL", kind="UCHAR", sizes="4 3 2"):
        fields = f"NDims = {len(sizes.split())}\nDimSize = {sizes}\nElementType = MET_{kind}\n{more}"
        return f"ObjectType = Image\n{fields}ElementDataFile = {place}\n".encode()

    yield header("Offset = 1 2 3\nElementSpacing = 1 2 3\nTransformMatrix = 0 1 0 1 0 0 0 0 1\n") + RAW
    yield header("ElementNumberOfChannels = 3\nElementByteOrderMSB = True\n", kind="SHORT", sizes="2 2") + RAW
    yield header("CompressedData = True\nElementSize = 2 2 2\n") + zlib.compress(RAW)
    yield header("BinaryData = False\n", kind="FLOAT_ARRAY") + TEXT
    yield files(header("HeaderSize = -1\n", "0"), b"skipped" + RAW)
    yield files(header("HeaderSize = 2\n", "LIST 2D\n0\n1"), RAW, RAW)
    yield files(header("", "%d 1 0 -1"), RAW, RAW)


def vtk_seeds(_):
    start = "# vtk DataFile Version 3.0\nSPACE=RAS\n{}\nDATASET STRUCTURED_POINTS\n"
    text, binary = start.format("ASCII").encode(), start.format("BINARY").encode()
    grid = b"DIMENSIONS 2 2 2\nSPACING 1 2 3\nORIGIN 0 1 2\nDIRECTION 0 1 0 1 0 0 0 0 1\n"
    yield text + grid + b"POINT_DATA 8\nSCALARS a%20b float 3\nLOOKUP_TABLE default\n" + TEXT + b"\nMETADATA\nx\n\n"
    yield text + grid + b"CELL_DATA 1\nTENSORS6 t double\n1 2 3 4 5 6\nLOOKUP_TABLE t 1\n0 0 0 1\n"
    yield text + b"EXTENT 1 2 0 0 0 0\nPOINT_DATA 2\nCOLOR_SCALARS c 3\n0 .5 1 1 .5 0\n"
    yield text + b"FIELD f 1\ns 1 2 string\none\ntwo\n" + grid + b"POINT_DATA 8\nVECTORS v int\n" + TEXT
    yield binary + grid + b"POINT_DATA 8\nFIELD f 3\ns 1 1 string\n\xc2ab\na 3 8 char\n" + RAW + b"\nb 3 8 char\n" + RAW


def vti_seeds(_):
    grid = '<ImageData Origin="1 2 3" Spacing="1 1 2" Direction="0 1 0 1 0 0 0 0 1"><Piece Extent="0 1 1 2 0 1">'
    body = grid + '<PointData Tensors="t">{}</PointData><CellData>{}</CellData></Piece></ImageData>'
    return vtk_xml_files("ImageData", body, [("t", ramp("<i2", 8, 6)), ("c", ramp("<f4", 1))])


def npy_bytes(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def npy_seeds(_):
    arrays = [
        ramp("<f4", 2, 3),
        ramp(">i2", 2, 2, 3).T,
        ramp("f2", 5),
        ramp("c8", 2, 2).T,
        ramp("?", 3),
        ramp("u8")[()],
    ]
    yield from (npy_bytes(np.asarray(array)) for array in [*arrays, np.zeros((0, 3))])
    yield npy_bytes(ramp("f8", 1, 2, 1, 3, 3), (2, 0))


def saved(image, kind, **settings):
    file = io.BytesIO()
    image.save(file, kind, **settings)
    return file.getvalue()


def png_seeds(_):
    colours = Image.fromarray(ramp("u1", 3, 4, 3))
    notes = PngImagePlugin.PngInfo()
    notes.add_text("NRRD", "spacings: 2 3")
    notes.add_text("NRRD", "centerings: node cell", zip=True)
    yield saved(Image.fromarray(ramp("u2", 3, 4)), "png", pnginfo=notes)
    yield saved(colours.quantize(4), "png", transparency=1)
    yield from (saved(colours.convert(mode), "png", compress_level=0) for mode in ("1", "LA", "RGB", "RGBA"))
    one_pixel = saved(Image.new("L", (1, 1)), "png")
    yield one_pixel[:28] + b"\1" + one_pixel[29:]  # interlaced


def pnm_seeds(_):
    yield from (b"P5 6 4 255\n" + RAW, b"P6\n# note\n2 2\n65535\n" + RAW, b"P3 4 2 23\n" + TEXT)
    yield (
        b"P2\n# NRRD>space dimension: 2\n# NRRD>space directions: (1,0) (1,2)\n# NRRD>kinds: space space\n6 4 99\n"
        + TEXT
    )


def tiff_by_hand(order, fields, blocks):
    """What Pillow does not write. `blocks` are the tiles, or without a tile's width the strips."""
    starts = np.cumsum([8, *map(len, blocks)]).tolist()
    offsets, counts = (324, 325) if 322 in fields else (273, 279)
    fields = fields | {offsets: starts[:-1], counts: list(map(len, blocks))}
    entries = b""
    for tag, value in sorted(fields.items()):
        values = np.atleast_1d(value).tolist()
        entries += struct.pack(f"{order}HHI2H", tag, 3, len(values), *[*values, 0][:2])
    head = (b"II" if order == "<" else b"MM") + struct.pack(f"{order}HI", 42, starts[-1])
    return head + b"".join(blocks) + struct.pack(f"{order}H", len(fields)) + entries + bytes(4)


def tiff_seeds(_):
    grey, colours = Image.fromarray(ramp("u2", 3, 4)), Image.fromarray(ramp("u1", 8, 8, 3))
    for codec in ("raw", "packbits", "tiff_lzw", "tiff_adobe_deflate", "lzma", "zstd"):
        yield saved(grey, "tiff", compression=codec)
    yield from (saved(colours.convert("1"), "tiff", compression=codec) for codec in ("group3", "group4"))
    yield saved(colours.convert("YCbCr"), "tiff", compression="jpeg")
    yield saved(Image.fromarray(ramp("f4", 2, 2)), "tiff", software="InsightToolkit", dpi=(3, 4), big_tiff=True)
    stack = "ImageJ=1.5\nimages=4\nchannels=2\nframes=2\nspacing=3\nfinterval=2\n"
    yield saved(grey, "tiff", save_all=True, append_images=[grey] * 3, description=stack)
    yield saved(grey, "tiff", save_all=True, append_images=[grey], description='<OME SizeT="2">')
    yield tiff_by_hand(">", {256: 20, 257: 3, 258: 4, 262: 1, 322: 16, 323: 16}, [bytes(128)] * 2)
    yield tiff_by_hand("<", {256: 4, 257: 3, 258: 16, 262: 1, 277: 2, 284: 2, 339: 2}, [RAW, RAW])


def table_seeds(_):
    yield from (b"1 2 3\n4 5 6\n", b"# dimension: 1\n# spacings: 2\n1\n2\n", b"1;2.5e3\r\n-3;inf # note\r\n")
    yield '\ufeffa title\n,"x",y,name\n0,"1",−2,abc\n1,3,4,def\n'.encode()
    yield b"# axis mins: 0 1\n# axis maxs: 2 3\nfirst one\tsecond\n1\t2\n3\t4\n"


def series_seeds(diderot):
    yield files(*[b"P6 2 1 255\nabcdef"] * 4)
    yield files(*[npy_bytes(ramp("i2", 2, 3).T)] * 2)
    yield files(b"1 2\n3 4\n", b"5 6\n7 8\n")
    yield files(*[next(nrrd_seeds(diderot))] * 3)


def target(seeds, words=()):
    return Target(seeds, words, quick_runs=500)


READERS = {
    "nrrd": target(nrrd_seeds, NRRD_WORDS),
    "nifti": target(nifti_seeds, [NEXT_FILE, "n+1", "ni1", "ni2", "3D-matrix", "RGB-color", b"\0\0\xc0\x7f"]),
    "metaimage": target(metaimage_seeds, [*LIMITS, NEXT_FILE, "LONG_LONG", "DOUBLE", "\nHeaderSize = ", "%03d"]),
    "vtk": target(vtk_seeds, [*LIMITS, "NORMALS", "TENSORS", "GLOBAL_IDS", "TEXTURE_COORDINATES", "unsigned_long"]),
    "vti": target(vti_seeds, [*VTK_WORDS, "Scalars", "Vectors"]),
    "npy": target(npy_seeds, [*LIMITS, "True", "False", "c16", "f2", "1, "]),
    "png": target(png_seeds, [*NRRD_WORDS, "tRNS", "PLTE", "iTXt", "zTXt", "iCCP", "sPLT", "eXIf", "sCAL", "pCAL"]),
    "pnm": target(pnm_seeds, [*NRRD_WORDS, "\n# NRRD>"]),
    "tiff": target(tiff_seeds, [*LIMITS, *(struct.pack("<H", codec) for codec in (2, 34887, 50001))]),
    "table": target(table_seeds, [*TABLE_WORDS, "\n# space: RAS", "\n# kinds: ", "\n# space directions: "]),
    "series": target(series_seeds, [*LIMITS, NEXT_FILE]),
}
