"""What the seeds of files share."""

import base64
import struct
import zlib

NEXT_FILE = b"\n--next file--\n"  # as in reading.c
LIMITS = ["0", "-1", "65536", "2147483647", "4294967296", "9007199254740991", "9223372036854775807", "1e308", "nan"]
VTK_WORDS = [
    *LIMITS,
    *["Int8", "UInt16", "Int64", "UInt64", "Float64", "String", "BigEndian", "appended", "binary", "ascii"],
    *[' NumberOfComponents="2"', ' offset="8"', "<![CDATA[", "]]>", "&#49;", "&e;", "<!--", "-->", "CellData"],
    *['<!DOCTYPE a [<!ENTITY e "1 2">]>', '<?xml version="1.0" encoding="ISO-8859-1"?>'],
]
TABLE_WORDS = [*LIMITS, "#N/A", "NA", "−", "\ufeff", '""', "\r\n", "\t", "Points:0", "nx", "red", "_0", "_1", " (mm)"]


def files(*contents):
    """One input that stands for several files."""
    return NEXT_FILE.join(part.encode() if isinstance(part, str) else part for part in contents)


def vtk_xml_files(kind, body, arrays):
    """The file in each of VTK's encodings. `body` has a `{}` for each of `arrays`, a name and a NumPy array."""
    ways = [("ascii", "", "I"), ("binary", "", "I"), ("binary", "zlib", "Q"), ("raw", "", "Q"), ("raw", "zlib", "I")]
    for storage, compressor, size in [*ways, ("base64", "zlib", "I")]:
        elements, appended = [], b""
        for name, array in arrays:
            parts = [struct.pack(f"<{size}", array.nbytes) + array.tobytes()]
            if compressor:
                blocks = [zlib.compress(array.tobytes()[at : at + 64]) for at in range(0, array.nbytes, 64)]
                sizes = [len(blocks), 64, array.nbytes % 64, *map(len, blocks)]
                parts = [struct.pack(f"<{len(sizes)}{size}", *sizes), b"".join(blocks)]
            data = b"".join(parts if storage == "raw" else map(base64.b64encode, parts))
            start = f'<DataArray type="{array.dtype.name.title().replace("Ui", "UI")}" Name="{name}"'
            start += f' NumberOfComponents="{array.shape[1]}"' if array.ndim > 1 else ""
            if storage in ("ascii", "binary"):
                text = " ".join(map(str, array.ravel())) if storage == "ascii" else data.decode()
                elements.append(f'{start} format="{storage}">{text}</DataArray>')
            else:
                elements.append(f'{start} format="appended" offset="{len(appended)}"/>')
                appended += data
        head = f'<VTKFile type="{kind}" byte_order="LittleEndian" header_type="UInt{8 * struct.calcsize(size)}"'
        head += ' compressor="vtkZLibDataCompressor">' if compressor else ">"
        space = '<FieldData><Array type="String" Name="SPACE" format="ascii">76 80 83 0</Array></FieldData>'
        tail = f'<AppendedData encoding="{storage}">_'.encode() + appended + b"</AppendedData>" if appended else b""
        yield (head + space + body.format(*elements)).encode() + tail + b"</VTKFile>"
