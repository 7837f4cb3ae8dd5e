"""Time the first tokens of a language model in a new process, with empty and with warm caches.

The model has the sizes of SmolLM2-135M, and random weights. The time is that of the call of
`generate`, whose `forward` is compiled.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time

SIZES = {
    "hidden_size": 576,
    "intermediate_size": 1536,
    "vocab_size": 49152,
    "num_hidden_layers": 30,
}
HEADS = {"num_attention_heads": 9, "num_key_value_heads": 3}


def first_call(tokens: int) -> float:
    import torch
    import transformers

    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model("llama", tie_word_embeddings=True, **SIZES, **HEADS)
    model = transformers.AutoModelForCausalLM.from_config(config).eval()
    prompt = torch.randint(3, 1000, (1, 8))
    settings = {
        "input_ids": prompt,
        "max_new_tokens": tokens,
        "do_sample": False,
        "pad_token_id": 0,
    }
    wanted = model.generate(**settings)
    model.forward = torch.compile(model.forward, backend="frit", options={"fallback": False})
    start = time.perf_counter()
    generated = model.generate(**settings)
    seconds = time.perf_counter() - start
    if not torch.equal(generated, wanted):
        raise SystemExit("the tokens are not eager's")
    return seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tokens", type=int, default=1)
    parser.add_argument("--once", action="store_true", help="use this process and its caches")
    args = parser.parse_args()
    if args.once:
        print(first_call(args.tokens))
        return 0
    with tempfile.TemporaryDirectory() as folder:
        caches = {"TORCHINDUCTOR_CACHE_DIR": f"{folder}/torch", "FRIT_CACHE_DIR": f"{folder}/frit"}
        command = [sys.executable, *sys.argv, "--once"]
        cold, warm = (
            float(subprocess.check_output(command, env=os.environ | caches)) for _ in range(2)
        )
    print(f"cold {cold:.1f} s, warm {warm:.1f} s, warm / cold {warm / cold:.2f}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
