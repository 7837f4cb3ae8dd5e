"""Ops that are written in Python. docs/user-ops.md is the manual."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from frit import _native
from frit._dim import Dim, all_from_native, all_to_native
from frit._errors import Error, Status
from frit._exchange import to_numpy

_Attributes = dict[bytes, bytes | list[int] | list[float]]


class TensorType(NamedTuple):
    """An operand or a result, as a shape rule sees it."""

    dtype: Any
    shape: Sequence[int | Dim]


def register_op(
    name: str, function: Callable[..., Any], *, infer: Callable[..., Iterable[TensorType]]
) -> None:
    """Registers an op until the process ends, for graphs, ONNX models and saved executables.

    `infer` takes a `TensorType` for each operand, and returns a list with one for each result.
    `function` takes NumPy arrays, and returns the result, or a tuple of them. Both take the
    attributes as keywords: a string, or a tuple of numbers.
    """

    def infer_types(operands: list[Any], attributes: _Attributes) -> list[Any]:
        types = (TensorType(dtype, all_from_native(shape)) for dtype, shape in operands)
        results = infer(*types, **_as_keywords(attributes))
        return [(_native.dtype(dtype), all_to_native(shape)) for dtype, shape in results]

    def run(
        operands: list[_native.Tensor], results: list[_native.Tensor], attributes: _Attributes
    ) -> None:
        # The function may keep or change its arrays, and Frit's memory is only lent.
        answer = function(*(to_numpy(x).copy() for x in operands), **_as_keywords(attributes))
        arrays = answer if isinstance(answer, tuple) else (answer,)
        if len(arrays) != len(results):
            raise Error(f"it returns {len(arrays)} results, not {len(results)}")
        for array, result in zip(map(np.asarray, arrays), map(to_numpy, results), strict=True):
            if (array.dtype, array.shape) != (result.dtype, result.shape):
                given, wanted = (f"{x.dtype}{list(x.shape)}" for x in (array, result))
                raise Error(f"it returns {given}, but its rule says {wanted}", Status.invalid_shape)
            result[...] = array

    _native.register_op(name, infer_types, run)


def _as_keywords(attributes: _Attributes) -> dict[str, Any]:
    return {
        name.decode(): value.decode() if isinstance(value, bytes) else tuple(value)
        for name, value in attributes.items()
    }
