"""A seeded sample of architectures.py, which `make architectures` runs whole."""

import random

import pytest

import architectures


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
@pytest.mark.parametrize(("name", "mode"), random.Random(3).sample(architectures.JOBS, 5))
def test_an_architecture_matches_eager(name, mode):
    architectures.check(name, mode)
