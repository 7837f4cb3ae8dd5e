"""Programs from `torch.export`: loaded, saved, and run from C++."""

import os
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch
import torch.nn.functional as F
import torchvision
from torch import nn
from torch.export import Dim, export
from torch.utils import _pytree as pytree
from transformers import AutoConfig, AutoModelForCausalLM, DynamicCache

import frit
from harness import engine, whole

EXAMPLES = Path(os.getenv("FRIT_BUILD", Path(__file__).parents[2] / "build"), "examples")
ROWS = ({0: Dim("rows")},)
ANY_ROWS = ({0: Dim.AUTO},)


class Function(nn.Module):
    def __init__(self, function, **weights):
        super().__init__()
        self.function = function
        for name, weight in weights.items():
            self.register_buffer(name, weight)

    def forward(self, x):
        return self.function(x, *self.buffers())


def exported(function, x, dynamic_shapes=None, **weights):
    return export(Function(function, **weights), (x,), dynamic_shapes=dynamic_shapes)


def assert_matches(actual, expected):
    expected = [torch.as_tensor(each) for each in pytree.tree_leaves(expected)]
    torch.testing.assert_close(pytree.tree_leaves(actual), expected, rtol=1e-4, atol=1e-4)


def test_names_weights_and_sizes():
    class Model(nn.Module):
        def __init__(self):
            super().__init__()
            self.linear = nn.Linear(6, 4)

        def forward(self, pixels, extras):
            hidden = self.linear(pixels).relu()
            return {"hidden": hidden, "total": hidden.sum(1) + extras["shift"]}

    model, batch = Model(), Dim("batch", max=99)
    shapes = {"pixels": {0: batch}, "extras": {"shift": {0: batch}}}
    program = export(model, (whole(3, 6), {"shift": whole(3)}), dynamic_shapes=shapes)
    loaded = frit.load(program, engine())
    assert loaded.input_names == ("pixels", "extras.shift")
    assert [output.name for output in loaded.outputs] == ["hidden", "total"]
    assert loaded.symbols == ("batch",)
    for size in (0, 1, 17):
        pixels, shift = whole(size, 6), whole(size)
        assert_matches(loaded(pixels, shift), model(pixels, {"shift": shift}))
    with pytest.raises(frit.Error, match="batch"):
        loaded(whole(100, 6), whole(100))


PROGRAMS = {
    "arithmetic on sizes": lambda x: (
        x[: torch.sym_int(0.6 * x.shape[0])] / x.shape[0] ** 0.5,
        x.shape[0] + 1,
    ),
    "a mask": lambda x: x[x[:, 0] > 0].softmax(0),
    "a branch": lambda x: torch.cond(x.sum() > 0, torch.sin, torch.cos, (x,)),
    "writes in place": lambda x: x.clone().add_(1).relu_()[1:],
    "resizing": lambda x: F.interpolate(x.T[None], scale_factor=2, mode="linear"),
    "autocast": lambda x: torch.autocast("cpu")(torch.matmul)(x, x.T),
    "complex numbers": lambda x: torch.fft.rfft(x).abs(),
}


@pytest.mark.parametrize("name", PROGRAMS)
@pytest.mark.parametrize("is_decomposed", [False, True])
def test_a_program_at_other_sizes(name, is_decomposed):
    program = exported(PROGRAMS[name], whole(6, 4), ANY_ROWS)
    loaded = frit.load(program.run_decompositions() if is_decomposed else program, engine())
    for x in whole(9, 4), -whole(5, 4).abs():
        assert_matches(loaded(x), PROGRAMS[name](x))


def test_a_recurrent_layer():
    model = nn.LSTM(4, 5, batch_first=True).requires_grad_(False)
    x = torch.randn(2, 7, 4)
    assert_matches(frit.load(export(model, (x,)), engine())(x), model(x))


def test_what_the_export_assumed_is_checked():
    loaded = frit.load(exported(lambda x: x + 1 if x.shape[0] % 3 else x, whole(4), ANY_ROWS))
    assert_matches(loaded(torch.zeros(5)), torch.ones(5))
    with pytest.raises(frit.Error, match="the export: it needs"):
        loaded(whole(6))


def test_a_squeezed_size_may_be_fixed_to_1():
    program = exported(lambda x: x.squeeze(0) * 2, whole(4, 3), ROWS)
    with pytest.raises(frit.Error, match="squeeze"):
        frit.load(program)(whole(1, 3))
    assert_matches(frit.load(program, dims={"rows": 1})(torch.ones(1, 3)), torch.full([3], 2.0))


def test_a_buffer_that_is_written_can_be_a_state():
    program = exported(lambda x, total: total.add_(x) * 2, whole(3), total=torch.zeros(3))
    state = frit.load(program, engine(), state={"total.new": "total"}).new_state()
    assert [state(torch.ones(3)).tolist() for _ in range(2)] == [[2] * 3, [4] * 3]
    program = exported(lambda x, total: total.add_(x) * 2, whole(3), total=torch.ones(3))
    with pytest.raises(frit.Error, match="'total' cannot be tied: a state starts as zeros"):
        frit.load(program, state={"total.new": "total"})


def test_each_run_draws_other_numbers():
    loaded = frit.load(exported(lambda x: (torch.rand_like(x), torch.rand_like(x)), whole(50)))
    draws = torch.stack([*loaded(whole(50)), *loaded(whole(50))])
    assert len(draws.unique()) > 190


def test_all_missing_ops_are_listed_at_once():
    program = exported(lambda x: torch.linalg.eigvalsh(torch.linalg.qr(x).Q + 1), whole(3, 3))
    with pytest.raises(frit.Error, match=r"(?s)linalg_qr.*test_export.py:\d+.*linalg_eigh"):
        frit.load(program)


def test_a_file_is_loaded_and_saved(tmp_path):
    archive, saved, weight = tmp_path / "model.pt2", tmp_path / "model.fritx", whole(3, 2)
    torch.export.save(exported(torch.matmul, whole(4, 3), ROWS, weight=weight), archive)
    frit.save(archive, saved)
    x = whole(9, 3)
    for path in archive, saved:
        assert_matches(frit.load(path)(x), x @ weight)
    with pytest.raises(frit.Error, match="it would replace the program"):
        frit.save(archive, archive)


def test_other_files_are_named(tmp_path):
    path = tmp_path / "model.pt2"
    torch.save({"weight": whole(3)}, path)
    with pytest.raises(frit.Error, match=r"it was written by torch\.save"):
        frit.load(path)
    torch.export.save(exported(torch.add, whole(64), weight=torch.full([64], 7.0)), path)
    assert zipfile.is_zipfile(path)
    contents = path.read_bytes()
    path.write_bytes(contents[:-99])
    with pytest.raises(frit.Error, match="is cut off"):
        frit.load(path)
    path.write_bytes(contents.replace(np.float32(7).tobytes() * 2, bytes(8), 1))
    with pytest.raises(frit.Error, match="is damaged"):
        frit.load(path)


def check_from_cpp(folder, model, arguments):
    command = [EXAMPLES / "run_exported", folder / "model.fritx"]
    for number, argument in enumerate(arguments):
        argument.numpy().tofile(folder / f"{number}.bin")
        command += [folder / f"{number}.bin", "x".join(map(str, argument.shape))]
    written = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    expected = torch.cat([each.flatten() for each in pytree.tree_leaves(model(*arguments))])
    assert_matches(torch.from_numpy(np.frombuffer(written, np.float32).copy()), expected)


@torch.no_grad()
def test_a_resnet_runs_from_cpp(tmp_path):
    model = torchvision.models.ResNet(torchvision.models.resnet.BasicBlock, [1] * 4, 7).eval()
    shapes = [{0: Dim.DYNAMIC, 2: Dim.DYNAMIC, 3: Dim.DYNAMIC}]
    program = export(model, (torch.randn(2, 3, 64, 64),), dynamic_shapes=shapes)
    frit.save(program, tmp_path / "model.fritx")
    for shape in (1, 3, 75, 96), (3, 3, 130, 67):
        check_from_cpp(tmp_path, model, [torch.randn(shape)])


class LlamaStep(nn.Module):
    """Takes new tokens and the keys and values so far, each stacked by layer."""

    def __init__(self):
        super().__init__()
        sizes = {"hidden_size": 32, "intermediate_size": 48, "vocab_size": 50}
        heads = {"num_attention_heads": 4, "num_key_value_heads": 2, "num_hidden_layers": 2}
        config = AutoConfig.for_model("llama", initializer_range=0.2, **sizes, **heads)
        self.model = AutoModelForCausalLM.from_config(config).eval()

    def forward(self, tokens, keys, values):
        cache = DynamicCache()
        for layer in range(len(keys)):
            cache.update(keys[layer], values[layer], layer)
        logits = self.model(tokens, past_key_values=cache).logits
        new_keys = torch.stack([layer.keys for layer in cache.layers])
        return logits, new_keys, torch.stack([layer.values for layer in cache.layers])


@torch.no_grad()
def test_a_llama_step_runs_from_cpp(tmp_path):
    def arguments(new, past):
        return torch.randint(50, (1, new)), *torch.randn(2, 2, 1, 2, past, 8).clone().unbind()

    model, past = LlamaStep(), {3: Dim.DYNAMIC}
    example = tuple(each.clone() for each in arguments(3, 5))
    program = export(model, example, dynamic_shapes=[{1: Dim.DYNAMIC}, past, past])
    frit.save(program, tmp_path / "model.fritx")
    for sizes in (1, 21), (7, 2):
        check_from_cpp(tmp_path, model, arguments(*sizes))


def test_the_least_size_of_a_dim_is_checked():
    program = exported(lambda x: x * 2 if x.shape[0] > 1 else x, whole(4), [{0: Dim("n", min=2)}])
    with pytest.raises(frit.Error, match="n"):
        frit.load(program)(whole(1))


def test_a_write_that_tells_a_view_from_a_copy():
    def function(x):
        y = x * 1
        y.T.contiguous().add_(1)
        return y

    loaded = frit.load(exported(function, whole(4, 3), ROWS))
    assert_matches(loaded(torch.zeros(2, 3)), torch.zeros(2, 3))
    with pytest.raises(frit.Error, match="contiguous"):
        loaded(whole(1, 3))
    with pytest.raises(frit.Error, match="Export it with contiguous inputs"):
        frit.load(exported(lambda x: (y := x * 1, y.reshape(-1).add_(1))[0], whole(3, 4).T))
    with pytest.raises(frit.Error, match="as_strided"):
        frit.load(exported(lambda x: x.as_strided((2, 2), (1, 2)) + 1, whole(3, 2).T))


@pytest.mark.parametrize("extreme", [torch.amax, torch.argmax])
def test_an_extreme_of_no_rows_is_refused(extreme):
    loaded = frit.load(exported(lambda x: extreme(x, 0), whole(4, 3), ROWS))
    with pytest.raises(frit.Error, match="no element"):
        loaded(whole(0, 3))
