"""The bytes of a file or a reply as text: whole if they are few, and otherwise their start and some later stretches."""

import io
from dataclasses import dataclass
from typing import BinaryIO

from toolkiln_sandbox.limits import KB, MB
from toolkiln_sandbox.sources import Unreadable

READ_WHOLE = 2 * MB
LARGEST_DOCUMENT = 24 * MB

_START, _STRETCH, _STRETCHES = 512 * KB, 32 * KB, 16
_NOT_ASCII = bytes(range(128, 256))
# Left to choose among all that it knows, the detector takes a short Western file for an Arabic or a Baltic one.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "cp1250", "cp1251", "cp932", "gb18030", "cp949"]


@dataclass(frozen=True)
class Contents:
    file: BinaryIO
    size: int
    codec: str
    start: str
    later: list[str]
    """Whole lines from further on, up to the end. Empty if `start` is everything."""

    @classmethod
    def of(cls, file: BinaryIO) -> "Contents":
        from charset_normalizer import from_bytes

        size = file.seek(0, io.SEEK_END)
        pieces = _sample(file, size)
        match = from_bytes(b"".join(pieces), cp_isolation=_ENCODINGS, threshold=0.6, preemptive_behaviour=False).best()
        if match is None or "\0" in str(match):
            raise Unreadable("it is a binary file. Give text, HTML, JSON, YAML, XML, CSV, xlsx or a SQLite file.")
        codec = "utf-8-sig" if match.bom and match.encoding == "utf_8" else match.encoding.replace("_", "-")
        start, *later = (piece.decode(codec, "replace") for piece in pieces)
        if not (start.strip() or later):
            raise Unreadable("it is empty. Give one that holds some data.")
        return cls(file, size, codec, start, later)

    @property
    def encoding(self) -> str:
        if not self.codec.startswith("utf"):
            return f"encoding {self.codec} (a guess, as it is not UTF-8: check that the letters below look right)"
        return f"encoding {self.codec}"

    def whole(self) -> str:
        if self.size > LARGEST_DOCUMENT:
            raise Unreadable(f"it is past the limit of {LARGEST_DOCUMENT // MB} MB for its format. Give a part of it.")
        self.file.seek(0)
        return self.file.read().decode(self.codec, "replace")


def size_in_words(size: int) -> str:
    return f"{size / MB:,.1f} MB" if size >= MB else f"{size:,} bytes"


def _sample(file: BinaryIO, size: int) -> list[bytes]:
    file.seek(0)
    if size <= READ_WHOLE:
        return [file.read(size)]
    start = file.read(_START)
    pieces = [start[: _even(start.rfind(b"\n"))] or start.rstrip(_NOT_ASCII)]
    for step in range(1, _STRETCHES + 1):
        file.seek(_even(_START + (size - _START) * step // _STRETCHES - _STRETCH))
        stretch = file.read(_STRETCH)
        end = None if step == _STRETCHES else _even(stretch.rfind(b"\n"))
        pieces.append(stretch[_even(stretch.find(b"\n")) : end] if b"\n" in stretch else b"")
    return pieces


def _even(position: int) -> int:
    """So that no cut splits a unit of UTF-16."""
    return position + position % 2
