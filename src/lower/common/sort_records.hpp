// What a sort moves about: keys with their positions, which make equal keys keep their order.
#pragma once

#include "kernel/lane_builder.hpp"

namespace frit::impl {

/// How many i64 a record has, for an i32 or i64 key.
[[nodiscard]] int record_words(DType key);
[[nodiscard]] lane::Values make_record(lane::Value key, lane::Value position);
/// What a rank past the end of its row has. It follows every other record.
[[nodiscard]] lane::Values missing_record(lane::Builder& builder, DType key);
[[nodiscard]] lane::Value key_in(const lane::Values& record);
[[nodiscard]] lane::Value position_in(const lane::Values& record);
[[nodiscard]] lane::Value precedes(const lane::Values& first, const lane::Values& second);

}  // namespace frit::impl
