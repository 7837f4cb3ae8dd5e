"""Views, indexing, and the layout and aliasing of results."""

import pytest
import torch
import torch.nn.functional as F

from harness import check, compiled, whole


@pytest.mark.parametrize("dynamic", [False, True])
def test_views_inside_a_kernel(dynamic):
    def function(x):
        views = [
            x.permute(2, 0, 1).reshape(-1, 2),
            x.flatten(1).t(),
            x[1:, ::2, -3:],
            x[-1, :, None, 2],
            x[:, :1].expand(-1, 3, -1),
            x[:, :1].squeeze(),
            x.diagonal(1, 1, 2),
            x.unfold(2, 3, 2),
            *x.split([2, x.shape[1] - 2], 1),
        ]
        return [view * 2 for view in views]

    check(function, (whole(4, 5, 6),), (whole(6, 7, 9),), dynamic=dynamic)


def test_ops_that_rearrange():
    def function(x):
        pads = [F.pad(x, (2, 1), mode) for mode in ("reflect", "replicate", "circular")]
        joined = torch.cat([x, x[:, :2].int(), torch.empty(0)], 1), torch.stack(x.unbind(1), 2)
        moved = x.flip(0, 2), x.roll(2, 1), x.roll(-7), x.repeat(2, 1, 1, 2), x.rot90()
        return pads, joined, moved, F.pad(x, (1, -2, 0, 3), value=2.5), x.tril(1), x.triu(-1)

    check(function, (whole(3, 4, 5),))


def test_writes_to_views_of_an_intermediate():
    def function(x):
        y = x * 2
        y[1:4:2] = x[:2]
        y[:, -1] += 5
        y.diagonal().zero_()
        y[y > 60] = -1.0
        return y

    check(function, (whole(5, 7),))


def test_indexing():
    def function(x, index):
        advanced = x[index], x[:, index[0], index], x[index[0], :, index[1]], x[..., index.int()]
        along = x.gather(2, index[None].abs()), x.index_select(1, index[0].abs()), x.take(index)
        return advanced, along, F.embedding(index.abs(), x[0])

    check(function, (whole(4, 5, 6), torch.tensor([[0, -1, 3], [2, 2, -3]])))


@pytest.mark.parametrize("dtype", [torch.float32, torch.int32], ids=str)
def test_scatters(dtype):
    def function(x, index, values):
        rows = index[:, 0]
        reduced = [
            x.scatter_reduce(1, index, values, name, include_self=keep)
            for name in ("sum", "prod", "amax", "amin")
            for keep in (True, False)
        ]
        by_row = x.index_add(0, rows, values[:3]), x.index_fill(1, rows, 9)
        put = x.index_put((rows,), values[0], accumulate=True), x.index_put((rows - 4,), values[1])
        return reduced, by_row, put, x.scatter(1, index, 3), x.scatter_add(1, index, values)

    index = torch.tensor([[1, 1, 4], [3, 0, 2], [1, 4, 4]])
    check(function, (whole(4, 5).to(dtype), index, whole(4, 5).to(dtype)))


@pytest.mark.parametrize(
    ("function", "bad", "name"),
    [
        (lambda x, i: x[i], 4, "getitem"),
        (lambda x, i: x[i], -5, "getitem"),
        (lambda x, i: F.embedding(i, x), -1, "embedding"),
        (lambda x, i: x.index_add(0, i, x[:2]), 1 << 40, "index_add"),
    ],
)
def test_an_index_out_of_range_raises_index_error(function, bad, name):
    candidate, x = compiled(function), whole(4, 3)
    with pytest.raises(
        IndexError, match=f"{name} at test_views.py:.*: index {bad} is out of range .* size 4"
    ):
        candidate(x, torch.tensor([0, bad]))
    assert torch.equal(candidate(x, torch.tensor([0, 3])), function(x, torch.tensor([0, 3])))


def test_results_alias_as_in_eager():
    def function(x):
        y = x + 1
        return x, x[1:].t(), y, y[::2, 1], y.view(-1), x + 1, x.clone(), (x * 2).chunk(2, 1)

    check(function, (whole(5, 6),), (whole(7, 6)[2:],))


def test_views_that_only_pytorch_makes():
    def function(x):
        return (x * 2).as_strided((3, 3), (2, 1), 1) + 1, (x + 1).view(torch.int16) + 1

    check(function, (whole(4, 4),))


def test_result_strides_follow_eager():
    def function(image, matrix):
        converted = image.half(), image.contiguous(), torch.zeros_like(image), image.clone()
        mixed = matrix + matrix.t(), matrix.t() + matrix, F.silu(matrix), matrix.softmax(0)
        return converted, mixed, torch.cat([image, image], 1), image.sum(1), image.flip(1)

    check(
        function,
        (whole(2, 5, 3, 7).to(memory_format=torch.channels_last), whole(6, 6).t()),
        close=True,
    )


def test_misaligned_arguments_are_read_and_written():
    def misaligned(values):
        contents = bytearray(b"\0" + values.numpy().tobytes())
        return torch.frombuffer(contents, dtype=values.dtype, offset=1).view(values.shape)

    candidate = compiled(lambda total, x: total.add_(x.T) + 1)
    total, x = whole(9, 40), whole(40, 9)
    for place in (misaligned, torch.clone, misaligned):
        written = place(total)
        assert torch.equal(candidate(written, place(x)), total + x.T + 1)
        assert torch.equal(written, total + x.T)


def test_batch_norm_of_a_transposed_input_is_row_major():
    def normalise(x):
        return F.batch_norm(x, None, None, training=True)

    check(normalise, (torch.randn(4, 9, 6).mT,), close=True)
