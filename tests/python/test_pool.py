"""Large outputs reuse memory, yet are ordinary tensors."""

import io
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from frit._torch.pool import StoragePool
from frit._torch.tensors import POOLED_BYTES
from harness import compiled

COUNT = POOLED_BYTES // 4


def take(pool, count=COUNT):
    return pool.empty_strided((count,), (1,), torch.float32)


def identity(tensor):
    """Unlike an address, this mark does not survive a trip through the C library's allocator."""
    return tensor.untyped_storage().__dict__.setdefault("mark", object())


def test_an_output_is_reused_once_it_is_dropped():
    double, x = compiled(lambda x: x * 2), torch.ones(COUNT)
    first = identity(double(x))
    kept = double(x)
    assert identity(kept) is first
    assert kept.data_ptr() % 64 == 0
    assert identity(double(x + 1)) is not first
    assert torch.equal(kept, x * 2)


@pytest.mark.parametrize("count", [5, COUNT])
def test_outputs_can_be_resized_saved_and_outlive_the_compiled_function(count):
    result = compiled(lambda x: x + 1)(torch.zeros(count))
    torch.compiler.reset()
    assert result._base is None
    assert result.untyped_storage().nbytes() == 4 * count
    file = io.BytesIO()
    torch.save(result.resize_(2 * count)[:count], file)
    assert torch.equal(torch.load(io.BytesIO(file.getvalue())), torch.ones(count))


@pytest.mark.parametrize(
    "hold",
    [
        lambda t: t[5:7],
        lambda t: t.untyped_storage(),
        lambda t: weakref.ref(t.untyped_storage()),
        lambda t: t.numpy(),
        lambda t: t.__dlpack__(),
        lambda t: (t * torch.ones(1, requires_grad=True)).grad_fn,
    ],
    ids=["view", "storage", "weak reference", "numpy", "dlpack", "autograd"],
)
def test_memory_that_can_still_be_reached_is_not_reused(hold):
    pool = StoragePool(capacity=8 * POOLED_BYTES)
    tensor = take(pool)
    mark, holder = identity(tensor), hold(tensor)
    del tensor
    assert identity(take(pool)) is not mark
    del holder


@pytest.mark.parametrize(
    "change",
    [lambda t: t.resize_(2 * COUNT), lambda t: t.share_memory_(), lambda t: t.numpy()],
    ids=["resized", "shared", "made unresizable"],
)
def test_a_storage_that_was_changed_is_not_reused(change):
    pool = StoragePool(capacity=8 * POOLED_BYTES)
    tensor = take(pool)
    mark = identity(tensor)
    change(tensor)
    del tensor
    assert identity(take(pool)) is not mark


def test_the_pool_forgets_the_least_recently_used_block():
    pool = StoragePool(capacity=2 * POOLED_BYTES + 100)
    first, second = identity(take(pool)), identity(take(pool, COUNT + 1))
    assert identity(take(pool)) is first
    take(pool, COUNT + 2)
    assert identity(take(pool)) is first
    assert identity(take(pool, COUNT + 1)) is not second
    assert identity(take(pool, 3 * COUNT)) is not identity(take(pool, 3 * COUNT))


def test_threads_never_share_an_output():
    double = compiled(lambda x: x * 2)
    double(torch.ones(COUNT))

    def work(value):
        x = torch.full((COUNT,), float(value))
        return all(torch.equal(double(x), x * 2) for _ in range(20))

    with ThreadPoolExecutor(4) as threads:
        assert all(threads.map(work, range(4)))
