"""A small GPT-2 with random weights, which PyTorch exports with past keys and values.

Each present cache is a plain Concat. The names are those that Optimum gives.
"""

import warnings

import numpy as np
import torch
import transformers

VOCABULARY, LAYERS, HEADS, HEAD = 100, 2, 4, 16
PARTS = [f"{layer}.{part}" for layer in range(LAYERS) for part in ("key", "value")]
CACHES = [f"past_key_values.{part}" for part in PARTS]
PRESENTS = [f"present.{part}" for part in PARTS]


class WithPast(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, ids, mask, positions, *past):
        cache = transformers.DynamicCache(zip(past[::2], past[1::2], strict=True))
        output = self.model(
            input_ids=ids, attention_mask=mask, position_ids=positions, past_key_values=cache
        )
        present = [x for layer in cache.layers for x in (layer.keys, layer.values)]
        return output.logits, *present


def export(path):
    torch.manual_seed(3)
    config = transformers.GPT2Config(
        vocab_size=VOCABULARY,
        n_embd=HEADS * HEAD,
        n_head=HEADS,
        n_layer=LAYERS,
        initializer_range=0.2,
        bos_token_id=0,
        eos_token_id=0,
        attn_implementation="eager",
    )
    inputs = step(np.zeros((2, 3), np.int64), past=5) | empty_caches(2, 5)
    axes = {name: {0: "batch", 1: "length"} for name in inputs}
    axes["attention_mask"] = {0: "batch", 1: "total"}
    axes |= {name: {0: "batch", 2: "past"} for name in CACHES}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            WithPast(transformers.GPT2LMHeadModel(config)).eval(),
            tuple(map(torch.from_numpy, inputs.values())),
            path,
            input_names=list(inputs),
            output_names=["logits", *PRESENTS],
            dynamic_axes=axes,
            opset_version=17,
            dynamo=False,
        )


def empty_caches(batch, length=0):
    return {name: np.zeros((batch, HEADS, length, HEAD), np.float32) for name in CACHES}


def step(ids, past):
    """The inputs besides the caches, for these tokens after `past` others."""
    batch, length = ids.shape
    return {
        "input_ids": ids,
        "attention_mask": np.ones((batch, past + length), np.int64),
        "position_ids": np.tile(np.arange(past, past + length), (batch, 1)),
    }
