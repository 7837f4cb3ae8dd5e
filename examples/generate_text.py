"""Continues a text with distilgpt2, compiled by Frit.

Needs `pip install transformers`, and downloads the model on its first run.
"""

import sys

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

MODEL = "distilbert/distilgpt2"

tokenizer = AutoTokenizer.from_pretrained(MODEL)
model = AutoModelForCausalLM.from_pretrained(MODEL).eval()
# One compilation reads the prompt, and one more serves each later token.
model.forward = torch.compile(
    model.forward, backend="frit", options={"fallback": False, "freeze": True}, dynamic=True
)

prompt = tokenizer(
    " ".join(sys.argv[1:]) or "The old potter opened the kiln and", return_tensors="pt"
)
tokens = model.generate(
    **prompt, max_new_tokens=40, repetition_penalty=1.3, pad_token_id=tokenizer.eos_token_id
)
print(tokenizer.decode(tokens[0]))
