"""Ops that read images at computed coordinates, against onnxruntime and PyTorch."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import frit
from onnx_harness import check_model, check_reference, compile_model, one_node

IMAGES = ["f", "batch", 3, "height", "width"]


def floats(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
@pytest.mark.parametrize("aligned", [0, 1])
def test_grid_sample(mode, padding, aligned):
    grid = ["f", "batch", "rows", 9, 2]
    model = one_node(
        "GridSample", [IMAGES, grid], mode=mode, padding_mode=padding, align_corners=aligned
    )
    halves = np.round(floats(1, 30, 9, 2) * 8) / 4  # These lie on pixels, or midway between two.
    calls = [floats(2, 3, 5, 7), floats(2, 4, 9, 2)], [floats(1, 3, 4, 5), halves]
    assert check_model(model, *calls) <= 3


@pytest.mark.parametrize(("rank", "mode"), [(1, "cubic"), (3, "linear"), (4, "nearest")])
def test_grid_sample_of_other_ranks(rank, mode):
    inputs = floats(1, 2, *range(3, 3 + rank)), floats(1, *[2] * rank, rank) / 2
    check_reference(one_node("GridSample", [["f", *x.shape] for x in inputs], mode=mode), inputs)


@pytest.mark.parametrize("size", [(4, 7), (1, 5), (2, 3, 4)])
@pytest.mark.parametrize("aligned", [False, True])
@pytest.mark.filterwarnings("ignore:Since version")
def test_affine_grid(size, aligned):
    matrices = floats(2, len(size), len(size) + 1)
    expected = F.affine_grid(torch.tensor(matrices), [2, 1, *size], aligned).numpy()
    model = one_node(
        "AffineGrid", [["f", *matrices.shape], np.array([2, 1, *size])], align_corners=aligned
    )
    program = compile_model(model)
    np.testing.assert_allclose(program(matrices), expected, 1e-6, 1e-6, strict=True)
    assert program.kernel_count == 1


def boxes_in(batch, height, width):
    """Some are empty, reversed, outside the image or far larger than it."""
    random = np.random.default_rng(height)
    corners = random.uniform(-4, 2 * min(height, width), (12, 2))
    usual = np.hstack([corners, corners + random.uniform(0, 25, (12, 2))])
    odd = [[3, 3, 3, 3], [9, 8, 8.5, 7.5], [-90, -70, -50, -40], [-301, -203, 407, 509]]
    boxes = np.vstack([usual, odd]).astype(np.float32)
    return floats(batch, 3, height, width), boxes, random.integers(batch, size=len(boxes))


def roi_align_model(opset=20, **attributes):
    inputs = [IMAGES, ["f", "regions", 4], ["int64", "regions"]]
    grid = {"output_height": 3, "output_width": 2, "spatial_scale": 0.5}
    return one_node("RoiAlign", inputs, opset=opset, **grid | attributes)


@pytest.mark.parametrize("mode", ["avg", "max"])
@pytest.mark.parametrize("samples", [0, 2])
@pytest.mark.parametrize("opset", [10, 16])
def test_roi_align(mode, samples, opset):
    model = roi_align_model(opset, mode=mode, sampling_ratio=samples)
    assert check_model(model, boxes_in(2, 9, 12), boxes_in(1, 17, 6)) == (1 if samples else 3)


def test_max_roi_pool():
    def call(*shape):
        x, boxes, images = boxes_in(*shape)
        return x, np.column_stack([images, boxes.round()]).astype(np.float32)

    inputs = [IMAGES, ["f", "regions", 5]]
    model = one_node("MaxRoiPool", inputs, pooled_shape=[3, 2], spatial_scale=0.5)
    check_model(model, call(2, 9, 12), call(1, 17, 6), tolerance=0)


def test_a_region_of_a_missing_image_fails_the_run():
    x, boxes, images = boxes_in(2, 9, 12)
    with pytest.raises(frit.Error, match="out of range"):
        compile_model(roi_align_model(sampling_ratio=1))(x, boxes, images + 1)


def test_deformable_convolution():
    def call(batch, height, width):
        steps = height // 2, width - 2
        x = floats(batch, 6, height, width)
        return x, floats(batch, 36, *steps) * 2, floats(batch, 18, *steps)

    x, offsets = ["f", "batch", 6, "height", "width"], ["f", "batch", 36, "rows", "columns"]
    inputs = [x, floats(4, 3, 3, 2), offsets, floats(4), ["f", "batch", 18, "rows", "columns"]]
    sliding = {"strides": [2, 1], "dilations": [1, 3], "pads": [1, 0, 0, 1]}
    model = one_node("DeformConv", inputs, group=2, offset_group=3, **sliding)
    check_model(model, call(1, 6, 5), call(2, 9, 11))
    x, offsets, mask = call(1, 6, 5)
    with pytest.raises(frit.Error, match="differ"):
        compile_model(model)(x, offsets[:, :, 1:], mask[:, :, 1:])


@pytest.mark.parametrize(
    ("image", "block", "steps", "sliding"),
    [
        ([100], [16], 22, {"strides": [4]}),
        ([9, 8], [3, 2], 12, {"strides": [2, 3], "dilations": [2, 3], "pads": [2, 1, 1, 1]}),
        ([4, 3, 7], [2, 1, 2], 18, {"strides": [1, 1, 4]}),
    ],
)
def test_col2im(image, block, steps, sliding):
    columns = ["f", "batch", 2 * int(np.prod(block)), steps]
    model = one_node("Col2Im", [columns, np.array(image), np.array(block)], **sliding)
    assert check_model(model, *([floats(batch, *columns[2:])] for batch in (1, 3))) == 1


def test_on_a_simulated_gpu():
    for samples in 0, 2:
        check_model(roi_align_model(sampling_ratio=samples), boxes_in(2, 9, 12), where="sim:sm_90")
    model = one_node("GridSample", [IMAGES, ["f", "batch", 4, 5, 2]], padding_mode="reflection")
    check_model(model, [floats(2, 3, 5, 7), floats(2, 4, 5, 2)], where="sim:sm_90")


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (one_node("GridSample", [IMAGES, ["f", 1, 4, 2]]), "the same rank"),
        (one_node("GridSample", [IMAGES, ["f", 1, 4, 4, 3]]), "sizes 3 and 2 differ"),
        (one_node("AffineGrid", [["f", 1, 2, 3], np.array([1, 1, -2, 4])]), "-2"),
        (one_node("AffineGrid", [["f", 1, 2, 3], np.array([1])]), "not that of images"),
        (roi_align_model(output_width=0), "not positive"),
        (roi_align_model(sampling_ratio=-1), "cannot have -1 samples"),
        (one_node("MaxRoiPool", [IMAGES, ["f", 1, 4]], pooled_shape=[1, 1]), "sizes 3 and 4"),
        (one_node("MaxRoiPool", [IMAGES, ["f", 1, 5]], pooled_shape=[1]), "not 2 axes"),
        (one_node("Col2Im", [["f", 1, 4, 5], np.array([4]), np.array([0])]), "must be positive"),
        (one_node("Col2Im", [["f", 1, 4, 5], np.array([4]), np.array([2])]), "sizes 5 and 3"),
        (one_node("DeformConv", [IMAGES, floats(1, 3, 1, 1), IMAGES], offset_group=0), "0 groups"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_bad_input(model, message):
    with pytest.raises(frit.Error, match=message):
        compile_model(model)
