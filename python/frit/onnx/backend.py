"""ONNX's standard backend interface: `prepare(model, "CPU").run(inputs)`."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from numpy.typing import NDArray

from frit._errors import Error, Status
from frit._executable import Executable
from frit._graph import Graph
from frit._native import dtype
from frit._options import Options
from frit._streams import Stream
from frit._tensor import Tensor
from frit.onnx._model import Model

if TYPE_CHECKING:
    import onnx

__all__ = ["PreparedModel", "prepare", "run_model", "run_node", "supports_device"]

_Inputs = Sequence[Any] | Mapping[str, Any] | NDArray[Any]

# ONNX's arrays of these types, which are those of ml_dtypes, have an element in each byte.
_PACKED = {"int4": "i4", "uint4": "u4", "int2": "i2", "uint2": "u2", "float4_e2m1fn": "f4e2m1fn"}
_UNPACKED = {packed: name for name, packed in _PACKED.items()}


class PreparedModel:
    """What `prepare` gives."""

    def __init__(self, model: Model, output_names: Sequence[str]) -> None:
        from onnx.backend.base import namedtupledict

        self._model = model
        self._outputs_type = namedtupledict("Outputs", output_names)
        try:
            model._compiled([])
        except Error as error:
            if error.status != Status.invalid_arguments:  # Else its first run compiles it.
                raise

    def run(self, inputs: _Inputs) -> tuple[Any, ...]:
        """`inputs` is a list, a dict or one array. The outputs go by position or by name."""
        executable = self._model._executable
        outputs = None if executable is None else executable._try_run(inputs)
        if outputs is None:
            outputs = self._convert_and_run(inputs)
        return tuple.__new__(self._outputs_type, outputs)

    def _convert_and_run(self, inputs: _Inputs) -> list[NDArray[Any]]:
        model = self._model
        if isinstance(inputs, Mapping):
            optional = sorted(inputs.keys() - set(model.input_names))
            required = model._in_order((), {n: x for n, x in inputs.items() if n not in optional})
            given = [*required, *(inputs[name] for name in optional)]
        else:
            optional = []
            given = model._in_order([inputs] if isinstance(inputs, np.ndarray) else inputs, {})
        arguments = [_from_onnx(np.asarray(array)) for array in given]
        executable = model._compiled(arguments[: len(model.input_names)])
        if optional:
            executable = executable._with_inputs(optional, arguments)
        outputs = executable._try_run(arguments)
        return outputs or [*map(_to_onnx, executable.submit(Stream("cpu"), arguments).outputs)]


def supports_device(device: str) -> bool:
    return device.partition(":")[0] == "CPU"


def prepare(
    model: onnx.ModelProto, device: str = "CPU", **options: Unpack[Options]
) -> PreparedModel:
    """The options are those of `frit.Executable`."""
    if not supports_device(device):
        raise Error(f"the backend runs on the CPU, not on {device!r}", Status.unimplemented)
    names = [output.name for output in model.graph.output]
    return PreparedModel(Model(model.SerializeToString(), **options), names)


def run_model(
    model: onnx.ModelProto, inputs: _Inputs, device: str = "CPU", **options: Unpack[Options]
) -> tuple[Any, ...]:
    return prepare(model, device, **options).run(inputs)


def run_node(
    node: onnx.NodeProto,
    inputs: Sequence[Any],
    device: str = "CPU",
    outputs_info: object = None,
    opset_version: int | None = None,
) -> tuple[Any, ...]:
    """`inputs` has an array for each input that the node names. `outputs_info` is not needed."""
    from onnx import helper

    arrays = dict(zip(filter(None, node.input), map(np.asarray, inputs), strict=True))
    declared = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for name, x in arrays.items()
    ]
    results = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
    model = helper.make_model(helper.make_graph([node], "node", declared, results))
    if opset_version is not None:
        model.opset_import[0].version = opset_version
    return run_model(model, arrays, device)


@functools.lru_cache
def _caster(source: dtype, target: dtype, shape: tuple[int, ...]) -> Executable:
    graph = Graph()
    graph.output("y", graph.apply("cast", graph.input("x", source, shape), dtype=target))
    return Executable(graph)


def _cast(array: Any, source: dtype, target: dtype) -> Any:
    return _caster(source, target, array.shape).submit(Stream("cpu"), [array]).outputs[0]


def _from_onnx(array: NDArray[Any]) -> Any:
    if array.dtype.name not in _PACKED:
        return array
    return _cast(array.astype(np.float32), dtype("f32"), dtype(_PACKED[array.dtype.name]))


def _to_onnx(output: Tensor) -> NDArray[Any]:
    if output.dtype.name not in _UNPACKED:
        return np.asarray(output)
    return np.asarray(_cast(output, output.dtype, dtype("f32"))).astype(
        _UNPACKED[output.dtype.name]
    )
