"""Two ranks under `torchrun`, over gloo on the loopback interface."""

import os
import subprocess
import sys

import pytest
import torch

import distributed_ranks


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ranks")
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    meeting = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    settings = {
        "GLOO_SOCKET_IFNAME": "lo",
        "FRIT_CACHE_DIR": str(folder / "cache"),
        "FRIT_CACHE_MEGABYTES": "64",
        "TORCHINDUCTOR_CACHE_DIR": str(folder / "torch"),
        "PYTHONWARNINGS": "error:frit",
    }
    command = [*torchrun, *meeting, distributed_ranks.__file__, folder]
    subprocess.run(command, env=os.environ | settings, check=True, timeout=600)
    return folder


@pytest.mark.parametrize("rank", [0, 1])
@pytest.mark.parametrize("strategy", distributed_ranks.STRATEGIES)
def test_training_matches_one_process(folder, rank, strategy):
    expected = distributed_ranks.train(distributed_ranks.make_model(), slice(None))
    weights, report = torch.load(folder / f"rank{rank}.pt")[strategy]
    torch.testing.assert_close(weights, expected)
    assert "Backward graph" in report


@pytest.mark.parametrize("rank", [0, 1])
def test_collectives_are_no_fallbacks(folder, rank):
    total, gathered, largest = torch.load(folder / f"rank{rank}.pt")["exchanged"]
    assert total.tolist() == [6, 0, 18]
    assert gathered.tolist() == [1, -2, 3, 2, -4, 6]
    assert largest.tolist() == [2, -2, 6]


def test_what_the_ranks_compiled_together_serves_another_process(folder, monkeypatch):
    def entries():
        return {
            path: path.stat().st_ino for path in (folder / "cache").rglob("*") if path.is_file()
        }

    monkeypatch.setenv("FRIT_CACHE_DIR", str(folder / "cache"))
    monkeypatch.setenv("FRIT_CACHE_MEGABYTES", "64")
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(folder / "torch"))
    before = entries()
    assert distributed_ranks.compiled(lambda x: x.relu())(-torch.ones(3)).tolist() == [0, 0, 0]
    assert entries() == before
    distributed_ranks.compiled(lambda x: x.erf())(torch.ones(3))
    assert len(entries()) == len(before) + 1
