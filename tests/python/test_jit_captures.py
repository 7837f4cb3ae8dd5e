"""Each call of a jitted function sees what its globals, closures and attributes hold then."""

import collections
import dataclasses
import enum
import functools
import itertools
import logging
import math
import random
import sys
import threading
import tracemalloc
import types

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import frit
from harness import engine
from numpy_harness import whole

jit = frit.jit(engine=engine())

X = whole(4, 4)
RATE = 1.0
TABLE = whole(4, 4) + 1


@pytest.fixture
def in_numpy(caplog):
    """A function that gives the number of calls that have run in NumPy."""
    caplog.set_level(logging.DEBUG, logger="frit")
    return lambda: sum(record.name == "frit.jit" for record in caplog.records)


def check_changes(function, *changes):
    """Compares a call before the first change, and two after each."""
    compiled = jit(function)
    for change in (lambda: None, *changes):
        change()
        for _ in range(2):
            np.testing.assert_equal(compiled(X), function(X))


def check_stateful(make, calls=4):
    """`make` gives a function with a fresh state, and what shows that state."""
    (ours, our_state), (numpys, numpys_state) = make(), make()
    compiled = jit(ours)
    for _ in range(calls):
        np.testing.assert_equal(compiled(X), numpys(X))
        np.testing.assert_equal(our_state(), numpys_state())


def scaled(x):
    return x * RATE


class Layer:
    shift = 0.0

    def __init__(self):
        self.weight = np.random.default_rng(0).integers(-3, 4, (4, 4)).astype(np.float32)

    @property
    def gain(self):
        return RATE

    def __call__(self, x):
        return x @ self.weight.T * self.gain + self.shift


def test_a_number_that_keeps_changing_compiles_twice(kernels):
    rate = 1.0
    scale = jit(lambda x: x * rate + math.exp(-rate) * x[int(rate) % 4])
    for rate in (1.0, 2.5, *np.linspace(3, 40, 12).tolist()):
        assert_array_equal(scale(X), X * rate + math.exp(-rate) * X[int(rate) % 4])
    assert len(kernels()) == 2


def test_a_value_to_pad_with_may_keep_changing(kernels):
    value = 0.0
    compiled = jit(lambda x: np.pad(x, 1, constant_values=value))
    for value in (1.0, 2.0, 3.0, 4.0):
        assert_array_equal(compiled(X), np.pad(X, 1, constant_values=value))
    assert len(kernels()) == 2


def test_a_number_that_has_changed_is_not_traced_again(capsys):
    def function(x):
        print("traced")
        return x * settings["rate"] ** 2 + settings["same"]

    settings, compiled = {"rate": 1, "same": 1}, jit(function)
    for rate in range(1, 7):
        settings["rate"] = rate
        assert_array_equal(compiled(X), X * rate**2 + 1)
    assert capsys.readouterr().out.count("traced") == 2


def test_a_variable_may_change_its_type_or_steer_a_branch():
    def change(new):
        nonlocal value
        value = new

    value = 0.0
    values = -0.0, 2, None, np.float64(2), whole(4), whole(4, 1), whole(4, 1) > 0, [1, 2, 3, 4]
    function = lambda x: -x if value is None else np.copysign(x, value)  # noqa: E731
    check_changes(function, *(functools.partial(change, new) for new in values))


@pytest.mark.parametrize(
    "function",
    [
        scaled,
        lambda x: scaled(x) + 1,
        lambda x: sum(x * RATE for _ in range(2)),
        lambda x, inner=frit.jit(scaled): inner(x),  # noqa: B008
        functools.partial(lambda f, x: f(x), scaled),
        np.errstate(all="ignore")(scaled),
        Layer(),
        Layer().__call__,
        lambda x: x * globals()["RATE"],
        lambda x: x * sys.modules[__name__].RATE,
        lambda x: x * __import__(__name__).RATE,
    ],
)
def test_a_global_is_found_by_any_way(function, monkeypatch):
    check_changes(function, lambda: monkeypatch.setitem(globals(), "RATE", 3.0))


def test_attributes_items_and_defaults(in_numpy):
    @dataclasses.dataclass(slots=True)
    class Config:
        rate: float

    class Mode(enum.Enum):
        low = 1
        high = 2

    config, layer, module = Config(1.0), Layer(), types.ModuleType("settings")
    module.CONSTANT, module.MODE = 1, Mode.low
    gains, terms, options = {"a": {"b": 1.0}}, [1.0], types.SimpleNamespace()
    recent, flags = collections.deque([1]), set()

    def function(x, bias=whole(4), *, factor=1):  # noqa: B008
        x = layer(x) * config.rate + module.CONSTANT * module.MODE.value + gains["a"]["b"] + bias
        return x * factor + sum(terms) + getattr(options, "extra", 0) + recent[-1] + ("up" in flags)

    check_changes(
        function,
        lambda: setattr(config, "rate", 2.0),
        lambda: setattr(layer, "weight", layer.weight + 1),
        lambda: layer.weight.fill(2),
        lambda: setattr(layer, "shift", 5.0),
        lambda: setattr(module, "CONSTANT", 7),
        lambda: setattr(module, "MODE", Mode.high),
        lambda: gains["a"].update(b=whole(4)),
        lambda: terms.append(2.0),
        lambda: setattr(options, "extra", 3),
        lambda: function.__defaults__[0].fill(9),
        lambda: function.__kwdefaults__.update(factor=2),
        lambda: recent.append(4),
        lambda: flags.add("up"),
    )
    assert in_numpy() == 0


def test_classes_may_change(monkeypatch):
    check_changes(
        Layer(),
        lambda: monkeypatch.setattr(Layer, "shift", whole(4)),
        lambda: Layer.shift.fill(3),
        lambda: monkeypatch.setattr(Layer, "gain", 4),
    )


def test_functions_and_objects_as_arguments(kernels):
    class Model(Layer):
        @jit
        def forward(self, x, activation):
            return activation(self(x))

    model, limit = Model(), whole(4)
    for activation in (lambda x: np.maximum(x, limit), functools.partial(np.maximum, limit)):
        for _ in range(2):
            model.weight += 1
            limit[:] -= 1
            assert_array_equal(model.forward(X, activation), activation(model(X)))
    assert len(kernels()) == 2


def test_what_is_derived_from_a_captured_array_is_traced(kernels, capsys):
    def function(x):
        print("traced")
        return (
            x @ state["w"].T
            + (state["w"] * 2)[0]
            - state["w"].sum()
            + state["w"][0, x.argmin() % 4]
        )

    state, compiled = {"w": whole(4, 4)}, jit(function)
    for change in (lambda w: w, lambda w: w.__iadd__(1), lambda w: w * 3):
        state["w"] = change(state["w"])
        assert_array_equal(compiled(X), function(X))
    assert capsys.readouterr().out.count("traced") == 3 + 1
    assert len(kernels()) == 1


def test_a_large_captured_array_is_not_copied():
    weights = np.ones((1024, 1024), np.float32)
    tracemalloc.start()
    try:
        compiled = jit(lambda x: weights.T @ x)
        for value in (1, 2):
            weights.fill(value)
            assert (compiled(weights[0].copy()) == 1024 * value**2).all()
        assert tracemalloc.get_traced_memory()[1] < weights.nbytes / 2
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "use",
    [
        lambda x, w: x + np.partition(w, 1),
        lambda x, w: x + np.asarray(w),
        lambda x, w: x[w > 0].T,
        lambda x, w: x if w[0] > 0 else -x,
        lambda x, w: x * float(w.sum()),
        lambda x, w: x + w if type(w) is np.ndarray else x,
    ],
)
def test_captured_elements_that_only_numpy_can_use(use, in_numpy):
    w = np.float32([1, -2, 3, 4])
    check_changes(lambda x: use(x, w), lambda: np.negative(w, out=w), lambda: w.fill(2))
    assert in_numpy() == 0


def test_a_result_may_be_a_captured_array_or_a_view_of_one():
    itself, row = jit(lambda x: (TABLE, TABLE[1]))(X)
    assert itself is TABLE and np.shares_memory(row, TABLE[1])


def test_writes_to_captured_arrays(in_numpy, kernels):
    def make():
        velocity, last = np.zeros((4, 4), np.float32), np.zeros(2)

        def step(x):
            nonlocal velocity
            before = x * velocity
            velocity *= 0.5
            velocity += x
            last[0], last[1] = last[1], velocity.sum()
            return before

        return step, lambda: (velocity, last)

    check_stateful(make)
    assert len(kernels()) == 1 and in_numpy() == 0


def test_a_captured_array_may_be_an_argument_too():
    def make():
        state = whole(4)

        def step(x):
            x += 1
            return x * state

        return step, state

    (ours, our_state), (numpys, numpys_state) = make(), make()
    compiled = jit(ours)
    for pick in (np.copy, lambda state: state, np.flip):
        assert_array_equal(compiled(pick(our_state)), numpys(pick(numpys_state)))


def test_a_function_may_bind_what_it_has_captured(in_numpy, kernels):
    class Cell:
        def __init__(self):
            self.hidden, self.steps, self.totals, self.memo = None, 0, [], {}

        def step(self, x):
            self.steps += 1
            self.hidden = x if self.hidden is None else self.hidden + x * self.steps
            self.totals[:] = [*self.totals[-1:], self.hidden.sum()]
            return self.hidden + self.memo.setdefault("ramp", np.arange(4))

    def make():
        cell = Cell()
        return cell.step, lambda: vars(cell)

    check_stateful(make, calls=12)
    assert len(kernels()) <= 4 and in_numpy() == 0


def test_a_state_that_comes_back_is_still_changed_by_each_call():
    def make():
        is_up = False

        def toggle(x):
            nonlocal is_up
            is_up = not is_up
            return x + is_up

        return toggle, lambda: is_up

    check_stateful(make)


def test_a_delay_line_in_a_deque():
    def make():
        recent = collections.deque(maxlen=2)

        def smooth(x):
            recent.append(x * len(recent))
            return sum(recent)

        return smooth, lambda: list(recent)

    check_stateful(make)


def test_state_that_a_class_leads_to():
    def make():
        total = np.zeros(4)

        class Counter:
            calls = 0

            def count(self, x):
                Counter.calls += 1
                return x * Counter.calls

            def add(self, x):
                total[:] = total + x[0]
                return x + total

        return Counter(), lambda: (Counter.calls, total)

    for method in ("count", "add"):
        check_stateful(lambda name=method: (getattr((made := make())[0], name), made[1]))


@pytest.mark.parametrize(
    "draw",
    [
        lambda seeds: np.random.standard_normal(4),
        lambda seeds: random.random(),
        lambda seeds: seeds["generator"].normal(size=(4, 4)),
        lambda seeds: next(seeds["counter"]),
    ],
)
def test_random_numbers_are_drawn_on_each_call(draw, kernels):
    def run(wrap):
        np.random.seed(0)
        random.seed(0)
        seeds = {"generator": np.random.default_rng(0), "counter": itertools.count()}
        function = wrap(lambda x: x + draw(seeds))
        return [function(X) for _ in range(6)]

    assert_array_equal(run(jit), run(lambda function: function))
    assert 1 <= len(kernels()) <= 2


def test_random_numbers_with_captured_arrays():
    def make():
        generator, position = np.random.default_rng(0), np.zeros((4, 4))

        def wander(x):
            position[...] += x * generator.normal()
            return position * 2

        return wander, lambda: position

    check_stateful(make)


def test_other_threads_never_see_a_stand_in():
    seen, weights = [], whole(4)

    class Peek:
        def __str__(self):
            thread = threading.Thread(target=lambda: seen.append(type(weights)))
            thread.start()
            thread.join()
            return ""

    # The function reaches `Peek` only through the logger, which is not followed.
    log = logging.Logger("peek")
    log.addFilter(lambda record: str(Peek()))
    jit(lambda x: (log.error(""), x + weights))(X)
    assert seen == [np.ndarray]


def test_a_method_of_a_named_tuple_that_is_an_argument(monkeypatch):
    class Pair(collections.namedtuple("Pair", "first second")):
        @property
        def gain(self):
            return RATE

        def total(self):
            return self.first * self.gain + self.second * TABLE

    total, pair = jit(lambda pairs: pairs[0].total()), Pair(X, 2)
    for name, value in ("RATE", 1.0), ("RATE", 3.0), ("TABLE", TABLE + 1):
        monkeypatch.setitem(globals(), name, value)
        assert_array_equal(total([pair]), pair.total())


def test_objects_and_functions_as_the_keys_of_an_argument(monkeypatch):
    @dataclasses.dataclass(unsafe_hash=True)
    class Parameter:
        value: np.ndarray = dataclasses.field(compare=False)

    def total(gradients):
        return sum(parameter.value * g + f(g) for (parameter, f), g in gradients.items())

    compiled, first, equal = jit(total), Parameter(whole(4)), Parameter(whole(4) + 200)
    for parameter in (first, first, equal, first):
        assert_array_equal(compiled({(parameter, scaled): X}), total({(parameter, scaled): X}))
        first.value += 1
    monkeypatch.setitem(globals(), "RATE", 3.0)
    assert_array_equal(compiled({(first, scaled): X}), total({(first, scaled): X}))


def test_a_key_of_an_argument_may_be_updated():
    @jit
    def descend(gradients):
        for layer, gradient in gradients.items():
            layer.weight -= gradient

    layer = Layer()
    for _ in range(3):
        descend({layer: X})
    assert_array_equal(layer.weight, Layer().weight - 3 * X)


def test_attributes_of_the_jitted_function(in_numpy):
    @jit
    def step(x):
        step.count += 1
        return x * step.count + step.shift

    step.count = 0
    for count in range(1, 5):
        step.shift = whole(4)
        assert_array_equal(step(X), X * count + step.shift)
        assert step.count == count
    assert in_numpy() == 0


@pytest.mark.parametrize("wrap", [jit, functools.partial, np.errstate(all="ignore")])
def test_attributes_of_a_wrapper(wrap):
    wrapper = wrap(lambda x: x)
    wrapper.gain, wrapper.__shift__ = 1, 0
    check_changes(
        lambda x: wrapper(x) * wrapper.gain + wrapper.__shift__,
        lambda: setattr(wrapper, "gain", 2),
        lambda: setattr(wrapper, "__shift__", 5),
    )


def test_a_constructor_that_is_called_by_name(monkeypatch):
    class State:
        def __init__(self):
            self.rate = RATE

        def reset(self):
            self.__init__()

    state = State()
    restart = jit(lambda x: (state.reset(), x * state.rate)[1])
    for rate in (1.0, 3.0, 3.0, 4.0):
        monkeypatch.setitem(globals(), "RATE", rate)
        state.rate = 0.0
        assert_array_equal(restart(X), X * rate)
        assert state.rate == rate


class Up:
    def move(self, x):
        return x + 1


class Down:
    def move(self, x):
        return x - 1


def test_an_object_may_be_given_another_class():
    mover = Up()
    check_changes(lambda x: mover.move(x), lambda: setattr(mover, "__class__", Down))


def test_a_function_may_give_an_object_another_class():
    def make():
        mover = Up()

        def turn(x):
            mover.__class__ = Down if isinstance(mover, Up) else Up
            return mover.move(x)

        return turn, lambda: isinstance(mover, Up)

    check_stateful(make)


def test_each_call_appends_to_a_list_and_one_trace_serves_all(capsys, in_numpy):
    history = ["start"]

    @jit
    def record(x):
        print("traced")
        history.append(x.sum())
        history.append({"row": x[0] + 1, "note": "done"})

    expected = ["start"]
    for x in (X, X + 1, X * 2):
        record(x)
        expected += [x.sum(), {"row": x[0] + 1, "note": "done"}]
    np.testing.assert_equal(history, expected)
    assert capsys.readouterr().out.count("traced") == 1 and in_numpy() == 0


@pytest.mark.parametrize("way", ["also read", "through a class", "as text", "beside an obstacle"])
def test_other_ways_to_append_to_a_list(way):
    def make():
        history, counter = [], itertools.count()

        def append(x):
            history.append(x.sum())

        class Recorder:
            def append(self, x):
                append(x)

        recorder = Recorder()
        functions = {
            "also read": lambda x: (append(x), x * len(history)),
            "through a class": lambda x: recorder.append(x),
            "as text": lambda x: history.append(f"sum {x.sum()}, or {x.mean():.2f}"),
            "beside an obstacle": lambda x: history.append(x.sum() + next(counter)),
        }
        return functions[way], lambda: history

    check_stateful(make)


def test_the_text_of_an_array_that_is_stored():
    def make():
        history = []
        return lambda x: history.append(str(x.sum())), lambda: history

    check_stateful(make)


def test_an_except_clause_does_not_hide_that_numpy_needs_captured_elements():
    def function(x):
        try:
            return x * np.linalg.inv(matrix)[0, 0]
        except Exception:
            return x * 0

    matrix = np.eye(2) * 2
    check_changes(function, lambda: matrix.fill(0), lambda: np.fill_diagonal(matrix, 4))
