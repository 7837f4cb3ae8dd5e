"""Notices writes to the memory of a weight, without reading that memory at each call.

A tensor's `_version` misses many writes: those of fused optimizers and of batch norm, those through
`.data` or NumPy, and all those to inference tensors. But each of them asks the storage for a
writable address. PyTorch can mark a storage as copy-on-write, and clears the mark at such a
request. With no second owner it copies nothing, so the mark is a flag that costs nothing. Some
readers ask for a writable address too, so a cleared mark is followed up with a checksum.
"""

import threading
import weakref
import zlib
from collections.abc import Sequence

import torch

from frit._torch.memory import address_of, is_only_user

_is_marked = torch._C._is_cow_tensor


class Contents:
    """Stands for the bytes of a storage for as long as they stay the same, at the same address."""

    def __init__(self, place: tuple[int, int], checksum: int) -> None:
        self.fingerprint = place, checksum


class _Watcher:
    def __init__(self) -> None:
        self._contents = weakref.WeakKeyDictionary[torch.UntypedStorage, Contents]()
        # How often a changed storage has been marked again, which hides the change from others.
        self.renewals = 0

    def contents_of(self, weight: torch.Tensor) -> Contents | None:
        """The same object as before unless the weight has changed. None if it cannot be watched."""
        storage = weight.untyped_storage()
        known = self._contents.get(storage)
        place = address_of(weight) - _byte_offset(weight), storage.nbytes()
        if known and _is_marked(weight) and known.fingerprint[0] == place:
            return known
        # Another user may have lent the address to NumPy or through DLPack, which write unseen.
        if not is_only_user(weight) or not _mark(weight):
            return None
        current = Contents(place, _checksum(weight))
        if known and known.fingerprint == current.fingerprint:
            return known
        self.renewals += known is not None
        self._contents[storage] = current
        return current


_WATCHER = _Watcher()
LOCK = threading.RLock()  # Held while a `Watch` is made, and while it looks for changes.


class Watch:
    """Watches those of some weights that can be watched, until they change."""

    def __init__(self, weights: Sequence[torch.Tensor]) -> None:
        found = map(_WATCHER.contents_of, weights)
        self._contents = {at: contents for at, contents in enumerate(found) if contents}
        self._addresses = [address_of(weights[at]) for at in self._contents]
        self._renewals = _WATCHER.renewals

    @property
    def positions(self) -> list[int]:
        """Those of the weights that are still watched."""
        return list(self._contents)

    def is_quiet(self, watched: Sequence[torch.Tensor]) -> bool:
        """A quick look at the weights at `positions`. If it says no, one may have changed."""
        return (
            all(map(_is_marked, watched))
            and list(map(address_of, watched)) == self._addresses
            and self._renewals == _WATCHER.renewals
        )

    def drop_changed(self, weights: Sequence[torch.Tensor]) -> list[int]:
        """Stops watching the weights that have changed or moved, and gives their positions."""
        changed = [
            at
            for (at, contents), address in zip(self._contents.items(), self._addresses, strict=True)
            if address_of(weights[at]) != address
            or _WATCHER.contents_of(weights[at]) is not contents
        ]
        self._contents = {at: each for at, each in self._contents.items() if at not in changed}
        self._addresses = [address_of(weights[at]) for at in self._contents]
        self._renewals = _WATCHER.renewals
        return changed


def _byte_offset(weight: torch.Tensor) -> int:
    return int(weight.storage_offset()) * weight.itemsize


def unwatched_view(weight: torch.Tensor) -> torch.Tensor:
    """The same elements in a storage that owns nothing. Reading them leaves the mark alone."""
    size = weight.untyped_storage().nbytes() - _byte_offset(weight)
    storage = torch._C._construct_storage_from_data_pointer(address_of(weight), weight.device, size)
    empty = torch.empty(0, dtype=weight.dtype, device=weight.device)
    return empty.set_(storage, 0, weight.shape, weight.stride())


def _mark(weight: torch.Tensor) -> bool:
    """PyTorch refuses this for memory that it does not own alone, such as shared memory."""
    try:
        torch._lazy_clone(weight.detach())
    except RuntimeError:
        return False
    return _is_marked(weight)


def _checksum(weight: torch.Tensor) -> int:
    """Of the whole storage, which several weights may share."""
    storage = weight.untyped_storage()
    everything = torch.empty(0, dtype=torch.uint8, device=weight.device).set_(storage)
    return zlib.crc32(unwatched_view(everything).cpu().numpy().data)
