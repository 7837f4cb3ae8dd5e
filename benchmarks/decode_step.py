"""Times one step of an ONNX decoder against the length of its past, with a state and without.

    FRIT_NUM_THREADS=1 python benchmarks/decode_step.py DECODER.onnx

Times are those of the process on the CPU, so that other work on the machine counts for little.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import frit

PRESENT, PAST = "present.", "past_key_values."


def other_inputs(names: list[str], past: int) -> dict[str, Any]:
    rows = {"input_ids": [7], "attention_mask": [1] * (past + 1), "position_ids": [past]}
    return {name: np.array([rows[name]], np.int64) for name in names}


def random_cache(parameter: frit.Parameter, past: int) -> Any:
    _, heads, _, size = parameter.shape
    elements = np.random.default_rng(0).standard_normal((1, int(heads), past, int(size)))
    return elements.astype(parameter.dtype.numpy)


def milliseconds(step: Callable[[], None]) -> float:
    start = time.process_time()
    step()
    return 1e3 * (time.process_time() - start)


def race(plain: frit.Executable, tied: frit.Executable, past: int, steps: int) -> list[float]:
    """The median times by hand and with a state, of steps that alternate."""
    caches = {x.name: random_cache(x, past) for x in plain.inputs if x.name.startswith(PAST)}
    state = tied.new_state(caches)
    names = [each.name for each in state.inputs]

    def by_hand() -> None:
        for parameter, output in zip(plain.outputs, plain(**inputs, **caches), strict=True):
            if parameter.name.startswith(PRESENT):
                caches[parameter.name.replace(PRESENT, PAST)] = output

    times = []
    for step in range(steps):
        inputs = other_inputs(names, past + step)
        times.append([milliseconds(by_hand), milliseconds(lambda: state(**inputs))])  # noqa: B023
    return [statistics.median(column) for column in zip(*times, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("decoder")
    parser.add_argument("--pasts", type=int, nargs="+", default=[64, 512, 2048])
    parser.add_argument("--steps", type=int, default=25)
    arguments = parser.parse_args()

    graph = frit.Graph.load(arguments.decoder)
    ties = {x: x.replace(PRESENT, PAST) for x in graph.outputs if x.startswith(PRESENT)}
    plain, tied = frit.Executable(graph), frit.Executable(graph, state=ties)
    print("| Past | By hand | With a state |\n|--:|--:|--:|")
    for past in arguments.pasts:
        by_hand, kept = race(plain, tied, past, arguments.steps)
        print(f"| {past} | {by_hand:.1f} | {kept:.1f} |", flush=True)


if __name__ == "__main__":
    main()
