"""Race OpenVINO and onnxruntime on ONNX files, in f32, bf16 and int8.

`error` is the relative L2 distance from onnxruntime on the same file. The ratios are the fastest
peer's time over Frit's: without bf16, and with it allowed. The exit code is 1 if Frit fails, is
wrong, or is under --least or --geomean.
"""

import argparse
import importlib.metadata
import importlib.util
import math
import statistics
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from onnx_race import Inputs, Model, load_frit, load_ort
from peer_race import add_verdict_flags, judge, median_ms, relative_error, set_up
from quantised_files import FORMATS, NAMES, example, file_of, has_format
from race import THREADS, Run

F32_TOLERANCE, NARROW_TOLERANCE = 1e-4, 0.1  # The second is for int8 and bf16.


def load_openvino(path: str, precision: str) -> Model:
    import openvino

    core = openvino.Core()
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_PRECISION_HINT": precision,
        "INFERENCE_NUM_THREADS": THREADS,
        "ENABLE_CPU_PINNING": False,  # Another engine's threads could inherit a pinned mask.
    }
    request = core.compile_model(core.read_model(path), "CPU", settings).create_infer_request()
    return lambda inputs: request.infer(inputs, share_inputs=True, share_outputs=True)[0]


ENGINES: dict[str, Callable[[str], Model]] = {
    "ort": load_ort,
    "ov_f32": partial(load_openvino, precision="f32"),
    "ov_bf16": partial(load_openvino, precision="bf16"),
    "frit": partial(load_frit, fpmath="strict"),
    "frit_bf16": partial(load_frit, fpmath="bf16"),
    "frit_tuned": partial(load_frit, fpmath="strict", tune=True),
}


@dataclass(frozen=True)
class Heat:
    """One file, which each engine loads once."""

    path: Path
    calls: dict[str, Inputs]
    """The inputs of each row, by its label."""
    tolerance: float = F32_TOLERANCE


@dataclass(frozen=True)
class Outcome:
    is_right: bool
    ms: dict[str, float] = field(default_factory=dict)


def ratios_of(ms: dict[str, float]) -> list[float]:
    """The fastest peer's time over Frit's: without bf16, and with it allowed if that was timed."""

    def fastest(*engines: str) -> float:
        return min(ms.get(engine, math.inf) for engine in engines)

    ratios = []
    if "frit" in ms:
        ratios.append(fastest("ort", "ov_f32") / ms["frit"])
    if "frit_bf16" in ms:
        ratios.append(fastest("ort", "ov_f32", "ov_bf16") / fastest("frit", "frit_bf16"))
    return ratios


def tuning_gains(ms: dict[str, float]) -> list[float]:
    """The untuned time over the tuned one, if that was timed."""
    return [ms["frit"] / ms["frit_tuned"]] if "frit_tuned" in ms else []


def race(heat: Heat, engines: list[str], args: argparse.Namespace) -> Iterator[Outcome]:
    """Prints the rows of one file, and gives an outcome for each of its calls."""

    def print_row(label: str, unit: str, values: dict[str, float], style: str, end: str) -> None:
        cells = "".join(f"{values.get(engine, math.nan):11{style}}" for engine in engines)
        print(f"{label:34}{unit:6}{cells}{end}", flush=True)

    models: dict[str, Model] = {}
    ours = [engine for engine in engines if engine.startswith("frit")]
    for label, inputs in heat.calls.items():
        runs: dict[str, Run] = {}
        outputs = {}
        for engine in engines:
            try:
                if engine not in models:
                    models[engine] = ENGINES[engine](str(heat.path))
                run = partial(models[engine], inputs)
                outputs[engine] = np.array(run(), np.float64)
                runs[engine] = run
            except Exception as error:  # Each engine has its own kinds.
                print(f"{label}: {engine} failed: {str(error)[:300]}")
        if not {"ort", *ours} <= runs.keys():
            yield Outcome(is_right=False)
            continue
        errors = {engine: relative_error(got, outputs["ort"]) for engine, got in outputs.items()}
        is_right = all(
            errors[engine] < (NARROW_TOLERANCE if engine == "frit_bf16" else heat.tolerance)
            for engine in ours
        )
        ms = {} if args.check else median_ms(runs, args.rounds)
        if ms:
            ratios = "".join(f"{ratio:9.2f}" for ratio in ratios_of(ms) + tuning_gains(ms))
            print_row(label, "ms", ms, ".2f", ratios)
        print_row(label, "error", errors, ".1e", "" if is_right else "  WRONG")
        yield Outcome(is_right, ms)


def race_all(heats: Iterable[Heat], args: argparse.Namespace, with_bf16: bool) -> bool:
    """Prints the whole table. True if Frit was right and met the bars, which ignore tuning."""
    if importlib.util.find_spec("openvino_telemetry"):
        raise SystemExit("uninstall openvino-telemetry, which reports each import of openvino")
    is_entered = {"ov_bf16": with_bf16, "frit_bf16": with_bf16, "frit_tuned": args.tune}
    engines = [engine for engine in ENGINES if is_entered.get(engine, True)]
    # This also stops a race that lacks a peer.
    print(*(f"{peer} {importlib.metadata.version(peer)}" for peer in ("onnxruntime", "openvino")))
    print("The ratios are the fastest peer's time over Frit's; `tuning` is untuned over tuned.")
    titles = {"frit": "no bf16", "frit_bf16": "any", "frit_tuned": "tuning"}
    ratios = "".join(f"{titles[engine]:>9}" for engine in engines if engine in titles)
    print(f"{'':40}{''.join(f'{engine:>11}' for engine in engines)}{ratios}")
    outcomes = [outcome for heat in heats for outcome in race(heat, engines, args)]
    if gains := [gain for outcome in outcomes for gain in tuning_gains(outcome.ms)]:
        geomean = statistics.geometric_mean(gains)
        print(f"untuned / tuned: geomean {geomean:.2f}, from {min(gains):.2f} to {max(gains):.2f}")
    return judge([(outcome.is_right, ratios_of(outcome.ms)) for outcome in outcomes], args)


def add_race_flags(parser: argparse.ArgumentParser) -> None:
    add_verdict_flags(parser)
    parser.add_argument("--tune", action="store_true", help="also race Frit with tune=True")


def main() -> int:
    args = set_up(__doc__, NAMES, FORMATS, add_race_flags)
    files = [(name, form) for name in args.names for form in args.formats if has_format(name, form)]
    if not files:
        raise SystemExit("only the transformers have the format dynamic")
    heats = (
        Heat(
            file_of(name, form, args.folder),
            {f"{name} {form}": example(name)},
            F32_TOLERANCE if form == "f32" else NARROW_TOLERANCE,
        )
        for name, form in files
    )
    return 0 if race_all(heats, args, with_bf16=True) else 1


if __name__ == "__main__":
    sys.exit(main())
