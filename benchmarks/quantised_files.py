"""The ONNX files of quantised_race.py.

Models have random weights and static sizes: one 224 x 224 image, or 128 tokens. The formats are:

    f32      the export
    qdq      static int8: u8 activations, and i8 weights with a scale for each channel
    dynamic  dynamic int8 (DynamicQuantizeLinear and MatMulInteger), for the transformers
"""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from onnx_race import ByName, Inputs

IMAGE_MODELS = ["resnet50", "mobilenet_v2", "mobilenet_v3_large"]
TEXT_MODELS: dict[str, dict[str, int]] = {
    "minilm": {"hidden_size": 384, "num_hidden_layers": 6, "intermediate_size": 1536},
    "bert_base": {},
}
NAMES = [*IMAGE_MODELS, *TEXT_MODELS]
FORMATS = ["f32", "qdq", "dynamic"]


def has_format(name: str, form: str) -> bool:
    return form != "dynamic" or name in TEXT_MODELS


def random_inputs(is_text: bool, batch: int = 1, seed: int = 0) -> Inputs:
    random = np.random.default_rng(seed)
    if is_text:
        ids = random.integers(30000, size=(batch, 128))
        return {"ids": ids, "mask": np.ones_like(ids)}
    return {"image": random.standard_normal((batch, 3, 224, 224), np.float32)}


def example(name: str, seed: int = 0) -> Inputs:
    return random_inputs(name in TEXT_MODELS, seed=seed)


def image_model(name: str) -> nn.Module:
    """Its statistics are fitted and its residual branches damped, as in a trained network.

    A raw one lets its activations vanish, or amplifies each rounding until no two engines agree.
    """
    import torchvision

    model: nn.Module = torchvision.models.get_model(name)
    for module in model.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.momentum = None
            nn.init.uniform_(module.weight, 0.2, 0.4)
            nn.init.uniform_(module.bias, 0.2, 0.6)
        elif isinstance(module, torchvision.models.convnext.CNBlock):
            nn.init.uniform_(module.layer_scale, 0.2, 0.4)  # At 1e-6, it would hide any error.
    with torch.no_grad():
        model.train()(torch.randn(2, 3, 224, 224))
    return model


def text_model(name: str) -> nn.Module:
    from transformers import BertConfig, BertModel

    config = BertConfig(attn_implementation="eager", **TEXT_MODELS[name])
    return ByName(BertModel(config, add_pooling_layer=False), ["input_ids", "attention_mask"])


def export(
    model: nn.Module, inputs: Inputs, path: Path, dynamic_axes: dict[int, str] | None = None
) -> None:
    """`dynamic_axes` names the axes that are dynamic in every input."""
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            model.eval(),
            tuple(map(torch.from_numpy, inputs.values())),
            path,
            input_names=list(inputs),
            dynamic_axes=dict.fromkeys(inputs, dynamic_axes) if dynamic_axes else None,
            opset_version=17,
            dynamo=False,
        )


class CalibrationData:
    """The inputs from which onnxruntime's quantiser takes the ranges of the activations."""

    def __init__(self, name: str) -> None:
        self.left = [example(name, seed) for seed in range(3)]

    def get_next(self) -> Inputs | None:
        return self.left.pop() if self.left else None


def quantise(name: str, form: str, source: Path, path: Path) -> None:
    from onnxruntime import quantization

    options: dict[str, Any] = {"per_channel": True, "weight_type": quantization.QuantType.QInt8}
    if name in TEXT_MODELS:
        options["op_types_to_quantize"] = ["MatMul", "Gemm"]
    if form == "dynamic":
        quantization.quantize_dynamic(source, path, **options)
        return
    # Exporters share equal tensors through Identity nodes, which hide them from the quantiser.
    plain = path.with_suffix(".plain.onnx")
    quantization.quant_pre_process(source, plain, skip_symbolic_shape=True)
    quantization.quantize_static(
        plain, path, CalibrationData(name), activation_type=quantization.QuantType.QUInt8, **options
    )
    plain.unlink()


def file_of(name: str, form: str, folder: Path) -> Path:
    """Writes the file, unless `folder` has it already."""
    path = folder / f"{name}_{form}.onnx"
    if path.exists():
        return path
    if form == "f32":
        torch.manual_seed(0)
        export((image_model if name in IMAGE_MODELS else text_model)(name), example(name), path)
    else:
        quantise(name, form, file_of(name, "f32", folder), path)
    return path
