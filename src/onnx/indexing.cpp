#include "ops/indexing.hpp"

#include <array>
#include <functional>

#include "onnx/table.hpp"
#include "ops/creation.hpp"
#include "ops/elementwise.hpp"
#include "ops/slicing.hpp"
#include "ops/views.hpp"

namespace frit::impl::onnx {
namespace {

Values import_gather(Use& use) {
  const int64_t axis = use.integer("axis", 0);
  const Value indices = use[1];
  if (const auto known = indices.uniform_value(); known && indices.rank() == 0) {
    return {pick(use[0], axis, use.size(indices))};
  }
  return {slices_at(use[0], indices, axis, Negative::FromEnd)};
}

Values import_gather_elements(Use& use) {
  return {gather(use[0], use[1], use.integer("axis", 0), Negative::FromEnd)};
}

/// One index for each of the first `batch_axes` axes, and then for each entry of the last axis.
Values index_tuple(Use& use, int64_t batch_axes) {
  const Value tuples = use.ranked(1, 1);
  const int64_t count = use.static_size(tuples, tuples.rank() - 1);
  require(batch_axes >= 0 && batch_axes < tuples.rank() && count > 0 &&
              count <= use[0].rank() - batch_axes,
          Status::InvalidShape, "indices of shape {} with {} batch axes do not fit the shape {}",
          tuples.shape(), batch_axes, use[0].shape());
  Shape shape = tuples.shape();
  shape.pop_back();
  Values indices;
  for (int axis = 0; axis < batch_axes; ++axis) {
    indices.push_back(coordinates_along(use.graph(), shape, axis));
  }
  for (int64_t entry = 0; entry < count; ++entry) indices.push_back(pick(tuples, -1, entry));
  return indices;
}

Axes leading_axes(const Values& indices) {
  return axis_range(0, static_cast<int>(indices.size()));
}

Values import_gather_nd(Use& use) {
  const Values indices = index_tuple(use, use.integer("batch_dims", 0));
  return {ops::index(use[0], indices, leading_axes(indices), Negative::FromEnd)};
}

/// Writes updates into a base, and combines them with what is there.
using Scatterer = std::function<Value(Value base, Value updates, std::optional<Op> combine)>;

/// The mean of each element and its updates, even where their sum would overflow. That of integers
/// is rounded down.
Value scattered_mean(Value base, Value updates, const Scatterer& write) {
  constexpr double kHalfWord = 0x1p32;
  require_same_type(std::array{base, updates});
  const DType type = base.dtype();
  require_accepted(Operands::Numeric, type);
  const auto sums = [&](DType wide, const auto& term) {
    return write(cast(term(base), wide), cast(term(updates), wide), Op::Add);
  };
  const Value counts =
      sums(DType::I64, [](Value x) { return broadcast(constant(x, 1), x.shape()); });
  if (is_float(type)) {
    const auto mean_in = [&](double unit) {
      return sums(DType::F64, [&](Value x) { return cast(x, DType::F64) / unit; }) /
             cast(counts, DType::F64) * unit;
    };
    const Value plain = mean_in(1);
    return type == DType::F64 ? select(isfinite(plain), plain, mean_in(kHalfWord))
                              : cast(plain, type);
  }
  // Long division, with digits of half a word.
  const Value low =
      sums(DType::I64, [&](Value x) { return cast(x, DType::I64) & (kHalfWord - 1); });
  const Value high = sums(DType::I64, [&](Value x) {
    const Value wide = cast(x, is_signed_integer(type) ? DType::I64 : DType::U64);
    return floor_div(wide, constant(wide, kHalfWord));
  });
  const Value rest = (mod(high, counts) * kHalfWord) + low;
  return cast((floor_div(high, counts) * kHalfWord) + (rest / counts), type);
}

Value scattered(Use& use, const Scatterer& write) {
  if (use.get<std::string>("reduction", "none") == "mean")
    return scattered_mean(use[0], use[2], write);
  return write(
      use[0], use[2],
      use.choice<std::optional<Op>>(
          "reduction",
          {{"none", {}}, {"add", Op::Add}, {"mul", Op::Mul}, {"max", Op::Max}, {"min", Op::Min}}));
}

Values import_scatter_elements(Use& use) {
  return {scattered(use, [&](Value base, Value updates, std::optional<Op> combine) {
    return scatter(base, updates, use[1], use.integer("axis", 0), Negative::FromEnd, combine);
  })};
}

Values import_scatter_nd(Use& use) {
  const Values indices = index_tuple(use, 0);
  return {scattered(use, [&](Value base, Value updates, std::optional<Op> combine) {
    return set_index(base, updates, indices, leading_axes(indices), Negative::FromEnd, combine);
  })};
}

Values import_tensor_scatter(Use& use) {
  const Value cache = use[0];
  const Value update = use.ranked(1, cache.rank(), cache.rank());
  const int axis = resolve_axis(use.integer("axis", -2), cache.rank());
  Value positions = coordinates_along(use.graph(), update.shape(), axis);
  if (use.optional(2)) {
    positions = positions + broadcast_from(use.ranked(2, 1, 1), update.shape(), 0);
  }
  if (use.choice<bool>("mode", {{"linear", false}, {"circular", true}})) {
    positions = mod(positions, full(use.graph(), cache.size(axis), DType::I64, {}));
  }
  return {scatter(cache, update, positions, axis, Negative::Error, std::nullopt)};
}

Values import_reverse_sequence(Use& use) {
  const Value x = use[0];
  const std::vector<int> axes =
      resolve_axes({use.integer("batch_axis", 1), use.integer("time_axis", 0)}, x.rank());
  const Value lengths = broadcast_from(use.ranked(1, 1, 1), x.shape(), axes[0]);
  const Value time = coordinates_along(use.graph(), x.shape(), axes[1]);
  return {gather(x, select(time < lengths, lengths - 1 - time, time), axes[1], Negative::Error)};
}

}  // namespace

OpRows indexing_ops() {
  return {
      {"Gather", 2, import_gather},
      {"GatherElements", 2, import_gather_elements},
      {"GatherND", 2, import_gather_nd},
      {"ReverseSequence", 2, import_reverse_sequence},
      {"Scatter", 3, import_scatter_elements},
      {"ScatterElements", 3, import_scatter_elements},
      {"ScatterND", 3, import_scatter_nd},
      {"TensorScatter", 3, import_tensor_scatter},
  };
}

}  // namespace frit::impl::onnx
