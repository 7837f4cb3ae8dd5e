"""Times one step of a decoder against the length of its past, with a state and without.

    FRIT_NUM_THREADS=1 python benchmarks/decode_step.py

The model has the sizes of distilgpt2, and more positions. Times are the CPU time of the process, so
that other work on the machine counts for little.
"""

import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import frit
from onnx_gpt2 import Gpt2, step

MODEL = Gpt2(layers=6, heads=12, head=64, vocabulary=50257, positions=4096)
PASTS, STEPS = (64, 512, 1024, 3072), 25


def timed(run: Callable[..., Any], inputs: dict[str, Any]) -> tuple[Any, float]:
    start = time.process_time()
    outputs = run(**inputs)
    return outputs, 1e3 * (time.process_time() - start)


def race(plain: frit.Executable, tied: frit.Executable, past: int) -> list[float]:
    """The median milliseconds by hand and with a state, of steps that alternate."""
    random = np.random.default_rng(0)
    shapes = {name: zeros.shape for name, zeros in MODEL.empty_caches(1, past).items()}
    caches = {name: random.standard_normal(shape, np.float32) for name, shape in shapes.items()}
    state, times = tied.new_state(caches), []
    for position in range(past, past + STEPS):
        inputs = step(random.integers(MODEL.vocabulary, size=(1, 1)), position)
        (expected, *present), by_hand = timed(plain, inputs | caches)
        logits, kept = timed(state, inputs)
        np.testing.assert_allclose(logits, expected, rtol=1e-3, atol=1e-3)
        caches = dict(zip(caches, present, strict=True))
        times.append((by_hand, kept))
    return [statistics.median(column) for column in zip(*times, strict=True)]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "decoder.onnx")
        MODEL.export(path)
        graph = frit.Graph.load(path)
        plain, tied = frit.Executable(graph), frit.Executable(graph, state=MODEL.ties)
        print("| Past | By hand | With a state |\n|--:|--:|--:|")
        for past in PASTS:
            by_hand, kept = race(plain, tied, past)
            print(f"| {past} | {by_hand:.1f} | {kept:.1f} |", flush=True)


if __name__ == "__main__":
    main()
