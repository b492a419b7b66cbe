"""Files that a run returns, and what kind each is."""

import mimetypes

_OPENINGS = {
    b"\x89PNG\r\n\x1a\n": ".png",
    b"\xff\xd8\xff": ".jpg",
    b"GIF8": ".gif",
    b"%PDF-": ".pdf",
    b"PK\x03\x04": ".zip",
}
_OFFICE_PARTS = {b"xl/workbook.xml": ".xlsx", b"word/document.xml": ".docx", b"ppt/presentation.xml": ".pptx"}
_OFFICE = "application/vnd.openxmlformats-officedocument"
_TYPES = {
    ".xlsx": f"{_OFFICE}.spreadsheetml.sheet",
    ".docx": f"{_OFFICE}.wordprocessingml.document",
    ".pptx": f"{_OFFICE}.presentationml.presentation",
    ".md": "text/markdown",
    ".webp": "image/webp",
}
PICTURES = {".png": "image/png", ".jpg": "image/jpeg", ".gif": "image/gif", ".webp": "image/webp"}
"""Those that models and clients can show."""
UNKNOWN = "application/octet-stream"


def suffix_of(data: bytes) -> str:
    """From the content alone. Empty if that does not tell."""
    if data.startswith(b"RIFF") and data[8:12] == b"WEBP":
        return ".webp"
    suffix = next((suffix for opening, suffix in _OPENINGS.items() if data.startswith(opening)), "")
    parts = _OFFICE_PARTS.items() if suffix == ".zip" else ()
    return next((own for part, own in parts if part in data), suffix)


def type_of(name: str, data: bytes) -> str:
    """A picture is known by its content, since a model's API refuses a whole conversation for a false one."""
    if picture := PICTURES.get(suffix_of(data)):
        return picture
    guessed, packing = mimetypes.guess_type(f"/{name}")
    named = _TYPES.get(f".{name.rpartition('.')[2].lower()}") or guessed
    return UNKNOWN if packing or not named or named in PICTURES.values() else named
