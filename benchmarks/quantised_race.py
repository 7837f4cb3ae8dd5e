"""Race OpenVINO and onnxruntime on ONNX files, in f32, bf16 and int8.

`error` is the relative L2 distance from onnxruntime on the same file. The ratios are the fastest
peer's time over Frit's: without bf16, and with it allowed. The exit code is 1 if Frit fails, is
wrong, or is under --least or --geomean.
"""

import argparse
import importlib.metadata
import importlib.util
import math
import sys
from collections.abc import Callable
from functools import partial

import numpy as np

from onnx_race import Model, load_frit, load_ort
from peer_race import judge, median_ms, relative_error, set_up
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
}


def ratios_of(ms: dict[str, float]) -> list[float]:
    """The fastest peer's time over Frit's: without bf16, and with it allowed."""

    def fastest(*engines: str) -> float:
        return min(ms.get(engine, math.inf) for engine in engines)

    return [
        fastest("ort", "ov_f32") / fastest("frit"),
        fastest("ort", "ov_f32", "ov_bf16") / fastest("frit", "frit_bf16"),
    ]


def race(name: str, form: str, args: argparse.Namespace) -> tuple[bool, list[float]]:
    """Prints the rows of one file. Gives whether Frit was right, and the ratios."""

    def print_row(label: str, values: dict[str, float], style: str, end: str) -> None:
        cells = "".join(f"{values.get(engine, math.nan):11{style}}" for engine in ENGINES)
        print(f"{name:19}{form:8}{label:7}{cells}{end}", flush=True)

    path, inputs = str(file_of(name, form, args.folder)), example(name)
    runs: dict[str, Run] = {}
    outputs = {}
    for engine, load in ENGINES.items():
        try:
            run = partial(load(path), inputs)
            outputs[engine] = np.array(run(), np.float64)
            runs[engine] = run
        except Exception as error:  # Each engine has its own kinds.
            print(f"{name} {form}: {engine} failed: {str(error)[:300]}")
    if not {"ort", "frit", "frit_bf16"} <= runs.keys():
        return False, []
    errors = {engine: relative_error(got, outputs["ort"]) for engine, got in outputs.items()}
    tolerance = F32_TOLERANCE if form == "f32" else NARROW_TOLERANCE
    is_right = errors["frit"] < tolerance and errors["frit_bf16"] < NARROW_TOLERANCE
    ratios = []
    if not args.check:
        ms = median_ms(runs, args.rounds)
        ratios = ratios_of(ms)
        print_row("ms", ms, ".2f", "".join(f"{ratio:9.2f}" for ratio in ratios))
    print_row("error", errors, ".1e", "" if is_right else "  WRONG")
    return is_right, ratios


def main() -> int:
    args = set_up(__doc__, NAMES, FORMATS)
    if importlib.util.find_spec("openvino_telemetry"):
        raise SystemExit("uninstall openvino-telemetry, which reports each import of openvino")
    files = [(name, form) for name in args.names for form in args.formats if has_format(name, form)]
    if not files:
        raise SystemExit("only the transformers have the format dynamic")
    # This also stops a race that lacks a peer.
    print(*(f"{peer} {importlib.metadata.version(peer)}" for peer in ("onnxruntime", "openvino")))
    print("The ratios are the fastest peer's time over Frit's: without bf16, and with it allowed.")
    print(f"{'':34}{''.join(f'{engine:>11}' for engine in ENGINES)}{'no bf16':>9}{'any':>9}")
    return 0 if judge([race(name, form, args) for name, form in files], args) else 1


if __name__ == "__main__":
    sys.exit(main())
