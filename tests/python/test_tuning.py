"""Tuning may change plans, so these check results and bookkeeping, and never a time."""

import numpy as np
import pytest
import torch

import frit

LAYER = """frit 1
size n hint=64
input x: f32[n, 96]
input w: f32[96, 80]
input at: i64[n]
output y = softmax(matmul(x, w))
output picked = index(w, at, axes=[0])
"""
RANDOM = np.random.default_rng(5)
W = RANDOM.standard_normal((96, 80), np.float32)


def check_layer(call):
    for rows in 64, 7:
        x, at = RANDOM.standard_normal((rows, 96), np.float32), np.arange(rows)
        y, picked = call(x, at)
        expected = torch.softmax(torch.from_numpy(x).double() @ torch.from_numpy(W).double(), -1)
        np.testing.assert_allclose(y, expected, atol=2e-5)
        np.testing.assert_array_equal(picked, W[at])


def test_a_tuned_executable_is_right_and_its_choice_is_kept(tmp_path, monkeypatch):
    monkeypatch.setenv("FRIT_CACHE_MEGABYTES", "64")
    monkeypatch.setenv("FRIT_CACHE_DIR", str(tmp_path / "cache"))
    graph = frit.Graph.parse(LAYER)
    untuned = frit.Executable(graph, frozen={"w": W})
    entries = len(list(tmp_path.glob("cache/*/*")))
    tuned = frit.Executable(graph, frozen={"w": W}, tune=0.3, size_classes=False)
    assert tuned.kernel_count == untuned.kernel_count
    check_layer(lambda x, at: tuned(x, W, at))
    kept = set(tmp_path.glob("cache/*/*"))
    assert len(kept) > entries

    frit.save(graph, tmp_path / "first", frozen={"w": W}, tune=0.3)
    frit.save(graph, tmp_path / "second", frozen={"w": W}, tune=0.3)
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()
    check_layer(frit.load(tmp_path / "first"))


def test_a_graph_that_refuses_made_up_inputs_stays_untuned(monkeypatch, capfd):
    monkeypatch.setenv("FRIT_LOG", "1")
    text = (
        "frit 1\ninput w: f32[1, 4096]\ninput at: i64[64]\noutput y = exp(index(w, at, axes=[0]))"
    )
    program = frit.load(text.encode(), tune=5)
    assert "did not tune: y.index: index 1 is out of range" in capfd.readouterr().err
    assert (program(np.zeros((1, 4096), np.float32), np.zeros(64, np.int64)) == 1).all()


def test_deterministic_results_do_not_depend_on_timings(monkeypatch, capfd):
    monkeypatch.setenv("FRIT_LOG", "1")
    frit.load(LAYER.encode(), tune=5, deterministic=True)
    assert "did not tune: the results must be deterministic" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [({"tune": -1}, "from 0 to 86400 seconds"), ({"tune": 1, "target": "neon"}, "cannot run that")],
)
def test_what_cannot_be_tuned_is_refused(options, message, tmp_path):
    with pytest.raises(frit.Error, match=message):
        frit.save(frit.Graph.parse(LAYER), tmp_path / "saved", **options)


def test_max_autotune_tunes(tmp_path, monkeypatch):
    monkeypatch.setenv("FRIT_CACHE_MEGABYTES", "64")
    x, entries = torch.randn(64, 64), []
    for mode in "default", "max-autotune":
        monkeypatch.setenv("FRIT_CACHE_DIR", str(tmp_path / mode))
        torch.compiler.reset()
        compiled = torch.compile(lambda x: x.sin() + 1, backend="frit", mode=mode)
        torch.testing.assert_close(compiled(x), x.sin() + 1)
        entries.append(len(list((tmp_path / mode).glob("*/*"))))
    assert entries[1] > entries[0]
