"""Ops that run in PyTorch, between compiled regions."""

import re

import pytest
import torch
from torch._dynamo.exc import BackendCompilerFailed

from harness import check, compiled, whole

quiet = pytest.mark.filterwarnings("ignore:frit")


MISSING = (
    r"aten.linalg_qr.default \(linalg_qr at test_fallback.py:\d+\), "
    r"aten.linalg_pinv.atol_rtol_tensor \(linalg_pinv at test_fallback.py:\d+\)"
)


def factorise(x):
    return torch.linalg.qr(torch.linalg.pinv(torch.linalg.qr(x.sign()).R + 1)).R * 2


def test_one_warning_names_every_op():
    with pytest.warns(UserWarning, match="frit") as caught:
        check(factorise, (whole(5, 7),), (whole(5, 7),), fallback=True)
    (message,) = [str(w.message) for w in caught if "frit" in str(w.message)]
    assert re.search(f"compile: {MISSING}$", message)


def test_without_fallback_the_error_names_every_op():
    with pytest.raises(BackendCompilerFailed, match=MISSING):
        compiled(factorise)(whole(5, 7))


def test_the_reason_is_given_for_an_op_that_frit_has():
    with pytest.raises(BackendCompilerFailed, match=r"aten.mul.Tensor \(.*: on torch.complex64\)"):
        compiled(lambda x: x * 2)(torch.ones(3, dtype=torch.complex64))


@quiet
def test_independent_ops_do_not_cut_a_region(kernels):
    def gated(x):
        return torch.linalg.qr(x).R.relu() * torch.linalg.pinv(x).T + 1

    check(gated, (whole(5, 7),), fallback=True)
    assert kernels() == [1]


@quiet
def test_sizes_and_numbers_that_depend_on_data():
    def function(x):
        return (x[x > 0] * 2).sum() + 1, x * (x.max() + 1).item(), x + x.argmax().item()

    check(function, (whole(19),), (whole(19),), fallback=True)


@quiet
def test_random_ops_that_fall_back_draw_what_eager_draws():
    def function(x):
        noise = torch.empty_like(x).cauchy_() * 2
        return noise + torch.empty_like(x).geometric_(0.3)

    x, candidate = whole(19), compiled(function, fallback=True)
    torch.manual_seed(3)
    actual = candidate(x)
    torch.manual_seed(3)
    assert torch.equal(actual, function(x))


@quiet
def test_a_custom_op_whose_strides_differ_from_its_fake():
    @torch.library.custom_op("frit_test::column_major", mutates_args=())
    def column_major(x: torch.Tensor) -> torch.Tensor:
        return x.t().contiguous().t()

    column_major.register_fake(torch.empty_like)
    x = whole(4, 6)
    assert torch.equal(compiled(lambda x: column_major(x + 1) * 2, fallback=True)(x), (x + 1) * 2)


@quiet
def test_control_flow_and_custom_ops_that_mutate():
    @torch.library.custom_op("frit_test::increment", mutates_args=["x"])
    def increment(x: torch.Tensor) -> None:
        x.add_(1)

    def function(x):
        before = x * 2
        increment(x)
        return torch.cond(x.sum() > 0, torch.neg, torch.abs, (x + before,)) * 3

    check(function, (whole(9).abs(),), (-whole(9).abs() - 2,), fallback=True)
