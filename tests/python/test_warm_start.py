"""PyTorch's own caches. After `torch.compiler.reset`, a function is traced as in a new process."""

import pytest
import torch
from torch import nn
from torch._dynamo.utils import counters

import frit
from harness import check, check_training, compiled, leaf, whole


@pytest.fixture(autouse=True)
def caches(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path / "torch"))
    monkeypatch.setenv("FRIT_CACHE_DIR", str(tmp_path / "frit"))
    monkeypatch.setenv("FRIT_CACHE_MEGABYTES", "64")
    counters.clear()


def hits_in(*runs):
    """How many graphs the last of `runs` loads."""
    for run in runs:
        torch.compiler.reset()
        counters.clear()
        run()
    return counters["aot_autograd"]["autograd_cache_hit"]


def layer(x, weight):
    return (x @ weight).softmax(-1)[1:]


def test_inference_with_dynamic_sizes():
    def run():
        calls = [(torch.randn(rows, 4), torch.randn(4, 6)) for rows in (5, 9)]
        check(layer, *calls, dynamic=True, close=True)

    assert hits_in(run, run) == 1


def test_training():
    def run():
        check_training(layer, (leaf(5, 4), leaf(4, 6)))

    assert hits_in(run, run) == 1


def test_writes_masks_and_checks():
    def function(x, divisor):
        x[1:] //= divisor
        return x[1:], x[x > 0]

    def run():
        check(function, (whole(9).long(), torch.tensor(3)))
        with pytest.raises(RuntimeError, match="ZeroDivisionError"):
            compiled(function)(whole(9).long(), torch.tensor(0))

    assert hits_in(run, run) >= 1


@torch.no_grad()
def test_the_weights_are_not_in_the_cache():
    def run():
        model, x = nn.Linear(24, 40), torch.randn(9, 24)
        torch.testing.assert_close(compiled(model, freeze=True)(x), model(x))

    assert hits_in(run, run) == 1


def test_a_fallback_is_announced_again():
    def run():
        with pytest.warns(UserWarning, match="linalg_qr"):
            check(lambda x: torch.linalg.qr(x + 1).R * 2, (whole(3, 3),), fallback=True)

    assert hits_in(run, run) == 1


def test_other_options_and_constants_find_no_entry():
    def run(values, **options):
        actual = compiled(lambda x: x + torch.tensor(values), **options)(torch.zeros(2))
        assert actual.tolist() == values

    assert hits_in(lambda: run([1.0, 2.0]), lambda: run([1.0, 3.0])) == 0
    assert hits_in(lambda: run([1.0, 2.0], fpmath="bf16")) == 0


def test_a_float_that_changes_is_not_kept():
    def scaled(x, factor):
        return torch.nn.functional.leaky_relu(x, factor) * factor

    for factors in (0.5, 2.0, 4.0), (0.5, 3.0, 0.25):
        torch.compiler.reset()
        check(scaled, *[(whole(9), factor) for factor in factors], dynamic=True)


def test_a_damaged_entry_is_traced_again(tmp_path):
    def run():
        check(layer, (whole(5, 4), whole(4, 6)), close=True)

    def damage():
        for path in (tmp_path / "torch/aotautograd").glob("*/*"):
            path.write_bytes(path.read_bytes().replace(b"prim.exp", b"prim.abs"))

    assert hits_in(run, damage, run) == 0


def test_artifacts_serve_another_machine(tmp_path, monkeypatch):
    def run():
        check(layer, (whole(5, 4), whole(4, 6)), close=True)

    run()
    artifacts, _ = torch.compiler.save_cache_artifacts()
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path / "other"))
    assert hits_in(lambda: torch.compiler.load_cache_artifacts(artifacts), run) == 1


def test_a_function_that_is_compiled_ahead_of_time(tmp_path):
    path, arguments = tmp_path / "layer.bin", (torch.randn(5, 4), torch.randn(4, 6))
    compiled(layer).aot_compile((arguments, {})).save_compiled_function(path)
    torch.compiler.reset()
    with path.open("rb") as file:
        loaded = torch.compiler.load_compiled_function(file)
    torch.testing.assert_close(loaded(*arguments), layer(*arguments))

    path.write_bytes(path.read_bytes().replace(b"prim.exp", b"prim.abs"))
    with path.open("rb") as file, pytest.raises(frit.Error, match="it is damaged"):
        torch.compiler.load_compiled_function(file)


@pytest.mark.filterwarnings("ignore:.*nested tensors")
def test_encoders_that_differ_only_outside_the_graph_share_no_entry():
    def run(nests):
        layer = nn.TransformerEncoderLayer(8, 2, 8, batch_first=True)
        encoder = nn.TransformerEncoder(layer, 1, enable_nested_tensor=nests)
        arguments = torch.randn(2, 4, 8), None, torch.arange(4) >= torch.tensor([[2], [3]])
        check(encoder.eval().requires_grad_(False), arguments, close=True)

    assert hits_in(lambda: run(True), lambda: run(False)) == 0
