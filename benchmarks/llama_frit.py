"""A Llama on Frit, as hand-built graphs whose constants are the weights of a GGUF file."""

from typing import Any

import gguf
import ml_dtypes
import numpy as np
from numpy.typing import NDArray

import frit
from llama_files import EPSILON, HEAD, Shape, Tensors
from llama_reference import rotation_tables

BLOCK = 32  # How many weights share a scale in Q8_0 and Q4_0.


def constant(graph: frit.Graph, tensor: gguf.ReaderTensor) -> Any:
    """The tensor in f32, computed from constants that are as narrow as the file's."""
    data, kind = np.array(tensor.data), tensor.tensor_type.name
    if kind == "F32":
        return graph.constant(data)
    if kind == "BF16":
        return graph.apply("cast", graph.constant(data.view(ml_dtypes.bfloat16)), dtype="f32")
    blocks = data.reshape(len(data), int(tensor.shape[0]) // BLOCK, -1)
    scales, codes = blocks[..., :2].copy().view(np.float16)[..., 0], blocks[..., 2:]
    if kind == "Q4_0":  # A byte holds the elements i and i + 16, each plus 8.
        nibbles = np.concatenate((codes & 15, codes >> 4), -1) ^ 8
        codes = nibbles[..., ::2] | nibbles[..., 1::2] << 4
    dtype = frit.dtype({"Q4_0": "i4", "Q8_0": "i8"}[kind])
    levels = np.ascontiguousarray(codes.reshape(len(data), -1)).view(dtype.numpy)
    operands = graph.constant(levels), graph.constant(scales)
    return graph.apply("dequantize", *operands, block=BLOCK, dtype="f32")


def build_graph(shape: Shape, tensors: Tensors, capacity: int, decodes: bool) -> frit.Graph:
    """Either a whole prompt, or one token after `past` others. Both update the cache in place."""
    graph = frit.Graph()
    op = graph.apply
    size = graph.symbol("past" if decodes else "count", min=1 - decodes, max=capacity - 1, hint=256)
    count, past = (1, size) if decodes else (size, 0)
    new = {"start": past, "stop": past + count}
    cos, sin = (
        op("slice", graph.constant(table), axis=0, **new) for table in rotation_tables(capacity)
    )

    def linear(x: frit.Value, name: str) -> Any:
        return op("matmul", x, op("permute", constant(graph, tensors[name]), axes=[1, 0]))

    def norm(x: frit.Value, name: str) -> Any:
        return op("rms_norm", x, constant(graph, tensors[name]), epsilon=EPSILON)

    def heads(x: frit.Value, name: str) -> Any:
        split = [count, int(tensors[name].shape[1]) // HEAD, HEAD]
        return op("permute", op("reshape", linear(x, name), shape=split), axes=[1, 0, 2])

    def rotated(x: frit.Value) -> Any:
        first, second = op("split", x, axis=-1, sizes=[HEAD // 2] * 2)
        return x * cos + op("concat", -second, first, axis=-1) * sin

    def cached(x: frit.Value, name: str) -> Any:
        old = graph.input(name, "f16", [shape.shared_heads, capacity, HEAD])
        cache = op("set_slice", old, op("cast", x, dtype="f16"), axis=1, **new)
        graph.update(f"new_{name}", cache, old)
        return op("cast", op("slice", cache, axis=1, stop=past + count), dtype="f32")

    tokens = graph.input("tokens", "i64", [count])
    x = op("index", constant(graph, tensors["token_embd"]), tokens)
    for layer in range(shape.layers):
        block = f"blk.{layer}."
        graph.set_label("qkv")
        h = norm(x, block + "attn_norm")
        query, key, value = (heads(h, f"{block}attn_{part}") for part in "qkv")
        graph.set_label("rope_cache")
        query = rotated(query)
        key, value = cached(rotated(key), f"keys{layer}"), cached(value, f"values{layer}")
        graph.set_label("attention")
        mixed = op("attention", query, key, value, causal=int(not decodes))
        mixed = op("reshape", op("permute", mixed, axes=[1, 0, 2]), shape=[count, shape.hidden])
        graph.set_label("projection")
        x = x + linear(mixed, block + "attn_output")
        if layer == shape.layers - 1:  # llama.cpp drops the other tokens here too.
            x = op("slice", x, axis=0, start=count - 1)
        graph.set_label("gate_up")
        h = norm(x, block + "ffn_norm")
        h = op("silu", linear(h, block + "ffn_gate")) * linear(h, block + "ffn_up")
        graph.set_label("down")
        x = x + linear(h, block + "ffn_down")
    graph.set_label("head")
    graph.output("logits", linear(norm(x, "output_norm"), "output"))
    return graph


class FritLlama:
    def __init__(self, shape: Shape, tensors: Tensors, capacity: int, fpmath: str) -> None:
        graphs = (build_graph(shape, tensors, capacity, decodes) for decodes in (False, True))
        self.prompt, self.step = (frit.Executable(graph, fpmath=fpmath) for graph in graphs)
        size = shape.shared_heads, capacity, HEAD
        self.caches = [np.zeros(size, np.float16) for _ in range(2 * shape.layers)]

    def prefill(self, tokens: NDArray[Any]) -> Any:
        return self.prompt(tokens, *self.caches)[-1]

    def decode(self, tokens: NDArray[Any], past: int) -> Any:
        for at in range(len(tokens)):
            logits = self.step(tokens[at : at + 1], *self.caches, past=past + at)[-1]
        return logits
