"""Walk the nested records of MP4 and Matroska files, for the few facts that PyAV and Pillow do not pass on."""

import struct
from collections.abc import Iterator

# Bytes that come before the first box inside a box.
_PREAMBLE_BYTES = {b"stsd": 8, b"meta": 4}


def boxes(content: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    """The name and body of each box at the top of an MP4, MOV or HEIF file, or inside one box."""
    while len(content) >= 8:
        (size, name), header = struct.unpack_from(">I4s", content), 8
        if size == 1:
            size, header = int.from_bytes(content[8:16]), 16
        size = size or len(content)
        if size < header:
            return
        yield name, content[header:size][_PREAMBLE_BYTES.get(name, 0) :]
        content = content[size:]


def elements(content: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    """The same for a Matroska file. An element whose size is not known runs to the end."""
    while len(content) >= 2:
        name_end = _number_bytes(content[0])
        if name_end >= len(content):
            return
        length = _number_bytes(content[name_end])
        start, all_ones = name_end + length, (1 << 7 * length) - 1
        size = int.from_bytes(content[name_end:start]) & all_ones
        end = len(content) if size == all_ones else start + size
        yield bytes(content[:name_end]), content[start:end]
        content = content[end:]


def _number_bytes(first: int) -> int:
    """Matroska tells a number's length by its leading zeros."""
    return 9 - first.bit_length()


def boxes_at(content: memoryview, *path: bytes) -> Iterator[memoryview]:
    for name, body in boxes(content):
        if name == path[0]:
            yield from boxes_at(body, *path[1:]) if path[1:] else [body]


def elements_at(content: memoryview, *path: bytes) -> Iterator[memoryview]:
    for name, body in elements(content):
        if name == path[0]:
            yield from elements_at(body, *path[1:]) if path[1:] else [body]
