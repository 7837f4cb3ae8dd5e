"""The GGUF files of llama_race.py: Llamas with random weights."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import gguf
import llama_cpp
import ml_dtypes
import numpy as np

HEAD, EPSILON = 64, 1e-5
FORMATS = ["BF16", "Q8_0", "Q4_0"]

Tensors: TypeAlias = dict[str, gguf.ReaderTensor]


@dataclass(frozen=True)
class Shape:
    layers: int
    hidden: int
    inner: int
    shared_heads: int
    vocabulary: int


SHAPES = {
    "smollm2_135m": Shape(30, 576, 1536, 3, 49152),
    "tinyllama_4": Shape(4, 2048, 5632, 4, 6144),  # 4 of 22 layers, and that share of the head.
}


def write_gguf(shape: Shape, path: Path) -> None:
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_BF16)
    writer.add_tokenizer_model("none")
    writer.add_vocab_size(shape.vocabulary)
    writer.add_context_length(2048)
    writer.add_block_count(shape.layers)
    writer.add_embedding_length(shape.hidden)
    writer.add_feed_forward_length(shape.inner)
    writer.add_head_count(shape.hidden // HEAD)
    writer.add_head_count_kv(shape.shared_heads)
    writer.add_layer_norm_rms_eps(EPSILON)
    random = np.random.default_rng(0)

    def matrix(name: str, rows: int, columns: int) -> None:
        values = random.standard_normal((rows, columns), np.float32) / columns**0.5
        data = values.astype(ml_dtypes.bfloat16).view(np.uint8)
        writer.add_tensor(f"{name}.weight", data, raw_dtype=gguf.GGMLQuantizationType.BF16)

    def norm(name: str) -> None:
        gain = random.uniform(0.8, 1.2, shape.hidden).astype(np.float32)
        writer.add_tensor(f"{name}.weight", gain)

    hidden, inner, shared = shape.hidden, shape.inner, shape.shared_heads * HEAD
    matrix("token_embd", shape.vocabulary, hidden)
    matrix("output", shape.vocabulary, hidden)
    norm("output_norm")
    for layer in range(shape.layers):
        norm(f"blk.{layer}.attn_norm")
        norm(f"blk.{layer}.ffn_norm")
        for name, rows in (("q", hidden), ("k", shared), ("v", shared), ("output", hidden)):
            matrix(f"blk.{layer}.attn_{name}", rows, hidden)
        matrix(f"blk.{layer}.ffn_gate", inner, hidden)
        matrix(f"blk.{layer}.ffn_up", inner, hidden)
        matrix(f"blk.{layer}.ffn_down", hidden, inner)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def quantise(form: str, source: Path, path: Path) -> None:
    options = llama_cpp.llama_model_quantize_default_params()
    options.ftype, options.pure = getattr(llama_cpp, f"LLAMA_FTYPE_MOSTLY_{form}"), True
    if llama_cpp.llama_model_quantize(bytes(source), bytes(path), options):
        raise RuntimeError(f"llama.cpp could not write {path}")


def file_of(name: str, form: str, folder: Path) -> Path:
    """Writes the file, unless `folder` has it already."""
    path = folder / f"{name}_{form}.gguf"
    if path.exists():
        return path
    if form == "BF16":
        write_gguf(SHAPES[name], path)
    else:
        quantise(form, file_of(name, "BF16", folder), path)
    return path


def read_tensors(path: Path) -> Tensors:
    return {each.name.removesuffix(".weight"): each for each in gguf.GGUFReader(path).tensors}
