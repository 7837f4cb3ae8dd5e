"""ONNX's random ops. Their numbers are Frit's own, so the tests look at the distributions."""

import numpy as np
import onnx.parser
import pytest
import torch

import frit
from onnx_harness import compile_model, one_node

COUNT = 100_000


def assert_distributed(samples, distribution_function):
    """Kolmogorov's test, which a right generator fails for one seed in a million."""
    shares = distribution_function(np.sort(samples.astype(float), axis=None))
    assert abs(shares - np.linspace(0, 1, samples.size)).max() < 2.7 / samples.size**0.5


def assert_shares(counts, probabilities):
    """Within five standard deviations, so exact for what is certain or impossible."""
    deviations = np.sqrt(COUNT * probabilities * (1 - probabilities))
    assert np.all(abs(counts - COUNT * probabilities) <= 5 * deviations)


@pytest.mark.parametrize(("number", "dtype"), [(1, "f4"), (10, "f2"), (11, "f8")])
def test_uniform(number, dtype):
    model = one_node("RandomUniform", [], shape=[COUNT], low=2.0, high=5.0, dtype=number, seed=0.0)
    samples = np.asarray(compile_model(model)())
    assert (samples.dtype, samples.min() >= 2, samples.max() < 5) == (dtype, True, True)
    assert_distributed(samples, lambda x: (x - 2) / 3)


def test_normal_of_a_dynamic_shape():
    model = one_node("RandomNormalLike", [["f", 1, 50, "n"]], mean=1.0, scale=3.0, seed=0.0)
    program = compile_model(model)
    for length in 7, 2000:
        samples = program(np.zeros((1, 50, length), np.float32))
        assert (samples.dtype, samples.shape) == (np.float32, (1, 50, length))
        assert_distributed(samples, lambda x: torch.special.ndtr(torch.tensor(x - 1) / 3).numpy())
    assert program.kernel_count == 1


def test_nodes_and_calls_of_a_function_draw_different_numbers():
    model = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["" : 20, "local" : 1]>
        g (float[n] x) => (float[n] a, float[n] b, float[n] c, float[n] d) {
            [same] a = RandomUniformLike<seed = 1.0>(x)
            [same] b = RandomUniformLike<seed = 1.0>(x)
            c = local.Noise(x)
            d = local.Noise(x)
        }
        <domain: "local", opset_import: ["" : 20]>
        Noise (x) => (y) { y = RandomUniformLike<seed = 1.0>(x) }""")
    draws = compile_model(model)(np.zeros(COUNT, np.float32))
    assert abs(np.corrcoef(draws) - np.eye(4)).max() < 5 / COUNT**0.5


def test_a_seed_repeats_its_numbers_on_every_engine():
    def draw(seed, where=None):
        model = one_node("RandomUniform", [], shape=[99], seed=seed)
        return np.asarray(compile_model(model, where)())

    np.testing.assert_array_equal(draw(1.0), draw(1.0, "sim:sm_90"))
    assert np.all(draw(1.0) != draw(1.5))


def test_each_run_draws_afresh():
    model = one_node("RandomUniformLike", [["f", COUNT]], seed=2.0)
    x, first, second = np.zeros(COUNT, np.float32), compile_model(model), compile_model(model)
    draws = [first(x) for _ in range(3)]
    assert abs(np.corrcoef(draws) - np.eye(3)).max() < 5 / COUNT**0.5
    np.testing.assert_array_equal([second(x) for _ in range(3)], draws)


def test_without_a_seed_imports_differ_and_share_their_kernels(tmp_path, monkeypatch):
    monkeypatch.setenv("FRIT_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("FRIT_CACHE_MEGABYTES", "16")
    model = one_node("RandomUniform", [], shape=[99], dtype=11)
    first = np.asarray(compile_model(model, "cpu")())
    entries = set(tmp_path.glob("*/*"))
    assert np.all(first != np.asarray(compile_model(model, "cpu")()))
    assert entries and set(tmp_path.glob("*/*")) == entries


def test_bernoulli():
    probabilities = np.array([0, 0.01, 0.5, 0.75, 1])
    program = compile_model(one_node("Bernoulli", [["f", "n", 5]], dtype=9, seed=0.0))
    draws = program(np.tile(probabilities.astype(np.float32), (COUNT, 1)))
    assert (draws.dtype, program.kernel_count) == (bool, 1)
    assert_shares(draws.sum(0), probabilities)


def test_multinomial():
    logits = np.array([[0, 1, -np.inf, 2], [-np.inf, 900, 901, -np.inf]], np.float32)
    model = one_node("Multinomial", [["f", "n", "k"]], sample_size=COUNT, seed=0.0)
    draws = compile_model(model)(logits)
    assert (draws.dtype, draws.shape) == (np.int32, (2, COUNT))
    counts = np.array([np.bincount(row, minlength=4) for row in draws])
    assert_shares(counts, torch.tensor(logits).double().softmax(1).numpy())


def test_a_run_chooses_the_ratio_and_the_mode_of_dropout():
    program = compile_model(one_node("Dropout", [["f", "n"], ["f"], ["bool"]], outputs=2, seed=4))
    x = np.arange(1, COUNT + 1, dtype=np.float32)
    for ratio, is_training, share in (0.3, True, 0.7), (0.3, False, 1), (0, True, 1):
        y, is_kept = program(x, np.array(ratio, np.float32), np.array(is_training))
        assert_shares(is_kept.sum(), share)
        np.testing.assert_allclose(y, x * is_kept / share, 1e-6)
    assert program.kernel_count == 1


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (one_node("RandomUniform", [], shape=[2], dtype=6), "not defined for i32"),
        (one_node("RandomNormalLike", [["int64", 2]]), "not defined for i64"),
        (one_node("RandomNormal", [], shape=[-2]), "-2"),
        (one_node("Multinomial", [["f", 2, 0]]), "no class"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_bad_input(model, message):
    with pytest.raises(frit.Error, match=message):
        compile_model(model)
