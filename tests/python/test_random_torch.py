"""A sample of the random programs of `random_torch.py`."""

import pytest

from random_torch import find_difference
from random_torch_programs import make_program


@pytest.mark.parametrize("seed", range(50))
def test_a_random_program_matches_eager(seed):
    program = make_program(seed)
    assert find_difference(program) is None, str(program)


def scale_gradients(x):
    return x * 2 - x.detach() if x.is_floating_point() else x


MISTAKES = {
    "result": lambda run, arguments: [x + 1 for x in run(*arguments)],
    "memory": lambda run, arguments: (run(*arguments), arguments[0].data.add_(1))[0],
    "sharing": lambda run, arguments: [x.clone() for x in run(*arguments)],
    "gradient": lambda run, arguments: run(*map(scale_gradients, arguments)),
}


@pytest.mark.parametrize("kind", MISTAKES)
def test_the_comparison_notices_a_mistake(kind):
    def with_mistake(function, dynamic):
        return lambda *arguments: MISTAKES[kind](function, arguments)

    differences = (find_difference(make_program(seed), with_mistake) for seed in range(50))
    assert any(kind in (difference or "") for difference in differences)
