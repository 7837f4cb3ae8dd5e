"""Whole models with `fallback` off. FRIT_TEST_PRETRAINED=1 adds some that are downloaded."""

import os

import pytest
import torch
import transformers
from transformers import AutoConfig, AutoModel

from harness import compiled, engine

SIZES = {"hidden_size": 64, "num_attention_heads": 4, "intermediate_size": 128}


def tokens(length=21):
    return torch.randint(100, (2, length))


def padded_tokens():
    mask = torch.ones(2, 21, dtype=torch.int64)
    mask[1, 13:] = 0
    return {"input_ids": tokens(), "attention_mask": mask}


def images(size):
    return {"pixel_values": torch.randn(2, 3, size, size)}


def build(kind, **config):
    return AutoModel.from_config(AutoConfig.for_model(kind, **config)).eval()


def bert(layers=2):
    return build("bert", vocab_size=100, num_hidden_layers=layers, **SIZES)


def text_model(kind, **config):
    return build(kind, vocab_size=100, num_hidden_layers=2, use_cache=False, **config)


def resnet():
    shape = {"depths": [2, 2, 2, 2], "hidden_sizes": [16, 32, 48, 64], "embedding_size": 16}
    model = build("resnet", layer_type="basic", **shape)
    for norm in model.modules():
        if isinstance(norm, torch.nn.BatchNorm2d):
            norm.running_mean.normal_(std=0.1)
            norm.running_var.uniform_(1, 2)
    return model


def whisper_encoder():
    heads = {"encoder_attention_heads": 4, "decoder_attention_heads": 4}
    sizes = {"d_model": 64, "encoder_ffn_dim": 128, "num_mel_bins": 20, "max_source_positions": 25}
    return build("whisper", encoder_layers=2, decoder_layers=1, **heads, **sizes).encoder


MODELS = {
    "bert": (bert, padded_tokens),
    "gpt2": (lambda: text_model("gpt2", n_embd=64, n_head=4), lambda: {"input_ids": tokens()}),
    "llama": (lambda: text_model("llama", num_key_value_heads=2, **SIZES), padded_tokens),
    "t5": (
        lambda: text_model("t5", d_model=64, d_kv=16, d_ff=128, num_heads=4, num_decoder_layers=1),
        lambda: {**padded_tokens(), "decoder_input_ids": tokens(9)},
    ),
    "vit": (
        lambda: build("vit", image_size=32, patch_size=8, num_hidden_layers=2, **SIZES),
        lambda: images(32),
    ),
    "resnet18": (resnet, lambda: images(64)),
    "whisper": (whisper_encoder, lambda: {"input_features": torch.randn(2, 20, 50)}),
}


@torch.no_grad()
def check_model(model, inputs, freeze=True):
    expected = model(**inputs)[0]
    actual = compiled(model, freeze=freeze)(**inputs)[0]
    torch.testing.assert_close(actual, expected, rtol=1e-4, atol=1e-5 * expected.abs().max().item())


def held_bytes(caplog):
    return sum(record.args[1] for record in caplog.records if record.name == "frit")


@pytest.mark.parametrize("name", MODELS)
def test_a_frozen_model_matches_eager_and_holds_little(name, kernels, caplog):
    make_model, make_inputs = MODELS[name]
    model = make_model()
    check_model(model, make_inputs())
    assert len(kernels()) == 1
    weights = sum(weight.nbytes for weight in model.parameters())
    assert held_bytes(caplog) <= 1.2 * weights
    assert held_bytes(caplog) > 0 or engine() != "cpu"  # A GPU reads weights where they lie.


def test_a_bert_layer_is_seven_kernels(kernels):
    for layers in (1, 2):
        check_model(bert(layers), padded_tokens(), freeze=False)
    one_layer, two_layers = kernels()
    assert two_layers - one_layer <= 7


@pytest.mark.skipif(not os.getenv("FRIT_TEST_PRETRAINED"), reason="it downloads its models")
@pytest.mark.parametrize(
    ("loader", "name", "make_inputs"),
    [
        ("AutoModel", "sentence-transformers/all-MiniLM-L6-v2", padded_tokens),
        ("AutoModelForCausalLM", "distilbert/distilgpt2", padded_tokens),
        ("AutoModel", "microsoft/resnet-18", lambda: images(224)),
    ],
)
def test_a_pretrained_model_matches_eager(loader, name, make_inputs):
    check_model(getattr(transformers, loader).from_pretrained(name).eval(), make_inputs())
