"""Run the published ONNX files through FritExecutionProvider, and in each engine alone.

`error` is the largest relative L2 distance of the provider's output from onnxruntime's. `more` is
what a run through the provider costs beyond one in Frit alone. It fails if the provider is wrong,
or if onnxruntime's time over the provider's is under --least or --geomean.
"""

import argparse
import sys
from functools import partial

from peer_race import judge, median_ms, relative_error, set_up
from published_files import FILES, fetch
from race import open_session

PROVIDER = "FritExecutionProvider"


def race(name: str, args: argparse.Namespace) -> tuple[bool, list[float]]:
    """Prints a row for each size. Gives whether the provider was right, and the ratios."""
    import frit

    file = FILES[name]
    path = fetch(file, args.folder)
    plain, inside = open_session(path), open_session(path, PROVIDER)
    alone = frit.load(path)

    is_right, ratios = True, []
    for sizes in file.sizes:
        feed = file.feed(*sizes)
        pairs = zip(inside.run(None, feed), plain.run(None, feed), strict=True)
        error = max(relative_error(got, want) for got, want in pairs if want.size)
        is_right &= error <= file.tolerance
        row = (
            f"{name:16} {sizes!s:20} error {error:.0e}{'' if error <= file.tolerance else ' WRONG'}"
        )
        if not args.check:
            runs = {
                "ort": partial(plain.run, None, feed),
                "provider": partial(inside.run, None, feed),
                "frit": partial(alone, *(feed[each] for each in alone.input_names)),
            }
            ms = median_ms(dict(runs), args.rounds)
            ratios.append(ms["ort"] / ms["provider"])
            row += f"  ort {ms['ort']:.3g} ms, provider {ms['provider']:.3g} ms: {ratios[-1]:.2f}"
            row += f", {(ms['provider'] - ms['frit']) * 1e3:.1f} us more"
        print(row, flush=True)
    return is_right, ratios


def main() -> int:
    args = set_up(__doc__, FILES, ["published"])
    import onnxruntime

    import frit

    onnxruntime.register_execution_provider_library(PROVIDER, frit.onnx.provider_library())
    return 0 if judge([race(name, args) for name in args.names], args) else 1


if __name__ == "__main__":
    sys.exit(main())
