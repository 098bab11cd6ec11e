"""The `diderot` command, which the package carries."""

import os
import signal
import sys

from ._library import engine_file


def main() -> None:
    # Python ignores these, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    command = engine_file("cli/command", "cli/diderot")
    os.execv(command, ["diderot", *sys.argv[1:]])


if __name__ == "__main__":
    main()
