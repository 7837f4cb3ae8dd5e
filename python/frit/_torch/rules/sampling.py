"""Ops that read images at computed coordinates."""

from frit._torch.builder import Value
from frit._torch.rules.table import Call, aten, rule

# By PyTorch's numbers.
_MODES = "linear", "nearest", "cubic"
_PADDINGS = "zeros", "border", "reflection"


@rule(aten.grid_sampler_2d.default, aten.grid_sampler_3d.default)
def grid_sampler(
    call: Call, x: Value, grid: Value, mode: int, padding: int, align_corners: bool
) -> Value:
    settings = {"mode": _MODES[mode], "padding": _PADDINGS[padding]}
    return call("grid_sample", x, grid, align_corners=align_corners, **settings)
