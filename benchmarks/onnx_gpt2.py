"""GPT-2 with random weights, as PyTorch exports it with past keys and values.

Each present cache is a plain Concat. The names are those that Optimum gives.
"""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers


class WithPast(torch.nn.Module):
    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: Any, mask: Any, positions: Any, *past: Any) -> tuple[Any, ...]:
        cache: Any = transformers.DynamicCache(zip(past[::2], past[1::2], strict=True))
        output = self.model(
            input_ids=ids, attention_mask=mask, position_ids=positions, past_key_values=cache
        )
        return output.logits, *(x for layer in cache.layers for x in (layer.keys, layer.values))


@dataclass
class Gpt2:
    """It is small by default."""

    layers: int = 2
    heads: int = 4
    head: int = 16
    vocabulary: int = 100
    positions: int = 128

    @property
    def ties(self) -> dict[str, str]:
        parts = [f"{layer}.{part}" for layer in range(self.layers) for part in ("key", "value")]
        return {f"present.{part}": f"past_key_values.{part}" for part in parts}

    def empty_caches(self, batch: int, length: int = 0) -> dict[str, Any]:
        shape = batch, self.heads, length, self.head
        return {name: np.zeros(shape, np.float32) for name in self.ties.values()}

    def export(self, path: Path) -> None:
        torch.manual_seed(3)
        width = self.heads * self.head
        config = transformers.AutoConfig.for_model(
            "gpt2",
            vocab_size=self.vocabulary,
            n_positions=self.positions,
            n_embd=width,
            n_head=self.heads,
            n_layer=self.layers,
            initializer_range=1.6 / width**0.5,
            tie_word_embeddings=False,
            bos_token_id=0,
            eos_token_id=0,
            attn_implementation="eager",
        )
        inputs = step(np.zeros((2, 3), np.int64), past=5) | self.empty_caches(2, 5)
        axes = {name: {0: "batch", 1: "length"} for name in inputs}
        axes["attention_mask"] = {0: "batch", 1: "total"}
        axes |= {name: {0: "batch", 2: "past"} for name in self.ties.values()}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            torch.onnx.export(
                WithPast(transformers.GPT2LMHeadModel(config)).eval(),
                tuple(map(torch.from_numpy, inputs.values())),
                path,
                input_names=list(inputs),
                output_names=["logits", *self.ties],
                dynamic_axes=axes,
                opset_version=17,
                dynamo=False,
            )


def step(ids: Any, past: int) -> dict[str, Any]:
    """The inputs besides the caches, for these tokens after `past` others."""
    batch, length = ids.shape
    return {
        "input_ids": ids,
        "attention_mask": np.ones((batch, past + length), np.int64),
        "position_ids": np.tile(np.arange(past, past + length), (batch, 1)),
    }
