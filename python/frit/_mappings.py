"""The files that this process has mapped into its memory."""

import os
from typing import NamedTuple


class FileMapping(NamedTuple):
    addresses: range
    is_private: bool  # Writes to it do not reach the file.
    path: str


def file_mappings() -> list[FileMapping]:
    """In ascending order of their addresses. There are none where the system does not list them."""
    try:
        with open("/proc/self/maps", "rb") as listing:
            rows = [line.rstrip(b"\n").split(maxsplit=5) for line in listing]
    except OSError:
        return []
    return [
        FileMapping(_addresses(span), b"p" in access, os.fsdecode(b"".join(path)))
        for span, access, _, _, inode, *path in rows
        if inode != b"0"
    ]


def _addresses(span: bytes) -> range:
    start, end = span.split(b"-")
    return range(int(start, 16), int(end, 16))
