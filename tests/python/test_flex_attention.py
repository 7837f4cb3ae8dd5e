"""`flex_attention`, with functions for the scores and the mask."""

import pytest
import torch
from torch.nn.attention.flex_attention import AuxRequest, create_block_mask, flex_attention

from harness import check

pytestmark = pytest.mark.filterwarnings("ignore:flex_attention called without torch.compile")

LENGTH = 300
SLOPES = torch.tensor([0.5, 0.25, 0.125, 0.0625])
DOCUMENTS = torch.arange(LENGTH) // 70

SCORES = {
    "plain": None,
    "soft cap": lambda score, batch, head, query, key: 20 * torch.tanh(score / 20),
    "alibi": lambda score, batch, head, query, key: score - SLOPES[head] * (query - key).abs(),
}
MASKS = {
    "causal": lambda batch, head, query, key: query >= key,
    "window": lambda batch, head, query, key: (query - key).abs() < 20 + head,
    "documents": lambda batch, head, query, key: DOCUMENTS[query] == DOCUMENTS[key],
    "rows without keys": lambda batch, head, query, key: query - key > 150,
}


def heads(count=4, length=LENGTH):
    return torch.randn(2, count, length, 16)


@pytest.mark.parametrize("name", SCORES)
def test_a_function_of_the_scores_stores_none(name, kernels):
    check(lambda *x: flex_attention(*x, SCORES[name]), (heads(), heads(), heads()), close=True)
    assert kernels() == [1]


@pytest.mark.parametrize("name", MASKS)
def test_a_block_mask_stores_no_scores(name, kernels):
    mask = create_block_mask(MASKS[name], None, 4, LENGTH, LENGTH, "cpu")
    check(lambda *x: flex_attention(*x, block_mask=mask), (heads(), heads(), heads()), close=True)
    assert kernels() == [2 if name == "documents" else 1]  # A small mask of data is stored.


def test_shared_heads_of_any_length(kernels):
    def function(*operands):
        return flex_attention(*operands, SCORES["soft cap"], scale=0.3, enable_gqa=True)

    calls = [(heads(4, n), heads(2, n + 9), heads(2, n + 9)) for n in (40, 23)]
    check(function, *calls, dynamic=True, close=True)
    assert len(kernels()) == 1


def test_a_mask_that_is_made_in_the_graph():
    def function(*operands):
        mask = create_block_mask(MASKS["causal"], None, None, LENGTH, LENGTH, "cpu")
        return flex_attention(*operands, block_mask=mask)

    check(function, (heads(), heads(), heads()), close=True)


def test_the_statistics_of_the_rows():
    def function(*operands):
        return flex_attention(*operands, return_aux=AuxRequest(lse=True))[1].lse

    check(function, (heads(length=30), heads(), heads()), close=True)
