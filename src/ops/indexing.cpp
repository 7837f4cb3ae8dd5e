#include "ops/indexing.hpp"

#include <algorithm>
#include <array>

#include "ops/creation.hpp"
#include "ops/elementwise.hpp"
#include "ops/views.hpp"
#include "support/error.hpp"

namespace frit::impl::ops {
namespace {

/// The elements that an indexing op visits, in the terms of `prim::Gather`.
struct Access {
  Shape shape;
  std::vector<int> axes;
  std::vector<NodeId> indices;
};

/// `index` as i64 coordinates along an axis of `size`.
Value coordinates(Value index, const Expr& size, Negative negative) {
  require(is_integer(index.dtype()), Status::InvalidDataType, "an index is {}, not an integer",
          index.dtype());
  const Value wide = cast(index, DType::I64);
  if (negative == Negative::Error || !is_signed_integer(index.dtype())) return wide;
  // An index below -size stays as it is, so that the error shows what the user gave.
  const Value wrapped = wide + full(index.graph(), size, DType::I64, {});
  return select((wide < 0) & (0 <= wrapped), wrapped, wide);
}

Access along_axis(Value x, Value index, int64_t given_axis, Negative negative) {
  require(index.rank() == x.rank(), Status::InvalidShape, "the index has rank {}, not {}",
          index.rank(), x.rank());
  const int along = resolve_axis(given_axis, x.rank());
  Access access{.shape = index.shape()};
  for (int axis = 0; axis < x.rank(); ++axis) {
    access.axes.push_back(axis == along ? prim::kIndexed : axis);
    if (axis == along) continue;
    require_nonnegative(x.graph(), x.size(axis) - index.size(axis),
                        fmt::format("the index has size {} along axis {}, which is more than {}",
                                    index.size(axis), axis, x.size(axis)));
  }
  access.indices = {coordinates(index, x.size(along), negative).id()};
  return access;
}

Access advanced(Value x, std::span<const Value> indices, const Axes& axes, Negative negative) {
  require(axes.size() == indices.size(), Status::InvalidArguments,
          "there are {} indices for {} axes", indices.size(), axes.size());
  const std::vector<int> indexed = resolve_axes(axes, x.rank());
  require(std::ranges::is_sorted(indexed), Status::InvalidArguments, "axes [{}] are not ascending",
          join(axes));
  const bool adjacent = indexed.back() - indexed.front() + 1 == std::ssize(indexed);
  const int first_axis = adjacent ? indexed.front() : 0;
  const Shape index_shape = broadcast_shape(indices);

  Access access;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (axis == first_axis) std::ranges::copy(index_shape, std::back_inserter(access.shape));
    if (std::ranges::count(indexed, axis) > 0) {
      access.axes.push_back(prim::kIndexed);
    } else {
      access.axes.push_back(static_cast<int>(access.shape.size()));
      access.shape.push_back(x.size(axis));
    }
  }
  const int end_axis = first_axis + static_cast<int>(index_shape.size());
  for (size_t k = 0; k < indices.size(); ++k) {
    const Value own = coordinates(indices[k], x.size(indexed[k]), negative);
    access.indices.push_back(broadcast_from(own, access.shape, end_axis - own.rank()).id());
  }
  return access;
}

Value read(Value x, const Access& access) {
  return {x.graph(), x.graph().gather(x.id(), access.indices, access.axes)};
}

Value write(Value base, Value values, const Access& access, std::optional<Op> combine) {
  require_same_type(std::array{base, values});
  if (combine) require_accepted(info(*combine).operands, base.dtype());
  const Value updates = broadcast(values, access.shape);
  Graph& graph = base.graph();
  return {graph, graph.scatter(base.id(), updates.id(), access.indices, {access.axes, combine})};
}

}  // namespace

Value gather(Value x, Value index, int64_t axis, Negative negative) {
  return read(x, along_axis(x, index, axis, negative));
}

Value scatter(Value base, Value updates, Value index, int64_t axis, Negative negative,
              std::optional<Op> combine) {
  return write(base, updates, along_axis(base, index, axis, negative), combine);
}

Value index(Value x, std::span<const Value> indices, const Axes& axes, Negative negative) {
  return read(x, advanced(x, indices, axes, negative));
}

Value slices_at(Value x, Value positions, int64_t axis, Negative negative) {
  return index(x, std::array{positions}, {axis}, negative);
}

Value set_index(Value base, Value values, std::span<const Value> indices, const Axes& axes,
                Negative negative, std::optional<Op> combine) {
  return write(base, values, advanced(base, indices, axes, negative), combine);
}

}  // namespace frit::impl::ops
