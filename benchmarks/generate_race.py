"""Race eager torch, Inductor and frit on greedy generation with distilgpt2, which it downloads.

Each engine must give eager's tokens. Both compilers take `forward`, with frozen weights.
"""

import argparse
import copy
import sys
import time
from typing import Any

import torch
from torch._dynamo.utils import counters
from torch._inductor import config

import race
from race import Result

MODEL = "distilbert/distilgpt2"
PROMPT = "The old potter opened the kiln and"
SETTINGS: dict[str, dict[str, Any] | None] = {
    "eager": None,
    "inductor": {},
    "frit": {"backend": "frit", "options": {"fallback": False, "freeze": True}},
}


def make_generator(engine: str, model: Any, prompt: torch.Tensor, count: int) -> race.Run:
    model = copy.deepcopy(model)
    if (settings := SETTINGS[engine]) is not None:
        model.forward = torch.compile(model.forward, **settings)
    return lambda: model.generate(
        prompt, max_new_tokens=count, min_new_tokens=count, do_sample=False
    )


def run_race(count: int, rounds: int) -> dict[str, Result]:
    import transformers

    transformers.logging.set_verbosity_error()
    model = transformers.AutoModelForCausalLM.from_pretrained(MODEL).eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    prompt = tokenizer(PROMPT, return_tensors="pt").input_ids
    wanted = make_generator("eager", model, prompt, count)()
    results = {engine: Result() for engine in SETTINGS}
    runs: dict[str, race.Run] = {}
    for engine, result in results.items():
        generate = make_generator(engine, model, prompt, count)
        counters.clear()
        start = time.perf_counter()
        with config.patch(freezing=engine == "inductor"):
            tokens = generate()
        result.first_call_s = time.perf_counter() - start
        print(f"{engine}: {counters['stats']['unique_graphs']} graphs", flush=True)
        if torch.equal(tokens, wanted):
            runs[engine] = generate
        else:
            result.status = "wrong: the tokens are not eager's"
    race.time_in_both_modes([(runs, results)], rounds)
    return results


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tokens", type=int, default=64)
    parser.add_argument("--rounds", type=int, default=3, help="per malloc mode")
    args = parser.parse_args()
    with race.fair_conditions(), torch.no_grad():
        race.require_vectorized_inductor()
        results = {f"{args.tokens} tokens": run_race(args.tokens, args.rounds)}
    race.print_table(results, list(SETTINGS))
    return 0 if race.judge(results, 0, 0) else 1


if __name__ == "__main__":
    sys.exit(main())
