// Loads of packed types. They unpack in registers, to the i32 or f32 that holds each value.
#pragma once

#include <optional>

#include "kernel/lane_builder.hpp"

namespace frit::impl {

/// What a value of `type` is in lanes, and so in scratch memory.
[[nodiscard]] DType lane_type(DType type);

/// The element at `position`, modulo the elements that a unit holds, in each of `units`.
[[nodiscard]] lane::Value extract_packed(lane::Value units, lane::Value position, DType type);

/// `lanes` consecutive elements of `type`. They fill whole elements of the base, which is u8 or
/// u32, from `first` on. `mask` is a scalar, or has all its true lanes first.
[[nodiscard]] lane::Value load_packed_run(lane::Address first, DType type, int lanes,
                                          lane::Memory memory, std::optional<lane::Value> mask);

/// The element of `type` at each offset. The base is u8, but the offsets count elements.
[[nodiscard]] lane::Value gather_packed(lane::Address elements, DType type, lane::Memory memory,
                                        std::optional<lane::Value> mask);

/// The offset of the `unit` of memory that holds the element of `type` at `offset`.
[[nodiscard]] lane::Value unit_offset(lane::Value offset, DType type, DType unit);

}  // namespace frit::impl
