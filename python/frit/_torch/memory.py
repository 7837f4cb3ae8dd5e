"""Where the elements of real tensors lie, and who else can reach them."""

import bisect
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch.utils._python_dispatch import is_traceable_wrapper_subclass

from frit._mappings import file_mappings


def _address_from_storage(tensor: torch.Tensor) -> int:
    start = torch._C._data_address(tensor)  # type: ignore[attr-defined]
    return int(start + tensor.storage_offset() * tensor.itemsize)


# Unlike `data_ptr`, this does not count as a write. Older versions of PyTorch lack the quick way.
address_of: Callable[[torch.Tensor], int] = getattr(
    torch.Tensor, "const_data_ptr", _address_from_storage
)


def plain_parts(argument: Any) -> list[torch.Tensor]:
    """The strided tensors that hold its elements."""
    if is_traceable_wrapper_subclass(argument):
        inner = (getattr(argument, name) for name in argument.__tensor_flatten__()[0])
        return [part for each in inner for part in plain_parts(each)]
    is_strided = isinstance(argument, torch.Tensor) and argument.layout == torch.strided
    return [argument] if is_strided and not (argument.is_meta or argument.is_nested) else []


def is_only_user(tensor: torch.Tensor) -> bool:
    """Whether no other tensor has its storage, and no DLPack capsule or graph has the tensor.

    The Python object of a storage or a tensor holds one reference, and so does a view to its base.
    """
    base = tensor._base
    if tensor._use_count() > 1 or (base is not None and base._use_count() > 2):
        return False
    return bool(
        torch._C._storage_Use_Count(tensor.untyped_storage()._cdata) <= 2 + (base is not None)
    )


def move_out_of_files(weights: Iterable[torch.Tensor]) -> None:
    """Gives memory of their own to those weights that lie in a private mapping of a file.

    That is how safetensors are loaded. Nobody can tell, unless the tensor has other users.
    """
    foreign = [each for each in weights if each.is_cpu and not each.untyped_storage().resizable()]
    edges = _private_file_mappings() if foreign else []
    for weight in foreign:
        if bisect.bisect(edges, address_of(weight)) % 2 == 1 and is_only_user(weight):
            with torch.inference_mode(weight.is_inference()):
                weight.data = weight.data.clone()


def _private_file_mappings() -> list[int]:
    """The addresses at which each begins and ends, in ascending order."""
    spans = [mapping.addresses for mapping in file_mappings() if mapping.is_private]
    return [edge for span in spans for edge in (span.start, span.stop)]
