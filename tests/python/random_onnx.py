"""Compares seeded random ONNX graphs with onnxruntime, and fails if one differs or is refused.

python tests/python/random_onnx.py [--seed FIRST] [--count N] [--control] [-v]
"""

import argparse
import random
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

import frit
from random_onnx_control import CONTROL_STEPS
from random_onnx_steps import STEPS

TRIALS = 3  # Each graph runs at this many sets of sizes.
MOST_ELEMENTS = 20_000
LARGEST_NUMBER = 1000
DEEPEST_NESTING = 3


class Value(NamedTuple):
    name: str
    arrays: list  # What onnxruntime gives for it in each trial.
    is_exact: bool  # No rounding can differ, so it may be compared, sorted or rounded.

    @property
    def rank(self):
        return self.arrays[0].ndim

    @property
    def dtype(self):
        return self.arrays[0].dtype

    def sizes(self, axis):
        return [array.shape[axis] for array in self.arrays]


class UnfitError(Exception):
    """The step is dropped: onnxruntime refuses it, or its result is too large to compare."""


def session_of(model):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def declared(name, dtype, shape=None):
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), shape)


def names_read_by(nodes):
    """Those that their subgraphs read are among them."""
    names = {name for node in nodes for name in node.input}
    for body in (each.g for node in nodes for each in node.attribute if each.HasField("g")):
        own = {x.name for x in body.input} | {name for node in body.node for name in node.output}
        names |= names_read_by(body.node) - own
    return names - {""}


class Draft:
    """A graph in the making. Each node runs as it is added, so steps know their operands' sizes."""

    def __init__(self, seed, has_control):
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.opset = self.random.choice([11, 12, 13, 17, 18, 19, 21])
        self.nodes, self.constants, self.names = [], {}, 0
        self.input, self.declaration = self._first_value()
        self.values = {self.input.name: self.input}
        self.has_control, self.depth = has_control, 0

    def _first_value(self):
        choose = self.random.choice
        rank = choose([1, 2, 2, 3, 3, 4, 4, 4])
        lengths = [1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 13] + [17, 30, 33] * (rank < 4)
        names = [choose([f"size{axis}", choose(lengths)]) for axis in range(rank)]
        dtype = choose([np.float32] * 6 + [np.int32, np.int64, np.float64])
        arrays = []
        for trial in range(TRIALS):
            choices = lengths + [0, 0] * (trial == TRIALS - 1)
            shape = [choose(choices) if isinstance(name, str) else name for name in names]
            arrays.append(self.small_numbers(shape, dtype))
        return Value("x", arrays, True), declared("x", arrays[0].dtype, names)

    def small_numbers(self, shape, dtype):
        """Quarters or integers, whose sums and products are exact."""
        whole = self.numbers.integers(-12, 13, shape)
        return np.asarray(whole / 4 if np.issubdtype(dtype, np.floating) else whole, dtype)

    def constant(self, array, dtype=None):
        value = Value(self._new_name(), [np.asarray(array, dtype)] * TRIALS, True)
        self.constants[value.name] = numpy_helper.from_array(value.arrays[0], value.name)
        return value

    def integers(self, *values):
        return self.constant(values, np.int64)

    def add(self, op, *operands, exact=True, results=1, **attributes):
        """An operand of None is left out. `exact` says that the op rounds nothing."""
        names = [self._new_name() for _ in range(results)]
        node = helper.make_node(op, [x.name if x else "" for x in operands], names, **attributes)
        outputs = self._run(node)
        is_exact = exact and all(x.is_exact for x in operands if x)
        self.nodes.append(node)
        values = [
            Value(name, list(arrays), is_exact and all(map(_is_short, arrays)))
            for name, arrays in zip(names, zip(*outputs, strict=True), strict=True)
        ]
        self.values |= {value.name: value for value in values}
        return values[0] if results == 1 else values

    def step(self, x, accepts=lambda result: True):
        """What a random step makes of `x`. If that is None, it has added no node."""
        count = len(self.nodes)
        is_control = (
            self.has_control and self.random.random() < 0.4 - 0.4 * self.depth / DEEPEST_NESTING
        )
        self.depth += 1
        try:
            result = self.random.choice(CONTROL_STEPS if is_control else STEPS)(self, x)
        except UnfitError:
            result = None
        self.depth -= 1
        if result is not None and accepts(result):
            return result
        del self.nodes[count:]
        return None

    def parameter(self, first):
        """An input of a subgraph, which is `first` in the first iteration."""
        value = first._replace(name=self._new_name())
        self.values[value.name] = value
        return value

    def subgraph(self, start, inputs, results):
        """It takes over the nodes from `start` on."""
        outputs = [self.add("Identity", x) for x in results]
        self.nodes, nodes = self.nodes[:start], self.nodes[start:]
        ports = [
            [declared(x.name, x.dtype, [None] * x.rank) for x in side] for side in (inputs, outputs)
        ]
        return helper.make_graph(nodes, "body", *ports)

    def model(self, nodes, inputs, output_names):
        used = names_read_by(nodes)
        constants = [tensor for name, tensor in self.constants.items() if name in used]
        outputs = [helper.make_empty_tensor_value_info(name) for name in output_names]
        graph = helper.make_graph(nodes, "random", inputs, outputs, constants)
        opsets = [helper.make_opsetid("", self.opset)]
        return helper.make_model(graph, ir_version=10, opset_imports=opsets)

    def _run(self, node):
        fed = [self.values[name] for name in names_read_by([node]) if name not in self.constants]
        inputs = [declared(x.name, x.dtype, [None] * x.rank) for x in fed]
        try:
            session = session_of(self.model([node], inputs, node.output))
            outputs = [
                session.run(None, {x.name: x.arrays[trial] for x in fed}) for trial in range(TRIALS)
            ]
        except Exception as error:  # onnxruntime's errors share no other base.
            raise UnfitError from error
        for arrays in zip(*outputs, strict=True):
            is_tame = all(
                x.size <= MOST_ELEMENTS and (abs(x) <= LARGEST_NUMBER).all() for x in arrays
            )
            if not is_tame or len({x.ndim for x in arrays}) > 1 or arrays[0].ndim > 5:
                raise UnfitError
        return outputs

    def _new_name(self):
        self.names += 1
        return f"v{self.names}"


def _is_short(array):
    """Whether the numbers have so few digits that another sum or product of them is exact."""
    return array.dtype.kind != "f" or bool((array * 16 % 1 == 0).all() and (abs(array) < 64).all())


def random_model(seed, has_control=False):
    """A model, and its input in each trial."""
    draft = Draft(seed, has_control)
    values, wanted = [draft.input], draft.random.randint(2, 8)
    for _ in range(100):
        result = draft.step(draft.random.choice([values[-1]] * 8 + values))
        if result is not None and len(values := [*values, result]) > wanted:
            break
    if draft.random.random() < 0.2:
        draft.random.shuffle(draft.nodes)
    outputs = [values[-1], *draft.random.choices(values, k=draft.random.randint(0, 2))]
    model = draft.model(draft.nodes, [draft.declaration], [x.name for x in outputs])
    return model, draft.input.arrays, outputs


def difference(seed, verbose=False, has_control=False):
    """What is wrong with Frit's results for this seed, or None."""
    model, inputs, outputs = random_model(seed, has_control)
    if verbose:
        print(onnx.printer.to_text(model), *(x.shape for x in inputs))
    with tempfile.TemporaryDirectory() as folder:
        onnx.save(model, path := Path(folder, "model.onnx"))
        try:
            program = frit.load(path)
            for trial, x in enumerate(inputs):
                results = program(np.asfortranarray(x) if trial == 1 else x)
                results = results if len(outputs) > 1 else [results]
                for actual, output in zip(results, outputs, strict=True):
                    expected = output.arrays[trial]
                    tolerance = 0 if output.is_exact else 1e-4 * abs(expected).max(initial=1)
                    np.testing.assert_allclose(actual, expected, 0, tolerance, strict=True)
        except (frit.Error, AssertionError) as error:
            ops = " ".join(node.op_type for node in model.graph.node)
            return f"{ops}: {' '.join(str(error).split())[:400]}"
    return None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="that of the first graph")
    parser.add_argument("--count", type=int, default=2000)
    parser.add_argument("--control", action="store_true", help="add If, Loop, Scan and NonZero")
    parser.add_argument("-v", "--verbose", action="store_true", help="print each graph")
    arguments = parser.parse_args()
    failed = 0
    for seed in range(arguments.seed, arguments.seed + arguments.count):
        if (problem := difference(seed, arguments.verbose, arguments.control)) is not None:
            failed += 1
            print(f"seed {seed}: {problem}", flush=True)
    print(f"{arguments.count - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
