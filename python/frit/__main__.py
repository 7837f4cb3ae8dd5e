"""The `frit` command, which is a program of its own beside the extension module."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

from frit import _native


def main() -> NoReturn:
    # Python ignores this signal, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(Path(_native.__file__).with_name("frit"), ["frit", *sys.argv[1:]])


if __name__ == "__main__":
    main()
