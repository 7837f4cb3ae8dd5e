"""Whole ONNX models against onnxruntime, each compiled once for all sizes.

FRIT_TEST_PRETRAINED=1 adds one that is downloaded.
"""

import math
import os

import numpy as np
import onnxruntime
import pytest
import torch
import torch.nn.functional as F

import frit
from onnx_race import export
from test_models import resnet, text_model

RANDOM = np.random.default_rng(7)


def text(batch, length):
    mask = np.ones((batch, length), np.int64)
    mask[-1, length // 2 + 1 :] = 0
    return {"input_ids": RANDOM.integers(100, size=(batch, length)), "attention_mask": mask}


def images(batch, side):
    return {"pixel_values": RANDOM.standard_normal((batch, 3, side, side), np.float32)}


def check(path, calls):
    program = frit.load(path)
    assert isinstance(program, frit.Executable)
    session = onnxruntime.InferenceSession(path)
    for inputs in calls:
        expected = session.run(None, inputs)[0]
        np.testing.assert_allclose(program(**inputs), expected, rtol=1e-4, atol=1e-4, strict=True)
    return program


LENGTHS = [(2, 21), (1, 1), (3, 70)]
MODELS = {
    "gpt2": (lambda: text_model("gpt2", n_embd=64, n_head=4), text, LENGTHS, 19),
    "resnet": (resnet, images, [(2, 64), (1, 64), (3, 64)], 18),
}


@pytest.mark.parametrize("dynamo", [False, True], ids=["torchscript", "dynamo"])
@pytest.mark.parametrize("name", MODELS)
def test_exported(tmp_path, name, dynamo):
    build, make_inputs, sizes, kernels = MODELS[name]
    calls = [make_inputs(*each) for each in sizes]
    export(build(), calls[0], tmp_path / "model.onnx", dynamo)
    assert check(tmp_path / "model.onnx", calls).kernel_count <= kernels


class Everyday(torch.nn.Module):
    """Sizes as PyTorch's users compute them."""

    def forward(self, x):
        height, width = x.shape[-2:]
        top, left = (height - 4) // 2, (width - 4) // 2
        middle = round_size((width - 4) / 2.0)
        return (
            F.interpolate(x, scale_factor=0.5),
            F.interpolate(x, scale_factor=0.7, mode="bilinear"),
            F.interpolate(x, scale_factor=1.5, recompute_scale_factor=True),
            x[..., top : top + 4, left : left + 4],
            x[..., middle : middle + 4],
            x[..., : round_size(width / 2, up=True)],
            x.squeeze(0),
        )


def round_size(size, up=False):
    """A size is a tensor under the TorchScript exporter. The other cannot export `round`."""
    if isinstance(size, torch.Tensor):
        return (size.ceil() if up else size.round()).long()
    return math.ceil(size) if up else math.floor(size)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("dynamo", [False, True], ids=["torchscript", "dynamo"])
def test_everyday_size_arithmetic_is_compiled_once(tmp_path, dynamo, compiles):
    path, any_size = tmp_path / "model.onnx", torch.export.Dim.DYNAMIC
    options = (
        {"dynamic_shapes": ({2: any_size, 3: any_size},), "verbose": False}
        if dynamo
        else {"dynamic_axes": {"x": {0: "b", 2: "h", 3: "w"}}, "opset_version": 17}
    )
    example = (torch.zeros(1, 2, 12, 14),)
    torch.onnx.export(Everyday().eval(), example, path, input_names=["x"], dynamo=dynamo, **options)
    program, session = frit.load(path), onnxruntime.InferenceSession(path)
    for side in range(6, 22):
        x = RANDOM.standard_normal((1, 2, side, 27 - side), np.float32)
        for actual, expected in zip(program(x), session.run(None, {"x": x}), strict=True):
            np.testing.assert_allclose(actual, expected, atol=1e-5, strict=True)
    assert compiles() == 1


@pytest.mark.skipif(not os.getenv("FRIT_TEST_PRETRAINED"), reason="it downloads the model")
def test_minilm():
    from huggingface_hub import hf_hub_download

    calls = [text(*each) for each in LENGTHS]
    for inputs in calls:
        inputs["token_type_ids"] = np.zeros_like(inputs["input_ids"])
    program = check(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), calls)
    assert program.kernel_count <= 2 + 6 * 7  # Seven for each layer, as from PyTorch.
