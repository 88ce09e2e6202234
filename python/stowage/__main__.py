"""The `stowage` command of an installed package."""

import os
import signal
import sys

from stowage._program import PROGRAM


def main() -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and so would the program.
    os.execv(PROGRAM, ["stowage", *sys.argv[1:]])


if __name__ == "__main__":
    main()
