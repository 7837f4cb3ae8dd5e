"""Sums of products."""

import operator
import string
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from frit._jit.array import Array, View
from frit._jit.build import as_tuple, convert, op, require_cast, store
from frit._jit.layout import Layout, elementwise_order, miniature, order_of
from frit._jit.number import pinned
from frit._jit.table import rule

_LETTERS = string.ascii_uppercase + string.ascii_lowercase  # By NumPy's numbers for subscripts.


def _in_type(dtype: np.dtype[Any], name: str, *operands: Array, **attributes: Any) -> Array:
    """For bools, a sum of products says whether there is any that holds."""
    numbers = (
        convert(convert(x, dtype), np.int32 if dtype.kind == "b" else dtype) for x in operands
    )
    return convert(op(name, *numbers, **attributes), dtype)


@rule(np.matmul)
def matmul(x1: Any, x2: Any, /, out: Any = None, *, dtype: Any = None) -> Array:
    a, b = convert(x1), convert(x2)
    dtype = np.result_type(a.dtype, b.dtype) if dtype is None else np.dtype(dtype)
    for operand in (a, b):
        require_cast(operand.dtype, dtype, "same_kind")
    result = _in_type(dtype, "matmul", a, b)
    # Each matrix is row-major, and the matrices lie in the order of those of the operands.
    stacks = [Layout(x.shape[:-2], x.layout.strides[:-2]) for x in (a, b)]
    if (order := elementwise_order(stacks)) is not None:
        result.in_order([*order, *range(len(order), result.ndim)])
    return store(result, out)


def _contract(a: Array, b: Array, a_axes: Sequence[int], b_axes: Sequence[int]) -> Array:
    """The other axes of `a`, and then those of `b`."""
    summed = normalize_axis_tuple(a_axes, a.ndim), normalize_axis_tuple(b_axes, b.ndim)
    depths = [[x.shape[at] for at in axes] for x, axes in zip((a, b), summed, strict=True)]
    if depths[0] != depths[1]:
        raise ValueError(
            f"the shapes {a.shape} and {b.shape} differ along the axes that are summed"
        )
    shared = dict(zip(summed[1], summed[0], strict=True))
    left, right = range(a.ndim), [shared.get(at, a.ndim + at) for at in range(b.ndim)]
    result = [at for at in (*left, *right) if at not in summed[0]]
    dtype = np.result_type(a.dtype, b.dtype)
    return _in_type(dtype, "einsum", a, b, equation=_equation([left, right], result))


@rule(np.dot)
def dot(a: Any, b: Any, out: Any = None) -> Array:
    a, b = convert(a), convert(b)
    if a.ndim and b.ndim:
        result = _contract(a, b, [-1], [max(b.ndim - 2, 0)])
    else:
        result = _contract(a, b, [], [])
    if type(out) is Array and (
        out.dtype != result.dtype or not out.layout.is_contiguous(out.itemsize)
    ):
        raise ValueError(f"out must be a row-major array of {result.dtype}")
    return store(result, out)


@rule(np.inner)
def inner(a: Any, b: Any, /) -> Array:
    a, b = convert(a), convert(b)
    axes = [-1] if a.ndim and b.ndim else []
    return _contract(a, b, axes, axes)


@rule(np.vdot)
def vdot(a: Any, b: Any, /) -> Array:
    return _contract(convert(a).ravel().conj(), convert(b).ravel(), [0], [0])


@rule(np.tensordot)
def tensordot(a: Any, b: Any, axes: Any = 2) -> Array:
    pairs = axes if np.iterable(axes) else (range(-operator.index(axes), 0), range(axes))
    a_axes, b_axes = map(as_tuple, pairs)
    return _contract(convert(a), convert(b), a_axes, b_axes).as_array()


def _equation(operands: Sequence[Sequence[Any]], result: Sequence[Any] | None) -> str:
    """From lists of numbers and ellipses."""

    def letter(subscript: Any) -> str:
        if subscript is Ellipsis:
            return "..."
        if not 0 <= subscript < len(_LETTERS):
            raise ValueError(f"the subscript {subscript} is not in range({len(_LETTERS)})")
        return _LETTERS[subscript]

    inputs = ",".join("".join(map(letter, each)) for each in operands)
    return inputs if result is None else f"{inputs}->{''.join(map(letter, result))}"


@rule(np.einsum)
def einsum(
    *operands: Any, out: Any = None, dtype: Any = None, casting: Any = "safe", optimize: Any = False
) -> Array:
    if isinstance(operands[0], str):
        equation, arrays = operands[0], list(map(convert, operands[1:]))
    else:
        result = pinned(operands[-1]) if len(operands) % 2 else None
        equation = _equation(pinned(operands[1::2]), result)
        arrays = list(map(convert, operands[: len(operands) // 2 * 2 : 2]))
    # NumPy itself refuses what is wrong, and says what the type and the layout of the result are.
    targets = [out.dtype] if type(out) is Array and dtype is None else []
    summing_type = np.result_type(*(x.dtype for x in arrays), *targets) if dtype is None else dtype
    models = [miniature(x.layout, x.dtype) for x in arrays]
    model = np.einsum(equation, *models, dtype=summing_type, casting=casting, optimize=optimize)
    np.einsum_path(equation, *(np.broadcast_to(0, x.shape) for x in arrays), optimize=False)
    if out is None and len(arrays) == 1 and np.shares_memory(model, models[0]):
        return _einsum_view(equation, arrays[0])
    sums = _in_type(model.dtype, "einsum", *arrays, equation=equation)
    return store(sums.in_order(order_of(model.strides)), out, casting)


def _einsum_view(equation: str, x: Array) -> Array:
    """For an equation that sums nothing: a transposition, a diagonal or both."""
    # Each axis of this model has a bit of its own in the strides.
    model = np.zeros([2] * x.ndim, np.int8)
    sources = [
        [at for at in range(x.ndim) if stride & model.strides[at]]
        for stride in np.einsum(equation, model).strides
    ]
    shape = [x.shape[axes[0]] for axes in sources]
    strides = [sum(x.layout.strides[at] for at in axes) for axes in sources]

    def read(base: Array) -> Array:
        return op("einsum", base, equation=equation)

    def write(values: Array) -> Array:
        indices: dict[int, Array] = {}
        for place, axes in enumerate(sources):
            line = op("arange", stop=shape[place]).reshape(-1, *[1] * (len(shape) - place - 1))
            indices |= dict.fromkeys(axes, line)
        return op("set_index", x, values, *(indices[at] for at in range(x.ndim)))

    return read(x).as_view(View(x, read, write), x.layout.with_axes(shape, strides))
