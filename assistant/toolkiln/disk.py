"""Where the home is, and how a file is replaced or kept private. It imports little: completion waits for it."""

import os
import secrets
from collections.abc import Collection, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

import platformdirs

CONFIG_FILE = "config.toml"
DATABASE_FILE = "toolkiln.db"


def home_folder(given: Path | str | None = None) -> Path:
    return absolute(given or os.environ.get("TOOLKILN_HOME") or platformdirs.user_data_path("toolkiln"))


def absolute(path: Path | str) -> Path:
    """pathlib would raise for an unknown ~user, and for a loop of links."""
    return Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111


def keep_private(*paths: Path) -> None:
    """Shut other users out of those that exist. One that is not ours to change is left as it is."""
    for path in paths:
        with suppress(OSError):
            if (mode := path.stat().st_mode) & 0o077 and not path.is_char_device():
                path.chmod(mode & 0o700)


def replace_files(contents: Mapping[Path, bytes], *, private: Collection[Path] = ()) -> None:
    """Write them all before replacing any, so that a full disk or a crash leaves no file cut short."""
    drafts = {path: path.with_name(f".toolkiln-{secrets.token_hex(6)}") for path in contents}
    with ExitStack() as cleanup:
        for path, draft in drafts.items():
            draft.touch(0o600 if path in private else 0o666, exist_ok=False)
            cleanup.callback(draft.unlink, missing_ok=True)
            with draft.open("wb") as file:
                if path not in private:
                    with suppress(FileNotFoundError):
                        draft.chmod(path.stat().st_mode)
                file.write(contents[path])
                file.flush()
                os.fsync(file.fileno())
        for path, draft in drafts.items():
            draft.replace(path)
