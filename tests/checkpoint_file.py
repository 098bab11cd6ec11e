"""Reads and writes checkpoints by docs/checkpoints.md alone."""

import io
import struct
import zlib
from dataclasses import dataclass, field

SIGNATURE = b"DIDEROT-CHECKPT\n"
BOOL, INT, REAL, STRING = range(4)
NEW, ACTIVE, STABLE, DEAD = range(4)
CODES = {(BOOL, 0): "<?", (INT, 4): "<i", (INT, 8): "<q", (REAL, 4): "<f", (REAL, 8): "<d"}
RUN_FIELDS = ("is_apart", "has_warned", "steps", "furthest", "created", "active", "stable", "printed")


@dataclass
class Variable:
    """A value is a flat list of scalars, or one scalar if the type has just that."""

    name: str
    kind: int
    size: int = 4
    is_dynamic: bool = False
    width: int = 1
    is_kept: bool = True


@dataclass
class Strand:
    """`state` goes by the variables' names."""

    id: int
    stage: int
    age: int = 0
    state: dict = field(default_factory=dict)


@dataclass
class Checkpoint:
    """`globals` has pairs of a variable and its value, and `prints` triples of a step, an id and a text."""

    facts: dict
    run: dict
    globals: list
    variables: list
    strands: list
    prints: list


def held_by(checkpoint, stage):
    """The variables that a record of that stage has."""
    return [each for each in checkpoint.variables if stage < STABLE or (stage == STABLE and each.is_kept)]


# ---- Reading ----


def take(stream, layout):
    values = struct.unpack(layout, stream.read(struct.calcsize(layout)))
    return values if len(values) > 1 else values[0]


def take_text(stream):
    return stream.read(take(stream, "<I")).decode()


def take_variable(stream):
    return Variable(take_text(stream), *take(stream, "<BB?I"))


def take_value(stream, variable):
    count = (take(stream, "<I") if variable.is_dynamic else 1) * variable.width
    code = CODES.get((variable.kind, variable.size))
    scalars = [take(stream, code) if code else take_text(stream) for _ in range(count)]
    return scalars if variable.is_dynamic or variable.width > 1 else scalars[0]


def split(data):
    """The blocks of a file, as pairs of a tag and its contents."""
    assert data[:20] == SIGNATURE + struct.pack("<I", 1)
    blocks, at = [], 20
    while at < len(data):
        tag, size = struct.unpack_from("<4sQ", data, at)
        end = at + 12 + size
        assert struct.unpack_from("<I", data, end) == (zlib.crc32(data[at:end]),)
        blocks.append((tag, data[at + 12 : end]))
        at = end + 4
    return blocks


def take_item(stream, tag, found):
    if tag == b"FACT":
        name = take_text(stream)
        found.facts[name] = take_text(stream)
    elif tag == b"RUN ":
        found.run.update(zip(RUN_FIELDS, take(stream, "<??6Q"), strict=True))
    elif tag == b"GLOB":
        variable = take_variable(stream)
        found.globals.append((variable, take_value(stream, variable)))
    elif tag == b"VARS":
        found.variables.append(take_variable(stream))
        found.variables[-1].is_kept = take(stream, "<?")
    elif tag == b"STRS":
        strand = Strand(*take(stream, "<QB"))
        strand.age = take(stream, "<Q") if found.run["is_apart"] and strand.stage < STABLE else 0
        strand.state = {each.name: take_value(stream, each) for each in held_by(found, strand.stage)}
        found.strands.append(strand)
    else:
        assert tag == b"TEXT"
        found.prints.append((*take(stream, "<QQ"), take_text(stream)))


def read(path):
    """With the strands in order of id."""
    *blocks, end = split(path.read_bytes())
    assert [tag for tag, _ in blocks[:4]] == [b"FACT", b"RUN ", b"GLOB", b"VARS"]
    assert end == (b"END ", struct.pack("<Q", len(blocks)))
    found = Checkpoint({}, {}, [], [], [], [])
    for tag, contents in blocks:
        stream = io.BytesIO(contents)
        while stream.tell() < len(contents):
            take_item(stream, tag, found)
    found.strands.sort(key=lambda strand: strand.id)
    return found


# ---- Writing ----


def text(words):
    return struct.pack("<I", len(words.encode())) + words.encode()


def variable_bytes(variable):
    return text(variable.name) + struct.pack("<BB?I", variable.kind, variable.size, variable.is_dynamic, variable.width)


def value_bytes(variable, value):
    scalars, code = value if isinstance(value, list) else [value], CODES.get((variable.kind, variable.size))
    length = struct.pack("<I", len(scalars) // variable.width) if variable.is_dynamic else b""
    return length + b"".join(struct.pack(code, scalar) if code else text(scalar) for scalar in scalars)


def strand_bytes(checkpoint, strand):
    age = struct.pack("<Q", strand.age) if checkpoint.run["is_apart"] and strand.stage < STABLE else b""
    state = b"".join(value_bytes(each, strand.state[each.name]) for each in held_by(checkpoint, strand.stage))
    return struct.pack("<QB", strand.id, strand.stage) + age + state


def join(blocks):
    """The file that has these blocks."""
    heads = [struct.pack("<4sQ", tag, len(contents)) + contents for tag, contents in blocks]
    return SIGNATURE + struct.pack("<I", 1) + b"".join(head + struct.pack("<I", zlib.crc32(head)) for head in heads)


def write(path, checkpoint, strands_per_block=50):
    records = [strand_bytes(checkpoint, strand) for strand in checkpoint.strands]
    blocks = [
        (b"FACT", b"".join(text(name) + text(value) for name, value in checkpoint.facts.items())),
        (b"RUN ", struct.pack("<??6Q", *(checkpoint.run[name] for name in RUN_FIELDS))),
        (b"GLOB", b"".join(variable_bytes(each) + value_bytes(each, value) for each, value in checkpoint.globals)),
        (b"VARS", b"".join(variable_bytes(each) + bytes([each.is_kept]) for each in checkpoint.variables)),
        *((b"STRS", b"".join(records[n : n + strands_per_block])) for n in range(0, len(records), strands_per_block)),
        *((b"TEXT", struct.pack("<QQ", step, number) + text(words)) for step, number, words in checkpoint.prints),
    ]
    path.write_bytes(join([*blocks, (b"END ", struct.pack("<Q", len(blocks)))]))
