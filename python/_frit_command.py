"""Starts the `frit` command, which is a program in the package's folder.

It stands outside the package, whose import would take far longer than most commands do.
"""

import os
import signal
import sys
from typing import NoReturn


def main() -> NoReturn:
    # Python ignores these signals, and the program would inherit that.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    os.execv(os.path.join(os.path.dirname(__file__), "frit", "frit"), ["frit", *sys.argv[1:]])
