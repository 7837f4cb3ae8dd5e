"""What the races against OpenVINO and llama.cpp share: flags, errors, timing and the verdict."""

import argparse
import os
import statistics
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from race import THREADS, Result, Run, require_known, time_rounds


def add_verdict_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--check", action="store_true", help="check the results, and time nothing")
    parser.add_argument("--least", type=float, default=0, help="fail if any ratio is below this")
    parser.add_argument("--geomean", type=float, default=0, help="fail below this geomean")


def set_up(
    description: str,
    models: Collection[str],
    formats: Collection[str],
    add_flags: Callable[[argparse.ArgumentParser], object] = add_verdict_flags,
) -> argparse.Namespace:
    """Parses the command line, makes the folder for the model files, and sets Frit's threads."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", metavar="MODEL", help=f"any of {', '.join(models)}")
    parser.add_argument("--formats", default=",".join(formats), help="default: %(default)s")
    parser.add_argument("--folder", type=Path, default=Path("build/peers"), help="keeps the files")
    parser.add_argument("--rounds", type=int, default=3)
    add_flags(parser)
    args = parser.parse_args()
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")
    args.names, args.formats = args.names or list(models), args.formats.split(",")
    require_known(parser, args.names, models)
    require_known(parser, args.formats, formats)
    args.folder.mkdir(parents=True, exist_ok=True)
    os.environ["FRIT_NUM_THREADS"] = str(THREADS)
    return args


def relative_error(got: NDArray[Any], want: NDArray[Any]) -> float:
    """In the L2 norm."""
    return float(np.linalg.norm(got - want) / np.linalg.norm(want))


def median_ms(runs: dict[str, Run], rounds: int) -> dict[str, float]:
    """Each engine's median over interleaved rounds, with the stock malloc."""
    results = {engine: Result() for engine in runs}
    time_rounds(runs, results, "stock", rounds)
    return {engine: result.best() for engine, result in results.items()}


def judge(outcomes: list[tuple[bool, list[float]]], args: argparse.Namespace) -> bool:
    """True if Frit was right and met both bars. An outcome is one file's verdict and ratios."""
    passed = all(is_right for is_right, _ in outcomes)
    ratios = [ratio for _, of_file in outcomes for ratio in of_file]
    if not ratios:
        return passed
    geomean, worst = statistics.geometric_mean(ratios), min(ratios)
    print(f"fastest peer / frit: geomean {geomean:.2f}, worst {worst:.2f}")
    return passed and geomean >= args.geomean and worst >= args.least
