"""The option `freeze`, and every way in which weights may change all the same."""

import copy
import gc

import numpy as np
import pytest
import safetensors.torch
import torch
from torch import nn

from frit._torch.placement import Placement
from harness import compiled, whole


def normalised_convolution():
    model = nn.Sequential(nn.Conv2d(8, 32, 3), nn.BatchNorm2d(32), nn.ReLU()).eval()
    model[1].running_mean.normal_()
    model[1].running_var.uniform_(0.5, 2)
    return model


@torch.no_grad()
def test_each_module_keeps_its_own_frozen_weights(kernels):
    x = torch.randn(2, 8, 9, 9)
    for _ in range(3):
        model = normalised_convolution()
        candidate = compiled(model, freeze=True)
        for _ in range(2):
            torch.testing.assert_close(candidate(x), model(x))
        del model, candidate
        gc.collect()
    assert kernels() == [1, 1, 1]


@torch.no_grad()
def test_weights_that_are_not_frozen_may_change():
    model, x = nn.Linear(20, 40), torch.randn(9, 20)
    candidate = compiled(model)
    for _ in range(2):
        torch.testing.assert_close(candidate(x), model(x))
        model.weight.mul_(2)


@torch.no_grad()
def test_a_buffer_that_the_module_updates_is_not_frozen():
    class Counter(nn.Linear):
        def __init__(self):
            super().__init__(4, 4)
            self.register_buffer("total", torch.zeros(4))

        def forward(self, x):
            return self.total.add_(super().forward(x)) * 2

    model, x = Counter(), torch.randn(4)
    candidate = compiled(model, freeze=True)
    first = candidate(x)
    torch.testing.assert_close(candidate(x), 2 * first)


@torch.no_grad()
def test_a_frozen_tensor_that_is_written_elsewhere_is_read_again():
    cache, x = torch.zeros(8, 20), whole(3, 8)
    torch._dynamo.mark_static_address(cache)
    candidate = compiled(lambda x: x @ (cache * 2), freeze=True)
    for _ in range(3):
        torch.testing.assert_close(candidate(x), x @ (cache * 2))
        cache.add_(1)


@torch.no_grad()
@pytest.mark.parametrize("freeze", [False, True])
@pytest.mark.filterwarnings("ignore:frit. freeze froze nothing")  # The memory is that of Python.
def test_weights_at_an_odd_offset_of_a_file_work(freeze):
    def misaligned(tensor):
        contents = bytearray(b"\0" + tensor.numpy().tobytes())
        return torch.frombuffer(contents, dtype=tensor.dtype, offset=1).view(tensor.shape)

    model, x = normalised_convolution(), torch.randn(2, 8, 9, 9)
    expected = model(x)
    model.load_state_dict({k: misaligned(v) for k, v in model.state_dict().items()}, assign=True)
    assert all(weight.data_ptr() % 4 != 0 for weight in model.parameters())
    torch.testing.assert_close(compiled(model, freeze=freeze)(x), expected)


def linear_and_norm():
    return nn.Sequential(nn.Linear(24, 40), nn.BatchNorm1d(40)).eval()


@torch.no_grad()
def check_frozen(candidate, model, rows=9):
    x = torch.randn(rows, 24)
    torch.testing.assert_close(candidate(x), model(x), rtol=1e-4, atol=1e-4)


def step_with(optimizer):
    def train(model):
        model(torch.randn(9, 24)).square().sum().backward()
        optimizer(model.parameters(), lr=0.01, fused=True).step()

    return train


def run_a_training_pass(model):
    model.train()(torch.randn(9, 24) * 5 + 3)
    model.eval()


def write_one_element_through_numpy(model):
    model[0].weight.detach().numpy()[17, 5] += 1


def share_and_write(model):
    model.share_memory()[0].weight.data.neg_()


def replace_the_data(model):
    model[0].weight.data = torch.randn(40, 24)


CHANGES = {
    "fused AdamW": step_with(torch.optim.AdamW),
    "fused SGD": step_with(torch.optim.SGD),
    "training pass": run_a_training_pass,
    "data": lambda model: model[0].weight.data.mul_(2),
    "NumPy": write_one_element_through_numpy,
    "compiled write": lambda model: compiled(lambda w: w.add_(1))(model[0].weight.data),
    "load": lambda model: model.load_state_dict(linear_and_norm().state_dict()),
    "share_memory": share_and_write,
    "new data": replace_the_data,
    "to": lambda model: model.bfloat16().float(),
}


@pytest.mark.parametrize("name", CHANGES)
def test_changed_weights_are_read_again(name, kernels):
    model = linear_and_norm()
    candidate = compiled(model, freeze=True)
    check_frozen(candidate, model)
    for _ in range(2):
        CHANGES[name](model)
        check_frozen(candidate, model)
    # One change compiles a function of its own, and one gives the model new buffers each time.
    assert len(kernels()) == 2 + (name in ("compiled write", "to"))


def test_reading_the_weights_leaves_them_frozen(kernels):
    model = linear_and_norm()
    candidate = compiled(model, freeze=True)
    for _ in range(3):
        check_frozen(candidate, model)
        assert np.isfinite(model[0].weight.detach().numpy()).all()
        copy.deepcopy(model)
    assert len(kernels()) == 1


def test_inference_tensors_are_watched_too():
    with torch.inference_mode():
        model = linear_and_norm()
        candidate = compiled(model, freeze=True)
        for _ in range(2):
            check_frozen(candidate, model)
            model[0].weight.mul_(2)


@pytest.mark.parametrize("owner", ["torch", "numpy"])
def test_a_numpy_array_from_before_may_write_at_any_time(owner):
    model = linear_and_norm()
    array = model[0].weight.detach().numpy()
    if owner == "numpy":
        array = array.copy()
        model[0].weight.data = torch.from_numpy(array)
    candidate = compiled(model, freeze=True)
    for _ in range(2):
        check_frozen(candidate, model)
        array[17, 5] += 1


@pytest.mark.parametrize("is_early", [True, False])
@pytest.mark.parametrize("lent", [lambda m: m[0].weight.detach(), lambda m: m[1].running_mean])
def test_a_dlpack_view_may_write_at_any_time(lent, is_early):
    model = linear_and_norm()
    candidate = compiled(model, freeze=True)
    if not is_early:
        check_frozen(candidate, model)
    view = torch.from_dlpack(lent(model))
    for _ in range(3):
        check_frozen(candidate, model)
        view.add_(1)


def test_a_later_graph_does_not_hide_a_change_from_an_earlier_one():
    model = linear_and_norm()
    candidate = compiled(model, freeze=True)
    check_frozen(candidate, model, rows=9)
    model[0].weight.data.neg_()
    check_frozen(candidate, model, rows=5)
    check_frozen(candidate, model, rows=9)


def test_two_frozen_modules_may_trade_their_weights():
    models = linear_and_norm(), linear_and_norm()
    candidates = [compiled(model, freeze=True) for model in models]
    for _ in range(2):
        for candidate, model in zip(candidates, models, strict=True):
            check_frozen(candidate, model)
        first, second = (model[0].weight for model in models)
        first.data, second.data = second.data, first.data


def test_weights_from_a_safetensors_file_are_packed_and_watched(tmp_path, monkeypatch):
    launchers = []
    compile_region = Placement.compile
    monkeypatch.setattr(
        Placement, "compile", lambda *args: launchers.append(compile_region(*args)) or launchers[-1]
    )
    model, path = linear_and_norm(), tmp_path / "model.safetensors"
    check_frozen(compiled(model, freeze=True), model)
    safetensors.torch.save_file(model.state_dict(), path)
    model = linear_and_norm()
    model.load_state_dict(safetensors.torch.load_file(path), assign=True)
    candidate = compiled(model, freeze=True)
    for _ in range(2):
        check_frozen(candidate, model)
        model[0].weight.data.neg_()
    in_memory, from_file, thawed = (launcher.held_bytes for launcher in launchers)
    assert from_file == in_memory > thawed


def hold_the_state_dict(model):
    return model.state_dict()


def move_into_numpy(model):
    for weight in model.parameters():
        weight.data = torch.from_numpy(weight.detach().numpy().copy())


@torch.no_grad()
@pytest.mark.parametrize(
    ("prepare", "cause"),
    [
        (hold_the_state_dict, "other tensors have the weights' memory too"),
        (nn.Module.share_memory, "the weights are in shared memory"),
        (move_into_numpy, "the weights are in memory that PyTorch does not own"),
    ],
)
def test_it_says_why_no_weight_can_be_watched(prepare, cause):
    model = nn.Linear(24, 40)
    _kept = prepare(model)
    candidate = compiled(model, freeze=True)
    with pytest.warns(UserWarning, match=f"freeze froze nothing, since {cause}"):
        check_frozen(candidate, model)
    check_frozen(candidate, model)  # A second warning would be an error.


def test_it_says_that_gradients_are_on():
    model, x = nn.Linear(24, 40), torch.randn(9, 24)
    with pytest.warns(UserWarning, match="froze nothing, since gradients are on"):
        torch.testing.assert_close(compiled(model, freeze=True)(x), model(x))
    check_frozen(compiled(model, freeze=True), model)
    torch.testing.assert_close(compiled(model.requires_grad_(False), freeze=True)(x), model(x))


def test_it_says_that_plain_tensors_are_no_weights():
    weight, x = whole(24, 40), whole(9, 24)
    with pytest.warns(UserWarning, match="froze nothing, since the function reads no parameter"):
        assert torch.equal(compiled(lambda x: x @ weight, freeze=True)(x), x @ weight)


@torch.no_grad()
def test_it_says_that_the_weights_are_written_or_left_to_pytorch():
    model = nn.Linear(4, 4, bias=False)
    with pytest.warns(UserWarning, match="froze nothing, since the model writes its weights"):
        compiled(lambda x: x @ model.weight.mul_(2), freeze=True)(torch.ones(4))
    with pytest.warns(UserWarning) as caught:
        compiled(lambda x: x @ model.weight.inverse(), fallback=True, freeze=True)(torch.ones(4))
    assert "froze nothing, since only ops that PyTorch runs" in str(caught[-1].message)


@torch.no_grad()
def test_parts_without_weights_between_graph_breaks_give_no_warning(kernels):
    model = nn.Linear(24, 40)

    def doubled(x):
        x = x * 2
        torch._dynamo.graph_break()
        return x + 1

    def function(x):
        y = model(doubled(x - 1))
        torch._dynamo.graph_break()
        return y.relu()

    check_frozen(compiled(function, fullgraph=False, freeze=True), function)
    assert len(kernels()) == 5
