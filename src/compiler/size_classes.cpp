// The thresholds come from benchmarks/far_from_hint.py. Plans differ most among short axes, and a
// variant costs a compile, so classes are narrow for small sizes and wide for large ones.
#include "compiler/size_classes.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "runtime/size_binder.hpp"
#include "support/arithmetic.hpp"
#include "symbolic/bounds.hpp"

namespace frit::impl {
namespace {

/// A shorter run is not worth a compile.
constexpr double kLeastNanoseconds = 10'000;
constexpr double kLeastNanosecondsPerElement = 0.1;

/// From this many rows on, all plans for a product with packed weights are about as fast. A run
/// that spends this share of its time in such products keeps its plan.
constexpr double kManyRows = 16;
constexpr double kSteadyShare = 0.75;

/// Where an input has that many rows, every length up to the first bound is exact, and so are the
/// round ones up to the second.
constexpr int64_t kFewestExactRows = 256;
constexpr int64_t kLongestExactRow = 16;
constexpr int64_t kLongestRoundRow = 64;
constexpr int64_t kRoundMultiple = 8;

double nanoseconds_of(const Launch& launch, std::span<const int64_t> sizes) {
  return static_cast<double>(value_of(launch.elements, sizes)) * launch.cost_per_element;
}

/// A GPU's launches count threads and not elements, so the inputs give a second estimate.
bool is_short(const Program& program, std::span<const int64_t> sizes) {
  double by_launches = 0;
  for (const Launch& launch : program.launches) by_launches += nanoseconds_of(launch, sizes);
  double by_inputs = 0;
  for (const TensorSpec& input : program.signature.inputs) {
    double time = kLeastNanosecondsPerElement;
    for (const Expr& size : input.shape) time *= static_cast<double>(value_of(size, sizes));
    by_inputs += time;
  }
  return std::max(by_launches, by_inputs) < kLeastNanoseconds;
}

/// Whether the launch multiplies many rows by packed weights, and was planned for many.
bool is_steady(const Launch& launch, std::span<const int64_t> sizes) {
  if (std::ranges::count(launch.buffers, BufferRef::Kind::Prepared, &BufferRef::kind) == 0) {
    return false;
  }
  const double least = kManyRows * static_cast<double>(known_divisor(launch.elements));
  return launch.elements.is_constant() ||
         std::min(estimate(launch.elements),
                  static_cast<double>(value_of(launch.elements, sizes))) >= least;
}

bool is_mostly_steady(const Program& program, std::span<const int64_t> sizes) {
  double total = 0;
  double steady = 0;
  for (const Launch& launch : program.launches) {
    total += nanoseconds_of(launch, sizes);
    if (is_steady(launch, sizes)) steady += nanoseconds_of(launch, sizes);
  }
  return !program.target.gpu && steady >= kSteadyShare * total;
}

/// The slots of the sizes that the caller gives, apart from those that are only strides.
std::vector<int> slots_with_classes(const Signature& signature) {
  std::vector<bool> has_classes(signature.sizes.size(), true);
  const auto mark = [&](std::span<const Expr> exprs, bool has) {
    for (const Expr& expr : exprs) for_each_size(expr, [&](int slot) { has_classes[slot] = has; });
  };
  for (const TensorSpec& input : signature.inputs) mark(input.strides, false);
  for (const TensorSpec& input : signature.inputs) mark(input.shape, true);
  for (const TensorSpec& output : signature.outputs) mark(output.shape, true);
  for (const int slot : signature.computed_sizes) has_classes[slot] = false;
  std::vector<int> slots;
  for (int slot = 0; slot < std::ssize(has_classes); ++slot) {
    if (has_classes[slot]) slots.push_back(slot);
  }
  return slots;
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
      const bool is_round = length % kRoundMultiple == 0 && length <= kLongestRoundRow;
      if (length == 0 || (length > kLongestExactRow && !is_round)) continue;
      if (value_of(element_count(input.shape), sizes) < length * kFewestExactRows) continue;
      for_each_size(input.shape[axis], [&](int slot) { is_in[slot] = true; });
    }
  }
  return is_in;
}

/// Tells the `symbols` of the lengths and the strides of large inputs' rows that they are aligned,
/// where they are. A GPU's threads then move 16 bytes at once. A length also gets close bounds, so
/// that a block can keep a row in its registers. Gives whether it has changed any.
bool align_rows(const Signature& signature, std::span<const int64_t> sizes, SizeClass& symbols) {
  constexpr int64_t kFewestRows = 64;
  constexpr int64_t kFewestElements = 1 << 16;
  constexpr int64_t kLongestHeldRow = 1 << 14;
  const SizeClass before = symbols;
  for (const TensorSpec& input : signature.inputs) {
    const int64_t elements = value_of(element_count(input.shape), sizes);
    const int64_t width = 8 * kGpuAccessBytes / bit_width(input.dtype);
    const auto align = [&](int slot) {
      SizeSymbol& symbol = symbols[slot];
      const bool is_aligned = sizes[slot] > 0 && sizes[slot] % width == 0;
      if (!is_aligned || symbol.min == symbol.max) return false;
      symbol.divisor = std::lcm(symbol.divisor, width);
      return true;
    };
    const auto bound = [&](int slot) {
      if (!align(slot) || sizes[slot] > kLongestHeldRow) return;
      // Two classes for each doubling: up to 4,096, up to 6,144, up to 8,192.
      const auto step = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(sizes[slot])) / 4);
      const int64_t most = round_up(sizes[slot], std::max(step, width));
      SizeSymbol& symbol = symbols[slot];
      symbol.min = std::max(symbol.min, most - std::max(step, width) + 1);
      symbol.hint = symbol.max = std::min(symbol.max, most);
    };
    const auto row = std::ranges::find(input.strides.rbegin(), input.strides.rend(), 1);
    if (row == input.strides.rend() || elements < kFewestElements) continue;
    const Expr& length = input.shape[input.strides.rend() - row - 1];
    if (elements < kFewestRows * value_of(length, sizes)) continue;
    for_each_size(length, bound);
    for (const Expr& stride : input.strides) {
      const AtomNode* atom = stride.as_atom();
      if (atom != nullptr && atom->kind == AtomKind::Size) align(atom->slot);
    }
  }
  return symbols != before;
}

/// The hint for a `value` above 1: 4 below 8, 16 below 32, 64 below 128, 512 below 2,048, and so on
/// by factors of 16.
int64_t coarse(int64_t value) {
  constexpr int kMostBits = 61;
  const auto bits = static_cast<int>(std::bit_width(static_cast<uint64_t>(value)));
  return int64_t{1} << (bits < 8 ? bits / 2 * 2 : std::min((bits / 4 * 4) + 1, kMostBits));
}

bool is_near(int64_t value, int64_t hint) {
  const auto [least, most] = std::minmax(value, hint);
  if (least <= 1) return least == most;
  if (least < 32) return most < 2 * least || coarse(value) == hint;
  return (most - 1) / least < (least < 128 ? 4 : 8);
}

}  // namespace

std::optional<SizeClass> find_size_class(const Program& program, std::span<const int64_t> sizes) {
  if (is_short(program, sizes)) return std::nullopt;
  const Signature& signature = program.signature;
  const std::vector<bool> is_exact = is_in_short_rows(signature, sizes);
  SizeClass symbols = signature.sizes;
  bool is_far = false;
  bool has_new_one = false;
  for (const int slot : slots_with_classes(signature)) {
    SizeSymbol& symbol = symbols[slot];
    const int64_t value = sizes[slot];
    if (value <= 0 || symbol.min == symbol.max) continue;
    const bool is_planned = is_near(value, std::clamp(symbol.hint, symbol.min, symbol.max));
    is_far |= !is_planned || (is_exact[slot] && value > 1);
    has_new_one |= !is_planned && value == 1;
    if (is_exact[slot] || value == 1) {
      symbol.min = symbol.max = symbol.hint = value;
    } else if (!is_planned) {
      symbol.hint = std::clamp(coarse(value), symbol.min, symbol.max);
    }
  }
  if (program.target.gpu && align_rows(signature, sizes, symbols)) is_far = true;
  // An axis that has shrunk to 1, as the queries of a decoder's step do, always pays.
  if (!is_far || symbols == signature.sizes || (!has_new_one && is_mostly_steady(program, sizes))) {
    return std::nullopt;
  }
  return symbols;
}

}  // namespace frit::impl
