"""Compares a function under `frit.jit` with the same function in NumPy."""

import copy
import math

import numpy as np
import pytest

import frit
from harness import engine

TOLERANCE = {"float16": 2e-3, "float32": 1e-5, "float64": 1e-12}


def whole(*shape, dtype=np.float32):
    """Small whole numbers, whose sums are exact in any order."""
    return np.random.default_rng(math.prod(shape)).integers(-9, 10, shape).astype(dtype)


def check(function, *arguments, close=False):
    """`function` gives several results. They and the arguments must end up as in NumPy."""
    ours, numpys = copy.deepcopy(arguments), copy.deepcopy(arguments)
    with np.errstate(all="ignore"):
        expected = [*function(*numpys), *numpys]
    actual = [*frit.jit(function, engine=engine())(*ours), *ours]
    for position, (got, want) in enumerate(zip(actual, expected, strict=True)):
        assert type(got) is type(want), position
        got, want, name = np.asarray(got), np.asarray(want), f"result {position}"
        if close and want.dtype.kind in "fc":
            limit = TOLERANCE[want.real.dtype.name]
            np.testing.assert_allclose(got, want, limit, limit, err_msg=name, strict=True)
        else:
            np.testing.assert_array_equal(got, want, err_msg=name, strict=True)


def check_refusal(function, *arguments):
    """Both raise, and ours is of the built-in kind that NumPy's is."""
    with pytest.raises((IndexError, OverflowError, TypeError, ValueError)) as caught:
        function(*copy.deepcopy(arguments))
    kind = next(each for each in type(caught.value).__mro__ if each.__module__ == "builtins")
    with pytest.raises(kind):
        frit.jit(function, engine=engine())(*copy.deepcopy(arguments))
