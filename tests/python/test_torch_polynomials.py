"""The orthogonal polynomials, at the degrees and points that OpInfo's samples leave out."""

import math

import pytest
import torch

from harness import compiled

NAMES = sorted(name for name in dir(torch.special) if "_polynomial_" in name)


@pytest.mark.parametrize("name", NAMES)
def test_polynomials_match_eager(name):
    polynomial = getattr(torch.special, name)
    points = [-3, -1, -0.7, 0, 0.3, 0.9, 1, 1.5, math.nan]
    degrees = [-2, -0.5, 0, 1, 2, 5.9, 8, 9, 40, 600, math.nan, math.inf]
    x, n = torch.tensor(points).double()[:, None], torch.tensor(degrees).double()
    found = compiled(lambda x, n: polynomial(x, n))(x, n)
    torch.testing.assert_close(found, polynomial(x, n), equal_nan=True)
