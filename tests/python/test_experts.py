"""Products in groups, and the mixtures of experts that need them."""

import itertools

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from transformers import AutoConfig, AutoModel

import frit
from harness import check, check_training, compiled, leaf, whole


def ends(*values):
    return torch.tensor(values, dtype=torch.int32)


def grouped(a, b, offs):
    return torch._grouped_mm(a, b, offs)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize(
    "shapes", [[(24, 8), (4, 8, 16)], [(4, 5, 8), (8, 24)], [(5, 24), (24, 16)]], ids=str
)
def test_each_axis_can_be_cut(shapes, dtype):
    a, b = (whole(*shape).to(dtype) for shape in shapes)
    check(grouped, (a, b, ends(8, 8, 16, 24)), (a, b, ends(0, 24, 24, 24)))


def test_one_compilation_serves_any_rows(kernels):
    weights = whole(3, 12, 8).mT
    calls = (whole(19, 8), weights, ends(1, 12, 19)), (whole(70, 8), weights, ends(69, 69, 70))
    check(grouped, *calls, dynamic=True)
    assert len(kernels()) == 1


def test_a_row_meets_only_its_own_expert():
    weights = whole(3, 8, 4)
    weights[1] = torch.nan
    assert compiled(grouped)(whole(6, 8), weights, ends(2, 2, 6)).isfinite().all()


def test_gradients():
    def function(x, weights, offs):
        return F.silu(grouped(x, weights.mT, offs))

    check_training(function, (leaf(16, 8), leaf(3, 12, 8), ends(4, 4, 16)))


def test_the_op_leaves_zeros_after_the_last_group_and_refuses_bad_ends():
    a, b = whole(7, 3).numpy(), whole(2, 3, 5).numpy()
    for cuts in [0, 2, 5], [0, 3, 99]:
        expected = np.zeros((7, 5), np.float32)
        for group, (start, stop) in enumerate(itertools.pairwise(cuts)):
            expected[start:stop] = a[start:stop] @ b[group]
        assert np.array_equal(frit.apply("grouped_matmul", a, b, np.array(cuts[1:])), expected)
    for bad in [3, 2], [-1, 2]:
        with pytest.raises(frit.Error, match="the end of a group is negative, or precedes"):
            frit.apply("grouped_matmul", a, b, np.array(bad))


def mixture(kind, **config):
    sizes = {"hidden_size": 32, "intermediate_size": 16, "vocab_size": 50, "num_hidden_layers": 1}
    heads = {"num_attention_heads": 2, "num_key_value_heads": 2}
    settings = {"num_experts_per_tok": 2, "use_cache": False, "initializer_range": 0.2}
    config = AutoConfig.for_model(kind, **sizes, **heads, **settings, **config)
    return AutoModel.from_config(config, experts_implementation="grouped_mm").eval()


def hidden_states(model, tokens):
    return model(tokens).last_hidden_state


def test_mixtral_in_training():
    model = mixture("mixtral", num_local_experts=4)
    check_training(hidden_states, (model, torch.randint(50, (2, 9))))


def test_qwen_in_inference():
    model = mixture("qwen3_moe", num_experts=8, moe_intermediate_size=16).requires_grad_(False)
    calls = ((torch.randint(50, shape),) for shape in [(2, 9), (3, 17)])
    check(lambda tokens: hidden_states(model, tokens), *calls, dynamic=True, close=True)
