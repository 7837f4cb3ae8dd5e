// What a sort moves about: keys with their positions, which make equal keys keep their order.
#pragma once

#include "kernel/lane_builder.hpp"

namespace frit::impl {

/// How many i64 a record has, for an i32 or i64 key.
[[nodiscard]] int record_words(DType key);
[[nodiscard]] lane::Values make_record(lane::Value key, lane::Value position);
[[nodiscard]] lane::Value position_in(const lane::Values& record);
[[nodiscard]] lane::Value precedes(const lane::Values& first, const lane::Values& second);

}  // namespace frit::impl
