"""Race eager torch, Inductor and frit on training steps of BERT and ResNet-18.

A step is forward, backward and Adam, in f32 or under autocast to bf16.
Each engine trains its own copy of one model on one batch. Without dropout, its losses over the
first steps must be eager's. Then it is timed in interleaved rounds, as in race.py. Both compilers
take the model and the optimizer's step.
"""

import argparse
import copy
import itertools
import json
import sys
import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

import race
from race import Result

CHECKED_STEPS = 3
AUTOCASTS = {"f32": False, "bf16": True}
TOLERANCE = {False: 1e-4, True: 1e-2}  # by whether autocast is on
DROPOUT_TOLERANCE = 0.1  # each engine draws its own masks

COMPILERS: dict[str, Callable[[Any], Any]] = {
    "eager": lambda function: function,
    "inductor": lambda function: torch.compile(function, dynamic=False),
    "frit": lambda function: torch.compile(
        function, backend="frit", options={"fallback": False}, dynamic=False
    ),
}


def make_bert(args: argparse.Namespace) -> tuple[nn.Module, dict[str, Tensor]]:
    from transformers import AutoConfig, AutoModelForSequenceClassification

    config = AutoConfig.for_model(
        "bert",
        num_hidden_layers=args.layers,
        hidden_size=args.hidden,
        num_attention_heads=args.hidden // 64,
        intermediate_size=4 * args.hidden,
        hidden_dropout_prob=args.dropout,
        attention_probs_dropout_prob=args.dropout,
        problem_type="single_label_classification",
    )
    torch.manual_seed(0)
    batch = {
        "input_ids": torch.randint(config.vocab_size, (args.batch, args.length)),
        "labels": torch.randint(config.num_labels, (args.batch,)),
    }
    return AutoModelForSequenceClassification.from_config(config).train(), batch


def make_resnet(args: argparse.Namespace) -> tuple[nn.Module, dict[str, Tensor]]:
    from transformers import AutoConfig, AutoModelForImageClassification

    config = AutoConfig.for_model(
        "resnet",
        layer_type="basic",
        depths=[2] * 4,
        hidden_sizes=[64, 128, 256, 512],
        num_labels=1000,
        problem_type="single_label_classification",
    )
    torch.manual_seed(0)
    batch = {
        "pixel_values": torch.randn(args.batch, 3, args.pixels, args.pixels),
        "labels": torch.randint(config.num_labels, (args.batch,)),
    }
    return AutoModelForImageClassification.from_config(config).train(), batch


MODELS = {"bert": make_bert, "resnet18": make_resnet}


def make_step(
    engine: str, model: nn.Module, batch: dict[str, Tensor], autocast: bool
) -> Callable[[], float]:
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-5)
    forward, update = map(COMPILERS[engine], (model, optimizer.step))

    def step() -> float:
        optimizer.zero_grad()
        with torch.autocast("cpu", torch.bfloat16, enabled=autocast):
            loss = forward(**batch).loss
        loss.backward()
        update()
        return float(loss.detach())

    return step


def prepare(
    model: nn.Module, batch: dict[str, Tensor], autocast: bool, tolerance: float, engines: list[str]
) -> tuple[dict[str, race.Run], dict[str, Result]]:
    """Builds and checks each engine. Only those that are right get a run."""
    reference = make_step("eager", copy.deepcopy(model), batch, autocast)
    wanted = [reference() for _ in range(CHECKED_STEPS)]
    del reference
    results = {engine: Result() for engine in engines}
    runs: dict[str, race.Run] = {}
    for engine, result in results.items():
        print(f"building {engine}", file=sys.stderr, flush=True)
        step = make_step(engine, copy.deepcopy(model), batch, autocast)
        start = time.perf_counter()
        losses = [step()]
        result.first_call_s = time.perf_counter() - start
        losses += [step() for _ in range(CHECKED_STEPS - 1)]
        result.error = (torch.tensor(losses) / torch.tensor(wanted) - 1).abs().max().item()
        if result.error <= tolerance:
            runs[engine] = step
        else:
            result.status = f"wrong: the losses are {losses}, and eager's {wanted}"
    return runs, results


def run_race(
    args: argparse.Namespace, names: list[str], precisions: list[str], engines: list[str]
) -> dict[str, dict[str, Result]]:
    # Making a model can change what Dynamo's guards on earlier ones look at, so all come first.
    models = {name: MODELS[name](args) for name in names}
    heats = {}
    for name, precision in itertools.product(names, precisions):
        print(name, precision, file=sys.stderr, flush=True)
        autocast = AUTOCASTS[precision]
        tolerance = DROPOUT_TOLERANCE if name == "bert" and args.dropout else TOLERANCE[autocast]
        heats[f"{name} {precision}"] = prepare(*models[name], autocast, tolerance, engines)
    race.time_in_both_modes(list(heats.values()), args.rounds)
    return {label: results for label, (_, results) in heats.items()}


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", metavar="MODEL", help=f"any of {', '.join(MODELS)}")
    parser.add_argument("--precisions", default=",".join(AUTOCASTS), help="default: %(default)s")
    parser.add_argument("--batch", type=int, default=8)
    parser.add_argument("--layers", type=int, default=2, help="of BERT")
    parser.add_argument("--hidden", type=int, default=768, help="of BERT; a multiple of 64")
    parser.add_argument("--length", type=int, default=128, help="of BERT's texts")
    parser.add_argument("--dropout", type=float, default=0, help="of BERT")
    parser.add_argument("--pixels", type=int, default=128, help="the side of ResNet's images")
    parser.add_argument("--engines", default=",".join(COMPILERS))
    parser.add_argument("--rounds", type=int, default=3, help="per malloc mode")
    parser.add_argument("--worst", type=float, default=0, help="fail below this peer / frit")
    parser.add_argument("--json", type=Path, metavar="FILE")
    args = parser.parse_args()
    names = args.names or list(MODELS)
    precisions, engines = args.precisions.split(","), args.engines.split(",")
    race.require_known(parser, names, MODELS)
    race.require_known(parser, precisions, AUTOCASTS)
    race.require_known(parser, engines, COMPILERS)
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")

    # Every row compiles the same functions. Past its limit, Dynamo would run them eagerly.
    limits = torch._dynamo.config.patch(recompile_limit=64, fail_on_recompile_limit_hit=True)
    with race.fair_conditions(), limits:
        if "inductor" in engines:
            race.require_vectorized_inductor()
        results = run_race(args, names, precisions, engines)
    if args.json:
        args.json.write_text(json.dumps(results, default=asdict, indent=1) + "\n")
    race.print_table(results, engines)
    return 0 if "frit" not in engines or race.judge(results, args.worst, args.worst) else 1


if __name__ == "__main__":
    sys.exit(main())
