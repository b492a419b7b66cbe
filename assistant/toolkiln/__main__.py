"""The `toolkiln` command."""

import sys

from toolkiln import USE_WSL


def main() -> None:
    # Before the commands load, since they import what only POSIX has.
    if sys.platform == "win32":
        sys.exit(USE_WSL)
    from toolkiln import cli

    cli.main()


if __name__ == "__main__":
    main()
