"""Where the home is, and how a file is replaced. This imports little, since shell completion waits for it."""

import os
import secrets
from collections.abc import Mapping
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


def replace_files(contents: Mapping[Path, bytes], *, private: bool = False) -> None:
    """Write them all before replacing any, so that a full disk or a crash leaves no file cut short."""
    drafts = {path: path.with_name(f".toolkiln-{secrets.token_hex(6)}") for path in contents}
    with ExitStack() as cleanup:
        for path, draft in drafts.items():
            draft.touch(0o600 if private else 0o666, exist_ok=False)
            cleanup.callback(draft.unlink, missing_ok=True)
            with draft.open("wb") as file:
                if not private:
                    with suppress(FileNotFoundError):
                        draft.chmod(path.stat().st_mode)
                file.write(contents[path])
                file.flush()
                os.fsync(file.fileno())
        for path, draft in drafts.items():
            draft.replace(path)
