"""onnxruntime's attention ops. Each must become flash attention."""

import numpy as np
import pytest
from onnx import TensorProto, helper

import frit
from onnx_contrib import Input, Node, assert_same, streamed_kernels
from onnx_llama import rotation_tables
from random_onnx import declared, session_of
from test_onnx import floats
from test_onnx_contrib_quantized import quantized, scales_of, small_weights

HEADS, SHARED, HEAD = 4, 2, 16
WIDTH = HEADS * HEAD
TOKENS = Input(["b", "n", WIDTH])
SIZES = [
    {"b": b, "n": n, "past": past, "total": past + n, "bounds": 2 * b}
    for b, n, past in [(2, 9, 0), (1, 1, 5), (3, 70, 30)]
]
PAST = Input([2, "b", HEADS, "past", HEAD])


def check(node, *calls, kernels, **options):
    node.check(*calls, kernels=kernels, **options)
    assert streamed_kernels(node.graph()) == 1


def mask(*shape, below=2):
    return Input(list(shape), np.int32, below)


def with_first_key_seen(call, position, length="n"):
    """A row of nothing but padding has scores near -10000, which keep few digits."""
    seen = mask("b", length).draw(call, np.random.default_rng(0))
    seen[:, 0] = 1
    return call | {f"x{position}": seen}


def projection(width=3 * WIDTH):
    return TOKENS, floats(WIDTH, width) / 8, floats(width)


def test_attention_with_a_mask_and_a_bias():
    operands = *projection(160), mask("b", "n"), None, Input([1, HEADS, "n", "n"])
    node = Node("Attention", *operands, num_heads=HEADS, qkv_hidden_sizes=[64, 64, 32], scale=0.2)
    check(node, *(with_first_key_seen(call, 3) for call in SIZES), kernels=2)


@pytest.mark.parametrize(
    "padding", [mask("b", below=9), mask("bounds", below=9), mask("b", "n", "n")]
)
def test_padding_only_lowers_scores(padding):
    node = Node("Attention", *projection(), padding, num_heads=HEADS, mask_filter_value=-3.0)
    check(node, *SIZES, kernels=3)


def test_attention_with_a_past():
    operands = *projection(), mask("b", "total"), PAST
    node = Node("Attention", *operands, num_heads=HEADS, unidirectional=1, outputs=["y", "present"])
    check(node, *(with_first_key_seen(call, 3, "total") for call in SIZES), kernels=3)


def test_quantized_attention():
    x, scale, zero = quantized(["b", "n", WIDTH], 0.01)
    weights = small_weights(WIDTH, 3 * WIDTH), floats(3 * WIDTH)
    operands = x, *weights, scale, scales_of(3 * WIDTH), None, zero, None, PAST
    node = Node(
        "QAttention", *operands, num_heads=HEADS, unidirectional=1, outputs=["y", "present"]
    )
    check(node, *SIZES, kernels=3)


def test_cross_attention():
    keys, values = Input(["b", "total", WIDTH]), Input(["b", "total", 32])
    operands = TOKENS, keys, values, floats(160), mask("b", "total"), Input(["b", 1, "n", "total"])
    node = Node("MultiHeadAttention", *operands, num_heads=HEADS)
    check(node, *(with_first_key_seen(call, 4, "total") for call in SIZES), kernels=1)
    kept = Input(["b", HEADS, "total", HEAD])
    node = Node("MultiHeadAttention", TOKENS, kept, kept, floats(3 * WIDTH), num_heads=HEADS)
    check(node, *SIZES, kernels=1)


def test_multi_head_attention_with_a_past():
    past = Input(["b", HEADS, "past", HEAD])
    operands = TOKENS, TOKENS, TOKENS, floats(3 * WIDTH), None, None, past, past
    outputs = ["y", "keys", "values"]
    node = Node("MultiHeadAttention", *operands, num_heads=HEADS, unidirectional=1, outputs=outputs)
    check(node, *SIZES, kernels=3)


@pytest.mark.parametrize("roles", [2, 3])
def test_packed_multi_head_attention(roles):
    """onnxruntime takes these only on GPUs, so it gets them apart."""
    apart = session_of(Node("MultiHeadAttention", *[TOKENS] * 3, num_heads=HEADS).model)

    def reference(*inputs):
        *query, packed = inputs
        parts = [x.reshape(*x.shape[:2], WIDTH) for x in np.moveaxis(packed, 3, 0)]
        return apart.run(None, {f"x{k}": x for k, x in enumerate(query + parts)})

    operands = [TOKENS] * (3 - roles) + [Input(["b", "n", HEADS, roles, HEAD])]
    node = Node("MultiHeadAttention", *operands, num_heads=HEADS)
    check(node, *SIZES, kernels=1, reference=reference)


@pytest.mark.parametrize(
    ("shape", "positions", "width", "attributes"),
    [
        (["b", "n", WIDTH], ["b", "n"], HEAD, {}),
        (["b", "n", WIDTH], [1], 8, {"num_heads": HEADS, "rotary_embedding_dim": 8}),
        (["b", HEADS, "n", HEAD], ["b", "n"], HEAD, {"interleaved": 1}),
    ],
)
def test_rotary_embedding(shape, positions, width, attributes):
    operands = Input(shape), Input(positions, np.int64, 99), *rotation_tables(width)
    Node("RotaryEmbedding", *operands, **attributes).check(*SIZES, kernels=1)


def group_query(*more, packed=False, cached=True, dtype=np.float32, **attributes):
    """The total length is that of an input "mask", as in exported models."""
    widths = [WIDTH + 2 * SHARED * HEAD, 0, 0] if packed else [WIDTH, SHARED * HEAD, SHARED * HEAD]
    new = [Input(["b", "n", width], dtype) if width else None for width in widths]
    past = Input(["b", SHARED, "past", HEAD], dtype) if cached else None
    operands = *new, past, past, mask("b"), mask(), *more
    heads = {"num_heads": HEADS, "kv_num_heads": SHARED}
    node = Node("GroupQueryAttention", *operands, outputs=["y", "k", "v"], **heads | attributes)
    graph = node.model.graph
    graph.node.insert(0, helper.make_node("Size", ["mask"], ["size"]))
    graph.node.insert(1, helper.make_node("Cast", ["size"], ["x6"], to=TensorProto.INT32))
    graph.input.remove(next(each for each in graph.input if each.name == "x6"))
    graph.input.append(declared("mask", np.dtype(np.int32), ["total"]))
    del node.inputs["x6"]
    node.inputs["mask"] = mask("total")
    return node


def step(length, past, counts, total=None):
    """`counts` has the number of keys in each row of the batch after the step."""
    sizes = {"b": len(counts), "n": length, "past": past, "total": total or max(counts)}
    return sizes | {"x5": np.int32(counts) - 1}


PROMPTS = [step(9, 0, [9, 4]), step(70, 0, [70])]
GROWING = [*PROMPTS, step(1, 40, [41, 41]), step(5, 8, [13])]
RAGGED = [step(1, 9, [10, 3]), step(2, 9, [7], total=11)]
ROOMY = [step(9, 32, [9, 4]), step(1, 32, [10, 3]), step(3, 32, [32]), step(1, 32, [7], total=32)]
TABLES = rotation_tables(HEAD)


def check_group_query(node, calls, kernels, tolerance=2e-5):
    """What a cache holds after a row's last key is not defined."""
    program, session = frit.Executable(node.graph()), session_of(node.model)
    for call in calls:
        inputs = node.draw(call)
        counts = inputs["x5"] + 1
        actual, expected = [np.array(x) for x in program(**inputs)], session.run(None, inputs)
        for cache in actual[1:] + expected[1:]:
            for row, count in zip(cache, counts, strict=True):
                row[:, count:] = 0
        assert_same(actual, expected, tolerance)
    assert (program.kernel_count, streamed_kernels(node.graph())) == (kernels, 1)


@pytest.mark.parametrize(
    "node",
    [
        group_query(),
        group_query(*TABLES, packed=True, do_rotary=1, local_window_size=6, scale=0.4),
        group_query(*TABLES, do_rotary=1, rotary_interleaved=1, softcap=2.0, smooth_softmax=1),
        group_query(None, None, None, Input([1, HEADS, "n", "total"]), floats(HEADS), softcap=2.0),
        group_query(*TABLES, Input(["b", "n"], np.int64, 99), do_rotary=1, causal=0),
    ],
    ids=["plain", "window", "smooth", "sinks", "positions"],
)
def test_group_query_attention_with_either_kind_of_cache(node):
    check_group_query(node, GROWING + RAGGED + ROOMY, kernels=5)


def test_group_query_attention_without_a_past():
    check_group_query(group_query(cached=False), PROMPTS, kernels=3)


def test_group_query_attention_of_halves():
    node = group_query(*np.float16(TABLES), do_rotary=1, dtype=np.float16)
    check_group_query(node, GROWING, kernels=5, tolerance=3e-3)


def test_a_total_length_that_is_an_input():
    new, past = Input([1, "n", WIDTH]), Input([1, HEADS, "past", HEAD])
    operands = new, new, new, past, past, mask(1), mask()
    heads = {"num_heads": HEADS, "kv_num_heads": HEADS}
    node = Node("GroupQueryAttention", *operands, outputs=["y", "k", "v"], **heads)
    model, session = frit.onnx.Model(node.model.SerializeToString()), session_of(node.model)
    for call in step(5, 0, [5]), step(1, 5, [6]):
        inputs = node.draw(call | {"x6": np.array(call["total"], np.int32)})
        assert_same(model(**inputs), session.run(None, inputs), 2e-5)


def test_lengths_that_contradict_each_other_fail_the_run():
    node = group_query()
    program = frit.Executable(node.graph())
    for call, message in [
        (step(1, 3, [6]), "only past past and n new keys"),
        (step(4, 9, [2]), "there are n new keys"),
        (step(1, 9, [5], total=3), "index 4"),
        (step(1, 9, [0], total=3), "index -1"),
    ]:
        with pytest.raises(frit.Error, match=message):
            program(**node.draw(call))


@pytest.mark.parametrize(
    ("node", "message"),
    [
        (group_query(sliding_window_cache=1), "'sliding_window_cache' is only supported as 0"),
        (group_query(k_quant_type="PER_TENSOR"), "'k_quant_type' is 'PER_TENSOR'"),
        (group_query(*[None] * 7, *floats(2, HEAD)), "'q_norm_weight' is not supported"),
        (group_query(kv_num_heads=0), "'kv_num_heads' is 0"),
        (group_query(do_rotary=1), "input 7 is missing"),
        (Node("Attention", *projection(), num_heads=5), "64 elements do not form 5 heads"),
        (Node("Attention", *projection(), mask(1, 1, 9, 9), num_heads=4), "a mask of the shape"),
        (Node("Attention", *projection(), num_heads=4, do_rotary=1), "'do_rotary'"),
        (Node("MultiHeadAttention", TOKENS, num_heads=4), "input 1 is missing"),
    ],
)
def test_refusals(node, message):
    with pytest.raises(frit.Error, match=message):
        node.graph()
