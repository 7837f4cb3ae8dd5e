"""The math modes in `frit.jit` and `torch.compile`. tests/api checks each accumulator."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
import torch
from torch._dynamo.exc import BackendCompilerFailed

import frit
from harness import compiled

# f16 has no number between 2048 and 2050.
TERMS = [2048.0, 1.0] + [0.0] * 98


@pytest.mark.parametrize(("accumulation", "total"), [("strict", 2049), ("F16", 2048)])
def test_the_accumulator_reaches_the_kernel(accumulation, total, kernels):
    summed = frit.jit(fpmath="bf16", accumulation=accumulation)(lambda x: x.sum())
    assert summed(np.array(TERMS, np.float32)) == total
    summed = compiled(lambda x: x.sum(), fpmath="bf16", accumulation=accumulation)
    assert summed(torch.tensor(TERMS)).item() == total
    assert kernels() == [1, 1]


def test_an_accumulator_that_cannot_serve_is_refused():
    with pytest.raises(frit.Error, match="mode s32 cannot sum f64") as caught:
        frit.jit(np.sum, accumulation="s32")(np.ones(20))
    assert caught.value.status is frit.Status.invalid_data_type
    assert pickle.loads(pickle.dumps(caught.value)).status == 10
    with pytest.raises(BackendCompilerFailed, match="mode f32 cannot sum i64"):
        compiled(lambda x: x.sum(), accumulation="f32")(torch.arange(20))


def test_unknown_modes_name_the_nearest():
    with pytest.raises(frit.Error, match="did you mean 'relaxed'"):
        frit.jit(accumulation="relax")
    with pytest.raises(frit.Error, match="did you mean 'tf32'"):
        frit.set_default_fpmath_mode("tf33")
    with pytest.raises(BackendCompilerFailed, match="did you mean 'bf16'"):
        compiled(lambda x: x + 1, fpmath="bfloat16")(torch.ones(3))


def test_the_default_comes_from_the_environment_until_it_is_set():
    program = """
import frit
assert frit.get_default_fpmath_mode() == "tf32"
frit.set_default_fpmath_mode("ANY")
assert frit.get_default_fpmath_mode() == "any"
"""
    environment = os.environ | {"FRIT_DEFAULT_FPMATH_MODE": "TF32"}
    subprocess.run([sys.executable, "-c", program], env=environment, check=True)
