"""onnxruntime's fused ops and norms. Those that it runs only on GPUs are compared with PyTorch."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import frit
from onnx_contrib import Input, Node
from test_onnx import RANDOM, floats

TOKENS = Input(["b", "n", 24])
TEXTS = {"b": 2, "n": 7}, {"b": 1, "n": 1}, {"b": 3, "n": 40}
IMAGES = {"b": 2, "n": 7}, {"b": 1, "n": 12}


def in_torch(function):
    def reference(*arrays):
        results = function(*map(torch.from_numpy, arrays))
        return [x.numpy() for x in (results if isinstance(results, tuple) else [results])]

    return reference


@pytest.mark.parametrize(
    "node",
    [
        Node("Gelu", TOKENS),
        Node("BiasGelu", TOKENS, floats(24)),
        Node("FastGelu", TOKENS),
        Node("FastGelu", TOKENS, floats(24)),
        Node("QuickGelu", TOKENS),
        Node("QuickGelu", TOKENS, alpha=1.0),
    ],
)
def test_gelus(node):
    node.check(*TEXTS, kernels=1)


@pytest.mark.parametrize(
    ("a", "b", "attributes"),
    [
        (["b", "n", 24], [24, 5], {"alpha": 0.5}),
        (["b", 24, "n"], ["b", 5, 24], {"transA": 1, "transB": 1}),
        (["n", "b", 3, 24], [5, "b", 3, 24], {"transBatchA": 1, "transBatchB": 1, "transB": 1}),
        ([24, "b", "n"], ["b", 24, 5], {"transBatchA": 1, "transA": 1}),
        ([24], ["b", "n", 24], {"transA": 1, "transB": 1}),
    ],
)
def test_fused_matmul(a, b, attributes):
    Node("FusedMatMul", Input(a), Input(b), **attributes).check(*TEXTS, kernels=1)


@pytest.mark.parametrize(
    "attributes",
    [
        {"activation": "Relu"},
        {"activation": "LeakyRelu", "activation_alpha": 0.3, "alpha": 0.5, "beta": 2.0},
        {"activation": "Selu", "activation_alpha": 1.5, "activation_gamma": 1.1},
        {"activation": "HardSigmoid", "activation_alpha": 0.1, "activation_beta": 0.4},
    ],
)
def test_fused_gemm(attributes):
    node = Node("FusedGemm", Input(["n", 24]), floats(5, 24), floats(5), transB=1, **attributes)
    node.check(*TEXTS, kernels=1)


@pytest.mark.parametrize(
    ("addend", "attributes"),
    [
        (None, {"activation": "Clip", "activation_params": [0.0, 6.0]}),
        (None, {"activation": "HardSigmoid", "activation_params": [0.2, 0.5]}),
        (Input(["b", 6, "n", 5]), {"activation": "Relu"}),
        (Input(["b", 6, "n", 5]), {}),
    ],
)
def test_fused_conv(addend, attributes):
    operands = Input(["b", 4, "n", 5]), floats(6, 2, 3, 3), floats(6), addend
    Node("FusedConv", *operands, group=2, pads=[1] * 4, **attributes).check(*IMAGES, kernels=1)


def test_a_convolution_with_channels_last():
    def conv(x, w, bias):
        return F.conv2d(x.movedim(3, 1), w.movedim(3, 1), bias, stride=(2, 1)).movedim(1, 3)

    operands = Input(["b", "n", 5, 4]), Input([6, 3, 2, 4]), Input([6])
    Node("NhwcConv", *operands, strides=[2, 1]).check(*IMAGES, kernels=1, reference=in_torch(conv))


@pytest.mark.parametrize(
    ("node", "formula"),
    [
        (Node("BiasAdd", TOKENS, Input([24]), TOKENS), lambda x, bias, skip: x + bias + skip),
        (
            Node("BiasSplitGelu", TOKENS, Input([24])),
            lambda x, bias: (x + bias)[..., :12] * F.gelu(x + bias)[..., 12:],
        ),
        (
            Node("GemmFastGelu", TOKENS, Input([24, 5]), Input([5])),
            lambda x, w, bias: F.gelu(x @ w + bias, approximate="tanh"),
        ),
        (
            Node("BiasSoftmax", TOKENS, Input(["b", 1, 24]), axis=2, is_inner_broadcast=1),
            lambda x, bias: (x + bias).softmax(2),
        ),
        (
            Node("BiasSoftmax", TOKENS, Input(["n", 24]), axis=2, is_inner_broadcast=0),
            lambda x, bias: (x + bias).softmax(2),
        ),
    ],
)
def test_biases(node, formula):
    node.check(*TEXTS, kernels=1, reference=in_torch(formula))


def test_group_norms():
    def norm(x, weight, bias):
        return F.group_norm(x.movedim(3, 1), 3, weight, bias).movedim(1, 3)

    def skip_norm(x, weight, bias, skip, shift):
        total = x + skip[:, None, None] + shift
        return F.silu(norm(total, weight, bias)), total

    operands = Input(["b", "n", 5, 12]), Input([12]), Input([12])
    node = Node("GroupNorm", *operands, groups=3, activation=0)
    node.check(*IMAGES, kernels=1, reference=in_torch(norm))
    operands += Input(["b", 12]), Input([12])
    node = Node("SkipGroupNorm", *operands, groups=3, activation=1, outputs=["y", "sum"])
    node.check(*IMAGES, kernels=1, reference=in_torch(skip_norm))


@pytest.mark.parametrize("axis", [-1, 1])
def test_simplified_layer_norm(axis):
    operands = Input(["n", 3, 24]), floats(*[3, 24][axis == -1 :])
    node = Node("SimplifiedLayerNormalization", *operands, domain="", axis=axis, outputs=["y", "r"])
    node.check(*TEXTS, kernels=1)


@pytest.mark.parametrize("op", ["SkipLayerNormalization", "SkipSimplifiedLayerNormalization"])
def test_skip_norms(op):
    vectors = [floats(24) for _ in range(2 if "Simplified" in op else 3)]
    node = Node(op, TOKENS, TOKENS, *vectors, outputs=["y", "mean", "r", "sum"], epsilon=0.1)
    node.check(*TEXTS, kernels=2 if "Simplified" in op else 1)  # Its mean is a fill.
    halves = Input(["b", "n", 24], np.float16), Input(["n", 24], np.float16)
    Node(op, *halves, np.float16(floats(24))).check(*TEXTS, kernels=1, tolerance=2e-3)


def ids(below):
    return Input(["b", "n"], np.int32, below)


def test_embedding_norm():
    words, positions, segments, vectors = (
        floats(30, 24),
        floats(40, 24),
        floats(2, 24),
        floats(2, 24),
    )
    op, outputs = "EmbedLayerNormalization", ["y", "lengths", "sum"]
    operands = ids(30), ids(2), words, positions, segments, *vectors, ids(2), ids(40)
    Node(op, *operands, outputs=outputs).check(*TEXTS, kernels=2)
    node = Node(op, ids(30), None, words, positions, None, *vectors, outputs=outputs[:2])
    program = node.check(*TEXTS, kernels=2)
    with pytest.raises(frit.Error, match="index 40"):
        program(np.zeros((1, 41), np.int32))


def test_quantized_embedding_norm():
    shapes = (30, 24), (40, 24), (2, 24), 24, 24
    tables = [RANDOM.integers(256, size=shape, dtype=np.uint8) for shape in shapes]
    scales, zeros = np.float32([0.01, 0.02, 0.03, 0.015, 0.005]), np.uint8([128, 100, 3, 90, 200])
    operands = ids(30), ids(2), *tables, ids(2), *scales, *zeros
    Node("QEmbedLayerNormalization", *operands, outputs=["y", "lengths"]).check(*TEXTS, kernels=2)


@pytest.mark.parametrize(
    ("node", "message"),
    [
        (Node("MoE", TOKENS), "not supported: com.microsoft.MoE"),
        (Node("FusedGemm", floats(2, 2), floats(2, 2), activation="Loop"), "activation 'Loop'"),
        (
            Node("FusedGemm", floats(2, 2), floats(2, 2), activation="Relu", activation_beta=1.0),
            "attribute 'activation_beta' is not supported",
        ),
        (
            Node("FusedConv", floats(1, 1, 2), floats(1, 1, 2), activation="Clip"),
            "'activation_params' has 0 entries, but Clip takes 2",
        ),
        (Node("FusedMatMul", floats(2), floats(2), transBatchA=1), "axis -2 is out of range"),
        (Node("GroupNorm", TOKENS, *floats(2, 24), groups=0, activation=0), "'groups' is 0"),
        (Node("SkipLayerNormalization", TOKENS, floats(5), floats(24)), "sizes 5 and 24 differ"),
    ],
)
def test_refusals(node, message):
    with pytest.raises(frit.Error, match=message):
        node.graph()
