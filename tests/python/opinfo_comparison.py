"""Compares a compiled run of one of PyTorch's OpInfo samples with an eager run."""

from dataclasses import dataclass
from typing import Any

import torch
from torch.testing._comparison import default_tolerances
from torch.utils import _pytree as pytree

from harness import copy_arguments, layout, sharing, tensors_in

# Among equal elements, these pick whichever eager's algorithm happens to leave in place, unless
# they are told to be stable. Each name has the position of its argument `dim`.
ANY_POSITION_AMONG_TIES = {"topk": 2, "kthvalue": 2, "mode": 1, "sort": 1, "argsort": 1}


@dataclass
class Run:
    """`arguments` holds the positional and the named ones, as the call left them."""

    arguments: tuple[tuple, dict]
    results: Any


def run_eagerly(function, arguments):
    args, kwargs = copied = copy_arguments(arguments)
    return Run(copied, function(*args, **kwargs))


def assert_same_layout(ours, eager):
    """Types, shapes, strides, offsets and the sharing of storages, of results and arguments."""
    for got, want in zip(_leaves(ours), _leaves(eager), strict=True):
        assert isinstance(got, torch.Tensor) == isinstance(want, torch.Tensor), "not a tensor"
        if isinstance(want, torch.Tensor):
            assert _form(got) == _form(want), f"{_form(got)} instead of {_form(want)}"
    got, want = (sharing([run.arguments, run.results]) for run in (ours, eager))
    assert got == want, f"storages are shared as in {got} instead of {want}"


def assert_same_values(entry, arguments, ours, eager):
    """Floats that are not within PyTorch's default tolerance of eager's are judged by f64's."""
    got, want = _leaves(ours), _leaves(eager)
    args, kwargs = arguments
    if entry.name in ANY_POSITION_AMONG_TIES and not kwargs.get("stable"):
        place, last = ANY_POSITION_AMONG_TIES[entry.name], len(tensors_in(ours.results)) - 1
        dim = args[place] if len(args) > place else kwargs.get("dim", -1)
        got[last], want[last] = (_elements_at(args[0], dim, run[last]) for run in (got, want))
    for position, (our, eagers) in enumerate(zip(got, want, strict=True)):
        try:
            torch.testing.assert_close(our, eagers, equal_nan=True)
        except AssertionError:
            if not torch.is_tensor(our) or _wide_type(our.dtype) == our.dtype:
                raise
            precise = run_eagerly(entry.op, pytree.tree_map(_widen, arguments))
            _assert_as_precise(our, eagers, _leaves(precise)[position])


def _assert_as_precise(got, eager, precise):
    """The default tolerance, around f64's value, grows by eager's own worst error in the tensor."""
    rtol, atol = default_tolerances(got)
    got, eager, precise = (each.to(_wide_type(each.dtype)) for each in (got, eager, precise))
    eager_error = (eager - precise).abs().nan_to_num(nan=0.0, posinf=0.0).max().item()
    got = torch.where((got == eager) | (got.isnan() & eager.isnan()), precise, got)
    torch.testing.assert_close(got, precise, rtol=rtol, atol=atol + eager_error, equal_nan=True)


def _elements_at(x, dim, positions):
    """Floats become their bits, so that no tolerance applies."""
    positions = positions.unsqueeze(dim) if positions.dim() < x.dim() else positions
    assert x.dim() == 0 or positions.sort(dim).values.diff(dim=dim).all(), "a position repeats"
    elements = x.gather(dim, positions)
    return (elements.double() + 0.0).view(torch.int64) if x.is_floating_point() else elements


def _leaves(run):
    results = [leaf for leaf in pytree.tree_leaves(run.results) if leaf is not None]
    return [*results, *tensors_in(run.arguments)]


def _form(tensor):
    offset = tensor.storage_offset() if tensor.numel() else 0
    return tensor.dtype, list(tensor.shape), layout(tensor), offset


def _widen(value):
    if isinstance(value, torch.dtype):
        return _wide_type(value)
    return value.to(_wide_type(value.dtype)) if isinstance(value, torch.Tensor) else value


def _wide_type(dtype):
    is_inexact = dtype.is_floating_point or dtype.is_complex
    return torch.promote_types(dtype, torch.float64) if is_inexact else dtype
