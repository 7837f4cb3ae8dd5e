"""Finding the backend, its options, and how much it fuses."""

import os
import subprocess
import sys

import pytest
import torch
from torch._dynamo.exc import BackendCompilerFailed

import workloads
from harness import compiled, engine


def run_python(program, **environment):
    subprocess.run([sys.executable, "-c", program], env=os.environ | environment, check=True)


def test_importing_frit_does_not_import_torch():
    run_python("import sys, frit; assert frit.__version__ and 'torch' not in sys.modules")


def test_the_backend_needs_no_import_and_no_other_program():
    program = """
import torch
function = torch.compile(lambda x: (x * 2).sum(), backend="frit", options={"fallback": False})
assert function(torch.ones(50)).item() == 100
"""
    run_python(program, PATH="")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fallbak": False}, "unknown option 'fallbak'; the options are fallback, freeze, engine"),
        ({"fallback": "no"}, "option 'fallback' must be a bool, not 'no'"),
        ({"engine": "abacus"}, "abacus"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(BackendCompilerFailed, match=message):
        torch.compile(lambda x: x + 1, backend="frit", options=options)(torch.ones(3))


@pytest.mark.parametrize(
    "mode", ["default", "reduce-overhead", "max-autotune", "max-autotune-no-cudagraphs", "lite"]
)
def test_inductors_modes_are_accepted(mode, kernels):
    x = torch.randn(8)
    assert torch.equal(torch.compile(lambda x: x + 1, backend="frit", mode=mode)(x), x + 1)
    assert kernels() == [1]


def test_an_unknown_mode_is_refused():
    with pytest.raises(BackendCompilerFailed, match=r"unknown mode 'fast'; .* reduce-overhead"):
        torch.compile(lambda x: x + 1, backend="frit", mode="fast")(torch.ones(3))


def test_every_option_together_in_inference_mode():
    with torch.inference_mode():
        result = compiled(torch.nn.PReLU(), freeze=True, engine="cpu")(-torch.ones(3))
    assert result.tolist() == [-0.25] * 3


@pytest.mark.skipif(engine().startswith("sim"), reason="they are too large to simulate")
@pytest.mark.parametrize("name", workloads.GROUPS["fusion"])
def test_each_fusion_workload_is_one_kernel(name, kernels):
    """A reduction that is split among threads or blocks takes a second kernel."""
    case = workloads.make("fusion", name)
    actual = compiled(case.fn)(*case.args)
    is_split = name == "column_stats" or (name == "nearest" and engine() != "cpu")
    assert kernels() == [2 if is_split else 1]
    tolerance = 2e-2 if name.endswith("bf16") else 1e-4
    torch.testing.assert_close(actual, case.fn(*case.args), rtol=tolerance, atol=tolerance)
