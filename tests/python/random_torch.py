"""Compares seeded random PyTorch programs with eager mode, with `fallback` off.

    python tests/python/random_torch.py --seed 0 --count 2000

It prints one line for each program that differs. `--show` prints the programs too.
"""

import argparse
import gc
import logging
import os
import sys
import warnings
from collections import Counter

import torch
from torch._dynamo.exc import TorchRuntimeError, Unsupported, UserError

from harness import TOLERANCE, compiled, layout, sharing, storage
from random_torch_programs import gradients, make_program


def find_difference(program, compile_function=compiled, tally=None):
    """Says how the compiled program differs from eager mode, or gives None.

    `tally` counts the calls by how they ran.
    """
    tally = Counter() if tally is None else tally
    torch.compiler.reset()
    function = program.function()
    candidate = compile_function(function, program.dynamic)
    for number, call in enumerate(program.calls):
        expected = _observe(function, program, call)
        try:
            budget = torch._functorch.config.patch(activation_memory_budget=program.memory_budget)
            with warnings.catch_warnings(record=True) as caught, budget:
                warnings.filterwarnings("always", "frit: PyTorch runs a call")
                actual = _observe(candidate, program, call)
        except (TorchRuntimeError, Unsupported, UserError):  # These come before any backend.
            tally["that Dynamo cannot trace"] += 1
            continue
        except Exception as error:
            return f"call {number} raised {type(error).__name__}: {' '.join(str(error).split())}"
        is_eager = any("frit" in str(warning.message) for warning in caught)
        tally["left to eager mode" if is_eager else "compiled"] += 1
        for name, want in expected.items():
            is_rounded = not program.is_exact and name.startswith(("last result", "gradient"))
            if difference := _compare(actual.get(name), want, is_rounded):
                return f"call {number}, {name}: {difference}"
    return None


def _observe(function, program, call):
    """All that a caller can see of one call."""
    arguments, leaves = program.tensors(call)
    results = function(*arguments)
    names = [*(f"result {at}" for at in range(len(results) - 1)), "last result"]
    seen = {}
    for name, result in zip(names, results, strict=True):
        seen[name] = result.detach()
        seen[f"strides of {name}"] = layout(result)
    seen |= {f"memory of x{at}": storage(argument) for at, argument in enumerate(arguments)}
    seen["sharing"] = sharing([arguments, results])
    found = gradients([*results, *arguments], leaves)
    return seen | {f"gradient {at}": gradient for at, gradient in enumerate(found)}


def _compare(got, want, is_rounded):
    """Values must be equal, or if they are rounded, within a small part of the largest one."""
    if not (torch.is_tensor(got) and torch.is_tensor(want)):
        return None if type(got) is type(want) and got == want else f"{got} instead of {want}"
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        return f"{got.dtype}{list(got.shape)} instead of {want.dtype}{list(want.shape)}"
    tolerance = TOLERANCE.get(want.dtype, 0) if is_rounded else 0
    got, want = got.double(), want.double()
    scale = max(want.abs().max().item(), 1) if want.numel() else 1
    wrong = ~torch.isclose(got, want, rtol=0, atol=tolerance * scale)
    if not wrong.any():
        return None
    return f"{wrong.sum()} of {wrong.numel()} differ, as {got[wrong][0]} for {want[wrong][0]}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="that of the first program")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--engine", default="cpu")
    parser.add_argument("--show", action="store_true", help="print each program that differs")
    options = parser.parse_args()
    os.environ.update(FRIT_TEST_ENGINE=options.engine, FRIT_CACHE_MEGABYTES="0")
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    differences, tally = 0, Counter()
    for seed in range(options.seed, options.seed + options.count):
        program = make_program(seed)
        if difference := find_difference(program, tally=tally):
            differences += 1
            print(f"seed {seed}: {difference[:400]}", flush=True)
            if options.show:
                print(program, flush=True)
        if seed == options.seed:
            gc.freeze()  # Spares the collector all that PyTorch has imported.
    print("Calls:", ", ".join(f"{count} {how}" for how, count in tally.most_common()))
    print(f"{options.count} programs, {differences} with a difference")
    return 1 if differences else 0


if __name__ == "__main__":
    sys.exit(main())
