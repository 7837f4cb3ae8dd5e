"""Runs the models of architecture_zoo.py through Frit, and compares them with eager mode.

Each must become one graph with `fallback` off. It is called at two sizes, so Dynamo compiles it for
the first and then with dynamic sizes. In training, the gradients and buffers are compared too.
"""

import argparse
import copy
import os
import re
import sys
import time
import traceback
from collections import Counter

import torch
import transformers
from torch import nn

from architecture_zoo import ZOO
from harness import compiled, tensors_in

JOBS = [(name, "inference") for name in ZOO]
JOBS += [(name, "training") for name, architecture in ZOO.items() if architecture.trains]
TOLERANCE = 1e-4


def check(name, mode):
    torch.compiler.reset()
    torch.manual_seed(7)
    architecture, trains = ZOO[name], mode == "training"
    eager = _lively(architecture.build()).train(trains)
    ours = copy.deepcopy(eager)
    candidate = compiled(ours, dynamic=None)
    for call in range(2):
        inputs = architecture.inputs(call)
        with torch.set_grad_enabled(trains):
            expected, actual = _results(eager, inputs), _results(candidate, inputs)
        _assert_close(f"call {call}", actual, expected)
        if trains:
            _assert_close(f"call {call}", dict(ours.named_buffers()), dict(eager.named_buffers()))
            _assert_close(
                f"call {call}", _gradients(ours, actual), _gradients(eager, expected), True
            )


def _lively(model):
    """Fresh weights of zeros and ones would hide whole branches, and dropout would differ."""
    with torch.no_grad():
        for weight in model.parameters():
            if weight.dim() < 2 or not weight.any():
                weight.add_(torch.randn_like(weight), alpha=0.2)
            else:
                weight.normal_(std=weight[0].numel() ** -0.5)
        for part in model.modules():
            if getattr(part, "running_var", None) is not None:
                part.running_mean.normal_(std=0.1)
                part.running_var.uniform_(0.5, 2)
            if isinstance(part, nn.Dropout):
                part.p = 0.0
            for holder in (part, getattr(part, "config", part)):
                for setting, value in list(vars(holder).items()):
                    if "drop" in setting and isinstance(value, float):
                        setattr(holder, setting, 0.0)
    return model


def _results(model, inputs):
    results = tensors_in(model(**inputs) if isinstance(inputs, dict) else model(*inputs))
    assert results
    return {f"result {place}": result for place, result in enumerate(results)}


def _gradients(model, results):
    roots = [result for result in results.values() if result.requires_grad]
    generator = torch.Generator().manual_seed(1)
    model.zero_grad()
    torch.autograd.backward(roots, [torch.randn(x.shape, generator=generator) for x in roots])
    return {f"gradient of {n}": w.grad for n, w in model.named_parameters() if w.grad is not None}


def _assert_close(title, actual, expected, may_vanish=False):
    """Errors count against the largest element. A gradient that should be 0 is only rounding."""
    assert actual.keys() == expected.keys()
    peaks = {name: tensor.detach().double().abs().max().item() for name, tensor in expected.items()}
    least = max(peaks.values()) / 100 if may_vanish else 0
    for name, want in expected.items():
        torch.testing.assert_close(
            actual[name],
            want,
            rtol=0,
            atol=TOLERANCE * max(peaks[name], least) if want.is_floating_point() else 0,
            msg=lambda text, name=name: f"{title}, {name}: {text}",
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="as in 'bert training' or 'timm'")
    parser.add_argument("--engine", default="cpu")
    parser.add_argument("-v", "--verbose", action="store_true", help="show each traceback")
    options = parser.parse_args()
    os.environ.update(FRIT_TEST_ENGINE=options.engine, FRIT_CACHE_MEGABYTES="0")
    transformers.logging.set_verbosity_error()
    tried, passed = Counter(), Counter()
    for name, mode in JOBS:
        library = ZOO[name].library
        if not re.search(options.pattern, title := f"{library} {name} {mode}"):
            continue
        tried[library, mode] += 1
        start = time.process_time()
        try:
            check(name, mode)
        except Exception as error:
            reason = (
                traceback.format_exc() if options.verbose else " ".join(str(error).split())[:500]
            )
            print(f"FAILED: {title}: {reason}", flush=True)
        else:
            passed[library, mode] += 1
            print(f"passed: {title} ({time.process_time() - start:.0f} s)", flush=True)
    for library, mode in tried:
        print(f"{library} in {mode}: {passed[library, mode]} of {tried[library, mode]}")
    return 0 if passed == tried else 1


if __name__ == "__main__":
    sys.exit(main())
