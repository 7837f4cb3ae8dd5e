"""The breadth of the PyTorch backend: ATen's core set, and a sample of what `make opinfo` runs."""

import random

import pytest
import torch

import opinfo
from frit._torch.translate import is_translatable
from opinfo_comparison import Run, assert_same_layout, assert_same_values
from opinfo_exclusions import is_excluded

CORE_OPS_LEFT_TO_PYTORCH = {
    # These only read a layout, or make a view.
    *("as_strided", "sym_is_contiguous", "sym_numel", "sym_size"),
    *("sym_storage_offset", "sym_stride"),
}


def core_ops():
    """Without those that mutate, which AOTAutograd replaces."""
    for name in torch._C._dispatch_get_all_op_names():
        packet, _, overload = name.removeprefix("aten::").partition(".")
        if name.startswith("aten::"):
            op = getattr(getattr(torch.ops.aten, packet), overload or "default")
            if torch.Tag.core in op.tags and not op._schema.is_mutable:
                yield op


def test_every_core_op_has_a_rule_or_a_decomposition():
    ops = list(core_ops())
    assert len(ops) > 180
    missing = {op.overloadpacket.__name__ for op in ops if not is_translatable(op)}
    assert missing - CORE_OPS_LEFT_TO_PYTORCH == set()


def seeded_sample(count):
    jobs = [(name, each) for name in opinfo.ENTRIES for each in opinfo.TYPES]
    required = [job for job in jobs if opinfo.supports(*job) and not is_excluded(*job)]
    return random.Random(5).sample(required, count)


@pytest.mark.parametrize(("name", "type_name"), seeded_sample(100))
def test_an_entry_matches_eager(name, type_name):
    verdict, reason, _ = opinfo.judge(name, type_name, most_samples=4)
    assert verdict in ("passed", "unvalued"), reason


@pytest.mark.parametrize(
    ("name", "verdict", "cause"),
    [
        ("linalg.qr", "refused", "qr"),
        ("equal", "untraced", "equal"),
        ("empty_like", "unvalued", ""),
    ],
)
def test_what_is_not_compared_does_not_pass(name, verdict, cause):
    given, reason, _ = opinfo.judge(name, "f32", most_samples=1)
    assert given == verdict
    assert cause in reason


@pytest.mark.parametrize(
    "mistake",
    [
        lambda x: x.clone() * (1 + 2**-5),
        lambda x: x.clone().fill_diagonal_(torch.nan),
        lambda x: x.t().contiguous().t(),
        lambda x: x.half(),
        lambda x: x,
    ],
    ids=["value", "nan", "strides", "type", "aliasing"],
)
def test_the_comparison_notices_a_mistake(mistake):
    x = torch.randn(4, 4, dtype=torch.bfloat16)
    arguments = (x,), {}
    ours, eager = Run(arguments, mistake(x)), Run(arguments, x.clone())
    with pytest.raises(AssertionError):
        assert_same_layout(ours, eager)
        assert_same_values(opinfo.ENTRIES["clone"], arguments, ours, eager)
