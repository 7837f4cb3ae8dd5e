// The rows of the op table, in files by family. A row only reads attributes and calls its op.
#pragma once

#include <optional>
#include <vector>

#include "ops/table.hpp"

namespace frit::impl::ops {

using Rows = std::vector<OpEntry>;
using Results = OpEntry::Results;

[[nodiscard]] Rows conversion_rows();
[[nodiscard]] Rows elementwise_rows();
[[nodiscard]] Rows structure_rows();
[[nodiscard]] Rows reduction_rows();
[[nodiscard]] Rows ordering_rows();
[[nodiscard]] Rows signal_rows();
[[nodiscard]] Rows contraction_rows();
[[nodiscard]] Rows window_rows();
[[nodiscard]] Rows selection_rows();
[[nodiscard]] Rows control_rows();

inline constexpr int kMany = Arity::kUnlimited;

inline Results results(Value value) {
  return {value};
}

inline Results results(Results values) {
  return values;
}

inline std::optional<DType> result_dtype(const Call& call) {
  return call.has("dtype") ? std::optional(call.dtype()) : std::nullopt;
}

}  // namespace frit::impl::ops

// A row is a name, the least and the most operands, the attributes, and the results of a call `c`.
#define FRIT_NAMES(...) {__VA_ARGS__}
#define ROW(name, least, most, attributes, expression)                                            \
  OpEntry {                                                                                       \
    name, {least, most}, FRIT_NAMES attributes, [](const Call& c) { return results(expression); } \
  }
