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
# Among all that the detector knows, a short Western file can pass for a Baltic one, and ASCII for an escaped Chinese.
_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_ENCODINGS = [*_UNICODE, "cp1252", "cp1250", "cp1251", "cp932", "gb18030", "cp949"]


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
        from chardet import detect

        size = file.seek(0, io.SEEK_END)
        pieces = _sample(file, size)
        codec = detect(b"".join(pieces), max_bytes=READ_WHOLE, include_encodings=_ENCODINGS)["encoding"]
        if codec is None:
            raise Unreadable("it is a binary file. Give text, HTML, JSON, YAML, XML, CSV, xlsx or a SQLite file.")
        codec = "utf-8" if codec == "ascii" else codec.lower()
        start, *later = (piece.decode(codec, "replace") for piece in pieces)
        if not (start.strip() or later):
            raise Unreadable("it is empty. Give one that holds some data.")
        return cls(file, size, codec, start, later)

    @property
    def encoding(self) -> str:
        if not self.codec.startswith("utf"):
            return f"encoding {self.codec} (a guess, as it is not UTF-8: check that the letters below look right)"
        return f"encoding {self.codec}{' (judging by a sample)' * bool(self.later)}"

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
