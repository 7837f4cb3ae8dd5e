"""One of onnxruntime's own ops as a model, and its comparison with a reference."""

from typing import NamedTuple

import numpy as np
from onnx import helper

import frit
from onnx_llama import model_of
from random_onnx import declared, session_of


class Input(NamedTuple):
    """An operand that each call gives at random. A string in `shape` is a dynamic size."""

    shape: list
    dtype: type = np.float32
    below: int = 256
    """For integers. Signed bytes wrap."""

    def draw(self, sizes, random):
        shape = [sizes.get(size, size) for size in self.shape]
        if np.issubdtype(self.dtype, np.floating):
            return np.asarray(random.standard_normal(shape), self.dtype)
        return np.asarray(random.integers(self.below, size=shape)).astype(self.dtype)


class Node:
    """The operands are `Input`s, constant arrays or None. An output named "" is left out."""

    def __init__(self, op, *operands, outputs=("y",), domain="com.microsoft", **attributes):
        names = ["" if each is None else f"x{k}" for k, each in enumerate(operands)]
        given = {name: each for name, each in zip(names, operands, strict=True) if name}
        self.inputs = {name: each for name, each in given.items() if isinstance(each, Input)}
        self.model = model_of(
            [helper.make_node(op, names, outputs, domain=domain, **attributes)],
            [declared(name, np.dtype(x.dtype), x.shape) for name, x in self.inputs.items()],
            [helper.make_empty_tensor_value_info(name) for name in outputs if name],
            {name: np.asarray(x) for name, x in given.items() if name not in self.inputs},
        )

    def graph(self):
        return frit.onnx.Model(self.model.SerializeToString()).graph()

    def draw(self, call):
        """`call` has the dynamic sizes, and any inputs that are not to be random, by name."""
        random = np.random.default_rng(2)
        return {
            name: call[name] if name in call else each.draw(call, random)
            for name, each in self.inputs.items()
        }

    def check(self, *calls, kernels, reference=None, tolerance=2e-5):
        """Compiles once, to at most `kernels`. The reference is onnxruntime unless it is given."""
        program = frit.Executable(self.graph())
        session = None if reference else session_of(self.model)
        for inputs in map(self.draw, calls or [{}]):
            expected = session.run(None, inputs) if session else reference(*inputs.values())
            assert_same(program(**inputs), expected, tolerance)
        assert program.kernel_count <= kernels
        return program


def assert_same(actual, expected, tolerance):
    """Bytes that lie almost halfway between two levels may round either way."""
    actual, expected = (x if isinstance(x, tuple | list) else [x] for x in (actual, expected))
    for got, wanted in zip(map(np.asarray, actual), expected, strict=True):
        assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
        if got.dtype.itemsize == 1:
            distances = np.abs(got.astype(int) - wanted)
            assert distances.max() <= 1 and distances.sum() <= 1 + got.size // 100
        else:
            np.testing.assert_allclose(got, wanted, tolerance, tolerance, equal_nan=False)


def streamed_kernels(graph):
    """How many kernels are flash attention: two products, and three stages over the keys."""
    kernels = graph.explain()["kernels"]
    return sum(len(each["products"]) == 2 and "3 stages" in each["domain"] for each in kernels)
