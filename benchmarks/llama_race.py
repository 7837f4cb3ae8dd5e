"""Race llama.cpp on a Llama with random weights: prefill and decode, in tokens per second.

Both engines read one GGUF file, keep activations in f32 and the cache in f16, and compute logits
for the last token only. Frit runs a hand-built graph with constant weights, so no tracer's cost
counts. It is checked against NumPy. On Q8_0 and Q4_0, llama.cpp also rounds activations to 8 bits.

llama.cpp is judged by the better of its medians with and without flash attention, and Frit by the
better of its modes. The exit code is 1 if Frit is wrong, or is under --least or --geomean.
"""

import argparse
import contextlib
import platform
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import llama_cpp
import numpy as np
from llama_cpp._logger import set_verbose
from numpy.typing import NDArray

from llama_files import FORMATS, SHAPES, file_of, read_tensors
from llama_frit import FritLlama
from llama_reference import reference_logits
from peer_race import judge, median_ms, relative_error, set_up
from race import THREADS

PROMPTS, DEPTHS, NEW_TOKENS = (128, 512), (0, 512), 32
CAPACITY = max(*PROMPTS, *DEPTHS) + NEW_TOKENS
TOLERANCE = {"strict": 5e-3, "bf16": 5e-2}  # By fpmath mode.
PEERS = {"plain": False, "flash": True}  # Whether llama.cpp uses flash attention.


class PeerLlama:
    def __init__(self, path: Path, flash_attention: bool) -> None:
        defaults = llama_cpp.llama_model_default_params()
        self.model = llama_cpp.llama_model_load_from_file(bytes(path), defaults)
        options = llama_cpp.llama_context_default_params()
        options.n_ctx, options.n_threads, options.n_threads_batch = CAPACITY, THREADS, THREADS
        options.flash_attn_type = int(flash_attention)
        self.context = llama_cpp.llama_init_from_model(self.model, options)

    def close(self) -> None:
        llama_cpp.llama_free(self.context)
        llama_cpp.llama_model_free(self.model)

    def feed(self, tokens: NDArray[Any]) -> None:
        ids = (llama_cpp.llama_token * len(tokens))(*tokens)
        if llama_cpp.llama_decode(self.context, llama_cpp.llama_batch_get_one(ids, len(tokens))):
            raise RuntimeError("llama.cpp could not decode")
        llama_cpp.llama_synchronize(self.context)

    def forget_from(self, position: int) -> None:
        llama_cpp.llama_memory_seq_rm(llama_cpp.llama_get_memory(self.context), 0, position, -1)

    def prefill(self, tokens: NDArray[Any]) -> None:
        self.forget_from(0)
        self.feed(tokens)

    def decode(self, tokens: NDArray[Any], past: int) -> None:
        self.forget_from(past)
        for at in range(len(tokens)):
            self.feed(tokens[at : at + 1])


def require_vector_build() -> None:
    if platform.machine() == "x86_64" and b"AVX2 = 1" not in llama_cpp.llama_print_system_info():
        raise SystemExit("llama.cpp was built without AVX2, and is no fair peer")


def time_tests(
    models: dict[str, FritLlama | PeerLlama], tokens: NDArray[Any], rounds: int
) -> Iterator[tuple[str, dict[str, float]]]:
    """The name of each test, and each engine's tokens per second on it."""
    for count in sorted(PROMPTS):
        ms = median_ms({e: partial(m.prefill, tokens[:count]) for e, m in models.items()}, rounds)
        yield f"pp{count}", {engine: 1e3 * count / ms[engine] for engine in ms}
    new = tokens[:NEW_TOKENS]
    for depth in sorted(DEPTHS, reverse=True):  # The longest prompt has filled the cache.
        ms = median_ms({e: partial(m.decode, new, depth) for e, m in models.items()}, rounds)
        yield f"tg@{depth}", {engine: 1e3 * NEW_TOKENS / ms[engine] for engine in ms}


def race(name: str, form: str, args: argparse.Namespace) -> tuple[bool, list[float]]:
    """Prints the rows of one file. Gives whether Frit was right, and its better mode's ratios."""
    shape, path = SHAPES[name], file_of(name, form, args.folder)
    tensors = read_tensors(path)
    tokens = np.random.default_rng(0).integers(shape.vocabulary, size=CAPACITY)
    wanted = reference_logits(shape, tensors, tokens[:18])[[15, 17]]
    models: dict[str, FritLlama | PeerLlama] = {}
    passed = True
    for mode, tolerance in TOLERANCE.items():
        models[mode] = model = FritLlama(shape, tensors, CAPACITY, mode)
        logits = np.concatenate((model.prefill(tokens[:16]), model.decode(tokens[16:18], 16)))
        error = relative_error(logits, wanted)
        is_right = error < tolerance
        passed = passed and is_right
        if args.check or not is_right:
            verdict = "right" if is_right else "WRONG"
            print(f"{name:14}{form:6}{mode:7}{verdict}, error {error:.1e}", flush=True)
    if args.check:
        return passed, []
    best = []
    with contextlib.ExitStack() as stack:
        for peer, flash_attention in PEERS.items():
            models[peer] = stack.enter_context(contextlib.closing(PeerLlama(path, flash_attention)))
        for test, rates in time_tests(models, tokens, args.rounds):
            theirs, ours = max(rates[peer] for peer in PEERS), [rates[mode] for mode in TOLERANCE]
            cells = "".join(f"{rate:11.0f}" for rate in (theirs, *ours))
            ratios = "".join(f"{rate / theirs:8.2f}" for rate in ours)
            print(f"{name:14}{form:6}{test:8}{cells}{ratios}", flush=True)
            best.append(max(ours) / theirs)
    return passed, best


def main() -> int:
    args = set_up(__doc__, SHAPES, FORMATS)
    set_verbose(False)
    llama_cpp.llama_backend_init()
    require_vector_build()
    if not args.check:
        print("Tokens per second: ppN is a prompt of N tokens, and tg@N is decoding after N.")
        print("The ratios are llama.cpp's time over Frit's.")
        print(f"{'':28}{'llama.cpp':>11}{'frit':>11}{'frit_bf16':>11}{'strict':>8}{'bf16':>8}")
    outcomes = [race(name, form, args) for name in args.names for form in args.formats]
    return 0 if judge(outcomes, args) else 1


if __name__ == "__main__":
    sys.exit(main())
