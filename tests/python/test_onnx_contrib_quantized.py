"""onnxruntime's ops on quantized bytes and on packed weights."""

import ml_dtypes
import numpy as np
import pytest

import frit
from onnx_contrib import Input, Node
from random_onnx import session_of
from test_onnx import RANDOM, floats
from test_onnx_exporters import random_bytes

ROWS = {"b": 2, "n": 9}, {"b": 1, "n": 1}, {"b": 1, "n": 70}
IMAGES = {"b": 2, "n": 7}, {"b": 1, "n": 12}


def scaling(scale, zero_point, dtype=np.uint8):
    """A signed zero point is as far from the type's least value."""
    return np.float32(scale), dtype(zero_point + np.iinfo(dtype).min)


def quantized(shape, scale=0.031, zero_point=120, dtype=np.uint8):
    return Input(shape, dtype), *scaling(scale, zero_point, dtype)


def scales_of(*shape):
    return np.float32(RANDOM.uniform(0.002, 0.01, shape))


def small_weights(*shape):
    """Without VNNI, onnxruntime saturates a sum of two products of larger ones."""
    return RANDOM.integers(-63, 64, shape, np.int8)


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
@pytest.mark.parametrize("op", ["QLinearAdd", "QLinearMul"])
def test_arithmetic(op, dtype):
    a, b = quantized(["b", "n", 20], dtype=dtype), quantized(["n", 1], 0.0173, 99, dtype)
    Node(op, *a, *b, *scaling(0.0611, 131, dtype)).check(*ROWS, kernels=1)


def test_missing_zero_points_are_zeros_of_the_operands_type():
    x = Input(["n", 20], np.int8), np.float32(0.031), None
    node = Node("QLinearAdd", *x, *x, np.float32(0.093))
    node.check(*ROWS, kernels=1, reference=lambda a, b: np.int8(np.round((a + np.int32(b)) / 3)))


@pytest.mark.parametrize(
    ("op", "scale", "attributes"),
    [
        ("QLinearSigmoid", 1 / 256, {}),
        ("QLinearLeakyRelu", 0.0213, {"alpha": 0.2}),
        ("QLinearSoftmax", 1 / 256, {"opset": 13, "axis": 1}),
        ("QLinearSoftmax", 1 / 256, {"opset": 11, "axis": 2}),
        ("QLinearGlobalAveragePool", 0.0213, {}),
        ("QLinearGlobalAveragePool", 0.0213, {"channels_last": 1}),
        ("QLinearAveragePool", 0.0213, {"kernel_shape": [3, 2], "pads": [1, 0, 1, 1]}),
        ("QLinearAveragePool", 0.0213, {"kernel_shape": [2, 2], "channels_last": 1}),
    ],
)
def test_ops_of_one_operand(op, scale, attributes):
    node = Node(op, *quantized(["b", 6, "n", 5]), *scaling(scale, 20), **attributes)
    node.check(*IMAGES, kernels=1)


def test_mean():
    def reference(x):
        return np.uint8(np.round((x.mean(1) - 120) * 0.031 / 0.0473) + 100)

    operands = *quantized(["b", "n", 20]), *scaling(0.0473, 100)
    node = Node("QLinearReduceMean", *operands, axes=[1], keepdims=0)
    node.check(*ROWS, kernels=1, reference=reference)


def test_concat_and_where():
    a, b, result = quantized(["n", 20]), quantized(["n", 20], 0.0173, 99), scaling(0.0213, 131)
    Node("QLinearConcat", *result, *a, *b, *a, axis=1).check(*ROWS, kernels=1)
    Node("QLinearWhere", Input(["n", 1], np.bool_, 2), *a, *b, *result).check(*ROWS, kernels=1)


def test_windows_with_channels_last():
    x, filters = quantized(["b", "n", 5, 8]), (small_weights(6, 8, 3, 3), scales_of(6), np.int8(0))
    operands = *x, *filters, *scaling(0.3, 128), np.int32(RANDOM.integers(-999, 999, 6))
    Node("QLinearConv", *operands, channels_last=1, pads=[1] * 4).check(*IMAGES, kernels=1)
    Node("NhwcMaxPool", x[0], kernel_shape=[3, 2], strides=[2, 1]).check(*IMAGES, kernels=1)


def test_conversions_to_16_bits():
    parameters = scales_of(20) / 30, np.int16(RANDOM.integers(-99, 99, 20))
    Node("QuantizeLinear", Input(["n", 20]), *parameters, axis=1).check(*ROWS, kernels=1)
    Node("DequantizeLinear", Input(["n", 20], np.int16), *parameters).check(*ROWS, kernels=1)


@pytest.mark.parametrize("result", [(), scaling(0.21, 128)])
def test_gemm(result):
    weights = small_weights(12, 40), scales_of(12), np.zeros(12, np.int8)
    operands = *quantized(["n", 40]), *weights, np.int32(RANDOM.integers(-999, 999, 12)), *result
    Node("QGemm", *operands, transB=1, alpha=0.7).check(*ROWS, kernels=1)


@pytest.mark.parametrize("columns", [(), (12,)])
def test_products_that_give_floats(columns):
    weights, scales, zeros = random_bytes(40, 12), scales_of(*columns), random_bytes(*columns)
    x, scale, zero = quantized(["b", "n", 40])
    operands = x, weights, scale, scales, zero, zeros, floats(12)
    Node("MatMulIntegerToFloat", *operands).check(*ROWS, kernels=2)
    node = Node("DynamicQuantizeMatMul", Input(["b", "n", 40]), weights, scales, zeros, floats(12))
    node.check(*ROWS, kernels=3)


def n_bits(depth, bits=4, block=32, zeros=None, groups=None, columns=40, dtype=np.float32, **more):
    blocks = -(-depth // block)
    zero_points = {
        None: None,
        "packed": random_bytes(columns, -(-blocks * bits // 8)),
        "floats": dtype(RANDOM.uniform(0, 2**bits, (columns, blocks))),
    }[zeros]
    operands = (
        Input(["b", "n", depth], dtype),
        random_bytes(columns, blocks, block * bits // 8),
        dtype(scales_of(columns, blocks) * 16 / 2**bits),
        zero_points,
        groups,
        dtype(floats(columns)),
    )
    return Node("MatMulNBits", *operands, K=depth, N=columns, bits=bits, block_size=block, **more)


@pytest.mark.parametrize(
    "form",
    [
        {"depth": 96},
        {"depth": 96, "zeros": "packed"},
        {"depth": 96, "zeros": "floats", "accuracy_level": 4},
        {"depth": 75, "block": 16, "zeros": "packed", "accuracy_level": 1},
        {"depth": 20, "block": 128},
        {"depth": 96, "bits": 8},
        {"depth": 75, "bits": 8, "zeros": "packed"},
        {"depth": 96, "bits": 2},
        {"depth": 160, "bits": 2, "zeros": "packed"},
        {"depth": 96, "zeros": "floats", "groups": np.int32(RANDOM.permutation(96) // 32)},
    ],
    ids=lambda form: ", ".join(f"{k} {v}" for k, v in form.items() if k != "groups"),
)
def test_n_bits(form):
    n_bits(**form).check(*ROWS, kernels=1)


def test_groups_with_packed_zero_points():
    """On a CPU, onnxruntime takes these zero points to be 8."""
    codes, scales, zeros = random_bytes(40, 2, 16), scales_of(40, 2), random_bytes(40, 1)
    groups = np.int32(RANDOM.permutation(64) // 32)

    def unpacked(x):
        return np.float32(np.stack([x & 15, x >> 4], -1).reshape(40, -1))

    weights = (unpacked(codes) - unpacked(zeros)[:, groups]) * scales[:, groups]
    operands = Input(["n", 64]), codes, scales, zeros, groups
    node = Node("MatMulNBits", *operands, K=64, N=40, block_size=32)
    node.check(*ROWS, kernels=1, reference=lambda x: x @ weights.T)


def test_n_bits_of_halves():
    n_bits(96, dtype=np.float16).check(*ROWS, kernels=1, tolerance=2e-3)


@pytest.mark.parametrize("form", [{"depth": 96}, {"depth": 75, "zeros": "packed"}])
def test_accuracy_level_4_rounds_activations(form):
    node = n_bits(**form, accuracy_level=4)
    with_empty_block = node.draw(ROWS[0])
    with_empty_block["x0"][..., :32] = 0
    node.check(*ROWS, with_empty_block, kernels=2)


def test_accuracy_level_4_multiplies_bytes():
    kernels = n_bits(96, accuracy_level=4).graph().explain(target="avx512_vnni")["kernels"]
    assert kernels[-1]["products"] == ["vpdpbusd"]


def bnb4_weights(depth, columns, kind):
    count = depth * columns
    operands = random_bytes((count + 1) // 2), scales_of(-(-count // 64)) * 30
    return operands, {"K": depth, "N": columns, "block_size": 64, "quant_type": kind}


def bnb4(depth, columns, kind):
    weights, form = bnb4_weights(depth, columns, kind)
    return Node("MatMulBnb4", Input(["b", "n", depth]), *weights, **form)


@pytest.mark.parametrize("form", [(128, 40, 0), (128, 40, 1), (37, 11, 1)])
def test_bnb4(form):
    bnb4(*form).check(*ROWS, kernels=1)


def test_bnb4_without_a_transpose():
    """On a CPU, onnxruntime always transposes. So it gives the weights, and NumPy the product."""
    weights, form = bnb4_weights(64, 24, 1)
    session = session_of(Node("MatMulBnb4", Input([64, 64]), *weights, **form).model)
    (real,) = session.run(None, {"x0": np.eye(64, dtype=np.float32)})
    node = Node("MatMulBnb4", Input(["n", 24]), *weights, **form, transB=0)
    node.check(*ROWS, kernels=1, reference=lambda x: x @ real.T)


def lookup(table, scales, zero_points=None, below=50, **attributes):
    ids = Input(["b", "n"], np.int64, below)
    return Node(
        "GatherBlockQuantized", table, ids, scales, zero_points, block_size=32, **attributes
    )


def nibbles(dtype, *shape):
    return random_bytes(*shape).astype(dtype)


@pytest.mark.parametrize(
    "node",
    [
        lookup(random_bytes(50, 48), scales_of(50, 3)),
        lookup(random_bytes(50, 48), scales_of(50, 3), random_bytes(50, 2)),
        lookup(random_bytes(50, 24), scales_of(50, 3), bits=2),
        lookup(random_bytes(50, 70), scales_of(50, 3), bits=8),
        lookup(nibbles(ml_dtypes.int4, 50, 75), scales_of(50, 3), nibbles(ml_dtypes.int4, 50, 3)),
        lookup(nibbles(ml_dtypes.uint4, 64, 50), scales_of(2, 50), gather_axis=1, quantize_axis=0),
    ],
)
def test_lookups(node):
    node.check(*ROWS, {"x1": np.int64([[-50, -1, 50, -51]])}, kernels=2)


SIDE = 1024
LARGE = {
    "plain": lambda: n_bits(SIDE, columns=SIDE, zeros="packed"),
    "rounded": lambda: n_bits(SIDE - 5, columns=SIDE, accuracy_level=4),
    "grouped": lambda: n_bits(SIDE, columns=SIDE, groups=np.int32(RANDOM.permutation(SIDE) // 32)),
    "bnb4": lambda: bnb4(SIDE, SIDE, 1),
    "lookup": lambda: lookup(random_bytes(SIDE, SIDE // 2), scales_of(SIDE, SIDE // 32)),
}


@pytest.mark.parametrize("name", LARGE)
def test_weights_stay_packed(name):
    node = LARGE[name]()
    program, inputs = frit.Executable(node.graph()), node.draw({"b": 1, "n": 16})
    assert program.held_bytes < SIDE * SIDE
    assert program.workspace_size(frit.Stream("cpu"), [*inputs.values()]) < SIDE * SIDE


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"bits": 3}, "'bits' is 3"),
        ({"block_size": 0}, "'block_size' is 0"),
        ({"N": 2**62}, "'N' is 4611686018427387904"),
        ({"N": 5}, "does not hold"),
        ({"K": 31}, "sizes 32 and 31 differ"),
        ({"accuracy_level": 5}, "'accuracy_level' is 5"),
        ({"weight_prepacked": 1}, "'weight_prepacked' is only supported as 0"),
    ],
)
def test_refusals(attributes, message):
    operands = Input(["n", 32]), random_bytes(4, 1, 16), scales_of(4, 1)
    with pytest.raises(frit.Error, match=f"MatMulNBits node 'y': .*{message}"):
        Node("MatMulNBits", *operands, **{"K": 32, "N": 4, "block_size": 32} | attributes).graph()
