"""`flex_attention`, as the formula that defines it in eager mode.

The compiler finds the softmax between its two products, and so stores no scores. It skips the
blocks that the mask function hides, with no need for the tables of a `BlockMask`.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch._higher_order_ops.flex_attention import math_attention

from frit._torch.decompositions.table import decomposition
from frit._torch.rules.table import Subgraph


@decomposition(torch.ops.higher_order.flex_attention)
def flex_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    score_function: Subgraph,
    block_mask: Sequence[Any],
    *settings: Any,
) -> Any:
    mask_function: Subgraph = block_mask[-1]
    return math_attention(
        query, key, value, score_function.module, (mask_function.module,), *settings
    )
