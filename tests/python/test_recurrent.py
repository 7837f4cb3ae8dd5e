"""LSTM, GRU and RNN, against onnxruntime and PyTorch."""

import io

import numpy as np
import onnx
import pytest
import torch
from onnx import helper
from onnx.reference import ReferenceEvaluator

import frit
from harness import engine
from onnx_harness import check_model, check_reference, compile_model, one_node

GATES = {"LSTM": 4, "GRU": 3, "RNN": 1}
SIZE, HIDDEN = 6, 20
F32 = np.float32


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(F32)


def weights(op, directions):
    rows = GATES[op] * HIDDEN
    shapes = [(rows, SIZE), (rows, HIDDEN), (2 * rows,)]
    return [0.3 * normal(directions, *shape) for shape in shapes]


def layer(op, direction="forward", steps="steps", lengths=False, more=(), **attributes):
    """A model whose inputs are the sequence, perhaps its lengths, and the first states."""
    directions = 2 if direction == "bidirectional" else 1
    states = [[F32, directions, "batch", HIDDEN]] * (2 if op == "LSTM" else 1)
    operands = [[F32, steps, "batch", SIZE], *weights(op, directions)]
    operands += [[np.int32, "batch"] if lengths else None, *states, *more]
    return one_node(
        op, operands, 1 + len(states), direction=direction, hidden_size=HIDDEN, **attributes
    )


def call(model, steps, batch, lengths=None):
    inputs = [normal(steps, batch, SIZE)] + ([] if lengths is None else [np.int32(lengths)])
    for state in model.graph.input[len(inputs) :]:
        directions = state.type.tensor_type.shape.dim[0].dim_value
        inputs.append(normal(directions, batch, HIDDEN, seed=len(inputs)))
    return inputs


def kernels_in_loops(model):
    graph = frit.onnx.Model(model.SerializeToString()).graph()
    return sum(bool(kernel.get("within")) for kernel in graph.explain()["kernels"])


@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
@pytest.mark.parametrize(
    ("op", "one_way", "both_ways"), [("LSTM", 9, 13), ("GRU", 8, 12), ("RNN", 7, 10)]
)
def test_directions_and_lengths(op, one_way, both_ways, direction):
    model = layer(op, direction, lengths=True)
    calls = call(model, 5, 4, [5, 0, 2, 1]), call(model, 1, 1, [1]), call(model, 7, 2, [3, 4])
    assert check_model(model, *calls) == (both_ways if direction == "bidirectional" else one_way)


@pytest.mark.parametrize(
    ("op", "attributes", "kernels"),
    [("LSTM", {}, 1), ("GRU", {"linear_before_reset": 1}, 1), ("GRU", {}, 2), ("RNN", {}, 1)],
)
def test_kernels_of_a_step(op, attributes, kernels):
    model = layer(op, **attributes)
    check_model(model, call(model, 9, 1), call(model, 3, 17))
    assert kernels_in_loops(model) == kernels
    assert kernels_in_loops(layer(op, lengths=True, **attributes)) == kernels


def test_weights_that_are_computed_from_constants_are_prepared_once():
    model = layer("LSTM")
    kernels = check_model(model, call(model, 2, 2))
    model.graph.node[0].input[2] = "reordered"
    halves = helper.make_node("Split", ["in2"], ["first", "second"], axis=1, num_outputs=2)
    joined = helper.make_node("Concat", ["second", "first"], ["reordered"], axis=1)
    for node in joined, halves:
        model.graph.node.insert(0, node)
    assert check_model(model, call(model, 4, 1), call(model, 2, 9)) == kernels


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float16, 1e-3), (np.float64, 1e-13)])
def test_other_floats(dtype, tolerance):
    def run(kind, runner):
        given = [
            each.astype(dtype).astype(kind) for each in [normal(40, 2, SIZE), *weights("LSTM", 1)]
        ]
        model = one_node("LSTM", [[kind, "steps", 2, SIZE], *given[1:]], hidden_size=HIDDEN)
        return runner(model, given[0])

    actual = run(dtype, lambda model, x: compile_model(model)(x))
    expected = run(float, lambda model, x: ReferenceEvaluator(model).run(None, {"in0": x})[0])
    np.testing.assert_allclose(actual, expected.astype(dtype), 0, tolerance, strict=True)


def test_one_step_needs_no_loop():
    model = layer("LSTM", steps=1)
    assert check_model(model, call(model, 1, 1), call(model, 1, 5)) == 2
    assert kernels_in_loops(model) == 0


@pytest.mark.parametrize("op", GATES)
@pytest.mark.parametrize("steps", [0, "steps"])
def test_an_empty_sequence_gives_zeros(op, steps):
    model = layer(op, "bidirectional", steps)
    every, *last = compile_model(model)(*call(model, 0, 3))
    assert every.shape == (0, 2, 3, HIDDEN)
    for state in last:
        np.testing.assert_array_equal(state, np.zeros((2, 3, HIDDEN), F32), strict=True)


@pytest.mark.parametrize(
    ("op", "attributes"),
    [
        ("LSTM", {"clip": 0.4, "more": [normal(2, 3 * HIDDEN)]}),
        ("LSTM", {"input_forget": 1, "more": [normal(2, 3 * HIDDEN)]}),
        (
            "LSTM",
            {
                "activations": ["HardSigmoid", "Elu", "Softsign", "tanh", "ScaledTanh", "Affine"],
                "activation_alpha": [0.3, 0.8, 0.9, 0.5],
                "activation_beta": [0.4, 1.2, 0.1],
            },
        ),
        ("GRU", {"clip": 0.4, "linear_before_reset": 1}),
        ("GRU", {"activations": ["HardSigmoid", "LeakyRelu", "Sigmoid", "Softplus"]}),
        ("RNN", {"activations": ["Relu", "ThresholdedRelu"], "activation_alpha": [0.1]}),
        ("RNN", {"clip": 0.4}),
    ],
)
def test_attributes(op, attributes):
    model = layer(op, "bidirectional", **attributes)
    check_model(model, call(model, 4, 3))


@pytest.mark.parametrize("op", GATES)
def test_batch_first_with_weights_as_inputs(op):
    given = weights(op, 1)
    operands = [[F32, "batch", "steps", SIZE], *([F32, *each.shape] for each in given)]
    model = one_node(op, operands, 2, layout=1, hidden_size=HIDDEN)
    check_reference(model, [normal(3, 5, SIZE), *given], [normal(1, 2, SIZE), *given])


@pytest.mark.parametrize("op", ["LSTM", "GRU"])
def test_on_a_simulated_gpu(op):
    model = layer(op, "bidirectional", lengths=True)
    check_model(model, call(model, 3, 2, [3, 1]), where="sim:sm_90")


@pytest.mark.parametrize(("dtype", "by_column"), [(np.int8, True), (np.uint8, False)])
def test_dynamically_quantized_lstm(dtype, by_column):
    rng, rows = np.random.default_rng(0), 4 * HIDDEN
    zero = 0 if dtype == np.int8 else 64
    matrices = [(zero + rng.integers(-60, 60, (2, k, rows))).astype(dtype) for k in (SIZE, HIDDEN)]
    shape = (2, rows) if by_column else (2,)
    scaling = [rng.uniform(0.002, 0.006, shape).astype(F32), np.full(shape, zero, dtype)]
    operands = [[F32, "steps", 1, SIZE], *matrices, normal(2, 2 * rows), *[None] * 4, *scaling * 2]
    attributes = {"domain": "com.microsoft", "direction": "bidirectional", "hidden_size": HIDDEN}
    model = one_node("DynamicQuantizeLSTM", operands, 3, **attributes)
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    assert check_model(model, [normal(1, 1, SIZE)], [normal(6, 1, SIZE)]) == 12


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("kind", "kernels"), [(torch.nn.LSTM, 16), (torch.nn.GRU, 15)])
def test_two_bidirectional_layers_from_pytorch(kind, kernels):
    torch.manual_seed(0)
    module, file = kind(SIZE, HIDDEN, 2, batch_first=True, bidirectional=True), io.BytesIO()
    torch.onnx.export(
        module,
        (torch.zeros(1, 3, SIZE),),
        file,
        input_names=["x"],
        dynamic_axes={"x": {0: "batch", 1: "steps"}},
        dynamo=False,
    )
    calls = [[normal(batch, steps, SIZE)] for batch, steps in [(1, 1), (1, 30), (5, 7)]]
    assert check_model(onnx.load_from_string(file.getvalue()), *calls) == kernels


@pytest.mark.parametrize(
    ("kind", "order"),
    [(torch.nn.LSTM, [0, 3, 1, 2]), (torch.nn.GRU, [1, 0, 2]), (torch.nn.RNN, [0])],
)
def test_the_ops_by_name(kind, order):
    torch.manual_seed(0)
    module, x = kind(SIZE, HIDDEN), normal(5, 3, SIZE)
    states = [normal(3, HIDDEN, seed=seed) for seed in range(2 if kind is torch.nn.LSTM else 1)]
    reordered = [
        torch.cat([each.detach().chunk(len(order))[gate] for gate in order]).numpy()
        for each in module.parameters()
    ]
    first = [torch.tensor(state)[None] for state in states]
    expected = module(torch.tensor(x).flip(0), first if len(first) == 2 else first[0])[0].flip(0)
    graph, arrays = frit.Graph(), [x, *states, *reordered]
    operands = [graph.input(f"x{k}", "f32", each.shape) for k, each in enumerate(arrays)]
    graph.output("y", graph.apply(kind.__name__.lower(), *operands, reverse=True)[0])
    np.testing.assert_allclose(
        frit.Executable(graph, engine())(*arrays), expected.detach(), 1e-5, 1e-5
    )


@pytest.mark.parametrize("length", [-1, 4])
def test_a_length_out_of_range_fails_the_run(length):
    model = layer("GRU", lengths=True)
    with pytest.raises(frit.Error, match="the length of a sequence is not between 0 and steps"):
        compile_model(model)(*call(model, 3, 2, [1, length]))


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"activations": ["Sigmoid", "Tanh"]}, "there are 2 activations instead of 3"),
        ({"activations": ["Sigmoid", "Tanh", "Det"]}, "the activation 'Det' is not supported"),
        ({"activations": ["Sigmoid", "Tanh", "Affine"]}, "Affine needs an alpha and a beta"),
        ({"clip": -1.0}, "'clip' is -1, not positive"),
        ({"more": [normal(2, 3 * HIDDEN)]}, "sizes 2 and 1 differ"),
        ({"more": [normal(1, HIDDEN)]}, "does not hold 20 elements"),
    ],
)
def test_bad_nodes_are_refused(attributes, message):
    with pytest.raises(frit.Error, match=f"LSTM node .*{message}"):
        compile_model(layer("LSTM", **attributes))
