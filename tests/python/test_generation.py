"""Caches that are written in place, and decoding token by token."""

import copy
import logging
import os

import pytest
import torch
import transformers

import frit
from harness import check, compiled, whole


def by_index(cache, row, at):
    cache[:, :, at] = row


def by_index_copy(cache, row, at):
    cache.index_copy_(2, at, row.expand(3, 2, 1, 8))


def by_scatter(cache, row, at):
    cache.scatter_(2, at.expand(3, 2, 1, 8), row.expand(3, 2, 1, 8))


def in_each_layer(cache, row, at):
    for layer in cache:
        layer[:, at] = row
        row = row + 1


def by_accumulating(cache, row, at):
    cache[:, :, at] += row


def by_slice(cache, row, start):
    cache[:2, :, start : start + 2] = row


def by_position(cache, row, start):
    cache[1, :, start] = row


def by_narrow(cache, row, start):
    cache.narrow(2, start, 1).add_(row)


WITH_TENSORS = [by_index, by_index_copy, by_scatter, in_each_layer, by_accumulating]
WITH_NUMBERS = [by_slice, by_position, by_narrow]


@pytest.mark.parametrize("write", WITH_TENSORS + WITH_NUMBERS)
def test_a_write_moves_only_its_rows(write, caplog, tmp_path):
    caplog.set_level(logging.DEBUG, logger="frit")
    cache = whole(3, 2, 500, 8)
    places = [torch.tensor([at]) if write in WITH_TENSORS else at for at in (7, 250, 498)]
    check(write, *[(cache, whole(8), at) for at in places], dynamic=write in WITH_NUMBERS)

    (record,) = [record for record in caplog.records if record.name == "frit"]
    (tmp_path / "write.frit").write_text(str(record.args[-1]))
    explanation = frit.Graph.load(tmp_path / "write.frit").explain()
    assert explanation["bytes"] < cache.nbytes / 50


def generate(model, prompt, count, **settings):
    return model.generate(
        prompt, max_new_tokens=count, min_new_tokens=count, do_sample=False, **settings
    )


def check_generation(model, prompt, count, kernels, **settings):
    """One compilation reads the prompt, and at most two serve all later tokens."""
    expected = generate(model, prompt, count, **settings)
    model = copy.deepcopy(model)
    model.forward = compiled(model.forward, dynamic=None, freeze=True)
    assert torch.equal(generate(model, prompt, count, **settings), expected)
    assert 2 <= len(kernels()) <= 3
    return expected


@pytest.mark.parametrize("cache", ["dynamic", "static"])
@pytest.mark.parametrize("kind", ["gpt2", "llama"])
def test_a_small_model_generates_eagers_tokens(kind, cache, kernels):
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
    extra = {"intermediate_size": 48, "num_key_value_heads": 2} if kind == "llama" else {}
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=99, bos_token_id=0, eos_token_id=0, initializer_range=0.5, **sizes, **extra
    )
    model = transformers.AutoModelForCausalLM.from_config(config).eval()
    prompt = torch.randint(1, 99, (1, 5))
    tokens = check_generation(model, prompt, 20, kernels, cache_implementation=cache)
    assert len(tokens.unique()) > 10


@pytest.mark.skipif("FRIT_TEST_PRETRAINED" not in os.environ, reason="it downloads a model")
def test_distilgpt2_generates_eagers_tokens(kernels):
    name = "distilbert/distilgpt2"
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModelForCausalLM.from_pretrained(name).eval()
    prompt = tokenizer("The old potter opened the kiln and", return_tensors="pt").input_ids
    check_generation(model, prompt, 64, kernels)
