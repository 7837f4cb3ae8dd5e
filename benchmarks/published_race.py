"""Race onnxruntime on ONNX files that others publish: voice detection, speech, OCR and the like.

`error` is the largest relative L2 distance of an output from onnxruntime's. The ratio is
onnxruntime's time over Frit's. It fails if Frit is wrong, or is under --least or --geomean.
"""

import argparse
import sys
import time
from functools import partial

import numpy as np

from peer_race import judge, median_ms, relative_error, set_up
from published_files import FILES, fetch
from race import open_session


def race(name: str, args: argparse.Namespace) -> tuple[bool, list[float]]:
    """Prints a row for each size. Gives whether Frit was right, and the ratios."""
    import frit

    file = FILES[name]
    path = fetch(file, args.folder)
    session = open_session(path)
    start = time.perf_counter()
    program = frit.load(path)
    print(f"{name}: loads in {time.perf_counter() - start:.1f} s", flush=True)

    is_right, ratios = True, []
    for sizes in file.sizes:
        feed = file.feed(*sizes)
        runs = {"ort": partial(session.run, None, feed), "frit": partial(program, **feed)}
        expected, actual = runs["ort"](), runs["frit"]()
        pairs = list(zip(actual if len(expected) > 1 else [actual], expected, strict=True))
        if any(got.shape != want.shape for got, want in pairs):
            error = np.inf
        else:
            error = max(relative_error(got, want) for got, want in pairs if want.size)
        is_right &= error <= file.tolerance
        row = f"  {sizes!s:20} error {error:.0e}{'' if error <= file.tolerance else ' WRONG'}"
        if not args.check:
            ms = median_ms(dict(runs), args.rounds)
            ratios.append(ms["ort"] / ms["frit"])
            row += f"  ort {ms['ort']:.3g} ms, frit {ms['frit']:.3g} ms: {ratios[-1]:.2f}"
        print(row, flush=True)
    return is_right, ratios


def main() -> int:
    args = set_up(__doc__, FILES, ["published"])
    return 0 if judge([race(name, args) for name in args.names], args) else 1


if __name__ == "__main__":
    sys.exit(main())
