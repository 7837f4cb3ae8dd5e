#include "ops/indexing.hpp"

#include <array>

#include "onnx/table.hpp"
#include "ops/creation.hpp"
#include "ops/elementwise.hpp"
#include "ops/slicing.hpp"
#include "ops/views.hpp"

namespace frit::impl::onnx {
namespace {

/// Each element is its own coordinate along `axis`.
Value coordinates_along(Graph& graph, const Shape& shape, int axis) {
  return iota(graph, identity_index(shape)[axis], shape);
}

Values import_gather(Use& use) {
  const int64_t axis = use.integer("axis", 0);
  const Value indices = use[1];
  if (const auto known = indices.uniform_value(); known && indices.rank() == 0) {
    return {pick(use[0], axis, use.size(indices))};
  }
  return {ops::index(use[0], std::array{indices}, {axis}, Negative::FromEnd)};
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

std::optional<Op> scatter_reduction(Use& use) {
  return use.choice<std::optional<Op>>(
      "reduction",
      {{"none", {}}, {"add", Op::Add}, {"mul", Op::Mul}, {"max", Op::Max}, {"min", Op::Min}});
}

Values import_scatter_elements(Use& use) {
  return {scatter(use[0], use[2], use[1], use.integer("axis", 0), Negative::FromEnd,
                  scatter_reduction(use))};
}

Values import_scatter_nd(Use& use) {
  const Values indices = index_tuple(use, 0);
  return {set_index(use[0], use[2], indices, leading_axes(indices), Negative::FromEnd,
                    scatter_reduction(use))};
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
  constexpr std::string_view kNoMean = "Not the reduction `mean`";
  return {
      {"Gather", 2, import_gather},
      {"GatherElements", 2, import_gather_elements},
      {"GatherND", 2, import_gather_nd},
      {"ReverseSequence", 2, import_reverse_sequence},
      {"Scatter", 3, import_scatter_elements},
      {"ScatterElements", 3, import_scatter_elements, kNoMean},
      {"ScatterND", 3, import_scatter_nd, kNoMean},
      {"TensorScatter", 3, import_tensor_scatter},
  };
}

}  // namespace frit::impl::onnx
