#include "symbolic/shape.hpp"

#include "support/error.hpp"

namespace frit::impl {

Expr element_count(std::span<const Expr> shape) {
  Expr count = 1;
  for (const Expr& size : shape) count = count * size;
  return count;
}

Strides contiguous_strides(std::span<const Expr> shape) {
  Strides strides(shape.size());
  Expr stride = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = stride;
    stride = stride * shape[axis];
  }
  return strides;
}

Index identity_index(std::span<const Expr> shape) {
  Index index;
  for (const Expr& size : shape) index.push_back(Expr::index(static_cast<int>(index.size()), size));
  return index;
}

Index compose(std::span<const Expr> map, std::span<const Expr> index) {
  Index composed;
  for (const Expr& coordinate : map) composed.push_back(substitute_indices(coordinate, index));
  return composed;
}

Expr offset_of(std::span<const Expr> index, std::span<const Expr> strides) {
  invariant(index.size() == strides.size(), "an index and its strides differ in rank");
  Expr offset = 0;
  for (size_t axis = 0; axis < index.size(); ++axis) offset = offset + index[axis] * strides[axis];
  return rejoin_divisions(offset);
}

Expr flatten(std::span<const Expr> index, std::span<const Expr> shape) {
  return offset_of(index, contiguous_strides(shape));
}

Index unflatten(const Expr& position, std::span<const Expr> shape) {
  Index index = contiguous_strides(shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const Expr quotient = floor_div(position, index[axis]);
    index[axis] = axis == 0 ? quotient : floor_mod(quotient, shape[axis]);
  }
  return index;
}

std::string to_string(const Shape& shape) {
  return fmt::format("[{}]", join(shape));
}

}  // namespace frit::impl
