#include "compiler/size_classes.hpp"

#include <algorithm>
#include <bit>

#include "runtime/size_binder.hpp"

namespace frit::impl {
namespace {

/// A shorter run is not worth a compile, by the estimate of the general plan on one core.
constexpr double kLeastNanoseconds = 10'000;
/// A size is near its hint if neither is more than this many times the other.
constexpr int64_t kNearFactor = 2;
/// Rows that are at most this long, where an input has that many of them, get kernels that know
/// their length.
constexpr int64_t kLongestExactRow = 16;
constexpr int64_t kLongestRoundRow = 256;
constexpr int64_t kFewestExactRows = 256;

double estimated_nanoseconds(const Program& program, std::span<const int64_t> sizes) {
  double total = 0;
  for (const Launch& launch : program.launches) {
    total += static_cast<double>(value_of(launch.elements, sizes)) * launch.cost_per_element;
  }
  return total;
}

/// By slot: whether the caller gives the size, and it is more than a stride.
std::vector<bool> has_classes(const Signature& signature) {
  std::vector<bool> has(signature.sizes.size(), true);
  for (const TensorSpec& input : signature.inputs) {
    for (const Expr& stride : input.strides)
      for_each_size(stride, [&](int slot) { has[slot] = false; });
  }
  for (const auto* specs : {&signature.inputs, &signature.outputs}) {
    for (const TensorSpec& spec : *specs) {
      for (const Expr& size : spec.shape) for_each_size(size, [&](int slot) { has[slot] = true; });
    }
  }
  for (const int slot : signature.computed_sizes) has[slot] = false;
  return has;
}

/// By slot: whether it is in the length of many short rows, as the 3 of a point or the 64 of a head
/// is. Such a length seldom changes, and kernels that know it are several times faster. Only some
/// lengths count, so that one which does change compiles no variant for each value.
std::vector<bool> is_in_short_rows(const Signature& signature, std::span<const int64_t> sizes) {
  std::vector<bool> is_in(sizes.size());
  for (const TensorSpec& input : signature.inputs) {
    for (size_t axis = 0; axis < input.shape.size(); ++axis) {
      if (input.strides[axis] != 1) continue;
      const int64_t length = value_of(input.shape[axis], sizes);
      const bool is_round = length % kLongestExactRow == 0 && length <= kLongestRoundRow;
      const bool is_short = length > 0 && (length <= kLongestExactRow || is_round);
      if (is_short && value_of(element_count(input.shape), sizes) >= length * kFewestExactRows) {
        for_each_size(input.shape[axis], [&](int slot) { is_in[slot] = true; });
      }
    }
  }
  return is_in;
}

/// The power of 4 that `value` is near: 4 for 2 to 7, 16 for 8 to 31, and so on.
int64_t coarse(int64_t value) {
  constexpr int kMostBits = 62;
  const auto bits = static_cast<int>(std::bit_width(static_cast<uint64_t>(value)));
  return int64_t{1} << std::min(bits / 2 * 2, kMostBits);
}

SizeSymbol class_of(SizeSymbol symbol, int64_t value, bool is_exact) {
  const int64_t hint = std::clamp(symbol.hint, symbol.min, symbol.max);
  if (value <= 0 || (value == hint && !is_exact)) return symbol;
  if (is_exact || value == 1) {
    symbol.min = symbol.max = symbol.hint = value;
  } else if (hint <= 1 || value / kNearFactor >= hint || value < hint / kNearFactor) {
    symbol.hint = std::clamp(coarse(value), symbol.min, symbol.max);
  }
  return symbol;
}

}  // namespace

std::optional<SizeClass> find_size_class(const Program& program, std::span<const int64_t> sizes) {
  if (estimated_nanoseconds(program, sizes) < kLeastNanoseconds) return std::nullopt;
  const Signature& signature = program.signature;
  const std::vector<bool> is_classed = has_classes(signature);
  const std::vector<bool> is_exact = is_in_short_rows(signature, sizes);
  SizeClass symbols = signature.sizes;
  for (size_t slot = 0; slot < symbols.size(); ++slot) {
    if (is_classed[slot]) symbols[slot] = class_of(symbols[slot], sizes[slot], is_exact[slot]);
  }
  return symbols == signature.sizes ? std::nullopt : std::optional(std::move(symbols));
}

}  // namespace frit::impl
