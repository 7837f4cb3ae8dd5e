"""Products that are spelled in others."""

from typing import Any

import torch
from torch import Tensor

from frit._torch.decompositions.table import aten, decomposition


@decomposition(aten.addbmm.default)
def addbmm(bias: Tensor, a: Tensor, b: Tensor, **factors: Any) -> Tensor:
    return torch.addmm(bias, a.transpose(0, 1).flatten(1), b.flatten(0, 1), **factors)
