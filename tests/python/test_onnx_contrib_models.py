"""Whole models as onnxruntime's optimizers and quantizers write them.

FRIT_TEST_PRETRAINED=1 adds MiniLM, which is downloaded.
"""

import os
from types import SimpleNamespace

import numpy as np
import onnx
import onnx.version_converter
import onnxruntime
import pytest
import torch
from onnxruntime import quantization
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from onnxruntime.transformers.optimizer import optimize_model

import frit
import onnx_llama
from onnx_contrib import streamed_kernels
from onnx_race import export
from random_onnx import session_of
from test_onnx_models import LENGTHS, images, text

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")
EXACT = 1e-5


def by_session(source, target):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(target)
    onnxruntime.InferenceSession(source, options)


def by_transformer_optimizer(source, target):
    optimize_model(str(source), "bert", opt_level=0).save_model_to_file(str(target))


def to_4_bits(source, target, accuracy_level=None):
    form = {"block_size": 32, "accuracy_level": accuracy_level}
    model = onnx.version_converter.convert_version(onnx.load(source), 21)  # For 4-bit tables.
    quantizer = MatMulNBitsQuantizer(model, op_types_to_quantize=("MatMul", "Gather"), **form)
    quantizer.process()
    quantizer.model.save_model_to_file(str(target))


def to_4_bits_and_bytes(source, target):
    to_4_bits(source, target, accuracy_level=4)


def to_dynamic_bytes(source, target):
    by_transformer_optimizer(source, target)
    extra = {"DefaultTensorType": onnx.TensorProto.FLOAT}
    quantization.quantize_dynamic(target, target, reduce_range=True, extra_options=extra)
    by_session(target, target)


def distance(actual, expected):
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


def check(source, path, ops, calls, rounds):
    """Where activations are rounded to bytes, a last digit can move one by a whole level, and later
    layers amplify that. The result must then be far nearer to onnxruntime's than the floats' is."""
    model, floats = onnx.load(path), session_of(onnx.load(source))
    assert ops <= {node.op_type for node in model.graph.node}
    program, session = frit.load(path), session_of(model)
    assert isinstance(program, frit.Executable)
    for inputs in calls:
        expected = session.run(None, inputs)[0]
        tolerance = distance(floats.run(None, inputs)[0], expected) / 3 if rounds else EXACT
        assert distance(program(**inputs), expected) <= tolerance
    return program


# Some ops that each tool writes, and whether they round activations.
TOOLS = {
    by_session: ({"BiasGelu"}, False),
    by_transformer_optimizer: ({"Attention", "SkipLayerNormalization", "BiasGelu"}, False),
    to_4_bits: ({"MatMulNBits", "GatherBlockQuantized"}, False),
    to_4_bits_and_bytes: ({"MatMulNBits"}, True),
    to_dynamic_bytes: ({"QAttention", "DynamicQuantizeMatMul"}, True),
}


class Layer(torch.nn.Module):
    """As transformers wrote it when the optimizer's patterns were made."""

    def __init__(self):
        super().__init__()
        self.q, self.k, self.v, self.out = (torch.nn.Linear(64, 64) for _ in range(4))
        self.up, self.down = torch.nn.Linear(64, 128), torch.nn.Linear(128, 64)
        self.norms = torch.nn.ModuleList(torch.nn.LayerNorm(64) for _ in range(2))

    def forward(self, x, mask):
        def heads(x):
            return x.view(*x.shape[:-1], 4, 16).permute(0, 2, 1, 3)

        scores = heads(self.q(x)) @ heads(self.k(x)).transpose(-1, -2) / 4 + mask
        mixed = (scores.softmax(-1) @ heads(self.v(x))).permute(0, 2, 1, 3)
        x = self.norms[0](self.out(mixed.reshape(*mixed.shape[:2], 64)) + x)
        return self.norms[1](self.down(torch.nn.functional.gelu(self.up(x))) + x)


class Bert(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.words, self.norm = torch.nn.Embedding(100, 64), torch.nn.LayerNorm(64)
        self.layers = torch.nn.ModuleList([Layer(), Layer()])

    def forward(self, input_ids, attention_mask):
        x = self.norm(self.words(input_ids))
        mask = (1.0 - attention_mask[:, None, None].float()) * -10000.0
        for layer in self.layers:
            x = layer(x, mask)
        return SimpleNamespace(last_hidden_state=x)


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    torch.manual_seed(3)
    path = tmp_path_factory.mktemp("bert") / "model.onnx"
    export(Bert(), text(2, 21), path, dynamo=False)
    return path


def check_encoder(source, tool, folder, calls, layers):
    tool(source, folder / "model.onnx")
    ops, rounds = TOOLS[tool]
    program = check(source, folder / "model.onnx", ops, calls, rounds)
    assert streamed_kernels(frit.Graph.load(folder / "model.onnx")) == layers
    assert program.kernel_count <= 3 + layers * (15 if rounds else 7)


@pytest.mark.parametrize("tool", TOOLS)
def test_bert(bert, tool, tmp_path):
    check_encoder(bert, tool, tmp_path, [text(*each) for each in LENGTHS], layers=2)


@pytest.mark.skipif(not os.getenv("FRIT_TEST_PRETRAINED"), reason="it downloads the model")
@pytest.mark.parametrize("tool", TOOLS)
def test_minilm(tool, tmp_path):
    from huggingface_hub import hf_hub_download

    calls = [text(*each) for each in LENGTHS]
    for inputs in calls:
        inputs["token_type_ids"] = np.zeros_like(inputs["input_ids"])
    source = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    check_encoder(source, tool, tmp_path, calls, layers=6)


class Calibration(quantization.CalibrationDataReader):
    def __init__(self, calls):
        self.calls = iter(calls)

    def get_next(self):
        return next(self.calls, None)


class MobileNet(torch.nn.Module):
    """The stem, two inverted residuals and the head of MobileNetV2."""

    def __init__(self):
        super().__init__()
        nn = torch.nn
        self.stem = nn.Sequential(nn.Conv2d(3, 16, 3, 2, 1), nn.ReLU6())
        self.blocks = nn.ModuleList(
            nn.Sequential(
                *(nn.Conv2d(16, 48, 1), nn.ReLU6()),
                *(nn.Conv2d(48, 48, 3, padding=1, groups=48), nn.ReLU6()),
                nn.Conv2d(48, 16, 1),
            )
            for _ in range(2)
        )
        self.head = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(16, 30))

    def forward(self, pixel_values):
        x = self.stem(pixel_values)
        for block in self.blocks:
            x = x + block(x)
        return SimpleNamespace(last_hidden_state=self.head(x))


def test_mobilenet_of_quantized_operators(tmp_path):
    source, path = tmp_path / "floats.onnx", tmp_path / "model.onnx"
    calls = [images(batch, 32) for batch in (2, 1, 3)]
    export(MobileNet(), calls[0], source, dynamo=False)
    form = {"activation_type": quantization.QuantType.QUInt8, "reduce_range": True}
    quantization.quantize_static(
        source,
        path,
        Calibration(calls),
        quantization.QuantFormat.QOperator,
        per_channel=True,
        **form,
    )
    ops = {"QLinearConv", "QLinearAdd", "QLinearGlobalAveragePool", "QGemm"}
    assert check(source, path, ops, calls, rounds=True).kernel_count <= 10


@pytest.mark.parametrize(
    ("accuracy_level", "tolerance", "kernels"), [(0, EXACT, 26), (4, 1e-2, 35)]
)
def test_llama_from_its_first_step(accuracy_level, tolerance, kernels):
    model = onnx_llama.llama(accuracy_level)
    graph = frit.onnx.Model(model.SerializeToString()).graph()
    program, session = frit.Executable(graph), session_of(model)
    for lengths, capacity in [([9], 0), ([1], 0), ([40, 17], 0), ([9, 4], 32)]:
        ours = theirs = onnx_llama.empty_caches(len(lengths), capacity)
        for inputs in onnx_llama.steps(lengths, count=4):
            actual, expected = program(**inputs, **ours), session.run(None, inputs | theirs)
            assert distance(actual[0], expected[0]) <= tolerance
            assert [x.shape for x in actual] == [x.shape for x in expected]
            ours, theirs = (
                dict(zip(onnx_llama.CACHES, each[1:], strict=True)) for each in (actual, expected)
            )
    assert streamed_kernels(graph) == onnx_llama.LAYERS
    assert program.kernel_count <= kernels
