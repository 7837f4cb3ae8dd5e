"""`frit.Report`."""

import inspect
import re

import pytest
import torch
import torch.nn.functional as F

import frit
from harness import compiled

pytestmark = pytest.mark.filterwarnings("ignore:frit")


def block(x, weight):
    hidden = F.gelu(x @ weight)
    inverse = torch.linalg.pinv(hidden)
    return inverse.softmax(-1) * 2


def source(function, offset):
    """How the report shows a line of `function`."""
    lines, first = inspect.getsourcelines(function)
    return f"(test_report.py:{first + offset}: {lines[offset].strip()})"


def outline(report):
    """Without the domains of the kernels, which depend on the engine."""
    return [re.sub(r"(kernel\d+) .*", r"\1", line) for line in str(report).splitlines()]


def test_regions_kernels_and_fallbacks_come_in_order_with_their_lines():
    with frit.Report() as report:
        compiled(block, fallback=True)(torch.randn(8, 8), torch.randn(8, 8))
    assert outline(report) == [
        "Graph 0/0",
        "  Region on cpu, 1 kernel",
        "    kernel0",
        f"      matmul, gelu  {source(block, 1)}",
        "  PyTorch runs aten.linalg_pinv.atol_rtol_tensor: Frit lacks it",
        f"    linalg_pinv  {source(block, 2)}",
        "  Region on cpu, 1 kernel",
        "    kernel0",
        f"      softmax, mul  {source(block, 3)}",
    ]


def test_a_gradient_has_the_line_of_its_forward_op():
    def function(x):
        return x.tanh()

    with frit.Report() as report:
        compiled(function)(torch.randn(8, requires_grad=True)).sum().backward()
    forward, backward = str(report).split("\n\n")
    assert forward.startswith("Forward graph") and backward.startswith("Backward graph")
    assert f"tanh_backward  {source(function, 1)}" in backward


def test_a_module_of_pytorch_has_the_line_that_calls_it():
    layer = torch.nn.Linear(8, 8).requires_grad_(False)

    def function(x):
        return layer(x)

    with frit.Report() as report:
        compiled(function, freeze=True)(torch.randn(4, 8))
    assert outline(report)[1:] == [
        "  Region on cpu, 1 kernel",
        "    kernel0",
        f"      Linear  {source(function, 1)}",
    ]


def test_only_what_compiles_inside_the_block_is_listed():
    function = compiled(lambda x: x + 1)
    with frit.Report() as before:
        pass
    function(torch.ones(3))
    with frit.Report() as after:
        function(torch.ones(3))
    assert str(before) == str(after) == "Nothing was compiled."


def test_a_bad_index_is_reported_with_its_line():
    def function(table, ids):
        return F.embedding(ids, table)

    line = inspect.getsourcelines(function)[1] + 1
    with pytest.raises(IndexError, match=f"embedding at test_report.py:{line}"):
        compiled(function)(torch.ones(3, 4), torch.tensor([3]))


def test_the_profiler_shows_each_kernel_under_the_users_ops():
    function = compiled(lambda x, w: torch.sort(torch.relu(x @ w)).values)
    arguments = torch.randn(64, 64), torch.randn(64, 64)
    function(*arguments)
    with torch.profiler.profile() as profile:
        function(*arguments)
    names = [event.name for event in profile.events() if event.name.startswith("frit: ")]
    assert names == ["frit: matmul", "frit: relu, sort"]
