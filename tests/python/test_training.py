"""Whole training steps, with `fallback` off."""

import copy

import pytest
import torch
import transformers
from transformers import AutoConfig

from harness import compiled, engine

SIZES = {
    "vocab_size": 50,
    "hidden_size": 32,
    "num_attention_heads": 4,
    "intermediate_size": 64,
    "num_hidden_layers": 1,
}


def text_batch():
    tokens = torch.randint(50, (3, 17))
    mask = torch.ones_like(tokens)
    mask[1, 11:] = 0
    return {"input_ids": tokens, "attention_mask": mask, "labels": tokens.where(mask > 0, -100)}


def bert(dropout=0.0):
    rates = {"hidden_dropout_prob": dropout, "attention_probs_dropout_prob": dropout}
    config = AutoConfig.for_model("bert", max_position_embeddings=20, **rates, **SIZES)
    return transformers.AutoModelForMaskedLM.from_config(config), text_batch()


def llama():
    config = AutoConfig.for_model("llama", num_key_value_heads=2, use_cache=False, **SIZES)
    return transformers.AutoModelForCausalLM.from_config(config), text_batch()


def resnet():
    shape = {"depths": [1, 1], "hidden_sizes": [8, 16], "embedding_size": 8}
    config = AutoConfig.for_model("resnet", layer_type="basic", num_labels=5, **shape)
    config.problem_type = "single_label_classification"  # Or the first call sets it.
    batch = {"pixel_values": torch.randn(6, 3, 24, 24), "labels": torch.randint(5, (6,))}
    return transformers.AutoModelForImageClassification.from_config(config), batch


def loss_of(model, batch):
    return model(**batch).loss


def assert_gradients_close(ours, eager, tolerance):
    """Some gradients are zero but for rounding, so a small part of the largest one is allowed."""
    largest = max(weight.grad.norm() for weight in eager.parameters())
    for (name, got), want in zip(ours.named_parameters(), eager.parameters(), strict=True):
        assert (got.grad - want.grad).norm() <= tolerance * (want.grad.norm() + largest / 100), name


@pytest.mark.parametrize("make", [bert, llama, resnet])
def test_a_model_follows_eager_for_twenty_steps(make, kernels):
    eager, batch = make()
    ours = copy.deepcopy(eager.train())
    runs = [(ours, compiled(loss_of), []), (eager, loss_of, [])]
    optimizers = [torch.optim.SGD(model.parameters(), 0.05, 0.8) for model in (ours, eager)]
    for _ in range(20):
        for (model, forward, losses), optimizer in zip(runs, optimizers, strict=True):
            optimizer.zero_grad()
            loss = forward(model, batch)
            loss.backward()
            losses.append(loss.item())
            optimizer.step()
        assert_gradients_close(ours, eager, 1e-3)
    actual, expected = (losses for *_, losses in runs)
    assert actual == pytest.approx(expected, rel=1e-4)
    assert expected[-1] < 0.8 * expected[0]
    torch.testing.assert_close(ours.state_dict(), eager.state_dict(), rtol=1e-3, atol=1e-4)
    assert len(kernels()) == 2


@pytest.mark.parametrize("make", [bert, resnet])
def test_autocast_is_as_close_to_float32_as_eager(make):
    def gradient_and_loss(forward, narrow):
        model.zero_grad()
        with torch.autocast("cpu", torch.bfloat16, enabled=narrow):
            loss = forward(model, batch)
        loss.backward()
        return torch.cat([weight.grad.flatten() for weight in model.parameters()]), loss

    model, batch = make()
    exact, _ = gradient_and_loss(loss_of, narrow=False)
    eager, eager_loss = gradient_and_loss(loss_of, narrow=True)
    ours, our_loss = gradient_and_loss(compiled(loss_of), narrow=True)
    torch.testing.assert_close(our_loss, eager_loss, rtol=1e-2, atol=0)
    assert 0.25 < (ours - exact).norm() / (eager - exact).norm() < 1.5


OPTIMIZERS = {
    "adam": lambda weights, **more: torch.optim.Adam(weights, 0.01, **more),
    "adamw": lambda weights, **more: torch.optim.AdamW(weights, 0.01, amsgrad=True, **more),
    "sgd": lambda weights, **more: torch.optim.SGD(weights, 0.01, 0.9, weight_decay=0.1, **more),
}


@pytest.mark.parametrize("foreach", [False, True])
@pytest.mark.parametrize("name", OPTIMIZERS)
def test_an_optimizer_steps_in_place(name, foreach, kernels):
    eager = [torch.nn.Parameter(torch.randn(shape)) for shape in [(40, 33), (33,), (5, 3, 3, 3)]]
    ours = copy.deepcopy(eager)
    our_optimizer, eager_optimizer = (OPTIMIZERS[name](w, foreach=foreach) for w in (ours, eager))
    options = {"fallback": False, "engine": engine()}
    step = torch.compile(our_optimizer.step, backend="frit", options=options)
    addresses = []
    for _ in range(5):
        for got, want in zip(ours, eager, strict=True):
            got.grad = torch.randn_like(got)
            want.grad = got.grad.clone()
        step()
        eager_optimizer.step()
        state = [x for entry in our_optimizer.state.values() for x in entry.values()]
        addresses.append([x.data_ptr() for x in (*ours, *state)])
    torch.testing.assert_close(ours, eager)
    torch.testing.assert_close(*(o.state_dict()["state"] for o in (our_optimizer, eager_optimizer)))
    assert addresses == addresses[:1] * 5
    counts_steps = name != "sgd"  # That takes a kernel of one element.
    assert kernels()[-1] == len(ours) * (1 + counts_steps)
