"""Starts the renshu program that the package holds."""

import os
import signal
import sys
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent


def main() -> None:
    """Becomes that program, with this process's arguments."""
    # Python ignores these, and a program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(PACKAGE / "bin" / "renshu", ["renshu", *sys.argv[1:]])
