"""The steps of a random ONNX graph. Each makes a value from `x`, or None if it does not suit `x`.

Where onnxruntime departs from the specification, a step keeps away, and a comment says so.
"""

import numpy as np
from onnx import TensorProto

INT64_MAX = 2**63 - 1


def is_float(x):
    return x.dtype.kind == "f"


def is_ever_empty(x):
    return any(array.size == 0 for array in x.arrays)


def is_static(x, axis):
    return len(set(x.sizes(axis))) == 1


def any_axis(draft, x):
    return draft.random.randrange(-x.rank, x.rank)


def some_axes(draft, x):
    axes = draft.random.sample(range(x.rank), draft.random.randint(1, x.rank))
    return [axis - x.rank * draft.random.randint(0, 1) for axis in axes]


def with_axes(draft, op, x, axes, since, **attributes):
    """The axes are an operand from the opset `since` on, and an attribute before."""
    if draft.opset >= since:
        return draft.add(op, x, draft.integers(*axes), **attributes)
    return draft.add(op, x, axes=axes, **attributes)


def shape_of(draft, x):
    return draft.add("Shape", x)._replace(is_exact=True)


def size_of(draft, x, axis):
    """As exporters read a size: a list with one entry."""
    return draft.add("Gather", shape_of(draft, x), draft.integers(axis))


def formula(draft, size):
    """What pads and strided windows make of a size."""
    for _ in range(draft.random.randint(0, 2)):
        op = draft.random.choice(["Add", "Mul", "Div", "Mod"])
        size = draft.add(op, size, draft.integers(draft.random.choice([1, 2, 3, 7])))
    return size


def joined(draft, parts):
    return draft.add("Concat", *parts, axis=0)


def partner(draft, x):
    """An operand that broadcasts to `x`: a constant, or something computed from it."""
    if draft.random.random() < 0.4:
        return draft.add(draft.random.choice(["Neg", "Abs"]), x)
    shape = [
        draft.random.choice([1, x.sizes(axis)[0]]) if is_static(x, axis) else 1
        for axis in range(draft.random.randint(0, x.rank), x.rank)
    ]
    return draft.constant(draft.small_numbers(shape, x.dtype))


# Arithmetic


def smooth_function(draft, x):
    ops = ["Tanh", "Sigmoid", "Erf", "Sin", "Cos", "Atan", "Softplus", "Softsign", "Elu", "Selu"]
    ops += ["LeakyRelu", "HardSigmoid", "HardSwish", "Mish", "Gelu", "Celu", "Asinh", "Relu"]
    return draft.add(draft.random.choice(ops), x, exact=False)


def stepped_function(draft, x):
    ops = ["Floor", "Ceil", "Round", "Sign", "ThresholdedRelu"]
    return draft.add(draft.random.choice(ops), x) if x.is_exact else None


def binary(draft, x):
    op = draft.random.choice(["Add", "Sub", "Mul", "Min", "Max", "PRelu", "Sum", "Mean"])
    return draft.add(op, x, partner(draft, x))


def divide(draft, x):
    divisor = draft.constant(draft.random.choice([2, 3, -3, 5]), x.dtype)
    if not x.is_exact or draft.random.random() < 0.5:
        return draft.add("Div", x, divisor, exact=not is_float(x))
    return draft.add("Mod", x, divisor, fmod=int(is_float(x) or draft.random.random() < 0.5))


def power(draft, x):
    dtype = draft.random.choice([np.float32, np.int64, np.int32, np.float64])
    exponent = draft.constant(draft.random.randint(0, 4), dtype)
    return draft.add("Pow", x, exponent, exact=not is_float(x))


def choose(draft, x):
    if not x.is_exact:
        return None
    op = draft.random.choice(["Less", "Greater", "Equal", "LessOrEqual"])
    return draft.add("Where", draft.add(op, x, partner(draft, x)), partner(draft, x), x)


def clip(draft, x):
    low, high = (draft.constant(draft.small_numbers([], x.dtype)) for _ in range(2))
    return draft.add("Clip", x, draft.random.choice([low, None]), high)


def cast(draft, x):
    types = [TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.INT32, TensorProto.INT64]
    through = [TensorProto.BOOL, TensorProto.FLOAT16, TensorProto.INT16, *types]
    if not x.is_exact:
        return None
    narrowed = draft.add("Cast", x, to=draft.random.choice(through))
    return draft.add("Cast", narrowed, to=draft.random.choice([TensorProto.FLOAT] * 3 + types))


def quantize(draft, x):
    if not x.is_exact:
        return None
    scale = draft.constant(draft.random.choice([0.5, 1, 2, 1 / 64]), np.float32)
    zero = draft.constant(draft.random.randint(0, 127), draft.random.choice([np.int8, np.uint8]))
    return draft.add("DequantizeLinear", draft.add("QuantizeLinear", x, scale, zero), scale, zero)


# Movement


def transpose(draft, x):
    return draft.add("Transpose", x, perm=draft.random.sample(range(x.rank), x.rank))


def reshape(draft, x):
    """The sizes in any order, some of them merged, copied by a 0 or left to a -1."""
    random = draft.random
    sizes = [size_of(draft, x, axis) for axis in range(x.rank)]
    if random.random() < 0.5:
        random.shuffle(sizes)
    if len(sizes) > 1 and random.random() < 0.4:
        at = random.randrange(len(sizes) - 1)
        sizes[at : at + 2] = [draft.add("Mul", *sizes[at : at + 2])]
    if random.random() < 0.3:
        sizes.insert(random.randint(0, len(sizes)), draft.integers(random.choice([1, 2])))
    if random.random() < 0.6:
        sizes[random.randrange(len(sizes))] = draft.integers(random.choice([-1, -1, 0]))
    allows_zero = {"allowzero": 1} if draft.opset >= 14 and random.random() < 0.4 else {}
    shape = joined(draft, sizes)
    if allows_zero and any({0, -1} <= set(each) for each in shape.arrays):
        allows_zero = {}  # The specification forbids that, though onnxruntime may take it.
    return draft.add("Reshape", x, shape, **allows_zero)


def flatten(draft, x):
    return draft.add("Flatten", x, axis=draft.random.randint(-x.rank, x.rank))


def unsqueeze(draft, x):
    axis = draft.random.randint(-x.rank - 1, x.rank)
    return with_axes(draft, "Unsqueeze", x, [axis], since=13)


def squeeze(draft, x):
    ones = [axis for axis in range(x.rank) if set(x.sizes(axis)) == {1}]
    if ones and draft.random.random() < 0.6:
        return with_axes(draft, "Squeeze", x, [draft.random.choice(ones)], since=13)
    return draft.add("Squeeze", x, *[draft.integers()] * (draft.opset >= 13))


def slice_(draft, x):
    random = draft.random
    axis, step = any_axis(draft, x), random.choice([1, 1, 1, 2, 3, -1, -2])
    computed = formula(draft, size_of(draft, x, any_axis(draft, x)))
    # onnxruntime takes the largest integer for the end of a backward slice.
    far = [INT64_MAX, 2**31] if step > 0 else [-INT64_MAX]
    start, end = (draft.integers(random.choice([*range(-4, 5), *more])) for more in ([0], far * 5))
    start, end = random.choice([(start, end)] * 3 + [(computed, end), (start, computed)])
    result = draft.add("Slice", x, start, end, draft.integers(axis), draft.integers(step))
    return result if result.arrays[0].size else None


def pad(draft, x):
    mode = draft.random.choice(["constant", "constant", "edge", "reflect", "wrap"])
    if mode != "constant" and is_ever_empty(x):
        return None  # The specification has nothing to repeat, and onnxruntime invents zeros.
    amounts = [draft.integers(draft.random.choice([0, 0, 1, 2, 3])) for _ in range(2 * x.rank)]
    if mode == "constant":
        axis = draft.random.randrange(x.rank)
        seven = draft.integers(7)
        missing = draft.add("Sub", seven, draft.add("Mod", size_of(draft, x, axis), seven))
        cropped = draft.integers(-min(1, *x.sizes(axis)))
        amounts[x.rank + axis] = draft.random.choice([draft.add("Mod", missing, seven), cropped])
    fill = draft.constant(draft.small_numbers([], x.dtype))
    return draft.add("Pad", x, joined(draft, amounts), fill, mode=mode)


def concat(draft, x):
    parts = [x, draft.add("Neg", x), x][: draft.random.randint(2, 3)]
    return draft.add("Concat", *parts, axis=any_axis(draft, x))


def split(draft, x):
    axis = any_axis(draft, x)
    if draft.opset < 13:
        return draft.random.choice(draft.add("Split", x, axis=axis, results=2))
    whole = size_of(draft, x, axis)
    first = draft.add("Div", whole, draft.integers(draft.random.randint(2, 3)))
    sizes = joined(draft, [first, draft.add("Sub", whole, first)])
    return draft.add("Split", x, sizes, axis=axis, results=2)[1]


def tile(draft, x):
    return draft.add("Tile", x, draft.integers(*draft.random.choices([1, 1, 2, 3], k=x.rank)))


def expand(draft, x):
    leading = formula(draft, size_of(draft, x, any_axis(draft, x)))
    if is_ever_empty(x):
        return None
    return draft.add("Expand", x, joined(draft, [leading, draft.integers(*[1] * x.rank)]))


def gather(draft, x):
    axis = any_axis(draft, x)
    least = min(x.sizes(axis))
    if least == 0:
        return None
    indices = draft.numbers.integers(-least, least, draft.random.choice([(), (3,), (2, 2)]))
    return draft.add("Gather", x, draft.constant(indices), axis=axis)


def scatter(draft, x):
    axis = any_axis(draft, x)
    if not x.is_exact or is_ever_empty(x):
        return None
    shape = [min(x.sizes(each)) for each in range(x.rank)]
    indices = draft.constant(draft.numbers.integers(-shape[axis], shape[axis], shape))
    updates = draft.add("GatherElements", x, indices, axis=axis)
    reduction = draft.random.choice(["add", "min", "max"])
    return draft.add("ScatterElements", x, indices, updates, axis=axis, reduction=reduction)


def triangle(draft, x):
    offset = draft.constant(draft.random.randint(-2, 2), np.int64)
    return draft.add("Trilu", x, offset, upper=draft.random.randint(0, 1))


def rearrange_blocks(draft, x):
    if draft.random.random() < 0.5:
        return draft.add("SpaceToDepth", x, blocksize=2)
    return draft.add("DepthToSpace", x, blocksize=2, mode=draft.random.choice(["DCR", "CRD"]))


def add_range(draft, x):
    start, step = (draft.constant(each, np.int64) for each in (0, 1))
    end = draft.add("Gather", shape_of(draft, x), draft.constant(-1, np.int64))
    to = {"f4": TensorProto.FLOAT, "f8": TensorProto.DOUBLE, "i4": TensorProto.INT32}
    steps = draft.add("Range", start, end, step)
    return draft.add("Add", x, draft.add("Cast", steps, to=to.get(x.dtype.str[1:], 7)))


# Reductions


def reduce(draft, x):
    exact_ops = ["ReduceSum", "ReduceMax", "ReduceMin", "ReduceL1", "ReduceSumSquare"]
    op = draft.random.choice([*exact_ops, "ReduceMean", "ReduceL2", "ReduceLogSumExp"])
    if is_ever_empty(x) and (op != "ReduceSum" or draft.opset < 13):
        return None  # The older specifications leave these open.
    if op not in exact_ops and not is_float(x):
        return None
    since = 13 if op == "ReduceSum" else 18
    axes, keeps = some_axes(draft, x), draft.random.randint(0, 1)
    if is_ever_empty(x):
        axes = [axis % x.rank for axis in axes]  # Here onnxruntime ignores negative ones.
    return with_axes(draft, op, x, axes, since, exact=op in exact_ops, keepdims=keeps)


def arg_extreme(draft, x):
    if not x.is_exact or is_ever_empty(x):
        return None
    last = {"select_last_index": draft.random.randint(0, 1)} if draft.opset >= 12 else {}
    op = draft.random.choice(["ArgMax", "ArgMin"])
    return draft.add(op, x, axis=any_axis(draft, x), keepdims=draft.random.randint(0, 1), **last)


def top_k(draft, x):
    axis = any_axis(draft, x)
    if not x.is_exact or is_ever_empty(x):
        return None
    count = draft.integers(draft.random.randint(1, min(x.sizes(axis))))
    largest = draft.random.randint(0, 1)
    return draft.random.choice(draft.add("TopK", x, count, axis=axis, largest=largest, results=2))


def cumulative_sum(draft, x):
    flags = {name: draft.random.randint(0, 1) for name in ("exclusive", "reverse")}
    return draft.add("CumSum", x, draft.constant(any_axis(draft, x), np.int32), **flags)


def softmax(draft, x):
    op = draft.random.choice(["Softmax", "LogSoftmax"] + ["Hardmax"] * x.is_exact)
    return draft.add(op, x, axis=any_axis(draft, x), exact=False)


def normalize(draft, x):
    """The large epsilon keeps a row of nearly equal numbers from magnifying their rounding."""
    if x.rank > 2 and is_static(x, 1) and draft.random.random() < 0.7:
        channels = x.sizes(1)[:1]
        scale, bias, mean = (draft.constant(draft.small_numbers(channels, x.dtype)) for _ in "abc")
        if draft.random.random() < 0.5:
            return draft.add("InstanceNormalization", x, scale, bias, epsilon=0.1, exact=False)
        return draft.add(
            "BatchNormalization",
            x,
            scale,
            bias,
            mean,
            draft.add("Abs", mean),
            epsilon=0.1,
            exact=False,
        )
    if not is_static(x, -1):
        return None
    scale = draft.constant(draft.small_numbers(x.sizes(-1)[:1], x.dtype))
    return draft.add("LayerNormalization", x, scale, epsilon=0.1, exact=False)


# Products and windows. With a dynamic size of 0, a model with products refuses some reshapes.


def product(draft, x):
    if is_ever_empty(draft.input) or is_ever_empty(x):
        return None
    if x.rank > 1 and (not is_static(x, -1) or draft.random.random() < 0.4):
        order = [*range(x.rank - 2), x.rank - 1, x.rank - 2]
        return draft.add("MatMul", x, draft.add("Transpose", x, perm=order))
    shape = [x.sizes(-1)[0], *draft.random.choice([[], [1], [5], [16]])]
    return draft.add("MatMul", x, draft.constant(draft.small_numbers(shape, x.dtype)))


def window_attributes(draft, count, dilates):
    random = draft.random
    window = random.choices([1, 2, 3, 3, 5], k=count)
    attributes = {"kernel_shape": window, "strides": random.choices([1, 1, 2, 3], k=count)}
    if random.random() < 0.3:
        # onnxruntime crops where a stride is longer than the window.
        attributes["strides"] = list(map(min, window, attributes["strides"]))
        return attributes | {"auto_pad": random.choice(["SAME_UPPER", "SAME_LOWER"])}
    if dilates and random.random() < 0.3:
        attributes["dilations"] = random.choices([1, 2], k=count)
    return attributes | {"pads": [random.randint(0, size // 2) for size in window * 2]}


def convolution(draft, x):
    if x.rank < 3 or not is_static(x, 1) or is_ever_empty(draft.input) or is_ever_empty(x):
        return None
    channels = x.sizes(1)[0]
    group = draft.random.choice([1, 1, channels])
    attributes = window_attributes(draft, x.rank - 2, dilates=True)
    op = draft.random.choice(["Conv", "Conv", "ConvTranspose"])
    leading = [2 * group, channels // group] if op == "Conv" else [channels, 2]
    weights = draft.small_numbers(leading + attributes["kernel_shape"], x.dtype)
    bias = draft.constant(draft.small_numbers([2 * group], x.dtype))
    return draft.add(op, x, draft.constant(weights), bias, group=group, **attributes)


def pool(draft, x):
    if x.rank < 3 or is_ever_empty(x):
        return None
    op = draft.random.choice(["MaxPool", "AveragePool", "LpPool", "GlobalAveragePool"])
    if op == "GlobalAveragePool":
        return draft.add(op, x, exact=False)
    attributes = window_attributes(draft, x.rank - 2, dilates=op == "MaxPool" or draft.opset >= 19)
    if "pads" in attributes and op != "LpPool":
        attributes["ceil_mode"] = draft.random.randint(0, 1)
    if op == "AveragePool":
        attributes["count_include_pad"] = draft.random.randint(0, 1)
    result = draft.add(op, x, exact=op == "MaxPool", **attributes)
    return None if is_ever_empty(result) else result


def resize(draft, x):
    random = draft.random
    if x.rank not in (2, 4) or is_ever_empty(x):
        return None
    mode = random.choice(["nearest", "nearest", "linear", "cubic"] if is_float(x) else ["nearest"])
    alignments = ["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"]
    attributes = {
        "mode": mode,
        "coordinate_transformation_mode": random.choice(alignments),
        "nearest_mode": random.choice(["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]),
        "exact": mode == "nearest",
    }
    none = draft.constant([], np.float32) if draft.opset < 13 else None
    if random.random() < 0.5:
        scales = [1] * (x.rank - 2) + random.choices([1, 2, 3, 0.5, 0.7, 1 / 3, 1.2, 1.5], k=2)
        result = draft.add("Resize", x, none, draft.constant(scales, np.float32), **attributes)
    else:
        sizes = [size_of(draft, x, axis) for axis in range(x.rank)]
        sizes[-2:] = [formula(draft, size) for size in sizes[-2:]]
        result = draft.add("Resize", x, none, none, joined(draft, sizes), **attributes)
    return None if is_ever_empty(result) else result


def needing_an_axis(step):
    return lambda draft, x: step(draft, x) if x.rank else None


STEPS = [smooth_function, stepped_function, binary, binary, divide, power, choose, clip, cast]
STEPS += [quantize, unsqueeze]
STEPS += map(
    needing_an_axis,
    [
        *(transpose, transpose, reshape, reshape, reshape, flatten, squeeze, slice_, slice_, pad),
        *(pad, concat, split, tile, expand, gather, scatter, triangle, rearrange_blocks, add_range),
        *(reduce, reduce, arg_extreme, top_k, cumulative_sum, softmax, normalize, product),
        *(convolution, convolution, pool, pool, pool, resize, resize, resize),
    ],
)
