"""The steps of a random ONNX graph that decide at run time. Their subgraphs hold any steps."""

import numpy as np
from onnx import TensorProto, helper

from random_onnx_steps import any_axis, is_ever_empty, joined, needing_an_axis, shape_of, size_of

MOST_ITERATIONS = 3


def small_count(draft, x):
    """A number from 0 to `MOST_ITERATIONS`: a constant, or one that the sizes or the data give."""
    source = draft.random.choice(["constant", "sizes", "data", "data"])
    if source == "constant":
        return draft.constant(draft.random.randint(0, MOST_ITERATIONS), np.int64)
    if source == "data" and x.is_exact:
        flat = draft.add("Reshape", x, draft.integers(-1))
        hits = draft.add("NonZero", draft.add("Greater", flat, draft.constant(0, x.dtype)))
        number = draft.add("Size", hits)
    else:
        number = draft.add("Size", x)._replace(is_exact=True)
    return draft.add("Mod", number, draft.constant(MOST_ITERATIONS + 1, np.int64))


def condition(draft, x):
    return draft.add("Less", small_count(draft, x), draft.constant(2, np.int64))


def like(draft, x):
    """A few steps from `x` that keep its rank and its type. Its sizes may change."""
    for _ in range(draft.random.randint(1, 3)):
        x = draft.step(x, accepts=lambda y, x=x: (y.rank, y.dtype) == (x.rank, x.dtype)) or x
    return x


def branch(draft, x):
    flag = condition(draft, x)
    arms, is_exact = {}, True
    for name in ("then_branch", "else_branch"):
        start = len(draft.nodes)
        result = like(draft, x)
        arms[name] = draft.subgraph(start, [], [result])
        is_exact &= result.is_exact
    return draft.add("If", flag, exact=is_exact, **arms)


def loop(draft, x):
    """It gives the carried value, or the stack of those that the iterations took."""
    random = draft.random
    count, flag = small_count(draft, x), random.choice([None, None, condition(draft, x)])
    start = len(draft.nodes)
    counter = draft.parameter(draft.constant(0, np.int64))
    goes_on = draft.parameter(draft.constant(True))
    carried = draft.parameter(x._replace(is_exact=x.is_exact and random.random() < 0.7))
    result = carried
    if random.random() < 0.5:
        result = draft.add("Add", result, draft.add("Cast", counter, to=type_of(x)))
    if random.random() < 0.3:
        result = draft.add("Sub", result, x)
    result = like(draft, result)
    if carried.is_exact and not result.is_exact:
        return None
    holds = condition(draft, result) if flag and random.random() < 0.5 else goes_on
    body = draft.subgraph(
        start, [counter, goes_on, carried], [holds, result, carried][: random.randint(2, 3)]
    )
    results = draft.add(
        "Loop", count, flag, x, body=body, exact=result.is_exact, results=len(body.output) - 1
    )
    if len(body.output) == 2:
        return results
    # onnxruntime stacks entries of different shapes, and does not know the shape if there is none.
    keeps_shape = all(result.sizes(axis) == x.sizes(axis) for axis in range(x.rank))
    return results[1] if keeps_shape and all(results[1].sizes(0)) else None


def scan(draft, x):
    random = draft.random
    axis = any_axis(draft, x)
    if is_ever_empty(x):  # onnxruntime crashes.
        return None
    first = draft.add("Gather", x, draft.constant(0, np.int64), axis=axis)
    start = len(draft.nodes)
    state, entry = draft.parameter(first), draft.parameter(first)
    state_after = draft.add("Max", draft.add("Neg", state), entry)
    result = draft.step(state_after) or state_after
    if is_ever_empty(result):
        return None
    results = draft.add(
        "Scan",
        first,
        x,
        body=draft.subgraph(start, [state, entry], [state_after, result]),
        num_scan_inputs=1,
        scan_input_axes=[axis],
        scan_input_directions=[random.randint(0, 1)],
        scan_output_axes=[random.randint(0, result.rank)],
        scan_output_directions=[random.randint(0, 1)],
        exact=result.is_exact,
        results=2,
    )
    return results[1]


def select_rows(draft, x):
    """How many there are depends on the data. It is often 0 or 1."""
    if not x.is_exact:
        return None
    axis = any_axis(draft, x)
    flat = draft.add("Reshape", x, draft.integers(-1))
    row = draft.add("Slice", flat, draft.integers(0), size_of(draft, x, axis))
    is_kept = draft.add("Greater", row, draft.constant(draft.random.choice([-1, 0, 2]), x.dtype))
    if draft.random.random() < 0.3:
        return draft.add("Compress", x, is_kept, axis=axis)
    hits = draft.add("Gather", draft.add("NonZero", is_kept), draft.constant(0, np.int64))
    return draft.add("Gather", x, hits, axis=axis)


def reshape_at_run_time(draft, x):
    """Only the run knows that a size is 0 or -1."""
    count = draft.add("Cast", small_count(draft, x), to=TensorProto.FLOAT)
    nothing = draft.add("Cast", draft.add("Sin", count), to=TensorProto.INT64)._replace(
        is_exact=True
    )
    sizes = [size_of(draft, x, axis) for axis in range(x.rank)]
    for number in (0, -1):
        sizes[draft.random.randrange(x.rank)] = draft.integers(number)
    sizes += [draft.integers(1)] * draft.random.randint(0, 1)
    return draft.add("Reshape", x, draft.add("Add", joined(draft, sizes), nothing))


def broadcast_at_run_time(draft, x):
    """Only the run knows whether an operand has one entry along an axis, or all."""
    axis = any_axis(draft, x)
    is_one = draft.add("Cast", condition(draft, x), to=TensorProto.INT64)
    end = draft.add("Sub", draft.integers(1000), draft.add("Mul", is_one, draft.integers(999)))
    part = draft.add("Slice", x, draft.integers(0), end, draft.integers(axis))
    if draft.random.random() < 0.3:
        return draft.add("Expand", part, shape_of(draft, x))
    return draft.add(draft.random.choice(["Add", "Max"]), *draft.random.sample([part, x], 2))


def type_of(x):
    return helper.np_dtype_to_tensor_dtype(x.dtype)


CONTROL_STEPS = [branch, branch, loop, loop, loop]
CONTROL_STEPS += map(
    needing_an_axis, [scan, select_rows, select_rows, reshape_at_run_time, broadcast_at_run_time]
)
