"""Ops that run in PyTorch, between compiled regions."""

import itertools
import re

import pytest
import torch
from torch._dynamo.exc import BackendCompilerFailed

import frit
from frit._torch import backend, rules
from frit._torch.placement import Placement
from harness import check, check_training, compiled, leaf, whole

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
    with pytest.raises(BackendCompilerFailed, match=r"aten.clone.default \(.*: on meta\)"):
        compiled(torch.clone)(torch.ones(3, device="meta"))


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


# Failures to compile


def fail_with(error):
    def fail(*_, **__):
        raise error

    return fail


FAILURES = {
    "kernels": lambda patch, fail: patch.setattr(Placement, "compile", fail),
    "rule": lambda patch, fail: patch.setitem(
        rules.table._RULES, torch.ops.aten.cumsum.default, fail
    ),
    "partition": lambda patch, fail: patch.setattr(backend, "Partition", fail),
    "tracing": lambda patch, fail: patch.setattr(backend, "aot_autograd", lambda **_: fail),
}
NAMES_THE_OP = r"PyTorch runs what Frit cannot compile: .*cumsum at test_fallback.py:\d+.*no luck"


def update_and_sum(x, total):
    total.add_(x.T[1:].sum())
    return (x[:, 1:] * x.shape[0]).cumsum(0).T, x.max(1)


@pytest.mark.parametrize("where", FAILURES)
def test_pytorch_takes_over_after_any_failure(where, monkeypatch):
    FAILURES[where](monkeypatch, fail_with(KeyError("no luck")))
    calls = [(whole(rows, 5), whole(3)) for rows in (4, 7)]
    with pytest.warns(UserWarning, match=NAMES_THE_OP):
        check(update_and_sum, *calls, fallback=True, dynamic=True)


@pytest.mark.parametrize("where", FAILURES)
def test_without_fallback_a_failure_is_an_error(where, monkeypatch):
    FAILURES[where](monkeypatch, fail_with(frit.Error("no luck")))
    with pytest.raises(BackendCompilerFailed, match="no luck"):
        compiled(update_and_sum)(whole(4, 5), whole(3))


@pytest.mark.parametrize("where", FAILURES)
def test_an_interrupt_is_no_failure(where, monkeypatch):
    FAILURES[where](monkeypatch, fail_with(KeyboardInterrupt()))
    with pytest.raises(KeyboardInterrupt):
        compiled(update_and_sum, fallback=True)(whole(4, 5), whole(3))


def test_the_tests_take_the_warning_for_a_failure(monkeypatch):
    FAILURES["kernels"](monkeypatch, fail_with(frit.Error("no luck")))
    with pytest.raises(BackendCompilerFailed, match=NAMES_THE_OP):
        compiled(update_and_sum, fallback=True)(whole(4, 5), whole(3))


def fail_in_turn(monkeypatch, *failing):
    """Makes the compilations with these numbers fail."""
    numbers, compile_region = itertools.count(), Placement.compile

    def compile_or_fail(*arguments):
        if next(numbers) in failing:
            raise frit.Error("no luck")
        return compile_region(*arguments)

    monkeypatch.setattr(Placement, "compile", compile_or_fail)


@quiet
def test_the_other_regions_stay_compiled(monkeypatch, kernels):
    fail_in_turn(monkeypatch, 0)
    with frit.Report() as report:
        check(lambda x: torch.linalg.qr(x + 1).R * 2, (whole(5, 7),), fallback=True)
    assert kernels() == [1]
    assert "PyTorch runs a region on cpu: no luck" in str(report)


def test_a_backward_graph_that_fails(monkeypatch, kernels):
    fail_in_turn(monkeypatch, 1)
    with pytest.warns(UserWarning, match=r"tanh_backward at test_fallback.py:\d+"):
        check_training(lambda x, w: (x @ w).tanh(), (leaf(3, 4), leaf(4, 5)), fallback=True)
    assert kernels() == [1]


@torch.no_grad()
@pytest.mark.parametrize("failing", [0, 1], ids=["frozen", "thawed"])
def test_a_region_with_frozen_weights_that_fails(failing, monkeypatch):
    fail_in_turn(monkeypatch, failing)
    layer, x = torch.nn.Linear(8, 8), torch.randn(3, 8)
    candidate = compiled(lambda x: layer(x).cumsum(0), fallback=True, freeze=True)
    with pytest.warns(UserWarning, match=NAMES_THE_OP):
        for _ in range(3):
            torch.testing.assert_close(candidate(x), layer(x).cumsum(0))
            layer.weight.neg_()
