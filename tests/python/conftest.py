import logging
import os

import pytest
import torch

pytest.register_assert_rewrite("harness", "onnx_contrib")


def pytest_addoption(parser):
    parser.addoption(
        "--engine",
        default=os.getenv("FRIT_TEST_ENGINE", "cpu"),
        help="where compiled functions run, such as cuda:0 or sim:sm_90",
    )


def pytest_configure(config):
    os.environ["FRIT_TEST_ENGINE"] = config.getoption("engine")
    os.environ["FRIT_CACHE_MEGABYTES"] = "0"  # Tests compile, and leave the user's cache alone.


@pytest.fixture(autouse=True)
def fresh_start():
    torch.compiler.reset()
    torch.manual_seed(11)


@pytest.fixture
def kernels(caplog):
    """A function that gives the number of kernels of each region compiled so far."""
    caplog.set_level(logging.DEBUG, logger="frit")
    return lambda: [record.args[0] for record in caplog.records if record.name == "frit"]


@pytest.fixture
def compiles(monkeypatch, capfd):
    """Gives how many graphs have been compiled since it was last asked."""
    monkeypatch.setenv("FRIT_LOG", "1")
    return lambda: capfd.readouterr().err.count("frit: compiled")
