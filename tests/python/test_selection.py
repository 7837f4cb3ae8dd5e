"""The ops that keep as many elements as the data says, against onnxruntime and NumPy."""

import numpy as np
import onnx.parser
import pytest

import frit
from harness import engine
from onnx_harness import check_model, compile_model, one_node

F32 = np.float32


def few_values(*shape, dtype=F32):
    return np.random.default_rng(shape).integers(-1, 2, shape).astype(dtype)


def by_name(op, *arrays, **attributes):
    graph = frit.Graph()
    operands = [graph.input(f"x{k}", x.dtype, x.shape) for k, x in enumerate(arrays)]
    results = graph.apply(op, *operands, **attributes)
    for k, result in enumerate(results if isinstance(results, tuple | list) else [results]):
        graph.output(f"y{k}", result)
    return frit.Executable(graph, engine())(*arrays)


@pytest.mark.parametrize(("where", "kernels"), [(None, 5), ("sim:sm_90", 7)])
def test_nonzero(where, kernels):
    model = one_node("NonZero", [[F32, "a", 3, "b"]])
    special = F32([np.nan, -0.0, np.inf]).reshape(1, 3, 1)
    calls = few_values(4, 3, 70), few_values(0, 3, 2), np.zeros((2, 3, 2), F32), special
    assert check_model(model, *([x] for x in calls), where=where) == kernels


@pytest.mark.parametrize("x", [F32(0), F32(2), few_values(0), few_values(1), few_values(2, 9)])
def test_nonzero_of_static_shapes(x):
    np.testing.assert_array_equal(by_name("nonzero", np.asarray(x)), np.argwhere(x), strict=True)


def test_one_mask_is_measured_once():
    model = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["": 20]>
        twice (bool[n] mask, float[n] x) => (int64[1, a] where, float[b] kept) {
            first = NonZero(mask)
            second = NonZero(mask)
            where = Add(first, second)
            kept = Compress(x, mask)
        }""")
    assert check_model(model, [few_values(50) > 0, few_values(50)]) == 5
    assert str(frit.onnx.Model(model.SerializeToString()).graph()).count("measure") == 1


@pytest.mark.parametrize("axis", [{}, {"axis": 0}, {"axis": -1}])
def test_compress(axis):
    model = one_node("Compress", [[F32, "a", "b"], [bool, "c"]], **axis)
    calls = [[few_values(9, 11), few_values(length) > 0] for length in (9, 4, 0)]
    assert check_model(model, *calls) == 5


def test_a_condition_that_holds_past_the_end_fails_the_run():
    with pytest.raises(frit.Error, match="out of range"):
        by_name("compress", few_values(2), np.ones(3, bool), axis=0)


def test_masked_select_broadcasts():
    x, mask = few_values(5, 7), few_values(7) > 0
    np.testing.assert_array_equal(by_name("masked_select", x, mask), x[:, mask].ravel())


@pytest.mark.parametrize("is_sorted", [0, 1])
@pytest.mark.parametrize("axis", [{}, {"axis": 0}, {"axis": -2}])
def test_unique(axis, is_sorted):
    model = one_node("Unique", [[F32, "a", "b", 2]], 4, sorted=is_sorted, **axis)
    calls = [[few_values(a, b, 2)] for a, b in [(40, 2), (1, 30), (1, 1)]]
    assert check_model(model, *calls) == 8 + (4 if axis else 0) + (0 if is_sorted else 4)


def test_unique_on_a_simulated_gpu():
    model = one_node("Unique", [[np.int64, "n", 2]], 4, sorted=0, axis=0)
    check_model(model, [few_values(30, 2, dtype=np.int64)], where="sim:sm_90")


@pytest.mark.parametrize(
    "x",
    [
        F32([np.nan, 0, -np.inf, -0.0, -np.nan, np.inf, 0]),
        np.uint64([2**64 - 1, 0, 2**63, 0]),
        np.array([True, False, True]),
        np.float16([]),
    ],
)
def test_unique_of_special_values(x):
    for got, wanted in zip(by_name("unique", x), np.unique(x, True, True, True), strict=True):
        np.testing.assert_array_equal(got, wanted, strict=True)


def test_slices_without_elements_are_all_equal():
    values, first, inverse, counts = by_name("unique", few_values(3, 0), axis=0)
    assert (values.shape, [*first], [*inverse], [*counts]) == ((1, 0), [0], [0, 0, 0], [3])


def detections(images, classes, count):
    """Scores have ties, and some boxes have their corners swapped or no area."""
    rng = np.random.default_rng(count)
    boxes = rng.integers(0, 12, (images, count, 4)).astype(F32)
    return [boxes, rng.integers(-5, 20, (images, classes, count)).astype(F32)]


@pytest.mark.parametrize(("centered", "where"), [(0, None), (1, None), (0, "sim:sm_90")])
def test_non_max_suppression(centered, where):
    operands = [[F32, "images", "n", 4], [F32, "images", "classes", "n"]]
    operands += [[np.int64, 1], [F32, 1], [F32, 1]]
    model = one_node("NonMaxSuppression", operands, center_point_box=centered)
    calls = [
        [*detections(*sizes), np.int64([limit]), F32([iou]), F32([least])]
        for sizes, limit, iou, least in [
            ((2, 3, 40), 2**63 - 1, 0.25, 8),
            ((1, 2, 300), 5, 0.5, -9),
            ((1, 1, 9), 9, 0, 0),
            ((1, 1, 9), 0, 0.5, 0),
            ((1, 2, 9), 3, 0.5, 99),
            ((1, 2, 0), 3, 0.5, 0),
        ]
    ]
    assert check_model(model, *calls, where=where) == (19 if where else 15)


def test_without_a_threshold_every_score_counts():
    boxes, scores = detections(1, 2, 20)
    scores[0, 0] = -np.inf
    model = one_node(
        "NonMaxSuppression", [[F32, 1, 20, 4], [F32, 1, 2, 20], np.int64(20), F32(0.3)]
    )
    check_model(model, [boxes, scores])
    kept = by_name("non_max_suppression", boxes, scores, iou_threshold=0.3)
    np.testing.assert_array_equal(kept, compile_model(model)(boxes, scores))


def test_no_boxes_at_all():
    for more in {}, {"score_threshold": 0.5}:
        kept = by_name("non_max_suppression", *detections(1, 2, 0), iou_threshold=0.3, **more)
        assert kept.shape == (0, 3)


@pytest.mark.parametrize(
    ("op", "operands", "message"),
    [
        ("Compress", [[F32, 3], [F32, 3]], "the mask is f32, not bool"),
        ("Compress", [[F32, 3], [bool, 3, 1]], "not 1 axis"),
        ("NonMaxSuppression", [[F32, 3, 4], [F32, 1, 1, 3]], "not 3 axes"),
        ("NonMaxSuppression", [[F32, 1, 3, 5], [F32, 1, 1, 3]], "sizes 5 and 4 differ"),
    ],
)
def test_bad_nodes_are_refused(op, operands, message):
    with pytest.raises(frit.Error, match=f"{op} node .*{message}"):
        compile_model(one_node(op, operands))
