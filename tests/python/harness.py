"""Compares a compiled function with eager mode, and makes inputs for it."""

import copy
import itertools
import os

import torch
from torch.utils import _pytree as pytree

# For results that depend on the last bits of a math function, or on the order of a sum.
TOLERANCE = {
    torch.float64: 1e-12,
    torch.float32: 1e-5,
    torch.float16: 2e-3,
    torch.bfloat16: 1.6e-2,
}


def engine():
    """The one that pytest's `--engine` names."""
    return os.environ["FRIT_TEST_ENGINE"]


def compiled(function, dynamic=False, fullgraph=True, **options):
    options = {"fallback": False, "engine": engine(), **options}
    return torch.compile(
        function, backend="frit", options=options, fullgraph=fullgraph, dynamic=dynamic
    )


def lanes(values, dtype=torch.float32):
    """Repeats `values` to an odd length that fills whole vectors and leaves a tail."""
    length = max(159, 2 * len(values) + 1)
    return torch.tensor(list(itertools.islice(itertools.cycle(values), length)), dtype=dtype)


def pairs(left, right, dtype=torch.float32):
    """Two tensors that hold every combination of `left` and `right`."""
    first, second = zip(*itertools.product(left, right), strict=True)
    return lanes(first, dtype), lanes(second, dtype)


def whole(*shape):
    """Small whole numbers as float32: their sums are exact in any order."""
    return torch.randint(-50, 51, shape).float()


def check(function, *calls, dynamic=False, fallback=False, **comparison):
    """Compiles `function` once, and compares each of `calls`, a tuple of arguments, with eager.

    Types, shapes, strides, values, the sharing of storages and the whole storage of each argument
    must all agree. Values must be equal unless `comparison` says otherwise.
    """
    candidate = compiled(function, dynamic, fallback=fallback)
    for arguments in calls:
        check_call(function, candidate, arguments, **comparison)


def check_call(function, candidate, arguments, float64=False, **tolerance):
    """With `float64`, the expected values come from a run in that type."""
    ours, eagers = copy_arguments(arguments), copy_arguments(arguments)
    precise = function(*map(_widen, copy_arguments(arguments))) if float64 else None
    expected = _named(function(*eagers))
    actual = _named(candidate(*ours))
    values = _named(precise) if float64 else expected
    assert actual.keys() == expected.keys()
    for name, want in expected.items():
        got = actual[name]
        if not isinstance(want, torch.Tensor):
            assert (type(got), got) == (type(want), want), name
            continue
        assert (got.dtype, got.shape, layout(got)) == (want.dtype, want.shape, layout(want)), name
        _assert_values(name, got, values[name], **tolerance)
    for got, want in zip(tensors_in(ours), tensors_in(eagers), strict=True):
        assert (got.shape, got.stride()) == (want.shape, want.stride())
        _assert_values("an argument", storage(got), storage(want), zero_sign=True)
    assert sharing([ours, actual]) == sharing([eagers, expected])


def check_training(function, *calls, rtol=1e-4, atol=1e-4, **settings):
    """As `check`, but with a backward pass after each call. An argument may be a module.

    The results, the arguments, the buffers and all gradients must be close to eager's.
    """
    candidate = compiled(function, **settings)
    for ours, eagers in zip(copy.deepcopy(calls), copy.deepcopy(calls), strict=True):
        actual, expected = _train(candidate, ours), _train(function, eagers)
        torch.testing.assert_close(actual, expected, rtol=rtol, atol=atol, equal_nan=True)


def _train(function, arguments):
    results = tensors_in(function(*arguments))
    roots = [result for result in results if result.requires_grad]
    generator = torch.Generator().manual_seed(1)
    weights = [torch.randn(root.shape, generator=generator).to(root.dtype) for root in roots]
    torch.autograd.backward(roots, weights)
    state = tensors_in(arguments)
    for module in (each for each in arguments if isinstance(each, torch.nn.Module)):
        state += [*module.parameters(), *module.buffers()]
    return copy.deepcopy([result.detach() for result in results] + [(x, x.grad) for x in state])


def leaf(*shape):
    return torch.randn(shape, requires_grad=True)


def apply(module, x):
    return module(x)


def _assert_values(name, got, want, rtol=0.0, atol=0.0, close=False, zero_sign=False):
    """`close` takes the tolerance from the type. With `zero_sign`, -0.0 differs from 0.0."""
    if got.dtype == torch.bool:  # True stored as anything but 1 is wrong.
        got, want = got.view(torch.uint8), want.view(torch.uint8)
    if close:
        rtol = atol = TOLERANCE.get(got.dtype.to_real(), 0.0)
    if got.is_complex():
        got, want = (torch.view_as_real(each.resolve_conj()) for each in (got, want))
    if got.is_floating_point():
        got, want = got.double(), want.double()
    else:
        rtol = atol = 0.0
    torch.testing.assert_close(
        got, want, rtol=rtol, atol=atol, equal_nan=True, msg=lambda text: f"{name}: {text}"
    )
    if zero_sign and got.is_floating_point():
        assert torch.equal(got[want == 0].signbit(), want[want == 0].signbit()), name


def _named(results):
    return {pytree.keystr(path): leaf for path, leaf in pytree.tree_leaves_with_path(results)}


def tensors_in(tree):
    return [leaf for leaf in pytree.tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


def storage(tensor):
    """All the memory behind `tensor`, including what lies outside the view."""
    return torch.empty(0, dtype=tensor.dtype).set_(tensor.untyped_storage())


def copy_arguments(arguments):
    """Keeps strides, offsets, and which arguments share memory or are the same tensor."""
    storages, copies = {}, {}

    def copy_of(tensor):
        base = storages.setdefault(tensor.untyped_storage().data_ptr(), storage(tensor).clone())
        base = base if base.dtype == tensor.dtype else base.view(tensor.dtype)
        view = base.as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())
        view = view.conj() if tensor.is_conj() else view
        view = torch._neg_view(view) if tensor.is_neg() else view
        return copies.setdefault(id(tensor), view if tensor._is_view() else view.detach())

    return pytree.tree_map_only(torch.Tensor, copy_of, arguments)


def sharing(tree):
    """For each tensor with elements, the position of the first one with the same storage."""
    addresses = [t.untyped_storage().data_ptr() for t in tensors_in(tree) if t.numel()]
    return [addresses.index(address) for address in addresses]


def layout(tensor):
    axes = zip(tensor.shape, tensor.stride(), strict=True)
    return [stride for size, stride in axes if size > 1 and tensor.numel()]


def _widen(value):
    is_float = isinstance(value, torch.Tensor) and value.is_floating_point()
    return value.double() if is_float else value
