"""Plain text that tells a model what it takes to write a tool for an address, a file, a folder or a database.

`about` is the request, whose words choose what is shown. `room` is the most characters that a digest may have.
"""

import io
import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import urlsplit

from toolkiln_sandbox.sources import Unreadable, formats, hiding, relevance
from toolkiln_sandbox.sources.contents import size_in_words
from toolkiln_sandbox.sources.databases import Database, Query
from toolkiln_sandbox.sources.documents import TOO_DEEP
from toolkiln_sandbox.sources.outline import Outline, brief
from toolkiln_sandbox.sources.shapes import PAGING_HEADER

_MOST_FILES, _MOST_FOLDERS, _MOST_OPENED = 2000, 200, 3
_SQLITE_STEPS = 20_000_000
_SQLITE_START = b"SQLite format 3\0"


def of_url(url: str, headers: dict[str, str], about: str, room: int) -> str:
    from toolkiln_sandbox.sources import web

    out = Outline()
    with _naming(web.without_secrets(url)):
        reply = web.get(url, headers)
        media = reply.headers.get_content_type()
        out.line(f"GET {web.without_secrets(reply.url)}: {reply.status}, {media}, {size_in_words(len(reply.body))}")
        for name, value in reply.headers.items():
            if PAGING_HEADER.search(name) and media != "text/html":
                out.line(f"Reply header {brief(hiding.hidden(f'{name}: {value}'), 450)}", 0.5)
        hint = f"{PurePosixPath(urlsplit(reply.url).path).suffix.lower()} {media}"
        formats.describe(out, io.BytesIO(reply.body), hint, reply.url, about)
    return out.fitted(room)


def of_path(path: str | os.PathLike[str], about: str, room: int) -> str:
    path, out = Path(path), Outline()
    with _naming(str(path)):
        if path.is_dir():
            _folder(out, path, about, room)
            return out.fitted(room)
        out.line(f"File {path}, {size_in_words(path.stat().st_size)}")
        if not path.is_file():
            raise Unreadable("it is a device, a pipe or a socket. Give an ordinary file or a folder.")
        if is_sqlite(path):
            _sqlite(out, path, about)
        else:
            with path.open("rb") as file:
                formats.describe(out, file, path.suffix.lower(), "", about)
    return out.fitted(room)


def of_database(query: Query, engine: str, about: str, room: int) -> str:
    """`query(sql, parameters)` runs one reading statement. `engine` is postgresql, mysql or sqlite."""
    out = Outline()
    with _naming("the database"):
        Database(query, engine).outline(out, about)
    return out.fitted(room)


def is_sqlite(path: str | os.PathLike[str]) -> bool:
    return _header(path).startswith(_SQLITE_START)


def is_wal(path: str | os.PathLike[str]) -> bool:
    """By the file's header, which says so even while no log is beside it."""
    header = _header(path)
    return header.startswith(_SQLITE_START) and header[18:20] == b"\2\2"


def _header(path: str | os.PathLike[str]) -> bytes:
    try:
        if not Path(path).is_file():
            return b""
        with Path(path).open("rb") as file:
            return file.read(20)
    except OSError:
        return b""


@contextmanager
def _naming(where: str) -> Iterator[None]:
    try:
        yield
    except Unreadable as problem:
        raise Unreadable(f"Could not read {where}: {problem}") from None
    except OSError as error:
        raise Unreadable(f"Could not read {where}: {error.strerror}. Check the path, and who may read it.") from None
    except RecursionError:
        raise Unreadable(f"Could not read {where}: {TOO_DEEP}") from None
    except MemoryError:
        raise Unreadable(f"Could not read {where}: it takes too much memory. Give a part of it.") from None


def _sqlite(out: Outline, path: Path, about: str) -> None:
    import sqlite3

    if is_wal(path):
        out.line("It is in WAL mode: recent changes may be in a -wal file beside it, and a reader needs that and -shm.")
    # Even a reader makes files beside a database in WAL mode. With no log or journal, the file itself has everything.
    is_in_use = any(Path(f"{path.resolve()}-{suffix}").exists() for suffix in ("wal", "journal"))
    uri = f"{path.resolve().as_uri()}?mode=ro{'' if is_in_use else '&immutable=1'}"
    with closing(sqlite3.connect(uri, uri=True)) as connection:
        connection.row_factory = sqlite3.Row
        connection.text_factory = lambda data: data.decode(errors="replace")
        connection.set_progress_handler(lambda: True, _SQLITE_STEPS)

        def query(sql: str, parameters: dict[str, Any] | None = None) -> list[dict[str, Any]]:
            return [dict(row) for row in connection.execute(sql, parameters or {})]

        Database(query, "sqlite").outline(out, about)


def _folder(out: Outline, folder: Path, about: str, room: int) -> None:
    files, is_whole = _files(folder)
    names = [str(file.relative_to(folder)) for file in files]
    scores = dict(zip(names, relevance.scores(about, names), strict=True))
    names.sort(key=lambda name: -scores[name])
    out.line(f"Folder {folder}. Files, without hidden ones and links: {len(names):,}{'' if is_whole else ' or more'}")
    # Files that differ only in a number or a date are a series, for which one can stand.
    series: dict[str, list[str]] = {}
    for name in names:
        series.setdefault(re.sub(r"\d+", "0", name), []).append(name)
    for place, (first, *rest) in enumerate(series.values()):
        more = f", and {len(rest):,} more named like it, up to {max(rest)}" if rest else ""
        out.line(f"- {first} ({size_in_words((folder / first).stat().st_size)}){more}", 1 if place < 8 else 3)
    [(suffix, most)] = Counter(file.suffix for file in files).most_common(1) or [("", 0)]
    if suffix and most > 1:
        out.line(f"To go through its {most:,} {suffix} files: for path in Path({str(folder)!r}).rglob('*{suffix}')", 1)
    bearing = [first for first, *_ in series.values() if scores[first] or not any(scores.values())]
    opened = bearing[: max(1, min(_MOST_OPENED, room // 1200))]
    for name in opened:
        try:
            out.line(f"\n{of_path(folder / name, about, room * 3 // 4 // len(opened))}", 2)
        except Unreadable as problem:
            out.line(f"\n{problem}", 2)


def _files(folder: Path) -> tuple[list[Path], bool]:
    """The nearest to the top, and whether those are all. A link may lead out of what was granted."""
    files: list[Path] = []
    folders = [folder]
    for current in islice(folders, _MOST_FOLDERS):
        if current != folder and not os.access(current, os.R_OK | os.X_OK):
            continue
        with os.scandir(current) as entries:
            for entry in sorted(islice(entries, _MOST_FILES), key=lambda entry: entry.name):
                if not (entry.name.startswith(".") or entry.is_symlink()):
                    (folders if entry.is_dir() else files).append(Path(entry))
        if len(files) >= _MOST_FILES:
            return files, False
    return files, len(folders) <= _MOST_FOLDERS
