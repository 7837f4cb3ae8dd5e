"""Runs the node tests of the installed `onnx` package, and fails if one gives a wrong result.

python tests/python/onnx_node_tests.py [-v] [REGEX]
"""

import argparse
import re
import sys
import warnings
from collections import Counter

import numpy as np
import onnx
import onnxruntime
from onnx.backend.test.loader import load_model_tests
from onnx.backend.test.runner import Runner
from onnx.reference import ReferenceEvaluator

import frit


class InDoublePrecision(ReferenceEvaluator):
    """For a graph from f32 to f32."""

    def run(self, names, feeds):
        wide = {name: x.astype(float) if x.dtype == np.float32 else x for name, x in feeds.items()}
        return [x.astype(np.float32) for x in super().run(names, wide)]


VERDICTS = ("passed", "refused", "disputed", "random", "wrong")
# These store values that their graphs do not give. They do not count as passed, and Frit must agree
# with another implementation instead.
DISPUTED = {
    # The graph takes log(1 + tiny), which is 0. The stored value is that of the unexpanded op.
    r"test_logsoftmax_small_log_probability_.*_expanded": ReferenceEvaluator,
    # Where the exact result is 0, they store NumPy's rounding error, which exceeds the tolerance.
    r"test_dft_inverse": InDoublePrecision,
    # The stored mean counts what a window covers beyond the padding. PyTorch's does not.
    r"test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True": (
        lambda model: onnxruntime.InferenceSession(model.SerializeToString())
    ),
}
# These store NumPy's random numbers, which ONNX does not ask for. They do not count as passed, and
# only their types and shapes are compared.
RANDOM = r"test_bernoulli.*|test_training_dropout(_default)?(_mask)?"


def load_cases():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The package computes its expected values now.
        return sorted(load_model_tests(kind="node"), key=lambda case: case.name)


def as_arrays(values):
    return [onnx.numpy_helper.to_array(x) if isinstance(x, onnx.TensorProto) else x for x in values]


def compare(case, actual, expected):
    wanted = [np.asarray(x) for x in as_arrays(expected)]
    Runner.assert_similar_outputs(wanted, actual, case.rtol, case.atol)


def judge(case):
    """Gives one of `VERDICTS`, and the reason. It compares as the package does."""
    other = next((each for name, each in DISPUTED.items() if re.match(name, case.name)), None)
    try:
        prepared = frit.onnx.backend.prepare(case.model, "CPU")
        for inputs, expected in case.data_sets:
            actual = prepared.run(as_arrays(inputs))
            if re.fullmatch(RANDOM, case.name):
                compare(case, *([np.zeros_like(x) for x in each] for each in (actual, expected)))
                return "random", "its stored values are random numbers"
            try:
                compare(case, actual, expected)
            except AssertionError:
                if other is None:
                    raise
                feeds = {
                    each.name: x for each, x in zip(case.model.graph.input, inputs, strict=True)
                }
                compare(case, actual, other(case.model).run(None, feeds))
                return "disputed", "its stored values differ, but another implementation agrees"
    except frit.Error as error:
        return "refused" if error.status == frit.Status.unimplemented else "wrong", str(error)
    except AssertionError as error:
        return "wrong", " ".join(str(error).split())[:300]
    return "passed", ""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="only the tests that match it")
    parser.add_argument("-v", "--verbose", action="store_true", help="list all that do not pass")
    arguments = parser.parse_args()
    counts = Counter()
    for case in load_cases():
        if re.search(arguments.pattern, case.name):
            verdict, reason = judge(case)
            counts[verdict] += 1
            if verdict == "wrong" or (verdict != "passed" and arguments.verbose):
                print(f"{verdict}: {case.name}: {reason}", flush=True)
    summary = ", ".join(f"{counts[each]} {each}" for each in VERDICTS)
    print(f"onnx {onnx.__version__}: {summary}")
    return 1 if counts["wrong"] else 0


if __name__ == "__main__":
    sys.exit(main())
