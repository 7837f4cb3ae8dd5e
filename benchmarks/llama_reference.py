"""A Llama in NumPy, against which llama_race.py checks Frit."""

from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from llama_files import EPSILON, HEAD, Shape, Tensors


def rotation_tables(length: int) -> tuple[NDArray[Any], NDArray[Any]]:
    angles = np.outer(np.arange(length), np.tile(1e4 ** -(np.arange(0, HEAD, 2) / HEAD), 2))
    return np.cos(angles).astype(np.float32), np.sin(angles).astype(np.float32)


def reference_logits(shape: Shape, tensors: Tensors, tokens: NDArray[Any]) -> Any:
    """The logits of every token.

    This rotates the halves of a head, as transformers does. llama.cpp rotates neighbours, which is
    the same model with the rows of two matrices in another order.
    """
    cos, sin = rotation_tables(len(tokens))

    def weight(name: str) -> Any:
        return gguf.dequantize(np.asarray(tensors[name].data), tensors[name].tensor_type)

    def norm(x: NDArray[Any], name: str) -> Any:
        return x / np.sqrt((x * x).mean(-1, keepdims=True) + EPSILON) * weight(name)

    def heads(x: NDArray[Any], name: str) -> Any:
        x = (x @ weight(name).T).reshape(len(tokens), -1, HEAD).swapaxes(0, 1)
        return x.repeat(shape.hidden // HEAD // len(x), 0)

    def rotated(x: NDArray[Any]) -> Any:
        first, second = np.split(x, 2, -1)
        return x * cos + np.concatenate((-second, first), -1) * sin

    x = weight("token_embd")[tokens]
    for block in (f"blk.{layer}." for layer in range(shape.layers)):
        h = norm(x, block + "attn_norm")
        query, key, value = (heads(h, f"{block}attn_{part}") for part in "qkv")
        scores = np.tril(np.exp(rotated(query) @ rotated(key).mT / HEAD**0.5))
        mixed = scores / scores.sum(-1, keepdims=True) @ value
        x = x + mixed.swapaxes(0, 1).reshape(x.shape) @ weight(block + "attn_output").T
        h = norm(x, block + "ffn_norm")
        gate, up = (h @ weight(block + name).T for name in ("ffn_gate", "ffn_up"))
        x = x + (gate / (1 + np.exp(-gate)) * up) @ weight(block + "ffn_down").T
    return norm(x, "output_norm") @ weight("output").T
