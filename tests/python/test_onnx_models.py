"""Whole ONNX models against onnxruntime, each compiled once for all sizes.

FRIT_TEST_PRETRAINED=1 adds one that is downloaded.
"""

import os

import numpy as np
import onnxruntime
import pytest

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


@pytest.mark.skipif(not os.getenv("FRIT_TEST_PRETRAINED"), reason="it downloads the model")
def test_minilm():
    from huggingface_hub import hf_hub_download

    calls = [text(*each) for each in LENGTHS]
    for inputs in calls:
        inputs["token_type_ids"] = np.zeros_like(inputs["input_ids"])
    program = check(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), calls)
    assert program.kernel_count <= 2 + 6 * 7  # Seven for each layer, as from PyTorch.
