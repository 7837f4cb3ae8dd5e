"""The ONNX files of wide_race.py.

Models have random weights, and take 224 x 224 images or 128 tokens. Each is exported once, with a
dynamic batch and a dynamic length of text. A static file is that export with its sizes filled in.
"""

from collections.abc import Callable
from pathlib import Path

import torch
from torch import nn

from onnx_race import ByName, Inputs
from quantised_files import export, image_model, random_inputs


def timm_model(name: str) -> nn.Module:
    import timm

    model: nn.Module = timm.create_model(name)
    return model


def t5_encoder(name: str) -> nn.Module:
    from transformers import T5Config, T5EncoderModel

    small = T5Config(attn_implementation="eager")
    return ByName(T5EncoderModel(small), ["input_ids", "attention_mask"])


MODELS: dict[str, Callable[[str], nn.Module]] = {
    "efficientnet_b0": image_model,
    "convnext_tiny": image_model,
    "densenet121": image_model,
    "shufflenet_v2_x1_0": image_model,
    "deit_tiny_patch16_224": timm_model,
    "t5_small_encoder": t5_encoder,
}


def example(name: str, batch: int) -> Inputs:
    return random_inputs(is_text=MODELS[name] is t5_encoder, batch=batch)


def dynamic_file(name: str, folder: Path) -> Path:
    """Writes the file, unless `folder` has it already."""
    path = folder / f"{name}_dynamic.onnx"
    if not path.exists():
        torch.manual_seed(0)
        inputs = example(name, batch=1)
        axes = {0: "batch", 1: "length"} if "ids" in inputs else {0: "batch"}
        export(MODELS[name](name), inputs, path, axes)
    return path


def static_file(name: str, batch: int, folder: Path) -> Path:
    """Writes the file, unless `folder` has it already."""
    import onnx
    from onnxruntime.tools.onnx_model_utils import make_input_shape_fixed

    path = folder / f"{name}_b{batch}.onnx"
    if not path.exists():
        model = onnx.load(dynamic_file(name, folder))
        for input_name, array in example(name, batch).items():
            make_input_shape_fixed(model.graph, input_name, list(array.shape))
        onnx.save(model, path)
    return path
