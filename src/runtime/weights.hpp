// The buffers of an executable that never change: its constants, and what its preparation writes.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "runtime/device.hpp"
#include "support/shared_bytes.hpp"

namespace frit::impl {

/// Each is in the memory of the host or of one device, and keeps its block of that alive.
using Weights = std::vector<SharedBytes>;

/// Uninitialised buffers in one block. `name` is for the message if there is no room.
[[nodiscard]] Weights allocate_weights(Device& device, std::span<const int64_t> sizes,
                                       std::string_view name);
/// Copies in one block of the device's memory.
[[nodiscard]] Weights copy_weights(Device& device, const Weights& weights, std::string_view name);

/// Replaces each of `weights` that has the same bytes as one of `others` by that one, and gives the
/// positions of the rest. All are in the memory of `holder`, or the host's if that is null.
std::vector<size_t> share_equal(Weights& weights, const Weights& others, Accelerator* holder);
/// The same for buffers in one block of the device's memory. The rest move to a smaller block.
void share_equal_in_block(Weights& weights, const Weights& others, Device& device);

[[nodiscard]] inline std::span<std::byte> writable(const SharedBytes& bytes) {
  return {const_cast<std::byte*>(bytes->data()), bytes->size()};
}

}  // namespace frit::impl
