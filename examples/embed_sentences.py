"""Ranks sentences by their likeness to the first, with all-MiniLM-L6-v2 compiled by Frit.

Needs `pip install transformers`, and downloads the model on its first run.
"""

import sys

import torch
import torch.nn.functional as F
from torch import Tensor
from transformers import AutoModel, AutoTokenizer

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
SENTENCES = [
    "A compiler turns a program into machine code.",
    "The kiln must cool slowly, or the glaze will crack.",
    "Source text is translated to instructions that the processor runs.",
    "It rained all afternoon.",
]

tokenizer = AutoTokenizer.from_pretrained(MODEL)
model = AutoModel.from_pretrained(MODEL).eval()


@torch.no_grad()
@torch.compile(backend="frit", options={"fallback": False, "freeze": True}, dynamic=True)
def embed(ids: Tensor, mask: Tensor) -> Tensor:
    """The mean over each sentence's tokens, scaled to length 1."""
    states = model(input_ids=ids, attention_mask=mask).last_hidden_state
    return F.normalize((states * mask[..., None]).sum(1), dim=-1)


sentences = sys.argv[1:] or SENTENCES
batch = tokenizer(sentences, padding=True, truncation=True, return_tensors="pt")
embeddings = embed(batch["input_ids"], batch["attention_mask"])
for likeness, sentence in sorted(
    zip((embeddings @ embeddings[0]).tolist(), sentences, strict=True)
)[::-1]:
    print(f"{likeness:5.2f}  {sentence}")
