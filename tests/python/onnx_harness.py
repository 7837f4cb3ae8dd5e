"""Makes ONNX models of one node, and compares Frit's results for them with another runtime's."""

import numpy as np
import onnxruntime
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

import frit
from harness import engine


def one_node(op, inputs, outputs=1, opset=20, **attributes):
    """An input is None, a constant array, or a list of its type and its sizes."""
    names = ["" if x is None else f"in{position}" for position, x in enumerate(inputs)]
    named = list(zip(names, inputs, strict=True))
    results = [f"out{position}" for position in range(outputs)]
    graph = helper.make_graph(
        [helper.make_node(op, names, results, **attributes)],
        op,
        [
            helper.make_tensor_value_info(
                name, helper.np_dtype_to_tensor_dtype(np.dtype(x[0])), x[1:]
            )
            for name, x in named
            if isinstance(x, list)
        ],
        [helper.make_empty_tensor_value_info(name) for name in results],
        [
            numpy_helper.from_array(np.asarray(x), name)
            for name, x in named
            if isinstance(x, np.ndarray | np.generic)
        ],
    )
    return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", opset)])


def compile_model(model, where=None):
    """Without examples, so one executable has to serve every size."""
    graph = frit.onnx.Model(model.SerializeToString()).graph()
    return frit.Executable(graph, where or engine())


def onnxruntime_session(model):
    return onnxruntime.InferenceSession(model.SerializeToString())


def check_model(model, *calls, peer=onnxruntime_session, tolerance=1e-5, where=None):
    """Each call lists the inputs. Gives the number of kernels."""
    program, other = compile_model(model, where), peer(model)
    for inputs in calls:
        feeds = {each.name: x for each, x in zip(model.graph.input, inputs, strict=True)}
        expected, actual = other.run(None, feeds), program(*inputs)
        for got, wanted in zip(actual if len(expected) > 1 else [actual], expected, strict=True):
            np.testing.assert_allclose(np.asarray(got), wanted, tolerance, tolerance, strict=True)
    return program.kernel_count


def check_reference(model, *calls, **options):
    """For the ops that onnxruntime lacks."""
    return check_model(model, *calls, peer=ReferenceEvaluator, **options)
